//! Finds a thread by its short name, which is the end of its id that the console shows.
//!
//! A short name is accepted only for reading. Another thread can get the same short name at any
//! moment, so a write must give the full id.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{
    Server,
    api::{Search, SortOrder},
    wire::{LABEL_LENGTH, thread_label},
};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
};

/// How many of the most recently changed threads are searched for a short name.
const RECENT_THREADS: usize = 200;

/// The threads among which a short name is looked for.
#[derive(Clone, Copy)]
pub enum ThreadList {
    Waiting,
    RecentlyChanged,
}

impl ThreadList {
    fn adjective(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::RecentlyChanged => "recently changed",
        }
    }

    /// Tells the operator where to get a full id.
    fn hint(self) -> &'static str {
        match self {
            Self::Waiting => "Use the full id, which `eva-console cases list` shows",
            Self::RecentlyChanged => "Use the full id, which `eva-console jobs list` shows",
        }
    }
}

/// Whether the text has the form of a short name, which no full id has.
pub fn is_short_name(text: &str) -> bool {
    text.len() == LABEL_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The full id of the only waiting thread that has this short name.
pub async fn waiting_thread_named(agent: &dyn AgentBackend, short_name: &str) -> Result<String> {
    let listing = agent.cases(None).await?;
    let thread_ids = listing.cases.iter().map(|case| case.event_case_id.as_str());
    let matching = ids_named(short_name, thread_ids);

    // The thread may be among those that could not be read.
    if let Some(error) = listing.incomplete
        && matching.is_empty()
    {
        return Err(error.with_hint(ThreadList::Waiting.hint()));
    }

    only_match(short_name, matching, ThreadList::Waiting)
}

impl Server {
    /// The full id of the only recently changed thread that has this short name.
    pub(super) async fn recent_thread_named(&self, short_name: &str) -> Result<String> {
        let search = Search {
            status: None,
            order: SortOrder::MostRecentlyUpdated,
            limit: RECENT_THREADS,
        };
        let page = self.search_threads(search, 0).await?;

        let threads = page.threads.iter().filter(|thread| !thread.is_claim());
        let matching = ids_named(short_name, threads.map(|thread| thread.thread_id.as_str()));
        only_match(short_name, matching, ThreadList::RecentlyChanged)
    }
}

/// Fails if a short name was given where only the full id of a case or a thread will do.
pub fn refuse_short_name(thread_id: &str) -> Result<()> {
    if !is_short_name(thread_id) {
        return Ok(());
    }

    let message = format!("{thread_id} is only the end of a thread's id");
    Err(Error::failed(message).with_hint(ThreadList::Waiting.hint()))
}

/// Puts the server's refusal of a malformed thread id in plain words. Other errors are unchanged.
pub fn explain_malformed_id(error: Error, thread_id: &str, list: ThreadList) -> Error {
    let is_malformed = error.status() == Some(422) && Uuid::try_parse(thread_id).is_err();
    if !is_malformed {
        return error;
    }

    Error::failed(format!("{thread_id} is not a thread's id")).with_hint(list.hint())
}

/// A thread with parallel questions is listed several times, and counts once.
fn ids_named<'a>(short_name: &str, ids: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    ids.filter(|id| thread_label(id).eq_ignore_ascii_case(short_name))
        .collect()
}

fn only_match(short_name: &str, matching: BTreeSet<&str>, list: ThreadList) -> Result<String> {
    let adjective = list.adjective();
    let ids = Vec::from_iter(matching);

    match ids.as_slice() {
        [only] => Ok((*only).to_owned()),
        [] => {
            let message = format!("no {adjective} thread has an id that ends in {short_name}");
            Err(Error::failed(message).with_hint(list.hint()))
        }
        several => {
            let count = several.len();
            let message = format!("{count} {adjective} threads have ids that end in {short_name}");
            let hint = format!("Use the full id: {}", several.join(" or "));
            Err(Error::failed(message).with_hint(hint))
        }
    }
}
