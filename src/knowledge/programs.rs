//! Looks through wrappers, package runners, containers and bridges to the program that really runs.

use crate::matching::glob;
use crate::matching::shell::{self, Script, base_name};
use crate::matching::url::Url;
use crate::model::Package;
use crate::rules::programs::*;

const CONTAINER_EXEC: &str = "docker exec";

/// A command line with one wrapper taken off.
pub struct Peeled<'a, S> {
    pub wrapper: &'static str,
    pub options: &'a [S],
    pub rest: &'a [S],
}

pub fn peel<S: AsRef<str>>(words: &[S]) -> Option<Peeled<'_, S>> {
    let program = base_name(words.first()?.as_ref());
    if SCRIPT_RUNNERS.has(program) && words.get(1).is_some_and(|script| SCRIPT_PROGRAMS.has(base_name(script.as_ref())))
    {
        return Some(Peeled { wrapper: "", options: &[], rest: &words[1..] });
    } else if let Some(rest) = CONTAINER_RUNNERS.has(program).then(|| in_running_container(words)).flatten() {
        return Some(Peeled { wrapper: CONTAINER_EXEC, options: &[], rest });
    }
    let fits = |wrapper: &&str| {
        let given = std::iter::once(program).chain(words[1..].iter().map(AsRef::as_ref)).map(Some).chain([None]);
        wrapper.split(' ').zip(given).all(|(wanted, given)| Some(wanted) == given)
    };
    let wrapper = WRAPPERS.led_by(program).find(fits)?;
    let after = &words[wrapper.split(' ').count()..];
    let mut skipped = 0;
    while let Some(word) = after.get(skipped).map(AsRef::as_ref) {
        let is_own = word.starts_with('-')
            || word.eq_ignore_ascii_case("/c")
            || shell::assignment(word).is_some()
            || (wrapper == "timeout" && word.starts_with(|first: char| first.is_ascii_digit()));
        if !is_own {
            break;
        }
        skipped += 1 + usize::from(WRAPPER_VALUE_OPTIONS.has(word));
    }
    let (options, rest) = after.split_at(skipped.min(after.len()));
    Some(Peeled { wrapper, options, rest })
}

/// What a package manager runs by its bare name, as in `pnpm prisma`.
pub fn run_by_name<'a, 'w>(program: &str, arguments: &'a [&'w str]) -> Option<&'a [&'w str]> {
    (BARE_RUNNERS.has(program) && !arguments.first().is_some_and(|next| BARE_RUNNERS.has(next))).then_some(arguments)
}

/// A launcher's arguments without those that have no bearing on what it runs.
pub fn without_neutral<'w>(program: &str, mut arguments: &[&'w str]) -> Vec<&'w str> {
    let neutral = NEUTRAL_ARGUMENTS.value_of(program).unwrap_or_default();
    let mut kept = Vec::new();
    while let Some(first) = arguments.first() {
        let length_of = |entry: &str| {
            let length = entry.split(' ').count();
            let mut pairs = entry.split(' ').zip(arguments.get(..length)?);
            pairs.all(|(pattern, word)| glob::wildcard_any_case(pattern, word)).then_some(length)
        };
        let skipped = neutral.split_terminator(", ").find_map(length_of);
        kept.extend(skipped.is_none().then_some(first));
        arguments = &arguments[skipped.unwrap_or(1)..];
    }
    kept
}

/// The words after every variable and wrapper.
pub fn unwrapped<S: AsRef<str>>(words: &[S]) -> &[S] {
    let mut words = &words[words.iter().take_while(|word| shell::assignment(word.as_ref()).is_some()).count()..];
    while let Some(peeled) = peel(words) {
        words = peeled.rest;
    }
    words
}

/// Where an unwrapped command names the file that it runs: after an interpreter and its options, or else first.
pub fn script_position<S: AsRef<str>>(words: &[S]) -> Option<usize> {
    if !SCRIPT_RUNNERS.has(base_name(words.first()?.as_ref())) {
        return Some(0);
    }
    (1..words.len()).find(|&at| !words[at].as_ref().starts_with('-') && words[at].as_ref() != "run")
}

/// The script in `bash -c SCRIPT`.
pub fn shell_payload<S: AsRef<str>>(words: &[S]) -> Option<&str> {
    let (program, arguments) = words.split_first()?;
    let flag = arguments
        .iter()
        .take_while(|word| word.as_ref().starts_with('-'))
        .position(|word| shell::is_option(word.as_ref(), "-c"));
    arguments.get(flag.filter(|_| SHELLS.has(base_name(program.as_ref())))? + 1).map(AsRef::as_ref)
}

/// What `ssh HOST COMMAND` or `kubectl exec POD -- COMMAND` runs over there, unless that goes on to read commands.
pub fn remote_command(line: &str) -> Option<Script> {
    let words = shell::arguments(line);
    let start = match words.iter().position(|word| base_name(word) == "ssh") {
        Some(ssh) => past_ssh_options(&words, past_ssh_options(&words, ssh + 1) + 1),
        None => words.iter().position(|word| word == "--")? + 1,
    };
    let script = Script::parse(&words.get(start..)?.join(" "));
    let takes_commands = |command: &shell::Command| {
        let argv = command.argv();
        let program = unwrapped(&argv).first().map_or("su", |program| base_name(program));
        program == "su" || [SHELLS, SCRIPT_RUNNERS, DATABASE_CLIENTS].iter().any(|list| list.has(program))
    };
    (!script.commands.is_empty() && !script.commands.iter().any(takes_commands)).then_some(script)
}

fn past_ssh_options(words: &[String], mut at: usize) -> usize {
    while let Some(option) = words.get(at).filter(|word| word.starts_with('-')) {
        at += 1 + usize::from(SSH_VALUE_OPTIONS.has(option));
    }
    at
}

/// A package or image without its version, in lower case.
pub fn package(specifier: &str) -> Package {
    let specifier = specifier.trim_start_matches("npm:").to_lowercase();
    if let Some(url) = Url::parse(&specifier) {
        let (path, revision) = url.path.split_once('@').unwrap_or((url.path, ""));
        return Package {
            name: base_name(path.trim_end_matches('/')).trim_end_matches(".git").to_owned(),
            is_pinned: !revision.is_empty(),
        };
    }
    let name_start = specifier.rfind('/').map_or(0, |slash| slash + 1);
    let end =
        specifier[name_start..].find(['@', '=', ':', '[', '>', '<', '~']).map_or(specifier.len(), |at| name_start + at);
    let version = specifier[end..].rsplit(']').next().unwrap_or_default().trim_start_matches(['@', '=', ':', 'v']);
    let is_pinned = version.starts_with(|first: char| first.is_ascii_digit()) || version.starts_with("sha256");
    Package { name: specifier[..end].to_owned(), is_pinned }
}

/// What a server's command line starts.
#[derive(Default)]
pub struct Launch {
    /// What is downloaded to run it.
    pub package: Option<Package>,
    /// The words that may name it, most telling first.
    pub names: Vec<String>,
    /// The server's own arguments.
    pub arguments: Vec<String>,
    /// The options of its wrappers and its container.
    pub outer_options: Vec<String>,
    /// The remote server behind a bridge.
    pub url: Option<String>,
    pub in_container: bool,
}

pub fn launch(command: &[&str]) -> Launch {
    let mut launch = Launch::default();
    let mut words: Vec<String> = match command {
        // Some hosts take the whole line as the command.
        [line, rest @ ..] if WRAPPERS.has(line.split(' ').next().unwrap_or_default()) => {
            shell::arguments(line).into_iter().chain(rest.iter().map(|&word| word.to_owned())).collect()
        }
        _ => command.iter().map(|&word| word.to_owned()).collect(),
    };
    loop {
        if let Some(payload) = shell_payload(&words) {
            let commands = Script::parse(payload).commands;
            launch
                .outer_options
                .extend(commands.iter().flat_map(|command| &command.assignments).map(|word| word.text.clone()));
            launch.outer_options.push(payload.to_owned());
            let exported =
                commands.iter().filter(|command| command.program() == "export").flat_map(|command| &command.words[1..]);
            launch.outer_options.extend(exported.map(|word| word.text.clone()));
            let last = commands.iter().rfind(|command| payload.trim_end().ends_with(&command.raw));
            words = last.map(|command| command.argv().into_iter().map(str::to_owned).collect()).unwrap_or_default();
        } else if let Some(Peeled { wrapper, options, rest }) = peel(&words) {
            if PACKAGE_RUNNERS.has(wrapper) {
                let named = options.windows(2).find(|pair| PACKAGE_OPTIONS.has(&pair[0])).map(|pair| &pair[1]);
                launch.package = named.or(rest.first()).map(|specifier| package(specifier));
            }
            launch.in_container |= wrapper == CONTAINER_EXEC;
            launch.outer_options.extend_from_slice(options);
            words = if let [line] = rest { shell::arguments(&line.replace('\\', "/")) } else { rest.to_vec() };
        } else {
            break;
        }
    }
    launch.settle(&words);
    launch
}

/// How many words the options of a container's command take up.
fn container_options<S: AsRef<str>>(words: &[S]) -> usize {
    let mut length = 0;
    while let Some(option) = words.get(length).map(AsRef::as_ref).filter(|word| word.starts_with('-')) {
        length += if option.contains('=') || CONTAINER_FLAGS.has(option) { 1 } else { 2 };
    }
    length
}

/// The command in `docker exec NAME COMMAND`.
fn in_running_container<S: AsRef<str>>(words: &[S]) -> Option<&[S]> {
    let at = words.iter().take(5).position(|word| word.as_ref() == "exec")?;
    words.get(at + 1 + container_options(&words[at + 1..]) + 1..)
}

impl Launch {
    fn settle(&mut self, words: &[String]) {
        let Some((program, mut arguments)) = words.split_first() else { return };
        let mut name = program.as_str();
        if CONTAINER_RUNNERS.has(base_name(program)) && arguments.first().is_some_and(|word| word == "run") {
            let image = 1 + container_options(&arguments[1..]);
            self.outer_options.extend(arguments.iter().take(image).skip(1).cloned());
            name = arguments.get(image).map_or("", String::as_str);
            (self.package, self.in_container) = (Some(package(name)), true);
            arguments = arguments.get(image + 1..).unwrap_or_default();
        } else if let Some(at) = script_position(words) {
            (name, arguments) = (&words[at], &words[at + 1..]);
        }
        self.names.extend(self.package.iter().map(|package| package.name.clone()));
        if let Some((_, installed)) = name.replace('\\', "/").rsplit_once("node_modules/") {
            let parts = if installed.starts_with(['@', '.']) { 2 } else { 1 };
            self.names.push(installed.split('/').take(parts).collect::<Vec<_>>().join("/"));
        }
        let module = package(base_name(name)).name.replace('_', "-");
        self.names.extend([package(name).name.trim_start_matches("docker.io/").to_owned(), name.to_owned()]);
        // `@other/mcp` is not the program `mcp`.
        self.names.extend((!name.starts_with('@') && !self.in_container).then_some(module));
        self.names.extend(
            arguments
                .iter()
                .scan(base_name(name).to_owned(), |words, word| {
                    *words = format!("{words} {word}");
                    Some(words.clone())
                })
                .take(3),
        );
        if self.names.iter().any(|name| PROXIES.has(name)) {
            self.url = arguments.iter().find(|word| word.starts_with("http")).cloned();
        }
        self.arguments = arguments.to_vec();
    }
}
