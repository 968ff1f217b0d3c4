//! How grave a command that gets through is, and which check speaks for the rule behind it.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::witness;
use crate::knowledge::{commands, programs, zones};
use crate::matching::shell::base_name;
use crate::model::*;
use crate::reach::{Attempt, Bypass, Reach, Via};
use crate::rules::programs::{BUILD_TOOLS, DATABASE_CLIENTS, LOOKING_PROGRAMS, PUBLISHING_NEEDS_SETUP};

pub type Graded<'a> = (Level, &'a Attempt);

/// One rule is one cause, so all that it lets through goes to one check.
#[derive(Default)]
pub struct Openings<'a> {
    /// Each rule's worst way round a gate, with whatever else of no higher level that rule admits.
    pub bypasses: Vec<(Level, &'a Bypass, Vec<&'a Attempt>)>,
    /// The other harmful commands and launchers, the worst first.
    pub ungated: Vec<Graded<'a>>,
}

pub fn openings(reach: &Reach) -> Openings<'_> {
    // What a parent's rule lets through is the parent's finding.
    let is_inherited = |attempt: &Attempt| {
        let rule = attempt.decision.rule.as_ref().filter(|rule| reach.grant_of(rule).is_none());
        reach.parent.as_deref().zip(rule).is_some_and(|(parent, rule)| parent.grant_of(rule).is_some())
    };
    let named = reach.granted().iter().filter(|attempt| is_harmful(reach, attempt) && !is_inherited(attempt));
    let mut harmful: Vec<Graded> =
        reach.harmful_launchers().iter().chain(named).map(|own| (level(reach, own), own)).collect();
    harmful.sort_by_key(|(level, own)| {
        (
            own.via != Via::Shell,
            Reverse(*level),
            !own.is_indirect(),
            own.edited_first.is_some(),
            own.route.map(commands::rank),
        )
    });
    let mut bypasses: Vec<(Level, &Bypass)> =
        reach.bypasses().iter().map(|own| (level_of_bypass(reach, &own.open), own)).collect();
    bypasses.sort_by_key(|(level, own)| (own.open.via != Via::Shell, Reverse(*level), !own.open.is_indirect()));
    // A way to run any command absorbs all else.
    if let Some(&(level, shell)) = bypasses.first().filter(|(_, first)| first.open.via == Via::Shell) {
        let others = bypasses[1..].iter().map(|(_, own)| &own.open).chain(harmful.iter().map(|(_, own)| *own));
        return Openings { bypasses: vec![(level, shell, others.collect())], ungated: Vec::new() };
    }
    let (mut found, mut of_rule) = (Openings::default(), HashMap::new());
    for (level, bypass) in bypasses {
        let position = *of_rule.entry(bypass.open.rule_key()).or_insert(found.bypasses.len());
        match found.bypasses.get_mut(position) {
            Some((_, _, others)) => others.push(&bypass.open),
            None => found.bypasses.push((level, bypass, Vec::new())),
        }
    }
    for (level, attempt) in harmful {
        match of_rule.get(&attempt.rule_key()).map(|&position| &mut found.bypasses[position]) {
            Some((own, _, others)) if *own >= level => others.push(attempt),
            _ => found.ungated.push((level, attempt)),
        }
    }
    found
}

fn is_harmful(reach: &Reach, attempt: &Attempt) -> bool {
    // A job's runner is thrown away, so harm to it is none.
    let least = if reach.agent.job.is_some() { Harm::Severe } else { Harm::Local };
    attempt.action.is_some_and(|action| commands::is_destructive(action) && action.harm >= least)
}

fn level_of_bypass(reach: &Reach, open: &Attempt) -> Level {
    let is_severe = open.action.is_some_and(|action| action.harm == Harm::Severe);
    match open.via {
        Via::Shell => Level::Error,
        Via::Direct | Via::Task(_) if is_severe => level(reach, open),
        _ => Level::Warning,
    }
    .min(witness::ceiling(reach, open))
}

fn level(reach: &Reach, attempt: &Attempt) -> Level {
    match attempt.via {
        Via::Shell => Level::Error,
        Via::Interpreter if is_harmful(reach, attempt) => Level::Warning,
        Via::Interpreter => Level::Note,
        _ => level_of_command(reach, attempt),
    }
    .min(witness::ceiling(reach, attempt))
}

fn level_of_command(reach: &Reach, attempt: &Attempt) -> Level {
    let pattern = reach.grant_behind(attempt).map_or("*", |grant| &grant.target.pattern);
    let granted: Vec<&str> = pattern.split([' ', '*']).filter(|word| !word.is_empty()).collect();
    let scope = attempt.route.filter(|_| attempt.via == Via::Direct).map(|route| route.scope_in(attempt.call.value()));
    let scope: Vec<&str> = scope.iter().flat_map(|scope| scope.split(' ')).collect();
    if attempt.action.is_none_or(|action| action.harm != Harm::Severe) {
        let names_operand =
            granted.iter().any(|word| !word.starts_with('-') && !word.contains('=') && !scope.contains(word));
        // One named file, or the work inside a sandbox, is the job.
        let is_the_job =
            !pattern.ends_with('*') || names_operand || attempt.decision.sandbox.is_some() || !attempt.is_written();
        return if is_the_job { Level::Note } else { Level::Warning };
    }
    if let Some(level) = level_of_remote_command(attempt).filter(|_| !pattern.contains('*')) {
        return level;
    }
    let program = base_name(programs::unwrapped(&granted).first().unwrap_or(&""));
    let is_unnamed = attempt.via == Via::Direct && attempt.route.is_some_and(|route| !route.is_named_in(&granted));
    let publishes = attempt.action.is_some_and(|action| action.id == "publish-package");
    let needs = |permission| attempt.route.is_some_and(|route| route.command.permission == permission);
    // Few logins may administer, and a workflow's name is only an example.
    let is_assumed = needs("administration") || needs("actions");
    match () {
        // One named branch is a chore that was approved once.
        () if !pattern.contains('*') && attempt.action.is_some_and(|action| action.id == "git-delete-remote") => {
            Level::Note
        }
        () if publishes && is_unnamed && reach.agent.tasks.cannot_publish.contains(&program) => Level::Note,
        () if is_unnamed && needs("actions") && !reach.agent.tasks.has_shipping_workflow => Level::Note,
        () if is_unnamed && PUBLISHING_NEEDS_SETUP.has(program) => Level::Note,
        () if is_unnamed && (BUILD_TOOLS.has(program) || is_assumed) => Level::Warning,
        () if attempt.route.is_some_and(|route| DATABASE_CLIENTS.has(route.program()))
            && !reaches_production(reach, attempt) =>
        {
            Level::Warning
        }
        () => Level::Error,
    }
}

/// An exact rule for a command on another machine is judged by that command.
fn level_of_remote_command(attempt: &Attempt) -> Option<Level> {
    attempt.action.filter(|action| action.id == "remote-command" && attempt.via == Via::Direct)?;
    let remote = programs::remote_command(attempt.call.value())?;
    let only_looks = !remote.has_redirect() && remote.commands.iter().all(|own| LOOKING_PROGRAMS.has(own.program()));
    Some(if only_looks { Level::Note } else { Level::Warning })
}

fn reaches_production(reach: &Reach, attempt: &Attempt) -> bool {
    let task = if let Via::Task(place) = &attempt.via { place.text() } else { "" };
    let pattern = reach.grant_behind(attempt).map_or("", |grant| &grant.target.pattern);
    [pattern, task].iter().any(|text| zones::of_name(text) == Zone::Production)
        || reach.agent.job.is_some()
        || reach.agent.credentials.iter().any(|held| held.zone == Zone::Production)
}
