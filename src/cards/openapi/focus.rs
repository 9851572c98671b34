//! The focus: the part of an OpenAPI document that cards are allowed to change.

use std::collections::HashSet;

use serde_json::Value;

use super::{ApiOperation, SCHEMA_REF_PREFIX, entries, referenced_values};
use crate::json::{Path, Step};

/// What the operator is working on. While it has no operations, a card may change anything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Focus {
    pub operations: Vec<ApiOperation>,
    /// The component schemas that the operator has named.
    pub schemas: Vec<String>,
}

impl Focus {
    /// Updates the focus from a message of the operator. Naming another `METHOD /path` moves the
    /// focus there, and naming a component schema adds that schema to the focus.
    pub fn update_from_message(&mut self, message: &str, document: &Value) {
        let named_operations = ApiOperation::named_in(message);
        if !named_operations.is_empty() && named_operations != self.operations {
            self.operations = named_operations;
            self.schemas.clear();
        }

        if !self.operations.is_empty() {
            self.add_schemas_named_in(message, document);
        }
    }

    fn add_schemas_named_in(&mut self, message: &str, document: &Value) {
        let words: HashSet<&str> = message
            .split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
            .map(|word| word.trim_end_matches('.'))
            .collect();

        for (name, _) in entries(&document["components"]["schemas"]) {
            if words.contains(name.as_str()) && !self.schemas.contains(name) {
                self.schemas.push(name.clone());
            }
        }
    }

    /// The operations and the schemas in focus, separated by commas.
    pub fn summary(&self) -> String {
        let mut names: Vec<String> = self
            .operations
            .iter()
            .map(ApiOperation::to_string)
            .collect();
        names.extend_from_slice(&self.schemas);
        names.join(", ")
    }

    /// Whether a card that turns `before` into `after` may change the value at `changed`.
    pub(super) fn allows(&self, changed: &Path, before: &Value, after: &Value) -> bool {
        if self.operations.is_empty() {
            return true;
        }

        let is_in_operation = |operation| is_part_of(operation, changed, before, after);
        if self.operations.iter().any(is_in_operation) {
            return true;
        }

        let steps: Vec<String> = changed.steps().iter().map(Step::to_string).collect();
        let steps: Vec<&str> = steps.iter().map(String::as_str).collect();

        match steps[..] {
            ["components", "schemas", name, ..] => self.allows_schema(name, before, after),
            _ => false,
        }
    }

    /// Whether a card may change `operation`.
    pub(super) fn allows_operation(&self, operation: &ApiOperation) -> bool {
        self.operations.is_empty() || self.operations.contains(operation)
    }

    /// A new schema cannot affect anything else, so it is allowed if an operation in focus uses it.
    fn allows_schema(&self, name: &str, before: &Value, after: &Value) -> bool {
        if self.schemas.iter().any(|schema| schema == name) {
            return true;
        }
        if before["components"]["schemas"].get(name).is_some() {
            return false;
        }

        let reference = format!("{SCHEMA_REF_PREFIX}{name}");
        self.operations
            .iter()
            .filter_map(|operation| operation.definition_in(after))
            .any(|definition| referenced_values(after, definition).contains_key(reference.as_str()))
    }
}

/// Whether the value at `changed` belongs to `operation`. The fields that a path's operations share
/// belong to it only in a new path item, where they cannot affect any other operation.
fn is_part_of(operation: &ApiOperation, changed: &Path, before: &Value, after: &Value) -> bool {
    let mut parts = operation.path_item_in(before).parts;
    parts.extend(operation.path_item_in(after).parts);

    parts.iter().any(|part| {
        if part.location.get(before).is_none() {
            changed.starts_with(&part.location)
        } else {
            changed.starts_with(&part.location.key(&operation.method))
        }
    })
}
