//! Follows an agent's events: the recent history and then the live stream, with no gap or repeat.
//!
//! This file connects, reconnects, and chooses between streaming and polling. The *cursor* is the
//! highest event number that has been delivered, and every new connection resumes after it.

mod deduplicator;
pub mod head;
mod held_back;
mod history;
mod renumbering;
mod stream;
#[cfg(test)]
mod tests;

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, timeout},
};

use self::{deduplicator::Deduplicator, stream::StreamEnd};
use super::{Agent, Manifest};
use crate::{
    clients::{EventFeed, feed_reporter::FeedReporter},
    error::{Error, ErrorKind, Result},
    model::event::{EventRecord, FeedStart, FeedUpdate, StreamState},
};

/// After this many failures of the history, or of the stream, the other one is used alone.
const MOST_FAILURES: u32 = 3;
/// A live connection that lasted this long was a good one, so the pauses start short again.
const GOOD_CONNECTION_TIME: Duration = Duration::from_secs(10);

/// The feed of one EACP agent's events.
pub struct EacpFeed<'a> {
    agent: &'a Agent,
    reporter: FeedReporter,
    /// A stream that sends nothing for this long is opened again.
    silence_timeout: Duration,
    /// Where the feed begins. It is `None` once the events from before the start have been read.
    start: Option<FeedStart>,

    deduplicator: Deduplicator,
    /// The cursor comes from an earlier connection. The agent may have started its numbering again
    /// since then, and nothing has ruled that out yet.
    is_cursor_unverified: bool,

    /// The agent offers a history, and the history has not failed too often.
    uses_history: bool,
    history_failures: u32,
    stream_failures: u32,

    /// When the stream's silence began, as the operator is told it.
    silent_since: Timestamp,
    sends_heartbeats: bool,
}

#[async_trait]
impl EventFeed for EacpFeed<'_> {
    async fn follow(&mut self, wake: &Notify) -> Error {
        loop {
            let connected_at = Instant::now();
            let cursor_before = self.deduplicator.cursor;

            let result = self.run_one_connection().await;
            self.is_cursor_unverified = true;
            let Err(error) = result else {
                continue;
            };

            if error.needs_token() {
                self.reporter
                    .set_state(StreamState::Stopped(error.clone()))
                    .await;
                return error;
            }
            if error.is_not_offered() {
                self.reporter.set_state(StreamState::NotOffered).await;
                return error;
            }

            let brought_events = self.deduplicator.cursor != cursor_before;
            let was_live_for_long = *self.reporter.state() == StreamState::Live
                && connected_at.elapsed() > GOOD_CONNECTION_TIME;
            if brought_events || was_live_for_long {
                self.reporter.reset_pauses();
            }

            self.wait_to_retry(error, wake).await;
        }
    }
}

impl<'a> EacpFeed<'a> {
    pub fn new(
        agent: &'a Agent,
        start: FeedStart,
        silence_timeout: Duration,
        updates: mpsc::Sender<FeedUpdate>,
    ) -> Self {
        Self {
            agent,
            reporter: FeedReporter::new(updates),
            silence_timeout,
            start: Some(start),
            deduplicator: Deduplicator::new(&agent.current_dialect()),
            is_cursor_unverified: false,
            uses_history: false,
            history_failures: 0,
            stream_failures: 0,
            silent_since: Timestamp::now(),
            sends_heartbeats: false,
        }
    }

    async fn wait_to_retry(&mut self, why: Error, wake: &Notify) {
        let pause = self.reporter.announce_retry(why).await;

        // The wait ends when the pause is over or when the feed is woken, whichever is first.
        let _ = timeout(pause, wake.notified()).await;

        self.reporter.set_state(StreamState::Connecting).await;
    }

    /// Delivers events until the connection ends. `Ok` asks for a new connection with no pause.
    async fn run_one_connection(&mut self) -> Result<()> {
        let manifest = self.agent.manifest().await?;
        let has_stream = manifest.offers("event_stream");
        self.uses_history =
            manifest.offers("event_history") && self.history_failures < MOST_FAILURES;
        if !self.uses_history && !has_stream {
            let message = "this agent offers no events";
            return Err(Error::new(ErrorKind::NotOffered, message));
        }

        if let Err(error) = self.catch_up(&manifest).await {
            // The history is given up only if there is a stream to use in its place.
            if has_stream && !is_temporary(&error) {
                self.history_failures += 1;
            }
            if self.history_failures < MOST_FAILURES {
                return Err(error);
            }

            self.give_up_history(error, &manifest).await?;
        }

        if self.uses_history && self.is_cursor_unverified {
            self.restart_if_renumbered().await;
        }

        if has_stream {
            self.stream_or_fall_back_to_polling().await
        } else {
            self.poll_history(StreamState::Polling).await
        }
    }

    /// Continues without the history, so that a broken one does not hide the live events.
    async fn give_up_history(&mut self, error: Error, manifest: &Manifest) -> Result<()> {
        let warning = error.context("the history cannot be read, so only live events are shown");
        self.reporter.send(FeedUpdate::Degraded(warning)).await;

        self.uses_history = false;
        self.catch_up(manifest).await
    }

    async fn stream_or_fall_back_to_polling(&mut self) -> Result<()> {
        let result = self.read_stream().await;

        let failure_status = result.as_ref().err().and_then(Error::status);
        self.stream_failures = match failure_status {
            // These mean that there is no such stream, so another try would not help.
            Some(404 | 405 | 501) => MOST_FAILURES,
            Some(500..) => self.stream_failures + 1,
            _ => 0,
        };

        match result {
            Err(error) if self.uses_history && self.stream_failures >= MOST_FAILURES => {
                let warning = Error {
                    hint: None,
                    ..error.context("the stream does not work, so the history is polled")
                };
                self.reporter.send(FeedUpdate::Degraded(warning)).await;

                self.poll_history(StreamState::Polling).await
            }
            Err(error) => Err(error),
            Ok(StreamEnd::HeldBack) => self.poll_history(StreamState::HeldBack).await,
            Ok(StreamEnd::Reconnect) => Ok(()),
        }
    }

    /// Delivers those of the records that have not been delivered before.
    async fn deliver_new(&mut self, records: Vec<EventRecord>) {
        let new_records = self.deduplicator.keep_new(records);

        self.deliver(new_records).await;
    }

    /// Sends the records on. If the numbering has started again, that is reported first.
    async fn deliver(&mut self, records: Vec<EventRecord>) {
        if self.deduplicator.has_unreported_restart {
            self.deduplicator.has_unreported_restart = false;
            self.reporter.send(FeedUpdate::Restarted).await;
        }

        if !records.is_empty() {
            self.reporter.send(FeedUpdate::Live(records)).await;
        }
    }
}

/// Whether the error says nothing about the history itself: the agent is limiting requests, cannot
/// be reached, or wants another token.
fn is_temporary(error: &Error) -> bool {
    error.status() == Some(429) || error.kind == ErrorKind::NotConnected || error.needs_token()
}
