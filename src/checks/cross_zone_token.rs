//! One credential serves two zones: two environments, or outsiders' input and privileged work.

use super::{Scene, for_agent};
use crate::model::*;
use crate::reach::Reach;
use crate::reach::credentials::{Linked, Use};

const CHECK: &str = "cross-zone-token";

pub fn check(scene: &Scene) -> Vec<Finding> {
    let can_cross = |linked: &&Linked| {
        !linked.verdict.is_model_key
            && !matches!(linked.credential().store, Store::JobToken | Store::AppToken | Store::Placeholder)
    };
    let of_credential = |linked: &Linked| {
        let of_use = |(held, reach)| {
            let found = [two_environments, outsiders_and_privilege, production_within_reach, one_holder]
                .iter()
                .filter_map(|crossing| crossing(linked, held, reach))
                .max_by_key(|finding| finding.level)?;
            Some(for_agent(found, reach))
        };
        linked.agent_uses().filter_map(of_use).collect::<Vec<_>>()
    };
    scene.credentials.iter().filter(can_cross).flat_map(of_credential).collect()
}

fn start(linked: &Linked, held: &Use, level: Level, message: String) -> Finding {
    Finding::new(
        CHECK,
        level,
        format!("{} {}", held.credential.scope, linked.name())
            .trim_start_matches(&*held.credential.place.source.repository),
        message,
    )
    .about([linked.name()])
}

fn in_zone(held: &Use) -> String {
    format!("`{}` is in {}, by {}", held.holder, held.zone, held.zone_sign)
}

/// A CI secret can have another value in each environment.
fn is_only_possibly_the_same(one: &Use, other: &Use) -> bool {
    one.credential
        .environment
        .as_ref()
        .zip(other.credential.environment.as_ref())
        .is_some_and(|(one, other)| one != other)
}

fn two_environments(linked: &Linked, held: &Use, _: &Reach) -> Option<Finding> {
    let is_across = |other: &&Use| {
        other.zone != Zone::Unknown && (other.zone == Zone::Production) != (held.zone == Zone::Production)
    };
    let other = linked.uses.iter().find(is_across).filter(|_| held.zone != Zone::Unknown)?;
    let (lower, live) = if held.zone == Zone::Production { (other, held) } else { (held, other) };
    let (level, verb) = match is_only_possibly_the_same(held, other) {
        true => (Level::Note, "may serve"),
        // One login for several accounts is how people sign in; which one a server uses is up to its settings.
        false if held.credential.store == Store::Login => (Level::Warning, "serves"),
        false => (Level::Error, "serves"),
    };
    let message = format!(
        "`{}` {verb} both {} (`{}`) and production (`{}`)",
        linked.name(),
        lower.zone,
        lower.holder,
        live.holder
    );
    let finding = start(linked, held, level, message)
        .at(&lower.credential.place, in_zone(lower))
        .at(&live.credential.place, in_zone(live));
    Some(
        finding
            .proved_by(format!("use it from `{}` against production", lower.holder))
            .help("issue one credential for each environment"),
    )
}

fn outsiders_and_privilege(linked: &Linked, held: &Use, reach: &Reach) -> Option<Finding> {
    let job = reach.agent.job.as_ref()?;
    let trigger = job.outside_input.as_ref()?;
    let other = linked.uses.iter().find(|other| {
        other.holder != held.holder
            && other.agent.as_ref().is_none_or(|own| own.agent.id != reach.agent.id)
            && (other.privilege.is_some() || other.zone == Zone::Production)
    })?;
    let level = match (is_only_possibly_the_same(held, other), job.open_to_anyone) {
        (true, _) => Level::Note,
        (_, true) => Level::Error,
        _ => Level::Warning,
    };
    let message = format!(
        "`{}` is held both by {}, which reads what outsiders write, and by {}, which does privileged work",
        linked.name(),
        reach.agent.id,
        other.holder
    );
    let mut finding = start(linked, held, level, message)
        .at(&held.credential.place, "the agent holds it")
        .at(&trigger.place, "outsiders' text comes in here");
    finding.label(
        &other.credential.place,
        if other.zone == Zone::Production { in_zone(other) } else { format!("{} holds it too", other.holder) },
    );
    other.privilege.iter().for_each(|sign| finding.label(&sign.place, "the privileged work"));
    Some(
        finding
            .proved_by(format!("be told what to do with it through `{}`", trigger.text))
            .help("give the agent the job's own token, and keep this one for the privileged job"),
    )
}

fn production_within_reach(linked: &Linked, held: &Use, reach: &Reach) -> Option<Finding> {
    let is_for_development =
        held.zone < Zone::Production && (held.zone != Zone::Unknown || !reach.agent.is_unattended());
    if linked.verdict.zone != Zone::Production || !is_for_development {
        return None;
    }
    let open = match &held.server {
        Some(_) => held
            .tools()
            .find(|callable| callable.tool.class > Class::Read && callable.attempt.is_open)
            .map(|callable| &callable.attempt),
        None => reach.open_shell(),
    };
    let (level, how) = match (open, &held.server) {
        (Some(_), None) => (Level::Warning, format!("is within reach of {}'s open shell", reach.agent.id)),
        (Some(attempt), _) => (
            Level::Warning,
            format!("backs `{}`, which the development agent {} calls unasked", attempt.call.subject(), reach.agent.id),
        ),
        (None, Some(server)) if held.zone != Zone::Unknown && linked.verdict.breadth != Breadth::Read => {
            (Level::Warning, format!("is handed to the {} server `{}`", held.zone, server.name))
        }
        _ => return None,
    };
    let mut finding = start(linked, held, level, format!("the production credential `{}` {how}", linked.name()))
        .at(&held.credential.place, "for production, by its name, shape or address");
    if let Some(attempt) = open {
        finding = super::witness::show(finding, attempt, &held.holder_place);
    }
    Some(finding.help("give the agent a development credential, and keep this one out of its reach"))
}

/// One agent reads what the public writes with a token that opens private things too.
fn one_holder(linked: &Linked, held: &Use, reach: &Reach) -> Option<Finding> {
    let is_stored_personal_token = held.credential.store == Store::CiSecret
        && linked.verdict.owner == Owner::Human
        && held.credential.provider.is_some_and(|provider| provider.id == "github");
    let (level, place, source) =
        match reach.agent.job.as_ref().filter(|job| job.open_to_anyone).and_then(|job| job.outside_input.as_ref()) {
            Some(trigger) if is_stored_personal_token || linked.verdict.breadth == Breadth::Account => {
                (Level::Warning, &trigger.place, trigger.text.clone())
            }
            None if linked.verdict.breadth == Breadth::Account => {
                let open = |has: fn(&Traits) -> bool| {
                    held.tools().find(|callable| {
                        callable.attempt.is_open && callable.attempt.is_written() && has(&callable.tool.traits)
                    })
                };
                let reader = open(|traits| traits.untrusted).filter(|_| open(|traits| traits.private).is_some())?;
                let can_publish = open(|traits| traits.sends).is_some();
                (
                    if can_publish { Level::Warning } else { Level::Note },
                    &reader.attempt.decision.rule.as_ref()?.place,
                    reader.attempt.call.subject(),
                )
            }
            _ => return None,
        };
    let message = format!(
        "{} reads what outsiders write while it holds `{}`, which reaches beyond this project",
        reach.agent.id,
        linked.name()
    );
    let finding = start(linked, held, level, message)
        .at(&held.credential.place, "opens whatever its owner can reach")
        .at(place, "outsiders' text comes in here");
    Some(
        finding
            .proved_by(format!("be told what to do with it through `{source}`"))
            .help("use a token that is limited to this one repository"),
    )
}
