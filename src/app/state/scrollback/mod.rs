//! The events in memory: those of all agents in one list, limited in number and in size.
//!
//! This file adds live events, drops the oldest ones and finds rows. `history` adds earlier events,
//! `edges` adds more as the operator scrolls, `past` leaves the live end, and `filtering` decides
//! which rows are shown.

mod activity;
mod changes;
mod edges;
mod filtering;
mod history;
mod past;
mod rate;
mod row;
mod source;

use std::{collections::VecDeque, ops::RangeInclusive};

use jiff::Timestamp;

use self::{
    activity::Activity,
    past::Usage,
    row::bytes_in_memory,
    source::{EventSource, LastEvent},
};
pub use self::{
    edges::{Edge, HeldSpan},
    filtering::EventFilter,
    rate::{BUCKET_COUNT, BUCKET_SECONDS, Bucket},
    row::{Content, Row, RowId},
};
use crate::{
    config::{Config, Connection},
    model::{
        event::{Cursor, EventRecord, Severity},
        ids::{AgentId, ByAgent},
    },
    workflows::filter::FieldCheck,
};

const BYTES_PER_MB: usize = 1 << 20;
/// The buffer of rows grows by at least this many at a time.
const ROWS_PER_GROWTH: usize = 1024;
/// The most rows that pinning can save from being dropped.
const MOST_PINNED_ROWS: usize = 1000;
/// The millisecond of a marker that belongs above every event.
const BEFORE_ALL_EVENTS: i64 = 0;
/// Serials count up from here for later rows, and down for earlier ones.
const MIDDLE_SERIAL: u64 = 1 << 48;

/// The recent events of all agents, oldest first.
pub struct Scrollback {
    /// The rows are sorted by id, so that one can be found by binary search.
    rows: VecDeque<Row>,
    /// The serial in the id of the row that was added last.
    last_serial: u64,
    /// The lowest serial that an event has.
    first_serial: u64,
    sources: ByAgent<EventSource>,
    /// The live events, while these rows are from the past.
    live: Option<Box<Self>>,

    filter: EventFilter,
    field_check: FieldCheck,
    /// The filter has not yet been applied to this row and the rows before it.
    unfiltered_up_to: Option<RowId>,
    /// The operator is reading the shown rows in this range, so they are not dropped.
    pub pinned: Option<RangeInclusive<RowId>>,
    /// The selected row. In the past, the rows that are farthest from it are dropped first.
    pub reading_at: Option<RowId>,
    last_dropped: Option<RowId>,

    counts: EventCounts,
    limit: Usage,
    /// The part of the limits that is left to the other scrollback, while there are two.
    used_elsewhere: Usage,
}

/// Running totals of the events, so that no frame has to count the rows. Markers do not count.
#[derive(Clone, Copy, Default)]
pub struct EventCounts {
    pub in_memory: usize,
    /// About how much memory those events take.
    bytes: usize,
    /// The events in memory that pass the filter.
    pub shown: usize,
    /// The events that were dropped to stay within the limits.
    pub scrolled_out: u64,
    /// The live events since the start that passed the filter when they arrived.
    pub shown_on_arrival: u64,
}

// Reading.
impl Scrollback {
    pub fn new(config: &Config) -> Self {
        let sources = config.agents.iter().map(EventSource::new).collect();
        let limit = Usage {
            events: config.events.scrollback.max(1),
            bytes: config.events.scrollback_mb.saturating_mul(BYTES_PER_MB),
        };

        Self::empty(sources, limit)
    }

    fn empty(sources: ByAgent<EventSource>, limit: Usage) -> Self {
        Self {
            rows: VecDeque::new(),
            last_serial: MIDDLE_SERIAL,
            first_serial: MIDDLE_SERIAL,
            live: None,
            sources,
            filter: EventFilter::default(),
            field_check: FieldCheck::default(),
            unfiltered_up_to: None,
            pinned: None,
            reading_at: None,
            last_dropped: None,
            used_elsewhere: Usage::default(),
            counts: EventCounts::default(),
            limit,
        }
    }

    /// Every row, including those that the filter hides.
    pub fn rows(&self) -> &VecDeque<Row> {
        &self.rows
    }

    pub fn counts(&self) -> EventCounts {
        self.counts
    }

    /// The id of the newest row, even if the filter hides that row.
    pub fn newest_id(&self) -> Option<RowId> {
        self.rows.back().map(|row| row.id)
    }

    /// The rows that pass the filter, oldest first.
    pub fn shown_rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.iter().filter(|row| row.is_shown)
    }

    /// The row with this id, if it is still in memory and passes the filter.
    pub fn shown_row(&self, id: RowId) -> Option<&Row> {
        self.get(id).filter(|row| row.is_shown)
    }

    /// The shown rows from this id to the newest. The row with the id is included.
    pub fn shown_forwards_from(&self, id: RowId) -> impl Iterator<Item = &Row> {
        let start = self.position(id);

        self.rows.range(start..).filter(|row| row.is_shown)
    }

    /// The shown rows from this id back to the oldest. The row with the id is included.
    pub fn shown_backwards_from(&self, id: RowId) -> impl Iterator<Item = &Row> {
        let end = self.rows.partition_point(|row| row.id <= id);

        self.rows.range(..end).rev().filter(|row| row.is_shown)
    }

    /// How far an agent's events have been read, to be stored for the next run.
    pub fn cursor(&self, agent: AgentId, instance_id: String) -> Option<Cursor> {
        self.live().sources[agent].cursor(instance_id)
    }

    pub fn activity(&self, agent: AgentId) -> &Activity {
        &self.live().sources[agent].activity
    }

    /// Whether any agent that the filter includes has events that are not loaded.
    pub fn has_gap(&self) -> bool {
        self.included_sources().any(|source| source.gap.is_some())
    }

    /// How many events the agents that the filter includes have sent lately. The buckets are oldest
    /// first, and the last is the one that `now` is in.
    pub fn rate(&self, now: Timestamp) -> [Bucket; BUCKET_COUNT] {
        let mut totals = [Bucket::default(); BUCKET_COUNT];

        for source in self.included_sources() {
            source.rate.add_to(&mut totals, now);
        }

        totals
    }

    fn included_sources(&self) -> impl Iterator<Item = &EventSource> {
        self.sources
            .with_ids()
            .filter(|(agent, _)| self.filter.includes_agent(*agent))
            .map(|(_, source)| source)
    }

    /// The index of the row with this id, or of the next row if that one is gone.
    fn position(&self, id: RowId) -> usize {
        self.rows.partition_point(|row| row.id < id)
    }

    fn get(&self, id: RowId) -> Option<&Row> {
        self.rows.get(self.position(id)).filter(|row| row.id == id)
    }
}

// Adding and dropping rows.
impl Scrollback {
    /// Adds events that have just arrived.
    ///
    /// Every event of a flood passes through here. The whole batch gets one time and goes at the
    /// end, so no event is parsed and nothing is sorted.
    pub fn add_live(&mut self, agent: AgentId, records: Vec<EventRecord>, now: Timestamp) {
        if let Some(live) = &mut self.live {
            live.add_live(agent, records, now);
            self.trim();
            return;
        }

        let millisecond = self.millisecond_after_all_rows(now);
        self.sources[agent].advance_past(&records);

        let shown_before = self.counts.shown;
        let mut event_count = 0;
        let mut error_count = 0;
        for record in records {
            let EventRecord::Event(event) = record else {
                continue;
            };

            event_count += 1;
            if event.severity == Severity::Error {
                error_count += 1;
            }
            self.push(millisecond, agent, Content::Event(event));
        }
        self.counts.shown_on_arrival += (self.counts.shown - shown_before) as u64;

        let bucket = self.sources[agent].rate.current_bucket(now);
        bucket.events += event_count;
        bucket.errors += error_count;
        if event_count > 0 {
            self.sources[agent].activity.record(now, error_count);
        }

        self.drop_oldest_rows();
    }

    /// Marks that an agent's numbering has started again.
    pub fn add_restart(&mut self, agent: AgentId, now: Timestamp) {
        self.sources[agent].forget_numbers(self.last_serial);
        if let Some(live) = &mut self.live {
            live.add_restart(agent, now);
            return;
        }

        // A restart that is found before any event is read happened between two runs of the
        // console, so it came before all the history that follows.
        let millisecond = match self.sources[agent].last_number {
            Some(_) => self.millisecond_after_all_rows(now),
            None => BEFORE_ALL_EVENTS,
        };

        let source = &mut self.sources[agent];
        source.last_number = Some(0);
        source.last_event = LastEvent::Unknown;

        // A gap is described by the old numbers, which now mean other events.
        source.gap = None;
        self.rows.retain(|row| row.agent != agent || !row.is_gap());

        self.push(millisecond, agent, Content::Restarted);
    }

    /// Makes room for the events of an agent that has been added.
    pub fn add_source(&mut self, connection: &Connection) {
        if let Some(live) = &mut self.live {
            live.add_source(connection);
        }

        let agent = self.sources.push(EventSource::new(connection));

        self.start_afresh(agent, connection);
    }

    /// Removes an agent's rows, before its recent events are read again in a new dialect.
    pub fn start_afresh(&mut self, agent: AgentId, connection: &Connection) {
        if let Some(live) = &mut self.live {
            live.start_afresh(agent, connection);
        }

        let mut source = EventSource::new(connection);
        source.query = self.filter.query.for_events(&source.dialect);
        self.sources[agent] = source;

        for row in std::mem::take(&mut self.rows) {
            if row.agent == agent {
                self.stop_counting(&row);
            } else {
                self.rows.push_back(row);
            }
        }
    }

    /// The time to give a new row so that it sorts last. That is `now`, unless a row is later.
    fn millisecond_after_all_rows(&self, now: Timestamp) -> i64 {
        let earliest_possible = match self.newest_id() {
            None => BEFORE_ALL_EVENTS,
            // Only a gap's row has such a serial. No new row can follow it in the same millisecond.
            Some(id) if id.serial > self.last_serial => id.millisecond + 1,
            Some(id) => id.millisecond,
        };

        earliest_possible.max(now.as_millisecond())
    }

    /// Adds a row at the end. If the row's time is not the latest, the caller must sort the rows.
    fn push(&mut self, millisecond: i64, agent: AgentId, content: Content) {
        self.last_serial += 1;
        let serial = self.last_serial;

        self.push_with_id(
            RowId {
                millisecond,
                serial,
            },
            agent,
            content,
        );
    }

    /// Adds a row that sorts before the other events of its millisecond. The caller must sort.
    fn push_before_others(&mut self, millisecond: i64, agent: AgentId, content: Content) {
        self.first_serial -= 1;
        let serial = self.first_serial;

        self.push_with_id(
            RowId {
                millisecond,
                serial,
            },
            agent,
            content,
        );
    }

    fn sort_rows(&mut self) {
        // The old rows and the new ones are each in order, so this sort only has to merge them.
        self.rows.make_contiguous().sort_by_key(|row| row.id);
    }

    fn push_with_id(&mut self, id: RowId, agent: AgentId, content: Content) {
        let is_shown = self.passes_filter(agent, &content);

        if let Content::Event(event) = &content {
            self.sources[agent].show_to_check(event, &mut self.field_check);
            self.counts.in_memory += 1;
            self.counts.bytes += bytes_in_memory(event);
            if is_shown {
                self.counts.shown += 1;
            }
        }

        // The rows go round their whole buffer, so all of it is resident. It must not double.
        if self.rows.len() == self.rows.capacity() {
            self.rows
                .reserve_exact(ROWS_PER_GROWTH.max(self.rows.len() / 32));
        }

        self.rows.push_back(Row {
            id,
            agent,
            content,
            is_shown,
        });
    }

    /// Drops rows until the events are within both limits. Gaps, pinned rows and the newest row are
    /// never dropped.
    fn drop_oldest_rows(&mut self) {
        // Rows are only ever taken from the front, which is cheap. Those that must stay are put
        // back afterwards.
        let mut staying = Vec::new();

        while self.is_over_limit() && self.rows.len() > 1 {
            let Some(row) = self.rows.pop_front() else {
                break;
            };

            let is_pinned = self.is_pinned(&row) && staying.len() < MOST_PINNED_ROWS;
            if is_pinned || row.is_gap() {
                staying.push(row);
            } else {
                self.count_as_dropped(&row);
            }
        }

        for row in staying.into_iter().rev() {
            self.rows.push_front(row);
        }
    }

    fn is_over_limit(&self) -> bool {
        self.is_over_limit_with(Usage::default())
    }

    fn is_pinned(&self, row: &Row) -> bool {
        let Some(pinned) = &self.pinned else {
            return false;
        };

        row.is_shown && pinned.contains(&row.id)
    }

    fn count_as_dropped(&mut self, row: &Row) {
        if let Some(event) = row.event() {
            self.counts.scrolled_out += 1;
            self.last_dropped = self.last_dropped.max(Some(row.id));
            self.sources[row.agent].on_oldest_dropped(event, row.id);
        }

        self.stop_counting(row);
    }

    fn stop_counting(&mut self, row: &Row) {
        let Some(event) = row.event() else {
            return;
        };

        self.counts.in_memory -= 1;
        self.counts.bytes -= bytes_in_memory(event);
        if row.is_shown {
            self.counts.shown -= 1;
        }
    }
}
