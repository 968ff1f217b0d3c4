//! JSON, YAML, TOML, `.env`, Starlark calls and Markdown as one ordered tree with places. Nothing here knows a host.

pub mod env;
mod json;
pub mod markdown;
mod node;
pub mod starlark;
mod toml;
mod yaml;

pub use node::{Node, Value};

use crate::files::{Files, Place};

/// The deepest nesting that is read.
pub const DEPTH_LIMIT: usize = 128;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Syntax {
    Json,
    /// Comments, but no trailing commas.
    JsonWithComments,
    /// Comments and trailing commas.
    Jsonc,
    Yaml,
    Toml,
}

impl Syntax {
    /// The most lenient syntax that a file's name allows.
    pub fn of(path: &str) -> Self {
        match path.rsplit('.').next() {
            Some("yml" | "yaml" | "roomodes") => Self::Yaml,
            Some("toml") => Self::Toml,
            _ => Self::Jsonc,
        }
    }
}

/// Where and why a text breaks its syntax. It quotes nothing, since the text may be a secret.
#[derive(Clone, Debug)]
pub struct Fault {
    pub place: Place,
    pub cause: String,
}

impl Fault {
    pub fn at(text: &Place, offset: usize, cause: &str) -> Self {
        let cause = if cause.contains("recursion") { "it is nested too deeply" } else { cause };
        // Parsers quote the offending token after these marks.
        let cause = cause.split(['\n', '"']).next().unwrap_or_default().trim().to_lowercase();
        Self { place: text.part(offset..offset), cause }
    }

    fn too_deep(text: &Place, offset: usize) -> Self {
        Self::at(text, offset, &format!("nesting is deeper than the limit of {DEPTH_LIMIT}"))
    }
}

/// What could be read, and the first fault if the text is not valid as it stands.
pub struct Parsed {
    pub root: Node,
    pub fault: Option<Fault>,
}

pub fn parse(text: &Place, syntax: Syntax) -> Parsed {
    let strict = match syntax {
        Syntax::Yaml => yaml::parse(text),
        Syntax::Toml => toml::parse(text),
        _ => json::parse(text, Some(syntax)),
    };
    match strict {
        Ok(root) => Parsed { root, fault: None },
        Err(fault) => {
            let lenient = (!matches!(syntax, Syntax::Yaml | Syntax::Toml)).then(|| json::parse(text, None).ok());
            Parsed {
                root: lenient.flatten().unwrap_or_else(|| Node::new(text.point(), Value::Null)),
                fault: Some(fault),
            }
        }
    }
}

/// What can be read of a file whose faults are not the audit's concern.
pub fn glance(files: &Files, path: &str) -> Node {
    files.read(path).map(|source| parse(&source.whole(), Syntax::of(path)).root).unwrap_or_default()
}

/// Parses a document that another one holds as a string. Its places point into `holder`.
pub fn parse_embedded(text: &str, holder: &Place, syntax: Syntax) -> Parsed {
    let copy = crate::files::Source::new(&holder.source.repository, holder.path(), text.to_owned());
    let Parsed { mut root, fault } = parse(&copy.whole(), syntax);
    root.relocate(holder, &mut 0);
    Parsed { root, fault: fault.map(|fault| Fault { place: holder.point(), ..fault }) }
}
