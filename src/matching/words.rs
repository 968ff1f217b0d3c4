//! Names and phrases as words.

/// The lower-case words of a name in any style: `listS3Buckets`, `list_s3_buckets`, `LIST-S3.BUCKETS`.
pub fn split(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|letter: char| !letter.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let bytes = run.as_bytes();
        let mut start = 0;
        for at in 1..bytes.len() {
            let after_lower = bytes[at - 1].is_ascii_lowercase() || bytes[at - 1].is_ascii_digit();
            let ends_acronym = bytes[at - 1].is_ascii_uppercase()
                && bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase)
                && &bytes[at + 1..] != b"s";
            if bytes[at].is_ascii_uppercase() && (after_lower || ends_acronym) {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}

/// The name with `_` for each character that tool names cannot hold.
pub fn tool_safe(name: &str) -> String {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' }).collect()
}

/// Splits at separators outside parentheses, as in `Read, Bash(git add, git rm)`.
pub fn split_outside_parentheses(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0_usize;
    let pieces = text.split(|letter| {
        match letter {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(letter)
    });
    pieces.map(str::trim).filter(|piece| !piece.is_empty()).collect()
}

/// The candidate that `word` is probably a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 200;
    let word = word.to_lowercase();
    let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&word, &other.to_lowercase());
    let short = candidates.into_iter().filter(|other| word.len().max(other.len()) <= LONGEST_NAME);
    let scored = short.map(|other| (likeness(other), other)).filter(|(score, _)| *score >= 0.65);
    scored.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, other)| other)
}

/// "a, b and c", or "a, b and 4 more" past `most`.
pub fn listed<S: AsRef<str>>(items: &[S], most: usize) -> String {
    let mut shown: Vec<String> = items.iter().take(most).map(|item| item.as_ref().to_owned()).collect();
    if items.len() > most {
        shown.push(format!("{} more", items.len() - most));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// As [`listed`], with each item in backticks.
pub fn quoted<S: AsRef<str>>(items: &[S], most: usize) -> String {
    listed(&items.iter().map(|item| format!("`{}`", item.as_ref())).collect::<Vec<_>>(), most)
}

/// "1 error", "2 errors".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The items without repeats, in their first order.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
