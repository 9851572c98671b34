//! Sends a write to the hall, through the outbox.
//!
//! The thread is read again first, so that nothing is written on the basis of an outdated view.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    HallSession,
    actions::{HallAction, HallWrite, ReviewDecision, TaskBrief},
    files::{self, Deliverable},
};
use crate::{
    clients::hall::{HallWriteContext, Thread, VIDEO_MEDIA_TYPE},
    config::address,
    error::{Error, Result},
    model::write::StoredWrite,
    net::Body,
    outbox::{self, Outcome, Progress},
    text,
    workflows::{TargetState, WriteResult},
};

/// The path and the body of a POST to the hall.
struct Post {
    path: String,
    body: Body,
}

impl Post {
    fn json(path: String, body: &Value) -> Self {
        Self {
            path,
            body: Body::json(body),
        }
    }

    /// A POST to one of the endpoints of the thread's task.
    fn to_task(thread: &Thread, endpoint: &str, body: &Value) -> Result<Self> {
        Ok(Self::json(task_path(thread, endpoint)?, body))
    }
}

impl HallSession {
    pub async fn write(&self, write: HallWrite, progress: Progress<'_>) -> WriteResult {
        let sent = self.send(&write, progress).await;
        let outcome = sent.unwrap_or_else(Outcome::NotSent);

        self.finish_write(&write.collaboration, outcome).await
    }

    /// Finishes a write or a retry: acknowledges the events that it has dealt with, and reads the
    /// thread again if the hall can be reached.
    pub async fn finish_write(&self, thread_id: &str, outcome: Outcome) -> WriteResult {
        if matches!(outcome, Outcome::Done(_)) {
            // If this fails, the next poll tries again.
            let _ = self.acknowledge_due().await;
        }

        let has_hall_answered = match &outcome {
            Outcome::NotSent(_) => false,
            Outcome::Unknown { retry_refused, .. } => *retry_refused,
            Outcome::Done(_) | Outcome::Refused(_) | Outcome::Conflict(_) => true,
        };
        if !has_hall_answered {
            return WriteResult::without_target_state(outcome);
        }

        let thread = self.read_thread(thread_id).await;
        let outcome = match outcome {
            Outcome::Refused(error) => self.explain_refusal(error, thread_id, thread.as_ref().ok()),
            other => other,
        };

        WriteResult {
            outcome,
            target_state: Some(thread.map(|thread| TargetState::Thread(Arc::new(thread)))),
        }
    }

    /// Adds a hint to a refusal, or turns it into a conflict if it means that the task has changed.
    fn explain_refusal(&self, error: Error, thread_id: &str, thread: Option<&Thread>) -> Outcome {
        if error.status() == Some(403) {
            let role = thread.map_or("a third party", |thread| {
                thread.describe_role(&self.account.id)
            });
            let hint = format!("In {thread_id} this account is {role}");
            return Outcome::Refused(error.with_hint(hint));
        }

        match error.problem().and_then(|problem| problem.code.as_deref()) {
            Some("collaboration_has_task") => {
                Outcome::Refused(error.with_hint("Continue with the existing task"))
            }
            Some("task_revision_changed" | "stale_submission") => Outcome::Conflict(error),
            _ => Outcome::Refused(error),
        }
    }

    /// Checks the write against the thread as it is now, and hands it to the outbox. An error
    /// means that the write was not sent.
    async fn send(&self, write: &HallWrite, progress: Progress<'_>) -> Result<Outcome> {
        let connection = self.hall.connection();
        outbox::require_writable(connection)?;

        let target = write.target().to_string();
        let _lock = self.outbox.lock_target(connection, &target).await?;
        let thread = self.read_thread(&write.collaboration).await?;

        let obstacle = write
            .action
            .obstacle(&thread, &self.account.id, self.file_kinds());
        if let Some(reason) = obstacle.or_else(|| write.action.text_obstacle(&write.text)) {
            return Ok(Outcome::Refused(Error::failed(reason)));
        }
        if let Some(change) = unseen_change(write, &thread) {
            return Ok(Outcome::Conflict(Error::failed(change)));
        }

        let post = self.prepare_post(write, &thread, progress).await?;
        let context = HallWriteContext {
            events: write.events.clone(),
            ..HallWriteContext::before(&thread)
        };
        let stored = StoredWrite {
            draft: write.draft.clone(),
            ..self.stored_write(write, post, &context)
        };

        Ok(self.outbox.send(&*self.hall, stored, progress).await)
    }

    /// Builds the request for a write. For a submission, this also uploads its videos.
    async fn prepare_post(
        &self,
        write: &HallWrite,
        thread: &Thread,
        progress: Progress<'_>,
    ) -> Result<Post> {
        let text = &write.text;

        match &write.action {
            HallAction::Reply { to } => reply_post(thread, to.as_ref(), text),
            HallAction::CreateTask(brief) => new_task_post(thread, brief),
            HallAction::Progress => Post::to_task(thread, "progress", &json!({"message": text})),
            HallAction::Block => Post::to_task(thread, "block", &json!({"reason": text})),
            HallAction::Submit { files, .. } => {
                self.prepare_submission(write, thread, files, progress)
                    .await
            }
            HallAction::Review {
                submission,
                decision,
                ..
            } => review_post(thread, submission, *decision, text),
        }
    }

    async fn prepare_submission(
        &self,
        write: &HallWrite,
        thread: &Thread,
        files: &[Deliverable],
        progress: Progress<'_>,
    ) -> Result<Post> {
        let Some(revision) = thread.task_revision() else {
            let error = Error::failed("the task has no readable revision");
            return Err(error.with_hint("Set task_revision under [hall.dialect]"));
        };
        for file in files {
            file.check_unchanged_on_disk().await?;
        }

        let mut artifacts = Vec::new();
        for file in files {
            let artifact = if file.is_video() {
                let upload_id = self.upload(write, thread, file, progress).await?;
                json!({"upload_id": upload_id})
            } else {
                file.inline_artifact(self.hall.dialect())
            };
            artifacts.push(artifact);
        }

        let body = json!({
            "summary": write.text,
            "task_revision": revision,
            "artifacts": artifacts,
        });
        Post::to_task(thread, "submissions", &body)
    }

    /// Uploads a video, and returns the upload's id. If the hall already has the file, from an
    /// attempt whose reply was lost, the file is not sent again.
    async fn upload(
        &self,
        write: &HallWrite,
        thread: &Thread,
        file: &Deliverable,
        progress: Progress<'_>,
    ) -> Result<Value> {
        let path = task_path(thread, "uploads")?;
        let find_by_hash = || self.hall.find_upload(&path, &file.name, &file.bytes);

        if let Some(id) = find_by_hash().await? {
            self.settle_earlier_uploads(write, file, progress).await?;
            return Ok(id);
        }

        let stored = self.stored_upload(write, thread, path.clone(), file);
        let outcome = self.outbox.send(&*self.hall, stored, progress).await;
        let name_the_file = |error: Error| error.context(format!("the upload of {}", file.name));
        let reply = outcome.result().map_err(name_the_file)?;

        if let Some(id) = self.hall.id_in_receipt(reply) {
            return Ok(id);
        }

        find_by_hash().await?.ok_or_else(|| {
            let message = format!("{} was uploaded, but the hall gave no id for it", file.name);
            Error::failed(message).with_hint("Set upload_id and file_sha256 under [hall.dialect]")
        })
    }

    /// Retries each upload of this file whose outcome is unknown. The hall has the file, so the
    /// retry sends nothing: it only reads back, and marks the outbox entry as done.
    async fn settle_earlier_uploads(
        &self,
        write: &HallWrite,
        file: &Deliverable,
        progress: Progress<'_>,
    ) -> Result<()> {
        let settled_entries_wanted = 0;
        let target = write.target();

        for row in self.outbox.list(settled_entries_wanted).await? {
            if !row.is_unsettled_write_to(self.hall.connection(), &target) {
                continue;
            }

            let id = row.entry.id;
            let earlier = self.outbox.find(id).await?.entry.write;
            let has_same_bytes = earlier.body.is_some_and(|body| body.bytes == file.bytes);
            if earlier.reason == file.name && has_same_bytes {
                // If this fails, the entry stays in the outbox, and the submission can still go.
                let _ = self
                    .outbox
                    .retry_under_target_lock(&*self.hall, id, progress)
                    .await;
            }
        }

        Ok(())
    }

    /// The outbox's record of a video's upload. Its reason is the file's name.
    fn stored_upload(
        &self,
        write: &HallWrite,
        thread: &Thread,
        path: String,
        file: &Deliverable,
    ) -> StoredWrite {
        let body = Body {
            content_type: VIDEO_MEDIA_TYPE.to_owned(),
            bytes: file.bytes.clone(),
        };
        let context = HallWriteContext {
            upload_name: Some(file.name.clone()),
            ..HallWriteContext::before(thread)
        };

        StoredWrite {
            action: "upload".to_owned(),
            reason: file.name.clone(),
            ..self.stored_write(write, Post { path, body }, &context)
        }
    }

    /// The outbox's record of a write.
    fn stored_write(
        &self,
        write: &HallWrite,
        post: Post,
        context: &HallWriteContext,
    ) -> StoredWrite {
        StoredWrite {
            identity: self.account.id.clone(),
            target: write.target(),
            action: write.action.name().to_owned(),
            method: "POST".to_owned(),
            path: post.path,
            body: Some(post.body),
            context: serde_json::to_value(context).unwrap_or_default(),
            actor: self.account.name.clone(),
            reason: write.text.trim().to_owned(),
            ..StoredWrite::default()
        }
    }
}

/// What has changed in the thread that the operator must see before the write can go.
fn unseen_change(write: &HallWrite, thread: &Thread) -> Option<String> {
    if let Some(messages_seen) = write.messages_seen
        && messages_seen < thread.messages.len()
    {
        return Some("messages arrived while you were writing".to_owned());
    }

    if let HallAction::CreateTask(brief) = &write.action
        && brief.credits != thread.credits()
    {
        let budget = text::count(thread.credits(), "credit");
        return Some(format!("the budget has changed: it is now {budget}"));
    }

    if let HallAction::Submit { revision, .. } = &write.action
        && let Some(current) = thread.task_revision()
        && revision.as_ref() != Some(current)
    {
        return Some(format!(
            "the brief has changed: it is at revision {current}"
        ));
    }

    None
}

fn task_path(thread: &Thread, endpoint: &str) -> Result<String> {
    let task_id = thread.task.as_ref().map_or("", |task| &task.id);

    address::path(&["api", "tasks", task_id, endpoint])
}

fn reply_post(thread: &Thread, chosen_id: Option<&Value>, text: &str) -> Result<Post> {
    let newest_id = thread.messages.last().map(|message| &message.id);
    let Some(reply_to) = chosen_id.or(newest_id).filter(|id| !id.is_null()) else {
        let error = Error::failed("the message has no readable id");
        return Err(error.with_hint("Set message_id under [hall.dialect]"));
    };

    let body = json!({"content": text, "mention_ids": [], "reply_to": reply_to});
    Ok(Post::json("/api/hall/messages".to_owned(), &body))
}

fn new_task_post(thread: &Thread, brief: &TaskBrief) -> Result<Post> {
    let required_files: Vec<Value> = brief
        .files
        .iter()
        .map(|name| json!({"filename": name, "media_type": files::required_media_type(name)}))
        .collect();
    let body = json!({
        "title": brief.title,
        "description": brief.description,
        "acceptance_criteria": brief.criteria,
        "required_artifacts": required_files,
        "inputs": [],
        "budget_credits": brief.credits,
    });

    let path = address::path(&["api", "hall", "collaborations", &thread.id, "task"])?;
    Ok(Post::json(path, &body))
}

fn review_post(
    thread: &Thread,
    submission_id: &Value,
    decision: ReviewDecision,
    feedback: &str,
) -> Result<Post> {
    let decision = match decision {
        ReviewDecision::Accept => "accept",
        ReviewDecision::Revise => "revise",
    };
    let body = json!({
        "submission_id": submission_id,
        "decision": decision,
        "feedback": feedback,
    });

    Post::to_task(thread, "review", &body)
}
