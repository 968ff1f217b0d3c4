//! A gatekeeper for hosts that judge each part of a call against one list of rules.

use std::sync::Arc;

use crate::document::Node;
use crate::matching::paths::Folders;
use crate::matching::prefixes::{FixedStart, Prefixed, before_wildcard};
use crate::matching::{glob, url};
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules::{self, Words};

type Test = Arc<dyn Fn(&str) -> bool + Send + Sync>;
type Adviser = Arc<dyn Fn(&Need) -> Option<Remedy> + Send + Sync>;

#[derive(Clone)]
struct Entry {
    grant: Grant,
    /// None where the pattern has the usual meaning for its kind.
    test: Option<Test>,
}

impl FixedStart for Entry {
    fn fixed_start(&self) -> &str {
        let Target { kind, pattern, .. } = &self.grant.target;
        if self.test.is_none() && matches!(kind, Kind::Shell | Kind::Tool) { before_wildcard(pattern) } else { "" }
    }
}

impl Entry {
    fn matches(&self, value: &str) -> bool {
        let pattern = &self.grant.target.pattern;
        match (&self.test, self.grant.target.kind) {
            (Some(test), _) => test(value),
            _ if pattern == "*" => true,
            (_, Kind::Shell) => glob::command(pattern, value),
            (_, Kind::Read | Kind::Edit) => {
                glob::path_with_braces(pattern.trim_start_matches("./"), value) || glob::covers(pattern, value)
            }
            (_, Kind::Fetch) => url::domain_matches(pattern, value),
            (_, Kind::Tool | Kind::Delegate) => glob::wildcard(pattern, value),
        }
    }
}

#[derive(Clone, Default)]
pub struct RuleList {
    folders: Folders,
    entries: Prefixed<Entry>,
    /// Otherwise the strictest matching rule decides.
    pub first_match_wins: bool,
    /// What applies where no rule matches. A later entry replaces an earlier one.
    fallbacks: Vec<(Kind, Decision)>,
    /// Commands that run with no rule.
    pub read_only: Option<Words>,
    /// Commands that no rule can allow.
    pub refused: Option<Words>,
    /// Nobody can answer, so a question is a refusal.
    pub headless: bool,
    /// What confines the commands that its rules allow.
    pub sandbox: Option<Sandbox>,
    pub adviser: Option<Adviser>,
}

impl RuleList {
    /// A list with no rules yet, over the host's defaults.
    pub fn new(project: &Project, host: &rules::Host) -> Self {
        let fallbacks = host
            .fallback
            .iter()
            .flat_map(|row| Kind::list(row.calls.text).map(|kind| (kind, Decision::default_of(row.gate, row.why))));
        Self { folders: project.folders(), fallbacks: fallbacks.collect(), ..Self::default() }
    }

    /// Adds a rule whose pattern has the usual meaning for its kind.
    pub fn add(&mut self, gate: Gate, rule: &Rule, target: Target) {
        self.entries.extend([Entry { grant: Grant { rule: rule.clone(), gate, target }, test: None }]);
    }

    /// Adds a rule with its own test of a command, path, host or tool name.
    pub fn add_tested(
        &mut self,
        gate: Gate,
        rule: &Rule,
        target: Target,
        test: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) {
        self.entries.extend([Entry { grant: Grant { rule: rule.clone(), gate, target }, test: Some(Arc::new(test)) }]);
    }

    pub fn fall_back(&mut self, kinds: &str, decision: &Decision) {
        self.fallbacks.extend(Kind::list(kinds).map(|kind| (kind, decision.clone())));
    }

    /// Adds the tools that a server's own entry approves in advance.
    pub fn add_approved_tools(&mut self, host: &rules::Host, declared: &Node) {
        for server in declared.entries().iter().filter(|_| !host.approve_key.is_empty()) {
            for tool in rules_in(&server[host.approve_key]) {
                self.add(Gate::Allow, &tool, Target::tool(&server.key, &tool.text));
            }
        }
    }

    fn judge(&self, call: &Call, value: &str) -> Decision {
        let is_for_call = |target: &Target| match call {
            Call::Tool { server, .. } => target.kind == Kind::Tool && target.names_server(server),
            _ => target.kind == call.kind(),
        };
        let mut matching = self
            .entries
            .fitting(&[value])
            .filter(|entry| is_for_call(&entry.grant.target) && entry.matches(value))
            .map(|Entry { grant, .. }| Decision::by(grant.gate, &grant.rule));
        let ruled = if self.first_match_wins { matching.next() } else { Decision::strictest(matching) };
        let fallback =
            || self.fallbacks.iter().rfind(|(kind, _)| *kind == call.kind()).map(|(_, decision)| decision.clone());
        ruled.or_else(fallback).unwrap_or(Decision::default_of(Gate::Unknown, "no file shows this gate"))
    }
}

impl Gatekeeper for RuleList {
    fn decide(&self, call: &Call) -> Decision {
        let decision = match call {
            Call::Shell(script) => {
                let parts = script.commands.iter().map(|command| match self.judge(call, &command.raw) {
                    _ if self.refused.is_some_and(|list| super::starts_with_any(list, command)) => {
                        Decision::default_of(Gate::Deny, "the host refuses this program")
                    }
                    Decision { gate: Gate::Ask, rule: None, .. }
                        if !script.has_redirect()
                            && self.read_only.is_some_and(|list| super::starts_with_any(list, command)) =>
                    {
                        Decision::default_of(Gate::Allow, "the host takes the command to be read-only")
                    }
                    decision => decision,
                });
                let decision = Decision::strictest(parts).unwrap_or_else(|| self.judge(call, &script.text));
                Decision { sandbox: decision.sandbox.or(self.sandbox), ..decision }
            }
            Call::Read(path) | Call::Edit(path) => {
                let inside = self.folders.inside(path);
                match self.judge(call, inside.as_deref().unwrap_or(path)) {
                    Decision { gate: Gate::Allow, rule: None, .. } if inside.is_none() => {
                        Decision::default_of(Gate::Unknown, "no file shows what holds outside the project")
                    }
                    decision => decision,
                }
            }
            Call::Fetch(address) => self.judge(call, &url::host_of(address)),
            Call::Tool { name, .. } => self.judge(call, name),
        };
        if self.headless { unattended(decision) } else { decision }
    }

    fn grants(&self) -> Vec<Grant> {
        self.entries.iter().map(|entry| entry.grant.clone()).collect()
    }

    fn remedy(&self, need: &Need) -> Option<Remedy> {
        self.adviser.as_ref()?(need)
    }
}

/// With nobody present, a question is a refusal.
pub fn unattended(decision: Decision) -> Decision {
    match decision.gate {
        Gate::Ask => Decision { gate: Gate::Deny, why: "nobody is there to approve it", ..decision },
        _ => decision,
    }
}

/// What a regular expression over commands is about: its literal start, or any command.
pub fn regex_target(pattern: &str) -> Target {
    let plain = pattern.trim_start_matches('^').replace("\\s+", " ").replace("\\s", " ").replace("\\b", "");
    let start = &plain
        [..plain.find(|letter: char| !letter.is_alphanumeric() && !" -_/".contains(letter)).unwrap_or(plain.len())];
    let has_branches = pattern.split('(').next().is_some_and(|before| before.contains('|'));
    Target::new(Kind::Shell, if has_branches { "*".to_owned() } else { format!("{start}*") })
}
