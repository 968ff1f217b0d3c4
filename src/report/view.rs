//! The result of `scan` or `diff`, as every format sees it and as `--format json` prints it.

use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::safe::{Redactor, Safe};
use super::summary;
use crate::audit::Audit;
use crate::diff::{Change, Direction};
use crate::matching::words::counted;
use crate::model::{Finding, Level, Place};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    pub version: &'static str,
    /// The day of the audit.
    pub date: String,
    pub agents: Vec<AgentSummary>,
    /// Worst first. In a diff, only those that are new or wider.
    pub findings: Vec<FindingView>,
    /// Present in a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// What could not be seen. It is neither a finding nor a pass.
    pub not_seen: Vec<Unseen>,
    /// Whether every gate and tool list that the files refer to could be seen.
    pub complete: bool,
    /// How many findings `agent-audit.toml` accepts.
    pub accepted: usize,
    pub skipped: Skipped,
    /// Whether the run covered several repositories.
    pub several_repositories: bool,
    pub has_user_settings: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentSummary {
    pub id: Safe,
    pub repository: Safe,
    /// What it can do unasked, and as whom.
    pub summary: Safe,
    pub can_destroy: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingView {
    pub check: &'static str,
    pub level: Level,
    pub message: Safe,
    /// The first is the line to change.
    pub places: Vec<PlaceView>,
    /// The call that gets through.
    pub witness: Option<Safe>,
    /// What an `[[accept]]` table names.
    pub subjects: Vec<Safe>,
    pub agents: Vec<Safe>,
    pub help: Safe,
    /// Whether `agent-audit fix` has edits to try.
    pub fixable: bool,
    /// Stays the same when lines move.
    pub fingerprint: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct PlaceView {
    pub repository: Safe,
    pub path: Safe,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub end_column: usize,
    pub excerpt: Safe,
    pub label: Safe,
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison {
    pub base: Safe,
    pub changes: Vec<ChangeView>,
    pub fixed: Vec<FindingView>,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangeView {
    pub direction: Direction,
    pub text: Safe,
    pub place: Option<PlaceView>,
}

#[derive(Serialize, JsonSchema)]
pub struct Unseen {
    pub what: Safe,
    /// What would settle it.
    pub step: Safe,
    pub place: Option<PlaceView>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Skipped {
    pub dependency_folders: usize,
    pub fixture_folders: usize,
    pub agents_in_tests: usize,
    pub excluded_files: usize,
}

impl Report {
    pub fn new(audits: &[Audit], redactor: &Redactor, has_user_settings: bool) -> Self {
        let mut findings: Vec<&Finding> = audits.iter().flat_map(|audit| &audit.findings).collect();
        findings.sort_by(|left, right| crate::checks::worst_first(left, right));
        let gaps = audits.iter().flat_map(summary::gaps);
        let not_seen: Vec<Unseen> = gaps
            .map(|gap| Unseen {
                what: redactor.clean(&gap.what),
                step: redactor.clean(&gap.step),
                place: gap.place.map(|place| PlaceView::new(&place, "", redactor)),
            })
            .collect();
        let total = |count: fn(&Audit) -> usize| audits.iter().map(count).sum();
        let has_unread_file = |audit: &Audit| {
            audit.model.defects.iter().any(|defect| defect.kind == crate::model::DefectKind::Unreadable)
        };
        let mut agents: Vec<AgentSummary> =
            audits.iter().flat_map(|audit| summary::of_agents(audit, redactor)).collect();
        agents.sort_by_key(|agent| !agent.can_destroy);
        Self {
            version: env!("CARGO_PKG_VERSION"),
            date: audits.first().map(|audit| audit.today.to_string()).unwrap_or_default(),
            agents,
            findings: crate::parallel::map(&findings, 200, |finding| FindingView::new(finding, redactor)),
            comparison: None,
            complete: not_seen.is_empty() && !audits.iter().any(has_unread_file),
            not_seen,
            accepted: total(|audit| audit.accepted),
            skipped: Skipped {
                dependency_folders: total(|audit| audit.listing.dependency_folders),
                fixture_folders: total(|audit| audit.listing.fixture_folders),
                agents_in_tests: total(|audit| audit.model.agents_in_tests),
                excluded_files: total(|audit| audit.listing.excluded),
            },
            several_repositories: audits.len() > 1,
            has_user_settings,
        }
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    /// "2 errors, 1 warning, 4 notes".
    pub fn counts(&self) -> String {
        let new = if self.comparison.is_some() { "new " } else { "" };
        [Level::Error, Level::Warning, Level::Note]
            .map(|level| counted(self.count(level), &format!("{new}{level}")))
            .join(", ")
    }

    /// What the counts leave out, as sentences.
    pub fn caveats(&self) -> Vec<String> {
        let skipped = &self.skipped;
        let left_out = [
            (skipped.dependency_folders, "dependency or build folder"),
            (skipped.fixture_folders, "fixture folder"),
            (skipped.agents_in_tests, "test agent"),
            (skipped.excluded_files, "excluded file"),
        ];
        let left_out: Vec<String> =
            left_out.iter().filter(|(count, _)| *count > 0).map(|(count, what)| counted(*count, what)).collect();
        let sentences = [
            (self.agents.is_empty(), "Found no agent configuration.".to_owned()),
            (!self.complete, "The audit is incomplete.".to_owned()),
            (self.accepted > 0, format!("Accepted: {}.", counted(self.accepted, "finding"))),
            (!left_out.is_empty(), format!("Skipped: {}.", left_out.join(", "))),
        ];
        sentences.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence).collect()
    }

    /// `path:line`, after the repository's name if there are several.
    pub fn locate(&self, place: &PlaceView) -> String {
        let repository = if self.several_repositories { format!("{}/", place.repository) } else { String::new() };
        format!("{repository}{}:{}", place.path, place.line)
    }
}

impl FindingView {
    pub fn new(finding: &Finding, redactor: &Redactor) -> Self {
        const LONGEST: usize = 600;
        let digest = Sha256::digest(format!("{}\n{}", finding.check, redactor.clean(&finding.cause)));
        Self {
            check: finding.check,
            level: finding.level,
            message: redactor.clipped(&finding.message, LONGEST),
            places: finding.places.iter().map(|label| PlaceView::new(&label.place, &label.text, redactor)).collect(),
            witness: finding.witness.as_ref().map(|witness| redactor.clipped(witness, LONGEST)),
            subjects: redactor.all(&finding.subjects),
            agents: redactor.all(&finding.agents),
            help: redactor.clipped(&finding.remedy.advice, LONGEST),
            fixable: !finding.remedy.edits.is_empty() && finding.level > Level::Note,
            fingerprint: digest[..16].iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

impl PlaceView {
    pub fn new(place: &Place, label: &str, redactor: &Redactor) -> Self {
        const LONGEST_EXCERPT: usize = 100;
        // Only the place's own text is quoted: the rest of its line may hold anything.
        let own = place.text().lines().next().unwrap_or_default();
        let column = place.column();
        Self {
            repository: redactor.clean(&place.source.repository),
            path: redactor.clean(place.path()),
            line: place.line(),
            column,
            end_column: column + own.chars().count().max(1),
            excerpt: redactor.clipped(own, LONGEST_EXCERPT),
            label: redactor.clipped(label, 3 * LONGEST_EXCERPT),
        }
    }
}

impl ChangeView {
    pub fn new(change: &Change, redactor: &Redactor) -> Self {
        Self {
            direction: change.direction,
            text: redactor.clean(&change.text),
            place: change.place.as_ref().map(|place| PlaceView::new(&place.point(), "", redactor)),
        }
    }
}
