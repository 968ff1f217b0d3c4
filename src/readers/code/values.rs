//! An expression as the config that it amounts to, with what it takes from the environment as references.

use super::Sources;
use super::syntax::*;
use crate::document::{Node, Value};
use crate::knowledge::{owners, secrets};
use crate::model::Place;

const DEEPEST: usize = 5;

/// The environment variable that a piece of code reads.
fn variable_in(code: &str) -> Option<&str> {
    let after = ["environ", "getenv", "process.env"].iter().find_map(|mark| Some(code.split_once(mark)?.1))?;
    after
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .find(|word| !word.is_empty() && *word != "get")
}

impl Sources {
    pub(super) fn as_node(&self, expr: &Expr, depth: usize) -> Node {
        let value = self.resolve(expr);
        let shape = match &value.shape {
            _ if depth > DEEPEST => Value::Null,
            Shape::Flag(flag) => Value::Bool(*flag),
            Shape::Text(text) => Value::Text(self.filled_in(text)),
            Shape::List(items) if value.place.text().starts_with(['[', '(']) => {
                Value::List(items.iter().take(64).map(|item| self.as_node(item, depth + 1)).collect())
            }
            Shape::Call(..) | Shape::Map(_) if !self.options(&value).is_empty() => {
                let entry = |entry: &Entry| self.as_node(&entry.value, depth + 1).keyed(&entry.key, &entry.place);
                Value::Map(self.options(&value).iter().take(64).map(entry).collect())
            }
            Shape::Function(function) => {
                return function.results.first().map(|result| self.as_node(result, depth + 1)).unwrap_or_default();
            }
            Shape::Call(_, arguments) if self.reference(&value).is_none() && !arguments.is_empty() => {
                return self.as_node(&arguments[0].value, depth + 1);
            }
            _ => self.reference(&value).map_or(Value::Null, Value::Text),
        };
        Node::new(expr.place.clone(), shape)
    }

    /// A string with its first `{name}` replaced by what the name stands for.
    fn filled_in(&self, text: &Place) -> String {
        let filled = || {
            let (before, rest) = text.text().split_once('{')?;
            let (inside, after) = rest.split_once('}')?;
            let value = match variable_in(inside) {
                Some(name) => format!("${{{name}}}"),
                None => {
                    let value = self.named(inside, &text.point())?;
                    self.reference(&value).or_else(|| self.text(&value))?
                }
            };
            Some(format!("{}{value}{after}", before.trim_end_matches('$')))
        };
        filled().unwrap_or_else(|| text.text().to_owned())
    }

    /// Where a value comes from, as a config file would write it.
    fn reference(&self, value: &Expr) -> Option<String> {
        let code = value.place.text();
        let fallback = match &value.shape {
            Shape::List(choices) if choices.len() == 2 => self.text(&choices[1]).map(|text| format!(":-{text}")),
            _ => None,
        };
        let login =
            || owners::login_in(&code.replace(['"', '\'', ','], " ").split_whitespace().collect::<Vec<_>>().join(" "));
        // A settings class fills each field from the variable of its name.
        let field = || {
            Some(value.last_name())
                .filter(|name| matches!(value.shape, Shape::Member(..)) && secrets::is_secret_name(name))
        };
        variable_in(code)
            .map(|name| format!("${{{name}{}}}", fallback.unwrap_or_default()))
            .or_else(|| login().map(|(_, command)| format!("$({command})")))
            .or_else(|| field().map(|name| format!("${{{}}}", name.to_uppercase())))
    }
}
