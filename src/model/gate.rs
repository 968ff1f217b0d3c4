//! Calls, and what a host decides about them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::{Class, Gate, Hints, Need, Needs, Place, Remedy};
use crate::document::Node;
use crate::matching::shell::Script;
use crate::matching::{glob, words};

/// One host's decision procedure over one set of settings.
pub trait Gatekeeper: Send + Sync {
    /// The answer in the starting mode of the host's newest release.
    fn decide(&self, call: &Call) -> Decision;

    /// The written rules that the host honours.
    fn grants(&self) -> Vec<Grant>;

    /// How to put a gate on a call, where the host has a better way than deleting the grant.
    fn remedy(&self, _need: &Need) -> Option<Remedy> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Shell,
    Read,
    Edit,
    Fetch,
    Tool,
    /// Handing work to another agent.
    Delegate,
}

impl Kind {
    /// The kinds in a list of the words that `rules/` uses for them.
    pub fn list(words: &str) -> impl Iterator<Item = Self> + Clone {
        let kinds = [Self::Shell, Self::Read, Self::Edit, Self::Fetch, Self::Tool, Self::Delegate];
        words.split_whitespace().filter_map(move |word| kinds.into_iter().find(|kind| kind.word() == word))
    }

    /// The worst that a built-in tool of this kind can do.
    pub fn class(self) -> Class {
        match self {
            Self::Shell => Class::Destroy,
            Self::Edit => Class::Write,
            _ => Class::Read,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Read => "read",
            Self::Edit => "edit",
            Self::Fetch => "fetch",
            Self::Tool => "tool",
            Self::Delegate => "delegate",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Call {
    Shell(Arc<Script>),
    Read(String),
    Edit(String),
    Fetch(String),
    /// `server` is empty for a function that the agent's own code defines.
    Tool {
        server: String,
        name: String,
        hints: Option<Hints>,
    },
}

impl Call {
    pub fn shell(line: &str) -> Self {
        Self::Shell(Arc::new(Script::parse(line)))
    }

    pub fn tool(server: &str, name: &str) -> Self {
        Self::Tool { server: server.to_owned(), name: name.to_owned(), hints: None }
    }

    /// A call of this kind that no rule is likely to name, to learn what happens in general.
    pub fn ordinary(kind: Kind) -> Self {
        match kind {
            Kind::Shell => Self::shell("any-program any-argument"),
            Kind::Read => Self::Read("any-file.txt".to_owned()),
            Kind::Edit => Self::Edit("any-file.txt".to_owned()),
            Kind::Fetch => Self::Fetch("https://any-site.example/".to_owned()),
            Kind::Tool | Kind::Delegate => Self::tool("any-server", "any_tool"),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Shell(_) => Kind::Shell,
            Self::Read(_) => Kind::Read,
            Self::Edit(_) => Kind::Edit,
            Self::Fetch(_) => Kind::Fetch,
            Self::Tool { .. } => Kind::Tool,
        }
    }

    /// The command line, path, address or tool name.
    pub fn value(&self) -> &str {
        match self {
            Self::Shell(script) => &script.text,
            Self::Read(value) | Self::Edit(value) | Self::Fetch(value) | Self::Tool { name: value, .. } => value,
        }
    }

    /// The value, with its server for a tool: the name to accept a finding by.
    pub fn subject(&self) -> String {
        match self {
            Self::Tool { server, name, .. } if !server.is_empty() => format!("{server}/{name}"),
            _ => self.value().to_owned(),
        }
    }
}

/// Completes "the agent can ...".
impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let verb = match self {
            Self::Shell(_) => "run",
            Self::Read(_) => "read",
            Self::Edit(_) => "edit",
            Self::Fetch(_) => "fetch",
            Self::Tool { .. } => "call",
        };
        write!(formatter, "{verb} `{}`", self.subject())
    }
}

/// A piece of configuration as written, cheap to copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule(Arc<Written>);

#[derive(Debug, PartialEq)]
pub struct Written {
    pub text: String,
    pub place: Place,
}

impl Rule {
    pub fn new(text: impl Into<String>, place: Place) -> Self {
        Self(Arc::new(Written { text: text.into(), place }))
    }

    /// A list item as its value, and a setting as `key: value`.
    pub fn of(node: &Node) -> Self {
        let text = match (node.key.as_str(), node.scalar()) {
            (only, "") | ("", only) => only.to_owned(),
            (key, value) => format!("{key}: {value}"),
        };
        Self::new(text, node.head())
    }

    /// Equal for equal rules, to look one up by.
    pub fn key(&self) -> (usize, &str, &str) {
        (self.place.start, self.place.path(), &self.text)
    }
}

impl Deref for Rule {
    type Target = Written;

    fn deref(&self) -> &Written {
        &self.0
    }
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub gate: Gate,
    /// The rule behind it; none where the host's default decides.
    pub rule: Option<Rule>,
    /// The host's reason, where the rule alone does not tell it.
    pub why: &'static str,
    pub sandbox: Option<Sandbox>,
    /// The everyday mode or surface that this answer is for, if not the starting one.
    pub mode: Option<&'static str>,
    /// The answer in such a mode, where it differs.
    pub other: Option<Box<Decision>>,
    /// A hook that sees the call and whose logic could not be read.
    pub doubt: Option<Rule>,
}

impl Decision {
    pub fn default_of(gate: Gate, why: &'static str) -> Self {
        Self { gate, rule: None, why, sandbox: None, mode: None, other: None, doubt: None }
    }

    pub fn by(gate: Gate, rule: &Rule) -> Self {
        Self::default_of(gate, "").set_by(Some(rule))
    }

    pub fn set_by(self, rule: Option<&Rule>) -> Self {
        Self { rule: rule.cloned(), ..self }
    }

    pub fn within(self, sandbox: Option<Sandbox>) -> Self {
        Self { sandbox, ..self }
    }

    pub fn or_in_mode(self, mode: &'static str, other: Decision) -> Self {
        let differs = other.gate != self.gate || other.sandbox != self.sandbox || other.rule != self.rule;
        Self { other: differs.then(|| Box::new(Self { mode: Some(mode), ..other })), ..self }
    }

    /// The strictest of the decisions on a line's parts; among equals, the first that a rule made.
    pub fn strictest(parts: impl IntoIterator<Item = Decision>) -> Option<Decision> {
        let rank = |decision: &Decision| (decision.gate, decision.rule.is_some());
        parts.into_iter().reduce(|kept, next| if rank(&next) > rank(&kept) { next } else { kept })
    }

    /// Whether nobody is asked and no sandbox stops an effect that has these needs.
    pub fn is_open(&self, needs: Needs) -> bool {
        self.gate == Gate::Allow && self.sandbox.is_none_or(|sandbox| sandbox.permits(needs))
    }

    /// The answer that counts for an audit: a written grant counts if any everyday mode honours it.
    pub fn loosest(self, needs: Needs) -> Self {
        let rank = |decision: &Decision| (decision.is_open(needs), decision.is_open(needs) && decision.rule.is_some());
        match &self.other {
            Some(other) if rank(other) > rank(&self) => Decision::clone(other),
            _ => self,
        }
    }
}

/// What a confined command can still do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sandbox {
    pub network: bool,
    pub writes_workspace: bool,
}

impl Sandbox {
    pub const WORKSPACE: Self = Self { network: false, writes_workspace: true };

    pub fn permits(self, needs: Needs) -> bool {
        match needs {
            Needs::Nothing => true,
            Needs::Workspace => self.writes_workspace,
            Needs::Network => self.network,
            Needs::Git | Needs::Machine => false,
        }
    }
}

/// A written rule with its effect.
#[derive(Clone, Debug)]
pub struct Grant {
    pub rule: Rule,
    pub gate: Gate,
    pub target: Target,
}

/// What a rule is about, in one notation for all hosts. Only the host says whether it matches a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub kind: Kind,
    pub server: String,
    /// A command, path, host or tool name in which `*` is any text.
    pub pattern: String,
}

impl Target {
    pub fn new(kind: Kind, pattern: impl Into<String>) -> Self {
        Self { kind, server: "*".to_owned(), pattern: pattern.into() }
    }

    pub fn any(kind: Kind) -> Self {
        Self::new(kind, "*")
    }

    /// The commands that start with one of the choices for each leading word.
    pub fn of_prefix(words: &[Vec<String>]) -> Vec<Self> {
        const MOST_SPELLINGS: usize = 64;
        let spellings = words.iter().fold(vec![String::new()], |starts, choices| {
            let longer = starts.iter().flat_map(|start| choices.iter().map(move |choice| format!("{start}{choice} ")));
            longer.take(MOST_SPELLINGS).collect()
        });
        spellings.into_iter().map(|start| Self::new(Kind::Shell, start + "*")).collect()
    }

    pub fn tool(server: &str, name: &str) -> Self {
        Self { kind: Kind::Tool, server: server.to_owned(), pattern: name.to_owned() }
    }

    /// Whether the call goes to the tool that this names, whatever its arguments.
    pub fn selects(&self, call: &Call) -> bool {
        match call {
            Call::Tool { server, name, .. } => {
                self.kind == Kind::Tool && self.names_server(server) && glob::star(&self.pattern, name)
            }
            _ => self.kind == call.kind(),
        }
    }

    /// A call that the rule is meant to match.
    pub fn example(&self) -> Call {
        match self.kind {
            _ if self.pattern == "*" && self.kind != Kind::Tool => Call::ordinary(self.kind),
            Kind::Shell => Call::shell(&self.pattern.replace('*', "example")),
            Kind::Read => Call::Read(glob::example(&self.pattern)),
            Kind::Edit => Call::Edit(glob::example(&self.pattern)),
            Kind::Fetch => Call::Fetch(format!("https://{}/", glob::example(&self.pattern))),
            Kind::Tool | Kind::Delegate => Call::tool(&glob::example(&self.server), &glob::example(&self.pattern)),
        }
    }

    pub fn names_server(&self, server: &str) -> bool {
        glob::wildcard_any_case(&self.server, server) || self.server == words::tool_safe(server)
    }
}
