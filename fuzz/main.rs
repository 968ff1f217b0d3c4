//! Searches for text that breaks the invariant that FUZZ_TARGET names.
#![no_main]

#[path = "../tests/invariants/mod.rs"]
mod invariants;

use std::sync::LazyLock;

static TARGET: LazyLock<invariants::Invariant> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names the target");
    invariants::TARGETS.iter().find(|(name, _)| *name == wanted).expect("a target of that name").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(&String::from_utf8_lossy(bytes)));
