//! When the operator began to type without a pause.

use jiff::{SignedDuration, Timestamp};

/// The shortest time in which someone can see a change on the screen and answer it with a key.
pub const REACTION_TIME: SignedDuration = SignedDuration::from_millis(300);

/// The current run of keys, each of which followed the last too quickly to answer the screen.
#[derive(Default)]
pub struct Typing {
    pub started_at: Timestamp,
    last_key_at: Timestamp,
}

impl Typing {
    pub fn on_key(&mut self, now: Timestamp) {
        if now.duration_since(self.last_key_at) >= REACTION_TIME {
            self.started_at = now;
        }

        self.last_key_at = now;
    }
}
