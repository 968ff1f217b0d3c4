//! Codex's `.rules` files.

use crate::document::{Fault, Node, starlark};
use crate::matching::prefixes::FixedStart;
use crate::matching::shell;
use crate::model::{Gate, Remedy, Rule, Target};
use crate::project::Project;

#[derive(Clone)]
pub struct PrefixRule {
    pub rule: Rule,
    pub gate: Gate,
    /// The choices for each leading word.
    pattern: Vec<Vec<String>>,
    /// The leading words that have one choice, joined by spaces.
    fixed_words: String,
}

impl FixedStart for PrefixRule {
    fn fixed_start(&self) -> &str {
        &self.fixed_words
    }
}

impl PrefixRule {
    pub fn matches(&self, argv: &[&str]) -> bool {
        self.pattern.len() <= argv.len()
            && self.pattern.iter().zip(argv).all(|(choices, word)| choices.iter().any(|choice| choice == word))
    }

    pub fn targets(&self) -> Vec<Target> {
        Target::of_prefix(&self.pattern)
    }
}

/// The rules in these folders; none at all if one file has an error, as in the host.
pub fn read(project: &mut Project, folders: &[String]) -> Vec<PrefixRule> {
    let (mut all, mut faults) = (Vec::new(), Vec::new());
    for path in folders.iter().flat_map(|folder| project.under(folder, &[".rules"])).collect::<Vec<_>>() {
        let Some(source) = project.source(&path) else { continue };
        let read = starlark::parse(&source.whole()).and_then(|program| {
            for statement in &program.computed {
                project.gap(statement, "rules that Starlark code computes", "write them as plain `prefix_rule` calls");
            }
            program
                .calls
                .iter()
                .filter(|call| call.key == "prefix_rule")
                .map(prefix_rule)
                .collect::<Result<Vec<_>, _>>()
        });
        match read {
            Ok(rules) => all.extend(rules),
            Err(fault) => faults.push(fault),
        }
    }
    for fault in &faults {
        let reason = format!("is not valid ({}), so codex drops the rules of every .rules file", fault.cause);
        project.found.defects.push(crate::model::Defect::rejected(
            fault.place.clone(),
            &reason,
            true,
            "repair the file at this line",
        ));
    }
    for rule in all.iter().filter(|rule| {
        rule.pattern
            .iter()
            .flatten()
            .enumerate()
            .any(|(at, word)| word == "*" || (at == 0 && word.contains([' ', '*'])))
    }) {
        project.ignored(
            &rule.rule,
            "matches no real command: each item of a pattern is one literal word",
            rule.gate != Gate::Allow,
            Remedy::advice(
                "give each word as its own item, with no `*`, and set `decision`: a rule without one allows",
            ),
        );
    }
    if faults.is_empty() { all } else { Vec::new() }
}

fn prefix_rule(call: &Node) -> Result<PrefixRule, Fault> {
    let fault = |node: &Node, cause: &str| Fault {
        place: if node.exists() { node.key_place() } else { call.key_place() },
        cause: cause.to_owned(),
    };
    let known = ["pattern", "decision", "justification", "match", "not_match", "0", "1"];
    if let Some(unknown) = call.entries().iter().find(|argument| !known.contains(&argument.key.as_str())) {
        return Err(fault(unknown, "`prefix_rule` has no such argument"));
    }
    let (written, decision) = (call.any(&["pattern", "0"]), call.any(&["decision", "1"]));
    let pattern: Vec<Vec<String>> =
        written.items().iter().map(|word| word.texts().map(str::to_owned).collect()).collect();
    if pattern.is_empty() || pattern.iter().any(Vec::is_empty) {
        return Err(fault(written, "`pattern` must be a list of words"));
    }
    let gate = match decision.text() {
        None | Some("allow") => Gate::Allow,
        Some("prompt") => Gate::Ask,
        Some("forbidden") => Gate::Deny,
        Some(_) => return Err(fault(decision, "`decision` must be allow, prompt or forbidden")),
    };
    let text = pattern.iter().map(|choices| choices.join("|")).collect::<Vec<_>>().join(" ");
    let rule = PrefixRule {
        rule: Rule::new(text, written.place.source.place(written.key_place().start..call.place.end)),
        gate,
        fixed_words: pattern
            .iter()
            .take_while(|choices| choices.len() == 1)
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" "),
        pattern,
    };
    for (key, should_match) in [("match", true), ("not_match", false)] {
        for example in call[key].items() {
            let words = example.text().map_or_else(|| example.texts().map(str::to_owned).collect(), shell::arguments);
            let mut argv: Vec<&str> = words.iter().map(String::as_str).collect();
            let as_written = rule.matches(&argv);
            argv.first_mut().into_iter().for_each(|program| *program = shell::base_name(program));
            if (as_written || (should_match && rule.matches(&argv))) != should_match {
                return Err(fault(&call[key], "an example contradicts its own rule"));
            }
        }
    }
    Ok(rule)
}
