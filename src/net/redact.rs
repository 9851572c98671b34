//! Removes secrets from a service's reply before the reply is shown or stored.

use serde_json::Value;

/// What is shown instead of a secret.
pub const PLACEHOLDER: &str = "[secret]";
/// A shorter token is not looked for, because it would be found inside ordinary words.
pub const MIN_REDACTED_TOKEN_BYTES: usize = 8;

/// Replaces `secret` with the placeholder in the strings of `value`, at any depth.
pub fn redact(value: &mut Value, secret: &str) {
    match value {
        Value::String(text) if !secret.is_empty() => {
            for spelling in spellings(secret) {
                *text = text.replace(&spelling, PLACEHOLDER);
            }
        }
        Value::Array(items) => {
            for item in items {
                redact(item, secret);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                // The console acts on an error's code, and a short secret could be part of a code.
                if key != "code" {
                    redact(field, secret);
                }
            }
        }
        _ => {}
    }
}

/// The ways in which an error message may quote a secret.
fn spellings(secret: &str) -> [String; 4] {
    let escaped = secret.replace('\\', r"\\").replace('\n', r"\n");
    let as_in_json = escaped.replace('"', "\\\"");
    let as_in_python = escaped.replace('\'', r"\'");

    [as_in_json, as_in_python, escaped, secret.to_owned()]
}
