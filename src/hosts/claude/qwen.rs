//! Qwen Code: Gemini CLI's files with Claude Code's rules.

use std::sync::Arc;

use super::settings::{Mode, Settings};
use crate::document::Syntax;
use crate::hosts::Flags;
use crate::model::{Agent, Gate, Rule};
use crate::project::{Project, rules_in, servers};
use crate::rules::{self, qwen_code::ALIASES};

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let agent = start(project, host, None);
    project.add(agent);
}

/// With `flags`, nobody is at the keyboard.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: Option<&Flags>) -> Agent {
    let mut settings = Settings {
        rules_file: project.path(".qwen/settings.json"),
        headless: flags.is_some(),
        ..super::new_settings(project)
    };
    let (mut all_servers, anchor) = (Vec::new(), settings.folders.project.clone());
    let mode = |name: Rule, text: &str| Some((if text == "yolo" { Mode::Bypass } else { Mode::named(text)? }, name));
    for path in [".mcp.json", "~/.qwen/settings.json", ".qwen/settings.json"] {
        let Some(file) =
            project.config(path, Syntax::JsonWithComments, "qwen-code may start without it").map(|config| config.root)
        else {
            continue;
        };
        let lists = [
            ("permissions/allow", Gate::Allow),
            ("tools/allowed", Gate::Allow),
            ("permissions/ask", Gate::Ask),
            ("permissions/deny", Gate::Deny),
            ("tools/exclude", Gate::Deny),
        ];
        for (list, gate) in lists {
            settings.add_rules(gate, &rules_in(file.at(list)).iter().map(translated).collect::<Vec<_>>(), &anchor);
        }
        for server in file["mcpServers"].entries().iter().filter(|server| server["trust"].is_true()) {
            settings.add_rules(
                Gate::Allow,
                &[Rule::new(format!("mcp__{}", server.key), server["trust"].head())],
                &anchor,
            );
        }
        let named = file.at("tools/approvalMode");
        settings.mode = mode(Rule::of(named), named.scalar()).or(settings.mode);
        servers::read_into(&mut all_servers, project, host, &file["mcpServers"]);
    }
    if let Some(flags) = flags {
        let named = flags.value(&["--approval-mode"]).and_then(|name| mode(name.clone(), &name.text));
        settings.mode =
            flags.find(&["-y", "--yolo"]).map(|flag| (Mode::Bypass, flag.clone())).or(named).or(settings.mode);
    }
    settings.bypass_skips_ask = settings.starting_mode() == Mode::Bypass;
    for dead in settings.ask.iter().filter(|_| settings.bypass_skips_ask) {
        project.ignored(
            &dead.rule,
            "does not ask in yolo mode",
            true,
            crate::model::Remedy::advice("move it to permissions.deny"),
        );
    }
    Agent { servers: all_servers, ..project.agent(host, Arc::new(settings)) }
}

fn translated(rule: &Rule) -> Rule {
    let (tool, rest) = rule.text.split_at(rule.text.find('(').unwrap_or(rule.text.len()));
    let rest = match (tool, rest.strip_suffix(')')) {
        ("WebFetch", Some(host)) if !host.contains(':') => format!("(domain:{})", &host[1..]),
        ("run_shell_command" | "ShellTool", Some(prefix)) if !prefix.contains('*') => format!("{prefix} *)"),
        _ => rest.to_owned(),
    };
    Rule::new(format!("{}{rest}", ALIASES.value_of(tool).unwrap_or(tool)), rule.place.clone())
}
