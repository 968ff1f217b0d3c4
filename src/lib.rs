//! A static permission auditor for AI-agent configurations. `docs/architecture.md` shows how the parts fit.

pub mod audit;
pub mod checks;
pub mod cli;
pub mod config;
pub mod diff;
pub mod document;
pub mod files;
pub mod fix;
pub mod hosts;
pub mod knowledge;
pub mod matching;
pub mod model;
mod parallel;
pub mod project;
pub mod reach;
pub mod readers;
pub mod report;
pub mod rules;
pub mod snapshot;

/// Why a command could not run.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
    pub advice: Option<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), advice: None }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Suggests the candidate that `given` is close to, or else names them.
    pub fn suggest<'a>(self, given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let candidates: Vec<&str> = candidates.into_iter().collect();
        match matching::words::closest(given, candidates.iter().copied()) {
            Some(meant) => self.advise(format!("did you mean `{meant}`?")),
            None if candidates.is_empty() => self,
            None => self.advise(format!("the choices are {}", matching::words::quoted(&candidates, 40))),
        }
    }
}
