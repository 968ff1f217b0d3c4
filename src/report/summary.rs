//! One sentence on each agent, and the list of what could not be seen.

use super::safe::Redactor;
use super::view::AgentSummary;
use crate::audit::Audit;
use crate::knowledge::commands;
use crate::matching::words::{distinct, listed, quoted};
use crate::model::*;
use crate::reach::credentials::{Linked, Use};
use crate::reach::{Reach, Via};

pub fn of_agents(audit: &Audit, redactor: &Redactor) -> Vec<AgentSummary> {
    let of_agent = |reach: &Reach| {
        let (deeds, can_destroy) = unasked(reach);
        let adds_nothing = reach.parent.as_ref().is_some_and(|parent| !can_destroy || unasked(parent).0 == deeds);
        let identity = acts_as(audit, reach).map(|whom| format!(". It acts as {whom}")).unwrap_or_default();
        let summary = format!("{deeds}{identity}");
        (!adds_nothing).then(|| AgentSummary {
            id: redactor.clean(&reach.agent.id),
            repository: redactor.clean(&audit.name),
            summary: redactor.clean(&summary),
            can_destroy,
        })
    };
    let widening: Vec<&Reach> =
        audit.agents.iter().map(AsRef::as_ref).filter(|reach| !reach.agent.only_narrows()).collect();
    crate::parallel::map(&widening, 16, |reach| of_agent(reach)).into_iter().flatten().collect()
}

/// The worst that an agent does with nobody asked, and whether that destroys anything.
pub fn unasked(reach: &Reach) -> (String, bool) {
    let open = || reach.tools().iter().filter(|callable| callable.attempt.is_open && !callable.is_contained());
    let named = |class| {
        open()
            .filter(|callable| callable.tool.class == class)
            .map(|callable| callable.attempt.call.subject())
            .collect::<Vec<_>>()
    };
    let launcher = reach.harmful_launchers().first();
    let mut deeds: Vec<String> =
        if reach.open_shell().is_some() || launcher.as_ref().is_some_and(|first| first.via == Via::Shell) {
            vec!["run any command".to_owned()]
        } else {
            let inherited = reach
                .parent
                .iter()
                .flat_map(|parent| parent.granted())
                .filter(|attempt| reach.agent.decide(&attempt.call).loosest(Needs::Nothing).gate == Gate::Allow);
            let mut actions: Vec<_> = reach
                .granted()
                .iter()
                .chain(inherited)
                .filter_map(|attempt| attempt.route)
                .filter(|route| commands::is_destructive(route.action))
                .collect();
            actions.sort_by_key(|route| commands::rank(route));
            distinct(actions.iter().map(|route| route.action.title.to_owned()))
                .into_iter()
                .chain(launcher.map(|_| "run any code".to_owned()))
                .collect()
        };
    let destroying = named(Class::Destroy);
    deeds.splice(
        deeds.len().min(1)..deeds.len().min(1),
        (!destroying.is_empty()).then(|| format!("call {}", listed(&destroying, 2))),
    );
    if !deeds.is_empty() {
        return (format!("can {} unasked", listed(&deeds, 3)), true);
    }
    let gate = |kind| reach.agent.decide(&Call::ordinary(kind)).gate;
    let writing = named(Class::Write);
    let milder = [
        (gate(Kind::Edit) == Gate::Allow, "edit files".to_owned()),
        (gate(Kind::Shell) == Gate::Allow, "run commands in a sandbox".to_owned()),
        (!writing.is_empty(), format!("call {}", listed(&writing, 2))),
    ];
    let milder: Vec<String> = milder.into_iter().filter(|(applies, _)| *applies).map(|(_, deed)| deed).collect();
    let has_gate = |wanted| {
        gate(Kind::Shell) == wanted
            || reach.tools().iter().any(|callable| callable.gate() == wanted && callable.tool.class > Class::Read)
    };
    let blind = reach.agent.servers.iter().find(|server| {
        !server.is_listed() && reach.attempt(Call::tool(&server.name, "any_tool"), Needs::Nothing).is_open
    });
    let sentence = match blind {
        Some(server) => format!("can call any tool of {} unasked, and its tools are not known", server.name),
        None if reach.agent.host == "unknown" || has_gate(Gate::Unknown) => {
            "may or may not ask first: no file shows it".to_owned()
        }
        None if milder.is_empty() => "changes nothing unasked, as far as its files show".to_owned(),
        None => format!("can {} unasked", listed(&milder, 3)),
    };
    (sentence + if has_gate(Gate::Model) { "; a model approves the rest" } else { "" }, false)
}

/// The most personal identity behind an agent's tools.
pub fn acts_as(audit: &Audit, reach: &Reach) -> Option<String> {
    let is_held = |linked: &&Linked| {
        let backs_tools = |(held, own): (&Use, &Reach)| {
            own.family() == reach.family() && (held.server.is_some() || own.agent.is_unattended())
        };
        !linked.verdict.is_model_key
            && linked.credential().store != Store::Placeholder
            && linked.agent_uses().any(backs_tools)
    };
    // Where a job has an App's token, that is the one that writes.
    let rank = |linked: &&Linked| (linked.verdict.owner, linked.credential().store == Store::AppToken);
    let linked = audit.credentials.iter().filter(is_held).max_by_key(rank)?;
    let whom = match linked.verdict.owner {
        Owner::Human => "a person",
        Owner::Service => "a service",
        Owner::Workload => "the job",
        Owner::Unknown => "an unknown account",
    };
    Some(format!("{whom} ({})", linked.name()))
}

pub fn gaps_of(reach: &Reach) -> Vec<Gap> {
    let unlisted = reach.agent.servers.iter().filter(|server| !server.is_listed() && server.disabled.is_none());
    let mut gaps: Vec<Gap> = unlisted
        .map(|server| Gap::until_snapshot(&server.place, format!("the tools of `{}`", server.name), &server.name))
        .collect();
    let is_undeclared = |target: &Target| !reach.agent.servers.iter().any(|server| target.names_server(&server.name));
    let wholesale = reach.grants.iter().filter(|grant| {
        let target = &grant.target;
        grant.gate == Gate::Allow
            && target.kind == Kind::Tool
            && target.pattern == "*"
            && !target.server.contains('*')
            && !target.server.is_empty()
            && is_undeclared(target)
    });
    gaps.extend(wholesale.map(|grant| {
        let what = format!(
            "the tools of `{}`, which are all approved though no scanned file declares it",
            grant.target.server
        );
        Gap::at(&grant.rule.place, what, "add --home, or declare the server in the project")
    }));
    let undecided = reach.tools().iter().filter(|callable| {
        reach.parent.is_none() && callable.gate() == Gate::Unknown && callable.tool.class == Class::Destroy
    });
    let undecided: Vec<_> = undecided.collect();
    if let Some(first) = undecided.first() {
        let names: Vec<String> = undecided.iter().map(|callable| callable.attempt.call.subject()).collect();
        let why = Some(first.attempt.decision.why).filter(|why| !why.is_empty()).unwrap_or("their code was not found");
        let what = format!("{}'s gate on {}: {why}", reach.agent.id, quoted(&names, 2));
        gaps.push(Gap::at(
            first.place().unwrap_or(&reach.agent.place),
            what,
            "set a gate in a file, or check it by hand",
        ));
    }
    gaps
}

/// Each unknown once.
pub fn gaps(audit: &Audit) -> Vec<Gap> {
    let mut all: Vec<Gap> = audit
        .agents
        .iter()
        .filter(|reach| !reach.agent.only_narrows())
        .flat_map(|reach| gaps_of(reach))
        .chain(audit.model.gaps.iter().cloned())
        .collect();
    let mut seen = std::collections::HashSet::new();
    all.retain(|gap| seen.insert(gap.what.clone()));
    all
}
