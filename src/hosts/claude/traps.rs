//! Settings that look as if they did something, and do not.

use super::permission::Permission;
use super::settings::Settings;
use crate::document::Node;
use crate::hosts::call_syntax;
use crate::knowledge::{commands, secrets};
use crate::matching::{url, words};
use crate::model::*;
use crate::project::{Project, credentials, hook_scripts, rules_in};
use crate::rules::claude_code::*;
use crate::rules::names::SENSITIVE_PATHS;

pub fn report(project: &mut Project, file: &Node, settings: &Settings) {
    for (key, meant) in MISPLACED_KEYS.pairs() {
        let protects = (meant.contains("deny") || meant.contains("ask")) && !file[key].children().is_empty();
        project.ignored_key(
            &file[key],
            "is not a setting that claude-code reads here",
            protects,
            &format!("move it to {meant}"),
        );
    }
    for key in file["permissions"]
        .entries()
        .iter()
        .filter(|key| !PERMISSION_KEYS.has(&key.key) && !key.key.starts_with(['_', '/', '$']))
    {
        let protects = ["den", "block", "disallow", "ask", "confirm", "forbid", "approval"]
            .iter()
            .any(|sign| key.key.to_lowercase().contains(sign));
        let meant = words::closest(&key.key, PERMISSION_KEYS.iter()).unwrap_or(if protects { "deny" } else { "allow" });
        project.ignored_key(key, "is not a key of `permissions`", protects, &format!("use permissions.{meant}"));
    }
    let mode = file.at("permissions/defaultMode");
    if mode.scalar() == "bypassPermissions" && !mode.place.is_user_level() {
        let rule = Rule::of(mode);
        let reason =
            "is ignored in a project's file by current releases; up to 2.1.240 it turned off every prompt for everyone";
        project.ignored(
            &rule,
            reason,
            true,
            Remedy::new("set it to `default`", [Edit::Replace(mode.place.clone(), "\"default\"".to_owned())]),
        );
    }
    for (list, gate) in [("allow", Gate::Allow), ("ask", Gate::Ask), ("deny", Gate::Deny)] {
        for rule in rules_in(&file["permissions"][list]) {
            credentials::of_command_line(project, &rule);
            report_rule(project, &rule, gate, settings);
        }
    }
    file["hooks"].entries().iter().for_each(|event| report_event(project, event));
    for matcher in file.at("hooks/PreToolUse").items().iter().map(|group| &group["matcher"]) {
        let text = matcher.scalar();
        let is_server = text.starts_with("mcp__") && text.matches("__").count() == 1 && !text.contains(['*', '|', '.']);
        let tool = text.split('(').next().unwrap_or_default();
        let known =
            TOOLS.iter().find(|known| known.eq_ignore_ascii_case(tool) && *known != text && !text.contains('|'));
        if let Some(meant) = known
            .map(str::to_owned)
            .or_else(|| is_server.then(|| if text == "mcp__" { "mcp__.*".to_owned() } else { format!("{text}__.*") }))
        {
            let rule = Rule::new(text, matcher.place.clone());
            let condition = if text.contains('(') { ", and give the rule as the hook's `if`" } else { "" };
            project.ignored(
                &rule,
                "matches no tool's name, so the hook never runs",
                true,
                Remedy::advice(format!("write `{meant}`{condition}")),
            );
        }
    }
}

/// Releases add events, so only a name that cannot be one is reported.
fn report_event(project: &mut Project, event: &Node) {
    let name = words::split(&event.key);
    let precedes_call =
        name.first().is_some_and(|first| ["pre", "before"].contains(&first.as_str())) && CALL_WORDS.has_any(&name);
    let is_misspelt = event.key.starts_with(char::is_lowercase) || precedes_call && !HOOK_EVENTS.has(&event.key);
    if is_misspelt && !event.children().is_empty() {
        let protects = precedes_call && hook_scripts::may_block(project, event);
        let known = HOOK_EVENTS.iter().find(|known| words::split(known) == name);
        let advice = match known.or(precedes_call.then_some("PreToolUse")) {
            Some(meant) => format!("put it under `{meant}`, as an entry with a `hooks` list"),
            None => "put it under one of the host's events".to_owned(),
        };
        project.ignored_key(event, "is not an event of claude-code, so its hooks never run", protects, &advice);
    }
}

/// Files that people write for the host, and that it never opens.
pub fn report_stray_files(project: &mut Project) {
    for (path, meant) in STRAY_FILES.pairs() {
        let Some(file) = project.source(path) else { continue };
        credentials::scan_text(project, &file.whole());
        let guards = file.text.contains("PreToolUse")
            && !project.glance(".claude/settings.json").at("hooks/PreToolUse").exists();
        // A list of bulky folders only saves context.
        let hides = |line: &str| {
            !line.starts_with('#') && (SENSITIVE_PATHS.has_any(&words::split(line)) || secrets::is_secret_name(line))
        };
        let protects = guards || !path.ends_with(".json") && file.text.lines().any(hides);
        let advice = Remedy::advice(format!("move what it holds to {meant}"));
        project.ignored(&Rule::new(path, file.top()), "is not a file that claude-code loads", protects, advice);
    }
}

fn report_rule(project: &mut Project, rule: &Rule, gate: Gate, settings: &Settings) {
    let Some((reason, meant)) = flaw(rule, gate) else {
        return report_dead_grant(project, rule, gate, settings);
    };
    let intended =
        meant.as_ref().and_then(|meant| Permission::parse(&Rule::new(meant, rule.place.clone()), gate, "")?.target());
    // A question in place of a refusal still protects.
    let is_lost =
        gate != Gate::Allow && intended.is_some_and(|target| settings.decide(&target.example()).gate < Gate::Ask);
    let is_there = |meant: &String| settings.permissions().any(|other| other.gate == gate && other.rule.text == *meant);
    let remedy = match meant {
        Some(meant) if is_there(&meant) => Remedy::remove(rule),
        Some(meant) if gate != Gate::Allow => Remedy::rewrite(rule, &meant),
        // Repairing a grant would open something, which is for a person to decide.
        Some(meant) => Remedy::advice(format!("remove it, or write `{meant}`")),
        None => Remedy::advice("repair or remove it"),
    };
    project.ignored(rule, reason, is_lost, remedy);
}

fn report_dead_grant(project: &mut Project, rule: &Rule, gate: Gate, settings: &Settings) {
    let Some(grant) = Permission::parse(rule, gate, "").filter(|_| gate == Gate::Allow) else { return };
    let covers = |other: &&Permission| match (&other.specifier, &grant.specifier) {
        (None, _) => {
            other.covers(&grant.tool)
                || (other.tool.starts_with("mcp__") && grant.tool.starts_with(&format!("{}__", other.tool)))
        }
        (Some(wide), Some(narrow)) => other.tool == grant.tool && (wide == narrow || other.matches_command(narrow)),
        (Some(_), None) => false,
    };
    let texts = [grant.specifier.as_deref().unwrap_or_default(), &grant.tool];
    if let Some(stricter) = settings.deny.fitting(&texts).chain(settings.ask.fitting(&texts)).find(covers) {
        project.ignored(
            rule,
            &format!("grants nothing: `{}` in permissions.{} always wins", stricter.rule.text, stricter.gate),
            false,
            Remedy::remove(rule),
        );
    }
}

/// Why a rule does not match what it is meant to, and the rule that would.
fn flaw(rule: &Rule, gate: Gate) -> Option<(&'static str, Option<String>)> {
    let text = rule.text.as_str();
    let Some((tool, specifier)) = call_syntax(rule) else {
        return Some(("is malformed, so it is skipped", (!text.contains(')')).then(|| format!("{text})"))));
    };
    let with = |tool: &str, specifier: &str| Some(format!("{tool}({specifier})"));
    let meant_tool =
        TOOLS.iter().find(|known| known.eq_ignore_ascii_case(tool.trim())).or_else(|| MISNAMED_TOOLS.value_of(tool));
    match (tool, specifier) {
        _ if meant_tool.is_some_and(|meant| meant != tool) => {
            Some(("names no tool", Some(text.replacen(tool, meant_tool?, 1))))
        }
        (_, Some("")) => Some(("is empty, so it is skipped", None)),
        (_, Some(inner)) if tool.starts_with("mcp__") => {
            let is_tool_name = tool.matches("__").count() == 1
                && inner.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
            Some((
                "is skipped: a rule for an MCP tool takes no parentheses",
                Some(if is_tool_name { format!("{tool}__{inner}") } else { tool.to_owned() }),
            ))
        }
        (_, None) if tool.starts_with("mcp__") && tool.ends_with(":*") => {
            Some(("matches no tool: `:*` is for commands", Some(tool.replace(":*", ""))))
        }
        (_, None) if tool.starts_with("mcp_") && !tool.starts_with("mcp__") => Some((
            "matches no tool: the parts are joined by two underscores",
            tool[4..].split_once('_').map(|(server, name)| format!("mcp__{server}__{name}")),
        )),
        (_, None) if Permission::parse(rule, gate, "").is_none() => {
            Some(("is skipped: an allow rule needs a tool's or a server's name", None))
        }
        (_, None)
            if gate != Gate::Allow
                && tool.contains(' ')
                && !commands::routes_of_program(tool.split(' ').next()?).is_empty() =>
        {
            Some(("names no tool", with("Bash", &format!("{} *", tool.trim_end_matches(['*', ' ', ':'])))))
        }
        ("Write" | "MultiEdit" | "NotebookEdit", Some(path)) if path != "*" => {
            Some(("is never consulted: only `Edit` rules take a path", with("Edit", path)))
        }
        ("Glob" | "Grep", Some(path)) if gate != Gate::Allow && path != "*" => {
            Some(("is never consulted: only `Read` rules take a path", with("Read", path)))
        }
        ("Read" | "Edit", Some(path)) if gate != Gate::Allow => {
            path_flaw(path).map(|(reason, meant)| (reason, meant.and_then(|meant| with(tool, &meant))))
        }
        ("WebFetch", Some(address))
            if address != "*" && (!address.starts_with("domain:") || address.contains("://")) =>
        {
            Some((
                "matches nothing: the form is `domain:` and a host",
                with(tool, &format!("domain:{}", url::host_of(address.trim_start_matches("domain:")))),
            ))
        }
        ("Bash", Some(pattern)) => command_flaw(pattern, gate).map(|(reason, meant)| (reason, with(tool, &meant))),
        _ => None,
    }
}

fn path_flaw(path: &str) -> Option<(&'static str, Option<String>)> {
    if let Some(rest) = ["$HOME/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home)) {
        Some(("matches nothing: variables are not expanded", Some(format!("~/{rest}"))))
    } else if ["/etc/", "/home/", "/Users/", "/root/", "/var/", "/private/"].iter().any(|top| path.starts_with(top)) {
        Some(("is relative to the project: an absolute path starts with `//`", Some(format!("/{path}"))))
    } else if let Some(rest) = path.strip_prefix("//.") {
        Some(("names a file at the top of the disk: one `/` is the project", Some(format!("/.{rest}"))))
    } else {
        (path.contains('{') && path.contains(',')).then_some(("matches nothing: braces are not expanded", None))
    }
}

fn command_flaw(pattern: &str, gate: Gate) -> Option<(&'static str, String)> {
    if let Some(command) = pattern.strip_prefix("command:").filter(|rest| *rest != "*") {
        Some(("matches nothing: the command itself is the pattern", command.to_owned()))
    } else if pattern.trim() != pattern && !pattern.contains('\n') {
        Some(("matches nothing: the spaces count", pattern.trim().to_owned()))
    } else if let Some(prefix) = pattern.strip_suffix(" :*") {
        Some(("misses every ordinary command: there is a space before `:*`", format!("{prefix} *")))
    } else if gate != Gate::Allow && SQL_STARTS.iter().any(|start| pattern.starts_with(start)) {
        let statement = pattern.trim_end_matches(['*', ':', ' ']);
        Some(("matches no query: a command starts with its program, not with SQL", format!("*{statement}*")))
    } else if pattern.contains(":* ") && !pattern.contains(" run ") {
        Some(("matches nothing: `:*` is special only at the end", pattern.replace(":* ", " * ")))
    } else if gate != Gate::Allow && !pattern.contains('*') && commands::needs_more_words(pattern) {
        Some(("matches only this exact text, with no further argument", format!("{pattern} *")))
    } else {
        None
    }
}
