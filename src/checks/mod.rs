//! One file for each check: the model and the reach in, findings out. No check reads a file or names a host.

mod acceptance;
mod approval_fatigue;
mod cross_zone_token;
mod defects;
mod excess_reach;
mod excess_tool;
mod exfiltration_path;
mod exposed_secret;
mod gate_bypass;
mod grading;
mod human_token;
mod logging_disabled;
mod model_chosen_identity;
mod prompt_only_policy;
mod shared_credential;
mod stale_tool;
mod ungated_destroy;
mod unmet_expectation;
mod unpinned_server;
mod witness;

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

pub use acceptance::is_accepted;
use jiff::civil::Date;
pub use shared_credential::across_repositories;

use crate::config::Config;
use crate::model::{Finding, Model, Role};
use crate::parallel;
use crate::reach::Reach;
use crate::reach::credentials::Linked;
use crate::readers::usage::Usage;

/// What the checks may look at.
pub struct Scene<'a> {
    pub model: &'a Model,
    pub agents: &'a [Arc<Reach>],
    pub credentials: &'a [Linked],
    pub config: &'a Config,
    pub today: Date,
    pub usage: &'a Usage,
    /// The repository's folder, as call logs name it.
    pub root: String,
}

/// In bytes: enough to pay for threads, in however few files.
const MUCH_PROSE: usize = 16 << 10;

const ON_EACH_AGENT: [fn(&Reach, &Scene) -> Vec<Finding>; 11] = [
    ungated_destroy::check,
    gate_bypass::check,
    prompt_only_policy::check,
    stale_tool::check,
    exfiltration_path::check,
    excess_tool::check,
    excess_reach::check,
    model_chosen_identity::check,
    unpinned_server::check,
    approval_fatigue::check,
    logging_disabled::check,
];

const ON_THE_REPOSITORY: [fn(&Scene) -> Vec<Finding>; 8] = [
    human_token::check,
    cross_zone_token::check,
    shared_credential::check,
    exposed_secret::check,
    defects::check,
    unmet_expectation::check,
    stale_tool::check_review,
    prompt_only_policy::check_loose_instructions,
];

/// The findings, worst first, and how many more are accepted.
pub fn run(scene: &Scene) -> (Vec<Finding>, usize) {
    // Read ahead, or one agent with many skills would keep a single thread busy.
    let instructions: Vec<_> = scene
        .agents
        .iter()
        .flat_map(|reach| &reach.agent.instructions)
        .chain(&scene.model.loose_instructions)
        .collect();
    let is_large = instructions.iter().map(|own| own.place.text().len()).sum::<usize>() > MUCH_PROSE;
    parallel::map(&instructions, if is_large { 2 } else { 32 }, |own| crate::knowledge::policies::of(own).len());
    let of_agents = parallel::map(scene.agents, if is_large { 2 } else { 4 }, |reach| {
        let findings = ON_EACH_AGENT.iter().flat_map(|check| check(reach, scene)).chain(defects::check_hooks(reach));
        findings.map(|finding| for_agent(finding, reach)).collect::<Vec<_>>()
    });
    let all = of_agents.into_iter().flatten().chain(ON_THE_REPOSITORY.iter().flat_map(|check| check(scene)));
    let (mut findings, accepted) = acceptance::apply(one_for_each_cause(all.collect()), scene);
    findings.sort_by(worst_first);
    (findings, accepted)
}

pub fn worst_first(left: &Finding, right: &Finding) -> Ordering {
    let by_weight = (right.level, right.exposure).cmp(&(left.level, left.exposure));
    by_weight.then_with(|| (left.place().key(), left.identity()).cmp(&(right.place().key(), right.identity())))
}

fn for_agent(mut finding: Finding, reach: &Reach) -> Finding {
    let agent = &reach.agent;
    finding.agents.push(agent.id.clone());
    if let Some(job) = agent.job.as_ref().filter(|job| !job.provisos.is_empty()) {
        finding.message += &format!(". It assumes {}", job.provisos.join(", and "));
    }
    finding.exposure = finding.exposure.max(match (&agent.job, &agent.role) {
        (Some(job), _) if job.open_to_anyone => 4,
        (Some(job), _) if job.outside_input.is_some() => 3,
        (_, Role::Job | Role::Program) => 2,
        (_, Role::Main) => 1,
        _ => 0,
    });
    finding
}

/// The worst finding of each cause speaks for it, and takes over the others' places, subjects and edits.
fn one_for_each_cause(mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    let mut merged: Vec<Finding> = Vec::new();
    let mut index = HashMap::new();
    for finding in all {
        let position = *index.entry((finding.check, finding.cause.clone())).or_insert(merged.len());
        let Some(kept) = merged.get_mut(position) else {
            merged.push(finding);
            continue;
        };
        if finding.level == kept.level {
            kept.remedy.edits.extend(finding.remedy.edits);
            finding.places.iter().for_each(|label| kept.label(&label.place, &label.text));
        } else {
            kept.label(&finding.places[0].place, &finding.places[0].text);
        }
        kept.subjects.extend(finding.subjects);
        kept.agents.extend(finding.agents);
    }
    for finding in &mut merged {
        finding.subjects = crate::matching::words::distinct(std::mem::take(&mut finding.subjects));
        finding.agents = crate::matching::words::distinct(std::mem::take(&mut finding.agents));
    }
    merged
}
