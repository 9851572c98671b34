//! Follows a server's events, by polling the threads that have changed most recently.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use super::{
    Server,
    api::{Search, SortOrder},
    events::{
        MOST_THREADS, PAGE_SIZE, ThreadChange, current_state_events, event, last_change_of,
        microseconds, too_many_threads, updated_at,
    },
    wire::{Thread, ThreadStatus},
};
use crate::{
    clients::{EventFeed, feed_reporter::FeedReporter},
    error::{Error, Result},
    model::event::{EventRecord, FeedStart, FeedUpdate, StreamState},
    text,
};

/// Short enough for a change to be noticed, read and shown within two seconds.
const POLL_PAUSE: Duration = Duration::from_millis(1500);
/// A change can become visible after a later one has. Each poll looks this far behind the newest
/// that it has seen.
const OVERLAP_MICROSECONDS: u64 = 5_000_000;

/// The feed of one server's events.
pub struct Poller<'a> {
    server: &'a Server,
    reporter: FeedReporter,
    /// `None` once the events from before the start have been reported.
    start: Option<FeedStart>,
    /// The threads that are not idle, and the idle ones that changed within the overlap.
    seen: HashMap<String, SeenThread>,
    /// The time of the newest change at the start, and the time of the newest since.
    started_at: u64,
    newest_change: u64,
    last_number: u64,
}

/// What the last poll saw of a thread.
#[derive(Clone, Copy, PartialEq)]
struct SeenThread {
    status: ThreadStatus,
    has_question: bool,
    /// A digest of the questions. The next question of the same node may leave everything else as
    /// it was.
    questions: u32,
    changed_at: u64,
}

#[async_trait]
impl EventFeed for Poller<'_> {
    async fn follow(&mut self, wake: &Notify) -> Error {
        loop {
            let polled = match self.start.clone() {
                Some(start) => self.begin(start).await,
                None => self.poll().await,
            };

            let pause = match polled {
                Ok(()) => {
                    self.reporter.reset_pauses();
                    self.reporter.set_state(StreamState::Polling).await;
                    POLL_PAUSE
                }
                Err(why) if why.needs_token() => {
                    self.reporter
                        .set_state(StreamState::Stopped(why.clone()))
                        .await;
                    return why;
                }
                Err(why) => self.reporter.announce_retry(why).await,
            };

            // The wait ends when the pause is over or when the feed is woken, whichever is first.
            let _ = timeout(pause, wake.notified()).await;
        }
    }
}

impl<'a> Poller<'a> {
    pub fn new(server: &'a Server, start: FeedStart, updates: mpsc::Sender<FeedUpdate>) -> Self {
        Self {
            server,
            reporter: FeedReporter::new(updates),
            start: Some(start),
            seen: HashMap::new(),
            started_at: 0,
            newest_change: 0,
            last_number: 0,
        }
    }

    /// Reports what came before the start, and notes which threads are waiting.
    async fn begin(&mut self, start: FeedStart) -> Result<()> {
        let (after, count, left_off) = match start {
            FeedStart::After(after) => (after, MOST_THREADS, None),
            FeedStart::Last { count, left_off } => (0, count, left_off),
        };

        // One thread more than is reported tells where the reported ones begin.
        let mut recent = self.server.recent_threads(after, count + 1).await?;
        self.started_at = recent.threads.last().map_or(after, updated_at);
        self.newest_change = self.started_at;
        self.note_waiting_threads().await?;
        for thread in &recent.threads {
            self.seen
                .insert(thread.thread_id.clone(), SeenThread::of(thread));
        }

        let wants_every_thread = count >= MOST_THREADS;
        if recent.is_truncated && wants_every_thread {
            self.reporter
                .send(FeedUpdate::Degraded(too_many_threads()))
                .await;
        }
        let after = if recent.threads.len() > count {
            updated_at(&recent.threads.remove(0))
        } else {
            after
        };

        let records = current_state_events(&recent.threads);
        self.last_number = records
            .last()
            .and_then(EventRecord::sequence)
            .unwrap_or(self.started_at);
        self.reporter
            .send(FeedUpdate::History {
                records,
                after,
                left_off,
            })
            .await;
        self.start = None;
        Ok(())
    }

    /// An answer is recognised by the thread having waited before, so even long-waiting threads
    /// must be known.
    async fn note_waiting_threads(&mut self) -> Result<()> {
        let search = Search {
            status: Some(ThreadStatus::Interrupted),
            order: SortOrder::OldestFirst,
            limit: PAGE_SIZE,
        };

        for offset in (0..MOST_THREADS).step_by(PAGE_SIZE) {
            let page = self.server.search_threads(search, offset).await?;

            // A thread that has changed since the start is left for the first poll to report.
            for thread in page
                .threads
                .iter()
                .filter(|thread| updated_at(thread) <= self.started_at)
            {
                self.seen
                    .insert(thread.thread_id.clone(), SeenThread::of(thread));
            }
            if !page.has_more {
                break;
            }
        }
        Ok(())
    }

    async fn poll(&mut self) -> Result<()> {
        let since = self.newest_change.saturating_sub(OVERLAP_MICROSECONDS);
        let recent = self.server.recent_threads(since, MOST_THREADS).await?;
        if recent.is_truncated {
            self.reporter
                .send(FeedUpdate::Degraded(too_many_threads()))
                .await;
        }

        let mut records = Vec::new();
        for thread in &recent.threads {
            self.newest_change = self.newest_change.max(updated_at(thread));

            for change in self.note_change(thread, since) {
                self.last_number = updated_at(thread).max(self.last_number + 1);
                records.push(event(thread, change, self.last_number));
            }
        }
        self.seen
            .retain(|_, seen| seen.status != ThreadStatus::Idle || seen.changed_at > since);

        if !records.is_empty() {
            self.reporter.send(FeedUpdate::Live(records)).await;
        }
        Ok(())
    }

    /// Remembers the thread, and returns what has happened to it since it was last seen.
    fn note_change(&mut self, thread: &Thread, since: u64) -> Vec<ThreadChange> {
        let now = SeenThread::of(thread);
        let before = self.seen.insert(thread.thread_id.clone(), now);

        let is_unchanged = match before {
            Some(before) => {
                before == now
                    || (before.status == ThreadStatus::Busy && now.status == ThreadStatus::Busy)
            }
            // Only the metadata of an old thread has changed.
            None => now.changed_at <= since.max(self.started_at),
        };
        if is_unchanged {
            return Vec::new();
        }

        let was_asking = before.is_some_and(|before| before.has_question);
        match last_change_of(thread) {
            Some(ThreadChange::Started) if was_asking => vec![ThreadChange::Answered],
            Some(change) if was_asking => vec![ThreadChange::Answered, change],
            other => other.into_iter().collect(),
        }
    }
}

impl SeenThread {
    fn of(thread: &Thread) -> Self {
        // A run that has only started has not changed the state yet.
        let state_updated_at = match thread.status {
            ThreadStatus::Busy => None,
            _ => thread.state_updated_at,
        };

        Self {
            status: thread.status,
            has_question: last_change_of(thread) == Some(ThreadChange::Asked),
            questions: questions_digest(thread),
            changed_at: state_updated_at.map_or_else(|| updated_at(thread), microseconds),
        }
    }
}

fn questions_digest(thread: &Thread) -> u32 {
    let interrupts = thread.interrupts.values().flatten();
    let questions: Value = interrupts
        .map(|interrupt| json!([interrupt.id, interrupt.value]))
        .collect();

    text::digest(&questions.to_string())
}
