//! Rewords serde's errors about the config file, which name Rust types, for the operator.

use serde_path_to_error::{Path, Segment};

/// Rewords `message`, an error about the value at `path`.
///
/// `root_key` names the value at which `path` starts. A message that does not come from serde
/// itself is returned unchanged. The wrong value is left out, because it may be a token.
pub fn reword(message: &str, root_key: &str, path: &Path) -> String {
    let subject = name_value(root_key, path);

    if let Some(key) = message.strip_prefix("missing field ") {
        return format!("{key} is required");
    }
    // The TOML reader words these itself, for a key that takes one of a few fixed words.
    if message.starts_with("wanted ") {
        return format!("{subject} must be text in quotes");
    }

    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    if found.starts_with("unknown field ") {
        format!("there is no such key; use {expected}")
    } else if found.starts_with("unknown variant ") {
        format!("{subject} must be {expected}")
    } else if found.starts_with("invalid ") {
        format!("{subject} must be {}", describe_type(expected, found))
    } else {
        message.to_owned()
    }
}

/// Names the value at `path` by its key, or as an item of the list under that key.
fn name_value(root_key: &str, path: &Path) -> String {
    let last_key = path.iter().rev().find_map(|segment| match segment {
        Segment::Map { key } => Some(key.as_str()),
        _ => None,
    });
    let key = last_key.unwrap_or(root_key);

    match path.iter().next_back() {
        Some(Segment::Seq { .. }) => format!("each item of `{key}`"),
        _ => format!("`{key}`"),
    }
}

/// The operator's words for the type that serde `expected`, given serde's words for what it found.
fn describe_type(expected: &str, found: &str) -> &'static str {
    let is_out_of_range = found.starts_with("invalid value");
    let is_fraction = found.starts_with("invalid type: floating point");

    match expected {
        "usize" | "u32" | "u64" if is_out_of_range => "0 or more, and not too large",
        "usize" | "u32" | "u64" if is_fraction => "a whole number",
        "usize" | "u32" | "u64" | "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a map" => "a table",
        _ if expected.starts_with("struct ") => "a table",
        _ if expected.contains("string") => "text in quotes",
        _ => "another kind of value; see docs/configuration.md",
    }
}
