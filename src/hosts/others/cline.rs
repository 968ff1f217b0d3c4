//! Cline: one user-level toggle for each kind of call.

use crate::model::*;
use crate::project::Project;
use crate::rules::{self, cline::TOGGLES};

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, files| {
        let state = project.node("~/.cline/data/globalState.json").unwrap_or_default();
        for (name, kind) in TOGGLES.pairs() {
            if let Some(toggle) = state.at("autoApprovalSettings/actions")[name].present() {
                list.fall_back(
                    kind,
                    &Decision::by(if toggle.is_true() { Gate::Allow } else { Gate::Ask }, &Rule::of(toggle)),
                );
            }
        }
        for server in files
            .iter()
            .flat_map(|file| file["mcpServers"].entries())
            .filter(|server| server["autoApprove"].items().is_empty())
        {
            let is_lost = !state.at("autoApprovalSettings/actions/useMcp").is_false();
            project.ignored_key(
                &server["autoApprove"],
                "is not consulted: the `useMcp` toggle approves every tool or none",
                is_lost,
                if is_lost { "turn `useMcp` off" } else { "remove it" },
            );
        }
        for path in [".cline/command-permissions.json", ".clineignore"] {
            if let Some(file) = project.source(path) {
                project.ignored(
                    &Rule::new(path, file.top()),
                    "is not enforced by cline",
                    path.ends_with(".json"),
                    Remedy::advice("use a PreToolUse hook"),
                );
            }
        }
    });
}
