//! The two clocks: the wall clock for dates, and a steady one for order and for short waits.

use std::{sync::LazyLock, time::Instant};

use jiff::Timestamp;

/// One moment, by both clocks.
#[derive(Clone, Copy)]
pub struct Moment {
    pub wall: Timestamp,
    pub steady: Timestamp,
}

impl Moment {
    pub fn now() -> Self {
        Self {
            wall: Timestamp::now(),
            steady: steady_now(),
        }
    }
}

/// A time that starts at the wall clock's, and does not follow when that clock is set.
///
/// It can be compared only with other steady times of this process, and must not be stored.
pub fn steady_now() -> Timestamp {
    static START: LazyLock<(Timestamp, Instant)> =
        LazyLock::new(|| (Timestamp::now(), Instant::now()));

    let (start_time, started) = *START;
    start_time + started.elapsed()
}
