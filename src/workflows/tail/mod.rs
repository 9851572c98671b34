//! Following an agent's events: recent history, then the live stream, with no gap and no repeat.

pub mod head;
mod order;
#[cfg(test)]
mod tests;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use jiff::Timestamp;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, timeout, timeout_at},
};

use self::order::Order;
use crate::{
    clients::eacp::{
        Agent, Manifest,
        events::{History, Reader, Record},
    },
    error::{Error, Result},
    store::cursors::Cursor,
};

/// How many events of a gap one request loads.
pub const GAP_STRETCH: usize = 1000;
const POLL_PAUSE: Duration = Duration::from_secs(2);
/// How long low numbers may go on arriving before they count as a new numbering.
const DOUBT_WAIT: Duration = Duration::from_secs(3);
/// A connection that lasted this long was a good one, and the pauses start short again.
const STEADY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Connecting,
    /// The stream has opened and sent nothing yet.
    Waiting,
    Live,
    Polling,
    /// Silent, from an agent that sends no heartbeats. Nothing says that it is broken.
    Quiet(Timestamp),
    /// Silent, from an agent that does send them.
    Stale(Timestamp),
    Retrying {
        at: Timestamp,
        why: Error,
    },
    Stopped(Error),
    NotOffered,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    Link(Link),
    /// What came before this run. The events after `left_off` and up to `after` were not loaded.
    History {
        records: Vec<Record>,
        after: u64,
        left_off: Option<u64>,
    },
    Live(Vec<Record>),
    /// The agent's numbering started again.
    Restarted,
}

#[derive(Clone, Debug)]
pub enum Start {
    After(u64),
    Last { count: usize, left_off: Option<Cursor> },
}

pub struct Tail<'a> {
    agent: &'a Agent,
    updates: mpsc::Sender<Update>,
    silence: Duration,
    /// Taken once the history has been read.
    start: Option<Start>,
    order: Order,
    link: Link,
    instance_id: Option<String>,
    heard_at: Timestamp,
    sends_heartbeats: bool,
    /// The cursor was carried over a break, and no event has shown since that the numbering still reaches it.
    cursor_unproven: bool,
    /// Where the next stream starts instead of the cursor, to find that out from an agent with no history.
    rewind: Option<u64>,
    pauses: ExponentialBackoff,
}

pub fn pauses() -> ExponentialBackoff {
    let first = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250));
    first.with_max_delay(Duration::from_secs(15)).without_max_times().with_jitter().build()
}

/// The next stretch of a gap. Its `last` is `None` once nothing of the gap is left.
pub async fn read_gap(agent: &Agent, after: u64, until: u64) -> Result<History> {
    let mut stretch = History { records: Vec::new(), last: Some(after), at_end: false };
    while let Some(after) = stretch.last.filter(|_| stretch.records.len() < GAP_STRETCH) {
        let page = agent.events_after(after).await?;
        stretch.last = page.last.filter(|last| *last < until && !page.at_end);
        stretch.records.extend(page.records.into_iter().filter(|record| record.sequence() <= Some(until)));
    }
    Ok(stretch)
}

impl<'a> Tail<'a> {
    pub fn new(agent: &'a Agent, start: Start, silence: Duration, updates: mpsc::Sender<Update>) -> Self {
        Self {
            agent,
            updates,
            silence,
            start: Some(start),
            order: Order::new(&agent.http.connection.dialect, None),
            link: Link::Connecting,
            instance_id: None,
            heard_at: Timestamp::now(),
            sends_heartbeats: false,
            cursor_unproven: false,
            rewind: None,
            pauses: pauses(),
        }
    }

    /// Runs until asking again would not help, and says why. It can be called again; `wake` ends a pause early.
    pub async fn follow(&mut self, wake: &Notify) -> Error {
        loop {
            let (began, cursor) = (Instant::now(), self.order.cursor);
            let why = match self.connect().await {
                Ok(true) => continue,
                Ok(false) => return self.stop(Link::NotOffered, Error::failed("this agent offers no events")).await,
                Err(error) if error.needs_token() => return self.stop(Link::Stopped(error.clone()), error).await,
                Err(error) => error,
            };
            if self.order.cursor != cursor || (began.elapsed() > STEADY && self.link == Link::Live) {
                self.pauses = pauses();
            }
            self.cursor_unproven = true;
            let pause = self.pauses.next().unwrap_or_default().max(why.retry_after().unwrap_or_default());
            let at = Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX);
            self.set_link(Link::Retrying { at, why }).await;
            let _ = timeout(pause, wake.notified()).await;
            self.set_link(Link::Connecting).await;
        }
    }

    async fn stop(&mut self, link: Link, error: Error) -> Error {
        self.set_link(link).await;
        self.cursor_unproven = true;
        error
    }

    /// One connection. `Ok(true)` asks for the next at once; `Ok(false)` means that there are no events to follow.
    async fn connect(&mut self) -> Result<bool> {
        let manifest = self.agent.manifest().await?;
        let (has_history, has_stream) = (manifest.offers("event_history"), manifest.offers("event_stream"));
        if !has_history && !has_stream {
            return Ok(false);
        }
        self.catch_up(&manifest, has_history).await?;
        if has_stream { self.stream(has_history).await } else { self.poll().await }.map(|()| true)
    }

    async fn catch_up(&mut self, manifest: &Manifest, has_history: bool) -> Result<()> {
        let replaced =
            self.instance_id.replace(manifest.instance_id()).is_some_and(|old| old != manifest.instance_id());
        // A history that fails here must not keep the stream from opening.
        if replaced
            || (has_history && self.cursor_unproven && self.is_renumbered(self.order.cursor).await.unwrap_or(false))
        {
            self.restart().await;
        }
        let own = |cursor: Option<Cursor>| {
            cursor.filter(|cursor| cursor.instance_id == manifest.instance_id()).map(|cursor| cursor.sequence)
        };
        match self.start.clone() {
            Some(Start::After(after)) => {
                self.order.cursor = Some(after);
                while has_history && !self.read_page().await? {}
            }
            Some(Start::Last { count, left_off }) if has_history => {
                let mut left_off = own(left_off);
                let newest = head::newest(0, count, |after| self.agent.events_after(after)).await?;
                let head = newest.records.iter().filter_map(Record::sequence).max().unwrap_or(newest.after);
                if left_off.take_if(|left_off| *left_off > head).is_some() {
                    self.send(Update::Restarted).await;
                }
                let records = self.admit(newest.records);
                self.order.cursor = Some(head);
                self.send(Update::History { records, after: newest.after, left_off }).await;
            }
            Some(Start::Last { left_off, .. }) => {
                let left_off = own(left_off);
                (self.order.cursor, self.cursor_unproven) = (left_off, left_off.is_some());
                self.send(Update::History { records: Vec::new(), after: left_off.unwrap_or(0), left_off }).await;
            }
            None => {}
        }
        self.start = None;
        Ok(())
    }

    /// An agent that honours `after` says nothing when its numbers start again below it. Its history tells.
    async fn is_renumbered(&self, cursor: Option<u64>) -> Result<bool> {
        let Some(before) = cursor.and_then(|cursor| cursor.checked_sub(1)) else { return Ok(false) };
        Ok(match self.agent.events_after(before).await?.records.first() {
            Some(record) => self.order.contradicts(record),
            // Either the cursor's event is newer than the history has caught up with, or these are other events.
            None => {
                (self.agent.events_after(0).await?.records.first()).is_some_and(|first| self.order.rules_out(first))
            }
        })
    }

    async fn restart(&mut self) {
        self.order.restart();
        (self.order.cursor, self.order.restarted, self.rewind) = (Some(0), false, None);
        self.send(Update::Restarted).await;
    }

    async fn stream(&mut self, has_history: bool) -> Result<()> {
        let mut stream = self.agent.event_stream(self.rewind.or(self.order.cursor)).await?;
        if !matches!(self.link, Link::Quiet(_) | Link::Stale(_)) && self.rewind.is_none() {
            self.heard_at = Timestamp::now();
            self.set_link(Link::Waiting).await;
        }
        self.order.drop_doubts();
        let reader = Reader::new(&self.agent.http.connection.dialect);
        let (opened, mut heard, mut doubting) = (Instant::now(), Instant::now(), None);
        loop {
            let doubts_due = doubting.map(|since| since + DOUBT_WAIT);
            let proof_due = (self.cursor_unproven && !has_history).then_some(opened + self.silence);
            let due = [doubts_due, proof_due].into_iter().flatten().fold(heard + self.silence, Instant::min);
            if let Ok(items) = timeout_at(due, stream.batch()).await {
                let items = items?;
                let records: Vec<Record> = items.iter().filter_map(|item| reader.streamed(item)).collect();
                (heard, self.heard_at) = (Instant::now(), Timestamp::now());
                self.sends_heartbeats |= records.len() < items.len();
                if !records.is_empty() {
                    (self.cursor_unproven, self.rewind) = (false, None);
                }
                self.set_link(Link::Live).await;
                self.pass_on(records).await;
                // Waiting for a slow reader is not the agent's silence.
                heard = heard.max(Instant::now());
                doubting = self.order.has_doubts().then(|| doubting.unwrap_or(heard));
            } else if doubting.take().is_some() {
                let mut passed = Vec::new();
                self.order.settle_doubts(&mut passed);
                self.deliver(passed).await;
            } else {
                if heard.elapsed() >= self.silence {
                    let since = self.heard_at;
                    self.set_link(if self.sends_heartbeats { Link::Stale(since) } else { Link::Quiet(since) }).await;
                    self.cursor_unproven |= has_history;
                }
                if !has_history {
                    self.step_back();
                }
                return Ok(());
            }
        }
    }

    /// Asks for the cursor's own event again, and if that does not come, for everything. Once each.
    fn step_back(&mut self) {
        self.rewind = match (self.rewind, self.order.cursor) {
            (None, Some(cursor @ 1..)) if self.cursor_unproven => Some(cursor - 1),
            (Some(1..), _) => Some(0),
            _ => None,
        };
        self.cursor_unproven = self.rewind.is_some();
    }

    async fn poll(&mut self) -> Result<()> {
        let mut heard = Instant::now();
        while heard.elapsed() < self.silence {
            let cursor = self.order.cursor;
            let at_end = self.read_page().await?;
            self.set_link(Link::Polling).await;
            if self.order.cursor != cursor {
                heard = Instant::now();
            }
            if at_end {
                sleep(POLL_PAUSE).await;
            }
        }
        self.cursor_unproven = true;
        Ok(())
    }

    /// Returns whether the history ends there.
    async fn read_page(&mut self) -> Result<bool> {
        let page = self.agent.events_after(self.order.cursor.unwrap_or(0)).await?;
        self.pass_on(page.records).await;
        if let (Some(Start::After(after)), Some(last)) = (&mut self.start, page.last) {
            *after = last;
        }
        Ok(page.at_end)
    }

    fn admit(&mut self, records: Vec<Record>) -> Vec<Record> {
        let mut passed = Vec::with_capacity(records.len());
        records.into_iter().for_each(|record| self.order.admit(record, &mut passed));
        passed
    }

    async fn pass_on(&mut self, records: Vec<Record>) {
        let passed = self.admit(records);
        self.deliver(passed).await;
    }

    async fn deliver(&mut self, records: Vec<Record>) {
        if std::mem::take(&mut self.order.restarted) {
            self.send(Update::Restarted).await;
        }
        if !records.is_empty() {
            self.send(Update::Live(records)).await;
        }
    }

    async fn set_link(&mut self, link: Link) {
        if self.link != link {
            self.link = link.clone();
            self.send(Update::Link(link)).await;
        }
    }

    async fn send(&self, update: Update) {
        // The reader goes away only when the tail is being dropped too.
        let _ = self.updates.send(update).await;
    }
}
