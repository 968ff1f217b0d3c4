//! A list of rules that finds those that can match a text without trying them all.

use std::ops::Deref;
use std::sync::OnceLock;

pub trait FixedStart {
    /// What every text that it matches starts with. Empty is always right, and only slower.
    fn fixed_start(&self) -> &str;
}

/// The part of a pattern that every match starts with, the bare command of `git push *` included.
pub fn before_wildcard(pattern: &str) -> &str {
    pattern[..memchr::memchr2(b'*', b'?', pattern.as_bytes()).unwrap_or(pattern.len())].trim_end()
}

/// An item's fixed start, with its position.
type Start = (Box<[u8]>, usize);

#[derive(Clone)]
pub struct Prefixed<T> {
    items: Vec<T>,
    /// Sorted.
    starts: OnceLock<Vec<Start>>,
}

impl<T: FixedStart> Prefixed<T> {
    /// The items whose fixed start begins one of the texts or is empty, in their own order.
    pub fn fitting<'a>(&'a self, texts: &[&str]) -> impl DoubleEndedIterator<Item = &'a T> + use<'a, T> {
        let starts = self.starts.get_or_init(|| {
            let mut starts: Vec<_> =
                self.items.iter().map(|item| item.fixed_start().as_bytes().into()).zip(0..).collect();
            starts.sort_unstable();
            starts
        });
        let mut positions = Vec::new();
        for text in texts.iter().chain(texts.is_empty().then_some(&"")) {
            let (mut text, mut earlier) = (text.as_bytes(), &starts[..]);
            // The last start that sorts before the text either begins it, or shows how much of it can still match.
            while let [before @ .., (start, position)] = up_to(earlier, text) {
                let shared = start.iter().zip(text).take_while(|(own, given)| own == given).count();
                positions.extend((shared == start.len()).then_some(*position));
                (text, earlier) = (&text[..shared], before);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|position| &self.items[position])
    }
}

fn up_to<'a>(starts: &'a [Start], text: &[u8]) -> &'a [Start] {
    let is_before = |(start, _): &Start| start.is_empty() || **start <= *text;
    if starts.last().is_none_or(is_before) { starts } else { &starts[..starts.partition_point(is_before)] }
}

impl<T> Default for Prefixed<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for Prefixed<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, starts: OnceLock::new() }
    }
}

impl<T> Extend<T> for Prefixed<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.items.extend(items);
        self.starts.take();
    }
}

impl<T> Deref for Prefixed<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}
