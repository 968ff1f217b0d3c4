//! Whether a file on disk travels with its repository.

use std::path::Path;

use super::Files;
use crate::matching::{glob, paths};

/// Git's list of tracked files, if there is one.
pub(super) fn index(root: &Path) -> Option<gix::index::File> {
    let repository = gix::open_opts(root, gix::open::Options::isolated()).ok()?;
    repository.open_index().ok()
}

/// Such files are usually ignored through the user's own git settings, which a scan does not read.
pub(super) fn is_personal_by_name(path: &str) -> bool {
    let name = paths::split(path).1;
    name.contains(".local") || name.starts_with(".env")
}

pub(super) fn is_ignored(path: &str, files: &Files) -> bool {
    let verdict_in = |folder: &str| {
        let rules = paths::join(folder, ".gitignore");
        let source = files.has(&rules).then(|| files.read(&rules).ok())??;
        let inside = paths::below(path, folder)?;
        source.text.lines().map(str::trim).rev().filter(|line| !line.starts_with('#')).find_map(|line| {
            let pattern = line.strip_prefix('!');
            glob::gitignore(pattern.unwrap_or(line), inside).then_some(pattern.is_none())
        })
    };
    paths::ancestors(paths::split(path).0).find_map(verdict_in).unwrap_or(false)
}
