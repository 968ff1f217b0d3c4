//! A folder on disk.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use walkdir::WalkDir;

use super::{Files, Listing, SIZE_LIMIT, Store, Unread, sharing};
use crate::Failure;
use crate::matching::paths;

pub struct Folder {
    root: PathBuf,
    /// Files that the walk found to be regular and reached through no link. Any other path is checked when it is read.
    plain: HashSet<String>,
    /// A home folder is often a tree of links into a dotfiles repository, and the user named it.
    follows_any_link: bool,
    tracked: OnceLock<Option<gix::index::File>>,
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf, Failure> {
    fs::canonicalize(path).map_err(|error| Failure::new(format!("cannot open {}: {error}", path.display())))
}

/// The enclosing repository's root, or the folder itself outside one, and the folder's path from there.
pub(super) fn locate(path: &Path) -> Result<(PathBuf, String), Failure> {
    let folder = canonical(path)?;
    if !folder.is_dir() {
        return Err(Failure::new(format!("{} is not a folder", path.display()))
            .advise("name the project's folder: an agent's settings span several files"));
    }
    let root = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder);
    Ok((root.to_owned(), relative(&folder, root).unwrap_or_default()))
}

fn relative(path: &Path, root: &Path) -> Option<String> {
    let inside = path.as_os_str().as_encoded_bytes().strip_prefix(root.as_os_str().as_encoded_bytes())?;
    Some(String::from_utf8_lossy(inside).trim_start_matches(['/', '\\']).replace(std::path::MAIN_SEPARATOR, "/"))
}

impl From<io::Error> for Unread {
    fn from(error: io::Error) -> Self {
        Self::System(error.to_string().to_lowercase())
    }
}

impl Folder {
    pub(super) fn home(root: PathBuf) -> Self {
        Self { root, plain: HashSet::new(), follows_any_link: true, tracked: OnceLock::new() }
    }

    pub(super) fn walk(root: PathBuf, scopes: Vec<String>) -> (Self, Listing) {
        let mut folder = Self { follows_any_link: false, ..Self::home(root) };
        let mut listing = Listing { scopes: scopes.clone(), ..Listing::default() };
        for scope in &scopes {
            folder.descend(scope, false, &mut listing);
        }
        listing.sort();
        (folder, listing)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The files below one of this folder's folders, sorted.
    pub fn list(&self, below: &str) -> Vec<String> {
        let walk = WalkDir::new(self.root.join(below)).follow_links(true).max_depth(8).sort_by_file_name();
        let files = walk.into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| relative(entry.path(), &self.root)).collect()
    }

    fn descend(&mut self, start: &str, behind_link: bool, listing: &mut Listing) {
        let mut walk = WalkDir::new(self.root.join(start)).min_depth(1).into_iter();
        while let Some(step) = walk.next() {
            let entry = match step {
                Ok(entry) => entry,
                Err(error) => {
                    let path = error.path().and_then(|path| relative(path, &self.root)).unwrap_or_default();
                    let cause = error.io_error().map_or(io::ErrorKind::Other, io::Error::kind);
                    listing.unread_folders.push((path, Unread::System(cause.to_string())));
                    continue;
                }
            };
            let Some(path) = relative(entry.path(), &self.root) else { continue };
            if entry.file_type().is_dir() {
                if !listing.enters(&path) {
                    walk.skip_current_dir();
                }
            } else if entry.file_type().is_symlink() && entry.path().is_dir() {
                // Hosts share skills and rules through linked folders. One level of links cannot loop.
                let among_agent_files = path.starts_with('.') || path.contains("/.");
                if among_agent_files && !behind_link && listing.enters(&path) {
                    match self.resolve(&path) {
                        Ok(target) if paths::below(&path, &target).is_none() => self.descend(&path, true, listing),
                        Ok(_) => {}
                        Err(cause) => listing.unread_folders.push((path, cause)),
                    }
                }
            } else {
                if entry.file_type().is_file() && !behind_link {
                    self.plain.insert(path.clone());
                }
                listing.paths.push(path);
            }
        }
    }

    /// Where a path leads once links are followed.
    fn resolve(&self, path: &str) -> Result<String, Unread> {
        let target = fs::canonicalize(self.root.join(path))?;
        relative(&target, &self.root).filter(|_| target.starts_with(&self.root)).ok_or(Unread::LeadsOutside)
    }
}

impl Store for Folder {
    fn read(&self, path: &str) -> Result<(Vec<u8>, Option<String>), Unread> {
        let plain = self.plain.contains(path);
        let target = if plain || self.follows_any_link { None } else { Some(self.resolve(path)?) };
        let location = self.root.join(target.as_deref().unwrap_or(path));
        // Opening a pipe would block for ever.
        if !plain && !fs::metadata(&location)?.is_file() {
            return Err(Unread::NotRegular);
        }
        let file = File::open(location)?;
        let size = file.metadata()?.len();
        if size > SIZE_LIMIT {
            return Err(Unread::TooLarge);
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.take(size).read_to_end(&mut bytes)?;
        Ok((bytes, target))
    }

    fn exists(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    fn is_shared(&self, path: &str, files: &Files) -> bool {
        match self.tracked.get_or_init(|| sharing::index(&self.root)) {
            Some(index) if index.entry_by_path(path.into()).is_some() => true,
            Some(_) if sharing::is_personal_by_name(path) => false,
            _ => !sharing::is_ignored(path, files),
        }
    }
}
