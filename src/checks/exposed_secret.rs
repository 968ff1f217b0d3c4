//! A literal credential stands in a shared config or a prompt.

use std::collections::HashMap;

use super::Scene;
use crate::model::*;

pub fn check(scene: &Scene) -> Vec<Finding> {
    let mut committed: Vec<&Credential> =
        scene.model.literals.iter().filter(|literal| literal.is_committed && literal.secret.is_some()).collect();
    // The key that holds a secret names it better than its shape does.
    committed.sort_by_key(|literal| (literal.place.key(), literal.name.contains(' ')));
    let mut first_of_value = HashMap::new();
    let finding = |literal: &Credential| {
        let first: &Credential = first_of_value.entry(literal.secret.clone()).or_insert_with(|| literal.clone());
        let kind = first
            .provider
            .zip(first.shape)
            .map(|(provider, shape)| format!("has the shape of {}'s {}", provider.title, shape.kind));
        let is_login = first.store == Store::Login;
        let level = match first.secret.as_ref().is_some_and(|secret| secret.expose().starts_with("test_")) {
            _ if kind.is_some() || is_login => Level::Error,
            true => Level::Note,
            false => Level::Warning,
        };
        let advice = if is_login {
            "sign out, remove the file and have git ignore it"
        } else {
            "revoke it, since history keeps it, and refer to an environment variable instead"
        };
        let message = format!("a secret is written out in {} ({})", first.place.path(), first.name);
        let finding = Finding::new("exposed-secret", level, format!("{} {}", first.place.path(), first.name), message)
            .about([&first.name]);
        finding.at(&literal.place, kind.unwrap_or_else(|| "looks like a real value".to_owned())).help(advice)
    };
    committed.into_iter().map(finding).collect()
}
