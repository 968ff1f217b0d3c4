//! Claude Code's settings, layer over layer.

use super::permission::{POWERSHELL, Permission};
use crate::document::{Fault, Node, Value};
use crate::matching::paths::Folders;
use crate::matching::prefixes::Prefixed;
use crate::model::{Gate, Rule};
use crate::project::rules_in;
use crate::rules::claude_code::{HOOK_EVENTS, TYPED_SETTINGS};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Mode {
    Default,
    AcceptEdits,
    Auto,
    Plan,
    DontAsk,
    Bypass,
}

impl Mode {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "default" | "manual" => Self::Default,
            "acceptEdits" | "auto-edit" => Self::AcceptEdits,
            "auto" => Self::Auto,
            "plan" => Self::Plan,
            "dontAsk" => Self::DontAsk,
            "bypassPermissions" => Self::Bypass,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    User,
    Project,
    /// A project file in a folder that was never trusted: its restrictions count, and its grants do not.
    UntrustedProject,
}

#[derive(Clone, Default)]
pub struct Settings {
    pub folders: Folders,
    pub allow: Prefixed<Permission>,
    pub ask: Prefixed<Permission>,
    pub deny: Prefixed<Permission>,
    pub grants_powershell: bool,
    /// None leaves the mode to the host.
    pub mode: Option<(Mode, Rule)>,
    pub extra_folders: Vec<Rule>,
    /// The layers' other keys, merged.
    pub merged: Node,
    /// Nobody can answer a question.
    pub headless: bool,
    /// The file to which new rules go.
    pub rules_file: String,
    /// In Qwen Code's bypass mode, ask rules do not ask.
    pub bypass_skips_ask: bool,
}

impl Settings {
    pub fn add_rules(&mut self, gate: Gate, rules: &[Rule], anchor: &str) {
        self.grants_powershell |= gate == Gate::Allow && rules.iter().any(|rule| rule.text.starts_with(POWERSHELL));
        let list = match gate {
            Gate::Allow => &mut self.allow,
            Gate::Ask => &mut self.ask,
            _ => &mut self.deny,
        };
        list.extend(rules.iter().filter_map(|rule| Permission::parse(rule, gate, anchor)));
    }

    pub fn add_layer(&mut self, file: &Node, layer: Layer) {
        let permissions = &file["permissions"];
        let anchor =
            if layer == Layer::User { format!("{}/.claude", self.folders.home) } else { self.folders.project.clone() };
        self.add_rules(Gate::Deny, &rules_in(&permissions["deny"]), &anchor);
        self.add_rules(Gate::Ask, &rules_in(&permissions["ask"]), &anchor);
        if layer != Layer::UntrustedProject {
            self.add_grants(file, &anchor);
        }
        let named = &permissions["defaultMode"];
        match (Mode::named(named.scalar()), layer) {
            (Some(Mode::Auto), Layer::Project | Layer::UntrustedProject) => self.mode = None,
            (Some(Mode::Bypass), Layer::Project | Layer::UntrustedProject) => {
                self.mode = Some((Mode::Default, Rule::of(named)))
            }
            (Some(mode), _) => self.mode = Some((mode, Rule::of(named))),
            (None, _) => {}
        }
        self.merged.merge(file);
    }

    pub fn add_grants(&mut self, file: &Node, anchor: &str) {
        self.add_rules(Gate::Allow, &rules_in(file.at("permissions/allow")), anchor);
        self.extra_folders.extend(rules_in(file.at("permissions/additionalDirectories")));
    }

    pub fn has_auto_mode(&self) -> bool {
        [self.merged.at("permissions/disableAutoMode"), &self.merged["disableAutoMode"]]
            .iter()
            .all(|switch| switch.scalar() != "disable")
    }

    pub fn starting_mode(&self) -> Mode {
        let built_in = if self.has_auto_mode() && !self.headless { Mode::Auto } else { Mode::Default };
        match self.mode.as_ref().map(|(mode, _)| *mode) {
            Some(Mode::Bypass) if self.merged.at("permissions/disableBypassPermissionsMode").scalar() == "disable" => {
                built_in
            }
            Some(Mode::Auto) if !self.has_auto_mode() => Mode::Default,
            mode => mode.unwrap_or(built_in),
        }
    }

    pub fn permissions(&self) -> impl Iterator<Item = &Permission> {
        self.allow.iter().chain(&*self.ask).chain(&*self.deny)
    }
}

/// The first value that makes the host drop the whole file.
pub fn schema_fault(file: &Node) -> Option<Fault> {
    type_fault(file).or_else(|| HOOK_EVENTS.iter().find_map(|event| hook_fault(file["hooks"][event].present()?)))
}

fn hook_fault(event: &Node) -> Option<Fault> {
    let fault = |place, cause: &str| Some(Fault { place, cause: format!("`{}` must {cause}", event.key) });
    if !event.is_list() {
        return fault(event.key_place(), "be a list");
    }
    event.items().iter().find_map(|group| match (&group["hooks"], &group["matcher"]) {
        (handlers, _) if !handlers.is_list() || !handlers.items().iter().all(Node::is_map) => {
            fault(group.place.point(), "give each entry a `hooks` list of objects")
        }
        (_, matcher) if matcher.is_map() || matcher.is_list() => {
            fault(matcher.key_place(), "have a string as `matcher`")
        }
        _ => None,
    })
}

fn type_fault(file: &Node) -> Option<Fault> {
    TYPED_SETTINGS.pairs().find_map(|(path, kind)| {
        let node = file.at(path).present()?;
        let (fits, wanted) = match (kind, node.key.as_str()) {
            (_, "defaultMode") => {
                (Mode::named(node.scalar()).is_some_and(|_| node.scalar() != "auto-edit"), "a known mode")
            }
            (_, "disableBypassPermissionsMode" | "disableAutoMode") => {
                (node.text() == Some("disable"), "the word disable")
            }
            ("map", _) => (node.is_map(), "an object"),
            ("list", _) => (node.is_list(), "a list"),
            ("flag", _) => (node.flag().is_some(), "true or false"),
            ("number", _) => (matches!(node.value, Value::Number(_)), "a number"),
            _ => (node.text().is_some(), "a string"),
        };
        (!fits).then(|| Fault { place: node.key_place(), cause: format!("`{}` must be {wanted}", node.key) })
    })
}
