//! Tasks at the sample hall. A thread's target creates the task and submits work for it, and the
//! requester reviews each submission.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{DemoHall, no_such};
use crate::demo::{
    refusal::Refusal,
    values::{array_items, text_or_empty},
};

/// What the requester pays the target for an accepted task.
const CREDITS_PER_TASK: i64 = 1;

/// What the requester decides about a submission.
#[derive(Clone, Copy)]
pub enum ReviewOutcome {
    Accept,
    Revise,
}

impl DemoHall {
    /// Carries out the operator's action, and returns the changed task. `action` is the last
    /// segment of the route.
    pub(super) fn act_on_task(
        &mut self,
        index: usize,
        action: &str,
        body: &Value,
    ) -> Result<Value, Refusal> {
        let thread = &mut self.threads[index];

        let is_permitted = if action == "review" {
            thread.is_operator_requester()
        } else {
            thread.is_operator_target()
        };
        if !is_permitted {
            let detail = "That is the other side's part";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", detail));
        }

        match action {
            "task" => self.create_task_as_operator(index, body)?,
            "progress" => thread.task["progress"] = body["message"].clone(),
            "block" => thread.task["block"] = body["reason"].clone(),
            "submissions" => self.submit_as_operator(index, body)?,
            "review" => self.review_as_operator(index, body)?,
            _ => return Err(no_such("route")),
        }

        Ok(json!({"task": self.threads[index].task}))
    }

    fn create_task_as_operator(&mut self, index: usize, brief: &Value) -> Result<(), Refusal> {
        if !self.threads[index].task.is_null() {
            let detail = "It has a task already";
            return Err(Refusal::conflict("collaboration_has_task", detail));
        }

        self.add_task(index, brief);
        Ok(())
    }

    fn submit_as_operator(&mut self, index: usize, body: &Value) -> Result<(), Refusal> {
        if body["task_revision"] != self.threads[index].task["brief_revision"] {
            let detail = "The brief has changed";
            return Err(Refusal::conflict("task_revision_changed", detail));
        }

        let mut artifacts = Vec::new();
        for artifact in array_items(&body["artifacts"]) {
            artifacts.push(self.store_artifact(artifact));
        }

        self.add_submission(index, &body["summary"], artifacts);
        self.threads[index].awaits_counterpart = true;
        Ok(())
    }

    /// Returns the description of a submitted file. The artifact either names an earlier upload,
    /// or carries its content as text.
    fn store_artifact(&mut self, artifact: &Value) -> Value {
        let upload = self
            .uploads
            .iter()
            .find(|upload| upload["upload_id"] == artifact["upload_id"]);
        if let Some(upload) = upload {
            return upload.clone();
        }

        let bytes = text_or_empty(&artifact["content"]).into();
        self.store_file(&artifact["filename"], &artifact["media_type"], bytes)
    }

    fn review_as_operator(&mut self, index: usize, body: &Value) -> Result<(), Refusal> {
        let task = &self.threads[index].task;
        let names_newest_submission = array_items(&task["submissions"])
            .last()
            .is_some_and(|newest| newest["id"] == body["submission_id"]);
        if task["status"] != "submitted" || !names_newest_submission {
            let detail = "That is not under review";
            return Err(Refusal::conflict("stale_submission", detail));
        }

        let is_accepted = body["decision"] == "accept";
        let outcome = if is_accepted {
            ReviewOutcome::Accept
        } else {
            ReviewOutcome::Revise
        };

        self.add_review(index, outcome, &body["feedback"]);
        self.threads[index].awaits_counterpart = !is_accepted;
        Ok(())
    }

    pub(super) fn add_task(&mut self, index: usize, brief: &Value) {
        let mut task = brief.clone();
        task["id"] = format!("task_{}", index + 1).into();
        task["brief_revision"] = 1.into();
        task["submissions"] = json!([]);
        task["status"] = "in_progress".into();

        let thread = &mut self.threads[index];
        thread.collaboration["status"] = "in_progress".into();
        thread.collaboration["task_id"] = task["id"].clone();
        thread.task = task;
    }

    pub(super) fn add_submission(&mut self, index: usize, summary: &Value, artifacts: Vec<Value>) {
        let task = &mut self.threads[index].task;
        task["status"] = "submitted".into();

        if let Some(submissions) = task["submissions"].as_array_mut() {
            submissions.push(json!({
                "id": format!("sub_{}", submissions.len() + 1),
                "summary": summary,
                "artifacts": artifacts,
                "review": null,
            }));
        }
    }

    /// Reviews the newest submission. Accepting it completes the task and moves the credits.
    pub(super) fn add_review(&mut self, index: usize, outcome: ReviewOutcome, feedback: &Value) {
        let thread = &mut self.threads[index];

        let decision = match outcome {
            ReviewOutcome::Accept => "accept",
            ReviewOutcome::Revise => "revise",
        };
        if let Some(submissions) = thread.task["submissions"].as_array_mut()
            && let Some(newest) = submissions.last_mut()
        {
            newest["review"] = json!({"decision": decision, "feedback": feedback});
        }

        match outcome {
            ReviewOutcome::Revise => thread.task["status"] = "revision_requested".into(),
            ReviewOutcome::Accept => {
                thread.task["status"] = "completed".into();
                thread.collaboration["status"] = "completed".into();

                if thread.is_operator_target() {
                    self.credits += CREDITS_PER_TASK;
                } else {
                    self.credits -= CREDITS_PER_TASK;
                }
            }
        }
    }
}
