//! Helpers for JSON documents of any shape: paths, differences, merging and display.

mod diff;
pub mod envelope;
mod names;
mod normalised;
mod outside;
mod pairs;
mod path;
mod path_index;
mod size;
mod strict;
mod tokens;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub use self::{
    diff::{Change, changes, changes_by_item},
    names::{
        camel_case, entry_named, field, locate, lookup, readings, same_name, same_word, snake_case,
    },
    normalised::{is_stored_as, is_text_stored_as, is_zero_value},
    outside::{mend, parse, parse_keeping_digits, parse_string, restore_bounds},
    pairs::{PairKeys, as_fields, pair_value},
    path::{Path, Step, pointer_names},
    path_index::PathIndex,
    size::check_size,
    strict::parse_strictly,
};

/// The most key names that the description of an object lists.
const MAX_DESCRIBED_KEYS: usize = 12;

/// Deserializes an optional field in which null is a value. Only a missing field gives `None`.
pub fn deserialize_keeping_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Applies a JSON Merge Patch (RFC 7396) to `target`.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch_fields) = patch else {
        target.clone_from(patch);
        return;
    };

    let mut merged = target.as_object().cloned().unwrap_or_default();
    for (key, value) in patch_fields {
        if !value.is_null() {
            merge(merged.entry(key).or_insert(Value::Null), value);
        }
    }
    merged.retain(|key, _| !patch_fields.get(key).is_some_and(Value::is_null));

    *target = merged.into();
}

/// The items of a list. A value of any other type has none.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The keys and values of an object. A value of any other type has none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The values directly inside an object or a list.
pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    entries(value).map(|(_, child)| child).chain(items(value))
}

/// Every scalar and every empty container, with its path, in the order of the document.
pub fn leaves(document: &Value) -> Vec<(Path, &Value)> {
    let mut leaves = Vec::new();
    collect_leaves(Path::default(), document, &mut leaves);
    leaves
}

fn collect_leaves<'a>(path: Path, value: &'a Value, leaves: &mut Vec<(Path, &'a Value)>) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (key, child) in map {
                collect_leaves(path.key(key), child, leaves);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                collect_leaves(path.index(index), item, leaves);
            }
        }
        _ => leaves.push((path, value)),
    }
}

/// How deeply values are nested. A scalar or an empty container has a depth of 0.
pub fn depth(value: &Value) -> usize {
    children(value)
        .map(|child| 1 + depth(child))
        .max()
        .unwrap_or(0)
}

/// A value as text to read: a string has no quotes.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A value as text to compare: `"1"` differs from `1`, and null, empty and unset all differ.
pub fn exact_text(value: Option<&Value>) -> String {
    match value {
        Some(value) => value.to_string(),
        None => "(unset)".to_owned(),
    }
}

/// Describes a value by its type or its key names, so that a message need not quote its data.
pub fn describe_without_data(value: &Value) -> String {
    match value {
        Value::Object(map) => outline_object(map),
        Value::Array(_) => "a list".to_owned(),
        _ => "a single value".to_owned(),
    }
}

fn outline_object(map: &Map<String, Value>) -> String {
    if map.is_empty() {
        return "an empty object".to_owned();
    }

    let keys: Vec<&str> = map
        .keys()
        .take(MAX_DESCRIBED_KEYS)
        .map(String::as_str)
        .collect();

    format!("the keys {}", keys.join(", "))
}
