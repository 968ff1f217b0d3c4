//! The answer of `can`.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::inventory::grounds;
use super::safe::{Redactor, Safe};
use super::terminal::paragraph;
use crate::model::{Call, Decision, Gate};
use crate::reach::{Attempt, Question, Reach};

#[derive(Serialize, JsonSchema)]
pub struct Answer {
    pub agent: Safe,
    /// For a call, the gate in the host's starting mode. For an action, that of its loosest route.
    pub gate: Gate,
    /// The calls that were tried, the loosest first.
    pub calls: Vec<CallAnswer>,
    pub assumes: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct CallAnswer {
    pub call: Safe,
    pub gate: Gate,
    /// The rule behind the gate with its file and line, or the host's default.
    pub because: Safe,
    /// A sandbox, or the limits of a job's token, keep it from having its effect.
    pub contained: bool,
    /// An everyday mode in which the answer differs.
    pub other_mode: Option<Safe>,
}

impl Answer {
    pub fn new(reach: &Reach, question: &Question, redactor: &Redactor) -> Self {
        let mut attempts = reach.answer(question);
        attempts.sort_by_key(Attempt::tightness);
        let of_call = |call: &Call, decision: &Decision, contained| CallAnswer {
            call: redactor.clean(&call.to_string()),
            gate: decision.gate,
            because: redactor.clean(
                &[grounds(decision), decision.why.to_owned()]
                    [..if decision.rule.is_some() && !decision.why.is_empty() { 2 } else { 1 }]
                    .join(": "),
            ),
            contained,
            other_mode: decision.other.as_ref().filter(|other| other.gate != decision.gate).map(|other| {
                redactor.clean(&format!("in {}: {}, {}", other.mode.unwrap_or_default(), other.gate, grounds(other)))
            }),
        };
        let is_contained = |attempt: &Attempt| attempt.decision.gate == Gate::Allow && !attempt.is_open;
        let calls: Vec<CallAnswer> = attempts
            .iter()
            .map(|attempt| of_call(&attempt.call, &reach.agent.decide(&attempt.call), is_contained(attempt)))
            .collect();
        let gate = if question.action.is_some() {
            attempts.first().map(Attempt::effective_gate)
        } else {
            calls.first().map(|call| call.gate)
        };
        Self {
            agent: redactor.clean(&reach.agent.id),
            gate: gate.unwrap_or(Gate::Deny),
            calls,
            assumes: reach.agent.assumes,
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "{}", self.gate)?;
        if self.calls.is_empty() {
            writeln!(formatter, "  {} has no tool that can do it", self.agent)?;
        }
        for call in &self.calls {
            let contained = call.contained.then_some("a sandbox or the job's token stops its effect");
            formatter.write_str(&paragraph(&format!("  {:8}", call.gate), &call.call))?;
            [Some(&*call.because), contained, call.other_mode.as_deref()]
                .into_iter()
                .flatten()
                .try_for_each(|line| formatter.write_str(&paragraph(&" ".repeat(10), line)))?;
        }
        Some(self.assumes)
            .filter(|assumes| !assumes.is_empty())
            .map_or(Ok(()), |assumes| formatter.write_str(&paragraph("", &format!("Assumes {assumes}."))))
    }
}
