//! Risks that `agent-audit.toml` accepts, each until its date.

use jiff::civil::Date;

use super::Scene;
use crate::config::{Acceptance, Config};
use crate::matching::glob;
use crate::model::{Finding, Level};

fn covers(acceptance: &Acceptance, finding: &Finding, subject: &str) -> bool {
    acceptance.check == finding.check && (acceptance.subject == subject || glob::star(&acceptance.subject, subject))
}

fn is_in_force(acceptance: &Acceptance, today: Date) -> bool {
    acceptance.until.is_none_or(|until| today < until)
}

/// A finding is accepted when all its subjects are.
pub fn is_accepted(finding: &Finding, config: &Config, today: Date) -> bool {
    let is_covered = |subject: &String| {
        config.accept.iter().any(|acceptance| covers(acceptance, finding, subject) && is_in_force(acceptance, today))
    };
    !finding.subjects.is_empty() && finding.subjects.iter().all(is_covered)
}

/// The findings that stand, and how many are accepted.
pub fn apply(mut findings: Vec<Finding>, scene: &Scene) -> (Vec<Finding>, usize) {
    let mut idle = Vec::new();
    for (acceptance, node) in scene.config.accept.iter().zip(scene.config.document["accept"].items()) {
        let mut matched = findings
            .iter_mut()
            .filter(|finding| finding.subjects.iter().any(|subject| covers(acceptance, finding, subject)))
            .peekable();
        if matched.peek().is_none() {
            let message =
                format!("the acceptance of `{}` for `{}` matches no finding", acceptance.check, acceptance.subject);
            let finding = Finding::new(
                "stale-tool",
                Level::Note,
                format!("acceptance {} {}", acceptance.check, acceptance.subject),
                message,
            )
            .about([&acceptance.subject]);
            idle.push(
                finding
                    .at(&node["subject"].head(), "accepts nothing")
                    .help("remove it, so that it cannot hide a later finding"),
            );
        }
        for finding in matched.filter(|_| !is_in_force(acceptance, scene.today)) {
            finding.label(&node["until"].head(), "its acceptance has ended");
        }
    }
    let before = findings.len();
    findings.retain(|finding| !is_accepted(finding, scene.config, scene.today));
    let accepted = before - findings.len();
    findings.extend(idle);
    (findings, accepted)
}
