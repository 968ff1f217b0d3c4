//! A reusable workflow runs on its caller's triggers, and by default with its caller's permissions.

use crate::document::Node;
use crate::matching::paths;
use crate::project::Project;

/// The repository's workflows that call `file`, each with the calling job.
pub fn of(project: &Project, file: &Node) -> Vec<(Node, Node)> {
    if !file["on"]["workflow_call"].exists() && !file["on"].texts().any(|event| event == "workflow_call") {
        return Vec::new();
    }
    let reference = format!("./.github/workflows/{}", paths::split(file.place.path()).1);
    let paths = project.under(".github/workflows", &[".yml", ".yaml"]);
    let names_it =
        |path: &&String| project.files.read(&project.path(path)).is_ok_and(|own| own.text.contains(&reference));
    let mut found = Vec::new();
    for caller in paths.iter().filter(names_it).map(|path| project.glance(path)) {
        let jobs = caller["jobs"].entries().iter().filter(|job| job["uses"].scalar() == reference);
        found.extend(jobs.map(|job| (caller.clone(), job.clone())));
    }
    found
}
