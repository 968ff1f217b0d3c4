//! `fix` and `snapshot`, the commands that change a repository.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use super::session::Session;
use crate::matching::paths;
use crate::matching::words::{counted, distinct};
use crate::model::Level;
use crate::project::tool_lists::snapshot_path;
use crate::report::safe::Redactor;
use crate::report::terminal::paragraph;
use crate::snapshot::Target;
use crate::{Failure, fix};

pub fn fix(session: &Session, write: bool, checks: &[String]) -> Result<String, Failure> {
    let (audits, files) = (session.audits()?, &session.trees[0]);
    let (before, redactor) = (&audits[0], Redactor::of(&audits));
    let plan = fix::plan(files, &before.config, before, checks);
    let mut text = String::new();
    if let Some(plan) = &plan {
        text += &fix::unified_diff(files, &plan.texts, &redactor);
        let (closed, edited) =
            (counted(fix::closed(before, &plan.after).len(), "finding"), counted(plan.texts.len(), "file"));
        if write {
            fix::write(files, &plan.texts)?;
        }
        text += &if write {
            format!("\nClosed {closed} by editing {edited}.\n")
        } else {
            format!("\nThese edits to {edited} close {closed}. Apply them with --write.\n")
        };
    }
    let after = plan.as_ref().map_or(before, |plan| &plan.after);
    let left = after.findings.iter().filter(|finding| {
        finding.level > Level::Note && (checks.is_empty() || checks.iter().any(|check| check == finding.check))
    });
    let step = |finding: &crate::model::Finding| {
        format!("{}:{} [{}] {}", finding.place().path(), finding.place().line(), finding.check, finding.remedy.advice)
    };
    let steps: String = left
        .zip(1..)
        .map(|(finding, number)| paragraph(&format!("{number:3}. "), &redactor.clean(&step(finding))))
        .collect();
    Ok(match (text.is_empty(), steps.is_empty()) {
        (true, true) => "Nothing to fix.\n".to_owned(),
        (_, true) => text,
        _ => format!("{text}\nThese need a person:\n{steps}").trim_start().to_owned(),
    })
}

/// With no timeout, it only says what it would do.
pub fn snapshot(session: &Session, names: &[String], timeout: Option<u32>) -> Result<String, Failure> {
    let (audits, files) = (session.surveys()?, &session.trees[0]);
    let declared = || {
        audits[0]
            .agents
            .iter()
            .flat_map(|reach| reach.agent.servers.iter().map(|server| (&reach.agent.project, server)))
    };
    let redactor = Redactor::of(&audits);
    let mut text = String::new();
    for name in names {
        let unknown = || {
            Failure::new(format!("no scanned file declares a server `{name}`"))
                .suggest(name, distinct(declared().map(|(_, server)| server.name.as_str())))
        };
        let (project, server) = declared().find(|(_, server)| server.name == *name).ok_or_else(unknown)?;
        let target = Target::new(server, files.root.join(project))?;
        let _ = writeln!(
            std::io::stderr(),
            "{}",
            redactor.clean(&format!("{name} ({}): {}", server.place.path(), target.description))
        );
        let Some(seconds) = timeout else { continue };
        let (count, list) = target.record(Duration::from_secs(seconds.into()))?;
        let path = paths::join(project, &snapshot_path(name));
        fix::write(files, &BTreeMap::from([(path.clone(), list)]))?;
        text += &format!("{}\n", redactor.clean(&format!("Wrote {} to {path}", counted(count, "tool"))));
    }
    Ok(text)
}
