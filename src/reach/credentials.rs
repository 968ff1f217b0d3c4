//! Links each use of a credential to its source, and to the zone of whoever holds it.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Callable, Reach};
use crate::config::Config;
use crate::knowledge::owners::{self, Verdict};
use crate::knowledge::zones;
use crate::model::*;

/// One credential with every place that uses it.
pub struct Linked {
    pub verdict: Verdict,
    pub uses: Vec<Use>,
}

pub struct Use {
    pub credential: Credential,
    /// The server, agent or job that is handed it.
    pub holder: String,
    pub holder_place: Place,
    pub agent: Option<Arc<Reach>>,
    pub server: Option<Arc<Server>>,
    pub zone: Zone,
    /// What puts the holder in that zone.
    pub zone_sign: &'static str,
    pub privilege: Option<Rule>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Value(Secret),
    Name(Store, String, String),
    /// Nothing ties it to any other use.
    Alone(String, usize),
}

impl Linked {
    pub fn credential(&self) -> &Credential {
        &self.uses[0].credential
    }

    pub fn name(&self) -> &str {
        &self.credential().name
    }

    pub fn agent_uses(&self) -> impl Iterator<Item = (&Use, &Reach)> {
        self.uses.iter().filter_map(|held| Some((held, held.agent.as_deref()?)))
    }
}

impl Use {
    /// The tools that act through this use.
    pub fn tools(&self) -> impl Iterator<Item = &Callable> {
        let is_behind = move |callable: &&Callable| match &self.server {
            Some(server) => callable.server_name() == server.name,
            None => {
                callable.tool.code.iter().flat_map(|code| &code.credentials).any(|own| own.name == self.credential.name)
            }
        };
        self.agent.iter().flat_map(|reach| reach.tools()).filter(is_behind)
    }
}

pub fn link(agents: &[Arc<Reach>], holders: &[Holder], config: &Config) -> Vec<Linked> {
    let of_holder = |holder: &Holder| -> Vec<Use> {
        let (zone, zone_sign) = job_zone(config, &[&holder.name, holder.place.path()], holder.environment.as_ref());
        let held = |credential: &Credential| Use {
            credential: credential.clone(),
            holder: holder.name.clone(),
            holder_place: holder.place.clone(),
            agent: None,
            server: None,
            zone,
            zone_sign,
            privilege: holder.privilege.clone(),
        };
        holder.credentials.iter().map(held).collect()
    };
    let mut linked: Vec<Linked> = Vec::new();
    let mut index: HashMap<Identity, usize> = HashMap::new();
    for held in agents.iter().flat_map(|reach| of_agent(reach, config)).chain(holders.iter().flat_map(of_holder)) {
        let credential = &held.credential;
        let identity = match (&credential.secret, credential.store) {
            (Some(secret), _) => Identity::Value(secret.clone()),
            (_, Store::Placeholder | Store::SignIn | Store::JobToken | Store::AppToken | Store::Literal) => {
                Identity::Alone(credential.place.path().to_owned(), credential.place.start)
            }
            (_, store) => Identity::Name(store, credential.scope.clone(), credential.name.clone()),
        };
        let mut verdict = owners::judge(credential, config.credentials.get(&credential.name).map(|facts| facts.owner));
        verdict.zone = config.zone_of(&[&credential.name]).unwrap_or(verdict.zone);
        let position = *index.entry(identity).or_insert(linked.len());
        match linked.get_mut(position) {
            Some(known) => {
                if verdict.evidence > known.verdict.evidence {
                    known.verdict = verdict;
                }
                known.uses.push(held);
            }
            None => linked.push(Linked { verdict, uses: vec![held] }),
        }
    }
    linked.retain(|linked| linked.agent_uses().next().is_some());
    linked
}

fn job_zone(config: &Config, names: &[&str], environment: Option<&Rule>) -> (Zone, &'static str) {
    let named = environment.map_or(Zone::Unknown, |environment| zones::of_name(&environment.text));
    // A job is called `FILE:JOB`. One called `test` or `dev` may still work on anything.
    let by_job = names[0].split_once(".yml:").or(names[0].split_once(".yaml:")).map(|(_, job)| zones::of_name(job));
    let inferred =
        match by_job.filter(|zone| named == Zone::Unknown && [Zone::Staging, Zone::Production].contains(zone)) {
            Some(zone) => (zone, "its job's name"),
            None => (named, "its environment"),
        };
    config.zone_of(names).map_or(inferred, |zone| (zone, "agent-audit.toml"))
}

fn of_agent(reach: &Arc<Reach>, config: &Config) -> Vec<Use> {
    let agent = &reach.agent;
    let (zone, zone_sign) =
        job_zone(config, &[&agent.id, agent.place.path()], agent.job.as_ref().and_then(|job| job.environment.as_ref()));
    let own = |credential: &Credential| Use {
        credential: credential.clone(),
        holder: agent.id.clone(),
        holder_place: agent.place.clone(),
        agent: Some(reach.clone()),
        server: None,
        zone,
        zone_sign,
        privilege: None,
    };
    let of_functions = agent.functions.iter().flat_map(|tool| tool.code.iter().flat_map(|code| &code.credentials));
    let mut uses: Vec<Use> =
        agent.credentials.iter().filter(|_| reach.parent.is_none()).chain(of_functions).map(own).collect();
    let is_inherited = |server: &&Arc<Server>| {
        reach.parent.as_ref().is_some_and(|parent| parent.agent.servers.iter().any(|own| Arc::ptr_eq(own, server)))
    };
    for server in agent
        .servers
        .iter()
        .filter(|server| server.disabled.is_none() && !server.credentials.is_empty() && !is_inherited(server))
    {
        let (zone, zone_sign) =
            Some(reach.zone_of(server)).filter(|(own, _)| *own != Zone::Unknown).unwrap_or((zone, zone_sign));
        uses.extend(server.credentials.iter().map(|credential| Use {
            holder: server.name.clone(),
            holder_place: server.place.clone(),
            server: Some(server.clone()),
            zone,
            zone_sign,
            ..own(credential)
        }));
    }
    uses
}
