//! The command line with which a job or a program starts a host.

use crate::matching::shell;
use crate::matching::words::split_outside_parentheses;
use crate::model::{Place, Rule};

#[derive(Clone, Default)]
pub struct Flags(pub Vec<Rule>);

impl Flags {
    /// Splits a text that stands at `place`.
    pub fn parse(text: &str, place: &Place) -> Self {
        Self::of(shell::arguments(text), place)
    }

    pub fn of<S: Into<String>>(words: impl IntoIterator<Item = S>, place: &Place) -> Self {
        let words = words.into_iter().map(Into::<String>::into);
        Self(words.map(|word| Rule::new(&word, place.narrow(word.lines().next().unwrap_or_default()))).collect())
    }

    pub fn find(&self, names: &[&str]) -> Option<&Rule> {
        self.0.iter().find(|word| names.contains(&word.text.as_str()))
    }

    /// The words after each use of an option, up to the next option.
    pub fn values(&self, names: &[&str]) -> Vec<Rule> {
        let (mut values, mut inside) = (Vec::new(), false);
        for word in &self.0 {
            let (name, attached) =
                word.text.split_once('=').map_or((word.text.as_str(), None), |(name, value)| (name, Some(value)));
            if word.text.starts_with('-') {
                inside = names.contains(&name) && attached.is_none();
                values.extend(
                    attached.filter(|_| names.contains(&name)).map(|value| Rule::new(value, word.place.narrow(value))),
                );
            } else if inside {
                values.push(word.clone());
            }
        }
        values
    }

    pub fn value(&self, names: &[&str]) -> Option<Rule> {
        self.values(names).into_iter().next()
    }

    /// As [`Self::values`], with comma lists split. An unquoted `Bash(git add *)` arrives as two values, which are joined by a comma.
    pub fn list(&self, names: &[&str]) -> Vec<Rule> {
        let mut joined: Vec<Rule> = Vec::new();
        for value in self.values(names) {
            match joined.pop_if(|last| is_cut_short(last)) {
                Some(last) => joined.push(Rule::new(
                    format!("{},{}", last.text, value.text),
                    last.place.source.place(last.place.start..value.place.end),
                )),
                None => joined.push(value),
            }
        }
        let items = |value: &Rule| -> Vec<Rule> {
            let whole = value
                .place
                .source
                .place(value.place.start..value.place.end.max(value.place.start + value.text.len() * 2));
            let items = split_outside_parentheses(&value.text, |letter| letter == ',' || letter.is_whitespace());
            items
                .into_iter()
                .map(|item| {
                    Rule::new(item, if whole.text().contains(item) { whole.narrow(item) } else { value.place.clone() })
                })
                .collect()
        };
        joined.iter().flat_map(items).collect()
    }
}

/// Whether a rule ends at a space inside its parentheses.
pub fn is_cut_short(rule: &Rule) -> bool {
    rule.text.matches('(').count() > rule.text.matches(')').count()
}
