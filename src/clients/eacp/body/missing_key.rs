//! Finds the keys that a refused write lacked, in the complaints of the agent's validator.

use indexmap::IndexSet;
use serde_json::Value;

use super::WriteKind;
use crate::{json, net::FieldError};

/// Parts of the messages with which validators report a missing value.
const MISSING_WORDS: [&str; 9] = [
    "required",
    "missing",
    "blank",
    "null",
    "empty",
    "undefined",
    "present",
    "mandatory",
    "обязател",
];

/// In a message with no path, these words follow the key.
const PHRASES_AFTER_KEY: [&str; 5] = [
    " is required",
    " is missing",
    " field is required",
    " should not be",
    " must not be",
];

const MAX_KEY_LENGTH: usize = 64;
const MAX_MISSING_KEYS: usize = 6;

/// The keys that the agent asks for. One that belongs in the input of a command or an action is
/// dotted, as in `parameters.job_id`.
pub fn find(complaints: &[FieldError], kind: WriteKind, sent: &Value) -> IndexSet<String> {
    let names_fields = complaints
        .iter()
        .any(|complaint| !complaint.path_in_body().is_empty());
    let takes_input = matches!(kind, WriteKind::Command | WriteKind::Action);
    let lacks = |object: &Value, key: &str| {
        is_plain_key(key) && !json::entries(object).any(|(own, _)| own.eq_ignore_ascii_case(key))
    };

    let mut keys = IndexSet::new();
    for complaint in complaints {
        if !reports_missing_value(complaint) {
            continue;
        }

        match complaint.path_in_body() {
            // Beside a list of fields, a general message only sums that list up.
            [] if !names_fields => {
                let key = key_in_message(&complaint.message).filter(|key| lacks(sent, key));
                keys.extend(key.map(str::to_owned));
            }
            [key] if lacks(sent, key) => {
                keys.insert(key.clone());
            }
            [outer, key] if takes_input && sent[outer].is_object() && lacks(&sent[outer], key) => {
                keys.insert(format!("{outer}.{key}"));
            }
            _ => {}
        }
    }

    keys.truncate(MAX_MISSING_KEYS);
    keys
}

fn reports_missing_value(complaint: &FieldError) -> bool {
    let message = complaint.message.to_lowercase();

    MISSING_WORDS.iter().any(|word| message.contains(word)) && !message.contains("header")
}

/// The key in a sentence such as "missing field `outcome`" or "outcome is required".
fn key_in_message(message: &str) -> Option<&str> {
    if let Some(quoted) = message.split(['`', '"', '\'']).nth(1) {
        return Some(quoted);
    }

    let before_phrase = PHRASES_AFTER_KEY
        .iter()
        .filter_map(|phrase| message.split_once(phrase))
        .map(|(before, _)| before)
        .min_by_key(|before| before.len());

    match before_phrase {
        Some(before) => Some(before.strip_prefix("The ").unwrap_or(before)),
        None => message.rsplit_once(": ").map(|(_, key)| key),
    }
}

/// The key is put into a line of the config and into a command, so it must be harmless there.
fn is_plain_key(key: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');

    key.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && key.len() <= MAX_KEY_LENGTH
        && key.chars().all(is_plain)
}
