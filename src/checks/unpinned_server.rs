//! A server is approved wholesale and can gain tools at any time.

use super::Scene;
use crate::model::*;
use crate::reach::Reach;

pub fn check(reach: &Reach, _: &Scene) -> Vec<Finding> {
    let finding = |server: &std::sync::Arc<Server>| {
        let can_change = server.url.is_some() || server.package.as_ref().is_some_and(|package| !package.is_pinned);
        let future_tool = Some(reach.attempt(Call::tool(&server.name, "any_future_tool"), Needs::Nothing))
            .filter(|attempt| can_change && attempt.is_open)?;
        let rule = future_tool.decision.rule.as_ref()?;
        let message = format!("every tool of `{}` is approved, and an update can add more", server.name);
        let finding =
            Finding::new("unpinned-server", Level::Note, format!("{} {}", server.place.path(), server.name), message)
                .about([&server.name]);
        let advice = if server.url.is_some() {
            "approve its tools by name"
        } else {
            "pin its version, or approve its tools by name"
        };
        Some(
            finding
                .at(&rule.place, "approves tools that do not exist yet")
                .at(&server.place, "has no fixed version")
                .help(advice),
        )
    };
    reach.agent.servers.iter().filter(|_| !reach.agent.only_narrows()).filter_map(finding).collect()
}
