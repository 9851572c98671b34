//! Puts the model's message together from a reply's choices, and judges whether it is finished.

use serde_json::Value;

use super::{
    calls::CallCollector,
    non_empty, reasoning,
    think_tags::{Split, ThinkSplitter},
    usage,
};
use crate::{
    clients::chat::{ChatEvent, INPUT_DEPTH_LIMIT, ModelMessage, RawCall, TokenUsage, TurnEnding},
    json, text,
};

/// The finish reasons that mean that the model has said all it wanted to.
const ANSWER_REASONS: [&str; 5] = ["stop", "end_turn", "stop_sequence", "eos", "eos_token"];
/// The finish reasons that mean that the model waits for the results of its calls.
const CALL_REASONS: [&str; 3] = ["tool_calls", "tool_use", "function_call"];
/// The most that the pieces of one reply may hold, with their JSON and what is never shown.
const MAX_REPLY_BYTES: usize = 32 * 1024 * 1024;
const MAX_LABEL_WIDTH: usize = 80;

/// Is told of the text and the reasoning as they arrive.
pub type Listener<'a> = &'a (dyn Fn(ChatEvent) + Sync);

/// What the model has sent so far in reply to one request.
pub struct ModelReply<'a> {
    listener: Listener<'a>,
    message: ModelMessage,
    calls: CallCollector,
    splitter: ThinkSplitter,
    finish_reason: Option<String>,
    has_deltas: bool,
    bytes_received: usize,
    usage: Option<TokenUsage>,
}

impl<'a> ModelReply<'a> {
    pub fn new(model: &str, listener: Listener<'a>) -> Self {
        Self {
            listener,
            message: ModelMessage {
                model: model.to_owned(),
                ..ModelMessage::default()
            },
            calls: CallCollector::default(),
            splitter: ThinkSplitter::default(),
            finish_reason: None,
            has_deltas: false,
            bytes_received: 0,
            usage: None,
        }
    }

    pub fn has_finish_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    pub fn usage(&self) -> Option<&TokenUsage> {
        self.usage.as_ref()
    }

    /// Keeps the chunk's count of tokens. A later count includes the earlier ones.
    pub fn note_usage(&mut self, chunk: &Value) {
        if let Some(usage) = usage::read(chunk, &self.message.model) {
            self.usage = Some(usage);
        }
    }

    /// Adds a `choice`, which holds the whole message or its next pieces.
    pub fn add_choice(&mut self, choice: &Value) -> Result<(), TurnEnding> {
        let delta = &choice["delta"];
        let whole = &choice["message"];

        // Some streams repeat the message so far beside each delta, or at their end.
        if json::children(delta).next().is_some() {
            self.has_deltas = true;
            self.add_words(delta)?;
            for piece in json::items(&delta["tool_calls"]) {
                self.calls.add_piece(piece)?;
            }
        } else if !self.has_deltas {
            self.add_words(whole)?;
            for call in json::items(&whole["tool_calls"]) {
                self.calls.start_call(call)?;
            }
        }

        // An abnormal reason, such as "length", is not replaced by a later one.
        if let Some(reason) = non_empty(&choice["finish_reason"])
            && self.finish_reason.as_deref().is_none_or(is_normal_reason)
        {
            self.finish_reason = Some(reason.to_lowercase());
        }
        Ok(())
    }

    /// Returns the message, and the turn's ending if the message is not finished. An unfinished
    /// message has no calls, because they must not be run.
    pub fn finish(mut self, read: Result<(), TurnEnding>) -> (ModelMessage, Option<TurnEnding>) {
        let held_back = self.splitter.finish();
        self.add_split(held_back);

        let calls = self.calls.finish();
        let finished = check_finished(self.finish_reason.as_deref(), &calls);
        if let Err(ending) = read.and(finished) {
            return (self.message, Some(ending));
        }

        self.message.calls = calls;
        (self.message, None)
    }

    /// Adds the reasoning and the text of a message, or of a piece of one.
    fn add_words(&mut self, delta: &Value) -> Result<(), TurnEnding> {
        self.bytes_received += delta.to_string().len();
        if self.bytes_received > MAX_REPLY_BYTES {
            return Err(TurnEnding::incomplete("the reply was over 32 MB"));
        }
        if json::depth(delta) > INPUT_DEPTH_LIMIT {
            return Err(TurnEnding::incomplete("the reply was nested too deeply"));
        }

        reasoning::collect(&mut self.message.reasoning, delta);
        self.show_reasoning(reasoning::readable(delta));

        self.add_content(&delta["content"]);
        self.add_content(&delta["refusal"]);
        Ok(())
    }

    /// Content is a text, a part with a type, or a list of those.
    fn add_content(&mut self, content: &Value) {
        match content {
            Value::Null => {}
            Value::Array(parts) => {
                for part in parts {
                    self.add_content(part);
                }
            }
            Value::Object(_) => self.add_part(content),
            text => self.add_text(&json::plain_text(text)),
        }
    }

    fn add_part(&mut self, part: &Value) {
        match part["type"].as_str().unwrap_or("text") {
            "thinking" | "reasoning" => self.show_reasoning(text_within(part)),
            "redacted_thinking" => {}
            "text" | "output_text" | "refusal" => self.add_text(&text_within(part)),
            other => {
                let kind = text::clip(other, MAX_LABEL_WIDTH);
                self.add_text(&format!(" (A part of type {kind} cannot be shown.) "));
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        let split = self.splitter.push(text);

        self.add_split(split);
    }

    fn add_split(&mut self, split: Split) {
        self.message.tagged_reasoning += &split.reasoning;
        self.show_reasoning(split.reasoning);

        if !split.answer.is_empty() {
            self.message.text += &split.answer;
            (self.listener)(ChatEvent::Text(split.answer));
        }
    }

    fn show_reasoning(&self, reasoning: String) {
        if !reasoning.is_empty() {
            (self.listener)(ChatEvent::Thinking(reasoning));
        }
    }
}

/// The text of a part, which may itself be made of parts.
fn text_within(part: &Value) -> String {
    const TEXT_KEYS: [&str; 6] = [
        "text",
        "thinking",
        "reasoning",
        "summary",
        "refusal",
        "value",
    ];

    match part {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_within).collect(),
        Value::Object(_) => TEXT_KEYS
            .iter()
            .map(|key| text_within(&part[key]))
            .collect(),
        _ => String::new(),
    }
}

fn is_normal_reason(reason: &str) -> bool {
    ANSWER_REASONS.contains(&reason) || CALL_REASONS.contains(&reason)
}

fn check_finished(finish_reason: Option<&str>, calls: &[RawCall]) -> Result<(), TurnEnding> {
    let has_calls = !calls.is_empty();

    let cause = match finish_reason {
        Some(reason) if ANSWER_REASONS.contains(&reason) => return Ok(()),
        Some(reason) if CALL_REASONS.contains(&reason) && has_calls => return Ok(()),
        // The answer that follows these calls must still say that it is finished.
        None if has_calls => return Ok(()),

        None => "the gateway did not say that the answer was finished".to_owned(),
        Some("length") => "the model reached its length limit".to_owned(),
        Some("content_filter") => "the gateway's content filter cut it short".to_owned(),
        Some(reason) if CALL_REASONS.contains(&reason) => {
            "the model stopped to call a tool, but no call came".to_owned()
        }
        Some(reason) => {
            let reason = text::clip(reason, MAX_LABEL_WIDTH);
            format!("the gateway ended it with the reason \"{reason}\"")
        }
    };

    Err(TurnEnding::Incomplete(cause))
}
