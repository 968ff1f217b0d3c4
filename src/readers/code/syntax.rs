//! The few shapes of Python and TypeScript that matter for finding agents, in one form for both.

use std::ops::Range;
use std::sync::Arc;

use crate::model::Place;

pub type Expr = Arc<Expression>;

pub struct Expression {
    pub shape: Shape,
    pub place: Place,
}

pub enum Shape {
    Name(String),
    /// What stands between the quotes.
    Text(Place),
    Number,
    Flag(bool),
    Nothing,
    /// Also a concatenation, and the branches of a condition.
    List(Vec<Expr>),
    Map(Vec<Entry>),
    Member(Expr, String),
    Call(Expr, Vec<Entry>),
    Function(Function),
    Class(ClassDefinition),
    /// A module and a name in it; no name is the module itself.
    Import(String, String),
    /// A value that a caller gives: the position, and the default.
    Parameter(usize, Option<Expr>),
    Other,
}

/// An entry of a map or an argument. A positional argument has no key, and a spread has the key `**`.
#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub value: Expr,
    pub place: Place,
}

pub const SPREAD: &str = "**";

pub struct Function {
    pub name: String,
    pub name_place: Place,
    /// Each with its annotation and default as written.
    pub parameters: Vec<(String, Place)>,
    pub decorators: Vec<Expr>,
    pub description: String,
    pub body: Place,
    pub results: Vec<Expr>,
}

pub struct ClassDefinition {
    pub name: String,
    pub name_place: Place,
}

pub struct Binding {
    /// An attribute of a class or its instances is `self.NAME`.
    pub name: String,
    pub scope: Range<usize>,
    pub value: Expr,
}

#[derive(Default)]
pub struct Module {
    pub bindings: Vec<Binding>,
    /// Every call, in source order.
    pub calls: Vec<Expr>,
    pub maps: Vec<Expr>,
    pub has_errors: bool,
}

impl Module {
    /// The calls that stand within a place.
    pub fn calls_in(&self, place: &Place) -> &[Expr] {
        let rest = &self.calls[self.calls.partition_point(|call| call.place.start < place.start)..];
        &rest[..rest.partition_point(|call| call.place.start < place.end)]
    }
}

impl Expression {
    /// `a.b.c`, looking through calls on the way.
    pub fn dotted(&self) -> String {
        match &self.shape {
            Shape::Name(name) => name.clone(),
            Shape::Member(owner, name) => owner.dotted() + "." + name,
            Shape::Call(callee, _) => callee.dotted(),
            _ => String::new(),
        }
    }

    /// The last part of its dotted name.
    pub fn last_name(&self) -> &str {
        match &self.shape {
            Shape::Name(name) | Shape::Member(_, name) => name,
            Shape::Call(callee, _) => callee.last_name(),
            _ => "",
        }
    }

    /// Whether its dotted name is, or ends in, one of these.
    pub fn is_named(&self, names: crate::rules::Words) -> bool {
        let dotted = self.dotted();
        names.has(&dotted) || dotted.match_indices('.').any(|(at, _)| names.has(&dotted[at + 1..]))
    }

    pub fn arguments(&self) -> &[Entry] {
        if let Shape::Call(_, arguments) = &self.shape { arguments } else { &[] }
    }

    pub fn function(&self) -> Option<&Function> {
        if let Shape::Function(function) = &self.shape { Some(function) } else { None }
    }
}

/// What a call calls, or else the expression itself.
pub fn called(expr: &Expr) -> &Expr {
    if let Shape::Call(callee, _) = &expr.shape { callee } else { expr }
}

impl Entry {
    pub fn is_one_of(&self, keys: crate::rules::Words) -> bool {
        keys.iter().any(|key| same_key(key, &self.key))
    }
}

/// Whether two keys are the same but for case and underscores.
pub fn same_key(left: &str, right: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    left.len().abs_diff(right.len()) < 4 && letters(left).eq(letters(right))
}
