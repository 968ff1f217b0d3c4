//! A list of phrases, hashed at build time for matching word by word.

use super::{Words, phrase_hash};

#[derive(Clone, Copy, Debug)]
pub struct Phrases {
    pub words: Words,
    /// Sorted.
    pub hashes: &'static [u64],
    pub mask: &'static phrase_hash::Mask,
}

impl Phrases {
    pub fn has(self, phrase: &str) -> bool {
        self.has_hash(phrase_hash::extend(phrase_hash::START, phrase))
    }

    pub fn has_hash(self, hash: u64) -> bool {
        self.look_up(hash).0
    }

    /// False for most words that start no phrase.
    #[inline]
    pub fn may_have(self, hash: u64) -> bool {
        let (at, bit) = phrase_hash::bit(hash);
        self.mask[at] & bit != 0
    }

    /// Whether a phrase ends here, and whether a longer one goes on.
    #[inline]
    pub fn look_up(self, hash: u64) -> (bool, bool) {
        if !self.may_have(hash) {
            return (false, false);
        }
        let opening = phrase_hash::opening(hash);
        let found = &self.hashes[self.hashes.partition_point(|&known| known < opening)..];
        let goes_on = found.first() == Some(&opening);
        (found.get(usize::from(goes_on)) == Some(&phrase_hash::whole(hash)), goes_on)
    }
}
