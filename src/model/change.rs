//! A change that somebody made to an agent, as it stands among the agent's events.

use jiff::Timestamp;

use super::ids::AgentId;

/// A change to an agent's settings, or a write of the operator's own.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentChange {
    pub agent: AgentId,
    pub time: Timestamp,
    /// What was done, with secrets masked.
    pub summary: String,
    /// Empty if it is not known.
    pub actor: String,
    /// Empty if none was given.
    pub reason: String,
    pub source: ChangeSource,
}

/// Where a change is recorded.
#[derive(Clone, Debug, PartialEq)]
pub enum ChangeSource {
    SettingsHistory { version: Option<String> },
    Outbox { entry_id: i64 },
}

impl AgentChange {
    pub fn is_of_settings(&self) -> bool {
        matches!(self.source, ChangeSource::SettingsHistory { .. })
    }

    /// What was done, by whom and why, on one line.
    pub fn text(&self) -> String {
        let mut parts = vec![self.summary.clone()];

        if !self.actor.is_empty() {
            parts.push(format!("by {}", self.actor));
        }
        if !self.reason.is_empty() {
            parts.push(format!("\"{}\"", self.reason));
        }

        parts.join(" · ")
    }
}
