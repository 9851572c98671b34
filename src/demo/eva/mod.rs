//! The sample kernel, which is the server behind the assistant Eva. It has chats and turns as a
//! real kernel does, but a script stands in for the model.

mod design_script;
mod legwork_script;
mod routes;
mod script;
mod scripted_turn;

use std::{collections::HashMap, time::Duration};

use serde_json::{Value, json};
use tokio::{
    sync::{oneshot, watch},
    task::AbortHandle,
};

pub use self::routes::router;
use super::refusal::Refusal;

const LIVELY_WORD_DELAY: Duration = Duration::from_millis(20);

/// The state of the sample kernel.
#[derive(Default)]
pub struct Kernel {
    /// A chat's id is its position in this list, counted from 1.
    chats: Vec<StoredChat>,
    /// Where to send the result of each tool call that the console has yet to answer, by call id.
    pending_calls: HashMap<String, oneshot::Sender<Value>>,
    call_count: u64,
    /// How long Eva pauses after each word.
    word_delay: Duration,
}

impl Kernel {
    pub fn new(is_lively: bool) -> Self {
        let mut kernel = Self::default();
        if is_lively {
            kernel.word_delay = LIVELY_WORD_DELAY;
        }
        kernel
    }

    fn chat(&mut self, id: usize) -> Result<&mut StoredChat, Refusal> {
        id.checked_sub(1)
            .and_then(|index| self.chats.get_mut(index))
            .ok_or_else(|| Refusal::no_such("chat"))
    }

    /// Notes where the result of a new tool call must go, and returns the call's id.
    fn register_call(&mut self, result_sender: oneshot::Sender<Value>) -> String {
        self.call_count += 1;
        let id = format!("call-{}", self.call_count);

        self.pending_calls.insert(id.clone(), result_sender);
        id
    }
}

/// One conversation with Eva.
struct StoredChat {
    title: Value,
    /// Oldest first.
    turns: Vec<StoredTurn>,
    /// Stops the script that answers the newest turn.
    script: Option<AbortHandle>,
}

/// One message from the operator, and Eva's answer so far.
struct StoredTurn {
    operator_text: String,
    events: TurnEventLog,
}

/// All events of one turn. They stay, so that a client can rejoin the turn and read them again.
#[derive(Clone, Default)]
struct TurnEventLog(watch::Sender<Vec<Value>>);

impl TurnEventLog {
    fn push(&self, event: Value) {
        self.0.send_modify(|events| events.push(event));
    }

    /// Adds the event that ends the turn's streams.
    fn finish(&self) {
        self.push(json!({"type": "done"}));
    }

    fn event_count(&self) -> usize {
        self.0.borrow().len()
    }

    fn subscribe(&self) -> watch::Receiver<Vec<Value>> {
        self.0.subscribe()
    }

    /// The text that Eva has written in this turn.
    fn answer_text(&self) -> String {
        self.0
            .borrow()
            .iter()
            .filter(|event| event["type"] == "text_delta")
            .filter_map(|event| event["text"].as_str())
            .collect()
    }
}
