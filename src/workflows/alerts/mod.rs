//! Decides what the operator must be told, and words it. The console and `watch` share these rules.
//!
//! The [`Detector`] is given what was read from the services, and returns an [`Alert`] for each
//! piece of news. A [`Burst`] gathers alerts that come together, so that they interrupt only once.
//! Neither does I/O or reads a clock.

mod burst;
pub mod command;
mod detector;
mod known_cases;
mod known_messages;
mod presence;
pub mod sources;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::json;
use uuid::Uuid;

pub use self::{
    burst::{Burst, summary},
    detector::Detector,
};
use super::Services;
use crate::{model::ids::AgentId, outbox};

/// One thing that has happened, and that the operator should know of.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub time: Timestamp,
    /// The name in the config of the agent, the hall or Eva.
    pub connection: String,
    pub subject: Subject,
    /// A case's title, a message's text or an error. It may be empty, and is other people's text.
    pub detail: String,
}

/// What an alert is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    NewCase {
        agent: AgentId,
        id: String,
        label: String,
        cause: String,
    },
    AgentDown(AgentId),
    AgentUp(AgentId),
    /// A message in the thread with this id.
    HallMessage(String),
    /// Eva waits for the approval with this id.
    Approval(Uuid),
    /// The outbox entry with this id has an unknown outcome.
    UnknownWrite(i64),
}

impl Subject {
    /// The `type` that scripts see.
    fn type_name(&self) -> &'static str {
        match self {
            Self::NewCase { .. } => "case_opened",
            Self::AgentDown(_) => "agent_down",
            Self::AgentUp(_) => "agent_up",
            Self::HallMessage(_) => "hall_message",
            Self::Approval(_) => "approval_waiting",
            Self::UnknownWrite(_) => "write_unknown",
        }
    }
}

impl Alert {
    /// Says what has happened and where, and then gives the detail.
    pub fn sentence(&self) -> String {
        let connection = &self.connection;
        let news = match &self.subject {
            Subject::NewCase { label, .. } => format!("New case {label} on {connection}"),
            Subject::AgentDown(_) => format!("{connection} is down"),
            Subject::AgentUp(_) => format!("{connection} is back"),
            Subject::HallMessage(thread) => format!("Hall message in {thread}"),
            Subject::Approval(_) => "Eva asks for approval".to_owned(),
            Subject::UnknownWrite(id) => format!("Outcome unknown for write {id} to {connection}"),
        };

        if self.detail.is_empty() {
            news
        } else {
            format!("{news}: {}", self.detail)
        }
    }

    /// The line that `watch --json` prints and that the alert command reads. It holds no token.
    pub fn json_line(&self, services: &Services) -> String {
        let mut record = json!({
            "type": self.subject.type_name(),
            "time": self.time.to_string(),
            "agent": self.connection,
            "text": self.sentence(),
        });

        match &self.subject {
            Subject::NewCase { id, cause, .. } => {
                record["case"] = json!(id);
                record["title"] = json!(self.detail);
                record["cause"] = json!(cause);
            }
            Subject::AgentDown(_) => record["error"] = json!(self.detail),
            Subject::AgentUp(_) => {}
            Subject::HallMessage(thread) => record["thread"] = json!(thread),
            Subject::Approval(id) => record["approval"] = json!(id.to_string()),
            Subject::UnknownWrite(id) => record["write"] = json!(id),
        }
        if services.agents.len() > 1 {
            record["_connection"] = json!(self.connection);
        }

        let mut line = record.to_string();
        outbox::mask_tokens(&mut line, &services.connections());
        line
    }
}
