//! Collects a reply's reasoning in the fields in which it came, so that it can be sent back.
//!
//! Some gateways refuse a request that lacks the reasoning of earlier messages, and others refuse
//! a field that they do not know. A gateway is therefore sent only the fields that it has used.

use serde_json::{Map, Value};

use super::non_empty;
use crate::json;

/// The fields that hold reasoning as plain text.
pub const TEXT_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// The fields that hold a list of blocks, which may be signed or encrypted.
const BLOCK_FIELDS: [&str; 2] = ["reasoning_details", "thinking_blocks"];
/// The field in which Gemini signs a message that has no calls.
const SIGNATURE_FIELD: &str = "extra_content";
/// The keys under which a block may have its text.
const BLOCK_TEXT_KEYS: [&str; 3] = ["text", "summary", "thinking"];

/// Adds the reasoning in a message, or in a piece of one, to `fields`.
pub fn collect(fields: &mut Map<String, Value>, delta: &Value) {
    for name in TEXT_FIELDS {
        if let Some(more) = delta[name].as_str() {
            append_text(fields.entry(name).or_insert(Value::Null), more);
        }
    }

    for name in BLOCK_FIELDS {
        for block in json::items(&delta[name]) {
            let field = fields.entry(name).or_insert(Value::Array(Vec::new()));
            if let Value::Array(blocks) = field {
                add_block(blocks, block);
            }
        }
    }

    if !delta[SIGNATURE_FIELD].is_null() {
        fields.insert(SIGNATURE_FIELD.into(), delta[SIGNATURE_FIELD].clone());
    }
}

/// The reasoning to show for a piece. A gateway may send the same text in several fields.
pub fn readable(delta: &Value) -> String {
    if let Some(text) = TEXT_FIELDS.iter().find_map(|name| non_empty(&delta[name])) {
        return text.to_owned();
    }

    BLOCK_FIELDS
        .iter()
        .flat_map(|name| json::items(&delta[name]))
        .filter_map(|block| BLOCK_TEXT_KEYS.iter().find_map(|key| block[key].as_str()))
        .collect()
}

fn append_text(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        _ => *field = more.into(),
    }
}

/// A block is streamed in pieces, and its signature is valid only for the whole.
fn add_block(blocks: &mut Vec<Value>, piece: &Value) {
    match blocks.last_mut() {
        Some(last) if continues(last, piece) => join(last, piece),
        _ => blocks.push(piece.clone()),
    }
}

fn continues(block: &Value, piece: &Value) -> bool {
    let has_text = BLOCK_TEXT_KEYS.iter().any(|key| block[key].is_string());
    let is_signed = non_empty(&block["signature"]).is_some();

    has_text && !is_signed && block["type"] == piece["type"] && block["index"] == piece["index"]
}

fn join(block: &mut Value, piece: &Value) {
    for (key, value) in json::entries(piece) {
        match value {
            Value::Null => {}
            Value::String(more) if BLOCK_TEXT_KEYS.contains(&key.as_str()) => {
                append_text(&mut block[key], more);
            }
            _ => block[key] = value.clone(),
        }
    }
}
