//! A whole audit, which reaches each host's rule syntax, the workflow and code readers, `fix` and the reports.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use agent_audit::files::Files;
use agent_audit::report::inventory::Inventory;
use agent_audit::report::safe::Redactor;
use agent_audit::report::view::Report;
use agent_audit::report::{self, Format};
use agent_audit::{audit, fix};

/// Starts a file; its path follows on the same line.
const FILE_MARK: &str = "==> ";

static NO_FILES: LazyLock<Files> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    Files::open(&[folder.path().to_owned()], None).unwrap().remove(0)
});

pub fn audit(input: &str) {
    let is_on_disk = |path: &str| path.split('/').all(|name| !["", ".", "..", "~"].contains(&name));
    let named = input.split(FILE_MARK).filter_map(|file| file.split_once('\n')).filter(|(path, _)| is_on_disk(path));
    let texts: BTreeMap<_, _> = named.map(|(path, text)| (path.to_owned(), text.to_owned())).collect();
    let (files, config) = (NO_FILES.overlaid(&texts), Arc::default());
    let audits = [audit::audit(&files, &config, jiff::civil::date(2027, 1, 2), &Default::default())];
    assert!(audits[0].findings.iter().all(|finding| !finding.places.is_empty()));
    let redactor = Redactor::of(&audits);
    let (findings, inventory) = (Report::new(&audits, &redactor, false), Inventory::new(&audits, &redactor));
    assert!(!report::terminal::report(&findings, true).contains(['\r', '\x07', '\0']));
    assert_eq!(report::render(Format::Html, &findings, true, || inventory).unwrap().matches("<script").count(), 1);
    if let Some(plan) = fix::plan(&files, &config, &audits[0], &[]) {
        let broken = |audit: &audit::Audit| audit.findings.iter().filter(|own| own.check == "invalid-config").count();
        assert!(broken(&plan.after) <= broken(&audits[0]));
    }
}
