//! JSON of any shape as lines: labelled values, the raw tree, and differences.

use serde_json::Value;

use super::{Line, Role};
use crate::{
    json::{self, Change},
    text,
};

const LABEL_LIMIT: usize = 28;
/// A value in a difference is cut here; the form and the raw view have all of it.
const CHANGE_LIMIT: usize = 600;

pub fn labelled<L: AsRef<str>, V: Into<String>>(
    pairs: impl IntoIterator<Item = (L, V)>,
) -> Vec<Line> {
    let pairs: Vec<_> = pairs.into_iter().collect();
    let width = |label: &L| text::width(label.as_ref());
    let widest = pairs
        .iter()
        .map(|(label, _)| width(label))
        .filter(|width| *width <= LABEL_LIMIT)
        .max()
        .unwrap_or(0);
    let line = |(label, value): (L, V)| {
        let padding = " ".repeat(widest.saturating_sub(width(&label)) + 2);
        Line::muted(format!("{}{padding}", label.as_ref()))
            .hang_here()
            .and(Role::Text, value)
    };
    pairs.into_iter().map(line).collect()
}

/// One line for each value, under its dotted path.
pub fn fields(document: &Value) -> Vec<Line> {
    let leaves = json::leaves(document)
        .into_iter()
        .filter(|(path, value)| !path.0.is_empty() || !value.is_object());
    labelled(leaves.map(|(path, value)| {
        (
            path.to_string(),
            if value == "" {
                value.to_string()
            } else {
                json::plain(value)
            },
        )
    }))
}

pub fn raw(document: &Value) -> Vec<Line> {
    let line = |text: &str| {
        let (indent, rest) = text.split_at(text.len() - text.trim_start().len());
        let line = Line::plain(indent).hang_here();
        match rest
            .split_once("\": ")
            .filter(|(key, _)| !key.ends_with('\\'))
        {
            Some((key, value)) => line
                .and(Role::Key, format!("{key}\""))
                .and(Role::Text, format!(": {value}")),
            None => line.and(Role::Text, rest),
        }
    };
    format!("{document:#}").lines().map(line).collect()
}

pub fn changes(changes: &[Change]) -> Vec<Line> {
    let shown =
        |value: &Option<Value>| text::clip(&json::exact(value.as_ref()), CHANGE_LIMIT).into_owned();
    let line = |change: &Change| {
        let label = Line::plain("  ")
            .hang_here()
            .and(Role::Text, format!("{}: ", change.path));
        label
            .and(Role::Removed, shown(&change.old))
            .and(Role::Muted, " → ")
            .and(Role::Added, shown(&change.new))
    };
    changes.iter().map(line).collect()
}
