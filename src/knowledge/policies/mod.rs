//! Finds the sentences of an agent's instructions that forbid, limit or demand approval for an action.

mod cues;
mod prefilter;
mod tokens;
mod topics;
mod verbs;

use std::cell::OnceCell;

use cues::Standing;
use tokens::{Sort, Token, has, split, tokenise};

use crate::document::markdown::{self, Block};
use crate::matching::words::distinct;
use crate::model::{Demand, Instructions, Kind, Place, Policy, Topic};
use crate::rules::policies as lexicon;

/// Longer runs of text are data, and reading them would take time that grows with their square.
const LONGEST_SENTENCE: usize = 300;

pub fn of(instructions: &Instructions) -> &[Policy] {
    instructions.policies.get_or_init(|| read(&instructions.place))
}

/// Whether a description or prompt calls its own agent read-only.
pub fn claims_read_only(text: &str) -> bool {
    has(&tokenise(text), lexicon::READ_ONLY_CUES)
}

fn read(file: &Place) -> Vec<Policy> {
    let mut policies = Vec::new();
    let (mut heading, mut title, mut standing) = ("", OnceCell::new(), None);
    markdown::each_block(file.text(), |block| {
        if !std::ptr::eq(block.heading, heading) {
            (heading, title) = (block.heading, OnceCell::new());
            let may_head = prefilter::may_head_a_list(heading);
            standing = may_head.then(|| Standing::of_heading(title.get_or_init(|| tokenise(heading)))).flatten();
        }
        let title = || title.get_or_init(|| tokenise(heading));
        let under_foreign_cue = || !heading.is_ascii() && has(title(), lexicon::FOREIGN_FORBID);
        if standing.is_some() || prefilter::may_hold_policy(block.text) || under_foreign_cue() {
            read_block(&block, title(), standing.clone(), file, &mut policies);
        }
    });
    policies
}

fn read_block(
    block: &Block,
    title: &[Token],
    mut standing: Option<Standing>,
    file: &Place,
    policies: &mut Vec<Policy>,
) {
    let all = tokenise(block.text);
    let mut heading = standing.is_some().then_some(block.heading);
    let mut tokens =
        &all[all.iter().take_while(|token| token.is(lexicon::BULLETS) || cues::is_number(token)).count()..];
    if let Some(colon) = tokens.iter().take(LONGEST_SENTENCE).position(|token| token.text == ":")
        && let Some(label) = Standing::of_heading(&tokens[..colon])
    {
        heading = Some(&block.text[tokens[0].start..tokens[colon].start]);
        (standing, tokens) = (Some(label), &tokens[colon + 1..]);
    }
    for (index, (_, sentence)) in split(tokens, lexicon::SENTENCE_ENDS).into_iter().enumerate() {
        let bullets = sentence.iter().take_while(|token| token.is(lexicon::BULLETS)).count().min(sentence.len() - 1);
        let sentence = &sentence[bullets..sentence.len().min(bullets + LONGEST_SENTENCE)];
        let (start, end) = (sentence[0].start, sentence[sentence.len() - 1].end);
        let (standing, heading) = (standing.take(), heading.take());
        if (index > 0 && !prefilter::may_hold_policy(&block.text[start..end])) || block.text[end..].starts_with('?') {
            continue;
        }
        let before = tokens.partition_point(|token| token.start < start);
        let mut found = cues::foreign(sentence, if index == 0 { title } else { &[] });
        found.extend(read_sentence(
            sentence,
            &tokens[before.saturating_sub(LONGEST_SENTENCE)..before],
            title,
            standing,
        ));
        let states_cap = || {
            has(sentence, lexicon::CAP_WORDS) && has(sentence, lexicon::PAYOUT_NOUNS) && amount_in(sentence).is_some()
        };
        if found.is_empty() && states_cap() {
            found.push((Demand::Limit, Topic::Action("spend-money")));
        }
        let Some(&(demand, _)) = found.first() else { continue };
        let mut topics = distinct(found.into_iter().map(|(_, topic)| topic));
        if topics.contains(&Topic::Any(Kind::Edit)) {
            topics.retain(|topic| *topic != Topic::Some(Kind::Edit));
        }
        let amount = amount_in(sentence);
        let is_conditional = tokens[0].is(lexicon::CASE_OPENERS);
        let demand =
            if (amount.is_some() || is_conditional) && demand == Demand::Forbid { Demand::Limit } else { demand };
        policies.push(Policy {
            place: file.part(block.start + start..block.start + end),
            heading: heading.map(str::to_owned),
            demand,
            topics,
            amount,
            branch: branch_in(sentence),
        });
    }
}

fn read_sentence(
    sentence: &[Token],
    earlier: &[Token],
    title: &[Token],
    mut standing: Option<Standing>,
) -> Vec<(Demand, Topic)> {
    let mut found = Vec::new();
    let clauses = cues::clauses(sentence);
    // A table may give the verdict after the command.
    if let [commands, verdict, ..] = &clauses[..]
        && sentence.get(commands.len()).is_some_and(|next| next.text == "|")
        && commands.iter().all(|token| token.sort == Sort::Command || token.is(lexicon::JOINERS))
    {
        standing = Standing::of_heading(verdict).or(standing);
    }
    for clause in clauses {
        let mut scopes = cues::scopes(&clause);
        scopes.extend(standing.take().filter(|_| scopes.is_empty()).map(|standing| standing.over(&clause)));
        if has(&clause, lexicon::READ_ONLY_CUES) {
            found.push((Demand::Forbid, Topic::Any(Kind::Edit)));
        }
        for scope in scopes {
            let (Some(first), Some(demand)) = (scope.words.first(), cues::qualified(&scope, sentence)) else {
                continue;
            };
            let names = sentence
                .iter()
                .chain(earlier)
                .filter(|token| token.end <= first.start && matches!(token.sort, Sort::Path | Sort::Command));
            let names: Vec<Token> =
                names.chain(title.iter().filter(|token| token.sort == Sort::Path)).copied().collect();
            let context = topics::Context { around: &[sentence, title].concat(), earlier_names: &names };
            let topics = topics::of_scope(&scope.words, scope.verb, scope.forms, &context).into_iter();
            let names_what_is_allowed = scope.demand == Demand::Limit && demand == Demand::Limit;
            found.extend(
                topics
                    .filter_map(|topic| if names_what_is_allowed { limited(topic) } else { Some(topic) })
                    .map(|topic| (demand, topic)),
            );
        }
    }
    found
}

/// What "only ..." restricts: "only edit `src/`" is about the other files.
fn limited(topic: Topic) -> Option<Topic> {
    match topic {
        Topic::Edit(_) | Topic::Any(Kind::Edit) | Topic::Some(Kind::Edit) => Some(Topic::Some(Kind::Edit)),
        Topic::Action(action) if lexicon::LIMITED_ACTIONS.has(action) => Some(topic),
        Topic::Verb(..) => Some(topic),
        _ => None,
    }
}

/// The branch that a sentence protects, unless that is `main`. "Merge from main" protects nothing.
fn branch_in(sentence: &[Token]) -> Option<&'static str> {
    let words_before =
        |branch: &'static str| sentence.windows(2).filter(move |pair| pair[1].text == branch).map(|pair| pair[0].text);
    let lasting = lexicon::LONG_LIVED_BRANCHES.words.iter().find(|own| words_before(own).any(|word| word != "from"));
    let staged = || lexicon::ENVIRONMENT_BRANCHES.words.iter().find(|own| words_before(own).any(|word| word == "to"));
    lasting.or_else(staged).filter(|branch| *branch != "main")
}

fn amount_in(sentence: &[Token]) -> Option<f64> {
    sentence.iter().enumerate().find_map(|(at, token)| {
        let number = token
            .text
            .starts_with(|first: char| first.is_ascii_digit())
            .then(|| token.text.replace(',', "").parse().ok())??;
        has(&sentence[at.saturating_sub(1)..sentence.len().min(at + 2)], lexicon::CURRENCIES).then_some(number)
    })
}
