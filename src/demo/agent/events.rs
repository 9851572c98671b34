//! A sample agent's log of events.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::DemoAgent;
use crate::demo::values::{copy_fields, format_time};

/// How many earlier events stay in the log when one is added.
const MAX_EARLIER_EVENTS: usize = 50_000;

impl DemoAgent {
    /// Adds an event to the log and wakes the streams. `fields` may override the default fields.
    pub fn emit(&mut self, fields: &Value, at: Timestamp) {
        let sequence = self.newest_sequence() + 1;
        let mut event = json!({
            "sequence": sequence,
            "occurred_at": format_time(at),
            "severity": "info",
            "pii_masked": true,
        });
        copy_fields(fields, &mut event);

        let excess = self.events.len().saturating_sub(MAX_EARLIER_EVENTS);
        self.events.drain(..excess);

        self.events.push_back(event);
        self.newest_event_sequence.send_replace(sequence);
    }

    pub(super) fn newest_sequence(&self) -> u64 {
        *self.newest_event_sequence.borrow()
    }

    /// The events whose sequence number is greater than `sequence`, oldest first.
    pub fn events_after(&self, sequence: u64) -> impl Iterator<Item = &Value> {
        let start = self
            .events
            .partition_point(|event| event["sequence"].as_u64() <= Some(sequence));

        self.events.range(start..)
    }
}
