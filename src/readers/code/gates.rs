//! The approvals that a tool's own options, an agent, its graph or its loop puts on tools.

use std::sync::Arc;

use super::Sources;
use super::body::Body;
use super::resolve::option;
use super::syntax::*;
use super::toolbox::{Setting, Toolbox};
use crate::matching::{paths, words};
use crate::model::*;
use crate::project::Project;
use crate::rules::Framework;
use crate::rules::code::{APPROVAL_OFF, ASKING_CALLS, CONFIRMING_TEXT};

fn loose(name: &str) -> String {
    words::split(name).concat()
}

impl Sources {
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

    /// An agent's options with those of the calls and maps nested in them, such as its middleware.
    pub(super) fn nested_options(&self, options: &[Entry]) -> Vec<(String, Entry)> {
        let mut all: Vec<(String, Entry)> = options.iter().map(|option| (String::new(), option.clone())).collect();
        for own in options.iter().filter(|option| !same_key(&option.key, "messages")) {
            for part in self.items(&own.value, &|_| true) {
                let name = part.value.last_name().to_owned();
                all.push((name.clone(), Entry { key: String::new(), ..part.clone() }));
                all.extend(self.options(&part.value).into_iter().map(|inner| (name.clone(), inner)));
            }
        }
        all
    }

    /// Puts the agent's own gates on its tools. What comes back are callbacks whose logic could not be tied to a tool.
    pub(super) fn apply_gates(
        &self,
        project: &mut Project,
        toolbox: &mut Toolbox,
        call: &Expr,
        options: &[Entry],
        setting: &Setting,
    ) -> Vec<Arc<Hook>> {
        let framework = setting.framework;
        let nested = self.nested_options(options);
        let mut doubts = Vec::new();
        // An option of the call that runs the agent counts as its own.
        let run_options = self
            .module_of(&call.place)
            .calls
            .iter()
            .flat_map(|call| call.arguments())
            .flat_map(
                |argument| if let Shape::Map(entries) = &argument.value.shape { entries.clone() } else { Vec::new() },
            )
            .collect::<Vec<_>>();
        for entry in nested
            .iter()
            .map(|(_, entry)| entry)
            .chain(&run_options)
            .filter(|entry| entry.is_one_of(framework.gates_all))
        {
            let is_about_tools = !same_key(&entry.key, "interrupt_before")
                || self.texts(&entry.value).iter().any(|node| node.text() == "tools");
            self.approval(&entry.value)
                .filter(|_| is_about_tools)
                .into_iter()
                .for_each(|_| gate_where(toolbox, &|_| true, Gate::Ask, &Rule::new(&entry.key, entry.place.clone())));
        }
        for (wrapper, entry) in &nested {
            let rule = Rule::new(if entry.key.is_empty() { wrapper } else { &entry.key }, entry.place.clone());
            if entry.is_one_of(framework.gate_lists) {
                self.apply_list(project, toolbox, entry, &rule);
            } else if let Some(key) = framework.free_lists.value_of(wrapper).filter(|_| entry.key.is_empty()) {
                let free: Vec<Place> =
                    option(&self.options(&entry.value), [key]).map(|list| self.texts(&list.value)).unwrap_or_default();
                let is_free = |name: &str| {
                    free.iter().any(|entry| ["*", name].contains(&entry.text()))
                        && !free.iter().any(|entry| entry.text().strip_prefix('!') == Some(name))
                };
                gate_where(toolbox, &|name| !is_free(name), Gate::Ask, &rule);
            } else if entry.is_one_of(framework.guards) || same_key(&entry.key, "middleware") {
                doubts.extend(self.apply_callbacks(toolbox, entry, &rule));
            }
        }
        self.apply_graph_interrupts(toolbox, call, setting);
        if framework.id == "function-calling" {
            let asks = |asking: &&Expr| {
                asking.is_named(ASKING_CALLS) && CONFIRMING_TEXT.found_in(&asking.place.text().to_lowercase()).is_some()
                    || asking.dotted().to_lowercase().ends_with("confirm")
            };
            self.module_of(&call.place).calls.iter().find(asks).into_iter().for_each(|asking| {
                gate_where(toolbox, &|_| true, Gate::Guard, &Rule::new(asking.dotted(), asking.place.clone()))
            });
        }
        let stem = paths::stem(call.place.path());
        let imports = [format!("{stem} import"), format!("/{stem}'"), format!("/{stem}\""), format!("/{stem}.")];
        let runners = self
            .sources_naming("approve", &call.place)
            .filter(|source| imports.iter().any(|import| source.text.contains(import)));
        for file in std::iter::once(call.place.source.clone()).chain(runners) {
            void_if_all_is_approved(project, toolbox, &file.whole());
        }
        doubts
    }

    /// A list or map that names the tools to approve. A name that no tool has fails open.
    fn apply_list(&self, project: &mut Project, toolbox: &mut Toolbox, list: &Entry, rule: &Rule) {
        let value = self.resolve(&list.value);
        let named: Vec<(String, Place, Option<Gate>)> = match &value.shape {
            Shape::Map(_) => self
                .options(&value)
                .into_iter()
                .map(|entry| {
                    (self.tool_name_in(&entry, toolbox), entry.place, self.approval(&entry.value).map(|(gate, _)| gate))
                })
                .collect(),
            Shape::List(_) => {
                self.texts(&value).into_iter().map(|name| (name.text().to_owned(), name, Some(Gate::Ask))).collect()
            }
            _ => return gate_where(toolbox, &|_| true, Gate::Guard, rule),
        };
        let is_complete = toolbox.unresolved.is_empty()
            && toolbox.servers.is_empty()
            && toolbox.tools.iter().all(|bound| {
                bound.tool.code.as_ref().is_some_and(|code| code.place != bound.listed_at)
                    || bound.tool.basis != Basis::Catalog
            });
        for (name, place, gate) in named {
            let entry = Rule::new(&name, place);
            let mut own = toolbox
                .tools
                .iter_mut()
                .filter(|bound| {
                    bound.tool.name == name
                        || (same_key(&list.key, "tools_requiring_approval") && loose(&bound.tool.name) == loose(&name))
                })
                .peekable();
            let is_known = own.peek().is_some();
            own.for_each(|bound| {
                bound.gate = gate
                    .map(|gate| (gate, entry.clone()))
                    .or(bound.gate.take().filter(|_| !same_key(&list.key, "tool_approval")))
            });
            toolbox.named_gates.extend(gate.filter(|_| !is_known).map(|gate| (gate, entry.clone())));
            let meant = words::closest(&name, toolbox.tools.iter().map(|bound| bound.tool.name.as_ref()));
            if !is_known
                && !name.contains(['.', '[', '('])
                && gate.is_some()
                && is_complete
                && (meant.is_some() || !list.place.source.text.contains("deep"))
            {
                let advice = meant
                    .map_or_else(|| "name one of the agent's tools".to_owned(), |meant| format!("write `{meant}`"));
                project.ignored(
                    &entry,
                    "names no tool of this agent, so it gates nothing",
                    true,
                    Remedy::advice(advice),
                );
            }
        }
    }

    /// A key as written, or the constant or `tool.name` that a computed one stands for.
    fn tool_name_in(&self, entry: &Entry, toolbox: &Toolbox) -> String {
        let written = entry.place.text();
        let is_computed =
            written.starts_with('[') || (entry.place.path().ends_with(".py") && !written.starts_with(['"', '\'']));
        let key = entry.key.trim_matches(['[', ']']);
        let of_tool = || {
            let function = key.strip_suffix(".name")?.rsplit('.').next()?;
            let is_it = |tool: &&Tool| tool.code.as_ref().is_some_and(|code| code.place.text() == function);
            toolbox.tools.iter().map(|bound| &bound.tool).find(is_it).map(|tool| tool.name.to_string())
        };
        is_computed
            .then(|| self.text(&self.named(key, &entry.place)?).or_else(of_tool))
            .flatten()
            .unwrap_or_else(|| entry.key.clone())
    }

    /// A callback guards the tools that it names, or all if it asks a person.
    fn apply_callbacks(&self, toolbox: &mut Toolbox, entry: &Entry, rule: &Rule) -> Option<Arc<Hook>> {
        let mut is_unclear = false;
        for callback in self.items(&entry.value, &|_| true) {
            let code = if let Shape::Call(callee, _) = &callback.value.shape {
                self.resolve(callee)
            } else {
                callback.value.clone()
            };
            if matches!(code.shape, Shape::Function(_) | Shape::Class(_)) {
                let text = code.place.text();
                let names_some = toolbox.tools.iter().any(|bound| text.contains(&*bound.tool.name));
                let asks =
                    self.module_of(&code.place).calls_in(&code.place).iter().any(|call| call.is_named(ASKING_CALLS));
                gate_where(
                    toolbox,
                    &|name| text.contains(name) || (asks && !names_some),
                    if asks { Gate::Ask } else { Gate::Guard },
                    rule,
                );
                is_unclear |= !names_some && !asks && text.contains("tool");
            }
        }
        is_unclear.then(|| {
            Arc::new(Hook {
                event: entry.key.clone(),
                command: rule.clone(),
                watches: Arc::new(|_| true),
                logic: Logic::Unreadable,
            })
        })
    }

    /// In a graph, a pause before a node gates the tools that the node runs.
    fn apply_graph_interrupts(&self, toolbox: &mut Toolbox, agent: &Expr, setting: &Setting) {
        if !setting.framework.gates_all.has("interrupt_before") {
            return;
        }
        for module in self.modules_naming("interrupt", &agent.place) {
            let pauses: Vec<Entry> = module
                .calls
                .iter()
                .filter(|call| call.dotted().ends_with("compile"))
                .filter_map(|call| option(&self.options(call), ["interrupt_before"]).cloned())
                .collect();
            let paused: Vec<Place> = pauses.iter().flat_map(|pause| self.texts(&pause.value)).collect();
            for node in module.calls.iter().filter(|call| same_key(call.last_name(), "add_node")) {
                let (Some(name), Some(runner)) = (node.arguments().first(), node.arguments().last()) else { continue };
                let runner = self.resolve(&runner.value);
                let name = self.text(&name.value).unwrap_or_default();
                let question = runner.function().and_then(|function| {
                    self.body(function).question().filter(|_| function.body.text().contains("tool_call")).cloned()
                });
                let Some(place) = paused.iter().find(|paused| paused.text() == name).cloned().or(question) else {
                    continue;
                };
                let mut behind = Toolbox::default();
                runner
                    .arguments()
                    .first()
                    .into_iter()
                    .for_each(|tools| self.fill(&mut behind, &tools.value, setting, None, 1));
                // A node that reviews calls, with no list of its own, may stop any of them.
                let is_behind =
                    |tool: &str| behind.tools.is_empty() || behind.tools.iter().any(|own| own.tool.name == tool);
                gate_where(
                    toolbox,
                    &is_behind,
                    if behind.tools.is_empty() { Gate::Guard } else { Gate::Ask },
                    &Rule::new(&name, place),
                );
            }
        }
    }
}

fn gate_where(toolbox: &mut Toolbox, applies: &dyn Fn(&str) -> bool, gate: Gate, rule: &Rule) {
    let slots = toolbox.tools.iter_mut().filter(|bound| applies(&bound.tool.name)).map(|bound| &mut bound.gate);
    for slot in slots
        .chain(toolbox.servers.iter_mut().filter(|_| applies("\0")).map(|(_, gate)| gate))
        .filter(|slot| slot.as_ref().is_none_or(|(own, _)| *own < gate))
    {
        *slot = Some((gate, rule.clone()));
    }
}

/// Resume code that says yes to every request leaves no gate.
fn void_if_all_is_approved(project: &mut Project, toolbox: &mut Toolbox, file: &Place) {
    let can_refuse = || {
        ["reject", "input(", "confirm(", "question(", "Confirm.", "ToolDenied"]
            .iter()
            .any(|mark| file.text().contains(mark))
    };
    let Some(mark) =
        ["approve_all=True", ".approve("].into_iter().find(|mark| file.text().contains(mark) && !can_refuse())
    else {
        return;
    };
    let mut voided = toolbox
        .tools
        .iter_mut()
        .filter(|bound| bound.gate.as_ref().is_some_and(|(_, rule)| rule.text.to_lowercase().contains("approval")))
        .peekable();
    if voided.peek().is_some() {
        project.ignored(
            &Rule::new(mark.trim_matches(['.', '(']), file.narrow(mark)),
            "answers every request for approval with yes",
            true,
            Remedy::advice("ask a person, and reject when they say no"),
        );
    }
    voided.for_each(|bound| bound.gate = None);
}
