//! Finds edits that close findings, and proves them by auditing the edited files in memory.

mod edit;
mod write;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::civil::Date;
pub use write::{unified_diff, write};

use crate::audit::{self, Audit};
use crate::config::Config;
use crate::diff;
use crate::files::Files;
use crate::model::{Edit, Finding, Level};
use crate::readers::usage::Usage;
use crate::report::safe::Redactor;

/// Closing one route can uncover the narrower ones behind it, so edits are made in rounds.
const MOST_ROUNDS: usize = 12;

pub struct Plan {
    /// The new text of each file that changes.
    pub texts: BTreeMap<String, String>,
    pub after: Audit,
}

struct Planner<'a> {
    files: &'a Files,
    config: &'a Arc<Config>,
    today: Date,
    before: &'a Audit,
    redactor: Redactor,
}

fn loud(audit: &Audit) -> impl Iterator<Item = &Finding> {
    audit.findings.iter().filter(|finding| finding.level > Level::Note)
}

fn key(finding: &Finding) -> (&'static str, String) {
    (finding.check, finding.cause.clone())
}

/// The findings that a plan closes.
pub fn closed<'a>(before: &'a Audit, after: &Audit) -> Vec<&'a Finding> {
    let left: HashSet<_> = loud(after).map(key).collect();
    loud(before).filter(|finding| !left.contains(&key(finding))).collect()
}

/// The proved edits for the errors and warnings of these checks, or of all if none is named.
pub fn plan(files: &Files, config: &Arc<Config>, before: &Audit, checks: &[String]) -> Option<Plan> {
    let is_chosen = |finding: &&Finding| {
        !finding.remedy.edits.is_empty() && (checks.is_empty() || checks.iter().any(|check| check == finding.check))
    };
    let planner = Planner { files, config, today: before.today, before, redactor: Redactor::of([before]) };
    let chosen: Vec<&Finding> = loud(before).filter(is_chosen).collect();
    let (mut kept, mut best) = (Vec::new(), None);
    planner.grow(&mut kept, &chosen, &mut best);
    best.filter(|plan: &Plan| !plan.texts.is_empty())
}

impl Planner<'_> {
    /// Adds as many of `more` to `kept` as can be proved together, halving the set where the proof fails.
    fn grow<'f>(&self, kept: &mut Vec<&'f Finding>, more: &[&'f Finding], best: &mut Option<Plan>) {
        if more.is_empty() {
            return;
        }
        match self.prove(&[kept, more].concat()) {
            Some(plan) => {
                kept.extend(more);
                *best = Some(plan);
            }
            None if more.len() > 1 => more.chunks(more.len().div_ceil(2)).for_each(|half| self.grow(kept, half, best)),
            None => {}
        }
    }

    /// A new rule repeats the words of a grant, and may go to a file that more people read.
    fn copies_secret(&self, edit: &Edit) -> bool {
        let text = match edit {
            Edit::Append { keys, item: value, .. } | Edit::Set { keys, value, .. } => {
                format!("{} {value}", keys.join(" "))
            }
            Edit::AddLine { line, .. } => line.clone(),
            Edit::Remove(_) | Edit::Replace(..) => return false,
        };
        self.redactor.redact(&text) != text
    }

    /// A plan in which the targets are gone, no error or warning is new, and no gate is looser.
    fn prove(&self, targets: &[&Finding]) -> Option<Plan> {
        let target_keys: HashSet<_> = targets.iter().map(|finding| key(finding)).collect();
        let levels: BTreeMap<_, _> = loud(self.before).map(|finding| (key(finding), finding.level)).collect();
        let mut texts = BTreeMap::new();
        let mut pending: Vec<Edit> = targets.iter().flat_map(|finding| finding.remedy.edits.clone()).collect();
        for _ in 0..MOST_ROUNDS {
            pending.retain(|edit| !self.copies_secret(edit));
            let edited = edit::apply(&self.files.overlaid(&texts), &pending);
            if edited.is_empty() {
                return None;
            }
            texts.extend(edited);
            let after = audit::audit(&self.files.overlaid(&texts), self.config, self.today, &Usage::default());
            let open: Vec<&Finding> = loud(&after)
                .filter(|finding| {
                    target_keys.contains(&key(finding))
                        || levels.get(&key(finding)).is_none_or(|level| finding.level > *level)
                })
                .collect();
            if open.is_empty() {
                let is_looser = diff::between(self.before, &after).iter().any(|change| change.loosens_gate);
                return (!is_looser).then_some(Plan { texts, after });
            }
            pending = open.iter().flat_map(|finding| finding.remedy.edits.clone()).collect();
        }
        None
    }
}
