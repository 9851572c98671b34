//! How the feed reads one connection to the live stream, and what it does about silence.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::{EacpFeed, held_back::StreamTest, renumbering::Numbering};
use crate::{
    clients::eacp::events::EventReader, error::Result, model::event::StreamState,
    net::sse::StreamItem,
};

/// How long undecided records may wait before they are taken to be a new numbering.
const UNDECIDED_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a resumed stream may bring no event before the numbering is checked. The pause doubles
/// after each check, up to the longest.
const FIRST_CHECK_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_CHECK_PAUSE: Duration = Duration::from_secs(20);

/// What the feed tracks during one connection to the stream.
struct StreamSession {
    reader: EventReader,
    heartbeats: usize,
    last_batch_at: Instant,
    /// Since when the deduplicator has been holding undecided records.
    undecided_since: Option<Instant>,
    /// When the numbering was last checked, or else when the stream was opened.
    last_check_at: Instant,
    check_pause: Duration,
    /// It is `None` once the stream has shown that it is not held back.
    test: Option<StreamTest>,
}

/// Why a stream that has not failed is given up.
pub enum StreamEnd {
    /// The stream was silent for too long, or the numbering has started again.
    Reconnect,
    HeldBack,
}

/// What to do with the stream after a batch or a timeout.
enum NextStep {
    KeepReading,
    Reconnect,
    PollHistory,
}

impl EacpFeed<'_> {
    /// Delivers the stream's events, until the stream fails or is given up.
    pub(super) async fn read_stream(&mut self) -> Result<StreamEnd> {
        let Some(mut stream) = self.open_stream().await? else {
            return Ok(StreamEnd::HeldBack);
        };

        // Opening the stream again does not end a silence. Only data does.
        let is_silent = matches!(
            self.reporter.state(),
            StreamState::Quiet(_) | StreamState::Stale(_) | StreamState::HeldBack
        );
        if !is_silent {
            self.silent_since = Timestamp::now();
            self.reporter.set_state(StreamState::Waiting).await;
        }

        // Records that the last connection left undecided will be sent again, or not at all.
        self.deduplicator.discard_undecided();

        // The test is set first, so that it is due before the silence timeout.
        let test = self.first_stream_test();
        let opened_at = Instant::now();
        let mut session = StreamSession {
            reader: EventReader::new(&self.agent.current_dialect()),
            heartbeats: 0,
            last_batch_at: opened_at,
            undecided_since: None,
            last_check_at: opened_at,
            check_pause: FIRST_CHECK_PAUSE,
            test,
        };

        loop {
            let next_step =
                match timeout_at(self.next_deadline(&session), stream.next_batch()).await {
                    Ok(items) => self.on_batch(items?, &mut session).await,
                    Err(_) => self.on_timeout(&mut session).await,
                };

            match next_step {
                NextStep::KeepReading => {}
                NextStep::Reconnect => return Ok(StreamEnd::Reconnect),
                NextStep::PollHistory => return Ok(StreamEnd::HeldBack),
            }
        }
    }

    /// The earliest moment at which something must be done if the stream sends nothing.
    fn next_deadline(&self, session: &StreamSession) -> Instant {
        if let Some(StreamTest::AwaitEvents(deadline)) = session.test {
            return deadline;
        }

        let mut deadline = session.last_batch_at + self.silence_timeout;

        if let Some(test) = session.test {
            deadline = deadline.min(test.due_at());
        }
        if let Some(since) = session.undecided_since {
            deadline = deadline.min(since + UNDECIDED_TIMEOUT);
        }
        if self.is_cursor_unverified {
            deadline = deadline.min(session.last_check_at + session.check_pause);
        }

        deadline
    }

    async fn on_batch(&mut self, items: Vec<StreamItem>, session: &mut StreamSession) -> NextStep {
        let item_count = items.len();
        let records = session.reader.read_batch(items);

        // A single heartbeat may be only a greeting.
        session.heartbeats += item_count - records.len();
        if session.heartbeats > 1 {
            self.sends_heartbeats = true;
        }

        let is_flowing = !records.is_empty() || session.heartbeats > 1;
        if is_flowing {
            session.test = None;
        }

        if self.is_cursor_unverified && !records.is_empty() {
            if self.uses_history {
                let numbering = self.restart_if_renumbered().await;
                if numbering == Numbering::Restarted {
                    return NextStep::Reconnect;
                }
            }
            self.is_cursor_unverified = false;
        }

        self.silent_since = Timestamp::now();
        if is_flowing || *self.reporter.state() != StreamState::HeldBack {
            self.reporter.set_state(StreamState::Live).await;
        }
        self.deliver_new(records).await;

        // The time is taken after the delivery, because waiting for a slow receiver must not count
        // as the agent's silence.
        session.last_batch_at = Instant::now();
        if self.deduplicator.has_undecided() {
            session.undecided_since.get_or_insert(session.last_batch_at);
        } else {
            session.undecided_since = None;
        }

        NextStep::KeepReading
    }

    async fn on_timeout(&mut self, session: &mut StreamSession) -> NextStep {
        if session.undecided_since.is_some() {
            session.undecided_since = None;

            let records = self.deduplicator.restart_with_undecided();
            self.deliver(records).await;
            return NextStep::KeepReading;
        }

        match session.test {
            Some(StreamTest::AwaitEvents(_)) => return NextStep::PollHistory,
            Some(StreamTest::AskHistory(due_at)) if due_at <= Instant::now() => {
                session.test = Some(self.compare_with_history().await);
                return NextStep::KeepReading;
            }
            _ => {}
        }

        // The numbering is checked at least once before a silent stream is given up.
        let is_first_check = session.check_pause == FIRST_CHECK_PAUSE;
        let is_silent_too_long = session.last_batch_at.elapsed() >= self.silence_timeout;
        if self.is_cursor_unverified && (is_first_check || !is_silent_too_long) {
            return self.check_numbering_of_silent_stream(session).await;
        }

        if *self.reporter.state() == StreamState::HeldBack {
            return NextStep::Reconnect;
        }

        let state = if self.sends_heartbeats {
            StreamState::Stale(self.silent_since)
        } else {
            StreamState::Quiet(self.silent_since)
        };
        self.reporter.set_state(state).await;

        NextStep::Reconnect
    }

    async fn check_numbering_of_silent_stream(&mut self, session: &mut StreamSession) -> NextStep {
        let numbering = self.restart_if_renumbered().await;
        if numbering == Numbering::Restarted {
            return NextStep::Reconnect;
        }

        session.last_check_at = Instant::now();
        session.check_pause = (session.check_pause * 2).min(LONGEST_CHECK_PAUSE);

        NextStep::KeepReading
    }
}
