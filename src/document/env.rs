//! `.env` files. References stay as written: dotenv libraries would fill them from this process's own environment.

use super::{Node, Value};
use crate::files::Place;
use crate::matching::shell::assignment;

pub fn parse(file: &Place) -> Node {
    let text = file.text();
    let mut entries = Vec::new();
    let mut at = 0;
    while let Some(line) = text[at..].split_inclusive('\n').next() {
        let statement = line.trim_start().trim_start_matches("export ").trim_start();
        let start = at + line.len() - statement.len();
        at += line.len();
        let Some((key, rest)) = statement.split_once('=') else { continue };
        let name = key.trim_end();
        if assignment(&format!("{}=", name.replace(['.', '-'], "_"))).is_none() {
            continue;
        }
        let value_start = start + key.len() + 1 + rest.len() - rest.trim_start_matches([' ', '\t']).len();
        let range = match quoted_length(&text[value_start..]) {
            Some(length) => {
                at = at.max(value_start + length + 2);
                value_start + 1..value_start + 1 + length
            }
            None => {
                value_start..value_start + text[value_start..at].split(" #").next().map_or(0, |v| v.trim_end().len())
            }
        };
        let value = Node::new(file.part(range.clone()), Value::Text(text[range].to_owned()));
        entries.push(value.keyed(name, &file.part(start..start + name.len())));
    }
    Node::map(file.clone(), entries)
}

/// The length of the text between an opening quote and its partner, which may be on a later line.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| "\"'`".contains(*first))?;
    text[1..].match_indices(quote).map(|(at, _)| at).find(|&at| !text[..=at].ends_with('\\'))
}
