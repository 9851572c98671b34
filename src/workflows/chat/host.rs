//! The console's side of a running turn: it collects what the back end sends, and runs tool calls.

use std::{
    mem,
    pin::pin,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{FutureExt, future::maybe_done};
use tokio::{
    sync::{Notify, watch},
    task::unconstrained,
    time::timeout,
};

use super::transcript::{Part, TranscriptUpdate};
use crate::{
    cards::Card,
    clients::chat::{
        ChatEvent, ChatHost, INPUT_DEPTH_LIMIT, ModelMessage, StopReason, TOOL_TIMEOUT_SECONDS,
        ToolAnswer, ToolCall, ToolSpec,
    },
    error::{Error, Result},
    json,
    store::{Store, chats::ChatKey},
    text,
};

/// A turn is stopped once it has sent more than this.
const MAX_TURN_BYTES: usize = 4 * 1024 * 1024;
/// Each tool call counts for this much besides its input, so that the limit on a turn's size also
/// limits the number of its calls.
const CALL_OVERHEAD_BYTES: usize = 8 * 1024;
/// Shorter than the timeout that the tools declare, which leaves time to tell the kernel before it
/// gives up on the call.
const TOOL_TIMEOUT: Duration = Duration::from_secs(TOOL_TIMEOUT_SECONDS - 5);

/// Stops a turn when it is set to `Some`.
pub type StopSignal = watch::Sender<Option<StopReason>>;

/// The tools of a turn, and what the model is told about them.
#[async_trait]
pub trait Toolbox: Sync {
    fn specs(&self) -> Vec<ToolSpec>;

    fn instructions(&self) -> String;

    /// Called before each turn. Returns notes for the model, which go before the operator's text.
    async fn begin_turn(
        &self,
        chat_id: &str,
        text: &str,
        is_first_turn: bool,
    ) -> Result<Vec<String>>;

    /// What the chat is about, or empty if it is about the agents. Each topic has its own list of
    /// chats.
    fn topic(&self) -> String;

    /// Returns the answer for the model, and the card for the operator if the tool makes one.
    async fn run(&self, call: &ToolCall) -> Result<(String, Option<Card>)>;
}

/// Serves the back end during one turn.
pub struct TurnHost<'a> {
    tools: &'a dyn Toolbox,
    store: &'a Store,
    chat_key: ChatKey,
    stop: &'a StopSignal,
    /// The updates that have not been shown yet.
    queue: Mutex<Vec<TranscriptUpdate>>,
    queue_changed: Notify,
    /// Calls queue for this lock as they start, so that their cards are shown in that order.
    card_order: tokio::sync::Mutex<()>,
    bytes_received: AtomicUsize,
    /// The messages that have not been stored yet.
    model_messages: Mutex<Vec<ModelMessage>>,
}

impl<'a> TurnHost<'a> {
    pub fn new(
        tools: &'a dyn Toolbox,
        store: &'a Store,
        chat_key: ChatKey,
        stop: &'a StopSignal,
    ) -> Self {
        Self {
            tools,
            store,
            chat_key,
            stop,
            queue: Mutex::default(),
            queue_changed: Notify::new(),
            card_order: tokio::sync::Mutex::default(),
            bytes_received: AtomicUsize::new(0),
            model_messages: Mutex::default(),
        }
    }

    pub async fn wait_for_updates(&self) {
        self.queue_changed.notified().await;
    }

    /// Removes and returns the updates that have not been shown yet.
    pub fn take_updates(&self) -> Vec<TranscriptUpdate> {
        mem::take(&mut self.lock_queue())
    }

    /// Removes and returns the messages that have not been stored yet.
    pub fn take_model_messages(&self) -> Vec<ModelMessage> {
        mem::take(&mut self.lock_model_messages())
    }

    fn lock_model_messages(&self) -> MutexGuard<'_, Vec<ModelMessage>> {
        self.model_messages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Pieces of text that arrive faster than they are shown are joined into one update.
    fn enqueue(&self, update: TranscriptUpdate) {
        let mut queue = self.lock_queue();

        if let TranscriptUpdate::Part(Part::Text(more)) = &update
            && let Some(TranscriptUpdate::Part(Part::Text(text))) = queue.last_mut()
        {
            text.push_str(more);
        } else {
            queue.push(update);
        }

        self.queue_changed.notify_one();
    }

    fn lock_queue(&self) -> MutexGuard<'_, Vec<TranscriptUpdate>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a tool, shows its card if it makes one, and returns its answer for the model.
    async fn run_and_show_card(&self, call: &ToolCall) -> Result<String> {
        // Polling the lock once joins its queue, and does not wait. Only a call that makes a card
        // waits for the lock, below.
        let mut queued_lock = pin!(maybe_done(unconstrained(self.card_order.lock())));
        queued_lock.as_mut().now_or_never();

        let Ok(result) = timeout(TOOL_TIMEOUT, self.tools.run(call)).await else {
            let seconds = TOOL_TIMEOUT.as_secs();
            return Err(Error::failed(format!("no answer within {seconds} s")));
        };
        let (answer, card) = result?;

        if let Some(card) = card {
            queued_lock.as_mut().await;

            if let Some(title) = card.decision_title() {
                let chat_key = self.chat_key.clone();
                self.store
                    .add_card(chat_key, card.id.clone(), title)
                    .await?;
            }

            self.enqueue(TranscriptUpdate::Part(Part::Card(card)));
        }

        Ok(answer)
    }
}

#[async_trait]
impl ChatHost for TurnHost<'_> {
    fn emit(&self, event: ChatEvent) {
        let update = update_from(event);
        let size = counted_size(&update);
        let total = self.bytes_received.fetch_add(size, Ordering::Relaxed) + size;

        if total <= MAX_TURN_BYTES {
            self.enqueue(update);
        } else {
            let limit = text::size(MAX_TURN_BYTES as u64);
            let cause = format!("it passed the limit of {limit}");
            self.stop
                .send_replace(Some(StopReason::LimitExceeded(cause)));
        }
    }

    fn keep(&self, message: ModelMessage) {
        self.lock_model_messages().push(message);
    }

    async fn run_tool(&self, call: &ToolCall) -> ToolAnswer {
        match self.run_and_show_card(call).await {
            Ok(text) => ToolAnswer {
                text,
                is_error: false,
            },
            Err(error) => ToolAnswer::failure(error.message),
        }
    }

    async fn stopped(&self) -> StopReason {
        wait_for_stop(self.stop).await
    }
}

pub async fn wait_for_stop(signal: &StopSignal) -> StopReason {
    let mut receiver = signal.subscribe();

    match receiver.wait_for(Option::is_some).await {
        Ok(stop) => stop.clone().unwrap_or(StopReason::ConsoleQuit),
        Err(_) => StopReason::ConsoleQuit,
    }
}

fn update_from(event: ChatEvent) -> TranscriptUpdate {
    match event {
        ChatEvent::Text(text) => TranscriptUpdate::Part(Part::Text(text)),
        ChatEvent::Thinking(text) => TranscriptUpdate::Part(Part::Thinking(text)),
        ChatEvent::Call(mut call) => {
            // A stored turn that is nested too deeply could not be read back, so such an input is
            // kept as a string.
            if json::depth(&call.input) > INPUT_DEPTH_LIMIT {
                call.input = call.input.to_string().into();
            }

            TranscriptUpdate::Part(Part::Call { call, answer: None })
        }
        ChatEvent::CallAnswered(call_id, answer) => TranscriptUpdate::CallAnswered(call_id, answer),
        ChatEvent::Usage(usage) => TranscriptUpdate::Part(Part::Usage(usage)),
        ChatEvent::Rejoining(is_rejoining) => TranscriptUpdate::Rejoining(is_rejoining),
        ChatEvent::RateLimited(is_waiting) => TranscriptUpdate::RateLimited(is_waiting),
    }
}

/// How many bytes the update counts towards [`MAX_TURN_BYTES`].
fn counted_size(update: &TranscriptUpdate) -> usize {
    match update {
        TranscriptUpdate::Part(Part::Text(text) | Part::Thinking(text)) => text.len(),
        TranscriptUpdate::Part(Part::Call { call, .. }) => {
            CALL_OVERHEAD_BYTES + call.input.to_string().len()
        }
        TranscriptUpdate::CallAnswered(_, answer) => answer.text.len(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::cards::{CardBody, Plan};

    /// Each call makes a card with the call's name as its id. "slow" ends only after another has.
    #[derive(Default)]
    struct CardMaker {
        other_call_ended: Notify,
    }

    #[async_trait]
    impl Toolbox for CardMaker {
        fn specs(&self) -> Vec<ToolSpec> {
            Vec::new()
        }

        fn instructions(&self) -> String {
            String::new()
        }

        async fn begin_turn(&self, _: &str, _: &str, _: bool) -> Result<Vec<String>> {
            Ok(Vec::new())
        }

        fn topic(&self) -> String {
            String::new()
        }

        async fn run(&self, call: &ToolCall) -> Result<(String, Option<Card>)> {
            if call.name == "slow" {
                self.other_call_ended.notified().await;
            } else {
                self.other_call_ended.notify_one();
            }

            let body = CardBody::Plan(Plan {
                title: String::new(),
                steps: Vec::new(),
            });
            let id = call.name.clone();
            Ok((String::new(), Some(Card { id, body })))
        }
    }

    #[tokio::test]
    async fn cards_are_shown_in_the_order_of_their_calls() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        let tools = CardMaker::default();
        let stop = StopSignal::new(None);
        let chat_key = ChatKey {
            address: "eva".to_owned(),
            id: "1".to_owned(),
        };
        let host = TurnHost::new(&tools, &store, chat_key, &stop);
        let calls = ["slow", "quick"].map(|name| ToolCall {
            id: name.to_owned(),
            name: name.to_owned(),
            input: Value::Null,
        });

        futures_util::future::join_all(calls.iter().map(|call| host.run_tool(call))).await;

        let mut card_ids = Vec::new();
        for update in host.take_updates() {
            if let TranscriptUpdate::Part(Part::Card(card)) = update {
                card_ids.push(card.id);
            }
        }
        assert_eq!(card_ids, ["slow", "quick"]);
    }
}
