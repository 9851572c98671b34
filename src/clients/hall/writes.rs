//! The hall as a destination of the outbox: sending a write, and finding it again in its thread.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Hall, HallTask, Thread};
use crate::{
    clients::{
        Attempt, ReadBack, Resend, WriteEndpoint,
        endpoint::{self, IDEMPOTENCY_KEY},
    },
    error::Result,
    json,
    model::write::{StoredWrite, WriteTarget},
    net::{Http, Progress},
};

/// What is stored with a write about its thread. A read-back uses it to tell the write's effect
/// from what was in the thread before.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HallWriteContext {
    /// The collaboration's id.
    pub collaboration: String,
    /// How many messages the thread had.
    pub messages: usize,
    /// How many submissions its task had.
    pub submissions: usize,
    /// The ids of those submissions.
    pub submission_ids: Vec<Value>,
    /// The events to acknowledge once the write is done. The store marks them in the same
    /// transaction as the outcome.
    pub events: Vec<String>,
    /// Set for the upload of a video. An upload has no idempotency key, so a read-back looks for
    /// its name, length and hash.
    pub upload_name: Option<String>,
}

impl HallWriteContext {
    /// The context of a write that is about to be made to this thread.
    pub fn before(thread: &Thread) -> Self {
        let submissions = thread.task.iter().flat_map(|task| &task.submissions);
        let ids = submissions.clone().map(|submission| submission.id.clone());

        Self {
            collaboration: thread.id.clone(),
            messages: thread.messages.len(),
            submissions: submissions.count(),
            submission_ids: ids.filter(|id| !id.is_null()).collect(),
            ..Self::default()
        }
    }

    fn stored_with(write: &StoredWrite) -> Self {
        Self::deserialize(&write.context).unwrap_or_default()
    }
}

#[async_trait]
impl WriteEndpoint for Hall {
    fn http(&self) -> &Http {
        &self.http
    }

    fn recognises(&self, write: &StoredWrite) -> bool {
        matches!(write.target, WriteTarget::Collaboration(_))
    }

    async fn confirm_identity(&self, write: &StoredWrite) -> Result<()> {
        let account = self.account().await?;

        endpoint::require_identity("account", &write.identity, &account.id)
    }

    fn is_same_change(&self, earlier: &StoredWrite, later: &StoredWrite) -> bool {
        let has_same = |field: &str| earlier.json_body()[field] == later.json_body()[field];

        // A write's reason is its text, or the name of its file.
        match later.action.as_str() {
            // `reply_to` does not count, because it moves on once the earlier reply has landed.
            "reply" | "progress" => earlier.reason == later.reason,
            "upload" => earlier.reason == later.reason && earlier.body == later.body,
            "submission" => has_same("artifacts"),
            "review" => has_same("submission_id") && has_same("decision"),
            // A collaboration has only one task to create or to block.
            _ => true,
        }
    }

    async fn send(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Attempt {
        let reply = self.post(write, key, progress).await;

        Attempt::from_reply(reply).detect_reused_key()
    }

    async fn read_back(&self, write: &StoredWrite, _key: &str) -> Result<ReadBack> {
        let before = HallWriteContext::stored_with(write);
        if let Some(name) = &before.upload_name {
            let bytes = write.body.as_ref().map_or(&[][..], |body| &body.bytes);
            return self.read_upload_back(&write.path, name, bytes).await;
        }

        let thread = self.thread(&before.collaboration, None).await?;
        let sent = write.json_body();

        for message in thread.messages.iter().skip(before.messages) {
            let is_ours = message.author == write.identity
                && sent["content"] == message.text
                && message.reply_to.as_ref() == sent.get("reply_to");
            if is_ours {
                return Ok(ReadBack::Landed(json!({"message": {"id": message.id}})));
            }
        }

        match &thread.task {
            Some(task) if self.task_shows(task, &sent, &before) => {
                Ok(ReadBack::Landed(Value::Null))
            }
            _ => Ok(ReadBack::Inconclusive),
        }
    }

    fn resend_policy(&self, write: &StoredWrite) -> Resend {
        match HallWriteContext::stored_with(write).upload_name {
            Some(_) => Resend::OnlyIfUntouched,
            None => Resend::SameKeyIsSafe,
        }
    }

    /// The id of the message that a reply created. The thread uses it to mark that message as sent
    /// from this console.
    fn receipt(&self, write: &StoredWrite, reply: &Value) -> Option<String> {
        if write.action != "reply" {
            return None;
        }

        // If the message was found by `read_back`, its id is at `/message/id`, whatever the
        // dialect says.
        self.dialect()
            .messages
            .posted_message_id
            .text(reply)
            .or_else(|| reply.pointer("/message/id").map(json::plain_text))
    }

    fn needs_exclusive_target(&self) -> bool {
        true
    }
}

impl Hall {
    async fn post(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Result<Value> {
        let call = endpoint::call_for(write, &self.http)?;
        let call = match HallWriteContext::stored_with(write).upload_name {
            Some(name) => call.param("filename", name),
            None => call.header(IDEMPOTENCY_KEY, key),
        };

        // `Http::open` would try a new token after a 401. That token may be another account's, so
        // a write is only ever sent with the current one.
        let token = self.http.token.get().await?;
        let response = self.http.open_with_token(&call, &token);

        endpoint::wait_for_reply(&call, response, &self.http, progress).await
    }

    /// Whether the task shows the effect of the body that was sent: the task's creation, a
    /// submission or a review.
    fn task_shows(&self, task: &HallTask, sent: &Value, before: &HallWriteContext) -> bool {
        let is_created =
            sent["title"] == task.title && sent["description"] == task.brief["description"];

        let has_more_submissions = task.submissions.len() > before.submissions;
        let is_submitted = has_more_submissions
            && task.submissions.iter().any(|submission| {
                !before.submission_ids.contains(&submission.id)
                    && sent["summary"] == submission.summary
            });

        let names = &self.dialect().submissions;
        let is_our_review = |review: &Value| {
            names.review_decision.find(review) == sent.get("decision")
                && names.review_feedback.find(review) == sent.get("feedback")
        };
        let is_reviewed = task.submissions.iter().any(|submission| {
            Some(&submission.id) == sent.get("submission_id")
                && submission.review.as_ref().is_some_and(is_our_review)
        });

        is_created || is_submitted || is_reviewed
    }
}
