//! Events, made from the changes to threads.
//!
//! The server has no stream of everything that happens on it, so the most recently changed threads
//! are polled. An event says what happened to which thread, and holds nothing of the thread's
//! state, question or error. Its number is its time in microseconds, so a number from an earlier
//! run of the console still marks the same point.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::json;

use super::{
    Server,
    api::{Search, SortOrder},
    wire::{Thread, ThreadStatus, thread_label},
};
use crate::{
    error::{Error, Result},
    model::event::{Event, EventPage, EventRecord, Severity},
    text,
};

/// A quiet server is polled with a small page. Larger ones follow if that is not enough.
const FIRST_PAGE_SIZE: usize = 20;
pub const PAGE_SIZE: usize = 200;
pub const MOST_THREADS: usize = 10_000;

/// What can happen to a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ThreadChange {
    Started,
    Asked,
    Answered,
    /// It stopped at a breakpoint, or its run was cancelled. A search does not tell the two apart.
    Stopped,
    Failed,
    Finished,
}

/// The most recently changed threads.
pub struct RecentThreads {
    /// The newest change comes last.
    pub threads: Vec<Thread>,
    /// The search was stopped by its limit, so there may be earlier threads that were wanted.
    pub is_truncated: bool,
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
    pub(super) async fn recent_threads(&self, after: u64, limit: usize) -> Result<RecentThreads> {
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

/// What brought the thread into its current status. `None` for a claim, and for a thread that has
/// never run.
pub fn last_change_of(thread: &Thread) -> Option<ThreadChange> {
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
pub fn current_state_events(threads: &[Thread]) -> Vec<EventRecord> {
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

pub fn event(thread: &Thread, change: ThreadChange, number: u64) -> EventRecord {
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

pub fn updated_at(thread: &Thread) -> u64 {
    thread.updated_at.map_or(0, microseconds)
}

pub fn microseconds(at: Timestamp) -> u64 {
    u64::try_from(at.as_microsecond()).unwrap_or(0)
}

pub fn too_many_threads() -> Error {
    Error::failed(format!(
        "more than {MOST_THREADS} threads have changed, and only the last of them can be read"
    ))
}
