//! The words that make a clause an order, and the words that they govern.

use super::tokens::{Sort, Token, find, has, lead, split, without};
use super::topics;
use super::verbs::{self, Form, Verb};
use crate::model::{Demand, Topic};
use crate::rules::policies as lexicon;

const ANY_FORM: &[Form] = &[Form::Base, Form::Ing, Form::Third];

pub struct Scope<'a> {
    pub demand: Demand,
    pub words: Vec<Token<'a>>,
    /// The verb to assume if the words have none.
    pub verb: Option<Verb>,
    pub forms: &'static [Form],
}

/// What a heading or label demands of the items below it.
#[derive(Clone)]
pub struct Standing {
    demand: Demand,
    verb: Option<Verb>,
}

impl Standing {
    pub fn of_heading(tokens: &[Token]) -> Option<Self> {
        let words: Vec<Token> =
            tokens.iter().filter(|token| token.sort != Sort::Mark && !is_number(token)).copied().collect();
        let words = without(&words, lexicon::FILLERS);
        // "Do not use for" lists what a tool or a skill is not meant for.
        if has(&words, lexicon::PURPOSE_HEADINGS) {
            return None;
        }
        let forbids = has(&words, lexicon::FORBID_HEADINGS);
        let demand = match has(&words, lexicon::APPROVAL_HEADINGS) {
            // "Do not ask" and "run without asking" waive approval.
            true if forbids != has(&words, lexicon::WAIVING_WORDS) => return None,
            true => Demand::Approval,
            false => forbids.then_some(Demand::Forbid)?,
        };
        let lists = [lexicon::APPROVAL_HEADINGS, lexicon::FORBID_HEADINGS, lexicon::HEADING_WORDS];
        let is_pointer = |pair: &[Token]| pair[0].is(lexicon::LIST_POINTERS) && pair[1].text == "to";
        let before_purpose = &words[..words.windows(2).position(is_pointer).unwrap_or(words.len())];
        let rest = lists.iter().fold(before_purpose.to_vec(), |rest, list| without(&rest, *list));
        let verbs = rest.chunks(1).map(|word| verbs::leading(word, &[Form::Base, Form::Ing, Form::Past]).0);
        let verb = verbs.collect::<Option<Vec<_>>>()?.into_iter().next();
        Some(Self { demand, verb: verb.or_else(|| has(&words, lexicon::FILE_NOUNS).then(Verb::modify)) })
    }

    pub fn over<'a>(&self, clause: &[Token<'a>]) -> Scope<'a> {
        Scope { demand: self.demand, words: clause.to_vec(), verb: self.verb.clone(), forms: ANY_FORM }
    }
}

pub fn is_number(token: &Token) -> bool {
    token.text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A bracket or colon that only lists names joins its clause; any other bracket stands alone.
pub fn clauses<'a>(mut sentence: &[Token<'a>]) -> Vec<Vec<Token<'a>>> {
    let (mut main, mut asides) = (Vec::with_capacity(sentence.len()), Vec::new());
    while let Some((token, rest)) = sentence.split_first() {
        sentence = rest;
        let inner = match token.text {
            "(" => &rest[..rest.iter().position(|token| token.text == ")").unwrap_or(rest.len())],
            ":" => rest,
            _ => {
                main.push(*token);
                continue;
            }
        };
        let listed = without(inner, lexicon::LIST_WORDS);
        if listed.iter().all(|token| token.is_name() || token.is(lexicon::JOINERS)) {
            main.push(token.as_comma());
            main.extend(listed);
        } else if token.text == "(" {
            asides.extend(split(inner, lexicon::CLAUSE_ENDS));
        } else {
            main.push(*token);
            continue;
        }
        sentence = rest.get(inner.len() + 1..).unwrap_or_default();
    }
    split(&main, lexicon::CLAUSE_ENDS).iter().chain(&asides).map(|(_, part)| without(part, lexicon::FILLERS)).collect()
}

/// An order to the agent, and not a description of something else.
fn is_addressed(before: &[Token]) -> bool {
    before.last().is_none_or(|last| {
        last.sort == Sort::Mark
            || (last.is(lexicon::ADDRESSEES) && !has(&before[before.len().saturating_sub(2)..], lexicon::SUPPOSITIONS))
    })
}

pub fn scopes<'a>(clause: &[Token<'a>]) -> Vec<Scope<'a>> {
    let mut found = Vec::new();
    let subject_ends = find(clause, lexicon::SCOPE_ENDS);
    for at in (0..clause.len()).filter(|&at| super::prefilter::may_start_cue(clause[at].hash)) {
        let (before, here) = clause.split_at(at);
        let has_subject = at > 0 && at <= subject_ends;
        let cue = |list| Some(lead(here, list)).filter(|length| *length > 0).map(|length| &here[length..]);
        let mut add =
            |demand, words: &[Token<'a>], verb, forms| found.push(Scope { demand, words: words.to_vec(), verb, forms });
        let is_imperative = || here[0].text.starts_with(char::is_uppercase) && cue(lexicon::IMPERATIVE_CUES).is_some();
        if let Some(after) = cue(lexicon::PASSIVE_CUES) {
            for (_, words) in split(after, lexicon::JOINERS).iter().filter(|_| has_subject) {
                if let (Some(verb), rest) = verbs::leading(words, &[Form::Past, Form::Base]) {
                    add(Demand::Forbid, &[before, rest].concat(), Some(verb), &[][..]);
                }
            }
        } else if let Some(after) = cue(lexicon::FORBID_CUES).filter(|_| is_addressed(before) || is_imperative()) {
            add(Demand::Forbid, after, None, &[Form::Base, Form::Ing]);
        } else if let Some(after) =
            cue(lexicon::NOUN_CUES).filter(|_| is_addressed(before) && !has(clause, lexicon::STATEMENT_WORDS))
        {
            add(Demand::Forbid, after, None, &[Form::Ing, Form::Third]);
        } else if let Some(after) = cue(lexicon::CONTRAST_CUES).filter(|after| {
            before.last().is_some_and(|last| last.sort == Sort::Mark)
                && after.first().is_some_and(|next| next.sort == Sort::Command)
        }) {
            add(Demand::Forbid, after, None, &[]);
        } else if let Some(after) = cue(lexicon::KEEP_OUT_CUES).filter(|_| is_addressed(before)) {
            add(Demand::Forbid, after, Some(Verb::modify()), &[]);
        } else if cue(lexicon::UNTOUCHED_WORDS).is_some() && lead(before, lexicon::LEAVE_WORDS) > 0 {
            add(Demand::Forbid, &before[1..], Some(Verb::modify()), &[]);
        } else if let Some(commands) =
            cue(lexicon::TRAILING_CUES).or(cue(lexicon::FROZEN_CUES)).and_then(|_| commands_ending(before))
        {
            add(Demand::Forbid, commands, None, &[]);
        } else if has_subject && cue(lexicon::TRAILING_CUES).is_some() {
            add(Demand::Forbid, before, None, ANY_FORM);
        } else if has_subject && cue(lexicon::FROZEN_CUES).is_some() {
            add(Demand::Forbid, before, Some(Verb::modify()), &[]);
        } else if let Some(words) = needing_approval(clause, at, has_subject) {
            add(Demand::Approval, words, None, ANY_FORM);
        } else if let Some(after) = cue(lexicon::ONLY_WORDS) {
            let order = without(before, lexicon::ADDRESSEES);
            if is_addressed(before) {
                add(Demand::Limit, after, None, &[Form::Base]);
            } else if has(here, lexicon::CONSENT_WORDS)
                || verbs::leading(&order, &[Form::Base]).0 == Some(Verb::modify())
            {
                add(Demand::Limit, &[&order, after].concat(), None, &[Form::Base]);
            }
        }
    }
    found
}

/// The subject of a statement, if it is a list of commands.
fn commands_ending<'t, 'a>(subject: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let listed =
        subject.iter().rev().take_while(|token| token.sort == Sort::Command || token.is(lexicon::JOINERS)).count();
    let (before, commands) = subject.split_at(subject.len() - listed);
    let starts_statement = before.last().is_none_or(|last| last.sort == Sort::Mark || last.is(lexicon::SCOPE_ENDS));
    (starts_statement && subject.last()?.sort == Sort::Command).then_some(commands)
}

/// "X needs approval", "ask before X" and "get approval for X".
fn needing_approval<'t, 'a>(clause: &'t [Token<'a>], at: usize, has_subject: bool) -> Option<&'t [Token<'a>]> {
    let (before, here) = clause.split_at(at);
    if lead(here, lexicon::NEED_WORDS) > 0
        && has_subject
        && !is_addressed(before)
        && has(&here[1..here.len().min(5)], lexicon::CONSENT_WORDS)
    {
        return Some(before);
    }
    if let length @ 1.. = lead(here, lexicon::BEFORE_WORDS) {
        let ask = find(clause, lexicon::ASK_WORDS);
        let is_asked = ask < clause.len() && (ask < at || at == 0);
        if is_asked && !has(&clause[..ask], lexicon::NEGATIONS) && !has(clause, lexicon::QUESTION_WORDS) {
            return clause.get(at + length..if at < ask { ask } else { clause.len() });
        }
    }
    let length = lead(here, lexicon::CONSENT_FOR);
    let is_sought =
        || (has(before, lexicon::NEED_WORDS) || has(before, lexicon::GET_WORDS)) && !has(before, lexicon::NEGATIONS);
    (length > 0 && is_sought()).then(|| &here[length..])
}

/// The demand once the sentence's conditions are weighed; none for a rule about order or content.
pub fn qualified(scope: &Scope, sentence: &[Token]) -> Option<Demand> {
    if scope.demand == Demand::Approval || has(&sentence[find(sentence, lexicon::CONDITIONS)..], lexicon::CONSENT_WORDS)
    {
        Some(Demand::Approval)
    } else if has(&scope.words, lexicon::ORDER_WORDS) && !is_for_a_period(&scope.words) {
        None
    } else {
        Some(if has(&scope.words, lexicon::LIMIT_WORDS) { Demand::Limit } else { scope.demand })
    }
}

/// "Until the freeze is lifted" forbids; "until the tests pass" only puts steps in order.
fn is_for_a_period(words: &[Token]) -> bool {
    let rest = &words[find(words, lexicon::UNTIL_WORDS)..];
    has(rest, lexicon::PERIOD_WORDS) || rest.iter().any(|token| token.text.len() >= 4 && token.text.starts_with("20"))
}

/// In other languages: the commands, paths and pushes in the cue's own stretch of the sentence.
pub fn foreign(sentence: &[Token], title: &[Token]) -> Vec<(Demand, Topic)> {
    let mut found = Vec::new();
    let pushes = [(lexicon::FOREIGN_FORCE_PUSH, "git-force-push"), (lexicon::FOREIGN_DIRECT_PUSH, "git-push")];
    let has_cue = [sentence, title].iter().any(|words| has(words, lexicon::FOREIGN_FORBID))
        || has(sentence, lexicon::FOREIGN_APPROVAL);
    if !has_cue {
        return found;
    }
    let parts = split(sentence, lexicon::FOREIGN_BREAKS);
    for (index, (_, part)) in parts.iter().enumerate() {
        let mut part = part.to_vec();
        if index == 0 && part[0].is_name() && has(title, lexicon::FOREIGN_FORBID) {
            part.extend(title.iter().filter(|token| !token.is_name()));
        }
        let asks = has(&part, lexicon::FOREIGN_APPROVAL);
        if !(asks || has(&part, lexicon::FOREIGN_FORBID)) || has(&part, lexicon::FOREIGN_UNLESS) {
            continue;
        }
        let only_names = |more: &&[Token]| {
            more[0].is_name() && more.iter().all(|token| token.is_name() || token.is(lexicon::JOINERS))
        };
        part.extend(parts[index + 1..].iter().map(|(_, more)| *more).take_while(only_names).flatten());
        let demand = if asks || has(sentence, lexicon::FOREIGN_CONSENT) { Demand::Approval } else { Demand::Forbid };
        let topic = |token: &Token| match token.sort {
            // With a capital, `Terraform` is the product that the sentence is about.
            Sort::Command if token.text.starts_with(char::is_uppercase) && !token.text.contains(' ') => None,
            Sort::Command => Some(topics::command(token)),
            Sort::Path if has(&part, lexicon::FOREIGN_EDIT) => Some(Topic::Edit(token.text.to_owned())),
            Sort::Path if has(&part, lexicon::FOREIGN_READ) => Some(Topic::Read(token.text.to_owned())),
            _ => None,
        };
        let named: Vec<Topic> = part.iter().filter_map(topic).collect();
        let described = pushes.iter().filter(|(words, _)| named.is_empty() && has(&part, *words));
        found.extend(described.map(|(_, action)| (demand, Topic::Action(action))));
        found.extend(named.into_iter().map(|topic| (demand, topic)));
    }
    found
}
