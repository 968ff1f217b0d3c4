//! Zed: regular expressions for each tool, in the user's own settings.

use crate::document::Node;
use crate::hosts::rule_list::regex_target;
use crate::matching::regex::LazyRegex;
use crate::model::*;
use crate::project::Project;
use crate::rules;

fn default_in(permissions: &Node) -> Option<Decision> {
    let gate = match permissions["default"].text()? {
        "allow" => Gate::Allow,
        "deny" => Gate::Deny,
        _ => Gate::Ask,
    };
    Some(Decision::by(gate, &Rule::of(&permissions["default"])))
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, files| {
        for file in files {
            let permissions = file.at("agent/tool_permissions");
            if !file.place.is_user_level() {
                let protects =
                    permissions.descendants().any(|key| ["always_deny", "always_confirm"].contains(&key.key.as_str()));
                project.ignored_key(
                    permissions,
                    "is ignored in a project's settings",
                    protects,
                    "move it to the user's settings",
                );
                continue;
            }
            default_in(permissions).iter().for_each(|decision| list.fall_back("shell edit fetch tool", decision));
            for tool in permissions["tools"].entries() {
                let mcp = tool.key.strip_prefix("mcp:").and_then(|name| name.split_once(':'));
                let kind = [("terminal", "shell"), ("edit_file", "edit"), ("fetch", "fetch")]
                    .into_iter()
                    .find(|(name, _)| *name == tool.key);
                match (default_in(tool), mcp, kind) {
                    (Some(Decision { gate, rule: Some(rule), .. }), Some((server, name)), _) => {
                        list.add(gate, &rule, Target::tool(server, name))
                    }
                    (Some(decision), _, Some((_, kind))) => list.fall_back(kind, &decision),
                    _ => {}
                }
            }
            for (key, gate) in
                [("always_deny", Gate::Deny), ("always_confirm", Gate::Ask), ("always_allow", Gate::Allow)]
            {
                for entry in permissions.at("tools/terminal")[key].items() {
                    let pattern = entry["pattern"].scalar();
                    let regex = LazyRegex::new(if entry["case_sensitive"].is_true() {
                        pattern.to_owned()
                    } else {
                        format!("(?i){pattern}")
                    });
                    list.add_tested(gate, &Rule::of(&entry["pattern"]), regex_target(pattern), move |command| {
                        regex.matches(command)
                    });
                }
            }
        }
    });
}
