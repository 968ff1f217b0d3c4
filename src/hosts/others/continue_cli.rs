//! Continue's CLI: three lists in the user's own file.

use crate::hosts::call_syntax;
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules;

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |project, list, _| {
        let file = project.node("~/.continue/permissions.yaml").unwrap_or_default();
        for (key, gate) in [("exclude", Gate::Deny), ("ask", Gate::Ask), ("allow", Gate::Allow)] {
            for rule in rules_in(&file[key]) {
                let Some((tool, pattern)) = call_syntax(&rule) else { continue };
                let kinds = [
                    (host.shell, Kind::Shell),
                    (host.read, Kind::Read),
                    (host.edit, Kind::Edit),
                    (host.fetch, Kind::Fetch),
                ];
                let kind = kinds.into_iter().find(|(names, _)| names.has(tool)).map(|(_, kind)| kind);
                list.add(
                    gate,
                    &rule,
                    kind.map_or(Target::tool("*", tool), |kind| Target::new(kind, pattern.unwrap_or("*"))),
                );
            }
        }
    });
}
