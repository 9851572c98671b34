//! A sample agent's jobs. They are not stored, but derived from the events that name them.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::DemoAgent;
use crate::demo::{refusal::Refusal, values::increment};

impl DemoAgent {
    /// All jobs, newest first.
    pub(super) fn jobs(&self) -> Vec<Value> {
        let mut jobs = IndexMap::new();

        for event in &self.events {
            if let Some(id) = event["job_id"].as_str() {
                let job = jobs.entry(id).or_insert_with(|| new_job(id, event));
                add_step(job, event);
            }
        }

        if let Some((_, newest)) = jobs.last_mut()
            && newest["status"] != "failed"
        {
            newest["status"] = "running".into();
        }

        jobs.into_values().rev().collect()
    }

    pub(super) fn job(&self, id: &str) -> Result<Value, Refusal> {
        let job = self.jobs().into_iter().find(|job| job["id"] == id);
        job.ok_or_else(|| Refusal::no_such("job"))
    }
}

fn new_job(id: &str, first_event: &Value) -> Value {
    json!({
        "id": id,
        "status": "succeeded",
        "started_at": first_event["occurred_at"],
        "steps": 0,
    })
}

fn add_step(job: &mut Value, event: &Value) {
    increment(&mut job["steps"]);

    // A failed job goes on showing the step that failed.
    if job["status"] == "failed" {
        return;
    }

    job["last_step"] = event["message"].clone();
    if event["severity"] == "error" {
        job["status"] = "failed".into();
    }
}
