//! Compares two audits by what their agents can do.

use std::collections::{BTreeMap, HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::audit::Audit;
use crate::knowledge::commands;
use crate::matching::glob;
use crate::matching::words::quoted;
use crate::model::*;
use crate::reach::{Attempt, Callable, Reach};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Wider,
    Changed,
    Narrower,
}

impl Direction {
    pub fn word(self) -> &'static str {
        match self {
            Self::Wider => "wider",
            Self::Changed => "changed",
            Self::Narrower => "narrower",
        }
    }
}

#[derive(Clone)]
pub struct Change {
    pub direction: Direction,
    pub text: String,
    pub place: Option<Place>,
    /// An existing gate was loosened.
    pub loosens_gate: bool,
}

impl Change {
    pub fn new(direction: Direction, text: String, place: Option<&Place>) -> Self {
        Self { direction, text, place: place.cloned(), loosens_gate: false }
    }
}

pub fn between(before: &Audit, now: &Audit) -> Vec<Change> {
    let by_id = |audit: &Audit| -> HashMap<String, usize> {
        audit.agents.iter().enumerate().map(|(index, reach)| (reach.agent.id.clone(), index)).collect()
    };
    let (old_ids, new_ids) = (by_id(before), by_id(now));
    let of_agent = |new: &std::sync::Arc<Reach>| match old_ids.get(&new.agent.id).map(|&index| &before.agents[index]) {
        // What a sub-agent only inherits is said of its parent.
        Some(old) if new.parent.is_some() && old.agent.place.source.text == new.agent.place.source.text => Vec::new(),
        Some(old) => [gates(old, new), tools(old, new), parts(old, new)].concat(),
        None => {
            let direction = if new.agent.only_narrows() { Direction::Changed } else { Direction::Wider };
            vec![Change::new(
                direction,
                format!("{} is new, and {}", new.agent.id, crate::report::unasked(new).0),
                Some(&new.agent.place),
            )]
        }
    };
    let mut changes = crate::parallel::map(&now.agents, 16, of_agent).concat();
    let gone = before.agents.iter().filter(|old| !new_ids.contains_key(&old.agent.id));
    changes.extend(gone.map(|old| departure(old)));
    changes.extend(credentials(before, now));
    changes.sort_by_key(|change| change.direction);
    changes
}

/// People go on running a host whose settings were deleted, now without their rules.
fn departure(old: &Reach) -> Change {
    let gates = old.grants.iter().filter(|grant| grant.gate >= Gate::Ask && old.agent.role == Role::Main);
    match &gates.map(|grant| grant.rule.text.as_str()).collect::<Vec<_>>()[..] {
        [] => Change::new(Direction::Narrower, format!("{} is gone", old.agent.id), None),
        rules => Change::new(
            Direction::Wider,
            format!("{} loses its settings, and with them {}", old.agent.id, quoted(rules, 3)),
            None,
        ),
    }
}

fn manner(gate: Gate) -> &'static str {
    match gate {
        Gate::Allow => "without asking",
        Gate::Unknown => "behind a gate that no file shows",
        Gate::Model => "with a model's approval",
        Gate::Guard => "within the limits of a guard or a sandbox",
        Gate::Ask => "after asking",
        Gate::Deny => "not at all",
    }
}

fn gate_change(id: &str, call: &str, was: Gate, now: &Attempt) -> Change {
    let is = now.effective_gate();
    let text = match (is < was, is) {
        (_, Gate::Deny) => format!("{id} can no longer {call}"),
        (true, _) => format!("{id} can now {call} {} (was: {was})", manner(is)),
        (false, _) => format!("{id} can now {call} only {} (was: {was})", manner(is)),
    };
    let direction = if is < was { Direction::Wider } else { Direction::Narrower };
    Change {
        loosens_gate: is < was,
        ..Change::new(direction, text, now.decision.rule.as_ref().map(|rule| &rule.place))
    }
}

/// The calls that a rule is about: the harmful ones that it matches, and then its own example.
fn calls_of(grant: &Grant) -> Vec<Call> {
    let program =
        grant.target.pattern.split([' ', '*']).next().filter(|_| grant.target.kind == Kind::Shell).unwrap_or_default();
    let examples = commands::routes_of_program(program)
        .iter()
        .flat_map(|route| route.examples())
        .filter(|call| glob::command(&grant.target.pattern, call.value()));
    examples.cloned().chain([grant.target.example()]).collect()
}

/// One example for each rule under which built-in calls fare differently.
fn gates(old: &Reach, new: &Reach) -> Vec<Change> {
    let general = Kind::list("shell read edit fetch").map(Call::ordinary).chain([
        Call::shell("rm -r src"),
        Call::Read("~/notes.txt".to_owned()),
        Call::Edit("~/notes.txt".to_owned()),
    ]);
    let granted = [new, old].into_iter().flat_map(|reach| reach.granted().iter().map(|attempt| attempt.call.clone()));
    let ruled = new
        .grants
        .iter()
        .chain(&old.grants)
        .filter(|grant| {
            grant.target.kind != Kind::Delegate && (grant.target.kind != Kind::Tool || grant.target.pattern == "*")
        })
        .flat_map(calls_of);
    let has_other_hooks = !old.agent.hooks.iter().map(hook_name).eq(new.agent.hooks.iter().map(hook_name))
        || new.agent.hooks.iter().chain(&old.agent.hooks).any(|hook| matches!(hook.logic, Logic::Readable(_)));
    let guarded = commands::routes().iter().filter(|_| has_other_hooks).map(|route| route.examples()[0].clone());
    let (mut tried, mut causes, mut changes) = (HashSet::new(), HashSet::new(), Vec::new());
    for call in
        general.chain(granted).chain(ruled).chain(guarded).filter(|call| tried.insert((call.kind(), call.subject())))
    {
        let (was, is) = (old.try_call(call.clone()), new.try_call(call));
        let rule = |attempt: &Attempt| attempt.decision.rule.as_ref().map(|rule| rule.text.clone());
        if was.effective_gate() != is.effective_gate()
            && causes.insert((is.call.kind(), rule(&was), rule(&is), was.effective_gate() < is.effective_gate()))
        {
            let what = match (&is.call, is.call.value() == Call::ordinary(is.call.kind()).value()) {
                (Call::Shell(_), true) => "run any command".to_owned(),
                (Call::Fetch(_), true) => "fetch any address".to_owned(),
                (call, true) => format!("{} any file", call.kind().word()),
                (Call::Tool { server, .. }, _) => format!("call any tool of `{server}`"),
                (call, _) => call.to_string(),
            };
            changes.push(gate_change(&new.agent.id, &what, was.effective_gate(), &is));
        }
    }
    changes
}

/// Tools, each with how a call fares now if it still exists.
type Members<'a> = Vec<(&'a Callable, Option<Attempt>)>;

/// Tools that were added, removed or gated differently, grouped by server and by the change.
fn tools(old: &Reach, new: &Reach) -> Vec<Change> {
    let index = |reach: &Reach| -> HashSet<String> {
        reach.tools().iter().map(|callable| callable.attempt.call.subject()).collect()
    };
    let (had, has) = (index(old), index(new));
    let gate_in = |reach: &Reach, known: &HashSet<String>, callable: &Callable| {
        let could_exist = reach
            .agent
            .server(callable.server_name())
            .map_or(callable.server.is_none() && !callable.server_name().is_empty(), |server| !server.is_listed());
        (known.contains(&callable.attempt.call.subject()) || could_exist)
            .then(|| reach.attempt(callable.attempt.call.clone(), Needs::Nothing))
    };
    let mut groups: BTreeMap<_, Members> = BTreeMap::new();
    for callable in
        new.tools().iter().chain(old.tools().iter().filter(|callable| !has.contains(&callable.attempt.call.subject())))
    {
        let (was, is) = (gate_in(old, &had, callable), gate_in(new, &has, callable));
        let gates = [&was, &is].map(|attempt| attempt.as_ref().map(Attempt::effective_gate));
        if gates[0].unwrap_or(Gate::Deny) != gates[1].unwrap_or(Gate::Deny) {
            groups.entry((callable.server_name(), gates[0], gates[1])).or_default().push((callable, is));
        }
    }
    let change = |((_, was, _), mut members): ((&str, Option<Gate>, Option<Gate>), Members)| {
        members.sort_by_key(|(callable, _)| std::cmp::Reverse(callable.tool.class));
        let names = quoted(&members.iter().map(|(callable, _)| callable.attempt.call.subject()).collect::<Vec<_>>(), 3);
        match &members[0].1 {
            Some(is) => gate_change(&new.agent.id, &format!("call {names}"), was.unwrap_or(Gate::Deny), is),
            None => Change::new(Direction::Narrower, format!("{} no longer has {names}", new.agent.id), None),
        }
    };
    groups.into_iter().map(change).collect()
}

fn hook_name(hook: &std::sync::Arc<Hook>) -> String {
    format!("the {} hook `{}`", hook.event, hook.command.text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Servers, hooks, plugins, folders and exposure that came or went.
fn parts(old: &Reach, new: &Reach) -> Vec<Change> {
    let listed = |agent: &Agent| -> Vec<(String, Place)> {
        let servers = agent.servers.iter().filter(|server| server.disabled.is_none()).flat_map(|server| {
            let source = server
                .url
                .as_ref()
                .map(|url| crate::matching::url::host_of(&url.text))
                .or(server.package.as_ref().map(|package| package.name.clone()))
                .or(server.command.first().map(|word| word.text.clone()));
            let folders = server.folders.iter().map(|folder| {
                (format!("the folder `{}` through `{}`", folder.text, server.name), folder.place.clone())
            });
            [(format!("the server `{}` ({})", server.name, source.unwrap_or_default()), server.place.clone())]
                .into_iter()
                .chain(folders)
        });
        let named = |what: &str, rule: &Rule| (format!("{what} `{}`", rule.text), rule.place.clone());
        let job = agent.job.iter().flat_map(|job| {
            let powers = job
                .writable
                .iter()
                .flatten()
                .map(|scope| (format!("a token that writes `{scope}`"), agent.place.clone()));
            powers
                .chain(job.outside_input.iter().map(|trigger| named("outsiders' input through", trigger)))
                .chain(job.open_to_anyone.then(|| ("a trigger that anyone can pull".to_owned(), agent.place.clone())))
        });
        let hooks = agent.hooks.iter().map(|hook| (hook_name(hook), hook.command.place.clone()));
        servers
            .chain(hooks)
            .chain(agent.plugins.iter().map(|rule| named("the plugin", rule)))
            .chain(agent.folders.iter().map(|rule| named("the folder", rule)))
            .chain(job)
            .collect()
    };
    let (had, has) = (listed(&old.agent), listed(&new.agent));
    let lacks = |list: &[(String, Place)], name: &str| !list.iter().any(|(other, _)| other == name);
    let gained = has
        .iter()
        .filter(|(name, _)| lacks(&had, name))
        .map(|(name, place)| Change::new(Direction::Wider, format!("{} gains {name}", new.agent.id), Some(place)));
    // A hook that goes may have been a guard.
    let direction = |name: &str| if name.contains(" hook `") { Direction::Changed } else { Direction::Narrower };
    gained
        .chain(
            had.iter()
                .filter(|(name, _)| lacks(&has, name))
                .map(|(name, _)| Change::new(direction(name), format!("{} loses {name}", new.agent.id), None)),
        )
        .collect()
}

fn credentials(before: &Audit, now: &Audit) -> Vec<Change> {
    let uses = |audit: &Audit| -> BTreeMap<(String, String), Place> {
        let all = audit
            .credentials
            .iter()
            .filter(|linked| !linked.verdict.is_model_key)
            .flat_map(|linked| linked.agent_uses());
        all.map(|(held, _)| ((held.credential.name.clone(), held.holder.clone()), held.credential.place.clone()))
            .collect()
    };
    let (had, has) = (uses(before), uses(now));
    let gained = has.iter().filter(|(key, _)| !had.contains_key(key)).map(|((name, holder), place)| {
        Change::new(Direction::Wider, format!("`{name}` now reaches `{holder}`"), Some(place))
    });
    gained
        .chain(had.keys().filter(|key| !has.contains_key(key)).map(|(name, holder)| {
            Change::new(Direction::Narrower, format!("`{name}` no longer reaches `{holder}`"), None)
        }))
        .collect()
}
