//! What agents can do now that they could not before, and the reverse.

mod changes;
mod snapshots;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use changes::{Change, Direction, between};
use jiff::civil::Date;

use crate::Failure;
use crate::audit::{self, Audit};
use crate::config::{Config, FILE_NAME};
use crate::files::Files;
use crate::model::Finding;
use crate::readers::usage::Usage;

pub struct Diff {
    /// Its findings are only those that are new or wider.
    pub now: Audit,
    pub before: Audit,
    pub changes: Vec<Change>,
    pub fixed: Vec<Finding>,
}

/// With no `config`, both sides are judged by the base's, so that a change cannot approve itself.
pub fn compare(
    files: &Files,
    revision: &str,
    config: Option<Arc<Config>>,
    today: Date,
    usage: &Usage,
) -> Result<Diff, Failure> {
    let base = files.at_revision(revision)?;
    let (old_config, new_config) = (Config::of_tree(&base), Config::of_tree(files)?);
    let edits = config_edits(old_config.as_ref().unwrap_or(&Config::default()), &new_config);
    let is_trusted = config.is_some();
    let config = config.map_or_else(
        || {
            old_config.map(Arc::new).map_err(|failure| {
                Failure::new(format!("at {revision}, {failure}")).advise("pass --trust-config to use the new file")
            })
        },
        Ok,
    )?;
    // A file that git ignores is no part of the change.
    let shared = files.keeping(|path| base.listing.has(path) || files.is_shared(path));
    let (whole_snapshots, lost_tools) = snapshots::restored(&base, &shared);
    let shared = if is_trusted || whole_snapshots.is_empty() { shared } else { shared.overlaid(&whole_snapshots) };
    let (before, mut now) =
        rayon::join(|| audit::audit(&base, &config, today, usage), || audit::audit(&shared, &config, today, usage));
    let mut changes = between(&before, &now);
    changes.extend(edits.into_iter().chain(lost_tools));
    let fixed = gone(&before.findings, &now.findings).into_iter().cloned().collect();
    now.findings = new_or_wider(&before.findings, &now.findings).into_iter().cloned().collect();
    Ok(Diff { now, before, changes, fixed })
}

/// The findings that are no longer there, not even within another or out of sight in a file that no longer loads.
fn gone<'a>(before: &'a [Finding], now: &[Finding]) -> Vec<&'a Finding> {
    let identities: HashSet<_> = now.iter().map(Finding::identity).collect();
    let broken: HashSet<_> =
        now.iter().filter(|new| new.check == "invalid-config").map(|new| new.place().path()).collect();
    let subjects: HashSet<_> = now
        .iter()
        .flat_map(|new| new.subjects.iter().map(|subject| (new.place().path(), new.check, subject.as_str())))
        .collect();
    let continues = |old: &Finding| {
        let is_absorbed = |subject: &str| subjects.contains(&(old.place().path(), old.check, subject));
        identities.contains(&old.identity())
            || broken.contains(old.place().path())
            || old.subjects.iter().map(String::as_str).chain(["shell"]).any(is_absorbed)
    };
    before.iter().filter(|old| !continues(old)).collect()
}

/// What a finding rests on, free of layout.
fn grounds(finding: &Finding) -> impl Iterator<Item = String> {
    // A policy written once more opens nothing.
    let places =
        finding.places.iter().filter(|label| finding.check != "prompt-only-policy" || label.text.starts_with("lets"));
    let texts = places.map(|label| {
        label
            .place
            .text()
            .replace(":*", "*")
            .chars()
            .filter(|letter| letter.is_alphanumeric() || *letter == '*')
            .collect()
    });
    texts.chain(finding.subjects.iter().cloned())
}

/// The findings that are new, have a higher level, or have a subject or a grant that they did not have.
pub fn new_or_wider<'a>(before: &[Finding], now: &'a [Finding]) -> Vec<&'a Finding> {
    let known: HashMap<_, _> = before.iter().map(|finding| (finding.identity(), finding)).collect();
    let is_new = |finding: &&Finding| {
        known.get(&finding.identity()).is_none_or(|old| {
            let old_grounds: HashSet<String> = grounds(old).collect();
            finding.level > old.level || grounds(finding).any(|ground| !old_grounds.contains(&ground))
        })
    };
    now.iter().filter(is_new).collect()
}

/// The entries of `agent-audit.toml` that were added, changed or removed.
fn config_edits(before: &Config, now: &Config) -> Vec<Change> {
    let entries = |config: &Config| -> Vec<(String, crate::model::Place)> {
        let describe = |section: &crate::document::Node, entry: &crate::document::Node| {
            let mut values: Vec<String> = entry
                .descendants()
                .filter(|node| !node.scalar().is_empty())
                .map(|node| format!("{} {}", node.key, node.scalar()).trim().to_owned())
                .collect();
            values.sort();
            let name = if entry.children().is_empty() { "" } else { &entry.key };
            (format!("{} {name}", section.key).trim().to_owned() + ": " + &values.join(", "), entry.key_place())
        };
        config
            .document
            .entries()
            .iter()
            .flat_map(|section| section.children().iter().map(move |entry| describe(section, entry)))
            .collect()
    };
    let (old, new) = (entries(before), entries(now));
    let only_in = |these: &[(String, _)], those: &[(String, _)], verb: &str| -> Vec<Change> {
        let own = these.iter().filter(|(text, _)| !those.iter().any(|(other, _)| other == text));
        own.map(|(text, place)| Change::new(Direction::Changed, format!("{FILE_NAME} {verb} {text}"), Some(place)))
            .collect()
    };
    [only_in(&new, &old, "gains"), only_in(&old, &new, "loses")].concat()
}
