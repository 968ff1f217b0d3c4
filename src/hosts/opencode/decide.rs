//! OpenCode's decision procedure: the last matching rule wins, and nearly everything starts out allowed.

use crate::hosts::rule_list::unattended;
use crate::matching::paths::{self, Folders};
use crate::matching::prefixes::{FixedStart, Prefixed, before_wildcard};
use crate::matching::{glob, words};
use crate::model::*;
use crate::rules::opencode::{PATH_COMMANDS, PERMISSIONS};

#[derive(Clone)]
pub struct Entry {
    /// A permission, by its name in the first syntax.
    pub name: String,
    pub pattern: String,
    pub gate: Gate,
    /// None for a default.
    pub rule: Option<Rule>,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub folders: Folders,
    pub entries: Prefixed<Entry>,
    /// Second-syntax `policies` that deny a tool use whatever the rules say.
    pub policies: Vec<Entry>,
    pub servers: Vec<String>,
    pub headless: bool,
    /// The flag that answers every question with yes.
    pub approves_all: Option<Rule>,
    /// Where new rules go: the file, the keys of its rules, and whether they are a second-syntax list.
    pub rules_at: (String, Vec<String>, bool),
}

impl FixedStart for Entry {
    fn fixed_start(&self) -> &str {
        before_wildcard(if self.pattern == "*" { &self.name } else { &self.pattern })
    }
}

impl Entry {
    fn matches(&self, name: &str, value: &str) -> bool {
        glob::wildcard(&self.name, name) && glob::command(&self.pattern, value)
    }

    fn decision(&self) -> Decision {
        Decision::default_of(
            self.gate,
            if self.rule.is_none() { "no rule covers it, and that is the host's default" } else { "" },
        )
        .set_by(self.rule.as_ref())
    }

    pub fn target(&self, servers: &[String]) -> Option<Target> {
        Some(match self.name.as_str() {
            "bash" => Target::new(Kind::Shell, &self.pattern),
            "read" => Target::new(Kind::Read, &self.pattern),
            "edit" => Target::new(Kind::Edit, &self.pattern),
            "webfetch" => Target::any(Kind::Fetch),
            name if PERMISSIONS.has(name) => return None,
            name => servers.iter().find_map(|server| {
                Some(Target::tool(server, name.strip_prefix(&words::tool_safe(server))?.strip_prefix('_')?))
            })?,
        })
    }
}

impl Settings {
    pub fn judge(&self, name: &str, value: &str) -> Decision {
        let blocked =
            self.policies.iter().rfind(|policy| policy.matches(name, value)).filter(|policy| policy.gate == Gate::Deny);
        let last = || self.entries.fitting(&[name, value]).rfind(|entry| entry.matches(name, value));
        blocked.or_else(last).map_or(Decision::default_of(Gate::Ask, "no rule covers it"), Entry::decision)
    }

    /// The extra check on a path outside the project.
    fn outside(&self, path: &str) -> Option<Decision> {
        let folder = self
            .folders
            .inside(path)
            .is_none()
            .then(|| format!("{}/*", paths::split(&self.folders.absolute(path)).0))?;
        Some(self.judge("external_directory", &folder))
    }

    fn parts(&self, call: &Call) -> Vec<Decision> {
        match call {
            Call::Shell(script) => {
                let commands = script.commands.iter().filter(|command| !command.words.is_empty());
                let operands = commands
                    .clone()
                    .filter(|command| PATH_COMMANDS.has(&command.words[0].text))
                    .flat_map(|command| &command.words[1..]);
                let outside = operands
                    .filter(|word| !word.text.starts_with('-'))
                    .filter_map(|word| self.outside(&word.text.replace("$HOME", "~")));
                let hidden = self
                    .entries
                    .iter()
                    .rfind(|entry| glob::wildcard(&entry.name, "bash"))
                    .filter(|last| last.pattern == "*" && last.gate == Gate::Deny);
                let judged = commands
                    .filter(|command| !["cd", "chdir", "pushd", "popd"].contains(&command.program()))
                    .map(|command| self.judge("bash", &command.raw));
                judged.chain(outside).chain(hidden.map(Entry::decision)).collect()
            }
            Call::Read(path) | Call::Edit(path) => [self.judge(call.kind().word(), &self.folders.relative(path))]
                .into_iter()
                .chain(self.outside(path))
                .collect(),
            Call::Fetch(address) => vec![self.judge("webfetch", address)],
            Call::Tool { server, name, .. } => {
                vec![self.judge(&format!("{}_{}", words::tool_safe(server), words::tool_safe(name)), "*")]
            }
        }
    }
}

impl Gatekeeper for Settings {
    fn decide(&self, call: &Call) -> Decision {
        match (Decision::strictest(self.parts(call)), &self.approves_all) {
            (None, _) => Decision::default_of(Gate::Allow, "changing the folder needs no approval"),
            (Some(Decision { gate: Gate::Ask, rule, .. }), Some(flag)) => {
                Decision::by(Gate::Allow, rule.as_ref().unwrap_or(flag))
            }
            (Some(decision), _) if self.headless => unattended(decision),
            (Some(decision), _) => decision,
        }
    }

    fn grants(&self) -> Vec<Grant> {
        let written = self.entries.iter().chain(&self.policies);
        written
            .filter_map(|entry| {
                let gate =
                    if entry.gate == Gate::Ask && self.approves_all.is_some() { Gate::Allow } else { entry.gate };
                Some(Grant { rule: entry.rule.clone()?, gate, target: entry.target(&self.servers)? })
            })
            .collect()
    }

    fn remedy(&self, need: &Need) -> Option<Remedy> {
        let (file, keys, is_list) = &self.rules_at;
        let action = if need.gate == Gate::Deny || self.headless { "deny" } else { "ask" };
        let (name, patterns) = match need.call {
            Call::Shell(_) if need.is_whole_shell() => {
                let entry = self
                    .entries
                    .iter()
                    .rfind(|entry| entry.rule.is_some() && entry.rule == need.decision.rule && entry.name == "bash");
                ("bash".to_owned(), vec![entry.map_or("*", |entry| &entry.pattern).to_owned()])
            }
            Call::Shell(_) => ("bash".to_owned(), need.command_patterns()),
            Call::Tool { server, name, .. } => {
                (format!("{}_{}", words::tool_safe(server), words::tool_safe(name)), Vec::new())
            }
            Call::Fetch(_) => ("webfetch".to_owned(), Vec::new()),
            call => (
                call.kind().word().to_owned(),
                vec![
                    Some(need.scope.trim_start_matches("./").replace("**", "*"))
                        .filter(|scope| !scope.is_empty())
                        .unwrap_or("*".to_owned()),
                ],
            ),
        };
        let block = if file.ends_with(".md") { "permission".to_owned() } else { keys.join(".") };
        let advice = match patterns.first() {
            Some(pattern) if pattern == "*" => format!(
                "make `\"*\": \"{action}\"` the first rule of {block}.{name}, and allow what the work needs after it"
            ),
            Some(pattern) => format!("add `\"{pattern}\": \"{action}\"` as the last rule of {block}.{name}"),
            None => format!("add `\"{name}\": \"{action}\"` as the last rule of {block}"),
        };
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let edit = |pattern: Option<&String>| match is_list {
            true => Edit::append(
                file,
                &keys,
                serde_json::json!({"action": name.replace("bash", "shell"), "resource": pattern.map_or("*", String::as_str), "effect": action}),
            ),
            false => Edit::set(file, &[&keys[..], &[&name], pattern.map(String::as_str).as_slice()].concat(), action),
        };
        let edits: Vec<Edit> =
            if patterns.is_empty() { vec![edit(None)] } else { patterns.iter().map(Some).map(edit).collect() };
        Some(Remedy::new(format!("in {file}, {advice}"), edits.into_iter().filter(|_| !self.headless)))
    }
}
