//! A stretch of time that has both a beginning and an end.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::Value;

use crate::{json, time};

/// A field whose name has one of these words says when something happened to a record.
const TIME_WORDS: [&str; 9] = [
    "at",
    "time",
    "timestamp",
    "created",
    "started",
    "updated",
    "finished",
    "completed",
    "ended",
];

/// A period includes `since` and leaves out `until`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Period {
    /// The period of no length at this time.
    pub fn at(time: Timestamp) -> Self {
        Self {
            since: time,
            until: time,
        }
    }

    /// From the first to the last of the times at the top level of a record, such as a job. A time
    /// after `now` is a deadline, and does not count.
    pub fn of_record(record: &Value, now: Timestamp) -> Option<Self> {
        let names_a_time = |key: &str| {
            json::snake_case(key)
                .split('_')
                .any(|word| TIME_WORDS.contains(&word))
        };
        let times: Vec<Timestamp> = json::entries(record)
            .filter(|(key, _)| names_a_time(key))
            .filter_map(|(_, value)| time::parse(value))
            .filter(|time| *time <= now)
            .collect();

        Some(Self {
            since: *times.iter().min()?,
            until: *times.iter().max()?,
        })
    }

    pub fn length(self) -> SignedDuration {
        self.until.duration_since(self.since)
    }

    pub fn contains(self, time: Timestamp) -> bool {
        (self.since..self.until).contains(&time)
    }

    /// The period with `margin` added at each end.
    pub fn widened(self, margin: SignedDuration) -> Self {
        Self {
            since: self.since.checked_sub(margin).unwrap_or(self.since),
            until: self.until.checked_add(margin).unwrap_or(self.until),
        }
    }

    /// The part of the period that is not after `now`.
    pub fn up_to(self, now: Timestamp) -> Self {
        Self {
            since: self.since.min(now),
            until: self.until.min(now),
        }
    }

    /// Such as "09:00:00 to 09:30:00". A time that is not of today has its date.
    pub fn describe(self, now: Timestamp, zone: &TimeZone) -> String {
        let since = time::clock_or_date(self.since, now, zone);
        let until = time::clock_or_date(self.until, now, zone);

        format!("{since} to {until}")
    }
}
