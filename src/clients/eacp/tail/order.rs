//! Passes each event once: drops what a reconnection repeats, and notices when the numbering starts again.

use std::{collections::VecDeque, sync::Arc};

use jiff::Timestamp;

use crate::{config::Dialect, model::event::EventRecord};

const REMEMBERED: usize = 256;
const DOUBTS_HELD: usize = 1000;

pub struct Deduplicator {
    dialect: Arc<Dialect>,
    /// The highest number passed.
    pub cursor: Option<u64>,
    /// The number and fingerprint of the last event of an earlier run.
    pub anchor: Option<(u64, u32)>,
    /// The first records of this numbering and the latest ones, to compare a number that comes again with.
    earliest: Vec<EventRecord>,
    latest: VecDeque<EventRecord>,
    /// Low numbers that nothing can be compared with. A replay runs on to the cursor; a new numbering does not.
    doubtful: VecDeque<EventRecord>,
    /// Set when the numbering started again, until it is taken.
    pub restarted: bool,
}

/// What a record is whose number is not above the cursor.
#[derive(Debug, PartialEq)]
pub enum Judgement {
    Repeat,
    /// It was overtaken by a higher number.
    Late,
    Renumbered,
    Doubtful,
}

impl Deduplicator {
    pub fn new(dialect: &Arc<Dialect>) -> Self {
        let (earliest, latest, doubtful) = Default::default();
        Self {
            dialect: dialect.clone(),
            cursor: None,
            anchor: None,
            earliest,
            latest,
            doubtful,
            restarted: false,
        }
    }

    /// Returns those of `records` that are to be shown.
    pub fn admit(&mut self, records: Vec<EventRecord>) -> Vec<EventRecord> {
        let follows = |cursor: Option<u64>, record: &EventRecord| {
            record
                .sequence()
                .filter(|own| Some(*own) > cursor)
                .map(Some)
        };
        // Nearly always a batch simply goes on from the cursor, and only its ends need remembering.
        if let Some(cursor) = records
            .iter()
            .try_fold(self.cursor, follows)
            .filter(|_| !records.is_empty())
        {
            self.earliest.extend(
                records
                    .iter()
                    .take(REMEMBERED - self.earliest.len())
                    .cloned(),
            );
            self.latest.extend(
                records[records.len().saturating_sub(REMEMBERED)..]
                    .iter()
                    .cloned(),
            );
            self.latest
                .drain(..self.latest.len().saturating_sub(REMEMBERED));
            self.doubtful.clear();
            self.cursor = cursor;
            return records;
        }
        let mut passed = Vec::new();
        records
            .into_iter()
            .for_each(|record| self.admit_one(record, &mut passed));
        passed
    }

    fn admit_one(&mut self, record: EventRecord, passed: &mut Vec<EventRecord>) {
        // A cursor of 0 with nothing passed is the start, and some agents count from 0.
        let cursor = self
            .cursor
            .filter(|cursor| *cursor > 0 || !self.latest.is_empty());
        let is_low = record
            .sequence()
            .zip(cursor)
            .is_some_and(|(own, cursor)| own <= cursor);
        match is_low.then(|| self.judge(&record)) {
            None | Some(Judgement::Late) => {
                self.doubtful.clear();
                self.cursor = self.cursor.max(record.sequence());
                self.earliest
                    .extend((self.earliest.len() < REMEMBERED).then(|| record.clone()));
                self.latest
                    .drain(..self.latest.len().saturating_sub(REMEMBERED - 1));
                self.latest.push_back(record.clone());
                passed.push(record);
            }
            Some(Judgement::Repeat) => self.doubtful.clear(),
            Some(Judgement::Renumbered) => {
                self.doubtful.push_back(record);
                passed.extend(self.settle_doubts());
            }
            Some(Judgement::Doubtful) => {
                self.doubtful
                    .drain(..self.doubtful.len().saturating_sub(DOUBTS_HELD));
                self.doubtful.push_back(record);
            }
        }
    }

    /// The newest number whose event can be compared. One that was dropped left nothing to compare.
    pub fn comparable(&self) -> Option<u64> {
        self.latest
            .iter()
            .filter(|known| known.event().is_some())
            .filter_map(EventRecord::sequence)
            .max()
            .or(self.cursor)
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubtful.is_empty()
    }

    /// The doubtful events never reached the cursor, so they are a new numbering.
    pub fn settle_doubts(&mut self) -> Vec<EventRecord> {
        let doubtful = std::mem::take(&mut self.doubtful);
        self.restart();
        self.admit(doubtful.into())
    }

    /// What a cut left undecided will be sent again or not at all.
    pub fn drop_doubts(&mut self) {
        self.doubtful.clear();
    }

    pub fn restart(&mut self) {
        *self = Self {
            restarted: true,
            cursor: Some(0),
            ..Self::new(&self.dialect)
        };
    }

    pub fn judge(&self, record: &EventRecord) -> Judgement {
        let number = record.sequence();
        let fingerprint =
            |record: &EventRecord| record.event().map(|event| event.fingerprint(&self.dialect));
        let known = self
            .latest
            .iter()
            .chain(&self.earliest)
            .find(|known| known.sequence() == number);
        let anchored = self
            .anchor
            .filter(|(own, _)| Some(*own) == number)
            .map(|(_, fingerprint)| Some(fingerprint));
        match known.map(fingerprint).or(anchored) {
            Some(known)
                if known
                    .zip(fingerprint(record))
                    .is_some_and(|(known, own)| known != own) =>
            {
                return Judgement::Renumbered;
            }
            Some(_) => return Judgement::Repeat,
            None if number == self.cursor => return Judgement::Repeat,
            None if self
                .latest
                .iter()
                .find_map(EventRecord::sequence)
                .is_some_and(|oldest| Some(oldest) < number) =>
            {
                return Judgement::Late;
            }
            None => {}
        }
        let second = |record: &EventRecord| {
            record
                .event()?
                .details(&self.dialect)
                .time
                .map(Timestamp::as_second)
        };
        match self
            .latest
            .iter()
            .rfind(|known| known.event().is_some())
            .and_then(second)
            .zip(second(record))
        {
            Some((newest, own)) if own > newest => Judgement::Renumbered,
            Some((newest, own)) if own < newest => Judgement::Repeat,
            _ => Judgement::Doubtful,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::eacp::events::Reader;

    fn feed(
        order: &mut Deduplicator,
        numbers: impl IntoIterator<Item = u64>,
        more: &str,
    ) -> Vec<u64> {
        let reader = Reader::new(&order.dialect);
        let record = |n| {
            reader.read(
                &*format!(r#"{{"seq": {n}, "masked": true, {more}}}"#),
                None,
                None,
            )
        };
        order
            .admit(numbers.into_iter().filter_map(record).collect())
            .iter()
            .filter_map(EventRecord::sequence)
            .collect()
    }

    fn after(numbers: impl IntoIterator<Item = u64>, more: &str) -> Deduplicator {
        let mut order = Deduplicator::new(&Arc::new(Dialect::standard()));
        feed(&mut order, numbers, more);
        order
    }

    #[test]
    fn a_replay_of_any_length_is_dropped() {
        let mut order = after(500..=1900, r#""message": "a""#);
        assert_eq!(
            feed(&mut order, 1..=1902, r#""message": "a""#),
            [1901, 1902]
        );
        assert!(!order.restarted && !order.has_doubts());
    }

    #[test]
    fn an_event_that_was_overtaken_is_passed_once() {
        let mut order = after([4, 6], r#""timestamp": 1000"#);
        assert_eq!(feed(&mut order, [5, 5, 7], r#""timestamp": 2000"#), [5, 7]);
        assert!(!order.restarted);
    }

    #[test]
    fn another_event_under_a_known_number_is_a_new_numbering() {
        let mut order = after(1..=900, r#""message": "a""#);
        assert_eq!(feed(&mut order, 1..=2, r#""message": "b""#), [1, 2]);
        assert!(order.restarted);
    }

    #[test]
    fn so_is_another_event_under_the_number_at_which_an_earlier_run_ended() {
        let mut order = Deduplicator {
            cursor: Some(3),
            anchor: Some((3, 0)),
            ..after([], "")
        };
        assert_eq!(feed(&mut order, 1..=4, r#""message": "b""#), [1, 2, 3, 4]);
    }

    #[test]
    fn a_later_time_under_a_low_number_is_a_new_numbering() {
        let mut order = after(500..=900, r#""timestamp": 1000"#);
        assert_eq!(feed(&mut order, 1..=2, r#""timestamp": 2000"#), [1, 2]);
    }

    #[test]
    fn low_numbers_that_never_reach_the_cursor_are_passed_in_the_end() {
        let mut order = after(500..=900, r#""message": "a""#);
        assert!(feed(&mut order, 1..=3, r#""message": "b""#).is_empty());
        assert_eq!((order.settle_doubts().len(), order.cursor), (3, Some(3)));
    }
}
