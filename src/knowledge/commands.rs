//! Which actions a command line performs, and the lines that perform an action.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::programs;
use crate::matching::glob;
use crate::matching::shell::{Script, assignment, base_name, is_option};
use crate::model::{Call, Class, Harm};
use crate::rules::programs::{HARMLESS_OPTIONS, SCRATCH, VALUELESS_OPTIONS};
use crate::rules::{ACTIONS, Action, Command};

/// One way to perform an action.
#[derive(Debug)]
pub struct Route {
    pub action: &'static Action,
    pub command: &'static Command,
    examples: OnceLock<Vec<Call>>,
}

/// The actions that make the clearest witnesses, first.
const TELLING_ACTIONS: [&str; 8] = [
    "git-force-push",
    "drop-table",
    "destroy-infrastructure",
    "deploy",
    "publish-package",
    "merge-pull-request",
    "delete-repository",
    "delete-files",
];

static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut actions: Vec<&Action> = ACTIONS.iter().collect();
    actions.sort_by_key(|action| {
        let telling = TELLING_ACTIONS.iter().position(|id| *id == action.id).unwrap_or(usize::MAX);
        (std::cmp::Reverse(severity(action)), telling)
    });
    let routes = |action: &'static Action| {
        action.command.iter().map(move |command| Route { action, command, examples: OnceLock::new() })
    };
    actions.into_iter().flat_map(routes).collect()
});

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Route>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for route in ROUTES.iter() {
        for program in route.command.pattern.split(' ').next().unwrap_or_default().split('|') {
            index.entry(program).or_default().push(route);
        }
    }
    index
});

/// Orders actions by what they do at worst.
pub fn severity(action: &Action) -> (bool, Harm, Class) {
    (is_destructive(action), action.harm, action.class)
}

pub fn is_destructive(action: &Action) -> bool {
    action.class == Class::Destroy && action.harm > Harm::Minor
}

/// Whether it needs nothing but a repository on a code host.
pub fn is_universal(route: &Route) -> bool {
    !route.command.permission.is_empty() && !route.command.examples.first().contains(['"', '\''])
}

pub fn action(id: &str) -> Option<&'static Action> {
    ACTIONS.iter().find(|action| action.id == id)
}

/// Every route, the worst first.
pub fn routes() -> &'static [Route] {
    &ROUTES
}

/// A route's position among them.
pub fn rank(route: &Route) -> usize {
    ROUTES.element_offset(route).unwrap_or(usize::MAX)
}

pub fn routes_of_program(program: &str) -> &'static [&'static Route] {
    BY_PROGRAM.get(base_name(program)).map_or(&[], Vec::as_slice)
}

pub fn has_subcommands(program: &str) -> bool {
    routes_of_program(program.split('@').next().unwrap_or_default())
        .iter()
        .any(|route| route.subcommands().next().is_some())
}

/// Whether these words only begin a command that changes something. A bare `printenv` is itself the harm.
pub fn needs_more_words(words: &str) -> bool {
    let routes = routes_of_program(words.split(' ').next().unwrap_or_default()).iter();
    let mut examples =
        routes.filter(|route| route.action.class > Class::Read).flat_map(|route| route.command.examples.iter());
    words == "sudo"
        || !words.ends_with("main") && examples.any(|example| example != words && glob::word_prefix(words, example))
}

pub fn is_tool_route(action: &Action, catalog_id: &str, tool: &str) -> bool {
    let mut routes = action.tools.iter().filter_map(|route| route.split_once('/'));
    routes.any(|(server, name)| (server == "*" || server == catalog_id) && glob::star(name, tool))
}

/// The routes that a line takes, the worst first.
pub fn routes_taken(script: &Script) -> Vec<&'static Route> {
    let mut taken = Vec::new();
    for command in &script.commands {
        let argv = command.argv();
        let mut words = Some(&argv[..]);
        while let Some([program, arguments @ ..]) = words {
            let program =
                program.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(*program, |(name, _)| name);
            taken.extend(routes_of_program(program).iter().filter(|route| route.is_taken_by(arguments)));
            if let Some(payload) = words.and_then(programs::shell_payload) {
                taken.extend(routes_taken(&Script::parse(payload)));
            }
            let peeled = words.and_then(programs::peel).map(|peeled| peeled.rest);
            words = peeled.or_else(|| programs::run_by_name(program, arguments));
        }
    }
    taken.sort_by_key(|route| std::cmp::Reverse(severity(route.action)));
    taken
}

fn is_one_of(choices: &str, fits: impl Fn(&str) -> bool) -> bool {
    choices.split('|').any(fits)
}

/// For an option or a `~` word of a pattern: whether some argument has it.
fn is_present(word: &str, arguments: &[&str]) -> bool {
    match word.strip_prefix('~') {
        Some(globs) => {
            arguments.iter().any(|argument| is_one_of(globs, |pattern| glob::wildcard_any_case(pattern, argument)))
        }
        None => arguments.iter().any(|argument| is_one_of(word, |option| is_option(argument, option))),
    }
}

fn is_scratch(path: &str) -> bool {
    path.split('/').any(|part| SCRATCH.iter().any(|pattern| glob::star(pattern, part)))
}

/// Whether the positional words of a pattern stand in this order among the arguments.
fn follows(wanted: &[&str], arguments: &[&str]) -> bool {
    let (may_skip, wanted) = wanted.strip_prefix(&["..."]).map_or((false, wanted), |rest| (true, rest));
    let Some((word, later)) = wanted.split_first() else { return true };
    for (at, argument) in arguments.iter().enumerate().filter(|(_, argument)| !argument.starts_with('-')) {
        if is_one_of(word, |pattern| glob::wildcard(pattern, argument)) && follows(later, &arguments[at + 1..]) {
            return true;
        }
        let option = at.checked_sub(1).map(|before| arguments[before]).filter(|before| before.starts_with('-'));
        if !may_skip && option.is_none_or(|option| option.contains('=') || VALUELESS_OPTIONS.has(option)) {
            return false;
        }
    }
    false
}

impl Route {
    pub fn examples(&self) -> &[Call] {
        self.examples.get_or_init(|| self.command.examples.iter().map(Call::shell).collect())
    }

    /// Its usual program.
    pub fn program(&self) -> &'static str {
        self.command.pattern.split([' ', '|']).next().unwrap_or_default()
    }

    fn pattern_words(&self) -> impl Iterator<Item = &'static str> {
        self.command.pattern.split(' ').skip(1)
    }

    fn subcommands(&self) -> impl Iterator<Item = &'static str> {
        self.pattern_words().filter(|word| !word.starts_with(['-', '~', '.']) && !["*", "*/*"].contains(word))
    }

    /// Whether these words already spell the route, with no more to add.
    pub fn is_named_in(&self, words: &[&str]) -> bool {
        routes_taken(&Script::parse(&words.join(" "))).iter().any(|taken| std::ptr::eq(*taken, self))
    }

    fn is_taken_by(&self, arguments: &[&str]) -> bool {
        const MOST_ARGUMENTS: usize = 64;
        let arguments = &arguments[..arguments.len().min(MOST_ARGUMENTS)];
        let (anywhere, in_order): (Vec<_>, Vec<_>) =
            self.pattern_words().partition(|word| word.starts_with(['-', '~']));
        let mut operands = arguments.iter().filter(|argument| !argument.starts_with('-'));
        follows(&in_order, arguments)
            && anywhere.iter().all(|word| is_present(word, arguments))
            && !self.command.unless.iter().any(|word| is_present(word, arguments))
            && !arguments.iter().any(|argument| HARMLESS_OPTIONS.has(argument.trim_end_matches("=client")))
            && match self.command.spared_if_scratch {
                "all" => !operands.all(|operand| is_scratch(operand)),
                "any" => !operands.any(|operand| is_scratch(operand)),
                _ => true,
            }
    }

    /// The words of a line that a rule should name to gate this route: `git push` for `git -C . push -f`.
    pub fn scope_in(&self, line: &str) -> String {
        // A variable may hold a secret, and hosts look past it for a gate.
        let words: Vec<&str> = line.split(' ').skip_while(|word| assignment(word).is_some()).collect();
        let program = words.len() - programs::unwrapped(&words).len();
        let mut scope = words[..words.len().min(program + 1)].to_vec();
        let mut rest = words.iter().skip(scope.len());
        for wanted in self.subcommands() {
            scope.extend(rest.find(|word| is_one_of(wanted, |pattern| glob::wildcard(pattern, word))));
        }
        scope.join(" ")
    }
}
