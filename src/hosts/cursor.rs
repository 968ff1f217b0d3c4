//! Cursor's editor and its CLI, which read different rule files.

use std::sync::Arc;

use super::rule_list::RuleList;
use super::{Flags, call_syntax, declared_servers};
use crate::document::{Node, Syntax};
use crate::matching::glob;
use crate::model::*;
use crate::project::hooks::{self, Dialect};
use crate::project::{Project, rules_in};
use crate::rules;

const HOOKS: Dialect = Dialect {
    gating_events: &["preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"],
    subjects: hook_subjects,
    strength: Gate::Guard,
    envelope: "",
};

fn hook_subjects(event: &str, call: &Call) -> Vec<String> {
    vec![match (event, call) {
        ("beforeShellExecution", Call::Shell(script)) => script.text.clone(),
        ("preToolUse", Call::Shell(_)) => "Shell".to_owned(),
        ("preToolUse" | "beforeMCPExecution", Call::Tool { name, .. }) => format!("MCP:{name}"),
        ("preToolUse" | "beforeReadFile", Call::Read(_)) => "Read".to_owned(),
        ("preToolUse", Call::Edit(_)) => "Write".to_owned(),
        _ => return Vec::new(),
    }]
}

pub fn read_editor(project: &mut Project, host: &'static rules::Host) {
    let mut list = RuleList::new(project, host);
    let mut sandbox = Node::default();
    for path in ["~/.cursor/sandbox.json", ".cursor/sandbox.json"] {
        sandbox.merge(&project.node(path).unwrap_or_default());
    }
    if sandbox["type"].scalar() != "insecure_none" {
        let open_network =
            Some(sandbox.at("networkPolicy/default")).filter(|policy| policy.scalar() == "allow").map(Rule::of);
        let confined = Sandbox {
            network: open_network.is_some(),
            writes_workspace: sandbox["type"].scalar() != "workspace_readonly",
        };
        list.fall_back(
            "shell",
            &Decision::default_of(Gate::Allow, "commands run unasked in the sandbox")
                .set_by(open_network.as_ref())
                .within(Some(confined)),
        );
    }
    let files = add_allowlists(project, &mut list);
    let hooks_file = project.path(".cursor/hooks.json");
    list.adviser = Some(Arc::new(move |need| match need.call {
        Call::Tool { name, .. } if need.decision.rule.is_none() => {
            let hook = serde_json::json!({"matcher": format!("^MCP:{name}$"), "command": "exit 2", "failClosed": true});
            let edits =
                [Edit::set(&hooks_file, &["version"], 1), Edit::append(&hooks_file, &["hooks", "preToolUse"], hook)];
            Some(Remedy::new(
                "use Allowlist mode, or block the tool with a `preToolUse` hook: the editor has no ask or deny list",
                edits,
            ))
        }
        _ if need.decision.rule.is_none() => {
            Some(Remedy::advice("add a hook that blocks it: the editor has no ask or deny list"))
        }
        _ => None,
    }));
    let mut agent = assemble(project, host, list);
    agent.folders = rules_in(&sandbox["additionalReadwritePaths"]);
    for file in &files {
        project.ignored_key(
            file.at("autoRun/block_instructions"),
            "is advice to a reviewing model; allowlisted and sandboxed calls never reach it",
            false,
            "block the calls with a hook",
        );
        for key in file
            .entries()
            .iter()
            .filter(|key| ["deny", "block"].iter().any(|word| key.key.to_lowercase().contains(word)))
        {
            project.ignored_key(
                key,
                "is ignored: this file can only grant",
                true,
                "block the calls with a hook, or in .cursor/cli.json for the CLI",
            );
        }
    }
    let mut children = Vec::new();
    for path in project.under(".cursor/agents", &[".md"]) {
        let Some((mut child, header)) = project.sub_agent(&agent, &path) else { continue };
        let rule = Rule::of(&header["readonly"]);
        let drops = [Kind::Edit, Kind::Shell].map(|kind| (Target::any(kind), rule.clone())).to_vec();
        child.filter = header["readonly"].is_true().then_some(Filter { rule, keeps: None, drops });
        project.ignored_key(
            &header["tools"],
            "is not a field of a Cursor sub-agent, so this one has every tool",
            child.filter.is_none(),
            "set `readonly: true`",
        );
        children.push(child);
    }
    project.add_family(agent, children);
}

pub fn read_cli(project: &mut Project, host: &'static rules::Host) {
    let agent = start(project, host, None);
    project.add(agent);
}

/// With `flags`, nobody is at the keyboard.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: Option<&Flags>) -> Agent {
    let mut list = RuleList::new(project, host);
    list.headless = flags.is_some();
    let mut load = |path| {
        project
            .config(path, Syntax::Json, "the CLI does not load its rules")
            .filter(|config| config.is_valid)
            .map(|config| config.root)
            .unwrap_or_default()
    };
    let (user, own) = (load("~/.cursor/cli-config.json"), load(".cursor/cli.json"));
    for key in own
        .entries()
        .iter()
        .chain(own["permissions"].entries())
        .filter(|key| !["permissions", "allow", "deny", "version", "$schema"].contains(&key.key.as_str()))
    {
        let protects = ["block", "deny", "denied", "forbid"].iter().any(|word| key.key.to_lowercase().contains(word));
        project.ignored_key(
            key,
            "has no effect: only `permissions.allow` and `permissions.deny` count in this file",
            protects,
            "use permissions.deny, or remove it",
        );
    }
    // The project's lists replace the user's.
    let permissions = own["permissions"].present().unwrap_or(&user["permissions"]);
    for (key, gate) in [("allow", Gate::Allow), ("deny", Gate::Deny)] {
        rules_in(&permissions[key]).iter().for_each(|rule| add_token(project, &mut list, gate, rule));
    }
    add_allowlists(project, &mut list);
    let forced = flags.and_then(|flags| flags.find(&["--force", "-f", "--yolo"]).cloned());
    if let Some(rule) =
        forced.or_else(|| (user["approvalMode"].scalar() == "unrestricted").then(|| Rule::of(&user["approvalMode"])))
    {
        list.fall_back("shell edit fetch tool", &Decision::by(Gate::Allow, &rule));
    }
    let file = project.path(".cursor/cli.json");
    list.adviser = Some(Arc::new(move |need| {
        let token = match need.call {
            Call::Read(_) => format!("Read({})", need.scope),
            Call::Edit(_) if !need.scope.is_empty() => format!("Write({})", need.scope),
            Call::Tool { server, name, .. } if need.gate == Gate::Deny => format!("Mcp({server}:{name})"),
            Call::Shell(_) if need.gate == Gate::Deny && !need.is_whole_shell() => format!("Shell({})", need.scope),
            _ => return None,
        };
        Some(Remedy::new(
            format!("add `{token}` to permissions.deny"),
            [Edit::append(&file, &["permissions", "deny"], token)],
        ))
    }));
    assemble(project, host, list)
}

fn add_token(project: &mut Project, list: &mut RuleList, gate: Gate, rule: &Rule) {
    match call_syntax(rule) {
        Some(("Shell", Some(pattern))) if pattern.ends_with(":*") && pattern.contains(' ') => project.ignored(
            rule,
            "matches nothing: `:*` may follow only a one-word command",
            gate == Gate::Deny,
            Remedy::advice("leave out `:*` in the deny rules; in an allow rule, that would open the command"),
        ),
        Some(("Shell", Some(pattern))) => list.add(gate, rule, command(pattern)),
        Some((tool @ ("Read" | "Write"), Some(pattern))) => {
            let (kind, own) = (if tool == "Read" { Kind::Read } else { Kind::Edit }, pattern.to_owned());
            list.add_tested(gate, rule, Target::new(kind, pattern), move |path| {
                glob::star(&own, path) || glob::star(&own, &format!("/{path}"))
            });
        }
        Some(("WebFetch", Some(host))) => list.add(gate, rule, Target::new(Kind::Fetch, host)),
        Some(("Mcp", Some(pattern))) if pattern.contains(':') => add_tool(list, gate, rule, pattern),
        _ => project.ignored(
            rule,
            "is not a token that the CLI knows, so it never matches",
            gate == Gate::Deny,
            Remedy::advice("write `Shell(...)`, `Read(...)`, `Write(...)`, `WebFetch(...)` or `Mcp(server:tool)`"),
        ),
    }
}

/// A prefix of whole words, or `program:glob` over the arguments.
fn command(entry: &str) -> Target {
    Target::new(
        Kind::Shell,
        match entry.split_once(':').filter(|(program, _)| !program.contains(' ')) {
            Some((program, arguments)) => format!("{program} {arguments}").trim_end().to_owned(),
            None if entry.ends_with('*') => entry.to_owned(),
            None => format!("{entry} *"),
        },
    )
}

fn add_tool(list: &mut RuleList, gate: Gate, rule: &Rule, entry: &str) {
    let (server, tool) = entry.split_once(':').unwrap_or_default();
    let pattern = tool.to_owned();
    list.add_tested(gate, rule, Target::tool(server, tool), move |name| glob::wildcard_any_case(&pattern, name));
}

fn add_allowlists(project: &mut Project, list: &mut RuleList) -> Vec<Node> {
    let files: Vec<Node> = ["~/.cursor/permissions.json", ".cursor/permissions.json"]
        .iter()
        .filter_map(|path| project.node(path))
        .collect();
    for file in &files {
        rules_in(&file["terminalAllowlist"]).iter().for_each(|rule| list.add(Gate::Allow, rule, command(&rule.text)));
        for rule in rules_in(&file["mcpAllowlist"]) {
            match rule.text.contains(':') {
                true => add_tool(list, Gate::Allow, &rule, &rule.text),
                false => project.ignored(&rule, "is ignored: an entry is `server:tool`", false, Remedy::remove(&rule)),
            }
        }
    }
    files
}

fn assemble(project: &mut Project, host: &'static rules::Host, list: RuleList) -> Agent {
    let mut agent = Agent { servers: declared_servers(project, host).0, ..project.agent(host, Arc::new(list)) };
    for file in ["~/.cursor/hooks.json", ".cursor/hooks.json"].map(|path| project.node(path).unwrap_or_default()) {
        agent.hooks.extend(hooks::read(project, &file["hooks"], HOOKS, ""));
    }
    agent
}
