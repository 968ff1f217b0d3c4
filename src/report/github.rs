//! Workflow commands that GitHub Actions shows as annotations.

use super::view::Report;
use crate::matching::words::counted;
use crate::model::Level;

/// The runner keeps this many of each level for a step.
const KEPT: usize = 10;

fn data(text: &str) -> String {
    text.replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn annotations(report: &Report, show_notes: bool) -> String {
    let mut lines = String::new();
    for (level, command) in [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Note, "notice")]
        .into_iter()
        .filter(|(level, _)| show_notes || *level > Level::Note)
    {
        for finding in report.findings.iter().filter(|finding| finding.level == level).take(KEPT) {
            let place = &finding.places[0];
            let position = format!(
                "file={},line={},col={},endColumn={}",
                property(&place.path),
                place.line,
                place.column,
                place.end_column
            );
            lines += &format!(
                "::{command} {position},title={}::{}%0AFix: {}\n",
                finding.check,
                data(&finding.message),
                data(&finding.help)
            );
        }
        if report.count(level) > KEPT {
            lines +=
                &format!("The job summary has {}.\n", counted(report.count(level) - KEPT, &format!("more {level}")));
        }
    }
    lines + format!("{}. {}", report.counts(), report.caveats().join(" ")).trim_end() + "\n"
}
