//! Checks that an EACP agent's event stream really streams, and is not held back by a proxy.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::events;
use crate::{
    clients::eacp::Agent,
    config::Dialect,
    error::Result,
    json,
    net::sse::{SseStream, StreamItem},
    workflows::doctor::examination::Examination,
};

const TOPIC: &str = "stream";
/// How long a connection must stay open after its first data, to count as a stream.
const MIN_TIME_OPEN: Duration = Duration::from_secs(1);
/// The most events that are kept as samples.
const MAX_EVENTS: usize = 20;

const BUFFERING_ADVICE: &str =
    "A proxy may be buffering it. For nginx, set proxy_buffering off for /events/stream.";

/// What came of listening to the stream. That takes seconds, so later rounds reuse it.
#[derive(Clone)]
pub enum Heard {
    /// Not even the reply's headers arrived.
    NoReply,
    EndedAtOnce,
    Open(StreamSample),
}

/// What arrived while the stream was open.
#[derive(Clone, Default)]
pub struct StreamSample {
    /// Whether anything arrived, even a heartbeat.
    has_data: bool,
    /// Whether the stream numbers its events itself, so that they need no sequence field.
    has_ids: bool,
    events: Vec<Value>,
}

/// `newest_sequence` is the number of the last event in the history, if that is known.
pub async fn check(exam: &mut Examination<'_>, agent: &Agent, newest_sequence: Option<u64>) {
    let wait = exam.http.limits.call_timeout / 3;
    if exam.heard.is_none() {
        exam.heard = exam.require(TOPIC, hear(agent, newest_sequence, wait).await);
    }

    let seconds = wait.as_secs_f32();
    let symptom = match exam.heard.clone() {
        None => return,
        Some(Heard::Open(sample)) if sample.has_data => return check_sample(exam, &sample),
        Some(Heard::EndedAtOnce) => "The stream ends at once instead of staying open.".to_owned(),
        Some(_) if newest_sequence.is_none() => {
            let finding = format!(
                "No event or heartbeat arrived in {seconds} s, so streaming is unconfirmed."
            );
            return exam.note(TOPIC, finding);
        }
        Some(Heard::NoReply) => format!("The stream did not open in {seconds} s."),
        Some(Heard::Open(_)) => {
            format!("Nothing arrived in {seconds} s, although the stream had an event to send.")
        }
    };

    exam.miss(TOPIC, format!("{symptom} {BUFFERING_ADVICE}"));
}

fn check_sample(exam: &mut Examination, sample: &StreamSample) {
    exam.ok(TOPIC, "Data arrives while the stream stays open.");
    if sample.events.is_empty() {
        return;
    }

    let topic = "streamed events";
    if !sample.has_ids {
        events::check_sequence(exam, topic, &sample.events);
    }
    events::check_fields(exam, topic, &sample.events);
}

/// Asks for the newest event only. A longer backlog would fill a proxy's buffer, and so get through.
async fn hear(agent: &Agent, newest_sequence: Option<u64>, wait: Duration) -> Result<Heard> {
    let start_after = newest_sequence.map(|sequence| sequence.saturating_sub(1));
    let Ok(stream) = timeout(wait, agent.event_stream(start_after)).await else {
        return Ok(Heard::NoReply);
    };

    let sample = listen(stream?, wait, agent.dialect()).await;
    Ok(sample.map_or(Heard::EndedAtOnce, Heard::Open))
}

/// Waits up to `timeout` for the first data, and then listens for [`MIN_TIME_OPEN`]. Fails if the
/// stream ends before then.
async fn listen(
    mut stream: SseStream,
    timeout: Duration,
    dialect: &Dialect,
) -> Result<StreamSample> {
    let mut sample = StreamSample::default();
    let mut deadline = Instant::now() + timeout;

    while let Ok(batch) = timeout_at(deadline, stream.next_batch()).await {
        let items = batch?;

        if !sample.has_data {
            sample.has_data = true;
            deadline = Instant::now() + MIN_TIME_OPEN;
        }
        for item in items {
            sample.add(item, dialect);
        }

        // A busy stream always has a batch ready, so the timeout alone would never end the loop.
        if Instant::now() >= deadline {
            break;
        }
    }
    Ok(sample)
}

impl StreamSample {
    /// Keeps the item if it is an event and not a heartbeat, until there are enough events.
    fn add(&mut self, item: StreamItem, dialect: &Dialect) {
        let StreamItem::Event { data, id, name } = item else {
            return;
        };

        let heartbeats = &dialect.events.heartbeats;
        let has_heartbeat_name = name.is_some_and(|name| heartbeats.has(&name));
        if has_heartbeat_name || self.events.len() >= MAX_EVENTS {
            return;
        }
        self.has_ids |= id.is_some();

        let Ok(event) = json::parse(&*data) else {
            return;
        };
        let event = dialect.events.masked.holder(&event, &["event"]).clone();

        let event_type = dialect.events.kind.text(&event);
        let has_heartbeat_type = event_type.is_some_and(|name| heartbeats.has(&name));
        if !has_heartbeat_type {
            self.events.push(event);
        }
    }
}
