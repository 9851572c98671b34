//! Matches the entries of a map or a list before a change with those after it, so that each entry
//! that stays can keep its lines and its comments.

use serde_json::{Map, Value};
use similar::{Algorithm, capture_diff_slices};

use super::outline::{Node, NodeEntry};
use crate::json;

/// How the entries of one map or list change.
pub struct Alignment<'v> {
    /// What happens to each entry that is in the text, in the order of the text.
    pub existing: Vec<EntryChange<'v>>,
    pub added: Vec<AddedEntry<'v>>,
}

/// What happens to an entry that is in the text.
#[derive(Clone, Copy)]
pub enum EntryChange<'v> {
    Unchanged,
    Edited { old: &'v Value, new: &'v Value },
    Removed,
}

/// An entry that is not in the text yet.
pub struct AddedEntry<'v> {
    /// The index of the existing entry that this one goes before. One past the last means the end.
    pub before_index: usize,
    /// `None` in a list.
    pub key: Option<&'v str>,
    pub value: &'v Value,
}

impl<'v> EntryChange<'v> {
    fn between(old: &'v Value, new: Option<&'v Value>) -> Self {
        match new {
            Some(new) if new == old => Self::Unchanged,
            Some(new) => Self::Edited { old, new },
            None => Self::Removed,
        }
    }

    pub fn keeps_entry(&self) -> bool {
        !matches!(self, Self::Removed)
    }
}

/// Aligns the entries of `node`, whose value changes from `old` to `new`. `None` unless both values
/// are maps, or both are lists and the items of `old` are written out in `node`.
pub fn align<'v>(node: &Node, old: &'v Value, new: &'v Value) -> Option<Alignment<'v>> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => Some(align_maps(node, old, new)),
        (Value::Array(old), Value::Array(new)) if old.len() == node.entries.len() => {
            Some(align_lists(old, new))
        }
        _ => None,
    }
}

/// A YAML merge key (`<<`) is in the text but not in the value, and is left unchanged. The entries
/// that it brings in are in the value but not in the text. To change one, an entry is added that
/// overrides it.
fn align_maps<'v>(
    node: &Node,
    old: &'v Map<String, Value>,
    new: &'v Map<String, Value>,
) -> Alignment<'v> {
    let change_of = |entry: &NodeEntry| {
        if let Some(key) = &entry.key
            && let Some(old_value) = old.get(key)
        {
            EntryChange::between(old_value, new.get(key))
        } else {
            EntryChange::Unchanged
        }
    };
    let existing = node.entries.iter().map(change_of).collect();

    let is_in_text = |key: &str| {
        node.entries
            .iter()
            .any(|entry| entry.key.as_deref() == Some(key))
    };
    let mut added = Vec::new();
    for (key, value) in new {
        if old.get(key) != Some(value) && !is_in_text(key) {
            added.push(AddedEntry {
                before_index: node.entries.len(),
                key: Some(key),
                value,
            });
        }
    }

    Alignment { existing, added }
}

fn align_lists<'v>(old: &'v [Value], new: &'v [Value]) -> Alignment<'v> {
    let new_indexes = match_items(old, new);

    let mut existing = Vec::new();
    for (old_item, new_index) in old.iter().zip(&new_indexes) {
        let new_item = new_index.map(|index| &new[index]);
        existing.push(EntryChange::between(old_item, new_item));
    }

    let mut added = Vec::new();
    for (index, value) in new.iter().enumerate() {
        if new_indexes.contains(&Some(index)) {
            continue;
        }

        // A new item goes before the first old item that comes after it in the new list.
        let before_index = new_indexes
            .iter()
            .position(|new_index| new_index.is_some_and(|new_index| new_index > index))
            .unwrap_or(old.len());
        added.push(AddedEntry {
            before_index,
            key: None,
            value,
        });
    }

    Alignment { existing, added }
}

/// For each old item, its index in the new list, or `None` if it is removed. The indexes ascend.
fn match_items(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let old_texts: Vec<String> = old.iter().map(Value::to_string).collect();
    let new_texts: Vec<String> = new.iter().map(Value::to_string).collect();
    let mut new_indexes = vec![None; old.len()];

    for hunk in capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
        let keeps_length = hunk.old_range().len() == hunk.new_range().len();
        let mut candidates = hunk.new_range();

        for old_index in hunk.old_range() {
            let found = candidates
                .clone()
                .find(|&candidate| is_same_item(&old[old_index], &new[candidate], keeps_length));

            if let Some(new_index) = found {
                new_indexes[old_index] = Some(new_index);
                candidates.start = new_index + 1;
            }
        }
    }
    new_indexes
}

/// Whether `new` is `old`, perhaps edited. `hunk_keeps_length` says that the part of the diff that
/// holds them has as many new items as old ones, which suggests that its items were only edited.
fn is_same_item(old: &Value, new: &Value, hunk_keeps_length: bool) -> bool {
    if !old.is_object() {
        return hunk_keeps_length;
    }

    // A parameter or a tag is identified by its name.
    if old.get("name") == new.get("name") {
        return true;
    }

    // If the name is the only difference, the item was renamed.
    hunk_keeps_length && json::changes(old, new).len() == 1
}
