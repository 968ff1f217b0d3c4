//! OpenCode in both its syntaxes, and Kilo Code, which is built on it.

mod decide;

use std::sync::Arc;

use decide::{Entry, Settings};

use super::Flags;
use crate::document::{Fault, Node, Syntax};
use crate::matching::paths;
use crate::model::*;
use crate::project::{Project, rules_in, servers};
use crate::rules::{self, kilo_code, opencode};

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let (agent, children) = assemble(project, host, None);
    project.add_family(agent, children);
}

/// `opencode run`.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: &Flags) -> Agent {
    assemble(project, host, Some(flags)).0
}

fn assemble(project: &mut Project, host: &'static rules::Host, flags: Option<&Flags>) -> (Agent, Vec<Agent>) {
    let (paths, agent_folders, defaults) = match host.id {
        "opencode" => (opencode::FILES, opencode::AGENT_FOLDERS, opencode::DEFAULTS),
        _ => (kilo_code::FILES, kilo_code::AGENT_FOLDERS, kilo_code::DEFAULTS),
    };
    let files: Vec<Node> = paths.iter().filter_map(|path| load(project, host, path)).collect();
    let mut merged = Node::default();
    files.iter().for_each(|file| merged.merge(file));
    let declared = merged.at("mcp/servers").present().unwrap_or(&merged["mcp"]);
    let mut all_servers = super::declared_servers(project, host).0;
    servers::read_into(&mut all_servers, project, host, declared);
    project.ignored_key(
        &merged["mcpServers"],
        "is not where this host looks for servers, so none is loaded",
        false,
        "write `mcp`",
    );
    let own_file = files.iter().rfind(|file| !file.place.is_user_level()).map(|file| file.place.path().to_owned());
    let default = |(rule, action): (&str, &str)| {
        rule.split_once(' ').zip(gate(action)).map(|((name, pattern), gate)| Entry {
            name: name.to_owned(),
            pattern: pattern.to_owned(),
            gate,
            rule: None,
        })
    };
    let base = Settings {
        folders: project.folders(),
        entries: defaults.pairs().filter_map(default).collect::<Vec<_>>().into(),
        policies: files.iter().rev().flat_map(policies).collect(),
        servers: all_servers.iter().map(|server| server.name.clone()).collect(),
        headless: flags.is_some(),
        approves_all: flags
            .and_then(|flags| flags.find(&["--auto", "--yolo", "--dangerously-skip-permissions"]))
            .cloned(),
        rules_at: (
            own_file.unwrap_or_else(|| {
                project.path(host.own_settings.iter().find(|path| project.has(path)).unwrap_or(host.markers.first()))
            }),
            Vec::new(),
            merged["permissions"].exists(),
        ),
    };
    let lists: Vec<&Node> = files.iter().map(|file| &file["permissions"]).collect();
    let configured = merged.any(&["agents", "agent"]);
    let main_name = flags
        .and_then(|flags| flags.value(&["--agent"]))
        .map(|name| name.text.clone())
        .unwrap_or_else(|| merged["default_agent"].text().unwrap_or("build").to_owned());
    let pages: Vec<String> = agent_folders.iter().flat_map(|folder| project.under(folder, &[".md"])).collect();
    let for_agent = |name: &str, own: &Node| {
        let mut settings = base.clone();
        let built_in = [("plan", "edit"), ("explore", "edit")].into_iter().filter(|(agent, _)| *agent == name);
        settings.entries.extend(built_in.map(|(_, name)| Entry {
            name: name.to_owned(),
            pattern: "*".to_owned(),
            gate: Gate::Deny,
            rule: None,
        }));
        settings.entries.extend(entries(&merged, &lists, &base.folders.home).into_iter().chain(entries(
            own,
            &[&own["permissions"]],
            &base.folders.home,
        )));
        let key = if settings.rules_at.2 { "permissions" } else { "permission" };
        let own_rules = own.any(&["permission", "permissions", "tools"]);
        let has_own = own_rules.exists();
        settings.rules_at.1 =
            if has_own { vec![configured.key.clone(), name.to_owned(), key.to_owned()] } else { vec![key.to_owned()] };
        let file = own_rules.children().last().unwrap_or(own_rules).place.path();
        if has_own && file.ends_with(".md") {
            settings.rules_at.0 = file.to_owned();
        }
        settings
    };
    // An agent's page is laid over its entry in the config.
    let with_page = |name: &str, header: &Node| {
        let mut own = configured[name].clone();
        own.merge(header);
        own
    };
    let main_page = pages.iter().find(|path| paths::stem(path) == main_name);
    let main_header = main_page.and_then(|path| project.page(path)).map(|page| page.header);
    let main = for_agent(
        &main_name,
        &main_header.map_or_else(|| configured[&main_name].clone(), |header| with_page(&main_name, &header)),
    );
    report_traps(project, &main);
    let mut agent = Agent { servers: all_servers, ..project.agent(host, Arc::new(main.clone())) };
    agent.plugins = rules_in(merged.any(&["plugin", "plugins"]));
    agent.folders = main
        .entries
        .iter()
        .filter(|entry| entry.name == "external_directory" && entry.gate == Gate::Allow)
        .filter_map(|entry| {
            Some(Rule::new(if entry.pattern == "*" { "/" } else { &entry.pattern }, entry.rule.as_ref()?.place.clone()))
        })
        .collect();
    for path in merged["instructions"].texts().filter(|path| !path.contains(['*', ':'])) {
        project.load_with_imports(path, false, 0, &mut agent.instructions);
    }
    let mut children: Vec<(Agent, Node)> = Vec::new();
    for own in configured.entries().iter().filter(|own| own.key != main_name) {
        let mut child = agent.sub_agent(&own.key, own.key_place());
        child.description = rules_in(&own["description"]).pop();
        child.instructions.extend(project.inline_instructions(&own["prompt"].place));
        children.push((child, own.clone()));
    }
    agent.instructions.extend(main_page.and_then(|path| project.instructions(path, false)));
    for path in pages.iter().filter(|path| Some(*path) != main_page) {
        let Some((child, header)) = project.sub_agent(&agent, path) else { continue };
        let own = with_page(paths::split(&child.id).1, &header);
        children.retain(|(other, _)| other.id != child.id);
        children.push((child, own));
    }
    let children = children.into_iter().filter(|(_, own)| !own["disable"].is_true()).map(|(mut child, own)| {
        let settings = for_agent(paths::split(&child.id).1, &own);
        child.delegates.extend(
            (settings.judge("task", "general").gate == Gate::Allow && own["mode"].scalar() == "primary")
                .then(|| agent.id.clone()),
        );
        child.widen(Arc::new(settings));
        child
    });
    let children = children.collect();
    (agent, children)
}

/// A file that the host accepts, with a bare `permission` action written as the map that it stands for.
fn load(project: &mut Project, host: &rules::Host, path: &str) -> Option<Node> {
    let consequence = format!("{} either will not start or runs without any of its rules", host.id);
    let mut file = project
        .config(path, Syntax::Jsonc, &consequence)
        .filter(|config| config.is_valid && config.root.is_map())?
        .root;
    let permission = &file["permission"];
    let is_invalid = |node: &&Node| {
        (node.children().is_empty() && !node.is_map() && gate(node.scalar()).is_none())
            || (node.key == "webfetch" && node.is_map())
    };
    if let Some(bad) = permission
        .present()
        .and_then(|permission| permission.descendants().find(is_invalid))
        .filter(|_| host.id == "opencode")
    {
        project.reject(
            &Fault { place: bad.key_place(), cause: "an action must be allow, ask or deny".to_owned() },
            &file,
            &consequence,
        );
        return None;
    }
    if permission.text().is_some() {
        let map = Node::map(permission.place.clone(), vec![permission.clone().keyed("*", &permission.key_place())])
            .keyed("permission", &permission.key_place());
        file.merge(&Node::map(file.place.clone(), vec![map]));
    }
    Some(file)
}

fn gate(action: &str) -> Option<Gate> {
    [Gate::Allow, Gate::Ask, Gate::Deny].into_iter().find(|gate| gate.to_string() == action)
}

/// The rules of one scope in order: `tools`, `permission`, and then the second syntax's lists.
fn entries(scope: &Node, lists: &[&Node], home: &str) -> Vec<Entry> {
    let mut all = Vec::new();
    let mut add = |name: &str, pattern: &str, gate: Option<Gate>, rule: Rule| {
        let in_home = ["~/", "$HOME/"].iter().find_map(|mark| pattern.strip_prefix(mark));
        let pattern = in_home.map_or_else(|| pattern.to_owned(), |rest| format!("{home}/{rest}"));
        all.extend(gate.map(|gate| Entry { name: name.to_owned(), pattern, gate, rule: Some(rule) }));
    };
    for tool in scope["tools"].entries() {
        let name = if ["write", "patch", "multiedit"].contains(&tool.key.as_str()) { "edit" } else { &tool.key };
        add(name, "*", tool.flag().map(|on| if on { Gate::Allow } else { Gate::Deny }), Rule::of(tool));
    }
    add("*", "*", gate(scope["permission"].scalar()), Rule::of(&scope["permission"]));
    for permission in scope["permission"].entries() {
        add(&permission.key, "*", gate(permission.scalar()), Rule::of(permission));
        permission
            .entries()
            .iter()
            .for_each(|rule| add(&permission.key, &rule.key, gate(rule.scalar()), Rule::of(rule)));
    }
    for rule in lists.iter().flat_map(|list| list.items()) {
        let (action, resource) = (rule["action"].scalar(), rule["resource"].scalar());
        let text = format!("{action} {resource}: {}", rule["effect"].scalar());
        add(first_syntax_name(action), resource, gate(rule["effect"].scalar()), Rule::new(text, rule["action"].span()));
    }
    all
}

fn first_syntax_name(action: &str) -> &str {
    match action {
        "shell" => "bash",
        "subagent" => "task",
        // The old name matches nothing in the new list.
        "bash" => "Bash",
        action => action,
    }
}

fn policies(file: &Node) -> Vec<Entry> {
    let listed = file["policies"].items().iter().chain(file.at("experimental/policies").items());
    let entry = |policy: &Node| {
        let resource = policy["resource"].scalar();
        let (name, pattern) = match policy["action"].scalar() {
            "tool.use" => {
                resource.split_once(':').map(|(name, pattern)| (first_syntax_name(name).to_owned(), pattern))?
            }
            "mcp.use" => (format!("{resource}_*"), "*"),
            _ => return None,
        };
        Some(Entry {
            name,
            pattern: pattern.to_owned(),
            gate: gate(policy["effect"].scalar())?,
            rule: Some(Rule::of(&policy["resource"])),
        })
    };
    listed.filter_map(entry).collect()
}

fn report_traps(project: &mut Project, settings: &Settings) {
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
