//! How a value refers to something kept elsewhere, in every host's syntax, and the env files that may define it.

use std::sync::Arc;

use super::Project;
use crate::document::{Node, env};
use crate::matching::paths;
use crate::model::Store;
use crate::rules::layout;

#[derive(Debug, PartialEq)]
pub struct Reference<'a> {
    pub store: Store,
    pub name: &'a str,
    pub default: Option<&'a str>,
    /// As written.
    pub text: &'a str,
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn leading_name(text: &str) -> &str {
    &text[..text.find(|letter| !is_name_letter(letter)).unwrap_or(text.len())]
}

/// Every reference in a value.
pub fn find(value: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut rest = value;
    while let Some(start) = rest.find(['$', '{', '%']) {
        let here = &rest[start..];
        let enclosed = |open: &str, close: &str| {
            Some(here.strip_prefix(open)?.split_once(close)?.0)
                .map(|inner| (inner, open.len() + inner.len() + close.len()))
        };
        let mut add = |store, name, default, length: usize| {
            found.push(Reference { store, name, default, text: &here[..length] });
            length
        };
        let length = if let Some((expression, length)) = enclosed("${{", "}}") {
            for (store, name) in expression_references(expression) {
                add(store, name, None, length);
            }
            length
        } else if let Some((inner, length)) = enclosed("${", "}")
            .or_else(|| enclosed("{", "}").filter(|(inner, _)| inner.starts_with("env:") || inner.starts_with("file:")))
        {
            match inner.split_once([':', '.']) {
                Some(("env" | "localEnv" | "containerEnv", name)) => {
                    add(Store::Environment, leading_name(name), name.split_once(':').map(|pair| pair.1), length)
                }
                Some(("input" | "user_config" | "config", name)) => add(Store::Prompt, name, None, length),
                Some(("file", name)) => add(Store::File, name, None, length),
                _ => add(Store::Environment, leading_name(inner), inner.split_once(":-").map(|pair| pair.1), length),
            }
        } else if let Some((command, length)) = enclosed("$(", ")") {
            add(Store::Login, command.trim(), None, length)
        } else if let Some((name, length)) =
            enclosed("%", "%").filter(|(name, _)| name.len() > 2 && name.chars().all(is_name_letter))
        {
            add(Store::Environment, name, None, length)
        } else if let Some(after) = here.strip_prefix("$env:").or_else(|| here.strip_prefix('$')) {
            // A `$` inside a password refers to nothing.
            let name = leading_name(after);
            let is_variable = name.starts_with(|first: char| first.is_ascii_uppercase())
                && !name.contains(char::is_lowercase)
                && name.len() > 2;
            if is_variable { add(Store::Environment, name, None, here.len() - after.len() + name.len()) } else { 1 }
        } else {
            1
        };
        rest = &here[length..];
    }
    found
}

/// The secrets and tokens in a workflow expression.
fn expression_references(expression: &str) -> Vec<(Store, &str)> {
    let terms = expression.split(|letter: char| !is_name_letter(letter) && !".-[]'".contains(letter));
    let references = terms.filter_map(|term| {
        let secret = term.strip_prefix("secrets.").or_else(|| term.strip_prefix("secrets['"));
        let secret = secret.map(|name| name.trim_end_matches(['\'', ']']));
        match (secret, term.strip_prefix("steps.").and_then(|rest| rest.strip_suffix(".outputs.token"))) {
            (Some(name), _) if name.eq_ignore_ascii_case("GITHUB_TOKEN") => Some((Store::JobToken, "GITHUB_TOKEN")),
            (Some(name), _) => Some((Store::CiSecret, name)),
            (_, Some(step)) => Some((Store::AppToken, step)),
            _ if term == "github.token" => Some((Store::JobToken, "GITHUB_TOKEN")),
            _ => term.strip_prefix("env.").map(|name| (Store::Environment, leading_name(name))),
        }
    });
    references.collect()
}

pub struct EnvFile {
    pub variables: Node,
    /// It gives names and placeholders.
    pub is_template: bool,
}

impl Project<'_> {
    /// The `.env` files in the project's folder, real ones first.
    pub fn env_files(&mut self) -> Arc<Vec<EnvFile>> {
        if let Some(files) = &self.env {
            return files.clone();
        }
        let (listed, prefix) = (&self.files.listing.paths, self.path(".env"));
        let near =
            listed[listed.partition_point(|path| *path < prefix)..].iter().map_while(|path| path.strip_prefix(&prefix));
        let names: Vec<String> = near
            .filter(|rest| rest.is_empty() || (rest.starts_with('.') && !rest.contains('/')))
            .map(|rest| format!(".env{rest}"))
            .collect();
        let mut files: Vec<EnvFile> = names.iter().filter_map(|name| self.env_file(name)).collect();
        files.sort_by_key(|file| file.is_template);
        self.env.insert(Arc::new(files)).clone()
    }

    pub fn env_file(&mut self, relative: &str) -> Option<EnvFile> {
        let is_template = paths::split(relative).1.split('.').any(|part| layout::ENV_TEMPLATES.has(part));
        Some(EnvFile { variables: env::parse(&self.source(relative)?.whole()), is_template })
    }
}

/// A path as a host expands it, relative to the project.
pub fn project_path(written: &str) -> String {
    let written = written.replace(['"', '\''], "").replace('\\', "/");
    let after_root = written.strip_prefix("$(git rev-parse --show-toplevel)").or_else(|| {
        let first = find(&written)
            .into_iter()
            .next()
            .filter(|first| written.starts_with(first.text) && layout::PROJECT_VARIABLES.has(first.name))?;
        written.get(first.text.len()..)
    });
    paths::join("", after_root.map_or(&written, |rest| rest.trim_start_matches('/')))
}
