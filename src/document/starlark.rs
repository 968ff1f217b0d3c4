//! The part of Starlark that rule files use: calls whose arguments are strings, lists and named constants.

use super::{DEPTH_LIMIT, Fault, Node, Value};
use crate::files::Place;

#[derive(Default)]
pub struct Program {
    /// Each call as a map of its arguments, keyed by the function's name. Positional arguments have their index as key.
    pub calls: Vec<Node>,
    /// Statements that would have to be run to be understood.
    pub computed: Vec<Place>,
}

pub fn parse(file: &Place) -> Result<Program, Fault> {
    let mut program = Program::default();
    let mut constants: Vec<Node> = Vec::new();
    for tokens in statements(file)? {
        let mut reader = Reader { tokens: tokens.get(2..).unwrap_or_default(), constants: &constants };
        let (name, last) = (&tokens[0], &tokens[tokens.len() - 1]);
        let whole = file.source.place(name.start..last.end);
        let read = match tokens.get(1).map(Place::text) {
            Some("=") => reader.value(),
            Some("(") => reader.sequence(")").map(|arguments| Node::map(whole.clone(), arguments)),
            _ => None,
        };
        let missed_comma = tokens.windows(3).find(|run| {
            run[0].text().ends_with([']', '"', '\''])
                && run[1].text().starts_with(char::is_alphabetic)
                && run[2].text() == "="
        });
        if let Some(run) = missed_comma {
            return Err(Fault::at(&run[1], 0, "a comma is missing"));
        }
        match read.filter(|_| reader.tokens.is_empty()).map(|node| node.keyed(name.text(), name)) {
            Some(call) if call.is_map() => program.calls.push(call),
            Some(constant) => constants.push(constant),
            None => program.computed.push(whole),
        }
    }
    Ok(program)
}

/// The tokens of each top-level statement; an indented block stays with its head.
fn statements(file: &Place) -> Result<Vec<Vec<Place>>, Fault> {
    let text = file.text();
    let mut statements: Vec<Vec<Place>> = Vec::new();
    let (mut at, mut brackets) = (0, Vec::new());
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => string_length(rest).ok_or_else(|| Fault::at(file, at, "a string is never closed"))?,
            _ => rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len()),
        };
        let length = length.max(first.len_utf8());
        if first != '#' && !first.is_whitespace() {
            if statements.is_empty() || (brackets.is_empty() && text[..at].ends_with('\n')) {
                statements.push(Vec::new());
            }
            statements.last_mut().into_iter().for_each(|tokens| tokens.push(file.part(at..at + length)));
        }
        match first {
            '(' | '[' | '{' if brackets.len() >= DEPTH_LIMIT => return Err(Fault::too_deep(file, at)),
            '(' | '[' | '{' => brackets.push(at),
            ')' | ']' | '}' if brackets.pop().is_none() => return Err(Fault::at(file, at, "a bracket closes nothing")),
            _ => {}
        }
        at += length;
    }
    brackets.pop().map_or(Ok(statements), |open| Err(Fault::at(file, open, "a bracket is never closed")))
}

fn string_length(text: &str) -> Option<usize> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let mut escaped = false;
    for (at, letter) in text.char_indices().skip(quote.len()) {
        if !escaped && text[at..].starts_with(quote) {
            return Some(at + quote.len());
        } else if letter == '\n' && quote.len() == 1 && !escaped {
            return None;
        }
        escaped = letter == '\\' && !escaped;
    }
    None
}

struct Reader<'a> {
    tokens: &'a [Place],
    constants: &'a [Node],
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let found = self.tokens.first().is_some_and(|next| next.text() == token);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn value(&mut self) -> Option<Node> {
        const LARGEST_CONSTANT: usize = 1000;
        let (token, rest) = self.tokens.split_first()?;
        self.tokens = rest;
        let value = match token.text() {
            "[" => Value::List(self.sequence("]")?),
            quoted if quoted.starts_with(['"', '\'']) => {
                let marks =
                    if quoted.len() >= 6 && quoted.as_bytes()[..3] == [quoted.as_bytes()[0]; 3] { 3 } else { 1 };
                Value::Text(quoted[marks..quoted.len() - marks].replace("\\\"", "\"").replace("\\\\", "\\"))
            }
            name => {
                let constant = self.constants.iter().rfind(|constant| constant.key == name)?;
                constant.descendants().nth(LARGEST_CONSTANT).is_none().then(|| constant.value.clone())?
            }
        };
        Some(Node::new(token.clone(), value))
    }

    fn sequence(&mut self, closer: &str) -> Option<Vec<Node>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            let item = match self.tokens {
                [name, equals, rest @ ..] if equals.text() == "=" => {
                    self.tokens = rest;
                    self.value()?.keyed(name.text(), name)
                }
                _ => self.value().map(|item| item.clone().keyed(&items.len().to_string(), &item.place))?,
            };
            items.push(item);
            if !self.eat(",") && self.tokens.first()?.text() != closer {
                return None;
            }
        }
        Some(items)
    }
}
