//! GitHub agentic workflows: Markdown whose front matter names the tools.

use std::sync::Arc;

use super::job::{self, Context};
use super::steps;
use crate::document::{Node, markdown};
use crate::hosts::rule_list::RuleList;
use crate::knowledge::classifier;
use crate::matching::paths;
use crate::model::*;
use crate::project::{Project, rules_in, servers};
use crate::rules::pipelines::{BASIC_COMMANDS, DESTROYING_OUTPUTS, SAFE_OUTPUT_SETTINGS};
use crate::rules::{Blank, Host, Words};

const HOST: Host = Host {
    id: "agentic-workflow",
    shell: Words::of("bash"),
    read: Words::of("read"),
    edit: Words::of("edit"),
    server_keys: Words::of("allowed"),
    ..Host::BLANK
};

pub fn read(project: &mut Project, path: &str) {
    let Some(page) =
        project.source(path).map(|source| markdown::page(&source.whole())).filter(|page| page.header["on"].exists())
    else {
        return;
    };
    let mut header = with_imports(project, &page.header, paths::split(path).0);
    header.merge(&page.header);
    let (tools, place) = (&header["tools"], header["on"].key_place());
    let mut list = RuleList::new(project, &HOST);
    list.fall_back(
        "read edit fetch tool",
        &Decision::default_of(Gate::Allow, "nobody approves an agentic workflow's calls"),
    );
    add_shell(&mut list, &header);
    let mut agent = project.agent(&HOST, Arc::new(list));
    agent.builtins.extend(tools["web-fetch"].exists().then_some((Kind::Fetch, "web-fetch")));
    agent.instructions.extend(project.instructions(path, false));
    servers::read_into(&mut agent.servers, project, &HOST, &header["mcp-servers"]);
    let trigger = job::outside_trigger(&header["on"]);
    let context = Context {
        name: paths::split(path).1.to_owned(),
        outside_input: trigger.map(|(rule, _)| rule),
        permissions: Some(Vec::new()),
        ..Context::default()
    };
    if !tools["github"].is_false() {
        let toolsets = tools.at("github/toolsets").texts().collect::<Vec<_>>().join(",");
        let mut github = steps::github_server(project, &place, &format!("--read-only --toolsets={toolsets}"));
        let named = context.credentials(project, &[&tools["github"]]);
        github.credentials = if named.is_empty() { vec![Context::own_token(&place)] } else { named };
        agent.servers.push(Arc::new(github));
    }
    agent.functions = Arc::new(safe_outputs(&header["safe-outputs"], &place));
    let held = context.credentials(project, &[&header["env"]]);
    context.finish(
        project,
        agent,
        place,
        held,
        header.at("on/roles").present().unwrap_or(&header["roles"]).scalar() == "all",
    );
}

fn with_imports(project: &mut Project, header: &Node, folder: &str) -> Node {
    let mut merged = Node::default();
    for import in header["imports"].items() {
        let path = import.any(&["path", "uses"]).present().unwrap_or(import).scalar();
        match [paths::join(folder, path), paths::join("", path)].iter().find_map(|path| project.source(path)) {
            Some(source) => {
                merged.merge(&Some(markdown::page(&source.whole()).header).filter(Node::is_map).unwrap_or_default())
            }
            None => project.gap(
                &import.place,
                "the tools that agentic workflows import from elsewhere",
                "review the imported files",
            ),
        }
    }
    merged
}

fn add_shell(list: &mut RuleList, header: &Node) {
    let (bash, sandbox) = (header.at("tools/bash"), header.at("sandbox/agent"));
    let has_firewall = !sandbox.is_false() && !header["sandbox"].is_false();
    if !bash.exists() || bash.is_true() || bash.texts().any(|command| ["*", ":*"].contains(&command)) {
        let open = Decision::default_of(Gate::Allow, "every command runs, behind a firewall")
            .within(has_firewall.then_some(Sandbox::WORKSPACE));
        return list
            .fall_back("shell", &open.set_by(sandbox.present().filter(|_| !has_firewall).map(Rule::of).as_ref()));
    }
    list.fall_back("shell", &Decision::by(Gate::Deny, &Rule::of(bash)));
    list.sandbox = has_firewall.then_some(Sandbox::WORKSPACE);
    let basic =
        BASIC_COMMANDS.iter().filter(|_| !bash.items().is_empty()).map(|command| Rule::new(command, bash.key_place()));
    for command in rules_in(bash).into_iter().chain(basic) {
        list.add(
            Gate::Allow,
            &command,
            Target::new(Kind::Shell, format!("{} *", command.text.trim_end_matches([':', '*', ' ']))),
        );
    }
}

/// The agent only requests these; a later job carries them out, with no person between.
fn safe_outputs(outputs: &Node, place: &Place) -> Vec<Tool> {
    let tool = |name: &str, place: Place| {
        let class = if DESTROYING_OUTPUTS.has(name) { Class::Destroy } else { Class::Write };
        let code = Some(Box::new(Code { place, ..Code::default() }));
        Tool {
            class,
            basis: Basis::Catalog,
            reason: "it is a safe output".into(),
            code,
            ..classifier::classify(&Signature::named(name))
        }
    };
    let listed = outputs
        .entries()
        .iter()
        .filter(|output| !SAFE_OUTPUT_SETTINGS.has(&output.key) && !output.is_false() && !outputs["staged"].is_true());
    outputs.present().map_or_else(
        || vec![tool("create-issue", place.clone())],
        |_| listed.map(|output| tool(&output.key, output.key_place())).collect(),
    )
}
