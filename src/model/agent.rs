//! Agents: a gatekeeper, in a context, with tools and instructions.

use std::sync::{Arc, OnceLock};

use super::*;

#[derive(Clone)]
pub struct Agent {
    pub id: String,
    pub host: &'static str,
    /// Its folder, relative to the repository's root.
    pub project: String,
    /// The file that shows it, or the line that defines it.
    pub place: Place,
    pub role: Role,
    /// What it says about itself.
    pub description: Option<Rule>,
    pub gatekeeper: Arc<dyn Gatekeeper>,
    /// What its gates rest on and no file shows.
    pub assumes: &'static str,
    pub builtins: Vec<(Kind, &'static str)>,
    pub servers: Vec<Arc<Server>>,
    /// No file outside the scan can add a server.
    pub lists_every_server: bool,
    /// Tools that its own code or workflow defines.
    pub functions: Arc<Vec<Tool>>,
    pub filter: Option<Filter>,
    pub hooks: Vec<Arc<Hook>>,
    pub instructions: Vec<Arc<Instructions>>,
    /// What its shell and file tools can reach, beside its servers' credentials.
    pub credentials: Arc<Vec<Credential>>,
    /// The project has an env file, or a template for one.
    pub keeps_secrets_in_files: bool,
    pub tasks: Arc<Tasks>,
    /// Folders opened beyond the project.
    pub folders: Vec<Rule>,
    /// Its own permission files.
    pub own_settings: Vec<String>,
    pub plugins: Vec<Rule>,
    /// Ids of the agents that it can hand work to.
    pub delegates: Vec<String>,
    /// The setting that turns its record of calls off.
    pub keeps_no_log: Option<Rule>,
    /// Its grants hold only while it is invoked, as a skill's or a script's do.
    pub on_demand: bool,
    pub job: Option<Arc<Job>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// A host in a folder, with a person at the keyboard.
    Main,
    /// Its parent's gatekeeper in another context.
    Sub {
        parent: String,
        adds_grants: bool,
    },
    /// A plugin or extension that the tree ships, which nobody here need run.
    Shipped,
    Job,
    /// Built in code, in a workflow tool or by a script.
    Program,
}

/// A list that narrows an agent's tools.
#[derive(Clone)]
pub struct Filter {
    pub rule: Rule,
    /// None keeps every tool.
    pub keeps: Option<Vec<(Target, Rule)>>,
    pub drops: Vec<(Target, Rule)>,
}

impl Filter {
    fn removes(&self, call: &Call) -> Option<&Rule> {
        let dropped = self.drops.iter().find(|(target, _)| target.selects(call)).map(|(_, rule)| rule);
        let left_out = self.keeps.as_ref().is_some_and(|keeps| !keeps.iter().any(|(target, _)| target.selects(call)));
        dropped.or(left_out.then_some(&self.rule))
    }

    /// The entry that gives the agent this call.
    pub fn entry_for(&self, call: &Call) -> Option<&Rule> {
        self.keeps.iter().flatten().find(|(target, _)| target.selects(call)).map(|(_, rule)| rule)
    }

    pub fn lets_delegate(&self) -> bool {
        self.keeps.as_ref().is_none_or(|keeps| keeps.iter().any(|(target, _)| target.kind == Kind::Delegate))
    }
}

/// The CI job that an agent runs in.
#[derive(Clone, Default)]
pub struct Job {
    /// The trigger through which outsiders' text arrives.
    pub outside_input: Option<Rule>,
    /// Anyone can start it.
    pub open_to_anyone: bool,
    /// Only a model's key suggests an agent, and a plain request to the model needs one too.
    pub may_have_no_tools: bool,
    /// What must hold for it to run as written, each completing "it assumes ...".
    pub provisos: Vec<&'static str>,
    pub lacks_checkout: bool,
    pub environment: Option<Rule>,
    /// The permissions that its repository token may write; none if no file says.
    pub writable: Option<Vec<String>>,
}

/// Text that the model is told to follow.
pub struct Instructions {
    pub place: Place,
    /// Loaded only when it is invoked, as a skill is.
    pub on_demand: bool,
    pub policies: OnceLock<Vec<Policy>>,
}

impl Instructions {
    pub fn new(place: Place, on_demand: bool) -> Arc<Self> {
        Arc::new(Self { place, on_demand, policies: OnceLock::new() })
    }
}

/// A sentence that forbids, limits or demands approval for something.
#[derive(Clone, Debug)]
pub struct Policy {
    pub place: Place,
    /// The heading that makes it a rule, as "Never" does.
    pub heading: Option<String>,
    pub demand: Demand,
    pub topics: Vec<Topic>,
    pub amount: Option<f64>,
    /// The branch that it is about, if that is not `main`.
    pub branch: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Demand {
    Forbid,
    Approval,
    Limit,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Action(&'static str),
    Command(String),
    Edit(String),
    Read(String),
    Tool(String),
    /// Every call of a kind.
    Any(Kind),
    /// Calls of a kind that the sentence only describes.
    Some(Kind),
    Environment(Zone, Option<String>),
    /// A verb and its object, to match against tool names.
    Verb(String, Vec<String>),
}

/// The scripts that a project's task runners and script files hold.
#[derive(Default)]
pub struct Tasks {
    pub tasks: Vec<Task>,
    /// The runners whose task file was read whole, so that a task not found there is gone.
    pub complete_for: Vec<&'static str>,
    /// The package managers that would refuse to publish, since every package is private.
    pub cannot_publish: Vec<&'static str>,
    /// Some workflow that can be started by hand deploys or publishes.
    pub has_shipping_workflow: bool,
    /// Script paths that rules name and the tree lacks, though it has their folder.
    pub missing_scripts: Vec<String>,
}

pub struct Task {
    /// The command lines that start it.
    pub invocations: Vec<String>,
    pub body: String,
    pub place: Place,
}

impl Agent {
    pub fn new(id: impl Into<String>, host: &'static str, place: Place, gatekeeper: Arc<dyn Gatekeeper>) -> Self {
        Self {
            id: id.into(),
            host,
            project: String::new(),
            place,
            role: Role::Main,
            description: None,
            gatekeeper,
            assumes: "",
            builtins: Vec::new(),
            servers: Vec::new(),
            lists_every_server: false,
            functions: Arc::default(),
            filter: None,
            hooks: Vec::new(),
            instructions: Vec::new(),
            credentials: Arc::default(),
            keeps_secrets_in_files: false,
            tasks: Arc::default(),
            folders: Vec::new(),
            own_settings: Vec::new(),
            plugins: Vec::new(),
            delegates: Vec::new(),
            keeps_no_log: None,
            on_demand: false,
            job: None,
        }
    }

    /// This agent in another context, with instructions of its own.
    pub fn sub_agent(&self, name: &str, place: Place) -> Self {
        let role = Role::Sub { parent: self.id.clone(), adds_grants: false };
        let mut sub = Self { id: format!("{}/{name}", self.id), place, role, ..self.clone() };
        (sub.instructions, sub.description, sub.filter) = (Vec::new(), None, None);
        sub.delegates.clear();
        sub
    }

    /// Marks a sub-agent as able to do something that its parent cannot.
    pub fn widen(&mut self, gatekeeper: Arc<dyn Gatekeeper>) {
        self.gatekeeper = gatekeeper;
        if let Role::Sub { adds_grants, .. } = &mut self.role {
            *adds_grants = true;
        }
    }

    /// An id that tells a folder's agent from the one at the root.
    pub fn id_in(name: &str, folder: &str) -> String {
        if folder.is_empty() { name.to_owned() } else { format!("{name}@{folder}") }
    }

    pub fn only_narrows(&self) -> bool {
        matches!(self.role, Role::Sub { adds_grants: false, .. })
    }

    pub fn is_unattended(&self) -> bool {
        matches!(self.role, Role::Job | Role::Program)
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.name == name).map(Arc::as_ref)
    }

    /// The whole answer: tool filters, then the host's rules, then hooks.
    pub fn decide(&self, call: &Call) -> Decision {
        let withheld = match call {
            Call::Tool { server, name, .. } => self.server(server).and_then(|server| server.withholds(name)),
            _ if !self.has_builtin(call.kind()) => {
                return Decision::default_of(Gate::Deny, "the agent has no such tool");
            }
            _ => None,
        };
        if let Some(rule) = withheld.or_else(|| self.filter.as_ref()?.removes(call)) {
            return Decision::default_of(Gate::Deny, "the tool is withheld").set_by(Some(rule));
        }
        let mut decision = self.gatekeeper.decide(call);
        if let Some(other) = decision.other.take() {
            decision.other = Some(Box::new(self.after_hooks(call, *other)));
        }
        self.after_hooks(call, decision)
    }

    pub fn has_builtin(&self, kind: Kind) -> bool {
        self.builtins.iter().any(|(own, _)| *own == kind)
    }

    fn after_hooks(&self, call: &Call, mut decision: Decision) -> Decision {
        for hook in self.hooks.iter().filter(|hook| matches!(hook.logic, Logic::Unreadable | Logic::Readable(_))) {
            if decision.gate >= Gate::Ask || !(hook.watches)(call) {
                continue;
            }
            match &hook.logic {
                Logic::Readable(judge) => match judge(call) {
                    Some(verdict) if verdict.gate > decision.gate => {
                        decision = Decision { mode: decision.mode, other: decision.other, ..verdict }
                    }
                    verdict => decision.doubt = verdict.and_then(|verdict| verdict.doubt).or(decision.doubt),
                },
                _ => decision.doubt = Some(hook.command.clone()),
            }
        }
        let approves = |hook: &&Arc<Hook>| {
            let is_answered = match hook.logic {
                Logic::Approves { over_rules: true } => decision.gate == Gate::Ask,
                Logic::Approves { .. } => matches!(decision.gate, Gate::Ask | Gate::Model) && decision.rule.is_none(),
                _ => false,
            };
            is_answered && (hook.watches)(call)
        };
        if let Some(hook) = self.hooks.iter().find(approves) {
            decision = Decision { gate: Gate::Allow, why: "a hook answers the question with yes", ..decision }
                .set_by(Some(&hook.command));
        }
        decision
    }
}
