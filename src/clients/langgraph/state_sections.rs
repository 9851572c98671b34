//! The sections of a case's detail that show the thread's messages and the rest of its state.

use serde_json::Value;

use crate::{
    form::{Schema, secrets},
    json,
    model::case::{Section, SectionBody},
    text,
};

const MESSAGES_SHOWN: usize = 6;
const STATE_VALUES_SHOWN: usize = 40;
/// A longer message or state value is cut, and ends in an ellipsis.
const VALUE_WIDTH: usize = 1000;

/// The thread's last messages, and the rest of its state with whatever is named like a secret
/// masked.
pub fn thread_sections(values: &Value) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut state = values.clone();

    if let Some(messages) = values["messages"].as_array() {
        let last = &messages[messages.len().saturating_sub(MESSAGES_SHOWN)..];
        let heading = if last.len() < messages.len() {
            format!("Last {} of {} messages", last.len(), messages.len())
        } else {
            "Messages".to_owned()
        };
        sections.push(Section::new(
            heading,
            SectionBody::Rows(last.iter().map(message_row).collect()),
        ));
        json::Path::default().key("messages").put(&mut state, None);
    }

    let state = without_secrets(&state);
    let mut leaves = json::leaves(&state);
    let is_empty_state =
        |path: &json::Path, value: &Value| path.is_root() && (value.is_null() || value.is_object());
    leaves.retain(|(path, value)| !is_empty_state(path, value));

    let row = |(path, value): &(json::Path, &Value)| {
        (path.to_string(), clipped(&json::plain_text(value)))
    };
    let mut rows: Vec<(String, String)> = leaves.iter().take(STATE_VALUES_SHOWN).map(row).collect();
    if leaves.len() > STATE_VALUES_SHOWN {
        let more = text::count(leaves.len() - STATE_VALUES_SHOWN, "more value");
        rows.push((
            "…".to_owned(),
            format!("{more}. The Work tab shows the whole thread"),
        ));
    }
    sections.push(Section::new("State", SectionBody::Rows(rows)));
    sections
}

/// A message's role, and its text followed by the tools that it calls.
fn message_row(message: &Value) -> (String, String) {
    if !message.is_object() {
        return (String::new(), clipped(&json::plain_text(message)));
    }

    let mut parts: Vec<String> = match &message["content"] {
        Value::Array(blocks) => blocks.iter().map(block_text).collect(),
        Value::Null => Vec::new(),
        other => vec![json::plain_text(other)],
    };
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        parts.push(format!(
            "calls {}",
            json::plain_text(call.get("name").unwrap_or(&call["function"]["name"]))
        ));
    }
    parts.retain(|part| !part.is_empty());

    let role = message["role"]
        .as_str()
        .or(message["type"].as_str())
        .unwrap_or_default();
    (role.to_owned(), clipped(&parts.join("\n")))
}

/// A block that is not text, such as an image, is named by its type.
fn block_text(block: &Value) -> String {
    match block.as_str().or(block["text"].as_str()) {
        Some(text) => text.to_owned(),
        None => format!("[{}]", block["type"].as_str().unwrap_or("data")),
    }
}

fn clipped(value: &str) -> String {
    text::clip(value, VALUE_WIDTH).into_owned()
}

/// Masks whatever is named like a secret.
pub fn without_secrets(value: &Value) -> Value {
    secrets::masked(&Schema::inferred(), value)
}
