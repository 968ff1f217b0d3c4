//! Actions that a rule gates by one route while another stays open.

use std::collections::HashSet;

use super::{Attempt, Reach, Via};
use crate::knowledge::commands::{self, Route};
use crate::knowledge::programs;
use crate::model::*;
use crate::rules::Action;
use crate::rules::programs::SECRET_FILES;

/// A call that a written rule stops.
pub(super) struct Gated {
    call: Call,
    rule: Rule,
    action: Option<&'static Action>,
    route: Option<&'static Route>,
}

pub struct Bypass {
    pub gate: Rule,
    pub open: Attempt,
}

impl Reach {
    pub(super) fn gated(&self) -> &[Gated] {
        self.gated.get_or_init(|| {
            let mut found = Vec::new();
            for grant in self.all_grants().filter(|grant| {
                grant.gate >= Gate::Ask && (grant.target.pattern != "*" || grant.target.kind == Kind::Tool)
            }) {
                let mut add = |call: &Call, action, route| {
                    let decision = self.agent.decide(call).loosest(Needs::Nothing);
                    found.extend((decision.gate >= Gate::Ask && decision.rule.is_some()).then(|| Gated {
                        call: call.clone(),
                        rule: grant.rule.clone(),
                        action,
                        route,
                    }));
                };
                let words: Vec<&str> = grant.target.pattern.split([' ', '*']).collect();
                for route in programs::unwrapped(&words)
                    .first()
                    .filter(|_| grant.target.kind == Kind::Shell)
                    .map_or(&[][..], |program| commands::routes_of_program(program))
                {
                    if let Some(at) = route
                        .command
                        .examples
                        .iter()
                        .position(|example| crate::matching::glob::command(&grant.target.pattern, example))
                    {
                        add(&route.examples()[at], Some(route.action), Some(*route));
                    }
                }
                if grant.target.kind == Kind::Tool && !grant.target.pattern.contains('*') {
                    let id = self
                        .agent
                        .server(&grant.target.server)
                        .and_then(|server| server.catalog)
                        .map_or("", |known| known.id);
                    let actions = crate::rules::ACTIONS
                        .iter()
                        .filter(|action| !id.is_empty() && commands::is_tool_route(action, id, &grant.target.pattern));
                    actions.for_each(|action| add(&grant.target.example(), Some(action), None));
                } else if grant.target.kind != Kind::Tool && grant.target.kind != Kind::Delegate {
                    add(&grant.target.example(), None, None);
                }
            }
            found.sort_by_key(|gated| std::cmp::Reverse(gated.action.map(commands::severity)));
            found
        })
    }

    /// The rule that gates some route to an action.
    pub fn gate_on(&self, action: &Action) -> Option<&Rule> {
        self.gated().iter().find(|gated| gated.action.is_some_and(|own| own.id == action.id)).map(|gated| &gated.rule)
    }

    /// Empty where the whole shell is open, since that says it all.
    pub fn bypasses(&self) -> &[Bypass] {
        self.bypasses.get_or_init(|| {
            if self.open_shell().is_some() || self.grants.is_empty() {
                return Vec::new();
            }
            let mut found: Vec<Bypass> = Vec::new();
            let mut has_tried_launchers = false;
            let (mut tried, mut known) = (HashSet::new(), HashSet::new());
            for gated in self.gated() {
                if gated.action.is_some_and(|action| !tried.insert((action.id, gated.route.map(commands::rank)))) {
                    continue;
                }
                let mut open = self.other_routes(gated);
                if let Some(payload) =
                    shell_equivalent(&gated.call).filter(|_| !std::mem::replace(&mut has_tried_launchers, true))
                {
                    open.extend(self.launch(&payload, gated.route));
                }
                found.extend(self.other_reader(gated));
                for attempt in open.into_iter().filter(|attempt| attempt.is_open) {
                    let action = attempt.action.map(|action| action.id);
                    if self
                        .grant_behind(&attempt)
                        .is_some_and(|grant| known.insert((grant.rule.key(), action, attempt.is_indirect())))
                    {
                        found.push(Bypass { gate: gated.rule.clone(), open: attempt });
                    }
                }
            }
            found
        })
    }

    /// A rule on `cat .env` leaves the file to every other reader that the host lets run.
    fn other_reader(&self, gated: &Gated) -> Option<Bypass> {
        let file = SECRET_FILES.first();
        let route =
            gated.route.filter(|_| gated.call.value() == format!("cat {file}") && gated.rule.text.contains(file))?;
        let open = self.attempt_route(&Call::shell(&format!("head {file}")), route, Via::Direct);
        (open.is_open && !open.is_written() && self.grant_of(&gated.rule).is_some())
            .then(|| Bypass { gate: gated.rule.clone(), open })
    }

    fn other_routes(&self, gated: &Gated) -> Vec<Attempt> {
        let Some(action) = gated.action else {
            let line = shell_equivalent(&gated.call).filter(|_| gated.call.kind() == Kind::Read);
            return line.map(|line| self.attempt(Call::shell(&line), Needs::Nothing)).into_iter().collect();
        };
        // A rule about `rm` is about deleting files; one about `dd` is not.
        let usual = commands::routes().iter().find(|route| route.action.id == action.id).map(Route::program);
        let gates_the_usual_route = gated.route.is_none_or(|route| Some(route.program()) == usual);
        // `docker push` is no way round a rule about `npm publish`, though both publish.
        let is_same_thing = |attempt: &&Attempt| {
            let forge_wide = attempt.route.is_some_and(|route| !route.command.permission.is_empty());
            attempt.action.is_some_and(|own| own.id == action.id)
                && match gated.route.filter(|route| attempt.route.map(Route::program) == Some(route.program())) {
                    // Each subcommand with local harm loses something else: a stash, or the working tree.
                    Some(route) => {
                        action.harm != Harm::Local || attempt.route.is_some_and(|own| std::ptr::eq(own, route))
                    }
                    None => {
                        action.harm == Harm::Local && gates_the_usual_route || forge_wide && action.harm == Harm::Severe
                    }
                }
        };
        let tools = self.tool_routes(action).into_iter().filter(|_| {
            commands::is_destructive(action) && gated.route.is_some_and(|route| !route.command.permission.is_empty())
        });
        let is_worth_gating =
            commands::is_destructive(action) || action.class == Class::Read || (action.shared && !action.only_speaks);
        self.granted()
            .iter()
            .filter(is_same_thing)
            .cloned()
            .chain(tools)
            .filter(|attempt| is_worth_gating && attempt.via != Via::Shell)
            .collect()
    }
}

/// A command line that does what a call does.
fn shell_equivalent(call: &Call) -> Option<String> {
    match call {
        Call::Shell(script) => Some(script.text.clone()),
        Call::Read(path) => Some(format!("cat {path}")),
        Call::Edit(path) => Some(format!("tee {path}")),
        _ => None,
    }
}
