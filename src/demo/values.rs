//! Small operations on the JSON values that the demo uses for all of its data.

use jiff::Timestamp;
use serde_json::Value;

/// The items of an array. Any other value has none.
pub fn array_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The keys and values of an object. Any other value has none.
pub fn object_entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The text of a string. For any other value the text is empty.
pub fn text_or_empty(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Sets each top-level field of `source` on `target`, which keeps its other fields.
pub fn copy_fields(source: &Value, target: &mut Value) {
    for (key, value) in object_entries(source) {
        target[key] = value.clone();
    }
}

/// Adds one to a counter. A value that is not a number counts as zero.
pub fn increment(counter: &mut Value) {
    let count = counter.as_u64().unwrap_or(0);
    *counter = (count + 1).into();
}

/// The time in RFC 3339, without fractions of a second.
pub fn format_time(time: Timestamp) -> String {
    format!("{time:.0}")
}
