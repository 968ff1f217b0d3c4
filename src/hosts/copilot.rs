//! GitHub Copilot's CLI and its cloud agent.

use std::sync::Arc;

use super::rule_list::RuleList;
use super::{Flags, call_syntax, declared_servers};
use crate::model::*;
use crate::project::hooks::{self, Dialect};
use crate::project::{Project, rules_in};
use crate::rules;

const HOOKS: Dialect = Dialect {
    gating_events: &["preToolUse", "PreToolUse"],
    subjects: hook_subjects,
    strength: Gate::Guard,
    envelope: "",
};

fn hook_subjects(event: &str, call: &Call) -> Vec<String> {
    hooks::claude_subjects(event, call).into_iter().flat_map(|name| [name.to_lowercase(), name]).collect()
}

/// The hooks that every Copilot surface runs.
pub fn hooks(project: &mut Project) -> Vec<Arc<Hook>> {
    let mut paths = project.under(".github/hooks", &[".json"]);
    paths.extend([".github/copilot/settings.json", ".github/copilot/settings.local.json"].map(str::to_owned));
    let files: Vec<_> = paths.iter().filter_map(|path| project.node(path)).collect();
    files.iter().flat_map(|file| hooks::read(project, &file["hooks"], HOOKS, "")).collect()
}

pub fn read_cli(project: &mut Project, host: &'static rules::Host) {
    let mut list = RuleList::new(project, host);
    let saved = project.node("~/.copilot/permissions-config.json").unwrap_or_default();
    for approval in saved["locations"][&project.folders().project]["tool_approvals"].items() {
        let rule = Rule::of(&approval["kind"]);
        match approval["kind"].scalar() {
            "commands" => rules_in(&approval["commandIdentifiers"])
                .iter()
                .for_each(|name| list.add(Gate::Allow, name, command(&name.text))),
            "write" => list.add(Gate::Allow, &rule, Target::any(Kind::Edit)),
            "mcp" => list.add(
                Gate::Allow,
                &rule,
                Target::tool(approval["serverName"].scalar(), approval["toolName"].text().unwrap_or("*")),
            ),
            _ => {}
        }
    }
    let agent = assemble(project, host, list);
    project.add(agent);
}

/// `copilot -p`.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: &Flags) -> Agent {
    let mut list = RuleList::new(project, host);
    list.headless = true;
    if let Some(flag) = flags.find(&["--allow-all-tools", "--allow-all", "--yolo"]) {
        list.fall_back("shell edit fetch tool", &Decision::by(Gate::Allow, flag));
    }
    for (option, gate) in [("--allow-tool", Gate::Allow), ("--deny-tool", Gate::Deny)] {
        for rule in flags.list(&[option]) {
            let target = match call_syntax(&rule) {
                Some(("shell", pattern)) => pattern.map_or(Target::any(Kind::Shell), command),
                Some(("write", path)) => Target::new(Kind::Edit, path.unwrap_or("*")),
                Some(("read", path)) => Target::new(Kind::Read, path.unwrap_or("*")),
                Some(("url", host)) => Target::new(Kind::Fetch, host.unwrap_or("*")),
                Some((server, tool)) => Target::tool(server, tool.unwrap_or("*")),
                None => continue,
            };
            list.add(gate, &rule, target);
        }
    }
    list.adviser = Some(Arc::new(|need| {
        (!need.is_whole_shell()).then(|| Remedy::advice(format!("add a `--deny-tool` for `{}`", need.call.subject())))
    }));
    assemble(project, host, list)
}

fn command(pattern: &str) -> Target {
    Target::new(Kind::Shell, format!("{} *", pattern.trim_end_matches(":*")))
}

fn assemble(project: &mut Project, host: &'static rules::Host, list: RuleList) -> Agent {
    Agent { servers: declared_servers(project, host).0, hooks: hooks(project), ..project.agent(host, Arc::new(list)) }
}

pub fn read_cloud(project: &mut Project, host: &'static rules::Host) {
    project.has_user = false;
    let mut list = RuleList::new(project, host);
    list.fall_back(
        "shell",
        &Decision::default_of(Gate::Allow, "commands run unasked, behind a firewall").within(Some(Sandbox::WORKSPACE)),
    );
    let mut agent = assemble(project, host, list);
    (agent.role, agent.credentials) = (Role::Job, Arc::default());
    agent.job = Some(Arc::new(Job { writable: Some(Vec::new()), ..Job::default() }));
    project.gap(
        &agent.place,
        "the Copilot cloud agent's servers, firewall and secrets",
        "review them in the repository's settings",
    );
    project.add(agent);
}
