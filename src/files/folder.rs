//! A folder on disk.

use std::collections::HashSet;
use std::fs::{self, DirEntry, File, FileType};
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
        // Each folder with whether a link leads to it. One level is listed at a time, in parallel if it is wide.
        let mut level: Vec<(String, bool)> = scopes.into_iter().map(|scope| (scope, false)).collect();
        while !level.is_empty() {
            let listed = crate::parallel::map(&level, 48, |(path, _)| folder.entries(path));
            let mut next = Vec::new();
            for ((path, behind_link), entries) in level.into_iter().zip(listed) {
                match entries {
                    Ok(entries) => next.extend(
                        entries.into_iter().filter_map(|entry| folder.record(entry, behind_link, &mut listing)),
                    ),
                    Err(error) => listing.unread_folders.push((path, Unread::System(error.kind().to_string()))),
                }
            }
            level = next;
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

    fn entries(&self, folder: &str) -> io::Result<Vec<(String, FileType)>> {
        let slash = if folder.is_empty() { "" } else { "/" };
        let describe =
            |entry: DirEntry| Ok(([folder, slash, &entry.file_name().to_string_lossy()].concat(), entry.file_type()?));
        fs::read_dir(self.root.join(folder))?.map(|entry| describe(entry?)).collect()
    }

    /// Lists a file, or gives back a folder that is to be entered.
    fn record(
        &mut self,
        (path, kind): (String, FileType),
        behind_link: bool,
        listing: &mut Listing,
    ) -> Option<(String, bool)> {
        if kind.is_dir() {
            return listing.enters(&path).then_some((path, behind_link));
        } else if !kind.is_symlink() || !self.root.join(&path).is_dir() {
            self.plain.extend((kind.is_file() && !behind_link).then(|| path.clone()));
            listing.paths.push(path);
        } else if (path.starts_with('.') || path.contains("/.")) && !behind_link && listing.enters(&path) {
            // Hosts share skills and rules through linked folders. One level of links cannot loop.
            match self.resolve(&path) {
                Ok(target) => return paths::below(&path, &target).is_none().then_some((path, true)),
                Err(cause) => listing.unread_folders.push((path, cause)),
            }
        }
        None
    }

    /// Where a path leads once links are followed.
    fn resolve(&self, path: &str) -> Result<String, Unread> {
        let target = fs::canonicalize(self.root.join(path)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if self.exists(path) => Unread::LeadsNowhere,
            _ => error.into(),
        })?;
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

    fn is_tracked_as_plain(&self, path: &str) -> bool {
        // The disk answers sooner than git's index does.
        let is_plain = |file: gix::index::fs::Metadata| !file.is_executable();
        let entry = || self.tracked.get_or_init(|| sharing::index(&self.root)).as_ref()?.entry_by_path(path.into());
        gix::index::fs::Metadata::from_path_no_follow(&self.root.join(path)).is_ok_and(is_plain)
            && entry().is_some_and(|entry| entry.mode == gix::index::entry::Mode::FILE)
    }

    fn is_shared(&self, path: &str, files: &Files) -> bool {
        match self.tracked.get_or_init(|| sharing::index(&self.root)) {
            Some(index) if index.entry_by_path(path.into()).is_some() => true,
            Some(_) if sharing::is_personal_by_name(path) => false,
            _ => !sharing::is_ignored(path, files),
        }
    }
}
