//! Reads the queue: every thread that is interrupted or has failed.
//!
//! A search finds the threads, but only a thread's state says what it waits for. To spare the
//! server, a thread's state is read again only when its row in the search has changed.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::{
    Server,
    api::{Search, SortOrder},
    case::{cases_of, closed_case},
    short_names::{ThreadList, explain_malformed_id, refuse_short_name},
    waiting::{Snapshot, thread_of},
    wire::{Thread, ThreadStatus},
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::case::{Case, CaseListing, NamedCases},
    text,
};

const PAGE_SIZE: usize = 200;
/// Pages are found by offset, so a thread that is answered meanwhile moves the later ones forward.
/// Each page repeats this many threads of the one before, so that none slips between the two.
const PAGE_OVERLAP: usize = 20;
/// A search for named threads asks for this many more, since others may have changed after them.
const SPARE_ROWS: usize = 20;
const MOST_THREADS: usize = 20_000;
const READS_AT_ONCE: usize = 8;
/// How long a thread whose state could not be read is left alone.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);

/// What was last read of each waiting thread, by the thread's id.
#[derive(Default)]
pub struct QueueCache(Mutex<HashMap<String, CachedThread>>);

/// The cases of one thread.
struct CachedThread {
    /// The row that the search gave when the cases were read. `None` if the search did not list the
    /// thread.
    row: Option<Thread>,
    cases: Result<Vec<Arc<Case>>>,
    read_at: Instant,
    /// A run was active. It can end without another change to the row, so the thread must be read
    /// again.
    was_running: bool,
}

/// The threads that the searches found, by id.
#[derive(Default)]
struct FoundThreads {
    threads: IndexMap<String, Thread>,
    incomplete: Option<Error>,
    page_count: u64,
}

impl Server {
    pub(super) async fn list_cases(&self) -> Result<CaseListing> {
        let found = self.find_waiting_threads().await?;
        let mut cache = self.queue.0.lock().await;

        cache.retain(|id, cached| found.threads.contains_key(id) || cached.may_wait_unlisted());
        let mut to_read: Vec<(String, Option<Thread>)> = Vec::new();
        for (id, row) in &found.threads {
            if !cache.get(id).is_some_and(|cached| cached.is_current(row)) {
                to_read.push((id.clone(), Some(row.clone())));
            }
        }
        for id in cache.keys() {
            if !found.threads.contains_key(id) {
                to_read.push((id.clone(), None));
            }
        }

        let mut readings = stream::iter(to_read)
            .map(|(id, row)| async move { (self.read_thread(&id, row).await, id) })
            .buffer_unordered(READS_AT_ONCE);
        while let Some((reading, id)) = readings.next().await {
            if let Err(error) = &reading.cases
                && affects_every_thread(error)
            {
                return Err(error.clone());
            }
            cache.insert(id, reading);
        }

        Ok(listing(&cache, found))
    }

    /// Reads the threads that these ids of cases or threads belong to. They have just changed, so
    /// one search finds the rows of nearly all.
    pub(super) async fn read_named_threads(
        &self,
        ids: &[String],
    ) -> Result<Vec<Result<NamedCases>>> {
        let thread_ids: IndexSet<String> = ids.iter().map(|id| thread_of(id).to_owned()).collect();
        let recent = Search {
            status: None,
            order: SortOrder::MostRecentlyUpdated,
            limit: thread_ids.len() + SPARE_ROWS,
        };
        let rows = self.search_threads(recent, 0).await?.threads;

        let readings = stream::iter(thread_ids).map(|id| {
            let row = rows.iter().find(|row| row.thread_id == id).cloned();
            self.read_named_thread(id, row)
        });
        Ok(readings.buffer_unordered(READS_AT_ONCE).collect().await)
    }

    /// Also updates the cache, so that the next listing does not read the thread again.
    async fn read_named_thread(&self, id: String, row: Option<Thread>) -> Result<NamedCases> {
        let mut named = NamedCases {
            event_case_id: id.clone(),
            open_cases: Vec::new(),
        };

        let has_moved_on = row.as_ref().is_some_and(|row| !is_listed(row));
        if has_moved_on {
            let mut cache = self.queue.0.lock().await;
            if !cache.get(&id).is_some_and(CachedThread::may_wait_unlisted) {
                cache.remove(&id);
                return Ok(named);
            }
        }

        let reading = self.read_thread(&id, row.filter(is_listed)).await;
        named.open_cases = reading.cases.clone()?;

        self.queue.0.lock().await.insert(id, reading);
        Ok(named)
    }

    /// `id` is a case's id. A thread's id stands for the thread's first case.
    pub(super) async fn read_case(&self, id: &str) -> Result<Case> {
        let thread_id = thread_of(id);
        refuse_short_name(thread_id)?;

        let snapshot = self
            .snapshot(thread_id)
            .await
            .map_err(|error| explain_malformed_id(error, thread_id, ThreadList::Waiting))
            .map_err(thread_has_gone)?;

        let case = cases_of(&snapshot)
            .into_iter()
            .find(|case| case.id == id || id == thread_id);
        Ok(case.map_or_else(|| closed_case(id), Arc::unwrap_or_clone))
    }

    async fn find_waiting_threads(&self) -> Result<FoundThreads> {
        let mut found = FoundThreads::default();
        self.find_all(ThreadStatus::Interrupted, &mut found).await?;
        self.find_all(ThreadStatus::Error, &mut found).await?;

        // When a queued answer is cancelled, the thread turns idle although its question still
        // waits. No search can ask for such threads, so the most recently changed idle ones are
        // looked through.
        let recent = Search {
            status: Some(ThreadStatus::Idle),
            order: SortOrder::MostRecentlyUpdated,
            limit: PAGE_SIZE,
        };
        for thread in self.search_threads(recent, 0).await?.threads {
            if thread.interrupt_count() > 0 {
                found.threads.insert(thread.thread_id.clone(), thread);
            }
        }
        found.page_count += 1;

        Ok(found)
    }

    async fn find_all(&self, status: ThreadStatus, found: &mut FoundThreads) -> Result<()> {
        let search = Search {
            status: Some(status),
            order: SortOrder::OldestFirst,
            limit: PAGE_SIZE,
        };
        let mut offset = 0;

        loop {
            let page = self.search_threads(search, offset).await?;
            found.page_count += 1;
            offset += page.threads.len() - PAGE_OVERLAP.min(page.threads.len() / 2);

            let known_before = found.threads.len();
            found.threads.extend(
                page.threads
                    .into_iter()
                    .map(|thread| (thread.thread_id.clone(), thread)),
            );

            if !page.has_more {
                return Ok(());
            }
            if found.threads.len() == known_before {
                found.incomplete = Some(Error::failed(
                    "the search for threads gives the same page again",
                ));
                return Ok(());
            }
            if found.threads.len() >= MOST_THREADS {
                found.incomplete = Some(Error::failed(format!(
                    "only the first {MOST_THREADS} threads are read"
                )));
                return Ok(());
            }
        }
    }

    async fn read_thread(&self, thread_id: &str, row: Option<Thread>) -> CachedThread {
        let snapshot = self.snapshot_for_list(thread_id, row.as_ref()).await;
        let was_running = snapshot
            .as_ref()
            .is_ok_and(|snapshot| snapshot.active_run().is_some());

        let cases = match snapshot {
            Ok(snapshot) => Ok(cases_of(&snapshot)),
            // The state of an existing thread is also a 404 when its graph is no longer deployed.
            Err(error) if error.status() == Some(404) && self.is_deleted(thread_id).await => {
                Ok(Vec::new())
            }
            Err(error) => Err(error.context(format!("thread {thread_id}"))),
        };

        CachedThread {
            row,
            cases,
            read_at: Instant::now(),
            was_running,
        }
    }

    /// For a thread that simply waits at a question, the state is enough. That saves two of the
    /// three requests.
    async fn snapshot_for_list(&self, thread_id: &str, row: Option<&Thread>) -> Result<Snapshot> {
        if let Some(row) = row
            && row.status == ThreadStatus::Interrupted
            && row.interrupt_count() > 0
        {
            let state = self.state(thread_id).await?;
            if state.open_interrupts().next().is_some() {
                return Ok(Snapshot {
                    thread: row.clone(),
                    state,
                    newest_run: None,
                });
            }
        }

        self.snapshot(thread_id).await
    }

    async fn is_deleted(&self, thread_id: &str) -> bool {
        self.thread(thread_id)
            .await
            .is_err_and(|error| error.status() == Some(404))
    }
}

impl CachedThread {
    fn is_current(&self, row: &Thread) -> bool {
        if self.was_running || self.row.as_ref() != Some(row) {
            return false;
        }

        self.cases.is_ok() || self.read_at.elapsed() < PAUSE_AFTER_FAILURE
    }

    /// Whether the thread may still have a case although no search lists it. A thread with parallel
    /// questions is busy while one of them is answered, and an idle thread drops out of the recent
    /// ones.
    fn may_wait_unlisted(&self) -> bool {
        let count = self.cases.as_ref().map_or(0, Vec::len);

        match &self.row {
            Some(row) if row.status != ThreadStatus::Idle => count > 1,
            _ => count > 0,
        }
    }
}

/// Whether the searches for waiting threads would find this one.
fn is_listed(row: &Thread) -> bool {
    match row.status {
        ThreadStatus::Interrupted | ThreadStatus::Error => true,
        ThreadStatus::Idle => row.interrupt_count() > 0,
        ThreadStatus::Busy | ThreadStatus::Unknown => false,
    }
}

fn listing(cache: &HashMap<String, CachedThread>, found: FoundThreads) -> CaseListing {
    let mut threads: Vec<_> = cache.iter().collect();
    threads.sort_by_key(|(id, _)| *id);

    let mut cases = Vec::new();
    let mut failures = Vec::new();
    for (_, cached) in threads {
        match &cached.cases {
            Ok(thread_cases) => cases.extend(thread_cases.iter().cloned()),
            Err(error) => failures.push(error),
        }
    }
    cases.sort_by_key(|case| case.created.unwrap_or(Timestamp::MAX));

    let unreadable = failures.first().map(|first| {
        let count = text::count(failures.len(), "waiting thread");
        Error::failed(format!("{count} could not be read; {}", first.message))
    });
    CaseListing {
        cases,
        incomplete: found.incomplete.or(unreadable),
        page_count: found.page_count,
    }
}

/// After such an error, reading the remaining threads would only add to the trouble.
fn affects_every_thread(error: &Error) -> bool {
    error.is_connection_failure() || matches!(error.status(), Some(401 | 429))
}

/// A case whose thread was deleted has gone just as an answered one has.
pub fn thread_has_gone(error: Error) -> Error {
    match error.status() {
        Some(404) => Error::new(
            ErrorKind::Conflict,
            format!("the thread is not there: {}", error.message),
        ),
        _ => error,
    }
}
