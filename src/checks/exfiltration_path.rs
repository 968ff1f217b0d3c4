//! One agent reads untrusted content, reads private data and sends data out, with no person between.

use super::{Scene, stale_tool, witness};
use crate::matching::words::{distinct, listed, quoted};
use crate::model::*;
use crate::reach::{Attempt, Callable, Reach, Via};
use crate::rules::programs::SECRET_FILES;

const CHECK: &str = "exfiltration-path";

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    if reach.agent.only_narrows() || reach.agent.on_demand {
        return Vec::new();
    }
    through_tools(reach).into_iter().chain(through_upload(reach)).collect()
}

/// A command that reaches any address takes all three steps: it fetches a page, and it posts a file.
fn through_upload(reach: &Reach) -> Option<Finding> {
    let is_lured = reach.agent.job.as_ref().is_none_or(|job| job.outside_input.is_some());
    let has_shell = reach.open_shell().is_some() || reach.harmful_launchers().iter().any(|own| own.via == Via::Shell);
    if !is_lured || has_shell {
        return None;
    }
    let upload = reach.granted_upload()?;
    let message = format!(
        "text that outsiders write can make {} leak private data: {} fetches any page and posts any file, unasked",
        reach.agent.id,
        quoted(&witness::rules(&[&upload]), 1)
    );
    let level = Level::Warning.min(witness::ceiling(reach, &upload));
    let finding = Finding::new(CHECK, level, format!("{} upload", witness::origin(reach, &upload)), message);
    Some(witness::show_all(finding, reach, &[&Attempt { via: Via::Interpreter, ..upload }]))
}

/// A file server that is confined to folders below the project's top.
fn reads_only_source(callable: &Callable) -> bool {
    let is_below = |folder: &Rule| {
        let inside = folder.text.trim_start_matches("${workspaceFolder}/").trim_start_matches("./");
        inside.starts_with(char::is_alphanumeric) && !inside.contains(':')
    };
    callable.server.as_ref().is_some_and(|server| !server.folders.is_empty() && server.folders.iter().all(is_below))
}

fn through_tools(reach: &Reach) -> Option<Finding> {
    let agent = &reach.agent;
    let open: Vec<&Callable> = reach
        .tools()
        .iter()
        .filter(|callable| {
            callable.attempt.is_open && !callable.is_contained() && !stale_tool::is_gone(reach, callable)
        })
        .collect();
    // A web page is a weaker lure than a message sent to the agent, and a tool that also sends is such a fetcher.
    let inbox = open
        .iter()
        .filter(|callable| callable.tool.traits.untrusted)
        .min_by_key(|callable| (callable.tool.traits.sends, callable.tool.name.contains("screenshot")));
    let private = |callable: &&&Callable| {
        callable.tool.traits.private
            && !reads_only_source(callable)
            && inbox.is_none_or(|inbox| !std::ptr::eq(*inbox, **callable))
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
    let fetches_anything = fetch.as_ref().is_some_and(Attempt::is_written);
    let of_tool = |callable: &&Callable| callable.attempt.clone();
    // Leave to read anywhere reaches the user's own keys, even where the project keeps none.
    let own_keys = (!agent.keeps_secrets_in_files && agent.job.is_none())
        .then(|| {
            SECRET_FILES
                .iter()
                .filter(|file| file.starts_with('~'))
                .find_map(|file| builtin(Call::Read(file.to_owned())))
        })
        .flatten()
        .filter(Attempt::is_written);
    let has_secrets = agent.keeps_secrets_in_files || own_keys.is_some();
    let steps: [Attempt; 3] = [
        inbox.map(of_tool).or(fetch.clone())?,
        store.map(of_tool).or(own_keys).or_else(|| builtin(Call::Read(".env".to_owned())))?,
        fetch.clone().filter(|_| fetches_anything && store.is_none()).or(outlet.map(of_tool)).or(fetch)?,
    ];
    let is_targeted = inbox.is_some_and(|inbox| !inbox.tool.traits.sends && inbox.tool.traits.private);
    // A job's token bounds its tools to the one repository that the outsider already sees.
    let is_bounded = store.and_then(|store| store.server.as_ref()).is_some_and(|server| {
        agent.job.is_some()
            && server.credentials.iter().all(|held| matches!(held.store, Store::JobToken | Store::AppToken))
    });
    let level = match store {
        Some(_) if is_bounded => return None,
        // An open shell is a way out too, and has its own finding.
        Some(_) if outlet.is_none() && reach.open_shell().is_some() => Level::Note,
        Some(_) if is_targeted || steps.iter().all(Attempt::is_written) && inbox.is_some() => Level::Warning,
        Some(_) => Level::Note,
        None if fetches_anything && has_secrets && agent.role == Role::Main && reach.open_shell().is_none() => {
            Level::Warning
        }
        None if steps[0].is_written() || steps[2].is_written() => Level::Note,
        None => return None,
    };
    let [input, data, exit] = &steps;
    let calls = listed(&distinct(steps.iter().map(|step| step.call.to_string())), 3);
    let message =
        format!("text that outsiders write can make {} leak private data: it can {calls}, all unasked", agent.id);
    let mut finding =
        Finding::new(CHECK, level.min(witness::ceiling(reach, exit)), witness::origin(reach, exit), message)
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
    let senders = open.iter().filter(|callable| callable.tool.traits.sends).map(|callable| &callable.attempt);
    Some(finding.proved_by(calls).closed_by(witness::remedy_for(reach, [exit].into_iter().chain(senders))))
}
