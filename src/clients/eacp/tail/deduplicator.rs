//! Lets each event through once.
//!
//! An event whose number is above the cursor is new. An event with a lower number is usually a
//! repeat after a reconnection, but it may also be late, or belong to a numbering that has started
//! again.

use std::{cmp::Ordering, collections::VecDeque, sync::Arc};

use jiff::Timestamp;

use crate::{
    config::Dialect,
    model::event::{Cursor, EventRecord},
};

/// How many of the earliest records are remembered, and how many of the latest.
const REMEMBERED_RECORDS: usize = 256;
/// About how many undecided records are held. Older ones are dropped.
const MOST_UNDECIDED: usize = 1000;

/// Drops repeated events, and notices when an agent's numbering starts again.
pub struct Deduplicator {
    dialect: Arc<Dialect>,
    /// The highest number that has been let through.
    pub cursor: Option<u64>,
    /// The last event that an earlier run of the console read.
    last_of_earlier_run: Option<KnownEvent>,
    /// The first and the last records that were let through. When one of their numbers comes
    /// again, the two events are compared.
    earliest: Vec<EventRecord>,
    latest: VecDeque<EventRecord>,
    /// Records with low numbers that nothing can be compared with. They are held until it is clear
    /// what they are: a replay continues up to the cursor, and a new numbering does not.
    undecided: VecDeque<EventRecord>,
    /// Set when the numbering starts again. The owner clears it when it reports the restart.
    pub has_unreported_restart: bool,
}

/// An event of which only the number and the fingerprint are known.
struct KnownEvent {
    sequence: u64,
    fingerprint: u32,
}

/// Why a record has a number that is not above the cursor.
#[derive(Debug, PartialEq)]
pub enum LowNumber {
    /// The record has been let through before.
    Repeat,
    /// The record is new, but a higher number overtook it.
    Late,
    /// The record belongs to a numbering that has started again.
    Renumbered,
    /// It is not yet possible to tell.
    Undecided,
}

// Letting records through.
impl Deduplicator {
    pub fn new(dialect: &Arc<Dialect>) -> Self {
        Self {
            dialect: dialect.clone(),
            cursor: None,
            last_of_earlier_run: None,
            earliest: Vec::new(),
            latest: VecDeque::new(),
            undecided: VecDeque::new(),
            has_unreported_restart: false,
        }
    }

    /// Continues from where an earlier run of the console ended, if there was one.
    pub fn resume_from(&mut self, left_off: Option<&Cursor>) {
        self.cursor = left_off.map(|cursor| cursor.sequence);
        self.last_of_earlier_run = left_off.and_then(|cursor| {
            Some(KnownEvent {
                sequence: cursor.sequence,
                fingerprint: cursor.fingerprint?,
            })
        });
    }

    /// Returns those of the records that have not been let through before.
    pub fn keep_new(&mut self, records: Vec<EventRecord>) -> Vec<EventRecord> {
        // Nearly every batch simply continues from the cursor. Such a batch is returned as it is,
        // and only the records at its ends are cloned.
        if self.continues_from_cursor(&records) {
            self.remember(&records);
            return records;
        }

        let mut new_records = Vec::new();
        for record in records {
            self.keep_if_new(record, &mut new_records);
        }

        new_records
    }

    /// Whether there are records, and their numbers rise steadily from the cursor.
    fn continues_from_cursor(&self, records: &[EventRecord]) -> bool {
        let mut previous = self.cursor;

        for record in records {
            // A record with no number fails this too, because `None` is the lowest `Option`.
            if record.sequence() <= previous {
                return false;
            }
            previous = record.sequence();
        }

        !records.is_empty()
    }

    fn keep_if_new(&mut self, record: EventRecord, new_records: &mut Vec<EventRecord>) {
        let low_number = if self.has_low_number(&record) {
            Some(self.classify(&record))
        } else {
            None
        };

        match low_number {
            None | Some(LowNumber::Late) => {
                self.remember(std::slice::from_ref(&record));
                new_records.push(record);
            }
            Some(LowNumber::Repeat) => self.discard_undecided(),
            Some(LowNumber::Renumbered) => {
                self.undecided.push_back(record);
                new_records.extend(self.restart_with_undecided());
            }
            Some(LowNumber::Undecided) => {
                keep_last(&mut self.undecided, MOST_UNDECIDED);
                self.undecided.push_back(record);
            }
        }
    }

    fn has_low_number(&self, record: &EventRecord) -> bool {
        // A cursor of 0 before any record means the very start, and some agents count from 0.
        let is_at_start = self.cursor == Some(0) && self.latest.is_empty();

        !is_at_start && record.sequence().is_some() && record.sequence() <= self.cursor
    }

    /// Notes that these records, which are in order, have been let through.
    fn remember(&mut self, records: &[EventRecord]) {
        let room = REMEMBERED_RECORDS - self.earliest.len();
        self.earliest.extend(records.iter().take(room).cloned());

        let last_records = &records[records.len().saturating_sub(REMEMBERED_RECORDS)..];
        keep_last(&mut self.latest, REMEMBERED_RECORDS - last_records.len());
        self.latest.extend(last_records.iter().cloned());

        let last_number = records.last().and_then(EventRecord::sequence);
        self.cursor = self.cursor.max(last_number);

        // The numbering has continued, so the undecided records were a replay.
        self.discard_undecided();
    }

    pub fn has_undecided(&self) -> bool {
        !self.undecided.is_empty()
    }

    pub fn discard_undecided(&mut self) {
        self.undecided.clear();
    }

    /// Takes the undecided records to be the start of a new numbering, and lets them through.
    pub fn restart_with_undecided(&mut self) -> Vec<EventRecord> {
        let undecided = std::mem::take(&mut self.undecided);
        self.restart();

        self.keep_new(undecided.into())
    }

    /// Forgets the old numbering.
    pub fn restart(&mut self) {
        *self = Self {
            has_unreported_restart: true,
            cursor: Some(0),
            ..Self::new(&self.dialect)
        };
    }
}

// Comparing a record with those that were let through.
impl Deduplicator {
    /// The highest number whose event can be compared, or else the cursor. A withheld or malformed
    /// event leaves nothing to compare.
    pub fn newest_comparable_number(&self) -> Option<u64> {
        self.latest
            .iter()
            .filter_map(EventRecord::event)
            .filter_map(|event| event.sequence)
            .max()
            .or(self.cursor)
    }

    /// Explains a record whose number is not above the cursor.
    pub fn classify(&self, record: &EventRecord) -> LowNumber {
        let number = record.sequence();

        let mut remembered = self.latest.iter().chain(&self.earliest);
        if let Some(known) = remembered.find(|known| known.sequence() == number) {
            return self.classify_by_fingerprint(record, self.fingerprint(known));
        }
        if let Some(known) = &self.last_of_earlier_run
            && Some(known.sequence) == number
        {
            return self.classify_by_stored_fingerprint(record, known.fingerprint);
        }
        if number == self.cursor {
            return LowNumber::Repeat;
        }

        // If a number lies among the latest ones and is not one of them, it has not come before.
        let oldest_of_latest = self.latest.iter().find_map(EventRecord::sequence);
        if oldest_of_latest.is_some() && oldest_of_latest < number {
            return LowNumber::Late;
        }

        self.classify_by_time(record)
    }

    /// A number that has come before is a repeat, unless the two events are known to differ.
    fn classify_by_fingerprint(&self, record: &EventRecord, known: Option<u32>) -> LowNumber {
        match (self.fingerprint(record), known) {
            (Some(fingerprint), Some(known)) if fingerprint != known => LowNumber::Renumbered,
            _ => LowNumber::Repeat,
        }
    }

    fn classify_by_stored_fingerprint(&self, record: &EventRecord, stored: u32) -> LowNumber {
        match record.event() {
            Some(event) if !event.has_stored_fingerprint(stored, &self.dialect) => {
                LowNumber::Renumbered
            }
            _ => LowNumber::Repeat,
        }
    }

    /// A repeat is older than the newest event. A record of a new numbering is younger.
    fn classify_by_time(&self, record: &EventRecord) -> LowNumber {
        let newest = self.latest.iter().rfind(|known| known.event().is_some());
        let Some(newest_time) = newest.and_then(|newest| self.time_in_seconds(newest)) else {
            return LowNumber::Undecided;
        };
        let Some(record_time) = self.time_in_seconds(record) else {
            return LowNumber::Undecided;
        };

        match record_time.cmp(&newest_time) {
            Ordering::Less => LowNumber::Repeat,
            Ordering::Equal => LowNumber::Undecided,
            Ordering::Greater => LowNumber::Renumbered,
        }
    }

    fn fingerprint(&self, record: &EventRecord) -> Option<u32> {
        record.event().map(|event| event.fingerprint(&self.dialect))
    }

    fn time_in_seconds(&self, record: &EventRecord) -> Option<i64> {
        let details = record.event()?.details(&self.dialect);

        details.time.map(Timestamp::as_second)
    }
}

/// Drops records from the front until at most `count` are left.
fn keep_last(records: &mut VecDeque<EventRecord>, count: usize) {
    let excess = records.len().saturating_sub(count);

    records.drain(..excess);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::eacp::events::EventReader;

    const MESSAGE: &str = r#""message": "a""#;
    const OTHER_MESSAGE: &str = r#""message": "b""#;
    const TIME: &str = r#""timestamp": 1798190200"#;
    const LATER_TIME: &str = r#""timestamp": 1798191200"#;

    /// Offers events that all have this JSON field, and returns the numbers that get through.
    fn offer(
        deduplicator: &mut Deduplicator,
        numbers: impl IntoIterator<Item = u64>,
        field: &str,
    ) -> Vec<u64> {
        let reader = EventReader::new(&deduplicator.dialect);
        let records = numbers.into_iter().filter_map(|number| {
            let json = format!(r#"{{"seq": {number}, "masked": true, {field}}}"#);
            reader.read(json.as_str(), None, None)
        });

        let new_records = deduplicator.keep_new(records.collect());

        new_records
            .iter()
            .filter_map(EventRecord::sequence)
            .collect()
    }

    fn new_deduplicator() -> Deduplicator {
        Deduplicator::new(&Arc::new(Dialect::standard()))
    }

    fn having_seen(numbers: impl IntoIterator<Item = u64>, field: &str) -> Deduplicator {
        let mut deduplicator = new_deduplicator();
        offer(&mut deduplicator, numbers, field);

        deduplicator
    }

    #[test]
    fn a_replay_of_any_length_is_dropped() {
        let mut deduplicator = having_seen(500..=1900, MESSAGE);

        assert_eq!(offer(&mut deduplicator, 1..=1902, MESSAGE), [1901, 1902]);
        assert!(!deduplicator.has_unreported_restart);
        assert!(!deduplicator.has_undecided());
    }

    #[test]
    fn an_event_that_was_overtaken_gets_through_once() {
        let mut deduplicator = having_seen([4, 6], TIME);

        assert_eq!(offer(&mut deduplicator, [5, 5, 7], LATER_TIME), [5, 7]);
        assert!(!deduplicator.has_unreported_restart);
    }

    #[test]
    fn another_event_under_a_known_number_is_a_new_numbering() {
        let mut deduplicator = having_seen(1..=900, MESSAGE);

        assert_eq!(offer(&mut deduplicator, 1..=2, OTHER_MESSAGE), [1, 2]);
        assert!(deduplicator.has_unreported_restart);
    }

    #[test]
    fn another_event_under_the_last_number_of_an_earlier_run_is_a_new_numbering() {
        let mut deduplicator = new_deduplicator();
        deduplicator.resume_from(Some(&Cursor {
            sequence: 3,
            fingerprint: Some(0),
            ..Cursor::default()
        }));

        assert_eq!(offer(&mut deduplicator, 1..=4, MESSAGE), [1, 2, 3, 4]);
    }

    #[test]
    fn a_later_time_under_a_low_number_is_a_new_numbering() {
        let mut deduplicator = having_seen(500..=900, TIME);

        assert_eq!(offer(&mut deduplicator, 1..=2, LATER_TIME), [1, 2]);
    }

    #[test]
    fn low_numbers_that_never_reach_the_cursor_get_through_in_the_end() {
        let mut deduplicator = having_seen(500..=900, MESSAGE);
        assert!(offer(&mut deduplicator, 1..=3, OTHER_MESSAGE).is_empty());

        let records = deduplicator.restart_with_undecided();

        assert_eq!(records.len(), 3);
        assert_eq!(deduplicator.cursor, Some(3));
    }
}
