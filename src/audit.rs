//! The one pipeline: files in, findings out.

use std::sync::Arc;

use jiff::civil::Date;

use crate::checks::{self, Scene};
use crate::config::Config;
use crate::files::{Files, Listing};
use crate::model::{Finding, Model};
use crate::reach::credentials::{self, Linked};
use crate::reach::{self, Reach};
use crate::readers;
use crate::readers::usage::Usage;

/// All that is known of one repository.
pub struct Audit {
    pub name: Arc<str>,
    pub listing: Arc<Listing>,
    pub config: Arc<Config>,
    pub today: Date,
    /// Its agents have moved to `agents`.
    pub model: Model,
    pub agents: Vec<Arc<Reach>>,
    pub credentials: Vec<Linked>,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// How many findings `agent-audit.toml` accepts.
    pub accepted: usize,
}

/// What the agents can do, before any check has judged it.
pub fn survey(files: &Files, config: &Arc<Config>, today: Date) -> Audit {
    let files = files.excluding(&config.exclude.iter().map(String::as_str).collect::<Vec<_>>());
    let mut model = readers::read(&files);
    let agents = reach::of_agents(std::mem::take(&mut model.agents), config);
    let credentials = credentials::link(&agents, &model.holders, config);
    Audit {
        name: files.name,
        listing: files.listing,
        config: config.clone(),
        today,
        model,
        agents,
        credentials,
        findings: Vec::new(),
        accepted: 0,
    }
}

pub fn audit(files: &Files, config: &Arc<Config>, today: Date, usage: &Usage) -> Audit {
    let mut audit = survey(files, config, today);
    let scene = Scene {
        model: &audit.model,
        agents: &audit.agents,
        credentials: &audit.credentials,
        config,
        today,
        usage,
        root: files.folders("").project,
    };
    (audit.findings, audit.accepted) = checks::run(&scene);
    audit
}

/// Adds what only shows when several repositories are seen together.
pub fn compare_repositories(audits: &mut [Audit]) {
    let all: Vec<&[Linked]> = audits.iter().map(|audit| &audit.credentials[..]).collect();
    for finding in checks::across_repositories(&all) {
        if let Some(audit) = audits.iter_mut().find(|audit| audit.name == finding.place().source.repository) {
            match checks::is_accepted(&finding, &audit.config, audit.today) {
                true => audit.accepted += 1,
                false => audit.findings.push(finding),
            }
        }
    }
}
