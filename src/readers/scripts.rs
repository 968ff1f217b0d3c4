//! Shell scripts that run an agent unattended, with grants of their own.

use crate::files::Files;
use crate::matching::shell::{Command, Script};
use crate::model::{Agent, Place, Role};
use crate::project::Project;
use crate::rules::pipelines::GRANTING_FLAGS;
use crate::{hosts, parallel};

pub fn worth_reading(files: &Files) -> Vec<&String> {
    let paths: Vec<&String> =
        files.listing.paths.iter().filter(|path| path.ends_with(".sh") && !super::is_test(files, path)).collect();
    let grants = |path: &&String| {
        let has = |text: &[u8], flag: &str| memchr::memmem::find(text, flag.as_bytes()).is_some();
        files.utf8_bytes(path).is_some_and(|text| GRANTING_FLAGS.iter().any(|flag| has(&text, flag)))
    };
    let verdicts = parallel::map(&paths, 64, grants);
    paths.into_iter().zip(verdicts).filter_map(|(path, grants)| grants.then_some(path)).collect()
}

pub fn read(project: &mut Project, path: &str) {
    let Some(script) = project.source(path).map(|source| source.whole()) else { return };
    add_started(project, &Script::parse(script.text()).commands, &script);
}

/// Adds the agent that the commands at `script` start with a grant.
pub fn add_started(project: &mut Project, commands: &[Command], script: &Place) {
    // A script's later runs mostly repeat its first.
    let mut granting = commands.iter().filter(|command| GRANTING_FLAGS.found_in(&command.raw).is_some());
    if let Some(agent) = granting.find_map(|command| hosts::started_by(project, command, script)) {
        let (id, assumes) =
            (format!("{}:{}", script.path(), agent.host), "that someone runs the script, outside a sandbox");
        project.add(Agent { id, role: Role::Program, on_demand: true, assumes, ..agent });
    }
}
