//! The ways in which a change leaves a document invalid that it was not before.
//!
//! The OpenAPI Initiative's schemas judge its form. The rest is what the specification asks and no schema can say.

use std::{collections::HashSet, sync::LazyLock};

use serde_json::{Value, json};

use super::{descriptions, entries, follow, identity, is_3_1, operations, references, resolved};
use crate::form::{Schema, findings};

static VERSION_3_0: LazyLock<Schema> = LazyLock::new(|| {
    Schema::new(
        serde_json::from_str(include_str!("../../../assets/openapi/3.0.json")).unwrap_or_default(),
    )
});
static VERSION_3_1: LazyLock<Schema> = LazyLock::new(|| {
    let text = include_str!("../../../assets/openapi/3.1.json");
    // It leaves a Schema Object open for a dialect to describe. The default dialect is JSON Schema 2020-12.
    let text = text.replace(
        r##""$dynamicRef": "#meta""##,
        r#""$ref": "https://json-schema.org/draft/2020-12/schema""#,
    );
    Schema::new(
        serde_json::from_str(&text.replace(r#""$dynamicAnchor": "meta","#, "")).unwrap_or_default(),
    )
});

pub fn schema(document: &Value) -> Option<&'static Schema> {
    is_3_1(document).map(|is_3_1| if is_3_1 { &*VERSION_3_1 } else { &*VERSION_3_0 })
}

pub fn new_faults(before: &Value, after: &Value) -> Vec<String> {
    let Some(rules) = schema(after) else {
        return vec!["openapi: must be a version of 3.0 or 3.1".to_owned()];
    };
    let faults = |document: &Value, other: &Value| {
        let part = if before["openapi"] == after["openapi"] {
            differing_part(document, other)
        } else {
            document.clone()
        };
        let of_form = findings::of(rules, &part)
            .into_iter()
            .map(|finding| finding.to_string());
        of_form
            .chain(dangling(document))
            .chain(of_operations(document))
            .chain(of_paths_and_schemas(document, &part))
            .collect::<Vec<_>>()
    };
    // Counted, and with no regard to a place in a list: an old fault may have moved, and may have gained a twin.
    let unplaced = |fault: &str| {
        fault
            .split(['.', ':'])
            .filter(|name| name.len() > 2 || name.parse::<u8>().is_err())
            .collect::<String>()
    };
    let mut old: Vec<_> = if is_3_1(before) == is_3_1(after) {
        faults(before, after)
    } else {
        Vec::new()
    }
    .iter()
    .map(|fault| unplaced(fault))
    .collect();
    let mut new = faults(after, before);
    new.retain(|fault| {
        old.iter()
            .position(|known| *known == unplaced(fault))
            .map(|place| old.swap_remove(place))
            .is_none()
    });
    new
}

/// Without the paths and components that both documents have alike, so that a small card costs little in a large file.
fn differing_part(document: &Value, other: &Value) -> Value {
    let only_differing = |own: &Value, other: &Value| match own {
        Value::Object(_) => entries(own)
            .filter(|(key, value)| other.get(key) != Some(value))
            .map(|(key, value)| (key, value.clone()))
            .collect(),
        _ => own.clone(),
    };
    let part = |(key, value): (&String, &Value)| match key.as_str() {
        "paths" | "webhooks" => only_differing(value, &other[key]),
        "components" if value.is_object() => entries(value)
            .map(|(kind, group)| (kind, only_differing(group, &other[key][kind])))
            .collect(),
        _ if key.starts_with("x-") => json!({}),
        _ => value.clone(),
    };
    entries(document)
        .map(|entry| (entry.0, part(entry)))
        .collect()
}

/// A reference to another file cannot be followed from here, so a new one counts as dangling too.
fn dangling(document: &Value) -> Vec<String> {
    let mut all = references(document);
    all.sort_unstable();
    let lost = all
        .chunk_by(|one, next| one == next)
        .filter(|same| follow(document, same[0]).is_none_or(|target| target["$ref"] == same[0]));
    let fault = |same: &[&str]| {
        vec![
            format!("$ref {}: leads nowhere in this file", same[0]);
            if same[0].starts_with('#') {
                same.len()
            } else {
                1
            }
        ]
    };
    lost.flat_map(fault).collect()
}

/// `part` is where the schemas are looked at.
fn of_paths_and_schemas(document: &Value, part: &Value) -> Vec<String> {
    let (mut faults, mut forms) = (Vec::new(), HashSet::new());
    for (path, _) in entries(&document["paths"]) {
        let form: Vec<_> = path.split(['{', '}']).step_by(2).collect();
        faults.extend(
            forms
                .replace(form)
                .map(|form| format!("{}: is there twice, under other names", form.join("{}"))),
        );
    }
    let demands = operations(document)
        .map(|(_, operation)| operation)
        .chain([document])
        .filter_map(|holder| holder["security"].as_array())
        .flatten();
    let unknown = demands.flat_map(entries).filter(|(name, _)| {
        document["components"]["securitySchemes"]
            .get(name)
            .is_none()
    });
    faults.extend(
        unknown.map(|(name, _)| format!("security {name}: is not among the securitySchemes")),
    );
    let is_3_0 = is_3_1(document) == Some(false);
    let groups = entries(&part["components"]).filter(|(kind, _)| is_3_0 && !kind.starts_with("x-"));
    let odd = groups
        .flat_map(|(_, group)| entries(group))
        .filter(|(name, _)| {
            !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        });
    faults.extend(odd.map(|(name, _)| {
        format!("component {name}: a name has only Latin letters, digits and . _ -")
    }));
    let bare = descriptions(part)
        .into_iter()
        .filter(|schema| is_3_0 && schema["type"] == "array" && schema.get("items").is_none());
    faults.extend(bare.map(|_| "type array: needs items in OpenAPI 3.0".to_owned()));
    faults
}

fn of_operations(document: &Value) -> Vec<String> {
    let (mut faults, mut ids) = (Vec::new(), HashSet::new());
    for (name, operation) in operations(document) {
        if let Some(id) = operation["operationId"]
            .as_str()
            .filter(|id| !ids.insert(*id))
        {
            faults.push(format!("operationId {id}: is used twice"));
        }
        let (mut declared, mut has_unknown) = (HashSet::new(), false);
        for holder in [&document["paths"][&name.path], operation] {
            let mut own = HashSet::new();
            for parameter in holder["parameters"].as_array().into_iter().flatten() {
                has_unknown |= identity(document, parameter).is_none();
                if parameter.get("$ref").is_some()
                    && resolved(document, parameter).is_some()
                    && identity(document, parameter).is_none()
                {
                    faults.push(format!("{name}: refers to a parameter that is none"));
                }
                let twice =
                    identity(document, parameter).and_then(|identity| own.replace(identity));
                faults.extend(twice.map(|(place, parameter)| {
                    format!("{name}: has the {place} parameter {parameter} twice")
                }));
            }
            declared.extend(
                own.into_iter()
                    .filter(|(place, _)| place == "path")
                    .map(|(_, name)| name),
            );
        }
        let wanted: HashSet<_> = name
            .path
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0.to_owned()))
            .collect();
        faults.extend(
            wanted
                .difference(&declared)
                .filter(|_| !has_unknown)
                .map(|missing| format!("{name}: lacks the path parameter {missing}")),
        );
        faults.extend(
            declared
                .difference(&wanted)
                .map(|extra| format!("{name}: has a path parameter {extra} that its path lacks")),
        );
    }
    faults
}
