//! What the words that a cue governs are about.

use super::tokens::{Sort, Token, find, has, lead, split, without};
use super::verbs::{self, Form, Verb};
use crate::knowledge::commands;
use crate::matching::shell::Script;
use crate::model::{Kind, Topic, Zone};
use crate::rules::{self, Phrases, policies as lexicon};

/// The text around a cue: its sentence and heading, and the names that "it" may stand for.
pub struct Context<'t, 'a> {
    pub around: &'t [Token<'a>],
    pub earlier_names: &'t [Token<'a>],
}

struct Object<'t, 'a> {
    direct: Vec<Token<'a>>,
    /// The noun phrase after the first preposition.
    indirect: Vec<Token<'a>>,
    /// From the first preposition on.
    rest: &'t [Token<'a>],
}

fn object<'t, 'a>(words: &'t [Token<'a>]) -> Object<'t, 'a> {
    let (direct, rest) = words.split_at(find(words, lexicon::PREPOSITIONS));
    let after = rest.get(1..).unwrap_or_default();
    let indirect = without(&after[..find(after, lexicon::PREPOSITIONS)], lexicon::DETERMINERS);
    Object { direct: without(direct, lexicon::DETERMINERS), indirect, rest }
}

/// The head of a noun phrase is its last word, or stands before a participle.
fn is_headed_by(noun: &[Token], list: Phrases) -> bool {
    let is_tail = |token: &Token| lexicon::TAIL_ENDINGS.words.iter().any(|ending| token.text.ends_with(ending));
    (0..noun.len()).any(|at| match lead(&noun[at..], list) {
        0 => false,
        length => noun.get(at + length).is_none_or(is_tail),
    })
}

pub fn of_scope(scope: &[Token], verb: Option<Verb>, forms: &[Form], context: &Context) -> Vec<Topic> {
    items(scope, verb, forms).iter().flat_map(|(verbs, words)| of_item(verbs, words, context)).collect()
}

/// Verbs with their objects: "edit or delete a, b or c" gives both verbs to each object.
fn items<'a>(scope: &[Token<'a>], verb: Option<Verb>, forms: &[Form]) -> Vec<(Vec<Option<Verb>>, Vec<Token<'a>>)> {
    let parts = split(&scope[..find(scope, lexicon::SCOPE_ENDS)], lexicon::JOINERS);
    let takes_nouns = forms.contains(&Form::Third);
    let mut current = vec![verb];
    let mut items: Vec<(Vec<Option<Verb>>, Vec<Token>)> = Vec::new();
    for (index, (joiner, words)) in parts.iter().enumerate() {
        let (own, words) = verbs::leading(words, forms);
        let last = items.last().map_or(&[][..], |(_, words)| words);
        let is_list =
            takes_nouns || parts[index..].iter().any(|(joiner, _)| joiner.is_some_and(|j| j.is(lexicon::ALTERNATIVES)));
        // "Never push, open a pull request" ends at the comma.
        if own.is_some()
            && joiner.is_some_and(|joiner| joiner.text == ",")
            && !(words.is_empty() && last.is_empty())
            && !is_list
        {
            break;
        }
        let Object { direct, indirect, .. } = object(last);
        let names_go_on = direct.last().is_some_and(Token::is_name) && words.first().is_some_and(Token::is_name);
        let last_is_bare = last.is_empty();
        if !direct.is_empty() && !indirect.is_empty() && (own.is_none() || words.is_empty()) && !names_go_on {
            items.last_mut().into_iter().for_each(|(_, last)| last.extend(words));
            continue;
        }
        if own.is_some() {
            current = items.pop_if(|_| last_is_bare).map(|(verbs, _)| verbs).unwrap_or_default();
            current.push(own);
        } else if items.is_empty() && current == [None] && !takes_nouns {
            let starts_with_name = without(words, lexicon::DETERMINERS).first().is_some_and(Token::is_name);
            current = vec![(!starts_with_name).then(Verb::unknown)];
        }
        items.push((current.clone(), words.to_vec()));
    }
    items
}

fn of_item(verbs: &[Option<Verb>], words: &[Token], context: &Context) -> Vec<Topic> {
    let Object { direct, indirect, .. } = object(words);
    let points_back =
        indirect.is_empty() && without(&direct, lexicon::NAME_NOUNS).iter().all(|word| word.is(lexicon::PRONOUNS));
    let of_verb = |verb: &Option<Verb>| {
        let options = if points_back { context.earlier_names.chunks(1).collect() } else { vec![words] };
        let spelt_out =
            options.into_iter().map(|option| named(verb.as_ref(), option, context)).find(|found| !found.is_empty());
        spelt_out.unwrap_or_else(|| described(verb.as_ref(), words, context).into_iter().collect())
    };
    let mut found: Vec<Vec<Topic>> = verbs.iter().map(of_verb).collect();
    // In "push or open a pull request" the object belongs to the last verb alone.
    if found.last().is_some_and(|last| !last.is_empty())
        && !words.iter().any(|word| word.is_name() || word.is(lexicon::SECRET_NOUNS))
    {
        for (topics, verb) in found.iter_mut().zip(verbs).filter(|(topics, _)| topics.is_empty()) {
            topics.extend(described(verb.as_ref(), &[], context));
        }
    }
    let nouns =
        || direct.iter().filter(|word| word.text.chars().all(char::is_alphabetic)).map(|word| word.text.to_lowercase());
    let tool_verbs = verbs.iter().flatten().filter(|verb| verb.is(lexicon::TOOL_VERBS));
    found
        .into_iter()
        .flatten()
        .chain(tool_verbs.map(|verb| Topic::Verb(verb.word.clone(), nouns().collect())))
        .collect()
}

/// Topics that are spelt out: commands, tools and paths.
fn named(verb: Option<&Verb>, words: &[Token], context: &Context) -> Vec<Topic> {
    let verb_is = |list| verb.is_some_and(|verb| verb.is(list));
    let Object { direct, rest, .. } = object(words);
    let mut direct = without(&direct, lexicon::NAME_NOUNS);
    if direct.len() > 1 && direct[0].sort == Sort::Command && (verb.is_none() || direct[1].is(lexicon::PRONOUNS)) {
        direct.truncate(1);
    }
    let is_generic = || {
        verb.is_some()
            && [lexicon::FILE_NOUNS, lexicon::COMMAND_NOUNS].iter().any(|nouns| is_headed_by(&direct, *nouns))
    };
    let (names, is_direct): (Vec<&Token>, _) = match direct.last() {
        Some(last) if last.is_name() => {
            let stands_out = direct.len() == 1 || (verb.is_some() && !last.is(lexicon::PROGRAMS));
            (stands_out.then_some(last).into_iter().collect(), true)
        }
        Some(_) if !is_generic() => return Vec::new(),
        _ if lead(rest, lexicon::PLACE_WORDS) > 0 => (rest.iter().filter(|word| word.is_name()).collect(), false),
        _ => return Vec::new(),
    };
    let runs = verb_is(lexicon::RUN_VERBS);
    let invokes = runs || verb.is_none() || verb_is(lexicon::USE_VERBS);
    let topic = |name: &Token| {
        let text = name.text;
        let is_word =
            name.sort == Sort::Code && text.starts_with(char::is_alphabetic) && !text.contains(['(', '=', '{', '<']);
        let is_snake = is_word && text.contains('_') && !text.contains(' ') && text.contains(char::is_lowercase);
        let tool_verbs = if runs || verb_is(lexicon::CALL_VERBS) { lexicon::TOOL_VERBS } else { lexicon::DELETE_VERBS };
        let is_tool = is_snake
            && (tool_verbs.has(text.split('_').next()?)
                || has(context.around, lexicon::TOOL_WORDS)
                || (verb_is(lexicon::CALL_VERBS) && has(context.around, lexicon::CONSENT_WORDS)));
        let is_script = lexicon::SCRIPT_STARTS.words.iter().any(|start| text.starts_with(start))
            || lexicon::SCRIPT_ENDS.words.iter().any(|end| text.ends_with(end));
        if invokes && (is_tool || text.starts_with("mcp__")) {
            Some(Topic::Tool(text.to_owned()))
        } else if name.sort == Sort::Command && verb.is_some_and(|verb| performs(text, verb))
            || invokes
                && (name.sort == Sort::Command || (is_direct && ((is_script && verb.is_some()) || (runs && is_word))))
        {
            Some(command(name))
        } else if name.sort == Sort::Path && verb_is(lexicon::READ_VERBS) {
            Some(Topic::Read(text.to_owned()))
        } else {
            (name.sort == Sort::Path && verb_is(lexicon::EDIT_VERBS)).then(|| Topic::Edit(text.to_owned()))
        }
    };
    names.into_iter().filter_map(topic).collect()
}

/// Whether a command does what the verb says, as in "never publish it (`gem push`)".
fn performs(command: &str, verb: &Verb) -> bool {
    let says = |action: &str| lexicon::TOPIC.iter().any(|topic| topic.target == action && verb.is(topic.verbs));
    commands::routes_taken(&Script::parse(command)).iter().any(|route| says(route.action.id))
}

/// A command up to its first placeholder, without the capital that starts a sentence.
pub fn command(name: &Token) -> Topic {
    let text = name.text.split(" <").next().unwrap_or_default();
    let (program, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    Topic::Command(if lexicon::PROGRAMS.has(program) { program.to_lowercase() + rest } else { text.to_owned() })
}

/// The first topic in everyday words that fits.
fn described(verb: Option<&Verb>, words: &[Token], context: &Context) -> Option<Topic> {
    let Object { direct, indirect, rest } = object(words);
    let takes_noun = verb.is_none_or(|verb| verb.is(lexicon::LIGHT_VERBS));
    let fits = |topic: &&rules::Topic| {
        let objects = topic.objects;
        let object_fits = || match (direct.is_empty(), lead(rest, lexicon::AIM_WORDS) > 0) {
            (false, _) => is_headed_by(&direct, objects),
            (true, true) => {
                is_headed_by(&indirect, objects) || (objects.has("`") && indirect.first().is_some_and(Token::is_name))
            }
            (true, false) => objects.has("_"),
        };
        let by_verb = verb.is_some_and(|verb| verb.is(topic.verbs)) && (objects.has("*") || object_fits());
        let meets = |list: Phrases, tokens| list.hashes.is_empty() || has(tokens, list);
        let noun = if direct.is_empty() { &indirect } else { &direct };
        let is_narrowed = || {
            lead(noun, objects).max(lead(noun, topic.nouns)) < noun.len()
                || (!direct.is_empty() && lead(rest, lexicon::NARROWING_WORDS) > 0)
        };
        (by_verb || (takes_noun && is_headed_by(&direct, topic.nouns)))
            && !has(words, topic.unless)
            && meets(topic.with, words)
            && meets(topic.context, context.around)
            && !(topic.target.ends_with("-any") && is_narrowed())
    };
    Some(match lexicon::TOPIC.iter().find(fits)?.target {
        "edit-any" => Topic::Any(Kind::Edit),
        "edit-some" => Topic::Some(Kind::Edit),
        "run-any" => Topic::Any(Kind::Shell),
        "run-some" => Topic::Some(Kind::Shell),
        "fetch" => Topic::Any(Kind::Fetch),
        "environment" => Topic::Environment(
            if has(words, lexicon::PRODUCTION_WORDS) { Zone::Production } else { Zone::Staging },
            words.iter().find(|word| word.is(lexicon::ENVIRONMENT_NOUNS)).map(|word| word.text.to_lowercase()),
        ),
        action => Topic::Action(action),
    })
}
