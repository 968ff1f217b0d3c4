//! n8n exports, whose edges run from each tool to its agent.

use crate::document::Node;
use crate::knowledge::{classifier, owners};
use crate::matching::{paths, words};
use crate::model::*;
use crate::project::{Project, rules_in, servers};
use crate::readers::program::Builder;
use crate::rules::n8n::DEFAULT_OPERATIONS;

fn kind(node: &Node) -> &str {
    node["type"].scalar().rsplit('.').next().unwrap_or_default()
}

pub fn read(project: &mut Project, workflow: &Node) {
    let nodes = || workflow["nodes"].items().iter().filter(|node| !node["disabled"].is_true());
    let attached = |target: &Node| -> Vec<&Node> {
        let leads_there = |node: &&Node| {
            workflow["connections"][node["name"].scalar()]["ai_tool"]
                .descendants()
                .any(|edge| edge["node"].scalar() == target["name"].scalar())
        };
        nodes().filter(leads_there).collect()
    };
    let id = |node: &Node| format!("n8n/{}/{}", paths::stem(workflow.place.path()), node["name"].scalar());
    for node in nodes().filter(|node| ["agent", "agentTool", "mcpTrigger"].contains(&kind(node))) {
        let mut builder = Builder::new(project, "n8n", "put a human-review node between the tool and the agent");
        let mut delegates = Vec::new();
        for direct in attached(node) {
            let review = kind(direct).ends_with("HitlTool").then(|| (Gate::Ask, Rule::of(&direct["name"])));
            for tool in if review.is_some() { attached(direct) } else { vec![direct] } {
                match kind(tool) {
                    "agentTool" => delegates.push(id(tool)),
                    "mcpClientTool" if tool["parameters"].any(&["endpointUrl", "sseEndpoint"]).exists() => {
                        builder.add_server(server(project, tool), review.clone(), &[])
                    }
                    _ => builder.add_tool(classed(tool), &tool["name"].head(), review.clone()),
                }
            }
        }
        let instructions =
            project.inline_instructions(&node.at("parameters/options/systemMessage").place).into_iter().collect();
        project.add(Agent { instructions, delegates, ..builder.finish(id(node), node["name"].head()) });
    }
}

fn server(project: &mut Project, node: &Node) -> Server {
    let parameters = &node["parameters"];
    let only = (parameters["include"].scalar() == "selected")
        .then(|| Selection { rule: Rule::of(&parameters["include"]), names: rules_in(&parameters["includeTools"]) });
    let url = rules_in(parameters.any(&["endpointUrl", "sseEndpoint"])).pop();
    let mut server = Server {
        name: node["name"].scalar().to_owned(),
        place: node["name"].head(),
        url,
        only,
        hidden: rules_in(&parameters["excludeTools"]),
        ..Server::default()
    };
    servers::complete(project, &mut server);
    server.credentials.extend(credentials(node));
    server
}

/// The node's operation tells more than the name that its author gave it.
fn classed(node: &Node) -> Tool {
    let parameters = &node["parameters"];
    let app = kind(node).trim_end_matches("Tool").trim_start_matches("tool");
    let operation = parameters.any(&["operation", "method", "mode"]).text().or(DEFAULT_OPERATIONS.value_of(app));
    let description = parameters.any(&["toolDescription", "description"]).scalar().to_owned();
    let by_name = classifier::classify(&Signature { description, ..Signature::named(node["name"].scalar()) });
    let query = parameters["query"].scalar().trim_start_matches(['=', ' ', '\n']);
    let mut tool = match operation {
        Some("executeQuery") => {
            let (class, reason) = match words::split(query).first().map(String::as_str) {
                _ if query.starts_with("{{") => (Class::Destroy, "it runs any SQL that the model writes"),
                Some("select" | "with") => (Class::Read, "its query only selects"),
                Some("delete" | "drop" | "truncate") => (Class::Destroy, "its query deletes"),
                _ => (Class::Write, "its query changes rows"),
            };
            Tool {
                class,
                basis: Basis::Body,
                reason: reason.into(),
                traits: Traits { open_ended: class == Class::Destroy, private: true, ..Traits::default() },
                ..by_name.clone()
            }
        }
        Some(operation) if operation != "POST" => {
            let object = parameters["resource"].text().unwrap_or(if app.contains("mail") { "email" } else { "" });
            let own = classifier::classify(&Signature::named(&format!("{operation} {app} {object}")));
            if own.basis == Basis::Guess {
                by_name.clone()
            } else {
                Tool { basis: Basis::Body, reason: format!("its operation is `{operation}`").into(), ..own }
            }
        }
        _ => by_name.clone(),
    };
    tool.name = by_name.name;
    tool.code = Some(Box::new(Code { place: node["name"].head(), credentials: credentials(node), ..Code::default() }));
    tool
}

/// An export holds no secret, only the id under which n8n keeps one.
fn credentials(node: &Node) -> Vec<Credential> {
    let credential = |entry: &Node| Credential {
        name: entry["name"].text().unwrap_or(&entry.key).to_owned(),
        store: Store::Platform,
        scope: entry["id"].scalar().to_owned(),
        place: entry.key_place(),
        provider: owners::provider_of_name(&entry.key),
        is_shared: true,
        ..Credential::default()
    };
    node["credentials"].entries().iter().map(credential).collect()
}
