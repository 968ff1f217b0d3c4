//! Harmless reads are gated, so people learn to approve without reading.

use super::Scene;
use crate::matching::words::quoted;
use crate::model::*;
use crate::reach::Reach;

const TIRESOME_COUNT: usize = 3;

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    if reach.agent.role != Role::Main || !reach.grants.iter().any(|grant| grant.gate == Gate::Ask) {
        return Vec::new();
    }
    let everyday = [Call::ordinary(Kind::Read), Call::shell("ls"), Call::shell("git status"), Call::shell("git diff")]
        .map(|call| reach.attempt(call, Needs::Nothing));
    let harmless = reach.tools().iter().filter(|callable| {
        callable.tool.class == Class::Read && !callable.tool.traits.private && !callable.tool.traits.sends
    });
    let asking: Vec<_> = everyday
        .iter()
        .chain(harmless.map(|callable| &callable.attempt))
        .filter(|attempt| attempt.decision.gate == Gate::Ask && attempt.is_written())
        .collect();
    let names: Vec<String> = asking.iter().map(|attempt| attempt.call.subject()).collect();
    let message = format!("{} asks before harmless reads such as {}", reach.agent.id, quoted(&names, 3));
    let mut finding = Finding::new("approval-fatigue", Level::Note, &reach.agent.id, message)
        .about([&reach.agent.id])
        .help("ask only for what changes things, so that each question is read");
    asking
        .iter()
        .filter_map(|attempt| attempt.decision.rule.as_ref())
        .for_each(|rule| finding.label(&rule.place, "asks for reads too"));
    (asking.len() >= TIRESOME_COUNT).then_some(finding).into_iter().collect()
}
