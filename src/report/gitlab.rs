//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::view::{FindingView, Report};
use crate::model::Level;

pub fn code_quality(report: &Report) -> Vec<Value> {
    let issue = |finding: &FindingView| {
        let severity = match finding.level {
            Level::Error => "critical",
            Level::Warning => "major",
            Level::Note => "info",
        };
        json!({
            "description": format!("{}. To fix: {}", finding.message, finding.help),
            "check_name": finding.check,
            "fingerprint": finding.fingerprint,
            "severity": severity,
            "location": {"path": finding.places[0].path, "lines": {"begin": finding.places[0].line}},
        })
    };
    report.findings.iter().map(issue).collect()
}
