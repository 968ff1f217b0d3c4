//! One tool's name, class and gate, from a function, a wrapper's call, a class, a schema or a library.

use super::body::Body;
use super::resolve::option;
use super::syntax::*;
use super::toolbox::{Bound, Setting};
use super::{Sources, dispatch, identity};
use crate::knowledge::classifier;
use crate::matching::{paths, words};
use crate::model::*;
use crate::rules::Framework;
use crate::rules::code::*;

/// The parts of the source that say something about one tool.
struct Definition<'a> {
    sources: &'a Sources,
    framework: &'static Framework,
    item: &'a Entry,
    class: Option<Expr>,
    implementation: Option<Expr>,
    /// Those of the item and of its function's decorators.
    options: Vec<Entry>,
    /// The texts that they take by position: a name, then a description.
    leading: Vec<String>,
    /// The name of what the item calls or is.
    library_name: String,
    /// The module that it is imported from, if the repository does not define it.
    library: Option<String>,
}

impl Sources {
    pub(super) fn tool(&self, item: &Entry, setting: &Setting) -> Option<Bound> {
        let mut definition = Definition::of(self, item, setting.framework);
        let name = definition.name()?;
        // A hand-written loop finds the function by the tool's name.
        if definition.implementation.is_none() && matches!(item.value.shape, Shape::Map(_)) {
            definition.implementation = self
                .function_named(&name, &[&item.place, &item.value.place])
                .or_else(|| dispatch::branch(&name, &item.place, setting.framework));
        }
        let (function, schema) = (definition.function(), definition.schema());
        let parameters = self.parameters(schema.as_ref(), function);
        let signature = Signature {
            name,
            description: definition.description(),
            parameters: parameters.iter().map(|parameter| parameter.text.clone()).collect(),
            hints: None,
        };
        let body = function.map(|function| self.body(function)).unwrap_or_default();
        let mut tool = definition.classed(&signature, &body);
        let own_gate = self.own_gate(&definition.options, setting.framework);
        let predicate = own_gate.as_ref().and_then(|(_, _, predicate)| predicate.as_ref());
        let cap = self.cap_on(&parameters, schema.as_ref(), predicate, &body);
        let guard =
            cap.as_ref().map(|cap| cap.place.clone()).or_else(|| body.check().filter(|_| tool.traits.open_ended));
        let gate = own_gate.map(|(gate, rule, _)| (gate, rule)).or_else(|| definition.implied_gate(&body, guard));
        let prose = format!("{} {}", signature.description, setting.prompt);
        let has_session = (setting.has_session)()
            || SESSION_PHRASES.found_in(&prose.to_lowercase()).is_some()
            || (function.is_some() && !parameters.is_empty() && identity::reads_session(&item.value.place.source.text));
        let context_has_it =
            |parameter: &Rule| item.value.place.source.text.contains(&format!("\n    {}: ", parameter.text));
        let has_session = has_session || (identity::has_context(function) && parameters.iter().any(context_has_it));
        let unchecked_identity = identity::unchecked(&parameters, &body, &prose, function, has_session);
        let place = definition.place().clone();
        tool.code = Some(Box::new(Code { place, cap, unchecked_identity, credentials: self.credentials(&body) }));
        Some(Bound { tool, listed_at: item.place.clone(), gate })
    }

    /// Whether the file at `near`, or an environment or container file above it, sets a variable to true.
    fn is_switched_on(&self, variable: &str, near: &Place) -> bool {
        let folders = paths::ancestors(paths::split(near.path()).0);
        let above = folders.flat_map(|folder| ENVIRONMENT_FILES.iter().map(move |name| paths::join(folder, name)));
        let sources = above.filter(|path| self.files.listing.has(path)).filter_map(|path| self.files.read(&path).ok());
        let sets_it = |line: &str| {
            !line.trim_start().starts_with('#')
                && line.split_once(variable).is_some_and(|(_, value)| value.to_lowercase().contains("true"))
        };
        sources.chain([near.source.clone()]).any(|source| source.text.lines().any(sets_it))
    }

    fn positional(&self, call: &Expr) -> Vec<Expr> {
        let unnamed = call.arguments().iter().filter(|argument| argument.key.is_empty());
        unnamed.map(|argument| self.resolve(&argument.value)).collect()
    }

    fn attribute(&self, class: Option<&Expr>, name: &str) -> Option<Expr> {
        Some(self.resolve(&self.member(class?, name, 0)?))
    }

    /// The limit on an amount that the model fills in.
    fn cap_on(&self, parameters: &[Rule], schema: Option<&Expr>, predicate: Option<&Body>, body: &Body) -> Option<Cap> {
        parameters.iter().find(|parameter| AMOUNT_WORDS.has_any(&words::split(&parameter.text)))?;
        let mut declared =
            parameters.iter().map(|parameter| &parameter.place).chain(schema.map(|schema| &schema.place));
        predicate.into_iter().chain([body]).find_map(|code| self.cap(code)).or_else(|| declared.find_map(schema_cap))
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

impl<'a> Definition<'a> {
    fn of(sources: &'a Sources, item: &'a Entry, framework: &'static Framework) -> Self {
        let value = &item.value;
        let origin = sources.resolve(called(value));
        let class = Some(origin.clone()).filter(|class| matches!(class.shape, Shape::Class(_)));
        let mut options = sources.options(value);
        let nested = option(&options, ["function", "tool_spec"]).map(|inner| sources.resolve(&inner.value));
        options.extend(nested.iter().flat_map(|inner| sources.options(inner)));
        let implementation = [value.clone()]
            .into_iter()
            .chain(sources.positional(value))
            .chain(option(&options, BODY_KEYS.iter()).map(|body| sources.resolve(&body.value)))
            .chain(RUN_METHODS.iter().filter_map(|method| sources.attribute(class.as_ref(), method)))
            .find(|candidate| candidate.function().is_some());
        let marks = implementation
            .iter()
            .filter_map(|found| found.function())
            .flat_map(|function| &function.decorators)
            .filter(|mark| mark.dotted().to_lowercase().contains("tool") || mark.dotted().contains("function"));
        options.extend(marks.clone().flat_map(|mark| sources.options(mark)));
        let arguments = marks.chain([value]).flat_map(|wrapper| sources.positional(wrapper));
        let leading = arguments.filter_map(|argument| sources.text(&argument)).collect();
        let library = match &origin.shape {
            Shape::Import(module, _) if implementation.is_none() => Some(module.clone()),
            _ => None,
        };
        let library_name = sources.library_name(called(value));
        Self { sources, framework, item, class, implementation, options, leading, library_name, library }
    }

    fn function(&self) -> Option<&Function> {
        self.implementation.as_ref()?.function()
    }

    fn text_of(&self, keys: impl IntoIterator<Item = &'static str>) -> Option<String> {
        self.sources.text(&option(&self.options, keys)?.value)
    }

    fn schema(&self) -> Option<Expr> {
        option(&self.options, SCHEMA_KEYS.iter()).map(|schema| self.sources.resolve(&schema.value))
    }

    /// The class and the name that the framework's table gives to one of its stock tools.
    fn stock(&self) -> Option<(&str, &str)> {
        let row = self.framework.library_tools.value_of(&self.library_name).filter(|_| self.library.is_some())?;
        Some(row.split_once(' ').unwrap_or((row, &self.library_name)))
    }

    /// A method of an object that the source does not show.
    fn is_unseen_method(&self) -> bool {
        matches!(&self.item.value.shape, Shape::Member(owner, _) if matches!(owner.shape, Shape::Member(..)))
            && !self.library_name.to_lowercase().ends_with("tools")
    }

    /// The name that the model sees.
    fn name(&self) -> Option<String> {
        let sources = self.sources;
        let of_attribute = || {
            let name = sources.attribute(self.class.as_ref(), "name")?;
            sources.text(&name).or_else(|| sources.texts(&name).first().map(|text| text.text().to_owned()))
        };
        let as_declared = || match self.class.as_ref().map(|class| &class.shape) {
            Some(Shape::Class(class)) => Some(class.name.clone()),
            _ => self.function().map(|function| function.name.clone()).filter(|name| !name.is_empty()),
        };
        let as_imported = self.stock().map_or(self.library_name.as_str(), |(_, name)| name);
        Some(self.item.key.clone())
            .filter(|key| !key.is_empty() && key != SPREAD)
            .or_else(|| self.text_of(NAME_KEYS.iter()))
            .or_else(of_attribute)
            .or_else(|| self.leading.first().filter(|_| self.implementation.is_some()).cloned())
            .or_else(as_declared)
            .or_else(|| self.library.is_some().then(|| as_imported.to_owned()))
            .or_else(|| sources.text(&self.item.value).or_else(|| self.text_of(["type"])))
            .or_else(|| self.is_unseen_method().then(|| self.library_name.clone()))
    }

    fn description(&self) -> String {
        self.text_of(["description", "description_override"])
            .or_else(|| self.sources.text(&self.sources.attribute(self.class.as_ref(), "description")?))
            .or_else(|| self.leading.get(1).cloned())
            .or_else(|| self.function().map(|function| function.description.clone()))
            .unwrap_or_default()
    }

    fn place(&self) -> &Place {
        let named = self.function().map(|function| &function.name_place);
        named.filter(|place| !place.text().is_empty() && self.class.is_none()).unwrap_or(&self.item.place)
    }

    fn classed(&self, signature: &Signature, body: &Body) -> Tool {
        let mut tool = classed_as(signature, self.stock().map(|(class, _)| class));
        apply_effect(&mut tool, body, signature);
        tool
    }

    /// The gate of a tool whose options ask for none.
    fn implied_gate(&self, body: &Body, guard: Option<Place>) -> Option<(Gate, Rule)> {
        let listed_at = &self.item.place;
        let asks_by_default = self.library.is_some()
            && self.framework.asking_tools.has(&self.library_name)
            && !self.sources.is_switched_on(self.framework.consent_switch, listed_at);
        let at =
            |gate, place: &Place| (gate, Rule::new(place.text().lines().next().unwrap_or_default(), place.clone()));
        body.question()
            .map(|place| at(Gate::Ask, place))
            .or_else(|| asks_by_default.then(|| (Gate::Ask, Rule::new(&self.library_name, listed_at.clone()))))
            .or_else(|| guard.map(|place| at(Gate::Guard, &place)))
            .or_else(|| (self.is_run_elsewhere() || self.is_unseen()).then(|| at(Gate::Unknown, listed_at)))
    }

    /// A tool with no body is run by the application or the browser, which may well ask.
    fn is_run_elsewhere(&self) -> bool {
        self.function().is_none()
            && self.schema().is_some()
            && matches!(self.item.value.shape, Shape::Call(..))
            && option(&self.options, BODY_KEYS.iter()).is_none()
            && self.sources.positional(&self.item.value).len() < 2
    }

    /// A definition that cannot be seen may carry its own approval. A framework's stock tools carry none.
    fn is_unseen(&self) -> bool {
        let is_in_framework =
            |module: &String| self.framework.packages.iter().any(|package| super::is_in_package(module, package));
        self.function().is_none()
            && self.class.is_none()
            && self.stock().is_none()
            && !self.library.as_ref().is_some_and(is_in_framework)
            && (self.library.is_some() || self.is_unseen_method() || matches!(self.item.value.shape, Shape::Map(_)))
    }
}

/// `listed` is the class that a framework's table gives, if it has the tool.
pub fn classed_as(signature: &Signature, listed: Option<&str>) -> Tool {
    let tool = classifier::classify(signature);
    let Some(word) = listed else { return tool };
    let class = [Class::Read, Class::Write].into_iter().find(|known| known.to_string() == word);
    Tool { class: class.unwrap_or(Class::Destroy), basis: Basis::Catalog, reason: "the catalog says so".into(), ..tool }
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
