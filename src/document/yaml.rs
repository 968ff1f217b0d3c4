//! YAML 1.2, so that `on` and `no` stay words.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle};

use super::{DEPTH_LIMIT, Fault, Node, Value};
use crate::files::Place;

/// The most bytes that anchors and aliases may copy in one file.
const ALIAS_LIMIT: usize = 16 << 20;

struct Open {
    start: usize,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
}

/// The first document of the text.
pub(super) fn parse(text: &Place) -> Result<Node, Fault> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, (Node, usize)> = HashMap::new();
    let mut copied = 0;
    for step in Parser::new_from_str(text.text()) {
        let (event, span) =
            step.map_err(|error| Fault::at(text, error.marker().byte_offset().unwrap_or(0), &error.info()))?;
        let range = span.byte_range().unwrap_or(0..0);
        let (node, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() >= DEPTH_LIMIT {
                    return Err(Fault::too_deep(text, range.start));
                }
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(Open { start: range.start, anchor: anchor_id, is_map, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { start, anchor, is_map, children }) = open.pop() else { continue };
                let closed_by_bracket = text.text().get(range.clone()).is_some_and(|end| end.starts_with([']', '}']));
                let last = children.last().map_or(start, |last| last.place.end.saturating_sub(text.start));
                let place = text.part(start..if closed_by_bracket { range.start + 1 } else { last.max(start) });
                (if is_map { mapping(place, children) } else { Node::new(place, Value::List(children)) }, anchor)
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let value = if is_plain { typed(&value) } else { Value::Text(value.into_owned()) };
                (Node::new(text.part(range.clone()), value), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let (node, size) = anchors.get(&anchor_id).map_or((Node::missing(), 0), |(node, size)| (node, *size));
                copied += size;
                let mut copy = node.clone();
                copy.place = text.part(range.clone());
                (copy, 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            let size = node.descendants().map(|part| size_of::<Node>() + part.scalar().len()).sum();
            copied += size;
            if node_depth(&node) + open.len() > DEPTH_LIMIT {
                return Err(Fault::too_deep(text, range.start));
            }
            anchors.insert(anchor, (node.clone(), size));
        }
        if copied > ALIAS_LIMIT {
            return Err(Fault::at(
                text,
                range.start,
                &format!("aliases expand past the limit of {} mib", ALIAS_LIMIT >> 20),
            ));
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => return Ok(node),
        }
    }
    Ok(Node::new(text.point(), Value::Null))
}

fn node_depth(node: &Node) -> usize {
    1 + node.children().iter().map(node_depth).max().unwrap_or(0)
}

fn typed(plain: &str) -> Value {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ if plain.ends_with(|last: char| last.is_ascii_digit()) && plain.parse::<f64>().is_ok() => {
            Value::Number(plain.to_owned())
        }
        _ => Value::Text(plain.to_owned()),
    }
}

/// Pairs up keys and values, and applies `<<` merges.
fn mapping(place: Place, children: Vec<Node>) -> Node {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match key.scalar() {
            "<<" => merged.extend(value.one_or_many().iter().flat_map(Node::entries).cloned()),
            name => entries.push(value.keyed(name, &key.place)),
        }
    }
    for inherited in merged {
        if !entries.iter().any(|own| own.key == inherited.key) {
            entries.push(inherited);
        }
    }
    Node::map(place, entries)
}
