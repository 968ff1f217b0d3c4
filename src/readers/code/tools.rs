//! The tools in an agent's list, however each framework wraps them.

use super::body::Body;
use super::resolve::option;
use super::syntax::*;
use super::{Sources, identity};
use crate::knowledge::classifier;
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

    /// The approval that a tool's options ask for, with the body of its predicate.
    pub(super) fn own_gate(&self, options: &[Entry], framework: &Framework) -> Option<(Gate, Rule, Option<Body>)> {
        let setting = option(options, framework.tool_gates.iter())?;
        let (gate, predicate) = self.approval(&setting.value)?;
        Some((gate, Rule::new(&setting.key, setting.place.clone()), predicate))
    }

    /// What the value of an approval setting means. A function decides for each call.
    pub(super) fn approval(&self, value: &Expr) -> Option<(Gate, Option<Body>)> {
        let value = self.resolve(value);
        match &value.shape {
            Shape::Flag(false) | Shape::Nothing => None,
            Shape::Text(text) if APPROVAL_OFF.has(text.text()) => None,
            Shape::Text(text) if text.text() == "denied" => Some((Gate::Deny, None)),
            Shape::Flag(true) | Shape::Text(_) => Some((Gate::Ask, None)),
            Shape::Map(entries) => Some((
                if option(entries, ["allowed_decisions", "allow_accept"]).is_some()
                    && option(entries, ["when"]).is_none()
                {
                    Gate::Ask
                } else {
                    Gate::Guard
                },
                None,
            )),
            Shape::Function(function) => match function
                .results
                .iter()
                .map(|result| if let Shape::Flag(flag) = result.shape { Some(flag) } else { None })
                .collect::<Vec<_>>()[..]
            {
                [Some(always)] => always.then_some((Gate::Ask, None)),
                _ => Some((Gate::Guard, Some(self.body(function)))),
            },
            _ => Some((Gate::Guard, None)),
        }
    }

    /// One tool: a function, a wrapper's call, a class, a schema, or something from a library.
    pub(super) fn tool(&self, item: &Entry, setting: &Setting) -> Option<Bound> {
        let value = &item.value;
        let class = Some(if let Shape::Call(callee, _) = &value.shape { self.resolve(callee) } else { value.clone() })
            .filter(|class| matches!(class.shape, Shape::Class(_)));
        let positional = |call: &Expr| {
            call.arguments()
                .iter()
                .filter(|argument| argument.key.is_empty())
                .map(|argument| self.resolve(&argument.value))
                .collect::<Vec<_>>()
        };
        let mut options = self.options(value);
        options.extend(
            option(&options, ["function", "tool_spec"])
                .map(|inner| self.options(&self.resolve(&inner.value)))
                .unwrap_or_default(),
        );
        let attribute =
            |name: &str| class.as_ref().and_then(|class| self.member(class, name, 0)).map(|value| self.resolve(&value));
        let candidates = [value.clone()]
            .into_iter()
            .chain(positional(value))
            .chain(option(&options, BODY_KEYS.iter()).map(|body| self.resolve(&body.value)))
            .chain(RUN_METHODS.iter().filter_map(attribute));
        let mut implementation = candidates.into_iter().find(|candidate| candidate.function().is_some());
        let wrappers: Vec<Expr> = implementation
            .iter()
            .filter_map(|found| found.function())
            .flat_map(|function| function.decorators.clone())
            .filter(|mark| mark.dotted().to_lowercase().contains("tool") || mark.dotted().contains("function"))
            .chain([value.clone()])
            .collect();
        options.extend(wrappers[..wrappers.len() - 1].iter().flat_map(|wrapper| self.options(wrapper)));
        let leading: Vec<String> =
            wrappers.iter().flat_map(positional).filter_map(|argument| self.text(&argument)).collect();
        let own_name = implementation
            .as_ref()
            .and_then(|found| found.function())
            .map(|function| function.name.clone())
            .filter(|name| !name.is_empty() && class.is_none());
        let library = self.library_name(called(value));
        let origin = self.resolve(called(value));
        let is_from_library = implementation.is_none() && class.is_none() && matches!(origin.shape, Shape::Import(..));
        let row = setting
            .framework
            .library_tools
            .value_of(&library)
            .filter(|_| is_from_library)
            .map(|row| row.split_once(' ').unwrap_or((row, &library)));
        let is_unseen_method = matches!(&value.shape, Shape::Member(owner, _) if matches!(owner.shape, Shape::Member(..)))
            && !library.to_lowercase().ends_with("tools");
        let name = Some(item.key.clone())
            .filter(|key| !key.is_empty() && key != SPREAD)
            .or_else(|| option(&options, NAME_KEYS.iter()).and_then(|name| self.text(&name.value)))
            .or_else(|| {
                attribute("name").and_then(|name| {
                    self.text(&name).or_else(|| self.texts(&name).first().map(|text| text.text().to_owned()))
                })
            })
            .or_else(|| leading.first().filter(|_| implementation.is_some()).cloned())
            .or(own_name)
            .or_else(|| {
                class.as_ref().and_then(|class| {
                    if let Shape::Class(class) = &class.shape { Some(class.name.clone()) } else { None }
                })
            })
            .or_else(|| is_from_library.then(|| row.map_or(library.as_str(), |(_, name)| name).to_owned()))
            .or_else(|| self.text(value).or_else(|| self.text(&option(&options, ["type"])?.value)))
            .or_else(|| is_unseen_method.then(|| library.clone()))?;
        // A hand-written loop finds the function by the tool's name.
        implementation = implementation.or_else(|| {
            matches!(value.shape, Shape::Map(_))
                .then(|| self.function_named(&name, &[&item.place, &value.place]))
                .flatten()
        });
        let function = implementation.as_ref().and_then(|found| found.function());
        let described = option(&options, ["description", "description_override"])
            .map(|text| text.value.clone())
            .or_else(|| attribute("description"))
            .and_then(|text| self.text(&text));
        let description = described
            .or(leading.get(1).cloned())
            .or(function.map(|function| function.description.clone()))
            .unwrap_or_default();
        let schema = option(&options, SCHEMA_KEYS.iter()).map(|schema| self.resolve(&schema.value));
        let parameters = self.parameters(schema.as_ref(), function);
        let signature = Signature {
            name,
            description,
            parameters: parameters.iter().map(|parameter| parameter.text.clone()).collect(),
            hints: None,
        };
        let (mut tool, body) =
            (classifier::classify(&signature), function.map(|function| self.body(function)).unwrap_or_default());
        if let Some((class, _)) = row {
            let class = [Class::Read, Class::Write]
                .into_iter()
                .find(|known| known.to_string() == class)
                .unwrap_or(Class::Destroy);
            (tool.class, tool.basis, tool.reason) = (class, Basis::Catalog, "the catalog says so".into());
        }
        apply_effect(&mut tool, &body, &signature);
        let own_gate = self.own_gate(&options, setting.framework);
        let takes_amount =
            signature.parameters.iter().any(|name| AMOUNT_WORDS.has_any(&crate::matching::words::split(name)));
        let in_schema = || {
            parameters
                .iter()
                .map(|parameter| &parameter.place)
                .chain(schema.as_ref().map(|schema| &schema.place))
                .find_map(schema_cap)
        };
        let cap = own_gate
            .as_ref()
            .and_then(|(_, _, predicate)| self.cap(predicate.as_ref()?))
            .or_else(|| self.cap(&body))
            .or_else(in_schema)
            .filter(|_| takes_amount);
        let guard =
            cap.as_ref().map(|cap| cap.place.clone()).or_else(|| body.check().filter(|_| tool.traits.open_ended));
        let by_default = (is_from_library
            && setting.framework.asking_tools.has(&library)
            && !item.place.source.text.contains("BYPASS_TOOL_CONSENT"))
        .then(|| (Gate::Ask, Rule::new(&library, item.place.clone())));
        // A tool with no body is run by the application or the browser, which may well ask.
        let is_run_elsewhere = function.is_none()
            && schema.is_some()
            && matches!(value.shape, Shape::Call(..))
            && option(&options, BODY_KEYS.iter()).is_none()
            && positional(value).len() < 2;
        // A definition that cannot be seen may carry its own approval. A framework's stock tools carry none.
        let is_stock = matches!(&origin.shape,
            Shape::Import(module, _) if setting.framework.packages.iter().any(|package| super::is_in_package(module, package)));
        let is_unseen = function.is_none()
            && class.is_none()
            && row.is_none()
            && !is_stock
            && (is_from_library || is_unseen_method || matches!(value.shape, Shape::Map(_)));
        let at =
            |gate, place: &Place| (gate, Rule::new(place.text().lines().next().unwrap_or_default(), place.clone()));
        let gate = own_gate
            .map(|(gate, rule, _)| (gate, rule))
            .or(body.question().map(|place| at(Gate::Ask, place)))
            .or(by_default)
            .or(guard.map(|place| at(Gate::Guard, &place)))
            .or((is_run_elsewhere || is_unseen).then(|| at(Gate::Unknown, &item.place)));
        let has_context = function.is_some_and(|function| {
            function.parameters.iter().any(|(name, written)| identity::is_injected(name, written))
        });
        let has_session = (setting.has_session)()
            || (function.is_some() && !parameters.is_empty() && identity::reads_session(&value.place.source.text));
        let unchecked_identity = identity::unchecked(
            &parameters,
            &body,
            &format!("{} {}", signature.description, setting.prompt),
            has_context,
            has_session,
        );
        let place = function
            .map(|function| &function.name_place)
            .filter(|place| !place.text().is_empty() && class.is_none())
            .unwrap_or(&item.place)
            .clone();
        tool.code = Some(Box::new(Code { place, cap, unchecked_identity, credentials: self.credentials(&body) }));
        Some(Bound { tool, listed_at: item.place.clone(), gate })
    }

    fn function_named(&self, name: &str, near: &[&Place]) -> Option<Expr> {
        let names = [name.to_owned(), format!("_{name}"), format!("self.{name}"), format!("self._{name}")];
        near.iter()
            .flat_map(|place| names.iter().flat_map(|name| self.bindings(name, place)))
            .map(|value| self.resolve(&value))
            .find(|value| value.function().is_some())
    }

    /// What the model fills in.
    fn parameters(&self, schema: Option<&Expr>, function: Option<&Function>) -> Vec<Rule> {
        let mut fields = schema.map(|schema| self.options(schema)).unwrap_or_default();
        if let Some(properties) = option(&fields, ["properties"]).map(|properties| self.resolve(&properties.value)) {
            fields = self.options(&properties);
        }
        let written = function
            .iter()
            .flat_map(|function| &function.parameters)
            .filter(|(name, written)| fields.is_empty() && !identity::is_injected(name, written));
        written
            .map(|(name, written)| Rule::new(name, written.clone()))
            .chain(fields.iter().map(|field| Rule::new(&field.key, field.place.clone())))
            .collect()
    }
}

/// The body can raise the class that the name suggests, and never lower it: it may do more than is recognised.
fn apply_effect(tool: &mut Tool, body: &Body, signature: &Signature) {
    let Some(effect) = body.effect(&signature.parameters).filter(|effect| effect.class >= tool.class) else { return };
    // A reader may well keep a log or a cache.
    if effect.class == Class::Destroy || tool.class > Class::Read {
        (tool.class, tool.basis, tool.reason) = (effect.class, Basis::Body, effect.reason.into());
        let (own, found) = (&mut tool.traits, effect.traits);
        (own.open_ended, own.spends, own.sends) =
            (own.open_ended || found.open_ended, own.spends || found.spends, own.sends || found.sends);
    }
}

/// `.max(100)` or `le=100` on an amount.
fn schema_cap(written: &Place) -> Option<Cap> {
    let line =
        written.text().lines().find(|line| AMOUNT_WORDS.found_in(line).is_some() && !line.contains("string()"))?;
    let rest = [".max(", ".lte(", "le=", "lt="].iter().find_map(|mark| Some(line.split_once(mark)?.1))?;
    let amount = rest.split([')', ',', ']']).next()?.trim().parse().ok()?;
    Some(Cap { amount: Some(amount), counts_earlier_payouts: false, place: written.narrow(line.trim()) })
}
