//! What closes a finding: advice for a person, and edits where a program can make them.

use serde_json::Value;

use super::{Call, Decision, Gate, Place, Rule};

#[derive(Clone, Debug, Default)]
pub struct Remedy {
    pub advice: String,
    pub edits: Vec<Edit>,
}

impl Remedy {
    pub fn advice(advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), edits: Vec::new() }
    }

    pub fn new(advice: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { advice: advice.into(), edits: edits.into_iter().collect() }
    }

    pub fn remove(rule: &Rule) -> Self {
        Self::new(format!("remove `{}`", rule.text), [Edit::Remove(rule.place.clone())])
    }

    /// Replaces a quoted string.
    pub fn rewrite(rule: &Rule, text: &str) -> Self {
        Self::new(format!("write `{text}`"), [Edit::Replace(rule.place.clone(), Value::from(text).to_string())])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Deletes the list item or map entry that stands at this place.
    Remove(Place),
    Replace(Place, String),
    /// Adds an item to a list, making the file and the list if need be.
    Append {
        file: String,
        keys: Vec<String>,
        item: Value,
    },
    /// Sets a key as the last of its map.
    Set {
        file: String,
        keys: Vec<String>,
        value: Value,
    },
    AddLine {
        file: String,
        line: String,
    },
}

impl Edit {
    pub fn append(file: &str, keys: &[&str], item: impl Into<Value>) -> Self {
        Self::Append {
            file: file.to_owned(),
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
            item: item.into(),
        }
    }

    pub fn set(file: &str, keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Set { file: file.to_owned(), keys: keys.iter().map(|&key| key.to_owned()).collect(), value: value.into() }
    }

    pub fn file(&self) -> &str {
        match self {
            Self::Remove(place) | Self::Replace(place, _) => place.path(),
            Self::Append { file, .. } | Self::Set { file, .. } | Self::AddLine { file, .. } => file,
        }
    }
}

/// A request to a host for a gate on one call.
pub struct Need<'a> {
    pub call: &'a Call,
    pub decision: &'a Decision,
    /// For a command: its leading words that carry the danger, such as `git push`. Empty for the whole shell.
    /// For a file: the pattern to protect.
    pub scope: &'a str,
    /// `Ask` or `Deny`.
    pub gate: Gate,
}

impl Need<'_> {
    pub fn is_whole_shell(&self) -> bool {
        matches!(self.call, Call::Shell(_)) && self.scope.is_empty()
    }

    /// Wildcard patterns for the scope: as a prefix, and with other words between where the call has them.
    pub fn command_patterns(&self) -> Vec<String> {
        let mut patterns = vec![format!("{} *", self.scope)];
        if !crate::matching::glob::word_prefix(self.scope, self.call.value()) {
            let shared =
                self.scope.split(' ').zip(self.call.value().split(' ')).take_while(|(own, other)| own == other).count();
            let words: Vec<&str> = self.scope.split(' ').collect();
            let (start, rest) = words.split_at(shared.max(1));
            let spread = [start, &["*"], rest].concat().join(" ");
            patterns.extend([format!("{spread} *"), spread]);
        }
        patterns
    }
}
