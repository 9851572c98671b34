//! Checks the values that are read back after a save against those that were meant to be saved.

use std::collections::HashSet;

use serde_json::Value;

use super::{Form, Row, secrets};
use crate::json::{self, Change, Path};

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
            (Some(_), None) => {
                row.secret && (value_before.is_none() || difference.path.is_in_list())
            }
            // A secret comes back masked, so it is only known to be wrong if it has become empty.
            (Some(intended), Some(saved)) if row.secret => {
                let was_set = value_before.is_some_and(|value| value != "");
                let was_erased = was_set && saved == "" && intended != "";
                !was_erased
            }
            (Some(intended), Some(saved)) => is_same_number(intended, saved),
        }
    }
}

/// Whether `values` already hold everything that `patch` sets.
pub fn is_applied(patch: &Value, values: &Value) -> bool {
    let Value::Object(patch_fields) = patch else {
        return patch == values || is_same_number(patch, values);
    };

    values.is_object()
        && patch_fields
            .iter()
            .all(|(key, inner_patch)| is_applied(inner_patch, &values[key]))
}

/// Whether two numbers are equal although one is written as a float, as 2 and 2.0 are.
fn is_same_number(a: &Value, b: &Value) -> bool {
    let has_float = a.is_f64() || b.is_f64();

    has_float && a.as_f64() == b.as_f64()
}
