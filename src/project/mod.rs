//! What every reader shares: opening files with their faults recorded, and the parts that hosts have in common.

pub mod credentials;
pub mod hook_scripts;
pub mod hooks;
mod instructions;
pub mod references;
pub mod servers;
pub mod tasks;
pub mod tool_lists;

use std::sync::Arc;

pub use instructions::Library;

use crate::document::markdown::{self, Page};
use crate::document::{self, Fault, Node, Syntax};
use crate::files::{Files, Source, Unread};
use crate::matching::paths::{self, Folders};
use crate::model::*;
use crate::rules;

/// One folder of a repository, as one reader sees it.
pub struct Project<'a> {
    pub files: &'a Files,
    pub library: &'a Library,
    /// Relative to the repository's root.
    pub root: String,
    /// Folders below the root that are projects of their own.
    pub nested: Vec<String>,
    /// Whether `~/` files belong to it: a CI job has no user.
    pub has_user: bool,
    pub found: Model,
    env: Option<Arc<Vec<references::EnvFile>>>,
}

/// A config file that could be parsed, if only leniently.
pub struct Config {
    pub root: Node,
    /// Its host can parse it too.
    pub is_valid: bool,
}

impl<'a> Project<'a> {
    pub fn new(files: &'a Files, library: &'a Library, root: &str) -> Self {
        Self {
            files,
            library,
            root: root.to_owned(),
            nested: Vec::new(),
            has_user: true,
            found: Model::default(),
            env: None,
        }
    }

    /// The path from the repository's root. A `~/` path stays as it is.
    pub fn path(&self, relative: &str) -> String {
        paths::join(&self.root, relative)
    }

    /// What leads a path to this folder and to each above it, the nearest first: nothing, `../` and so on.
    pub fn ways_up(&self) -> impl DoubleEndedIterator<Item = String> + use<> {
        (0..paths::ancestors(&self.root).count()).map(|steps| "../".repeat(steps))
    }

    pub fn folders(&self) -> Folders {
        self.files.folders(&self.root)
    }

    pub fn has(&self, relative: &str) -> bool {
        (self.has_user || !relative.starts_with('~')) && self.files.has(&self.path(relative))
    }

    /// The files below a folder whose names end in one of `endings`, relative to the project.
    pub fn under(&self, folder: &str, endings: &[&str]) -> Vec<String> {
        if folder.starts_with('~') && !self.has_user {
            return Vec::new();
        }
        let listed = self
            .files
            .under(&self.path(folder))
            .into_iter()
            .filter(|path| endings.iter().any(|ending| path.ends_with(ending)));
        listed.map(|path| paths::below(&path, &self.root).unwrap_or(&path).to_owned()).collect()
    }

    /// A file's text. One that exists and cannot be read is recorded.
    pub fn source(&mut self, relative: &str) -> Option<Arc<Source>> {
        let path = self.has(relative).then(|| self.path(relative))?;
        let source = self.files.read(&path).inspect_err(|cause| {
            let place = Source::new(&self.files.name, &path, String::new()).top();
            match cause {
                // The host finds no instructions there either, so nothing goes unaudited.
                Unread::LeadsNowhere if path.ends_with(".md") => self.ignored(
                    &Rule::new(&path, place),
                    "is a link to a file that does not exist",
                    false,
                    Remedy::advice("repair the link"),
                ),
                _ => self.unreadable(place, &cause.to_string()),
            }
        });
        source.ok()
    }

    fn unreadable(&mut self, place: Place, cause: &str) {
        let defect = Defect::rejected(
            place,
            &format!("cannot be read, so it was not audited: {cause}"),
            true,
            "repair the file, or exclude it in agent-audit.toml",
        );
        self.found.defects.push(Defect { kind: DefectKind::Unreadable, ..defect });
    }

    /// Parses a config file. `consequence` says what its host does with one that breaks the syntax.
    pub fn config(&mut self, relative: &str, syntax: Syntax, consequence: &str) -> Option<Config> {
        let source = self.source(relative)?;
        credentials::scan_text(self, &source.whole());
        let parsed = document::parse(&source.whole(), syntax);
        match &parsed.fault {
            Some(fault) if parsed.root.children().is_empty() => self.unreadable(fault.place.clone(), &fault.cause),
            Some(fault) => self.reject(fault, &parsed.root, consequence),
            None if !parsed.root.is_map() && !parsed.root.is_list() && !parsed.root.scalar().is_empty() => {
                self.unreadable(source.top(), "it holds a single value, and no settings");
            }
            None => self.note_repeated_keys(&parsed.root),
        }
        Some(Config { root: parsed.root, is_valid: parsed.fault.is_none() })
    }

    /// A config file for a host that stops, or is not known to go on, when it cannot parse it.
    pub fn node(&mut self, relative: &str) -> Option<Node> {
        Some(self.config(relative, Syntax::of(relative), "its host cannot load it")?.root)
    }

    /// A file that no host loads, so that a fault in it is not reported.
    pub fn glance(&self, relative: &str) -> Node {
        if self.has(relative) { document::glance(self.files, &self.path(relative)) } else { Node::default() }
    }

    /// For a file that is no agent's: its literal secrets are only kept out of the output.
    pub fn only_redact_literals(&mut self) {
        let literals = std::mem::take(&mut self.found.literals);
        self.found.secrets.extend(literals.into_iter().filter_map(|literal| literal.secret));
    }

    /// Records that the host drops a whole file.
    pub fn reject(&mut self, fault: &Fault, root: &Node, consequence: &str) {
        let only_grants = |list: &Node| {
            let mut values = list.descendants().filter(|node| node.children().is_empty());
            ["allow", "additionalDirectories"].contains(&list.key.as_str())
                || values.all(|value| value.is_list() || value.scalar() == "allow")
        };
        // A block of permissions may hold nothing but grants, and a hook may only lint.
        let holds_gates = |node: &Node| match node.key.as_str() {
            "permission" | "permissions" => !node.children().iter().all(only_grants),
            "PreToolUse" | "preToolUse" | "BeforeTool" => hook_scripts::may_block(self, node),
            _ => true,
        };
        let protects = root.descendants().any(|node| {
            rules::layout::PROTECTIVE_KEYS.has(&node.key) && !node.children().is_empty() && holds_gates(node)
        });
        let reason = format!("is not valid ({}), so {consequence}", fault.cause);
        self.found.defects.push(Defect::rejected(
            fault.place.clone(),
            &reason,
            protects,
            "repair the file at this line",
        ));
    }

    fn note_repeated_keys(&mut self, root: &Node) {
        for node in root.descendants().filter(|node| node.replaces_earlier && !node.key.starts_with(['_', '/', '$'])) {
            let (rule, protects) =
                (Rule::new(&node.key, node.key_place()), rules::layout::PROTECTIVE_KEYS.has(&node.key));
            self.ignored(
                &rule,
                "stands twice, and only the last one counts",
                protects,
                Remedy::advice("merge the two"),
            );
        }
    }

    /// A Markdown file with front matter.
    pub fn page(&mut self, relative: &str) -> Option<Page> {
        let page = markdown::page(&self.source(relative)?.whole());
        if let Some(fault) = &page.fault {
            let reason = format!("has front matter that strict YAML rejects ({}); a host may skip it", fault.cause);
            self.found.defects.push(Defect::rejected(fault.place.clone(), &reason, false, "put the value in quotes"));
        }
        Some(page)
    }

    pub fn ignored(&mut self, rule: &Rule, reason: &str, loses_protection: bool, remedy: Remedy) {
        self.found.defects.push(Defect::ignored(rule, reason, loses_protection, remedy));
    }

    /// Records a setting that has no effect, if it is present.
    pub fn ignored_key(&mut self, node: &Node, reason: &str, loses_protection: bool, advice: &str) {
        if node.exists() {
            self.ignored(&Rule::of(node), reason, loses_protection, Remedy::advice(advice));
            credentials::scan_unused(self, node);
        }
    }

    pub fn gap(&mut self, place: &Place, what: impl Into<String>, step: impl Into<String>) {
        self.found.gaps.push(Gap::at(place, what, step));
    }

    pub fn id(&self, name: &str) -> String {
        Agent::id_in(name, &self.root)
    }

    /// A host's main agent here, with its built-in tools, instructions and the credentials within its reach.
    pub fn agent(&mut self, host: &'static rules::Host, gatekeeper: Arc<dyn Gatekeeper>) -> Agent {
        let mut agent = Agent::new(self.id(host.id), host.id, self.first_file(host), gatekeeper);
        let kinds =
            [(Kind::Shell, host.shell), (Kind::Read, host.read), (Kind::Edit, host.edit), (Kind::Fetch, host.fetch)];
        agent.builtins =
            kinds.into_iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, name))).collect();
        (agent.project, agent.assumes) = (self.root.clone(), host.assumes);
        agent.own_settings = host.own_settings.iter().filter(|path| self.has(path)).map(str::to_owned).collect();
        agent.instructions = self.instructions_of(host);
        agent.credentials = Arc::new(credentials::ambient(self));
        agent.keeps_secrets_in_files = !self.env_files().is_empty();
        agent
    }

    fn first_file(&self, host: &rules::Host) -> Place {
        let file = |marker: &str| match marker.ends_with('/') {
            true => self.under(marker, &[""]).into_iter().next(),
            false => self.has(marker).then(|| marker.to_owned()),
        };
        let path = host
            .markers
            .iter()
            .chain(host.hints.iter())
            .find_map(file)
            .map(|path| self.path(&path))
            .unwrap_or_default();
        self.files.read(&path).unwrap_or_else(|_| Source::new(&self.files.name, &path, String::new())).top()
    }

    /// Adds an agent, with the scripts behind the task runners that its rules name.
    pub fn add(&mut self, mut agent: Agent) {
        if !agent.only_narrows() {
            agent.tasks = Arc::new(tasks::read(self, &agent.gatekeeper.grants()));
        }
        self.found.agents.push(agent);
    }

    /// Adds an agent and the sub-agents that it can hand work to.
    pub fn add_family(&mut self, mut parent: Agent, children: Vec<Agent>) {
        parent.delegates.extend(children.iter().map(|child| child.id.clone()));
        self.add(parent);
        let tasks = self.found.agents.last().map(|parent| parent.tasks.clone()).unwrap_or_default();
        children.into_iter().for_each(|child| self.add(Agent { tasks: tasks.clone(), ..child }));
    }

    /// A sub-agent that a Markdown file defines, with its header.
    pub fn sub_agent(&mut self, parent: &Agent, relative: &str) -> Option<(Agent, Node)> {
        let Page { header, body, .. } = self.page(relative)?;
        let (folder, file) = paths::split(relative);
        if !header.is_map() && rules::layout::SUPPORT_FOLDERS.has(paths::split(folder).1) {
            return None;
        }
        let fallback = if file == "SKILL.md" {
            paths::split(folder).1
        } else {
            [".agent.md", ".chatmode.md", ".md"]
                .iter()
                .find_map(|ending| file.strip_suffix(ending))
                .unwrap_or(paths::stem(file))
        };
        let place = header.any(&["name", "description"]).present().map_or_else(|| body.source.top(), Node::key_place);
        let mut agent = parent.sub_agent(header["name"].text().unwrap_or(fallback), place);
        agent.description =
            header["description"].text().map(|text| Rule::new(text, header["description"].place.clone()));
        agent.instructions.extend(self.instructions(relative, false));
        Some((agent, header))
    }
}

/// The names in a list, or in a string that separates them with commas or spaces.
pub fn names_in(node: &Node) -> Vec<Rule> {
    let mut names = Vec::new();
    for item in node.one_or_many() {
        let text = item.scalar();
        let splits_at_spaces = !node.is_list();
        let parts = crate::matching::words::split_outside_parentheses(text, |letter| {
            letter == ',' || (splits_at_spaces && letter.is_whitespace())
        });
        names.extend(parts.into_iter().map(|name| {
            Rule::new(name, if name == text && node.is_list() { item.place.clone() } else { item.place.narrow(name) })
        }));
    }
    names
}

/// Each string of a list as a rule.
pub fn rules_in(node: &Node) -> Vec<Rule> {
    node.one_or_many().iter().filter_map(|item| Some(Rule::new(item.text()?, item.place.clone()))).collect()
}
