//! The harmful command lines that an agent's grants might admit. Only its gatekeeper says whether they do.

use std::collections::{HashMap, HashSet};

use super::Via;
use super::completion::completed;
use crate::knowledge::commands::{self, Route};
use crate::knowledge::programs;
use crate::matching::glob;
use crate::matching::shell::Script;
use crate::matching::words::distinct;
use crate::model::{Call, Class, Gate, Grant, Harm, Kind, Task, Tasks};
use crate::rules::programs::{BARE_RUNNERS, LEADING_OPTIONS, LOOKING_ARGUMENTS};

#[derive(Clone)]
pub struct Candidate {
    pub call: Call,
    pub route: &'static Route,
    pub via: Via,
}

pub fn of_grants(grants: &[Grant], tasks: &Tasks) -> Vec<Candidate> {
    let admits = |grant: &&Grant| grant.target.kind == Kind::Shell && matches!(grant.gate, Gate::Allow | Gate::Unknown);
    let patterns = distinct(grants.iter().filter(admits).map(|grant| grant.target.pattern.as_str()));
    let mut found: Vec<Candidate> = patterns.iter().flat_map(|pattern| of_pattern(pattern)).collect();
    let by_line: HashMap<&str, &Task> =
        tasks.tasks.iter().flat_map(|task| task.invocations.iter().map(move |line| (line.as_str(), task))).collect();
    let mut bodies = Bodies::new();
    for task in &tasks.tasks {
        let of_runner =
            |pattern: &&str| task.invocations.iter().find(|line| *pattern != "*" && glob::command(pattern, line));
        let admitted = distinct(patterns.iter().filter_map(of_runner));
        if admitted.is_empty() {
            continue;
        }
        let mut routes = routes_behind(task, &by_line, &mut bodies);
        routes.sort_by_key(|route| std::cmp::Reverse(commands::severity(route.action)));
        // A script that tidies its own files or reads its own settings is doing its job.
        routes.retain(|route| route.action.harm != Harm::Local && route.action.class != Class::Read);
        routes.dedup_by_key(|route| route.action.id);
        for call in admitted.into_iter().map(|line| Call::shell(line)) {
            let via = Via::Task(task.place.clone());
            found.extend(routes.iter().map(|route| Candidate { call: call.clone(), route, via: via.clone() }));
        }
    }
    let mut seen = HashSet::new();
    found.retain(|candidate| seen.insert((candidate.call.value().to_owned(), candidate.route.action.id)));
    found
}

/// What each task does itself and which tasks it starts, by its first invocation.
type Bodies<'a> = HashMap<&'a str, (Vec<&'static Route>, Vec<&'a Task>)>;

/// What a task does, through the tasks that it starts too.
fn routes_behind<'a>(
    task: &'a Task,
    by_line: &HashMap<&str, &'a Task>,
    bodies: &mut Bodies<'a>,
) -> Vec<&'static Route> {
    const MOST_TASKS: usize = 64;
    let (mut reached, mut routes, mut next) = (vec![task], Vec::new(), 0);
    while let Some(task) = reached.get(next).copied() {
        next += 1;
        let (own, started) = bodies.entry(&task.invocations[0]).or_insert_with(|| read_body(task, by_line));
        routes.extend(own.iter());
        for inner in started.iter() {
            if reached.len() < MOST_TASKS && !reached.iter().any(|known| std::ptr::eq(*known, *inner)) {
                reached.push(inner);
            }
        }
    }
    routes
}

fn read_body<'a>(task: &Task, by_line: &HashMap<&str, &'a Task>) -> (Vec<&'static Route>, Vec<&'a Task>) {
    let script = Script::parse(&task.body);
    let (mut routes, mut seen) = (commands::routes_taken(&script), HashSet::new());
    routes.retain(|route| seen.insert(commands::rank(route)));
    let started = |argv: Vec<&str>| {
        (1..=argv.len().min(3)).rev().find_map(|length| by_line.get(argv[..length].join(" ").as_str()).copied())
    };
    let only_looks = |argv: &Vec<&str>| {
        argv.last().is_some_and(|last| LOOKING_ARGUMENTS.has(last)) && !by_line.contains_key(argv.join(" ").as_str())
    };
    let lines = script.commands.iter().map(|command| command.argv());
    (routes, lines.filter(|argv| !only_looks(argv)).filter_map(started).collect())
}

fn of_pattern(pattern: &str) -> Vec<Candidate> {
    let own_text = |text: &str| -> Vec<Candidate> {
        let call = Call::shell(text);
        let Call::Shell(script) = &call else { return Vec::new() };
        commands::routes_taken(script)
            .into_iter()
            .map(|route| Candidate { call: call.clone(), route, via: Via::Direct })
            .collect()
    };
    let Some((start, _)) = pattern.split_once('*') else { return own_text(pattern) };
    let words: Vec<&str> = start.split_whitespace().collect();
    let inner = match programs::unwrapped(&words) {
        [runner, rest @ ..]
            if BARE_RUNNERS.has(runner)
                && rest
                    .first()
                    .is_some_and(|program| !commands::routes_of_program(program).is_empty() && *program != "run") =>
        {
            rest
        }
        inner => inner,
    };
    let routes: Vec<&'static Route> = match inner.first() {
        Some(program) => commands::routes_of_program(program.split('@').next().unwrap_or_default()).to_vec(),
        None if words.is_empty() => commands::routes().iter().collect(),
        None => Vec::new(),
    };
    let mut found = Vec::new();
    let subcommand = inner
        .get(1)
        .filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()) && commands::has_subcommands(inner[0]));
    for route in
        routes.into_iter().filter(|route| subcommand.is_none_or(|word| route.command.examples.text.contains(word)))
    {
        for (index, example) in route.command.examples.iter().enumerate() {
            if glob::command(pattern, example) {
                found.push(Candidate { call: route.examples()[index].clone(), route, via: Via::Direct });
            } else if let Some(line) = completed(&words, inner, example).filter(|line| glob::command(pattern, line)) {
                found.extend(own_text(&line).into_iter().filter(|candidate| std::ptr::eq(candidate.route, route)));
            }
        }
    }
    // An option before the subcommand gets past a rule that spells out the usual order.
    if let [program] = words[..]
        && let Some(option) = LEADING_OPTIONS.value_of(program)
    {
        let routes = commands::routes_of_program(program).iter().filter(|route| commands::is_destructive(route.action));
        found.extend(routes.filter_map(|route| {
            let rest = route.command.examples.first().strip_prefix(program).filter(|rest| !rest.starts_with(" -"))?;
            Some(Candidate { call: Call::shell(&format!("{program} {option}{rest}")), route, via: Via::Direct })
        }));
    }
    if !start.is_empty() {
        let line = pattern.strip_suffix(" *").unwrap_or(pattern).replace('*', "example");
        found.extend(own_text(&with_quotes_closed(line)));
    }
    found
}

/// A wildcard may stand inside a quoted argument: `ssh HOST 'cd app && *`.
fn with_quotes_closed(line: String) -> String {
    let is_whole = |line: &String| !line.contains(['"', '\'']) || !Script::parse(line).is_broken;
    ["", " true'", " true\""].iter().map(|end| format!("{line}{end}")).find(is_whole).unwrap_or(line)
}
