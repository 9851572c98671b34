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
    Cases {
        status: String,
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
}

/// How far a list has been read. The agent's client moves it forward with each page.
#[derive(Clone, Debug)]
pub struct Pager {
    pub list: ListKind,
    /// How many records the earlier pages held.
    pub offset: u64,
    /// The agent's token for the next page, if it gives one.
    pub cursor: Option<String>,
    pub is_finished: bool,
    /// Set when the agent stopped making progress, so the list may be incomplete.
    pub why_incomplete: Option<Error>,
    /// The hashes of the pages and positions that have been read.
    seen: HashSet<u64>,
    page_count: PageCount,
}

impl Pager {
    pub fn new(list: ListKind) -> Self {
        Self {
            list,
            offset: 0,
            cursor: None,
            is_finished: false,
            why_incomplete: None,
            seen: HashSet::new(),
            page_count: PageCount::default(),
        }
    }

    pub fn has_more(&self) -> bool {
        !self.is_finished
    }

    /// Remembers a page or a position. Returns whether it was seen before, which means that paging
    /// is in a loop.
    pub fn record_and_check_repeat(&mut self, page_or_position: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        page_or_position.hash(&mut hasher);

        !self.seen.insert(hasher.finish())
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
