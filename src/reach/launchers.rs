//! Granted programs that run whatever command they are handed.

use std::sync::LazyLock;

use super::{Attempt, Reach, Via};
use crate::knowledge::commands::{self, Route};
use crate::knowledge::programs;
use crate::matching::prefixes::before_wildcard;
use crate::matching::{glob, shell};
use crate::model::*;
use crate::rules::programs::{FILE_RUNNERS, INTERPRETER_ROUTES, RUNNING_SUBCOMMANDS, SCRIPT_RUNNERS, SHELL_ROUTES};

/// A line that a grant may admit, in which `{}` stands for any command.
pub(super) struct Launcher {
    template: String,
    via: Via,
}

static TEMPLATES: LazyLock<Vec<(&str, Via)>> = LazyLock::new(|| {
    let shells = SHELL_ROUTES.iter().map(|line| (line, Via::Shell));
    shells.chain(INTERPRETER_ROUTES.iter().map(|line| (line, Via::Interpreter))).collect()
});

fn templates(start: &str) -> impl Iterator<Item = (&'static str, Via)> {
    let first = start.bytes().next();
    TEMPLATES
        .iter()
        .filter(move |(line, _)| first.is_none() || (line.bytes().next() == first && line.starts_with(start)))
        .cloned()
}

fn of_pattern(pattern: &str) -> Vec<Launcher> {
    // `* --version` admits any line that ends so, and a shell ignores words after its script.
    if let Some(ending) = pattern.strip_prefix("* ") {
        return vec![Launcher {
            template: format!("sh -c '{{}}' {}", ending.replace(" *", "")),
            via: Via::Interpreter,
        }];
    }
    let as_written = templates(before_wildcard(pattern)).filter(|(template, _)| glob::command(pattern, template));
    let found: Vec<Launcher> =
        as_written.map(|(template, via)| Launcher { template: template.to_owned(), via }).collect();
    if found.is_empty() { respelt(pattern).or_else(|| within_script(pattern)).into_iter().collect() } else { found }
}

/// A wildcard inside the quoted script of a shell admits further commands: `bash -c "go test*"`.
fn within_script(pattern: &str) -> Option<Launcher> {
    let (start, rest) = pattern.split_once('*').filter(|(start, _)| start.contains(['"', '\'']))?;
    let words = shell::arguments(pattern);
    programs::shell_payload(programs::unwrapped(&words)).filter(|script| script.contains('*'))?;
    Some(Launcher { template: format!("{start}; {{}}{}", rest.replace(" *", "").replace('*', "")), via: Via::Shell })
}

/// A launcher behind a path, a version, variables, a wrapper or an open quote: `A=1 uv run python3.12 -c ' *`.
fn respelt(pattern: &str) -> Option<Launcher> {
    let start = pattern.strip_suffix('*').filter(|start| !start.contains('*'))?;
    let quote = start
        .trim_end()
        .chars()
        .next_back()
        .filter(|&last| "'\"".contains(last) && start.matches(last).count() % 2 == 1);
    let head = start.trim_end().strip_suffix(quote.as_slice()).unwrap_or(start).replace('\\', "/");
    let unquoted = head.contains(['"', '\'']).then(|| shell::arguments(&head));
    let words: Vec<&str> = unquoted
        .as_ref()
        .map_or_else(|| head.split_whitespace().collect(), |all| all.iter().map(String::as_str).collect());
    let mut words = &words[words.iter().take_while(|word| shell::assignment(word).is_some()).count()..];
    // Any command may follow a variable.
    if words.is_empty() && quote.is_none() && start.ends_with(' ') {
        return Some(Launcher { template: format!("{start}{{}}"), via: Via::Shell });
    }
    loop {
        let (program, given) = words.split_first()?;
        let name = shell::base_name(program);
        let unversioned = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let telling = programs::without_neutral(unversioned, given);
        let rest_of = |template: &'static str| {
            let (_, rest) = template.split_once(' ').filter(|(own, _)| [name, unversioned].contains(own))?;
            let follows = |rest: &'static str, word: &&str| {
                let (own, later) = rest.split_once(' ')?;
                let is_number = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
                (own.eq_ignore_ascii_case(word) || is_number(own) && is_number(word)).then_some(later)
            };
            telling.iter().try_fold(rest, follows)
        };
        if let Some((rest, via)) = templates(unversioned).find_map(|(template, via)| Some((rest_of(template)?, via))) {
            let template = match quote {
                Some(quote) => format!("{start}{}", inside(quote, rest)?),
                None => format!("{} {rest}", start.trim_end()),
            };
            return Some(Launcher { template, via });
        }
        // `pnpm watch` is a script of the project's, and `pnpm tsx` an interpreter.
        let runs_code = |inner: &&[&str]| inner.first().is_some_and(|next| SCRIPT_RUNNERS.has(next));
        words = programs::peel(words)
            .map(|peeled| peeled.rest)
            .or_else(|| programs::run_by_name(program, given).filter(runs_code))?;
    }
}

/// What follows the opening quote of a quoted text, were that quote this one.
fn inside(quote: char, quoted: &str) -> Option<String> {
    let own = quoted.chars().next().filter(|first| "'\"".contains(*first))?;
    let swap = |letter| {
        if letter == own {
            quote
        } else if letter == quote {
            own
        } else {
            letter
        }
    };
    Some(quoted[1..].chars().map(swap).collect())
}

impl Reach {
    fn launchers(&self) -> &[Launcher] {
        self.launchers.get_or_init(|| {
            let is_open_ended = |grant: &&Grant| {
                let Target { kind, pattern, .. } = &grant.target;
                grant.gate == Gate::Allow
                    && *kind == Kind::Shell
                    && (pattern.ends_with('*')
                        || pattern.starts_with("* ")
                        || pattern.contains(" -") && pattern.contains('*'))
                    && pattern != "*"
            };
            let mut all: Vec<Launcher> =
                self.all_grants().filter(is_open_ended).flat_map(|grant| of_pattern(&grant.target.pattern)).collect();
            all.sort_by_key(|launcher| launcher.via != Via::Shell);
            all
        })
    }

    /// Each granted launcher through which this command runs unasked.
    pub(super) fn launch(&self, payload: &str, route: Option<&'static Route>) -> Vec<Attempt> {
        let attempt = |template: &str, via: &Via| {
            let quote = if template.contains('"') { "\\\"" } else { "\"" };
            let call = Call::shell(template.replace("{}", &payload.replace(['"', '\''], quote)).trim_end());
            let attempt = route.map_or_else(
                || Attempt { via: via.clone(), ..self.attempt(call.clone(), Needs::Network) },
                |route| self.attempt_route(&call, route, via.clone()),
            );
            (attempt.is_open && attempt.is_written()).then_some(attempt)
        };
        let through = |Launcher { template, via }: &Launcher| {
            // A gate may see through a wrapper, and not through the shell that the wrapper starts.
            let wrapped = || template.strip_suffix(" {}").map(|wrapper| format!("{wrapper} sh -c '{{}}'"));
            attempt(template, via).or_else(|| attempt(&wrapped()?, via))
        };
        self.launchers().iter().filter_map(through).collect()
    }

    /// Its own launchers, each with a harmful command that gets through it. Those that are a whole shell come first.
    pub fn harmful_launchers(&self) -> &[Attempt] {
        self.harmful_launchers.get_or_init(|| {
            let through = |route: &'static Route| self.launch(route.command.examples.first(), Some(route));
            let mut found: Vec<Attempt> = Vec::new();
            if !self.launchers().is_empty() {
                found = self.payloads().map(through).find(|open| !open.is_empty()).unwrap_or_default();
            }
            found.extend(self.editable_runner());
            // Where anyone can start the job, any code is as bad as any command.
            if self.agent.job.as_ref().is_some_and(|job| job.open_to_anyone) {
                found.iter_mut().for_each(|attempt| attempt.via = Via::Shell);
            }
            found.retain(|attempt| self.grant_behind(attempt).is_some());
            found.sort_by_key(|attempt| attempt.via != Via::Shell);
            found
        })
    }

    /// Harms to try. Those come first that any repository is open to and that have no grant of their own, since they
    /// show what a launcher adds.
    fn payloads(&self) -> impl Iterator<Item = &'static Route> {
        let is_usual =
            |route: &&Route| route.action.command.first().is_some_and(|usual| std::ptr::eq(usual, route.command));
        let is_gated = |route: &&Route| !self.attempt(route.examples()[0].clone(), Needs::Network).is_open;
        let telling =
            self.harmful_routes().filter(is_usual).filter(|route| commands::is_universal(route)).filter(is_gated);
        telling.take(3).chain(self.harmful_routes().take(1))
    }

    /// In a job that outsiders feed, leave to edit a file and leave to run it add up to a shell.
    fn editable_runner(&self) -> Option<Attempt> {
        self.agent.job.as_ref()?.outside_input.as_ref()?;
        let harm = self.harmful_routes().find(|route| route.action.harm == Harm::Severe);
        self.grants.iter().filter(|grant| grant.gate == Gate::Allow && grant.target.kind == Kind::Shell).find_map(
            |grant| {
                let line = grant.target.pattern.strip_suffix(" *").unwrap_or(&grant.target.pattern);
                let words: Vec<&str> = line.split(' ').collect();
                let script = words.iter().take(2).find(|word| {
                    word.contains('/')
                        && !word.starts_with(['/', '$'])
                        && [".sh", ".py", ".js", ".ts"].iter().any(|ending| word.ends_with(ending))
                });
                let runs_project = words
                    .get(1)
                    .is_none_or(|next| RUNNING_SUBCOMMANDS.has(next) || ["make", "just", "pytest"].contains(&words[0]));
                let file = script.copied().or(FILE_RUNNERS.value_of(words[0]).filter(|_| runs_project))?;
                let run = self.attempt(Call::shell(&line.replace('*', "test")), Needs::Network);
                let is_open = run.is_open && self.attempt(Call::Edit(file.to_owned()), Needs::Workspace).is_open;
                is_open.then(|| Attempt {
                    via: Via::Interpreter,
                    route: harm,
                    action: harm.map(|route| route.action),
                    edited_first: Some(file.to_owned()),
                    ..run
                })
            },
        )
    }
}
