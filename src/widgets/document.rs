//! Turns JSON of any shape into lines: labelled values, indented JSON, and differences.

use serde_json::Value;

use super::{Line, Role};
use crate::{
    json::{self, Change},
    text,
};

/// A label wider than this does not push the other values to the right.
const MAX_ALIGNED_LABEL_WIDTH: usize = 28;
/// The spaces between the widest label and its value.
const LABEL_GAP: usize = 2;
/// A value in a difference is clipped to this width. The form and the raw view show all of it.
const MAX_CHANGED_VALUE_WIDTH: usize = 600;

/// One line for each label and its value, with the values aligned in a column.
pub fn labelled<L: AsRef<str>, V: Into<String>>(
    pairs: impl IntoIterator<Item = (L, V)>,
) -> Vec<Line> {
    let pairs: Vec<(L, V)> = pairs.into_iter().collect();
    let label_column_width = pairs
        .iter()
        .map(|(label, _)| text::width(label.as_ref()))
        .filter(|width| *width <= MAX_ALIGNED_LABEL_WIDTH)
        .max()
        .unwrap_or(0);

    pairs
        .into_iter()
        .map(|(label, value)| labelled_line(label.as_ref(), value.into(), label_column_width))
        .collect()
}

fn labelled_line(label: &str, value: String, label_column_width: usize) -> Line {
    let spaces = label_column_width.saturating_sub(text::width(label)) + LABEL_GAP;
    let padding = " ".repeat(spaces);

    Line::muted(format!("{label}{padding}"))
        .with_hanging_indent()
        .and(Role::Text, value)
}

/// One line for each value in the document, labelled with its dotted path.
pub fn fields(document: &Value) -> Vec<Line> {
    let has_no_fields = document.as_object().is_some_and(|map| map.is_empty());
    if has_no_fields {
        return Vec::new();
    }

    let pairs = json::leaves(document)
        .into_iter()
        .map(|(path, value)| (path.to_string(), field_text(value)));

    labelled(pairs)
}

/// An empty string keeps its quotes, because it could not be seen without them.
fn field_text(value: &Value) -> String {
    if value == "" {
        value.to_string()
    } else {
        json::plain_text(value)
    }
}

/// The document as indented JSON, with its keys highlighted.
pub fn raw(document: &Value) -> Vec<Line> {
    format!("{document:#}").lines().map(raw_line).collect()
}

fn raw_line(text: &str) -> Line {
    let content = text.trim_start();
    let indent = &text[..text.len() - content.len()];
    let line = Line::plain(indent).with_hanging_indent();

    match content.split_once("\": ") {
        // A quote after a backslash is part of a string, and not the end of a key.
        Some((key, value)) if !key.ends_with('\\') => line
            .and(Role::Key, format!("{key}\""))
            .and(Role::Text, format!(": {value}")),
        _ => line.and(Role::Text, content),
    }
}

/// One indented line for each change, in the form `path: old → new`.
pub fn changes(changes: &[Change]) -> Vec<Line> {
    changes.iter().map(change_line).collect()
}

fn change_line(change: &Change) -> Line {
    Line::plain("  ")
        .with_hanging_indent()
        .and(Role::Text, format!("{}: ", change.path))
        .and(Role::Removed, changed_value_text(change.old.as_ref()))
        .and(Role::Muted, " → ")
        .and(Role::Added, changed_value_text(change.new.as_ref()))
}

fn changed_value_text(value: Option<&Value>) -> String {
    text::clip(&json::exact_text(value), MAX_CHANGED_VALUE_WIDTH).into_owned()
}
