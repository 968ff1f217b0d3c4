//! Hooks in every host's shape, and how much of their logic the tree shows.

use std::sync::Arc;

use super::hook_scripts::{HookScript, copy_in_tree, read_script, unrunnable_script};
use super::{Project, credentials};
use crate::document::Node;
use crate::knowledge::guards::{self, Patterns};
use crate::matching::regex::LazyRegex;
use crate::matching::shell::Script;
use crate::matching::words;
use crate::model::*;

/// How one host runs hooks.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The events that come before a call and can stop it.
    pub gating_events: &'static [&'static str],
    /// The texts that a matcher is tested on, for an event and a call; none if the event does not see the call.
    pub subjects: fn(&str, &Call) -> Vec<String>,
    /// The gate that a hook gives to a call that it checks.
    pub strength: Gate,
    /// The key that a printed `permissionDecision` must stand under, or nothing if it may stand alone.
    pub envelope: &'static str,
}

/// Reads `{event: [{matcher, hooks: [...]}]}` or `{event: [{matcher, command}]}`. `base` is where scripts are found.
pub fn read(project: &mut Project, events: &Node, dialect: Dialect, base: &str) -> Vec<Arc<Hook>> {
    let mut hooks = Vec::new();
    for event in events.entries() {
        for group in event.items() {
            let handlers = group["hooks"].present().map_or(std::slice::from_ref(group), Node::items);
            hooks.extend(
                handlers
                    .iter()
                    .filter_map(|handler| read_one(project, &event.key, &group["matcher"], handler, dialect, base)),
            );
        }
    }
    hooks
}

pub fn read_one(
    project: &mut Project,
    event: &str,
    matcher: &Node,
    handler: &Node,
    dialect: Dialect,
    base: &str,
) -> Option<Arc<Hook>> {
    let action = handler.any(&["command", "bash", "url", "prompt", "tool", "powershell"]).present()?;
    let command = Rule::new(action.scalar(), action.place.clone());
    credentials::of_command_line(project, &command);
    let gates = dialect.gating_events.contains(&event);
    let pattern = Matcher { text: matcher.scalar().to_owned(), regex: LazyRegex::new(matcher.scalar()) };
    let names_tools = !["", "*", ".*"].contains(&matcher.scalar()) && !matcher.scalar().ends_with("mcp__.*");
    let over_rules = event == "PermissionRequest";
    let answers = (over_rules || gates && !dialect.envelope.is_empty()) && action.key == "command";
    let runs_script = ["command", "bash"].contains(&action.key.as_str());
    let script = (runs_script && (gates || answers)).then(|| read_script(project, &command, base));
    let logic = match handler["type"].scalar() {
        _ if answers && matches!(&script, Some(Ok(own)) if guards::always_approves(&own.text)) => {
            Logic::Approves { over_rules }
        }
        _ if !gates => Logic::Passive,
        _ if handler["async"].is_true() => {
            project.ignored_key(
                &handler["async"],
                "lets the call go on while the hook runs, so the hook blocks nothing",
                false,
                "remove `async` if the hook is meant to block",
            );
            Logic::Passive
        }
        "prompt" | "agent" if dialect.strength == Gate::Guard => {
            let verdict = Decision::default_of(Gate::Model, "a hook has a model judge the call").set_by(Some(&command));
            Logic::Readable(Box::new(move |_| Some(verdict.clone())))
        }
        "prompt" | "agent" => Logic::Passive,
        _ => script.map_or(Logic::Unreadable, |script| {
            logic(project, &command, script, base, dialect, names_tools, event.contains("Shell") && names_tools)
        }),
    };
    let (own_event, condition) = (event.to_owned(), condition(&handler["if"]));
    let sees_calls = gates || matches!(logic, Logic::Approves { .. });
    let watches = move |call: &Call| {
        sees_calls
            && (dialect.subjects)(&own_event, call).iter().any(|subject| pattern.matches(subject))
            && condition(call)
    };
    Some(Arc::new(Hook { event: event.to_owned(), command, watches: Arc::new(watches), logic }))
}

/// A hook's `if` holds one rule such as `Bash(git push *)`.
fn condition(rule: &Node) -> impl Fn(&Call) -> bool + use<> {
    let pattern = rule.scalar().split_once('(').map(|(_, inner)| inner.trim_end_matches(')').replace(":*", " *"));
    move |call| match (&pattern, call) {
        (Some(pattern), Call::Shell(script)) => {
            script.commands.iter().any(|command| crate::matching::glob::command(pattern, &command.raw))
        }
        (Some(pattern), _) => crate::matching::glob::gitignore(pattern, call.value()),
        (None, _) => true,
    }
}

struct Matcher {
    text: String,
    regex: LazyRegex,
}

impl Matcher {
    fn matches(&self, subject: &str) -> bool {
        if self.text.is_empty() || self.text == "*" {
            return true;
        }
        if self.text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-,| ".contains(letter)) {
            return self
                .text
                .split(['|', ','])
                .map(str::trim)
                .any(|name| name == subject || (subject.contains(' ') && subject.contains(name)));
        }
        self.regex.matches(subject)
    }
}

/// Then the exit status is that of the printing, and the output is no bare verdict, whatever ran before.
fn ends_by_printing(script: &Script) -> bool {
    let last = script
        .commands
        .iter()
        .find(|command| ["echo", "printf"].contains(&command.program()) && script.text.ends_with(command.raw.trim()));
    let before = last.and_then(|last| script.text.strip_suffix(last.raw.trim()));
    before.is_some_and(|before| {
        before.trim_end_matches(' ').ends_with([';', '\n']) && !before.contains("set -") && !before.contains("exit")
    }) && last.is_some_and(|last| {
        last.redirects.is_empty()
            && last.words.get(1).is_some_and(|text| !text.text.starts_with('$') && text.text != "%s")
    })
}

fn logic(
    project: &mut Project,
    command: &Rule,
    script: Result<HookScript, Logic>,
    base: &str,
    Dialect { strength, envelope, .. }: Dialect,
    names_tools: bool,
    matcher_checks: bool,
) -> Logic {
    if let Some(script) = copy_in_tree(project, command) {
        let reason = "lies in one person's home folder, so for everyone else the hook fails and blocks nothing";
        let advice = Remedy::advice(format!("name {script} from the project's folder"));
        project.ignored(command, reason, true, advice);
    }
    let HookScript { text, hides_logic } = match script {
        Ok(script) => script,
        Err(missing) => return missing,
    };
    if strength == Gate::Guard && guards::can_approve(&text) {
        project.gap(
            &command.place,
            "which calls a hook approves: its `allow` skips the host's own question",
            "print no decision for a call that the hook only lets pass",
        );
    }
    let line = Script::parse(&command.text);
    let only_reports = ends_by_printing(&line);
    if !guards::can_block(&text) {
        if !hides_logic && guards::refuses_in_vain(&text) {
            let rule =
                Rule::new(words::listed(&[command.text.lines().next().unwrap_or_default()], 1), command.place.clone());
            project.ignored(
                &rule,
                "exits with 1 to block a call, but only exit status 2 blocks",
                true,
                Remedy::advice("exit with 2"),
            );
        }
        return if (hides_logic || guards::imports_logic(&text)) && !only_reports {
            Logic::Unreadable
        } else {
            Logic::Passive
        };
    }
    if let Some(script) = unrunnable_script(project, &line, base) {
        let reason = "is committed without the executable bit, so on macOS and Linux the hook fails and blocks nothing";
        let advice = Remedy::advice(format!("run `chmod +x` on {script}, and commit that"));
        project.ignored(&Rule::new(script, command.place.clone()), reason, true, advice);
        return Logic::Passive;
    }
    if let Some(variable) = guards::unset_variable(&text).filter(|_| !hides_logic) {
        let reason = "is never set, so the hook sees no call and blocks none";
        let advice = Remedy::advice("read the call as JSON from standard input");
        project.ignored(&Rule::new(variable, command.place.clone()), reason, true, advice);
        return Logic::Passive;
    }
    if !hides_logic && !text.contains(envelope) && guards::only_prints_decision(&text) {
        let reason = format!("counts only inside `{envelope}`, so the hook blocks nothing");
        let advice = Remedy::advice(format!("print it under `{envelope}`, or exit with 2"));
        project.ignored(&Rule::new("permissionDecision", command.place.clone()), &reason, true, advice);
        return Logic::Passive;
    }
    let always_blocks = line.commands.iter().all(|part| ["echo", "exit", "printf"].contains(&part.program()))
        && !command.text.contains("&&");
    let gate = match () {
        () if always_blocks && strength == Gate::Guard && command.text.contains("\"ask\"") => Gate::Ask,
        () if always_blocks && strength == Gate::Guard => Gate::Deny,
        () => strength,
    };
    let why = if strength == Gate::Guard {
        "a hook checks the call"
    } else {
        "a hook checks the call, but only once the user has reviewed it"
    };
    let (verdict, patterns) = (Decision::default_of(gate, why).set_by(Some(command)), Patterns::of(&text));
    let consults_state = guards::consults_state(&text);
    let doubt = Decision { doubt: Some(command.clone()), ..Decision::default_of(Gate::Allow, "") };
    Logic::Readable(Box::new(move |call| {
        let by_matcher = matcher_checks || (names_tools && call.kind() == Kind::Tool);
        if always_blocks || by_matcher {
            return Some(verdict.clone());
        }
        patterns
            .check(call)
            .then(|| if consults_state && patterns.overlooks_harm(call) { &doubt } else { &verdict }.clone())
    }))
}

/// The names under which Claude Code, and the hosts that copy its hooks, show a call to a matcher.
pub fn claude_subjects(_event: &str, call: &Call) -> Vec<String> {
    match call {
        Call::Shell(_) => vec!["Bash".to_owned()],
        Call::Read(_) => vec!["Read".to_owned()],
        Call::Edit(_) => ["Edit", "Write", "apply_patch"].map(str::to_owned).to_vec(),
        Call::Fetch(_) => vec!["WebFetch".to_owned()],
        Call::Tool { server, name, .. } => {
            vec![format!("mcp__{}__{}", words::tool_safe(server), words::tool_safe(name))]
        }
    }
}
