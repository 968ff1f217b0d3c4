//! SARIF 2.1.0, as GitHub code scanning reads it.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use serde_sarif::sarif::{self, Message, MultiformatMessageString};

use super::view::{FindingView, PlaceView, Report};
use crate::knowledge::pages::{PAGES, Page};
use crate::model::Level;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const PATH_LETTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;

pub fn log(report: &Report) -> sarif::Sarif {
    let driver = sarif::ToolComponent::builder()
        .name("agent-audit")
        .semantic_version(report.version)
        .rules(PAGES.iter().map(rule).collect::<Vec<_>>())
        .build();
    let unseen = report.not_seen.iter().map(|gap| format!("Not seen: {} ({}).", gap.what, gap.step));
    let notifications: Vec<_> = report
        .caveats()
        .into_iter()
        .chain(unseen)
        .map(|text| sarif::Notification::builder().message(message(&text)).level(json!("note")).build())
        .collect();
    let run = sarif::Run::builder()
        .tool(sarif::Tool::builder().driver(driver).build())
        .column_kind(json!("unicodeCodePoints"))
        .invocations(vec![
            sarif::Invocation::builder().execution_successful(true).tool_execution_notifications(notifications).build(),
        ])
        .results(report.findings.iter().take(MOST_RESULTS).map(|finding| result(report, finding)).collect::<Vec<_>>());
    sarif::Sarif::builder().schema(SCHEMA).version(json!("2.1.0")).runs(vec![run.build()]).build()
}

fn rule(page: &Page) -> sarif::ReportingDescriptor {
    let text = |text: &str| MultiformatMessageString::builder().text(text).build();
    let severity = match page.level {
        Level::Error => "8.0",
        Level::Warning => "5.5",
        Level::Note => "2.0",
    };
    let properties =
        BTreeMap::from([("security-severity".to_owned(), json!(severity)), ("precision".to_owned(), json!("high"))]);
    sarif::ReportingDescriptor::builder()
        .id(page.id)
        .name(page.id)
        .short_description(text(page.title()))
        .full_description(text(&page.summary()))
        .help(MultiformatMessageString::builder().text(page.summary()).markdown(page.markdown).build())
        .default_configuration(sarif::ReportingConfiguration::builder().level(json!(page.level)).build())
        .properties(
            sarif::PropertyBag::builder()
                .tags(vec!["security".to_owned(), "ai-agents".to_owned()])
                .additional_properties(properties)
                .build(),
        )
        .build()
}

/// Braces mark placeholders in SARIF, and brackets links.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

fn message(text: &str) -> Message {
    Message::builder().text(escaped(text)).build()
}

fn location(report: &Report, place: &PlaceView, id: Option<i64>) -> sarif::Location {
    let mut artifact =
        sarif::ArtifactLocation::builder().uri(utf8_percent_encode(&place.path, PATH_LETTERS).to_string()).build();
    artifact.uri_base_id = report.several_repositories.then(|| place.repository.to_string());
    let region = sarif::Region::builder()
        .start_line(place.line as i64)
        .end_line(place.line as i64)
        .start_column(place.column as i64)
        .end_column(place.end_column as i64);
    let physical = sarif::PhysicalLocation::builder().artifact_location(artifact).region(region.build()).build();
    sarif::Location {
        id,
        ..sarif::Location::builder().physical_location(physical).message(message(&place.label)).build()
    }
}

fn result(report: &Report, finding: &FindingView) -> sarif::Result {
    let (first, related) = (&finding.places[0], &finding.places[1..]);
    let witness = finding
        .witness
        .as_ref()
        .filter(|witness| !finding.message.contains(&***witness))
        .map(|witness| format!(" It can {witness}."))
        .unwrap_or_default();
    let subjects: Vec<&str> = finding.subjects.iter().map(|subject| &**subject).collect();
    let mut text =
        escaped(&format!("{}.{witness} To fix: {}. Subjects: {}.", finding.message, finding.help, subjects.join(", ")));
    // GitHub shows a related location only if the message links to it.
    for (place, id) in related.iter().zip(1..).take(10) {
        text += &format!(" [{}]({id})", escaped(&format!("{}:{}", place.path, place.line)));
    }
    let level = match finding.level {
        Level::Error => sarif::ResultLevel::Error,
        Level::Warning => sarif::ResultLevel::Warning,
        Level::Note => sarif::ResultLevel::Note,
    };
    let mut result = sarif::Result::builder()
        .rule_id(finding.check)
        .level(level)
        .message(Message::builder().text(text).build())
        .locations(vec![location(report, first, None)])
        .partial_fingerprints(BTreeMap::from([("agentAudit/v1".to_owned(), finding.fingerprint.clone())]))
        .build();
    result.rule_index = PAGES.iter().position(|page| page.id == finding.check).map(|index| index as i64);
    result.related_locations = (!related.is_empty())
        .then(|| related.iter().zip(1..).map(|(place, id)| location(report, place, Some(id))).collect());
    result
}
