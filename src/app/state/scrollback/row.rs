//! One row of the scrollback, and the id that orders it.

use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{
    change::AgentChange,
    event::{Event, Gap},
    ids::AgentId,
};

/// An estimate of the memory that a row takes besides its text and its own size.
const OVERHEAD_BYTES: usize = 32;

/// Identifies a row and orders it among the others. Unlike an index, it stays the same when other
/// rows are added or dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    /// Milliseconds since 1970: when a live event arrived, or when an earlier event happened.
    pub(super) millisecond: i64,
    /// Orders the rows that have the same millisecond.
    pub(super) serial: u64,
}

impl RowId {
    pub fn time(self) -> Timestamp {
        Timestamp::from_millisecond(self.millisecond).unwrap_or_default()
    }

    /// An id that no row of this millisecond comes before.
    pub(super) fn first_of(millisecond: i64) -> Self {
        Self {
            millisecond,
            serial: 0,
        }
    }
}

/// What a row holds: an event, or a marker between events.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Event(Event),
    /// Somebody changed the agent at this time.
    Change(Arc<AgentChange>),
    /// The last run of the console ended here.
    LeftOff,
    /// Events that have not been loaded belong here.
    Gap(Gap),
    /// The agent's numbering started again here.
    Restarted,
}

/// An event or a marker of one agent.
#[derive(Clone, Debug)]
pub struct Row {
    pub id: RowId,
    pub agent: AgentId,
    pub content: Content,
    /// The row passes the filter. This is stored so that drawing never has to run the filter.
    pub(super) is_shown: bool,
}

impl Row {
    pub fn event(&self) -> Option<&Event> {
        match &self.content {
            Content::Event(event) => Some(event),
            _ => None,
        }
    }

    pub fn change(&self) -> Option<&Arc<AgentChange>> {
        match &self.content {
            Content::Change(change) => Some(change),
            _ => None,
        }
    }

    /// The time to show for an event that has no time of its own.
    pub fn arrived_at(&self) -> Timestamp {
        self.id.time()
    }

    pub(super) fn is_gap(&self) -> bool {
        matches!(self.content, Content::Gap(_))
    }
}

/// About how much memory the row of this event takes.
pub(super) fn bytes_in_memory(event: &Event) -> usize {
    size_of::<Row>() + OVERHEAD_BYTES + event.raw.size()
}
