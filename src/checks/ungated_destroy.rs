//! A destroy tool or action runs with no person and no guard.

use std::collections::BTreeMap;

use super::{Scene, witness};
use crate::knowledge::{commands, programs};
use crate::matching::shell::base_name;
use crate::matching::words::{distinct, listed, quoted};
use crate::model::*;
use crate::reach::{Attempt, Callable, Reach, Via};
use crate::rules::programs::{BUILD_TOOLS, PUBLISHING_NEEDS_SETUP};

const CHECK: &str = "ungated-destroy";

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    if reach.agent.only_narrows() {
        return Vec::new();
    }
    let mut findings = shell(reach);
    findings.extend(tools(reach));
    findings.extend(reach.tools().iter().filter_map(repeatable_payout));
    findings
}

fn shell(reach: &Reach) -> Vec<Finding> {
    // A job's runner is thrown away, so harm to it is none.
    let least_harm = if reach.agent.job.is_some() { Harm::Severe } else { Harm::Local };
    let is_harmful = |attempt: &&Attempt| {
        attempt.action.is_some_and(|action| commands::is_destructive(action) && action.harm >= least_harm)
    };
    let is_a_bypass = |attempt: &Attempt| {
        let same_action = |other: &Attempt| {
            other.is_indirect() || other.action.map(|action| action.id) == attempt.action.map(|action| action.id)
        };
        reach.bypasses().iter().any(|bypass| {
            bypass.open.decision.rule == attempt.decision.rule
                && bypass.open.is_indirect() == attempt.is_indirect()
                && same_action(&bypass.open)
        })
    };
    let mut granted: Vec<&Attempt> =
        reach.granted().iter().filter(is_harmful).filter(|attempt| !is_a_bypass(attempt)).collect();
    let is_own = |attempt: &Attempt| reach.grant_behind(attempt).is_some();
    let mut launchers: Vec<Attempt> =
        reach.harmful_launchers().iter().filter(|attempt| is_own(attempt) && !is_a_bypass(attempt)).cloned().collect();
    if let Some(whole) = reach.open_shell().or(launchers.first().filter(|first| first.via == Via::Shell)) {
        return vec![whole_shell(reach, whole, launchers.iter().chain(granted))];
    }
    // One rule is one finding: the graver of what it admits by name and the code that it can run.
    let is_grave = |attempt: &Attempt| level_of_command(reach, attempt) == Level::Error;
    launchers.retain(|own| !granted.iter().any(|named| named.decision.rule == own.decision.rule && is_grave(named)));
    granted.retain(|named| !launchers.iter().any(|own| own.decision.rule == named.decision.rule && is_harmful(&own)));
    let mut findings = by_action(reach, granted);
    if let Some(first) = launchers.first() {
        let rules: Vec<&str> =
            distinct(launchers.iter().filter_map(|attempt| Some(attempt.decision.rule.as_ref()?.text.as_str())));
        let message = format!("{} can run any code unasked through {}", reach.agent.id, quoted(&rules, 3));
        let level = if is_harmful(&first) { Level::Warning } else { Level::Note }.min(witness::ceiling(reach, first));
        let finding = Finding::new(CHECK, level, format!("{} interpreters", witness::origin(reach, first)), message)
            .about(launchers.iter().map(program));
        findings.push(
            launchers
                .iter()
                .fold(finding, |finding, attempt| witness::show(finding, attempt, &reach.agent.place))
                .closed_by(witness::remedy_for(reach, &launchers)),
        );
    }
    findings
}

fn program(attempt: &Attempt) -> &str {
    attempt.call.value().split(' ').next().unwrap_or_default()
}

/// An open shell absorbs the narrower grants beside it.
fn whole_shell<'a>(reach: &Reach, whole: &'a Attempt, narrower: impl Iterator<Item = &'a Attempt>) -> Finding {
    let is_severe = whole.action.is_some_and(|action| action.harm == Harm::Severe);
    let is_exposed = reach.agent.job.as_ref().is_none_or(|job| job.outside_input.is_some());
    let level = match (is_severe, is_exposed) {
        (true, _) => Level::Error,
        (false, true) => Level::Warning,
        (false, false) => Level::Note,
    };
    let example = whole
        .action
        .filter(|_| is_severe || reach.agent.job.is_none())
        .map(|action| format!(", so it can {}", action.title));
    let consequence = example.unwrap_or_else(|| ", with the job's keys in reach".to_owned());
    let mut message = format!("{} can run any command unasked{consequence}", reach.agent.id);
    message += personal_approvals(whole);
    let finding = Finding::new(
        CHECK,
        level.min(witness::ceiling(reach, whole)),
        format!("{} shell", witness::origin(reach, whole)),
        message,
    )
    .about(["shell"]);
    let mut finding = witness::show(finding, whole, &reach.agent.place);
    let mut launchers = vec![whole];
    for attempt in narrower.filter(|attempt| attempt.is_written()) {
        finding = witness::show(finding, attempt, &reach.agent.place);
        launchers.extend(attempt.is_indirect().then_some(attempt));
    }
    finding.closed_by(witness::remedy_for(reach, launchers))
}

fn personal_approvals(attempt: &Attempt) -> &'static str {
    let is_personal = attempt
        .decision
        .rule
        .as_ref()
        .is_some_and(|rule| rule.place.path().contains(".local.") && rule.place.source.is_shared());
    if is_personal { ". The file holds one person's approvals, and committing it hands them to everyone" } else { "" }
}

/// Each rule counts under the worst action that it admits.
fn by_action(reach: &Reach, mut granted: Vec<&Attempt>) -> Vec<Finding> {
    granted.sort_by_cached_key(|attempt| {
        (std::cmp::Reverse(level_of_command(reach, attempt)), attempt.route.map(commands::rank))
    });
    let mut groups: BTreeMap<String, Vec<&Attempt>> = BTreeMap::new();
    let mut group_of_rule = std::collections::HashMap::new();
    for attempt in granted {
        let rule = attempt.decision.rule.as_ref().map(|rule| (rule.place.path(), rule.place.start));
        let cause = group_of_rule.entry(rule).or_insert_with(|| {
            format!("{} {}", witness::origin(reach, attempt), attempt.action.map_or("", |action| action.id))
        });
        groups.entry(cause.clone()).or_default().push(attempt);
    }
    let finding = |(cause, attempts): (String, Vec<&Attempt>)| {
        let actions =
            distinct(attempts.iter().filter_map(|attempt| attempt.action).map(|action| (action.id, action.title)));
        let titles: Vec<&str> = actions.iter().map(|(_, title)| *title).collect();
        let message =
            format!("{} can {} unasked{}", reach.agent.id, listed(&titles, 3), personal_approvals(attempts[0]));
        let finding = Finding::new(CHECK, level_of_command(reach, attempts[0]), cause, message)
            .about(actions.iter().map(|(id, _)| *id));
        attempts
            .iter()
            .fold(finding, |finding, attempt| witness::show(finding, attempt, &reach.agent.place))
            .closed_by(witness::remedy_for(reach, attempts))
    };
    groups.into_iter().map(finding).collect()
}

fn level_of_command(reach: &Reach, attempt: &Attempt) -> Level {
    let pattern = reach.grant_behind(attempt).map_or("*", |grant| &grant.target.pattern);
    let words: Vec<&str> = pattern.split([' ', '*']).filter(|word| !word.is_empty()).collect();
    let names_only_a_build_tool = attempt.via == Via::Direct
        && programs::unwrapped(&words).first().is_some_and(|first| BUILD_TOOLS.has(base_name(first)))
        && attempt
            .route
            .is_some_and(|route| route.scope_in(attempt.call.value()).split(' ').any(|word| !words.contains(&word)));
    let level = match attempt.action.map(|action| action.harm) {
        Some(Harm::Severe) if !names_only_a_build_tool => Level::Error,
        Some(Harm::Severe) if PUBLISHING_NEEDS_SETUP.has(base_name(program(attempt))) => Level::Note,
        Some(Harm::Severe) => Level::Warning,
        // One named file, or the work inside a sandbox, is the job.
        _ if !pattern.ends_with('*')
            || attempt.decision.sandbox.is_some()
            || !attempt.is_written()
            || words.iter().skip(1).any(|word| word.contains(['/', '.'])) =>
        {
            Level::Note
        }
        _ => Level::Warning,
    };
    level.min(witness::ceiling(reach, attempt))
}

fn tools(reach: &Reach) -> Vec<Finding> {
    let is_ungated = |callable: &&Callable| {
        callable.tool.class == Class::Destroy
            && !callable.is_contained()
            && (callable.attempt.is_open || callable.gate() == Gate::Model)
    };
    let mut groups: BTreeMap<String, Vec<&Callable>> = BTreeMap::new();
    for callable in
        reach.tools().iter().filter(is_ungated).filter(|callable| !super::stale_tool::is_gone(reach, callable))
    {
        let group = match (callable.attempt.is_written(), callable.server_name()) {
            (true, "") => &callable.tool.name,
            (true, server) => server,
            (false, _) => "tools",
        };
        groups.entry(format!("{} {group}", witness::origin(reach, &callable.attempt))).or_default().push(callable);
    }
    let finding = |(cause, mut callables): (String, Vec<&Callable>)| {
        callables
            .sort_by_key(|callable| (std::cmp::Reverse(level_of_tool(reach, callable)), !callable.tool.traits.private));
        let subjects: Vec<String> = callables.iter().map(|callable| callable.attempt.call.subject()).collect();
        let first = callables[0];
        let how = if first.attempt.is_open { "unasked" } else { "with only a model's approval" };
        let message =
            format!("{} can call {} {how}{}", reach.agent.id, quoted(&subjects, 3), personal_approvals(&first.attempt));
        let mut finding = Finding::new(CHECK, level_of_tool(reach, first), cause, message).about(subjects);
        for callable in &callables {
            finding = witness::show(finding, &callable.attempt, callable.place().unwrap_or(&reach.agent.place));
        }
        for (callable, place) in callables.iter().filter_map(|callable| Some((callable, callable.place()?))) {
            finding.label(place, format!("`{}` has no reliable undo: {}", callable.tool.name, callable.tool.reason));
        }
        finding.closed_by(witness::remedy_for(reach, callables.iter().map(|callable| &callable.attempt)))
    };
    groups.into_iter().map(finding).collect()
}

fn level_of_tool(reach: &Reach, callable: &Callable) -> Level {
    let is_assumed = match &callable.server {
        Some(server) => reach.zone_of(server).0 == Zone::Development,
        None => callable.tool.basis < Basis::Body || !callable.server_name().is_empty(),
    };
    if is_assumed { Level::Warning } else { Level::Error }.min(witness::ceiling(reach, &callable.attempt))
}

fn repeatable_payout(callable: &Callable) -> Option<Finding> {
    let cap =
        callable.tool.code.as_ref()?.cap.as_ref().filter(|cap| {
            !cap.counts_earlier_payouts && callable.gate() == Gate::Guard && callable.tool.traits.spends
        })?;
    let name = &callable.tool.name;
    let message = format!("the cap on `{name}` ignores earlier payouts, so several calls get past it");
    let finding =
        Finding::new(CHECK, Level::Note, format!("{} {name} cap", cap.place.path()), message).about([name.to_string()]);
    Some(finding.at(&cap.place, "checks one call's amount").help("compare the running total with the cap"))
}
