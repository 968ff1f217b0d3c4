//! TOML.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::{DEPTH_LIMIT, Fault, Node, Value};
use crate::files::Place;

pub(super) fn parse(text: &Place) -> Result<Node, Fault> {
    let table = DeTable::parse(text.text()).map_err(|error| {
        let cause = error.message().split('`').next().unwrap_or_default().trim_end_matches(", expected ");
        Fault::at(text, error.span().map_or(0, |span| span.start), cause)
    })?;
    convert(0..text.text().len(), &DeValue::Table(table.into_inner()), text, 0)
}

fn convert(span: Range<usize>, value: &DeValue, text: &Place, depth: usize) -> Result<Node, Fault> {
    if depth > DEPTH_LIMIT {
        return Err(Fault::too_deep(text, span.start));
    }
    let place = text.part(span);
    let value = match value {
        DeValue::String(string) => Value::Text(string.to_string()),
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Integer(_) | DeValue::Float(_) => Value::Number(place.text().to_owned()),
        DeValue::Datetime(date) => Value::Text(date.to_string()),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| convert(item.span(), item.get_ref(), text, depth + 1));
            Value::List(items.collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| {
                Ok(convert(value.span(), value.get_ref(), text, depth + 1)?
                    .keyed(key.get_ref(), &text.part(key.span())))
            });
            Value::Map(entries.collect::<Result<_, _>>()?)
        }
    };
    Ok(Node::new(place, value))
}
