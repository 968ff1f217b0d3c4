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
            .map(|(provider, shape)| format!("has the shape of a {} {}", provider.title, shape.kind));
        let level = if kind.is_some() { Level::Error } else { Level::Warning };
        let message = format!("a secret is written out in {} ({})", first.place.path(), first.name);
        let finding = Finding::new("exposed-secret", level, format!("{} {}", first.place.path(), first.name), message)
            .about([&first.name]);
        finding
            .at(&literal.place, kind.unwrap_or_else(|| "looks like a real value".to_owned()))
            .help("revoke it, since history keeps it, and refer to an environment variable instead")
    };
    committed.into_iter().map(finding).collect()
}
