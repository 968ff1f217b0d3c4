//! `agent-audit.toml`: what files cannot show.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::Failure;
use crate::document::{self, Node, Syntax};
use crate::files::{Files, Source};
use crate::knowledge::{commands, pages};
use crate::matching::{glob, paths};
use crate::model::{Class, Gate, Owner, Zone};
use crate::reach::Question;

pub const FILE_NAME: &str = "agent-audit.toml";

/// The settings of agent-audit for one repository.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Paths not to audit, as gitignore patterns.
    pub exclude: Vec<String>,
    pub review: Option<Review>,
    /// The job of each agent, by its id.
    pub agents: BTreeMap<String, Job>,
    /// The servers, agents, credentials and files of each environment.
    pub zones: BTreeMap<Zone, Vec<String>>,
    /// By the credential's name.
    pub credentials: BTreeMap<String, CredentialFacts>,
    /// By `server/tool`, in which `*` is a wildcard.
    pub tools: BTreeMap<String, ToolFacts>,
    pub expect: Vec<Expectation>,
    pub accept: Vec<Acceptance>,
    /// The same file with its places.
    #[serde(skip)]
    pub document: Node,
}

/// When permissions were last reviewed, and how often they should be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Review {
    #[serde(deserialize_with = "date")]
    #[schemars(with = "String")]
    pub last: Date,
    pub every_days: u16,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Job {
    /// What the agent is for.
    pub job: Option<String>,
    /// The worst class of tool that it may hold.
    pub max_class: Option<Class>,
    /// The only tools that it may hold, as names or `server/tool` with wildcards.
    pub tools: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CredentialFacts {
    pub owner: Owner,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolFacts {
    pub class: Class,
}

/// The gate that an agent must have on an action or on one call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub agent: String,
    #[serde(flatten)]
    pub question: Question,
    pub gate: Gate,
}

/// A risk that is accepted, until a date if one is given.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub check: String,
    /// A subject that the finding prints; `*` is a wildcard.
    pub subject: String,
    pub reason: String,
    /// The day on which the finding comes back.
    #[serde(default, deserialize_with = "optional_date")]
    #[schemars(with = "Option<String>")]
    pub until: Option<Date>,
}

fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Date, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::Datetime(date) => date.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    text.parse().map_err(|_| serde::de::Error::custom("a date is written 2027-03-01"))
}

fn optional_date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    date(deserializer).map(Some)
}

impl Config {
    /// The file in the scanned folder, or the nearest one above it in the repository.
    pub fn of_tree(files: &Files) -> Result<Self, Failure> {
        let scope = files.listing.scopes.first().map_or("", String::as_str);
        let Some(path) =
            paths::ancestors(scope).map(|folder| paths::join(folder, FILE_NAME)).find(|path| files.has(path))
        else {
            return Ok(Self::default());
        };
        let mut config =
            Self::parse(&files.read(&path).map_err(|cause| Failure::new(format!("cannot read {path}: {cause}")))?)?;
        let folder = paths::split(&path).0;
        for pattern in config
            .exclude
            .iter_mut()
            .filter(|pattern| !folder.is_empty() && pattern.trim_end_matches('/').contains('/'))
        {
            *pattern = format!("{folder}/{}", pattern.trim_start_matches('/'));
        }
        Ok(config)
    }

    pub fn parse(source: &Arc<Source>) -> Result<Self, Failure> {
        let failure = |offset: usize, message: &str| {
            Failure::new(format!("{}:{}: {message}", source.path, source.place(offset..offset).line()))
        };
        let mut config: Self = toml::from_str(&source.text).map_err(|error| {
            let (problem, expected) = error.message().split_once(", expected").unwrap_or((error.message(), ""));
            let failure = failure(
                error.span().map_or(0, |span| span.start),
                problem.split('"').next().unwrap_or_default().trim(),
            );
            match (problem.split('`').nth(1), expected.contains('`')) {
                (Some(given), true) => failure.suggest(given, expected.split('`').skip(1).step_by(2)),
                _ if expected.is_empty() => failure,
                _ => failure.advise(format!("expected{expected}")),
            }
        })?;
        config.document = document::parse(&source.whole(), Syntax::Toml).root;
        for (acceptance, node) in config.accept.iter().zip(config.document["accept"].items()) {
            if pages::page(&acceptance.check).is_none() {
                let unknown = failure(node["check"].place.start, &format!("there is no check `{}`", acceptance.check));
                return Err(unknown.suggest(&acceptance.check, pages::PAGES.iter().map(|page| page.id)));
            } else if acceptance.reason.trim().is_empty() {
                return Err(
                    failure(node["reason"].place.start, "the reason is empty").advise("say why the risk is accepted")
                );
            }
        }
        for (expectation, node) in config.expect.iter().zip(config.document["expect"].items()) {
            if expectation.question.parts().count() != 1 {
                return Err(failure(node.place.start, "an expectation is about one thing")
                    .advise("give one of `action`, `shell`, `read`, `edit`, `fetch` and `mcp`"));
            } else if let Some(action) =
                expectation.question.action.as_ref().filter(|action| commands::action(action).is_none())
            {
                let unknown = failure(node["action"].place.start, &format!("there is no action `{action}`"));
                return Err(unknown.suggest(action, crate::rules::ACTIONS.iter().map(|action| action.id)));
            }
        }
        Ok(config)
    }

    /// An exact name beats a wildcard.
    pub fn class_of(&self, tool: &str) -> Option<Class> {
        self.tools
            .get(tool)
            .or_else(|| self.tools.iter().find(|(pattern, _)| glob::star(pattern, tool)).map(|(_, facts)| facts))
            .map(|facts| facts.class)
    }

    /// The zone declared for any of these names or paths.
    pub fn zone_of(&self, names: &[&str]) -> Option<Zone> {
        let lists = |members: &[String]| members.iter().any(|member| names.iter().any(|name| glob::star(member, name)));
        self.zones.iter().rev().find(|(_, members)| lists(members)).map(|(zone, _)| *zone)
    }
}
