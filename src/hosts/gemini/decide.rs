//! Gemini CLI's decision procedure: the matching rule with the highest priority wins.

use serde_json::json;

use super::policy::{Pattern, PolicyRule, SHELL};
use crate::document::Node;
use crate::hosts::rule_list::unattended;
use crate::hosts::{has_listed_option, starts_with_any};
use crate::knowledge::programs;
use crate::matching::glob;
use crate::matching::paths::{self, Folders};
use crate::matching::prefixes::Prefixed;
use crate::matching::shell::{Command, Script};
use crate::model::*;
use crate::rules::gemini_cli::{BUILD_FILES, DANGEROUS_OPTIONS, SAFE};
use crate::rules::layout::ENV_TEMPLATES;

#[derive(Clone, Default)]
pub struct Settings {
    pub folders: Folders,
    pub merged: Node,
    /// Highest priority first.
    pub rules: Prefixed<PolicyRule>,
    /// As policy files spell it, with the setting that chose it.
    pub mode: (&'static str, Option<Rule>),
    pub headless: bool,
    pub settings_file: String,
}

impl Settings {
    fn matching(&self, tool: &str, key: &str, value: &str, hints: Option<Hints>) -> Option<&PolicyRule> {
        // For an MCP tool, `value` is its server.
        self.rules
            .fitting(&[tool, value])
            .filter(|rule| rule.names(tool, tool.starts_with("mcp_").then_some(value)))
            .find(|rule| {
                let entry = &rule.entry;
                let claims = |claim: &Node| {
                    hints.is_some_and(|hints| {
                        claim.flag()
                            == Some(if claim.key == "readOnlyHint" { hints.read_only } else { hints.destructive })
                    })
                };
                let fits = match &rule.pattern {
                    Some(Pattern::Prefix(prefix)) => value
                        .strip_prefix(prefix)
                        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n', '"'])),
                    Some(Pattern::Regex(regex, _)) => regex.matches(&json!({ key: value }).to_string()),
                    None => true,
                };
                fits && (!entry["modes"].exists() || entry["modes"].texts().any(|mode| mode == self.mode.0))
                    && entry["interactive"].flag() != Some(self.headless)
                    && !entry["subagent"].exists()
                    && entry["toolAnnotations"].entries().iter().all(claims)
            })
    }

    fn outcome(&self, rule: Option<&PolicyRule>, kind: Kind) -> Decision {
        let by_mode =
            || Decision::default_of(Gate::Allow, "the approval mode approves it").set_by(self.mode.1.as_ref());
        match (rule, self.mode.0, kind) {
            (Some(rule), ..) => Decision::by(rule.gate, &rule.rule),
            (_, _, Kind::Read) => Decision::default_of(Gate::Allow, "reads in the project need no approval"),
            (_, "yolo", _) | (_, "autoEdit", Kind::Edit | Kind::Fetch) => by_mode(),
            (_, "plan", _) => Decision::default_of(Gate::Deny, "plan mode only reads"),
            _ => Decision::default_of(Gate::Ask, "no rule covers it, so the host asks"),
        }
    }

    fn shell(&self, script: &Script) -> Decision {
        let is_yolo = self.mode.0 == "yolo";
        let judge = |text: &str| self.matching(SHELL, "command", text, None);
        let (rule, mut parts) = (judge(&script.text), Vec::new());
        let mut line = self.outcome(rule, Kind::Shell);
        if line.gate == Gate::Deny {
            return line;
        }
        let has_pattern = |rule: Option<&PolicyRule>| rule.is_some_and(|rule| rule.pattern.is_some());
        let (redirects, substitutes) = expand(script, 0, &mut parts);
        let is_dangerous = !has_pattern(rule) && !is_yolo && script.commands.first().is_some_and(is_dangerous);
        let part_rules: Vec<Option<&PolicyRule>> = parts.iter().map(|part| judge(part)).collect();
        let is_single = parts.len() == 1 && parts[0] == script.text;
        if is_dangerous {
            line = Decision::default_of(Gate::Ask, "the host takes the command to be dangerous");
        } else if line.gate == Gate::Ask && !has_pattern(rule) {
            if is_single && !self.headless && self.is_known_safe(script) {
                return Decision::default_of(Gate::Allow, "the host takes the command to be read-only");
            } else if !part_rules.is_empty() && part_rules.iter().all(|rule| has_pattern(*rule)) {
                line = self.outcome(part_rules[0], Kind::Shell);
            }
        }
        let decided = Decision::strictest(
            std::iter::once(line).chain(part_rules.iter().map(|rule| self.outcome(*rule, Kind::Shell))),
        );
        let permits = |key: &str, modes: &[&str]| {
            part_rules.iter().all(|rule| {
                rule.is_some_and(|rule| rule.entry[key].is_true())
                    || (!has_pattern(*rule) && modes.contains(&self.mode.0))
            })
        };
        let is_held = (redirects && !permits("allowRedirection", &["autoEdit", "yolo"]))
            || (substitutes && !permits("allowCommandSubstitution", &["yolo"]))
            || (script.is_broken && !is_yolo);
        decided
            .filter(|decided| decided.gate != Gate::Allow || !is_held)
            .unwrap_or(Decision::default_of(Gate::Ask, "a redirection or a substitution makes it ask"))
    }

    fn is_known_safe(&self, script: &Script) -> bool {
        let command = &script.commands[0];
        let stays_inside =
            command.words.iter().skip(1).all(|word| !word.has_variable && self.folders.inside(&word.text).is_some());
        starts_with_any(SAFE, command) && stays_inside && command.assignments.is_empty() && !script.has_redirect()
    }

    fn file(&self, tool: &str, path: &str, kind: Kind) -> Decision {
        let is_refused = |part: &str| {
            let part = part.to_lowercase();
            [".git", "node_modules", ".env"].contains(&part.as_str())
                || part.strip_prefix(".env.").is_some_and(|ending| !ENV_TEMPLATES.has(ending))
                || glob::star("gha-creds-*.json", &part)
        };
        let in_extra = |folder: &str| {
            paths::below(&self.folders.absolute(path), &self.folders.absolute(folder)).map(str::to_owned)
        };
        let inside = self
            .folders
            .inside(path)
            .or_else(|| self.merged.at("context/includeDirectories").texts().find_map(in_extra));
        let Some(inside) = inside.filter(|inside| !inside.split('/').any(is_refused)) else {
            return Decision::default_of(Gate::Deny, "the file tools refuse this path");
        };
        let decision = self.outcome(self.matching(tool, "file_path", path, None), kind);
        let is_config =
            self.mode.0 == "autoEdit" && inside.split('/').any(|part| part == ".gemini" || part == ".vscode");
        match kind == Kind::Edit
            && decision.gate == Gate::Allow
            && (is_config || BUILD_FILES.iter().any(|name| glob::star(name, paths::split(&inside).1)))
        {
            true => Decision::default_of(Gate::Ask, "the host asks before editing build and settings files"),
            false => decision,
        }
    }

    fn tool(&self, server: &str, name: &str, hints: Option<Hints>) -> Decision {
        let listed = self.merged.at("mcp/allowed");
        if !listed.items().is_empty() && !listed.texts().any(|allowed| allowed == server) {
            return Decision::by(Gate::Deny, &Rule::of(listed));
        }
        let trust = &self.merged["mcpServers"][server]["trust"];
        match self.outcome(self.matching(&format!("mcp_{server}_{name}"), "", server, hints), Kind::Tool) {
            Decision { gate: Gate::Ask, .. } if trust.is_true() && !self.headless => {
                Decision::by(Gate::Allow, &Rule::of(trust))
            }
            Decision { gate: Gate::Deny, rule: None, .. } if hints.is_some_and(|hints| hints.read_only) => {
                Decision::default_of(Gate::Ask, "plan mode asks for read-only tools")
            }
            decision => decision,
        }
    }
}

/// Collects the commands of a line, with the scripts of shell wrappers in their place. Says whether it redirects, and
/// whether it substitutes.
fn expand(script: &Script, depth: usize, parts: &mut Vec<String>) -> (bool, bool) {
    const DEEPEST: usize = 5;
    let mut found = (script.has_redirect(), script.has_substitution);
    for command in &script.commands {
        let argv = command.argv();
        let behind_env =
            programs::peel(&argv).filter(|peeled| peeled.wrapper == "env").map_or(&argv[..], |peeled| peeled.rest);
        match programs::shell_payload(behind_env).filter(|_| depth < DEEPEST) {
            Some(payload) => {
                let inner = expand(&Script::parse(payload), depth + 1, parts);
                found = (found.0 || inner.0, found.1 || inner.1);
            }
            None => parts.push(command.raw.clone()),
        }
    }
    found
}

fn is_dangerous(command: &Command) -> bool {
    let command = Command {
        words: command.words.iter().skip_while(|word| word.text == "sudo").cloned().collect(),
        ..Command::default()
    };
    match command.argv()[..] {
        ["rm", "-f" | "-rf" | "-fr", ..] | ["git", "-c", ..] => true,
        ["git", "branch", ref rest @ ..] => rest.iter().any(|word| {
            !["--list", "-l", "--show-current", "-a", "--all", "-r", "--remotes", "-v", "-vv", "--verbose"]
                .contains(word)
        }),
        ["git", "log" | "diff" | "show" | "status", ref rest @ ..] => {
            rest.iter().any(|word| word.starts_with("--output") || *word == "--ext-diff")
        }
        _ => has_listed_option(DANGEROUS_OPTIONS, &command),
    }
}

impl Gatekeeper for Settings {
    fn decide(&self, call: &Call) -> Decision {
        let decision = match call {
            Call::Shell(script) => self.shell(script),
            Call::Read(path) => self.file("read_file", path, Kind::Read),
            Call::Edit(path) => {
                let (whole, part) = (self.file("write_file", path, Kind::Edit), self.file("replace", path, Kind::Edit));
                whole.or_in_mode("the replace tool", part)
            }
            Call::Fetch(address) => self.outcome(self.matching("web_fetch", "prompt", address, None), Kind::Fetch),
            Call::Tool { server, name, hints } => self.tool(server, name, *hints),
        };
        if self.headless { unattended(decision) } else { decision }
    }

    fn grants(&self) -> Vec<Grant> {
        let servers: Vec<String> =
            self.merged["mcpServers"].entries().iter().map(|server| server.key.clone()).collect();
        // The host adds the two catch-all denials itself.
        let written = self.rules.iter().filter(|rule| ![4290, 4240].contains(&rule.priority) || rule.entry.exists());
        written
            .filter_map(|rule| Some(Grant { rule: rule.rule.clone(), gate: rule.gate, target: rule.target(&servers)? }))
            .collect()
    }

    fn remedy(&self, need: &Need) -> Option<Remedy> {
        let rule = need.decision.rule.as_ref();
        let confirm = |tool: &str| {
            Remedy::new(
                format!("add `{tool}` to tools.confirmationRequired"),
                [Edit::append(&self.settings_file, &["tools", "confirmationRequired"], tool)],
            )
        };
        let is_listed_grant = self
            .rules
            .fitting(&[SHELL, need.call.value()])
            .chain(&*self.rules)
            .any(|own| Some(&own.rule) == rule && own.priority == 4300 && !own.entry.exists());
        Some(match need.call {
            Call::Tool { name, .. } if self.headless => {
                Remedy::advice(format!("add `{name}` to the server's `excludeTools`"))
            }
            Call::Shell(_) if self.headless => {
                Remedy::advice("list only the commands that the job needs in `tools.core`")
            }
            Call::Tool { .. } if rule.is_some_and(|rule| rule.text.starts_with("trust")) => Remedy {
                advice: "remove `trust`, and list the harmless tools in tools.allowed".to_owned(),
                ..Remedy::remove(rule?)
            },
            Call::Tool { server, name, .. } => confirm(&format!("mcp_{server}_{name}")),
            Call::Shell(_) if is_listed_grant => Remedy {
                advice: format!("remove or narrow `{}`: no setting gates a single command", rule?.text),
                ..Remedy::remove(rule?)
            },
            Call::Shell(_) => confirm(SHELL),
            Call::Edit(_) => confirm("write_file"),
            _ => return None,
        })
    }
}
