//! Counts events, and the errors among them, in equal buckets of time.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::span::TimeSpan;
use crate::{model::event::Severity, time};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The automatic sizes, which double from a day on. Each divides the next, so that buckets can be
/// joined without counting again.
const AUTOMATIC_SECONDS: [i64; 13] = [
    1,
    5,
    10,
    30,
    MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
];
const LONGEST_CHOSEN_SECONDS: i64 = 366 * DAY;

/// A histogram of a chosen size turns to a larger size rather than hold more buckets than this.
const MOST_STORED_BUCKETS: usize = 500_000;
/// Empty buckets are listed only if the whole list is no longer than this.
const MOST_LISTED_WITH_EMPTY: i64 = 20_000;

/// The length of a bucket, in whole seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BucketSize(i64);

/// The events of one bucket.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    /// A multiple of the bucket's size in UTC, such as a whole minute.
    pub start: Timestamp,
    pub count: u64,
    /// How many of those events are errors.
    pub errors: u64,
}

/// The counts so far. Events may be added in any order.
#[derive(Clone, Debug)]
pub struct Histogram {
    size: BucketSize,
    first_size: BucketSize,
    /// With an automatic size, the most buckets from the first event to the last.
    widest: Option<i64>,
    /// The buckets that have events, by their start in Unix seconds.
    buckets: BTreeMap<i64, Bucket>,
    /// How many events are in no bucket, because they have no time.
    pub untimed_count: u64,
}

impl BucketSize {
    /// Reads a size such as `1m`. The error is a message for the operator.
    pub fn parse(text: &str) -> Result<Self, String> {
        match time::parse_duration(text) {
            Some(size)
                if size.subsec_nanos() == 0
                    && (1..=LONGEST_CHOSEN_SECONDS).contains(&size.as_secs()) =>
            {
                Ok(Self(size.as_secs()))
            }
            _ => Err("give a bucket of whole seconds up to a year, such as 10s, 1m or 1h".into()),
        }
    }

    pub fn seconds(self) -> i64 {
        self.0
    }

    /// The next larger size that is a multiple of this one.
    fn larger(self) -> Self {
        let is_multiple = |seconds: &i64| *seconds > self.0 && seconds % self.0 == 0;
        let listed = AUTOMATIC_SECONDS.into_iter().find(is_multiple);

        Self(listed.unwrap_or(self.0 * 2))
    }

    /// The start of the bucket that holds this second.
    fn start_of(self, second: i64) -> i64 {
        second - second.rem_euclid(self.0)
    }
}

impl fmt::Display for BucketSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (seconds, unit) in [(DAY, 'd'), (HOUR, 'h'), (MINUTE, 'm')] {
            if self.0 % seconds == 0 {
                return write!(f, "{}{unit}", self.0 / seconds);
            }
        }
        write!(f, "{}s", self.0)
    }
}

impl Bucket {
    fn empty(start_second: i64) -> Self {
        Self {
            start: Timestamp::from_second(start_second).unwrap_or(Timestamp::MIN),
            count: 0,
            errors: 0,
        }
    }

    pub fn json(&self) -> Value {
        json!({"start": self.start.to_string(), "count": self.count, "errors": self.errors})
    }
}

impl Histogram {
    pub fn with_size(size: BucketSize) -> Self {
        Self {
            size,
            first_size: size,
            widest: None,
            buckets: BTreeMap::new(),
            untimed_count: 0,
        }
    }

    /// A histogram with the smallest round size at which its events fit in this many buckets.
    pub fn fitting(bucket_count: u16) -> Self {
        Self {
            // Two events may lie on either side of a boundary that every size has.
            widest: Some(i64::from(bucket_count).max(2)),
            ..Self::with_size(BucketSize(1))
        }
    }

    pub fn size(&self) -> BucketSize {
        self.size
    }

    /// Whether a chosen size had to be given up, because it made too many buckets.
    pub fn is_larger_than_chosen(&self) -> bool {
        self.widest.is_none() && self.size != self.first_size
    }

    pub fn add(&mut self, time: Option<Timestamp>, severity: Severity) {
        let Some(time) = time else {
            self.untimed_count += 1;
            return;
        };

        let bucket = self.bucket_at(time.as_second());
        let is_new = bucket.count == 0;
        bucket.count += 1;
        bucket.errors += u64::from(severity == Severity::Error);

        if is_new {
            self.enlarge_to_fit();
        }
    }

    /// Adds the counts of other events, from a histogram that began with the same size.
    pub fn merge(&mut self, other: Self) {
        while self.size.seconds() < other.size.seconds() {
            self.enlarge();
        }

        self.add_buckets(other.buckets);
        self.untimed_count += other.untimed_count;
        self.enlarge_to_fit();
    }

    /// Makes the buckets reach to the ends that the span has, even where there are no events.
    pub fn cover(&mut self, span: TimeSpan) {
        if let Some(since) = span.since {
            self.bucket_at(since.as_second());
        }
        if let Some(until) = span.until {
            // The span leaves out its own end.
            let ends_on_a_second = until.subsec_nanosecond() == 0;
            self.bucket_at(until.as_second() - i64::from(ends_on_a_second));
        }

        self.enlarge_to_fit();
    }

    /// Every bucket from the first to the last. If those are very many, only the ones with events.
    pub fn buckets(&self) -> Vec<Bucket> {
        let width = self.width();
        if width > MOST_LISTED_WITH_EMPTY {
            return self.buckets.values().copied().collect();
        }

        let first = self.buckets.keys().next().copied().unwrap_or(0);
        (0..width)
            .map(|index| first + index * self.size.seconds())
            .map(|start| *self.buckets.get(&start).unwrap_or(&Bucket::empty(start)))
            .collect()
    }

    fn bucket_at(&mut self, second: i64) -> &mut Bucket {
        let start = self.size.start_of(second);

        self.buckets
            .entry(start)
            .or_insert_with(|| Bucket::empty(start))
    }

    /// How many buckets there are from the first to the last, with the empty ones.
    fn width(&self) -> i64 {
        let starts = || self.buckets.keys();

        match (starts().next(), starts().next_back()) {
            (Some(first), Some(last)) => (last - first) / self.size.seconds() + 1,
            _ => 0,
        }
    }

    fn enlarge_to_fit(&mut self) {
        while self.buckets.len() > MOST_STORED_BUCKETS
            || self.widest.is_some_and(|widest| self.width() > widest)
        {
            self.enlarge();
        }
    }

    fn enlarge(&mut self) {
        let small_buckets = std::mem::take(&mut self.buckets);

        self.size = self.size.larger();
        self.add_buckets(small_buckets);
    }

    /// Each of the buckets must lie within one of this histogram's.
    fn add_buckets(&mut self, buckets: BTreeMap<i64, Bucket>) {
        for (start, added) in buckets {
            let bucket = self.bucket_at(start);
            bucket.count += added.count;
            bucket.errors += added.errors;
        }
    }
}
