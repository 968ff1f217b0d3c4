//! OpenAI Codex.

mod decide;
mod rule_files;

use std::sync::Arc;

use decide::Settings;

use super::Flags;
use crate::document::{self, Node, Syntax, Value};
use crate::matching::paths;
use crate::model::*;
use crate::project::hooks::{self, Dialect};
use crate::project::{Project, credentials, rules_in, servers};
use crate::rules::{self, codex::TOP_LEVEL_KEYS};

/// A committed hook is skipped until each user has reviewed it.
const HOOKS: Dialect =
    Dialect { gating_events: &["PreToolUse"], subjects: hooks::claude_subjects, strength: Gate::Unknown, envelope: "" };

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let folders = project.ways_up().rev().map(|up| up + ".codex");
    let layers: Vec<String> = ["~/.codex".to_owned()].into_iter().chain(folders).collect();
    let settings = load(project, &layers);
    report_traps(project, &settings.config);
    let mut agent = assemble(project, host, &settings);
    for layer in &layers {
        let file = project.node(&format!("{layer}/hooks.json")).unwrap_or_default();
        agent.hooks.extend(hooks::read(project, &file["hooks"], HOOKS, ""));
    }
    agent.hooks.extend(hooks::read(project, &settings.config["hooks"], HOOKS, ""));
    if settings.config.at("features/hooks").is_false() {
        agent.hooks.clear();
    }
    let paths: Vec<String> =
        ["~/.codex/agents", ".codex/agents"].iter().flat_map(|folder| project.under(folder, &[".toml"])).collect();
    let children = paths.iter().filter_map(|path| sub_agent(project, &agent, path)).collect();
    project.add_family(agent, children);
}

/// `codex exec`. The project's own files count only if `--trust` is given; `home` is a folder used as the user's.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: &Flags, home: Option<&str>) -> Agent {
    let trusted = flags.find(&["--trust"]).map(|_| ".codex");
    let mut settings = Settings {
        headless: true,
        ..load(project, &home.into_iter().chain(trusted).map(str::to_owned).collect::<Vec<_>>())
    };
    let mut set = |key: &str, value: &str, written: &Rule| {
        let entry = Node::new(written.place.clone(), Value::Text(value.to_owned())).keyed(key, &written.place);
        settings.config.merge(&Node::map(written.place.clone(), vec![entry]));
    };
    flags
        .find(&["--full-auto", "--approve-for-me"])
        .into_iter()
        .for_each(|flag| set("sandbox_mode", "workspace-write", flag));
    flags
        .values(&["-s", "--sandbox"])
        .iter()
        .filter(|mode| mode.text.contains(['-', ':']) && !mode.text.contains(' '))
        .for_each(|mode| set("sandbox_mode", &mode.text, mode));
    flags
        .find(&["--yolo", "--dangerously-bypass-approvals-and-sandbox"])
        .into_iter()
        .for_each(|flag| set("sandbox_mode", "danger-full-access", flag));
    for assignment in flags.values(&["-c", "--config"]) {
        settings.config.merge(
            &Some(document::parse_embedded(&assignment.text, &assignment.place, Syntax::Toml).root)
                .filter(Node::is_map)
                .unwrap_or_default(),
        );
    }
    let mut agent = assemble(project, host, &settings);
    agent.keeps_no_log = None;
    agent
}

fn load(project: &mut Project, layers: &[String]) -> Settings {
    let mut config = Node::default();
    for layer in layers {
        config.merge(&project.node(&format!("{layer}/config.toml")).filter(Node::is_map).unwrap_or_default());
    }
    let rules = rule_files::read(project, &layers.iter().map(|layer| format!("{layer}/rules")).collect::<Vec<_>>());
    Settings {
        folders: project.folders(),
        config,
        rules: rules.into(),
        headless: false,
        own_folder: project.path(".codex"),
    }
}

fn assemble(project: &mut Project, host: &'static rules::Host, settings: &Settings) -> Agent {
    let config = &settings.config;
    let mut agent = project.agent(host, Arc::new(settings.clone()));
    servers::read_into(&mut agent.servers, project, host, &config["mcp_servers"]);
    agent.builtins.retain(|(kind, _)| *kind != Kind::Shell || !config.at("features/shell_tool").is_false());
    agent.folders = rules_in(config.at("sandbox_workspace_write/writable_roots"));
    agent.instructions.extend(project.inline_instructions(&config["developer_instructions"].place));
    agent.keeps_no_log =
        Some(config.at("history/persistence")).filter(|setting| setting.scalar() == "none").map(Rule::of);
    let set = credentials::of_settings(
        project,
        &credentials::settings_in(config.at("shell_environment_policy/set"), Channel::Environment),
        &[],
    );
    Arc::make_mut(&mut agent.credentials).extend(set);
    agent
}

fn sub_agent(project: &mut Project, parent: &Agent, path: &str) -> Option<Agent> {
    let file = project.node(path)?;
    let mut agent = parent.sub_agent(file["name"].text().unwrap_or(paths::stem(path)), file.place.point());
    agent.description = rules_in(&file["description"]).pop();
    agent.instructions.extend(project.inline_instructions(&file["developer_instructions"].place));
    agent.builtins.retain(|(kind, _)| *kind != Kind::Shell || !file.at("features/shell_tool").is_false());
    let parent_writes = parent.decide(&Call::ordinary(Kind::Edit)).gate == Gate::Allow;
    let is_lost = file["sandbox_mode"].scalar() == "read-only" && parent_writes;
    project.ignored_key(
        &file["sandbox_mode"],
        "does nothing here: a sub-agent has its parent's sandbox",
        is_lost,
        "run read-only work as its own session with `codex -s read-only`",
    );
    Some(agent)
}

fn report_traps(project: &mut Project, config: &Node) {
    let known = [
        (&config["approval_policy"], &["on-request", "on-failure", "never"][..]),
        (&config["sandbox_mode"], &["read-only", "workspace-write", "danger-full-access"]),
    ];
    let modes = config["mcp_servers"]
        .descendants()
        .filter(|node| ["approval_mode", "default_tools_approval_mode"].contains(&node.key.as_str()));
    let all = known.into_iter().chain(modes.map(|mode| (mode, &["auto", "prompt", "writes", "approve"][..])));
    for (setting, values) in
        all.filter(|(setting, values)| setting.text().is_some_and(|value| !values.contains(&value)))
    {
        let reason = format!("sets `{}` to a value that codex does not accept, so it will not start", setting.key);
        project.found.defects.push(Defect::rejected(
            setting.head(),
            &reason,
            false,
            &format!("use one of {}", values.join(", ")),
        ));
    }
    for table in
        config.entries().iter().filter(|table| !["profiles", "agents", "projects"].contains(&table.key.as_str()))
    {
        for key in table.descendants().skip(1).filter(|key| TOP_LEVEL_KEYS.has(&key.key)) {
            let protects = ["read-only", "user"].contains(&key.scalar());
            project.ignored_key(
                key,
                &format!("stands below a table header, so it belongs to `{}` and does nothing", table.key),
                protects,
                "move it above the first table",
            );
        }
    }
    let has_full_access = config["sandbox_mode"].scalar() == "danger-full-access";
    let network = config["network_access"]
        .present()
        .or(Some(config.at("sandbox_workspace_write/network_access")).filter(|_| has_full_access));
    if let Some(switch) = network.filter(|switch| switch.is_false()) {
        project.ignored_key(
            switch,
            "counts only under [sandbox_workspace_write], in that sandbox",
            has_full_access,
            "use `sandbox_mode = \"workspace-write\"`",
        );
    }
    if let Some(profile) = config["default_permissions"].present().filter(|_| config["sandbox_mode"].exists()) {
        let hides_files =
            config["permissions"][profile.scalar()].descendants().any(|node| ["deny", "none"].contains(&node.scalar()));
        project.ignored_key(profile, "is ignored, because `sandbox_mode` is set", hides_files, "remove `sandbox_mode`");
    }
    project.ignored_key(
        &config["profile"],
        "is no longer supported, so that profile's settings do not apply",
        false,
        "move the settings to the top level",
    );
    for server in config["mcp_servers"].entries() {
        for name in rules_in(&server["disabled_tools"]).iter().filter(|name| name.text.contains('*')) {
            project.ignored(
                name,
                "hides no tool: `*` is not a wildcard here",
                true,
                Remedy::advice("list each tool by name"),
            );
        }
        for mode in server.descendants().filter(|mode| {
            mode.scalar() == "prompt" && has_full_access && config["approval_policy"].scalar() == "never"
        }) {
            project.ignored_key(
                mode,
                "is skipped with full access and `approval_policy = \"never\"`",
                true,
                "set `approval_policy` to `on-request`",
            );
        }
    }
}
