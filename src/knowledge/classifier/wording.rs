//! The verb and object in a tool's name or description, and what they mean.

use crate::model::Class;
use crate::rules::{Words, tools as lexicon};

/// Drops a plural or third-person ending.
pub fn stem(word: &str) -> String {
    if let Some(root) = word.strip_suffix("ies").filter(|_| word.len() > 4) {
        return format!("{root}y");
    }
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let dropped = match () {
        () if ends_in(&["sses", "shes", "ches", "xes"]) => 2,
        () => usize::from(word.len() > 3 && word.ends_with('s') && !ends_in(&["ss", "us", "is"])),
    };
    word[..word.len() - dropped].to_owned()
}

fn is_entry(words: &[String], list: Words) -> bool {
    let stems: Vec<String> = words.iter().map(|word| stem(word)).collect();
    list.has(&words.join(" ")) || (stems != words && list.has(&stems.join(" ")))
}

/// The first entry of the list among the words, plurals included.
pub fn find(words: &[String], list: Words) -> Option<String> {
    let phrases =
        (0..words.len()).flat_map(|start| (start + 1..=words.len().min(start + 4)).map(move |end| &words[start..end]));
    let first_letters = |phrase: &&[String]| list.text.contains(phrase[0].get(..3).unwrap_or(&phrase[0]));
    phrases.filter(first_letters).find(|phrase| is_entry(phrase, list)).map(|phrase| phrase.join(" "))
}

/// The entry of the list that the words end with.
pub fn ending(words: &[String], list: Words) -> Option<String> {
    (words.len().saturating_sub(4)..words.len())
        .map(|start| &words[start..])
        .find(|end| is_entry(end, list))
        .map(|end| end.join(" "))
}

pub fn is_verb(words: &[String], at: usize, lenient: bool) -> bool {
    use lexicon::*;
    let word = &words[at];
    let in_compound = |start: usize| find(&words[start..words.len().min(start + 2)], COMPOUND_NOUNS).is_some();
    [DELETE_VERBS, DESTROY_VERBS, MONEY_VERBS, RUN_VERBS, READ_VERBS, WRITE_VERBS].iter().any(|verbs| verbs.has(word))
        && (lenient || at == 0 || !MERE_NOUNS.has(word))
        && !in_compound(at.saturating_sub(1))
        && !in_compound(at)
}

/// A verb that is hardly ever a noun.
fn is_firm(verb: &str) -> bool {
    !verb.is_empty() && !lexicon::NOUN_LIKE_VERBS.has(verb) && !lexicon::MERE_NOUNS.has(verb)
}

#[derive(Default)]
pub struct Deed {
    /// Empty if there is none.
    pub verb: String,
    pub thing: Vec<String>,
    /// Every word after the verb.
    pub rest: Vec<String>,
}

impl Deed {
    /// The verb at `at` and its object: the words up to a preposition, or else those before the verb.
    pub fn at(words: &[String], at: usize) -> Self {
        let rest = &words[at + 1..];
        let direct = rest.iter().take_while(|word| !lexicon::PREPOSITIONS.has(word));
        let direct: Vec<String> = direct.filter(|word| !lexicon::FILLER_WORDS.has(word)).cloned().collect();
        let thing = [&direct, &words[..at], rest].into_iter().find(|thing| !thing.is_empty()).unwrap_or_default();
        Self { verb: words[at].clone(), thing: thing.to_vec(), rest: rest.to_vec() }
    }

    /// The first firm verb, or else the first noun-like one. Only a grave verb outranks an opening `list` or `search`.
    pub fn of_name(name: &[String]) -> Self {
        if name.first().is_some_and(|first| lexicon::PROPOSING_VERBS.has(first)) {
            return Self::at(name, 0);
        }
        let mut verbs: Vec<usize> = (0..name.len()).filter(|&at| is_verb(name, at, false)).collect();
        if verbs.is_empty() {
            verbs.extend((0..name.len().saturating_sub(1)).filter(|&at| is_verb(name, at, true)));
        }
        let Some(&first) = verbs.first() else {
            return Self { thing: name.to_vec(), rest: name.to_vec(), ..Self::default() };
        };
        let outranks = |at: usize| {
            let lists = [lexicon::DELETE_VERBS, lexicon::SETTING_VERBS, lexicon::RUN_VERBS];
            at == first || !lexicon::READ_VERBS.has(&name[first]) || lists.iter().any(|verbs| verbs.has(&name[at]))
        };
        let firm = verbs
            .into_iter()
            .find(|&at| is_firm(&name[at]) && !lexicon::PREPOSITIONS.has_any(&name[first..at]) && outranks(at));
        Self::at(name, firm.unwrap_or(first))
    }

    pub fn of_sentence(sentence: &[String]) -> Self {
        let stems: Vec<String> = sentence.iter().map(|word| stem(word)).collect();
        let verb =
            (0..stems.len().min(6)).find(|&at| is_verb(&stems, at, false) && !lexicon::FILLER_WORDS.has(&stems[at]));
        verb.map_or_else(Self::default, |at| Self::at(&stems, at))
    }

    pub fn is(&self, verbs: Words) -> bool {
        verbs.has(&self.verb)
    }

    pub fn is_firm(&self) -> bool {
        is_firm(&self.verb)
    }

    pub fn is_grave(&self) -> bool {
        self.is(lexicon::DELETE_VERBS) || self.is(lexicon::DESTROY_VERBS) || self.is(lexicon::MONEY_VERBS)
    }

    /// The verb with the head of its object.
    pub fn pair(&self) -> Vec<String> {
        std::iter::once(&self.verb).chain(self.thing.last()).cloned().collect()
    }

    /// The class, with words that complete "its name ...".
    pub fn judge(&self) -> Option<(Class, String)> {
        use lexicon::*;
        let (verb, thing) = (&self.verb, &self.thing);
        if verb.is_empty() {
            return None;
        }
        let pairs = [
            (READ_PAIRS, Class::Read),
            (WRITE_PAIRS, Class::Write),
            (DESTROY_PAIRS, Class::Destroy),
            (MONEY_PAIRS, Class::Destroy),
        ];
        if let Some((_, class)) = pairs.iter().find(|(list, _)| find(&self.pair(), *list).is_some()) {
            return Some((*class, format!("says '{}'", self.pair().join(" "))));
        }
        let light = ending(thing, TRIVIAL_THINGS)
            .or_else(|| ending(thing, DETACHABLE_THINGS).filter(|_| self.is(DETACH_VERBS)));
        let opening: Vec<String> = std::iter::once(verb).chain(self.rest.first()).cloned().collect();
        let harms =
            [(MONEY_THINGS, "moves money"), (ACCESS_THINGS, "changes access"), (LIVE_THINGS, "changes a live system")];
        let harm = || {
            harms
                .iter()
                .find_map(|(list, harm)| Some((find(thing, *list)?, harm)))
                .filter(|_| ending(thing, PAPER_THINGS).is_none() && !self.is(PROPOSING_VERBS))
        };
        Some(if self.is(READ_VERBS) {
            (Class::Read, format!("says '{verb}'"))
        } else if let Some(light) = light.filter(|_| self.is(DELETE_VERBS) && !JOINERS.has_any(&self.rest)) {
            (Class::Write, format!("removes only '{light}', which can be added again"))
        } else if find(&opening, HANDOFFS).is_some() && ending(&self.rest, PAYEE_THINGS).is_none() {
            (Class::Write, "says that it hands something over".to_owned())
        } else if self.is_grave() {
            (Class::Destroy, format!("says '{verb}'"))
        } else if let Some((word, harm)) = harm() {
            (Class::Destroy, format!("says '{verb}' and '{word}', so it {harm}"))
        } else {
            (Class::Write, format!("says '{verb}'"))
        })
    }
}
