//! Programs that start an agent's CLI with its prompts off.

use crate::matching::shell::Script;
use crate::model::Place;
use crate::project::Project;
use crate::readers::scripts;
use crate::rules::pipelines::{BYPASS_FLAGS, COMMAND_LINE_WORDS};

pub fn read(project: &mut Project, path: &str) {
    const MOST_USES: usize = 20;
    let Some(file) = project.source(path).map(|source| source.whole()) else { return };
    for (flag, program) in BYPASS_FLAGS.pairs() {
        let is_quoted = |at: &usize| file.text()[..*at].ends_with(['"', '\'']);
        let uses: Vec<usize> =
            file.text().match_indices(flag).map(|(at, _)| at).filter(is_quoted).take(MOST_USES).collect();
        if let Some((list, arguments)) = uses.iter().find_map(|&at| argument_list(&file, at)) {
            // OpenCode takes the same flag after its `run`.
            let program = if arguments.contains(&"run") { "opencode" } else { program };
            scripts::add_started(
                project,
                &Script::parse(&format!("{program} {}", arguments.join(" "))).commands,
                &list,
            );
        } else if let Some(&at) = uses.iter().find(|&&at| is_appended(&file.text()[..at - 1])) {
            let what = format!("when {path} starts `{program}` with its prompts off");
            project.gap(&file.part(at..at + flag.len()), what, "review who can turn that on");
        }
    }
}

fn is_appended(before: &str) -> bool {
    ["push(", "append(", "["].iter().any(|opening| before.ends_with(opening))
}

/// The list literal around a flag and its plain words, if it is a command line and no list of flags to look for.
fn argument_list(file: &Place, at: usize) -> Option<(Place, Vec<&str>)> {
    const LONGEST: usize = 1000;
    let text = file.text();
    let start = text[..at].rfind(['[', ']']).filter(|&start| text[start..].starts_with('['))?;
    let end = at + text[at..].find(']').filter(|length| at + length - start < LONGEST)?;
    let is_plain = |word: &&str| !word.is_empty() && word.chars().all(|own| own.is_ascii_alphanumeric() || own == '-');
    let words: Vec<&str> = text[start..end].split(['"', '\'']).skip(1).step_by(2).filter(is_plain).collect();
    let starts_with_variable = text[start + 1..].trim_start().starts_with(char::is_alphabetic);
    (starts_with_variable || COMMAND_LINE_WORDS.has_any(&words)).then(|| (file.part(start..end), words))
}
