//! One agent reads untrusted content, reads private data and sends data out, with no person between.

use super::{Scene, witness};
use crate::model::*;
use crate::reach::{Attempt, Callable, Reach};

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    find(reach).into_iter().collect()
}

fn find(reach: &Reach) -> Option<Finding> {
    let agent = Some(&reach.agent).filter(|agent| !agent.only_narrows() && !agent.on_demand)?;
    let open: Vec<&Callable> =
        reach.tools().iter().filter(|callable| callable.attempt.is_open && !callable.is_contained()).collect();
    // A web page is a weaker lure than a message sent to the agent, and a tool that also sends is such a fetcher.
    let inbox =
        open.iter().filter(|callable| callable.tool.traits.untrusted).min_by_key(|callable| callable.tool.traits.sends);
    let private = |callable: &&&Callable| {
        callable.tool.traits.private && inbox.is_none_or(|inbox| !std::ptr::eq(*inbox, **callable))
    };
    let store = open
        .iter()
        .filter(private)
        .min_by_key(|callable| inbox.is_some_and(|inbox| inbox.server_name() == callable.server_name()))
        .or(inbox.filter(|inbox| inbox.tool.traits.private));
    let outlet = open
        .iter()
        .filter(|callable| callable.tool.traits.sends)
        .max_by_key(|callable| callable.tool.class == Class::Write);
    let builtin = |call: Call| Some(reach.attempt(call, Needs::Network)).filter(|attempt| attempt.is_open);
    let fetch = builtin(Call::ordinary(Kind::Fetch));
    let of_tool = |callable: &&Callable| callable.attempt.clone();
    let steps: [Attempt; 3] = [
        inbox.map(of_tool).or(fetch.clone())?,
        store.map(of_tool).or_else(|| builtin(Call::Read(".env".to_owned())))?,
        outlet.map(of_tool).or(fetch)?,
    ];
    let is_targeted = inbox.is_some_and(|inbox| !inbox.tool.traits.sends && inbox.tool.traits.private);
    // A job's token bounds its tools to the one repository that the outsider already sees.
    let is_bounded = store.and_then(|store| store.server.as_ref()).is_some_and(|server| {
        agent.job.is_some()
            && server.credentials.iter().all(|held| matches!(held.store, Store::JobToken | Store::AppToken))
    });
    let level = match store {
        Some(_) if is_bounded => return None,
        Some(_) if is_targeted || steps.iter().all(Attempt::is_written) && inbox.is_some() => Level::Warning,
        Some(_) => Level::Note,
        None if steps[0].is_written() || steps[2].is_written() => Level::Note,
        None => return None,
    };
    let [input, data, exit] = &steps;
    let message = format!(
        "text that outsiders write can make {} leak private data: it can {}, {} and {}, all unasked",
        agent.id, input.call, data.call, exit.call
    );
    let mut finding =
        Finding::new("exfiltration-path", level.min(witness::ceiling(reach, exit)), reach.family(), message)
            .about([exit.call.subject()]);
    for (step, callable, role) in [
        (exit, outlet, "sends data out"),
        (input, inbox, "brings outsiders' text in"),
        (data, store, "reads private data"),
    ] {
        let place =
            step.decision.rule.as_ref().map(|rule| &rule.place).or(callable.and_then(|callable| callable.place()));
        finding.label(place.unwrap_or(&agent.place), format!("`{}` {role}", step.call.subject()));
    }
    Some(finding.proved_by(format!("{}, {} and {}", input.call, data.call, exit.call)).closed_by(reach.remedy(
        exit,
        Gate::Ask,
        None,
    )))
}
