//! Reads the times of events without parsing the rest of them.

use jiff::Timestamp;

use crate::{
    clients::eacp::{extractor::FieldExtractor, raw},
    config::Dialect,
    model::event::{Event, EventRecord},
    time,
};

/// A record and its place in time.
#[derive(Clone, Debug)]
pub struct TimedRecord {
    pub record: EventRecord,
    /// The record's own time, or else that of a neighbour. `None` if no neighbour had one either.
    pub time: Option<Timestamp>,
}

/// Reads the times of one agent's events.
pub struct TimeReader {
    extractor: Box<FieldExtractor<1>>,
    /// The time of the last record that was placed.
    previous: Option<Timestamp>,
}

impl TimeReader {
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            extractor: Box::new(FieldExtractor::new([&dialect.events.time])),
            previous: None,
        }
    }

    /// The event's own time.
    pub fn time_of(&self, event: &Event) -> Option<Timestamp> {
        let [value] = self.extractor.extract(&event.raw)?.values;

        time::parse_str(&raw::as_text(value?))
    }

    /// The times of those records that have one.
    pub(super) fn times_of<'a>(
        &'a self,
        records: &'a [EventRecord],
    ) -> impl Iterator<Item = Timestamp> + 'a {
        let events = records.iter().filter_map(EventRecord::event);

        events.filter_map(|event| self.time_of(event))
    }

    /// Gives each record a time. Each call must continue where the last one ended.
    pub fn place(&mut self, records: Vec<EventRecord>) -> Vec<TimedRecord> {
        if self.previous.is_none() {
            let first_time = self.times_of(&records).next();
            self.previous = first_time;
        }

        let mut placed = Vec::with_capacity(records.len());
        for record in records {
            let own_time = record.event().and_then(|event| self.time_of(event));
            self.previous = own_time.or(self.previous);

            placed.push(TimedRecord {
                record,
                time: self.previous,
            });
        }
        placed
    }
}

/// The middle value. A few wrong times, or one jump in the numbers, do not move it.
pub(super) fn median<T: Copy + Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.collect();
    values.sort_unstable();

    values.get(values.len() / 2).copied()
}
