//! Following an agent's events: recent history, then the live stream, with no gap and no repeat.

pub mod head;
mod order;
#[cfg(test)]
mod tests;

use std::time::Duration;

use async_trait::async_trait;
use backon::ExponentialBackoff;
use jiff::Timestamp;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, timeout, timeout_at},
};

use self::order::{Deduplicator, Judgement};
use super::{Agent, Manifest, events::Reader};
use crate::{
    clients::EventFeed,
    error::{Error, ErrorKind, Result},
    model::event::{Cursor, EventRecord, FeedStart, FeedUpdate, StreamState},
    net::reconnect_pauses,
};

const POLL_PAUSE: Duration = Duration::from_secs(2);
/// How long polling goes on before the manifest is read again, in case a stream has appeared.
const POLL_SPELL: Duration = Duration::from_secs(60);
/// Failures of the history, or of the stream, before the other is used alone.
const TRIES: u32 = 3;
const PEEK_WAIT: Duration = Duration::from_secs(1);
/// How long low numbers may go on arriving, or a resumed stream bring no event, before a new numbering is suspected.
const DOUBT_WAIT: Duration = Duration::from_secs(3);
const LONGEST_DOUBT_WAIT: Duration = Duration::from_secs(20);
/// A connection that lasted this long was a good one, and the pauses start short again.
const STEADY: Duration = Duration::from_secs(10);

/// The feed of one EACP agent's events.
pub struct Tail<'a> {
    agent: &'a Agent,
    updates: mpsc::Sender<FeedUpdate>,
    silence: Duration,
    /// Taken once the history has been read.
    start: Option<FeedStart>,
    history_failures: u32,
    stream_failures: u32,
    order: Deduplicator,
    link: StreamState,
    heard_at: Timestamp,
    sends_heartbeats: bool,
    /// The cursor was carried over a break, and nothing has shown since that it still means the same event.
    cursor_unproven: bool,
    pauses: ExponentialBackoff,
}

#[async_trait]
impl EventFeed for Tail<'_> {
    async fn follow(&mut self, wake: &Notify) -> Error {
        loop {
            let (began, cursor) = (Instant::now(), self.order.cursor);
            let ended = self.connect().await;
            self.cursor_unproven = true;
            let Err(why) = ended else { continue };
            if why.needs_token() || why.is_not_offered() {
                self.set_link(if why.needs_token() {
                    StreamState::Stopped(why.clone())
                } else {
                    StreamState::NotOffered
                })
                .await;
                return why;
            }
            if self.order.cursor != cursor
                || (began.elapsed() > STEADY && self.link == StreamState::Live)
            {
                self.pauses = reconnect_pauses();
            }
            let pause = self
                .pauses
                .next()
                .unwrap_or_default()
                .max(why.retry_after().unwrap_or_default());
            let at = Timestamp::now()
                .checked_add(pause)
                .unwrap_or(Timestamp::MAX);
            self.set_link(StreamState::Retrying { at, why }).await;
            let _ = timeout(pause, wake.notified()).await;
            self.set_link(StreamState::Connecting).await;
        }
    }
}

impl<'a> Tail<'a> {
    pub fn new(
        agent: &'a Agent,
        start: FeedStart,
        silence: Duration,
        updates: mpsc::Sender<FeedUpdate>,
    ) -> Self {
        Self {
            agent,
            updates,
            silence,
            start: Some(start),
            history_failures: 0,
            stream_failures: 0,
            order: Deduplicator::new(&agent.http.connection.dialect),
            link: StreamState::Connecting,
            heard_at: Timestamp::now(),
            sends_heartbeats: false,
            cursor_unproven: false,
            pauses: reconnect_pauses(),
        }
    }

    /// One connection. `Ok` asks for the next at once.
    async fn connect(&mut self) -> Result<()> {
        let manifest = self.agent.manifest().await?;
        let has_stream = manifest.offers("event_stream");
        let mut has_history = manifest.offers("event_history") && self.history_failures < TRIES;
        if !has_history && !has_stream {
            return Err(Error::new(
                ErrorKind::NotOffered,
                "this agent offers no events",
            ));
        }
        if let Err(error) = self.catch_up(&manifest, has_history).await {
            let may_pass = error.status() == Some(429)
                || error.kind == ErrorKind::NotConnected
                || error.needs_token();
            self.history_failures += u32::from(has_stream && !may_pass);
            if self.history_failures < TRIES {
                return Err(error);
            }
            // A history that does not work must not keep the operator from the live events.
            self.send(FeedUpdate::Degraded(
                error.context("the history cannot be read, so only the stream is"),
            ))
            .await;
            has_history = false;
            self.catch_up(&manifest, false).await?;
        }
        if has_history && self.cursor_unproven {
            self.check_cursor(true).await;
        }
        if has_stream {
            let ended = self.stream(has_history).await;
            self.stream_failures = match ended.as_ref().err().and_then(Error::status) {
                Some(404 | 405 | 501) => TRIES,
                Some(500..) => self.stream_failures + 1,
                _ => 0,
            };
            match ended {
                Err(error) if has_history && self.stream_failures >= TRIES => {
                    let error = error.context("the stream does not work, so the history is polled");
                    self.send(FeedUpdate::Degraded(Error {
                        hint: None,
                        ..error
                    }))
                    .await;
                }
                ended => return ended,
            }
        }
        self.poll().await
    }

    async fn catch_up(&mut self, manifest: &Manifest, has_history: bool) -> Result<()> {
        match self.start.clone() {
            Some(FeedStart::After(after)) => {
                self.order.cursor = self.order.cursor.or(Some(after));
                while has_history && !self.read_page().await? {}
            }
            Some(FeedStart::Last { count, left_off }) => {
                let mut left_off =
                    left_off.filter(|cursor| cursor.instance_id == manifest.instance_id());
                self.order.cursor = left_off.as_ref().map(|cursor| cursor.sequence);
                self.order.anchor = left_off
                    .as_ref()
                    .and_then(|cursor| Some((cursor.sequence, cursor.fingerprint?)));
                let (mut records, mut after) = (Vec::new(), self.order.cursor.unwrap_or(0));
                if has_history {
                    head::Newest { records, after } =
                        head::newest(0, count, |after| self.agent.event_page(after)).await?;
                    if self.is_renumbered(true).await? == Some(true) {
                        self.send(FeedUpdate::Restarted).await;
                        left_off = Some(Cursor::default());
                    }
                    self.order = Deduplicator::new(&self.agent.http.connection.dialect);
                    records = self.order.admit(records);
                    self.order.cursor = self.order.cursor.or(Some(after));
                }
                self.cursor_unproven = !has_history;
                self.send(FeedUpdate::History {
                    records,
                    after,
                    left_off,
                })
                .await;
            }
            None => {}
        }
        self.start = None;
        Ok(())
    }

    /// An agent that honours `after` says nothing when its numbers start again below it, so it has to be asked.
    /// Returns whether they have. If that cannot be found out, the cursor stays unproven.
    async fn check_cursor(&mut self, has_history: bool) -> bool {
        let verdict = self.is_renumbered(has_history).await.unwrap_or_default();
        self.cursor_unproven = verdict.is_none();
        let is_renumbered = verdict == Some(true);
        if is_renumbered {
            self.order.restart();
            self.deliver(Vec::new()).await;
        }
        is_renumbered
    }

    /// `None` if the agent has no event at all to go by, as just after a restart.
    async fn is_renumbered(&self, has_history: bool) -> Result<Option<bool>> {
        let Some(cursor @ 1..) = self.order.comparable() else {
            return Ok(Some(false));
        };
        if let Some(record) = self.first_after(cursor - 1, has_history).await? {
            return Ok(Some(
                record.sequence() <= Some(cursor)
                    && self.order.judge(&record) == Judgement::Renumbered,
            ));
        }
        // The agent has nothing at the cursor. Either what it has is what we saw and it lags, or it is all new.
        let witness = if has_history {
            head::newest(0, 1, |after| self.agent.event_page(after))
                .await?
                .records
                .pop()
        } else {
            self.first_after(0, false).await?
        };
        let is_new = |record: EventRecord| {
            matches!(
                self.order.judge(&record),
                Judgement::Renumbered | Judgement::Doubtful
            )
        };
        Ok(witness.map(|record| record.sequence() < Some(cursor) && is_new(record)))
    }

    /// With no history to ask, a second stream is opened for a moment. The first stays open, so nothing is missed.
    async fn first_after(&self, after: u64, has_history: bool) -> Result<Option<EventRecord>> {
        if has_history {
            return Ok(self
                .agent
                .event_page(after)
                .await?
                .records
                .into_iter()
                .next());
        }
        let (mut stream, reader) = (
            self.agent.event_stream(Some(after)).await?,
            Reader::new(&self.agent.http.connection.dialect),
        );
        let due = Instant::now() + PEEK_WAIT.min(self.silence);
        while let Ok(items) = timeout_at(due, stream.batch()).await {
            if let Some(record) = reader
                .streamed(items?)
                .into_iter()
                .find(|record| record.sequence().is_some())
            {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    async fn stream(&mut self, has_history: bool) -> Result<()> {
        let mut stream = self.agent.event_stream(self.order.cursor).await?;
        if !matches!(self.link, StreamState::Quiet(_) | StreamState::Stale(_)) {
            self.heard_at = Timestamp::now();
            self.set_link(StreamState::Waiting).await;
        }
        self.order.drop_doubts();
        let reader = Reader::new(&self.agent.http.connection.dialect);
        let (mut heard, mut doubting, mut beats) = (Instant::now(), None, 0);
        let (mut checked, mut check_wait) = (heard, DOUBT_WAIT);
        loop {
            let waits = [
                doubting.map(|since| since + DOUBT_WAIT),
                self.cursor_unproven.then_some(checked + check_wait),
            ]
            .into_iter()
            .flatten();
            if let Ok(items) = timeout_at(
                waits.fold(heard + self.silence, Instant::min),
                stream.batch(),
            )
            .await
            {
                let items = items?;
                let (count, records) = (items.len(), reader.streamed(items));
                // One may be only a greeting.
                beats += count - records.len();
                self.sends_heartbeats |= beats > 1;
                if has_history
                    && self.cursor_unproven
                    && !records.is_empty()
                    && self.check_cursor(true).await
                {
                    return Ok(());
                }
                self.cursor_unproven &= records.is_empty();
                self.heard_at = Timestamp::now();
                self.set_link(StreamState::Live).await;
                let passed = self.order.admit(records);
                self.deliver(passed).await;
                // Only now, because waiting for a slow reader is not the agent's silence.
                heard = Instant::now();
                doubting = self.order.has_doubts().then(|| doubting.unwrap_or(heard));
            } else if doubting.take().is_some() {
                let passed = self.order.settle_doubts();
                self.deliver(passed).await;
            } else if self.cursor_unproven
                && (check_wait == DOUBT_WAIT || heard.elapsed() < self.silence)
            {
                if self.check_cursor(has_history).await {
                    return Ok(());
                }
                (checked, check_wait) = (Instant::now(), (check_wait * 2).min(LONGEST_DOUBT_WAIT));
            } else {
                let since = self.heard_at;
                self.set_link(if self.sends_heartbeats {
                    StreamState::Stale(since)
                } else {
                    StreamState::Quiet(since)
                })
                .await;
                return Ok(());
            }
        }
    }

    /// Each poll asks for the cursor's own event again, which shows that the numbering is still the same.
    async fn poll(&mut self) -> Result<()> {
        let until = Instant::now() + POLL_SPELL;
        while Instant::now() < until {
            self.check_cursor(true).await;
            while !self.read_page().await? {}
            self.set_link(StreamState::Polling).await;
            sleep(POLL_PAUSE).await;
        }
        Ok(())
    }

    /// Returns whether the history ends there.
    async fn read_page(&mut self) -> Result<bool> {
        let page = self
            .agent
            .event_page(self.order.cursor.unwrap_or(0))
            .await?;
        let passed = self.order.admit(page.records);
        self.deliver(passed).await;
        Ok(page.at_end)
    }

    async fn deliver(&mut self, records: Vec<EventRecord>) {
        if std::mem::take(&mut self.order.restarted) {
            self.send(FeedUpdate::Restarted).await;
        }
        if !records.is_empty() {
            self.send(FeedUpdate::Live(records)).await;
        }
    }

    async fn set_link(&mut self, link: StreamState) {
        if self.link != link {
            self.link = link.clone();
            self.send(FeedUpdate::Stream(link)).await;
        }
    }

    async fn send(&self, update: FeedUpdate) {
        // The reader goes away only when the tail is being dropped too.
        let _ = self.updates.send(update).await;
    }
}
