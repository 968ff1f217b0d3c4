//! Text that may be shown: no secret, no control character, and nothing that a CI runner would obey.

use std::ops::{Deref, Range};

use aho_corasick::{AhoCorasick, MatchKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::audit::Audit;
use crate::knowledge::secrets;
use crate::matching::url::Url;
use crate::model::Secret;
use crate::project::references;

const MARK: &str = "[redacted]";

/// Only a [`Redactor`] makes one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Safe(String);

impl Deref for Safe {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Safe {
    fn as_ref(&self) -> &str {
        self
    }
}

impl std::fmt::Display for Safe {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(self)
    }
}

#[derive(Default)]
pub struct Redactor {
    /// The values that the readers saw in a credential's place.
    known: Option<AhoCorasick>,
}

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a Secret>) -> Self {
        const SHORTEST: usize = 6;
        // A value that spans lines is also quoted line by line.
        let values: Vec<&str> = secrets
            .into_iter()
            .flat_map(|secret| secret.expose().lines())
            .filter(|value| value.len() >= SHORTEST)
            .collect();
        let known = (!values.is_empty())
            .then(|| AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values).ok());
        Self { known: known.flatten() }
    }

    pub fn of<'a>(audits: impl IntoIterator<Item = &'a Audit>) -> Self {
        Self::new(audits.into_iter().flat_map(|audit| {
            audit.model.literals.iter().filter_map(|literal| literal.secret.as_ref()).chain(&audit.model.secrets)
        }))
    }

    /// On one line.
    pub fn clean(&self, text: &str) -> Safe {
        let text = self.redact(text);
        if text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'#' && byte != b':') {
            return Safe(text);
        }
        let is_unsafe = |letter: char| {
            letter.is_control()
                || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
        };
        let shown = text.chars().map(|letter| {
            if !is_unsafe(letter) {
                letter
            } else if letter.is_whitespace() {
                ' '
            } else {
                '\u{fffd}'
            }
        });
        // A runner obeys `##[` anywhere, and `::` wherever wrapping puts it at the start of a line.
        let text = format!(" {}", shown.collect::<String>()).replace("##[", "## [").replace(" ::", " : :");
        Safe(text[1..].to_owned())
    }

    pub fn all<S: AsRef<str>>(&self, texts: impl IntoIterator<Item = S>) -> Vec<Safe> {
        texts.into_iter().map(|text| self.clean(text.as_ref())).collect()
    }

    /// At most `longest` bytes, cut after redaction so that no part of a secret is left.
    pub fn clipped(&self, text: &str, longest: usize) -> Safe {
        let Safe(text) = self.clean(text);
        Safe(if text.len() > longest { format!("{}...", &text[..text.floor_char_boundary(longest)]) } else { text })
    }

    /// Removes secrets, and leaves all else as it is.
    pub fn redact(&self, text: &str) -> String {
        let mut ranges: Vec<Range<usize>> = secrets::find_shaped(text).into_iter().map(|(range, _)| range).collect();
        ranges.extend(self.known.iter().flat_map(|known| known.find_iter(text)).map(|found| found.range()));
        if text.contains(['=', ':', '-']) || text.contains("earer ") {
            ranges.extend(named_values(text));
        }
        ranges.sort_by_key(|range| range.start);
        let (mut shown, mut at) = (String::with_capacity(text.len()), 0);
        for range in ranges {
            if range.start >= at {
                shown.extend([&text[at..range.start], MARK]);
            }
            at = at.max(range.end);
        }
        shown + &text[at..]
    }
}

/// Values that follow a secret's name, and the passwords in addresses.
fn named_values(text: &str) -> Vec<Range<usize>> {
    let range_of = |part: &str| {
        let start = part.as_ptr() as usize - text.as_ptr() as usize;
        start..start + part.len()
    };
    let is_literal = |value: &&str| references::find(value).is_empty() && !value.starts_with('[');
    let passwords = secrets::password_arguments(text).into_iter();
    let mut found: Vec<_> = passwords.map(|(_, password)| range_of(password)).collect();
    let mut previous = "";
    for word in text
        .split(|letter: char| {
            letter.is_whitespace() || matches!(letter, '"' | '\'' | '`' | ',' | '(' | ')' | '&' | '?' | '\\')
        })
        .filter(|word| word.len() > 1)
    {
        let before = std::mem::replace(&mut previous, word);
        if !word.bytes().any(|byte| byte.is_ascii_digit() || byte == b'=' || byte == b'@') {
            continue;
        }
        let (name, value) = word
            .split_once('=')
            .filter(|(name, value)| !name.contains('/') && !value.is_empty() && *value != "=")
            .unwrap_or((before, word));
        let address = word.find("://").and_then(|at| {
            Url::parse(
                &word[word[..at]
                    .rfind(|letter: char| !letter.is_ascii_alphanumeric())
                    .map_or(0, |before| word.ceil_char_boundary(before + 1))..],
            )
        });
        found.extend(
            address.map(|url| url.password).filter(|password| !password.is_empty()).filter(is_literal).map(range_of),
        );
        found.extend(address.iter().flat_map(|url| secrets::keys_in_path(url.path)).map(range_of));
        let is_assigned = value.len() < word.len() && value.len() >= 6 && !secrets::is_placeholder(value);
        if value.len() >= 6
            && is_literal(&value)
            && address.is_none()
            && (is_assigned
                || (value.contains(char::is_numeric) && secrets::looks_real(value) && !value.contains(['/', '.'])
                    || value.len() > 30 && secrets::looks_real(value)))
        {
            let is_login = ["-u", "--user"].contains(&name) && value.contains(':');
            found.extend(
                (is_login || name.eq_ignore_ascii_case("basic") || secrets::is_secret_name(name))
                    .then(|| range_of(value)),
            );
        }
    }
    found
}
