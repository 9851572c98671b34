//! Finding and following the `$ref`s of an OpenAPI document.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{entries, items};
use crate::json::Path;

/// A chain of references is followed only this far, because it may be a loop.
pub const MAX_CHAIN_LENGTH: usize = 32;

/// The keywords whose values are sample data. A `$ref` inside such data is not a reference.
const DATA_KEYWORDS: [&str; 5] = ["example", "default", "enum", "const", "value"];

/// The keywords whose values are maps with names that the author chose as their keys.
const NAME_MAP_KEYWORDS: [&str; 16] = [
    "properties",
    "patternProperties",
    "$defs",
    "responses",
    "schemas",
    "parameters",
    "headers",
    "examples",
    "requestBodies",
    "securitySchemes",
    "links",
    "callbacks",
    "pathItems",
    "webhooks",
    "encoding",
    "dependentSchemas",
];

/// What the keys of an object are. A property that is named `default` is not the keyword `default`.
#[derive(Clone, Copy, PartialEq)]
enum KeyKind {
    Keywords,
    Names,
}

/// Every object in `root` whose keys are keywords of OpenAPI or of JSON Schema. Examples, defaults
/// and other data are left out.
pub fn keyword_objects(root: &Value) -> Vec<&Value> {
    let mut objects = Vec::new();
    let mut to_visit = vec![(root, KeyKind::Keywords)];

    while let Some((value, key_kind)) = to_visit.pop() {
        if value.is_object() && key_kind == KeyKind::Keywords {
            objects.push(value);
        }

        for (key, child) in entries(value) {
            let child_key_kind = match key_kind {
                KeyKind::Keywords if holds_data(key, child) => continue,
                KeyKind::Keywords if NAME_MAP_KEYWORDS.contains(&key.as_str()) => KeyKind::Names,
                _ => KeyKind::Keywords,
            };
            to_visit.push((child, child_key_kind));
        }
        for item in items(value) {
            to_visit.push((item, KeyKind::Keywords));
        }
    }
    objects
}

/// `examples` is a list of data in a schema, but a map of Example Objects anywhere else.
fn holds_data(keyword: &str, value: &Value) -> bool {
    DATA_KEYWORDS.contains(&keyword) || (keyword == "examples" && value.is_array())
}

/// Every `$ref` in `value`, and every reference into this file in a discriminator's mapping.
pub fn find_all(value: &Value) -> Vec<&str> {
    let mut references = Vec::new();

    for object in keyword_objects(value) {
        if let Some(reference) = object["$ref"].as_str() {
            references.push(reference);
        }

        let mapped = entries(&object["discriminator"]["mapping"])
            .filter_map(|(_, target)| target.as_str())
            .filter(|target| target.starts_with('#'));
        references.extend(mapped);
    }
    references
}

/// The value that a reference points to, by a JSON Pointer or by an `$anchor`. `None` if that
/// value is not in this document.
pub fn follow<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    let encoded_fragment = reference.strip_prefix('#')?;
    let fragment = percent_decode_str(encoded_fragment).decode_utf8_lossy();

    let is_pointer = fragment.is_empty() || fragment.starts_with('/');
    if is_pointer {
        return document.pointer(&fragment);
    }

    keyword_objects(document)
        .into_iter()
        .find(|object| object["$anchor"] == *fragment)
}

/// The place in this document that the `$ref` of `object` names with a JSON Pointer.
pub fn target_location(document: &Value, object: &Value) -> Option<Path> {
    let encoded_pointer = object["$ref"].as_str()?.strip_prefix('#')?;
    let pointer = percent_decode_str(encoded_pointer).decode_utf8_lossy();

    if !pointer.starts_with('/') {
        return None;
    }
    Some(Path::from_pointer(document, &pointer))
}

/// The references that lead into a schema with an `$id`: by that id, or from inside that schema.
pub fn resolved_by_id(document: &Value) -> HashSet<&str> {
    let schemas_by_id: HashMap<&str, &Value> = keyword_objects(document)
        .into_iter()
        .filter_map(|schema| Some((schema["$id"].as_str()?, schema)))
        .collect();
    let mut resolved = HashSet::new();

    for reference in find_all(document) {
        let id_length = reference.find('#').unwrap_or(reference.len());
        let (id, fragment) = reference.split_at(id_length);

        if let Some(schema) = schemas_by_id.get(id)
            && (fragment.is_empty() || follow(schema, fragment).is_some())
        {
            resolved.insert(reference);
        }
    }

    for schema in schemas_by_id.into_values() {
        let references = find_all(schema).into_iter();
        resolved.extend(references.filter(|reference| follow(schema, reference).is_some()));
    }
    resolved
}

/// Follows a chain of references from `value` to the first value that is not a reference. `None`
/// if the chain does not end in this document.
pub fn resolve<'a>(document: &'a Value, value: &'a Value) -> Option<&'a Value> {
    let mut current = value;

    for _ in 0..MAX_CHAIN_LENGTH {
        let Some(reference) = current.get("$ref") else {
            return Some(current);
        };
        current = follow(document, reference.as_str()?)?;
    }
    None
}

/// Everything that `value` refers to, directly or indirectly, by its reference. The nearest values
/// come first.
pub fn referenced_values<'a>(
    document: &'a Value,
    value: &'a Value,
) -> IndexMap<&'a str, &'a Value> {
    let direct_targets = |source: &'a Value| {
        find_all(source)
            .into_iter()
            .filter_map(|reference| Some((reference, follow(document, reference)?)))
    };

    // The map is also the queue of a breadth-first search.
    let mut targets: IndexMap<_, _> = direct_targets(value).collect();
    let mut next_index = 0;
    while let Some((_, &target)) = targets.get_index(next_index) {
        targets.extend(direct_targets(target));
        next_index += 1;
    }
    targets
}
