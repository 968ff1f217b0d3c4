//! Which calls a hook's script visibly checks.

use super::commands;
use crate::matching::regex::LazyRegex;
use crate::matching::{glob, words};
use crate::model::Call;
use crate::rules::names::{
    BLOCKING_MARKS, IMPORT_MARKS, INPUT_READERS, STATE_READERS, TEST_WORDS, UNSET_HOOK_VARIABLES,
};

pub fn can_block(script: &str) -> bool {
    BLOCKING_MARKS.found_in(&script.to_lowercase()).is_some()
}

/// Whether a script says no, and then exits with a status that blocks nothing.
pub fn refuses_in_vain(script: &str) -> bool {
    let lower = script.to_lowercase();
    ["block", "forbidden", "not allowed", "denied"].iter().any(|word| lower.contains(word))
        && ["exit 1", "exit(1)"].iter().any(|exit| script.contains(exit))
}

/// Whether a script has no way to block but a printed `permissionDecision`.
pub fn only_prints_decision(script: &str) -> bool {
    let rest = ["deny", "ask"].iter().fold(script.to_owned(), |rest, verdict| rest.replace(verdict, ""));
    script.contains("permissionDecision") && !can_block(&rest) && !imports_logic(script)
}

pub fn imports_logic(script: &str) -> bool {
    IMPORT_MARKS.found_in(script).is_some()
}

/// Whether a script prints an approval, with no test before it.
pub fn always_approves(script: &str) -> bool {
    let code: Vec<&str> =
        script.lines().filter(|line| !line.trim_start().starts_with("# ") && !line.starts_with("#!")).collect();
    let approves = |line: &&&str| {
        words::split(line).windows(2).any(|pair| pair == ["behavior", "allow"] || pair == ["decision", "allow"])
    };
    let has_test = |line: &&str| {
        TEST_WORDS.has_any(&words::split(line)) || ["||", "[[", "[ ", "==", "=~"].iter().any(|mark| line.contains(mark))
    };
    code.iter().find(approves).is_some_and(|line| !line.contains("&&")) && !code.iter().any(has_test)
}

/// Whether a script can answer `allow`, which skips the host's own question.
pub fn can_approve(script: &str) -> bool {
    let code = script.lines().filter(|line| !["#", "//", "*"].iter().any(|mark| line.trim_start().starts_with(mark)));
    let says_allow = |line: &str| ["\"allow\"", "'allow'", "\"allow\\\""].iter().any(|word| line.contains(word));
    script.contains("permissionDecision") && code.into_iter().any(says_allow)
}

/// Whether a script's verdict also hangs on the state of the repository.
pub fn consults_state(script: &str) -> bool {
    STATE_READERS.found_in(script).is_some()
}

/// The variable in which a script looks for the call, if it never reads the call from standard input.
pub fn unset_variable(script: &str) -> Option<&str> {
    let reads_input = script.lines().any(|line| ["jq ", ". "].iter().any(|start| line.trim_start().starts_with(start)))
        || INPUT_READERS.found_in(&script.replace("exit(0", "")).is_some();
    let starts = UNSET_HOOK_VARIABLES.iter().flat_map(|start| script.match_indices(start)).map(|(at, _)| at);
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut names = starts
        .filter(|&at| !script[..at].ends_with(is_in_name))
        .filter_map(|at| script[at..].split(|letter| !is_in_name(letter)).next());
    names.find(|name| {
        !reads_input
            && !script
                .lines()
                .any(|line| line.trim_start().strip_prefix(name).is_some_and(|rest| rest.trim_start().starts_with('=')))
    })
}

/// The strings, regular expressions and `case` patterns in a script.
pub struct Patterns(Vec<Pattern>);

struct Pattern {
    text: String,
    lower: String,
    /// None for plain text.
    regex: Option<LazyRegex>,
}

impl Pattern {
    fn new(text: String) -> Self {
        let is_plain = !text.contains(|letter| r"\.+*?()|[]{}^$".contains(letter));
        Self {
            lower: text.to_ascii_lowercase(),
            regex: (!is_plain).then(|| LazyRegex::new(format!("(?i){text}"))),
            text,
        }
    }

    fn is_found_in(&self, value: &str) -> bool {
        match &self.regex {
            Some(regex) => glob::star(&self.text, value) || regex.find(value).is_some_and(|found| found.len() >= 2),
            None => value.to_ascii_lowercase().contains(&self.lower),
        }
    }
}

impl Patterns {
    pub fn of(script: &str) -> Self {
        const MOST_PATTERNS: usize = 2000;
        let is_message = |line: &str| {
            ["#", "//", "print(", "console."].iter().any(|start| line.starts_with(start))
                || (line.starts_with("echo ") && !line.contains('|'))
        };
        let mut found = Vec::new();
        for line in script.lines().map(str::trim).filter(|line| !is_message(line)) {
            for quote in ['"', '\'', '/'] {
                found.extend(
                    line.split(quote).skip(1).step_by(2).map(|text| text.trim_end_matches('\\').replace("\\\\", "\\")),
                );
            }
            found.extend(
                line.split("=~ ")
                    .skip(1)
                    .filter_map(|rest| rest.split(" ]]").next())
                    .map(|text| text.replace("\\ ", " ")),
            );
            let arms = line
                .split(" in ")
                .flat_map(|part| part.split(";;"))
                .filter_map(|arm| Some(arm.split_once(')')?.0.trim()));
            found.extend(
                arms.filter(|arm| !arm.contains('('))
                    .flat_map(|arm| arm.split('|'))
                    .map(|arm| arm.replace(['"', '\'', '\\'], "")),
            );
        }
        let patterns = found.into_iter().filter(|text| (2..500).contains(&text.len())).take(MOST_PATTERNS);
        Self(patterns.map(Pattern::new).collect())
    }

    /// Whether a command is matched only as the harmless form of it is: `git push --force` as `git push`.
    pub fn overlooks_harm(&self, call: &Call) -> bool {
        let is_destructive = |call: &Call| matches!(call, Call::Shell(script) if commands::routes_taken(script).iter().any(|route| commands::is_destructive(route.action)));
        let words = call.value().split(' ').filter(|word| !word.starts_with('-'));
        let plain = Call::shell(&words.map(|word| word.trim_start_matches(['+', ':'])).collect::<Vec<_>>().join(" "));
        is_destructive(call)
            && !is_destructive(&plain)
            && self.matching(call).all(|own| self.matching(&plain).any(|other| other == own))
    }

    /// Whether a pattern that is specific to this call matches it.
    pub fn check(&self, call: &Call) -> bool {
        self.matching(call).next().is_some()
    }

    fn matching<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a String> {
        let value = call.value();
        let all = words::split(value);
        // A script may say "git" or "main" for many reasons. It takes the program and one more of its words.
        let needed = match call {
            Call::Shell(_) if value.split(' ').nth(1).is_some_and(|next| !next.starts_with('-')) => 2,
            _ => 1,
        };
        let fitting = self.0.iter().filter(move |pattern| {
            let lower = &pattern.lower;
            let named = all.iter().filter(|word| word.len() > 1 && lower.contains(word.as_str())).count();
            let names_program = call.kind() != crate::model::Kind::Shell
                || all.first().is_some_and(|program| lower.contains(program.as_str()));
            (named >= 2
                || (named >= needed && names_program && (call.kind() == crate::model::Kind::Shell || lower.len() >= 4)))
                && pattern.is_found_in(value)
        });
        fitting.map(|pattern| &pattern.text)
    }
}
