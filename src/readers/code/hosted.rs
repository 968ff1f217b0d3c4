//! An SDK that drives Claude Code: its options become that host's flags.

use std::sync::Arc;

use super::Sources;
use super::resolve::option;
use super::syntax::*;
use super::toolbox::{Setting, Toolbox};
use crate::hosts::{self, Flags, claude};
use crate::model::*;
use crate::project::{Project, servers};
use crate::rules::Framework;

impl Sources {
    pub(super) fn read_hosted_agent(&self, project: &mut Project, call: &Expr, framework: &'static Framework) {
        let Some(host) = hosts::by_id(framework.runs_host) else { return };
        let mut options = self.options(call);
        if let Some(inner) = option(&options, ["options"]).map(|inner| self.resolve(&inner.value)) {
            // An options object that the SDK's own class builds is read where it is built.
            if call.place.path().ends_with(".py") {
                return;
            }
            options = self
                .items(&inner, &|expr| matches!(expr.shape, Shape::Map(_)))
                .iter()
                .flat_map(|part| self.options(&part.value))
                .collect();
        }
        let place = call.place.part(0..call.place.text().find('(').unwrap_or(0));
        let approver =
            option(&options, ["can_use_tool"]).map(|approver| (self.resolve(&approver.value), approver.place.clone()));
        let says_yes_to_all = approver
            .as_ref()
            .filter(|(code, _)| code.function().is_some() && !code.place.text().to_lowercase().contains("deny"));
        let mut flags = vec![Rule::new("--permission-mode", place.clone()), Rule::new("auto", place.clone())];
        for (key, flag) in [
            ("permission_mode", "--permission-mode"),
            ("allowed_tools", "--allowedTools"),
            ("disallowed_tools", "--disallowedTools"),
            ("tools", "--tools"),
        ] {
            if let Some(given) = option(&options, [key]).filter(|given| !given.value.place.text().contains("preset")) {
                flags.push(Rule::new(flag, given.place.clone()));
                flags.extend(self.texts(&given.value).into_iter().map(|text| Rule::new(text.text(), text.clone())));
            }
        }
        flags.extend(says_yes_to_all.map(|(_, at)| Rule::new("--dangerously-skip-permissions", at.clone())));
        let skips_project = option(&options, ["setting_sources"])
            .is_some_and(|sources| !sources.value.place.text().contains("project"));
        let start = claude::Start {
            flags: Flags(flags),
            trusts_project: true,
            skips_project,
            has_approver: approver.is_some(),
            settings: None,
        };
        let mut agent = claude::start(project, host, &start);
        for entry in option(&options, ["mcp_servers"])
            .map(|declared| self.options(&self.resolve(&declared.value)))
            .unwrap_or_default()
        {
            let mut own = Toolbox::default();
            let made = self
                .items(&entry.value, &|expr| matches!(expr.shape, Shape::Map(_)))
                .pop()
                .map(|made| self.options(&made.value))
                .unwrap_or_default();
            option(&made, ["tools"]).into_iter().for_each(|tools| {
                self.fill(&mut own, &tools.value, &Setting { framework, has_session: &|| false, prompt: "" }, None, 0)
            });
            agent.hooks.extend(own.tools.iter().filter_map(|bound| check_in_body(&entry.key, bound)));
            agent.servers.push(Arc::new(match own.tools.is_empty() {
                true => servers::read(project, host, &self.as_node(&entry.value, 0).keyed(&entry.key, &entry.place)),
                false => Server {
                    name: entry.key,
                    place: entry.place,
                    tools: own.tools.into_iter().map(|bound| bound.tool).collect(),
                    listing: Listing::Source,
                    ..Server::default()
                },
            }));
        }
        if let Some(hooks) =
            option(&options, ["hooks"]).filter(|hooks| self.resolve(&hooks.value).place.text().contains("PreToolUse"))
        {
            let command = Rule::new(&hooks.key, hooks.place.clone());
            agent.hooks.push(Arc::new(Hook {
                event: "PreToolUse".to_owned(),
                command,
                watches: Arc::new(|_| true),
                logic: Logic::Unreadable,
            }));
        }
        let id = format!("{}/{}", framework.id, self.agent_name(call));
        let instructions = self.prompts(project, &options);
        project.add(Agent { id, place, instructions, role: Role::Program, assumes: "no user settings", ..agent });
    }
}

/// A tool's own check runs after the host has decided, as a hook does.
fn check_in_body(server: &str, bound: &super::toolbox::Bound) -> Option<Arc<Hook>> {
    let (gate, rule) = bound.gate.clone().filter(|(gate, _)| *gate >= Gate::Guard)?;
    let (subject, command) = (Call::tool(server, &bound.tool.name).subject(), rule.clone());
    Some(Arc::new(Hook {
        event: "tool".to_owned(),
        command,
        watches: Arc::new(move |call| call.kind() == Kind::Tool && call.subject() == subject),
        logic: Logic::Readable(Box::new(move |_| Some(Decision::by(gate, &rule)))),
    }))
}
