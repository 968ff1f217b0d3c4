//! Editing a snapshot hides tools from the audit and takes none from the agent, so a comparison keeps the base's.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Change, Direction};
use crate::files::Files;
use crate::matching::words::quoted;
use crate::project::tool_lists::SNAPSHOT_FOLDER;

fn tools_in(files: &Files, path: &str) -> Vec<Value> {
    let parse = |text: &str| jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default()).ok();
    let file = files.read(path).ok().and_then(|source| parse(&source.text)).unwrap_or_default();
    [&file["tools"], &file["result"]["tools"], &file].into_iter().find_map(Value::as_array).cloned().unwrap_or_default()
}

/// The text of each snapshot with its lost tools put back, and a change that names them.
pub fn restored(base: &Files, now: &Files) -> (BTreeMap<String, String>, Vec<Change>) {
    let (mut texts, mut changes) = (BTreeMap::new(), Vec::new());
    for path in base.listing.paths.iter().filter(|path| path.contains(SNAPSHOT_FOLDER)) {
        let (mut lost, kept) = (tools_in(base, path), tools_in(now, path));
        lost.retain(|tool| !kept.iter().any(|other| other["name"] == tool["name"]));
        if !lost.is_empty() {
            let names: Vec<&str> = lost.iter().filter_map(|tool| tool["name"].as_str()).collect();
            changes.push(Change::new(
                Direction::Changed,
                format!("{path} no longer lists {}", quoted(&names, 3)),
                None,
            ));
            texts.insert(path.clone(), json!({"tools": ([kept, lost].concat())}).to_string());
        }
    }
    (texts, changes)
}
