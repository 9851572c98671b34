//! Whether a write is still so young that its service must remember its key.
//!
//! The wall clock can be set back, which makes an old write look young. So the time since the
//! machine started is noted too, in the write's lock file, and both clocks must call it young.

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};

use super::{Outbox, OutboxEntry, lock::Lock};
use crate::time;

/// After this long an agent may have forgotten a write's idempotency key. From then on, only the
/// write's expected version would stop the agent from running it a second time.
const UNVERSIONED_RETRY_LIMIT_MS: i64 = 10 * 60 * 1000;

/// One moment, by the wall clock and by the time since the machine started.
#[derive(Clone, Copy)]
pub struct ClockReadings {
    pub wall_clock: Timestamp,
    /// This clock cannot be set, but it starts again with the machine.
    pub uptime_seconds: i64,
}

impl ClockReadings {
    pub fn now() -> Self {
        Self {
            wall_clock: Timestamp::now(),
            uptime_seconds: clock_gettime(ClockId::Monotonic).tv_sec,
        }
    }
}

impl Outbox {
    /// Whether a retry of all writes may include this entry. If not, it is retried only by its id.
    pub fn is_safe_to_retry_in_bulk(&self, entry: &OutboxEntry, now: ClockReadings) -> bool {
        if entry.write.expected_version.is_some() {
            return true;
        }
        let Some(uptime_then) = Lock::noted_uptime(self.store.folder(), &entry.key) else {
            return false;
        };

        let wall_clock_age_ms = time::millis_between(entry.created, now.wall_clock);
        let uptime_age_seconds = now.uptime_seconds.saturating_sub(uptime_then);

        is_young(wall_clock_age_ms) && is_young(uptime_age_seconds.saturating_mul(1000))
    }
}

/// A negative age comes from a clock that has gone back, and says nothing of the true age.
fn is_young(age_ms: i64) -> bool {
    (0..=UNVERSIONED_RETRY_LIMIT_MS).contains(&age_ms)
}
