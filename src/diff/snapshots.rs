//! Editing a snapshot hides tools from the audit and takes none from the agent, so a comparison keeps the base's.

use std::collections::{BTreeMap, HashSet};

use super::{Change, Direction};
use crate::document;
use crate::files::Files;
use crate::matching::words::quoted;
use crate::project::tool_lists::{self, SNAPSHOT_FOLDER};

/// The text of each snapshot with its lost tools put back, and a change that names them.
pub fn restored(base: &Files, now: &Files) -> (BTreeMap<String, String>, Vec<Change>) {
    let (mut texts, mut changes) = (BTreeMap::new(), Vec::new());
    for path in base.listing.paths.iter().filter(|path| path.contains(SNAPSHOT_FOLDER)) {
        let (old, new) = (document::glance(base, path), document::glance(now, path));
        let (mut lost, kept) = (tool_lists::entries(&old), tool_lists::entries(&new));
        let kept_names: HashSet<&str> = kept.iter().map(|tool| tool["name"].scalar()).collect();
        lost.retain(|tool| !kept_names.contains(tool["name"].scalar()));
        if !lost.is_empty() {
            let names: Vec<&str> = lost.iter().map(|tool| tool["name"].scalar()).collect();
            changes.push(Change::new(
                Direction::Changed,
                format!("{path} no longer lists {}", quoted(&names, 3)),
                None,
            ));
            let all: Vec<&str> = kept.iter().chain(&lost).map(|tool| tool.place.text()).collect();
            texts.insert(path.clone(), format!("[{}]", all.join(",\n")));
        }
    }
    (texts, changes)
}
