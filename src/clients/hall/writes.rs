//! The hall as a destination of the outbox: sending a write, and finding it again in its thread.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Hall, HallTask, Thread};
use crate::{
    clients::{Attempt, ReadBack, Resend, WriteEndpoint, endpoint},
    error::Result,
    json,
    model::write::{StoredWrite, WriteTarget},
    net::{Http, Progress},
};

/// What a write to the hall remembers of its thread, so that a read-back can tell it from what was there before.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HallContext {
    pub collaboration: String,
    /// How many messages the thread had.
    pub messages: usize,
    /// How many submissions its task had.
    pub submissions: usize,
    /// The events to acknowledge once the write is done. The store marks them in the same transaction as the outcome.
    pub events: Vec<String>,
    /// Set for a video, which has no key and is found again by its name, length and hash.
    pub upload_name: Option<String>,
}

impl HallContext {
    pub fn before(thread: &Thread) -> Self {
        Self {
            collaboration: thread.id.clone(),
            messages: thread.messages.len(),
            submissions: thread
                .task
                .as_ref()
                .map_or(0, |task| task.submissions.len()),
            ..Self::default()
        }
    }

    fn of(write: &StoredWrite) -> Self {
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
        endpoint::require_identity("account", &write.identity, &self.account().await?.id)
    }

    async fn send(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Attempt {
        Attempt::from_reply(self.post(write, key, progress).await).noting_reused_key()
    }

    async fn read_back(&self, write: &StoredWrite, _key: &str) -> Result<ReadBack> {
        let before = HallContext::of(write);
        if let Some(name) = &before.upload_name {
            let bytes = write.body.as_ref().map_or(&[][..], |body| &body.bytes);
            let upload = self.find_upload(&write.path, name, bytes).await?;
            return Ok(upload.map_or(ReadBack::Untouched, ReadBack::Landed));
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
        match HallContext::of(write).upload_name {
            Some(_) => Resend::OnlyIfUntouched,
            None => Resend::SameKeyIsSafe,
        }
    }

    /// The id of a reply, by which the thread later marks it as sent from this console.
    fn receipt(&self, write: &StoredWrite, reply: &Value) -> Option<String> {
        if write.action != "reply" {
            return None;
        }

        // A reply that a read-back stands in for has the id at `/message/id`, whatever the dialect says.
        self.dialect()
            .messages
            .posted_message_id
            .text(reply)
            .or_else(|| reply.pointer("/message/id").map(json::plain))
    }

    fn needs_exclusive_target(&self) -> bool {
        true
    }
}

impl Hall {
    async fn post(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Result<Value> {
        let mut call = endpoint::call_for(write, &self.http)?;
        match HallContext::of(write).upload_name {
            Some(name) => call = call.param("filename", name),
            None => call
                .headers
                .push(("Idempotency-Key".to_owned(), key.to_owned())),
        }

        // `Http::open` would try a new token after a 401. That token may be another account's, so it is not used here.
        let token = self.http.token.get().await?;
        endpoint::reply_to(
            &call,
            self.http.open_with(&call, &token),
            &self.http,
            progress,
        )
        .await
    }

    /// Whether the task shows the effect of the body that was sent: its creation, a submission or a review.
    fn task_shows(&self, task: &HallTask, sent: &Value, before: &HallContext) -> bool {
        let is_created =
            sent["title"] == task.title && sent["description"] == task.brief["description"];

        let mut new_submissions = task.submissions.iter().skip(before.submissions);
        let is_submitted = new_submissions.any(|submission| sent["summary"] == submission.summary);

        let is_our_review = |review: &Value| {
            self.dialect().submissions.review_decision.find(review) == sent.get("decision")
                && self.dialect().submissions.review_feedback.find(review) == sent.get("feedback")
        };
        let is_reviewed = task.submissions.iter().any(|submission| {
            Some(&submission.id) == sent.get("submission_id")
                && submission.review.as_ref().is_some_and(is_our_review)
        });

        is_created || is_submitted || is_reviewed
    }
}
