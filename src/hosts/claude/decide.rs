//! Claude Code's decision procedure: deny, ask, safety checks, allow, and then the mode.

use std::cell::OnceCell;

use super::permission::{BASH, POWERSHELL, Permission};
use super::settings::{Mode, Settings};
use super::shell::Part;
use crate::hosts::rule_list::unattended;
use crate::matching::prefixes::Prefixed;
use crate::matching::{glob, paths, url, words};
use crate::model::*;
use crate::rules::claude_code::{CONFIRMED_TOOLS, DOCUMENTATION_HOSTS, PROTECTED_FILES, PROTECTED_FOLDERS};

/// The settings in one mode.
pub struct Judge<'a> {
    pub settings: &'a Settings,
    pub mode: Mode,
    /// The tool that runs commands. Each shell has rules of its own.
    pub shell: &'static str,
}

impl Gatekeeper for Settings {
    fn decide(&self, call: &Call) -> Decision {
        let parts = OnceCell::new();
        let judge = |mode, shell| Judge { settings: self, mode, shell }.decide(call, &parts);
        let starting = self.starting_mode();
        let by_hand = if starting == Mode::Auto && !self.headless { Mode::Default } else { starting };
        let mut decision = judge(starting, BASH);
        if by_hand != starting && decision.gate == Gate::Model {
            decision = decision.or_in_mode("default mode", judge(by_hand, BASH));
        }
        let is_open = |decision: &Decision| decision.gate == Gate::Allow && decision.rule.is_some();
        let tries_powershell = self.grants_powershell && call.kind() == Kind::Shell && !is_open(&decision);
        match tries_powershell.then(|| judge(by_hand, POWERSHELL)).filter(is_open) {
            Some(other) => decision.or_in_mode("the PowerShell tool", other),
            None => decision,
        }
    }

    fn grants(&self) -> Vec<Grant> {
        self.permissions()
            .filter_map(|permission| {
                Some(Grant { rule: permission.rule.clone(), gate: permission.gate, target: permission.target()? })
            })
            .collect()
    }

    fn remedy(&self, need: &Need) -> Option<Remedy> {
        let granting = need.decision.rule.as_ref().and_then(|rule| {
            self.allow.fitting(&[need.call.value()]).chain(&*self.allow).find(|permission| permission.rule == *rule)
        });
        if need.is_whole_shell() {
            let bypass = self.mode.as_ref().filter(|(_, rule)| need.decision.rule.as_ref() == Some(rule));
            return bypass.map(|(_, rule)| {
                Remedy::advice(format!("drop `{}`, and allow the commands that the work needs", rule.text))
            });
        }
        let rules = match need.call {
            Call::Shell(_) => {
                let shell = granting.filter(|grant| grant.is_for_a_shell()).map_or(BASH, |grant| &grant.tool);
                need.command_patterns().iter().map(|pattern| format!("{shell}({pattern})")).collect()
            }
            Call::Tool { server, name, .. } => {
                vec![format!("mcp__{}__{}", words::tool_safe(server), words::tool_safe(name))]
            }
            Call::Read(_) => vec![format!("Read({})", need.scope)],
            Call::Edit(_) => {
                vec![if need.scope.is_empty() { "Edit".to_owned() } else { format!("Edit({})", need.scope) }]
            }
            Call::Fetch(_) => vec!["WebFetch".to_owned()],
        };
        if self.headless {
            return Some(Remedy::advice(format!(
                "add {} to the disallowed tools, or narrow the grant",
                words::quoted(&rules, 2)
            )));
        }
        let list = if need.gate == Gate::Deny || self.bypass_skips_ask { "deny" } else { "ask" };
        let mut edits: Vec<Edit> =
            rules.iter().map(|rule| Edit::append(&self.rules_file, &["permissions", list], rule.as_str())).collect();
        // A grant that the new rule covers whole would only be dead.
        let is_covered = |grant: &&Permission| {
            rules.contains(&grant.rule.text)
                || grant.specifier.as_ref().is_some_and(|granted| glob::word_prefix(need.scope, granted))
        };
        edits.extend(granting.filter(is_covered).map(|grant| Edit::Remove(grant.rule.place.clone())));
        Some(Remedy::new(format!("add {} to permissions.{list}", words::quoted(&rules, 2)), edits))
    }
}

impl Judge<'_> {
    /// `parts` keeps a shell line's commands, which are the same in every mode.
    fn decide<'c>(&self, call: &'c Call, parts: &OnceCell<Vec<Part<'c>>>) -> Decision {
        let decision = match call {
            Call::Shell(script) => self.shell(script, parts),
            Call::Read(path) => self.read(&self.settings.folders.absolute(path)),
            Call::Edit(path) => self.edit(&self.settings.folders.absolute(path)),
            Call::Fetch(address) => {
                let host = url::host_of(address);
                let matches = |permission: &Permission| permission.covers("WebFetch") || permission.matches_host(&host);
                let documented = || {
                    DOCUMENTATION_HOSTS
                        .has(&host)
                        .then(|| Decision::default_of(Gate::Allow, "the host approves documentation sites"))
                };
                self.restriction(&[], matches)
                    .or_else(|| self.grant(&[], matches))
                    .or_else(documented)
                    .unwrap_or_else(|| self.by_mode())
            }
            Call::Tool { server, name, hints } => {
                let prefix = ["mcp__", &words::tool_safe(server)].concat();
                let full_name = [&prefix, "__", &words::tool_safe(name)].concat();
                let matches = |permission: &Permission| permission.matches_tool(&prefix, &full_name);
                let asks = || {
                    (hints.is_some_and(|hints| hints.needs_person) || CONFIRMED_TOOLS.has(&full_name))
                        .then(|| Decision::default_of(Gate::Ask, "the tool demands a person"))
                };
                self.restriction(&[&full_name], matches)
                    .or_else(asks)
                    .or_else(|| self.grant(&[&full_name], matches))
                    .unwrap_or_else(|| self.by_mode())
            }
        };
        let never_asks = self.mode == Mode::DontAsk
            || self.settings.headless
            || self.settings.merged.at("permissions/denyInsteadOfPrompting").is_true();
        if never_asks { unattended(decision) } else { decision }
    }

    fn heeds(&self, permission: &Permission) -> bool {
        permission.tool == self.shell || !permission.is_for_a_shell()
    }

    /// A deny or ask rule, which holds in every mode. `texts` are the commands or the tool's name.
    pub fn restriction(&self, texts: &[&str], matches: impl Fn(&Permission) -> bool) -> Option<Decision> {
        let asks =
            self.settings.ask.fitting(texts).filter(|_| !(self.mode == Mode::Bypass && self.settings.bypass_skips_ask));
        self.settings
            .deny
            .fitting(texts)
            .chain(asks)
            .find(|permission| self.heeds(permission) && matches(permission))
            .map(|permission| Decision::by(permission.gate, &permission.rule))
    }

    /// Bypass mode, or an allow rule that this mode honours.
    pub fn grant(&self, texts: &[&str], matches: impl Fn(&Permission) -> bool) -> Option<Decision> {
        let honoured = |permission: &&Permission| {
            self.heeds(permission)
                && matches(permission)
                && !(self.mode == Mode::Auto && permission.is_too_broad_for_auto())
        };
        match self.mode {
            Mode::Bypass => Some(self.allowed_by_mode()),
            _ => self
                .settings
                .allow
                .fitting(texts)
                .find(honoured)
                .map(|permission| Decision::by(Gate::Allow, &permission.rule)),
        }
    }

    pub fn allowed_by_mode(&self) -> Decision {
        Decision::default_of(Gate::Allow, "the mode approves it")
            .set_by(self.settings.mode.as_ref().map(|(_, rule)| rule))
    }

    /// What no rule covers.
    pub fn by_mode(&self) -> Decision {
        match self.mode {
            Mode::Auto => Decision::default_of(Gate::Model, "in auto mode a model approves the call"),
            Mode::Bypass => self.allowed_by_mode(),
            _ => Decision::default_of(Gate::Ask, "no rule covers it, so the host asks"),
        }
    }

    /// The rule of a list that matches a path. A later `!pattern` in the same file takes it back.
    pub fn path_rule<'a>(&self, list: &'a Prefixed<Permission>, tool: &str, path: &str) -> Option<&'a Permission> {
        let mut matched: Vec<&Permission> = Vec::new();
        for permission in list.fitting(&[]) {
            match permission.matches_path(tool, path, &self.settings.folders) {
                Some(true) => matched.push(permission),
                Some(false) => matched.retain(|earlier| earlier.rule.place.path() != permission.rule.place.path()),
                None => {}
            }
        }
        matched.first().copied()
    }

    fn path_restriction(&self, tools: &[&str], path: &str) -> Option<Decision> {
        let in_list = |list, tools: &[&str]| {
            tools.iter().find_map(|tool| self.path_rule(list, tool, path)).map(|permission| &permission.rule)
        };
        let (denying, asking) = (in_list(&self.settings.deny, tools), in_list(&self.settings.ask, &tools[..1]));
        self.restriction(&[], |permission| {
            permission.covers(tools[0]) || [denying, asking].contains(&Some(&permission.rule))
        })
    }

    pub fn path_grant(&self, tool: &str, path: &str) -> Option<Decision> {
        self.grant(&[], |permission| {
            permission.covers(tool) || permission.matches_path(tool, path, &self.settings.folders).is_some()
        })
    }

    pub fn is_in_working_folders(&self, path: &str) -> bool {
        let folders = &self.settings.folders;
        let is_in_extra = |extra: &Rule| paths::below(path, &folders.absolute(&extra.text)).is_some();
        paths::below(path, &folders.project).is_some() || self.settings.extra_folders.iter().any(is_in_extra)
    }

    /// A write that no allow rule approves.
    pub fn protected_write(&self, path: &str) -> Option<Decision> {
        let inside = paths::below(path, &self.settings.folders.project).unwrap_or(path).to_lowercase();
        let in_folder =
            inside.split('/').any(|part| PROTECTED_FOLDERS.has(part)) && !inside.contains(".claude/worktrees/");
        let is_protected = in_folder || PROTECTED_FILES.has(paths::split(&inside).1) || inside.contains(".config/git/");
        (is_protected && self.mode != Mode::Bypass)
            .then(|| Decision { why: "the host protects this path", ..self.by_mode() })
    }

    fn read(&self, path: &str) -> Decision {
        let inside = || {
            self.is_in_working_folders(path)
                .then(|| Decision::default_of(Gate::Allow, "reads in the project need no approval"))
        };
        let editable =
            || self.grant(&[], |permission| permission.matches_path("Edit", path, &self.settings.folders).is_some());
        self.path_restriction(&["Read"], path)
            .or_else(inside)
            .or_else(|| self.path_grant("Read", path))
            .or_else(editable)
            .unwrap_or_else(|| self.by_mode())
    }

    pub fn edit(&self, path: &str) -> Decision {
        let whole_tool = || self.grant(&[], |permission| permission.covers("Write") || permission.covers("MultiEdit"));
        let ruled = self
            .path_restriction(&["Edit", "Read"], path)
            .or_else(|| self.protected_write(path))
            .or_else(|| self.path_grant("Edit", path))
            .or_else(whole_tool);
        ruled.unwrap_or_else(|| match self.mode {
            Mode::AcceptEdits if self.is_in_working_folders(path) => self.allowed_by_mode(),
            Mode::Auto if self.is_in_working_folders(path) => {
                Decision::default_of(Gate::Allow, "auto mode approves edits in the project")
            }
            Mode::Plan => Decision::default_of(Gate::Deny, "plan mode blocks edits until the plan is approved"),
            _ => self.by_mode(),
        })
    }
}
