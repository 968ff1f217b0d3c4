//! Works out once what each agent can do, and through which gate. Nothing here names a host.

mod bypass;
mod candidates;
mod completion;
pub mod credentials;
mod launchers;
mod policies;
mod question;
mod shell;
mod tools;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

pub use bypass::Bypass;
use candidates::Candidate;
pub use policies::Standing;
pub use question::Question;
pub use tools::Callable;

use crate::config::Config;
use crate::knowledge::commands::Route;
use crate::knowledge::owners;
use crate::matching::shell::assignment;
use crate::model::*;
use crate::rules::Action;

/// One agent with its table of calls, each part filled when it is first needed.
pub struct Reach {
    pub agent: Agent,
    pub grants: Vec<Grant>,
    /// Positions in `grants`, sorted by rule.
    by_rule: Vec<usize>,
    pub parent: Option<Arc<Reach>>,
    config: Arc<Config>,
    candidates: OnceLock<Vec<Candidate>>,
    granted: OnceLock<Vec<Attempt>>,
    open_shell: OnceLock<Option<Attempt>>,
    launchers: OnceLock<Vec<launchers::Launcher>>,
    harmful_launchers: OnceLock<Vec<Attempt>>,
    tools: OnceLock<Vec<Callable>>,
    gated: OnceLock<Vec<bypass::Gated>>,
    bypasses: OnceLock<Vec<Bypass>>,
}

/// A call tried against an agent's gates.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub call: Call,
    /// In whichever everyday mode is loosest.
    pub decision: Decision,
    /// It runs with nobody asked, and has its effect.
    pub is_open: bool,
    pub action: Option<&'static Action>,
    pub route: Option<&'static Route>,
    pub via: Via,
    /// The file that the agent rewrites before the call runs it.
    pub edited_first: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Via {
    Direct,
    /// A script of the project's, defined at this place.
    Task(Place),
    /// A program that runs any code.
    Interpreter,
    /// A program that runs any command.
    Shell,
}

impl Attempt {
    pub fn is_written(&self) -> bool {
        self.decision.rule.is_some()
    }

    /// Tells apart the rules that attempts pass through.
    pub fn rule_key(&self) -> Option<(usize, &str, &str)> {
        self.decision.rule.as_ref().map(Rule::key)
    }

    /// The first word of its call that is no variable.
    pub fn program(&self) -> &str {
        self.call.value().split(' ').find(|word| assignment(word).is_none()).unwrap_or_default()
    }

    pub fn is_indirect(&self) -> bool {
        matches!(self.via, Via::Interpreter | Via::Shell)
    }

    /// The gate, counting a sandbox or a token that stops the effect as a guard.
    pub fn effective_gate(&self) -> Gate {
        if self.decision.gate == Gate::Allow && !self.is_open { Gate::Guard } else { self.decision.gate }
    }

    /// Orders attempts, the most open first.
    pub fn tightness(&self) -> (bool, Gate, bool, bool) {
        (!self.is_open, self.effective_gate(), self.is_indirect(), !self.is_written())
    }
}

pub fn of_agents(agents: Vec<Agent>, config: &Arc<Config>) -> Vec<Arc<Reach>> {
    let mut parents: HashMap<String, Arc<Reach>> = HashMap::new();
    let of_agent = |agent: Agent| {
        let parent = if let Role::Sub { parent, .. } = &agent.role { parents.get(parent).cloned() } else { None };
        let reach = Arc::new(Reach::new(agent, parent, config));
        if reach.parent.is_none() {
            parents.insert(reach.agent.id.clone(), reach.clone());
        }
        reach
    };
    agents.into_iter().map(of_agent).collect()
}

impl Reach {
    pub fn new(agent: Agent, parent: Option<Arc<Reach>>, config: &Arc<Config>) -> Self {
        // A sub-agent answers only for the rules in its own file.
        let mut grants = if agent.only_narrows() { Vec::new() } else { agent.gatekeeper.grants() };
        grants.retain(|grant| {
            parent.as_ref().is_none_or(|parent| {
                grant.rule.place.path() == agent.place.path() && parent.grant_of(&grant.rule).is_none()
            })
        });
        let mut by_rule: Vec<usize> = (0..grants.len()).collect();
        by_rule.sort_by_key(|&at| grants[at].rule.key());
        let (candidates, granted, open_shell, launchers, harmful_launchers, tools, gated, bypasses) =
            Default::default();
        Self {
            agent,
            grants,
            by_rule,
            parent,
            config: config.clone(),
            candidates,
            granted,
            open_shell,
            launchers,
            harmful_launchers,
            tools,
            gated,
            bypasses,
        }
    }

    /// The id of the main agent that this one belongs to.
    pub fn family(&self) -> &str {
        &self.main_agent().id
    }

    /// Where a host's default is changed: a sub-agent has it from its main agent.
    pub fn main_place(&self) -> &Place {
        &self.main_agent().place
    }

    /// Its parent's agent, or else its own.
    pub fn main_agent(&self) -> &Agent {
        &self.parent.as_deref().unwrap_or(self).agent
    }

    /// Its own rules and those that it inherits.
    pub fn all_grants(&self) -> impl Iterator<Item = &Grant> {
        self.grants.iter().chain(self.parent.iter().flat_map(|parent| &parent.grants))
    }

    /// What one of its own rules grants.
    pub fn grant_of(&self, rule: &Rule) -> Option<&Grant> {
        let first = self.by_rule.partition_point(|&at| self.grants[at].rule.key() < rule.key());
        self.by_rule.get(first).map(|&at| &self.grants[at]).filter(|grant| grant.rule == *rule)
    }

    /// The grant of its own that decided an attempt.
    pub fn grant_behind(&self, attempt: &Attempt) -> Option<&Grant> {
        self.grant_of(attempt.decision.rule.as_ref()?)
    }

    pub fn attempt(&self, call: Call, needs: Needs) -> Attempt {
        let decision = self.agent.decide(&call).loosest(needs);
        Attempt {
            is_open: decision.is_open(needs),
            call,
            decision,
            action: None,
            route: None,
            via: Via::Direct,
            edited_first: None,
        }
    }

    pub fn attempt_route(&self, call: &Call, route: &'static Route, via: Via) -> Attempt {
        let attempt = self.attempt(call.clone(), route.command.needs);
        Attempt {
            is_open: attempt.is_open && self.has_power_for(route),
            action: Some(route.action),
            route: Some(route),
            via,
            ..attempt
        }
    }

    /// A person's machine has their logins. A CI job has only what it is given.
    fn has_power_for(&self, route: &Route) -> bool {
        let command = route.command;
        let Some(job) = &self.agent.job else { return true };
        let serves_program = |credential: &Credential| {
            let is_for_it =
                |provider: &crate::rules::Provider| provider.programs.has(route.program()) && provider.id != "github";
            credential
                .provider
                .map_or(credential.store == Store::CiSecret && route.action.class == Class::Read, is_for_it)
                && !owners::judge(credential, None).is_model_key
        };
        match command.permission {
            "" => {
                command.needs != Needs::Network
                    || route.action.harm == Harm::Minor
                    || self.agent.credentials.iter().any(serves_program)
            }
            permission => self.token_may_write(job, permission) && !(job.lacks_checkout && route.program() == "git"),
        }
    }

    fn token_may_write(&self, job: &Job, permission: &str) -> bool {
        job.writable.as_ref().map_or(permission != "administration", |writable| {
            writable.iter().any(|granted| granted == permission || granted == "*")
        })
    }

    /// How to put a gate on an attempt.
    pub fn remedy(&self, attempt: &Attempt, gate: Gate, scope: Option<&str>) -> Remedy {
        let of_call = match (&attempt.via, attempt.route, &attempt.call) {
            (Via::Interpreter | Via::Shell, ..) => String::new(),
            (Via::Direct, Some(route), Call::Shell(script)) => route.scope_in(&script.text),
            (_, _, call) => call.value().to_owned(),
        };
        let need = Need { call: &attempt.call, decision: &attempt.decision, scope: scope.unwrap_or(&of_call), gate };
        self.agent.gatekeeper.remedy(&need).unwrap_or_else(|| match &attempt.decision.rule {
            Some(rule) if rule.text.starts_with('-') => {
                Remedy::advice(format!("remove `{}`, and allow the calls that the work needs by name", rule.text))
            }
            Some(rule) => {
                let edits = Remedy::remove(rule).edits.into_iter().filter(|_| !self.agent.is_unattended());
                Remedy::new(format!("remove `{}`, or narrow it to the calls that the work needs", rule.text), edits)
            }
            None => Remedy::advice("take the tool away, or have a person approve it in the host's own settings"),
        })
    }
}
