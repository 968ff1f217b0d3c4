//! Parameters through which the model, and not the session, says whose data a tool touches.

use super::body::Body;
use super::syntax::{Function, same_key};
use crate::matching::words;
use crate::model::{Place, Rule};
use crate::rules::Words;
use crate::rules::code::*;

/// Whether a parameter is filled in by the framework.
pub fn is_injected(name: &str, written: &Place) -> bool {
    let annotation = written.text().split_once(':').map_or("", |(_, annotation)| annotation);
    INJECTED_TYPES.found_in(annotation).is_some()
        || (INJECTED_NAMES.has(name) && !["str", "int"].contains(&annotation.trim()))
        || name.starts_with(['*', '_'])
}

/// Whether code takes a user's identity from a session: `session.userId`, `ctx.deps.customer`, `current_user`.
pub fn reads_session(code: &str) -> bool {
    let paths = code
        .split(|letter: char| !letter.is_alphanumeric() && !"._[]\"'?(".contains(letter))
        .filter(|path| path.contains(['.', '_', '[']) || path.starts_with("current"));
    paths.filter(|path| SESSION_HOLDERS.found_in(path).is_some()).map(words::split).any(|path| {
        path.iter().position(|word| SESSION_HOLDERS.has(word)).is_some_and(|at| IDENTITY_NOUNS.has_any(&path[at + 1..]))
    })
}

fn is_key_of(name: &str, nouns: Words) -> bool {
    matches!(&words::split(name)[..], [noun, last] if nouns.has(noun) && ["id", "email", "number"].contains(&last.as_str()))
}

/// Whether the framework hands a tool a session.
pub fn has_context(function: Option<&Function>) -> bool {
    function.is_some_and(|function| function.parameters.iter().any(|(name, written)| is_injected(name, written)))
}

pub fn unchecked(
    parameters: &[Rule],
    body: &Body,
    description: &str,
    function: Option<&Function>,
    has_session: bool,
) -> Option<Rule> {
    let (has_context, is_branch) = (has_context(function), function?.parameters.is_empty());
    let parameter = parameters
        .iter()
        .find(|parameter| is_key_of(&parameter.text, IDENTITY_NOUNS))
        .or_else(|| parameters.iter().find(|parameter| has_context && is_key_of(&parameter.text, RECORD_NOUNS)))?;
    // A context that only supplies a database checks nothing.
    let tests_context = |line: &str| {
        CONTEXT_MARKS.found_in(line).is_some() && ["if ", "assert", "==", "!="].iter().any(|test| line.contains(test))
    };
    let code = body.own_text();
    // A loop's branch has no parameters, so an identity that it passes on and the model does not give is the loop's.
    let mut arguments = code.split(['(', ',', ')']).map(str::trim).filter(|_| is_branch);
    let is_handed_in = |name: &str| {
        name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && is_key_of(name, IDENTITY_NOUNS)
            && !code.contains(&format!("{name} = "))
            && !parameters.iter().any(|parameter| same_key(&parameter.text, name))
    };
    let uses_session = arguments.any(is_handed_in)
        || SESSION_MARKS.found_in(code).is_some()
        || reads_session(code)
        || code.lines().any(tests_context);
    let prose = description.to_lowercase();
    let is_for_operators = OPERATOR_WORDS.found_in(&prose).is_some() && !prose.contains("their own");
    (has_session && !uses_session && !is_for_operators && body.mentions(&parameter.text)).then(|| parameter.clone())
}
