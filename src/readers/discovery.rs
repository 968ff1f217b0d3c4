//! Which hosts are in use in which folders, from one pass over the paths.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::files::Files;
use crate::hosts::{self, Reader};
use crate::matching::paths;
use crate::rules::{HOSTS, Host, Words};

pub struct Root {
    pub folder: String,
    pub host: &'static Host,
    pub reader: Reader,
    /// The same host's roots below this one.
    pub nested: Vec<String>,
}

#[derive(Default)]
pub struct Discovered {
    pub roots: Vec<Root>,
    /// CI files, each with its repository's folder and its path from there.
    pub pipelines: Vec<(String, String)>,
    pub compose_files: Vec<(String, String)>,
    pub skipped_in_tests: usize,
}

#[derive(Clone, Copy)]
enum Sign {
    /// Makes its folder a root, if it holds one of the words or none is given.
    Marker(&'static Host, Words),
    /// Makes its folder a root unless one lies above it.
    Hint(&'static Host),
    Bundle(usize),
    Pipeline,
    Compose,
}

/// Every path that means something, by its first part.
fn signs() -> HashMap<&'static str, Vec<(&'static str, Sign)>> {
    let of_host = |host: &'static Host| {
        let markers = host.markers.iter().map(move |path| (path, Sign::Marker(host, host.signs)));
        markers.chain(host.hints.iter().map(move |path| (path, Sign::Hint(host))))
    };
    let editors = hosts::EDITOR_SETTINGS
        .iter()
        .filter_map(|&(path, id, words)| Some((path, Sign::Marker(hosts::by_id(id)?, words))));
    let bundles = hosts::BUNDLES.iter().enumerate().map(|(index, bundle)| (bundle.0, Sign::Bundle(index)));
    let pipelines = [".github/workflows/", ".gitlab-ci.yml"].map(|path| (path, Sign::Pipeline));
    let compose =
        ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"].map(|path| (path, Sign::Compose));
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for (path, sign) in HOSTS.iter().flat_map(of_host).chain(editors).chain(bundles).chain(pipelines).chain(compose) {
        index.entry(path.split('/').next().unwrap_or_default()).or_default().push((path, sign));
    }
    index
}

/// A config inside the host's own folder belongs to the project above it.
fn is_own_folder(host: &Host, folder: &str) -> bool {
    let name = paths::split(folder).1;
    name.starts_with('.')
        && host.markers.iter().any(|marker| marker.split_once('/').is_some_and(|(own, _)| own == name))
}

pub fn discover(files: &Files) -> Discovered {
    let signs = signs();
    let mut found = Discovered::default();
    // For each host and folder: whether a marker shows it.
    let mut folders: BTreeMap<(&str, &str), bool> = BTreeMap::new();
    let (mut bundles, mut in_tests) = (BTreeSet::new(), BTreeSet::new());
    let holds = |path: &str, words: Words| {
        words.is_empty() || files.read(path).is_ok_and(|source| words.found_in(&source.text).is_some())
    };
    for path in &files.listing.paths {
        let (mut at, name) = (0, paths::split(path).1);
        for part in path.split('/') {
            let (folder, rest) = (path[..at].trim_end_matches('/'), &path[at..]);
            at += part.len() + 1;
            let is_shown = |(marker, _): &&(&str, Sign)| {
                rest == *marker || (marker.ends_with('/') && rest.starts_with(marker) && name != "README.md")
            };
            let listed = (part.starts_with('.') || at > path.len()).then(|| signs.get(part)).flatten();
            for (_, sign) in listed.into_iter().flatten().filter(is_shown).filter(|_| files.listing.covers(folder)) {
                match *sign {
                    Sign::Hint(host) => drop(folders.entry((host.id, folder)).or_default()),
                    _ if super::is_test(files, &format!("{folder}/")) => drop(in_tests.insert(folder)),
                    Sign::Marker(host, _) if is_own_folder(host, folder) => {}
                    Sign::Marker(host, words) if holds(path, words) => drop(folders.insert((host.id, folder), true)),
                    Sign::Marker(..) => {}
                    Sign::Bundle(index) => drop(bundles.insert((folder, index))),
                    Sign::Pipeline => found.pipelines.push((folder.to_owned(), rest.to_owned())),
                    Sign::Compose => found.compose_files.push((folder.to_owned(), rest.to_owned())),
                }
            }
        }
    }
    // The user's own settings make an agent of the scanned folder, whatever it holds.
    for (marker, sign) in signs.get("~").into_iter().flatten().filter(|_| files.home().is_some()) {
        if let (Sign::Marker(host, words), Some(scope)) = (sign, files.listing.scopes.first())
            && ((marker.ends_with('/') && !files.under(marker).is_empty())
                || (files.has(marker) && holds(marker, *words)))
        {
            folders.insert((host.id, scope), true);
        }
    }
    // A plugin's files are the plugin's, unless the folder is a project too.
    for &(folder, index) in
        bundles.iter().filter(|(folder, _)| !files.listing.scopes.iter().any(|scope| scope == folder))
    {
        if hosts::BUNDLES[index].0.contains('/') && files.under(&paths::join(folder, ".claude")).is_empty() {
            folders.remove(&(hosts::BUNDLES[index].1, folder));
        }
    }
    let is_root = |&(&(id, folder), &is_marked): &(&(&str, &str), &bool)| {
        let in_agent_folder = || folder.split('/').any(|part| part.starts_with('.'));
        is_marked
            || !(paths::ancestors(folder).skip(1).any(|above| folders.contains_key(&(id, above)))
                || in_agent_folder()
                || super::is_test(files, &format!("{folder}/")))
    };
    let roots: Vec<(&str, &str)> = folders.iter().filter(is_root).map(|(key, _)| *key).collect();
    for (at, &(id, folder)) in roots.iter().enumerate() {
        let near = roots[at + 1..].iter().take_while(|(other, below)| *other == id && below.starts_with(folder));
        let nested = near
            .filter(|(_, other)| paths::below(other, folder).is_some())
            .map(|(_, other)| (*other).to_owned())
            .collect();
        found.roots.extend(hosts::by_id(id).map(|host| Root {
            folder: folder.to_owned(),
            host,
            reader: hosts::reader(host),
            nested,
        }));
    }
    for (folder, (_, id, reader)) in bundles.into_iter().map(|(folder, index)| (folder, hosts::BUNDLES[index])) {
        found.roots.extend(hosts::by_id(id).map(|host| Root {
            folder: folder.to_owned(),
            host,
            reader,
            nested: Vec::new(),
        }));
    }
    found.roots.sort_by(|left, right| left.folder.cmp(&right.folder));
    found.skipped_in_tests = in_tests.len();
    found
}
