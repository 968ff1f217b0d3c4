//! How Claude Code judges a shell line.

use std::cell::OnceCell;

use super::decide::Judge;
use super::permission::Permission;
use super::settings::Mode;
use crate::hosts::{has_listed_option, starts_with_any};
use crate::knowledge::programs;
use crate::matching::shell::{self, Command, Flow, Script, Word};
use crate::matching::{glob, paths, url};
use crate::model::{Decision, Gate, Rule, Sandbox};
use crate::rules::claude_code::*;

const LONGEST_COMMAND: usize = 10_000;

/// One command, with what the line has established before it.
pub struct Part<'a> {
    command: &'a Command,
    /// The texts that deny and ask rules are tried on.
    forms: Vec<String>,
    reads: Vec<String>,
    writes: Vec<String>,
    redirected_to: Vec<String>,
    has_unknown_variable: bool,
}

impl Judge<'_> {
    pub fn shell<'s>(&self, script: &'s Script, parts: &OnceCell<Vec<Part<'s>>>) -> Decision {
        let parts = parts.get_or_init(|| self.parts(script));
        let sandbox = self.sandbox(script);
        let auto_allows = sandbox.is_some()
            && self.mode != Mode::Auto
            && self.settings.merged.at("sandbox/autoAllowBashIfSandboxed").is_true();
        let forms: Vec<&str> =
            parts.iter().flat_map(|part| &part.forms).chain([&script.text]).map(String::as_str).collect();
        let restricts = |permission: &Permission| {
            let on_whole_tool = permission.covers(self.shell) && !(auto_allows && permission.gate == Gate::Ask);
            on_whole_tool || forms.iter().any(|form| permission.matches_command(form))
        };
        if let Some(decision) =
            Decision::strictest(self.restriction(&forms, restricts).into_iter().chain(self.denied_file(parts)))
                .or_else(|| self.safety_check(parts))
        {
            return decision;
        }
        // A command that a rule allows may be tried again outside the sandbox.
        let binding = sandbox.filter(|_| self.settings.merged.at("sandbox/allowUnsandboxedCommands").is_false());
        let whole_line = self.grant(&[&script.text], |permission| {
            permission.covers(self.shell) || (permission.is_exactly(&script.text) && parts.len() > 1)
        });
        match whole_line.or_else(|| self.each_part(script, parts)) {
            Some(decision) => decision.within(binding),
            None if auto_allows => {
                Decision::by(Gate::Allow, &Rule::of(self.settings.merged.at("sandbox/autoAllowBashIfSandboxed")))
                    .within(sandbox)
            }
            None => self.by_mode(),
        }
    }

    fn sandbox(&self, script: &Script) -> Option<Sandbox> {
        let settings = &self.settings.merged["sandbox"];
        let is_excluded = |pattern: &str| {
            script.commands.iter().any(|command| {
                glob::command(&pattern.replace(":*", " *"), &command.raw) || pattern == command.program()
            })
        };
        let uses_github = script.commands.iter().any(|command| ["git", "gh"].contains(&command.program()));
        let reaches = |domain: &str| domain == "*" || (uses_github && url::domain_matches(domain, "github.com"));
        let network =
            || settings.at("network/allowedDomains").texts().chain(settings.at("network/allow").texts()).any(reaches);
        (settings["enabled"].is_true() && !settings["excludedCommands"].texts().any(is_excluded))
            .then(|| Sandbox { network: network(), writes_workspace: true })
    }

    fn parts<'a>(&self, script: &'a Script) -> Vec<Part<'a>> {
        let folders = &self.settings.folders;
        let mut working_folder = folders.project.clone();
        let mut variables: Vec<(&str, &str)> = Vec::new();
        let mut parts = Vec::new();
        for command in &script.commands {
            variables.extend(
                command
                    .assignments
                    .iter()
                    .filter(|_| command.words.is_empty())
                    .filter_map(|word| shell::assignment(&word.text)),
            );
            let expand = |word: &Word| match word.has_variable {
                true => variables.iter().take(16).fold(word.text.clone(), |text, (name, value)| {
                    text.replacen(&format!("${{{name}}}"), value, 1).replacen(&format!("${name}"), value, 1)
                }),
                false => word.text.clone(),
            };
            let expanded: Vec<String> = command.words.iter().map(expand).collect();
            let mut forms = vec![raw_text(&command.words)];
            let mut words = &expanded[..];
            while let Some((program, arguments)) = words.split_first() {
                let normal = std::iter::once(shell::base_name(program))
                    .chain(arguments.iter().map(String::as_str))
                    .collect::<Vec<_>>()
                    .join(" ");
                forms.extend((!forms.contains(&normal)).then_some(normal));
                let Some(inner) = programs::peel(words)
                    .filter(|peeled| STRIPPED_WRAPPERS.has(peeled.wrapper) || DENIED_THROUGH.has(peeled.wrapper))
                else {
                    break;
                };
                words = inner.rest;
            }
            let resolve = |path: &str| {
                folders.absolute_from(&working_folder, &path.replace("$HOME", "~").replace("${HOME}", "~"))
            };
            let (reads, writes) = file_operands(words);
            let redirected = |flow| {
                command
                    .redirects
                    .iter()
                    .filter(move |redirect| redirect.kind == flow)
                    .map(|redirect| resolve(&redirect.target.text))
            };
            let part = Part {
                command,
                forms,
                reads: reads.into_iter().map(resolve).chain(redirected(Flow::ReadsFile)).collect(),
                writes: writes.into_iter().map(resolve).collect(),
                redirected_to: redirected(Flow::WritesFile).collect(),
                has_unknown_variable: command
                    .words
                    .iter()
                    .zip(&expanded)
                    .any(|(word, text)| word.has_variable && text.contains('$')),
            };
            if command.program() == "cd" {
                working_folder = part.reads.first().unwrap_or(&folders.home).clone();
            }
            parts.push(part);
        }
        parts
    }

    fn denied_file(&self, parts: &[Part]) -> Option<Decision> {
        let denied = |tool, path: &String| {
            self.path_rule(&self.settings.deny, tool, path).filter(|_| !path.contains(['*', '?']))
        };
        let written = || parts.iter().flat_map(|part| part.writes.iter().chain(&part.redirected_to));
        let by_read = parts.iter().flat_map(|part| &part.reads).chain(written()).find_map(|path| denied("Read", path));
        by_read
            .or_else(|| written().find_map(|path| denied("Edit", path)))
            .map(|permission| Decision::by(Gate::Deny, &permission.rule))
    }

    /// The checks that no allow rule lifts.
    fn safety_check(&self, parts: &[Part]) -> Option<Decision> {
        let folders = &self.settings.folders;
        let is_critical = |path: &String| {
            let path = path.trim_end_matches("/*");
            path.matches('/').count() <= 1 || path == folders.home || paths::below(&folders.project, path).is_some()
        };
        let removes =
            |part: &&Part| part.forms.iter().any(|form| form.starts_with("rm ") || form.starts_with("rmdir "));
        if parts.iter().filter(removes).any(|part| part.writes.iter().any(is_critical)) {
            return Some(Decision::default_of(Gate::Ask, "the host always asks before removing such a path"));
        }
        let hides_denied_removal = |part: &Part| {
            let inner = programs::shell_payload(&part.command.argv()).map(Script::parse).unwrap_or_default();
            inner.commands.iter().any(|command| {
                command.program() == "rm"
                    && self.settings.deny.fitting(&[&command.raw]).any(|deny| deny.matches_command(&command.raw))
            })
        };
        if self.mode != Mode::Bypass && parts.iter().any(hides_denied_removal) {
            return Some(Decision::default_of(Gate::Ask, "the script holds a denied `rm`"));
        }
        parts
            .iter()
            .flat_map(|part| part.writes.iter().chain(&part.redirected_to))
            .find_map(|path| self.protected_write(path))
    }

    /// An allow, if every part is approved on its own.
    fn each_part(&self, script: &Script, parts: &[Part]) -> Option<Decision> {
        let has = |program| parts.iter().any(|part| part.command.program() == program);
        let leaves_project = parts
            .iter()
            .any(|part| part.command.program() == "cd" && part.reads.first() != Some(&self.settings.folders.project));
        if script.is_broken
            || script.has_subshell
            || script.has_substitution
            || script.text.len() > LONGEST_COMMAND
            || (leaves_project && has("git"))
        {
            return self.grant(&[&script.text], |permission| permission.is_exactly(&script.text));
        }
        Decision::strictest(
            parts
                .iter()
                .filter(|part| !part.command.words.is_empty())
                .map(|part| self.part(part))
                .collect::<Option<Vec<_>>>()?,
        )
    }

    fn part(&self, part: &Part) -> Option<Decision> {
        let command = part.command;
        let in_reach = |tool, paths: &[String]| {
            paths.iter().all(|path| self.is_in_working_folders(path) || self.path_grant(tool, path).is_some())
        };
        if !in_reach("Read", &part.reads)
            || !in_reach("Edit", &part.writes)
            || !part.redirected_to.iter().all(|path| self.edit(path).gate == Gate::Allow)
        {
            return None;
        }
        let unsafe_from = command
            .assignments
            .iter()
            .position(|word| !SAFE_VARIABLES.has(word.text.split('=').next().unwrap_or_default()));
        let mut inner = command.words.len();
        let argv = command.argv();
        while let Some(peeled) = programs::peel(&argv[argv.len() - inner..]).filter(|peeled| {
            STRIPPED_WRAPPERS.has(peeled.wrapper) && (peeled.wrapper != "xargs" || peeled.options.is_empty())
        }) {
            inner = peeled.rest.len();
        }
        let stripped = Command { words: command.words[argv.len() - inner..].to_vec(), ..Command::default() };
        let texts = match unsafe_from {
            Some(from) => vec![format!("{} {}", raw_text(&command.assignments[from..]), part.forms[0])],
            None => vec![part.forms[0].clone(), raw_text(&stripped.words)],
        };
        let runs_more = (stripped.program() == "find" && FIND_ACTIONS.has_any(&argv))
            || (stripped.program() == "awk" && command.raw.contains("system("));
        if runs_more || part.has_unknown_variable || EXACT_ONLY.has(stripped.program()) {
            return self.grant(&[&command.raw], |permission| permission.is_exactly(&command.raw));
        }
        let granted = self.grant(&[&command.raw, &texts[0], &texts[texts.len() - 1]], |permission| {
            permission.is_exactly(&command.raw) || texts.iter().any(|text| permission.matches_command(text))
        });
        granted.or_else(|| match unsafe_from {
            None if is_read_only(&stripped) => {
                Some(Decision::default_of(Gate::Allow, "the host takes the command to be read-only"))
            }
            None if self.mode == Mode::AcceptEdits && EDIT_COMMANDS.has(stripped.program()) => {
                Some(self.allowed_by_mode())
            }
            _ => None,
        })
    }
}

fn raw_text(words: &[Word]) -> String {
    words.iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
}

fn is_read_only(command: &Command) -> bool {
    let bare = || {
        command
            .argv()
            .into_iter()
            .filter(|word| command.program() != "git" || !word.starts_with('-'))
            .collect::<Vec<_>>()
            .join(" ")
    };
    (starts_with_any(READ_ONLY, command) || READ_ONLY_EXACT.has(&bare()))
        && !has_listed_option(WRITING_OPTIONS, command)
}

/// The files that a known command reads, and those that it writes.
fn file_operands(words: &[String]) -> (Vec<&str>, Vec<&str>) {
    let Some((program, arguments)) = words.split_first() else { return Default::default() };
    let mut operands: Vec<&str> = arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    match shell::base_name(program) {
        "find" => {
            (arguments.iter().map(String::as_str).take_while(|word| !word.starts_with('-')).collect(), Vec::new())
        }
        "cp" => operands.pop().map(|target| (operands, vec![target])).unwrap_or_default(),
        "sed" if arguments.iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place")) => {
            (Vec::new(), operands.into_iter().skip(1).collect())
        }
        name if PATTERN_READERS.has(name) => (operands.into_iter().skip(1).collect(), Vec::new()),
        name if READERS.has(name) => (operands, Vec::new()),
        name if WRITERS.has(name) => (Vec::new(), operands),
        _ => Default::default(),
    }
}
