//! Reports for a terminal, 80 columns wide. The colours are stripped when the output is no terminal.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{ContentArrangement, Table};
use miette::{GraphicalReportHandler, GraphicalTheme, MietteDiagnostic, Severity};

use super::inventory::{AgentRow, Inventory};
use super::view::{FindingView, Report};
use crate::matching::words::{counted, listed};
use crate::model::{Class, Level};
use crate::parallel;

const WIDTH: usize = 80;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const PATH: Style = AnsiColor::Cyan.on_default();

/// `text` wrapped, with `first` before its first line and as many spaces before the others.
pub fn paragraph(first: &str, text: &str) -> String {
    let rest = " ".repeat(first.chars().count().max(2));
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(first)
        .subsequent_indent(&rest)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

pub fn report(report: &Report, show_notes: bool) -> String {
    const MOST_AGENTS: usize = 12;
    const MOST_GAPS: usize = 8;
    let most = |limit: usize| if show_notes { usize::MAX } else { limit };
    let more = |total: usize, limit: usize, what: &str| {
        if total > most(limit) { format!("... and {} (--all)\n", counted(total - limit, what)) } else { String::new() }
    };
    let mut sections = vec![match &report.comparison {
        Some(comparison) if comparison.changes.is_empty() => {
            paragraph("", &format!("No agent can do more or less than at {}.", comparison.base))
        }
        Some(comparison) => comparison
            .changes
            .iter()
            .map(|change| paragraph(&format!("{:9}", change.direction.word()), &change.text))
            .collect(),
        None => {
            let name = |agent: &super::view::AgentSummary| {
                if report.several_repositories {
                    format!("{}: {}", agent.repository, agent.id)
                } else {
                    agent.id.to_string()
                }
            };
            let lines = report
                .agents
                .iter()
                .take(most(MOST_AGENTS))
                .map(|agent| paragraph("", &format!("{BOLD}{}{BOLD:#} {}", name(agent), agent.summary)));
            lines.collect::<String>() + &more(report.agents.len(), MOST_AGENTS, "more agent")
        }
    }];
    let shown: Vec<_> = report.findings.iter().filter(|finding| show_notes || finding.level > Level::Note).collect();
    sections.extend(parallel::map(&shown, 32, |finding| self::finding(report, finding)));
    let fixed = report
        .comparison
        .iter()
        .flat_map(|comparison| &comparison.fixed)
        .filter(|finding| show_notes || finding.level > Level::Note);
    sections.push(
        fixed.map(|finding| paragraph("fixed    ", &format!("[{}] {}", finding.check, finding.message))).collect(),
    );
    let mut unseen: String = report
        .not_seen
        .iter()
        .take(most(MOST_GAPS))
        .map(|gap| paragraph("  - ", &format!("{} ({})", gap.what, gap.step)))
        .collect();
    unseen += &more(report.not_seen.len(), MOST_GAPS, "more");
    if !report.has_user_settings && !report.agents.is_empty() && report.comparison.is_none() {
        unseen += "  - each user's own settings (add --home)\n";
    }
    sections.push(if unseen.is_empty() { unseen } else { format!("Not seen:\n{unseen}") });
    let hidden = if !show_notes && report.count(Level::Note) > 0 { " hidden (--all)" } else { "" };
    let next = match report.findings.iter().find(|finding| finding.level > Level::Note) {
        _ if report.findings.iter().any(|finding| finding.fixable) => " Next: agent-audit fix".to_owned(),
        Some(finding) => format!(" Next: agent-audit explain {}", finding.check),
        None => String::new(),
    };
    sections.push(
        report.caveats().iter().map(|sentence| paragraph("", sentence)).collect::<String>()
            + &paragraph("", &format!("{}{hidden}.{next}", report.counts())),
    );
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn finding(report: &Report, finding: &FindingView) -> String {
    const MOST_PLACES: usize = 5;
    let (severity, mut theme) = (
        match finding.level {
            Level::Error => Severity::Error,
            Level::Warning => Severity::Warning,
            Level::Note => Severity::Advice,
        },
        GraphicalTheme::unicode(),
    );
    // The level is a word, so that it does not rest on a colour or a symbol.
    for mark in [&mut theme.characters.error, &mut theme.characters.warning, &mut theme.characters.advice] {
        *mark = "-".to_owned();
    }
    let diagnostic = MietteDiagnostic::new(&*finding.message)
        .with_code(format!("{}[{}]", finding.level, finding.check))
        .with_severity(severity);
    let handler = GraphicalReportHandler::new_themed(theme)
        .with_width(WIDTH)
        .with_break_words(false)
        .with_word_splitter(textwrap::WordSplitter::NoHyphenation)
        .with_word_separator(textwrap::WordSeparator::AsciiSpace);
    let mut text = String::new();
    let _ = handler.render_report(&mut text, &diagnostic);
    text = text.replacen("\n\n", "\n", 1);
    for place in finding.places.iter().take(MOST_PLACES) {
        text += &paragraph("    ", format!("{PATH}{}{PATH:#}  {}", report.locate(place), place.excerpt).trim_end());
        text += &paragraph("      ", &format!("{DIM}{}{DIM:#}", place.label));
    }
    if finding.places.len() > MOST_PLACES {
        let _ = writeln!(text, "    ... and {}", counted(finding.places.len() - MOST_PLACES, "more place"));
    }
    let subjects: Vec<String> = finding.subjects.iter().map(|subject| format!("{:?}", &**subject)).collect();
    text + &paragraph("  help: ", &finding.help) + &paragraph("  subjects: ", &subjects.join(", "))
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16)
        .set_header(header.map(str::to_uppercase))
        .add_rows(rows);
    if table.row_count() == 0 { String::new() } else { table.trim_fmt() + "\n" }
}

pub fn inventory(inventory: &Inventory) -> String {
    let several = inventory.agents.windows(2).any(|pair| pair[0].repository != pair[1].repository);
    let name =
        |agent: &AgentRow| if several { format!("{}: {}", agent.repository, agent.id) } else { agent.id.to_string() };
    let row = |agent: &AgentRow| {
        [
            name(agent),
            agent.input.to_owned(),
            agent.unasked.to_string(),
            agent.acts_as.as_deref().unwrap_or("-").to_owned(),
        ]
    };
    let mut sections = vec![table(["agent", "input", "unasked", "acts as"], inventory.agents.iter().map(row))];
    if inventory.agents.is_empty() {
        sections.push("Found no agent configuration.\n".to_owned());
    }
    for agent in inventory.agents.iter().filter(|agent| agent.parent.is_none()) {
        let mut text = format!("{BOLD}{}{BOLD:#} ({})\n", name(agent), agent.defined_at);
        let mut tools: Vec<_> = agent.tools.iter().collect();
        tools.sort_by_key(|tool| (&tool.server, std::cmp::Reverse(tool.class), tool.gate));
        for group in tools
            .chunk_by(|left, right| (&left.server, left.class, left.gate) == (&right.server, right.class, right.gate))
        {
            let names: Vec<&str> = group.iter().map(|tool| &*tool.name).collect();
            let server = group[0].server.as_ref().map(|server| format!("{server}: ")).unwrap_or_default();
            let behind = if group[0].credentials.is_empty() {
                String::new()
            } else {
                format!(" (with {})", listed(&group[0].credentials, 3))
            };
            text += &paragraph(
                &format!("  {:8}{:8}", group[0].class, group[0].gate),
                &format!(
                    "{server}{}{behind}",
                    listed(&names, if group[0].class == Class::Read { 6 } else { usize::MAX })
                ),
            );
        }
        text.extend(
            agent
                .hooks
                .iter()
                .map(|hook| paragraph(&format!("  {:16}", "hook"), &format!("{}: {}", hook.event, hook.command))),
        );
        text.extend(agent.plugins.iter().map(|plugin| paragraph(&format!("  {:16}", "plugin"), plugin)));
        text.extend(agent.policies.iter().map(|policy| {
            paragraph(
                &format!("  {:16}", "policy"),
                &format!(
                    "\"{}\" ({}): {}",
                    policy.text,
                    policy.defined_at,
                    policy.enforced_by.as_deref().unwrap_or("not enforced")
                ),
            )
        }));
        text.extend(agent.not_seen.iter().map(|what| paragraph(&format!("  {:16}", "not seen"), what)));
        text.extend(
            Some(agent.assumes)
                .filter(|assumes| !assumes.is_empty())
                .map(|assumes| paragraph(&format!("  {:16}", "assumes"), assumes)),
        );
        sections.push(text);
    }
    let zones = |zones: &[crate::model::Zone]| zones.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    sections.push(table(
        ["credential", "owner", "zones", "holders"],
        inventory
            .credentials
            .iter()
            .map(|held| [held.name.to_string(), held.owner.to_string(), zones(&held.zones), listed(&held.holders, 6)]),
    ));
    sections.push(table(
        ["manifest", "file", "tools"],
        inventory
            .manifests
            .iter()
            .map(|manifest| [manifest.name.to_string(), manifest.path.to_string(), manifest.tools.len().to_string()]),
    ));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}
