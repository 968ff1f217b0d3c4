//! The tree that every format is read into.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::LazyLock;

use crate::files::Place;

#[derive(Clone, Default)]
pub enum Value {
    /// What indexing gives for a key that is not there.
    #[default]
    Missing,
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    List(Vec<Node>),
    /// In source order. Of a repeated key the last value counts, in the first position.
    Map(Vec<Node>),
}

#[derive(Clone, Default)]
pub struct Node {
    /// Empty for the root and in lists.
    pub key: String,
    /// Where the key starts and ends.
    key_range: Option<(usize, usize)>,
    pub place: Place,
    pub value: Value,
    /// The same key stood earlier in the map, and that value is lost.
    pub replaces_earlier: bool,
}

static MISSING: LazyLock<Node> = LazyLock::new(Node::default);

impl Index<&str> for Node {
    type Output = Node;

    fn index(&self, key: &str) -> &Node {
        self.entries().iter().find(|entry| entry.key == key).unwrap_or(&MISSING)
    }
}

impl Node {
    pub fn new(place: Place, value: Value) -> Self {
        Self { key: String::new(), key_range: None, place, value, replaces_earlier: false }
    }

    pub fn missing() -> &'static Node {
        &MISSING
    }

    pub fn keyed(self, key: &str, key_place: &Place) -> Self {
        Self { key: key.to_owned(), key_range: Some((key_place.start, key_place.end)), ..self }
    }

    pub fn map(place: Place, entries: Vec<Node>) -> Self {
        let mut positions = HashMap::with_capacity(entries.len());
        let first_positions: Vec<usize> = entries
            .iter()
            .map(|entry| {
                let next = positions.len();
                *positions.entry(entry.key.as_str()).or_insert(next)
            })
            .collect();
        let mut kept: Vec<Node> = Vec::with_capacity(entries.len());
        for (entry, position) in entries.into_iter().zip(first_positions) {
            match kept.get_mut(position) {
                Some(earlier) => *earlier = Node { replaces_earlier: true, ..entry },
                None => kept.push(entry),
            }
        }
        Self::new(place, Value::Map(kept))
    }

    /// Follows a path such as `permissions/allow`.
    pub fn at(&self, path: &str) -> &Node {
        path.split('/').fold(self, |node, key| &node[key])
    }

    /// The first of several spellings of a key that is present.
    pub fn any(&self, keys: &[&str]) -> &Node {
        keys.iter().map(|key| &self[key]).find(|node| node.exists()).unwrap_or(&MISSING)
    }

    pub fn exists(&self) -> bool {
        !matches!(self.value, Value::Missing)
    }

    pub fn present(&self) -> Option<&Node> {
        self.exists().then_some(self)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// A string, number or boolean as text; otherwise empty.
    pub fn scalar(&self) -> &str {
        match &self.value {
            Value::Text(text) | Value::Number(text) => text,
            Value::Bool(true) => "true",
            Value::Bool(false) => "false",
            _ => "",
        }
    }

    pub fn flag(&self) -> Option<bool> {
        if let Value::Bool(flag) = self.value { Some(flag) } else { None }
    }

    pub fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    pub fn is_false(&self) -> bool {
        self.flag() == Some(false)
    }

    pub fn entries(&self) -> &[Node] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn children(&self) -> &[Node] {
        if self.is_map() { self.entries() } else { self.items() }
    }

    /// The items of a list, or the node itself if it stands alone.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            Value::Missing | Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.one_or_many().iter().filter_map(Node::text)
    }

    /// This node and all below it, in source order.
    pub fn descendants(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children().iter().rev());
            Some(node)
        })
    }

    /// The key alone, or the value where there is no key.
    pub fn key_place(&self) -> Place {
        self.key_range.map_or_else(|| self.place.clone(), |(start, end)| self.place.source.place(start..end))
    }

    /// From the key to the end of the value.
    pub fn span(&self) -> Place {
        let start = self.key_range.map_or(self.place.start, |(start, _)| start.min(self.place.start));
        self.place.source.place(start..self.place.end)
    }

    /// What a finding points at: a key with its plain value, or just the key of a container.
    pub fn head(&self) -> Place {
        if self.is_map() || self.is_list() { self.key_place() } else { self.span() }
    }

    /// Lays `later` over this node: maps merge key by key, and anything else is replaced.
    pub fn merge(&mut self, later: &Node) {
        match (&mut self.value, &later.value) {
            (_, Value::Missing) => {}
            (Value::Map(entries), Value::Map(additions)) => {
                for addition in additions {
                    match entries.iter_mut().find(|entry| entry.key == addition.key) {
                        Some(entry) => entry.merge(addition),
                        None => entries.push(addition.clone()),
                    }
                }
            }
            _ => *self = later.clone(),
        }
    }

    /// Points each place at the same text in `holder`, searching on from `from`.
    pub(super) fn relocate(&mut self, holder: &Place, from: &mut usize) {
        const SEARCH_WINDOW: usize = 4096;
        let mut find = |place: &Place| {
            let ahead = holder.part(*from..*from + SEARCH_WINDOW);
            let found = ahead.text().find(place.text()).map(|at| ahead.part(at..at + place.text().len()));
            *from = found.as_ref().map_or(*from, |found| found.end - holder.start);
            found.unwrap_or_else(|| ahead.point())
        };
        let key = self.key_range.map(|_| find(&self.key_place()));
        self.place = if self.children().is_empty() { find(&self.place) } else { find(&self.place.point()) };
        self.key_range = key.map(|key| (key.start, key.end));
        if let Value::List(children) | Value::Map(children) = &mut self.value {
            children.iter_mut().for_each(|child| child.relocate(holder, from));
        }
    }
}
