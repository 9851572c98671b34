//! How the feed reads an agent's history: once at the start, and in a loop if there is no stream.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{
    EacpFeed,
    deduplicator::Deduplicator,
    head::{self, NewestEvents},
    renumbering::Numbering,
};
use crate::{
    clients::eacp::Manifest,
    error::Result,
    model::{
        event::{Cursor, FeedStart, FeedUpdate, StreamState},
        list::PageCount,
    },
};

pub(super) const POLL_PAUSE: Duration = Duration::from_secs(2);
/// How long polling continues before the manifest is read again, in case a stream has appeared.
const POLLING_TIME: Duration = Duration::from_secs(60);

impl EacpFeed<'_> {
    /// Delivers the events from before the feed began, unless that has been done.
    pub(super) async fn catch_up(&mut self, manifest: &Manifest) -> Result<()> {
        match self.start.clone() {
            Some(FeedStart::After(after)) => {
                // An earlier try may already have moved the cursor past `after`.
                self.deduplicator.cursor.get_or_insert(after);

                if self.uses_history {
                    self.deliver_rest_of_history().await?;
                }
            }
            Some(FeedStart::Last { count, left_off }) => {
                let is_this_instance =
                    |cursor: &Cursor| cursor.instance_id == manifest.instance_id();
                let left_off = left_off.filter(is_this_instance);
                self.deduplicator.resume_from(left_off.as_ref());

                if self.uses_history {
                    self.deliver_newest(count, left_off).await?;
                } else {
                    self.start_without_history(left_off).await;
                }
            }
            None => {}
        }

        self.start = None;
        Ok(())
    }

    async fn deliver_newest(&mut self, count: usize, mut left_off: Option<Cursor>) -> Result<()> {
        let NewestEvents { records, after } =
            head::newest(0, count, |after| self.agent.event_page(after)).await?;

        if self.check_numbering().await? == Numbering::Restarted {
            self.reporter.send(FeedUpdate::Restarted).await;
            // The operator has seen no event of the new numbering.
            left_off = Some(Cursor::default());
        }
        self.is_cursor_unverified = false;

        // The newest events are shown even if the last run saw them, so that run is forgotten.
        self.deduplicator = Deduplicator::new(&self.agent.current_dialect());
        let records = self.deduplicator.keep_new(records);
        self.deduplicator.cursor.get_or_insert(after);

        let history = FeedUpdate::History {
            records,
            after,
            left_off,
        };
        self.reporter.send(history).await;

        Ok(())
    }

    /// Reports an empty history. The stream then resumes where the last run ended.
    async fn start_without_history(&mut self, left_off: Option<Cursor>) {
        self.is_cursor_unverified = true;

        let history = FeedUpdate::History {
            records: Vec::new(),
            after: self.deduplicator.cursor.unwrap_or(0),
            left_off,
        };
        self.reporter.send(history).await;
    }

    /// Reads new events from the history every few seconds, for [`POLLING_TIME`]. `state` is
    /// reported once the history has answered.
    pub(super) async fn poll_history(&mut self, state: StreamState) -> Result<()> {
        let deadline = Instant::now() + POLLING_TIME;

        while Instant::now() < deadline {
            // No open connection would reveal a restart, so the numbering is checked every time.
            self.restart_if_renumbered().await;
            self.deliver_rest_of_history().await?;

            self.reporter.set_state(state.clone()).await;
            sleep(POLL_PAUSE).await;
        }

        Ok(())
    }

    /// Delivers every page that follows the cursor.
    async fn deliver_rest_of_history(&mut self) -> Result<()> {
        let mut page_count = PageCount::default();

        loop {
            let after = self.deduplicator.cursor.unwrap_or(0);
            let page = self.agent.event_page(after).await?;
            self.deliver_new(page.records).await;

            if page.at_end {
                return Ok(());
            }
            page_count.add(self.deduplicator.cursor > Some(after))?;
        }
    }
}
