//! Writes TOML as Rust literals. The compiler then rejects unknown keys and wrong types.

use toml::{Table, Value};

use crate::{Outcome, phrase_hash};

/// Keys whose text names a variant of the enum of the same name.
const ENUM_KEYS: [&str; 8] = ["class", "harm", "needs", "owner", "breadth", "zone", "effect", "gate"];

/// The vocabulary that is matched against all the prose of a scan, and so is hashed ahead.
const PHRASE_FILE: &str = "policies";

/// One static array that holds a folder's files.
pub fn records(folder: &str, struct_name: &str, files: &[(String, Table)]) -> Outcome<String> {
    let mut items = String::new();
    for (name, table) in files {
        items += &record(struct_name, table, None).map_err(|error| format!("rules/{folder}/{name}.toml: {error}"))?;
        items += ",\n";
    }
    Ok(format!("pub static {}: &[{struct_name}] = &[\n{items}];\n", folder.to_uppercase()))
}

/// One module with a static for each key.
pub fn vocabulary(name: &str, table: &Table) -> Outcome<String> {
    let phrases = (name == PHRASE_FILE).then_some(table);
    let list = if phrases.is_some() { "Phrases" } else { "Words" };
    let mut items = String::new();
    for (key, value) in table {
        let kind = if holds_tables(value) { format!("&[{}]", pascal_case(key)) } else { list.to_owned() };
        let value = literal(key, value, phrases).map_err(|error| format!("{name}.toml: {error}"))?;
        items += &format!("pub static {}: {kind} = {value};\n", key.to_uppercase());
    }
    Ok(format!("pub mod {} {{\nuse super::*;\n{items}}}\n", name.replace('-', "_")))
}

fn record(struct_name: &str, table: &Table, phrases: Option<&Table>) -> Outcome<String> {
    let mut fields = String::new();
    for (key, value) in table {
        fields += &format!("{key}: {}, ", literal(key, value, phrases)?);
    }
    Ok(format!("{struct_name} {{ {fields}..Blank::BLANK }}"))
}

/// With `phrases`, a list is hashed, and `@key` in it stands for that table's list `key`.
fn literal(key: &str, value: &Value, phrases: Option<&Table>) -> Outcome<String> {
    Ok(match value {
        Value::String(text) if ENUM_KEYS.contains(&key) => format!("{}::{}", pascal_case(key), pascal_case(text)),
        Value::String(text) => format!("{text:?}"),
        Value::Boolean(flag) => flag.to_string(),
        Value::Array(items) if holds_tables(value) => {
            let records =
                items.iter().filter_map(Value::as_table).map(|table| record(&pascal_case(key), table, phrases));
            format!("&[{}]", records.collect::<Outcome<Vec<_>>>()?.join(", "))
        }
        Value::Array(items) => {
            let entries =
                entries(items, phrases).ok_or(format!("`{key}` must hold one-line strings and known lists"))?;
            let starts = entries.iter().fold(0, |mask, entry| mask | phrase_hash::start_bit(entry));
            let words = format!("Words {{ text: {:?}, starts: {starts} }}", entries.join("\n"));
            if phrases.is_some() {
                let hashes = hashes(&entries);
                let mut mask = phrase_hash::Mask::default();
                hashes.iter().map(|hash| phrase_hash::bit(*hash)).for_each(|(at, bit)| mask[at] |= bit);
                format!("Phrases {{ words: {words}, hashes: &{hashes:?}, mask: &{mask:?} }}")
            } else {
                words
            }
        }
        _ => return Err(format!("`{key}` must be a string, a boolean or an array").into()),
    })
}

fn entries<'a>(items: &'a [Value], lists: Option<&'a Table>) -> Option<Vec<&'a str>> {
    let mut found = Vec::new();
    for item in items {
        let entry = item.as_str().filter(|entry| !entry.is_empty() && !entry.contains('\n'))?;
        match lists.zip(entry.strip_prefix('@')) {
            Some((table, key)) => found.extend(entries(table.get(key)?.as_array()?, lists)?),
            None => found.push(entry),
        }
    }
    Some(found)
}

/// Each whole phrase, and each start of it at which a token can end.
fn hashes(entries: &[&str]) -> Vec<u64> {
    let hash = |text: &str| phrase_hash::extend(phrase_hash::START, text);
    let mut hashes = std::collections::BTreeSet::new();
    for entry in entries {
        hashes.insert(phrase_hash::whole(hash(entry)));
        let ends = entry.char_indices().filter(|&(at, letter)| {
            at > 0 && !(letter.is_ascii_alphanumeric() && entry.as_bytes()[at - 1].is_ascii_alphanumeric())
        });
        hashes.extend(ends.map(|(at, _)| phrase_hash::opening(hash(&entry[..at]))));
    }
    hashes.into_iter().collect()
}

fn holds_tables(value: &Value) -> bool {
    value.get(0).is_some_and(Value::is_table)
}

fn pascal_case(name: &str) -> String {
    let capitalised = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    name.split(['_', '-']).filter_map(capitalised).collect()
}
