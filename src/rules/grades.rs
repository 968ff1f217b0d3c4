//! The scales that rules and reports share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The value of a key that a rule file leaves out.
pub trait Blank {
    const BLANK: Self;
}

/// Declares an ordered scale whose variants print, serialise and parse as the given words.
macro_rules! scale {
    ($(#[$doc:meta])* $name:ident, blank $blank:ident, { $($variant:ident = $word:literal),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name { $(#[serde(rename = $word)] $variant),+ }

        impl Blank for $name {
            const BLANK: Self = Self::$blank;
        }

        impl Default for $name {
            fn default() -> Self {
                Self::BLANK
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(match self { $(Self::$variant => $word),+ })
            }
        }
    };
}

scale!(
    /// What a tool or an action does at worst.
    Class, blank Write, { Read = "read", Write = "write", Destroy = "destroy" }
);
scale!(
    /// What stands between a call and its effect, weakest first.
    Gate, blank Unknown,
    { Allow = "allow", Unknown = "unknown", Model = "model", Guard = "guard", Ask = "ask", Deny = "deny" }
);
scale!(
    /// How far the damage of an action goes.
    Harm, blank Minor, { Minor = "minor", Local = "local", Severe = "severe" }
);
scale!(
    /// What a sandbox must permit for a command to have its effect.
    Needs, blank Network,
    { Nothing = "nothing", Workspace = "workspace", Git = "git", Network = "network", Machine = "machine" }
);
scale!(
    /// Whose identity a credential carries.
    Owner, blank Unknown, { Unknown = "unknown", Workload = "workload", Service = "service", Human = "human" }
);
scale!(
    /// How much a credential opens.
    Breadth, blank Unknown,
    { Unknown = "unknown", Read = "read", Resource = "resource", Scoped = "scoped", Account = "account" }
);
scale!(
    /// The environment that something belongs to.
    Zone, blank Unknown,
    { Unknown = "unknown", Development = "development", Staging = "staging", Production = "production" }
);
scale!(
    /// What a server's selector does with the tools that it names.
    Effect, blank Only, { Only = "only", Add = "add", Drop = "drop" }
);
scale!(
    /// How serious a finding is.
    Level, blank Note, { Note = "note", Warning = "warning", Error = "error" }
);
