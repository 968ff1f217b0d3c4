//! Carries a grant's own words on to a harmful command, after the model of a route's example.

use crate::knowledge::{commands, programs};
use crate::matching::shell::base_name;
use crate::rules::programs::{RUNNING_SUBCOMMANDS, VALUELESS_OPTIONS};

/// `granted` ends with `inner`, the real program and its arguments. None if they make it another command.
pub fn completed(granted: &[&str], inner: &[&str], example: &str) -> Option<String> {
    let (program, given) = inner.split_first()?;
    let words: Vec<&str> = example.split(' ').collect();
    let (own, model) = programs::unwrapped(&words).split_first()?;
    let mut model = model.to_vec();
    // The built-in commands of `cmd` exist in no other shell.
    if !base_name(program).starts_with(base_name(own))
        || (words[0] == "cmd" && base_name(granted[0]) != "cmd")
        || given.iter().any(|word| *word == "--version" || word.ends_with(':'))
    {
        return None;
    }
    let operands = operands(given);
    if commands::has_subcommands(base_name(program)) {
        // `vercel ls` is not `vercel --prod`, and `git push` cannot go on to `git -C . push`.
        let is_word = |word: &&str| {
            word.starts_with(char::is_lowercase)
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-:".contains(&byte))
        };
        let subcommands: Vec<&str> = operands.into_iter().filter(is_word).collect();
        let starts_alike = subcommands.first().is_none_or(|first| model.first() == Some(first));
        if !starts_alike || !subcommands.iter().all(|word| model.contains(word)) {
            return None;
        }
    } else if !operands.is_empty() && model.len() > 1 && !model[0].starts_with('-') {
        // The grant names its own host, database or file.
        model.remove(0);
    }
    let needs_value = given.last().is_some_and(|last| takes_value(last) && !model.contains(last))
        && !model.first().is_some_and(|first| given.contains(first) || first.starts_with('-'));
    let lacking = model.into_iter().filter(|word| !given.contains(word));
    let rest: Vec<&str> = needs_value.then_some("shop").into_iter().chain(lacking).collect();
    Some([granted, &rest].concat().join(" ").trim_end().to_owned())
}

fn takes_value(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=') && !VALUELESS_OPTIONS.has(word)
}

/// The words that are neither an option nor an option's value.
fn operands<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let is_operand = |(at, word): &(usize, &&str)| {
        !word.starts_with('-') && (*at == 0 || !takes_value(words[at - 1]) || RUNNING_SUBCOMMANDS.has(word))
    };
    words.iter().enumerate().filter(is_operand).map(|(_, word)| *word).collect()
}
