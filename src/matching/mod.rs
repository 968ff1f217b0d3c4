//! Shell splitting, globs, paths, addresses and words. Nothing here knows a host.

pub mod glob;
pub mod paths;
pub mod prefixes;
pub mod regex;
pub mod shell;
pub mod url;
pub mod words;
