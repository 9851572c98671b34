//! The differences between two JSON documents.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Path, exact_text};

/// One difference. `None` means that the value is missing, which is not the same as null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: Path,
    #[serde(
        default,
        deserialize_with = "super::deserialize_keeping_null",
        skip_serializing_if = "Option::is_none"
    )]
    pub old: Option<Value>,
    #[serde(
        default,
        deserialize_with = "super::deserialize_keeping_null",
        skip_serializing_if = "Option::is_none"
    )]
    pub new: Option<Value>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let old = exact_text(self.old.as_ref());
        let new = exact_text(self.new.as_ref());

        write!(f, "{}: {old} → {new}", self.path)
    }
}

/// Compares objects key by key. A list counts as one value, as it does in a merge patch.
pub fn changes(old: &Value, new: &Value) -> Vec<Change> {
    compare(Path::default(), Some(old), Some(new), Lists::AsOneValue)
}

/// Compares objects key by key, and lists item by item, which is easier to read. A list still
/// counts as one value if its length has changed or its items have moved.
pub fn changes_by_item(old: &Value, new: &Value) -> Vec<Change> {
    compare(Path::default(), Some(old), Some(new), Lists::ItemByItem)
}

/// How two lists are compared.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    AsOneValue,
    ItemByItem,
}

fn compare(path: Path, old: Option<&Value>, new: Option<&Value>, lists: Lists) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }

    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let added_keys = new.keys().filter(|key| !old.contains_key(*key));

            old.keys()
                .chain(added_keys)
                .flat_map(|key| compare(path.key(key), old.get(key), new.get(key), lists))
                .collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new)))
            if lists == Lists::ItemByItem && items_line_up(old, new) =>
        {
            (0..old.len())
                .flat_map(|index| compare(path.index(index), old.get(index), new.get(index), lists))
                .collect()
        }
        _ => vec![Change {
            path,
            old: old.cloned(),
            new: new.cloned(),
        }],
    }
}

/// Whether the lists have the same length and no item has moved. Compared item by item, an item
/// that has moved would look like an edit of the item that was at its new index.
fn items_line_up(old: &[Value], new: &[Value]) -> bool {
    if old.len() != new.len() {
        return false;
    }

    let differing_pairs = || old.iter().zip(new).filter(|(old, new)| old != new);
    let replaced_items: HashSet<&Value> = differing_pairs().map(|(old, _)| old).collect();
    let has_moved_item = differing_pairs().any(|(_, new)| replaced_items.contains(new));

    !has_moved_item
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn null_empty_and_unset_are_three_different_changes() {
        let old = json!({"a": {"b": 1, "c": "x", "d": 2}});
        let new = json!({"a": {"b": null, "c": ""}, "e": [1]});

        let shown: Vec<String> = changes(&old, &new).iter().map(Change::to_string).collect();

        let expected = [
            "a.b: 1 → null",
            "a.c: \"x\" → \"\"",
            "a.d: 2 → (unset)",
            "e: (unset) → [1]",
        ];
        assert_eq!(shown, expected);
    }
}
