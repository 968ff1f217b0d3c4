//! JSON and its dialects.

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};

use super::{DEPTH_LIMIT, Fault, Node, Syntax, Value};
use crate::files::Place;

/// With no syntax given, accepts all that the parser can make sense of.
pub(super) fn parse(text: &Place, syntax: Option<Syntax>) -> Result<Node, Fault> {
    let options = syntax.map_or_else(ParseOptions::default, |syntax| ParseOptions {
        allow_comments: syntax != Syntax::Json,
        allow_trailing_commas: syntax == Syntax::Jsonc,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    });
    let parsed = jsonc_parser::parse_to_ast(text.text(), &CollectOptions::default(), &options)
        .map_err(|error| Fault::at(text, error.range().start, &error.kind().to_string()))?;
    parsed.value.map_or_else(|| Ok(Node::new(text.point(), Value::Null)), |value| convert(value, text, 0))
}

fn convert(value: ast::Value, text: &Place, depth: usize) -> Result<Node, Fault> {
    if depth > DEPTH_LIMIT {
        return Err(Fault::too_deep(text, value.start()));
    }
    let place = text.part(value.start()..value.end());
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
        ast::Value::NumberLit(literal) => Value::Number(literal.value.to_owned()),
        ast::Value::StringLit(literal) => Value::Text(literal.value.into_owned()),
        ast::Value::Array(array) => Value::List(
            array.elements.into_iter().map(|item| convert(item, text, depth + 1)).collect::<Result<_, _>>()?,
        ),
        ast::Value::Object(object) => {
            let entries = object.properties.into_iter().map(|property| {
                let key = text.part(property.name.start()..property.name.end());
                Ok(convert(property.value, text, depth + 1)?.keyed(property.name.as_str(), &key))
            });
            return Ok(Node::map(place, entries.collect::<Result<_, _>>()?));
        }
    };
    Ok(Node::new(place, value))
}
