//! Passes each event once: drops what a reconnection repeats, and notices when the numbering starts again.

use std::{collections::VecDeque, sync::Arc};

use crate::{
    clients::eacp::events::{Event, Record},
    config::Dialect,
};

const REMEMBERED: usize = 64;
const DOUBTS_HELD: usize = 1000;

pub struct Order {
    dialect: Arc<Dialect>,
    /// The highest number passed.
    pub cursor: Option<u64>,
    /// The first events of this numbering and the latest ones, to compare a number that comes again with.
    earliest: Vec<Event>,
    latest: VecDeque<Event>,
    /// Low numbers that nothing can be compared with. A replay runs on to the cursor; a new numbering does not.
    doubtful: VecDeque<Record>,
    /// Set when the numbering started again, until it is taken.
    pub restarted: bool,
}

enum Judgement {
    Repeat,
    New,
    Doubtful,
}

impl Order {
    pub fn new(dialect: &Arc<Dialect>, cursor: Option<u64>) -> Self {
        let (earliest, latest, doubtful) = Default::default();
        Self { dialect: dialect.clone(), cursor, earliest, latest, doubtful, restarted: false }
    }

    pub fn admit(&mut self, record: Record, passed: &mut Vec<Record>) {
        // A cursor of 0 with nothing passed is the start, and some agents count from 0.
        let cursor = self.cursor.filter(|cursor| *cursor > 0 || !self.latest.is_empty());
        match record.sequence().zip(cursor).filter(|(own, cursor)| own <= cursor) {
            None => {
                self.doubtful.clear();
                self.pass(record, passed);
            }
            Some((own, cursor)) => match self.judge(&record, own == cursor) {
                Judgement::Repeat => self.doubtful.clear(),
                Judgement::New => {
                    self.doubtful.push_back(record);
                    self.settle_doubts(passed);
                }
                Judgement::Doubtful => {
                    self.doubtful.drain(..self.doubtful.len().saturating_sub(DOUBTS_HELD));
                    self.doubtful.push_back(record);
                }
            },
        }
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubtful.is_empty()
    }

    /// The doubtful events never reached the cursor, so they are a new numbering.
    pub fn settle_doubts(&mut self, passed: &mut Vec<Record>) {
        let doubtful = std::mem::take(&mut self.doubtful);
        self.restart();
        doubtful.into_iter().for_each(|record| self.admit(record, passed));
    }

    /// What a cut left undecided will be sent again or not at all.
    pub fn drop_doubts(&mut self) {
        self.doubtful.clear();
    }

    pub fn restart(&mut self) {
        *self = Self { restarted: true, ..Self::new(&self.dialect, None) };
    }

    /// Whether we have seen another event under this one's number.
    pub fn contradicts(&self, record: &Record) -> bool {
        matches!(record, Record::Event(event) if self.same_as_remembered(event) == Some(false))
    }

    /// Whether a history that starts with this record, and ends below the cursor, is of another numbering.
    pub fn rules_out(&self, first: &Record) -> bool {
        !matches!(self.judge(first, false), Judgement::Repeat)
    }

    fn pass(&mut self, record: Record, passed: &mut Vec<Record>) {
        self.cursor = record.sequence().or(self.cursor);
        if let Record::Event(event) = &record {
            if self.earliest.len() < REMEMBERED {
                self.earliest.push(event.clone());
            }
            if self.latest.len() == REMEMBERED {
                self.latest.pop_front();
            }
            self.latest.push_back(event.clone());
        }
        passed.push(record);
    }

    fn judge(&self, record: &Record, at_cursor: bool) -> Judgement {
        let undecided = if at_cursor { Judgement::Repeat } else { Judgement::Doubtful };
        let Record::Event(event) = record else { return undecided };
        if let Some(same) = self.same_as_remembered(event) {
            return if same { Judgement::Repeat } else { Judgement::New };
        }
        let second = |event: &Event| event.details(&self.dialect).time.map(jiff::Timestamp::as_second);
        match self.latest.back().and_then(second).and_then(|newest| Some((second(event)?, newest))) {
            Some((own, newest)) if own > newest => Judgement::New,
            Some((own, newest)) if own < newest => Judgement::Repeat,
            _ => undecided,
        }
    }

    fn same_as_remembered(&self, event: &Event) -> Option<bool> {
        let known = self.latest.iter().chain(&self.earliest).find(|known| known.sequence == event.sequence)?;
        // The history and the stream may spell one event differently.
        let essence = |event: &Event| {
            let details = event.details(&self.dialect);
            (details.time.map(jiff::Timestamp::as_second), details.message)
        };
        Some(known.raw == event.raw || essence(known) == essence(event))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::eacp::events::Reader;

    fn feed(order: &mut Order, numbers: impl IntoIterator<Item = u64>, more: &str) -> Vec<u64> {
        let mut passed = Vec::new();
        for n in numbers {
            let raw = format!(r#"{{"seq": {n}, "masked": true, {more}}}"#);
            order.admit(Reader::new(&order.dialect).read(&raw, None, None).unwrap(), &mut passed);
        }
        passed.iter().filter_map(Record::sequence).collect()
    }

    fn after(numbers: std::ops::RangeInclusive<u64>, more: &str) -> Order {
        let mut order = Order::new(&Arc::new(Dialect::standard()), None);
        feed(&mut order, numbers, more);
        order
    }

    #[test]
    fn a_replay_of_any_length_is_dropped() {
        let mut order = after(500..=900, r#""message": "a""#);
        assert_eq!(feed(&mut order, 1..=902, r#""message": "a""#), [901, 902]);
        assert!(!order.restarted && !order.has_doubts());
    }

    #[test]
    fn another_event_under_a_known_number_is_a_new_numbering() {
        let mut order = after(1..=900, r#""message": "a""#);
        assert_eq!(feed(&mut order, 1..=2, r#""message": "b""#), [1, 2]);
        assert!(order.restarted);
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
        let mut passed = Vec::new();
        order.settle_doubts(&mut passed);
        assert_eq!((passed.len(), order.cursor), (3, Some(3)));
    }
}
