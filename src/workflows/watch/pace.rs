//! Decides which cases are read singly, and when the whole queue is read. It does no I/O.
//!
//! A small queue is cheap, so any change has it read whole. In a larger one, only the cases that
//! events name are read. Whatever they cannot account for is left to a reading of the whole queue,
//! and the pause before that reading grows with the number of requests that it takes.

use std::{collections::HashSet, time::Duration};

use indexmap::IndexSet;

use crate::model::{
    case::CaseListing,
    event::{Event, EventRecord, FeedUpdate, StreamState},
};

/// A queue is small if it has no more cases than this, on no more pages than this.
const SMALL_QUEUE: QueueSize = QueueSize {
    cases: 100,
    pages: 3,
};

/// The least time between two readings of the queue when a case is known to have changed.
pub const PAUSE_AFTER_CHANGE: Duration = Duration::from_secs(1);
/// The least time between two readings of the queue when a case may have changed.
const PAUSE_AFTER_POSSIBLE_CHANGE: Duration = Duration::from_secs(4);
/// The least time between two readings of the queue when nothing points to a change.
pub const IDLE_PAUSE: Duration = Duration::from_secs(30);
/// The least pause for each page of a large queue, which allows 100 requests a minute.
const PAUSE_PER_PAGE: Duration = Duration::from_millis(600);
/// The pause for each page while events account for every change.
const TRUSTING_PAUSE_PER_PAGE: Duration = Duration::from_secs(3);

/// How many cases may be read singly in a burst.
const MOST_READS_IN_BURST: u32 = 60;
/// After a burst, one more case may be read singly each time that this has passed.
const TIME_PER_READ: Duration = Duration::from_millis(333);
/// How many named cases may wait to be read. Further ones are left to a reading of the queue.
const MOST_WAITING_CASES: usize = 200;

/// How likely it is that the queue has changed in a way that no single read will show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnseenChange {
    #[default]
    Unlikely,
    Possible,
    Certain,
}

/// What a reading of the whole queue found, and what it cost.
#[derive(Clone, Copy, Debug)]
pub struct QueueSize {
    cases: usize,
    pages: u32,
}

impl QueueSize {
    pub fn of(listing: &CaseListing) -> Self {
        Self {
            cases: listing.cases.len(),
            pages: u32::try_from(listing.page_count).unwrap_or(u32::MAX),
        }
    }

    fn is_large(self) -> bool {
        self.cases > SMALL_QUEUE.cases || self.pages > SMALL_QUEUE.pages
    }
}

/// What has been heard about one agent's queue since it was last read.
#[derive(Debug, Default)]
pub struct QueuePace {
    /// `None` before the first reading, and after one that failed.
    size: Option<QueueSize>,
    unseen_change: UnseenChange,

    /// The ids that wait to be read singly. The newest comes last.
    named_cases: IndexSet<String>,
    /// The digests of the ids named since the last round. They save parsing each event of a flood.
    named_digests: HashSet<u32>,
    /// More cases have been named than may be read singly.
    is_swamped: bool,
    /// The time that recent single reads have cost, less the time that has passed since.
    debt: Duration,

    has_event_named_case: bool,
    is_feed_working: bool,
}

impl QueuePace {
    /// `case_named_by` gives the id of the case that an event is about.
    pub fn on_feed_update(
        &mut self,
        update: &FeedUpdate,
        case_named_by: impl Fn(&Event) -> Option<String>,
    ) {
        match update {
            FeedUpdate::Live(records) => self.on_events(records, case_named_by),
            FeedUpdate::Stream(state) => self.on_stream_state(state),
            FeedUpdate::Restarted | FeedUpdate::Degraded(_) => self.suspect(UnseenChange::Possible),
            FeedUpdate::History { .. } => {}
        }
    }

    fn on_events(
        &mut self,
        records: &[EventRecord],
        case_named_by: impl Fn(&Event) -> Option<String>,
    ) {
        for record in records {
            let Some(event) = record.event() else {
                self.suspect(UnseenChange::Possible);
                continue;
            };
            if self.named_cases.len() >= MOST_WAITING_CASES {
                self.swamp();
                return;
            }

            let is_repeat = match event.case_digest {
                Some(digest) => !self.named_digests.insert(digest),
                None => false,
            };
            if is_repeat {
                continue;
            }

            match case_named_by(event) {
                Some(id) => {
                    self.has_event_named_case = true;
                    self.name_case(id);
                }
                None => self.suspect(UnseenChange::Possible),
            }
        }
    }

    fn on_stream_state(&mut self, state: &StreamState) {
        self.is_feed_working = matches!(
            state,
            StreamState::Live | StreamState::Polling | StreamState::HeldBack
        );

        // A stream that breaks with no error reply may mean that the agent has restarted.
        if let StreamState::Retrying { why, .. } = state
            && why.problem().is_none()
        {
            self.suspect(UnseenChange::Certain);
        }
    }

    /// Notes that this case has probably changed.
    pub fn name_case(&mut self, id: String) {
        if self.named_cases.len() >= MOST_WAITING_CASES {
            self.swamp();
            return;
        }

        self.named_cases.shift_remove(&id);
        self.named_cases.insert(id);
    }

    /// Brings the next reading of the whole queue forward.
    pub fn suspect(&mut self, change: UnseenChange) {
        self.unseen_change = self.unseen_change.max(change);
    }

    fn swamp(&mut self) {
        self.is_swamped = true;
        self.suspect(UnseenChange::Certain);
    }

    fn is_large(&self) -> bool {
        self.size.is_some_and(QueueSize::is_large)
    }

    pub fn has_cases_to_read(&self) -> bool {
        self.is_large() && !self.named_cases.is_empty()
    }

    /// The ids to read now, newest first. `elapsed` is the time since the last call.
    pub fn take_cases_to_read(&mut self, elapsed: Duration) -> Vec<String> {
        self.debt = self.debt.saturating_sub(elapsed);
        if !self.is_large() {
            return Vec::new();
        }

        let mut ids = Vec::new();
        while self.debt < TIME_PER_READ * MOST_READS_IN_BURST
            && let Some(id) = self.named_cases.pop()
        {
            self.debt += TIME_PER_READ;
            ids.push(id);
        }

        self.named_digests.clear();
        if !self.named_cases.is_empty() {
            self.swamp();
        }
        ids
    }

    /// Forgets what the reading that now begins will account for.
    pub fn on_reading_started(&mut self) {
        // A large queue takes long to read, so a few named cases are still read singly meanwhile.
        if self.is_swamped || !self.is_large() {
            self.named_cases.clear();
            self.named_digests.clear();
        }

        self.is_swamped = false;
        self.unseen_change = UnseenChange::Unlikely;
    }

    /// `size` is `None` if the reading failed.
    pub fn on_reading_ended(&mut self, size: Option<QueueSize>) {
        self.size = size;
    }

    /// The time from the end of the last reading, which took `reading_time`, to the next.
    pub fn pause(&self, reading_time: Duration) -> Duration {
        let pages = match self.size {
            Some(size) if size.is_large() => size.pages,
            _ => 0,
        };

        let are_events_trusted = self.has_event_named_case && self.is_feed_working;
        let idle_pause = if are_events_trusted {
            IDLE_PAUSE.max(TRUSTING_PAUSE_PER_PAGE * pages)
        } else {
            IDLE_PAUSE.max(PAUSE_PER_PAGE * pages)
        };

        let has_unread_names = !self.is_large() && !self.named_cases.is_empty();
        let change = if has_unread_names {
            UnseenChange::Certain
        } else {
            self.unseen_change
        };
        let least_pause = match change {
            UnseenChange::Certain => PAUSE_AFTER_CHANGE,
            UnseenChange::Possible => PAUSE_AFTER_POSSIBLE_CHANGE,
            UnseenChange::Unlikely => return idle_pause,
        };

        // A queue that is slow to read is read less often, so a busy agent is not made busier.
        let pause = least_pause
            .max(PAUSE_PER_PAGE * pages)
            .max(reading_time * 2);
        pause.min(idle_pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::event::Severity, text};

    const MINUTE: Duration = Duration::from_secs(60);

    /// The pace just after a reading, with a working stream.
    fn pace_of(cases: usize) -> QueuePace {
        pace_with_pages(cases, cases.div_ceil(100) as u32)
    }

    fn pace_with_pages(cases: usize, pages: u32) -> QueuePace {
        let mut pace = QueuePace::default();
        pace.on_reading_ended(Some(QueueSize { cases, pages }));
        pace.on_stream_state(&StreamState::Live);

        pace
    }

    /// Delivers an event whose whole text is the id of its case.
    fn hear(pace: &mut QueuePace, case_id: Option<&str>) {
        let event = Event {
            raw: case_id.unwrap_or_default().into(),
            sequence: None,
            severity: Severity::Ordinary,
            case_digest: case_id.map(text::digest),
            name: None,
        };
        let update = FeedUpdate::Live(vec![EventRecord::Event(event)]);

        pace.on_feed_update(&update, |_| case_id.map(str::to_owned));
    }

    fn hear_of_many(pace: &mut QueuePace, count: usize) {
        for number in 0..count {
            hear(pace, Some(&number.to_string()));
        }
    }

    #[test]
    fn a_small_queue_is_read_whole_a_second_after_a_change() {
        let mut pace = pace_of(3);

        hear(&mut pace, Some("A"));

        assert!(!pace.has_cases_to_read());
        assert_eq!(pace.pause(Duration::ZERO), PAUSE_AFTER_CHANGE);
    }

    #[test]
    fn in_a_large_queue_each_named_case_is_read_once_and_the_whole_rarely() {
        let mut pace = pace_of(10_000);

        for id in ["A", "A", "B", "A"] {
            hear(&mut pace, Some(id));
        }

        assert_eq!(pace.take_cases_to_read(Duration::ZERO), ["B", "A"]);
        assert_eq!(pace.pause(Duration::ZERO), MINUTE * 5);
    }

    #[test]
    fn a_case_that_is_named_after_it_was_read_is_read_again() {
        let mut pace = pace_of(10_000);
        hear(&mut pace, Some("A"));
        pace.take_cases_to_read(Duration::ZERO);

        hear(&mut pace, Some("A"));

        assert_eq!(pace.take_cases_to_read(Duration::ZERO), ["A"]);
    }

    #[test]
    fn an_event_that_names_no_case_has_a_large_queue_read_within_a_minute() {
        let mut pace = pace_of(10_000);

        hear(&mut pace, Some("A"));
        hear(&mut pace, None);

        assert_eq!(pace.pause(Duration::ZERO), MINUTE);
    }

    #[test]
    fn events_are_not_trusted_until_one_has_named_a_case() {
        assert_eq!(pace_of(10_000).pause(Duration::ZERO), MINUTE);
    }

    #[test]
    fn events_are_not_trusted_while_the_stream_is_down() {
        let mut pace = pace_of(10_000);
        hear(&mut pace, Some("A"));

        pace.on_stream_state(&StreamState::Stale(jiff::Timestamp::UNIX_EPOCH));

        assert_eq!(pace.pause(Duration::ZERO), MINUTE);
    }

    #[test]
    fn a_burst_is_read_only_in_part_and_brings_the_whole_reading_forward() {
        let mut pace = pace_of(10_000);

        hear_of_many(&mut pace, 600);

        assert_eq!(pace.take_cases_to_read(Duration::ZERO).len(), 60);
        assert_eq!(pace.take_cases_to_read(TIME_PER_READ * 3).len(), 3);
        assert_eq!(pace.pause(Duration::ZERO), MINUTE);
    }

    #[test]
    fn a_whole_reading_replaces_what_is_left_of_a_burst() {
        let mut pace = pace_of(10_000);
        hear_of_many(&mut pace, 600);

        pace.on_reading_started();

        assert!(!pace.has_cases_to_read());
    }

    #[test]
    fn a_queue_with_smaller_pages_is_read_less_often() {
        let pace = pace_with_pages(10_000, 500);

        assert_eq!(pace.pause(Duration::ZERO), MINUTE * 5);
    }

    #[test]
    fn few_cases_on_many_pages_are_read_singly() {
        let mut pace = pace_with_pages(100, 10);

        hear(&mut pace, Some("A"));

        assert_eq!(pace.take_cases_to_read(Duration::ZERO), ["A"]);
    }
}
