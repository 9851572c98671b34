//! Encodes a chat as the messages and tools of an OpenAI-compatible request.

use serde_json::{Value, json};

use crate::clients::chat::{Exchange, ToolAnswer, ToolCall, ToolSpec, Turn};

const MAX_HISTORY_BYTES: usize = 64 * 1024;
/// Replaces a tool's result from an earlier turn. That result is out of date, and the agent that it
/// describes may no longer be shared with the model.
const OMITTED_RESULT: &str = "(Not repeated. Call the tool again if you need it.)";

/// A message that has only text.
pub fn text(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

/// The messages of a turn's first request: the instructions, the history and the operator's text.
pub fn for_turn(turn: &Turn) -> Vec<Value> {
    let mut messages = vec![text("system", turn.instructions)];
    messages.extend(recent_history(turn.history));
    messages.push(text("user", turn.text));

    messages
}

/// The messages of one round of the current turn: the model's text and calls, then their results.
pub fn for_round(model_text: &str, calls: &[(ToolCall, ToolAnswer)]) -> Vec<Value> {
    let mut messages = vec![tool_calls(model_text, calls)];
    for (call, answer) in calls {
        messages.push(tool_result(call, answer));
    }

    messages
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

/// The messages of the newest exchanges that fit in [`MAX_HISTORY_BYTES`], oldest first.
fn recent_history(exchanges: &[Exchange]) -> Vec<Value> {
    let mut newest_first = Vec::new();
    let mut total_bytes = 0;

    for exchange in exchanges.iter().rev() {
        let messages = for_exchange(exchange);

        total_bytes += json!(messages).to_string().len();
        if total_bytes > MAX_HISTORY_BYTES {
            break;
        }
        newest_first.push(messages);
    }

    newest_first.into_iter().rev().flatten().collect()
}

fn for_exchange(exchange: &Exchange) -> Vec<Value> {
    let mut messages = vec![text("user", &exchange.message)];

    if !exchange.calls.is_empty() {
        messages.push(tool_calls("", &exchange.calls));
    }
    for (call, answer) in &exchange.calls {
        let omitted = ToolAnswer {
            text: OMITTED_RESULT.to_owned(),
            is_error: answer.is_error,
        };
        messages.push(tool_result(call, &omitted));
    }

    messages.push(text("assistant", &exchange.answer));
    messages
}

/// The message in which the model made these calls.
fn tool_calls(model_text: &str, calls: &[(ToolCall, ToolAnswer)]) -> Value {
    let calls = Value::from_iter(calls.iter().map(|(call, _)| encode_call(call)));

    json!({"role": "assistant", "content": model_text, "tool_calls": calls})
}

fn encode_call(call: &ToolCall) -> Value {
    // Some servers parse the arguments of earlier calls again, and refuse the whole request if any
    // of them is not an object.
    let arguments = if call.input.is_object() {
        call.input.to_string()
    } else {
        "{}".to_owned()
    };

    json!({
        "id": call.id,
        "type": "function",
        "function": {"name": gateway_tool_name(&call.name), "arguments": arguments},
    })
}

fn tool_result(call: &ToolCall, answer: &ToolAnswer) -> Value {
    let prefix = if answer.is_error { "Error: " } else { "" };
    let content = format!("{prefix}{}", answer.text);

    json!({"role": "tool", "tool_call_id": call.id, "content": content})
}
