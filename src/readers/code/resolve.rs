//! Follows names to what they are bound to: through scopes, imports, attributes and simple functions.

use std::sync::Arc;

use super::Sources;
use super::syntax::*;
use crate::model::Place;

/// No chain of bindings is followed further, which also ends cycles.
const LONGEST_CHAIN: usize = 12;
const MOST_ITEMS: usize = 2000;

fn external(module: &str, name: &str, place: &Place) -> Expr {
    Arc::new(Expression { shape: Shape::Import(module.to_owned(), name.to_owned()), place: place.clone() })
}

impl Sources {
    /// The bindings of a name in the innermost scope around `at` that has any.
    pub(super) fn bindings(&self, name: &str, at: &Place) -> Vec<Expr> {
        let module = self.module_of(at);
        let visible =
            || module.bindings.iter().filter(|binding| binding.name == name && binding.scope.contains(&at.start));
        let innermost = visible().map(|binding| binding.scope.len()).min();
        visible()
            .filter(|binding| Some(binding.scope.len()) == innermost)
            .map(|binding| binding.value.clone())
            .collect()
    }

    /// What an expression stands for. Something from a library stays an import, and a name that cannot be followed stays
    /// as it is.
    pub(super) fn resolve(&self, expr: &Expr) -> Expr {
        self.follow(expr, 0)
    }

    /// What a dotted name, written at `at`, stands for.
    pub(super) fn named(&self, dotted: &str, at: &Place) -> Option<Expr> {
        const MOST_PARTS: usize = 8;
        let made = |shape| Arc::new(Expression { shape, place: at.clone() });
        let mut parts = dotted.split('.').take(MOST_PARTS).map(str::to_owned);
        let start = made(Shape::Name(parts.next()?));
        Some(self.resolve(&parts.fold(start, |owner, name| made(Shape::Member(owner, name)))))
    }

    fn follow(&self, expr: &Expr, steps: usize) -> Expr {
        let next = match &expr.shape {
            _ if steps > LONGEST_CHAIN => None,
            Shape::Name(name) => {
                self.last_binding(name, &expr.place).or_else(|| self.starred(name, &expr.place, steps))
            }
            Shape::Import(module, name) if !name.is_empty() => self.imported(module, name, &expr.place, steps),
            Shape::Member(owner, name) if owner.dotted() == "self" => {
                self.last_binding(&format!("self.{name}"), &expr.place)
            }
            Shape::Member(owner, name) => match self.member(&self.follow(owner, steps + 1), name, steps) {
                Some(found) if matches!(found.shape, Shape::Import(..)) && Arc::strong_count(&found) == 1 => {
                    return found;
                }
                found => found,
            },
            _ => None,
        };
        next.map_or_else(|| expr.clone(), |next| self.follow(&next, steps + 1))
    }

    fn last_binding(&self, name: &str, at: &Place) -> Option<Expr> {
        let mut all = self.bindings(name, at);
        all.retain(|value| !matches!(value.shape, Shape::Nothing));
        all.iter().rfind(|value| value.place.end <= at.start).or(all.first()).cloned()
    }

    fn imported(&self, module: &str, name: &str, from: &Place, steps: usize) -> Option<Expr> {
        let inside = self.local_module(module, from).and_then(|top| {
            let own = self.bindings(name, &top).into_iter().rfind(|value| value.place != *from);
            own.or_else(|| self.starred(name, &top, steps))
        });
        let submodule = format!("{module}{}{name}", if module.ends_with('.') { "" } else { "." });
        inside.or_else(|| self.local_module(&submodule, from).map(|_| external(&submodule, "", from)))
    }

    /// A name that comes in through `import *`.
    fn starred(&self, name: &str, at: &Place, steps: usize) -> Option<Expr> {
        let through = |import: &Expr| {
            if let Shape::Import(module, _) = &import.shape {
                self.imported(module, name, &import.place, steps + 4)
            } else {
                None
            }
        };
        self.bindings("*", at).iter().filter(|_| steps < LONGEST_CHAIN).find_map(through)
    }

    pub(super) fn member(&self, owner: &Expr, name: &str, steps: usize) -> Option<Expr> {
        match &owner.shape {
            Shape::Import(module, own) if own.is_empty() || own == "default" => {
                self.imported(module, name, &owner.place, steps).or_else(|| Some(external(module, name, &owner.place)))
            }
            Shape::Import(module, own) => Some(external(module, &format!("{own}.{name}"), &owner.place)),
            Shape::Map(entries) => entries.iter().rfind(|entry| entry.key == name).map(|entry| entry.value.clone()),
            Shape::Class(class) => self
                .bindings(&format!("self.{name}"), &class.name_place)
                .into_iter()
                .rfind(|value| value.place.start >= owner.place.start),
            Shape::Call(callee, _) => {
                let callee = self.follow(callee, steps + 1);
                let made = callee
                    .function()
                    .and_then(|function| function.results.first())
                    .map(|result| self.follow(result, steps + 1));
                made.or(Some(callee).filter(|class| matches!(class.shape, Shape::Class(_))))
                    .filter(|_| steps < LONGEST_CHAIN)
                    .and_then(|made| self.member(&made, name, steps + 1))
            }
            _ => None,
        }
    }

    /// Each thing in a list, a map, a concatenation or a function's results, with the key that it stands under.
    /// `is_item` says which maps and calls are single things.
    pub(super) fn items(&self, expr: &Expr, is_item: &dyn Fn(&Expr) -> bool) -> Vec<Entry> {
        let mut found = Vec::new();
        let mut pending = vec![(Entry { key: String::new(), value: expr.clone(), place: expr.place.clone() }, 0)];
        let mut seen = std::collections::HashSet::new();
        while let Some((entry, steps)) = pending.pop().filter(|_| seen.len() < MOST_ITEMS) {
            if steps > LONGEST_CHAIN || !seen.insert((Arc::as_ptr(&entry.value), entry.key.clone())) {
                continue;
            }
            let same_key = |value: Expr| Entry { value, ..entry.clone() };
            let own_place = |value: &Expr| Entry {
                key: if entry.key == SPREAD { String::new() } else { entry.key.clone() },
                value: value.clone(),
                place: if entry.key.is_empty() { value.place.clone() } else { entry.place.clone() },
            };
            let value = self.resolve(&entry.value);
            let mut parts: Vec<Entry> = match &value.shape {
                Shape::Nothing => Vec::new(),
                _ if self.bound_many_times(&entry.value).len() > 1 => {
                    self.bound_many_times(&entry.value).into_iter().map(same_key).collect()
                }
                Shape::List(items) => items.iter().map(own_place).collect(),
                Shape::Map(entries) if !is_item(&value) => entries.clone(),
                Shape::Parameter(position, default)
                    if let given = self.arguments_for(&value, *position)
                        && (!given.is_empty() || default.is_some()) =>
                {
                    given.into_iter().chain(default.clone()).map(same_key).collect()
                }
                Shape::Call(callee, _)
                    if !is_item(&value)
                        && self.resolve(callee).function().is_some_and(|function| !function.results.is_empty()) =>
                {
                    self.resolve(callee)
                        .function()
                        .into_iter()
                        .flat_map(|function| function.results.clone())
                        .map(same_key)
                        .collect()
                }
                _ => {
                    found.push(same_key(value.clone()));
                    Vec::new()
                }
            };
            parts.extend(self.additions(&entry.value));
            pending.extend(parts.into_iter().rev().map(|part| (part, steps + 1)));
        }
        found
    }

    fn bound_many_times(&self, expr: &Expr) -> Vec<Expr> {
        let name = matches!(expr.shape, Shape::Name(_) | Shape::Member(..)).then(|| expr.dotted());
        name.map(|name| self.bindings(&name, &expr.place)).unwrap_or_default()
    }

    /// What `append`, `push` and their kin add to a named list or map.
    fn additions(&self, expr: &Expr) -> Vec<Entry> {
        let Some(own) = self.bound_many_times(expr).first().cloned() else { return Vec::new() };
        let adds = |call: &&Expr| match &call.shape {
            Shape::Call(callee, _) => {
                matches!(&callee.shape, Shape::Member(owner, method) if ["append", "extend", "push", "update", "add"].contains(&method.as_str())
                && owner.dotted() == expr.dotted() && self.bound_many_times(owner).first().is_some_and(|other| Arc::ptr_eq(other, &own)))
            }
            _ => false,
        };
        self.module_of(&expr.place).calls.iter().filter(adds).flat_map(|call| call.arguments().to_vec()).collect()
    }

    /// What the calls of a function give for one of its parameters.
    fn arguments_for(&self, parameter: &Expr, position: usize) -> Vec<Expr> {
        self.arguments.get((parameter.place.path().to_owned(), parameter.place.start), || {
            self.find_arguments(parameter, position)
        })
    }

    fn find_arguments(&self, parameter: &Expr, position: usize) -> Vec<Expr> {
        let module = self.module_of(&parameter.place);
        let holds = |value: &&Binding| {
            value.value.place.start <= parameter.place.start && parameter.place.end <= value.value.place.end
        };
        let owners: Vec<&Binding> = module
            .bindings
            .iter()
            .filter(holds)
            .filter(|binding| matches!(binding.value.shape, Shape::Function(_) | Shape::Class(_)))
            .collect();
        let Some(function) = owners.iter().min_by_key(|binding| binding.value.place.text().len()) else {
            return Vec::new();
        };
        let is_constructor = function.name.ends_with("__init__") || function.name.ends_with("constructor");
        let name = owners
            .iter()
            .find(|class| is_constructor && matches!(class.value.shape, Shape::Class(_)))
            .unwrap_or(function)
            .name
            .trim_start_matches("self.");
        let key = parameter.place.text();
        let of_call = |call: &Expr| {
            let by_position = || {
                call.arguments()
                    .iter()
                    .filter(|argument| argument.key.is_empty())
                    .nth(position)
                    .map(|argument| argument.value.clone())
            };
            self.options(call)
                .into_iter()
                .find(|option| option.key == key)
                .map(|option| option.value)
                .or_else(by_position)
        };
        let modules = self.modules_naming(&format!("{name}("), &parameter.place);
        modules
            .iter()
            .flat_map(|module| &module.calls)
            .filter(|call| call.last_name() == name)
            .filter_map(of_call)
            .collect()
    }

    /// A call's keyword arguments and the entries of the maps that it is given; or a map's own entries.
    pub(super) fn options(&self, expr: &Expr) -> Vec<Entry> {
        let own = if let Shape::Map(entries) = &expr.shape { entries } else { expr.arguments() };
        let mut found = Vec::new();
        let mut pending: Vec<(Entry, usize)> = own.iter().rev().map(|entry| (entry.clone(), 0)).collect();
        while let Some((entry, steps)) = pending.pop().filter(|_| found.len() < MOST_ITEMS) {
            if !entry.key.is_empty() && entry.key != SPREAD {
                found.push(entry);
            } else if steps < 3 {
                let value = self.resolve(&entry.value);
                let inner = match &value.shape {
                    Shape::Map(entries) => entries.clone(),
                    Shape::Call(_, arguments) if value.dotted() == "dict" => arguments.clone(),
                    Shape::List(branches) if entry.key == SPREAD => {
                        branches.iter().map(|branch| Entry { value: branch.clone(), ..entry.clone() }).collect()
                    }
                    _ => continue,
                };
                pending.extend(
                    inner.into_iter().chain(self.additions(&entry.value)).rev().map(|inner| (inner, steps + 1)),
                );
            }
        }
        found
    }

    /// The pieces of text that an expression is made of, through formatting calls and message lists.
    pub(super) fn texts(&self, expr: &Expr) -> Vec<Place> {
        self.texts_within(expr, 0)
    }

    fn texts_within(&self, expr: &Expr, steps: usize) -> Vec<Place> {
        let of_item = |item: Entry| match &item.value.shape {
            Shape::Text(text) => vec![text.clone()],
            Shape::Function(function) if steps < 2 => {
                function.results.iter().flat_map(|result| self.texts_within(result, steps + 1)).collect()
            }
            Shape::Call(callee, arguments) if steps < 2 => {
                let receiver = if let Shape::Member(owner, _) = &callee.shape { Some(owner) } else { None };
                receiver
                    .into_iter()
                    .chain(arguments.iter().map(|argument| &argument.value))
                    .flat_map(|part| self.texts_within(part, steps + 1))
                    .collect()
            }
            _ => Vec::new(),
        };
        self.items(expr, &|_| false).into_iter().flat_map(of_item).collect()
    }

    pub(super) fn text(&self, expr: &Expr) -> Option<String> {
        let value = self.resolve(expr);
        match &value.shape {
            Shape::Text(text) => Some(text.text().to_owned()),
            Shape::List(_) => Some(self.texts(&value).iter().map(Place::text).collect()),
            _ => None,
        }
    }
}

/// The first option under one of these keys, in the keys' order.
pub fn option<'a, 'k>(options: &'a [Entry], keys: impl IntoIterator<Item = &'k str>) -> Option<&'a Entry> {
    keys.into_iter().find_map(|key| options.iter().rfind(|option| same_key(&option.key, key)))
}
