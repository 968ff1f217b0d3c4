//! A destroy tool or action runs with no person and no guard.

use std::collections::{BTreeMap, HashMap};

use super::grading::{self, Graded};
use super::{Scene, witness};
use crate::matching::words::{self, listed, quoted};
use crate::model::*;
use crate::reach::{Attempt, Callable, Reach, Via};
use crate::rules::policies::DELETE_VERBS;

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
    let open = grading::openings(reach).ungated;
    let attempts = || open.iter().map(|(_, attempt)| *attempt);
    if let Some(whole) = reach.open_shell().or(attempts().find(|attempt| attempt.via == Via::Shell)) {
        return vec![whole_shell(reach, whole, attempts())];
    }
    // Each rule counts under the worst that it admits.
    let mut groups: BTreeMap<String, Vec<Graded>> = BTreeMap::new();
    let mut cause_of_rule = HashMap::new();
    for &(level, attempt) in &open {
        let kind = if attempt.is_indirect() { "interpreters" } else { attempt.action.map_or("", |action| action.id) };
        let cause = cause_of_rule
            .entry(attempt.rule_key())
            .or_insert_with(|| format!("{} {kind}", witness::origin(reach, attempt)));
        groups.entry(cause.clone()).or_default().push((level, attempt));
    }
    groups.into_iter().map(|(cause, graded)| commands(reach, cause, &graded)).collect()
}

fn commands(reach: &Reach, cause: String, graded: &[Graded]) -> Finding {
    let (level, first) = graded[0];
    let attempts: Vec<&Attempt> = graded.iter().map(|(_, attempt)| *attempt).collect();
    let message = if first.is_indirect() {
        format!("{} can run any code unasked through {}", reach.agent.id, quoted(&witness::rules(&attempts), 3))
    } else {
        format!("{} can {} unasked{}", reach.agent.id, listed(&witness::deeds(&attempts), 3), personal_approvals(first))
    };
    witness::show_all(Finding::new(CHECK, level, cause, message), reach, &attempts)
}

/// An open shell absorbs the narrower grants beside it.
fn whole_shell<'a>(reach: &Reach, whole: &'a Attempt, narrower: impl Iterator<Item = &'a Attempt>) -> Finding {
    let is_severe = whole.action.is_some_and(|action| action.harm == Harm::Severe);
    let is_exposed =
        reach.agent.job.as_ref().is_none_or(|job| {
            job.outside_input.is_some() || job.writable.as_ref().is_none_or(|scopes| !scopes.is_empty())
        });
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
    // A host's default is one cause in all its folders.
    let is_default = !whole.is_written() && reach.main_agent().role == Role::Main;
    let origin = if is_default { reach.agent.host.to_owned() } else { witness::origin(reach, whole) };
    let level = level.min(witness::ceiling(reach, whole));
    let finding = Finding::new(CHECK, level, format!("{origin} shell"), message).about(["shell"]);
    let mut finding = witness::show(finding, whole, reach.main_place());
    let mut launchers = vec![whole];
    for attempt in narrower.filter(|attempt| attempt.is_written()) {
        finding = witness::show(finding, attempt, &reach.agent.place);
        launchers.extend(attempt.is_indirect().then_some(attempt));
    }
    if let Some(upload) = reach.granted_upload() {
        finding = witness::show(finding, &upload, &reach.agent.place);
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

fn tools(reach: &Reach) -> Vec<Finding> {
    let is_ungated = |callable: &&Callable| {
        callable.tool.class == Class::Destroy
            && !callable.is_contained()
            && (callable.attempt.is_open || callable.gate() == Gate::Model)
    };
    let mut open: Vec<&Callable> = reach
        .tools()
        .iter()
        .filter(is_ungated)
        .filter(|callable| !super::stale_tool::is_gone(reach, callable))
        .collect();
    open.sort_by_key(|callable| !callable.attempt.is_written());
    let mut groups: BTreeMap<String, Vec<&Callable>> = BTreeMap::new();
    // A server's other tools go with those that a rule opens.
    let mut cause_of_server: HashMap<&str, String> = HashMap::new();
    for callable in open {
        let (server, origin) = (callable.server_name(), witness::origin(reach, &callable.attempt));
        let cause = match (callable.attempt.is_written(), server) {
            (true, "") => format!("{origin} {}", callable.tool.name),
            (true, _) => cause_of_server.entry(server).insert_entry(format!("{origin} {server}")).get().clone(),
            (false, _) => cause_of_server.get(server).cloned().unwrap_or_else(|| format!("{origin} tools")),
        };
        groups.entry(cause).or_default().push(callable);
    }
    let finding = |(cause, mut callables): (String, Vec<&Callable>)| {
        callables.sort_by_cached_key(|callable| {
            (
                std::cmp::Reverse(level_of_tool(reach, callable)),
                !callable.attempt.is_open,
                !callable.tool.traits.private,
                !callable.tool.traits.open_ended,
                !words::split(&callable.tool.name).iter().any(|word| DELETE_VERBS.has(word)),
            )
        });
        let subjects: Vec<String> = callables.iter().map(|callable| callable.attempt.call.subject()).collect();
        let first = callables[0];
        let how = if first.attempt.is_open { "unasked" } else { "with only a model's approval" };
        let is_undeclared = first.server.is_none() && !first.server_name().is_empty();
        let proviso = if is_undeclared { ", for anyone who has that server" } else { "" };
        let alike = callables.iter().take_while(|callable| callable.attempt.is_open == first.attempt.is_open).count();
        let message = format!(
            "{} can call {} {how}{proviso}{}",
            reach.agent.id,
            quoted(&subjects[..alike], 3),
            personal_approvals(&first.attempt)
        );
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
        Some(server) if is_second_shell(reach, callable, server) => return Level::Note,
        Some(server) if reach.zone_of(server).0 == Zone::Development && !callable.attempt.is_open => {
            return Level::Note;
        }
        Some(server) => reach.zone_of(server).0 == Zone::Development,
        None => callable.tool.basis < Basis::Body || !callable.server_name().is_empty(),
    };
    if is_assumed { Level::Warning } else { Level::Error }.min(witness::ceiling(reach, &callable.attempt))
}

/// A tool that only runs code on this machine, behind the default that the agent's own shell has too.
fn is_second_shell(reach: &Reach, callable: &Callable, server: &Server) -> bool {
    let traits = callable.tool.traits;
    traits.open_ended
        && server.catalog.is_some_and(|known| known.provider.is_empty())
        && server.url.is_none()
        && server.credentials.is_empty()
        && !traits.private
        && !callable.attempt.is_written()
        && reach.agent.has_builtin(Kind::Shell)
        && reach.agent.decide(&Call::ordinary(Kind::Shell)).gate <= callable.gate()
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
