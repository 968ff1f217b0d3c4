//! The branch of a hand-written loop that runs one tool: `case "NAME":` or `if name == "NAME"`.

use std::sync::Arc;

use super::syntax::{Expr, Expression, Function, Shape};
use crate::model::Place;
use crate::rules::Framework;

/// The branch for a tool in the file of `near`, as if it were a function.
pub fn branch(tool: &str, near: &Place, framework: &Framework) -> Option<Expr> {
    let file = near.source.whole();
    let text = file.text();
    // A loop in another file may ask before it dispatches.
    framework.methods.found_in(text)?;
    let is_compared = |at: &usize| {
        let before = text[..*at].strip_suffix(['"', '\'']).unwrap_or_default().trim_end();
        text[at + tool.len()..].starts_with(['"', '\'']) && (before.ends_with("case") || before.ends_with("=="))
    };
    let mut places = text.match_indices(tool).map(|(at, _)| at).filter(is_compared);
    // Of several comparisons, one may be the check that gates the tool.
    let at = places.next().filter(|_| places.next().is_none())?;
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let mut lines = text[start..].split_inclusive('\n');
    let head = lines.next()?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let inside = lines.take_while(|line| line.trim().is_empty() || indent(line) > indent(head));
    let range = at + tool.len() + 1..start + head.len() + inside.map(str::len).sum::<usize>();
    // A branch that calls nothing only picks a label.
    text.get(range.clone())?.find('(')?;
    let body = file.part(range);
    let function = Function {
        name: tool.to_owned(),
        name_place: file.part(at..at + tool.len()),
        parameters: Vec::new(),
        decorators: Vec::new(),
        description: String::new(),
        body: body.clone(),
        results: Vec::new(),
    };
    Some(Arc::new(Expression { shape: Shape::Function(function), place: body }))
}
