//! What may stand beside a `$ref`.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use serde_json::Value;

use super::{OpenApiVersion, PathItem, entries, references};

/// A field that stands beside a `$ref`.
struct Sibling<'a> {
    reference: &'a str,
    key: &'a str,
    value: &'a Value,
}

/// An error for each field that `after` adds or edits beside a `$ref` where OpenAPI 3.0 ignores it.
pub fn newly_ignored(before: &Value, after: &Value) -> Vec<String> {
    let mut old_counts: HashMap<(&str, &Value), usize> = HashMap::new();
    for sibling in ignored_siblings(before) {
        *old_counts.entry((sibling.key, sibling.value)).or_default() += 1;
    }

    let mut errors = Vec::new();
    for sibling in ignored_siblings(after) {
        match old_counts.get_mut(&(sibling.key, sibling.value)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => errors.push(format!(
                "{}: OpenAPI 3.0 ignores a field beside the $ref to {}, so edit that target, \
                 or replace the object that holds the $ref (for a schema, with an allOf)",
                sibling.key, sibling.reference
            )),
        }
    }
    errors
}

fn ignored_siblings(document: &Value) -> Vec<Sibling<'_>> {
    if OpenApiVersion::of(document) != Some(OpenApiVersion::V3_0) {
        return Vec::new();
    }

    let objects = references::keyword_objects(document);
    let path_items = path_item_addresses(document, &objects);
    let mut siblings = Vec::new();

    for object in objects {
        let Some(reference) = object["$ref"].as_str() else {
            continue;
        };
        // Only a path item may have both a `$ref` and fields of its own.
        if path_items.contains(&ptr::from_ref(object)) {
            continue;
        }

        for (key, value) in entries(object).filter(|(key, _)| *key != "$ref") {
            siblings.push(Sibling {
                reference,
                key,
                value,
            });
        }
    }
    siblings
}

/// The objects that are path items of the API, or of a callback in one of `objects`.
fn path_item_addresses(document: &Value, objects: &[&Value]) -> HashSet<*const Value> {
    let of_api = PathItem::all(document)
        .flat_map(|path_item| path_item.parts)
        .map(|part| ptr::from_ref(part.object));
    let of_callbacks = objects
        .iter()
        .flat_map(|object| entries(&object["callbacks"]))
        .flat_map(|(_, callback)| entries(callback))
        .map(|(_, path_item)| ptr::from_ref(path_item));

    of_api.chain(of_callbacks).collect()
}

/// OpenAPI leaves a field undefined if a path item has it both beside its `$ref` and behind it.
pub fn check_path_items(document: &Value, errors: &mut Vec<String>) {
    for path_item in PathItem::all(document) {
        let name = &path_item.name;

        for key in path_item.fields().into_keys() {
            let parts = path_item.parts.iter();
            let mut holders = parts.filter(|part| part.object.get(key).is_some());

            if let Some(second) = holders.nth(1) {
                errors.push(format!(
                    "{name}: has {key} behind its $ref already, so edit it at {}",
                    second.location.key(key)
                ));
            } else if let Some(reference) = path_item.unread_reference() {
                errors.push(format!(
                    "{name}: {key} may clash with what is in {reference}, which cannot be read"
                ));
            }
        }
    }
}
