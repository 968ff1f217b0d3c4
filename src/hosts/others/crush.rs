//! Crush: whole tools are allowed or hidden, and a few programs are always refused.

use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules::{self, crush::BANNED, crush::TOOLS};

pub fn read(project: &mut Project, host: &'static rules::Host) {
    super::read_with(project, host, |_, list, files| {
        list.refused = Some(BANNED);
        let servers = || files.iter().flat_map(|file| file["mcp"].entries());
        let target = |name: &str| {
            let builtin = TOOLS.value_of(name.split(':').next()?).and_then(|kind| Kind::list(kind).next());
            let of_server = |server: &str| {
                Some(Target::tool(server, name.strip_prefix("mcp_")?.strip_prefix(server)?.strip_prefix('_')?))
            };
            builtin.map(Target::any).or_else(|| servers().find_map(|server| of_server(&server.key)))
        };
        for (key, gate) in [("permissions/allowed_tools", Gate::Allow), ("options/disabled_tools", Gate::Deny)] {
            for name in files.iter().flat_map(|file| rules_in(file.at(key))) {
                target(&name.text).into_iter().for_each(|target| list.add(gate, &name, target));
            }
        }
    });
}
