//! What a write to the hall remembers, so that a read-back can tell it from what was there before.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Write, read_back::Sign};
use crate::{
    clients::hall::{Hall, Thread},
    error::Result,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HallContext {
    pub collaboration: String,
    pub messages: usize,
    pub submissions: usize,
    /// To be acknowledged once the write is done. The store marks them in the same transaction.
    pub events: Vec<String>,
    /// Set for a video, which has no key and is found again by its name, length and hash.
    pub upload_name: Option<String>,
}

impl HallContext {
    pub fn before(thread: &Thread) -> Self {
        let submissions = thread.task.as_ref().map_or(0, |task| task.submissions.len());
        Self { collaboration: thread.id.clone(), messages: thread.messages.len(), submissions, ..Self::default() }
    }

    pub fn of(write: &Write) -> Self {
        Self::deserialize(&write.context).unwrap_or_default()
    }
}

pub(super) async fn sign(hall: &Hall, write: &Write) -> Result<Sign> {
    let (before, bytes) = (HallContext::of(write), write.body.as_ref().map_or(&[][..], |body| &body.bytes));
    if let Some(name) = &before.upload_name {
        return Ok(hall.find_upload(&write.path, name, bytes).await?.map_or(Sign::None, Sign::Landed));
    }
    let (thread, sent) =
        (hall.thread(&before.collaboration, None).await?, serde_json::from_slice::<Value>(bytes).unwrap_or_default());
    let mut new_messages =
        thread.messages.iter().skip(before.messages).filter(|message| message.author == write.identity);
    if let Some(message) = new_messages
        .find(|message| sent["content"] == message.text && message.reply_to.as_ref() == sent.get("reply_to"))
    {
        return Ok(Sign::Landed(json!({"message": {"id": message.id}})));
    }
    let has_landed = thread.task.is_some_and(|task| {
        let is_our_review = |review: &Value| {
            hall.dialect().review_decision.find(review) == sent.get("decision")
                && hall.dialect().review_feedback.find(review) == sent.get("feedback")
        };
        (sent["title"] == task.title && sent["description"] == task.brief["description"])
            || task.submissions.iter().skip(before.submissions).any(|submission| sent["summary"] == submission.summary)
            || task.submissions.iter().any(|submission| {
                Some(&submission.id) == sent.get("submission_id")
                    && submission.review.as_ref().is_some_and(is_our_review)
            })
    });
    Ok(if has_landed { Sign::Landed(Value::Null) } else { Sign::None })
}
