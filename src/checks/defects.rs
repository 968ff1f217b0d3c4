//! `invalid-config` and `ineffective-rule`: what a host does not take as written.

use super::Scene;
use crate::matching::paths;
use crate::model::*;
use crate::reach::Reach;

pub fn check(scene: &Scene) -> Vec<Finding> {
    scene.model.defects.iter().map(finding).collect()
}

fn finding(defect: &Defect) -> Finding {
    let level = if defect.loses_protection { Level::Warning } else { Level::Note };
    let (check, level, label) = match defect.kind {
        DefectKind::Unreadable => ("invalid-config", Level::Error, "not audited"),
        DefectKind::Rejected if defect.loses_protection => ("invalid-config", Level::Error, "its protections are lost"),
        DefectKind::Rejected => (
            "invalid-config",
            if defect.place.path().ends_with(".md") { Level::Note } else { Level::Warning },
            "rejected here",
        ),
        DefectKind::Ignored => ("ineffective-rule", level, "has no effect"),
    };
    // Rules in one folder with the same flaw are one mistake.
    let cause = match defect.kind {
        DefectKind::Ignored => {
            paths::split(defect.place.path()).0.to_owned() + &defect.message.split('`').step_by(2).collect::<String>()
        }
        _ => defect.place.path().to_owned(),
    };
    let finding = Finding::new(check, level, cause, &defect.message).about([&defect.subject]);
    finding.at(&defect.place, label).closed_by(defect.remedy.clone())
}

/// A guard whose script is missing lets every call through.
pub fn check_hooks(reach: &Reach) -> Vec<Finding> {
    let of_hook = |hook: &std::sync::Arc<Hook>| {
        let Logic::Missing { script, folder_exists } = &hook.logic else { return None };
        let is_exposed = *folder_exists || reach.open_shell().is_some_and(|open| (hook.watches)(&open.call));
        let reason = format!("runs `{script}`, which is not in the repository, so the hook stops nothing");
        let defect = Defect::ignored(
            &Rule::new(&hook.event, hook.command.place.clone()),
            &reason,
            is_exposed,
            Remedy::advice("commit the script, or correct the path"),
        );
        Some(finding(&Defect { subject: script.clone(), ..defect }))
    };
    reach.agent.hooks.iter().filter(|_| !reach.agent.only_narrows()).filter_map(of_hook).collect()
}
