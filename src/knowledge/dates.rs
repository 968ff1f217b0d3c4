//! End dates in comments.

use jiff::civil::Date;

use crate::rules::names::*;

#[derive(Debug, PartialEq)]
pub enum Lifetime {
    /// The last day on which the grant is meant to exist.
    Until(Date),
    /// Day and month could be either way round; the earlier reading comes first.
    Ambiguous(Date, Date),
    Temporary,
}

pub fn lifetime(comment: &str) -> Option<Lifetime> {
    let text = comment.to_lowercase();
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_temporary = TEMPORARY_WORDS.iter().any(|cue| {
        if cue.contains([' ', '-']) {
            text.contains(cue)
        } else {
            words.contains(&cue) && (cue != "temp" || comment.contains("TEMP"))
        }
    });
    if !is_temporary && !ENDING_WORDS.has_any(&words) || GONE_PHRASES.found_in(&text).is_some() {
        return None;
    }
    // The nearest cue before a date says whether the grant starts or ends on it.
    let is_deadline = |at: usize| {
        let mut before = words[at.saturating_sub(6)..at].iter().rev().filter(|word| **word != "of");
        before.find(|word| DEADLINE_WORDS.has(word) || START_WORDS.has(word)).is_some_and(|cue| DEADLINE_WORDS.has(cue))
    };
    (0..words.len())
        .filter(|&at| is_deadline(at))
        .find_map(|at| date(&words[at..]))
        .or(is_temporary.then_some(Lifetime::Temporary))
}

/// A date at the start of the words. A month or a quarter ends on its last day.
fn date(words: &[&str]) -> Option<Lifetime> {
    let word = |at: usize| words.get(at).copied().unwrap_or_default();
    let year = |at| word(at).parse::<i16>().ok().filter(|year| (2000..2100).contains(year));
    let number = |at| word(at).split('t').next()?.trim_end_matches(['s', 'n', 'r', 'd']).parse::<i8>().ok();
    let month = |at| {
        MONTHS.iter().position(|name| word(at).len() >= 3 && name.starts_with(word(at))).map(|index| index as i8 + 1)
    };
    let quarter = |at| word(at).strip_prefix('q')?.parse::<i8>().ok()?.checked_mul(3);
    let day = |year: Option<i16>, month: Option<i8>, day: Option<i8>| Date::new(year?, month?, day?).ok();
    let month_end = |year, month| day(year, month, Some(1)).map(Date::last_of_month);
    let (day_first, month_first) = (day(year(2), number(1), number(0)), day(year(2), number(0), number(1)));
    if let Some((one, other)) = day_first.zip(month_first).filter(|(one, other)| one != other) {
        return Some(Lifetime::Ambiguous(one.min(other), one.max(other)));
    }
    let readings = [
        day(year(0), number(1).or(month(1)), number(2)),
        day_first.or(month_first),
        day(year(2), month(1), number(0)),
        day(year(2), month(0), number(1)),
        day(year(3).filter(|_| word(1) == "of"), month(2), number(0)),
        month_end(year(1), month(0).or(quarter(0)).or(number(0))),
        month_end(year(0), number(1).or(quarter(1))),
        word(0).parse().ok().filter(|_| word(0).len() == 8),
    ];
    readings.into_iter().flatten().next().map(Lifetime::Until)
}
