//! Encodes a chat as the messages and tools of an OpenAI-compatible request.

use serde_json::{Value, json};

use super::{
    reasoning::TEXT_FIELDS,
    think_tags::{CLOSING_TAG, OPENING_TAG},
};
use crate::{
    clients::chat::{Exchange, ModelMessage, RawCall, ToolAnswer, ToolCall, ToolSpec, Turn},
    json,
};

/// The limit on the history, without its reasoning.
const MAX_HISTORY_BYTES: usize = 64 * 1024;
const MAX_HISTORY_BYTES_WITH_REASONING: usize = 512 * 1024;
/// Stands for an answer that has no text. Gateways refuse an empty message, and some also refuse
/// an operator's message that does not follow one from the model.
const MISSING_ANSWER: &str = "(No text in this turn.)";
/// Replaces a tool's result from an earlier turn. That result is out of date, and the agent that it
/// describes may no longer be shared with the model.
const OMITTED_RESULT: &str = "(Not repeated. Call the tool again if you need it.)";

/// A message that has only text.
pub fn text(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

/// The messages of a turn's first request: the instructions, the history and the operator's text.
pub fn for_turn(turn: &Turn, model: &str) -> Vec<Value> {
    let mut messages = vec![text("system", turn.instructions)];
    messages.extend(recent_history(turn, model));
    messages.push(text("user", turn.text));

    messages
}

/// The messages of one round of the current turn: the model's message, then its calls' results.
pub fn for_round(message: &ModelMessage, results: &[(ToolCall, ToolAnswer)]) -> Vec<Value> {
    let mut messages = vec![assistant(message)];
    for (call, answer) in results {
        messages.push(tool_result(&call.id, answer));
    }

    messages
}

/// A gateway that uses `reasoning_content` may require it in each of the model's messages, also in
/// one that was written without reasoning.
pub fn fill_missing_reasoning(messages: &mut [Value]) {
    const FIELD: &str = "reasoning_content";

    if messages.iter().all(|message| message[FIELD].is_null()) {
        return;
    }
    for message in messages {
        if message["role"] == "assistant" && message[FIELD].is_null() {
            message[FIELD] = "".into();
        }
    }
}

pub fn tool_definition(tool: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "function": {
            "name": gateway_tool_name(tool.name),
            "description": tool.description,
            "parameters": tool.schema,
        },
    })
}

/// The name by which a gateway knows a tool. Many gateways refuse a name that has a dot.
pub fn gateway_tool_name(name: &str) -> String {
    name.replace('.', "_")
}

/// The messages of the newest exchanges that fit in the limits, oldest first.
fn recent_history(turn: &Turn, model: &str) -> Vec<Value> {
    let mut newest_first = Vec::new();
    let mut total_bytes = 0;
    let mut bytes_without_reasoning = 0;

    for exchange in turn.history.iter().rev() {
        let mut messages = if turn.tools.is_empty() {
            text_only(exchange)
        } else {
            for_exchange(exchange, model)
        };

        // One turn's long reasoning must not push the whole chat out of the history.
        if total_bytes + encoded_size(&messages) > MAX_HISTORY_BYTES_WITH_REASONING {
            messages = text_only(exchange);
        }

        total_bytes += encoded_size(&messages);
        bytes_without_reasoning += size_without_reasoning(exchange, &messages);
        if bytes_without_reasoning > MAX_HISTORY_BYTES {
            break;
        }
        newest_first.push(messages);
    }

    newest_first.into_iter().rev().flatten().collect()
}

fn encoded_size(messages: &[Value]) -> usize {
    json!(messages).to_string().len()
}

fn size_without_reasoning(exchange: &Exchange, messages: &[Value]) -> usize {
    let mut size = encoded_size(&text_only(exchange));

    for message in messages {
        for call in json::items(&message["tool_calls"]) {
            size += call["function"].to_string().len();
        }
        if message["role"] == "tool" {
            size += message.to_string().len();
        }
    }
    size
}

/// An exchange without its calls and its reasoning.
fn text_only(exchange: &Exchange) -> Vec<Value> {
    let answer = assistant(&ModelMessage::from_text(&exchange.answer));

    vec![text("user", &exchange.message), answer]
}

fn for_exchange(exchange: &Exchange, model: &str) -> Vec<Value> {
    let mut messages = vec![text("user", &exchange.message)];
    let mut results = exchange.calls.iter().peekable();

    for message in &exchange.model_messages {
        if message.model == model {
            messages.push(assistant(message));
        } else {
            messages.push(assistant(&without_signatures(message)));
        }

        for call in &message.calls {
            let result = results.next_if(|(answered, _)| answered.id == call.id);
            let omitted = ToolAnswer {
                text: OMITTED_RESULT.to_owned(),
                is_error: result.is_none_or(|(_, answer)| answer.is_error),
            };
            messages.push(tool_result(&call.id, &omitted));
        }
    }

    if messages
        .last()
        .is_some_and(|last| last["role"] != "assistant")
    {
        messages.push(text("assistant", MISSING_ANSWER));
    }
    messages
}

/// A signature is valid only for the model that made it.
fn without_signatures(message: &ModelMessage) -> ModelMessage {
    let mut message = message.clone();

    message
        .reasoning
        .retain(|field, _| TEXT_FIELDS.contains(&field.as_str()));
    for call in &mut message.calls {
        call.signatures.clear();
    }
    message
}

fn assistant(message: &ModelMessage) -> Value {
    let mut encoded = json!({"role": "assistant", "content": content_of(message)});

    for (field, value) in &message.reasoning {
        encoded[field] = value.clone();
    }
    if !message.calls.is_empty() {
        encoded["tool_calls"] = message.calls.iter().map(encode_call).collect();
    }
    encoded
}

/// Only a message with calls may have no content, and only it needs its `<think>` text back.
fn content_of(message: &ModelMessage) -> Option<String> {
    let ModelMessage {
        text,
        tagged_reasoning,
        ..
    } = message;
    let has_calls = !message.calls.is_empty();

    if has_calls && !tagged_reasoning.is_empty() {
        Some(format!(
            "{OPENING_TAG}{tagged_reasoning}{CLOSING_TAG}{text}"
        ))
    } else if !text.trim().is_empty() {
        Some(text.clone())
    } else if has_calls {
        None
    } else {
        Some(MISSING_ANSWER.to_owned())
    }
}

fn encode_call(call: &RawCall) -> Value {
    // Some servers parse the arguments of earlier calls again, and refuse the whole request if any
    // of them is not an object.
    let arguments = match serde_json::from_str(&call.arguments) {
        Ok(Value::Object(_)) => &call.arguments,
        _ => "{}",
    };

    let mut encoded = json!({
        "id": call.id,
        "type": "function",
        "function": {"name": gateway_tool_name(&call.name), "arguments": arguments},
    });
    for (field, value) in &call.signatures {
        encoded[field] = value.clone();
    }
    encoded
}

fn tool_result(call_id: &str, answer: &ToolAnswer) -> Value {
    let prefix = if answer.is_error { "Error: " } else { "" };
    let content = format!("{prefix}{}", answer.text);

    json!({"role": "tool", "tool_call_id": call_id, "content": content})
}
