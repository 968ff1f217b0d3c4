//! The engine of Amazon Q and of Kiro CLI 2: `allowedTools` and regular expressions in `toolsSettings`.

use super::selections;
use crate::document::Node;
use crate::hosts::rule_list::{RuleList, regex_target};
use crate::knowledge::commands;
use crate::matching::regex::LazyRegex;
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules::kiro::READ_ONLY;

/// Adds an agent's rules in the order in which the engine tries them.
pub fn add_rules(project: &mut Project, list: &mut RuleList, agent: &Node) {
    list.first_match_wins = true;
    let settings = |names: &[&str]| agent["toolsSettings"].any(names);
    let (shell, cloud) = (settings(&["execute_bash", "shell", "execute_cmd"]), settings(&["use_aws", "aws"]));
    let files = [(Kind::Edit, settings(&["fs_write", "write"])), (Kind::Read, settings(&["fs_read", "read"]))];
    let service = |name: &Rule| {
        Target::new(Kind::Shell, format!("aws {}{} *", name.text, if name.text == "s3" { "*" } else { "" }))
    };
    add_commands(list, Gate::Deny, &shell["deniedCommands"]);
    rules_in(&cloud["deniedServices"]).iter().for_each(|name| list.add(Gate::Deny, name, service(name)));
    for (kind, tool) in files {
        rules_in(&tool["deniedPaths"])
            .iter()
            .for_each(|path| list.add(Gate::Deny, path, Target::new(kind, &path.text)));
    }
    for name in rules_in(&agent["allowedTools"]) {
        // A bare `*` covers only the built-in tools.
        for target in selections(if name.text == "*" { "@builtin" } else { &name.text }) {
            let narrower = match target.kind {
                Kind::Shell if target.pattern == "*" => Some(shell.any(&["allowedCommands", "denyByDefault"])),
                Kind::Shell => Some(&cloud["allowedServices"]),
                Kind::Edit => Some(&files[0].1["allowedPaths"]),
                _ => None,
            };
            if let Some(narrower) = narrower {
                let reason = format!("is never consulted, because `{}` is in allowedTools", name.text);
                let limits = !narrower.texts().any(|path| ["*", "**", "**/*", "./**", "."].contains(&path));
                project.ignored_key(narrower, &reason, limits, &format!("remove `{}` from allowedTools", name.text));
            }
            list.add(Gate::Allow, &name, target);
        }
    }
    add_commands(list, Gate::Allow, &shell["allowedCommands"]);
    rules_in(&cloud["allowedServices"]).iter().for_each(|name| list.add(Gate::Allow, name, service(name)));
    for (kind, tool) in files {
        rules_in(&tool["allowedPaths"])
            .iter()
            .for_each(|path| list.add(Gate::Allow, path, Target::new(kind, &path.text)));
    }
    list.read_only = shell["autoAllowReadonly"].is_true().then_some(READ_ONLY);
    if shell["denyByDefault"].is_true() {
        list.fall_back("shell", &Decision::by(Gate::Deny, &Rule::of(&shell["denyByDefault"])));
    }
    rules_in(&shell["deniedCommands"]).iter().for_each(|rule| report_short_denial(project, list, rule));
}

fn report_short_denial(project: &mut Project, list: &RuleList, rule: &Rule) {
    let is_plain = rule.text.chars().all(|letter| letter.is_alphanumeric() || " -".contains(letter));
    if is_plain || rule.text.ends_with(" *") || rule.text.ends_with(":*") {
        let start = rule.text.trim_end_matches(['*', ' ', ':']);
        // A bare `reboot` is the whole command.
        let takes_arguments = !is_plain || commands::needs_more_words(start);
        project.ignored(
            rule,
            "is a regular expression over the whole line, so it misses the command with arguments",
            takes_arguments && list.decide(&Call::shell(&format!("{start} example"))).gate == Gate::Allow,
            Remedy::rewrite(rule, &format!("{start}.*")),
        );
    }
}

fn add_commands(list: &mut RuleList, gate: Gate, patterns: &Node) {
    for rule in rules_in(patterns) {
        let regex = LazyRegex::new(format!(r"\A{}\z", rule.text));
        let (start, target) = (
            rule.text.chars().next().filter(|first| first.is_alphabetic() && !rule.text.contains('|')),
            regex_target(&rule.text),
        );
        // An invalid pattern denies everything, and allows nothing.
        list.add_tested(gate, &rule, target, move |line| {
            start.is_none_or(|first| line.starts_with(first)) && regex.test(line).unwrap_or(gate == Gate::Deny)
        });
    }
}
