//! The tools in an agent's list, however each framework wraps them.

use super::Sources;
use super::resolve::option;
use super::syntax::*;
use crate::model::*;
use crate::rules::Framework;
use crate::rules::code::*;

/// A tool with the gate that its own definition gives it.
pub struct Bound {
    pub tool: Tool,
    /// Where the agent's list names it.
    pub listed_at: Place,
    pub gate: Option<(Gate, Rule)>,
}

#[derive(Default)]
pub struct Toolbox {
    pub tools: Vec<Bound>,
    /// The expressions that connect to MCP servers, each with a gate on all its tools.
    pub servers: Vec<(Expr, Option<(Gate, Rule)>)>,
    pub agents: Vec<Expr>,
    pub unresolved: Vec<Place>,
    /// Gates on names that are not in `tools`, and may be those of a server's tools.
    pub named_gates: Vec<(Gate, Rule)>,
}

/// Where a tool is being read.
pub struct Setting<'a> {
    pub framework: &'static Framework,
    /// The agent's own file and prompt show a signed-in user.
    pub has_session: &'a dyn Fn() -> bool,
    pub prompt: &'a str,
}

impl Sources {
    /// A map that describes one tool, as opposed to a map of tools.
    fn is_definition(&self, expr: &Expr) -> bool {
        let has = |keys: &[&str]| matches!(&expr.shape, Shape::Map(entries) if option(entries, keys.iter().copied()).is_some());
        has(&["function", "execute", "input_schema", "parameters", "tool_spec", "command", "url"])
            || (has(&["name"]) && has(&["description", "type"]))
            || has(&["type"])
    }

    pub(super) fn fill(
        &self,
        toolbox: &mut Toolbox,
        list: &Expr,
        setting: &Setting,
        gate: Option<(Gate, Rule)>,
        depth: usize,
    ) {
        const DEEPEST: usize = 4;
        for item in self.items(list, &|expr| self.is_definition(expr)) {
            let value = &item.value;
            let (callee, options) =
                (if let Shape::Call(callee, _) = &value.shape { Some(callee) } else { None }, self.options(value));
            let name = callee.map(|callee| self.library_name(callee)).unwrap_or_default();
            let gate = self.own_gate(&options, setting.framework).map(|(gate, rule, _)| (gate, rule)).or(gate.clone());
            let receiver = callee.and_then(|callee| {
                if let Shape::Member(owner, method) = &callee.shape { Some((owner, method)) } else { None }
            });
            let first_argument = value.arguments().first().map(|argument| &argument.value);
            if depth > DEEPEST {
                toolbox.unresolved.push(item.place);
            } else if value.is_named(DELEGATING_TOOLS) {
                toolbox.agents.extend(
                    receiver.map(|(owner, _)| owner).filter(|_| name.starts_with("as")).or(first_argument).cloned(),
                );
            } else if let Some((owner, method)) =
                receiver.filter(|(owner, method)| PASSING_METHODS.has(method) && owner.dotted() != "Object")
            {
                let asks = (method == "approval_required").then(|| {
                    (
                        if first_argument.is_some() { Gate::Guard } else { Gate::Ask },
                        Rule::new(method, value.place.clone()),
                    )
                });
                self.fill(toolbox, owner, setting, asks.or(gate), depth + 1);
            } else if name.to_lowercase().contains("mcp") && !PASSING_FUNCTIONS.has(&name)
                || option(&options, ["command", "server_url"]).is_some() && callee.is_none()
            {
                toolbox.servers.push((value.clone(), gate));
            } else if let Some(inner) = option(&options, ["tools", "function_declarations"])
                .map(|inner| &inner.value)
                .or(first_argument.filter(|_| PASSING_FUNCTIONS.has(&name) || name.ends_with("Toolset")))
            {
                let asks =
                    name.starts_with("ApprovalRequired").then(|| (Gate::Ask, Rule::new(&name, value.place.clone())));
                self.fill(toolbox, inner, setting, asks.or(gate.clone()), depth + 1);
                self.fill_registered(toolbox, value, setting, gate);
            } else if name.ends_with("FunctionToolset") {
                self.fill_registered(toolbox, value, setting, gate);
            } else if !self.fill_toolkit(toolbox, &item, setting) {
                match self.tool(&item, setting) {
                    Some(bound) => toolbox.tools.push(Bound { gate: bound.gate.or(gate), ..bound }),
                    None => toolbox.unresolved.push(item.place),
                }
            }
        }
    }

    /// The functions that a decorator such as `@agent.tool` binds to `owner`, in any file.
    pub(super) fn fill_registered(
        &self,
        toolbox: &mut Toolbox,
        owner: &Expr,
        setting: &Setting,
        gate: Option<(Gate, Rule)>,
    ) {
        let registers = |mark: &Expr| {
            let target = called(mark);
            let is_owner =
                |receiver: &Expr| self.items(receiver, &|_| false).iter().any(|found| found.value.place == owner.place);
            matches!(&target.shape, Shape::Member(receiver, method) if setting.framework.registrars.has(method) && is_owner(receiver))
        };
        if setting.framework.registrars.is_empty() {
            return;
        }
        for module in self.modules_naming(".tool", &owner.place) {
            let decorated = module
                .bindings
                .iter()
                .map(|binding| &binding.value)
                .filter(|value| value.function().is_some_and(|function| function.decorators.iter().any(registers)));
            let passed = module
                .calls
                .iter()
                .filter(|call| call.arguments().first().is_some_and(|first| first.key.is_empty()) && registers(call));
            let entry = |value: &Expr| Entry {
                key: String::new(),
                value: value.clone(),
                place: value.function().map_or(&value.place, |function| &function.name_place).clone(),
            };
            toolbox.tools.extend(
                decorated
                    .chain(passed)
                    .filter_map(|value| self.tool(&entry(value), setting))
                    .map(|bound| Bound { gate: bound.gate.or(gate.clone()), ..bound }),
            );
        }
    }

    /// A class of the repository's that registers its own methods as tools.
    fn fill_toolkit(&self, toolbox: &mut Toolbox, item: &Entry, setting: &Setting) -> bool {
        let Shape::Call(callee, _) = &item.value.shape else { return false };
        let class = self.resolve(callee);
        let before = toolbox.tools.len();
        for call in self
            .module_of(&class.place)
            .calls_in(&class.place)
            .iter()
            .filter(|_| matches!(class.shape, Shape::Class(_)))
        {
            let listed = option(call.arguments(), ["tools"])
                .filter(|_| call.dotted().ends_with("__init__"))
                .or(call.arguments().first().filter(|_| call.dotted() == "self.register"));
            listed.into_iter().for_each(|listed| self.fill(toolbox, &listed.value, setting, None, 3));
        }
        toolbox.tools.len() > before
    }

    /// The last part of the name that a library gives to something, whatever it is imported as.
    pub(super) fn library_name(&self, expr: &Expr) -> String {
        let dotted = match &self.resolve(expr).shape {
            Shape::Import(module, name) => if name.is_empty() || name == "default" { module } else { name }.clone(),
            _ => expr.dotted(),
        };
        dotted.rsplit('.').next().unwrap_or_default().to_owned()
    }
}
