//! Docker Agent: deny, then allow, then ask, and then the safety mode.

use std::sync::Arc;

use crate::document::Node;
use crate::hosts::rule_list::RuleList;
use crate::model::*;
use crate::project::{Project, rules_in, servers};
use crate::rules::{Blank, Host, Words};

const HOST: Host = Host { id: "docker-agent", server_keys: Words::of("tools"), ..Host::BLANK };

pub fn read(project: &mut Project, file: &Node) {
    for entry in file["agents"].entries() {
        let mut agent = Agent::new(
            format!("{}/{}", HOST.id, entry.key),
            HOST.id,
            entry.key_place(),
            Arc::new(rules(project, file, entry)),
        );
        for toolset in entry["toolsets"].items() {
            match toolset["type"].scalar() {
                "shell" | "script" => agent.builtins.push((Kind::Shell, "shell")),
                "filesystem" => agent.builtins.extend([(Kind::Read, "read_file"), (Kind::Edit, "write_file")]),
                "fetch" => agent.builtins.push((Kind::Fetch, "fetch")),
                "mcp" => {
                    let name = toolset.any(&["name", "ref", "command"]).text().unwrap_or("mcp");
                    let declared = file["mcps"][name]
                        .present()
                        .unwrap_or(toolset)
                        .clone()
                        .keyed(name.trim_start_matches("docker:"), &toolset["type"].head());
                    agent.servers.push(Arc::new(servers::read(project, &HOST, &declared)));
                }
                _ => {}
            }
        }
        agent.instructions.extend(project.inline_instructions(&entry["instruction"].place));
        agent.description = rules_in(&entry["description"]).pop();
        agent.delegates =
            entry.any(&["sub_agents", "handoffs"]).texts().map(|name| format!("{}/{name}", HOST.id)).collect();
        project.add(Agent { role: Role::Program, ..agent });
    }
}

fn rules(project: &mut Project, file: &Node, agent: &Node) -> RuleList {
    let mut list = RuleList::new(project, &HOST);
    list.first_match_wins = true;
    let safety = agent["safety"].present().unwrap_or(file.at("runtime/safety"));
    let gate = match safety.scalar() {
        "autonomous" => Gate::Allow,
        "restricted" => Gate::Deny,
        _ => Gate::Ask,
    };
    list.fall_back(
        "shell edit fetch tool",
        &Decision::default_of(gate, "the host asks unless a tool is read-only")
            .set_by(safety.present().map(Rule::of).as_ref()),
    );
    list.fall_back("read", &Decision::default_of(Gate::Allow, "reads need no approval"));
    for gate in [Gate::Deny, Gate::Allow, Gate::Ask] {
        for rule in rules_in(&file["permissions"][&gate.to_string()]) {
            let targets = match rule.text.split_once(":cmd=").map_or((rule.text.as_str(), "*"), |parts| parts) {
                ("shell", command) => vec![Target::new(Kind::Shell, command)],
                ("*", _) => Kind::list("shell edit fetch tool").map(Target::any).collect(),
                ("write_file" | "edit_file", _) => vec![Target::any(Kind::Edit)],
                (name, _) => vec![Target::tool("*", name)],
            };
            if gate == Gate::Ask
                && targets.iter().all(|target| list.decide(&target.example()).gate == Gate::Allow && !safety.exists())
            {
                project.ignored(
                    &rule,
                    "never asks: an allow rule matches first",
                    true,
                    Remedy::advice("narrow the allow rule, or move this one to `deny`"),
                );
            }
            targets.into_iter().for_each(|target| list.add(gate, &rule, target));
        }
    }
    list
}
