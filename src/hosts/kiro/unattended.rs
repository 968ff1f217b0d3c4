//! A run with nobody present: the command line answers some questions with yes, and the rest are refused.

use std::sync::Arc;

use crate::hosts::rule_list::{RuleList, unattended};
use crate::model::*;

pub struct Unattended {
    pub own: Arc<dyn Gatekeeper>,
    /// What the command line trusts.
    pub trusted: RuleList,
}

impl Gatekeeper for Unattended {
    fn decide(&self, call: &Call) -> Decision {
        let own = self.own.decide(call);
        let trusted = (own.gate == Gate::Ask).then(|| self.trusted.decide(call));
        trusted.filter(|decision| decision.gate == Gate::Allow).unwrap_or_else(|| unattended(own))
    }

    fn grants(&self) -> Vec<Grant> {
        [self.own.grants(), self.trusted.grants()].concat()
    }

    fn remedy(&self, _: &Need) -> Option<Remedy> {
        None
    }
}
