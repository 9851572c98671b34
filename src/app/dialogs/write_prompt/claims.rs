//! Remembers that another console has claimed the case, and that the operator has overruled it.
//!
//! A console claims a step of a LangGraph thread before answering it, so that no second console
//! answers too. No other kind of write meets a claim.

use crate::{error::ErrorKind, outbox::Outcome, workflows::WriteRequest};

/// The claims that the attempts of one prompt have met. A claim is identified by its key.
#[derive(Default)]
pub struct Claims {
    stopped_last_attempt: bool,
    /// The claim that stopped the last attempt, until the operator overrules it.
    blocking: Option<String>,
    overruled: Option<String>,
}

impl Claims {
    pub fn on_outcome(&mut self, outcome: &Outcome) {
        self.blocking = claim_key(outcome).map(str::to_owned);
        self.stopped_last_attempt = self.blocking.is_some();
    }

    pub fn stopped_last_attempt(&self) -> bool {
        self.stopped_last_attempt
    }

    pub fn can_overrule(&self) -> bool {
        self.blocking.is_some()
    }

    /// Makes the next attempts overrule the claim that stopped the last one.
    pub fn overrule(&mut self) {
        self.overruled = self.blocking.take();
    }

    /// Tells a request which claim it may overrule.
    pub fn apply_to(&self, request: &mut WriteRequest) {
        if let WriteRequest::Case(write) = request {
            write.overruled_claim.clone_from(&self.overruled);
        }
    }
}

/// Whether another console's claim stopped the write.
pub fn is_stopped_by_claim(outcome: &Outcome) -> bool {
    claim_key(outcome).is_some()
}

fn claim_key(outcome: &Outcome) -> Option<&str> {
    let Outcome::Conflict(error) = outcome else {
        return None;
    };

    match &error.kind {
        ErrorKind::Claimed(key) => Some(key),
        _ => None,
    }
}
