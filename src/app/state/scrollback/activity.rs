//! When an agent's last event was, and how many errors it has had lately.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// Errors are counted for five minutes.
const WINDOW_SECONDS: i64 = 300;

/// What one agent's events say about the last few minutes. It outlasts the events themselves,
/// which another agent's flood may push out of memory.
#[derive(Default)]
pub struct Activity {
    pub last_event_at: Option<Timestamp>,
    errors_by_second: BTreeMap<i64, u64>,
    /// The events before this time were not read. `None` if all were.
    pub read_since: Option<Timestamp>,
}

impl Activity {
    /// Records one or more events of the same time, of which `error_count` were errors.
    pub fn record(&mut self, at: Timestamp, error_count: u64) {
        self.last_event_at = self.last_event_at.max(Some(at));
        if error_count == 0 {
            return;
        }

        *self.errors_by_second.entry(at.as_second()).or_default() += error_count;
        self.errors_by_second = self.errors_by_second.split_off(&window_start(at));
    }

    pub fn recent_errors(&self, now: Timestamp) -> u64 {
        let recent = self.errors_by_second.range(window_start(now)..);

        recent.map(|(_, count)| count).sum()
    }

    /// Whether some of the last five minutes' events were not read.
    pub fn may_have_more_errors(&self, now: Timestamp) -> bool {
        self.read_since
            .is_some_and(|since| since.as_second() > window_start(now))
    }
}

fn window_start(now: Timestamp) -> i64 {
    now.as_second() - WINDOW_SECONDS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn an_error_is_counted_for_five_minutes() {
        let mut activity = Activity::default();
        activity.record(at(1000), 2);
        activity.record(at(1200), 1);

        assert_eq!(activity.recent_errors(at(1300)), 3);
        assert_eq!(activity.recent_errors(at(1301)), 1);
    }
}
