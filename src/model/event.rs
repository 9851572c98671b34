//! Events, and the state of the feed that brings them.
//!
//! An event keeps the text that the agent sent, and is parsed further only when it is shown. A
//! million events can arrive in a few seconds, and few of them are ever drawn.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{config::Dialect, error::Error, json, net::sse::EventText, text, time};

/// An event's text as it was sent, and the few fields that are needed of every event.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub raw: EventText,
    /// The number that the agent gave the event.
    pub sequence: Option<u64>,
    pub severity: Severity,
    /// A digest of the case's id, to find a case's events without parsing each one.
    pub case_digest: Option<u32>,
    /// The stream's name for the event, stored only when the JSON has no type. An `Arc<String>`
    /// takes one word, which keeps every event small.
    pub name: Option<Arc<String>>,
}

/// How much attention an event asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Ordinary,
    Warning,
    Error,
}

/// An event that an agent sent. If the event cannot be shown, only its number is stored.
#[derive(Clone, Debug, PartialEq)]
pub enum EventRecord {
    Event(Event),
    /// The agent did not mark the event as masked, which means free of personal data.
    Withheld(Option<u64>),
    /// The event is not a valid JSON object, or is too large.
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
    pub other_fields: String,
}

/// A value of an event that is not its time, level, type or message.
#[derive(Debug)]
pub struct EventField {
    /// The path to the value, such as `data.mailbox`.
    pub name: String,
    pub value: String,
}

impl Event {
    pub fn json(&self) -> Value {
        // Only an event that is nested too deeply, or has too many values, can fail here.
        json::parse_keeping_digits(&*self.raw)
            .unwrap_or_else(|_| Value::String(self.raw.to_string()))
    }

    /// The names and values of the fields that a filter sees besides the event's JSON.
    ///
    /// They let `severity:error` find every error, whatever word or number the agent has for it.
    pub fn labels<'a>(&'a self, agent: &'a str) -> [(&'static str, &'a str); 4] {
        let stream_name = self.name.as_deref().map_or("", String::as_str);
        let (severity, short_severity) = match self.severity {
            Severity::Ordinary => ("", ""),
            Severity::Warning => ("warning", "warn"),
            Severity::Error => ("error", "err"),
        };

        [
            ("agent", agent),
            ("type", stream_name),
            ("severity", severity),
            ("severity", short_severity),
        ]
    }

    /// A digest of the event's time and message. It identifies an event across the history and the
    /// stream, which may format the same JSON differently.
    pub fn fingerprint(&self, dialect: &Dialect) -> u32 {
        let details = self.details(dialect);
        let second = details.time.map_or(0, Timestamp::as_second);

        text::digest(&format!("{second} {}", details.message))
    }

    /// Whether a stored fingerprint is this event's. The release that stored it may not have been
    /// able to read the event's time.
    pub fn has_stored_fingerprint(&self, stored: u32, dialect: &Dialect) -> bool {
        let without_time = text::digest(&format!("0 {}", self.details(dialect).message));

        stored == self.fingerprint(dialect) || stored == without_time
    }

    /// Parses the whole event. This is too slow to do for every event that arrives.
    pub fn details(&self, dialect: &Dialect) -> EventDetails {
        let (mut details, fields) = self.details_and_fields(dialect);

        details.other_fields = join_fields(&fields);
        details
    }

    /// Like [`Self::details`], but the other fields come as a list, and not as text.
    pub fn details_and_fields(&self, dialect: &Dialect) -> (EventDetails, Vec<EventField>) {
        let mut json = self.json();
        if json.is_string() {
            let details = EventDetails {
                message: self.raw.to_string(),
                ..EventDetails::default()
            };
            return (details, Vec::new());
        }

        let fields = &dialect.events;
        let stream_name = || self.name.as_deref().cloned();
        let kind = fields.kind.text(&json).or_else(stream_name);
        let message = fields.message.find(&json).map(json::plain_text);
        let details = EventDetails {
            time: fields.time.find(&json).and_then(time::parse),
            severity: self.severity_word(fields.severity.text(&json).unwrap_or_default()),
            kind: text::remove_colours(kind.unwrap_or_default()),
            message: message.unwrap_or_default(),
            case_id: fields.case_id.text(&json),
            job_id: fields.job_id.text(&json),
            other_fields: String::new(),
        };

        // A field that has a column of its own is not repeated among the other fields.
        fields.sequence.remove_from(&mut json);
        fields.kind.remove_from(&mut json);
        fields.severity.remove_from(&mut json);
        fields.message.remove_from(&mut json);
        fields.masked.remove_from(&mut json);
        if details.time.is_some() {
            fields.time.remove_from(&mut json);
        }

        (details, fields_of(&json))
    }

    /// The level as the agent sent it, but with a word in place of a number for a severe level.
    fn severity_word(&self, level: String) -> String {
        let level = text::remove_colours(level);
        let is_number = level.parse::<i64>().is_ok();

        match self.severity {
            Severity::Error if is_number => "error".to_owned(),
            Severity::Warning if is_number => "warning".to_owned(),
            // A narrow column would show only the prefix of `SEVERITY_INFO`.
            _ => json::readings(&level).last().unwrap_or_default().to_owned(),
        }
    }
}

/// Every value in the JSON, named by its path.
fn fields_of(json: &Value) -> Vec<EventField> {
    json::leaves(json)
        .into_iter()
        .filter(|(_, value)| !value.is_null() && !value.is_object())
        .map(|(path, value)| EventField {
            name: path.to_string(),
            value: json::plain_text(value),
        })
        .collect()
}

/// The fields as `name=value`, with spaces between.
pub fn join_fields(fields: &[EventField]) -> String {
    let pairs: Vec<String> = fields
        .iter()
        .map(|field| format!("{}={}", field.name, field.value))
        .collect();

    pairs.join(" ")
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
    /// The instance that was read. Another instance at the same address has its own numbers.
    pub instance_id: String,
    /// The number of the last event that was read.
    pub sequence: u64,
    /// The fingerprint of that event, to tell whether the number still means the same event.
    pub fingerprint: Option<u32>,
    /// Earlier events that were never loaded.
    pub gap: Option<Gap>,
}

/// A range of events that have not been loaded. It is stored as the pair `[after, until]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
pub struct Gap {
    /// The number of the last event before the gap.
    pub after: u64,
    /// The number of the last event in the gap.
    pub until: u64,
}

impl From<[u64; 2]> for Gap {
    fn from([after, until]: [u64; 2]) -> Self {
        Self { after, until }
    }
}

impl From<Gap> for [u64; 2] {
    fn from(gap: Gap) -> Self {
        [gap.after, gap.until]
    }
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
    /// Events that follow those already reported.
    Live(Vec<EventRecord>),
    /// The agent's numbering started again.
    Restarted,
    /// Some events cannot be read, for this reason. The feed continues with those that can.
    Degraded(Error),
}

/// What the operator is told about a stream that is [`StreamState::HeldBack`].
pub const HELD_BACK_WARNING: &str =
    "the stream brings no events, so the history is polled. A proxy may be buffering the stream";

/// The health of the connection that brings live events.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamState {
    Connecting,
    /// The stream has opened and sent nothing yet.
    Waiting,
    Live,
    /// There is no working stream, so the history is read again and again.
    Polling,
    /// The stream does not bring the events that the history has, so the history is polled.
    HeldBack,
    /// Silent since this time. The agent sends no heartbeats, so the stream may still be working.
    Quiet(Timestamp),
    /// Silent since this time, although the agent does send heartbeats.
    Stale(Timestamp),
    Retrying {
        at: Timestamp,
        why: Error,
    },
    /// The token was refused.
    Stopped(Error),
    /// The agent has neither a history of events nor a stream.
    NotOffered,
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED_CURSOR: &str =
        r#"{"instance_id":"one","sequence":9,"fingerprint":null,"gap":[3,7]}"#;

    #[test]
    fn a_gap_is_stored_as_a_pair_of_numbers() {
        let cursor: Cursor = serde_json::from_str(STORED_CURSOR).unwrap();

        assert_eq!(cursor.gap, Some(Gap { after: 3, until: 7 }));
        assert_eq!(serde_json::to_string(&cursor).unwrap(), STORED_CURSOR);
    }

    #[test]
    fn a_fingerprint_that_was_stored_without_the_time_still_fits() {
        let event = Event {
            raw: r#"{"message": "hello", "occurred_at": 1798189200000000}"#.into(),
            sequence: None,
            severity: Severity::Ordinary,
            case_digest: None,
            name: None,
        };

        assert!(event.has_stored_fingerprint(text::digest("0 hello"), &Dialect::standard()));
    }
}
