//! One row for each agent, for a spreadsheet.

use super::inventory::{AgentRow, Inventory};

/// A spreadsheet runs a cell that starts like a formula.
fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

pub fn inventory(inventory: &Inventory) -> String {
    let rows = std::iter::once(AgentRow::REVIEW_COLUMNS.map(str::to_owned))
        .chain(inventory.agents.iter().map(AgentRow::review_cells));
    rows.map(|cells| cells.map(|text| cell(&text)).join(",") + "\r\n").collect()
}
