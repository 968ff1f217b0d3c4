//! Instruction files, read once however many hosts load them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Project, credentials};
use crate::document::markdown;
use crate::files::Files;
use crate::matching::paths;
use crate::model::{Instructions, Manifest, Place, Tool};
use crate::rules::{self, layout};

/// The tools that a server's source defines, given the words of its command line.
pub type SourceTools = Box<dyn Fn(&str, &[String]) -> Vec<Tool> + Send + Sync>;

/// What the projects of one repository share.
pub struct Library {
    /// The paths of the instruction files that may stand in any folder.
    nested_instructions: Vec<String>,
    loaded: Mutex<HashMap<(String, bool), Arc<Instructions>>>,
    pub manifests: Vec<Manifest>,
    pub source_tools: SourceTools,
}

impl Library {
    pub fn new(files: &Files, manifests: Vec<Manifest>, source_tools: SourceTools) -> Self {
        let is_instructions =
            |path: &&String| path.ends_with(".md") && layout::NESTED_INSTRUCTIONS.has(paths::split(path).1);
        let nested_instructions = files.listing.paths.iter().filter(is_instructions).cloned().collect();
        Self { nested_instructions, loaded: Mutex::default(), manifests, source_tools }
    }

    /// Instruction files that no reader has loaded.
    pub fn unloaded(&self, files: &Files) -> Vec<String> {
        let loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let target = |path: &String| files.read(path).map_or_else(|_| path.clone(), |source| source.path.clone());
        let is_loaded =
            |path: &String| [false, true].iter().any(|&on_demand| loaded.contains_key(&(target(path), on_demand)));
        self.nested_instructions.iter().filter(|path| !is_loaded(path)).cloned().collect()
    }
}

impl Project<'_> {
    pub fn instructions(&mut self, relative: &str, on_demand: bool) -> Option<Arc<Instructions>> {
        let source = self.source(relative)?;
        let key = (source.path.clone(), on_demand);
        let mut loaded = self.library.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = !loaded.contains_key(&key);
        let instructions =
            loaded.entry(key).or_insert_with(|| Instructions::new(markdown::body(&source.whole()), on_demand)).clone();
        drop(loaded);
        if is_new {
            credentials::scan_text(self, &source.whole());
        }
        Some(instructions)
    }

    /// A prompt that stands inside a config file.
    pub fn inline_instructions(&self, place: &Place) -> Option<Arc<Instructions>> {
        let text = place.text();
        let quotes = text.len() - text.trim_start_matches(['"', '\'']).len();
        (!text.is_empty()).then(|| Instructions::new(place.part(quotes..text.len().saturating_sub(quotes)), false))
    }

    pub(super) fn instructions_of(&mut self, host: &rules::Host) -> Vec<Arc<Instructions>> {
        let mut all: Vec<Arc<Instructions>> = Vec::new();
        for (entries, on_demand) in [(host.instructions, false), (host.prompts, true)] {
            for entry in entries.iter() {
                // In `A.md|B.md` the first name that is present counts.
                let files =
                    entry.split('|').map(|choice| self.instruction_paths(choice)).find(|files| !files.is_empty());
                for (path, applies_everywhere) in files.unwrap_or_default() {
                    self.load_with_imports(&path, on_demand || !applies_everywhere, 0, &mut all);
                }
            }
        }
        all
    }

    /// The files that an entry of a host's list stands for, and whether each applies to the whole project.
    fn instruction_paths(&self, entry: &str) -> Vec<(String, bool)> {
        if let Some((folder, ending)) = entry.split_once('*') {
            return self.under(folder, &[ending]).into_iter().map(|path| (path, true)).collect();
        }
        let mut found: Vec<(String, bool)> = self.has(entry).then(|| (entry.to_owned(), true)).into_iter().collect();
        if layout::NESTED_INSTRUCTIONS.has(entry) {
            let above = self.ways_up().skip(1).map(|up| up + entry);
            found.extend(above.filter(|path| self.has(path)).map(|path| (path, true)));
            let all = &self.library.nested_instructions;
            let near = all[all.partition_point(|path| *path < self.root)..]
                .iter()
                .take_while(|path| path.starts_with(&self.root));
            let own = near.filter(|path| {
                paths::split(path).1 == entry && !self.nested.iter().any(|other| paths::below(path, other).is_some())
            });
            found.extend(
                own.filter_map(|path| paths::below(path, &self.root))
                    .filter(|path| *path != entry)
                    .map(|path| (path.to_owned(), false)),
            );
        }
        found
    }

    /// Follows `@path` imports, to the depth that hosts do.
    pub fn load_with_imports(&mut self, path: &str, on_demand: bool, hops: usize, all: &mut Vec<Arc<Instructions>>) {
        const MOST_HOPS: usize = 4;
        let Some(instructions) =
            self.instructions(path, on_demand).filter(|new| !all.iter().any(|known| Arc::ptr_eq(known, new)))
        else {
            return;
        };
        all.push(instructions.clone());
        let text = instructions.place.text();
        let starts = memchr::memchr_iter(b'@', text.as_bytes())
            .filter(|&at| at == 0 || text.as_bytes()[at - 1].is_ascii_whitespace());
        for at in starts.filter(|_| hops < MOST_HOPS && !on_demand) {
            let import = text[at + 1..].split_whitespace().next().unwrap_or_default().trim_end_matches(['.', ',', ')']);
            if [".md", ".mdc", ".txt"].iter().any(|ending| import.ends_with(ending)) {
                self.load_with_imports(&paths::join(paths::split(path).0, import), on_demand, hops + 1, all);
            }
        }
    }
}
