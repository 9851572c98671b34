//! Reads a history's pages in order, with several requests open at once.
//!
//! The numbers ahead are cut into segments, by how many numbers the last pages covered. Each
//! segment is read page by page until it reaches the next one. A wrong estimate therefore costs
//! requests, and never an event: overlaps are dropped, and a segment that proves too long is cut
//! again.

use std::collections::VecDeque;

use tokio::task::JoinSet;

use super::{history::History, times::median};
use crate::{
    error::{Error, Result},
    model::event::{EventPage, EventRecord},
    net::Throttle,
};

/// No higher number is asked for, because an agent may parse it as a signed integer.
pub(super) const HIGHEST_NUMBER: u64 = i64::MAX.unsigned_abs();

/// A few more than the throttle allows requests, so that one slow segment leaves no slot idle.
const SEGMENTS_AHEAD: usize = Throttle::MOST_OPEN + 2;
/// The last page of a segment overlaps the next segment, so longer segments waste less.
const MOST_SEGMENT_PAGES: u64 = 8;
/// Segments grow by a page with every so many pages read, so a short range reads little too much.
const PAGES_PER_GROWTH: u64 = 16;
/// A segment is given up when it holds this many pages or bytes.
const SEGMENT_PAGE_LIMIT: usize = 24;
const SEGMENT_BYTE_LIMIT: usize = 2 * 1024 * 1024;

/// The pages that follow a number.
pub(super) struct Pages {
    history: History,
    /// Every record up to this number has been handed out.
    pub position: u64,
    /// Pages that join up to `position`.
    ready: VecDeque<EventPage>,
    /// The segments being read, in order. Dropping a segment's `JoinSet` stops its task.
    ahead: VecDeque<JoinSet<Segment>>,
    /// The number at which the last segment in `ahead` ends.
    planned_until: u64,
    /// How many numbers the next segment covers. `None` until a first page has been read.
    segment_width: Option<u64>,
    page_count: u64,
    /// Why nothing can follow the pages in `ready`.
    failure: Option<Error>,
    is_finished: bool,
}

/// What was read of one segment.
#[derive(Default)]
struct Segment {
    pages: Vec<EventPage>,
    bytes: usize,
    /// The pages reach the end of the segment, or of the history.
    is_whole: bool,
    failure: Option<Error>,
}

impl Pages {
    pub fn after(history: History, after: u64) -> Self {
        Self {
            history,
            position: after,
            ready: VecDeque::new(),
            ahead: VecDeque::new(),
            planned_until: after,
            segment_width: None,
            page_count: 0,
            failure: None,
            is_finished: false,
        }
    }

    /// The next records, or `None` at the end of the history.
    pub async fn next(&mut self) -> Result<Option<Vec<EventRecord>>> {
        while !self.is_finished {
            let Some(page) = self.ready.pop_front() else {
                self.take_next_segment().await?;
                continue;
            };

            self.is_finished = page.at_end || page.last.is_none();
            let records = self.without_repeats(page);
            if !records.is_empty() {
                return Ok(Some(records));
            }
        }

        self.ahead.clear();
        Ok(None)
    }

    fn without_repeats(&mut self, page: EventPage) -> Vec<EventRecord> {
        let mut records = page.records;

        // The first page repeats nothing, and may begin with an event numbered 0.
        if self.page_count > 0 {
            let is_repeat = |record: &EventRecord| {
                record
                    .sequence()
                    .is_some_and(|number| number <= self.position)
            };
            let repeat_count = records.iter().rposition(is_repeat).map_or(0, |at| at + 1);
            records.drain(..repeat_count);
        }

        self.position = self.position.max(page.last.unwrap_or(0));
        self.page_count += 1;
        records
    }

    async fn take_next_segment(&mut self) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.plan_segments();

        let joined = match self.ahead.front_mut() {
            Some(task) => task.join_next().await,
            None => None,
        };
        let Some(Ok(segment)) = joined else {
            return Err(Error::failed("a background task failed"));
        };
        self.ahead.pop_front();

        if !segment.is_whole {
            self.ahead.clear();
        }
        self.segment_width = self.width_after(&segment);
        self.failure = segment.failure;
        self.ready = segment.pages.into();
        Ok(())
    }

    fn plan_segments(&mut self) {
        if self.ahead.is_empty() || self.planned_until < self.position {
            self.ahead.clear();
            self.planned_until = self.position;
        }

        let Some(width) = self.segment_width else {
            return self.start_segment(1);
        };
        while self.ahead.is_empty()
            || (self.ahead.len() < SEGMENTS_AHEAD && self.planned_until < HIGHEST_NUMBER)
        {
            self.start_segment(width);
        }
    }

    fn start_segment(&mut self, width: u64) {
        let after = self.planned_until;
        self.planned_until = after.saturating_add(width);

        let mut task = JoinSet::new();
        task.spawn(read_segment(
            self.history.clone(),
            after,
            self.planned_until,
        ));
        self.ahead.push_back(task);
    }

    /// How many numbers a segment should cover, if the history goes on as in this segment.
    fn width_after(&self, segment: &Segment) -> Option<u64> {
        let page_width = median(segment.pages.iter().map(numbers_covered))?;
        let page_bytes = (segment.bytes / segment.pages.len()).max(1);

        let pages_that_fit = (SEGMENT_BYTE_LIMIT / 2 / page_bytes) as u64;
        let pages = (self.page_count / PAGES_PER_GROWTH)
            .min(pages_that_fit)
            .clamp(1, MOST_SEGMENT_PAGES);

        Some(page_width.saturating_mul(pages))
    }
}

async fn read_segment(history: History, mut after: u64, until: u64) -> Segment {
    let mut segment = Segment::default();

    while !segment.is_whole
        && segment.pages.len() < SEGMENT_PAGE_LIMIT
        && segment.bytes < SEGMENT_BYTE_LIMIT
    {
        let page = match history.page_after(after).await {
            Ok(page) => page,
            Err(error) => {
                segment.failure = Some(error);
                break;
            }
        };

        after = page.last.unwrap_or(until);
        let events = page.records.iter().filter_map(EventRecord::event);

        segment.bytes += events.map(|event| event.raw.len()).sum::<usize>();
        segment.is_whole = page.at_end || after >= until;
        segment.pages.push(page);
    }

    segment
}

/// How many numbers lie from a page's first record to its last. It is at least 1.
pub(super) fn numbers_covered(page: &EventPage) -> u64 {
    let first = page.records.iter().find_map(EventRecord::sequence);
    let distance = page.last.unwrap_or(0).saturating_sub(first.unwrap_or(0));

    distance.saturating_add(1)
}
