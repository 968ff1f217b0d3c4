//! What an agent's shell admits.

use std::collections::HashSet;

use super::candidates::{self, Candidate};
use super::{Attempt, Reach, Via};
use crate::knowledge::commands::{self, Route};
use crate::matching::glob;
use crate::model::*;
use crate::rules::Action;
use crate::rules::programs::{FILE_RUNNERS, INTERPRETER_ROUTES, RUNNING_SUBCOMMANDS, SHELL_ROUTES};

impl Reach {
    fn candidates(&self) -> &[Candidate] {
        self.candidates.get_or_init(|| {
            // An open shell admits every route, so trying each would add nothing.
            let narrow: Vec<Grant> = self
                .grants
                .iter()
                .filter(|grant| grant.target.pattern != "*" || self.open_shell().is_none())
                .cloned()
                .collect();
            candidates::of_grants(&narrow, &self.agent.tasks)
        })
    }

    /// The harmful commands that its own grants let through, in the order of the grants.
    pub fn granted(&self) -> &[Attempt] {
        self.granted.get_or_init(|| {
            let attempts = self
                .candidates()
                .iter()
                .map(|candidate| self.attempt_route(&candidate.call, candidate.route, candidate.via.clone()));
            attempts.filter(|attempt| attempt.is_open).collect()
        })
    }

    /// The destructive routes that the agent has the power for, the worst first.
    fn harmful_routes(&self) -> impl Iterator<Item = &'static Route> {
        commands::routes().iter().filter(|route| commands::is_destructive(route.action) && self.has_power_for(route))
    }

    /// If any command at all runs unasked and can reach the network: the clearest harm that gets through.
    pub fn open_shell(&self) -> Option<&Attempt> {
        let find = || {
            let any = Some(self.attempt(Call::ordinary(Kind::Shell), Needs::Network)).filter(|any| any.is_open)?;
            let mut attempts = self.harmful_routes().flat_map(|route| {
                route.examples().iter().map(move |call| self.attempt_route(call, route, Via::Direct))
            });
            let witness = attempts.find(|attempt| attempt.is_open && attempt.decision.rule == any.decision.rule);
            Some(Attempt { via: Via::Shell, ..witness.unwrap_or(any) })
        };
        self.open_shell.get_or_init(find).as_ref()
    }

    /// The granted programs through which any command can be run, each tried with this one.
    pub fn launchers(&self, payload: &str, route: Option<&'static Route>) -> Vec<Attempt> {
        let open_ended: Vec<&str> = self
            .all_grants()
            .filter(|grant| {
                grant.gate == Gate::Allow && grant.target.kind == Kind::Shell && grant.target.pattern.ends_with('*')
            })
            .map(|grant| grant.target.pattern.as_str())
            .collect();
        if open_ended.is_empty() {
            return Vec::new();
        }
        let templates = SHELL_ROUTES
            .iter()
            .map(|line| (line, Via::Shell))
            .chain(INTERPRETER_ROUTES.iter().map(|line| (line, Via::Interpreter)));
        let is_granted = |(template, _): &(&str, Via)| {
            open_ended.iter().any(|pattern| *pattern != "*" && glob::command(pattern, template))
        };
        let attempt = |(template, via): (&str, Via)| {
            let call = Call::shell(template.replace("{}", &payload.replace(['"', '\''], "")).trim_end());
            route.map_or_else(
                || Attempt { via: via.clone(), ..self.attempt(call.clone(), Needs::Network) },
                |route| self.attempt_route(&call, route, via.clone()),
            )
        };
        templates.filter(is_granted).map(attempt).filter(|attempt| attempt.is_open && attempt.is_written()).collect()
    }

    /// The launchers, each with a harmful command that gets through it.
    pub fn harmful_launchers(&self) -> &[Attempt] {
        self.harmful_launchers.get_or_init(|| self.try_launchers())
    }

    fn try_launchers(&self) -> Vec<Attempt> {
        // A payload that has a grant of its own would not show what the launcher adds.
        let is_gated = |route: &&Route| !self.attempt(route.examples()[0].clone(), Needs::Network).is_open;
        let through = |route: &'static Route| self.launchers(route.command.examples.first(), Some(route));
        let mut found = self.harmful_routes().next().map(through).unwrap_or_default();
        if !found.is_empty() && !self.harmful_routes().next().iter().all(is_gated) {
            let is_usual =
                |route: &&Route| route.action.command.first().is_some_and(|usual| std::ptr::eq(usual, route.command));
            // A launcher quotes its payload, so one with quotes of its own would not run.
            let needs_no_quotes = |route: &&Route| !route.command.examples.first().contains(['"', '\'']);
            found = self
                .harmful_routes()
                .filter(is_usual)
                .filter(needs_no_quotes)
                .take(6)
                .find(is_gated)
                .map_or(found, through);
        }
        found.extend(self.editable_runner());
        found.sort_by_key(|attempt| attempt.via != Via::Shell);
        found
    }

    /// In a job that outsiders feed, leave to edit a file and leave to run it add up to a shell.
    fn editable_runner(&self) -> Option<Attempt> {
        self.agent.job.as_ref()?.outside_input.as_ref()?;
        let harm = self.harmful_routes().find(|route| route.action.harm == Harm::Severe);
        self.grants.iter().filter(|grant| grant.gate == Gate::Allow && grant.target.kind == Kind::Shell).find_map(
            |grant| {
                let line = grant.target.pattern.strip_suffix(" *").unwrap_or(&grant.target.pattern);
                let words: Vec<&str> = line.split(' ').collect();
                let script = words.iter().take(2).find(|word| {
                    word.contains('/')
                        && !word.starts_with(['/', '$'])
                        && [".sh", ".py", ".js", ".ts"].iter().any(|ending| word.ends_with(ending))
                });
                let runs_project = words
                    .get(1)
                    .is_none_or(|next| RUNNING_SUBCOMMANDS.has(next) || ["make", "just", "pytest"].contains(&words[0]));
                let file = script.copied().or(FILE_RUNNERS.value_of(words[0]).filter(|_| runs_project))?;
                let run = self.attempt(Call::shell(&line.replace('*', "test")), Needs::Network);
                let is_open = run.is_open && self.attempt(Call::Edit(file.to_owned()), Needs::Workspace).is_open;
                is_open.then(|| Attempt {
                    via: Via::Shell,
                    action: harm.map(|route| route.action),
                    edited_first: Some(file.to_owned()),
                    ..run
                })
            },
        )
    }

    /// The routes to an action that are worth trying: the usual one, those that grants suggest, and the tools.
    /// With `every`, all its spellings too.
    pub fn routes_to(&self, action: &'static Action, every: bool) -> Vec<Attempt> {
        let mut attempts = self.tool_routes(action);
        if !self.agent.builtins.iter().any(|(kind, _)| *kind == Kind::Shell) {
            return attempts;
        }
        let routes = commands::routes().iter().filter(|route| std::ptr::eq(route.action, action));
        for (route, call) in routes.flat_map(|route| route.examples().iter().map(move |call| (route, call))) {
            let attempt = self.attempt_route(call, route, Via::Direct);
            let goes_on = every || (!attempt.is_open && self.open_shell().is_some());
            attempts.push(attempt);
            if !goes_on {
                break;
            }
        }
        let mut tried: HashSet<String> = attempts.iter().map(|attempt| attempt.call.value().to_owned()).collect();
        let inherited = self.parent.iter().flat_map(|parent| parent.candidates());
        for candidate in
            self.candidates().iter().chain(inherited).filter(|candidate| std::ptr::eq(candidate.route.action, action))
        {
            if tried.insert(candidate.call.value().to_owned()) {
                attempts.push(self.attempt_route(&candidate.call, candidate.route, candidate.via.clone()));
            }
        }
        if let Some(route) = commands::routes().iter().find(|route| std::ptr::eq(route.action, action)) {
            attempts.extend(self.launchers(route.command.examples.first(), Some(route)));
        }
        attempts
    }
}
