//! A sample agent that speaks EACP: its state, and how it is built from a file in `assets/demo`.

mod activity;
mod cases;
mod events;
mod export;
mod incident;
mod jobs;
mod paging;
mod routes;
mod sample;
mod settings;
mod sibling;
mod source_file;
mod validation;
mod views;
mod work;
mod work_routes;

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;

pub use self::{activity::simulate_activity, routes::router, sibling::Sibling};
use self::{cases::DemoCase, sample::AgentSample, work::Work};
use super::idempotency::{CompletedWrites, RemembersWrites};

/// The actor name of the simulated second operator, who works on the same queue.
const COLLEAGUE: &str = "demo:colleague";

/// The state of one sample agent.
pub struct DemoAgent {
    sample: AgentSample,
    pub manifest: Value,
    /// Open and closed cases, oldest first.
    cases: Vec<DemoCase>,
    /// Oldest first.
    events: VecDeque<Value>,
    /// The sequence number of the newest event. Event streams wait for it to change.
    pub newest_event_sequence: watch::Sender<u64>,
    /// The current settings, with their secrets readable.
    pub settings: Value,
    settings_version: u64,
    /// Newest first.
    settings_history: Vec<Value>,
    pub work: Work,
    completed_writes: CompletedWrites,
    /// Whether the colleague sometimes edits a case just before the operator's action arrives.
    has_colleague: bool,
    /// How many actions on cases have been asked for, refused ones included.
    case_action_count: u64,
}

impl DemoAgent {
    /// Builds an agent that looks as if it had been running for days.
    pub fn new(sample_json: &str, has_colleague: bool) -> serde_json::Result<Self> {
        let sample = serde_json::from_str(sample_json)?;

        Ok(Self::from_sample(sample, has_colleague))
    }

    /// Builds a further agent from the same sample. The colleague leaves its cases alone.
    pub fn sibling(sample_json: &str, sibling: &Sibling) -> serde_json::Result<Self> {
        let mut sample = serde_json::from_str(sample_json)?;
        sibling.adapt(&mut sample);

        let has_colleague = false;
        Ok(Self::from_sample(sample, has_colleague))
    }

    fn from_sample(sample: AgentSample, has_colleague: bool) -> Self {
        let mut agent = Self {
            manifest: sample.manifest(),
            settings: sample.settings.clone(),
            work: sample.work.clone(),
            sample,
            cases: Vec::new(),
            events: VecDeque::new(),
            newest_event_sequence: watch::Sender::new(0),
            settings_version: 0,
            settings_history: Vec::new(),
            completed_writes: CompletedWrites::new(),
            has_colleague,
            case_action_count: 0,
        };
        agent.simulate_past(Timestamp::now());

        agent
    }

    fn status(&self) -> Value {
        // The job counts are made up. The factors are arbitrary, and make them vary with events.
        let sequence = self.newest_sequence();
        let mut status = json!({
            "state": "running",
            "active_jobs": 1 + sequence % 3,
            "queued_jobs": sequence * 7 % 19,
        });

        for (key, value) in &self.sample.status {
            status[key] = value.clone();
        }
        status
    }
}

impl RemembersWrites for DemoAgent {
    fn completed_writes(&mut self) -> &mut CompletedWrites {
        &mut self.completed_writes
    }
}
