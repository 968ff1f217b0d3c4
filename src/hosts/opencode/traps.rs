//! Rules that look as if they did something, and do not.

use super::decide::{Entry, Settings};
use crate::model::*;
use crate::project::Project;
use crate::rules::opencode;

pub fn report(project: &mut Project, settings: &Settings) {
    for (at, entry) in settings.entries.iter().enumerate().filter(|(_, entry)| entry.gate != Gate::Allow) {
        let Some(rule) = &entry.rule else { continue };
        let (name, pattern) = (entry.name.as_str(), entry.pattern.as_str());
        let overrides = |later: &&Entry| {
            later.gate < entry.gate && later.pattern == "*" && crate::matching::glob::wildcard(&later.name, name)
        };
        let meant = opencode::MISNAMED.value_of(name);
        let (reason, advice, example) = if let Some(meant) = meant {
            (
                "names no permission, so it matches nothing".to_owned(),
                format!("write `{}`", if rule.text.starts_with("bash ") { "shell" } else { meant }),
                pattern.to_owned(),
            )
        } else if let Some(later) =
            settings.entries[at + 1..].iter().find(overrides).and_then(|later| later.rule.as_ref())
        {
            (
                format!("is dead: the last matching rule wins, and `{}` comes after it", later.text),
                "put the catch-all first".to_owned(),
                pattern.to_owned(),
            )
        } else if name.starts_with("mcp__") || (name == "bash" && pattern.ends_with(":*") && !pattern.contains(" run "))
        {
            (
                "is in another host's syntax, so it matches nothing".to_owned(),
                "write commands as `git push *` and tools as `SERVER_TOOL`".to_owned(),
                pattern.replace(":*", " *"),
            )
        } else if name == "bash" && pattern.contains(" | ") {
            (
                "never matches: each command of a line is judged alone".to_owned(),
                "name one command".to_owned(),
                pattern.split(" | ").next().unwrap_or_default().to_owned(),
            )
        } else if name == "bash"
            && !pattern.contains('*')
            && pattern.rsplit(' ').next().is_some_and(|last| last.starts_with('-'))
        {
            ("matches only this exact text".to_owned(), format!("write `{pattern} *`"), format!("{pattern} *"))
        } else if ["read", "edit"].contains(&name) && (pattern.starts_with('/') || pattern.starts_with("./")) {
            (
                "never matches: paths are compared in relative form, with no `./`".to_owned(),
                "start the pattern with a name or with `*/`".to_owned(),
                pattern.trim_start_matches("./").to_owned(),
            )
        } else {
            continue;
        };
        let is_lost = settings.judge(meant.unwrap_or(name), &example.replace('*', "example")).gate == Gate::Allow;
        project.ignored(rule, &reason, is_lost, Remedy::advice(advice));
    }
}
