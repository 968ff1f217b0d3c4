//! A reusable workflow runs on its caller's triggers, and by default with its caller's permissions.

use crate::document::{self, Node, Syntax};
use crate::matching::paths;
use crate::project::Project;

/// The repository's workflows that call `file`, each with the calling job.
pub fn of(project: &Project, file: &Node) -> Vec<(Node, Node)> {
    if !file["on"]["workflow_call"].exists() && !file["on"].texts().any(|event| event == "workflow_call") {
        return Vec::new();
    }
    let reference = format!("./.github/workflows/{}", paths::split(file.place.path()).1);
    let paths = project.under(".github/workflows", &[".yml", ".yaml"]);
    let sources = paths.iter().filter_map(|path| project.files.read(&project.path(path)).ok());
    let mut found = Vec::new();
    for source in sources.filter(|source| source.text.contains(&reference)) {
        let caller = document::parse(&source.whole(), Syntax::Yaml).root;
        let jobs = caller["jobs"].entries().iter().filter(|job| job["uses"].scalar() == reference);
        found.extend(jobs.map(|job| (caller.clone(), job.clone())));
    }
    found
}
