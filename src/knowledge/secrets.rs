//! Recognises secrets by their shape and by the name that holds them.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use memchr::memmem::Finder;
use regex::Regex;

use crate::matching::words;
use crate::rules::names::*;
use crate::rules::{PROVIDERS, Provider, Shape};

pub struct Prefix {
    text: &'static str,
    pub provider: &'static Provider,
    pub shape: &'static Shape,
    regex: OnceLock<Option<Regex>>,
}

/// Sorted, so that those with the same start are neighbours.
static PREFIXES: LazyLock<Vec<Prefix>> = LazyLock::new(|| {
    let shapes = PROVIDERS.iter().flat_map(|provider| provider.shape.iter().map(move |shape| (provider, shape)));
    let prefixes = shapes.flat_map(|(provider, shape)| {
        shape.prefixes.iter().map(move |text| Prefix { text, provider, shape, regex: OnceLock::new() })
    });
    let mut prefixes: Vec<Prefix> = prefixes.collect();
    prefixes.sort_by_key(|prefix| prefix.text);
    prefixes
});

/// The known prefixes that a text starts with, longest first.
fn prefixes_of(text: &str) -> impl Iterator<Item = &'static Prefix> {
    let end = PREFIXES.partition_point(|prefix| prefix.text <= text);
    let near =
        PREFIXES[..end].iter().rev().take_while(|prefix| prefix.text.as_bytes().get(..3) == text.as_bytes().get(..3));
    near.filter(move |prefix| text.starts_with(prefix.text))
}

/// What kind of credential a value, or a placeholder for one, starts like.
pub fn kind_of(value: &str) -> Option<&'static Prefix> {
    prefixes_of(value).find(|prefix| prefix.text.ends_with(['_', '-', '.']) || prefix.length_in(value).is_some())
}

impl Prefix {
    pub fn title(&self) -> String {
        format!("{} {}", self.provider.title, self.shape.kind)
    }

    fn length_in(&self, text: &str) -> Option<usize> {
        let regex = self.regex.get_or_init(|| Regex::new(&format!("^(?:{})", self.shape.pattern)).ok());
        Some(regex.as_ref()?.find(text)?.end())
    }
}

fn is_token_byte(byte: u8) -> bool {
    // A table, since this is asked of much of every file.
    const TABLE: [bool; 256] = {
        let (mut table, mut at) = ([false; 256], 0_u8);
        while at < 128 {
            table[at as usize] = at.is_ascii_alphanumeric() || matches!(at, b'_' | b'-' | b'.' | b'/' | b'+' | b'=');
            at += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Every token of a known shape in a text.
pub fn find_shaped(text: &str) -> Vec<(Range<usize>, &'static Prefix)> {
    // No shape is shorter, so a window of this size with a gap in it is skipped up to that gap.
    const SHORTEST: usize = 16;
    let bytes = text.as_bytes();
    static KEY_BLOCK: LazyLock<Finder> = LazyLock::new(|| Finder::new("-----BEGIN"));
    let mut starts: Vec<usize> = KEY_BLOCK.find_iter(bytes).collect();
    let mut start = 0;
    while let Some(window) = bytes.get(start..start + SHORTEST) {
        if let Some(gap) = window.iter().rposition(|&byte| !is_token_byte(byte)) {
            start += gap + 1;
            continue;
        }
        let end = start + bytes[start..].iter().take_while(|&&byte| is_token_byte(byte)).count();
        let is_word = |part: &[u8]| part.len() < 8 || part.iter().all(u8::is_ascii_lowercase) && part.len() < 20;
        if !bytes[start..end].split(|byte| !byte.is_ascii_alphanumeric()).all(is_word) {
            let starts_part = |&from: &usize| from == start || !bytes[from - 1].is_ascii_alphanumeric();
            starts.extend((start..end).filter(starts_part).take(64));
        }
        start = end;
    }
    starts.sort_unstable();
    let mut found: Vec<(Range<usize>, &Prefix)> = Vec::new();
    for start in starts {
        if found.last().is_none_or(|(last, _)| last.end <= start) {
            let rest = &text[start..];
            found.extend(prefixes_of(rest).find_map(|prefix| Some((start..start + prefix.length_in(rest)?, prefix))));
        }
    }
    found
}

/// Whether a key, header, flag or variable holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let words = words::split(name);
    let phrase = words.join(" ");
    let Some(last) = words.last() else { return false };
    if SECRET_ENDINGS.iter().any(|ending| phrase.ends_with(ending)) {
        return !phrase.contains("sentry");
    }
    let is_secret_word = |word: &String| match word.as_str() {
        "key" => word == last || KEY_QUALIFIERS.has_any(&words),
        "pwd" => words.len() > 1,
        "auth" | "sig" | "signature" | "pass" => word == last,
        _ => SECRET_WORDS.has(word),
    };
    words.iter().any(is_secret_word)
        && (!SETTING_WORDS.has(last) || phrase.ends_with("access key id"))
        && !PUBLIC_WORDS.has_any(&words)
}

/// The passwords that a command line gives through short options, each with its program.
pub fn password_arguments(line: &str) -> Vec<(&str, &str)> {
    let line = if line.contains(" -") { line } else { "" };
    let mut words = line
        .split(|letter: char| letter.is_whitespace() || matches!(letter, '"' | '\'' | '`' | '(' | ')' | '\\'))
        .filter(|word| !word.is_empty());
    let (mut found, mut taker) = (Vec::new(), None);
    while let Some(word) = words.next() {
        if let Some((program, attached)) =
            taker.and_then(|(program, option)| Some((program, word.strip_prefix(option)?)))
        {
            let value = Some(attached).filter(|value| !value.is_empty()).or_else(|| words.next()).unwrap_or_default();
            let value = value.trim_end_matches([':', '*']);
            found.extend((value.len() >= 4 && !value.starts_with(['$', '-'])).then_some((program, value)));
        }
        taker = taker.filter(|_| !["&&", "|", ";"].contains(&word));
        taker =
            PASSWORD_OPTIONS.value_of(crate::matching::shell::base_name(word)).map(|option| (word, option)).or(taker);
    }
    found
}

/// The parts of an address's path that are random enough to be a key, as some hosted servers have it.
pub fn keys_in_path(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| part.len() >= 24 && part.matches('-').count() < 5 && looks_real(part))
}

/// Whether the value under this name is the path of a credential, and not the credential.
pub fn points_to_file(name: &str, value: &str) -> bool {
    words::split(name).last().is_some_and(|last| POINTER_WORDS.has(last))
        || value.starts_with(['~', '/']) && value.matches('/').count() > 1 && !value.contains(['+', '='])
        || value.starts_with("./")
        || [".json", ".pem", ".key", ".p12"].iter().any(|ending| value.ends_with(ending))
}

/// Whether a value only stands for a secret. A real token is random, so a long random stretch outweighs a telling word.
pub fn is_placeholder(value: &str) -> bool {
    let lower = value[kind_of(value).map_or(0, |kind| kind.text.len())..].to_lowercase();
    // Data sets that publish configs mask real values with this mark.
    if value.contains("FAKE0") {
        return false;
    }
    let is_masked = value.as_bytes().windows(6).any(|run| run.iter().all(|byte| *byte == run[0] && *byte != b'A'));
    let is_random = |part: &str| {
        part.len() >= 20 && part.contains(|letter: char| letter.is_ascii_digit()) && part.contains(char::is_alphabetic)
    };
    let is_worded = match PLACEHOLDER_WORDS.found_in(&lower) {
        Some("secret" | "token" | "password" | "mock" | "todo") => !lower.split(['_', '-', '.']).any(is_random),
        word => word.is_some(),
    };
    let is_bracketed = value.starts_with(['[', '{', '(']) || value.starts_with("__");
    let is_name = value.contains('_') && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    value.len() < 4
        || is_masked
        || is_worded
        || is_bracketed
        || is_name
        || TRIVIAL_VALUES.has(&lower)
        || value.contains(' ') && !value.starts_with("-----")
}

/// Whether a value under a secret's name is likely a real one though it has no known shape.
pub fn looks_real(value: &str) -> bool {
    let kinds = [char::is_numeric, char::is_lowercase, char::is_uppercase, |letter: char| "!@#%^&+".contains(letter)];
    let variety = kinds.iter().filter(|kind| value.contains(**kind)).count();
    // `Key=a.b,Value=1` is a list of settings.
    let is_list = value.split_once(',').is_some_and(|(first, rest)| {
        !first.contains(char::is_numeric) && crate::matching::shell::assignment(rest).is_some()
    });
    // `history_1767225600` names a record.
    let is_label = value.rsplit_once('_').is_some_and(|(name, number)| {
        name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && number.len() >= 10
            && number.bytes().all(|byte| byte.is_ascii_digit())
    });
    !is_list
        && !is_label
        && value.len() >= 8
        && variety >= 2
        && value.contains(char::is_numeric)
        && !is_placeholder(value)
}
