//! An agent acts as a person.

use super::{Scene, for_agent, witness};
use crate::knowledge::owners::Evidence;
use crate::model::*;
use crate::reach::Reach;
use crate::reach::credentials::{Linked, Use};

pub fn check(scene: &Scene) -> Vec<Finding> {
    let personal = scene
        .credentials
        .iter()
        .filter(|linked| linked.verdict.owner == Owner::Human && linked.credential().store != Store::Placeholder);
    personal
        .flat_map(|linked| linked.agent_uses().filter_map(move |(held, reach)| finding(linked, held, reach)))
        .collect()
}

fn finding(linked: &Linked, held: &Use, reach: &Reach) -> Option<Finding> {
    let (credential, verdict) = (&held.credential, &linked.verdict);
    let is_sure = verdict.evidence >= Evidence::Delivery;
    let is_subscription = verdict.is_model_key && credential.name.contains("OAUTH");
    let is_only_lying_about = held.server.is_none() && held.tools().next().is_none() && reach.agent.job.is_none();
    let changes_unasked = held
        .tools()
        .filter(|callable| callable.tool.class > Class::Read && callable.attempt.is_open)
        .min_by_key(|callable| std::cmp::Reverse(callable.tool.class));
    let (level, circumstance) = match () {
        () if is_subscription && reach.open_shell().is_some() && reach.agent.is_unattended() => {
            (Level::Warning, ", which its open shell can read".to_owned())
        }
        () if is_subscription => (Level::Note, ", a personal subscription".to_owned()),
        () if verdict.is_model_key
            || (is_only_lying_about && !credential.is_committed && credential.store != Store::Login) =>
        {
            return None;
        }
        () if credential.is_committed => {
            (if is_sure { Level::Error } else { Level::Warning }, ", and it is committed for all to use".to_owned())
        }
        () if reach.agent.job.as_ref().is_some_and(|job| job.may_have_no_tools && job.outside_input.is_none()) => {
            (Level::Note, ", if it runs an agent".to_owned())
        }
        () if reach.agent.job.is_some() || (reach.agent.is_unattended() && verdict.evidence > Evidence::Name) => (
            if verdict.evidence >= Evidence::Shape { Level::Error } else { Level::Warning },
            ", with nobody present".to_owned(),
        ),
        () if credential.is_shared && matches!(verdict.evidence, Evidence::Attribution | Evidence::Declaration) => {
            (Level::Warning, ", in a file that the whole team uses".to_owned())
        }
        () => match changes_unasked.filter(|_| verdict.breadth == Breadth::Account) {
            Some(callable) => (
                Level::Warning,
                format!(", which opens their whole account to `{}`, unasked", callable.attempt.call.subject()),
            ),
            None if is_only_lying_about && verdict.breadth == Breadth::Account && reach.open_shell().is_some() => {
                (Level::Warning, ", which its open shell can use".to_owned())
            }
            None => (Level::Note, String::new()),
        },
    };
    let hedge = if verdict.evidence == Evidence::Name { "probably " } else { "" };
    let message = format!("{} {hedge}acts as a person through `{}`{circumstance}", reach.agent.id, credential.name);
    let instead = credential
        .provider
        .map(|provider| provider.instead)
        .filter(|instead| !instead.is_empty())
        .unwrap_or("a service account with only the rights that the job needs");
    let rotate = if credential.is_committed { "revoke it, and " } else { "" };
    let advice = format!(
        "{rotate}give the agent {instead}. If this is a machine account, say so under [credentials] in agent-audit.toml"
    );
    let finding = Finding::new(
        "human-token",
        level,
        format!("{} {}", witness::home(&reach.agent, &credential.place), linked.name()),
        message,
    )
    .about([&credential.name]);
    Some(for_agent(finding.at(&credential.place, &verdict.reason).help(advice), reach))
}
