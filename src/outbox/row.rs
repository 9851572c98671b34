//! An outbox entry as it is shown to the operator.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{EntryState, OutboxEntry};
use crate::{config::Connection, model::write::WriteTarget, time};

/// An entry, and whether a running process is sending it.
#[derive(Clone, Debug, PartialEq)]
pub struct OutboxRow {
    pub entry: OutboxEntry,
    pub is_being_sent: bool,
}

impl OutboxRow {
    /// The entry's state in words, such as "unknown" or "being sent".
    pub fn state(&self) -> &'static str {
        if self.is_being_sent {
            "being sent"
        } else {
            self.entry.state.name()
        }
    }

    /// The entry's details for a person, as labels and values. Empty values are left out.
    pub fn facts(&self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let entry = &self.entry;
        let write = &entry.write;

        let mut request = format!("{} {}{}", write.method, entry.address, write.path);
        if let Some(version) = &write.expected_version {
            request.push_str(&format!(", version {version}"));
        }
        let created = time::date_and_clock(entry.created, zone);

        let mut facts = vec![
            ("reason", write.reason.clone()),
            ("last answer", entry.last_answer.clone()),
            ("request", request),
            ("by", format!("{} at {created}", write.actor)),
            ("instance", write.identity.clone()),
            ("key", entry.key.clone()),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }

    /// The record that `--json` prints for the write, and that a filter searches.
    pub fn json(&self) -> Value {
        let entry = &self.entry;
        let write = &entry.write;

        json!({
            "id": entry.id,
            "state": self.state(),
            "connection": entry.connection,
            "address": entry.address,
            "instance_id": write.identity,
            "target": write.target.to_string(),
            "action": write.action,
            "method": write.method,
            "path": write.path,
            "key": entry.key,
            "expected_version": write.expected_version,
            "actor": write.actor,
            "reason": write.reason,
            "note": entry.last_answer,
            "created_at": entry.created.to_string(),
        })
    }

    /// Whether this is a write to `target` on `connection` whose outcome is not known yet.
    pub fn is_unsettled_write_to(&self, connection: &Connection, target: &WriteTarget) -> bool {
        let entry = &self.entry;

        entry.state == EntryState::Unknown
            && entry.address == connection.address.as_str()
            && entry.write.target == *target
    }
}
