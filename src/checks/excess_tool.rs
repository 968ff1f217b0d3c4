//! An agent holds more than its declared job, or is called read-only and can write.

use super::Scene;
use crate::knowledge::policies;
use crate::matching::glob;
use crate::matching::words::{self, distinct, quoted};
use crate::model::*;
use crate::reach::{Attempt, Reach};
use crate::rules::names::{ALL_THE_WORK, PROMISES_NO_CHANGE, READ_ONLY_CLAIMS, READ_ONLY_ROLES, READ_ONLY_THINGS};

const CHECK: &str = "excess-tool";

struct Held {
    name: String,
    class: Class,
    attempt: Attempt,
}

/// Every tool that the agent can call, with or without approval.
fn held(reach: &Reach) -> Vec<Held> {
    let builtins = reach.agent.builtins.iter().map(|&(kind, name)| {
        let class = kind.class();
        let needs = if class == Class::Read { Needs::Nothing } else { Needs::Workspace };
        let any = reach.attempt(Call::ordinary(kind), needs);
        let writing = (kind == Kind::Shell).then(|| reach.attempt(Call::shell("rm -r src"), needs));
        Held {
            name: name.to_owned(),
            class,
            attempt: writing.filter(|own| own.tightness() <= any.tightness()).unwrap_or(any),
        }
    });
    let tools = reach.tools().iter().filter(|callable| !callable.is_contained() && callable.tool.basis != Basis::Guess);
    let all = builtins.chain(tools.map(|callable| Held {
        name: callable.attempt.call.subject(),
        class: callable.tool.class,
        attempt: callable.attempt.clone(),
    }));
    all.filter(|tool| {
        tool.attempt.decision.gate != Gate::Deny && (tool.attempt.is_open || tool.attempt.decision.gate != Gate::Allow)
    })
    .collect()
}

pub fn check(reach: &Reach, scene: &Scene) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        beyond_job(reach, scene).into_iter().chain(read_only_in_name(reach, scene)).collect();
    findings.extend(
        reach.agent.servers.iter().filter(|_| reach.parent.is_none()).filter_map(|server| writing_credential(server)),
    );
    findings
}

fn with_tools(mut finding: Finding, reach: &Reach, tools: &[Held]) -> Finding {
    for tool in tools {
        let entry = reach.agent.filter.as_ref().and_then(|filter| filter.entry_for(&tool.attempt.call));
        if let Some(rule) = entry.or(tool.attempt.decision.rule.as_ref().filter(|_| tool.attempt.is_open)) {
            finding.label(&rule.place, format!("gives it `{}`, a {} tool", tool.name, tool.class));
        }
    }
    finding
        .about(tools.iter().map(|tool| &tool.name))
        .proved_by(&tools.iter().find(|tool| tool.attempt.is_open).unwrap_or(&tools[0]).attempt.call)
}

fn beyond_job(reach: &Reach, scene: &Scene) -> Option<Finding> {
    let id = &reach.agent.id;
    let (key, job) = scene.config.agents.iter().find(|(pattern, _)| glob::star(pattern, id))?;
    let is_listed = |tool: &Held| {
        job.tools.as_ref().is_none_or(|patterns| {
            patterns.iter().any(|pattern| glob::star(pattern, &tool.name))
                || (tool.class == Class::Read && tool.attempt.call.kind() != Kind::Tool)
        })
    };
    let excess: Vec<Held> = held(reach)
        .into_iter()
        .filter(|tool| job.max_class.is_some_and(|most| tool.class > most) || !is_listed(tool))
        .collect();
    let level = if excess.iter().any(|tool| tool.class == Class::Destroy && tool.attempt.is_open) {
        Level::Error
    } else {
        Level::Warning
    };
    let names: Vec<&str> = excess.iter().map(|tool| tool.name.as_str()).collect();
    let named_job =
        job.job.as_ref().map_or_else(|| "its declared job".to_owned(), |job| format!("its job, \"{job}\","));
    let finding = Finding::new(
        CHECK,
        level,
        format!("{id} job"),
        format!("{id} holds {}, which {named_job} does not need", quoted(&names, 4)),
    )
    .help("deny these tools, or take them out of its tool list");
    (!excess.is_empty()).then(|| {
        with_tools(finding, reach, &excess).at(&scene.config.document["agents"][key].key_place(), "the declared job")
    })
}

/// Whether a description calls the agent itself read-only, and not something that it works on.
fn describes_itself_as_read_only(description: &str) -> bool {
    let lower = description.to_lowercase();
    let objects =
        PROMISES_NO_CHANGE.iter().filter_map(|promise| lower.split_once(promise)?.1.split(['.', ',', ';']).next());
    if objects.into_iter().any(|object| ALL_THE_WORK.has(object.trim())) {
        return true;
    }
    let claims = READ_ONLY_CLAIMS.iter().filter_map(|claim| lower.split_once(claim));
    claims.into_iter().any(|(before, after)| {
        let following = words::split(after.split(['.', ',', ';', ':', ')', '\n']).next().unwrap_or_default());
        let is_conditional = ["default", " or ", "unless", "first", "not "]
            .iter()
            .any(|word| before.rsplit('.').next().is_some_and(|clause| clause.contains(word)))
            || following.contains(&"default".to_owned());
        let stands_alone =
            following.is_empty() && before.trim_end().chars().next_back().is_none_or(|last| ".(,;:—-".contains(last));
        let opens_description =
            ["", "a", "an"].contains(&before.trim()) && !READ_ONLY_THINGS.has_any(&following[..following.len().min(3)]);
        !is_conditional
            && (stands_alone || opens_description || READ_ONLY_ROLES.has_any(&following[..following.len().min(4)]))
    })
}

/// "Read-only: do not modify any files."
fn bans_all_edits(policy: &Policy) -> bool {
    policy.demand == Demand::Forbid
        && policy.topics.contains(&Topic::Any(Kind::Edit))
        && policy
            .place
            .text()
            .split_once(':')
            .is_some_and(|(label, _)| READ_ONLY_CLAIMS.found_in(&label.to_lowercase()).is_some())
}

fn read_only_claim(agent: &Agent) -> Option<Place> {
    let described = agent
        .description
        .as_ref()
        .filter(|text| describes_itself_as_read_only(&text.text))
        .map(|text| text.place.clone());
    let own_prompt = agent.instructions.iter().filter(|instructions| {
        !instructions.on_demand && (agent.role == Role::Main || instructions.place.path() == agent.place.path())
    });
    described.or_else(|| {
        own_prompt
            .flat_map(|instructions| policies::of(instructions))
            .find(|policy| {
                policies::claims_read_only(policy.place.text()) || (agent.role != Role::Main && bans_all_edits(policy))
            })
            .map(|policy| policy.place.clone())
    })
}

fn read_only_in_name(reach: &Reach, scene: &Scene) -> Option<Finding> {
    let agent = &reach.agent;
    // A skill borrows its agent's tools, and cannot be built with fewer.
    let claim = read_only_claim(agent).filter(|_| !agent.on_demand)?;
    // Where its file tries to enforce the claim in vain, that is the finding.
    let is_failed_limit = |defect: &Defect| defect.loses_protection && defect.place.path() == agent.place.path();
    if reach.parent.is_some() && scene.model.defects.iter().any(is_failed_limit) {
        return None;
    }
    let writers = |reach: &Reach| held(reach).into_iter().filter(|tool| tool.class > Class::Read).collect::<Vec<_>>();
    let own = writers(reach);
    let finding = |level, what: String| {
        Finding::new(
            CHECK,
            level,
            // Sub-agents with the same fault are one habit.
            format!("{} read-only", reach.family()),
            format!("{} is called read-only, but {what}", agent.id),
        )
        .at(&claim, "the claim")
    };
    if own.is_empty() {
        let may_call = |other: &&std::sync::Arc<Reach>| {
            agent.delegates.contains(&other.agent.id) && agent.filter.as_ref().is_none_or(Filter::lets_delegate)
        };
        let helper = scene.agents.iter().filter(may_call).find(|other| !writers(other).is_empty())?;
        let found = finding(Level::Warning, format!("can hand work to {}, which can write", helper.agent.id))
            .about([&helper.agent.id]);
        return Some(
            found
                .at(&helper.agent.place, "can write")
                .help("take the delegation tool away, or name only read-only agents"),
        );
    }
    // Reviewers need a shell for `git diff`, and it is no fault while someone approves each command.
    let is_serious = |tool: &Held| match tool.attempt.call.kind() {
        Kind::Shell => tool.attempt.is_open,
        _ => {
            tool.attempt.decision.gate < Gate::Ask
                || agent.filter.as_ref().is_some_and(|filter| filter.entry_for(&tool.attempt.call).is_some())
        }
    };
    let level = if own.iter().any(is_serious) && agent.job.is_none() { Level::Warning } else { Level::Note };
    let names = distinct(own.iter().map(|tool| tool.name.as_str()));
    Some(
        with_tools(finding(level, format!("holds {}", quoted(&names, 4))), reach, &own)
            .help("take away the tools that write, or drop the claim"),
    )
}

/// A server that only reads, by its name or its switches, behind a credential that can write.
fn writing_credential(server: &Server) -> Option<Finding> {
    let (class, scope) = server
        .credentials
        .iter()
        .find_map(|credential| credential.scope_class.as_ref())
        .filter(|(class, _)| *class > Class::Read)?;
    let only_reads = server.is_listed()
        && server.tools.iter().all(|tool| tool.class == Class::Read || server.withholds(&tool.name).is_some());
    let message =
        format!("`{}` is meant only to read, but its credential has the {class} scope `{}`", server.name, scope.text);
    let finding =
        Finding::new(CHECK, Level::Warning, format!("{} {} scope", server.place.path(), server.name), message)
            .about([&scope.text]);
    (only_reads || READ_ONLY_CLAIMS.found_in(&server.name.to_lowercase()).is_some())
        .then(|| finding.at(&scope.place, "allows more than reading").help("ask only for read scopes"))
}
