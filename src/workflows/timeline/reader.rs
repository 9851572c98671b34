//! Reads the events of one agent that lie in a span of time, whole and in the agent's order.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::{
    history::History,
    pages::Pages,
    search::{DISORDER, DISORDER_PAGES},
    span::TimeSpan,
    times::{TimeReader, TimedRecord, median},
};
use crate::{error::Result, model::event::EventRecord, time};

/// Which of an agent's events to read. The default is all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EventRange {
    pub span: TimeSpan,
    /// Only the events that follow this number.
    pub after: Option<u64>,
    /// Only the last so many events of the span. They are held in memory together.
    pub last: Option<usize>,
}

/// Reads an [`EventRange`] a page at a time. No request is sent before the first [`Self::next`].
pub struct SpanReader {
    history: History,
    range: EventRange,
    times: TimeReader,
    /// `None` before the start has been found, and after the end.
    pages: Option<Pages>,
    is_started: bool,
    /// How many pages in a row have had no event from before the end of the span.
    pages_past_end: u64,
    /// The time of the first record of the span, and of the latest page.
    first_time: Option<Timestamp>,
    latest_time: Option<Timestamp>,

    /// The highest number that has been read, in the span or not. A feed can continue from here.
    pub position: Option<u64>,
    /// How many events were left out of a span because neither they nor a neighbour had a time.
    pub untimed_count: u64,
    /// The time of the history's first event, if the span begins before it.
    pub history_begins: Option<Timestamp>,
}

impl SpanReader {
    pub fn new(history: History, range: EventRange) -> Self {
        Self {
            times: history.time_reader(),
            history,
            range,
            pages: None,
            is_started: false,
            pages_past_end: 0,
            first_time: None,
            latest_time: None,
            position: None,
            untimed_count: 0,
            history_begins: None,
        }
    }

    /// At least one more record, or `None` when the range has been read.
    pub async fn next(&mut self) -> Result<Option<Vec<TimedRecord>>> {
        if !self.is_started {
            self.is_started = true;

            if let Some(count) = self.range.last {
                let records = self.read_last(count).await?;
                return Ok((!records.is_empty()).then_some(records));
            }
            self.find_start().await?;
        }

        self.next_in_span().await
    }

    /// How much of the span has been read, from 0 to 1. An open span ends `now`.
    pub fn fraction_read(&self, now: Timestamp) -> f64 {
        if self.is_started && self.pages.is_none() {
            return 1.0;
        }
        let (Some(first), Some(latest)) = (self.first_time, self.latest_time) else {
            return 0.0;
        };

        let end = self.range.span.until.unwrap_or(now).min(now);
        let whole = time::millis_between(first, end).max(1);
        (time::millis_between(first, latest) as f64 / whole as f64).clamp(0.0, 1.0)
    }

    async fn find_start(&mut self) -> Result<()> {
        let mut after = self.range.after.unwrap_or(0);

        if let Some(since) = self.range.span.since {
            let start = self.history.find(since).await?;
            after = after.max(start.after);
            self.history_begins = start.history_begins;
        }

        self.start_after(after);
        Ok(())
    }

    fn start_after(&mut self, after: u64) {
        self.position = Some(after);
        self.pages = Some(Pages::after(self.history.clone(), after));
    }

    async fn read_last(&mut self, count: usize) -> Result<Vec<TimedRecord>> {
        let mut last_records = VecDeque::new();

        if let Some(until) = self.range.span.until {
            let near_end = self.history.find(until).await?.after.saturating_add(1);
            let earlier = self.history.events_before(near_end, count).await?;
            self.start_after(earlier.after);

            while let Some(records) = self.next_in_span().await? {
                extend_keeping_last(count, &mut last_records, records);
            }
        } else {
            // Even if no record is wanted, one is needed to learn where the history ends.
            let records = self.history.latest(count.max(1)).await?;
            let newest = records.iter().filter_map(EventRecord::sequence).max();
            self.position = Some(newest.unwrap_or(0));

            let records = self.times.place(records);
            extend_keeping_last(count, &mut last_records, self.keep_span(records));
        }

        Ok(last_records.into())
    }

    async fn next_in_span(&mut self) -> Result<Option<Vec<TimedRecord>>> {
        while let Some(pages) = &mut self.pages {
            let Some(records) = pages.next().await? else {
                break;
            };
            self.position = Some(pages.position);

            let records = self.times.place(records);
            self.note_times(&records);
            if self.is_past_end() {
                self.pages = None;
            }

            let records = self.keep_span(records);
            if let Some(first) = records.first() {
                self.first_time = self.first_time.or(first.time);
                return Ok(Some(records));
            }
        }

        self.pages = None;
        Ok(None)
    }

    fn note_times(&mut self, records: &[TimedRecord]) {
        // A withheld record has only its neighbour's time, which may be a wrong one.
        let events = records
            .iter()
            .filter(|timed| timed.record.event().is_some());
        let times = events.filter_map(|timed| timed.time);
        let Some(page_time) = median(times.clone()) else {
            return;
        };
        self.latest_time = Some(page_time);

        match self.range.span.until {
            Some(until) if times.min() >= Some(until) => self.pages_past_end += 1,
            _ => self.pages_past_end = 0,
        }
    }

    /// Whether the span ended so long ago that no late event of it is still to be expected.
    fn is_past_end(&self) -> bool {
        let (Some(until), Some(latest)) = (self.range.span.until, self.latest_time) else {
            return false;
        };
        let is_long_past = self.pages_past_end > 0 && latest.duration_since(until) > DISORDER;

        is_long_past || self.pages_past_end >= DISORDER_PAGES
    }

    fn keep_span(&mut self, mut records: Vec<TimedRecord>) -> Vec<TimedRecord> {
        let span = self.range.span;
        if span.is_unbounded() {
            return records;
        }

        let is_untimed_event =
            |timed: &&TimedRecord| timed.time.is_none() && timed.record.event().is_some();
        self.untimed_count += records.iter().filter(is_untimed_event).count() as u64;

        // A record that cannot be shown or placed stays, so that it is reported as withheld.
        records.retain(|timed| match timed.time {
            Some(time) => span.contains(time),
            None => timed.record.event().is_none(),
        });
        records
    }
}

fn extend_keeping_last(count: usize, kept: &mut VecDeque<TimedRecord>, more: Vec<TimedRecord>) {
    kept.extend(more);

    let excess = kept.len().saturating_sub(count);
    kept.drain(..excess);
}
