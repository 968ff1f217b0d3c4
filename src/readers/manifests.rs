//! JSON and YAML files that are known by their content: server manifests, saved tool lists and declared agents.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::document::{self, Node};
use crate::files::Files;
use crate::knowledge::{classifier, programs};
use crate::matching::paths;
use crate::model::{Listing, Manifest, Model};
use crate::parallel;
use crate::project::tool_lists;
use crate::rules::layout;

enum Sort {
    Manifest,
    Agents,
}

/// The manifests of a tree, and the paths of the files that may declare agents.
pub fn read(files: &Files) -> (Model, Vec<String>) {
    let is_data = |path: &&String| {
        let name = paths::split(path).1;
        [".json", ".jsonc", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending))
            && !layout::PLAIN_DATA.iter().any(|plain| name.starts_with(plain))
            && !path.split('/').any(|part| part.starts_with('.') && part != ".well-known")
    };
    let candidates: Vec<&String> = files.listing.paths.iter().filter(is_data).collect();
    let sorts = parallel::map(&candidates, 64, |path| sort_of(&files.utf8_bytes(path)?));
    let (mut model, mut agent_files) = (Model::default(), Vec::new());
    for (path, sort) in candidates.into_iter().zip(sorts) {
        match sort {
            Some(Sort::Agents) if super::is_test(files, path) => model.agents_in_tests += 1,
            Some(Sort::Agents) => agent_files.push(path.clone()),
            Some(Sort::Manifest) if !super::is_test(files, path) => model.manifests.extend(manifest(files, path)),
            _ => {}
        }
    }
    (model, agent_files)
}

fn sort_of(text: &[u8]) -> Option<Sort> {
    static SIGNS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let signs = layout::AGENT_SIGNS.iter().chain(layout::MANIFEST_SIGNS.iter());
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(signs)
            .ok()
    });
    let first = SIGNS.as_ref()?.find_iter(text).map(|found| found.pattern().as_usize()).min()?;
    Some(if first < layout::AGENT_SIGNS.iter().count() { Sort::Agents } else { Sort::Manifest })
}

fn manifest(files: &Files, path: &str) -> Option<Manifest> {
    let file = document::glance(files, path);
    let is_registry_entry = file["name"].scalar().contains('/') && file.any(&["packages", "remotes"]).is_list();
    let is_bundle = file.at("server/mcp_config").exists();
    let listed = file["result"].present().unwrap_or(&file);
    let first_tools = listed
        .any(&["tools", "functions", "functionDeclarations", "toolConfig"])
        .present()
        .unwrap_or(listed)
        .descendants()
        .take(8);
    if !is_registry_entry && !is_bundle && !first_tools.into_iter().any(tool_lists::has_schema) {
        return None;
    }
    let signatures = if is_registry_entry || is_bundle {
        tool_lists::signatures(&file["tools"])
    } else {
        tool_lists::signatures(&file)
    };
    let packages = file["packages"]
        .items()
        .iter()
        .map(|package| programs::package(package.any(&["identifier", "name"]).scalar()).name);
    let is_secret = |node: &&Node| node.any(&["isSecret", "is_secret", "sensitive"]).is_true();
    let name = file["name"].text().filter(|_| is_registry_entry || is_bundle).unwrap_or(paths::stem(path));
    Some(Manifest {
        name: name.to_owned(),
        place: file.place.source.top(),
        listing: if signatures.is_empty() { Listing::Unlisted } else { Listing::Manifest },
        tools: signatures.iter().map(classifier::classify).collect(),
        packages: packages.chain(is_bundle.then(|| name.to_lowercase())).collect(),
        secrets: crate::matching::words::distinct(
            file.descendants().filter(is_secret).map(|node| node["name"].text().unwrap_or(&node.key).to_owned()),
        ),
    })
}
