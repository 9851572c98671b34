//! Tests of the feed against a real server whose streams are scripted. This file has the helpers.

mod delivery;
mod failures;
mod renumbering;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use crate::{
    model::{
        event::{EventRecord, FeedStart, FeedUpdate, StreamState},
        ids::AgentId,
    },
    testing::{TestEnv, fault_proxy::Fault},
};

/// A timeout that no passing test reaches.
const LONG_TIMEOUT: Duration = Duration::from_secs(60);
/// A silence timeout for the tests that wait for one.
const SHORT_TIMEOUT: Duration = Duration::from_millis(200);

const STREAM_PATH: &str = "/events/stream";
/// The message of scripted events. It has characters of every length in UTF-8.
const MESSAGE: &str = "Привет 你好🙂";

/// One masked event, as a stream sends it.
fn event_block(number: u64, message: &str) -> Vec<u8> {
    let event = json!({"sequence": number, "message": message, "pii_masked": true});

    format!("id: {number}\r\ndata: {event}\r\n\r\n").into()
}

fn event_blocks(numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
    numbers
        .into_iter()
        .flat_map(|number| event_block(number, MESSAGE))
        .collect()
}

/// What a scripted stream does after its last chunk.
#[derive(PartialEq)]
enum Then {
    StayOpen,
    Close,
}

fn stream_reply(chunks: Vec<Vec<u8>>, then: Then) -> Fault {
    let headers = vec![("content-type", "text/event-stream".into())];

    Fault::Reply(200, headers, chunks, then == Then::StayOpen)
}

/// The `after` parameter in a request's path, or 0 if it has none.
fn after_parameter(path: &str) -> u64 {
    let Some((_, rest)) = path.split_once("after=") else {
        return 0;
    };

    rest.split('&').next().unwrap().parse().unwrap()
}

/// An agent with no history. `script` gets each stream request's `after`, and gives the reply.
async fn agent_with_only_a_stream(
    mut script: impl FnMut(u64) -> Fault + Send + 'static,
) -> TestEnv {
    let env = TestEnv::new().await;
    env.mail_agent().lock().manifest["capabilities"]["event_history"] = false.into();

    env.mail.inject(move |request| {
        if !request.path.starts_with(STREAM_PATH) {
            return None;
        }
        Some(script(after_parameter(&request.path)))
    });

    env
}

/// Makes the agent record a new event.
fn emit(env: &TestEnv, message: &str) {
    let event = json!({"message": message});

    env.mail_agent().lock().emit(&event, Timestamp::now());
}

fn start_with_last(count: usize) -> FeedStart {
    FeedStart::Last {
        count,
        left_off: None,
    }
}

/// Everything that a feed has reported.
#[derive(Debug, Default)]
struct Received {
    updates: Vec<FeedUpdate>,
}

impl Received {
    fn records(&self) -> impl Iterator<Item = &EventRecord> {
        self.updates.iter().flat_map(|update| match update {
            FeedUpdate::Live(records) | FeedUpdate::History { records, .. } => records.as_slice(),
            _ => &[],
        })
    }

    /// The numbers of the events that can be shown.
    fn numbers(&self) -> Vec<u64> {
        self.records()
            .filter_map(EventRecord::event)
            .filter_map(|event| event.sequence)
            .collect()
    }

    fn states(&self) -> impl Iterator<Item = &StreamState> {
        self.updates.iter().filter_map(|update| match update {
            FeedUpdate::Stream(state) => Some(state),
            _ => None,
        })
    }

    /// The state that the very last update reported, if that update was about the state.
    fn new_state(&self) -> Option<&StreamState> {
        match self.updates.last()? {
            FeedUpdate::Stream(state) => Some(state),
            _ => None,
        }
    }

    fn has_restart(&self) -> bool {
        self.updates.contains(&FeedUpdate::Restarted)
    }
}

/// Runs a feed until `is_done` accepts what has been received. `is_done` is called at the start and
/// after each update, and may act on the agent.
async fn follow_until(
    env: &TestEnv,
    start: FeedStart,
    silence_timeout: Duration,
    mut is_done: impl FnMut(&Received) -> bool,
) -> Received {
    let services = env.services("");
    let (sender, mut updates) = mpsc::channel(4);
    let mut feed = services.agents[AgentId::FIRST].event_feed(start, silence_timeout, sender);
    let wake = Notify::new();
    let mut received = Received::default();

    let run_feed = async {
        feed.follow(&wake).await;
        // The feed has stopped, but its last updates must still be received.
        std::future::pending().await
    };
    let receive = async {
        while !is_done(&received) {
            let Ok(update) = timeout(LONG_TIMEOUT, updates.recv()).await else {
                panic!("only received {received:?}");
            };
            received.updates.push(update.unwrap());

            // Waking the feed spares the test every pause before a retry.
            wake.notify_one();
        }
    };
    tokio::select! {
        () = receive => {}
        () = run_feed => {}
    }

    received
}
