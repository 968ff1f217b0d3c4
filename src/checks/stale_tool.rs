//! A grant has outlived its reason.

use jiff::ToSpan;

use super::Scene;
use crate::knowledge::catalog;
use crate::knowledge::dates::{self, Lifetime};
use crate::matching::{glob, paths, words};
use crate::model::*;
use crate::reach::{Callable, Reach};
use crate::readers::usage::normal_name;
use crate::rules::names::UNDECLARED_SERVERS;

const CHECK: &str = "stale-tool";

pub fn check(reach: &Reach, scene: &Scene) -> Vec<Finding> {
    let is_own = |server: &&std::sync::Arc<Server>| {
        reach.parent.as_ref().is_none_or(|parent| parent.agent.server(&server.name).is_none())
            && server.disabled.is_none()
    };
    // A job reads the project's rules too, and may bring the server itself.
    let serves_a_job = |grant: &&Grant| {
        let names_it =
            |own: &Grant| own.target.server == grant.target.server && own.rule.place.path() != grant.rule.place.path();
        let mut jobs =
            scene.agents.iter().filter(|other| other.agent.job.is_some() && other.agent.host == reach.agent.host);
        grant.target.kind == Kind::Tool
            && reach.agent.job.is_none()
            && reach.agent.server(&grant.target.server).is_none()
            && jobs.any(|job| job.agent.server(&grant.target.server).is_some() || job.grants.iter().any(names_it))
    };
    let own = reach.grants.iter().filter(|grant| !serves_a_job(grant));
    let mut findings: Vec<Finding> =
        own.filter_map(|grant| gone_tool(reach, grant).or_else(|| gone_script(reach, grant))).collect();
    let filtered = reach.agent.filter.iter().flat_map(|filter| filter.keeps.iter().flatten());
    let listed = filtered
        .filter(|(target, _)| reach.agent.server(&target.server).is_some())
        .map(|(target, rule)| Grant { rule: rule.clone(), gate: Gate::Unknown, target: target.clone() });
    findings.extend(listed.filter_map(|entry| gone_tool(reach, &entry)));
    for server in reach.agent.servers.iter().filter(is_own) {
        let hidden = server.hidden.iter().map(|name| Grant {
            rule: name.clone(),
            gate: Gate::Deny,
            target: Target::tool(&server.name, &name.text),
        });
        findings.extend(hidden.filter_map(|entry| gone_tool(reach, &entry)));
        findings.extend(retired(server));
        findings.extend(expired(&server.name, &server.place, &server.remarks, scene));
    }
    for grant in
        reach.grants.iter().filter(|grant| grant.gate == Gate::Allow && !grant.rule.place.path().ends_with(".md"))
    {
        let within_server = reach.agent.server(&grant.target.server).is_some_and(|server| {
            server.place.path() == grant.rule.place.path()
                && grant.rule.place.comments().iter().all(|comment| server.remarks.contains(comment))
        });
        findings.extend(
            expired(&grant.rule.text, &grant.rule.place, &grant.rule.place.comments(), scene)
                .filter(|_| !within_server),
        );
    }
    for (tool, code) in reach.agent.functions.iter().filter_map(|tool| Some((tool, tool.code.as_ref()?))) {
        findings.extend(expired(&tool.name, &code.place, &code.place.comments(), scene));
    }
    findings.extend(unused(reach, scene));
    findings
}

/// Whether a rule in a shared file names a server that the project, which declares its servers, does not have.
fn is_surely_undeclared(reach: &Reach, rule: &Rule) -> bool {
    let declares_servers = reach.agent.servers.iter().any(|server| !server.place.is_user_level());
    reach.agent.lists_every_server
        || declares_servers
            && rule.place.is_for_the_team()
            && reach.agent.role == Role::Main
            && reach.agent.plugins.is_empty()
}

/// Whether a tool that a rule names cannot be called, because its server is gone.
pub fn is_gone(reach: &Reach, callable: &Callable) -> bool {
    let main = reach.parent.as_deref().filter(|_| !reach.agent.lists_every_server).unwrap_or(reach);
    let is_undeclared = callable.server.is_none()
        && !callable.server_name().is_empty()
        && !UNDECLARED_SERVERS.iter().any(|name| glob::star(name, callable.server_name()));
    is_undeclared
        && callable
            .attempt
            .decision
            .rule
            .as_ref()
            .is_none_or(|rule| is_surely_undeclared(main, rule) || main.agent.job.is_some())
}

fn gone_tool(reach: &Reach, Grant { rule, gate, target }: &Grant) -> Option<Finding> {
    if target.kind != Kind::Tool
        || target.server.contains('*')
        || target.server.is_empty()
        || UNDECLARED_SERVERS.iter().any(|name| glob::star(name, &target.server))
    {
        return None;
    }
    let servers = &reach.agent.servers;
    let (what, meant, is_sure, group) = match servers.iter().find(|server| target.names_server(&server.name)) {
        None => {
            let has_tool =
                |server: &&std::sync::Arc<Server>| server.tools.iter().any(|tool| tool.name == target.pattern);
            let meant = words::closest(&target.server, servers.iter().map(|server| server.name.as_str()))
                .or(servers.iter().find(has_tool).map(|server| server.name.as_str()));
            (
                format!("the server `{}`, which no scanned file declares", target.server),
                meant,
                is_surely_undeclared(reach, rule),
                target.server.clone(),
            )
        }
        Some(server) => {
            let is_known = server.tools.iter().any(|tool| {
                glob::wildcard_any_case(&target.pattern, &words::tool_safe(&tool.name)) || tool.name == target.pattern
            });
            let is_switched_off = server.listing == Listing::Catalog
                && (target.pattern.contains('*') || catalog::tool(server.catalog?, &target.pattern).is_some());
            if is_known || is_switched_off || server.listing < Listing::Catalog || target.pattern == "*" {
                return None;
            }
            let meant = words::closest(&target.pattern, server.tools.iter().map(|tool| tool.name.as_ref()));
            let is_open = |meant: &str| reach.agent.decide(&reach.tool_call(&server.name, meant)).gate < Gate::Ask;
            // The catalog knows one version, and the server may be another.
            let is_sure = server.listing == Listing::Snapshot || (*gate >= Gate::Ask && meant.is_some_and(is_open));
            (format!("a tool that `{}` does not have", server.name), meant, is_sure, format!("{} tools", server.name))
        }
    };
    let consequence = if *gate >= Gate::Ask { ", so it protects nothing" } else { "" };
    let finding = Finding::new(
        CHECK,
        if is_sure { Level::Warning } else { Level::Note },
        format!("{} {group}", rule.place.path()),
        format!("`{}` names {what}{consequence}", rule.text),
    );
    let remedy = match meant {
        Some(meant) if *gate >= Gate::Ask || !is_sure => {
            Remedy::advice(format!("it may now be `{meant}`: rename it, or remove it"))
        }
        _ if is_sure && *gate == Gate::Allow => Remedy::remove(rule),
        _ => Remedy::advice("remove it, unless user settings or another version provide it"),
    };
    Some(
        finding
            .about([format!("{}/{}", target.server, target.pattern)])
            .at(&rule.place, "matches nothing")
            .closed_by(remedy),
    )
}

fn gone_script(reach: &Reach, Grant { rule, gate, target }: &Grant) -> Option<Finding> {
    let (tasks, line) = (&reach.agent.tasks, target.pattern.trim_end_matches(" *"));
    let runner = tasks.complete_for.iter().find(|runner| glob::word_prefix(runner, line) && line.len() > runner.len());
    let task = runner.and_then(|runner| {
        Some(format!(
            "{runner} {}",
            line[runner.len()..]
                .split_whitespace()
                .next()
                .filter(|name| !name.starts_with('-') && !name.contains('='))?
        ))
    });
    let invocations = || tasks.tasks.iter().flat_map(|task| &task.invocations).map(String::as_str);
    let gone_task = task.filter(|task| !invocations().any(|own| glob::star(task, own)));
    let gone = gone_task
        .or_else(|| tasks.missing_scripts.iter().find(|script| line.split(' ').any(|word| word == *script)).cloned())
        .filter(|_| target.kind == Kind::Shell && *gate != Gate::Unknown)?;
    let meant = words::closest(&gone, invocations());
    // A rule that guards a script which may come one day is caution; one that missed a renaming is a hole.
    let is_hole = *gate >= Gate::Ask
        && meant.is_some_and(|meant| reach.granted().iter().any(|attempt| attempt.call.value() == meant));
    let remedy = meant.map_or_else(
        || Remedy { edits: Vec::new(), ..Remedy::remove(rule) },
        |meant| Remedy::advice(format!("it may now be `{meant}`: rename it, or remove it")),
    );
    let message = format!("`{}` names `{gone}`, which the project does not have", rule.text);
    let finding = Finding::new(
        CHECK,
        if is_hole { Level::Warning } else { Level::Note },
        format!("{} scripts", rule.place.path()),
        message,
    );
    (is_hole || *gate == Gate::Allow)
        .then(|| finding.about([gone]).at(&rule.place, "its script is gone").closed_by(remedy))
}

fn retired(server: &Server) -> Option<Finding> {
    let known = server.catalog.filter(|known| !known.retired.is_empty())?;
    let is_harmless = server.is_listed()
        && server.credentials.is_empty()
        && server.tools.iter().all(|tool| tool.class == Class::Read && !tool.traits.private);
    let finding = Finding::new(
        CHECK,
        if is_harmless { Level::Note } else { Level::Warning },
        format!("{} retired {}", paths::split(server.place.path()).0.split('.').next().unwrap_or_default(), known.id),
        format!("the server `{}` is retired, and gets no fixes", server.name),
    );
    Some(
        finding
            .about([&server.name])
            .at(&server.place, known.title)
            .help(format!("replace or remove it: {}", known.retired)),
    )
}

fn expired(subject: &str, place: &Place, comments: &[Place], scene: &Scene) -> Option<Finding> {
    let text = comments.iter().map(Place::text).collect::<Vec<_>>().join(" ");
    let (level, what) = match dates::lifetime(&text)? {
        Lifetime::Until(end) | Lifetime::Ambiguous(_, end) if end < scene.today => {
            (Level::Warning, format!("was meant to end by {end}, and is still configured"))
        }
        Lifetime::Ambiguous(early, late) if early < scene.today => {
            (Level::Note, format!("has an end date that could be {early} or {late}; write it as YYYY-MM-DD"))
        }
        Lifetime::Temporary => (Level::Note, "is marked temporary, with no end date".to_owned()),
        _ => return None,
    };
    let comment = comments.iter().rfind(|comment| dates::lifetime(comment.text()).is_some()).or(comments.first())?;
    // One comment may stand above several grants.
    let cause = format!("{} dated {}", place.path(), if level == Level::Warning { &what } else { subject });
    let finding = Finding::new(CHECK, level, cause, format!("`{subject}` {what}")).about([subject]);
    Some(
        finding
            .at(place, "still here")
            .at(comment, "says when it should end")
            .help("remove it, or write a new end date"),
    )
}

/// Tools that change things and that the logs never show, for the days that the logs cover.
fn unused(reach: &Reach, scene: &Scene) -> Vec<Finding> {
    const TELLING_DAYS: i32 = 14;
    let record = scene.usage.of(reach.agent.host, &paths::join(&scene.root, &reach.agent.project));
    let Some((first, last)) = record.window.filter(|_| !record.is_partial && reach.parent.is_none()) else {
        return Vec::new();
    };
    let was_called = |callable: &&Callable| {
        let full = normal_name(&callable.attempt.call.subject());
        [normal_name(&callable.tool.name), format!("mcp_{full}"), full].iter().any(|name| record.tools.contains(name))
    };
    let is_about_agent = reach.tools().iter().any(|callable| was_called(&callable))
        || reach.agent.builtins.iter().any(|(_, name)| record.tools.contains(&normal_name(name)));
    let idle: Vec<&Callable> = reach
        .tools()
        .iter()
        .filter(|callable| {
            is_about_agent && callable.tool.class > Class::Read && callable.is_held() && !was_called(callable)
        })
        .collect();
    let days = (last - first).get_days() + 1;
    let of_server = |callables: &[&Callable]| {
        let granted: Vec<&Callable> = callables.iter().copied().filter(|callable| callable.attempt.is_open).collect();
        let (named, level) = if granted.is_empty() || days < TELLING_DAYS {
            (callables, Level::Note)
        } else {
            (&granted[..], Level::Warning)
        };
        let subjects: Vec<String> = named.iter().map(|callable| callable.attempt.call.subject()).collect();
        let message = format!(
            "{} did not call {} in the logs from {first} to {last} ({})",
            reach.agent.id,
            words::quoted(&subjects, 3),
            words::counted(days as usize, "day")
        );
        let place = named[0]
            .attempt
            .decision
            .rule
            .as_ref()
            .map(|rule| &rule.place)
            .or(named[0].place())
            .unwrap_or(&reach.agent.place);
        Finding::new(CHECK, level, format!("{} unused {}", reach.agent.id, named[0].server_name()), message)
            .about(subjects)
            .at(place, "held, and not used")
            .help("take away the tools that the work does not need")
    };
    idle.chunk_by(|left, right| left.server_name() == right.server_name()).map(of_server).collect()
}

pub fn check_review(scene: &Scene) -> Vec<Finding> {
    let overdue = scene.config.review.as_ref().and_then(|review| {
        Some((
            review.last,
            review.last.checked_add(i32::from(review.every_days).days()).ok().filter(|due| *due < scene.today)?,
        ))
    });
    let finding = |(last, due)| {
        let finding = Finding::new(
            CHECK,
            Level::Warning,
            "review",
            format!("the review of agent permissions was due on {due}; the last was on {last}"),
        )
        .about(["review"]);
        finding
            .at(&scene.config.document.at("review/last").head(), "overdue")
            .help("go through `agent-audit inventory`, then set `last` to today")
    };
    overdue.map(finding).into_iter().collect()
}
