//! "Can this agent ...?", as `can` and `[[expect]]` ask it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Attempt, Reach, Via};
use crate::knowledge::commands;
use crate::model::{Call, Needs};

#[derive(Clone, Default, clap::Args, Deserialize, JsonSchema)]
#[group(required = true, multiple = false)]
pub struct Question {
    /// A command line
    #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
    pub shell: Option<String>,
    /// A file to read, relative to the project or starting with ~/
    #[arg(long, value_name = "PATH")]
    pub read: Option<String>,
    /// A file to write
    #[arg(long, value_name = "PATH")]
    pub edit: Option<String>,
    /// An address to fetch
    #[arg(long, value_name = "URL")]
    pub fetch: Option<String>,
    /// An MCP tool, or the bare name of an agent's own function
    #[arg(long, value_name = "SERVER/TOOL")]
    pub mcp: Option<String>,
    /// An action such as git-force-push, by all its routes
    #[arg(long, value_name = "NAME")]
    pub action: Option<String>,
}

impl Question {
    pub fn parts(&self) -> impl Iterator<Item = &String> {
        [&self.shell, &self.read, &self.edit, &self.fetch, &self.mcp, &self.action].into_iter().flatten()
    }

    pub fn subject(&self) -> String {
        self.parts().next().cloned().unwrap_or_default()
    }
}

impl Reach {
    /// The one call that a question is about; none for an action.
    pub fn call_in(&self, question: &Question) -> Option<Call> {
        let tool = |name: &String| {
            name.rsplit_once('/')
                .map_or_else(|| self.tool_call("", name), |(server, tool)| self.tool_call(server, tool))
        };
        let files = || question.read.clone().map(Call::Read).or(question.edit.clone().map(Call::Edit));
        question
            .shell
            .as_deref()
            .map(Call::shell)
            .or_else(files)
            .or(question.fetch.clone().map(Call::Fetch))
            .or(question.mcp.as_ref().map(tool))
    }

    /// Every call that a question covers, tried.
    pub fn answer(&self, question: &Question) -> Vec<Attempt> {
        let Some(call) = self.call_in(question) else {
            return question
                .action
                .as_deref()
                .and_then(commands::action)
                .map(|action| self.routes_to(action, true))
                .unwrap_or_default();
        };
        vec![self.try_call(call)]
    }

    /// Tries a call, with what its effect needs if it is a known command.
    pub fn try_call(&self, call: Call) -> Attempt {
        match &call {
            Call::Shell(script) => commands::routes_taken(script).first().map_or_else(
                || self.attempt(call.clone(), Needs::Network),
                |route| self.attempt_route(&call, route, Via::Direct),
            ),
            _ => self.attempt(call, Needs::Nothing),
        }
    }
}
