//! One key backs several unrelated servers or agents.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Scene;
use crate::knowledge::zones;
use crate::matching::url;
use crate::matching::words::{distinct, quoted, split};
use crate::model::*;
use crate::reach::Reach;
use crate::reach::credentials::{Linked, Use};

const CHECK: &str = "shared-credential";
const ADVICE: &str = "issue one credential for each, so that one can be revoked alone and the logs show who did what";

fn is_a_tool_key(linked: &&Linked) -> bool {
    !linked.verdict.is_model_key
        && matches!(
            linked.credential().store,
            Store::Literal
                | Store::Environment
                | Store::CiSecret
                | Store::SecretManager
                | Store::Prompt
                | Store::Platform
        )
}

/// What a use is for. Servers of one vendor, or at one domain, are related.
fn purpose(held: &Use, linked: &Linked) -> Option<String> {
    let Some(server) = &held.server else {
        // A job that hands the key on to its own server has no second use for it.
        let hands_it_on = |reach: &Arc<Reach>| {
            linked.agent_uses().any(|(other, own)| other.server.is_some() && own.agent.id == reach.agent.id)
        };
        return held
            .agent
            .as_ref()
            .filter(|reach| reach.agent.is_unattended() && !hands_it_on(reach))
            .map(|reach| format!("agent {}", reach.agent.place.path()));
    };
    let vendor = server.catalog.map(|known| known.provider).filter(|provider| !provider.is_empty());
    let key_vendor = held.credential.provider.map(|provider| provider.id).filter(|_| server.catalog.is_none());
    // A program that is handed `ACME_TOKEN` is a client of the server at acme.example.
    let issuer = || {
        let name = split(linked.name()).into_iter().next()?;
        linked
            .uses
            .iter()
            .filter_map(|other| domain(other.server.as_ref()?))
            .find(|domain| domain.split('.').any(|label| label == name))
    };
    let script = || server.command.iter().find(|word| word.text.contains(['/', '.'])).or(server.command.last());
    let program = server.package.as_ref().map(|package| &package.name).or_else(|| Some(&script()?.text)).cloned();
    vendor.or(key_vendor).map(str::to_owned).or_else(|| domain(server)).or_else(issuer).or(program)
}

/// The host without its environment. Nothing shows which server answers at a local port.
fn domain(server: &Server) -> Option<String> {
    let address = url::Url::parse(&server.url.as_ref()?.text);
    let host = url::host_of(&server.url.as_ref().filter(|_| !address.is_some_and(|url| url.is_local()))?.text);
    Some(host.split('.').filter(|label| zones::of_name(label) == Zone::Unknown).collect::<Vec<_>>().join("."))
}

pub fn check(scene: &Scene) -> Vec<Finding> {
    let finding = |linked: &Linked| {
        let mut by_purpose: BTreeMap<String, &Use> = BTreeMap::new();
        for (purpose, held) in linked.uses.iter().filter_map(|held| Some((purpose(held, linked)?, held))) {
            by_purpose.entry(purpose).or_insert(held);
        }
        let holders = distinct(by_purpose.values().map(|held| held.holder.as_str()));
        // A variable of one name may be set differently in each project.
        let one_project =
            distinct(by_purpose.values().filter_map(|held| Some(&held.agent.as_ref()?.agent.project))).len() == 1;
        let servers = distinct(by_purpose.values().filter(|held| held.server.is_some()).map(|held| &held.holder)).len();
        let level = if servers > 1 && (one_project || linked.credential().secret.is_some()) {
            Level::Warning
        } else {
            Level::Note
        };
        let message = format!("`{}` backs {}, which have nothing else in common", linked.name(), quoted(&holders, 4));
        let mut finding = Finding::new(CHECK, level, linked.name(), message).about([linked.name()]).help(ADVICE);
        by_purpose
            .values()
            .for_each(|held| finding.label(&held.credential.place, format!("used by `{}`", held.holder)));
        finding.agents = distinct(linked.agent_uses().map(|(_, reach)| reach.agent.id.clone()));
        (holders.len() > 1).then_some(finding)
    };
    scene.credentials.iter().filter(is_a_tool_key).filter_map(finding).collect()
}

/// One value, or one CI secret's name, in several repositories.
pub fn across_repositories(repositories: &[&[Linked]]) -> Vec<Finding> {
    let mut groups: BTreeMap<(bool, &str), Vec<&Credential>> = BTreeMap::new();
    for credential in repositories.iter().flat_map(|all| all.iter().filter(is_a_tool_key)).map(Linked::credential) {
        match &credential.secret {
            Some(secret) => groups.entry((true, secret.expose())).or_default().push(credential),
            None if credential.store == Store::CiSecret => {
                groups.entry((false, &credential.name)).or_default().push(credential)
            }
            None => {}
        }
    }
    let finding = |((is_same_value, _), uses): ((bool, &str), Vec<&Credential>)| {
        let (name, names) =
            (&uses[0].name, distinct(uses.iter().map(|credential| &*credential.place.source.repository)));
        let (level, verb) = if is_same_value { (Level::Warning, "is") } else { (Level::Note, "may be") };
        let message = format!("`{name}` {verb} one key behind the agents of {}", quoted(&names, 4));
        let finding =
            Finding::new(CHECK, level, format!("{name} across repositories"), message).about([name]).help(ADVICE);
        (names.len() > 1)
            .then(|| uses.iter().fold(finding, |finding, credential| finding.at(&credential.place, "used here")))
    };
    groups.into_iter().filter_map(finding).collect()
}
