//! Kiro and Amazon Q, whose two engines read the same kind of agent file.

mod older_engine;
mod unattended;

use std::sync::Arc;

use unattended::Unattended;

use super::rule_list::RuleList;
use super::{Flags, declared_servers};
use crate::document::Node;
use crate::matching::{glob, paths};
use crate::model::*;
use crate::project::hooks::{self, Dialect};
use crate::project::{Project, rules_in, servers};
use crate::rules::amazon_q::AGENT_KEYS;
use crate::rules::kiro::{READ_ONLY, TOOLS};
use crate::rules::{self, Blank};

const HOOKS: Dialect = Dialect {
    gating_events: &["PreToolUse", "preToolUse"],
    subjects: hook_subjects,
    strength: Gate::Guard,
    envelope: "",
};

fn hook_subjects(_event: &str, call: &Call) -> Vec<String> {
    let names = TOOLS
        .pairs()
        .filter(|(_, kinds)| Kind::list(kinds).any(|kind| kind == call.kind()))
        .map(|(name, _)| name.to_owned());
    names.chain([format!("@{}", call.subject())]).collect()
}

/// What a tool name, a capability or an `@server/tool` selects.
fn selections(name: &str) -> Vec<Target> {
    let is_named = |(known, _): &(&str, &str)| *known == name || (name.ends_with("_*") && glob::wildcard(name, known));
    let kinds = TOOLS.pairs().filter(is_named).flat_map(|(_, kinds)| Kind::list(kinds));
    match (kinds.map(Target::any).collect::<Vec<_>>(), name.strip_prefix('@')) {
        _ if name == "*" => selections("all"),
        // It makes the calls that the `aws` command makes.
        _ if ["use_aws", "aws"].contains(&name) => vec![Target::new(Kind::Shell, "aws *")],
        (built_in, Some(tool)) if built_in.is_empty() => {
            vec![tool.split_once('/').map_or(Target::tool(tool, "*"), |(server, tool)| Target::tool(server, tool))]
        }
        (built_in, _) => built_in,
    }
}

pub fn read(project: &mut Project, host: &'static rules::Host) {
    let (agent, children) = assemble(project, host);
    project.add_family(agent, children);
}

/// `kiro-cli chat` or `q chat`, with nobody to ask.
pub fn start(project: &mut Project, host: &'static rules::Host, flags: &Flags) -> Agent {
    let (main, custom) = assemble(project, host);
    let id = flags.value(&["--agent"]).map(|name| format!("{}/{}", main.id, name.text));
    let agent = custom.into_iter().find(|own| Some(&own.id) == id.as_ref()).unwrap_or(main);
    let mut trusted = RuleList::new(project, &Blank::BLANK);
    for name in flags.list(&["--trust-tools"]) {
        selections(&name.text).into_iter().for_each(|target| trusted.add(Gate::Allow, &name, target));
    }
    if let Some(flag) = flags.find(&["--trust-all-tools", "-a"]) {
        trusted.fall_back("shell read edit fetch tool", &Decision::by(Gate::Allow, flag));
    }
    Agent { gatekeeper: Arc::new(Unattended { own: agent.gatekeeper.clone(), trusted }), ..agent }
}

fn assemble(project: &mut Project, host: &'static rules::Host) -> (Agent, Vec<Agent>) {
    let is_kiro = host.id == "kiro";
    let (shared_servers, server_files) = declared_servers(project, host);
    let mut list = RuleList::new(project, host);
    server_files.iter().for_each(|file| list.add_approved_tools(host, &file["mcpServers"]));
    for file in &server_files {
        project.ignored_key(
            file.any(&["autoApprove", "toolsSettings"]),
            "does nothing at the top of this file",
            false,
            "move it into a server's or an agent's entry",
        );
    }
    let mut agent_hooks = Vec::new();
    if is_kiro {
        list.read_only = Some(READ_ONLY);
        add_rules(&mut list, &project.node("~/.kiro/settings/permissions.yaml").unwrap_or_default());
        if let Some(file) = project.node(".kiro/settings/permissions.yaml") {
            let protects = file["rules"].items().iter().any(|rule| rule["effect"].scalar() != "allow");
            project.ignored_key(
                &file["rules"],
                "are never loaded from a repository",
                protects,
                "put them under `permissions` in an agent file",
            );
        }
        for file in
            project.under(".kiro/hooks", &[".json"]).iter().filter_map(|path| project.node(path)).collect::<Vec<_>>()
        {
            let enabled = file["hooks"]
                .items()
                .iter()
                .filter(|hook| !hook["enabled"].is_false() && hook.at("action/type").scalar() == "command");
            agent_hooks.extend(enabled.filter_map(|hook| {
                hooks::read_one(project, hook["trigger"].scalar(), &hook["matcher"], &hook["action"], HOOKS, "")
            }));
        }
    }
    let agent = Agent { servers: shared_servers, hooks: agent_hooks, ..project.agent(host, Arc::new(list.clone())) };
    let folders: &[&str] = if is_kiro {
        &["~/.kiro/agents", ".kiro/agents"]
    } else {
        &["~/.aws/amazonq/cli-agents", ".amazonq/cli-agents", ".amazonq/agents"]
    };
    let mut paths: Vec<String> = folders.iter().flat_map(|folder| project.under(folder, &[".json", ".md"])).collect();
    paths.extend((!is_kiro).then(|| ".amazonq/default.json".to_owned()));
    let children = paths.iter().filter_map(|path| custom_agent(project, host, &agent, &list, path)).collect();
    (agent, children)
}

fn custom_agent(
    project: &mut Project,
    host: &'static rules::Host,
    parent: &Agent,
    shared: &RuleList,
    path: &str,
) -> Option<Agent> {
    let (mut agent, file) = match path.ends_with(".md") {
        true => project.sub_agent(parent, path).filter(|(_, header)| header.is_map())?,
        false => {
            let file = project.node(path).filter(Node::is_map)?;
            let mut agent = parent.sub_agent(
                file["name"].text().unwrap_or(paths::stem(path)),
                file["name"].present().map_or_else(|| file.place.point(), Node::head),
            );
            agent.description = rules_in(&file["description"]).pop();
            agent.instructions.extend(project.inline_instructions(&file["prompt"].place));
            (agent, file)
        }
    };
    if let Some(unknown) = file.entries().iter().find(|key| path.contains("cli-agents") && !AGENT_KEYS.has(&key.key)) {
        let reason = format!("has the unknown key `{}`, so the CLI rejects this agent", unknown.key);
        project.found.defects.push(Defect::rejected(unknown.key_place(), &reason, false, "remove the key"));
        return None;
    }
    let mut list = shared.clone();
    if file["permissions"].exists() || path.ends_with(".md") {
        add_rules(&mut list, &file["permissions"]);
        list.add_approved_tools(host, &file["mcpServers"]);
    }
    if file.any(&["allowedTools", "toolsSettings"]).exists() {
        // With both sets of keys the older engine's grants count too, so its denials cannot be relied on.
        let mut older = RuleList::new(project, host);
        older_engine::add_rules(project, &mut older, &file);
        match file["permissions"].exists() {
            true => agent.widen(Arc::new(BothEngines(list.clone(), older))),
            false => agent.widen(Arc::new(older)),
        }
    } else {
        agent.widen(Arc::new(list));
    }
    if !file.any(&["includeMcpJson", "useLegacyMcpJson"]).is_true() {
        agent.servers.clear();
        agent.lists_every_server = true;
    }
    servers::read_into(&mut agent.servers, project, host, &file["mcpServers"]);
    let selected = |key: &str| -> Vec<(Target, Rule)> {
        let of_name =
            |name: &Rule| selections(&name.text).into_iter().map(|target| (target, name.clone())).collect::<Vec<_>>();
        rules_in(&file[key]).iter().flat_map(of_name).collect()
    };
    let rule = Rule::new("tools", file["tools"].present().map_or_else(|| agent.place.clone(), Node::key_place));
    let mut drops = selected("excludedTools");
    drops.retain(|(target, _)| target.kind != Kind::Shell || target.pattern == "*");
    agent.filter = Some(Filter { rule, keeps: Some(selected("tools")), drops });
    agent.hooks.extend(hooks::read(project, &file["hooks"], HOOKS, ""));
    Some(agent)
}

/// The newer engine's rules: deny beats ask, and ask beats allow.
fn add_rules(list: &mut RuleList, permissions: &Node) {
    for entry in permissions["rules"].items() {
        let Some(gate) =
            [Gate::Allow, Gate::Ask, Gate::Deny].into_iter().find(|gate| gate.to_string() == entry["effect"].scalar())
        else {
            continue;
        };
        let patterns =
            entry["match"].present().map_or_else(|| vec![Rule::new("*", entry["capability"].head())], rules_in);
        for kind in selections(entry["capability"].scalar()).into_iter().map(|target| target.kind) {
            for pattern in &patterns {
                let (server, own) = if kind == Kind::Tool {
                    pattern.text.split_once('/').unwrap_or((&pattern.text, "*"))
                } else {
                    ("*", pattern.text.as_str())
                };
                let target = Target { kind, server: server.to_owned(), pattern: own.to_owned() };
                let own = own.to_owned();
                let excluded: Vec<String> = entry["exclude"]
                    .texts()
                    .map(|text| if kind == Kind::Tool { paths::split(text).1 } else { text }.to_owned())
                    .collect();
                let fits = move |pattern: &str, value: &str| match kind {
                    Kind::Read | Kind::Edit if pattern != "*" => {
                        glob::path_with_braces(pattern.trim_start_matches("./"), value) || glob::covers(pattern, value)
                    }
                    _ => glob::command(pattern, value),
                };
                let rule = if entry["match"].exists() { pattern.clone() } else { Rule::of(&entry["capability"]) };
                list.add_tested(gate, &rule, target, move |value| {
                    fits(&own, value) && !excluded.iter().any(|pattern| fits(pattern, value))
                });
            }
        }
    }
}

/// An agent file that both engines load.
struct BothEngines(RuleList, RuleList);

impl Gatekeeper for BothEngines {
    fn decide(&self, call: &Call) -> Decision {
        self.0.decide(call).or_in_mode("the older engine", self.1.decide(call))
    }

    fn grants(&self) -> Vec<Grant> {
        [self.0.grants(), self.1.grants()].concat()
    }
}
