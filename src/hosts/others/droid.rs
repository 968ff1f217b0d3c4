//! Factory Droid: block, then ask, then allow, and then the autonomy level.

use crate::document::Node;
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules::{self, droid::COMMAND_LISTS, droid::FILES};

fn gate(decision: &str) -> Option<Gate> {
    [("allow", Gate::Allow), ("ask", Gate::Ask), ("block", Gate::Deny)]
        .into_iter()
        .find(|(word, _)| *word == decision)
        .map(|(_, gate)| gate)
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, _| {
        let files: Vec<Node> = FILES.iter().filter_map(|path| project.node(path)).collect();
        for file in &files {
            for (key, gate) in COMMAND_LISTS.pairs().filter_map(|(key, decision)| Some((key, gate(decision)?))) {
                for rule in rules_in(&file[key]) {
                    list.add(
                        gate,
                        &rule,
                        Target::new(Kind::Shell, format!("{} *", rule.text.trim_end_matches([' ', '*'])).trim_start()),
                    );
                }
            }
            for entry in file.at("permissionRules/rules").items().iter().filter(|entry| !entry["enabled"].is_false()) {
                let choices = |word: &Node| word.texts().map(str::to_owned).collect();
                let prefix: Vec<Vec<String>> = entry.at("match/prefix").items().iter().map(choices).collect();
                let Some(gate) = gate(entry["decision"].scalar()).filter(|_| !prefix.is_empty()) else { continue };
                let rule = Rule::of(entry["id"].present().unwrap_or(&entry["decision"]));
                Target::of_prefix(&prefix).into_iter().for_each(|target| list.add(gate, &rule, target));
            }
        }
        if let Some(level) =
            files.iter().rev().find_map(|file| file.at("sessionDefaultSettings/autonomyLevel").present())
        {
            match level.scalar() {
                "high" => list.fall_back("shell edit fetch tool", &Decision::by(Gate::Allow, &Rule::of(level))),
                "low" | "medium" => {
                    list.fall_back("edit", &Decision::by(Gate::Allow, &Rule::of(level)));
                    list.fall_back(
                        "shell fetch tool",
                        &Decision::default_of(Gate::Unknown, "it depends on the risk that the host sees in the call"),
                    );
                }
                _ => {}
            }
        }
    });
}
