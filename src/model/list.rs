//! Lists that are read one page at a time.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::error::{Error, Result};

/// How many records one request asks for.
pub const PAGE_SIZE: usize = 100;
/// The most pages of one list that are read.
const MAX_PAGES: usize = 10_000;
/// A service that filters each page may send a few empty ones, but not this many in a row.
const MAX_PAGES_WITHOUT_PROGRESS: usize = 100;

/// Which of an agent's lists is read.
#[derive(Clone, Debug, PartialEq)]
pub enum ListKind {
    /// With no status, the queue.
    Cases {
        status: Option<String>,
    },
    Jobs {
        status: Option<String>,
    },
    Ledger,
    /// The records of a declared view. A filter's key is repeated for each of its values.
    View {
        id: String,
        filters: Vec<(String, String)>,
    },
    /// The history of one instance's settings.
    SettingsHistory {
        instance_id: String,
    },
    /// The events that follow the one with this number.
    Events {
        after: u64,
    },
}

/// The names and values of a request's query parameters.
pub type Query = Vec<(String, String)>;

/// How a page after the first is asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// With the query of the agent's link to it.
    Link(Query),
    Cursor {
        param: String,
        cursor: String,
    },
    Offset {
        param: String,
        offset: u64,
    },
    Page {
        param: String,
        number: u64,
    },
}

impl Position {
    pub fn query(&self) -> Query {
        match self {
            Self::Link(query) => query.clone(),
            Self::Cursor { param, cursor } => vec![(param.clone(), cursor.clone())],
            Self::Offset { param, offset } => vec![(param.clone(), offset.to_string())],
            Self::Page { param, number } => vec![(param.clone(), number.to_string())],
        }
    }
}

/// What the pages so far have shown about a list, and about the way through it.
#[derive(Clone, Debug, Default)]
pub struct ListProgress {
    pub pages_read: u64,
    /// How many records have been read, not counting repeats.
    pub distinct_count: u64,
    /// A digest of the id of each record on the first page.
    pub first_page: Vec<u64>,
    /// How the last page was asked for, unless it was the first.
    pub last: Option<Position>,
    /// The ways to ask for the next page, the likeliest first.
    pub next: Vec<Position>,
    /// Nothing says that there is a next page, so it is no fault if none is found.
    pub is_next_page_a_guess: bool,
    pub latest_total: Option<u64>,
    pub lowest_total: Option<u64>,
    /// The list came out short in a way that a change during the reading would explain.
    pub may_have_changed: bool,
}

/// How a list's records compare with the status that was asked for.
#[derive(Clone, Debug, Default)]
pub struct StatusCheck {
    /// The word that is sent to the agent. With `None`, the agent is not asked to filter.
    pub sent: Option<String>,
    pub has_match: bool,
    /// The statuses of the records that were left out.
    pub other_statuses: Vec<String>,
    pub has_unreadable_status: bool,
}

/// How far a list has been read. The agent's client moves it forward with each page.
#[derive(Clone, Debug)]
pub struct Pager {
    pub list: ListKind,
    /// How many records the earlier pages held.
    pub offset: u64,
    /// How many records a request asks for.
    pub page_size: usize,
    pub progress: ListProgress,
    pub status_check: StatusCheck,
    pub is_finished: bool,
    /// Set when the list may be incomplete, or is not the list that was asked for.
    pub why_incomplete: Option<Error>,
    /// The hashes of the records and positions that have been read.
    seen: HashSet<u64>,
    page_count: PageCount,
}

impl Pager {
    pub fn new(list: ListKind) -> Self {
        Self {
            list,
            offset: 0,
            page_size: PAGE_SIZE,
            progress: ListProgress::default(),
            status_check: StatusCheck::default(),
            is_finished: false,
            why_incomplete: None,
            seen: HashSet::new(),
            page_count: PageCount::default(),
        }
    }

    pub fn has_more(&self) -> bool {
        !self.is_finished
    }

    /// Remembers a record or a position. Returns whether it is new.
    pub fn remember(&mut self, record_or_position: impl Hash) -> bool {
        self.seen.insert(hash_of(record_or_position))
    }

    pub fn has_seen(&self, record_or_position: impl Hash) -> bool {
        self.seen.contains(&hash_of(record_or_position))
    }

    /// Counts a page that has been read, and gives up on a list that does not come to an end.
    pub fn count_page(&mut self, has_new_records: bool) {
        if self.has_more()
            && let Err(reason) = self.page_count.add(has_new_records)
        {
            self.give_up(reason);
        }
    }

    /// Ends the list early, with the reason why it may be incomplete.
    pub fn give_up(&mut self, reason: Error) {
        self.why_incomplete = Some(reason);
        self.is_finished = true;
    }
}

/// A digest by which a record or a position is recognised.
pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);

    hasher.finish()
}

/// How many pages of a list have been read. It stops a reader whose list never ends.
#[derive(Clone, Debug, Default)]
pub struct PageCount {
    total: usize,
    since_last_progress: usize,
}

impl PageCount {
    /// Counts a page that is not the last. Fails if no further page may be read.
    pub fn add(&mut self, has_new_records: bool) -> Result<()> {
        self.total += 1;
        self.since_last_progress += 1;
        if has_new_records {
            self.since_last_progress = 0;
        }

        if self.since_last_progress >= MAX_PAGES_WITHOUT_PROGRESS {
            return Err(Error::failed(format!(
                "the list may be incomplete: {MAX_PAGES_WITHOUT_PROGRESS} pages in a row brought \
                 nothing new"
            )));
        }
        if self.total >= MAX_PAGES {
            return Err(Error::failed(format!(
                "the list is incomplete: only its first {MAX_PAGES} pages are read"
            )));
        }
        Ok(())
    }
}

/// A file that an agent can export.
#[derive(Clone, Debug, PartialEq)]
pub enum Export {
    Ledger,
    View {
        id: String,
        filters: Vec<(String, String)>,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many pages of an endless list are read, if `has_new_records` tells which bring any.
    fn pages_read(has_new_records: impl Fn(usize) -> bool) -> usize {
        let mut pager = Pager::new(ListKind::Ledger);
        let mut pages = 0;

        while pager.has_more() {
            pages += 1;
            pager.count_page(has_new_records(pages));
        }
        pages
    }

    #[test]
    fn empty_pages_in_a_row_end_a_list() {
        assert_eq!(pages_read(|_| false), MAX_PAGES_WITHOUT_PROGRESS);
    }

    #[test]
    fn a_sparse_list_is_read_up_to_the_last_allowed_page() {
        assert_eq!(pages_read(|page| page % 50 == 0), MAX_PAGES);
    }
}
