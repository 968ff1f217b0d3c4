//! The nouns of an audit. Nothing here does I/O.

mod agent;
mod credential;
mod finding;
mod gate;
mod hook;
mod remedy;
mod tool;

use std::sync::Arc;

pub use agent::*;
pub use credential::*;
pub use finding::*;
pub use gate::*;
pub use hook::*;
pub use remedy::*;
pub use tool::*;

pub use crate::files::Place;
pub use crate::rules::{Breadth, Class, Gate, Harm, Level, Needs, Owner, Zone};

/// All that the readers found.
#[derive(Default)]
pub struct Model {
    pub agents: Vec<Agent>,
    /// CI jobs and services that are no agents but hold credentials.
    pub holders: Vec<Holder>,
    /// Tool lists that the tree publishes or saves. They grant nothing.
    pub manifests: Vec<Manifest>,
    /// Instructions that no host in the tree loads.
    pub loose_instructions: Vec<Arc<Instructions>>,
    /// Literal secrets in agent files.
    pub literals: Vec<Credential>,
    /// Values to keep out of every output, beside those of `literals`.
    pub secrets: Vec<Secret>,
    pub defects: Vec<Defect>,
    pub gaps: Vec<Gap>,
    pub agents_in_tests: usize,
}

impl Model {
    pub fn absorb(&mut self, other: Model) {
        self.agents.extend(other.agents);
        self.holders.extend(other.holders);
        self.manifests.extend(other.manifests);
        self.loose_instructions.extend(other.loose_instructions);
        self.literals.extend(other.literals);
        self.secrets.extend(other.secrets);
        self.defects.extend(other.defects);
        self.gaps.extend(other.gaps);
        self.agents_in_tests += other.agents_in_tests;
    }
}

/// A file or setting that its host does not take as written.
#[derive(Clone)]
pub struct Defect {
    pub kind: DefectKind,
    pub place: Place,
    pub subject: String,
    pub message: String,
    /// Something meant to protect has no effect.
    pub loses_protection: bool,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DefectKind {
    /// The auditor could not read the file, so what it grants is unknown.
    Unreadable,
    /// The host rejects the file.
    Rejected,
    /// The host loads the file and ignores this rule.
    Ignored,
}

impl Defect {
    /// The host ignores `rule`; `reason` completes the sentence "`rule` ...".
    pub fn ignored(rule: &Rule, reason: &str, loses_protection: bool, remedy: Remedy) -> Self {
        let (place, subject) = (rule.place.clone(), rule.text.clone());
        let message = format!("`{subject}` {reason}");
        Self { kind: DefectKind::Ignored, place, subject, message, loses_protection, remedy }
    }

    pub fn rejected(place: Place, reason: &str, loses_protection: bool, advice: &str) -> Self {
        let (subject, remedy) = (place.path().to_owned(), Remedy::advice(advice));
        let message = format!("{subject} {reason}");
        Self { kind: DefectKind::Rejected, place, subject, message, loses_protection, remedy }
    }
}

/// Something that the scan could not see, with the step that would settle it.
#[derive(Clone)]
pub struct Gap {
    pub what: String,
    pub step: String,
    pub place: Option<Place>,
}

impl Gap {
    /// Tools that a snapshot would show. People paste the command, so the name is quoted for a shell.
    pub fn until_snapshot(place: &Place, what: String, server: &str) -> Self {
        let name = shlex::try_quote(server).unwrap_or("NAME".into());
        Self::at(place, what, format!("run `agent-audit snapshot --server {name}`"))
    }

    pub fn at(place: &Place, what: impl Into<String>, step: impl Into<String>) -> Self {
        Self { what: what.into(), step: step.into(), place: Some(place.point()) }
    }
}
