//! The two syntaxes of a config file, as one ordered list of rules.

use super::decide::Entry;
use crate::document::{Fault, Node, Syntax};
use crate::model::*;
use crate::project::Project;
use crate::rules;

/// A file that the host accepts, with a bare `permission` action written as the map that it stands for.
pub fn load(project: &mut Project, host: &rules::Host, path: &str) -> Option<Node> {
    let consequence = format!("{} either will not start or runs without any of its rules", host.id);
    let mut file = project
        .config(path, Syntax::Jsonc, &consequence)
        .filter(|config| config.is_valid && config.root.is_map())?
        .root;
    let permission = &file["permission"];
    let is_invalid = |node: &&Node| {
        (node.children().is_empty() && !node.is_map() && gate(node.scalar()).is_none())
            || (node.key == "webfetch" && node.is_map())
    };
    if let Some(bad) = permission
        .present()
        .and_then(|permission| permission.descendants().find(is_invalid))
        .filter(|_| host.id == "opencode")
    {
        project.reject(
            &Fault { place: bad.key_place(), cause: "an action must be allow, ask or deny".to_owned() },
            &file,
            &consequence,
        );
        return None;
    }
    if permission.text().is_some() {
        let map = Node::map(permission.place.clone(), vec![permission.clone().keyed("*", &permission.key_place())])
            .keyed("permission", &permission.key_place());
        file.merge(&Node::map(file.place.clone(), vec![map]));
    }
    Some(file)
}

pub fn gate(action: &str) -> Option<Gate> {
    [Gate::Allow, Gate::Ask, Gate::Deny].into_iter().find(|gate| gate.to_string() == action)
}

/// The rules of one scope in order: `tools`, `permission`, and then the second syntax's lists.
pub fn entries(scope: &Node, lists: &[&Node], home: &str) -> Vec<Entry> {
    let mut all = Vec::new();
    let mut add = |name: &str, pattern: &str, gate: Option<Gate>, rule: Rule| {
        let in_home = ["~/", "$HOME/"].iter().find_map(|mark| pattern.strip_prefix(mark));
        let pattern = in_home.map_or_else(|| pattern.to_owned(), |rest| format!("{home}/{rest}"));
        all.extend(gate.map(|gate| Entry { name: name.to_owned(), pattern, gate, rule: Some(rule) }));
    };
    for tool in scope["tools"].entries() {
        let name = if ["write", "patch", "multiedit"].contains(&tool.key.as_str()) { "edit" } else { &tool.key };
        add(name, "*", tool.flag().map(|on| if on { Gate::Allow } else { Gate::Deny }), Rule::of(tool));
    }
    add("*", "*", gate(scope["permission"].scalar()), Rule::of(&scope["permission"]));
    for permission in scope["permission"].entries() {
        add(&permission.key, "*", gate(permission.scalar()), Rule::of(permission));
        permission
            .entries()
            .iter()
            .for_each(|rule| add(&permission.key, &rule.key, gate(rule.scalar()), Rule::of(rule)));
    }
    for rule in lists.iter().flat_map(|list| list.items()) {
        let (action, resource) = (rule["action"].scalar(), rule["resource"].scalar());
        let text = format!("{action} {resource}: {}", rule["effect"].scalar());
        add(first_syntax_name(action), resource, gate(rule["effect"].scalar()), Rule::new(text, rule["action"].span()));
    }
    all
}

fn first_syntax_name(action: &str) -> &str {
    match action {
        "shell" => "bash",
        "subagent" => "task",
        // The old name matches nothing in the new list.
        "bash" => "Bash",
        action => action,
    }
}

pub fn policies(file: &Node) -> Vec<Entry> {
    let listed = file["policies"].items().iter().chain(file.at("experimental/policies").items());
    let entry = |policy: &Node| {
        let resource = policy["resource"].scalar();
        let (name, pattern) = match policy["action"].scalar() {
            "tool.use" => {
                resource.split_once(':').map(|(name, pattern)| (first_syntax_name(name).to_owned(), pattern))?
            }
            "mcp.use" => (format!("{resource}_*"), "*"),
            _ => return None,
        };
        Some(Entry {
            name,
            pattern: pattern.to_owned(),
            gate: gate(policy["effect"].scalar())?,
            rule: Some(Rule::of(&policy["resource"])),
        })
    };
    listed.filter_map(entry).collect()
}
