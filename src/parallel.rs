//! Spreads work over threads where there is enough of it to pay for starting them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;

/// The results in the items' order. Fewer than `worthwhile` items stay on this thread.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], worthwhile: usize, work: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < worthwhile {
        return items.iter().map(work).collect();
    }
    // Items differ much in cost, and no thread can take over part of a run.
    items.par_iter().with_max_len(1 + items.len() / 256).map(work).collect()
}

/// Results that threads share, each computed once.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// `compute` must not ask for the same key.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(compute).clone()
    }
}
