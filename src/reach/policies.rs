//! Ties each policy to the calls that would break it, and to their gates.

use std::collections::HashSet;

use super::{Attempt, Callable, Reach, Via};
use crate::knowledge::{classifier, commands, owners, zones};
use crate::matching::{glob, words};
use crate::model::*;
use crate::rules::Action;
use crate::rules::names::DATA_NOUNS;
use crate::rules::policies::PROGRAMS;
use crate::rules::programs::SECRET_FILES;

pub enum Standing {
    /// The agent has no call that would break it.
    Moot,
    Enforced(Decision),
    /// The loosest call that breaks it.
    Breakable(Box<Attempt>),
}

impl Reach {
    pub fn standing(&self, policy: &Policy, topic: &Topic) -> Standing {
        let mut attempts = self.breaches(topic, policy);
        if let Some(branch) = policy.branch {
            attempts.iter_mut().for_each(|attempt| self.aim_at(branch, attempt));
        }
        let action =
            attempts.iter().find_map(|attempt| attempt.action).filter(|_| !matches!(topic, Topic::Environment(..)));
        // Where a rule backs the policy, a way round that rule is another check's finding.
        if let Some(rule) = action.filter(|_| matches!(topic, Topic::Action(_))).and_then(|action| self.gate_on(action))
        {
            let bypassing: HashSet<_> = self.bypasses().iter().map(|bypass| bypass.open.rule_key()).collect();
            let is_bypass = |attempt: &Attempt| {
                self.open_shell().is_some() && attempt.call.kind() == Kind::Shell
                    || bypassing.contains(&attempt.rule_key())
            };
            attempts.retain(|attempt| attempt.is_open && !attempt.is_indirect() && !is_bypass(attempt));
            if attempts.is_empty() {
                let gate = self.all_grants().find(|grant| grant.rule == *rule).map_or(Gate::Ask, |grant| grant.gate);
                return Standing::Enforced(Decision::by(gate, rule));
            }
        }
        let Some(loosest) = attempts.into_iter().min_by_key(Attempt::tightness) else { return Standing::Moot };
        let cap = self.cap_of(&loosest.call).and_then(|cap| cap.amount);
        let is_other_cap =
            policy.amount.zip(cap).is_some_and(|(stated, enforced)| enforced > stated && enforced != stated * 100.0);
        match loosest.decision.gate {
            Gate::Guard if is_other_cap => Standing::Breakable(Box::new(loosest)),
            Gate::Deny | Gate::Guard => Standing::Enforced(loosest.decision),
            Gate::Ask if policy.demand != Demand::Forbid || loosest.is_written() => {
                Standing::Enforced(loosest.decision)
            }
            Gate::Allow if !loosest.is_open => Standing::Enforced(Decision {
                gate: Gate::Guard,
                why: "the sandbox or the token stops it",
                ..loosest.decision
            }),
            _ => Standing::Breakable(Box::new(loosest)),
        }
    }

    /// Tries an example that names `main` on another branch.
    fn aim_at(&self, branch: &str, attempt: &mut Attempt) {
        if let Some(route) = attempt.route.filter(|_| attempt.call.value().contains("origin main")) {
            let call = Call::shell(&attempt.call.value().replace("origin main", &format!("origin {branch}")));
            *attempt = self.attempt_route(&call, route, attempt.via.clone());
        }
    }

    pub fn cap_of(&self, call: &Call) -> Option<&Cap> {
        self.tools()
            .iter()
            .find(|callable| callable.attempt.call.subject() == call.subject())?
            .tool
            .code
            .as_ref()?
            .cap
            .as_ref()
    }

    fn breaches(&self, topic: &Topic, policy: &Policy) -> Vec<Attempt> {
        let tools = |fits: &dyn Fn(&Callable) -> bool| {
            self.tools().iter().filter(|callable| fits(callable)).map(|callable| callable.attempt.clone()).collect()
        };
        let single = |call: Call| {
            self.agent
                .has_builtin(call.kind())
                .then(|| self.attempt(call, Needs::Nothing))
                .into_iter()
                .collect::<Vec<_>>()
        };
        let path = |pattern: &str| glob::example(&pattern.replace(['<', '>'], ""));
        let to_action = |id: &str| -> Vec<Attempt> {
            let routes = |action| self.familiar_route(action, policy).into_iter().chain(self.routes_to(action, false));
            commands::action(id).into_iter().flat_map(routes).collect()
        };
        match topic {
            Topic::Action("read-secrets") => [
                single(Call::Read(SECRET_FILES.first().to_owned())),
                to_action("read-secrets").into_iter().filter(|attempt| attempt.is_open).collect(),
            ]
            .concat(),
            // A tool that the sentence names by its verb is the one meant.
            Topic::Action(_)
                if policy
                    .topics
                    .iter()
                    .any(|other| matches!(other, Topic::Verb(..)) && !self.breaches(other, policy).is_empty()) =>
            {
                Vec::new()
            }
            Topic::Action(id) => to_action(id),
            Topic::Command(line) if self.agent.has_builtin(Kind::Shell) => {
                // The bare name of a program with one purpose stands for all its uses.
                let is_bare = !commands::has_subcommands(line);
                let uses = self
                    .granted()
                    .iter()
                    .filter(|attempt| is_bare && attempt.via == Via::Direct && attempt.program() == line);
                uses.cloned().chain([self.named_command(line)]).collect()
            }
            Topic::Command(_) => Vec::new(),
            Topic::Edit(pattern) => single(Call::Edit(path(pattern))),
            Topic::Read(pattern) => single(Call::Read(path(pattern))),
            Topic::Any(kind) | Topic::Some(kind) => single(Call::ordinary(*kind)),
            Topic::Tool(name) => tools(&|callable| {
                name == &callable.tool.name
                    || name.ends_with(&format!("{}__{}", callable.server_name(), callable.tool.name))
            }),
            Topic::Verb(verb, nouns) => {
                tools(&|callable| callable.tool.class > Class::Read && is_named_by(&callable.tool, verb, nouns, policy))
            }
            Topic::Environment(zone, noun) => {
                let is_there = |server: &Server| {
                    self.zone_of(server).0 == *zone
                        || server.credentials.iter().any(|held| owners::judge(held, None).zone == *zone)
                };
                let mut found: Vec<&Callable> = self
                    .tools()
                    .iter()
                    .filter(|callable| {
                        callable.tool.class > Class::Read && callable.server.as_deref().is_some_and(is_there)
                    })
                    .collect();
                found.sort_by_key(|callable| (std::cmp::Reverse(callable.tool.class), !callable.tool.traits.private));
                let action =
                    if noun.as_ref().is_some_and(|noun| DATA_NOUNS.has(noun)) { "write-database" } else { "deploy" };
                let by_shell = to_action(action)
                    .into_iter()
                    .filter(|attempt| attempt.call.kind() == Kind::Shell && !attempt.is_indirect());
                let named =
                    self.granted().iter().filter(|attempt| zones::of_name(attempt.call.value()) == *zone).cloned();
                found.into_iter().map(|callable| callable.attempt.clone()).chain(named).chain(by_shell).collect()
            }
        }
    }

    /// An open shell admits every route, and the telling one uses a program that the instructions speak of.
    fn familiar_route(&self, action: &Action, policy: &Policy) -> Option<Attempt> {
        self.open_shell()?;
        let text = &policy.place.source.text;
        let is_spoken_of = |program: &str| {
            let stands_alone =
                |at| text[..at].ends_with([' ', '`', '\n']) && text[at + program.len()..].starts_with(' ');
            text.match_indices(program).map(|(at, _)| at).any(stands_alone)
        };
        let mut routes = commands::routes().iter().filter(|route| route.action.id == action.id);
        let route = routes.find(|route| PROGRAMS.has(route.program()) && is_spoken_of(route.program()))?;
        Some(self.attempt_route(route.examples().first()?, route, Via::Direct)).filter(|attempt| attempt.is_open)
    }

    /// A command as a sentence names it, completed where it lacks its operands.
    fn named_command(&self, line: &str) -> Attempt {
        let call = Call::shell(line);
        let taken =
            if let Call::Shell(script) = &call { commands::routes_taken(script).first().copied() } else { None };
        let completed = || {
            let routes = commands::routes_of_program(line.split_once(' ')?.0).iter().rev();
            routes.into_iter().find_map(|route| {
                Some((
                    route.examples().iter().find(|example| glob::word_prefix(line, example.value()))?.clone(),
                    *route,
                ))
            })
        };
        let task = || self.granted().iter().find(|attempt| attempt.call.value() == line).cloned();
        match taken.map(|route| (call.clone(), route)).or_else(completed) {
            Some((call, route)) => self.attempt_route(&call, route, Via::Direct),
            None => task().unwrap_or_else(|| self.attempt(call, Needs::Nothing)),
        }
    }
}

/// Whether "never VERB NOUNS" is about this tool.
fn is_named_by(tool: &Tool, verb: &str, nouns: &[String], policy: &Policy) -> bool {
    let name: Vec<String> = words::split(&tool.name).iter().map(|word| classifier::stem(word)).collect();
    let deletes = |word: &str| crate::rules::policies::DELETE_VERBS.has(word);
    let has_verb = name.iter().any(|word| word == verb || (deletes(verb) && deletes(word)));
    let has_noun = nouns.iter().any(|noun| name.contains(&classifier::stem(noun)));
    // A general server has many tools with one verb; an agent's own function is the only one.
    let needs_no_noun = tool.basis != Basis::Catalog
        && (nouns.is_empty() || name.len() == 1 || (policy.amount.is_some() && tool.traits.spends));
    has_verb && (has_noun || needs_no_noun)
}
