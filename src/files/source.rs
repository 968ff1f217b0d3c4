//! A file's text, and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The decoded text of one file.
#[derive(Default)]
pub struct Source {
    pub repository: Arc<str>,
    /// Relative to the repository's root, or starting with `~/`.
    pub path: String,
    pub text: String,
    /// Set where a finding can depend on it, since finding out takes git's index.
    pub(super) is_personal: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(repository: &Arc<str>, path: &str, text: String) -> Arc<Self> {
        Arc::new(Self::unwrapped(repository, path, text))
    }

    pub(super) fn unwrapped(repository: &Arc<str>, path: &str, text: String) -> Self {
        Self { repository: repository.clone(), path: path.to_owned(), text, ..Self::default() }
    }

    /// False for the user's own files, and for a `.local` file that git does not track.
    pub fn is_shared(&self) -> bool {
        !self.is_personal
    }

    pub fn place(self: &Arc<Self>, range: Range<usize>) -> Place {
        let end = self.text.ceil_char_boundary(range.end);
        Place { source: self.clone(), start: self.text.floor_char_boundary(range.start.min(end)), end }
    }

    pub fn whole(self: &Arc<Self>) -> Place {
        self.place(0..self.text.len())
    }

    /// The file itself, with nothing in it to quote.
    pub fn top(self: &Arc<Self>) -> Place {
        self.place(0..0)
    }

    /// The line, counted from 0, and where it starts.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset) - 1;
        (line, starts[line])
    }
}

/// A range of bytes in a file.
#[derive(Clone, Default)]
pub struct Place {
    pub source: Arc<Source>,
    pub start: usize,
    pub end: usize,
}

impl Place {
    pub fn path(&self) -> &str {
        &self.source.path
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.start..self.end]
    }

    pub fn is_user_level(&self) -> bool {
        self.path().starts_with("~/")
    }

    /// In a shared file that is not named as one person's.
    pub fn is_for_the_team(&self) -> bool {
        self.source.is_shared() && !self.path().contains(".local.")
    }

    pub fn line(&self) -> usize {
        self.source.line_at(self.start).0 + 1
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text[self.source.line_at(self.start).1..self.start].chars().count() + 1
    }

    /// A part of this place, by offsets into its text.
    pub fn part(&self, range: Range<usize>) -> Place {
        self.source.place(self.start + range.start..(self.start + range.end).min(self.end))
    }

    /// Where `needle` first stands in this place; the whole place if escapes hide it.
    pub fn narrow(&self, needle: &str) -> Place {
        self.text().find(needle).map_or_else(|| self.clone(), |at| self.part(at..at + needle.len()))
    }

    /// The same start with nothing to quote, for places that hold a secret.
    pub fn point(&self) -> Place {
        self.part(0..0)
    }

    /// The comment lines right above this place and the comment at the end of its first line.
    pub fn comments(&self) -> Vec<Place> {
        const LONGEST_LINE: usize = 2000;
        let text = &self.source.text;
        let mut line_start = self.source.line_at(self.start).1;
        let mut found = Vec::new();
        let window = &text[self.start..text.floor_char_boundary(self.start + LONGEST_LINE)];
        let rest = window.lines().next().unwrap_or_default();
        let outside_quotes = |at: &usize| rest[..*at].matches('"').count().is_multiple_of(2);
        if let Some(at) = [" # ", " // ", " /* "].iter().filter_map(|mark| rest.rfind(mark)).find(outside_quotes) {
            found.push(self.source.place(self.start + at + 1..self.start + rest.len()));
        }
        while line_start > 0 && found.len() < 8 {
            let above = self.source.line_at(line_start - 1).1;
            let line = text[above..line_start].trim_end();
            let comment = line.trim_start();
            if !["#", "//", "/*", "* "].iter().any(|mark| comment.starts_with(mark)) {
                break;
            }
            found.push(self.source.place(above + line.len() - comment.len()..above + line.len()));
            line_start = above;
        }
        found.reverse();
        found
    }

    /// Orders places by file and position.
    pub fn key(&self) -> (&str, &str, usize) {
        (&self.source.repository, self.path(), self.start)
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.key() == other.key()
    }
}

/// Shows no text, since a place may hold a secret.
impl std::fmt::Debug for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.path(), self.line())
    }
}
