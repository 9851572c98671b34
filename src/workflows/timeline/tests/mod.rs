//! Tests of the search, the readers and the counters, against a history that is made up on demand.

mod counting;
mod over_http;
mod reading;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{history::PageSource, *};
use crate::{
    config::Dialect,
    error::{Error, ErrorKind, HttpProblem, Result},
    model::event::{Event, EventPage, EventRecord, Severity},
    net::Throttle,
};

/// The time at which the histories begin, plus this many seconds.
fn at(seconds: i64) -> Timestamp {
    let start: Timestamp = "2026-12-25T09:00:00Z".parse().unwrap();

    start + SignedDuration::from_secs(seconds)
}

fn event(json: Value) -> Event {
    Event {
        raw: json.to_string().as_str().into(),
        sequence: json["sequence"].as_u64(),
        severity: Severity::Ordinary,
        case_digest: None,
        name: None,
    }
}

fn http_error(status: u16, retry_after: Option<Duration>) -> Error {
    let problem = HttpProblem {
        status,
        retry_after,
        ..HttpProblem::default()
    };

    Error::new(ErrorKind::Http(Box::new(problem)), format!("HTTP {status}"))
}

/// An agent whose events are functions of their index.
struct FakeAgent {
    numbers: Vec<u64>,
    /// The second of the event at an index, if that event has a time.
    second_of: fn(i64) -> Option<i64>,
    is_withheld: fn(usize) -> bool,
    page_size: usize,
    /// The error for a request, by how many came before it and the number that it asks after.
    fault: fn(usize, u64) -> Option<Error>,
    request_count: AtomicUsize,
    open_now: AtomicUsize,
    most_open: AtomicUsize,
    dialect: Dialect,
    throttle: Throttle,
}

impl FakeAgent {
    /// One event a second, numbered from 1.
    fn with_events(count: u64) -> Self {
        Self {
            numbers: (1..=count).collect(),
            second_of: Some,
            is_withheld: |_| false,
            page_size: 20,
            fault: |_, _| None,
            request_count: AtomicUsize::new(0),
            open_now: AtomicUsize::new(0),
            most_open: AtomicUsize::new(0),
            dialect: Dialect::standard(),
            throttle: Throttle::default(),
        }
    }

    fn history(self: &Arc<Self>) -> History {
        History {
            source: self.clone(),
        }
    }

    fn record(&self, index: usize) -> EventRecord {
        let number = self.numbers[index];
        if (self.is_withheld)(index) {
            return EventRecord::Withheld(Some(number));
        }

        let time = (self.second_of)(index as i64).map(|second| at(second).to_string());
        EventRecord::Event(event(json!({"sequence": number, "time": time})))
    }

    fn requests(&self) -> usize {
        self.request_count.load(Ordering::SeqCst)
    }
}

#[async_trait]
impl PageSource for FakeAgent {
    async fn page_after(&self, after: u64) -> Result<EventPage> {
        let earlier_requests = self.request_count.fetch_add(1, Ordering::SeqCst);
        if let Some(error) = (self.fault)(earlier_requests, after) {
            return Err(error);
        }

        let open = self.open_now.fetch_add(1, Ordering::SeqCst) + 1;
        self.most_open.fetch_max(open, Ordering::SeqCst);
        tokio::task::yield_now().await;
        self.open_now.fetch_sub(1, Ordering::SeqCst);

        let start = self.numbers.partition_point(|number| *number <= after);
        let end = self.numbers.len().min(start + self.page_size);
        Ok(EventPage {
            records: (start..end).map(|index| self.record(index)).collect(),
            last: self.numbers[start..end].last().copied(),
            at_end: start == end,
        })
    }

    async fn latest(&self, count: usize) -> Result<Vec<EventRecord>> {
        let indices = self.numbers.len().saturating_sub(count)..self.numbers.len();

        Ok(indices.map(|index| self.record(index)).collect())
    }

    fn searches_for_latest(&self) -> bool {
        false
    }

    fn number_before(&self, _: Timestamp) -> Option<u64> {
        None
    }

    fn event_dialect(&self) -> &Dialect {
        &self.dialect
    }

    fn throttle(&self) -> &Throttle {
        &self.throttle
    }
}
