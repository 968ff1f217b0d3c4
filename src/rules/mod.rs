//! The contents of `rules/` as static tables. `docs/rules.md` describes each key.

mod grades;
pub mod phrase_hash;
mod phrases;
mod records;
mod words;

pub use generated::*;
pub use grades::*;
pub use phrases::Phrases;
pub use records::*;
pub use words::Words;

#[expect(clippy::needless_update, reason = "a record may or may not give every key")]
mod generated {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}
