//! Sub-agents, skills, commands and plugins.

use std::sync::Arc;

use super::HOOKS;
use super::permission::Permission;
use super::settings::{Mode, Settings};
use crate::document::{Node, Syntax};
use crate::matching::{paths, words};
use crate::model::*;
use crate::project::{Project, hooks, names_in, servers};
use crate::rules;

/// What the names in a `tools` or `disallowedTools` list select.
fn selections(names: &[Rule]) -> Vec<(Target, Rule)> {
    let targets = |name: &Rule| match name.text.as_str() {
        "*" => Kind::list("shell read edit fetch tool delegate").map(Target::any).collect(),
        "Grep" | "Glob" => vec![Target::any(Kind::Read)],
        _ => Permission::parse(name, Gate::Deny, "")
            .and_then(|permission| permission.target())
            .into_iter()
            .collect::<Vec<_>>(),
    };
    names.iter().flat_map(|name| targets(name).into_iter().map(|target| (target, name.clone()))).collect()
}

pub fn filter(rule: Rule, keeps: Option<&[Rule]>, drops: &[Rule]) -> Filter {
    // `Edit` and `Write` each change files, so both must go.
    let keeps_one_editor = |name: &Rule| {
        ["Edit", "Write"].contains(&name.text.as_str())
            && !["Edit", "Write"].iter().all(|tool| drops.iter().any(|drop| drop.text == *tool))
    };
    let whole: Vec<Rule> = drops
        .iter()
        .filter(|name| {
            !name.text.contains('(') && !keeps_one_editor(name) && !["Grep", "Glob"].contains(&name.text.as_str())
        })
        .cloned()
        .collect();
    Filter { rule, keeps: keeps.map(selections), drops: selections(&whole) }
}

/// The sub-agents, and the skills and commands that change what is allowed, below `base`.
pub fn read(
    project: &mut Project,
    host: &rules::Host,
    parent: &mut Agent,
    settings: &Settings,
    base: &str,
    in_plugin: bool,
) -> Vec<Agent> {
    let mut found = Vec::new();
    let mut skills = project.under(&paths::join(base, "skills"), &["/SKILL.md"]);
    if base == ".claude" {
        skills.extend(nested_skills(project));
    }
    skills.extend(project.under(&paths::join(base, "commands"), &[".md"]));
    for path in project.under(&paths::join(base, "agents"), &[".md"]) {
        let Some((mut agent, header)) = project.sub_agent(parent, &path).filter(|(_, header)| header["name"].exists())
        else {
            continue;
        };
        let tools = header["tools"].present().filter(|tools| !tools.one_or_many().is_empty() || tools.is_list());
        let rule = Rule::new("tools", tools.map_or_else(|| agent.place.clone(), Node::key_place));
        let mut own = filter(rule, tools.map(names_in).as_deref(), &names_in(&header["disallowedTools"]));
        own.drops.push((Target::any(Kind::Delegate), own.rule.clone()));
        agent.filter = Some(own);
        let misplaced = header.any(&["allowed-tools", "allowedTools", "allowed_tools"]);
        if tools.is_none() {
            project.ignored_key(
                misplaced,
                "is not read in a sub-agent, so this one has every tool",
                true,
                "write `tools`",
            );
        }
        if in_plugin {
            project.ignored_key(
                header.any(&["permissionMode", "hooks", "mcpServers"]),
                "is ignored in a plugin's agent",
                header["hooks"].exists(),
                "move the agent to .claude/agents",
            );
        } else {
            apply_own_settings(project, host, &mut agent, &header, settings);
        }
        found.push(agent);
    }
    for path in skills {
        let Some(page) = project.page(&path) else { continue };
        let (granted, removed) = (names_in(&page.header["allowed-tools"]), names_in(&page.header["disallowed-tools"]));
        if granted.is_empty() && removed.is_empty() {
            parent.instructions.extend(project.instructions(&path, true));
        } else if let Some((mut skill, _)) = project.sub_agent(parent, &path) {
            let mut widened = settings.clone();
            widened.add_rules(Gate::Allow, &granted, &settings.folders.project);
            skill.widen(Arc::new(widened));
            skill.id = skill.id.replacen(&format!("{}/", parent.id), &format!("{}/skill:", parent.id), 1);
            skill.filter = removed.first().map(|first| filter(first.clone(), None, &removed));
            skill.on_demand = true;
            found.push(skill);
        }
    }
    found
}

fn apply_own_settings(
    project: &mut Project,
    host: &rules::Host,
    agent: &mut Agent,
    header: &Node,
    settings: &Settings,
) {
    agent.hooks.extend(hooks::read(project, &header["hooks"], HOOKS, ""));
    let mut own = settings.clone();
    let inherits =
        [Mode::Bypass, Mode::AcceptEdits].contains(&settings.starting_mode()) || settings.starting_mode() == Mode::Auto;
    match Mode::named(header["permissionMode"].scalar()) {
        Some(Mode::Bypass) => project.ignored_key(
            &header["permissionMode"],
            "is ignored since 2.1.267; before that it turned off every prompt",
            false,
            "remove it",
        ),
        Some(mode) if !inherits => {
            own.mode = Some((mode, Rule::of(&header["permissionMode"])));
            agent.widen(Arc::new(own.clone()));
        }
        _ => {}
    }
    for declared in header["mcpServers"].one_or_many().iter().filter(|declared| declared.is_map()) {
        servers::read_into(&mut agent.servers, project, host, declared);
        agent.widen(Arc::new(own.clone()));
    }
}

/// Adds the servers, hooks and extensions of the plugin in `base` to an agent.
pub fn add_plugin(
    project: &mut Project,
    host: &rules::Host,
    agent: &mut Agent,
    settings: &Settings,
    base: &str,
) -> Vec<Agent> {
    let manifest = project.node(&paths::join(base, ".claude-plugin/plugin.json")).unwrap_or_default();
    let mut part = |key: &str, usual: &str| -> Vec<Node> {
        let named = manifest[key].texts().map(|path| paths::join("", path));
        let paths = words::distinct(named.chain([usual.to_owned()]));
        let files = paths.iter().filter_map(|path| {
            Some(project.config(&paths::join(base, path), Syntax::Json, "the plugin does not load it")?.root)
        });
        files
            .chain(manifest[key].is_map().then(|| manifest[key].clone()))
            .map(|file| file[key].present().unwrap_or(&file).clone())
            .collect()
    };
    let (declared, events) = (part("mcpServers", ".mcp.json"), part("hooks", "hooks/hooks.json"));
    for entry in declared.iter().flat_map(Node::entries).filter(|entry| entry.is_map()) {
        let mut server = servers::read(project, host, entry);
        if agent.role != Role::Shipped {
            server.name = format!("plugin_{}_{}", words::tool_safe(manifest["name"].scalar()), server.name);
        }
        agent.servers.push(Arc::new(server));
    }
    for events in &events {
        agent.hooks.extend(hooks::read(project, events, HOOKS, base));
    }
    read(project, host, agent, settings, base, true)
}

/// The host finds the skills of a subfolder once it works there.
fn nested_skills(project: &Project) -> Vec<String> {
    let is_own = |path: &&String| {
        path.ends_with("/SKILL.md") && !project.nested.iter().any(|other| paths::below(path, other).is_some())
    };
    let all = project.files.listing.under(&project.root).iter().filter(is_own);
    let is_nested = |path: &&str| !path.starts_with('.') && path.contains("/.claude/skills/");
    all.filter_map(|path| paths::below(path, &project.root)).filter(is_nested).map(str::to_owned).collect()
}
