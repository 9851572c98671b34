//! Applies one patch operation to an OpenAPI document.
//!
//! A model often sends only the fields that it wants to change. So in several cases its value is
//! merged into the existing one, where a plain patch would overwrite that value.

use serde_json::{Map, Value};

use super::ParameterId;
use crate::{
    cards::ops::{APPEND, Op, OpKind},
    json::{Path, Step},
};

/// The number of steps in `paths`, `/products`, `get`.
const OPERATION_DEPTH: usize = 3;

/// How two arrays are merged.
#[derive(Clone, Copy, PartialEq)]
enum ArrayKind {
    /// Parameters with the same [`ParameterId`] are merged with each other.
    Parameters,
    /// The array gains the items that it does not have yet.
    Plain,
}

/// Applies `op`. An operation that would change nothing is an error.
pub fn apply_op(document: &mut Value, op: &Op) -> Result<(), String> {
    let value = match (op.op, &op.value) {
        (OpKind::Add | OpKind::Replace, Some(value)) => value,
        _ => return op.apply(document),
    };
    let path = op.resolve(document);
    let parent_path = path.parent().unwrap_or_default();

    let appends = op
        .path
        .last()
        .is_some_and(|last| last.to_string() == APPEND);
    if appends && let Some(Value::Array(items)) = parent_path.get(document) {
        if array_kind_at(&parent_path) == ArrayKind::Parameters {
            let merged = merge_parameters(document, items, std::slice::from_ref(value));
            return set_if_different(document, &parent_path, merged);
        }
        if items.contains(value) {
            return Err("the list has this already".to_owned());
        }
    }

    match path.get(document) {
        Some(existing) if should_merge(op.op, &path) => {
            let merged = merge(document, existing, value, array_kind_at(&path));
            set_if_different(document, &path, merged)
        }
        Some(existing) if op.op == OpKind::Replace && existing == value => Err(no_change_error()),
        _ => op.apply(document),
    }
}

/// `add` merges into any existing field. `replace` merges only into `paths`, into one API path,
/// or into an operation or another direct field of an API path. Array items are never merged into.
fn should_merge(verb: OpKind, path: &Path) -> bool {
    let is_array_item = matches!(path.last_step(), Some(Step::Index(_)));
    let is_operation_or_above = is_under_paths(path) && path.steps().len() <= OPERATION_DEPTH;

    !is_array_item && (verb == OpKind::Add || is_operation_or_above)
}

fn array_kind_at(path: &Path) -> ArrayKind {
    let is_operation_field_or_above =
        is_under_paths(path) && path.steps().len() <= OPERATION_DEPTH + 1;

    match path.last_step() {
        Some(Step::Key(key)) if is_operation_field_or_above => array_kind_of_field(key),
        _ => ArrayKind::Plain,
    }
}

fn array_kind_of_field(key: &str) -> ArrayKind {
    match key {
        "parameters" => ArrayKind::Parameters,
        _ => ArrayKind::Plain,
    }
}

fn is_under_paths(path: &Path) -> bool {
    matches!(path.steps().first(), Some(Step::Key(key)) if key == "paths")
}

fn set_if_different(document: &mut Value, path: &Path, value: Value) -> Result<(), String> {
    if path.get(document) == Some(&value) {
        return Err(no_change_error());
    }

    path.put(document, Some(value));
    Ok(())
}

fn no_change_error() -> String {
    "the document has this already".to_owned()
}

/// Merges `new` into `old`, keeping whatever `new` does not mention. A `$ref` cannot be merged
/// with an inline definition, so if only one of the two is a `$ref`, `new` replaces `old`.
fn merge(document: &Value, old: &Value, new: &Value, array_kind: ArrayKind) -> Value {
    match (old, new) {
        (Value::Object(old), Value::Object(new))
            if old.contains_key("$ref") == new.contains_key("$ref") =>
        {
            merge_objects(document, old, new)
        }
        (Value::Array(old), Value::Array(new)) => match array_kind {
            ArrayKind::Parameters => merge_parameters(document, old, new),
            ArrayKind::Plain => {
                let added = new.iter().filter(|item| !old.contains(item));
                old.iter().chain(added).cloned().collect()
            }
        },
        _ => new.clone(),
    }
}

fn merge_objects(document: &Value, old: &Map<String, Value>, new: &Map<String, Value>) -> Value {
    let mut merged = old.clone();

    for (key, new_value) in new {
        let value = match old.get(key) {
            Some(old_value) => merge(document, old_value, new_value, array_kind_of_field(key)),
            None => new_value.clone(),
        };
        merged.insert(key.clone(), value);
    }
    Value::Object(merged)
}

fn merge_parameters(document: &Value, old: &[Value], new: &[Value]) -> Value {
    let mut merged = old.to_vec();

    for parameter in new {
        let id = ParameterId::of(document, parameter);
        let has_same_id = |other: &Value| id.is_some() && ParameterId::of(document, other) == id;

        match merged.iter_mut().find(|other| has_same_id(other)) {
            Some(existing) => *existing = merge(document, existing, parameter, ArrayKind::Plain),
            None => merged.push(parameter.clone()),
        }
    }
    Value::Array(merged)
}
