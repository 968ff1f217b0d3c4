//! Applies edits to text, leaving comments, key order, indentation and line ends as they are.

use std::collections::BTreeMap;
use std::ops::Range;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use crate::files::Files;
use crate::matching::paths;
use crate::model::Edit;

/// The new text of each file that the edits change. The user's own files are never edited.
pub fn apply(files: &Files, edits: &[Edit]) -> BTreeMap<String, String> {
    let mut by_file: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for edit in edits.iter().filter(|edit| paths::stays_inside(edit.file())) {
        let own = by_file.entry(edit.file()).or_default();
        own.extend((!own.contains(&edit)).then_some(edit));
    }
    let edited = by_file.into_iter().filter_map(|(path, edits)| {
        let source = if files.exists(path) { Some(files.read(path).ok()?) } else { None };
        let before = source.as_ref().map_or("", |source| &source.text);
        let after = edits.iter().fold(splice(before, &edits), |text, edit| extend(&text, path, edit).unwrap_or(text));
        let after = if before.contains("\r\n") { after.replace("\r\n", "\n").replace('\n', "\r\n") } else { after };
        (after != before).then(|| (source.as_ref().map_or(path, |source| &source.path).to_owned(), after))
    });
    edited.collect()
}

/// The edits that name a place, from the last to the first so that the places stay true.
fn splice(text: &str, edits: &[&Edit]) -> String {
    let mut placed: Vec<(Range<usize>, Option<&str>)> = Vec::new();
    for edit in edits {
        match edit {
            Edit::Remove(place) if place.start < place.end => placed.push((place.start..place.end, None)),
            Edit::Replace(place, new) if place.start < place.end => placed.push((place.start..place.end, Some(new))),
            _ => {}
        }
    }
    placed.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let (mut text, mut untouched) = (text.to_owned(), usize::MAX);
    for (range, new) in placed {
        if range.end <= untouched && text.get(range.clone()).is_some() {
            untouched = range.start;
            match new {
                Some(new) => text.replace_range(range, new),
                None => remove_item(&mut text, range),
            }
        }
    }
    text
}

/// Removes an item with one of its commas, and its line if nothing else is left there.
fn remove_item(text: &mut String, mut range: Range<usize>) {
    let after = &text[range.end..];
    let comma_after = after
        .trim_start_matches([' ', '\t'])
        .strip_prefix(',')
        .map(|rest| text.len() - rest.trim_start_matches(' ').len());
    let comma_before = Some(text[..range.start].trim_end())
        .filter(|before| before.ends_with(',') && comma_after.is_none())
        .map(|before| before.len() - 1);
    range.end = comma_after.unwrap_or(range.end);
    let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1);
    if ["", "-"].contains(&text[line_start..range.start].trim()) && text[range.end..line_end].trim().is_empty() {
        range = line_start..line_end;
    } else if let Some(comma) = comma_before.filter(|comma| *comma >= line_start) {
        range.start = comma + 1;
    }
    text.replace_range(range, "");
    if let Some(comma) = comma_before {
        text.remove(comma);
    }
}

/// The edits that add something. None where the file's form does not allow it.
fn extend(text: &str, path: &str, edit: &Edit) -> Option<String> {
    match edit {
        Edit::AddLine { line, .. } if !text.lines().any(|known| known == line) => {
            Some(format!("{text}{}{line}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }))
        }
        Edit::Set { keys, value, .. } if path.ends_with(".toml") => set_in_toml(text, keys, value),
        Edit::Set { keys, value, .. } if path.contains(".json") => {
            in_json(text, keys, |parent, key| set(parent, key, value))
        }
        Edit::Append { keys, item, .. } if path.contains(".json") => in_json(text, keys, |parent, key| {
            let list = parent.array_value_or_create(key)?;
            let holds_it = list
                .elements()
                .iter()
                .any(|known| serde_json::from_str::<Value>(&known.to_string()).is_ok_and(|known| known == *item));
            if list.elements().is_empty() && text.trim().contains('\n') || text.is_empty() {
                list.ensure_multiline();
            }
            if !holds_it {
                list.append(input(item));
            }
            Some(())
        }),
        _ => None,
    }
}

fn in_json(text: &str, keys: &[String], change: impl FnOnce(&CstObject, &str) -> Option<()>) -> Option<String> {
    let root = CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &ParseOptions::default()).ok()?;
    let (last, above) = keys.split_last()?;
    let mut parent = root.object_value()?;
    for key in above {
        // A bare action stands for a map with one catch-all.
        if let Some((property, action)) = parent
            .get(key)
            .and_then(|property| Some((property.clone(), property.value()?.as_string_lit()?.decoded_value().ok()?)))
        {
            property.set_value(CstInputValue::Object(vec![("*".to_owned(), CstInputValue::String(action))]));
        }
        parent = parent.object_value_or_create(key)?;
    }
    change(&parent, last)?;
    Some(root.to_string())
}

/// Where order decides, a catch-all goes first and any other key last.
fn set(parent: &CstObject, key: &str, value: &Value) -> Option<()> {
    match parent.get(key) {
        Some(property)
            if key == "*" || !value.is_string() || parent.properties().last()?.name()?.decoded_value().ok()? == key =>
        {
            property.set_value(input(value))
        }
        None if key == "*" => drop(parent.insert(0, key, input(value))),
        existing => {
            existing.into_iter().for_each(|property| property.remove());
            parent.append(key, input(value));
        }
    }
    Some(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

fn set_in_toml(text: &str, keys: &[String], value: &Value) -> Option<String> {
    let mut document: toml_edit::DocumentMut = text.parse().ok()?;
    let (last, above) = keys.split_last()?;
    let mut table: &mut dyn toml_edit::TableLike = document.as_table_mut();
    for key in above {
        let mut implicit = toml_edit::Table::new();
        implicit.set_implicit(true);
        if !table.contains_key(key) {
            table.insert(key, toml_edit::Item::Table(implicit));
        }
        table = table.get_mut(key)?.as_table_like_mut()?;
    }
    let mut new: toml_edit::Value = value.as_bool().map(Into::into).or_else(|| value.as_str().map(Into::into))?;
    match table.get_mut(last).and_then(toml_edit::Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(last, toml_edit::Item::Value(new))),
    }
    Some(document.to_string())
}
