//! Markdown, for job summaries and reviews.

use super::inventory::{AgentRow, Inventory};
use super::view::{FindingView, Report};
use crate::matching::words::{counted, listed};
use crate::model::Level;

/// GitHub drops a whole job summary that is longer than 1 MiB.
const LONGEST_REPORT: usize = 900_000;

/// Scanned text with every mark that Markdown or HTML would act on escaped.
fn text(raw: &str) -> String {
    let mut escaped = String::with_capacity(raw.len());
    // Pairs of backticks are the report's own code spans, in which only a table's bar is special.
    let has_spans = raw.matches('`').count().is_multiple_of(2) && !raw.contains("``") && !raw.contains('\\');
    for (index, part) in raw.split('`').enumerate() {
        if has_spans && index % 2 == 1 {
            escaped += &format!("`{}`", part.replace('|', "\\|"));
            continue;
        }
        escaped += if index > 0 && !has_spans { "\\`" } else { "" };
        for letter in part.chars() {
            escaped.extend("\\*_[]<>|#&!~@$".contains(letter).then_some('\\').into_iter().chain([letter]));
        }
    }
    escaped
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: String =
        rows.into_iter().map(|cells| format!("| {} |\n", cells.map(|cell| text(&cell)).join(" | "))).collect();
    if rows.is_empty() { rows } else { format!("\n| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(N)) }
}

fn finding(report: &Report, finding: &FindingView) -> String {
    let places: String = finding
        .places
        .iter()
        .take(8)
        .map(|place| format!("  - {}: {}\n", text(&report.locate(place)), text(&place.label)))
        .collect();
    format!(
        "- **{}** `{}`: {}\n{places}  - Fix: {}\n  - Subject: {}\n",
        finding.level,
        finding.check,
        text(&finding.message),
        text(&finding.help),
        text(&listed(&finding.subjects, 10))
    )
}

pub fn report(report: &Report) -> String {
    let mut page = format!("## agent-audit, {}\n\n{}. {}\n", report.date, report.counts(), report.caveats().join(" "));
    match &report.comparison {
        Some(comparison) if comparison.changes.is_empty() => {
            page += &format!("\nNo agent can do more or less than at {}.\n", text(&comparison.base))
        }
        Some(comparison) => {
            page += &table(
                ["Change", "What"],
                comparison
                    .changes
                    .iter()
                    .take(500)
                    .map(|change| [change.direction.word().to_owned(), change.text.to_string()]),
            )
        }
        None => {
            page += &table(
                ["Agent", "With nobody asked"],
                report.agents.iter().take(200).map(|agent| [agent.id.to_string(), agent.summary.to_string()]),
            )
        }
    }
    let (notes, loud): (Vec<&FindingView>, Vec<&FindingView>) =
        report.findings.iter().partition(|finding| finding.level == Level::Note);
    let fixed: Vec<&FindingView> = report.comparison.iter().flat_map(|comparison| &comparison.fixed).collect();
    for (title, findings) in [("Findings", loud), ("Fixed", fixed), ("Notes", notes)]
        .into_iter()
        .filter(|(_, findings)| !findings.is_empty())
    {
        page += &format!("\n### {title}\n\n");
        for (index, item) in findings.iter().enumerate() {
            if page.len() > LONGEST_REPORT {
                page += &format!("- ... and {}\n", counted(findings.len() - index, "more finding"));
                break;
            }
            page += &finding(report, item);
        }
    }
    page + &table(
        ["Not seen", "What settles it"],
        report.not_seen.iter().take(100).map(|gap| [gap.what.to_string(), gap.step.to_string()]),
    )
}

pub fn inventory(inventory: &Inventory) -> String {
    let credentials = inventory.credentials.iter().map(|held| {
        [
            held.repository.to_string(),
            held.name.to_string(),
            held.owner.to_string(),
            held.evidence.to_string(),
            listed(&held.holders, 10),
        ]
    });
    let empty = if inventory.agents.is_empty() { "\nFound no agent configuration.\n" } else { "" };
    format!(
        "## Agents\n{empty}{}{}",
        table(AgentRow::REVIEW_COLUMNS, inventory.agents.iter().map(AgentRow::review_cells)),
        table(["repository", "credential", "owner", "evidence", "holders"], credentials)
    )
}
