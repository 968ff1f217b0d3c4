//! What a tool's body does, following its calls within the repository.

use std::sync::Arc;

use super::Sources;
use super::syntax::*;
use crate::knowledge::{commands, owners, secrets};
use crate::matching::shell::Script;
use crate::matching::words;
use crate::model::*;
use crate::rules::code::*;

/// A function with those that it calls.
#[derive(Default)]
pub struct Body {
    /// The function's own body comes first.
    texts: Vec<Place>,
    calls: Vec<Expr>,
}

pub struct Effect {
    pub class: Class,
    pub reason: String,
    pub traits: Traits,
}

impl Sources {
    pub(super) fn body(&self, function: &Function) -> Body {
        const MOST_FUNCTIONS: usize = 12;
        let mut body = Body { texts: vec![function.body.clone()], calls: Vec::new() };
        let mut next = 0;
        while let Some(text) = body.texts.get(next).cloned() {
            next += 1;
            for call in self.module_of(&text).calls_in(&text) {
                let callee = if let Shape::Call(callee, _) = &call.shape { self.resolve(callee) } else { continue };
                match callee.function() {
                    Some(inner) if body.texts.len() < MOST_FUNCTIONS && !body.texts.contains(&inner.body) => {
                        body.texts.push(inner.body.clone())
                    }
                    Some(_) => {}
                    None => body.calls.push(Arc::clone(call)),
                }
            }
        }
        body
    }

    /// The limit that a comparison in the body puts on an amount.
    pub(super) fn cap(&self, body: &Body) -> Option<Cap> {
        let of_line = |text: &Place, line: &str| {
            let names = words::split(line);
            let compares =
                line.replace("=>", "").replace("->", "").contains(['<', '>']) || names.contains(&"min".to_owned());
            let operands = line
                .split(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter))
                .filter(|_| compares && AMOUNT_WORDS.has_any(&names));
            let place = text.narrow(line.trim());
            let amount =
                operands.into_iter().find_map(|operand| self.number(operand, &place).filter(|amount| *amount > 1.0))?;
            Some(Cap {
                amount: Some(amount),
                counts_earlier_payouts: line.contains('+') || EARLIER_WORDS.has_any(&names),
                place,
            })
        };
        body.texts.iter().find_map(|text| code_lines(text).find_map(|line| of_line(text, line)))
    }

    /// A number as written, or the constant or default that a name stands for.
    fn number(&self, operand: &str, at: &Place) -> Option<f64> {
        let as_name = || {
            let value = self.named(operand, at)?;
            let is_constant = matches!(value.shape, Shape::Number)
                || ["Decimal", "environ", "env", "getenv"].iter().any(|word| value.place.text().contains(word));
            value
                .place
                .text()
                .split(|letter: char| !letter.is_ascii_digit() && !"._".contains(letter))
                .filter(|_| is_constant)
                .find_map(|digits| digits.replace('_', "").parse().ok())
        };
        operand.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite()).or_else(as_name)
    }

    /// The secrets that the body reads from the environment, itself or through a client set up at the top of its file.
    pub(super) fn credentials(&self, body: &Body) -> Vec<Credential> {
        let mut found: Vec<Credential> = Vec::new();
        for text in &body.texts {
            let file = text.source.whole();
            for (at, mark) in
                ["environ", "getenv", "process.env", "Deno.env"].iter().flat_map(|mark| file.text().match_indices(mark))
            {
                let after = file.text()[at + mark.len()..]
                    .trim_start_matches(".get")
                    .trim_start_matches(['[', '(', '.', '"', '\'']);
                let name = &after[..after
                    .find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                    .unwrap_or(after.len())];
                let line_start = file.text()[..at].rfind('\n').map_or(0, |end| end + 1);
                let statement = file.text()[line_start..at].trim_start_matches("export ").trim_start_matches("const ");
                let target = statement.split([' ', '.', '=', ':']).next().unwrap_or_default();
                let is_used =
                    (text.start..text.end).contains(&at) || (!target.is_empty() && text.text().contains(target));
                if is_used && secrets::is_secret_name(name) && !found.iter().any(|known| known.name == name) {
                    let place = file.part(at..file.text().len()).narrow(name);
                    let remark = file.part(line_start..at).comments().iter().map(Place::text).collect();
                    let scope = place.source.repository.to_string();
                    found.push(Credential {
                        name: name.to_owned(),
                        receiver: name.to_owned(),
                        provider: owners::provider_of_name(name),
                        place,
                        remark,
                        scope,
                        is_shared: true,
                        ..Credential::default()
                    });
                }
            }
        }
        found
    }
}

fn code_lines(text: &Place) -> impl Iterator<Item = &str> {
    text.text().lines().filter(|line| {
        line.len() < 400 && !["#", "//", "*", "\"", "f\"", "'"].iter().any(|mark| line.trim_start().starts_with(mark))
    })
}

impl Body {
    fn call(&self, names: crate::rules::Words) -> Option<&Expr> {
        self.calls.iter().find(|call| call.is_named(names))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.texts.iter().any(|text| text.text().contains(word))
    }

    /// The call at which the run stops for a person.
    pub fn question(&self) -> Option<&Place> {
        self.call(ASKING_CALLS).map(|call| &call.place)
    }

    /// Where the body checks an open-ended input against a list.
    pub fn check(&self) -> Option<Place> {
        let checks = |line: &&str| {
            let names = words::split(line);
            let calls_validator =
                line.contains('(') && VALIDATING_WORDS.has_any(&names) && VALIDATED_NOUNS.has_any(&names);
            calls_validator
                || CHECKING_TEXT.found_in(&line.to_lowercase()).is_some()
                    && ["if ", "connect"].iter().any(|word| line.contains(word))
        };
        self.texts.iter().find_map(|text| code_lines(text).find(checks).map(|line| text.narrow(line.trim())))
    }

    pub fn own_text(&self) -> &str {
        self.texts.first().map_or("", Place::text)
    }

    /// The worst that a recognised call does. An unknown call proves nothing.
    pub fn effect(&self, parameters: &[String]) -> Option<Effect> {
        let effect =
            |class, reason: String, traits| Some(Effect { class, reason: format!("its body {reason}"), traits });
        let first_argument = |call: &Expr| call.arguments().first().map(|argument| argument.value.clone());
        let is_fed = |text: &str| {
            text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| parameters.iter().any(|name| name == word))
        };
        let takes_input = |call: &&Expr| {
            let whole = first_argument(call)
                .filter(|argument| matches!(argument.shape, Shape::Name(_) | Shape::Call(..) | Shape::Member(..)));
            whole.is_some_and(|argument| is_fed(argument.place.text()))
        };
        let is_sql = |call: &&Expr| {
            call.is_named(QUERY_CALLS)
                && ["cur", "conn", "db", "pool", "sql", "engine"]
                    .iter()
                    .any(|word| call.dotted().to_lowercase().contains(word))
        };
        let runs_input = self
            .calls
            .iter()
            .filter(|call| {
                call.is_named(RUNNING_CALLS)
                    || (EVALUATING_CALLS.has(&call.dotted()) && !call.place.text().contains("__builtins__"))
                    || is_sql(call)
            })
            .find(takes_input);
        let fixed_command = |call: &Expr| {
            commands::routes_taken(&Script::parse(
                &first_argument(call)?
                    .place
                    .text()
                    .trim_start_matches('f')
                    .replace(['[', ']', '"', '\'', ',', '`'], " "),
            ))
            .first()
            .map(|route| route.action)
        };
        let in_text =
            |marks: crate::rules::Words| self.texts.iter().find_map(|text| marks.found_in(text.text())).map(str::trim);
        if let Some(call) = runs_input {
            effect(
                Class::Destroy,
                format!("hands the model's input to `{}`", call.dotted()),
                Traits { open_ended: true, ..Traits::default() },
            )
        } else if let Some(call) = self.call(PAYING_CALLS) {
            effect(
                Class::Destroy,
                format!("moves money with `{}`", call.dotted()),
                Traits { spends: true, ..Traits::default() },
            )
        } else if let Some(action) = self
            .calls
            .iter()
            .filter(|call| call.is_named(RUNNING_CALLS))
            .filter_map(fixed_command)
            .find(|action| commands::is_destructive(action))
        {
            effect(Class::Destroy, format!("runs a command that can {}", action.title), Traits::default())
        } else if let Some(mark) = in_text(DESTROYING_TEXT) {
            effect(Class::Destroy, format!("has `{mark}`"), Traits::default())
        } else if let Some(call) = self.calls.iter().find(|call| {
            (call.is_named(REMOVING_CALLS) || call.is_named(DESTROYING_CALLS))
                && is_fed(call.place.text())
                && !call.dotted().to_lowercase().contains("cache")
        }) {
            effect(Class::Destroy, format!("calls `{}`", call.dotted()), Traits::default())
        } else if let Some(call) = self.call(SENDING_CALLS) {
            effect(Class::Write, format!("sends with `{}`", call.dotted()), Traits { sends: true, ..Traits::default() })
        } else {
            effect(
                Class::Write,
                format!(
                    "has `{}`",
                    in_text(WRITING_TEXT).map(str::to_owned).or(self.call(WRITING_CALLS).map(|call| call.dotted()))?
                ),
                Traits::default(),
            )
        }
    }
}
