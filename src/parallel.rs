//! Spreads work over threads where there is enough of it to pay for starting them.

use rayon::prelude::*;

/// The results in the items' order. Fewer than `worthwhile` items stay on this thread.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], worthwhile: usize, work: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < worthwhile { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}
