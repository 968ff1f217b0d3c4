//! The hash of a phrase, shared with the build script. Spaces and inner hyphens do not count, so `force push`,
//! `force-push` and the same two words as separate tokens agree.

pub const START: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a, continued over more text.
pub fn extend(mut hash: u64, text: &str) -> u64 {
    let mut before = b' ';
    for byte in text.bytes() {
        if byte > b'-' || byte != b' ' && !(byte == b'-' && before.is_ascii_alphanumeric()) {
            hash = step(hash, byte);
        }
        before = byte;
    }
    hash
}

pub fn step(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0000_01b3)
}

/// Rules most words out of a list.
pub type Mask = [u64; 32];

/// A hash's place in a mask: the index, and the bit there.
pub fn bit(hash: u64) -> (usize, u64) {
    ((hash >> 30) as usize % 32, 1 << ((hash >> 24) % 64))
}

/// The same for a plain list, by a text's first two bytes.
pub fn start_bit(text: &str) -> u64 {
    text.as_bytes().first_chunk().map_or(0, |&[first, second]| 1 << (first.wrapping_mul(11).wrapping_add(second) % 64))
}

/// How a table stores a whole phrase.
pub fn whole(hash: u64) -> u64 {
    hash | 1
}

/// How a table stores the start of a longer phrase.
pub fn opening(hash: u64) -> u64 {
    hash & !1
}
