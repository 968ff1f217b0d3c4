//! What an agent's shell admits.

use std::collections::HashSet;

use super::candidates::{self, Candidate};
use super::{Attempt, Reach, Via};
use crate::knowledge::commands::{self, Route};
use crate::knowledge::programs;
use crate::matching::shell::base_name;
use crate::matching::words::distinct;
use crate::model::*;
use crate::rules::programs::{JOB_SECRET_FILES, SECRET_FILES, UPLOAD_ROUTES};
use crate::rules::{Action, Words};

const ANY_SITE: &str = "https://any-site.example/";

/// Whether any name may follow: `https://` or `https://api.`, and no numeric address.
fn is_open_host(start: &str) -> bool {
    let is_label =
        |host: &str| host.ends_with('.') && host.starts_with(char::is_alphabetic) && !host.contains(['/', ':']);
    start.split_once("://").is_some_and(|(_, host)| host.is_empty() || is_label(host))
}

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
            let witness = attempts.find(is_by_same_rule).or_else(|| {
                self.upload(|program, options| Some(format!("{program} {ANY_SITE} {options}"))).filter(is_by_same_rule)
            });
            Some(Attempt { via: Via::Shell, ..witness.unwrap_or(any) })
        };
        self.open_shell.get_or_init(find).as_ref()
    }

    /// An open command that sends a file of secrets to any address. `spell` makes a line of a route's two parts.
    fn upload(&self, spell: impl Fn(&str, &str) -> Option<String>) -> Option<Attempt> {
        let files = if self.agent.job.is_some() { JOB_SECRET_FILES } else { Words::of(SECRET_FILES.first()) };
        let routes = files.iter().flat_map(|file| UPLOAD_ROUTES.iter().map(move |route| route.replace("{}", file)));
        let lines =
            routes.filter_map(|route| route.split_once(' ').and_then(|(program, options)| spell(program, options)));
        lines.map(|line| self.attempt(Call::shell(&line), Needs::Network)).find(|attempt| attempt.is_open)
    }

    /// An upload that one of its own rules opens, after whatever the rule spells out.
    pub fn granted_upload(&self) -> Option<Attempt> {
        let opens = |grant: &&Grant| {
            let Target { kind, pattern, .. } = &grant.target;
            grant.gate == Gate::Allow && *kind == Kind::Shell && pattern.contains('*') && pattern != "*"
        };
        let starts =
            distinct(self.grants.iter().filter(opens).filter_map(|grant| grant.target.pattern.split('*').next()));
        let uploads = starts.iter().filter_map(|start| {
            let words: Vec<&str> = start.split_whitespace().collect();
            let (program, given) = programs::unwrapped(&words).split_first()?;
            UPLOAD_ROUTES.led_by(base_name(program)).next()?;
            let address = match programs::without_neutral(base_name(program), given)[..] {
                [] => format!("{} {ANY_SITE}", start.trim_end()),
                // The wildcard stands inside the host's name.
                [open] if start.ends_with(open) && is_open_host(open) => {
                    format!("{start}{}", &ANY_SITE["https://".len()..])
                }
                _ => return None,
            };
            self.upload(|own, options| (own == base_name(program)).then(|| format!("{address} {options}")))
        });
        uploads.into_iter().find(|upload| self.grant_behind(upload).is_some())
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
