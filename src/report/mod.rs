//! One file for each output format. Every format reads the views, whose text has been made safe.

pub mod answer;
mod csv;
mod github;
mod gitlab;
mod html;
pub mod inventory;
mod map;
mod markdown;
pub mod safe;
mod sarif;
mod summary;
pub mod terminal;
pub mod view;

use inventory::Inventory;
pub use summary::unasked;
use view::Report;

use crate::Failure;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Terminal,
    Sarif,
    Json,
    Markdown,
    Html,
    Github,
    Gitlab,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum InventoryFormat {
    Terminal,
    Json,
    Markdown,
    Csv,
}

pub fn json(value: &impl serde::Serialize) -> Result<String, Failure> {
    serde_json::to_string_pretty(value).map(|text| text + "\n").map_err(|error| Failure::new(error.to_string()))
}

/// `inventory` is only called for a format that shows it.
pub fn render(
    format: Format,
    report: &Report,
    show_notes: bool,
    inventory: impl FnOnce() -> Inventory,
) -> Result<String, Failure> {
    match format {
        Format::Terminal => Ok(terminal::report(report, show_notes)),
        Format::Sarif => json(&sarif::log(report)),
        Format::Json => json(report),
        Format::Markdown => Ok(markdown::report(report)),
        Format::Html => html::page(report, &inventory()),
        Format::Github => Ok(github::annotations(report, show_notes)),
        Format::Gitlab => json(&gitlab::code_quality(report)),
    }
}

pub fn render_inventory(format: InventoryFormat, inventory: &Inventory) -> Result<String, Failure> {
    match format {
        InventoryFormat::Terminal => Ok(terminal::inventory(inventory)),
        InventoryFormat::Json => json(inventory),
        InventoryFormat::Markdown => Ok(markdown::inventory(inventory)),
        InventoryFormat::Csv => Ok(csv::inventory(inventory)),
    }
}
