//! A sample agent's ledger, commands and model binding.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    settings::SECRET_MASK,
    validation::{Audit, check_input, check_write},
};
use crate::demo::{
    refusal::Refusal,
    values::{format_time, text_or_empty},
};

/// How long every command appears to run.
const OPERATION_DURATION: SignedDuration = SignedDuration::from_millis(1500);

/// What a sample agent offers besides its cases, events and settings.
#[derive(Clone, Deserialize)]
pub struct Work {
    /// Each command is either a bare name, or an object with a `name`.
    pub(super) commands: Vec<Value>,
    /// The declaration of each view, with two additions: the view has its `records`, and each of
    /// its actions has `sets`, the fields that the action writes to a record.
    pub(super) views: Vec<Value>,
    /// The model that the agent uses: its `base_url`, `model` and `api_key`.
    pub(super) binding: Option<Value>,
    /// The audit log, newest first.
    #[serde(skip)]
    pub(super) ledger: Vec<Value>,
    #[serde(skip)]
    operations: Vec<CommandRun>,
}

/// One run of a command, which the protocol calls an operation.
#[derive(Clone)]
struct CommandRun {
    accepted_at: Timestamp,
    /// The operation as clients receive it, apart from its status.
    json: Value,
}

impl Work {
    /// `subject` names what the action was done to, such as a case or a job.
    pub(super) fn add_ledger_entry(
        &mut self,
        action: &str,
        subject: &str,
        audit: Audit,
        at: Timestamp,
    ) {
        let newest_id = self.ledger.first().and_then(|entry| entry["id"].as_u64());
        let entry = json!({
            "id": newest_id.unwrap_or(0) + 1,
            "at": format_time(at),
            "action": action,
            "subject": subject,
            "actor": audit.actor,
            "reason": audit.reason,
        });

        self.ledger.insert(0, entry);
    }

    /// Accepts a command, and returns the operation that the client can follow.
    pub(super) fn start_command(&mut self, body: &Value) -> Result<Value, Refusal> {
        let audit = check_write(body, &Value::Null)?;
        let name = &body["command"];
        let parameters = &body["parameters"];

        let command = self
            .commands
            .iter()
            .find(|command| *command == name || command["name"] == *name)
            .ok_or_else(|| Refusal::no_such("command"))?;
        check_input(&command["parameters_schema"], parameters)?;

        let id = format!("op-{}", self.operations.len() + 1);
        let now = Timestamp::now();
        self.operations.push(CommandRun {
            accepted_at: now,
            json: json!({"operation_id": id, "command": name, "parameters": parameters}),
        });
        self.add_ledger_entry("command", text_or_empty(name), audit, now);

        Ok(json!({"operation_id": id, "status": "accepted", "accepted_at": format_time(now)}))
    }

    pub(super) fn operation(&self, id: &str) -> Result<Value, Refusal> {
        let run = self
            .operations
            .iter()
            .find(|run| run.json["operation_id"] == id)
            .ok_or_else(|| Refusal::no_such("operation"))?;

        let is_running = Timestamp::now() < run.accepted_at + OPERATION_DURATION;
        let status = if is_running { "running" } else { "succeeded" };

        let mut operation = run.json.clone();
        operation["status"] = status.into();
        Ok(operation)
    }

    /// The model binding as clients receive it, without its API key.
    pub(super) fn masked_binding(&self) -> Result<Value, Refusal> {
        let Some(binding) = &self.binding else {
            return Err(Refusal::no_such("binding"));
        };

        Ok(json!({
            "base_url": binding["base_url"],
            "model": binding["model"],
            "api_key": SECRET_MASK,
        }))
    }
}
