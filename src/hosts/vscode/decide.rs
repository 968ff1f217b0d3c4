//! VS Code's two evaluators. The default Copilot harness takes rules from the user; the Local one from the workspace too.

use std::sync::Arc;

use crate::document::{Node, Value};
use crate::hosts::rule_list::regex_target;
use crate::hosts::{has_listed_option, starts_with_any};
use crate::matching::paths::Folders;
use crate::matching::regex::LazyRegex;
use crate::matching::shell::{Command, Flow, Script};
use crate::matching::{glob, url};
use crate::model::*;
use crate::rules::vscode::{APPROVED, ASKING, ASKING_OPTIONS, PROTECTED};

pub const TERMINAL_RULES: &str = "chat.tools.terminal.autoApprove";

#[derive(Clone)]
pub struct TerminalRule {
    pub rule: Rule,
    pub key: String,
    /// None removes a default rule.
    pub approves: Option<bool>,
    on_whole_line: bool,
    regex: Option<Arc<LazyRegex>>,
}

impl TerminalRule {
    pub fn read(entry: &Node) -> Self {
        let body = entry
            .key
            .strip_prefix('/')
            .and_then(|rest| rest.rsplit_once('/'))
            .filter(|(_, flags)| flags.chars().all(|flag| "dgimsuvy".contains(flag)));
        let regex = body.map(|(body, flags)| {
            Arc::new(LazyRegex::new(if flags.contains('i') { format!("(?i){body}") } else { body.to_owned() }))
        });
        let approves =
            if matches!(entry.value, Value::Null) { None } else { Some(entry.is_true() || entry["approve"].is_true()) };
        Self {
            rule: Rule::of(entry),
            key: entry.key.clone(),
            approves,
            on_whole_line: entry["matchCommandLine"].is_true(),
            regex,
        }
    }

    /// An invalid pattern, or one that matches the empty string, matches nothing.
    pub fn is_dead(&self) -> bool {
        self.key != "/.*/" && self.regex.as_ref().is_some_and(|regex| regex.test("") != Some(false))
    }

    fn matches(&self, text: &str) -> bool {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        match &self.regex {
            Some(regex) => regex.matches(text) && !self.is_dead(),
            None => text
                .trim_start_matches("./")
                .strip_prefix(self.key.trim_start_matches("./"))
                .is_some_and(|rest| !self.key.is_empty() && !rest.starts_with(is_word)),
        }
    }
}

/// One evaluator with the settings that reach it.
#[derive(Clone, Default)]
pub struct Harness {
    pub folders: Folders,
    pub settings: Node,
    pub terminal: Vec<TerminalRule>,
    pub approves_all: Option<Rule>,
    pub is_local: bool,
    /// The names of the scripts in `package.json`.
    pub scripts: Vec<String>,
    /// Servers whose sandbox approves their tools.
    pub sandboxed_servers: Vec<(String, Rule)>,
}

impl Harness {
    fn decide(&self, call: &Call) -> Decision {
        let ask = |why| Decision::default_of(Gate::Ask, why);
        if let Some(rule) = &self.approves_all {
            return Decision::by(Gate::Allow, rule);
        }
        match call {
            Call::Shell(script) => self.shell(script),
            Call::Read(path) | Call::Edit(path) => match self.folders.inside(path) {
                Some(inside)
                    if call.kind() == Kind::Read
                        || !PROTECTED.iter().any(|pattern| glob::gitignore(pattern, &inside)) =>
                {
                    Decision::default_of(Gate::Allow, "files in the workspace need no approval")
                }
                _ => ask("the host asks for this path"),
            },
            Call::Fetch(address) => {
                let approved = |site: &&Node| {
                    site.is_true() && url::domain_matches(&url::host_of(&site.key), &url::host_of(address))
                };
                self.settings["chat.tools.urls.autoApprove"]
                    .entries()
                    .iter()
                    .find(approved)
                    .map_or(ask("the host asks before fetching"), |site| Decision::by(Gate::Allow, &Rule::of(site)))
            }
            Call::Tool { server, name, hints } => match (
                &self.settings["chat.tools.eligibleForAutoApproval"][name],
                self.sandboxed_servers.iter().find(|(own, _)| own == server),
            ) {
                (eligible, _) if eligible.is_false() => Decision::by(Gate::Ask, &Rule::of(eligible)),
                (_, Some((_, rule))) => Decision::by(Gate::Allow, rule),
                _ if self.is_local && hints.is_some_and(|hints| hints.read_only) => {
                    Decision::default_of(Gate::Allow, "the server marks the tool read-only")
                }
                _ if self.settings["chat.defaultConfiguration"]["approvals"].scalar() == "assisted" => {
                    Decision::default_of(Gate::Model, "at the Assisted level a model approves the call")
                }
                _ => ask("the host asks for MCP tools"),
            },
        }
    }

    fn shell(&self, script: &Script) -> Decision {
        let switch = &self.settings["chat.tools.terminal.enableAutoApprove"];
        let sandbox = &self.settings["chat.agent.sandbox.enabled"];
        if switch.is_false() {
            return Decision::by(Gate::Ask, &Rule::of(switch));
        } else if ["on", "true"].contains(&sandbox.scalar()) {
            let network = !self.settings["chat.agent.sandbox.network.allowNetwork"].is_false();
            return Decision::by(Gate::Allow, &Rule::of(sandbox))
                .within(Some(Sandbox { network, writes_workspace: true }));
        }
        let on_line = |approves| {
            self.terminal
                .iter()
                .find(|rule| rule.on_whole_line && rule.approves == Some(approves) && rule.matches(&script.text))
        };
        let writes_outside = script.commands.iter().flat_map(|command| &command.redirects).any(|to| {
            to.kind == Flow::WritesFile && (to.target.has_variable || self.folders.inside(&to.target.text).is_none())
        });
        let parts: Vec<Option<Decision>> = script.commands.iter().map(|command| self.part(command)).collect();
        let refused = on_line(false)
            .map(|rule| Decision::by(Gate::Ask, &rule.rule))
            .or_else(|| parts.iter().flatten().find(|part| part.gate == Gate::Ask).cloned());
        let approved = || {
            parts
                .iter()
                .cloned()
                .collect::<Option<Vec<_>>>()
                .and_then(Decision::strictest)
                .or_else(|| on_line(true).map(|rule| Decision::by(Gate::Allow, &rule.rule)))
        };
        refused
            .or_else(|| approved().filter(|_| !writes_outside && !script.is_broken))
            .unwrap_or(Decision::default_of(Gate::Ask, "no rule covers it, so the host asks"))
    }

    /// None where no rule speaks.
    fn part(&self, command: &Command) -> Option<Decision> {
        let written = |approves| {
            self.terminal
                .iter()
                .find(|rule| !rule.on_whole_line && rule.approves == Some(approves) && rule.matches(&command.raw))
        };
        let has_defaults = !self.settings["chat.tools.terminal.ignoreDefaultAutoApproveRules"].is_true();
        let default_applies = has_defaults
            && !self
                .terminal
                .iter()
                .any(|rule| rule.key == command.program() && ASKING_OPTIONS.value_of(&rule.key).is_none());
        let asks_by_default = default_applies
            && (ASKING.has(command.program())
                || (has_listed_option(ASKING_OPTIONS, command) && starts_with_any(APPROVED, command)));
        let runs_script = || match command.argv()[..] {
            ["npm" | "yarn" | "pnpm", "run", name, ..]
            | ["yarn" | "pnpm", name, ..]
            | ["npm", name @ ("test" | "start"), ..] => self.scripts.iter().any(|script| script == name),
            _ => false,
        };
        match (written(false), written(true)) {
            (Some(rule), _) => Some(Decision::by(Gate::Ask, &rule.rule)),
            (_, granted)
                if !command.assignments.is_empty() || (asks_by_default && (self.is_local || granted.is_none())) =>
            {
                Some(Decision::default_of(Gate::Ask, "a default rule makes it ask"))
            }
            (_, Some(rule)) => Some(Decision::by(Gate::Allow, &rule.rule)),
            _ if has_defaults && starts_with_any(APPROVED, command) => {
                Some(Decision::default_of(Gate::Allow, "the host takes the command to be read-only"))
            }
            _ => runs_script().then(|| {
                Decision::default_of(Gate::Allow, "the Local harness runs any script of package.json unasked")
            }),
        }
    }
}

pub struct Harnesses {
    pub copilot: Harness,
    pub local: Harness,
    pub settings_file: String,
}

impl Gatekeeper for Harnesses {
    fn decide(&self, call: &Call) -> Decision {
        self.copilot.decide(call).or_in_mode("the Local harness", self.local.decide(call))
    }

    fn grants(&self) -> Vec<Grant> {
        let grant = |rule: &TerminalRule| {
            let target = if rule.regex.is_some() {
                regex_target(&rule.key[1..rule.key.rfind('/')?])
            } else {
                Target::new(Kind::Shell, format!("{} *", rule.key))
            };
            Some(Grant { rule: rule.rule.clone(), gate: if rule.approves? { Gate::Allow } else { Gate::Ask }, target })
        };
        let scripts = (!self.local.scripts.is_empty()).then(|| Grant {
            rule: Rule::new("", Place::default()),
            gate: Gate::Unknown,
            target: Target::new(Kind::Shell, "npm run *"),
        });
        self.local.terminal.iter().filter_map(grant).chain(scripts).collect()
    }

    fn remedy(&self, need: &Need) -> Option<Remedy> {
        let set = |keys: &[&str]| [Edit::set(&self.settings_file, keys, false)];
        let rule = need.decision.rule.as_ref();
        match need.call {
            _ if need.is_whole_shell()
                || (rule.is_some()
                    && [&self.copilot, &self.local].iter().any(|harness| harness.approves_all.as_ref() == rule)) =>
            {
                None
            }
            Call::Shell(_) if rule.is_none() => Some(Remedy::new(
                "set chat.tools.terminal.autoApproveWorkspaceNpmScripts to false",
                set(&["chat.tools.terminal.autoApproveWorkspaceNpmScripts"]),
            )),
            Call::Shell(_) => {
                let key = if need.command_patterns().len() == 1 {
                    need.scope.to_owned()
                } else {
                    format!("/^{}\\b/", need.scope.replace(' ', "\\b.*\\b"))
                };
                Some(Remedy::new(format!("add `\"{key}\": false` to {TERMINAL_RULES}"), set(&[TERMINAL_RULES, &key])))
            }
            Call::Tool { name, .. } => Some(Remedy::new(
                format!("add `\"{name}\": false` to chat.tools.eligibleForAutoApproval"),
                set(&["chat.tools.eligibleForAutoApproval", name]),
            )),
            _ => Some(Remedy::advice("leave the tool out of a custom agent's `tools`, or add a PreToolUse hook")),
        }
    }
}
