//! Checks the values that are read back after a save against those that were meant to be saved.

use std::collections::HashSet;

use serde_json::Value;

use super::{Form, Row, secrets};
use crate::json::{self, Change, Path, Step};

/// The fields that an agent keeps beside its settings, and changes by itself.
const BOOKKEEPING_KEYS: [&str; 12] = [
    "id",
    "created_at",
    "updated",
    "updated_at",
    "updated_by",
    "update_time",
    "modified",
    "modified_at",
    "modified_by",
    "last_modified",
    "etag",
    "links",
];

/// Whether a top-level key is named like a record of the last save, and not like a setting.
pub fn is_bookkeeping(key: &str) -> bool {
    BOOKKEEPING_KEYS
        .iter()
        .any(|known| json::same_name(known, key))
}

impl Form {
    /// Where the saved values differ from the `intended` ones, with secrets masked. This form must
    /// hold the values that were read back, and `before` the values from before the save.
    pub fn mismatches(&self, intended: &Value, before: &Value) -> Vec<Change> {
        let saved = &self.original;
        let mut rows = self.row_finder();

        let mut wrong_paths: HashSet<Path> = HashSet::new();
        for difference in json::changes_by_item(intended, saved) {
            let row = rows.row_at(&difference.path);
            if !Self::is_harmless(&difference, &row, before) {
                wrong_paths.insert(difference.path);
            }
        }

        let mut mismatches = secrets::masked_changes(&self.schema, intended, saved);
        mismatches.retain(|change| wrong_paths.contains(&change.path));
        mismatches
    }

    /// Whether a difference between an intended and a saved value can follow a successful save.
    fn is_harmless(difference: &Change, row: &Row, before: &Value) -> bool {
        if row.read_only {
            return true;
        }

        // Null and unset count as the same here.
        let intended = difference.old.as_ref().filter(|value| !value.is_null());
        let saved = difference.new.as_ref().filter(|value| !value.is_null());
        let value_before = difference.path.get(before);

        let was_edited = intended != value_before.filter(|value| !value.is_null());
        let is_kept_by_agent =
            matches!(difference.path.steps(), [Step::Key(key)] if is_bookkeeping(key));
        if is_kept_by_agent && !was_edited {
            return true;
        }

        match (intended, saved) {
            (None, None) => true,
            // The agent may fill in a default, or show a placeholder for a secret that was unset.
            (None, Some(_)) => {
                let is_default = saved == row.default.as_ref();
                let was_unset = value_before.is_none_or(Value::is_null);
                is_default || (row.secret && was_unset)
            }
            // An agent that leaves a secret out also left it out before the save. In a list that
            // cannot be checked, because the items may have moved.
            (Some(_), None) if row.secret => value_before.is_none() || difference.path.is_in_list(),
            // Some agents leave out false, zero and empty values. One that showed this very value
            // before the save is not among them, and so has lost it.
            (Some(intended), None) => {
                let has_other_default = row.default.as_ref().is_some_and(|value| value != intended);
                json::is_zero_value(intended) && was_edited && !has_other_default
            }
            // A secret comes back masked, so it is only known to be wrong if it has become empty.
            (Some(intended), Some(saved)) if row.secret => {
                let was_set = value_before.is_some_and(|value| value != "");
                let was_erased = was_set && saved == "" && intended != "";
                !was_erased
            }
            (Some(intended), Some(saved)) => json::is_stored_as(intended, saved),
        }
    }
}

/// Whether `values` already hold everything that `patch` sets.
pub fn is_applied(patch: &Value, values: &Value) -> bool {
    let Value::Object(patch_fields) = patch else {
        return json::is_stored_as(patch, values);
    };

    values.is_object()
        && patch_fields
            .iter()
            .all(|(key, inner_patch)| is_applied(inner_patch, &values[key]))
}
