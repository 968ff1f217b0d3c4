//! `scan` and `diff`.

use super::arguments::{FailOn, Reporting};
use super::emit;
use super::session::Session;
use crate::Failure;
use crate::audit::Audit;
use crate::diff::{self, Diff, Direction};
use crate::model::Level;
use crate::report::inventory::Inventory;
use crate::report::safe::Redactor;
use crate::report::view::{ChangeView, Comparison, FindingView, Report};
use crate::report::{self, Format};

pub fn scan(session: &Session, reporting: &Reporting) -> Result<bool, Failure> {
    if reporting.fail_on == FailOn::Wider {
        return Err(
            Failure::new("`--fail-on wider` needs a base to compare with").advise("use `agent-audit diff --base REV`")
        );
    }
    let mut audits = session.audits()?;
    select(&mut audits, reporting)?;
    let redactor = Redactor::of(&audits);
    let passes = deliver(&Report::new(&audits, &redactor, session.home.is_some()), &audits, &redactor, reporting);
    // The process is about to end, and freeing the model piece by piece takes a tenth of a large run.
    std::mem::forget(audits);
    passes
}

pub fn diff(session: &Session, base: &str, trust_config: bool, reporting: &Reporting) -> Result<bool, Failure> {
    let files = &session.trees[0];
    let config = (trust_config || session.config.is_some()).then(|| session.config_of(files)).transpose()?;
    let Diff { now, before, changes, fixed } = diff::compare(files, base, config, session.today, &session.usage()?)?;
    let redactor = Redactor::of([&before, &now]);
    let mut audits = [now];
    select(&mut audits, reporting)?;
    let comparison = Comparison {
        base: redactor.clean(base),
        changes: changes.iter().map(|change| ChangeView::new(change, &redactor)).collect(),
        fixed: fixed.iter().map(|finding| FindingView::new(finding, &redactor)).collect(),
    };
    let report = Report { comparison: Some(comparison), ..Report::new(&audits, &redactor, session.home.is_some()) };
    let widens =
        reporting.fail_on == FailOn::Wider && changes.iter().any(|change| change.direction == Direction::Wider);
    Ok(deliver(&report, &audits, &redactor, reporting)? && !widens)
}

/// Keeps what `--only` and `--agent` ask for.
fn select(audits: &mut [Audit], reporting: &Reporting) -> Result<(), Failure> {
    let ids = || audits.iter().flat_map(|audit| &audit.agents).map(|reach| reach.agent.id.as_str());
    if let Some(unknown) = reporting.agent.iter().find(|wanted| !ids().any(|id| id == *wanted)) {
        return Err(Failure::new(format!("there is no agent `{unknown}`")).suggest(unknown, ids()));
    }
    for audit in audits {
        audit
            .findings
            .retain(|finding| reporting.only.is_empty() || reporting.only.iter().any(|check| check == finding.check));
        if !reporting.agent.is_empty() {
            audit.agents.retain(|reach| {
                reporting.agent.iter().any(|wanted| *wanted == reach.agent.id || wanted == reach.family())
            });
            let is_its_file = |reach: &crate::reach::Reach, path: &str| {
                reach.agent.place.path() == path
                    || reach.agent.servers.iter().any(|server| server.place.path() == path)
                    || reach.agent.own_settings.iter().any(|own| path.ends_with(own))
            };
            audit.findings.retain(|finding| {
                audit.agents.iter().any(|reach| {
                    finding.agents.contains(&reach.agent.id)
                        || (finding.agents.is_empty() && is_its_file(reach, finding.place().path()))
                })
            });
        }
    }
    Ok(())
}

fn deliver(report: &Report, audits: &[Audit], redactor: &Redactor, reporting: &Reporting) -> Result<bool, Failure> {
    let beside = [(Format::Sarif, &reporting.sarif), (Format::Markdown, &reporting.summary)]
        .into_iter()
        .filter(|(_, file)| file.is_some());
    for (format, file) in beside.chain([(reporting.format, &reporting.output)]) {
        emit(&report::render(format, report, reporting.all, || Inventory::new(audits, redactor))?, file.as_deref())?;
    }
    let least = match reporting.fail_on {
        FailOn::Error | FailOn::Wider => Some(Level::Error),
        FailOn::Warning => Some(Level::Warning),
        FailOn::Note => Some(Level::Note),
        FailOn::Never => None,
    };
    let has_failing = least.is_some_and(|least| report.findings.iter().any(|finding| finding.level >= least));
    Ok(!has_failing && (report.complete || !reporting.strict))
}
