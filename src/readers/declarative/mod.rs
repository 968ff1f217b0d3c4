//! Agents that a YAML or JSON file declares.

mod docker;
mod n8n;

use super::code::Sources;
use super::program::Builder;
use crate::document::{self, Node, Syntax};
use crate::knowledge::classifier;
use crate::matching::paths;
use crate::model::*;
use crate::project::{Project, credentials, rules_in, servers};
use crate::rules::FRAMEWORKS;
use crate::rules::layout::UNREAD_FORMATS;

pub fn read(project: &mut Project, path: &str, sources: &Sources) {
    project.has_user = false;
    let Ok(source) = project.files.read(path) else { return };
    let parsed = document::parse(&source.whole(), Syntax::of(path));
    let file = &parsed.root;
    if parsed.fault.is_some() && source.text.contains("n8n-nodes-langchain.agent\"") {
        project.node(path);
    }
    file.one_or_many()
        .iter()
        .filter(|workflow| workflow["nodes"].is_list() && workflow["connections"].exists())
        .for_each(|workflow| n8n::read(project, workflow));
    if file["agents"].entries().iter().any(|agent| agent["model"].exists() && agent["toolsets"].exists()) {
        docker::read(project, file);
    } else if file["name"].exists()
        && (file["agent_class"].exists()
            || (file["instruction"].exists() && file.any(&["model", "sub_agents", "tools"]).exists()))
    {
        framework_agent(project, file, "google-adk", sources);
    }
    for member in std::iter::once(file)
        .chain(file.entries())
        .filter(|member| ["role", "goal", "backstory", "tools"].iter().all(|key| member[key].exists()))
    {
        framework_agent(project, member, "crewai", sources);
    }
    if let Some((_, format)) = UNREAD_FORMATS.pairs().find(|(sign, _)| source.text.contains(sign)) {
        project.gap(
            &source.top(),
            format!("the {format} agent in {path}, whose format is not read"),
            "review it by hand",
        );
    }
    if !project.found.agents.is_empty() {
        credentials::scan_text(project, &source.whole());
    }
}

/// The agent files of ADK and CrewAI.
fn framework_agent(project: &mut Project, entry: &Node, id: &str, sources: &Sources) {
    let Some(framework) = FRAMEWORKS.iter().find(|framework| framework.id == id) else { return };
    let mut builder = Builder::new(project, framework.id, framework.advice);
    let asking = rules_in(&entry["tools_requiring_approval"]);
    for item in entry["tools"].items() {
        let name = item.any(&["name", "python"]).present().unwrap_or(item);
        let short = name.scalar().rsplit(['.', ':']).next().unwrap_or_default();
        match item["args"].descendants().find(|connection| connection.any(&["command", "url"]).text().is_some()) {
            Some(connection) => {
                let only = item
                    .at("args/tool_filter")
                    .present()
                    .map(|filter| Selection { rule: Rule::of(filter), names: rules_in(filter) });
                let mut server = Server {
                    name: item.at("args/tool_name_prefix").text().unwrap_or("mcp").to_owned(),
                    only,
                    ..servers::declared(connection)
                };
                servers::complete(project, &mut server);
                builder.add_server(server, None, &[]);
            }
            None if short == "AgentTool" => {}
            None => {
                let tool = sources
                    .tool_at(name.scalar(), &name.place)
                    .unwrap_or_else(|| classifier::classify(&Signature::named(short)));
                builder.add_tool(
                    tool,
                    &name.place,
                    asking.iter().find(|rule| rule.text == short).map(|rule| (Gate::Ask, rule.clone())),
                );
            }
        }
    }
    let name = entry["name"]
        .text()
        .or(Some(entry.key.as_str()).filter(|key| !key.is_empty()))
        .unwrap_or(paths::stem(entry.place.path()));
    let mut agent = builder.finish(format!("{id}/{name}"), entry.any(&["name", "role"]).key_place());
    agent.instructions = ["instruction", "static_instruction", "goal", "backstory"]
        .iter()
        .filter_map(|key| project.inline_instructions(&entry[key].place))
        .collect();
    agent.description = rules_in(entry.any(&["description", "role"])).pop();
    if let Some(callbacks) = entry["before_tool_callbacks"].present() {
        agent.hooks.push(
            Hook {
                event: callbacks.key.clone(),
                command: Rule::of(callbacks),
                watches: std::sync::Arc::new(|_| true),
                logic: Logic::Unreadable,
            }
            .into(),
        );
    }
    project.add(agent);
}
