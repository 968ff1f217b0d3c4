//! File tools cover a home folder or the whole disk.

use super::Scene;
use crate::matching::paths;
use crate::model::*;
use crate::reach::Reach;

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    let agent = &reach.agent;
    // A job's home folder is thrown away with its runner.
    if agent.only_narrows() || agent.job.is_some() {
        return Vec::new();
    }
    let is_wide = |path: &str| paths::is_home_or_disk(path);
    let own = agent
        .folders
        .iter()
        .filter(|folder| is_wide(&folder.text))
        .map(|folder| (folder, folder.text.as_str(), format!("{}'s file tools", agent.id)));
    let is_file_grant = |grant: &&Grant| {
        grant.gate == Gate::Allow
            && matches!(grant.target.kind, Kind::Read | Kind::Edit)
            && is_wide(&grant.target.pattern)
            && grant.target.pattern.ends_with("**")
    };
    let granted = reach
        .grants
        .iter()
        .filter(is_file_grant)
        .map(|grant| (&grant.rule, grant.target.pattern.as_str(), format!("{}'s file tools", agent.id)));
    let of_servers = agent.servers.iter().filter(|server| server.disabled.is_none()).flat_map(|server| {
        server
            .folders
            .iter()
            .filter(|folder| is_wide(&folder.text))
            .map(|folder| (folder, folder.text.as_str(), format!("the tools of `{}`", server.name)))
    });
    let finding = |(rule, path, tools): (&Rule, &str, String)| {
        let extent = if path.trim_matches(['/', '*', '\\']).len() <= 2 && !path.starts_with('~') {
            "the whole disk"
        } else {
            "a whole home folder"
        };
        let finding = Finding::new(
            "excess-reach",
            Level::Warning,
            format!("{} {path}", rule.place.path()),
            format!("{tools} reach {extent} (`{path}`), keys and logins included"),
        );
        finding
            .about([path])
            .at(&rule.place, "opens it")
            .proved_by(Call::Read("~/.ssh/id_rsa".to_owned()))
            .help("name the folders that the work needs")
    };
    own.chain(granted).chain(of_servers).map(finding).collect()
}
