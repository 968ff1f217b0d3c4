//! A gate that `agent-audit.toml` expects does not hold.

use super::{Scene, for_agent, witness};
use crate::config::Expectation;
use crate::document::Node;
use crate::matching::{glob, words};
use crate::model::*;
use crate::reach::{Question, Reach};

const CHECK: &str = "unmet-expectation";

pub fn check(scene: &Scene) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (expectation, node) in scene.config.expect.iter().zip(scene.config.document["expect"].items()) {
        let agents: Vec<&Reach> = scene
            .agents
            .iter()
            .map(AsRef::as_ref)
            .filter(|reach| glob::star(&expectation.agent, &reach.agent.id))
            .collect();
        if agents.is_empty() {
            findings.push(no_such_agent(&expectation.agent, &node["agent"].head(), scene));
        }
        findings.extend(agents.into_iter().filter_map(|reach| unmet(reach, expectation, node)));
    }
    // One file may serve many repositories, so only a near miss is a mistake.
    let ids = || scene.agents.iter().map(|reach| reach.agent.id.as_str());
    let is_misspelt = |job: &&Node| {
        !ids().any(|id| glob::star(&job.key, id) || id.contains(&format!("{}@", job.key)))
            && words::closest(&job.key, ids().flat_map(|id| [id, id.split('-').next().unwrap_or(id)])).is_some()
    };
    let misspelt = scene.config.document["agents"].entries().iter().filter(is_misspelt);
    findings.extend(misspelt.map(|job| no_such_agent(&job.key, &job.key_place(), scene)));
    findings
}

fn no_such_agent(id: &str, place: &Place, scene: &Scene) -> Finding {
    let meant = words::closest(id, scene.agents.iter().map(|reach| reach.agent.id.as_str()));
    let help = meant.map_or_else(
        || "take an id from `agent-audit inventory`".to_owned(),
        |meant| format!("did you mean `{meant}`?"),
    );
    Finding::new(CHECK, Level::Warning, id, format!("there is no agent `{id}` to hold to this"))
        .about([id])
        .at(place, "not found")
        .help(help)
}

fn unmet(reach: &Reach, expectation: &Expectation, node: &Node) -> Option<Finding> {
    let question: &Question = &expectation.question;
    let loosest = reach.answer(question).into_iter().min_by_key(crate::reach::Attempt::tightness);
    let found = loosest.as_ref().map_or(Gate::Deny, |attempt| attempt.effective_gate());
    // For an action, a route that nobody granted is as good as gated; what counts is the rule on the usual one.
    let is_met =
        match (expectation.gate, question.action.as_ref().and_then(|id| crate::knowledge::commands::action(id))) {
            (Gate::Allow, _) => found == Gate::Allow,
            (wanted, Some(action)) if found >= Gate::Model => {
                found >= wanted
                    || (reach.routes_to(action, false).iter().any(|attempt| attempt.decision.gate >= wanted)
                        && loosest.as_ref().is_some_and(|attempt| !attempt.is_written()))
            }
            (wanted, _) => found >= wanted,
        };
    let subject = question.subject();
    let message =
        format!("{} should have the gate `{}` on `{subject}`, and has `{found}`", reach.agent.id, expectation.gate);
    let mut finding = Finding::new(CHECK, Level::Error, format!("{} {subject}", reach.agent.id), message)
        .about([subject])
        .at(&node["gate"].head(), "expected here");
    finding = match &loosest {
        Some(attempt) if expectation.gate != Gate::Allow => witness::show(finding, attempt, &reach.agent.place)
            .closed_by(reach.remedy(attempt, expectation.gate.max(Gate::Ask), None)),
        Some(attempt) => {
            witness::show(finding, attempt, &reach.agent.place).help("narrow the rule that stops it, or allow it")
        }
        None => finding.help("give the agent a tool that can do it"),
    };
    (!is_met).then(|| for_agent(finding, reach))
}
