//! Goose: the mode decides first, and its default never asks.

use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules;

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, files| {
        let Some(config) = files.first() else { return };
        let mode = &config["GOOSE_MODE"];
        let gate = match mode.scalar() {
            "chat" => Gate::Deny,
            "approve" => Gate::Ask,
            "smart_approve" => Gate::Model,
            _ => Gate::Allow,
        };
        list.fall_back(
            "shell read edit tool",
            &Decision::default_of(gate, "the mode decides").set_by(mode.present().map(Rule::of).as_ref()),
        );
        let lists = project.node(&config.place.path().replace("config.yaml", "permission.yaml")).unwrap_or_default();
        for (key, effect) in [("never_allow", Gate::Deny), ("ask_before", Gate::Ask), ("always_allow", Gate::Allow)] {
            for rule in rules_in(&lists["user"][key]) {
                let (server, tool) = rule.text.split_once("__").unwrap_or(("*", &rule.text));
                match gate {
                    Gate::Allow if effect != Gate::Allow => project.ignored(
                        &rule,
                        "is not consulted in `auto` mode",
                        true,
                        Remedy::advice("set GOOSE_MODE to `approve`"),
                    ),
                    Gate::Allow | Gate::Deny => {}
                    _ => list.add(
                        effect,
                        &rule,
                        if host.shell.has(&rule.text) { Target::any(Kind::Shell) } else { Target::tool(server, tool) },
                    ),
                }
            }
        }
    });
}
