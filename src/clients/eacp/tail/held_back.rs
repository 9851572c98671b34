//! Notices a stream that a proxy holds back.
//!
//! A proxy that buffers replies leaves the stream open and silent, just like an agent with nothing
//! to say. The difference is that the history then has events which the stream has not brought.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::{EacpFeed, history::POLL_PAUSE};
use crate::{error::Result, model::event::StreamState, net::sse::SseStream};

/// How long a stream may take to open, and how often a silent one is compared with the history.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the stream has to bring an event that the history already has.
const GRACE_TIME: Duration = Duration::from_secs(1);

/// The next step in testing a stream that has not yet shown that it works.
#[derive(Clone, Copy)]
pub enum StreamTest {
    /// At this moment, the history is asked for new events.
    AskHistory(Instant),
    /// The history has new events. Unless they come by this moment, the stream is held back.
    AwaitEvents(Instant),
}

impl StreamTest {
    pub fn due_at(self) -> Instant {
        match self {
            Self::AskHistory(moment) | Self::AwaitEvents(moment) => moment,
        }
    }
}

impl EacpFeed<'_> {
    /// Opens the stream. Returns `None` if even its headers are held back, and there is a history
    /// to use in its place.
    pub(super) async fn open_stream(&self) -> Result<Option<SseStream>> {
        let opening = self.agent.event_stream(self.deduplicator.cursor);
        if !self.uses_history {
            return opening.await.map(Some);
        }

        timeout(self.patience(), opening).await.ok().transpose()
    }

    /// The test for a stream that has just opened. Without a history, nothing can be tested.
    pub(super) fn first_stream_test(&self) -> Option<StreamTest> {
        let due_at = Instant::now() + self.patience();

        self.uses_history.then_some(StreamTest::AskHistory(due_at))
    }

    /// Asks the history for new events, and returns the step that follows.
    pub(super) async fn compare_with_history(&self) -> StreamTest {
        let after = self.deduplicator.cursor.unwrap_or(0);

        // A history that fails says nothing about the stream.
        match self.agent.event_page(after).await {
            Ok(page) if page.last.is_some() => StreamTest::AwaitEvents(Instant::now() + GRACE_TIME),
            _ => StreamTest::AskHistory(Instant::now() + self.patience()),
        }
    }

    /// A stream that was held back before is tested as often as the history is polled, so that
    /// trying it again hardly delays an event.
    fn patience(&self) -> Duration {
        if *self.reporter.state() == StreamState::HeldBack {
            POLL_PAUSE.min(self.silence_timeout)
        } else {
            PATIENCE.min(self.silence_timeout)
        }
    }
}
