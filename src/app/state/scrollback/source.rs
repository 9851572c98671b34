//! What the scrollback knows about each agent, apart from that agent's rows.

use std::sync::Arc;

use jiff::Timestamp;

use super::{activity::Activity, rate::RateCounter};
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
        Self {
            name: agent.name.clone(),
            dialect: agent.dialect.current(),
            query: FilterQuery::default(),
            last_number: None,
            last_event: LastEvent::Unknown,
            gap: None,
            rate: RateCounter::default(),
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

    /// Whether the event belongs to the case. `id_digest` is `text::digest` of the case's id.
    pub fn is_about_case(&self, event: &Event, id: &str, id_digest: u32) -> bool {
        // The digest rules out nearly every event without a parse. Two ids may share a digest.
        event.case_digest == Some(id_digest)
            && event.details(&self.dialect).case_id.as_deref() == Some(id)
    }

    pub fn is_about_job(&self, event: &Event, id: &str) -> bool {
        // A search of the text rules out most events without a parse. An escape may hide the id.
        let may_contain_id = event.raw.contains(id) || event.raw.contains('\\');

        may_contain_id && event.details(&self.dialect).job_id.as_deref() == Some(id)
    }
}
