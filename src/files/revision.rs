//! A git revision, read in process: running `git` would obey the scanned repository's own configuration.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use gix::ObjectId;

use super::{Files, Listing, SIZE_LIMIT, Store, Unread};
use crate::Failure;
use crate::matching::paths;

pub(super) struct Revision {
    repository: Mutex<gix::Repository>,
    /// Each path with its blob, and its target if it is a link.
    blobs: BTreeMap<String, (ObjectId, Option<String>)>,
    executables: HashSet<String>,
}

impl Revision {
    pub(super) fn open(root: &Path, revision: &str, scopes: Vec<String>) -> Result<(Self, Listing), Failure> {
        let repository = gix::open_opts(root, gix::open::Options::isolated()).map_err(|_| {
            Failure::new(format!("{} is not in a git repository", root.display())).advise("run `diff` in a checkout")
        })?;
        let missing = || {
            Failure::new(format!("the base `{revision}` is not in this repository")).advise(
                "a shallow clone lacks it: run `git fetch origin BRANCH`, or set `fetch-depth: 0` on actions/checkout",
            )
        };
        let object = repository.rev_parse_single(revision).ok().and_then(|id| id.object().ok());
        let tree = object.and_then(|object| object.peel_to_tree().ok()).ok_or_else(missing)?.id;
        let mut listing = Listing { scopes, ..Listing::default() };
        let (mut blobs, mut executables) = (BTreeMap::new(), HashSet::new());
        let mut pending = vec![(String::new(), tree, true)];
        while let Some((folder, id, listed)) = pending.pop() {
            for entry in repository.find_tree(id).map_err(|_| missing())?.iter().flatten() {
                let path = paths::join(&folder, &entry.filename().to_string());
                let id = entry.object_id();
                if entry.mode().is_tree() {
                    let inner = listing.covers(&folder);
                    let listed = listed && (!inner || listing.enters(&path));
                    pending.push((path, id, listed));
                } else if entry.mode().is_blob_or_symlink() {
                    let link = entry.mode().is_link().then(|| repository.find_blob(id).ok()).flatten();
                    let target = link.map(|link| paths::join(&folder, &String::from_utf8_lossy(&link.data)));
                    if listed && listing.covers(&path) {
                        listing.paths.push(path.clone());
                    }
                    executables.extend(entry.mode().is_executable().then(|| path.clone()));
                    blobs.insert(path, (id, target));
                }
            }
        }
        expand_linked_folders(&mut blobs, &mut listing);
        listing.sort();
        Ok((Self { repository: Mutex::new(repository), blobs, executables }, listing))
    }
}

/// Lists the files behind a link to a folder, as a walk on disk does.
fn expand_linked_folders(blobs: &mut BTreeMap<String, (ObjectId, Option<String>)>, listing: &mut Listing) {
    let mut linked = Vec::new();
    for (link, (_, target)) in blobs.iter().filter(|(link, _)| link.starts_with('.') || link.contains("/.")) {
        let Some(target) = target.as_ref().filter(|target| paths::below(link, target).is_none()) else { continue };
        let prefix = format!("{target}/");
        let behind = blobs.range(prefix.clone()..).map_while(|(path, (id, _))| Some((path.strip_prefix(&prefix)?, id)));
        linked.extend(behind.map(|(rest, id)| (format!("{link}/{rest}"), (*id, Some(format!("{prefix}{rest}"))))));
    }
    let covered: Vec<String> =
        linked.iter().map(|(path, _)| path.clone()).filter(|path| listing.covers(path)).collect();
    listing.paths.extend(covered);
    blobs.extend(linked);
}

impl Store for Revision {
    fn read(&self, path: &str) -> Result<(Vec<u8>, Option<String>), Unread> {
        const MOST_LINKS: usize = 8;
        let mut current = path;
        for _ in 0..MOST_LINKS {
            match self.blobs.get(current).ok_or(Unread::LeadsOutside)? {
                (_, Some(target)) => current = target,
                (id, None) => {
                    let repository = self.repository.lock().unwrap_or_else(PoisonError::into_inner);
                    let absent = || Unread::System("git does not hold its contents".to_owned());
                    if repository.find_header(*id).map_err(|_| absent())?.size() > SIZE_LIMIT {
                        return Err(Unread::TooLarge);
                    }
                    let bytes = repository.find_blob(*id).map_err(|_| absent())?.take_data();
                    return Ok((bytes, (current != path).then(|| current.to_owned())));
                }
            }
        }
        Err(Unread::NotRegular)
    }

    fn exists(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        self.blobs.contains_key(path)
            || self.blobs.range(prefix.clone()..).next().is_some_and(|(next, _)| next.starts_with(&prefix))
    }

    fn is_tracked_as_plain(&self, path: &str) -> bool {
        self.blobs.get(path).is_some_and(|(_, target)| target.is_none()) && !self.executables.contains(path)
    }

    fn is_shared(&self, _: &str, _: &Files) -> bool {
        true
    }
}
