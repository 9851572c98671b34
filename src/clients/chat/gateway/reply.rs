//! Puts a gateway's streamed reply together from its chunks.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    clients::chat::{ChatEvent, ChatHost, TurnEnding},
    json,
    net::sse::{SseStream, StreamItem},
};

const MAX_CALLS_PER_REPLY: usize = 32;
const MAX_CALL_BYTES: usize = 1024 * 1024;
/// The data of a stream's last event.
const END_MARKER: &str = "[DONE]";

/// What the model sent in reply to one request.
#[derive(Default)]
pub struct ModelReply {
    pub text: String,
    /// The tool calls, by the index that their chunks carry.
    pub calls: IndexMap<u64, RawCall>,
    pub finish_reason: Option<String>,
}

/// A tool call as the gateway sent it, with its arguments not yet parsed.
#[derive(Default)]
pub struct RawCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl ModelReply {
    /// Reads the whole reply, and passes its text to the host as it arrives. If the reply cannot be
    /// read, the error is the ending that the turn gets.
    pub async fn read(
        mut stream: SseStream,
        longest_silence: Duration,
        host: &dyn ChatHost,
    ) -> Result<Self, TurnEnding> {
        let mut reply = Self::default();

        loop {
            let items = match timeout(longest_silence, stream.next_batch()).await {
                Ok(Ok(items)) => items,
                // The model has finished, so only the end marker is missing.
                _ if reply.finish_reason.is_some() => return Ok(reply),
                Ok(Err(error)) => return Err(TurnEnding::Incomplete(error.message)),
                Err(_) => {
                    let seconds = longest_silence.as_secs();
                    let cause = format!("the gateway sent nothing for {seconds} s");
                    return Err(TurnEnding::Incomplete(cause));
                }
            };

            for item in items {
                match item {
                    StreamItem::Heartbeat => {}
                    StreamItem::Skipped { .. } => {
                        return Err(TurnEnding::incomplete(
                            "a chunk was not UTF-8, or over 1 MB",
                        ));
                    }
                    StreamItem::Event { data, .. } if data.trim() == END_MARKER => {
                        return Ok(reply);
                    }
                    StreamItem::Event { data, name, .. } => {
                        reply.on_event(&data, name.as_deref(), host)?;
                    }
                }
            }
        }
    }

    fn on_event(
        &mut self,
        data: &str,
        event_name: Option<&str>,
        host: &dyn ChatHost,
    ) -> Result<(), TurnEnding> {
        let chunk = serde_json::from_str(data).unwrap_or_else(|_| Value::from(data));

        if let Some(error) = error_in(&chunk, event_name) {
            let message = error.get("message").unwrap_or(error);
            return Err(TurnEnding::Failed(json::plain_text(message)));
        }
        if chunk.is_object() {
            return self.add_choice(&chunk["choices"][0], host);
        }

        // A named event that holds no chunk, such as a ping, is not part of the reply.
        match event_name {
            Some(_) => Ok(()),
            None => Err(TurnEnding::incomplete("a chunk was not JSON")),
        }
    }

    /// Adds a chunk's `choice`, which holds the next pieces of the reasoning, text and tool calls.
    fn add_choice(&mut self, choice: &Value, host: &dyn ChatHost) -> Result<(), TurnEnding> {
        let delta = &choice["delta"];

        let reasoning = non_empty(&delta["reasoning_content"]).or(non_empty(&delta["reasoning"]));
        if let Some(reasoning) = reasoning {
            host.emit(ChatEvent::Thinking(reasoning.to_owned()));
        }

        let text = non_empty(&delta["content"]).or(non_empty(&delta["refusal"]));
        if let Some(text) = text {
            self.text += text;
            host.emit(ChatEvent::Text(text.to_owned()));
        }

        if let Some(pieces) = delta["tool_calls"].as_array() {
            for piece in pieces {
                self.add_call_piece(piece)?;
            }
        }

        if let Some(reason) = non_empty(&choice["finish_reason"]) {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    fn add_call_piece(&mut self, piece: &Value) -> Result<(), TurnEnding> {
        let index = self.call_index_of(piece);
        let call = self.calls.entry(index).or_default();
        call.add(piece);

        let call_bytes = call.name.len() + call.arguments.len();
        if call_bytes > MAX_CALL_BYTES || self.calls.len() > MAX_CALLS_PER_REPLY {
            return Err(TurnEnding::incomplete(format!(
                "the model made over {MAX_CALLS_PER_REPLY} calls at once, or one over 1 MB"
            )));
        }
        Ok(())
    }

    /// Which call a piece belongs to. Some gateways send no index. A piece with an id then starts a
    /// new call, and any other piece continues the last call.
    fn call_index_of(&self, piece: &Value) -> u64 {
        let next_index = self.calls.len() as u64;

        match piece["index"].as_u64() {
            Some(index) => index,
            None if non_empty(&piece["id"]).is_some() => next_index,
            None => next_index.saturating_sub(1),
        }
    }
}

impl RawCall {
    fn add(&mut self, piece: &Value) {
        let function = &piece["function"];

        if let Some(id) = non_empty(&piece["id"]) {
            self.id = id.to_owned();
        }

        // A gateway may send the name in parts, or repeat the whole name in every piece.
        if let Some(name) = non_empty(&function["name"])
            && name != self.name
        {
            self.name += name;
        }

        let arguments = &function["arguments"];
        if !arguments.is_null() {
            self.arguments += &json::plain_text(arguments);
        }
    }
}

/// A gateway reports an error in a chunk's `error` field, or in an event that is named "error".
fn error_in<'a>(chunk: &'a Value, event_name: Option<&str>) -> Option<&'a Value> {
    match chunk.get("error") {
        Some(error) if !error.is_null() => Some(error),
        _ if event_name == Some("error") => Some(chunk),
        _ => None,
    }
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
