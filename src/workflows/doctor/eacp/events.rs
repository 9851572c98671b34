//! Checks an EACP agent's event history, and that its event stream really streams.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::{
    check_announced,
    lists::{self, ListRoute, SAMPLE_SIZE},
};
use crate::{
    clients::eacp::{Agent, Manifest},
    config::Dialect,
    error::Result,
    json,
    net::{
        Call,
        sse::{SseStream, StreamItem},
    },
    workflows::doctor::{examination::Examination, expected::Expected, shapes},
};

/// How long a connection must stay open after its first data, to count as a stream.
const MIN_TIME_OPEN: Duration = Duration::from_secs(1);

/// What arrived while the doctor listened to the stream.
#[derive(Default)]
struct StreamSample {
    /// Whether anything arrived, even a heartbeat.
    has_data: bool,
    /// Whether the stream numbers its events itself, so that they need no sequence field.
    has_ids: bool,
    events: Vec<Value>,
}

pub async fn check(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    let mut newest_sequence = None;
    if check_announced(exam, manifest, "event_history") {
        newest_sequence = check_history(exam).await;
    }

    if check_announced(exam, manifest, "event_stream") {
        check_stream(exam, agent, newest_sequence).await;
    }
}

/// Returns the highest sequence number among the events that were read.
async fn check_history(exam: &mut Examination<'_>) -> Option<u64> {
    let dialect = exam.dialect();

    // Events are read after a sequence number, and not by pages.
    let route = ListRoute::new("events", events_after(0, dialect), &dialect.events.list).unpaged();
    let events = route.read_samples(exam).await?;

    let fields = exam.check_fields("events", &events, &fields_with_sequence());
    let sequence_pointer = fields.pointer("event_sequence")?;
    let sequence_of = |event: &Value| -> Option<u64> {
        json::plain_text(event.pointer(sequence_pointer)?)
            .parse()
            .ok()
    };

    if let [first, second, ..] = events.as_slice()
        && let Some(second_sequence) = sequence_of(second)
        && sequence_of(first).is_none_or(|sequence| sequence < second_sequence)
    {
        check_after_parameter(exam, first, second_sequence).await;
    }

    events.iter().filter_map(sequence_of).max()
}

/// Asks for the events after `sequence`. The reply must not include `older_event`.
async fn check_after_parameter(exam: &mut Examination<'_>, older_event: &Value, sequence: u64) {
    let call = events_after(sequence, exam.dialect());
    let Some(reply) = exam.fetch("events", &call).await else {
        return;
    };

    if lists::contains_record(&reply, older_event) {
        let symptom = "The agent sends old events when it is asked only for newer ones.";
        exam.miss_ignored_parameter("events", symptom, "events_after_param");
    }
}

fn events_after(sequence: u64, dialect: &Dialect) -> Call {
    Call::get("/events").param(&dialect.events.after_param, sequence)
}

fn fields_with_sequence() -> Vec<Expected> {
    [&[shapes::EVENT_SEQUENCE], shapes::EVENT].concat()
}

async fn check_stream(exam: &mut Examination<'_>, agent: &Agent, newest_sequence: Option<u64>) {
    // Starting just before a known event gives the stream something to send at once.
    let start_after = newest_sequence.map(|sequence| sequence.saturating_sub(1));
    let Some(stream) = exam.require("stream", agent.event_stream(start_after).await) else {
        return;
    };

    let timeout = exam.http.limits.call_timeout / 3;
    let Ok(sample) = listen(stream, timeout, exam.dialect()).await else {
        exam.miss(
            "stream",
            "The stream ends at once instead of staying open. A proxy may be buffering it.",
        );
        return;
    };

    let seconds = timeout.as_secs_f32();
    if sample.has_data {
        exam.ok("stream", "Data arrives while the stream stays open.");
    } else if newest_sequence.is_some() {
        let finding = format!(
            "Nothing arrived in {seconds} s, although the agent had an event to send. A proxy may \
             be buffering the stream."
        );
        exam.miss("stream", finding);
    } else {
        let finding = format!(
            "The stream is open, but no event or heartbeat arrived in {seconds} s, so streaming \
             is unconfirmed."
        );
        exam.note("stream", finding);
    }

    if sample.events.is_empty() {
        return;
    }
    let fields = if sample.has_ids {
        shapes::EVENT.to_vec()
    } else {
        fields_with_sequence()
    };
    exam.check_fields("streamed events", &sample.events, &fields);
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
        if has_heartbeat_name || self.events.len() >= SAMPLE_SIZE {
            return;
        }
        self.has_ids |= id.is_some();

        let Ok(event) = json::parse(&*data) else {
            return;
        };
        let event_type = dialect.events.kind.text(&event);
        let has_heartbeat_type = event_type.is_some_and(|name| heartbeats.has(&name));
        if !has_heartbeat_type {
            self.events.push(event);
        }
    }
}
