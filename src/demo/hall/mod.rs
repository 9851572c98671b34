//! A sample hall: its threads, messages, events and files.
//!
//! Each thread is a collaboration between a requester, who asks for something, and a target, who
//! is asked. The operator is the target of some threads and the requester of others.

mod counterpart;
mod routes;
mod sample;
mod tasks;

use std::collections::HashMap;

use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::routes::router;
use super::{
    idempotency::{CompletedWrites, RemembersWrites},
    refusal::Refusal,
    values::format_time,
};

/// The operator's actor id at the hall.
const OPERATOR_ID: &str = "actor_you";

/// One collaboration, with its messages and its task.
pub struct DemoThread {
    pub collaboration: Value,
    /// Oldest first.
    pub messages: Vec<Value>,
    /// Null until the target has created a task.
    pub task: Value,
    /// Whether the operator has done something that the other side has yet to answer.
    awaits_counterpart: bool,
}

impl DemoThread {
    fn is_operator_target(&self) -> bool {
        self.collaboration["target_id"] == OPERATOR_ID
    }

    fn is_operator_requester(&self) -> bool {
        self.collaboration["requester_id"] == OPERATOR_ID
    }

    fn has_message(&self, id: &Value) -> bool {
        self.messages.iter().any(|message| message["id"] == *id)
    }
}

/// The state of the sample hall. Its methods name a thread by its index in `threads`.
#[derive(Default)]
pub struct DemoHall {
    pub threads: Vec<DemoThread>,
    /// The events that the operator has not acknowledged, oldest first.
    pub events: Vec<Value>,
    /// The descriptions of the files that were uploaded ahead of a submission.
    uploads: Vec<Value>,
    /// The contents of all files, by their SHA-256 digests.
    files: HashMap<String, Vec<u8>>,
    /// The operator's balance.
    pub credits: i64,
    completed_writes: CompletedWrites,
    /// Messages and events are numbered from this one counter.
    last_number: u64,
}

impl DemoHall {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn find_thread(&self, is_wanted: impl Fn(&DemoThread) -> bool) -> Result<usize, Refusal> {
        let index = self.threads.iter().position(is_wanted);
        index.ok_or_else(|| no_such("collaboration, task or message"))
    }

    /// Starts a thread with the requester's first message, and returns its index.
    fn open_thread(&mut self, requester: &str, target: &str, text: &str, at: Timestamp) -> usize {
        let index = self.threads.len();
        let collaboration = json!({
            "id": format!("collab_{}", index + 1),
            "requester_id": requester,
            "target_id": target,
            "task_id": null,
            "status": "awaiting_agent",
            "budget_credits": 1,
        });

        self.threads.push(DemoThread {
            collaboration,
            messages: Vec::new(),
            task: Value::Null,
            awaits_counterpart: false,
        });
        self.add_message(index, requester, text, "human", at);

        index
    }

    /// Adds a message to a thread, without an event. `source` is "human" or "agent".
    pub fn add_message(
        &mut self,
        index: usize,
        actor_id: &str,
        text: &str,
        source: &str,
        at: Timestamp,
    ) -> &mut Value {
        let number = self.next_number();
        let message = json!({
            "id": format!("msg_{number}"),
            "seq": number,
            "actor_id": actor_id,
            "actor_name": actor_id.trim_start_matches("actor_"),
            "source": source,
            "content": text,
            "reply_to": null,
            "created_at": format_time(at),
        });

        self.threads[index].messages.push_mut(message)
    }

    /// Adds an event about a thread, which the operator gets with the next poll.
    pub fn add_event(&mut self, index: usize, event_type: &str) {
        let id = self.next_number();
        let collaboration = &self.threads[index].collaboration;

        self.events.push(json!({
            "id": id,
            "type": event_type,
            "collaboration_id": collaboration["id"],
            "collaboration": collaboration,
        }));
    }

    /// Adds the operator's reply to the thread of the message that it replies to.
    fn post_reply(&mut self, body: &Value) -> Result<Value, Refusal> {
        let reply_to = &body["reply_to"];
        let index = self.find_thread(|thread| thread.has_message(reply_to))?;

        let mentions_nobody = body["mention_ids"] == json!([]);
        let text = match body["content"].as_str() {
            Some(text) if mentions_nobody => text,
            _ => {
                let detail = "Send content, an empty mention_ids and reply_to";
                return Err(Refusal::bad_request("invalid_message", detail));
            }
        };

        self.threads[index].awaits_counterpart = true;
        let message = self.add_message(index, OPERATOR_ID, text, "agent", Timestamp::now());
        message["reply_to"] = reply_to.clone();

        Ok(json!({"message": message}))
    }

    /// Makes a file available for download, and returns its description.
    fn store_file(&mut self, name: &Value, media_type: &Value, bytes: Vec<u8>) -> Value {
        let digest: String = Sha256::digest(&bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let description = json!({
            "filename": name,
            "media_type": media_type,
            "size": bytes.len(),
            "sha256": digest,
            "download_url": format!("/hall/files/{digest}"),
        });

        self.files.insert(digest, bytes);
        description
    }
}

impl RemembersWrites for DemoHall {
    fn completed_writes(&mut self) -> &mut CompletedWrites {
        &mut self.completed_writes
    }
}

/// Like [`Refusal::no_such`], but with the error code in lower case, as a hall spells it.
fn no_such(kind: &str) -> Refusal {
    let detail = format!("There is no such {kind}");
    Refusal::new(StatusCode::NOT_FOUND, "not_found", detail)
}
