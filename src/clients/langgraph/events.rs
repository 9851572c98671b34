//! Events, made from the changes to threads.
//!
//! The server has no stream of everything that happens on it, so the most recently changed threads
//! are polled. An event says what happened to which thread, and holds nothing of the thread's
//! state, question or error. Its number is its time in microseconds, so a number from an earlier
//! run of the console still marks the same point.

use std::{collections::HashMap, time::Duration};

use async_trait::async_trait;
use backon::ExponentialBackoff;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use super::{
    Server,
    api::{Search, SortOrder},
    wire::{Thread, ThreadStatus, thread_label},
};
use crate::{
    clients::EventFeed,
    error::{Error, Result},
    model::event::{Event, EventPage, EventRecord, FeedStart, FeedUpdate, Severity, StreamState},
    net::reconnect_pauses,
    text,
};

/// Short enough for a change to be noticed, read and shown within two seconds.
const POLL_PAUSE: Duration = Duration::from_millis(1500);
/// A change can become visible after a later one has. Each poll looks this far behind the newest
/// that it has seen.
const OVERLAP_MICROSECONDS: u64 = 5_000_000;
/// A quiet server is polled with a small page. Larger ones follow if that is not enough.
const FIRST_PAGE_SIZE: usize = 20;
const PAGE_SIZE: usize = 200;
const MOST_THREADS: usize = 10_000;

/// What can happen to a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ThreadChange {
    Started,
    Asked,
    Answered,
    /// It stopped at a breakpoint, or its run was cancelled. A search does not tell the two apart.
    Stopped,
    Failed,
    Finished,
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

/// The most recently changed threads.
struct RecentThreads {
    /// The newest change comes last.
    threads: Vec<Thread>,
    /// The search was stopped by its limit, so there may be earlier threads that were wanted.
    is_truncated: bool,
}

/// The feed of one server's events.
pub struct Poller<'a> {
    server: &'a Server,
    updates: mpsc::Sender<FeedUpdate>,
    /// `None` once the events from before the start have been reported.
    start: Option<FeedStart>,
    /// The threads that are not idle, and the idle ones that changed within the overlap.
    seen: HashMap<String, SeenThread>,
    /// The time of the newest change at the start, and the time of the newest since.
    started_at: u64,
    newest_change: u64,
    last_number: u64,
    state: StreamState,
    pauses: ExponentialBackoff,
}

impl Server {
    /// The server keeps no history of events. Each thread contributes one event, for the state that
    /// it is in now.
    pub(super) async fn latest_thread_events(&self, count: usize) -> Result<Vec<EventRecord>> {
        let recent = self.recent_threads(0, count).await?;
        if recent.is_truncated && count > MOST_THREADS {
            return Err(too_many_threads());
        }
        Ok(current_state_events(&recent.threads))
    }

    pub(super) async fn thread_events_after(&self, after: u64) -> Result<EventPage> {
        let recent = self.recent_threads(after, MOST_THREADS).await?;
        if recent.is_truncated {
            return Err(too_many_threads());
        }

        let records = current_state_events(&recent.threads);
        Ok(EventPage {
            last: records.last().and_then(EventRecord::sequence),
            records,
            at_end: true,
        })
    }

    /// The last `limit` threads that were updated after this time. Claims, and threads that never
    /// ran, are left out.
    async fn recent_threads(&self, after: u64, limit: usize) -> Result<RecentThreads> {
        let limit = limit.min(MOST_THREADS);
        let mut search = Search {
            status: None,
            order: SortOrder::MostRecentlyUpdated,
            limit: FIRST_PAGE_SIZE,
        };
        let mut offset = 0;
        let mut found: HashMap<String, Thread> = HashMap::new();

        let is_complete = loop {
            let page = self.search_threads(search, offset).await?;
            let has_reached_start = page
                .threads
                .last()
                .is_some_and(|oldest| updated_at(oldest) <= after);
            offset += page.threads.len();
            search.limit = PAGE_SIZE;

            for thread in page.threads {
                if updated_at(&thread) > after && last_change_of(&thread).is_some() {
                    found.entry(thread.thread_id.clone()).or_insert(thread);
                }
            }

            if has_reached_start || !page.has_more {
                break true;
            }
            if found.len() >= limit || offset >= 2 * MOST_THREADS {
                break false;
            }
        };

        let mut threads: Vec<Thread> = found.into_values().collect();
        threads.sort_by_key(|thread| (updated_at(thread), thread.thread_id.clone()));
        let excess = threads.len().saturating_sub(limit);
        Ok(RecentThreads {
            threads: threads.split_off(excess),
            is_truncated: !is_complete || excess > 0,
        })
    }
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
                    self.pauses = reconnect_pauses();
                    self.set_state(StreamState::Polling).await;
                    POLL_PAUSE
                }
                Err(why) if why.needs_token() => {
                    self.set_state(StreamState::Stopped(why.clone())).await;
                    return why;
                }
                Err(why) => {
                    let pause = self
                        .pauses
                        .next()
                        .unwrap_or_default()
                        .max(why.retry_after().unwrap_or_default());
                    let at = Timestamp::now()
                        .checked_add(pause)
                        .unwrap_or(Timestamp::MAX);
                    self.set_state(StreamState::Retrying { at, why }).await;
                    pause
                }
            };
            let _ = timeout(pause, wake.notified()).await;
        }
    }
}

impl<'a> Poller<'a> {
    pub fn new(server: &'a Server, start: FeedStart, updates: mpsc::Sender<FeedUpdate>) -> Self {
        Self {
            server,
            updates,
            start: Some(start),
            seen: HashMap::new(),
            started_at: 0,
            newest_change: 0,
            last_number: 0,
            state: StreamState::Connecting,
            pauses: reconnect_pauses(),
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
            self.send(FeedUpdate::Degraded(too_many_threads())).await;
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
        self.send(FeedUpdate::History {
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
            self.send(FeedUpdate::Degraded(too_many_threads())).await;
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
            self.send(FeedUpdate::Live(records)).await;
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

    async fn set_state(&mut self, state: StreamState) {
        if self.state != state {
            self.state = state.clone();
            self.send(FeedUpdate::Stream(state)).await;
        }
    }

    async fn send(&self, update: FeedUpdate) {
        // The receiver is dropped only when the feed is about to be dropped too.
        let _ = self.updates.send(update).await;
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

/// What brought the thread into its current status. `None` for a claim, and for a thread that has
/// never run.
fn last_change_of(thread: &Thread) -> Option<ThreadChange> {
    match thread.status {
        ThreadStatus::Busy => Some(ThreadChange::Started),
        ThreadStatus::Error => Some(ThreadChange::Failed),
        ThreadStatus::Interrupted | ThreadStatus::Idle if thread.interrupt_count() > 0 => {
            Some(ThreadChange::Asked)
        }
        ThreadStatus::Interrupted => Some(ThreadChange::Stopped),
        ThreadStatus::Idle if !thread.graph().is_empty() && !thread.is_claim() => {
            Some(ThreadChange::Finished)
        }
        ThreadStatus::Idle | ThreadStatus::Unknown => None,
    }
}

/// One event for each thread, with rising numbers.
fn current_state_events(threads: &[Thread]) -> Vec<EventRecord> {
    let mut records = Vec::new();
    let mut number = 0;

    for thread in threads {
        if let Some(change) = last_change_of(thread) {
            number = updated_at(thread).max(number + 1);
            records.push(event(thread, change, number));
        }
    }
    records
}

fn event(thread: &Thread, change: ThreadChange, number: u64) -> EventRecord {
    let (kind, what) = match change {
        ThreadChange::Started => ("started", "started a run".to_owned()),
        ThreadChange::Asked => (
            "asked",
            format!(
                "waits for {}",
                text::count(thread.interrupt_count(), "answer")
            ),
        ),
        ThreadChange::Answered => ("answered", "was answered or dismissed".to_owned()),
        ThreadChange::Stopped => (
            "stopped",
            "stopped at a breakpoint, or was cancelled".to_owned(),
        ),
        ThreadChange::Failed => ("failed", "failed".to_owned()),
        ThreadChange::Finished => ("finished", "finished".to_owned()),
    };
    let (severity, severity_name) = if change == ThreadChange::Failed {
        (Severity::Error, "error")
    } else {
        (Severity::Ordinary, "info")
    };

    let id = &thread.thread_id;
    let mut json = json!({
        "sequence": number,
        "timestamp": thread.updated_at.map(|at| at.to_string()),
        "type": format!("thread.{kind}"),
        "severity": severity_name,
        "message": format!("Thread {} {what}", thread_label(id)),
        "graph": thread.graph(),
        "job_id": id,
    });

    let is_about_case = !matches!(change, ThreadChange::Started | ThreadChange::Finished);
    if is_about_case {
        json["case_id"] = id.as_str().into();
    }

    EventRecord::Event(Event {
        raw: json.to_string().as_str().into(),
        sequence: Some(number),
        severity,
        case_digest: is_about_case.then(|| text::digest(id)),
        name: None,
    })
}

fn updated_at(thread: &Thread) -> u64 {
    thread.updated_at.map_or(0, microseconds)
}

pub(super) fn microseconds(at: Timestamp) -> u64 {
    u64::try_from(at.as_microsecond()).unwrap_or(0)
}

fn too_many_threads() -> Error {
    Error::failed(format!(
        "more than {MOST_THREADS} threads have changed, and only the last of them can be read"
    ))
}
