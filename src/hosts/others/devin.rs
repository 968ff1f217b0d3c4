//! Devin: deny, then ask, then allow, and then the user's mode.

use std::sync::Arc;

use crate::hosts::call_syntax;
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules::{self, devin::FILES};

fn target(rule: &Rule) -> Option<Target> {
    Some(match call_syntax(rule)? {
        ("exec", None) | ("Exec", Some("*")) => Target::any(Kind::Shell),
        ("Exec", Some(prefix)) if !prefix.contains('*') => Target::new(Kind::Shell, format!("{prefix} *")),
        ("ExecExact", Some(command)) => Target::new(Kind::Shell, command),
        ("Read" | "read", path) => Target::new(Kind::Read, path.unwrap_or("*")),
        ("Write" | "edit" | "write", path) => Target::new(Kind::Edit, path.unwrap_or("*")),
        ("Fetch" | "webfetch", site) => {
            Target::new(Kind::Fetch, crate::matching::url::host_of(site.unwrap_or("*").trim_start_matches("domain:")))
        }
        (name, None) => super::mcp_target(name)?,
        _ => return None,
    })
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, _| {
        for file in FILES.iter().filter_map(|path| project.node(path)).collect::<Vec<_>>() {
            for gate in [Gate::Allow, Gate::Ask, Gate::Deny] {
                for rule in rules_in(&file["permissions"][&gate.to_string()]) {
                    match target(&rule) {
                        Some(target) => list.add(gate, &rule, target),
                        None if rule.text.contains('(') => project.ignored(
                            &rule,
                            "is not a rule that devin knows",
                            gate != Gate::Allow,
                            Remedy::advice("write `Exec(git push)`, with whole words"),
                        ),
                        None => {}
                    }
                }
            }
            let mode = &file["permission_mode"];
            match (mode.place.is_user_level(), mode.scalar()) {
                (false, _) => {
                    project.ignored_key(mode, "is ignored in a project's file", false, "set it in the user's file")
                }
                (_, "dangerous" | "yolo" | "bypass") => {
                    list.fall_back("shell edit fetch tool", &Decision::by(Gate::Allow, &Rule::of(mode)))
                }
                (_, "accept-edits") => list.fall_back("edit", &Decision::by(Gate::Allow, &Rule::of(mode))),
                (_, "smart") => list.fall_back("shell fetch", &Decision::by(Gate::Model, &Rule::of(mode))),
                _ => {}
            }
        }
        let file = project.path(".devin/config.json");
        list.adviser = Some(Arc::new(move |need| {
            let rule = match need.call {
                Call::Shell(_) if !need.is_whole_shell() && need.command_patterns().len() == 1 => {
                    format!("Exec({})", need.scope)
                }
                Call::Tool { server, name, .. } => format!("mcp__{server}__{name}"),
                _ => return None,
            };
            let key = need.gate.to_string();
            Some(Remedy::new(
                format!("add `{rule}` to permissions.{key}"),
                [Edit::append(&file, &["permissions", &key], rule)],
            ))
        }));
    });
}
