//! Puts together an agent whose tools run unasked unless something gates them: one built in code or declared in a file.

use std::sync::Arc;

use crate::hosts::rule_list::RuleList;
use crate::model::*;
use crate::project::Project;
use crate::rules::{Blank, Host};

pub struct Builder {
    host: &'static str,
    pub rules: RuleList,
    tools: Vec<Tool>,
    servers: Vec<Arc<Server>>,
}

impl Builder {
    /// `advice` says how this kind of agent gates a tool.
    pub fn new(project: &Project, host: &'static str, advice: &'static str) -> Self {
        let mut rules = RuleList::new(project, &Host::BLANK);
        rules.adviser = Some(Arc::new(move |_| Some(Remedy::advice(advice))));
        rules.fall_back("tool", &Decision::default_of(Gate::Allow, "tools run unasked by default"));
        Self { host, rules, tools: Vec::new(), servers: Vec::new() }
    }

    pub fn gate(&mut self, target: Target, gate: Gate, rule: &Rule) {
        self.rules.add(gate, rule, target);
    }

    pub fn add_tool(&mut self, mut tool: Tool, listed_at: &Place, gate: Option<(Gate, Rule)>) {
        if !self.tools.iter().any(|known| known.name == tool.name) {
            let (gate, rule) = gate.unwrap_or_else(|| (Gate::Allow, Rule::new(&*tool.name, listed_at.clone())));
            tool.code.get_or_insert_with(|| Box::new(Code { place: listed_at.clone(), ..Code::default() }));
            self.gate(Target::tool("", &tool.name), gate, &rule);
            self.tools.push(tool);
        }
    }

    /// `asking` names those of its tools that need approval.
    pub fn add_server(&mut self, server: Server, gate: Option<(Gate, Rule)>, asking: &[Rule]) {
        let (gate, rule) = gate.unwrap_or_else(|| (Gate::Allow, Rule::new(&server.name, server.place.clone())));
        self.gate(Target::tool(&server.name, "*"), gate, &rule);
        asking.iter().for_each(|name| self.gate(Target::tool(&server.name, &name.text), Gate::Ask, name));
        self.servers.push(Arc::new(server));
    }

    pub fn finish(self, id: String, place: Place) -> Agent {
        let project = crate::matching::paths::split(place.path()).0.to_owned();
        Agent {
            role: Role::Program,
            project,
            functions: Arc::new(self.tools),
            servers: self.servers,
            ..Agent::new(id, self.host, place, Arc::new(self.rules))
        }
    }
}
