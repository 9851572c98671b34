//! Decides when an agent's going down or coming back is worth telling.
//!
//! Bad news is never held back for long. Good news is, if the agent has just failed twice, so an
//! agent that flaps counts as down until it has settled.

use jiff::Timestamp;

use crate::time;

/// A change must last this long to be told, so that one lost request is no alert.
const CONFIRM_MS: i64 = 3000;
/// An agent is flapping if it goes down within this time of having come back.
const FLAP_WINDOW_MS: i64 = 5 * 60 * 1000;
/// How long an agent that flaps must stay up to count as back.
const SETTLE_MS: i64 = 2 * 60 * 1000;

/// A change that the operator is told of.
pub enum Change {
    /// The agent is down, for this reason.
    Down(String),
    Up,
}

/// Whether one agent answers, and what the operator believes. Times are by the steady clock.
pub struct Presence {
    /// Why the agent was down when it was last asked. `None` if it was up.
    failure: Option<String>,
    changed_at: Timestamp,
    is_believed_down: bool,
    told_back_at: Option<Timestamp>,
    is_flapping: bool,
}

impl Presence {
    /// Starts from the first answer or failure, which is no news.
    pub fn new(failure: Option<String>, now: Timestamp) -> Self {
        Self {
            is_believed_down: failure.is_some(),
            failure,
            changed_at: now,
            told_back_at: None,
            is_flapping: false,
        }
    }

    pub fn is_believed_down(&self) -> bool {
        self.is_believed_down
    }

    pub fn observe(&mut self, failure: Option<String>, now: Timestamp) {
        if failure.is_some() != self.failure.is_some() {
            self.changed_at = now;
        }

        self.failure = failure;
    }

    /// The change that has now lasted long enough to be told, if there is one.
    pub fn take_change(&mut self, now: Timestamp) -> Option<Change> {
        let lasted_ms = time::millis_between(self.changed_at, now);
        let back_after_ms = if self.is_flapping {
            SETTLE_MS
        } else {
            CONFIRM_MS
        };

        match &self.failure {
            Some(reason) if !self.is_believed_down && lasted_ms >= CONFIRM_MS => {
                self.is_believed_down = true;
                self.is_flapping = self
                    .told_back_at
                    .is_some_and(|back_at| time::millis_between(back_at, now) < FLAP_WINDOW_MS);

                Some(Change::Down(reason.clone()))
            }
            None if self.is_believed_down && lasted_ms >= back_after_ms => {
                self.is_believed_down = false;
                self.told_back_at = Some(now);

                Some(Change::Up)
            }
            _ => None,
        }
    }
}
