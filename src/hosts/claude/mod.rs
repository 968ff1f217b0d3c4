//! Claude Code, and Qwen Code, which borrows its rule grammar.

mod decide;
mod extensions;
mod permission;
mod qwen;
mod settings;
mod shell;
mod traps;

use std::sync::Arc;

pub use qwen::{read as read_qwen, start as start_qwen};
use settings::{Layer, Mode, Settings};

use super::Flags;
use crate::document::{self, Node, Syntax};
use crate::matching::paths;
use crate::model::*;
use crate::project::hooks::{self, Dialect};
use crate::project::references::project_path;
use crate::project::{Project, credentials, servers};
use crate::rules;

const HOOKS: Dialect = Dialect {
    gating_events: &["PreToolUse"],
    subjects: hooks::claude_subjects,
    strength: Gate::Guard,
    envelope: "hookSpecificOutput",
};
const DROPPED: &str = "claude-code drops the whole file, deny rules and hooks included";

/// How a job or a program starts the host.
#[derive(Default)]
pub struct Start {
    pub flags: Flags,
    /// Settings given as the user's own.
    pub settings: Option<Node>,
    pub trusts_project: bool,
    pub skips_project: bool,
    /// Code answers the host's questions.
    pub has_approver: bool,
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let mut settings = new_settings(project);
    let files = load_layers(project, &mut settings, Layer::Project);
    files.iter().for_each(|file| traps::report(project, file, &settings));
    traps::report_stray_files(project);
    let mut agent = assemble(project, host, &settings, &files, true);
    if is_plugin_without_manifest(project) {
        agent.role = Role::Shipped;
    }
    let mut children = Vec::new();
    for base in ["~/.claude", ".claude"] {
        children.extend(extensions::read(project, host, &mut agent, &settings, base, false));
    }
    for plugin in settings.merged["enabledPlugins"].entries().iter().filter(|plugin| plugin.is_true()) {
        agent.plugins.push(Rule::new(&plugin.key, plugin.key_place()));
        let manifest = format!("/{}/.claude-plugin/plugin.json", plugin.key.split('@').next().unwrap_or_default());
        match project.under("", &[&manifest]).first() {
            Some(path) => children.extend(extensions::add_plugin(
                project,
                host,
                &mut agent,
                &settings,
                paths::split(paths::split(path).0).0,
            )),
            None => project.gap(
                &plugin.key_place(),
                "the tools and hooks of enabled plugins, which may alter any gate",
                "scan each plugin's own folder",
            ),
        }
    }
    project.add_family(agent, children);
}

/// A plugin needs no manifest, or may have another host's. Only a plugin's servers load without their wrapper.
fn is_plugin_without_manifest(project: &Project) -> bool {
    let lacks_wrapper = || {
        let file = project.glance(".mcp.json");
        file.entries().iter().any(|entry| entry.any(&["command", "url"]).text().is_some())
    };
    !project.root.is_empty()
        && project.under(".claude", &[""]).is_empty()
        && (rules::claude_code::OTHER_PLUGIN_MANIFESTS.iter().any(|path| project.has(path)) || lacks_wrapper())
}

pub fn read_plugin(project: &mut Project, host: &'static rules::Host) {
    project.has_user = false;
    let settings = new_settings(project);
    let mut agent = project.agent(host, Arc::new(settings.clone()));
    let Some(manifest) = project.source(".claude-plugin/plugin.json") else { return };
    (agent.id, agent.role, agent.place) = (project.id("claude-plugin"), Role::Shipped, manifest.top());
    agent.instructions.clear();
    let children = extensions::add_plugin(project, host, &mut agent, &settings, "");
    project.add_family(agent, children);
}

/// The agent that a job or a program starts, with nobody at the keyboard.
pub fn start(project: &mut Project, host: &'static rules::Host, start: &Start) -> Agent {
    let flags = &start.flags;
    let mut settings = Settings { headless: !start.has_approver, ..new_settings(project) };
    let inline = |project: &mut Project, value: &Rule| match value.text.trim_start().starts_with('{') {
        true => Some(
            document::parse_embedded(
                &value.text,
                &value.place.source.place(value.place.start..usize::MAX),
                Syntax::Jsonc,
            )
            .root,
        ),
        false => project
            .config(&project_path(&value.text), Syntax::Json, DROPPED)
            .filter(|config| config.is_valid)
            .map(|config| config.root),
    };
    let mut files: Vec<Node> = start
        .settings
        .iter()
        .cloned()
        .chain(flags.value(&["--settings"]).and_then(|value| inline(project, &value)))
        .collect();
    files.iter().for_each(|file| settings.add_layer(file, Layer::User));
    let loads_project = !start.skips_project
        && flags.value(&["--setting-sources"]).is_none_or(|sources| sources.text.contains("project"));
    if loads_project {
        let given_mode = settings.mode.clone();
        files.extend(load_layers(
            project,
            &mut settings,
            if start.trusts_project { Layer::Project } else { Layer::UntrustedProject },
        ));
        settings.mode = settings.mode.or(given_mode);
    }
    apply_flags(&mut settings, flags);
    if flags.find(&["--bare"]).is_some() {
        files.clear();
    }
    let mut agent = assemble(
        project,
        host,
        &settings,
        &files,
        loads_project && flags.find(&["--bare", "--strict-mcp-config"]).is_none(),
    );
    for value in flags.values(&["--mcp-config"]) {
        match inline(project, &value) {
            Some(file) => servers::read_into(&mut agent.servers, project, host, &file["mcpServers"]),
            None => {
                project.gap(&value.place, "the servers of an `--mcp-config` file that the job makes", "commit the file")
            }
        }
    }
    let tools = flags.list(&["--tools"]);
    if let Some(flag) = flags.find(&["--tools"]).filter(|_| !tools.iter().any(|tool| tool.text == "default")) {
        let mut filter = extensions::filter(flag.clone(), Some(&tools), &[]);
        filter.keeps.iter_mut().for_each(|keeps| keeps.push((Target::any(Kind::Tool), flag.clone())));
        agent.filter = Some(filter);
    }
    agent.keeps_no_log = flags.find(&["--no-session-persistence"]).cloned().or(agent.keeps_no_log);
    agent
}

fn apply_flags(settings: &mut Settings, flags: &Flags) {
    let anchor = settings.folders.project.clone();
    settings.add_rules(Gate::Allow, &flags.list(&["--allowedTools", "--allowed-tools"]), &anchor);
    settings.add_rules(Gate::Deny, &flags.list(&["--disallowedTools", "--disallowed-tools"]), &anchor);
    settings.extra_folders.extend(flags.values(&["--add-dir"]));
    let named =
        flags.values(&["--permission-mode"]).into_iter().rev().find_map(|name| Some((Mode::named(&name.text)?, name)));
    let bypass = flags.find(&["--dangerously-skip-permissions"]).map(|flag| (Mode::Bypass, flag.clone()));
    settings.mode = bypass.or(named).or(settings.mode.take());
}

fn new_settings(project: &Project) -> Settings {
    Settings { folders: project.folders(), rules_file: project.path(".claude/settings.json"), ..Settings::default() }
}

/// The files that the host accepts. One that it drops gets no credit for its protections.
fn load_layers(project: &mut Project, settings: &mut Settings, project_layer: Layer) -> Vec<Node> {
    let mut files = Vec::new();
    for (path, layer) in [
        ("~/.claude/settings.json", Layer::User),
        (".claude/settings.json", project_layer),
        (".claude/settings.local.json", project_layer),
    ] {
        let Some(config) = project.config(path, Syntax::Json, DROPPED) else { continue };
        match settings::schema_fault(&config.root) {
            Some(fault) if config.is_valid => project.reject(&fault, &config.root, DROPPED),
            None if config.is_valid => {
                settings.add_layer(&config.root, layer);
                files.push(config.root);
            }
            _ => {}
        }
    }
    files
}

fn assemble(
    project: &mut Project,
    host: &'static rules::Host,
    settings: &Settings,
    files: &[Node],
    loads_servers: bool,
) -> Agent {
    let mut agent = project.agent(host, Arc::new(settings.clone()));
    agent.folders = settings.extra_folders.clone();
    let merged = &settings.merged;
    for file in files {
        match merged["disableAllHooks"].is_true() {
            true if file.at("hooks/PreToolUse").exists() => project.ignored_key(
                &file["hooks"],
                "never run, because of `disableAllHooks`",
                true,
                "remove `disableAllHooks`",
            ),
            true => {}
            false => agent.hooks.extend(hooks::read(project, &file["hooks"], HOOKS, "")),
        }
    }
    let passed_on =
        credentials::of_settings(project, &credentials::settings_in(&merged["env"], Channel::Environment), &[]);
    Arc::make_mut(&mut agent.credentials).extend(passed_on);
    let no_history = [
        Some(&merged["cleanupPeriodDays"]).filter(|days| days.scalar() == "0"),
        merged.at("env/CLAUDE_CODE_SKIP_PROMPT_HISTORY").present(),
    ];
    agent.keeps_no_log = no_history.into_iter().flatten().next().map(Rule::of);
    if loads_servers {
        agent.servers = load_servers(project, host, files);
    }
    agent
}

fn load_servers(project: &mut Project, host: &rules::Host, settings: &[Node]) -> Vec<Arc<Server>> {
    let mut all = Vec::new();
    let state = project
        .config("~/.claude.json", Syntax::Json, "claude-code cannot load it")
        .map(|config| config.root)
        .unwrap_or_default();
    servers::read_into(&mut all, project, host, &state["mcpServers"]);
    let is_plugin = project.has(".claude-plugin/plugin.json") && !project.root.is_empty();
    if let Some(file) = (!is_plugin)
        .then(|| project.config(".mcp.json", Syntax::Json, "claude-code loads none of its servers"))
        .flatten()
    {
        // A plugin's file may lack the wrapper.
        let declared = file.root.any(&["mcpServers", "servers"]).present().unwrap_or(&file.root);
        super::report_wrong_root(project, host, &file.root, "mcpServers");
        servers::read_into(&mut all, project, host, if declared.key == "servers" { Node::missing() } else { declared });
        for entry in declared
            .entries()
            .iter()
            .filter(|entry| entry["url"].exists() && !entry["type"].exists() && !entry["command"].exists())
        {
            let rule = Rule::new(&entry.key, entry.key_place());
            project.ignored(
                &rule,
                "has a `url` and no `type`, so claude-code skips it",
                false,
                Remedy::advice("add `\"type\": \"http\"`"),
            );
            all.iter_mut()
                .filter(|server| server.name == entry.key)
                .for_each(|server| Arc::make_mut(server).disabled = Some(rule.clone()));
        }
    }
    let own = &state["projects"][&project.folders().project];
    servers::read_into(&mut all, project, host, &own["mcpServers"]);
    let denied = settings.iter().flat_map(|file| file["deniedMcpServers"].items()).map(|entry| &entry["serverName"]);
    for name in settings
        .iter()
        .flat_map(|file| file["disabledMcpjsonServers"].items())
        .chain(own["disabledMcpServers"].items())
        .chain(denied)
    {
        all.iter_mut()
            .filter(|server| server.name == name.scalar())
            .for_each(|server| Arc::make_mut(server).disabled = Some(Rule::of(name)));
    }
    all
}
