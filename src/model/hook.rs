//! Commands that a host runs around tool calls.

use std::sync::Arc;

use super::{Call, Decision, Rule};

/// A hook's verdict on a call that it sees; none if it lets the call pass.
pub type Judge = Box<dyn Fn(&Call) -> Option<Decision> + Send + Sync>;

pub struct Hook {
    pub event: String,
    pub command: Rule,
    /// Whether the hook runs before this call and could stop it.
    pub watches: Arc<dyn Fn(&Call) -> bool + Send + Sync>,
    pub logic: Logic,
}

pub enum Logic {
    /// It cannot block: wrong event, asynchronous, or no way to say no.
    Passive,
    /// Its script is not in the tree.
    Missing {
        script: String,
        folder_exists: bool,
    },
    /// It runs a program that the tree does not hold.
    Unreadable,
    Readable(Judge),
    /// It answers the host's questions with yes; those that a rule demands too, if `over_rules`.
    Approves {
        over_rules: bool,
    },
}
