//! Advises on a write that was refused for a key that the agent does not know.
//!
//! Such a refusal does not say which key the agent wants, so the advice names the entry to set and
//! the likeliest value.

use serde_json::Value;

use super::WriteKind;
use crate::{config::Dialect, net::FieldError};

/// Parts of the messages with which validators report a key that they do not know.
const UNKNOWN_WORDS: [&str; 10] = [
    "unknown",
    "unrecogni",
    "unexpected",
    "unpermitted",
    "not permitted",
    "not allowed",
    "should not exist",
    "additional propert",
    "extra field",
    "could not be mapped",
];

/// The entries that name a key of this kind of write, each with two usual names for that key.
fn entries_of(kind: WriteKind) -> &'static [(&'static str, [&'static str; 2])] {
    match kind {
        WriteKind::Correction => &[("correction_fields_key", ["corrections", "fields"])],
        WriteKind::Settings => &[
            ("settings_values_key", ["settings", "values"]),
            ("settings_version_key", ["version", "expected_version"]),
        ],
        WriteKind::Command => &[
            ("command_key", ["type", "name"]),
            ("command_parameters_key", ["params", "parameters"]),
        ],
        WriteKind::Action => &[
            ("action_record_key", ["id", "record_id"]),
            ("action_input_key", ["parameters", "input"]),
            ("action_version_key", ["version", "expected_version"]),
        ],
        _ => &[],
    }
}

/// One sentence for each key of the dialect's that the agent has refused.
pub fn advice(
    complaints: &[FieldError],
    sent: &Value,
    kind: WriteKind,
    dialect: &Dialect,
    table: &str,
) -> Vec<String> {
    let mut sentences = Vec::new();

    for (entry, [usual, other_usual]) in entries_of(kind) {
        let Some(key) = dialect.value(entry).and_then(toml::Value::as_str) else {
            continue;
        };
        let is_refused = complaints
            .iter()
            .any(|complaint| reports_unknown(complaint, key));
        if sent.get(key).is_none() || !is_refused {
            continue;
        }

        let example = if key == *usual { other_usual } else { usual };
        sentences.push(format!(
            "The agent does not know `{key}`. Set its own name for that under {table}, such as \
             {entry} = \"{example}\""
        ));
    }

    sentences
}

/// Whether a complaint says that `key`, at the top of the body, is not known.
fn reports_unknown(complaint: &FieldError, key: &str) -> bool {
    let message = complaint.message.to_lowercase();
    if !UNKNOWN_WORDS.iter().any(|word| message.contains(word)) {
        return false;
    }

    // "Unknown command" is about a value, so the key must be quoted or be called a property, or
    // else the complaint must be at the key and speak of keys.
    let is_quoted = message
        .split(['`', '"', '\''])
        .skip(1)
        .any(|part| part.eq_ignore_ascii_case(key));
    let is_called_property = message.contains(&format!("property {} ", key.to_lowercase()));
    let is_at_key = complaint.path_in_body() == [key];
    let is_about_keys = ["field", "propert", "key", "extra"]
        .iter()
        .any(|word| message.contains(word));
    let quotes_a_value = message.contains(['"', '\'']);

    is_quoted || is_called_property || (is_at_key && is_about_keys && !quotes_a_value)
}
