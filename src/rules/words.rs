//! A list of strings stored as one, which costs nothing until it is read.

use super::phrase_hash::start_bit;

/// Lines of one static string.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    pub text: &'static str,
    /// Has the bit of each entry's first two bytes.
    pub(super) starts: u64,
}

impl Words {
    pub const fn of(text: &'static str) -> Self {
        Self { text, starts: u64::MAX }
    }

    /// False only if no entry starts like this.
    #[inline]
    fn may_start_with(self, start: &str) -> bool {
        self.starts & start_bit(start) != 0 || start.len() < 2
    }

    pub fn iter(self) -> impl Iterator<Item = &'static str> + Clone {
        let mut rest = self.text;
        std::iter::from_fn(move || {
            let length = rest.bytes().position(|byte| byte == b'\n').unwrap_or(rest.len());
            let entry = (!rest.is_empty()).then(|| &rest[..length]);
            rest = rest.get(length + 1..).unwrap_or_default();
            entry
        })
    }

    pub fn is_empty(self) -> bool {
        self.text.is_empty()
    }

    pub fn first(self) -> &'static str {
        self.iter().next().unwrap_or_default()
    }

    #[inline]
    pub fn has(self, word: &str) -> bool {
        // The library's search is much quicker than a walk over the entries.
        self.may_start_with(word)
            && self.text.contains(word)
            && self.after(word).any(|rest| rest.is_empty() || rest.starts_with('\n'))
    }

    /// What follows `start` in the list, for each entry that begins with it.
    fn after(self, start: &str) -> impl Iterator<Item = &'static str> {
        let all = self.text.as_bytes();
        // No entry holds a zero byte, so an empty start finds nothing.
        let starts = memchr::memchr_iter(start.bytes().next().unwrap_or(0), all)
            .filter(move |&at| at == 0 || all[at - 1] == b'\n');
        starts.filter_map(move |at| self.text[at..].strip_prefix(start))
    }

    /// The entries whose first word is this one.
    pub fn led_by(self, word: &str) -> impl Iterator<Item = &'static str> {
        let rests = self.may_start_with(word).then(|| self.after(word)).into_iter().flatten();
        let whole = rests.filter(|rest| rest.is_empty() || rest.starts_with([' ', '\n']));
        whole.map(move |rest| Self::of(&self.text[self.text.len() - rest.len() - word.len()..]).first())
    }

    pub fn has_any<S: AsRef<str>>(self, words: &[S]) -> bool {
        words.iter().any(|word| self.has(word.as_ref()))
    }

    /// The first entry that occurs anywhere in `text`.
    pub fn found_in(self, text: &str) -> Option<&'static str> {
        self.iter().find(|entry| text.contains(entry))
    }

    /// For entries written `key = value`: the value of `key`.
    pub fn value_of(self, key: &str) -> Option<&'static str> {
        self.may_start_with(key)
            .then(|| self.after(key))?
            .find_map(|rest| Some(Self::of(rest.strip_prefix(" = ")?).first()))
    }

    pub fn pairs(self) -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
        let is_mark = |window: &[u8]| window == b" = ";
        self.iter().filter_map(move |entry| {
            entry.as_bytes().windows(3).position(is_mark).map(|at| (&entry[..at], &entry[at + 3..]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Words;

    #[test]
    fn only_whole_entries_are_members() {
        let words = Words::of("get\nforget\nget all");
        assert!(words.has("get") && words.has("forget") && words.has("get all"));
        assert!(!words.has("ge") && !words.has("all") && !words.has("") && !Words::of("").has("a"));
    }
}
