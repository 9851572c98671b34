//! What a sample agent does unasked: a made-up past, and the ongoing work of a lively demo.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::time::sleep;

use super::{COLLEAGUE, DemoAgent, validation::Audit};
use crate::demo::{DemoService, values::text_or_empty};

const FIRST_SETTINGS_AGE: SignedDuration = SignedDuration::from_hours(72);
/// How far back the past goes. A sample case must be younger than this.
const PAST_MINUTES: i64 = 3000;
/// The most recent part of the past, in which the agent did one job step each minute.
const BUSY_MINUTES: i64 = 120;

const FIRST_JOB_NUMBER: u64 = 5200;
const EVENTS_PER_JOB: u64 = 4;
const MAX_LEDGER_ENTRIES: usize = 50_000;

/// A lively agent repeats a cycle of this many ticks. All but two of them are job steps.
const TICKS_PER_CYCLE: u64 = 80;
const NEW_CASE_TICK: u64 = 25;
const COLLEAGUE_EDIT_TICK: u64 = 55;

/// Makes the agent do one thing after each `interval`, until the task is aborted.
pub async fn simulate_activity(served: DemoService, interval: Duration) {
    for tick in 1_u64.. {
        sleep(interval).await;

        let mut agent = served.lock();
        match tick % TICKS_PER_CYCLE {
            NEW_CASE_TICK => agent.open_new_case(),
            COLLEAGUE_EDIT_TICK => agent.let_colleague_edit(None),
            _ => agent.run_job_step(Timestamp::now()),
        }
    }
}

impl DemoAgent {
    /// Records the first settings, and then goes through the past minute by minute, so that cases
    /// and events come in the order of their times.
    pub(super) fn simulate_past(&mut self, now: Timestamp) {
        let audit = Audit {
            actor: COLLEAGUE,
            reason: "First set-up",
        };
        self.record_settings_version(audit, &json!({}), now - FIRST_SETTINGS_AGE);

        for minutes_ago in (1..PAST_MINUTES).rev() {
            let time = now - SignedDuration::from_mins(minutes_ago);

            let samples = &self.sample.cases;
            if let Some(sample) = samples.iter().find(|case| case.minutes_old == minutes_ago) {
                self.open_case(sample.clone(), time);
            }
            if self.sample.has_incident {
                self.simulate_incident_minute(minutes_ago, time);
            } else if minutes_ago < BUSY_MINUTES {
                self.run_job_step(time);
            }
        }
    }

    /// Emits the next of the sample's routine events, and enters it in the ledger.
    pub(super) fn run_job_step(&mut self, at: Timestamp) {
        let sequence = self.newest_sequence();
        let job_id = format!("job-{}", FIRST_JOB_NUMBER + sequence / EVENTS_PER_JOB);

        let routine_events = &self.sample.events;
        let routine = &routine_events[sequence as usize % routine_events.len()];
        let mut event = self.incident_error().unwrap_or_else(|| routine.clone());
        event["job_id"] = job_id.as_str().into();

        let action = text_or_empty(&event["type"]);
        let audit = Audit {
            actor: "agent",
            reason: "",
        };
        self.work.add_ledger_entry(action, &job_id, audit, at);
        self.work.ledger.truncate(MAX_LEDGER_ENTRIES);

        self.emit(&event, at);
    }
}
