//! A list of strings stored as one, which costs nothing until it is read.

/// Lines of one static string.
#[derive(Clone, Copy, Debug)]
pub struct Words(pub &'static str);

impl Words {
    pub fn iter(self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.split_terminator('\n')
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn first(self) -> &'static str {
        self.iter().next().unwrap_or_default()
    }

    pub fn has(self, word: &str) -> bool {
        let (all, word) = (self.0.as_bytes(), word.as_bytes());
        let Some(&first) = word.first() else { return false };
        let stands_at = |at: usize| all[at..].starts_with(word) && all.get(at + word.len()).is_none_or(|&b| b == b'\n');
        memchr::memchr_iter(first, all).any(|at| (at == 0 || all[at - 1] == b'\n') && stands_at(at))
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
        self.pairs().find_map(|(name, value)| (name == key).then_some(value))
    }

    pub fn pairs(self) -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
        self.iter().filter_map(|entry| entry.split_once(" = "))
    }
}

#[cfg(test)]
mod tests {
    use super::Words;

    #[test]
    fn only_whole_entries_are_members() {
        let words = Words("get\nforget\nget all");
        assert!(words.has("get") && words.has("forget") && words.has("get all"));
        assert!(!words.has("ge") && !words.has("all") && !words.has("") && !Words("").has("a"));
    }
}
