//! Gemini CLI's one list of rules, from policy files and from settings.

use std::sync::Arc;

use crate::document::{Fault, Node, Syntax};
use crate::hosts::call_syntax;
use crate::hosts::rule_list::regex_target;
use crate::matching::prefixes::{FixedStart, before_wildcard};
use crate::matching::regex::LazyRegex;
use crate::model::*;
use crate::project::{Project, rules_in};
use crate::rules::gemini_cli::{ALIASES, RULE_KEYS};

pub const SHELL: &str = "run_shell_command";

#[derive(Clone)]
pub enum Pattern {
    Prefix(String),
    /// Over the arguments as JSON.
    Regex(Arc<LazyRegex>, Target),
}

#[derive(Clone)]
pub struct PolicyRule {
    /// The tier, then the priority within it in thousandths.
    pub priority: u32,
    pub gate: Gate,
    pub tool: String,
    pub pattern: Option<Pattern>,
    pub rule: Rule,
    /// The rest of a policy file's entry.
    pub entry: Arc<Node>,
}

impl FixedStart for PolicyRule {
    fn fixed_start(&self) -> &str {
        if let Some(Pattern::Prefix(prefix)) = &self.pattern { prefix } else { before_wildcard(&self.tool) }
    }
}

impl PolicyRule {
    fn new(priority: u32, gate: Gate, tool: &str, rule: &Rule) -> Self {
        Self { priority, gate, tool: tool.to_owned(), pattern: None, rule: rule.clone(), entry: Arc::default() }
    }

    pub fn names(&self, tool: &str, server: Option<&str>) -> bool {
        let server_wide =
            || server.is_some_and(|server| self.tool == "mcp_*" || self.tool == format!("mcp_{server}_*"));
        let any_server = || {
            self.tool
                .strip_prefix("mcp_*")
                .is_some_and(|name| tool.starts_with("mcp_") && tool.ends_with(name.trim_end_matches("_*")))
        };
        self.tool == tool || self.tool == "*" || server_wide() || any_server()
    }

    pub fn target(&self, servers: &[String]) -> Option<Target> {
        Some(match (self.tool.as_str(), &self.pattern) {
            (SHELL, Some(Pattern::Prefix(prefix))) => Target::new(Kind::Shell, format!("{prefix} *")),
            (SHELL, Some(Pattern::Regex(_, target))) => target.clone(),
            (SHELL, None) => Target::any(Kind::Shell),
            ("read_file", None) => Target::any(Kind::Read),
            ("write_file" | "replace", None) => Target::any(Kind::Edit),
            ("web_fetch", None) => Target::any(Kind::Fetch),
            (tool, _) => {
                let name = tool.strip_prefix("mcp_")?;
                let declared = servers
                    .iter()
                    .find_map(|server| Some((server.as_str(), name.strip_prefix(server)?.strip_prefix('_')?)));
                let (server, tool) = declared.or_else(|| name.split_once('_')).unwrap_or((name, "*"));
                Target::tool(server, tool)
            }
        })
    }
}

/// The rules that settings stand for. They all sit in the user's tier.
pub fn from_settings(settings: &Node, excluded: &[Rule], in_plan_mode: bool) -> Vec<PolicyRule> {
    let mut rules = Vec::new();
    let whole_server =
        |priority, gate, name: &str, rule: &Rule| PolicyRule::new(priority, gate, &format!("mcp_{name}_*"), rule);
    rules.extend(
        rules_in(settings.at("mcp/excluded")).iter().map(|name| whole_server(4900, Gate::Deny, &name.text, name)),
    );
    rules.extend(excluded.iter().map(|name| PolicyRule::new(4400, Gate::Deny, canonical(&name.text), name)));
    rules.extend(
        rules_in(settings.at("tools/confirmationRequired"))
            .iter()
            .map(|name| PolicyRule::new(4350, Gate::Ask, canonical(&name.text), name)),
    );
    let allowed = settings.at("tools/allowed");
    rules.extend(rules_in(allowed).iter().filter_map(|name| granted(4300, name)));
    if rules.iter().any(|rule| rule.priority == 4300 && rule.pattern.is_some()) {
        rules.push(PolicyRule::new(4290, Gate::Deny, SHELL, &Rule::of(allowed)));
    }
    if !in_plan_mode {
        let core = settings.at("tools/core");
        rules.extend(rules_in(core).iter().filter_map(|name| granted(4250, name)));
        rules.extend(core.present().map(|core| PolicyRule::new(4240, Gate::Deny, "*", &Rule::of(core))));
        let trusted = settings["mcpServers"].entries().iter().filter(|server| server["trust"].is_true());
        rules.extend(trusted.map(|server| whole_server(4200, Gate::Allow, &server.key, &Rule::of(&server["trust"]))));
        rules.extend(
            rules_in(settings.at("mcp/allowed")).iter().map(|name| whole_server(4100, Gate::Allow, &name.text, name)),
        );
    }
    rules
}

pub fn canonical(tool: &str) -> &str {
    ALIASES.value_of(tool).unwrap_or(tool)
}

fn granted(priority: u32, entry: &Rule) -> Option<PolicyRule> {
    let (tool, prefix) = call_syntax(entry)?;
    let pattern = prefix.filter(|_| canonical(tool) == SHELL).map(|prefix| Pattern::Prefix(prefix.to_owned()));
    Some(PolicyRule { pattern, ..PolicyRule::new(priority, Gate::Allow, canonical(tool), entry) })
}

/// The rules of a policy file; none if one of them is invalid, as in the host.
pub fn from_file(project: &mut Project, path: &str, tier: u32) -> Vec<PolicyRule> {
    const SKIPPED: &str = "gemini-cli skips the whole file";
    let Some(file) = project.config(path, Syntax::Toml, SKIPPED).map(|config| config.root) else { return Vec::new() };
    match file["rule"].items().iter().map(|entry| read_rule(entry, tier)).collect::<Result<Vec<_>, _>>() {
        Ok(rules) => {
            file["rule"].items().iter().for_each(|entry| report_traps(project, entry));
            rules.concat()
        }
        Err(fault) => {
            project.reject(&fault, &file, SKIPPED);
            Vec::new()
        }
    }
}

fn read_rule(entry: &Node, tier: u32) -> Result<Vec<PolicyRule>, Fault> {
    let fault = |cause: &str| Fault { place: entry.place.point(), cause: cause.to_owned() };
    let priority = entry["priority"]
        .scalar()
        .parse::<u32>()
        .ok()
        .filter(|priority| *priority < 1000 && entry["priority"].text().is_none());
    let priority = tier * 1000 + priority.ok_or_else(|| fault("a rule needs a `priority` from 0 to 999"))?;
    let gate = match entry["decision"].scalar() {
        "allow" => Gate::Allow,
        "ask_user" => Gate::Ask,
        "deny" => Gate::Deny,
        _ => return Err(fault("`decision` must be allow, deny or ask_user")),
    };
    if !entry["toolName"].exists()
        || entry["modes"].texts().any(|mode| !["default", "autoEdit", "plan", "yolo"].contains(&mode))
    {
        return Err(fault("a rule needs a `toolName`, and only known `modes`"));
    }
    let regex = |node: &Node, start: &str| {
        (
            Pattern::Regex(
                Arc::new(LazyRegex::new(format!("{start}{}", node.scalar()))),
                regex_target(if start.is_empty() { "" } else { node.scalar() }),
            ),
            Rule::of(node),
        )
    };
    let prefixes =
        rules_in(&entry["commandPrefix"]).into_iter().map(|prefix| (Pattern::Prefix(prefix.text.clone()), prefix));
    let regexes = [("commandRegex", "\"command\":\""), ("argsPattern", "")]
        .into_iter()
        .filter_map(|(key, start)| Some(regex(entry[key].present()?, start)));
    let mut patterns: Vec<_> = prefixes.chain(regexes).map(|(pattern, rule)| (Some(pattern), Some(rule))).collect();
    if patterns.is_empty() {
        patterns.push((None, None));
    }
    let shared = Arc::new(entry.clone());
    let mut rules = Vec::new();
    for name in rules_in(&entry["toolName"]) {
        let tool = entry["mcpName"]
            .text()
            .map_or_else(|| canonical(&name.text).to_owned(), |server| format!("mcp_{server}_{}", name.text));
        let of_pattern = |(pattern, rule): &(Option<Pattern>, Option<Rule>)| PolicyRule {
            pattern: pattern.clone(),
            entry: shared.clone(),
            ..PolicyRule::new(priority, gate, &tool, rule.as_ref().unwrap_or(&name))
        };
        rules.extend(patterns.iter().map(of_pattern));
    }
    Ok(rules)
}

fn report_traps(project: &mut Project, entry: &Node) {
    let protects = entry["decision"].scalar() != "allow";
    for key in entry.entries().iter().filter(|key| !RULE_KEYS.has(&key.key)) {
        let advice = crate::matching::words::closest(&key.key, RULE_KEYS.iter())
            .map_or_else(|| "remove it".to_owned(), |meant| format!("write `{meant}`"));
        project.ignored_key(key, "is not a key of a rule, so the rule is wider than it looks", !protects, &advice);
    }
    if entry["commandRegex"].scalar().starts_with('^') {
        project.ignored_key(
            &entry["commandRegex"],
            "never matches: the pattern is already anchored, inside JSON text",
            protects,
            "remove the `^`",
        );
    }
    let is_dead = |name: &&Rule| {
        name.text.starts_with("mcp__")
            || (name.text.contains('*')
                && name.text != "*"
                && !(name.text.starts_with("mcp_") && name.text.ends_with("_*")))
    };
    for name in rules_in(&entry["toolName"]).iter().filter(is_dead) {
        project.ignored(
            name,
            "matches no tool: the forms are a whole name, `mcp_SERVER_TOOL` and `mcp_SERVER_*`",
            protects,
            Remedy::advice("name each tool"),
        );
    }
}
