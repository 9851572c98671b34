//! What a card may do to an OpenAPI document.
//!
//! Each refusal is worded for the model, which can then correct its card.

use std::{collections::HashMap, fmt};

use indexmap::IndexSet;
use serde_json::Value;

pub use super::focus::Focus;
use super::{ApiOperation, entries, merge, operations, validity};
use crate::{
    cards::ops::{self, Op},
    json::{self, Change, Path, Step},
};

const MAX_PATCH_OPS: usize = 5;
const MAX_CHANGED_OPERATIONS: usize = 5;
const MAX_ERRORS_SHOWN: usize = 5;
const HOW_TO_MOVE_FOCUS: &str =
    "the operator moves the focus by naming another METHOD /path, or a schema";

/// The number of steps in `paths`, `/products`, `get`, or in `components`, `schemas`, `Product`.
const DEFINITION_DEPTH: usize = 3;

/// The operations that the model has read, each with the definition that it had at that time.
pub type ReadOperations = HashMap<ApiOperation, Value>;

/// Returns `document` with the patch applied, unless the patch is too large or adds a validation
/// error. This is checked when a card is proposed, and again when it is applied.
pub fn apply(document: &Value, ops: &[Op]) -> Result<Value, String> {
    if ops.len() > MAX_PATCH_OPS {
        return Err(format!(
            "a card has at most {MAX_PATCH_OPS} operations; \
             propose the rest once the operator has decided on this card"
        ));
    }

    let patched = ops::apply_with(document, ops, merge::apply_op)?;

    let mut errors = validity::new_errors(document, &patched);
    if !errors.is_empty() {
        errors.truncate(MAX_ERRORS_SHOWN);
        return Err(format!(
            "the document would be invalid: {}",
            errors.join("; ")
        ));
    }
    Ok(patched)
}

/// Checks the rules that hold only when a card is proposed: the card changes few operations, stays
/// inside the focus, and edits only operations that the model has read in their current form.
pub fn check_proposal(
    before: &Value,
    after: &Value,
    focus: &Focus,
    read_operations: &ReadOperations,
) -> Result<(), String> {
    let changed = changed_operations(before, after);
    if changed.len() > MAX_CHANGED_OPERATIONS {
        return Err(format!(
            "a card changes at most {MAX_CHANGED_OPERATIONS} operations of the API, \
             and this one changes {}",
            changed.len()
        ));
    }

    for change in changes(before, after) {
        if !focus.allows(&change.path, before, after) {
            return Err(outside_focus(&change.path, focus));
        }
    }

    // Several paths may refer to one path item, and then change together.
    for operation in &changed {
        if !focus.allows_operation(operation) {
            return Err(outside_focus(operation, focus));
        }
    }

    for operation in changed {
        if let Some(definition) = operation.definition_in(before)
            && read_operations.get(&operation) != Some(definition)
        {
            return Err(format!(
                "{operation}: read it as it is now, with spec.getOperation, before you edit it"
            ));
        }
    }
    Ok(())
}

fn outside_focus(changed: &impl fmt::Display, focus: &Focus) -> String {
    format!(
        "{changed}: only {} is in focus; {HOW_TO_MOVE_FOCUS}. \
         You can offer to move or clear it, with suggest_action",
        focus.summary()
    )
}

/// Whether a tool's error says that a card was outside the focus. A chat keeps only the text.
pub fn is_focus_refusal(error_text: &str) -> bool {
    error_text.contains(HOW_TO_MOVE_FOCUS)
}

/// The operations that were added, removed or edited. A change to the fields that a path's
/// operations share counts as a change to each of those operations.
pub fn changed_operations(before: &Value, after: &Value) -> Vec<ApiOperation> {
    let all_operations: IndexSet<ApiOperation> = operations(before)
        .chain(operations(after))
        .map(|(operation, _)| operation)
        .collect();

    let has_changed = |operation: &ApiOperation| {
        let old = operation.path_item_in(before);
        let new = operation.path_item_in(after);

        old.get(&operation.method) != new.get(&operation.method)
            || old.shared_fields() != new.shared_fields()
            || old.unread_reference() != new.unread_reference()
    };
    all_operations.into_iter().filter(has_changed).collect()
}

/// The differences to show on a card. None is larger than one operation or one component, and
/// an item that is appended to a list is shown without the rest of that list.
pub fn changes(before: &Value, after: &Value) -> Vec<Change> {
    let mut small_changes = Vec::new();
    for change in json::changes_by_item(before, after) {
        push_in_parts(change, &mut small_changes);
    }
    small_changes
}

fn push_in_parts(change: Change, small_changes: &mut Vec<Change>) {
    let parts = split_change(&change);
    if parts.is_empty() {
        small_changes.push(change);
    }

    for part in parts {
        push_in_parts(part, small_changes);
    }
}

/// Splits a change by one level. Returns nothing if the change is small enough as it is.
fn split_change(change: &Change) -> Vec<Change> {
    let path = &change.path;
    let addition = |path, value: &Value| Change {
        path,
        old: None,
        new: Some(value.clone()),
    };
    let removal = |path, value: &Value| Change {
        path,
        old: Some(value.clone()),
        new: None,
    };

    match (&change.old, &change.new) {
        (None, Some(added)) if holds_many_definitions(path) => entries(added)
            .map(|(key, value)| addition(path.key(key), value))
            .collect(),
        (Some(removed), None) if holds_many_definitions(path) => entries(removed)
            .map(|(key, value)| removal(path.key(key), value))
            .collect(),
        (Some(Value::Array(old)), Some(Value::Array(new))) if new.starts_with(old) => {
            let appended = old.len()..new.len();
            appended
                .map(|index| addition(path.index(index), &new[index]))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the value at `path` can hold several operations or several components.
fn holds_many_definitions(path: &Path) -> bool {
    let Some(Step::Key(section)) = path.steps().first() else {
        return false;
    };

    matches!(section.as_str(), "paths" | "webhooks" | "components")
        && path.steps().len() < DEFINITION_DEPTH
}
