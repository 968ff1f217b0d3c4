//! Tools and the servers that provide them.

use std::borrow::Cow;

use super::{Class, Credential, Place, Rule};
use crate::rules;

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: Cow<'static, str>,
    pub class: Class,
    pub basis: Basis,
    pub reason: Cow<'static, str>,
    pub traits: Traits,
    /// None where the server's annotations are not known.
    pub hints: Option<Hints>,
    /// What the tool's source shows, if the tree holds it.
    pub code: Option<Box<Code>>,
}

/// Where a class comes from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Basis {
    Guess,
    Inferred,
    Body,
    Catalog,
    Declared,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub open_ended: bool,
    /// Returns text that outsiders wrote.
    pub untrusted: bool,
    pub private: bool,
    pub sends: bool,
    pub spends: bool,
}

/// What a server claims about a tool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    /// Explicitly neither destructive nor open to the world.
    pub closed: bool,
    pub needs_person: bool,
}

/// What is known of a tool before it is classed.
#[derive(Clone, Default)]
pub struct Signature {
    pub name: String,
    pub description: String,
    pub parameters: Vec<String>,
    pub hints: Option<Hints>,
}

impl Signature {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub place: Place,
    /// The limit that code puts on an amount.
    pub cap: Option<Cap>,
    /// A parameter that names a user or a record and is never checked against the session.
    pub unchecked_identity: Option<Rule>,
    pub credentials: Vec<Credential>,
}

#[derive(Clone, Debug)]
pub struct Cap {
    pub amount: Option<f64>,
    pub counts_earlier_payouts: bool,
    pub place: Place,
}

/// An MCP server as one file declares it.
#[derive(Clone, Debug, Default)]
pub struct Server {
    pub name: String,
    pub place: Place,
    /// The program and its arguments; empty for a remote server.
    pub command: Vec<Rule>,
    pub url: Option<Rule>,
    pub settings: Vec<Setting>,
    pub catalog: Option<&'static rules::Server>,
    pub package: Option<Package>,
    pub tools: Vec<Tool>,
    pub listing: Listing,
    pub credentials: Vec<Credential>,
    /// Folders that its arguments open to it.
    pub folders: Vec<Rule>,
    /// Comments and descriptions at its declaration.
    pub remarks: Vec<Place>,
    pub disabled: Option<Rule>,
    /// A filter that names every tool that stays.
    pub only: Option<Selection>,
    pub hidden: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub rule: Rule,
    pub names: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub is_pinned: bool,
}

/// Where a server's tools are known from, least sure first.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Listing {
    #[default]
    Unlisted,
    Filter,
    Catalog,
    Source,
    Manifest,
    Snapshot,
}

/// A value that a server is given.
#[derive(Clone)]
pub struct Setting {
    pub channel: Channel,
    pub key: String,
    pub value: String,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Environment,
    Header,
    Flag,
    Positional,
    Address,
    EnvFile,
    Mount,
    /// A command whose output is the credential.
    Helper,
    Scope,
}

impl std::fmt::Debug for Setting {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:?} {}", self.channel, self.key)
    }
}

impl Server {
    pub fn is_listed(&self) -> bool {
        self.listing != Listing::Unlisted
    }

    /// The setting that keeps a tool from the model, if one does.
    pub fn withholds(&self, tool: &str) -> Option<&Rule> {
        let left_out = self.only.as_ref().filter(|only| !only.names.iter().any(|name| name.text == tool));
        self.disabled.as_ref().or(left_out.map(|only| &only.rule)).or(self.hidden.iter().find(|name| name.text == tool))
    }
}

/// A tool list that the tree publishes or saves.
pub struct Manifest {
    pub name: String,
    pub place: Place,
    pub tools: Vec<Tool>,
    pub packages: Vec<String>,
    /// The names of the secrets that it asks for.
    pub secrets: Vec<String>,
    pub listing: Listing,
}
