//! The checks on `rules/` that types cannot make: references between entries, and patterns.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use crate::Outcome;

type Folder<'a> = (&'a str, Vec<(String, Table)>);

const TOOL_LISTS: [&str; 14] = [
    "off_by_default",
    "open_ended",
    "untrusted",
    "private",
    "sends",
    "spends",
    "read_only_hint",
    "closed_hint",
    "add",
    "keep",
    "drop",
    "as_read",
    "as_destroy",
    "tools",
];

pub fn check(folders: &[Folder]) -> Outcome<()> {
    let mut launchers = BTreeMap::new();
    for (folder, files) in folders {
        for (name, table) in files {
            let outcome = match *folder {
                _ if table.get("id").and_then(Value::as_str) != Some(name) => {
                    Err("`id` must be the file's name".into())
                }
                "servers" => server(name, table, &mut launchers),
                "providers" => provider(table),
                "actions" => action(table),
                _ => Ok(()),
            };
            outcome.map_err(|error| format!("rules/{folder}/{name}.toml: {error}"))?;
        }
    }
    Ok(())
}

fn server<'a>(id: &'a str, table: &'a Table, launchers: &mut BTreeMap<&'a str, &'a str>) -> Outcome<()> {
    let mut tools = BTreeSet::new();
    if let Some(twice) =
        ["read", "write", "destroy"].iter().flat_map(|key| words(table, key)).find(|t| !tools.insert(*t))
    {
        return Err(format!("`{twice}` has two classes").into());
    }
    let parts = std::iter::once(table).chain(tables(table, "switch")).chain(tables(table, "group"));
    let mut named = parts.flat_map(|part| TOOL_LISTS.iter().flat_map(|key| words(part, key)));
    if let Some(unknown) = named.find(|tool| !tools.contains(tool)) {
        return Err(format!("`{unknown}` has no class").into());
    }
    for launcher in words(table, "packages").chain(words(table, "urls")) {
        if let Some(other) = launchers.insert(launcher, id) {
            return Err(format!("`{launcher}` also belongs to {other}").into());
        }
    }
    Ok(())
}

fn provider(table: &Table) -> Outcome<()> {
    for shape in tables(table, "shape") {
        regex_syntax::parse(shape.get("pattern").and_then(Value::as_str).ok_or("a shape needs a pattern")?)?;
        if words(shape, "prefixes").map(str::len).min().is_none_or(|shortest| shortest < 3) {
            return Err("a shape needs prefixes of three characters or more".into());
        }
    }
    Ok(())
}

fn action(table: &Table) -> Outcome<()> {
    match tables(table, "command").find(|command| words(command, "examples").next().is_none()) {
        Some(command) => Err(format!("{:?} needs an example", command.get("pattern")).into()),
        None => Ok(()),
    }
}

fn items<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    table.get(key).and_then(Value::as_array).into_iter().flatten()
}

fn words<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    items(table, key).filter_map(Value::as_str)
}

fn tables<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = &'a Table> + use<'a> {
    items(table, key).filter_map(Value::as_table)
}
