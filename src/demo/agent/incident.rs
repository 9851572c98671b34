//! The incident in one agent's past: a colleague shortened a time-out, and since then postings
//! fail, mostly those of one vendor. The failures stop when the time-out is long enough again.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{COLLEAGUE, DemoAgent, validation::Audit};

/// How far back the agent's steady work goes.
const BUSY_MINUTES: i64 = 240;
const SECONDS_BETWEEN_STEPS: usize = 5;
const CHANGE_MINUTES_AGO: i64 = 41;

const SHORT_TIMEOUT_SECONDS: u64 = 2;
/// With a shorter time-out than this, postings fail.
const NEEDED_TIMEOUT_SECONDS: u64 = 10;
/// A failed posting takes up to this much longer than the time-out.
const MAX_OVERRUN_MS: u64 = 90;

// These are primes, so that the cycles do not fall into step with one another.
const STEPS_PER_FAILURE: u64 = 3;
const FAILURES_PER_OTHER_KIND: u64 = 13;
const FAILURES_PER_OTHER_VENDOR: u64 = 7;

/// The ERP takes longest over this vendor's invoices.
const SLOW_VENDOR: &str = "Heron Freight";
const OTHER_VENDORS: [&str; 3] = ["Alder Paper", "Kestrel Tools", "Moss Catering"];

impl DemoAgent {
    /// Goes through the minute of the past that begins at `start`.
    pub(super) fn simulate_incident_minute(&mut self, minutes_ago: i64, start: Timestamp) {
        if minutes_ago == CHANGE_MINUTES_AGO {
            self.shorten_timeout(start);
        }
        if minutes_ago >= BUSY_MINUTES {
            return;
        }

        for second in (1..60).step_by(SECONDS_BETWEEN_STEPS) {
            self.run_job_step(start + SignedDuration::from_secs(second));
        }
    }

    fn shorten_timeout(&mut self, at: Timestamp) {
        let audit = Audit {
            actor: COLLEAGUE,
            reason: "Fail fast when the ERP is slow",
        };

        self.settings["timeout"] = SHORT_TIMEOUT_SECONDS.into();
        self.record_settings_version(audit, &json!({"timeout": SHORT_TIMEOUT_SECONDS}), at);
    }

    /// The error that takes the place of the next routine event, if that step fails.
    pub(super) fn incident_error(&self) -> Option<Value> {
        let timeout = self.settings["timeout"].as_u64()?;
        let sequence = self.newest_sequence();

        let is_failing = self.sample.has_incident && timeout < NEEDED_TIMEOUT_SECONDS;
        if !is_failing || !sequence.is_multiple_of(STEPS_PER_FAILURE) {
            return None;
        }

        let failure = sequence / STEPS_PER_FAILURE;
        let vendor = if failure.is_multiple_of(FAILURES_PER_OTHER_VENDOR) {
            OTHER_VENDORS[failure as usize % OTHER_VENDORS.len()]
        } else {
            SLOW_VENDOR
        };
        let duration_ms = timeout * 1000 + failure % MAX_OVERRUN_MS;

        let mut event = json!({
            "type": "erp.timeout",
            "severity": "error",
            "message": format!("No answer from the ERP in {timeout} s"),
            "data": {"vendor": vendor, "stage": "post", "duration_ms": duration_ms},
        });
        if failure.is_multiple_of(FAILURES_PER_OTHER_KIND) {
            event["type"] = "job.failed".into();
            event["message"] = "Gave up after three tries".into();
        }

        Some(event)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::demo::{BILLING_SAMPLE, SIBLINGS};

    fn agent_with_incident() -> DemoAgent {
        let sibling = SIBLINGS.iter().find(|sibling| sibling.has_incident);

        DemoAgent::sibling(BILLING_SAMPLE, sibling.unwrap()).unwrap()
    }

    fn errors_after(sequence: u64, agent: &DemoAgent) -> Vec<&Value> {
        let events = agent.events_after(sequence);

        events
            .filter(|event| event["severity"] == "error")
            .collect()
    }

    #[test]
    fn the_errors_begin_within_a_minute_of_the_change() {
        let agent = agent_with_incident();
        let time_of = |value: &Value| value.as_str().unwrap().parse::<Timestamp>().unwrap();

        let changed_at = time_of(&agent.settings_history[0]["changed_at"]);
        let first_error_at = time_of(&errors_after(0, &agent)[0]["occurred_at"]);

        assert!((1..60).contains(&first_error_at.duration_since(changed_at).as_secs()));
    }

    #[test]
    fn the_errors_stop_when_the_change_is_undone() {
        let mut agent = agent_with_incident();
        let revert = json!({
            "actor": "me",
            "reason": "Revert",
            "expected_version": 2,
            "values": {"timeout": 30},
        });

        assert!(agent.change_settings(&revert).is_ok());
        let reverted_at = agent.newest_sequence();
        for _ in 0..50 {
            agent.run_job_step(Timestamp::now());
        }

        assert!(errors_after(reverted_at, &agent).is_empty());
    }
}
