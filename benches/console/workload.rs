//! The large inputs that the console is measured on.

use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

pub const EVENT_COUNT: usize = 1_000_000;
/// As many events as the scrollback holds.
pub const COUNTED_EVENT_COUNT: usize = 100_000;
const EVENTS_PER_CHUNK: usize = 500;

const SETTINGS_FIELD_COUNT: usize = 2000;

const CHAT_MESSAGE_COUNT: usize = 200;
/// The length of Eva's answer. Each word is streamed as an event of its own, called a delta.
pub const ANSWER_WORD_COUNT: usize = 20_000;

const API_OPERATION_COUNT: usize = 5000;
const FIELDS_PER_API_OPERATION: usize = 12;

/// The whole body of a stream of a million events, in the chunks in which it is sent.
pub fn event_stream() -> Vec<Bytes> {
    stream_of(EVENT_COUNT, |_| "2026-12-25T09:00:00.000Z".to_owned())
}

/// A stream that fills the scrollback exactly, with events from 50 minutes of the last hour.
pub fn recent_event_stream() -> Vec<Bytes> {
    let start = Timestamp::now() - SignedDuration::from_hours(1);

    stream_of(COUNTED_EVENT_COUNT, |sequence| {
        let time = start + SignedDuration::from_millis(30 * sequence as i64);
        format!("{time:.3}")
    })
}

fn stream_of(count: usize, time_of: impl Fn(usize) -> String) -> Vec<Bytes> {
    let chunk_from = |first: usize| {
        let frames: String = (first..first + EVENTS_PER_CHUNK)
            .map(|sequence| event_frame(sequence, &time_of(sequence)))
            .collect();
        Bytes::from(frames)
    };

    (1..=count)
        .step_by(EVENTS_PER_CHUNK)
        .map(chunk_from)
        .collect()
}

/// One event, framed for the stream. The remainders only make the events differ from each other.
fn event_frame(sequence: usize, time: &str) -> String {
    let is_error = sequence.is_multiple_of(40);
    let page_count = sequence % 9;

    let event = json!({
        "sequence": sequence,
        "occurred_at": time,
        "type": "mail.classified",
        "severity": if is_error { "error" } else { "info" },
        "message": format!("Письмо {sequence} разобрано, страниц: {page_count}"),
        "job_id": format!("job-{}", sequence % 500),
        "data": {
            "mailbox": "applications",
            "attempt": 1,
            "took_ms": sequence % 900,
            "stage": "extract",
        },
        "pii_masked": true,
    });

    format!("id: {sequence}\ndata: {event}\n\n")
}

/// Text that is in the message of this event and of no other.
pub fn event_text(sequence: usize) -> String {
    format!("Письмо {sequence} ")
}

pub fn settings() -> Value {
    let values = for_every_settings_field(Value::from);

    json!({"version": 1, "values": values})
}

pub fn settings_schema() -> Value {
    let properties = for_every_settings_field(|number| {
        let title = format!("Field {number}");
        json!({"title": title, "type": "integer", "maximum": 5000})
    });

    json!({"properties": properties})
}

/// An object with the keys `field_0`, `field_1` and so on, and a value made from each number.
fn for_every_settings_field(make_value: fn(usize) -> Value) -> Map<String, Value> {
    (0..SETTINGS_FIELD_COUNT)
        .map(|number| (format!("field_{number}"), make_value(number)))
        .collect()
}

/// The earlier messages of a long chat.
pub fn chat_history() -> Value {
    let text = "An **earlier** message. ".repeat(40);

    ["user", "assistant"]
        .iter()
        .cycle()
        .take(CHAT_MESSAGE_COUNT)
        .map(|role| json!({"role": role, "text": text}))
        .collect()
}

pub fn answer_word(number: usize) -> String {
    format!("слово{number} ")
}

/// One word of Eva's answer, framed for the stream.
pub fn answer_frame(number: usize) -> String {
    let delta = json!({"type": "text_delta", "text": answer_word(number)});

    format!("data: {delta}\n\n")
}

/// An OpenAPI description of about 5 MB.
pub fn api_yaml() -> String {
    let operations: String = (0..API_OPERATION_COUNT).map(api_operation_yaml).collect();

    format!(
        "openapi: 3.0.3\n\
         info: {{title: Large, version: '1'}}\n\
         paths:\n\
         {operations}"
    )
}

fn api_operation_yaml(number: usize) -> String {
    let fields: String = (0..FIELDS_PER_API_OPERATION).map(api_field_yaml).collect();

    format!(
        "  /things/{number}:
    get:
      responses:
        '200':
          description: ok
          content:
            application/json:
              schema:
                properties:
{fields}"
    )
}

fn api_field_yaml(number: usize) -> String {
    let schema = "{type: string, description: Some words about it}";

    format!("                  field_{number}: {schema}\n")
}
