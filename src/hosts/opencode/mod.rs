//! OpenCode in both its syntaxes, and Kilo Code, which is built on it.

mod decide;
mod syntax;
mod traps;

use std::sync::Arc;

use decide::{Entry, Settings};

use super::Flags;
use crate::document::Node;
use crate::matching::paths;
use crate::model::*;
use crate::project::{Project, rules_in, servers};
use crate::rules::{self, Words, kilo_code, opencode};

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let (agent, children) = assemble(project, host, None);
    project.add_family(agent, children);
}

/// `opencode run`.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: &Flags) -> Agent {
    assemble(project, host, Some(flags)).0
}

/// The config files of one folder, laid over each other.
struct Layers {
    files: Vec<Node>,
    merged: Node,
}

fn assemble(project: &mut Project, host: &'static rules::Host, flags: Option<&Flags>) -> (Agent, Vec<Agent>) {
    let (files, agent_folders, defaults) = match host.id {
        "opencode" => (opencode::FILES, opencode::AGENT_FOLDERS, opencode::DEFAULTS),
        _ => (kilo_code::FILES, kilo_code::AGENT_FOLDERS, kilo_code::DEFAULTS),
    };
    let layers = Layers::load(project, host, files);
    let all_servers = layers.servers(project, host);
    let base = Settings {
        folders: project.folders(),
        entries: defaults.pairs().filter_map(default_entry).collect::<Vec<_>>().into(),
        policies: layers.files.iter().rev().flat_map(syntax::policies).collect(),
        servers: all_servers.iter().map(|server| server.name.clone()).collect(),
        headless: flags.is_some(),
        approves_all: flags
            .and_then(|flags| flags.find(&["--auto", "--yolo", "--dangerously-skip-permissions"]))
            .cloned(),
        rules_at: (layers.own_file(project, host), Vec::new(), layers.merged["permissions"].exists()),
    };
    let chosen = flags.and_then(|flags| flags.value(&["--agent"])).map(|name| name.text.clone());
    let main_name = chosen.as_deref().or(layers.merged["default_agent"].text()).unwrap_or("build");
    let mut pages: Vec<String> = agent_folders.iter().flat_map(|folder| project.under(folder, &[".md"])).collect();
    let main_page = pages.iter().position(|path| paths::stem(path) == main_name).map(|at| pages.remove(at));
    let header = main_page.as_ref().and_then(|path| project.page(path)).map(|page| page.header);
    let main = layers.settings_of(main_name, header.as_ref(), &base);
    traps::report(project, &main);
    let mut agent = Agent {
        servers: all_servers,
        plugins: rules_in(layers.merged.any(&["plugin", "plugins"])),
        folders: outside_folders(&main),
        ..project.agent(host, Arc::new(main))
    };
    for path in layers.merged["instructions"].texts().filter(|path| !path.contains(['*', ':'])) {
        project.load_with_imports(path, false, 0, &mut agent.instructions);
    }
    agent.instructions.extend(main_page.and_then(|path| project.instructions(&path, false)));
    let children = layers.sub_agents(project, &agent, main_name, &pages, &base);
    (agent, children)
}

fn default_entry((rule, action): (&str, &str)) -> Option<Entry> {
    let (name, pattern) = rule.split_once(' ')?;
    Some(Entry { name: name.to_owned(), pattern: pattern.to_owned(), gate: syntax::gate(action)?, rule: None })
}

fn outside_folders(settings: &Settings) -> Vec<Rule> {
    let opens = |entry: &&Entry| entry.name == "external_directory" && entry.gate == Gate::Allow;
    let folder = |entry: &Entry| {
        Some(Rule::new(if entry.pattern == "*" { "/" } else { &entry.pattern }, entry.rule.as_ref()?.place.clone()))
    };
    settings.entries.iter().filter(opens).filter_map(folder).collect()
}

impl Layers {
    /// The user's files, then those of each folder from the repository's root down.
    fn load(project: &mut Project, host: &rules::Host, names: Words) -> Self {
        let (of_user, of_folder): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| name.starts_with('~'));
        let nested = project.ways_up().rev().flat_map(|up| of_folder.iter().map(move |name| format!("{up}{name}")));
        let all: Vec<String> = of_user.into_iter().map(str::to_owned).chain(nested).collect();
        let files: Vec<Node> = all.iter().filter_map(|path| syntax::load(project, host, path)).collect();
        let mut merged = Node::default();
        files.iter().for_each(|file| merged.merge(file));
        Self { files, merged }
    }

    /// Where a new rule belongs.
    fn own_file(&self, project: &Project, host: &rules::Host) -> String {
        let loaded = self.files.iter().rfind(|file| !file.place.is_user_level());
        let usual = || host.own_settings.iter().find(|path| project.has(path)).unwrap_or(host.markers.first());
        loaded.map_or_else(|| project.path(usual()), |file| file.place.path().to_owned())
    }

    fn servers(&self, project: &mut Project, host: &'static rules::Host) -> Vec<Arc<Server>> {
        let mut all = super::declared_servers(project, host).0;
        let declared = self.merged.at("mcp/servers").present().unwrap_or(&self.merged["mcp"]);
        servers::read_into(&mut all, project, host, declared);
        let reason = "is not where this host looks for servers, so none is loaded";
        project.ignored_key(&self.merged["mcpServers"], reason, false, "write `mcp`");
        all
    }

    fn agents(&self) -> &Node {
        self.merged.any(&["agents", "agent"])
    }

    /// An agent's page is laid over its entry in the config.
    fn definition(&self, name: &str, header: Option<&Node>) -> Node {
        let mut own = self.agents()[name].clone();
        header.into_iter().for_each(|header| own.merge(header));
        own
    }

    fn settings_of(&self, name: &str, header: Option<&Node>, base: &Settings) -> Settings {
        let (mut settings, own, home) = (base.clone(), self.definition(name, header), &base.folders.home);
        let lists: Vec<&Node> = self.files.iter().map(|file| &file["permissions"]).collect();
        settings.entries.extend(default_entry(("edit *", "deny")).filter(|_| ["plan", "explore"].contains(&name)));
        settings.entries.extend(syntax::entries(&self.merged, &lists, home));
        settings.entries.extend(syntax::entries(&own, &[&own["permissions"]], home));
        let key = if settings.rules_at.2 { "permissions" } else { "permission" };
        settings.rules_at.1 = vec![key.to_owned()];
        if let Some(rules) = own.any(&["permission", "permissions", "tools"]).present() {
            settings.rules_at.1.splice(0..0, [self.agents().key.clone(), name.to_owned()]);
            let file = rules.children().last().unwrap_or(rules).place.path();
            if file.ends_with(".md") {
                settings.rules_at.0 = file.to_owned();
            }
        }
        settings
    }

    fn sub_agents(
        &self,
        project: &mut Project,
        main: &Agent,
        main_name: &str,
        pages: &[String],
        base: &Settings,
    ) -> Vec<Agent> {
        let mut children: Vec<(Agent, Option<Node>)> = Vec::new();
        for own in self.agents().entries().iter().filter(|own| own.key != main_name) {
            let mut child = main.sub_agent(&own.key, own.key_place());
            child.description = rules_in(&own["description"]).pop();
            child.instructions.extend(project.inline_instructions(&own["prompt"].place));
            children.push((child, None));
        }
        for (child, header) in pages.iter().filter_map(|path| project.sub_agent(main, path)) {
            children.retain(|(other, _)| other.id != child.id);
            children.push((child, Some(header)));
        }
        let complete = |(mut child, header): (Agent, Option<Node>)| {
            let name = child.id.strip_prefix(&main.id)?.trim_start_matches('/');
            let (own, settings) =
                (self.definition(name, header.as_ref()), self.settings_of(name, header.as_ref(), base));
            let may_delegate = settings.judge("task", "general").gate == Gate::Allow;
            child.delegates.extend((may_delegate && own["mode"].scalar() == "primary").then(|| main.id.clone()));
            child.widen(Arc::new(settings));
            (!own["disable"].is_true()).then_some(child)
        };
        children.into_iter().filter_map(complete).collect()
    }
}
