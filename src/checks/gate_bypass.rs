//! An action is denied or gated, and another route to it is open.

use super::{Scene, witness};
use crate::model::*;
use crate::reach::{Bypass, Reach, Via};

const CHECK: &str = "gate-bypass";

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    if reach.agent.only_narrows() {
        return Vec::new();
    }
    let mut findings: Vec<Finding> = reach.bypasses().iter().map(|bypass| other_route(reach, bypass)).collect();
    findings.extend(own_settings(reach));
    findings
}

fn other_route(reach: &Reach, Bypass { gate, open }: &Bypass) -> Finding {
    let granting = open.decision.rule.as_ref().map_or("", |rule| &rule.text);
    let is_severe = open.action.is_some_and(|action| action.harm == Harm::Severe);
    let level =
        if open.via == Via::Shell || (is_severe && !open.is_indirect()) { Level::Error } else { Level::Warning };
    let program = open.call.value().split(' ').next().unwrap_or_default();
    let subject = open.action.filter(|_| !open.is_indirect()).map_or(program, |action| action.id);
    let group = if open.is_indirect() { "interpreters" } else { granting };
    let message = format!("`{granting}` lets {} get round `{}`", reach.agent.id, gate.text);
    let finding = Finding::new(
        CHECK,
        level.min(witness::ceiling(reach, open)),
        format!("{} {group}", witness::origin(reach, open)),
        message,
    )
    .about([subject]);
    witness::show(finding, open, &reach.agent.place)
        .at(&gate.place, "gates only the calls that it spells out")
        .closed_by(reach.remedy(open, Gate::Ask, None))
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
