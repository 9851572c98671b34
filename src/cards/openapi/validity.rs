//! Finds the validation errors of an OpenAPI document, and those that a change adds to it.
//!
//! The OpenAPI Initiative's JSON Schemas check the structure. The `check_*` functions cover the
//! rules of the specification that a JSON Schema cannot express.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    ApiOperation, OpenApiVersion, ParameterId, PathItem, entries, is_extension, items,
    official_schemas::schema_for, operations, references, siblings,
};
use crate::form::{Schema, findings};

/// A number in an error's path is taken for a list index if it has at most this many digits. A
/// longer one is an HTTP status code.
const MAX_INDEX_DIGITS: usize = 2;

/// The errors that `after` has and `before` did not have.
pub fn new_errors(before: &Value, after: &Value) -> Vec<String> {
    let Some(schema) = schema_for(after) else {
        return vec!["openapi: must be a version of 3.0 or 3.1".to_owned()];
    };
    let mut errors = find_errors(schema, after, before);

    // A card that moves the document to another version must leave it free of errors.
    if OpenApiVersion::of(before) == OpenApiVersion::of(after) {
        let errors_before = find_errors(schema, before, after);
        errors = subtract_errors(errors, &errors_before);
    }

    [siblings::newly_ignored(before, after), errors].concat()
}

/// Each old error cancels one equal error only, because a card may repeat an old mistake. List
/// indexes are ignored, because a card may move an item that already had an error.
fn subtract_errors(errors: Vec<String>, old_errors: &[String]) -> Vec<String> {
    let mut unmatched: Vec<String> = old_errors.iter().map(|old| without_indexes(old)).collect();
    let mut remaining = Vec::new();

    for error in errors {
        let comparable = without_indexes(&error);

        if let Some(position) = unmatched.iter().position(|old| *old == comparable) {
            unmatched.swap_remove(position);
        } else {
            remaining.push(error);
        }
    }
    remaining
}

fn without_indexes(error: &str) -> String {
    let is_index = |part: &str| part.len() <= MAX_INDEX_DIGITS && part.parse::<u8>().is_ok();

    error
        .split(['.', ':'])
        .filter(|part| !is_index(part))
        .collect()
}

/// The errors that one of the checks has found.
pub struct CheckResult {
    /// What holds if there are no errors.
    pub claim: &'static str,
    pub errors: Vec<String>,
}

impl CheckResult {
    fn of(claim: &'static str, document: &Value, check: fn(&Value, &mut Vec<String>)) -> Self {
        let mut errors = Vec::new();
        check(document, &mut errors);

        Self { claim, errors }
    }
}

/// Runs every check on the whole document. Returns nothing for an unsupported version.
pub fn check_whole(document: &Value) -> Vec<CheckResult> {
    match schema_for(document) {
        Some(schema) => run_checks(schema, document, &Value::Null),
        None => Vec::new(),
    }
}

fn find_errors(schema: &Schema, document: &Value, other: &Value) -> Vec<String> {
    let results = run_checks(schema, document, other);

    results
        .into_iter()
        .flat_map(|result| result.errors)
        .collect()
}

/// Checks `document`. The slow checks skip the parts that are the same in `other`, so that a small
/// card is quick to check even in a large file.
fn run_checks(schema: &Schema, document: &Value, other: &Value) -> Vec<CheckResult> {
    let mut changed_part = if document["openapi"] == other["openapi"] {
        differing_part(document, other)
    } else {
        document.clone()
    };
    inline_changed_path_items(document, other, &mut changed_part);

    let mut errors = Vec::new();
    siblings::check_path_items(document, &mut errors);

    let schema_errors = findings::validate(schema, &changed_part);
    errors.extend(schema_errors.iter().map(ToString::to_string));

    // The JSON Schema for 3.1 checks component names itself, and 3.1 does not require `items`.
    if OpenApiVersion::of(document) == Some(OpenApiVersion::V3_0) {
        check_component_names(&changed_part, &mut errors);
        check_arrays_have_items(&changed_part, &mut errors);
    }

    let structure = CheckResult {
        claim: "The structure is valid OpenAPI",
        errors,
    };
    let run = |claim, check| CheckResult::of(claim, document, check);

    vec![
        structure,
        run("Every $ref leads somewhere", check_references),
        run(
            "Operation ids and parameters are consistent",
            check_operations,
        ),
        run("No path appears twice", check_paths_are_distinct),
        run(
            "Every security scheme in use is declared",
            check_security_schemes,
        ),
    ]
}

/// A copy of `document` without the paths, webhooks and components that are the same in `other`.
fn differing_part(document: &Value, other: &Value) -> Value {
    let reduce_section = |key: &str, section: &Value| match key {
        "paths" | "webhooks" => differing_entries(section, &other[key]),
        "components" if section.is_object() => entries(section)
            .map(|(kind, group)| (kind, differing_entries(group, &other[key][kind])))
            .collect(),
        // An extension may hold anything, so its content needs no check.
        _ if is_extension(key) => json!({}),
        _ => section.clone(),
    };

    entries(document)
        .map(|(key, section)| (key, reduce_section(key, section)))
        .collect()
}

/// A path item's `$ref` may lead anywhere, even into an extension, where the schema does not look.
/// So each one that differs from `other` is copied to the place that refers to it.
fn inline_changed_path_items(document: &Value, other: &Value, changed_part: &mut Value) {
    for path_item in PathItem::all(document) {
        let [entry, _, ..] = &path_item.parts[..] else {
            continue;
        };

        let inlined = path_item.inlined();
        if inlined != PathItem::named(other, &path_item.name).inlined() {
            entry.location.put(changed_part, Some(inlined));
        }
    }
}

fn differing_entries(object: &Value, other: &Value) -> Value {
    if !object.is_object() {
        return object.clone();
    }

    entries(object)
        .filter(|(key, value)| other.get(key) != Some(value))
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

/// Whether an error is only about a reference to another file, which may well be right.
pub fn is_about_other_file(error: &str) -> bool {
    let reference = error.strip_prefix("$ref ");

    reference.is_some_and(|reference| !reference.starts_with('#'))
}

/// Every reference must point to a value in this file, and that value must not refer to itself.
///
/// Other files are not read, so a reference to one is an error too. It is counted only once, which
/// lets a card reuse such a reference if the document already has it.
fn check_references(document: &Value, errors: &mut Vec<String>) {
    let mut all_references = references::find_all(document);
    all_references.sort_unstable();

    if OpenApiVersion::of(document) == Some(OpenApiVersion::V3_1) {
        let resolved = references::resolved_by_id(document);
        all_references.retain(|reference| !resolved.contains(reference));
    }

    for uses in all_references.chunk_by(|left, right| left == right) {
        let reference = uses[0];
        let target = references::follow(document, reference);
        if target.is_some_and(|target| target["$ref"] != reference) {
            continue;
        }

        let is_local = reference.starts_with('#');
        let count = if is_local { uses.len() } else { 1 };
        for _ in 0..count {
            errors.push(format!("$ref {reference}: leads nowhere in this file"));
        }
    }
}

fn check_operations(document: &Value, errors: &mut Vec<String>) {
    let mut operation_ids = HashSet::new();

    for (operation, definition) in operations(document) {
        if let Some(id) = definition["operationId"].as_str() {
            let is_first_use = operation_ids.insert(id);
            if !is_first_use {
                errors.push(format!("operationId {id}: is used twice"));
            }
        }

        // An operation may override a parameter of its path, so each list is checked separately.
        let path_item = operation.path_item_in(document);
        let lists = [path_item.get("parameters"), definition.get("parameters")];
        let mut declared = DeclaredParameters::default();
        for list in lists.into_iter().flatten() {
            check_parameter_list(document, &operation, list, &mut declared, errors);
        }

        // A webhook's name is not a URL template.
        if !path_item.is_webhook() {
            check_path_parameters(&operation, &declared, errors);
        }
    }
}

/// What is known of the parameters that apply to one operation.
#[derive(Default)]
struct DeclaredParameters {
    /// The names of the parameters that have `in: path`.
    in_path: HashSet<String>,
    /// Whether there is a parameter whose name is unknown, such as one in another file.
    has_unknown: bool,
}

/// Checks that `list` holds only parameters and none of them twice, and adds them to `declared`.
fn check_parameter_list(
    document: &Value,
    operation: &ApiOperation,
    list: &Value,
    declared: &mut DeclaredParameters,
    errors: &mut Vec<String>,
) {
    let mut seen = HashSet::new();

    for parameter in items(list) {
        let Some(id) = ParameterId::of(document, parameter) else {
            declared.has_unknown = true;

            let is_reference = parameter.get("$ref").is_some();
            if is_reference && references::resolve(document, parameter).is_some() {
                errors.push(format!(
                    "{operation}: refers to something that is not a parameter"
                ));
            }
            continue;
        };

        if seen.contains(&id) {
            let ParameterId { location, name } = &id;
            errors.push(format!(
                "{operation}: has the {location} parameter {name} twice"
            ));
        }
        if id.location == "path" {
            declared.in_path.insert(id.name.clone());
        }
        seen.insert(id);
    }
}

/// The `{placeholders}` in an operation's path must match its path parameters.
fn check_path_parameters(
    operation: &ApiOperation,
    declared: &DeclaredParameters,
    errors: &mut Vec<String>,
) {
    let placeholders: HashSet<String> = operation
        .path
        .split('{')
        .skip(1)
        .filter_map(|after_brace| after_brace.split_once('}'))
        .map(|(name, _)| name.to_owned())
        .collect();

    // An unknown parameter may be the one that seems to be missing.
    if !declared.has_unknown {
        for missing in placeholders.difference(&declared.in_path) {
            errors.push(format!("{operation}: lacks the path parameter {missing}"));
        }
    }

    for extra in declared.in_path.difference(&placeholders) {
        errors.push(format!(
            "{operation}: has a path parameter {extra} that its path lacks"
        ));
    }
}

/// `/pets/{id}` and `/pets/{name}` are the same path.
fn check_paths_are_distinct(document: &Value, errors: &mut Vec<String>) {
    let mut seen = HashSet::new();

    for (path, _) in entries(&document["paths"]) {
        // Splitting at the braces gives fixed text and placeholder names in turn.
        let fixed_parts: Vec<&str> = path.split(['{', '}']).step_by(2).collect();

        if seen.contains(&fixed_parts) {
            let template = fixed_parts.join("{}");
            errors.push(format!("{template}: is there twice, under other names"));
        }
        seen.insert(fixed_parts);
    }
}

/// Every security scheme that an operation or the whole API requires must be declared.
fn check_security_schemes(document: &Value, errors: &mut Vec<String>) {
    let declared = &document["components"]["securitySchemes"];
    let requirements = operations(document)
        .flat_map(|(_, definition)| items(&definition["security"]))
        .chain(items(&document["security"]));

    for (name, _) in requirements.flat_map(entries) {
        if declared.get(name).is_none() {
            errors.push(format!("security {name}: is not among the securitySchemes"));
        }
    }
}

fn check_component_names(document: &Value, errors: &mut Vec<String>) {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let components = entries(&document["components"])
        .filter(|(kind, _)| !is_extension(kind))
        .flat_map(|(_, group)| entries(group));

    for (name, _) in components {
        if !name.chars().all(is_allowed) {
            errors.push(format!(
                "component {name}: a name has only Latin letters, digits and . _ -"
            ));
        }
    }
}

fn check_arrays_have_items(document: &Value, errors: &mut Vec<String>) {
    for object in references::keyword_objects(document) {
        if object["type"] == "array" && object.get("items").is_none() {
            errors.push("type array: needs items in OpenAPI 3.0".to_owned());
        }
    }
}
