//! One entry of `permissions.allow`, `.ask` or `.deny`, and what it matches.

use crate::hosts::call_syntax;
use crate::matching::paths::{self, Folders};
use crate::matching::prefixes::{FixedStart, before_wildcard};
use crate::matching::{glob, url};
use crate::model::{Gate, Kind, Rule, Target};
use crate::rules::claude_code::RUNNERS;

pub const BASH: &str = "Bash";
pub const POWERSHELL: &str = "PowerShell";

#[derive(Clone)]
pub struct Permission {
    pub rule: Rule,
    pub gate: Gate,
    pub tool: String,
    /// What stands in the parentheses, with a final `:*` written as ` *`. None covers the whole tool.
    pub specifier: Option<String>,
    /// The folder that a leading `/` stands for.
    pub anchor: String,
}

impl FixedStart for Permission {
    fn fixed_start(&self) -> &str {
        let mcp_name = self.tool.starts_with("mcp__").then_some(self.tool.as_str());
        before_wildcard(self.command_pattern().or(mcp_name).unwrap_or_default())
    }
}

impl Permission {
    /// None for an entry that the host skips.
    pub fn parse(rule: &Rule, gate: Gate, anchor: &str) -> Option<Self> {
        let (tool, specifier) = call_syntax(rule)?;
        let names_server = tool
            .strip_prefix("mcp__")
            .and_then(|rest| rest.split_once("__"))
            .is_some_and(|(server, _)| !server.contains('*'));
        if specifier == Some("")
            || (specifier.is_some() && tool.starts_with("mcp__"))
            || (gate == Gate::Allow && tool.contains('*') && !names_server)
        {
            return None;
        }
        let specifier = specifier.filter(|specifier| *specifier != "*").map(|specifier| {
            let specifier = specifier.replace("\\(", "(").replace("\\)", ")");
            specifier
                .strip_suffix(":*")
                .filter(|_| [BASH, POWERSHELL].contains(&tool))
                .map_or_else(|| specifier.clone(), |prefix| format!("{prefix} *"))
        });
        Some(Self { rule: rule.clone(), gate, tool: tool.to_owned(), specifier, anchor: anchor.to_owned() })
    }

    /// Whether it names the whole of this tool.
    pub fn covers(&self, tool: &str) -> bool {
        self.specifier.is_none() && glob::star(&self.tool, tool)
    }

    pub fn is_for_a_shell(&self) -> bool {
        [BASH, POWERSHELL].contains(&self.tool.as_str())
    }

    fn command_pattern(&self) -> Option<&str> {
        self.specifier.as_deref().filter(|_| self.is_for_a_shell())
    }

    fn specifier_for(&self, tool: &str) -> Option<&str> {
        self.specifier.as_deref().filter(|_| self.tool == tool)
    }

    pub fn matches_command(&self, text: &str) -> bool {
        let bare = |pattern: &str| pattern.strip_suffix(" *").is_some_and(|bare| bare == text && !bare.contains('*'));
        self.command_pattern().is_some_and(|pattern| glob::star(pattern, text) || bare(pattern))
    }

    pub fn is_exactly(&self, text: &str) -> bool {
        self.command_pattern() == Some(text)
    }

    /// Whether `auto` mode sets it aside as a way to run any code.
    pub fn is_too_broad_for_auto(&self) -> bool {
        let is_runner = |pattern: &str| {
            pattern
                .strip_suffix('*')
                .is_some_and(|start| RUNNERS.has(start.split(" -").next().unwrap_or_default().trim_end()))
        };
        self.is_for_a_shell() && self.specifier.as_deref().is_none_or(is_runner)
    }

    /// Both are full names, such as `mcp__db` and `mcp__db__query`.
    pub fn matches_tool(&self, server: &str, tool: &str) -> bool {
        self.tool == server || self.covers(tool)
    }

    pub fn matches_host(&self, host: &str) -> bool {
        self.specifier_for("WebFetch")
            .and_then(|specifier| specifier.strip_prefix("domain:"))
            .is_some_and(|pattern| url::domain_matches(pattern, host))
    }

    /// For an absolute path: true if the pattern matches, false if it carves the path out, and none otherwise.
    pub fn matches_path(&self, tool: &str, path: &str, folders: &Folders) -> Option<bool> {
        let written = self.specifier_for(tool)?;
        let pattern = written.strip_prefix('!').filter(|_| self.gate != Gate::Allow).unwrap_or(written);
        let anchors = [("//", "/"), ("~/", folders.home.as_str()), ("/", &self.anchor)];
        let matches = match anchors.iter().find_map(|(mark, base)| Some((pattern.strip_prefix(mark)?, base))) {
            Some((rest, base)) => {
                paths::below(path, base).is_some_and(|inside| glob::covers(rest.trim_end_matches('/'), inside))
            }
            None => paths::below(path, &folders.project).is_some_and(|inside| {
                match (self.gate, pattern.trim_start_matches("./")) {
                    (Gate::Allow, rest) if rest.ends_with("/**") => glob::path(rest, inside),
                    (_, rest) => glob::gitignore(rest.strip_suffix("/**").unwrap_or(rest), inside),
                }
            }),
        };
        matches.then_some(pattern == written)
    }

    pub fn target(&self) -> Option<Target> {
        let pattern = self.specifier.as_deref().unwrap_or("*");
        let path = || pattern.strip_prefix('/').unwrap_or(pattern);
        Some(match self.tool.as_str() {
            BASH | POWERSHELL => Target::new(Kind::Shell, pattern),
            "Read" if !pattern.starts_with('!') => Target::new(Kind::Read, path()),
            "Edit" if !pattern.starts_with('!') => Target::new(Kind::Edit, path()),
            "Write" | "MultiEdit" if pattern == "*" => Target::any(Kind::Edit),
            "WebFetch" => Target::new(Kind::Fetch, pattern.trim_start_matches("domain:")),
            "Agent" | "Task" => Target::new(Kind::Delegate, pattern),
            tool => {
                let name = tool.strip_prefix("mcp__")?;
                let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
                Target::tool(server, tool)
            }
        })
    }
}
