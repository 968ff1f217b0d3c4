//! Roo Code and Zoo Code: the longest matching prefix decides.

use std::sync::Arc;

use crate::document::Node;
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules;

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, _| {
        let settings = project.node(".vscode/settings.json").unwrap_or_default();
        let listed = |key: &str, gate| {
            ["roo-cline", "zoo-code"]
                .map(|prefix| rules_in(&settings[&format!("{prefix}.{key}")]))
                .concat()
                .into_iter()
                .map(move |rule| (gate, rule))
        };
        let mut prefixes: Vec<(Gate, Rule)> =
            listed("deniedCommands", Gate::Deny).chain(listed("allowedCommands", Gate::Allow)).collect();
        prefixes.sort_by_key(|(_, rule)| std::cmp::Reverse(rule.text.len()));
        list.first_match_wins = true;
        for (gate, rule) in prefixes {
            let prefix = if rule.text == "*" { String::new() } else { rule.text.to_lowercase() };
            if prefix.contains('*') {
                project.ignored(
                    &rule,
                    "matches nothing: `*` is literal in a prefix",
                    gate == Gate::Deny,
                    Remedy::advice("write the prefix alone"),
                );
                continue;
            }
            // The evaluator takes its denied list from the editor's own state.
            let gate = if gate == Gate::Deny { Gate::Unknown } else { gate };
            list.add_tested(gate, &rule, Target::new(Kind::Shell, format!("{prefix}*")), move |command| {
                command.to_lowercase().starts_with(&prefix)
            });
        }
    });
    let (Some(modes), Some(parent)) = (project.node(".roomodes"), project.found.agents.last().cloned()) else { return };
    for mode in modes["customModes"].items() {
        let mut agent = parent.sub_agent(mode["slug"].scalar(), mode["slug"].head());
        let group = |group: &Node| {
            let name = group.one_or_many().first()?;
            let kind = Kind::list(&name.scalar().replace("command", "shell").replace("mcp", "tool")).next()?;
            Some((Target::any(kind), Rule::of(name)))
        };
        agent.filter = Some(Filter {
            rule: Rule::of(&mode["groups"]),
            keeps: Some(mode["groups"].items().iter().filter_map(group).collect()),
            drops: Vec::new(),
        });
        agent.description = rules_in(&mode["roleDefinition"]).pop();
        agent.instructions.extend(project.inline_instructions(&mode["customInstructions"].place));
        agent.tasks = Arc::clone(&parent.tasks);
        project.add(agent);
    }
}
