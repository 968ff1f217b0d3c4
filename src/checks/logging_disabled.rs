//! An agent that can write keeps no record of its calls.

use super::Scene;
use crate::model::*;
use crate::reach::Reach;

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    let agent = &reach.agent;
    let can_write = || {
        [Kind::Shell, Kind::Edit].iter().any(|&kind| agent.decide(&Call::ordinary(kind)).gate != Gate::Deny)
            || reach.tools().iter().any(|callable| callable.tool.class > Class::Read && callable.is_held())
    };
    let finding = |rule: &Rule| {
        let finding = Finding::new(
            "logging-disabled",
            Level::Note,
            rule.place.path(),
            format!("{} can change things, and keeps no record of its calls", agent.id),
        );
        finding
            .about([&agent.id])
            .at(&rule.place, "turns the record off")
            .help("keep the history, or send calls to a log of your own")
    };
    agent.keeps_no_log.as_ref().filter(|_| reach.parent.is_none() && can_write()).map(finding).into_iter().collect()
}
