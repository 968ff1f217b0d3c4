//! What the checks report.

use super::{Level, Place, Remedy};

#[derive(Clone, Debug)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    /// With the check, its identity. It holds no line number and no secret.
    pub cause: String,
    pub message: String,
    /// The first is the line to change.
    pub places: Vec<Label>,
    /// The call that gets through.
    pub witness: Option<String>,
    /// The tools, actions or credentials that it is about.
    pub subjects: Vec<String>,
    pub agents: Vec<String>,
    pub remedy: Remedy,
    /// Orders findings of one level: higher where strangers can reach the agent.
    pub exposure: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub place: Place,
    pub text: String,
}

impl Finding {
    pub fn new(check: &'static str, level: Level, cause: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            check,
            level,
            cause: cause.into(),
            message: message.into(),
            places: Vec::new(),
            witness: None,
            subjects: Vec::new(),
            agents: Vec::new(),
            remedy: Remedy::default(),
            exposure: 0,
        }
    }

    pub fn at(mut self, place: &Place, text: impl Into<String>) -> Self {
        self.label(place, text);
        self
    }

    pub fn label(&mut self, place: &Place, text: impl Into<String>) {
        const MOST_PLACES: usize = 100;
        if self.places.len() < MOST_PLACES && !self.places.iter().any(|label| label.place == *place) {
            self.places.push(Label { place: place.clone(), text: text.into() });
        }
    }

    pub fn about<S: Into<String>>(mut self, subjects: impl IntoIterator<Item = S>) -> Self {
        self.subjects.extend(subjects.into_iter().map(Into::into));
        self
    }

    pub fn proved_by(self, witness: impl ToString) -> Self {
        Self { witness: Some(witness.to_string()), ..self }
    }

    pub fn closed_by(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    pub fn help(self, advice: impl Into<String>) -> Self {
        self.closed_by(Remedy::advice(advice))
    }

    pub fn place(&self) -> &Place {
        &self.places[0].place
    }

    /// What stays the same when a file is reformatted.
    pub fn identity(&self) -> (&str, &'static str, &str) {
        (&self.place().source.repository, self.check, &self.cause)
    }
}
