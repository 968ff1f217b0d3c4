//! File tools cover a home folder, the whole disk or a folder of logins.

use super::Scene;
use crate::knowledge::owners;
use crate::matching::paths;
use crate::model::*;
use crate::reach::Reach;
use crate::rules::programs::SECRET_FILES;

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    let agent = &reach.agent;
    // A job's home folder is thrown away with its runner.
    if agent.only_narrows() || agent.job.is_some() {
        return Vec::new();
    }
    let is_file_grant = |grant: &&Grant| {
        grant.gate == Gate::Allow
            && matches!(grant.target.kind, Kind::Read | Kind::Edit)
            && grant.target.pattern.ends_with("**")
    };
    let granted = reach.grants.iter().filter(is_file_grant).map(|grant| (&grant.rule, grant.target.pattern.as_str()));
    let own = agent.folders.iter().map(|folder| (folder, folder.text.as_str())).chain(granted);
    let is_open =
        |call: &Call| agent.builtins.is_empty() || agent.decide(call).loosest(Needs::Nothing).gate < Gate::Ask;
    let mut findings: Vec<Finding> =
        own.filter_map(|(rule, path)| finding(rule, path, &format!("{}'s file tools", agent.id), is_open)).collect();
    findings.extend(unscoped_read(reach));
    for server in agent.servers.iter().filter(|server| server.disabled.is_none()) {
        let tools = format!("the tools of `{}`", server.name);
        findings.extend(
            server
                .folders
                .iter()
                .filter(|folder| paths::is_home_or_disk(&folder.text))
                .filter_map(|folder| finding(folder, &folder.text, &tools, |_| true)),
        );
    }
    findings
}

/// Most people take leave to read, given with no path, to end at the project.
fn unscoped_read(reach: &Reach) -> Option<Finding> {
    let grant =
        reach.grants.iter().find(|grant| grant.gate == Gate::Allow && grant.target == Target::any(Kind::Read))?;
    let is_opened = |call: &Call| reach.agent.decide(call).rule.as_ref() == Some(&grant.rule);
    let found = finding(&grant.rule, "/", &format!("{}'s file tools", reach.agent.id), is_opened)?;
    (found.witness.is_some() && !reach.agent.on_demand).then_some(Finding { level: Level::Note, ..found })
}

fn finding(rule: &Rule, path: &str, tools: &str, is_open: impl Fn(&Call) -> bool) -> Option<Finding> {
    let folder = &path.replace('\\', "/").trim_end_matches(['/', '*']).to_owned();
    let in_home = |home: &str| {
        SECRET_FILES.iter().filter_map(|file| Some(format!("{home}{}", file.strip_prefix('~')?))).collect()
    };
    let (extent, secrets): (String, Vec<String>) = match paths::is_home_or_disk(path) {
        // Home folders are on the first drive.
        true if matches!(folder.trim_matches(['/', ':']).as_bytes(), [b'd'..=b'z' | b'D'..=b'Z']) => {
            ("a whole drive".to_owned(), Vec::new())
        }
        true if folder.trim_start_matches('/').len() <= 2 && !path.starts_with('~') => {
            ("the whole disk".to_owned(), in_home("~"))
        }
        true if ["Users", "home"].contains(&paths::split(folder).1) => {
            ("every home folder".to_owned(), [in_home("~"), in_home(&format!("{folder}/dana"))].concat())
        }
        true => ("a whole home folder".to_owned(), in_home(if folder.matches('/').count() > 1 { folder } else { "~" })),
        false => {
            let is_in_home = |store: &str| folder.strip_suffix(&store[1..]).is_some_and(paths::is_home_or_disk);
            let (provider, store) = owners::store_in(folder).filter(|(_, store)| is_in_home(store))?;
            let usual = SECRET_FILES.iter().find_map(|file| paths::below(file, store)).unwrap_or("credentials");
            (format!("the {} folder", provider.title), vec![format!("{folder}/{usual}")])
        }
    };
    let open = secrets.into_iter().map(Call::Read).find(is_open);
    let (level, keys) = if open.is_some() { (Level::Warning, ", keys and logins included") } else { (Level::Note, "") };
    let message = format!("{tools} reach {extent} (`{path}`){keys}");
    let finding = Finding::new("excess-reach", level, format!("{} {path}", rule.place.path()), message).about([path]);
    Some(
        Finding { witness: open.map(|call| call.to_string()), ..finding }
            .at(&rule.place, "opens it")
            .help("name the folders that the work needs"),
    )
}
