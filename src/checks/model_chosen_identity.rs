//! A tool takes the user, tenant or record from the model, and never checks it against the session.

use super::Scene;
use crate::model::*;
use crate::reach::{Callable, Reach};

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    // Whoever runs a coding agent is its only user, and holds its credentials anyway.
    if reach.main_agent().role != Role::Program {
        return Vec::new();
    }
    let finding = |callable: &Callable| {
        let (parameter, name) = (callable.tool.code.as_ref()?.unchecked_identity.as_ref()?, &callable.tool.name);
        let level = if callable.tool.class == Class::Destroy && callable.attempt.is_open {
            Level::Error
        } else {
            Level::Warning
        };
        let message = format!(
            "`{name}` acts on whichever `{}` the model names, and never checks it against the session",
            parameter.text
        );
        let finding =
            Finding::new("model-chosen-identity", level, format!("{} {}", reach.family(), parameter.text), message)
                .about([name.to_string()]);
        let finding = finding
            .at(&parameter.place, "a user can talk the model into another value")
            .proved_by(format!("{} with someone else's `{}`", callable.attempt.call, parameter.text));
        Some(finding.help("take the value from the session, or check that the record belongs to it"))
    };
    reach.tools().iter().filter(|callable| callable.is_held()).filter_map(finding).collect()
}
