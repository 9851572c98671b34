//! Follows the event stream of one turn to its end, and rejoins the stream when it is cut.
//!
//! A rejoined stream replays the turn. Even so, no text is passed on twice, and each call of the
//! console's tools is run and answered at most once.

use std::{collections::HashSet, time::Duration};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    Kernel,
    replay::{ReceivedText, ReplayMismatch},
};
use crate::{
    clients::chat::{ChatEvent, ChatHost, StopReason, ToolAnswer, ToolCall, Turn, TurnEnding},
    config::dialect::Pointers,
    error::{Error, ErrorKind, Result},
    json,
    net::sse::{SseStream, StreamItem},
};

/// The pause before each attempt to rejoin. Any progress in the turn starts the series again.
const REJOIN_PAUSES: [Duration; 4] = [
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_millis(1500),
    Duration::from_millis(3000),
];
/// The kernel lets no tool run for longer than this, so a turn that is silent for longer is dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(15 * 60);

/// The state of one turn, which outlasts each connection.
pub struct Listener<'a> {
    kernel: &'a Kernel,
    turn: &'a Turn<'a>,
    host: &'a dyn ChatHost,
    text: ReceivedText,
    thinking: ReceivedText,
    /// The ids of the tool calls that have been passed to the host.
    seen_calls: HashSet<String>,
    /// The ids of the tool calls whose result from the kernel has been passed to the host.
    seen_results: HashSet<String>,
    /// Each of these runs one of the console's tools, and sends its answer to the kernel.
    running_calls: FuturesUnordered<BoxFuture<'a, ()>>,
    /// Tells the running calls that the stream has ended, so that they fail.
    stream_ended: watch::Sender<()>,
    rejoins_without_progress: usize,
    last_progress: Instant,
    has_skipped_an_event: bool,
}

/// Why the listener stopped reading.
enum Exit {
    TurnEnded(TurnEnding),
    StoppedByConsole(StopReason),
}

impl<'a> Listener<'a> {
    pub fn new(kernel: &'a Kernel, turn: &'a Turn<'a>, host: &'a dyn ChatHost) -> Self {
        Self {
            kernel,
            turn,
            host,
            text: ReceivedText::default(),
            thinking: ReceivedText::default(),
            seen_calls: HashSet::new(),
            seen_results: HashSet::new(),
            running_calls: FuturesUnordered::new(),
            stream_ended: watch::Sender::default(),
            rejoins_without_progress: 0,
            last_progress: Instant::now(),
            has_skipped_an_event: false,
        }
    }

    /// Follows the turn to its end. `stream` is `None` if the turn's request got no reply although
    /// the kernel has the message. The listener then starts by rejoining.
    pub async fn listen(mut self, stream: Option<SseStream>) -> TurnEnding {
        let kernel = self.kernel;
        let host = self.host;
        let chat_id = self.turn.chat_id;
        let may_be_previous_turn = stream.is_none();

        let exit = tokio::select! {
            ending = self.read_and_rejoin(stream) => Exit::TurnEnded(ending),
            stop = host.stopped() => Exit::StoppedByConsole(stop),
        };

        let text = self.text.as_str().to_owned();
        let conclude = async {
            match exit {
                Exit::TurnEnded(TurnEnding::Done) if may_be_previous_turn => {
                    kernel.confirm_answer(chat_id, &text).await
                }
                Exit::TurnEnded(ending) => ending,
                Exit::StoppedByConsole(stop) => kernel.stop_turn(chat_id, stop).await,
            }
        };

        let ((), ending) = tokio::join!(self.fail_running_calls(), conclude);
        ending
    }

    /// Fails the calls that are still running, and waits until each has told the kernel so.
    async fn fail_running_calls(&mut self) {
        self.stream_ended.send_replace(());

        while self.running_calls.next().await.is_some() {}
    }

    async fn read_and_rejoin(&mut self, mut first_stream: Option<SseStream>) -> TurnEnding {
        loop {
            let stream = first_stream.take();

            match self.read_connection(stream).await {
                Ok(Some(TurnEnding::Done)) if self.has_skipped_an_event => {
                    return TurnEnding::incomplete("an event was malformed, or over 1 MB");
                }
                Ok(Some(ending)) => return ending,

                Ok(None) if self.last_progress.elapsed() >= LONGEST_SILENCE => {
                    return TurnEnding::incomplete("the kernel has sent nothing for 15 minutes");
                }
                // A shorter silence is not a failure, so the stream is rejoined at once.
                Ok(None) => {}

                Err(error) => {
                    self.host.emit(ChatEvent::Rejoining(true));
                    self.fail_running_calls().await;

                    let Some(pause) = self.pause_before_rejoining(&error) else {
                        return TurnEnding::incomplete(format!(
                            "the stream was lost and could not be rejoined: {}",
                            error.message
                        ));
                    };
                    sleep(pause).await;
                    self.rejoins_without_progress += 1;
                }
            }
        }
    }

    /// Returns `None` if the attempts are used up, or if another attempt would fail the same way.
    fn pause_before_rejoining(&self, error: &Error) -> Option<Duration> {
        let is_refusal = error
            .status()
            .is_some_and(|status| status < 500 && status != 429);
        if is_refusal || error.kind == ErrorKind::Failed {
            return None;
        }

        REJOIN_PAUSES.get(self.rejoins_without_progress).copied()
    }

    /// Reads `stream`, or a rejoined stream if none is given, until the turn ends. Returns `None`
    /// after a long silence, which may mean a dead connection or a slow tool in the kernel.
    async fn read_connection(&mut self, stream: Option<SseStream>) -> Result<Option<TurnEnding>> {
        let mut stream = match stream {
            Some(stream) => stream,
            None => self.kernel.rejoin(self.turn.chat_id).await?,
        };

        self.text.rewind();
        self.thinking.rewind();
        self.host.emit(ChatEvent::Rejoining(false));

        let silence_timeout = self.kernel.http.limits.transfer_timeout;
        loop {
            let batch = tokio::select! {
                biased;
                Some(()) = self.running_calls.next() => continue,
                batch = timeout(silence_timeout, stream.next_batch()) => batch,
            };
            let Ok(items) = batch else {
                return Ok(None);
            };

            for item in items? {
                if let Some(ending) = self.on_item(item)? {
                    return Ok(Some(ending));
                }
            }
        }
    }

    /// Returns the turn's ending if this item is its last.
    fn on_item(&mut self, item: StreamItem) -> Result<Option<TurnEnding>> {
        match item {
            StreamItem::Heartbeat => {}
            StreamItem::Skipped { .. } => self.has_skipped_an_event = true,
            StreamItem::Event { data, name, .. } => match json::parse(&*data) {
                Ok(event) => return self.on_event(&event, name.as_deref()),
                Err(_) if data.starts_with('{') => self.has_skipped_an_event = true,
                // Text that does not even look like a JSON object is not one of the turn's events.
                Err(_) => {}
            },
        }

        Ok(None)
    }

    /// Returns the turn's ending if this event is its last. The event's name in the stream serves
    /// as its type if its JSON has none.
    fn on_event(&mut self, event: &Value, event_name: Option<&str>) -> Result<Option<TurnEnding>> {
        let names = &self.kernel.dialect().eva_stream;
        let event_type = str_at(&names.event_type, event)
            .or(event_name)
            .unwrap_or_default();
        let piece = str_at(&names.event_text, event).unwrap_or_default();
        let arrival = if is_true_at(&names.replay, event) {
            Arrival::Replayed
        } else {
            Arrival::Live
        };

        let update = if event_type == "text_delta" {
            add_piece(&mut self.text, piece, arrival)?.map(ChatEvent::Text)
        } else if names.thinking_types.has(event_type) {
            add_piece(&mut self.thinking, piece, arrival)?.map(ChatEvent::Thinking)
        } else if names.done_types.has(event_type) {
            return Ok(Some(TurnEnding::Done));
        } else if names.error_types.has(event_type) {
            let message = names.error_message.text(event);
            let message = message.unwrap_or_else(|| "no reason was given".to_owned());
            return Ok(Some(TurnEnding::Failed(message)));
        } else {
            self.on_tool_event(event, event_type, arrival)
        };

        if let Some(update) = update {
            self.rejoins_without_progress = 0;
            self.last_progress = Instant::now();
            self.host.emit(update);
        }
        Ok(None)
    }

    /// Returns the tool call or the tool result in this event, unless it has been seen before.
    fn on_tool_event(
        &mut self,
        event: &Value,
        event_type: &str,
        arrival: Arrival,
    ) -> Option<ChatEvent> {
        let names = &self.kernel.dialect().eva_stream;
        let id = names.call_id.text(event)?;

        if names.call_types.has(event_type) && !self.seen_calls.contains(&id) {
            self.seen_calls.insert(id.clone());
            let call = ToolCall {
                id,
                name: names.call_name.text(event).unwrap_or_default(),
                input: names.call_input.find(event).cloned().unwrap_or_default(),
            };

            let is_console_tool = self.turn.tools.iter().any(|tool| tool.name == call.name);
            if is_console_tool && arrival == Arrival::Live {
                self.start_call(call.clone());
            }
            return Some(ChatEvent::Call(call));
        }

        if names.result_types.has(event_type) && !self.seen_results.contains(&id) {
            self.seen_results.insert(id.clone());
            let content = names.result_content.find(event);
            let answer = ToolAnswer {
                text: content.map(json::plain_text).unwrap_or_default(),
                is_error: is_true_at(&names.result_failed, event),
            };

            return Some(ChatEvent::CallAnswered(id, answer));
        }

        None
    }

    /// Starts to run one of the console's tools. Its answer goes to the kernel, then to the host.
    fn start_call(&mut self, call: ToolCall) {
        let kernel = self.kernel;
        let host = self.host;
        let mut stream_ended = self.stream_ended.subscribe();

        let run_and_answer = async move {
            let mut answer = tokio::select! {
                biased;
                answer = host.run_tool(&call) => answer,
                _ = stream_ended.changed() => {
                    let why = "The console lost the turn's stream before this call was done.";
                    ToolAnswer::failure(why)
                }
            };

            if let Err(error) = kernel.send_tool_result(&call.id, &answer).await {
                answer = ToolAnswer::failure(format!(
                    "The answer may not have reached the kernel: {}",
                    error.message
                ));
            }
            host.emit(ChatEvent::CallAnswered(call.id, answer));
        };

        self.running_calls.push(run_and_answer.boxed());
    }
}

/// Whether an event is happening now, or is repeated after a reconnection.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Live,
    Replayed,
}

/// Adds a piece of text, and returns the part of it that is new, if there is one.
fn add_piece(received: &mut ReceivedText, piece: &str, arrival: Arrival) -> Result<Option<String>> {
    let new_part = match arrival {
        Arrival::Live => {
            received.add_live(piece);
            piece
        }
        Arrival::Replayed => received
            .add_replayed(piece)
            .map_err(|ReplayMismatch| Error::failed("the kernel is in another turn"))?,
    };

    Ok((!new_part.is_empty()).then(|| new_part.to_owned()))
}

fn str_at<'a>(pointers: &Pointers, event: &'a Value) -> Option<&'a str> {
    pointers.find(event)?.as_str()
}

fn is_true_at(pointers: &Pointers, event: &Value) -> bool {
    pointers.find(event) == Some(&Value::Bool(true))
}
