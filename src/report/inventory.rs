//! Every agent, tool and credential, as `inventory` and the HTML page see them.

use schemars::JsonSchema;
use serde::Serialize;

use super::safe::{Redactor, Safe};
use super::summary;
use crate::audit::Audit;
use crate::knowledge::policies;
use crate::matching::words::distinct;
use crate::model::*;
use crate::reach::credentials::Linked;
use crate::reach::{Reach, Standing};

#[derive(Serialize, JsonSchema)]
pub struct Inventory {
    /// The release, and the day of its newest catalog entry.
    pub rules_version: String,
    pub agents: Vec<AgentRow>,
    pub credentials: Vec<CredentialRow>,
    /// Tool lists that the repositories publish or save. They grant nothing.
    pub manifests: Vec<ManifestRow>,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentRow {
    pub id: Safe,
    pub host: &'static str,
    pub repository: Safe,
    /// The agent whose gates a sub-agent or skill starts from.
    pub parent: Option<Safe>,
    pub defined_at: Safe,
    /// Whose input it acts on.
    pub input: &'static str,
    /// The worst that it does with nobody asked.
    pub unasked: Safe,
    pub can_destroy: bool,
    pub acts_as: Option<Safe>,
    pub assumes: &'static str,
    pub not_seen: Vec<Safe>,
    pub servers: Vec<ServerRow>,
    /// A sub-agent lists only those that it holds.
    pub tools: Vec<ToolRow>,
    /// Commands that run with no tool call.
    pub hooks: Vec<HookRow>,
    pub plugins: Vec<Safe>,
    pub policies: Vec<PolicyRow>,
}

#[derive(Serialize, JsonSchema)]
pub struct ServerRow {
    pub name: Safe,
    /// Whether its tools are known.
    pub listed: bool,
    pub known_from: String,
    pub enabled: bool,
    pub zone: Zone,
    pub credentials: Vec<Safe>,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolRow {
    pub name: Safe,
    pub server: Option<Safe>,
    pub class: Class,
    /// Why it has that class.
    pub basis: Safe,
    /// For a built-in tool, the gate on a call that no rule names.
    pub gate: Gate,
    /// The rule behind the gate with its file and line, or the host's default.
    pub rule: Safe,
    pub credentials: Vec<Safe>,
}

#[derive(Serialize, JsonSchema)]
pub struct HookRow {
    pub event: Safe,
    pub command: Safe,
    pub defined_at: Safe,
}

#[derive(Serialize, JsonSchema)]
pub struct PolicyRow {
    pub text: Safe,
    pub defined_at: Safe,
    /// None if nothing does.
    pub enforced_by: Option<Safe>,
}

#[derive(Serialize, JsonSchema)]
pub struct CredentialRow {
    pub name: Safe,
    pub repository: Safe,
    pub provider: Option<&'static str>,
    pub owner: Owner,
    pub evidence: Safe,
    pub breadth: Breadth,
    pub zones: Vec<Zone>,
    pub holders: Vec<Safe>,
    pub agents: Vec<Safe>,
    pub is_model_key: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ManifestRow {
    pub name: Safe,
    pub repository: Safe,
    pub path: Safe,
    pub tools: Vec<ManifestTool>,
    /// The names of the secrets that it asks for.
    pub secrets: Vec<Safe>,
}

#[derive(Serialize, JsonSchema)]
pub struct ManifestTool {
    pub name: Safe,
    pub class: Class,
}

impl Inventory {
    pub fn new(audits: &[Audit], redactor: &Redactor) -> Self {
        let newest = crate::rules::SERVERS.iter().map(|server| server.date).max().unwrap_or_default();
        let manifest = |manifest: &Manifest| ManifestRow {
            name: redactor.clean(&manifest.name),
            repository: redactor.clean(&manifest.place.source.repository),
            path: redactor.clean(manifest.place.path()),
            tools: manifest
                .tools
                .iter()
                .map(|tool| ManifestTool { name: redactor.clean(&tool.name), class: tool.class })
                .collect(),
            secrets: redactor.all(&manifest.secrets),
        };
        Self {
            rules_version: format!("{}+{newest}", env!("CARGO_PKG_VERSION")),
            agents: audits
                .iter()
                .flat_map(|audit| {
                    crate::parallel::map(&audit.agents, 16, |reach| AgentRow::new(audit, reach, redactor))
                })
                .collect(),
            credentials: audits
                .iter()
                .flat_map(|audit| audit.credentials.iter().map(|linked| CredentialRow::new(audit, linked, redactor)))
                .collect(),
            manifests: audits.iter().flat_map(|audit| audit.model.manifests.iter().map(manifest)).collect(),
        }
    }
}

fn position(place: &Place) -> String {
    format!("{}:{}", place.path(), place.line())
}

/// The rule behind a decision with its position, or the host's reason.
pub fn grounds(decision: &Decision) -> String {
    decision.rule.as_ref().map_or_else(
        || decision.why.to_owned(),
        |rule| format!("`{}` at {}", rule.text.lines().next().unwrap_or_default(), position(&rule.place)),
    )
}

impl AgentRow {
    /// The columns of a review across repositories.
    pub const REVIEW_COLUMNS: [&str; 6] =
        ["repository", "agent", "whose input", "worst unasked action", "acts as", "not seen"];

    pub fn review_cells(&self) -> [String; 6] {
        let not_seen: Vec<&str> = self.not_seen.iter().map(|what| &**what).collect();
        [
            &*self.repository,
            &self.id,
            self.input,
            &self.unasked,
            self.acts_as.as_deref().unwrap_or_default(),
            &not_seen.join("; "),
        ]
        .map(str::to_owned)
    }

    fn new(audit: &Audit, reach: &Reach, redactor: &Redactor) -> Self {
        let agent = &reach.agent;
        let (unasked, can_destroy) = summary::unasked(reach);
        let server = |server: &std::sync::Arc<Server>| ServerRow {
            name: redactor.clean(&server.name),
            listed: server.is_listed(),
            known_from: format!("{:?}", server.listing).to_lowercase(),
            enabled: server.disabled.is_none(),
            zone: reach.zone_of(server).0,
            credentials: redactor.all(server.credentials.iter().map(|held| &held.name)),
        };
        let hook = |hook: &std::sync::Arc<Hook>| HookRow {
            event: redactor.clean(&hook.event),
            command: redactor.clipped(&hook.command.text, 200),
            defined_at: redactor.clean(&position(&hook.command.place)),
        };
        let is_inherited = |hook: &&std::sync::Arc<Hook>| {
            reach
                .parent
                .as_ref()
                .is_some_and(|parent| parent.agent.hooks.iter().any(|own| std::sync::Arc::ptr_eq(own, hook)))
        };
        Self {
            id: redactor.clean(&agent.id),
            host: agent.host,
            repository: redactor.clean(&audit.name),
            parent: reach.parent.as_ref().map(|parent| redactor.clean(&parent.agent.id)),
            defined_at: redactor.clean(&position(&agent.place)),
            input: match (&agent.job, &agent.role) {
                (Some(job), _) if job.open_to_anyone => "anyone",
                (Some(job), _) if job.outside_input.is_some() => "outsiders, started by a member",
                (Some(_), _) => "members",
                (_, Role::Program) => "the program's users",
                _ => "a developer",
            },
            unasked: redactor.clean(&unasked),
            can_destroy,
            acts_as: summary::acts_as(audit, reach).map(|whom| redactor.clean(&whom)),
            assumes: agent.assumes,
            not_seen: redactor.all(
                summary::gaps_of(reach)
                    .iter()
                    .chain(
                        audit
                            .model
                            .gaps
                            .iter()
                            .filter(|gap| gap.place.as_ref().is_some_and(|place| place.path() == agent.place.path())),
                    )
                    .map(|gap| &gap.what),
            ),
            servers: agent.servers.iter().map(server).collect(),
            tools: tools(reach, redactor),
            hooks: agent.hooks.iter().filter(|hook| !is_inherited(hook)).map(hook).collect(),
            plugins: redactor.all(agent.plugins.iter().filter(|_| reach.parent.is_none()).map(|plugin| &plugin.text)),
            policies: agent
                .instructions
                .iter()
                .flat_map(|instructions| policies::of(instructions))
                .filter_map(|policy| policy_row(reach, policy, redactor))
                .collect(),
        }
    }
}

fn tools(reach: &Reach, redactor: &Redactor) -> Vec<ToolRow> {
    let builtins = reach.agent.builtins.iter().map(|&(kind, name)| {
        let decision = reach.agent.decide(&Call::ordinary(kind)).loosest(Needs::Nothing);
        ToolRow {
            name: redactor.clean(name),
            server: None,
            class: kind.class(),
            basis: redactor.clean("it is built in"),
            gate: decision.gate,
            rule: redactor.clean(&grounds(&decision)),
            credentials: Vec::new(),
        }
    });
    let others = reach.tools().iter().filter(|callable| reach.parent.is_none() || callable.is_held()).map(|callable| {
        let held = callable
            .server
            .iter()
            .flat_map(|server| &server.credentials)
            .chain(callable.tool.code.iter().flat_map(|code| &code.credentials));
        ToolRow {
            name: redactor.clean(&callable.tool.name),
            server: Some(callable.server_name()).filter(|name| !name.is_empty()).map(|name| redactor.clean(name)),
            class: callable.tool.class,
            basis: redactor.clean(&callable.tool.reason),
            gate: callable.gate(),
            rule: redactor.clean(&grounds(&callable.attempt.decision)),
            credentials: redactor.all(held.map(|held| &held.name)),
        }
    });
    builtins.chain(others).filter(|tool| reach.parent.is_none() || tool.gate != Gate::Deny).collect()
}

fn policy_row(reach: &Reach, policy: &Policy, redactor: &Redactor) -> Option<PolicyRow> {
    let standings = policy.topics.iter().filter_map(|topic| match reach.standing(policy, topic) {
        Standing::Moot => None,
        Standing::Enforced(decision) => Some(Some(format!("{}: {}", decision.gate, grounds(&decision)))),
        Standing::Breakable(_) => Some(None),
    });
    // One unenforced part leaves the sentence unenforced.
    let enforced_by = standings.min()?.map(|grounds| redactor.clean(&grounds));
    Some(PolicyRow {
        text: redactor.clipped(&policy.place.text().replace("**", ""), 200),
        defined_at: redactor.clean(&position(&policy.place)),
        enforced_by,
    })
}

impl CredentialRow {
    fn new(audit: &Audit, linked: &Linked, redactor: &Redactor) -> Self {
        let zones =
            linked.uses.iter().map(|held| held.zone).chain([linked.verdict.zone]).filter(|zone| *zone != Zone::Unknown);
        Self {
            name: redactor.clean(linked.name()),
            repository: redactor.clean(&audit.name),
            provider: linked.credential().provider.map(|provider| provider.title),
            owner: linked.verdict.owner,
            evidence: redactor.clean(&linked.verdict.reason),
            breadth: linked.verdict.breadth,
            zones: distinct(zones),
            holders: redactor.all(distinct(linked.uses.iter().map(|held| &held.holder))),
            agents: redactor.all(distinct(linked.agent_uses().map(|(_, reach)| &reach.agent.id))),
            is_model_key: linked.verdict.is_model_key,
        }
    }
}
