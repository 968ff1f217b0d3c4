//! Agents that run in CI, where nobody can approve anything. Each wrapper is decoded, then its host decides.

mod agentic;
mod callers;
mod gitlab;
mod job;
mod steps;
mod workflow;

use crate::files::Files;
use crate::matching::paths;
use crate::project::Project;
use crate::rules::pipelines::{SIGNS, STARTING_SIGNS};

fn mentions_agent(text: &str) -> bool {
    SIGNS.found_in(&text.to_ascii_lowercase()).is_some()
}

/// The CI files of the folders in which at least one mentions an agent. The others hold credentials beside it.
pub fn worth_reading(files: &Files, pipelines: &[(String, String)]) -> Vec<(String, String)> {
    let is_pipeline = |path: &str| {
        [".yml", ".yaml", ".md"].iter().any(|ending| path.ends_with(ending))
            && !path.ends_with(".lock.yml")
            && path.matches('/').count() <= 2
    };
    let has_agent = |(root, path): &(String, String)| {
        files
            .read(&paths::join(root, path))
            .map_or(true, |source| mentions_agent(&source.text) || source.text.contains("uses: ./"))
    };
    let folders = pipelines
        .chunk_by(|left, right| left.0 == right.0)
        .filter(|folder| folder.iter().filter(|(_, path)| is_pipeline(path)).any(has_agent));
    folders.flatten().filter(|(_, path)| is_pipeline(path)).cloned().collect()
}

pub fn read(project: &mut Project, path: &str) {
    project.has_user = false;
    let Some(source) = project.source(path) else { return };
    if path.ends_with(".md") {
        return agentic::read(project, path);
    }
    let is_agent_file = mentions_agent(&source.text);
    if !is_agent_file && !source.text.contains("secrets") && !source.text.contains("uses: ./") {
        return;
    }
    let may_start_one = |line: &str| STARTING_SIGNS.found_in(line).is_some() && mentions_agent(line);
    if is_agent_file && !source.text.replace("\\\n", " ").lines().any(may_start_one) && !project.glance(path).is_map() {
        return project.gap(
            &source.top(),
            format!("{path}, which names an agent and does not parse"),
            "repair its syntax",
        );
    }
    let file = if is_agent_file { project.node(path).unwrap_or_default() } else { project.glance(path) };
    if path.starts_with(".github") {
        workflow::read(project, &file)
    } else {
        gitlab::read(project, &file)
    }
    if project.found.agents.is_empty() {
        project.only_redact_literals();
    }
}
