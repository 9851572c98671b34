//! What every feed of events does alike: reporting its updates, and pausing after a failure.

use std::time::Duration;

use backon::ExponentialBackoff;
use jiff::Timestamp;
use tokio::sync::mpsc;

use crate::{
    error::Error,
    model::event::{FeedUpdate, StreamState},
    net::reconnect_pauses,
};

/// Sends one feed's updates to whoever follows it.
pub struct FeedReporter {
    updates: mpsc::Sender<FeedUpdate>,
    /// The state that was last reported.
    state: StreamState,
    retry_pauses: ExponentialBackoff,
}

impl FeedReporter {
    pub fn new(updates: mpsc::Sender<FeedUpdate>) -> Self {
        Self {
            updates,
            state: StreamState::Connecting,
            retry_pauses: reconnect_pauses(),
        }
    }

    pub async fn send(&self, update: FeedUpdate) {
        // The receiver is dropped only when the feed is about to be dropped too.
        let _ = self.updates.send(update).await;
    }

    pub fn state(&self) -> &StreamState {
        &self.state
    }

    /// Reports the state, unless it is the one that was last reported.
    pub async fn set_state(&mut self, state: StreamState) {
        if self.state != state {
            self.state = state.clone();
            self.send(FeedUpdate::Stream(state)).await;
        }
    }

    /// Reports a failure, and returns how long to wait before the next try. The pauses grow.
    pub async fn announce_retry(&mut self, why: Error) -> Duration {
        let backoff = self.retry_pauses.next().unwrap_or_default();
        let pause = backoff.max(why.retry_after().unwrap_or_default());
        let at = Timestamp::now()
            .checked_add(pause)
            .unwrap_or(Timestamp::MAX);

        self.set_state(StreamState::Retrying { at, why }).await;
        pause
    }

    /// Makes the pause after the next failure a short one again.
    pub fn reset_pauses(&mut self) {
        self.retry_pauses = reconnect_pauses();
    }
}
