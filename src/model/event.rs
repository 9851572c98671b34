//! Events, and the state of the feed that brings them.
//!
//! An event keeps the text that the agent sent, and is parsed further only when it is shown. A million events can
//! arrive in a few seconds, and few of them are ever drawn.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{config::Dialect, error::Error, json, net::sse::Data, text, time};

/// An event's text as it was sent, and the few fields that are needed of every event.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub raw: Data,
    pub sequence: Option<u64>,
    pub severity: Severity,
    /// A digest of the case's id, to find a case's events without parsing each one.
    pub case: Option<u32>,
    /// The stream's name for the event, kept only when the JSON has no type.
    pub name: Option<Arc<String>>,
}

/// How much attention an event asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Ordinary,
    Warning,
    Error,
}

/// One item of an agent's events. Of an item that cannot be shown, only its number is kept.
#[derive(Clone, Debug, PartialEq)]
pub enum EventRecord {
    Event(Event),
    /// The agent did not mark it as free of personal data.
    Withheld(Option<u64>),
    Malformed(Option<u64>),
}

impl EventRecord {
    pub fn event(&self) -> Option<&Event> {
        match self {
            Self::Event(event) => Some(event),
            _ => None,
        }
    }

    pub fn sequence(&self) -> Option<u64> {
        match self {
            Self::Event(event) => event.sequence,
            Self::Withheld(sequence) | Self::Malformed(sequence) => *sequence,
        }
    }
}

/// An event as a person reads it. It is built only for rows that are shown.
#[derive(Debug, Default, PartialEq)]
pub struct EventDetails {
    pub time: Option<Timestamp>,
    pub severity: String,
    pub kind: String,
    pub message: String,
    pub case_id: Option<String>,
    pub job_id: Option<String>,
    /// All other fields, as `key=value`.
    pub rest: String,
}

impl Event {
    pub fn json(&self) -> Value {
        // Only nesting past serde_json's limit, or half a surrogate pair, can fail here.
        serde_json::from_str(&self.raw).unwrap_or_else(|_| Value::String(self.raw.to_string()))
    }

    /// The fields that a filter sees besides the event's JSON.
    pub fn labels<'a>(&'a self, agent: &'a str) -> [(&'static str, &'a str); 2] {
        [
            ("agent", agent),
            ("type", self.name.as_deref().map_or("", String::as_str)),
        ]
    }

    /// Identifies an event across the history and the stream, which may spell its JSON differently.
    pub fn fingerprint(&self, dialect: &Dialect) -> u32 {
        let details = self.details(dialect);

        text::digest(&format!(
            "{} {}",
            details.time.map_or(0, Timestamp::as_second),
            details.message
        ))
    }

    pub fn details(&self, dialect: &Dialect) -> EventDetails {
        let mut json = self.json();
        if json.is_string() {
            return EventDetails {
                message: self.raw.to_string(),
                ..EventDetails::default()
            };
        }

        let mut details = EventDetails {
            time: dialect.events.time.find(&json).and_then(time::parse),
            severity: dialect.events.severity.text(&json).unwrap_or_default(),
            kind: dialect
                .events
                .kind
                .text(&json)
                .or_else(|| self.name.as_deref().cloned())
                .unwrap_or_default(),
            message: dialect
                .events
                .message
                .find(&json)
                .map(json::plain)
                .unwrap_or_default(),
            case_id: dialect.events.case_id.text(&json),
            job_id: dialect.events.job_id.text(&json),
            rest: String::new(),
        };

        // What has a column of its own is not repeated among the other fields.
        dialect.events.sequence.take(&mut json);
        dialect.events.kind.take(&mut json);
        dialect.events.severity.take(&mut json);
        dialect.events.message.take(&mut json);
        dialect.events.masked.take(&mut json);
        if details.time.is_some() {
            dialect.events.time.take(&mut json);
        }

        let pairs: Vec<String> = json::leaves(&json)
            .into_iter()
            .filter(|(_, value)| !value.is_null() && !value.is_object())
            .map(|(path, value)| format!("{path}={}", json::plain(value)))
            .collect();
        details.rest = pairs.join(" ");
        details
    }
}

/// One page of an agent's history of events, oldest first.
#[derive(Clone, Debug)]
pub struct EventPage {
    pub records: Vec<EventRecord>,
    /// The number of the last record, unless the page is empty.
    pub last: Option<u64>,
    /// The agent said that nothing follows.
    pub at_end: bool,
}

/// How far an agent's events had been read when the console last ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// Another instance at the same address has its own numbers.
    pub instance_id: String,
    pub sequence: u64,
    /// The fingerprint of the event with that number, to tell whether the number still means the same event.
    pub fingerprint: Option<u32>,
    /// Earlier events that were never loaded: those after the first number, and up to the second.
    pub gap: Option<(u64, u64)>,
}

/// Where a feed of events begins.
#[derive(Clone, Debug)]
pub enum FeedStart {
    /// After the event with this number.
    After(u64),
    /// With the newest `count` events. `left_off` is where the last run of the console ended.
    Last {
        count: usize,
        left_off: Option<Cursor>,
    },
}

/// What a feed of events reports.
#[derive(Clone, Debug, PartialEq)]
pub enum FeedUpdate {
    Stream(StreamState),
    /// The events from before the feed began: all that follow the number `after`.
    History {
        records: Vec<EventRecord>,
        after: u64,
        left_off: Option<Cursor>,
    },
    Live(Vec<EventRecord>),
    /// The agent's numbering started again.
    Restarted,
    /// Some events cannot be read, for this reason. The feed continues with those that can.
    Degraded(Error),
}

/// The health of the connection that brings live events.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamState {
    Connecting,
    /// The stream has opened and sent nothing yet.
    Waiting,
    Live,
    Polling,
    /// Silent since this time. The agent sends no heartbeats, so the stream may still be working.
    Quiet(Timestamp),
    /// Silent since this time, although the agent does send heartbeats.
    Stale(Timestamp),
    Retrying {
        at: Timestamp,
        why: Error,
    },
    Stopped(Error),
    NotOffered,
}
