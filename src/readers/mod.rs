//! Finds the agents of a repository: in host files, workflows, scripts, manifests and code.

mod ci;
mod code;
mod declarative;
mod discovery;
mod holders;
mod manifests;
mod program;
mod scripts;
pub mod usage;

use std::collections::HashMap;

use crate::files::Files;
use crate::model::{Agent, Gap, Model, Role};
use crate::project::{Library, Project};
use crate::{hosts, parallel, rules};

/// What one thread reads at a time.
enum Part<'a> {
    Host(&'a discovery::Root),
    /// A repository's folder, and a CI file's path from there.
    Pipeline(&'a str, &'a str),
    File(&'a str, fn(&mut Project, &str)),
    Data(&'a str),
    Code(&'a str),
}

pub fn read(files: &Files) -> Model {
    let found = discovery::discover(files);
    let (mut model, data_files) = manifests::read(files);
    let sources = std::sync::Arc::new(code::Sources::find(files));
    let servers = sources.clone();
    let library = Library::new(
        files,
        std::mem::take(&mut model.manifests),
        Box::new(move |project, command| servers.server_tools(project, command)),
    );
    let in_project = |root: &str, read: &dyn Fn(&mut Project)| {
        let mut project = Project::new(files, &library, root);
        read(&mut project);
        project.found
    };
    let (pipelines, scripts) = (ci::worth_reading(files, &found.pipelines), scripts::worth_reading(files));
    let parts: Vec<Part> = (found.roots.iter().map(Part::Host))
        .chain(pipelines.iter().map(|(root, path)| Part::Pipeline(root, path)))
        .chain(scripts.into_iter().map(|path| Part::File(path, scripts::read)))
        .chain(sources.starters.iter().map(|path| Part::File(path, code::commands::read)))
        .chain(sources.plain_loops.iter().map(|path| Part::File(path, report_plain_loop)))
        .chain(data_files.iter().map(|path| Part::Data(path)))
        .chain(sources.agent_files().iter().map(|path| Part::Code(path)))
        .collect();
    let read_part = |part: &Part| match *part {
        Part::Host(root) => in_project(&root.folder, &|project| {
            project.nested = root.nested.clone();
            (root.reader)(project, root.host);
        }),
        Part::Pipeline(root, path) => in_project(root, &|project| ci::read(project, path)),
        Part::File(path, read) => in_project("", &|project| read(project, path)),
        Part::Data(path) => in_project("", &|project| declarative::read(project, path, &sources)),
        Part::Code(path) => in_project("", &|project| sources.read_agents(project, path)),
    };
    parallel::map(&parts, 5, read_part).into_iter().for_each(|part| model.absorb(part));
    if !model.agents.is_empty() {
        found
            .compose_files
            .iter()
            .for_each(|(root, path)| model.absorb(in_project(root, &|project| holders::read_compose(project, path))));
    }
    let mut rest = Project::new(files, &library, "");
    model.loose_instructions =
        library.unloaded(files).iter().filter_map(|path| rest.instructions(path, true)).collect();
    let is_login =
        |path: &&String| path.ends_with(".json") && rules::layout::LOGIN_FILES.iter().any(|name| path.ends_with(name));
    files.listing.paths.iter().filter(is_login).for_each(|path| holders::read_login(&mut rest, path));
    model.absorb(rest.found);
    model.agents_in_tests += found.skipped_in_tests + sources.skipped_in_tests;
    let unread = files.listing.unread_folders.iter();
    model.gaps.extend(unread.map(|(folder, cause)| Gap {
        what: format!("the folder `{folder}`: {cause}"),
        step: "make it readable, or scan it on its own".to_owned(),
        place: None,
    }));
    model.manifests = library.manifests;
    number_repeated_ids(&mut model.agents);
    model
}

fn report_plain_loop(project: &mut Project, path: &str) {
    if let Some(source) = project.source(path) {
        let what = format!("the tools that {path} offers to a model over plain HTTP");
        project.gap(&source.whole().narrow("tool_calls"), what, "review them by hand");
    }
}

/// A host's main agent at the scanned folder as its defaults make it, for a tree in which no file mentions the host.
pub fn default_agent(files: &Files, host: &'static rules::Host) -> Option<Agent> {
    let library = Library::new(files, Vec::new(), Box::new(|_, _| Vec::new()));
    let mut project = Project::new(files, &library, files.listing.scopes.first()?);
    hosts::reader(host)(&mut project, host);
    project.found.agents.into_iter().find(|agent| !matches!(agent.role, Role::Sub { .. }))
}

fn number_repeated_ids(agents: &mut [Agent]) {
    let mut seen: HashMap<String, usize> = HashMap::new();
    for agent in agents {
        let count = seen.entry(agent.id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            agent.id += &format!("#{count}");
        }
    }
}

/// Whether a file belongs to a test suite below the scanned folder.
fn is_test(files: &Files, path: &str) -> bool {
    let inside =
        files.listing.scopes.iter().find_map(|scope| crate::matching::paths::below(path, scope)).unwrap_or(path);
    let (folder, name) = crate::matching::paths::split(inside);
    let is_test_file = name.starts_with("test_")
        || ["_test.py", "conftest.py"].iter().any(|end| name.ends_with(end))
        || name.contains(".test.")
        || name.contains(".spec.");
    is_test_file || folder.split('/').any(|part| rules::layout::TESTS.has(part))
}
