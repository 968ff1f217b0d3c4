//! The tools that an agent can call, each with its class and its gate.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Attempt, Reach, Via};
use crate::knowledge::{catalog, classifier, commands, zones};
use crate::matching::glob;
use crate::model::*;
use crate::rules::Action;
use crate::rules::pipelines::TOOL_PERMISSIONS;

pub struct Callable {
    /// None for a function, and for a tool of a server that no file declares.
    pub server: Option<Arc<Server>>,
    pub tool: Tool,
    pub attempt: Attempt,
}

impl Callable {
    pub fn server_name(&self) -> &str {
        if let Call::Tool { server, .. } = &self.attempt.call { server } else { "" }
    }

    pub fn gate(&self) -> Gate {
        self.attempt.decision.gate
    }

    pub fn is_held(&self) -> bool {
        self.gate() != Gate::Deny
    }

    /// Its server changes nothing but its own scratch state.
    pub fn is_contained(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.catalog.is_some_and(|known| known.contained))
            && self.tool.basis != Basis::Declared
    }

    /// Where it comes from.
    pub fn place(&self) -> Option<&Place> {
        self.server.as_ref().map(|server| &server.place).or(self.tool.code.as_ref().map(|code| &code.place))
    }
}

impl Reach {
    /// MCP tools and functions. A tool that a rule names is here even if no list has it.
    pub fn tools(&self) -> &[Callable] {
        self.tools.get_or_init(|| {
            let of_servers = self.agent.servers.iter().flat_map(|server| {
                server.tools.iter().map(move |tool| self.callable(Some(server), &server.name, tool.clone()))
            });
            let mut all: Vec<Callable> = of_servers
                .chain(self.agent.functions.iter().map(|tool| self.callable(None, "", tool.clone())))
                .collect();
            all.extend(self.named_by_rules());
            all
        })
    }

    /// The tools of servers that have no list. An undeclared one with a catalogued server's name is taken to be that server.
    fn named_by_rules(&self) -> Vec<Callable> {
        let filtered = self
            .agent
            .filter
            .iter()
            .flat_map(|filter| filter.keeps.iter().flatten())
            .map(|(target, _)| (target, Gate::Unknown));
        let targets = self.all_grants().map(|grant| (&grant.target, grant.gate)).chain(filtered);
        let names_a_server = |(target, _): &(&Target, Gate)| {
            target.kind == Kind::Tool && !target.server.is_empty() && !target.server.contains('*')
        };
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for (target, gate) in targets.filter(names_a_server) {
            let server = self.agent.servers.iter().find(|server| target.names_server(&server.name));
            if server.is_some_and(|server| server.is_listed()) {
                continue;
            }
            let known = catalog::by_name(&target.server);
            let tools = if target.pattern.contains('*') {
                let assumed = known.filter(|known| server.is_none() && gate == Gate::Allow && !known.contained);
                let of_server = |known| catalog::tools(known, &Server::default());
                assumed.into_iter().flat_map(of_server).filter(|tool| glob::star(&target.pattern, &tool.name)).collect()
            } else {
                let is_it = |own: &&Callable| own.tool.name == target.pattern && own.server_name() == target.server;
                let inherited = self
                    .parent
                    .as_ref()
                    .and_then(|parent| parent.tools().iter().find(is_it))
                    .map(|own| own.tool.clone());
                let listed = inherited.or_else(|| catalog::tool(known?, &target.pattern));
                vec![listed.unwrap_or_else(|| classifier::classify(&Signature::named(&target.pattern)))]
            };
            let name = server.map_or(&target.server, |server| &server.name);
            let new = tools.into_iter().filter(|tool| seen.insert((name, tool.name.clone())));
            found.extend(new.map(|tool| self.callable(server, name, Tool { hints: None, ..tool })));
        }
        found
    }

    fn callable(&self, server: Option<&Arc<Server>>, server_name: &str, mut tool: Tool) -> Callable {
        let call = Call::Tool { server: server_name.to_owned(), name: tool.name.to_string(), hints: tool.hints };
        if let Some(class) = (!self.config.tools.is_empty()).then(|| self.config.class_of(&call.subject())).flatten() {
            (tool.class, tool.basis, tool.reason) = (class, Basis::Declared, "agent-audit.toml says so".into());
        }
        let mut attempt = self.attempt(call, Needs::Nothing);
        // A job's own token bounds the server that uses it.
        let is_bounded = server.is_some_and(|server| {
            !server.credentials.is_empty()
                && server.credentials.iter().all(|held| matches!(held.store, Store::JobToken | Store::AppToken))
        });
        if let Some(job) = self.agent.job.as_ref().filter(|_| is_bounded && tool.class == Class::Destroy) {
            let needed = TOOL_PERMISSIONS.pairs().find(|(word, _)| tool.name.contains(word));
            attempt.is_open &= self.token_may_write(job, needed.map_or("contents", |(_, permission)| permission));
        }
        Callable { server: server.cloned(), tool, attempt }
    }

    /// The call for a tool by name, with its annotations if they are known.
    pub fn tool_call(&self, server: &str, name: &str) -> Call {
        let known = self.tools().iter().find(|callable| callable.server_name() == server && callable.tool.name == name);
        known.map_or_else(|| Call::tool(server, name), |callable| callable.attempt.call.clone())
    }

    pub(super) fn tool_routes(&self, action: &'static Action) -> Vec<Attempt> {
        let performs = |callable: &&Callable| {
            let Callable { server, tool, .. } = callable;
            let id = server.as_ref().and_then(|server| server.catalog).map_or(callable.server_name(), |known| known.id);
            let by_trait = (action.id == "spend-money" && tool.traits.spends)
                || (action.id == "send-message"
                    && tool.traits.sends
                    && tool.class > Class::Read
                    && tool.basis != Basis::Catalog);
            tool.class >= action.class
                && !callable.is_contained()
                && (by_trait || commands::is_tool_route(action, id, &tool.name))
        };
        self.tools()
            .iter()
            .filter(performs)
            .map(|callable| Attempt { action: Some(action), via: Via::Direct, ..callable.attempt.clone() })
            .collect()
    }

    /// A server's environment, and what shows it.
    pub fn zone_of(&self, server: &Server) -> (Zone, &'static str) {
        let addresses = || {
            server
                .url
                .iter()
                .map(|url| url.text.as_str())
                .chain(server.settings.iter().map(|setting| setting.value.as_str()))
        };
        let is_environment = |setting: &&Setting| {
            ["env", "environment", "stage", "context", "profile"]
                .iter()
                .any(|word| setting.key.to_lowercase().ends_with(word))
                && setting.key != "NODE_ENV"
        };
        let clues = [
            (self.config.zone_of(&[&server.name]).unwrap_or(Zone::Unknown), "agent-audit.toml"),
            (zones::of_name(&server.name), "its name"),
            // A server on this machine may well stand in front of anything.
            (
                addresses()
                    .filter(|address| {
                        server.url.is_none() || !address.contains("//localhost") && !address.contains("//127.")
                    })
                    .map(zones::of_address)
                    .max()
                    .unwrap_or(Zone::Unknown),
                "its address",
            ),
            (
                server
                    .settings
                    .iter()
                    .filter(is_environment)
                    .map(|setting| zones::of_name(&setting.value))
                    .max()
                    .unwrap_or(Zone::Unknown),
                "its settings",
            ),
        ];
        clues.into_iter().find(|(zone, _)| *zone != Zone::Unknown).unwrap_or((Zone::Unknown, ""))
    }
}
