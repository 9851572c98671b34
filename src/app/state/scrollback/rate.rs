//! Counts how many events arrived in each five seconds of the last two minutes.

use jiff::Timestamp;

pub const BUCKET_COUNT: usize = 24;
pub const BUCKET_SECONDS: i64 = 5;

/// The events that arrived in one period of [`BUCKET_SECONDS`].
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    /// Which period this is, counted from 1970.
    period: i64,
    pub events: u64,
    /// How many of the events were errors.
    pub errors: u64,
}

/// One agent's recent buckets, in a ring: a new period overwrites the oldest one.
#[derive(Default)]
pub struct RateCounter {
    buckets: [Bucket; BUCKET_COUNT],
}

impl RateCounter {
    /// The bucket in which to count the events that arrive now.
    pub fn current_bucket(&mut self, now: Timestamp) -> &mut Bucket {
        let period = period_of(now);
        let bucket = &mut self.buckets[period.unsigned_abs() as usize % BUCKET_COUNT];

        if bucket.period != period {
            *bucket = Bucket {
                period,
                ..Bucket::default()
            };
        }

        bucket
    }

    /// Adds these counts to `totals`, which are oldest first and end with the period of `now`.
    pub fn add_to(&self, totals: &mut [Bucket; BUCKET_COUNT], now: Timestamp) {
        let first_period = period_of(now) + 1 - BUCKET_COUNT as i64;

        for bucket in &self.buckets {
            if let Ok(index) = usize::try_from(bucket.period - first_period)
                && let Some(total) = totals.get_mut(index)
            {
                total.events += bucket.events;
                total.errors += bucket.errors;
            }
        }
    }
}

fn period_of(time: Timestamp) -> i64 {
    time.as_second() / BUCKET_SECONDS
}
