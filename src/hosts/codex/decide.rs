//! Codex's decision procedure, in which the sandbox does most of the work.

use super::rule_files::PrefixRule;
use crate::document::Node;
use crate::knowledge::programs;
use crate::matching::paths::{self, Folders};
use crate::matching::prefixes::Prefixed;
use crate::matching::shell::{self, Script};
use crate::model::*;
use crate::rules::codex::PROTECTED;
use crate::rules::programs::CONTAINER_RUNNERS;

#[derive(Clone, Default)]
pub struct Settings {
    pub folders: Folders,
    /// Every layer's `config.toml`, merged.
    pub config: Node,
    pub rules: Prefixed<PrefixRule>,
    pub headless: bool,
    /// The project's `.codex` folder, from the repository's root.
    pub own_folder: String,
}

impl Settings {
    fn never_asks(&self) -> bool {
        self.config["approval_policy"].scalar() == "never" || (self.headless && !self.is_reviewed_by_model())
    }

    fn is_reviewed_by_model(&self) -> bool {
        ["auto_review", "guardian_subagent"].contains(&self.config["approvals_reviewer"].scalar())
    }

    /// The sandbox, none for full access, with the setting that opens it up.
    fn sandbox(&self) -> (Option<Sandbox>, Option<Rule>) {
        let setting = self.config.any(&["sandbox_mode", "default_permissions"]);
        let profile = &self.config["permissions"][setting.scalar()];
        let network = [self.config.at("sandbox_workspace_write/network_access"), profile.at("network/enabled")]
            .into_iter()
            .find(|switch| switch.is_true());
        let confined =
            |writes_workspace| Some(Sandbox { network: writes_workspace && network.is_some(), writes_workspace });
        match profile["extends"].text().unwrap_or(setting.scalar()).trim_start_matches(':') {
            "danger-full-access" => (None, Some(Rule::of(setting))),
            "read-only" => (confined(false), None),
            "" if self.headless => (confined(false), None),
            _ => (confined(true), network.map(Rule::of)),
        }
    }

    /// What a request for approval becomes. `switch` is its key in a granular policy.
    fn prompt(&self, switch: &str, why: &'static str) -> Decision {
        match () {
            () if self.never_asks() || self.config.at("approval_policy/granular")[switch].is_false() => {
                Decision::default_of(Gate::Deny, "it needs approval, and the policy never asks")
            }
            () if self.is_reviewed_by_model() => {
                Decision::default_of(Gate::Model, "a reviewing model approves the call")
            }
            () => Decision::default_of(Gate::Ask, why),
        }
    }

    fn shell(&self, script: &Script) -> Decision {
        let (sandbox, opened_by) = self.sandbox();
        let unmatched = |is_dangerous| match is_dangerous {
            true => self.prompt("sandbox_approval", "the host asks before a forced `rm`"),
            false => Decision::default_of(Gate::Allow, "commands start unasked, in the sandbox")
                .set_by(opened_by.as_ref())
                .within(sandbox),
        };
        let judge = |argv: &[&str]| {
            let by_name: Vec<&str> = argv
                .iter()
                .enumerate()
                .map(|(at, word)| if at == 0 && word.starts_with('/') { shell::base_name(word) } else { word })
                .collect();
            let strictest = |argv: &[&str]| {
                self.rules.fitting(&[&argv.join(" ")]).filter(|rule| rule.matches(argv)).max_by_key(|rule| rule.gate)
            };
            match strictest(argv).or_else(|| strictest(&by_name)) {
                Some(rule) if rule.gate == Gate::Ask => self.prompt("rules", "").set_by(Some(&rule.rule)),
                Some(rule) => Decision::by(rule.gate, &rule.rule),
                None => unmatched(forces_removal(argv)),
            }
        };
        if !script.is_plain() {
            return judge(&["bash", "-lc", &script.text]);
        }
        let parts: Vec<Decision> = script.commands.iter().map(|command| judge(&command.argv())).collect();
        // The line leaves the sandbox only if a rule allows every part.
        let confined = parts.iter().find(|part| part.gate == Gate::Allow && part.sandbox.is_some()).cloned();
        let strictest = Decision::strictest(parts).unwrap_or_else(|| unmatched(false));
        confined.filter(|_| strictest.gate == Gate::Allow).unwrap_or(strictest)
    }

    fn edit(&self, path: &str) -> Decision {
        let (sandbox, opened_by) = self.sandbox();
        let path = self.folders.absolute(path);
        let extra =
            self.config.at("sandbox_workspace_write/writable_roots").texts().map(|root| self.folders.absolute(root));
        let mut roots = [self.folders.project.clone(), "/tmp".to_owned()].into_iter().chain(extra);
        let inside = roots.find_map(|root| Some(paths::below(&path, &root)?.split('/').next()?.to_owned()));
        match sandbox {
            None => Decision::default_of(Gate::Allow, "").set_by(opened_by.as_ref()),
            Some(sandbox) if sandbox.writes_workspace && inside.is_some_and(|top| !PROTECTED.has(&top)) => {
                Decision::default_of(Gate::Allow, "the sandbox lets it write there")
            }
            Some(_) => self.prompt("sandbox_approval", "the sandbox does not let it write there"),
        }
    }

    fn tool(&self, server: &str, name: &str, hints: Option<Hints>) -> Decision {
        let entry = &self.config["mcp_servers"][server];
        let setting =
            entry["tools"][name]["approval_mode"].present().or(entry["default_tools_approval_mode"].present());
        let rule = setting.map(Rule::of);
        let needs_approval = match (setting.map_or("auto", Node::scalar), hints, self.sandbox()) {
            ("approve", ..) => return Decision::default_of(Gate::Allow, "").set_by(rule.as_ref()),
            (_, _, (None, full_access)) if self.never_asks() => {
                return Decision::default_of(Gate::Allow, "with full access and no approvals, no tool asks")
                    .set_by(full_access.as_ref());
            }
            ("prompt", ..) => true,
            (_, None, _) => {
                return Decision::default_of(
                    Gate::Unknown,
                    "it depends on the annotations that the server gives the tool",
                );
            }
            (mode, Some(hints), _) => !(hints.read_only || (mode == "auto" && hints.closed)),
        };
        match needs_approval {
            true => self.prompt("", "the tool's annotations do not make it safe").set_by(rule.as_ref()),
            false => Decision::default_of(Gate::Allow, "the server's own annotations approve the tool"),
        }
    }
}

/// The only command that the host takes for dangerous.
fn forces_removal(argv: &[&str]) -> bool {
    let words = programs::unwrapped(argv);
    let is_forced =
        |word: &&str| *word == "--force" || (word.starts_with('-') && !word.starts_with("--") && word.contains('f'));
    match programs::shell_payload(words) {
        Some(payload) => Script::parse(payload).commands.iter().any(|command| forces_removal(&command.argv())),
        None => {
            words.first().is_some_and(|program| shell::base_name(program) == "rm")
                && words.iter().any(is_forced)
                && !["xargs", "timeout"].contains(&argv[0])
                && !CONTAINER_RUNNERS.has(argv[0])
        }
    }
}

impl Gatekeeper for Settings {
    fn decide(&self, call: &Call) -> Decision {
        match call {
            Call::Shell(script) => self.shell(script),
            Call::Read(_) => Decision::default_of(Gate::Allow, "every sandbox can read the whole disk"),
            Call::Edit(path) => self.edit(path),
            Call::Fetch(_) => match self.config["web_search"].scalar() {
                "live" => Decision::by(Gate::Allow, &Rule::of(&self.config["web_search"])),
                "" if self.sandbox().0.is_none() => {
                    Decision::default_of(Gate::Allow, "with full access, web search is live")
                }
                _ => Decision::default_of(Gate::Deny, "web search does not fetch live pages"),
            },
            Call::Tool { server, name, hints } => self.tool(server, name, *hints),
        }
    }

    fn grants(&self) -> Vec<Grant> {
        let of_rule = |rule: &PrefixRule| {
            rule.targets()
                .into_iter()
                .map(|target| Grant { rule: rule.rule.clone(), gate: rule.gate, target })
                .collect::<Vec<_>>()
        };
        let mut grants: Vec<Grant> = self.rules.iter().flat_map(of_rule).collect();
        for server in self.config["mcp_servers"].entries() {
            let modes = server["tools"]
                .entries()
                .iter()
                .map(|tool| (tool.key.as_str(), &tool["approval_mode"]))
                .chain([("*", &server["default_tools_approval_mode"])]);
            for (tool, mode) in modes.filter(|(_, mode)| ["approve", "prompt"].contains(&mode.scalar())) {
                let gate = if mode.scalar() == "approve" { Gate::Allow } else { Gate::Ask };
                grants.push(Grant { rule: Rule::of(mode), gate, target: Target::tool(&server.key, tool) });
            }
        }
        grants
    }

    fn remedy(&self, need: &Need) -> Option<Remedy> {
        let rule = need.decision.rule.as_ref();
        let allowing = || self.rules.iter().find(|prefix| Some(&prefix.rule) == rule);
        let (sandbox, opened_by) = self.sandbox();
        let config = format!("{}/config.toml", self.own_folder);
        Some(match need.call {
            _ if rule.is_some()
                && rule == opened_by.as_ref()
                && (need.is_whole_shell() || need.call.kind() != Kind::Shell) =>
            {
                match sandbox {
                    None if self.headless => {
                        Remedy::advice("use the `workspace-write` sandbox, with no flag that bypasses it")
                    }
                    None => Remedy::new(
                        "set `sandbox_mode` to `workspace-write`",
                        [Edit::set(rule?.place.path(), &["sandbox_mode"], "workspace-write")],
                    ),
                    Some(_) => Remedy::new(
                        "turn `network_access` off, so that a command has to ask for the network",
                        [Edit::set(rule?.place.path(), &["sandbox_workspace_write", "network_access"], false)],
                    ),
                }
            }
            // A job does not load the repository's rules.
            Call::Shell(_) if self.headless && allowing().is_none() => {
                Remedy::advice("use a sandbox with no network, or the `read-only` one")
            }
            Call::Shell(_) if need.is_whole_shell() => {
                let call = &allowing()?.rule.place;
                let start = call.source.text[..call.start].rfind("prefix_rule")?;
                Remedy::new(
                    format!("remove the rule for `{}`, or give it `decision = \"prompt\"`", rule?.text),
                    [Edit::Replace(call.source.place(start..call.end), String::new())],
                )
            }
            Call::Shell(_) => {
                // A prefix cannot skip options, so a line that has them is gated by what comes before.
                let fixed = need
                    .scope
                    .split(' ')
                    .zip(need.call.value().split(' '))
                    .take_while(|(wanted, given)| wanted == given)
                    .count();
                let is_whole = fixed == need.scope.split(' ').count();
                let words: Vec<&str> =
                    need.call.value().split(' ').take(if is_whole { fixed } else { fixed + 1 }).collect();
                let decision = if need.gate == Gate::Deny { "forbidden" } else { "prompt" };
                let line = format!("prefix_rule(pattern = {words:?}, decision = \"{decision}\")");
                let file = format!("{}/rules/agent-audit.rules", self.own_folder);
                Remedy::new(format!("add `{line}` to a file in .codex/rules"), [Edit::AddLine { file, line }])
            }
            Call::Tool { server, name, .. } => {
                let file =
                    self.config["mcp_servers"][server].present().map_or(config.as_str(), |entry| entry.place.path());
                let edit = Edit::set(file, &["mcp_servers", server, "tools", name, "approval_mode"], "prompt");
                Remedy::new(
                    format!("set `approval_mode = \"prompt\"` under [mcp_servers.{server}.tools.{name}]"),
                    [edit],
                )
            }
            _ => Remedy::advice("no Codex setting gates one path; use the `read-only` sandbox or a permission profile"),
        })
    }
}
