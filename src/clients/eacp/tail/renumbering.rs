//! Finds out whether an agent has started its event numbers again.
//!
//! If an agent's numbers start again below the cursor, a request for the events after the cursor
//! simply gets nothing. The feed therefore asks for the event at the cursor, and compares it with
//! the one that it delivered.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{EacpFeed, deduplicator::LowNumber, head};
use crate::{clients::eacp::events::EventReader, error::Result, model::event::EventRecord};

/// How long a second stream stays open to wait for its first event.
const SECOND_STREAM_TIMEOUT: Duration = Duration::from_secs(1);

/// What a check of the agent's numbering found.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    Unchanged,
    Restarted,
    /// The check failed, or the agent has no event to compare, as just after its own restart.
    Unknown,
}

impl EacpFeed<'_> {
    /// Checks the numbering. If it has started again, this reports the restart and resets the
    /// cursor. If that cannot be found out, the cursor is left unverified.
    pub(super) async fn restart_if_renumbered(&mut self) -> Numbering {
        let numbering = self.check_numbering().await.unwrap_or(Numbering::Unknown);
        self.is_cursor_unverified = numbering == Numbering::Unknown;

        if numbering == Numbering::Restarted {
            self.deduplicator.restart();
            self.deliver(Vec::new()).await;
        }

        numbering
    }

    pub(super) async fn check_numbering(&self) -> Result<Numbering> {
        let known_number = self.deduplicator.newest_comparable_number().unwrap_or(0);
        if known_number == 0 {
            return Ok(Numbering::Unchanged);
        }

        let Some(record) = self.first_record_after(known_number - 1).await? else {
            return self.check_numbering_below(known_number).await;
        };

        let is_another_event = record.sequence() <= Some(known_number)
            && self.deduplicator.classify(&record) == LowNumber::Renumbered;
        if is_another_event {
            Ok(Numbering::Restarted)
        } else {
            Ok(Numbering::Unchanged)
        }
    }

    /// Checks an agent whose events end below a number that has been delivered. Either the agent
    /// lags and has only events that were delivered, or all its events are new. One event tells.
    async fn check_numbering_below(&self, known_number: u64) -> Result<Numbering> {
        let sample = if self.uses_history {
            let mut newest = head::newest(0, 1, |after| self.agent.event_page(after)).await?;
            newest.records.pop()
        } else {
            self.first_record_after(0).await?
        };

        let Some(sample) = sample else {
            return Ok(Numbering::Unknown);
        };
        if sample.sequence() >= Some(known_number) {
            return Ok(Numbering::Unchanged);
        }

        match self.deduplicator.classify(&sample) {
            LowNumber::Renumbered | LowNumber::Undecided => Ok(Numbering::Restarted),
            LowNumber::Repeat | LowNumber::Late => Ok(Numbering::Unchanged),
        }
    }

    async fn first_record_after(&self, after: u64) -> Result<Option<EventRecord>> {
        if !self.uses_history {
            return self.first_streamed_record_after(after).await;
        }

        let page = self.agent.event_page(after).await?;

        Ok(page.records.into_iter().next())
    }

    /// Opens a second stream for a moment. The main stream stays open, so no event is missed.
    async fn first_streamed_record_after(&self, after: u64) -> Result<Option<EventRecord>> {
        let mut stream = self.agent.event_stream(Some(after)).await?;
        let reader = EventReader::new(&self.agent.current_dialect());
        let deadline = Instant::now() + SECOND_STREAM_TIMEOUT.min(self.silence_timeout);

        while let Ok(items) = timeout_at(deadline, stream.next_batch()).await {
            let mut records = reader.read_batch(items?).into_iter();

            if let Some(record) = records.find(|record| record.sequence().is_some()) {
                return Ok(Some(record));
            }
        }

        Ok(None)
    }
}
