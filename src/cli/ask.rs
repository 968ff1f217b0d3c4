//! `can`.

use super::arguments::AnswerFormat;
use super::session::Session;
use crate::knowledge::commands;
use crate::reach::{Question, Reach};
use crate::report::answer::Answer;
use crate::report::safe::Redactor;
use crate::rules::{ACTIONS, HOSTS};
use crate::{Failure, hosts, readers, report};

pub fn can(session: &Session, id: &str, question: &Question, format: AnswerFormat) -> Result<String, Failure> {
    if let Some(unknown) = question.action.as_ref().filter(|action| commands::action(action).is_none()) {
        return Err(Failure::new(format!("there is no action `{unknown}`"))
            .suggest(unknown, ACTIONS.iter().map(|action| action.id)));
    }
    let (audits, files) = (session.surveys()?, &session.trees[0]);
    let audit = &audits[0];
    let in_scanned_folder = format!("{id}@{}", files.listing.scopes[0]);
    let listed = audit.agents.iter().find(|reach| reach.agent.id == id || reach.agent.id == in_scanned_folder).cloned();
    let by_default = || Some(Reach::new(readers::default_agent(files, hosts::by_id(id)?)?, None, &audit.config).into());
    let known = || audit.agents.iter().map(|reach| reach.agent.id.as_str()).chain(HOSTS.iter().map(|host| host.id));
    let reach = listed.or_else(by_default).ok_or_else(|| {
        Failure::new(format!("there is no agent `{id}`")).suggest(id, crate::matching::words::distinct(known()))
    })?;
    let answer = Answer::new(&reach, question, &Redactor::of(&audits));
    if format == AnswerFormat::Json { report::json(&answer) } else { Ok(answer.to_string()) }
}
