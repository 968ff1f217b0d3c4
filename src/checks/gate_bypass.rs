//! An action is denied or gated, and another route to it is open.

use std::collections::BTreeMap;

use super::{Scene, grading, witness};
use crate::matching::words::{listed, quoted};
use crate::model::*;
use crate::reach::{Attempt, Bypass, Reach, Via};

const CHECK: &str = "gate-bypass";
const SPELT_OUT: &str = "gates only the calls that it spells out";

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    if reach.agent.only_narrows() {
        return Vec::new();
    }
    other_routes(reach).into_iter().chain(own_settings(reach)).collect()
}

/// The rules for one program, or for all interpreters, are one cause.
fn other_routes(reach: &Reach) -> Vec<Finding> {
    if reach.bypasses().is_empty() {
        return Vec::new();
    }
    let mut groups: BTreeMap<String, (Level, Vec<&Bypass>, Vec<&Attempt>)> = BTreeMap::new();
    for (level, bypass, others) in grading::openings(reach).bypasses {
        let open = &bypass.open;
        let group = if open.is_indirect() { "interpreters" } else { open.program() };
        let cause = format!("{} {group}", witness::origin(reach, open));
        let (_, bypasses, absorbed) = groups.entry(cause).or_insert((level, Vec::new(), Vec::new()));
        bypasses.push(bypass);
        absorbed.extend(others);
    }
    groups
        .into_iter()
        .map(|(cause, (level, bypasses, absorbed))| finding(reach, cause, level, &bypasses, &absorbed))
        .collect()
}

fn finding(reach: &Reach, cause: String, level: Level, bypasses: &[&Bypass], absorbed: &[&Attempt]) -> Finding {
    let open: Vec<&Attempt> = bypasses.iter().map(|bypass| &bypass.open).collect();
    let (granting, own_deeds) = (witness::rules(&open), witness::deeds(&open));
    let more: Vec<&str> = witness::deeds(absorbed).into_iter().filter(|deed| !own_deeds.contains(deed)).collect();
    let deed = match open[0].via {
        Via::Shell => "run any command".to_owned(),
        _ => own_deeds.first().map_or_else(|| open[0].call.to_string(), |deed| (*deed).to_owned()),
    };
    let besides = if more.is_empty() || open[0].is_indirect() {
        String::new()
    } else {
        format!(". It can also {}", listed(&more, 2))
    };
    let opener = match granting.len() {
        0 => "the host's default lets".to_owned(),
        1 => format!("`{}` lets", granting[0]),
        _ => format!("{} let", quoted(&granting, 3)),
    };
    let message =
        format!("{opener} {} {deed}, in spite of the rule `{}`{besides}", reach.agent.id, bypasses[0].gate.text);
    let mut finding = Finding::new(CHECK, level, cause, message);
    // With no grant to narrow, the line to change is the gate.
    if granting.is_empty() {
        finding.label(&bypasses[0].gate.place, SPELT_OUT);
    }
    let finding = witness::show_all(finding, reach, &[&open, absorbed].concat());
    bypasses.iter().fold(finding, |finding, bypass| finding.at(&bypass.gate.place, SPELT_OUT))
}

/// An agent that can edit its own permission file can lift any rule in it.
fn own_settings(reach: &Reach) -> Option<Finding> {
    let agent = &reach.agent;
    let gate = reach
        .grants
        .iter()
        .find(|grant| grant.gate >= Gate::Ask)
        .filter(|_| agent.role == Role::Main && reach.open_shell().is_none())?;
    let open = agent
        .own_settings
        .iter()
        .map(|path| reach.attempt(Call::Edit(path.clone()), Needs::Workspace))
        .find(|attempt| attempt.is_open)?;
    let level = if open.is_written() { Level::Warning } else { Level::Note };
    let message = format!("{} can edit `{}`, which holds its own rules, unasked", agent.id, open.call.value());
    let finding = Finding::new(CHECK, level, format!("{} own settings", agent.id), message).about([open.call.value()]);
    Some(
        witness::show(finding, &open, &agent.place)
            .at(&gate.rule.place, "one edit lifts this")
            .closed_by(reach.remedy(&open, Gate::Ask, None)),
    )
}
