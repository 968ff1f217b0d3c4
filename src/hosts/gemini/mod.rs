//! Gemini CLI.

mod decide;
mod policy;

use std::sync::Arc;

use decide::Settings;
use policy::SHELL;

use super::Flags;
use crate::document::{Node, Syntax};
use crate::matching::paths;
use crate::model::*;
use crate::project::hooks::{self, Dialect};
use crate::project::{Project, names_in, rules_in, servers};
use crate::rules::{self, gemini_cli::RETIRED_KEYS};

const HOOKS: Dialect =
    Dialect { gating_events: &["BeforeTool"], subjects: tool_names, strength: Gate::Guard, envelope: "" };

fn tool_names(_event: &str, call: &Call) -> Vec<String> {
    match call {
        Call::Shell(_) => vec![SHELL.to_owned()],
        Call::Read(_) => vec!["read_file".to_owned()],
        Call::Edit(_) => vec!["write_file".to_owned(), "replace".to_owned()],
        Call::Fetch(_) => vec!["web_fetch".to_owned()],
        Call::Tool { server, name, .. } => vec![format!("mcp_{server}_{name}")],
    }
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let files = settings_files(project);
    let (mut agent, settings) = assemble(project, host, &files, None);
    for manifest in project.under("~/.gemini/extensions", &["/gemini-extension.json"]) {
        add_extension(project, host, &mut agent, &manifest);
    }
    for path in project
        .under(".gemini/policies", &[".toml"])
        .iter()
        .filter(|path| !policy_files(project, &files).contains(path))
        .cloned()
        .collect::<Vec<_>>()
    {
        let Some(file) = project.node(&path) else { continue };
        let protects = file["rule"].items().iter().any(|rule| rule["decision"].scalar() != "allow");
        let edits = ["~/.gemini/policies", ".gemini/policies"]
            .map(|folder| Edit::append(&settings.settings_file, &["policyPaths"], folder));
        let remedy = Remedy::new("name both `.gemini/policies` and `~/.gemini/policies` in `policyPaths`", edits);
        project.ignored(
            &Rule::new(&path, file.place.point()),
            "is never loaded: gemini-cli does not read a project's policies",
            protects,
            remedy,
        );
    }
    let paths: Vec<String> =
        ["~/.gemini/agents", ".gemini/agents"].iter().flat_map(|folder| project.under(folder, &[".md"])).collect();
    let children = paths.iter().filter_map(|path| sub_agent(project, host, &agent, path)).collect();
    project.add_family(agent, children);
}

pub fn read_extension(project: &mut Project, host: &'static rules::Host) {
    project.has_user = false;
    let (mut agent, _) = assemble(project, host, &[], None);
    let Some(manifest) = project.source("gemini-extension.json") else { return };
    (agent.id, agent.role, agent.place) = (project.id("gemini-extension"), Role::Shipped, manifest.top());
    agent.instructions.clear();
    add_extension(project, host, &mut agent, "gemini-extension.json");
    project.add(agent);
}

/// A headless run. `settings` takes the place of the project's file.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: &Flags, settings: Option<Node>) -> Agent {
    let files = settings.map_or_else(|| settings_files(project), |settings| vec![settings]);
    assemble(project, host, &files, Some(flags)).0
}

fn settings_files(project: &mut Project) -> Vec<Node> {
    let load = |path| {
        Some(project.config(path, Syntax::JsonWithComments, "gemini-cli will not start")?.root).filter(Node::is_map)
    };
    ["~/.gemini/settings.json", ".gemini/settings.json"].into_iter().filter_map(load).collect()
}

fn policy_files(project: &Project, settings: &[Node]) -> Vec<String> {
    let mut named: Vec<String> =
        settings.iter().flat_map(|file| file["policyPaths"].texts()).map(|path| paths::join("", path)).collect();
    if named.is_empty() {
        named.push("~/.gemini/policies".to_owned());
    }
    named
        .into_iter()
        .flat_map(|path| if path.ends_with(".toml") { vec![path] } else { project.under(&path, &[".toml"]) })
        .collect()
}

fn assemble(
    project: &mut Project,
    host: &'static rules::Host,
    files: &[Node],
    flags: Option<&Flags>,
) -> (Agent, Settings) {
    let mut merged = Node::default();
    files.iter().for_each(|file| merged.merge(file));
    let chosen =
        flags.and_then(|flags| flags.find(&["-y", "--yolo"]).cloned().or_else(|| flags.value(&["--approval-mode"])));
    let default = merged.at("general/defaultApprovalMode");
    let mode = match chosen.as_ref().map_or(default.scalar(), |flag| &flag.text) {
        "auto_edit" => "autoEdit",
        "plan" => "plan",
        "-y" | "--yolo" | "yolo" if chosen.is_some() => "yolo",
        _ => "default",
    };
    let excluded: Vec<Rule> = files.iter().flat_map(|file| rules_in(file.at("tools/exclude"))).collect();
    let mut rules: Vec<_> =
        policy_files(project, files).iter().flat_map(|path| policy::from_file(project, path, 4)).collect();
    rules.extend(policy::from_settings(&merged, &excluded, mode == "plan"));
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.priority));
    let mode = (mode, chosen.or_else(|| default.present().map(Rule::of)));
    let settings = Settings {
        folders: project.folders(),
        merged,
        rules: rules.into(),
        mode,
        headless: flags.is_some(),
        settings_file: project.path(".gemini/settings.json"),
    };
    let mut agent = project.agent(host, Arc::new(settings.clone()));
    for file in files {
        servers::read_into(&mut agent.servers, project, host, &file["mcpServers"]);
        agent.hooks.extend(hooks::read(project, &file["hooks"], HOOKS, ""));
        report_traps(project, file, &settings);
    }
    for name in settings.merged.at("context/fileName").texts() {
        project.load_with_imports(name, false, 0, &mut agent.instructions);
    }
    agent.folders = rules_in(settings.merged.at("context/includeDirectories"));
    (agent, settings)
}

fn add_extension(project: &mut Project, host: &rules::Host, agent: &mut Agent, manifest: &str) {
    let Some(file) = project.node(manifest) else { return };
    servers::read_into(&mut agent.servers, project, host, &file["mcpServers"]);
    agent.plugins.extend(rules_in(&file["name"]));
    report_prefixes(project, &file["excludeTools"], &|_| false);
}

fn sub_agent(project: &mut Project, host: &rules::Host, parent: &Agent, path: &str) -> Option<Agent> {
    let (mut agent, header) = project.sub_agent(parent, path)?;
    let selection = |name: Rule| {
        let servers = parent.servers.iter().map(|server| server.name.as_str());
        let mcp = name.text.strip_prefix("mcp_").map(|rest| {
            servers.clone().find_map(|server| Some(Target::tool(server, rest.strip_prefix(server)?.strip_prefix('_')?)))
        });
        let kinds =
            [(host.shell, Kind::Shell), (host.read, Kind::Read), (host.edit, Kind::Edit), (host.fetch, Kind::Fetch)];
        let builtin = kinds
            .into_iter()
            .find(|(names, _)| names.has(policy::canonical(&name.text)))
            .map(|(_, kind)| Target::any(kind));
        Some((builtin.or(mcp.flatten()).or((name.text == "mcp_*").then(|| Target::any(Kind::Tool)))?, name))
    };
    if header["tools"].exists() && !header["tools"].texts().any(|name| name == "*") {
        let keeps = Some(names_in(&header["tools"]).into_iter().filter_map(selection).collect());
        agent.filter = Some(Filter { rule: Rule::new("tools", header["tools"].key_place()), keeps, drops: Vec::new() });
    }
    Some(agent)
}

/// A command prefix in a list that takes whole tool names.
fn report_prefixes(project: &mut Project, list: &Node, is_open: &dyn Fn(&Call) -> bool) {
    for entry in rules_in(list) {
        if let Some((_, Some(prefix))) = super::call_syntax(&entry) {
            let advice = "write the prefix as a rule in a policy file that `policyPaths` names";
            project.ignored(
                &entry,
                &format!("does nothing: `{}` takes whole tool names", list.key),
                is_open(&Call::shell(prefix)),
                Remedy::advice(advice),
            );
        }
    }
}

fn report_traps(project: &mut Project, file: &Node, settings: &Settings) {
    for (key, successor) in RETIRED_KEYS.pairs() {
        let caution =
            if key == "coreTools" { ", but list nothing there that should ask: it approves its tools" } else { "" };
        project.ignored_key(
            &file[key],
            "is no longer read",
            key.ends_with("Tools") && key != "allowedTools",
            &format!("use {successor}{caution}"),
        );
    }
    for list in ["tools/exclude", "tools/confirmationRequired"] {
        report_prefixes(project, file.at(list), &|call| settings.decide(call).gate < Gate::Ask);
    }
    for entry in rules_in(file.at("tools/allowed"))
        .iter()
        .chain(&rules_in(file.at("tools/core")))
        .filter(|entry| entry.text.contains('(') && entry.text.contains('*'))
    {
        project.ignored(
            entry,
            "allows nothing: `*` is literal in a command prefix",
            false,
            Remedy::advice("write the prefix alone"),
        );
    }
    if file.at("general/defaultApprovalMode").scalar() == "yolo" {
        project.ignored_key(
            file.at("general/defaultApprovalMode"),
            "is ignored: only a flag starts yolo mode",
            false,
            "remove it",
        );
    }
    let is_silenced = |grant: &Grant| {
        grant.gate > Gate::Allow
            && grant.target.kind == Kind::Tool
            && settings.decide(&grant.target.example()).gate == Gate::Allow
    };
    for grant in settings.grants().into_iter().filter(|grant| !settings.headless && is_silenced(grant)) {
        project.ignored(
            &grant.rule,
            "loses to the server's `trust` or to a grant in the settings",
            true,
            Remedy::advice("remove `trust` from the server"),
        );
    }
}
