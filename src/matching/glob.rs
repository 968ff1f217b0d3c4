//! Wildcards over text and over paths. Each takes at most pattern length times text length.

/// `*` is any text.
pub fn star(pattern: &str, text: &str) -> bool {
    sequence(pattern.as_bytes(), text.as_bytes(), |&byte| byte == b'*', |left, right| left == right)
}

/// `*` is any text and `?` any one byte.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    sequence(pattern.as_bytes(), text.as_bytes(), |&byte| byte == b'*', |&left, &right| left == b'?' || left == right)
}

pub fn wildcard_any_case(pattern: &str, text: &str) -> bool {
    let same = |left: &u8, right: &u8| *left == b'?' || left.eq_ignore_ascii_case(right);
    sequence(pattern.as_bytes(), text.as_bytes(), |&byte| byte == b'*', same)
}

/// As [`wildcard`], and a final ` *` also matches the command with no arguments.
pub fn command(pattern: &str, text: &str) -> bool {
    let starts_alike =
        pattern.starts_with(['*', '?']) || pattern.bytes().next() == text.bytes().next() || text.is_empty();
    starts_alike && (wildcard(pattern, text) || pattern.strip_suffix(" *").is_some_and(|bare| wildcard(bare, text)))
}

/// Whether `text` is `prefix`, or `prefix` and then more words.
pub fn word_prefix(prefix: &str, text: &str) -> bool {
    text.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// A whole path: `*` and `?` stay within a folder, `**` spans folders, and `[a-z]` is a set.
pub fn path(pattern: &str, path: &str) -> bool {
    let (pattern, path): (Vec<_>, Vec<_>) = (pattern.split('/').collect(), path.split('/').collect());
    sequence(&pattern, &path, |&part| part == "**", |part, name| segment(part, name))
}

/// As [`path`], with `{a,b}` as alternatives.
pub fn path_with_braces(pattern: &str, text: &str) -> bool {
    const MOST_GROUPS: usize = 4;
    let group = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match group.filter(|_| pattern.matches('{').count() <= MOST_GROUPS) {
        Some((before, (choices, after))) => {
            choices.split(',').take(32).any(|choice| path_with_braces(&format!("{before}{choice}{after}"), text))
        }
        None => path(pattern, text),
    }
}

/// A pattern without an inner slash matches at any depth, and a matched folder covers all that is below it.
pub fn gitignore(pattern: &str, text: &str) -> bool {
    let pattern = pattern.trim_end_matches('/');
    match pattern.contains('/') {
        true => covers(pattern.trim_start_matches("./").trim_start_matches('/'), text),
        false => !pattern.is_empty() && text.split('/').any(|name| segment(pattern, name)),
    }
}

/// Whether the pattern matches the path or a folder above it.
pub fn covers(pattern: &str, text: &str) -> bool {
    path(&format!("{pattern}/**"), text)
}

/// A path that a pattern matches, to try against a gate.
pub fn example(pattern: &str) -> String {
    let named = pattern.replace("**/", "").replace("**", "*").replace('?', "x");
    let named = if named.ends_with('/') { named + "*" } else { named };
    named.replace('*', "example")
}

fn segment(pattern: &str, name: &str) -> bool {
    if !pattern.contains('[') {
        return wildcard(pattern, name);
    }
    let mut items = Vec::new();
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let set = rest.find(']').filter(|_| first == '[');
        let (item, after) = rest.split_at(set.map_or(first.len_utf8(), |close| close + 1));
        items.push(item);
        rest = after;
    }
    let fits = |item: &&str, letter: &char| match item.strip_prefix('[').and_then(|set| set.strip_suffix(']')) {
        Some(set) => {
            let members: Vec<char> = set.trim_start_matches(['!', '^']).chars().collect();
            let in_range = members.windows(3).any(|span| span[1] == '-' && (span[0]..=span[2]).contains(letter));
            (in_range || members.contains(letter)) != set.starts_with(['!', '^'])
        }
        None => *item == "?" || item.starts_with(*letter),
    };
    sequence(&items, &name.chars().collect::<Vec<_>>(), |&item| item == "*", fits)
}

/// Matches item by item, going back only to the latest star.
fn sequence<P, T>(pattern: &[P], text: &[T], is_star: impl Fn(&P) -> bool, fits: impl Fn(&P, &T) -> bool) -> bool {
    let (mut at_pattern, mut at_text, mut retry) = (0, 0, None);
    while at_text < text.len() {
        match (pattern.get(at_pattern), retry) {
            (Some(item), _) if is_star(item) => {
                at_pattern += 1;
                retry = Some((at_pattern, at_text));
            }
            (Some(item), _) if fits(item, &text[at_text]) => (at_pattern, at_text) = (at_pattern + 1, at_text + 1),
            (_, Some((after_star, from))) => {
                (at_pattern, at_text) = (after_star, from + 1);
                retry = Some((after_star, from + 1));
            }
            _ => return false,
        }
    }
    pattern[at_pattern..].iter().all(is_star)
}
