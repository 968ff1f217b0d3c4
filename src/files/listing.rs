//! The paths of a tree, and what was left out of it.

use super::Unread;
use crate::matching::paths;
use crate::rules::layout;

#[derive(Clone, Default)]
pub struct Listing {
    /// The scanned folders, relative to the repository's root.
    pub scopes: Vec<String>,
    /// Sorted.
    pub paths: Vec<String>,
    pub unread_folders: Vec<(String, Unread)>,
    pub dependency_folders: usize,
    pub fixture_folders: usize,
    pub excluded: usize,
}

impl Listing {
    /// Whether to descend into a folder. One that is left out is counted.
    pub(super) fn enters(&mut self, folder: &str) -> bool {
        let (parent, name) = paths::split(folder);
        // A skill may well be called `build`.
        let in_agent_files = || parent.split('/').any(|part| layout::AGENT_FOLDERS.has(part));
        if name == ".git" {
            false
        } else if layout::DEPENDENCIES.has(name) || (layout::BUILD_OUTPUT.has(name) && !in_agent_files()) {
            self.dependency_folders += 1;
            false
        } else if layout::FIXTURES.has(name) && !in_agent_files() {
            self.fixture_folders += 1;
            false
        } else {
            true
        }
    }

    pub(super) fn sort(&mut self) {
        self.paths.sort_unstable();
        self.paths.dedup();
        self.unread_folders.sort_by(|left, right| left.0.cmp(&right.0));
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths.binary_search_by(|listed| listed.as_str().cmp(path)).is_ok()
    }

    pub fn covers(&self, path: &str) -> bool {
        self.scopes.iter().any(|scope| paths::below(path, scope).is_some())
    }

    pub fn under(&self, folder: &str) -> &[String] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.paths[self.paths.partition_point(|path| *path < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(&prefix))]
    }
}
