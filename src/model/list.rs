//! Lists that are read one page at a time.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use crate::error::Error;

/// How many records one request asks for.
pub const PAGE_SIZE: usize = 100;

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
    /// The changes to the settings that were read under this instance id.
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

    /// Ends the list early, with the reason why it may be incomplete.
    pub fn give_up(&mut self, reason: Error) {
        self.why_incomplete = Some(reason);
        self.is_finished = true;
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
