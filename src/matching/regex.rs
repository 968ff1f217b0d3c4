//! Regular expressions that scanned files supply.

use std::sync::OnceLock;

use fancy_regex::Regex;

/// It is compiled when it is first needed.
pub struct LazyRegex(String, OnceLock<Option<Regex>>);

impl LazyRegex {
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(pattern.into(), OnceLock::new())
    }

    fn compiled(&self) -> Option<&Regex> {
        self.1.get_or_init(|| (!is_costly(&self.0)).then(|| Regex::new(&self.0).ok())?).as_ref()
    }

    /// None if the pattern is not valid.
    pub fn test(&self, text: &str) -> Option<bool> {
        Some(self.compiled()?.is_match(text).unwrap_or(false))
    }

    pub fn matches(&self, text: &str) -> bool {
        self.test(text) == Some(true)
    }

    /// The first part of the text that matches.
    pub fn find<'t>(&self, text: &'t str) -> Option<&'t str> {
        Some(self.compiled()?.find(text).ok()??.as_str())
    }
}

/// The library expands each call of a group, and sets aside memory for as many groups as `\99999999999` names.
/// No host's own dialect has either.
fn is_costly(pattern: &str) -> bool {
    const MOST_DIGITS: usize = 5;
    let pattern = pattern.replace("\\\\", "");
    let after_marks = pattern.split('\\').skip(1).chain(pattern.split("(?").skip(1));
    let mut numbers =
        after_marks.map(|rest| rest.trim_start_matches("P=").trim_start_matches(|mark| "kP<'{(+-".contains(mark)));
    ["\\g", "(?P>"].iter().any(|call| pattern.contains(call))
        || numbers.any(|rest| rest.bytes().take_while(u8::is_ascii_digit).count() > MOST_DIGITS)
}
