//! Known verbs, in any of their forms.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::tokens::{Sort, Token, continued};
use crate::rules::{Phrases, phrase_hash, policies as lexicon};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Base,
    Ing,
    Past,
    Third,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verb {
    /// The first word of its base form.
    pub word: String,
    hash: u64,
}

impl Verb {
    fn named(word: &str) -> Self {
        Self { word: word.to_owned(), hash: continued(phrase_hash::START, word) }
    }

    /// The verb that "leave it alone" and "is frozen" forbid.
    pub fn modify() -> Self {
        Self::named(lexicon::EDIT_VERBS.words.first())
    }

    pub fn unknown() -> Self {
        Self::named("?")
    }

    pub fn is(&self, list: Phrases) -> bool {
        list.has_hash(self.hash)
    }
}

static KNOWN: LazyLock<HashSet<u64>> = LazyLock::new(|| {
    let lists = lexicon::TOPIC.iter().map(|topic| topic.verbs).chain([lexicon::OTHER_VERBS, lexicon::TOOL_VERBS]);
    lists.flat_map(|list| list.hashes).copied().collect()
});

/// The verb that `tokens` starts with, if it is in one of these forms, and what follows it.
pub fn leading<'t, 'a>(tokens: &'t [Token<'a>], forms: &[Form]) -> (Option<Verb>, &'t [Token<'a>]) {
    let mut best = None;
    // Readings so far: the hash of the base words, the first of them, and the form.
    let mut readings = vec![(phrase_hash::START, String::new(), Form::Base)];
    for (index, token) in tokens.iter().take_while(|token| token.sort == Sort::Word).enumerate() {
        let bases = bases(token.text);
        let mut longer = Vec::new();
        for (hash, first, form) in &readings {
            for (base, own) in bases.iter().filter(|(_, own)| *form == Form::Base || *own == Form::Base) {
                let hash = continued(*hash, base);
                let (word, form) =
                    (if index == 0 { base } else { first }, if *own == Form::Base { *form } else { *own });
                if KNOWN.contains(&phrase_hash::whole(hash))
                    && best.as_ref().is_none_or(|(_, _, length)| *length <= index)
                {
                    best = Some((Verb { word: word.clone(), hash }, form, index + 1));
                }
                longer.extend(KNOWN.contains(&phrase_hash::opening(hash)).then(|| (hash, word.clone(), form)));
            }
        }
        readings = longer;
        if readings.is_empty() {
            break;
        }
    }
    best.filter(|(_, form, _)| forms.contains(form))
        .map_or((None, tokens), |(verb, _, length)| (Some(verb), &tokens[length..]))
}

/// The word itself, then each base form that it could be an inflection of.
fn bases(word: &str) -> Vec<(String, Form)> {
    let word = word.to_lowercase();
    let mut bases = vec![(word.clone(), Form::Base)];
    for (ending, form) in [("ing", Form::Ing), ("ed", Form::Past)] {
        if let Some(stem) = word.strip_suffix(ending).filter(|stem| stem.len() > 1 && stem.is_ascii()) {
            let (head, last) = stem.split_at(stem.len() - 1);
            bases.extend([(stem.to_owned(), form), (format!("{stem}e"), form)]);
            bases.extend(head.ends_with(last).then(|| (head.to_owned(), form)));
            bases.extend((last == "i").then(|| (format!("{head}y"), form)));
        }
    }
    bases.extend(["s", "es"].iter().filter_map(|ending| Some((word.strip_suffix(ending)?.to_owned(), Form::Third))));
    let irregular = lexicon::PARTICIPLES.words.iter().find_map(|pair| pair.strip_prefix(&word)?.strip_prefix(' '));
    bases.extend(irregular.map(|base| (base.to_owned(), Form::Past)));
    bases
}
