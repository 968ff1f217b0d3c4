//! One module for each host: its settings, its decision procedure and its remedies.

pub mod claude;
pub mod codex;
mod command_line;
pub mod copilot;
pub mod cursor;
mod flags;
pub mod gemini;
mod kiro;
pub mod opencode;
mod others;
pub mod rule_list;
mod vscode;

use std::sync::Arc;

pub use command_line::started_by;
pub use flags::{Flags, is_cut_short};

use crate::document::{Node, Syntax};
use crate::matching::shell::{self, Command};
use crate::model::{Rule, Server};
use crate::project::{Project, servers};
use crate::rules::{self, HOSTS, Words};

/// Adds a host's agents in one folder. It adds the main agent even where no file mentions the host.
pub type Reader = fn(&mut Project, &'static rules::Host);

/// A host that is not named here is read from its row in `rules/hosts` alone.
pub fn reader(host: &rules::Host) -> Reader {
    match host.id {
        "claude-code" => claude::read,
        "qwen-code" => claude::read_qwen,
        "codex" => codex::read,
        "gemini-cli" => gemini::read,
        "opencode" | "kilo-code" => opencode::read,
        "vscode" => vscode::read,
        "copilot-cli" => copilot::read_cli,
        "copilot-cloud" => copilot::read_cloud,
        "cursor" => cursor::read_editor,
        "cursor-cli" => cursor::read_cli,
        "kiro" | "amazon-q" => kiro::read,
        "amp" => others::amp::read,
        "cline" => others::cline::read,
        "continue" => others::continue_cli::read,
        "devin" => others::devin::read,
        "droid" => others::droid::read,
        "crush" => others::crush::read,
        "goose" => others::goose::read,
        "roo-code" => others::roo::read,
        "zed" => others::zed::read,
        _ => others::read,
    }
}

/// Plugins and extensions that a tree ships: the file that marks one, and its reader.
pub const BUNDLES: [(&str, &str, Reader); 2] = [
    (".claude-plugin/plugin.json", "claude-code", claude::read_plugin),
    ("gemini-extension.json", "gemini-cli", gemini::read_extension),
];

/// Editor settings show an agent only if they configure one.
pub const EDITOR_SETTINGS: [(&str, &str, Words); 4] = [
    (".vscode/settings.json", "vscode", rules::vscode::SIGNS),
    (".devcontainer/devcontainer.json", "vscode", rules::vscode::SIGNS),
    (".devcontainer.json", "vscode", rules::vscode::SIGNS),
    (".vscode/settings.json", "roo-code", Words::of("roo-cline.\nzoo-code.")),
];

pub fn by_id(id: &str) -> Option<&'static rules::Host> {
    HOSTS.iter().find(|host| host.id == id)
}

/// The servers in the files that a host's row names, with each file's own root.
fn declared_servers(project: &mut Project, host: &rules::Host) -> (Vec<Arc<Server>>, Vec<Node>) {
    let (mut servers, mut roots) = (Vec::new(), Vec::new());
    for (path, key) in host.server_files.pairs() {
        let paths =
            if path.ends_with('/') { project.under(path, &[".json", ".yaml", ".yml"]) } else { vec![path.to_owned()] };
        for path in paths {
            let Some(config) = project.config(&path, Syntax::of(&path), "its host cannot load it") else { continue };
            report_wrong_root(project, host, &config.root, key);
            servers::read_into(&mut servers, project, host, &config.root[key]);
            roots.push(config.root);
        }
    }
    (servers, roots)
}

fn report_wrong_root(project: &mut Project, host: &rules::Host, file: &Node, key: &str) {
    let other = file.any(&["mcpServers", "servers", "mcp_servers"]);
    if !file[key].exists() && !other.children().is_empty() {
        project.ignored_key(
            other,
            &format!("is not where {} looks for servers, so none is loaded", host.id),
            false,
            &format!("write `{key}`"),
        );
    }
}

/// Whether a command has one of the options that a `program = options` table lists for it.
fn has_listed_option(table: Words, command: &Command) -> bool {
    let options = table.value_of(command.program()).unwrap_or_default().split_whitespace();
    options.into_iter().any(|option| command.words.iter().skip(1).any(|word| shell::is_option(&word.text, option)))
}

/// Whether a command starts with one of the entries, word for word.
fn starts_with_any(prefixes: Words, command: &Command) -> bool {
    (1..=command.words.len().min(3)).any(|length| prefixes.has(&command.argv()[..length].join(" ")))
}

/// `Tool` or `Tool(specifier)`.
fn call_syntax(rule: &Rule) -> Option<(&str, Option<&str>)> {
    match rule.text.split_once('(') {
        Some((tool, rest)) => Some((tool, Some(rest.strip_suffix(')')?))),
        None => Some((&rule.text, None)),
    }
}
