//! Words and levels that several checks give to a call that gets through.

use crate::knowledge::commands;
use crate::matching::paths;
use crate::matching::words::distinct;
use crate::model::*;
use crate::reach::{Attempt, Reach, Via};
use crate::rules::HOSTS;

/// The line that lets a call through: the rule, or else `fallback` under the host's default.
pub fn opening(attempt: &Attempt, fallback: &Place) -> (Place, String) {
    let decision = &attempt.decision;
    let mode = decision.mode.map(|mode| format!(", in {mode}")).unwrap_or_default();
    let mode = attempt.edited_first.as_ref().map_or(mode, |file| format!(", after it has edited `{file}`"));
    match &decision.rule {
        Some(rule) if decision.gate == Gate::Allow => {
            (rule.place.clone(), format!("lets it {} unasked{mode}", attempt.call))
        }
        Some(rule) if decision.gate == Gate::Unknown => (rule.place.clone(), "its gate cannot be seen".to_owned()),
        Some(rule) => (rule.place.clone(), format!("puts only `{}` on it", decision.gate)),
        None => (fallback.clone(), format!("{}{mode}", decision.why)),
    }
}

/// Adds the places that an attempt passes through.
pub fn show(mut finding: Finding, attempt: &Attempt, fallback: &Place) -> Finding {
    let (place, label) = opening(attempt, fallback);
    finding.label(&place, label);
    if let Via::Task(script) = &attempt.via {
        finding.label(script, format!("this can {}", attempt.action.map_or("do it", |action| action.title)));
    }
    if let Some(hook) = &attempt.decision.doubt {
        finding.label(&hook.place, "this hook sees the call, but its logic could not be read");
    }
    finding.witness.get_or_insert_with(|| attempt.call.to_string());
    finding
}

/// Adds the places, subjects and remedies of all the attempts.
pub fn show_all(finding: Finding, reach: &Reach, attempts: &[&Attempt]) -> Finding {
    let subject = |attempt: &&Attempt| {
        attempt.action.filter(|_| !attempt.is_indirect()).map_or(attempt.program(), |action| action.id).to_owned()
    };
    let finding =
        finding.about(distinct(attempts.iter().map(subject))).closed_by(remedy_for(reach, attempts.iter().copied()));
    attempts.iter().fold(finding, |finding, attempt| show(finding, attempt, reach.main_place()))
}

/// The rules that let the attempts through, as written.
pub fn rules<'a>(attempts: &[&'a Attempt]) -> Vec<&'a str> {
    distinct(attempts.iter().filter_map(|attempt| Some(attempt.decision.rule.as_ref()?.text.as_str())))
}

/// What the attempts do, each completing "the agent can ...".
pub fn deeds(attempts: &[&Attempt]) -> Vec<&'static str> {
    let deed =
        |attempt: &&Attempt| if attempt.is_indirect() { Some("run any code") } else { Some(attempt.action?.title) };
    distinct(attempts.iter().filter_map(deed))
}

/// The most that a finding about this attempt can be, given what it rests on.
pub fn ceiling(reach: &Reach, attempt: &Attempt) -> Level {
    let (agent, decision) = (&reach.agent, &attempt.decision);
    let head = reach.main_agent();
    let is_shipped = head.role == Role::Shipped;
    // No session starts in a stored package or in a host's own folder. What a project enables shows on its agent.
    let is_a_hosts = |folder: &str| {
        HOSTS.iter().flat_map(|host| host.own_settings.iter()).any(|own| own.split('/').next() == Some(folder))
    };
    let mut hidden = head.project.split('/').filter(|folder| folder.starts_with('.'));
    let is_copy = hidden.any(|folder| is_shipped || is_a_hosts(folder));
    let is_contained_job = agent
        .job
        .as_ref()
        .is_some_and(|job| job.outside_input.is_none() || job.writable.is_none() || !job.provisos.is_empty());
    if is_copy || !attempt.is_written() && (is_shipped || decision.mode.is_some()) {
        Level::Note
    } else if !attempt.is_written()
        || !attempt.is_open
        || decision.doubt.is_some()
        || decision.sandbox.is_some()
        || agent.on_demand
        || is_contained_job
    {
        Level::Warning
    } else {
        Level::Error
    }
}

/// What findings are grouped by: the file of the rule, or the agent whose default it is.
pub fn origin(reach: &Reach, attempt: &Attempt) -> String {
    let is_own = |rule: &Rule| {
        let is_main_file =
            |parent: &Reach| parent.agent.own_settings.iter().any(|own| rule.place.path().ends_with(own));
        reach.parent.as_deref().is_some_and(|parent| !is_main_file(parent)) && reach.grant_of(rule).is_some()
    };
    match &attempt.decision.rule {
        // Many skills or sub-agents with the same grant are one habit.
        Some(rule) if is_own(rule) => {
            format!("{} {}", reach.family(), if reach.agent.on_demand { "skills" } else { "sub-agents" })
        }
        Some(rule) => rule.place.path().to_owned(),
        None => inherited_from(reach, &attempt.call).unwrap_or_else(|| reach.family().to_owned()),
    }
}

/// The agent's own folder, or the one above it from which it inherits a place.
pub fn home<'a>(agent: &'a Agent, place: &Place) -> &'a str {
    let holds = |folder: &&str| place.is_user_level() || paths::below(place.path(), folder).is_some();
    paths::ancestors(&agent.project).find(holds).unwrap_or_default()
}

/// The agent above this one that declares a call's server.
fn inherited_from(reach: &Reach, call: &Call) -> Option<String> {
    let (main, Call::Tool { server, .. }) = (reach.main_agent(), call) else { return None };
    let home = home(main, &main.server(server)?.place);
    (main.role == Role::Main && home != main.project).then(|| Agent::id_in(main.host, home))
}

/// Joins the remedies of several attempts: the first one's advice, and the edits of all.
pub fn remedy_for<'a>(reach: &Reach, attempts: impl IntoIterator<Item = &'a Attempt>) -> Remedy {
    let attempts: Vec<&Attempt> = attempts.into_iter().collect();
    let whole_program = attempts.first().filter(|first| !first.is_indirect()).and_then(|first| {
        reach.grant_behind(first).filter(|grant| {
            grant.target.pattern.strip_suffix(" *") == Some(first.program())
                && commands::has_subcommands(first.program())
        })
    });
    let mut remedies = attempts.iter().map(|attempt| reach.remedy(attempt, Gate::Ask, None));
    let mut first = remedies.next().unwrap_or_default();
    // A gate on one spelling leaves the program's others open.
    if let Some(grant) =
        whole_program.filter(|grant| !first.advice.contains(&grant.rule.text) && !first.advice.contains("narrow"))
    {
        first.advice = format!(
            "narrow `{}` to the subcommands that the work needs, or at least {}",
            grant.rule.text, first.advice
        );
    }
    let mut has_more = false;
    for other in remedies {
        has_more |= other.advice != first.advice;
        first.edits.extend(other.edits);
    }
    first.advice += match rules(&attempts).len() {
        _ if !has_more => "",
        1 => "; likewise for the other harmful calls that the rule admits",
        _ => "; likewise for the others",
    };
    first
}
