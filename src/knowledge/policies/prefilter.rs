//! A cheap test that rejects most prose before it is tokenised.

use std::sync::LazyLock;

use super::tokens::{continued, is_wide};
use crate::rules::{phrase_hash, policies as lexicon};

/// Enough on its own.
const STRONG: u8 = 1;
/// Counts beside a word of consent.
const CONDITION: u8 = 2;
const CONSENT: u8 = 4;
/// Counts at the start of a clause, or after an addressee or a verb of editing.
const OPENER: u8 = 8;
const BEFORE_OPENER: u8 = 16;
/// Counts before a colon, or in a table.
const LABEL: u8 = 32;

/// Count together.
const CAP: u8 = 64;
const PAYOUT: u8 = 128;

/// Sparse, so that a word that is not there seldom meets a full slot.
const SLOTS: usize = 1 << 15;

/// A hash, the roles of the phrases that end with it, and those of the ones that go on.
type Entry = (u64, u8, u8);

/// Open addressing by hash. A slot holds the position of an entry, and the first entry stands for none.
struct Table {
    slots: Vec<u16>,
    entries: Vec<Entry>,
}

static ROLES: LazyLock<Table> = LazyLock::new(|| {
    use lexicon::*;
    let strong =
        [FORBID_CUES, PASSIVE_CUES, TRAILING_CUES, FROZEN_CUES, READ_ONLY_CUES, KEEP_OUT_CUES, UNTOUCHED_WORDS];
    let lists = [
        (&strong[..], STRONG),
        (&[FOREIGN_FORBID, FOREIGN_APPROVAL], STRONG),
        (&[NEED_WORDS, BEFORE_WORDS, CONSENT_FOR, ONLY_WORDS], CONDITION),
        (&[CONSENT_WORDS, ASK_WORDS], CONSENT),
        (&[NOUN_CUES, CONTRAST_CUES, ONLY_WORDS], OPENER),
        (&[ADDRESSEES, FILLERS, EDIT_VERBS], BEFORE_OPENER),
        (&[FORBID_HEADINGS, APPROVAL_HEADINGS], LABEL),
        (&[CAP_WORDS], CAP),
        (&[PAYOUT_NOUNS], PAYOUT),
    ];
    let mut table = Table { slots: vec![0; SLOTS], entries: vec![(0, 0, 0)] };
    for (lists, role) in lists {
        for &hash in lists.iter().flat_map(|list| list.hashes) {
            let slot = table.slot_of(hash);
            if table.slots[slot] == 0 {
                table.slots[slot] = table.entries.len() as u16;
                table.entries.push((phrase_hash::whole(hash), 0, 0));
            }
            let (known, ending, going_on) = &mut table.entries[usize::from(table.slots[slot])];
            *(if *known == hash { ending } else { going_on }) |= role;
        }
    }
    table
});

impl Table {
    fn slot_of(&self, hash: u64) -> usize {
        let mut slot = (hash >> 20) as usize % SLOTS;
        while self.slots[slot] != 0 && self.entries[usize::from(self.slots[slot])].0 != phrase_hash::whole(hash) {
            slot = (slot + 1) % SLOTS;
        }
        slot
    }

    fn roles(&self, hash: u64) -> (u8, u8) {
        let (_, ending, going_on) = self.entries[usize::from(self.slots[self.slot_of(hash)])];
        (ending, going_on)
    }
}

pub fn may_start_cue(word: u64) -> bool {
    let (ending, going_on) = ROLES.roles(word);
    (ending | going_on) & (STRONG | CONDITION | OPENER) != 0
}

pub fn may_head_a_list(heading: &str) -> bool {
    scan(heading) & (LABEL | STRONG) != 0
}

pub fn may_hold_policy(text: &str) -> bool {
    let seen = scan(text);
    seen & (STRONG | OPENER) != 0
        || seen & (CONDITION | CONSENT) == CONDITION | CONSENT
        || seen & (CAP | PAYOUT) == CAP | PAYOUT
        || (seen & LABEL != 0 && (text.contains(':') || text.starts_with("| `")))
}

fn scan(text: &str) -> u8 {
    let (table, bytes) = (&*ROLES, text.as_bytes());
    let (mut seen, mut at, mut opens_clause) = (0, 0, true);
    // Hashes of phrases that began at earlier words and may go on.
    let (mut pending, mut count) = ([0_u64; 6], 0);
    // One strong cue settles every question that is asked here.
    while let Some(&first) = bytes.get(at).filter(|_| seen & STRONG == 0) {
        if first.is_ascii() && !first.is_ascii_alphabetic() {
            opens_clause |= first != b' ';
            at += 1 + usize::from(first == b'\\' && bytes.get(at + 1) == Some(&b'n'));
            continue;
        }
        // Nearly every word is plain ASCII, and is hashed as it is measured.
        let (start, mut own) = (at, phrase_hash::START);
        while let Some(&byte) = bytes.get(at).filter(|byte| byte.is_ascii_alphabetic() || **byte == b'\'') {
            (own, at) = (phrase_hash::step(own, byte), at + 1);
        }
        if bytes.get(at).is_some_and(|next| !next.is_ascii()) {
            let in_word = |letter: char| !is_wide(letter) && (letter.is_alphabetic() || "'’".contains(letter));
            let rest = &text[start..];
            let length = rest.find(|letter| !in_word(letter)).unwrap_or(rest.len());
            at = start + length.max(rest.chars().next().map_or(1, char::len_utf8));
            own = continued(phrase_hash::START, &text[start..at]);
        }
        let (mut found, going_on) = table.roles(own);
        let mut kept = 0;
        for index in 0..count {
            let hash = continued(pending[index], &text[start..at]);
            let (ending, going_on) = table.roles(hash);
            found |= ending;
            pending[kept] = hash;
            kept += usize::from(going_on != 0);
        }
        if going_on != 0 && kept < pending.len() {
            (pending[kept], kept) = (own, kept + 1);
        }
        count = kept;
        seen |= if opens_clause { found } else { found & !OPENER };
        opens_clause = found & BEFORE_OPENER != 0 || !first.is_ascii();
        at += usize::from(bytes.get(at) == Some(&b' '));
    }
    seen
}
