//! Lists and reads a folder, a git revision or either with edits laid over it. Nothing else touches a scanned tree.

mod folder;
mod listing;
mod revision;
mod sharing;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use folder::Folder;
pub use listing::Listing;
pub use source::{Place, Source};

use crate::Failure;
use crate::matching::glob;
use crate::matching::paths::{self, Folders};

/// The largest file that is read, in bytes.
pub const SIZE_LIMIT: u64 = 8 << 20;

/// Why a file that exists could not be read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unread {
    #[error("it is larger than the limit of {} MiB", SIZE_LIMIT >> 20)]
    TooLarge,
    #[error("it is a link that leads out of the repository")]
    LeadsOutside,
    #[error("it is a link to a file that does not exist")]
    LeadsNowhere,
    #[error("it is not a regular file")]
    NotRegular,
    #[error("{0}")]
    System(String),
}

trait Store: Send + Sync {
    /// The bytes of a file, and the path of its target if it is a link.
    fn read(&self, path: &str) -> Result<(Vec<u8>, Option<String>), Unread>;
    fn exists(&self, path: &str) -> bool;
    /// Whether other people get this file with the repository.
    fn is_shared(&self, path: &str, files: &Files) -> bool;
    fn is_tracked_as_plain(&self, path: &str) -> bool;
}

/// One repository's files, and the user's own under `~/` if a home folder was named.
#[derive(Clone)]
pub struct Files {
    pub name: Arc<str>,
    pub root: PathBuf,
    pub listing: Arc<Listing>,
    store: Arc<dyn Store>,
    home: Option<Arc<Folder>>,
    overlay: Arc<BTreeMap<String, Arc<Source>>>,
    cache: Arc<Mutex<HashMap<String, Arc<Source>>>>,
}

impl Files {
    /// One tree for each repository that the paths lie in.
    pub fn open(scanned: &[PathBuf], home: Option<&Path>) -> Result<Vec<Self>, Failure> {
        let home = home.map(|home| folder::canonical(home).map(|home| Arc::new(Folder::home(home)))).transpose()?;
        let mut repositories: Vec<(PathBuf, Vec<String>)> = Vec::new();
        for path in scanned {
            let (root, scope) = folder::locate(path)?;
            match repositories.iter_mut().find(|(known, _)| *known == root) {
                Some((_, scopes)) => scopes.push(scope),
                None => repositories.push((root, vec![scope])),
            }
        }
        let names = distinct_names(repositories.iter().map(|(root, _)| root.as_path()).collect());
        let trees = repositories.into_iter().zip(names).map(|((root, scopes), name)| {
            let (folder, listing) = Folder::walk(root.clone(), scopes);
            let (listing, store, home) = (Arc::new(listing), Arc::new(folder), home.clone());
            Self { name, root, listing, store, home, overlay: Arc::default(), cache: Arc::default() }
        });
        Ok(trees.collect())
    }

    /// The same folders as a git revision holds them.
    pub fn at_revision(&self, revision: &str) -> Result<Self, Failure> {
        let (store, listing) = revision::Revision::open(&self.root, revision, self.listing.scopes.clone())?;
        Ok(Self { listing: Arc::new(listing), store: Arc::new(store), cache: Arc::default(), ..self.clone() })
    }

    /// The same tree with some files replaced or added.
    pub fn overlaid(&self, texts: &BTreeMap<String, String>) -> Self {
        let sources = texts.iter().map(|(path, text)| (path.clone(), Source::new(&self.name, path, text.clone())));
        let mut listing = Listing::clone(&self.listing);
        listing.paths.extend(texts.keys().cloned());
        listing.sort();
        Self { listing: Arc::new(listing), overlay: Arc::new(sources.collect()), ..self.clone() }
    }

    /// The same tree without the files that match a gitignore-style pattern.
    pub fn excluding(&self, patterns: &[&str]) -> Self {
        if patterns.is_empty() {
            return self.clone();
        }
        let mut kept = self.keeping(|path| !patterns.iter().any(|pattern| glob::gitignore(pattern, path)));
        let excluded = self.listing.paths.len() - kept.listing.paths.len();
        Arc::make_mut(&mut kept.listing).excluded += excluded;
        kept
    }

    pub fn keeping(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let mut listing = Listing::clone(&self.listing);
        listing.paths.retain(|path| is_kept(path));
        Self { listing: Arc::new(listing), ..self.clone() }
    }

    pub fn home(&self) -> Option<&Folder> {
        self.home.as_deref()
    }

    /// Where a project of this tree and the home folder lie on disk.
    pub fn folders(&self, project: &str) -> Folders {
        let home = self.home().map_or_else(|| "/home/user".to_owned(), |home| paths::portable(home.root()));
        Folders { project: paths::join(&paths::portable(&self.root), project), home }
    }

    /// Whether a file is part of the audit.
    pub fn has(&self, path: &str) -> bool {
        match path.strip_prefix("~/") {
            Some(inside) => self.home().is_some_and(|home| home.exists(inside)),
            None => self.listing.has(path) || (!self.listing.covers(path) && self.exists(path)),
        }
    }

    /// Whether anything has this path in the repository, in skipped folders too.
    pub fn exists(&self, path: &str) -> bool {
        self.listing.has(path) || (paths::stays_inside(path) && self.store.exists(path))
    }

    /// The files below a folder, sorted.
    pub fn under(&self, folder: &str) -> Vec<String> {
        match (folder.strip_prefix("~/"), self.home()) {
            (Some(inside), Some(home)) => home.list(inside).iter().map(|path| format!("~/{path}")).collect(),
            (Some(_), None) => Vec::new(),
            (None, _) => self.listing.under(folder).to_vec(),
        }
    }

    pub fn read(&self, path: &str) -> Result<Arc<Source>, Unread> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let known = self.overlay.get(path).cloned().or_else(|| cache().get(path).cloned());
        let source = match known {
            Some(source) => source,
            None => {
                let (bytes, target) = self.fetch(path)?;
                let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
                let is_personal = path.starts_with("~/") || (path.contains(".local.") && !self.is_shared(path));
                let mut source = Source::unwrapped(&self.name, target.as_deref().unwrap_or(path), text);
                source.is_personal = is_personal;
                let source = Arc::new(source);
                cache().entry(path.to_owned()).or_insert(source).clone()
            }
        };
        // A link shows the edits made to its target.
        Ok(self.overlay.get(&source.path).cloned().unwrap_or(source))
    }

    /// Bytes to search for ASCII text in, not kept. Only a file with a byte order mark needs decoding for that.
    pub fn utf8_bytes(&self, path: &str) -> Option<Vec<u8>> {
        let (bytes, _) = self.fetch(path).ok()?;
        let has_mark = encoding_rs::Encoding::for_bom(&bytes).is_some();
        Some(if has_mark { encoding_rs::UTF_8.decode(&bytes).0.into_owned().into_bytes() } else { bytes })
    }

    pub fn is_shared(&self, path: &str) -> bool {
        !path.starts_with("~/") && self.store.is_shared(path, self)
    }

    /// Whether git holds a file without the executable bit. Windows runs it all the same.
    pub fn lacks_executable_bit(&self, path: &str) -> bool {
        cfg!(unix) && self.store.is_tracked_as_plain(path)
    }

    fn fetch(&self, path: &str) -> Result<(Vec<u8>, Option<String>), Unread> {
        match (path.strip_prefix("~/"), self.home()) {
            (Some(inside), Some(home)) => Ok((home.read(inside)?.0, None)),
            _ if paths::stays_inside(path) => self.store.read(path),
            _ => Err(Unread::LeadsOutside),
        }
    }
}

/// Each folder's own name, or its last two names where one would be ambiguous.
fn distinct_names(roots: Vec<&Path>) -> Vec<Arc<str>> {
    let last = |root: &Path| root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let name = |root: &&Path| match roots.iter().filter(|other| other.file_name() == root.file_name()).count() {
        1 => last(root).into(),
        _ => format!("{}/{}", root.parent().map(last).unwrap_or_default(), last(root)).into(),
    };
    roots.iter().map(name).collect()
}
