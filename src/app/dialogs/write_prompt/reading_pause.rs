//! Keeps a doubled or held send key from confirming something that the operator has not read.

use jiff::Timestamp;

use crate::{app::state::State, time};

/// How long a warning must have been on the screen before the send key works again.
const READING_TIME_MS: i64 = 500;

/// The time during which the prompt ignores the send key.
#[derive(Clone, Copy)]
pub enum ReadingPause {
    Over,
    /// The warning is not on the screen yet. It will be in any frame after this one.
    UntilDrawnAfter(u64),
    /// The reading time started at this moment.
    Since(Timestamp),
}

impl ReadingPause {
    /// The pause for a warning that the next frame will show.
    pub fn start(state: &State) -> Self {
        Self::UntilDrawnAfter(state.frame)
    }

    pub fn on_frame_drawn(&mut self, frame: u64, now: Timestamp) {
        if let Self::UntilDrawnAfter(earlier_frame) = *self
            && frame > earlier_frame
        {
            *self = Self::Since(now);
        }
    }

    /// Notes a press of the send key.
    pub fn on_send_key(&mut self, now: Timestamp) {
        let Self::Since(start) = *self else {
            return;
        };

        // A key that is held down repeats, so each early press starts the wait again.
        let is_early = time::millis_between(start, now) < READING_TIME_MS;
        *self = if is_early {
            Self::Since(now)
        } else {
            Self::Over
        };
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Over)
    }
}
