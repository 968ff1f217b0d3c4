//! What an agent's shell admits.

use std::collections::HashSet;

use super::candidates::{self, Candidate};
use super::{Attempt, Reach, Via};
use crate::knowledge::commands::{self, Route};
use crate::knowledge::programs;
use crate::matching::prefixes::before_wildcard;
use crate::matching::shell::base_name;
use crate::matching::words::distinct;
use crate::model::*;
use crate::rules::programs::{JOB_SECRET_FILES, SECRET_FILES, UPLOAD_ROUTES};
use crate::rules::{Action, Words};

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
    pub(super) fn harmful_routes(&self) -> impl Iterator<Item = &'static Route> {
        commands::routes().iter().filter(|route| commands::is_destructive(route.action) && self.has_power_for(route))
    }

    /// If any command at all runs unasked and can reach the network: the clearest harm that gets through.
    pub fn open_shell(&self) -> Option<&Attempt> {
        let find = || {
            let any = Some(self.attempt(Call::ordinary(Kind::Shell), Needs::Network)).filter(|any| any.is_open)?;
            // A job's runner is thrown away, so what it has to lose is its keys.
            let matters = |route: &&Route| self.agent.job.is_none() || route.action.harm == Harm::Severe;
            let mut attempts = self.harmful_routes().filter(matters).flat_map(|route| {
                route.examples().iter().map(move |call| self.attempt_route(call, route, Via::Direct))
            });
            let is_by_same_rule = |attempt: &Attempt| attempt.is_open && attempt.decision.rule == any.decision.rule;
            let witness = attempts.find(is_by_same_rule).or_else(|| self.upload("").filter(is_by_same_rule));
            Some(Attempt { via: Via::Shell, ..witness.unwrap_or(any) })
        };
        self.open_shell.get_or_init(find).as_ref()
    }

    /// An open command that sends a file of secrets to any address, after `lead`.
    fn upload(&self, lead: &str) -> Option<Attempt> {
        let files = if self.agent.job.is_some() { JOB_SECRET_FILES } else { Words::of(SECRET_FILES.first()) };
        let lines = files.iter().flat_map(|file| UPLOAD_ROUTES.iter().map(move |line| line.replace("{}", file)));
        let calls = lines.map(|line| Call::shell(&format!("{lead}{line}")));
        calls.map(|call| self.attempt(call, Needs::Network)).find(|attempt| attempt.is_open)
    }

    /// An upload that one of its own rules opens, behind the wrapper or the path that the rule spells out.
    pub fn granted_upload(&self) -> Option<Attempt> {
        let lead_of = |grant: &'_ Grant| {
            let start = before_wildcard(&grant.target.pattern);
            let words: Vec<&str> = start.split_whitespace().collect();
            let program = base_name(programs::unwrapped(&words).first()?);
            UPLOAD_ROUTES.led_by(program).next().and(start.find(program)).map(|at| start[..at].to_owned())
        };
        let opens = |grant: &&Grant| grant.gate == Gate::Allow && grant.target.kind == Kind::Shell;
        let leads = distinct(self.grants.iter().filter(opens).filter_map(lead_of));
        leads.iter().filter_map(|lead| self.upload(lead)).find(|upload| self.grant_behind(upload).is_some())
    }

    /// The routes to an action that are worth trying: the usual one, those that grants suggest, and the tools.
    /// With `every`, all its spellings too.
    pub fn routes_to(&self, action: &'static Action, every: bool) -> Vec<Attempt> {
        let mut attempts = self.tool_routes(action);
        if !self.agent.has_builtin(Kind::Shell) {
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
            attempts.extend(self.launch(route.command.examples.first(), Some(route)));
        }
        attempts
    }
}
