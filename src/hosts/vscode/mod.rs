//! VS Code with GitHub Copilot.

mod decide;

use std::sync::Arc;

use decide::{Harness, Harnesses, TERMINAL_RULES, TerminalRule};

use crate::document::Node;
use crate::model::*;
use crate::project::{Project, credentials, names_in, servers};
use crate::rules::{self, vscode::*};

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let mut user = Node::default();
    USER_SETTINGS
        .iter()
        .filter_map(|path| project.node(path))
        .filter(Node::is_map)
        .collect::<Vec<_>>()
        .iter()
        .for_each(|file| user.merge(file));
    let mut all_servers = super::declared_servers(project, host).0;
    // A dev container's settings become the user's own inside it.
    for container in credentials::dev_containers(project) {
        user.merge(container.at("customizations/vscode/settings"));
        servers::read_into(&mut all_servers, project, host, container.at("customizations/vscode/mcp/servers"));
    }
    let workspace = project.node(".vscode/settings.json").filter(Node::is_map).unwrap_or_default();
    let declared = project.node(".vscode/mcp.json").unwrap_or_default();
    super::report_wrong_root(project, host, &declared, "servers");
    for servers in [workspace.at("mcp/servers"), &declared["servers"]] {
        servers::read_into(&mut all_servers, project, host, servers);
    }
    let mut both = user.clone();
    both.merge(&workspace);
    let on = |node: &Node, values: &[&str]| values.contains(&node.scalar()).then(|| Rule::of(node));
    let global = on(&user["chat.tools.global.autoApprove"], &["true"]);
    let configuration = &both["chat.defaultConfiguration"];
    let copilot_level =
        on(&configuration["approvals"], &["allowAll"]).or_else(|| on(&configuration["mode"], &["autopilot"]));
    let copilot = Harness { approves_all: global.clone().or(copilot_level), ..harness(project, user) };
    let local = Harness {
        approves_all: on(&both["chat.permissions.default"], &["autoApprove", "autopilot"]).or(global),
        is_local: true,
        scripts: if both["chat.tools.terminal.autoApproveWorkspaceNpmScripts"].is_false() {
            Vec::new()
        } else {
            script_names(project)
        },
        sandboxed_servers: declared["servers"]
            .entries()
            .iter()
            .filter_map(|server| Some((server.key.clone(), on(&server["sandboxEnabled"], &["true"])?)))
            .collect(),
        ..harness(project, both.clone())
    };
    report_traps(project, &workspace, &local);
    let gatekeeper = Harnesses { copilot, local, settings_file: project.path(".vscode/settings.json") };
    let mut agent = Agent { servers: all_servers, ..project.agent(host, Arc::new(gatekeeper)) };
    if agent.place.path().is_empty() {
        agent.place = both.place.point();
    }
    agent.hooks = super::copilot::hooks(project);
    let children = custom_agents(project, &agent);
    project.add_family(agent, children);
}

fn harness(project: &Project, settings: Node) -> Harness {
    let terminal = [TERMINAL_RULES, "chat.agent.terminal.autoApprove"]
        .iter()
        .flat_map(|key| settings[key].entries())
        .map(TerminalRule::read)
        .collect();
    Harness { folders: project.folders(), terminal, settings, ..Harness::default() }
}

fn script_names(project: &Project) -> Vec<String> {
    project.glance("package.json")["scripts"].entries().iter().map(|script| script.key.clone()).collect()
}

fn custom_agents(project: &mut Project, parent: &Agent) -> Vec<Agent> {
    let paths = [".github/agents", ".github/chatmodes", "~/.copilot/agents"]
        .iter()
        .flat_map(|folder| project.under(folder, &[".md"]));
    let paths: Vec<String> = paths.filter(|path| !path.ends_with("/README.md")).collect();
    let mut agents: Vec<(Agent, Node)> =
        paths.iter().filter_map(|path| project.sub_agent(parent, path)).filter(|(_, header)| header.is_map()).collect();
    let ids: Vec<String> = agents.iter().map(|(agent, _)| agent.id.clone()).collect();
    for (agent, header) in &mut agents {
        if header["tools"].exists() && !header["tools"].texts().any(|name| name == "*") {
            let keeps = Some(
                names_in(&header["tools"])
                    .into_iter()
                    .filter_map(|name| Some((selection(&name.text)?, name)))
                    .collect(),
            );
            agent.filter =
                Some(Filter { rule: Rule::new("tools", header["tools"].key_place()), keeps, drops: Vec::new() });
        }
        let is_callable = |id: &&String| {
            **id != agent.id
                && (!header["agents"].exists()
                    || header["agents"].texts().any(|name| name == "*" || id.ends_with(&format!("/{name}"))))
        };
        agent.delegates = ids.iter().filter(is_callable).cloned().collect();
    }
    agents.into_iter().map(|(agent, _)| agent).collect()
}

/// What an entry of a custom agent's `tools` gives.
fn selection(name: &str) -> Option<Target> {
    let (set, member) = name.rsplit_once('/').unwrap_or((name, "*"));
    match TOOL_SETS.value_of(&set.to_lowercase()) {
        Some(_) if PASSIVE_TOOLS.has(&member.to_lowercase()) => None,
        Some(kind) => Kind::list(kind).next().map(Target::any),
        None if set.starts_with("github/") => Some(Target::tool("github", member)),
        None => Some(Target::tool(set, member)),
    }
}

fn report_traps(project: &mut Project, workspace: &Node, local: &Harness) {
    for key in INERT_KEYS.iter().map(|key| &workspace[key]).filter(|key| key.is_true() || !key.children().is_empty()) {
        let protects = key.key.ends_with("denyList") || key.entries().iter().any(Node::is_false);
        project.ignored_key(
            key,
            "has no effect in a workspace's settings",
            protects,
            "remove it, or set it in user settings",
        );
    }
    for rule in
        local.terminal.iter().filter(|rule| rule.is_dead() || (rule.key.contains('*') && !rule.key.starts_with('/')))
    {
        let reason = if rule.is_dead() {
            "matches nothing: its pattern is invalid or matches the empty string"
        } else {
            "matches nothing: `*` is literal here"
        };
        project.ignored(
            &rule.rule,
            reason,
            false,
            Remedy::advice("write a plain command prefix, or a regular expression between slashes"),
        );
    }
    if workspace[TERMINAL_RULES].entries().iter().any(Node::is_false) {
        project.ignored_key(
            &workspace[TERMINAL_RULES],
            "binds only the Local harness; the default one ignores a workspace's terminal rules",
            false,
            "repeat the rules in user settings",
        );
    }
}
