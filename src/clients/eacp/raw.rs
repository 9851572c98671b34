//! Finds values inside JSON text without building its tree.
//!
//! This is faster than a full parse, and leaves a record exactly as it was sent.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::json;

/// The value at the end of a path of object keys and array indices. A key matches in any
/// spelling, and the exact one is preferred.
pub fn value_at<'a>(document: &'a RawValue, path: &[String]) -> Option<&'a RawValue> {
    let mut value = document;

    for step in path {
        value = child(value, step)?;
    }

    Some(value)
}

fn child<'a>(parent: &'a RawValue, key_or_index: &str) -> Option<&'a RawValue> {
    let text = parent.get();

    if text.starts_with('{') {
        let object: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        let respelled = || {
            let mut entries = object.iter();
            let (_, value) = entries.find(|(key, _)| json::same_name(key, key_or_index))?;
            Some(value)
        };

        object.get(key_or_index).or_else(respelled).copied()
    } else if text.starts_with('[') {
        let array: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        let index: usize = key_or_index.parse().ok()?;
        array.get(index).copied()
    } else {
        None
    }
}

/// The text of a JSON string, or `None` for any other value. Nothing is allocated unless the
/// string has escapes.
pub fn as_string(value: &str) -> Option<Cow<'_, str>> {
    let between_quotes = value.strip_prefix('"')?.strip_suffix('"')?;
    if !between_quotes.contains('\\') {
        return Some(Cow::Borrowed(between_quotes));
    }

    json::parse_string(value).map(Cow::Owned)
}

/// The text of a JSON string, or any other value as it was written.
pub fn as_text(value: &str) -> Cow<'_, str> {
    as_string(value).unwrap_or(Cow::Borrowed(value))
}
