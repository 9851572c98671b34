//! Applies one patch operation to an OpenAPI document.
//!
//! A model often sends only the fields that it wants to change. So in several cases its value is
//! merged into the existing one, where a plain patch would overwrite that value.

use serde_json::{Map, Value};

use super::{OpenApiVersion, ParameterId, PathItem, entries, items, references};
use crate::{
    cards::ops::{APPEND, Op, OpKind},
    json::{Path, Step},
};

/// How two arrays are merged.
#[derive(Clone, Copy, PartialEq)]
enum ArrayKind {
    /// Parameters with the same [`ParameterId`] are merged with each other.
    Parameters,
    /// With `add` the array gains the items that it lacks. With `replace` it is replaced.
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
    let merger = Merger {
        document,
        verb: op.op,
    };

    let appends = op
        .path
        .last()
        .is_some_and(|last| last.to_string() == APPEND);
    if appends && let Some(Value::Array(items)) = parent_path.get(document) {
        if array_kind_at(document, &parent_path) == ArrayKind::Parameters {
            let merged = merger.merge_parameters(items, std::slice::from_ref(value));
            return set_if_different(document, &parent_path, merged);
        }
        if items.contains(value) {
            return Err("the list has this already".to_owned());
        }
    }

    match path.get(document) {
        Some(existing) if should_merge(document, op.op, &path) => {
            let merged = merger.merge(existing, value, array_kind_at(document, &path));
            set_if_different(document, &path, merged)
        }
        Some(existing) if op.op == OpKind::Replace && existing == value => Err(no_change_error()),
        _ => op.apply(document),
    }
}

/// `add` merges into any existing field. `replace` merges only into `paths` or `webhooks`, into one
/// path item, or into an operation. Array items are never merged into.
fn should_merge(document: &Value, verb: OpKind, path: &Path) -> bool {
    if matches!(path.last_step(), Some(Step::Index(_))) {
        return false;
    }
    if verb == OpKind::Add {
        return true;
    }

    let is_object = path.get(document).is_some_and(Value::is_object);
    let is_section =
        matches!(path.steps(), [Step::Key(key)] if key == "paths" || key == "webhooks");
    let is_path_item_or_operation = matches!(depth_in_path_item(document, path), Some(0 | 1));

    is_object && (is_section || is_path_item_or_operation)
}

fn array_kind_at(document: &Value, path: &Path) -> ArrayKind {
    match (path.last_step(), depth_in_path_item(document, path)) {
        (Some(Step::Key(key)), Some(1 | 2)) => array_kind_of_field(key),
        _ => ArrayKind::Plain,
    }
}

fn array_kind_of_field(key: &str) -> ArrayKind {
    match key {
        "parameters" => ArrayKind::Parameters,
        _ => ArrayKind::Plain,
    }
}

/// How many steps `path` goes into a path item: 0 for the item itself, and 1 for an operation.
fn depth_in_path_item(document: &Value, path: &Path) -> Option<usize> {
    let components = Path::default().key("components").key("pathItems");
    let reusable =
        entries(&document["components"]["pathItems"]).map(|(name, _)| components.key(name));
    let in_use = PathItem::all(document)
        .flat_map(|path_item| path_item.parts)
        .map(|part| part.location);

    let mut locations = in_use.chain(reusable);
    let location = locations.find(|location| path.starts_with(location))?;
    Some(path.steps().len() - location.steps().len())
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

/// The names in a schema's `type`, which is one name or a list of them.
fn types_of(schema: &Value) -> Vec<&str> {
    let listed = items(&schema["type"]).filter_map(Value::as_str);

    listed.chain(schema["type"].as_str()).collect()
}

/// Merges the value of one patch operation into a value of the document.
struct Merger<'a> {
    document: &'a Value,
    verb: OpKind,
}

impl Merger<'_> {
    /// Merges `new` into `old`, keeping whatever `new` does not mention.
    fn merge(&self, old: &Value, new: &Value, array_kind: ArrayKind) -> Value {
        match (old, new) {
            (Value::Object(old_fields), Value::Object(new_fields))
                if !self.supersedes(old, new) =>
            {
                self.merge_objects(old_fields, new_fields)
            }
            (Value::Array(old), Value::Array(new)) if array_kind == ArrayKind::Parameters => {
                self.merge_parameters(old, new)
            }
            (Value::Array(old), Value::Array(new)) if self.verb == OpKind::Add => {
                let added = new.iter().filter(|item| !old.contains(item));
                old.iter().chain(added).cloned().collect()
            }
            _ => new.clone(),
        }
    }

    /// Whether `new` takes the place of `old`. A `$ref` takes the place of an inline definition.
    /// An old `$ref` is kept, and validation then decides whether the new fields may be beside it.
    fn supersedes(&self, old: &Value, new: &Value) -> bool {
        match (old["$ref"].as_str(), new["$ref"].as_str()) {
            (None, Some(_)) => true,
            (Some(_), None) => self.is_another_schema(old, new),
            _ => false,
        }
    }

    /// Whether `new` wraps `reference`, replaces it with a union, or differs from it in type.
    fn is_another_schema(&self, reference: &Value, new: &Value) -> bool {
        let wraps_it = ["allOf", "anyOf", "oneOf"]
            .into_iter()
            .flat_map(|keyword| items(&new[keyword]))
            .any(|member| member["$ref"] == reference["$ref"]);
        let is_union = new.get("oneOf").is_some() || new.get("anyOf").is_some();
        if wraps_it || (is_union && self.verb == OpKind::Replace) {
            return true;
        }

        let target = references::resolve(self.document, reference).unwrap_or(&Value::Null);
        let mut old_types = types_of(target);
        if old_types.is_empty() {
            old_types.push("object");
        }

        types_of(new).iter().any(|name| !old_types.contains(name))
    }

    fn merge_objects(&self, old: &Map<String, Value>, new: &Map<String, Value>) -> Value {
        let mut merged = old.clone();

        for (key, new_value) in new {
            let value = match old.get(key) {
                Some(old_value) => self.merge(old_value, new_value, array_kind_of_field(key)),
                None => new_value.clone(),
            };
            merged.insert(key.clone(), value);
        }
        Value::Object(merged)
    }

    fn merge_parameters(&self, old: &[Value], new: &[Value]) -> Value {
        let mut merged = old.to_vec();

        for parameter in new {
            let id = ParameterId::of(self.document, parameter);
            let has_same_id =
                |other: &Value| id.is_some() && ParameterId::of(self.document, other) == id;

            match merged.iter_mut().find(|other| has_same_id(other)) {
                Some(existing) => *existing = self.merge_parameter(existing, parameter),
                None => merged.push(parameter.clone()),
            }
        }
        Value::Array(merged)
    }

    /// A parameter behind a `$ref` is shared, so the operation gets an edited copy of it. The
    /// `$ref` stays if nothing differs, or in 3.1 if only the description does.
    fn merge_parameter(&self, old: &Value, new: &Value) -> Value {
        let is_inline_edit = old.get("$ref").is_some() && new.get("$ref").is_none();
        let shared = match references::resolve(self.document, old) {
            Some(shared) if is_inline_edit => shared,
            _ => return self.merge(old, new, ArrayKind::Plain),
        };

        let is_3_1 = OpenApiVersion::of(self.document) == Some(OpenApiVersion::V3_1);
        let mut current = shared.clone();
        if is_3_1 && let Some(description) = old.get("description") {
            current["description"] = description.clone();
        }

        let edited = self.merge(&current, new, ArrayKind::Plain);
        let edited_keys: Vec<&String> = entries(&edited)
            .filter(|(key, value)| current.get(key) != Some(value))
            .map(|(key, _)| key)
            .collect();

        let mut reference = old.clone();
        match edited_keys[..] {
            [] => reference,
            [key] if is_3_1 && key == "description" => {
                reference[key] = edited[key].clone();
                reference
            }
            _ => edited,
        }
    }
}
