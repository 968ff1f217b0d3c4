//! Hosts that are a row in `rules/hosts`, some with a few rules of their own on top.

pub mod amp;
pub mod cline;
pub mod continue_cli;
pub mod crush;
pub mod devin;
pub mod droid;
pub mod goose;
pub mod roo;
pub mod zed;

use std::sync::Arc;

use super::declared_servers;
use super::rule_list::RuleList;
use crate::document::Node;
use crate::model::Agent;
use crate::project::Project;
use crate::rules;

pub fn read(project: &mut Project, host: &'static rules::Host) {
    read_with(project, host, |_, _, _| {});
}

/// `add_rules` gets the roots of the host's server files, which often hold its rules too.
fn read_with(
    project: &mut Project,
    host: &'static rules::Host,
    add_rules: impl FnOnce(&mut Project, &mut RuleList, &[Node]),
) {
    let (servers, files) = declared_servers(project, host);
    let mut list = RuleList::new(project, host);
    files.iter().for_each(|file| list.add_approved_tools(host, &file["mcpServers"]));
    add_rules(project, &mut list, &files);
    let agent = Agent { servers, ..project.agent(host, Arc::new(list)) };
    project.add(agent);
}

/// What a tool's name selects where MCP tools are written `mcp__server__tool`.
fn mcp_target(name: &str) -> Option<crate::model::Target> {
    let rest = name.strip_prefix("mcp__")?;
    let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
    Some(crate::model::Target::tool(server, tool))
}
