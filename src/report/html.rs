//! One self-contained page.

use askama::Template;

use super::inventory::{AgentRow, Inventory};
use super::map::{self, Map};
use super::view::{AgentSummary, Report};
use crate::Failure;
use crate::matching::words::counted;
use crate::model::Level;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    report: &'a Report,
    headline: String,
    destroyers: Vec<&'a AgentSummary>,
    others: Vec<&'a AgentSummary>,
    /// A sub-agent's tools are its parent's, so only those that can do more are listed.
    agents: Vec<&'a AgentRow>,
    maps: Vec<Map>,
}

/// Splits a message at its backticks: every second part is code.
fn spans(text: &str) -> Vec<(bool, &str)> {
    text.split('`').enumerate().map(|(index, part)| (index % 2 == 1, part)).collect()
}

pub fn page(report: &Report, inventory: &Inventory) -> Result<String, Failure> {
    let (destroyers, others): (Vec<_>, Vec<_>) = report.agents.iter().partition(|agent| agent.can_destroy);
    let headline = match (destroyers.len(), report.agents.len()) {
        (_, 0) => "No agent configuration was found".to_owned(),
        (0, _) if report.complete => "No agent can destroy anything unasked".to_owned(),
        (0, _) => "Nothing seen lets an agent destroy anything unasked".to_owned(),
        (some, all) => format!("{some} of {} can destroy something with nobody asked", counted(all, "agent")),
    };
    let is_summarised = |row: &&AgentRow| {
        row.parent.is_none()
            || report.agents.iter().any(|agent| agent.id == row.id && agent.repository == row.repository)
    };
    let page = Page {
        report,
        headline,
        destroyers,
        others,
        agents: inventory.agents.iter().filter(is_summarised).collect(),
        maps: map::of_repositories(report, inventory),
    };
    page.render().map_err(|error| Failure::new(error.to_string()))
}

fn has_policies(agents: &[&AgentRow]) -> bool {
    agents.iter().any(|agent| !agent.policies.is_empty())
}
