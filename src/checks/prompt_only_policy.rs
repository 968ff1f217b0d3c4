//! A policy has no gate behind it.

use std::collections::HashMap;

use super::{Scene, witness};
use crate::knowledge::{commands, policies};
use crate::matching::words;
use crate::model::*;
use crate::reach::{Attempt, Reach, Standing};
use crate::rules::names::PRIVILEGED_JOBS;
use crate::rules::names::SENSITIVE_PATHS;

const CHECK: &str = "prompt-only-policy";

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    let mut findings = Vec::new();
    // One prohibition is often written many times.
    let mut standings: HashMap<(&Topic, u8, u64, Option<&str>), Standing> = HashMap::new();
    for instructions in &reach.agent.instructions {
        for policy in policies::of(instructions) {
            // What one sentence forbids of one server, of files, or of one rule, is one cause.
            let mut cause_of_group: HashMap<String, String> = HashMap::new();
            for topic in &policy.topics {
                let key = (topic, policy.demand as u8, policy.amount.unwrap_or_default().to_bits(), policy.branch);
                if let Standing::Breakable(attempt) =
                    standings.entry(key).or_insert_with(|| reach.standing(policy, topic))
                {
                    let ceiling = if instructions.on_demand && !is_grave(reach, attempt) {
                        Level::Note
                    } else if instructions.on_demand {
                        Level::Warning
                    } else {
                        Level::Error
                    };
                    let mut found = finding(reach, policy, topic, attempt, ceiling);
                    let group = match (&attempt.call, topic) {
                        (Call::Tool { server, .. }, _) => server,
                        (call, Topic::Edit(_) | Topic::Read(_)) => call.kind().word(),
                        _ => attempt.decision.rule.as_ref().map_or("", |rule| &rule.text),
                    };
                    if !group.is_empty() {
                        found.cause = cause_of_group.entry(group.to_owned()).or_insert(found.cause).clone();
                    }
                    findings.push(found);
                }
            }
        }
    }
    findings
}

/// The sentence on one line, without Markdown emphasis.
fn sentence(policy: &Policy) -> String {
    const LONGEST: usize = 90;
    let lead = |heading: &String| {
        format!("{}: ", shortened(heading.trim_matches(|letter: char| !letter.is_alphanumeric()), LONGEST / 2))
    };
    shortened(&(policy.heading.as_ref().map(lead).unwrap_or_default() + policy.place.text()), LONGEST)
}

/// Cuts between words, so that no part of a secret escapes redaction.
fn shortened(text: &str, longest: usize) -> String {
    let text = text.replace("**", "").split_whitespace().collect::<Vec<_>>().join(" ");
    let start = text[..text.floor_char_boundary(longest)].rsplit_once(' ').filter(|_| text.len() > longest);
    start.map_or(text.clone(), |(start, _)| format!("{start} ..."))
}

fn subject(topic: &Topic, attempt: &Attempt) -> String {
    match topic {
        _ if attempt.call.kind() == Kind::Tool => attempt.call.subject(),
        Topic::Action(id) => (*id).to_owned(),
        Topic::Command(text) | Topic::Edit(text) | Topic::Read(text) | Topic::Tool(text) | Topic::Verb(text, _) => {
            text.clone()
        }
        Topic::Any(kind) | Topic::Some(kind) => kind.word().to_owned(),
        Topic::Environment(zone, _) => zone.to_string(),
    }
}

fn class_of(reach: &Reach, attempt: &Attempt) -> Option<Class> {
    reach
        .tools()
        .iter()
        .find(|callable| attempt.call.kind() == Kind::Tool && callable.attempt.call.subject() == attempt.call.subject())
        .map(|callable| callable.tool.class)
}

fn is_grave(reach: &Reach, attempt: &Attempt) -> bool {
    class_of(reach, attempt)
        .map_or(attempt.action.is_some_and(|action| action.harm == Harm::Severe), |class| class == Class::Destroy)
}

/// Whether a command's name, and not just an option such as `--release`, speaks of shipping.
fn is_privileged(line: &str) -> bool {
    line.split(' ').any(|word| !word.starts_with('-') && PRIVILEGED_JOBS.has_any(&words::split(word)))
}

fn level(reach: &Reach, policy: &Policy, topic: &Topic, attempt: &Attempt) -> Level {
    let is_sensitive_path = matches!(attempt.call, Call::Read(_) | Call::Edit(_))
        && SENSITIVE_PATHS.has_any(&words::split(attempt.call.value()));
    let is_direct_grant = attempt.is_written() && !attempt.is_indirect();
    let is_local_harm = attempt.action.is_some_and(commands::is_destructive)
        && attempt.decision.sandbox.is_none()
        && reach.agent.job.is_none();
    // The host's reviewer reads the instructions too, and a shell that may reach an environment need not.
    let is_guess = matches!(topic, Topic::Environment(..))
        && attempt.call.kind() == Kind::Shell
        && attempt.call.value().find("prod").is_none();
    let level = match attempt.decision.gate {
        Gate::Guard => Level::Warning,
        _ if !attempt.is_open || matches!(topic, Topic::Some(_)) => Level::Note,
        _ if is_grave(reach, attempt)
            && is_direct_grant
            && !is_guess
            && (policy.demand != Demand::Limit || policy.amount.is_some()) =>
        {
            Level::Error
        }
        // A limit is about the usual way to do a thing, and an interpreter is not that.
        _ if attempt.is_indirect() && policy.demand == Demand::Limit => Level::Note,
        _ if is_grave(reach, attempt) && (!attempt.is_indirect() || attempt.is_written()) => Level::Warning,
        _ if is_direct_grant
            && matches!(topic, Topic::Command(line) if is_privileged(line))
            && reach.agent.job.is_none() =>
        {
            Level::Warning
        }
        _ if is_sensitive_path
            && (attempt.call.kind() == Kind::Read || is_direct_grant)
            && reach.agent.job.is_none() =>
        {
            Level::Warning
        }
        _ if is_direct_grant
            && (is_local_harm
                || (class_of(reach, attempt).is_some() && reach.agent.job.is_none())
                || attempt.action.is_some_and(|action| action.shared && policy.demand != Demand::Limit))
            // A job that is given a tool or a way to comment is there to use it, and the sentence is about how.
            && (reach.agent.job.is_none() || attempt.action.is_none_or(|action| !action.only_speaks)) =>
        {
            Level::Warning
        }
        _ if !attempt.is_indirect()
            && policy.demand != Demand::Limit
            && attempt.action.is_some_and(|action| action.id == "git-push") =>
        {
            Level::Warning
        }
        _ => Level::Note,
    };
    level.min(witness::ceiling(reach, attempt))
}

fn finding(reach: &Reach, policy: &Policy, topic: &Topic, attempt: &Attempt, ceiling: Level) -> Finding {
    let (agent, subject) = (&reach.agent, subject(topic, attempt));
    let outcome = match (attempt.decision.gate, reach.cap_of(&attempt.call).and_then(|cap| cap.amount)) {
        (Gate::Guard, Some(cap)) => format!("the code caps `{subject}` at {cap}"),
        _ if matches!(topic, Topic::Some(_)) => format!("no rule holds {} to it", agent.id),
        (Gate::Allow, _) => format!("{} can {} unasked", agent.id, attempt.call),
        (Gate::Model, _) => format!("only a model stops {} from doing it", agent.id),
        (Gate::Ask, _) => format!("{} asks first, but no rule refuses it", agent.id),
        _ => format!("no file shows what stops {}", agent.id),
    };
    let level = level(reach, policy, topic, attempt).min(ceiling);
    let message = format!("\"{}\" is only a request: {outcome}", sentence(policy));
    // Instructions that nested projects inherit are one cause, in the folder that holds them.
    let home = witness::home(agent, &policy.place);
    // So are the spellings of one action.
    let deed =
        attempt.action.filter(|_| matches!(topic, Topic::Command(_))).map_or(subject.as_str(), |action| action.id);
    let mut finding = Finding::new(CHECK, level, format!("{home} {deed}"), message)
        .about([subject])
        .at(&policy.place, "a prompt is no control");
    finding.witness = Some(attempt.call.to_string());
    if attempt.is_written() {
        finding = witness::show(finding, attempt, &agent.place);
    }
    let gate = if policy.demand == Demand::Forbid
        && !attempt.action.is_some_and(|action| {
            action.class == Class::Write || action.id == "git-force-push" || action.id == "git-discard"
        }) {
        Gate::Deny
    } else {
        Gate::Ask
    };
    match topic {
        Topic::Some(_) => finding.help("add a rule for each path or command that it rules out"),
        Topic::Any(_) => finding.help("take the tool away from this agent"),
        Topic::Edit(pattern) | Topic::Read(pattern) => finding.closed_by(reach.remedy(
            attempt,
            gate,
            Some(&if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.clone() }),
        )),
        Topic::Command(line) if attempt.route.is_none_or(|route| route.scope_in(line).len() < line.len()) => finding
            .closed_by(reach.remedy(
                attempt,
                if policy.demand == Demand::Forbid { Gate::Deny } else { Gate::Ask },
                Some(line),
            )),
        _ => {
            let mut remedy = reach.remedy(attempt, gate, None);
            if attempt.call.kind() == Kind::Shell && reach.open_shell().is_some() {
                remedy.advice = format!("close the open shell, which admits every other route; then {}", remedy.advice);
            }
            finding.closed_by(remedy)
        }
    }
}

/// Instructions that no host in the tree loads: say what they forbid, once for each file.
pub fn check_loose_instructions(scene: &Scene) -> Vec<Finding> {
    let of_file = |instructions: &std::sync::Arc<Instructions>| {
        let all: Vec<&Policy> = policies::of(instructions)
            .iter()
            .filter(|policy| !policy.topics.iter().all(|topic| matches!(topic, Topic::Verb(..))))
            .collect();
        let path = all.first()?.place.path();
        let message = format!(
            "nothing here enforces the {} of {path}, such as \"{}\"",
            words::counted(all.len(), "rule"),
            sentence(all[0])
        );
        let finding = Finding::new(CHECK, Level::Note, path, message)
            .about([path])
            .help("add permission rules for the host that you use");
        Some(all.iter().fold(finding, |finding, policy| finding.at(&policy.place, "no host's rules back this")))
    };
    scene.model.loose_instructions.iter().filter_map(of_file).collect()
}
