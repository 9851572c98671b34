//! What the scrollback knows about each agent, apart from that agent's rows.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Edge, RowId, activity::Activity, rate::RateCounter};
use crate::{
    config::{Connection, Dialect},
    model::event::{Cursor, Event, EventRecord, Gap, Severity},
    workflows::filter::{FieldCheck, FilterQuery, Searched},
};

/// One agent as a source of events.
pub struct EventSource {
    pub name: String,
    pub dialect: Arc<Dialect>,
    /// The filter's query, with this agent's names for the fields.
    pub query: FilterQuery,
    /// The highest event number that has been received.
    pub last_number: Option<u64>,
    pub last_event: LastEvent,
    /// Earlier events that have not been loaded.
    pub gap: Option<Gap>,
    pub rate: RateCounter,

    /// Where the loaded events begin, if there are older ones. Its number is 0 if they cannot be
    /// asked for.
    pub older: Option<Edge>,
    /// Where the loaded events end. Only a view in the past has this edge.
    pub newer: Option<Edge>,
    /// The history ended at the newer edge when it was read.
    pub has_reached_end: bool,
    last_serial_before_restart: u64,
    pub activity: Activity,
}

/// What is known of the event with the highest number.
pub enum LastEvent {
    Unknown,
    /// The event itself. Its fingerprint takes a full parse, so it is computed only when needed.
    Received(Event),
    /// Only the fingerprint that an earlier run of the console stored.
    Fingerprint(u32),
}

impl EventSource {
    pub fn new(agent: &Connection) -> Self {
        Self::named(agent.name.clone(), agent.dialect.current())
    }

    /// The same agent, as a source that has brought nothing yet.
    pub fn without_events(&self) -> Self {
        Self::named(self.name.clone(), self.dialect.clone())
    }

    fn named(name: String, dialect: Arc<Dialect>) -> Self {
        Self {
            name,
            dialect,
            query: FilterQuery::default(),
            last_number: None,
            last_event: LastEvent::Unknown,
            gap: None,
            rate: RateCounter::default(),
            older: None,
            newer: None,
            has_reached_end: false,
            last_serial_before_restart: 0,
            activity: Activity::default(),
        }
    }

    /// Notes the highest number among the records, if it is higher than any before.
    pub fn advance_past(&mut self, records: &[EventRecord]) {
        let Some(last) = records.iter().max_by_key(|record| record.sequence()) else {
            return;
        };
        if last.sequence() <= self.last_number {
            return;
        }

        self.last_number = last.sequence();
        self.last_event = match last.event() {
            Some(event) => LastEvent::Received(event.clone()),
            None => LastEvent::Unknown,
        };
    }

    /// Counts the events that follow the number `after`, by their own times.
    pub fn record_history(&mut self, records: &[EventRecord], after: u64, now: Timestamp) {
        let mut first_time = None;

        for event in records.iter().filter_map(EventRecord::event) {
            let Some(time) = event.details(&self.dialect).time else {
                continue;
            };

            let is_error = event.severity == Severity::Error;
            self.activity.record(time.min(now), is_error.into());
            first_time.get_or_insert(time);
        }

        if after > 0 {
            self.activity.read_since = first_time;
        }
    }

    /// How far the events have been read, or `None` if reading has not begun.
    pub fn cursor(&self, instance_id: String) -> Option<Cursor> {
        let sequence = self.last_number?;
        let fingerprint = match &self.last_event {
            LastEvent::Unknown => None,
            LastEvent::Received(event) => Some(event.fingerprint(&self.dialect)),
            LastEvent::Fingerprint(fingerprint) => Some(*fingerprint),
        };

        Some(Cursor {
            instance_id,
            sequence,
            fingerprint,
            gap: self.gap,
        })
    }

    /// Lets the check see which of the filter's fields the event has.
    pub fn show_to_check(&self, event: &Event, check: &mut FieldCheck) {
        if !check.is_settled() {
            let labels = event.labels(&self.name);
            check.observe(&self.query, Searched::new(&event.raw, &labels));
        }
    }

    /// Moves the older edge past an event that has been dropped.
    pub fn on_oldest_dropped(&mut self, event: &Event, id: RowId) {
        let is_numbered_anew = id.serial > self.last_serial_before_restart;
        let number = match event.sequence {
            Some(number) if is_numbered_anew => number,
            _ => 0,
        };

        // A pinned row, or one above a gap, is dropped from beyond the edge.
        let edge = self.older.get_or_insert(Edge {
            number,
            millisecond: id.millisecond,
        });
        edge.number = edge.number.max(number);
        edge.millisecond = edge.millisecond.max(id.millisecond);
    }

    /// After a restart, the numbers of the rows up to this serial mean other events. Nothing may be
    /// loaded by them.
    pub fn forget_numbers(&mut self, last_serial: u64) {
        self.last_serial_before_restart = last_serial;
        self.has_reached_end = true;

        if let Some(edge) = &mut self.older {
            edge.number = 0;
        }
        if let Some(edge) = &mut self.newer {
            edge.number = u64::MAX;
        }
    }
}
