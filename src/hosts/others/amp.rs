//! Amp: the first matching rule decides, and with no rules nothing asks.

use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules;

fn targets(tool: &str, command: &str) -> Vec<Target> {
    match tool {
        "*" => Kind::list("shell read edit tool").map(Target::any).collect(),
        "Bash" => vec![Target::new(Kind::Shell, command)],
        "Read" => vec![Target::any(Kind::Read)],
        "edit_file" => vec![Target::any(Kind::Edit)],
        _ => super::mcp_target(tool).into_iter().collect(),
    }
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |_, list, files| {
        list.first_match_wins = true;
        for file in files.iter().rev() {
            for name in rules_in(&file["amp.tools.disable"]) {
                targets(&name.text, "*").into_iter().for_each(|target| list.add(Gate::Deny, &name, target));
            }
            if file["amp.dangerouslyAllowAll"].is_true() {
                return list.fall_back(
                    "shell edit tool",
                    &Decision::by(Gate::Allow, &Rule::of(&file["amp.dangerouslyAllowAll"])),
                );
            }
            for entry in file["amp.permissions"].items() {
                let gate = match entry["action"].scalar() {
                    "allow" => Gate::Allow,
                    "ask" => Gate::Ask,
                    "reject" => Gate::Deny,
                    _ => Gate::Unknown,
                };
                let patterns = entry
                    .at("matches/cmd")
                    .present()
                    .map_or_else(|| vec![Rule::new("*", entry["tool"].head())], rules_in);
                for pattern in patterns {
                    targets(entry["tool"].scalar(), &pattern.text)
                        .into_iter()
                        .for_each(|target| list.add(gate, &pattern, target));
                }
            }
            if file.any(&["amp.permissions", "amp.guardedFiles.allowlist", "amp.dangerouslyAllowAll"]).exists() {
                list.fall_back(
                    "shell",
                    &Decision::default_of(
                        Gate::Ask,
                        "the host's built-in rules ask for commands that they do not list",
                    ),
                );
            }
        }
    });
}
