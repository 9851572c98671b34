//! Finds the subschemas that describe the keys and items inside a field.

use serde_json::Value;

use super::Shape;
use crate::{
    form::references::UNKNOWN,
    json::{self, Step},
};

impl<'a> Shape<'a> {
    /// The subschemas for one key or item of this field.
    pub fn child_subschemas(&self, step: &Step) -> Vec<&'a Value> {
        let mut found = Vec::new();
        for parent in &self.subschemas {
            found.extend(self.declared_subschemas(parent, step));
        }

        let is_undeclared = found.is_empty();
        for parent in &self.subschemas {
            if let Some(unevaluated) = parent.get(unevaluated_keyword(step))
                && unevaluated.is_object()
                && !self.always_evaluates(parent, step)
                && (is_undeclared || self.must_consider(unevaluated))
            {
                found.push(unevaluated);
            }

            if let Step::Index(_) = step
                && let Some(contained) = parent.get("contains")
                && self.must_consider(contained)
            {
                found.push(contained);
            }
        }

        if self.is_unknown {
            found.push(&UNKNOWN);
        }
        found
    }

    /// The shape of all items and unnamed keys of this field together.
    pub fn of_entries(&self) -> Self {
        let subschemas = self.subschemas.iter().copied();
        let entries: Vec<&Value> = subschemas.flat_map(subschemas_of_entries).collect();

        Self::of_every_branch(self.schema, &entries)
    }

    /// Whether to include a subschema that may or may not apply. One that marks a secret always is.
    fn must_consider(&self, subschema: &'a Value) -> bool {
        self.has_every_branch || Self::of_every_branch(self.schema, &[subschema]).is_secret()
    }

    /// Whether `parent` describes a key or item under every variant and condition.
    fn always_evaluates(&self, parent: &'a Value, step: &Step) -> bool {
        if !self.declared_subschemas(parent, step).is_empty() {
            return true;
        }

        let mut members: Vec<&Value> = json::items(&parent["allOf"]).collect();
        if let [only_target] = self.schema.targets(parent).as_slice() {
            members.push(only_target);
        }

        members
            .into_iter()
            .any(|member| self.always_evaluates(member, step))
    }

    fn declared_subschemas(&self, parent: &'a Value, step: &Step) -> Vec<&'a Value> {
        match step {
            Step::Key(key) => self.key_subschemas(parent, key),
            Step::Index(index) => item_subschema(parent, *index).into_iter().collect(),
        }
    }

    fn key_subschemas(&self, object_schema: &'a Value, key: &str) -> Vec<&'a Value> {
        let mut found = Vec::new();

        if let Some(property) = object_schema["properties"].get(key) {
            found.push(property);
        }

        for (pattern, property) in json::entries(&object_schema["patternProperties"]) {
            match self.schema.key_matches(pattern, key) {
                Some(true) => found.push(property),
                Some(false) => {}
                None if self.schema.marks_secrets => found.push(&UNKNOWN),
                None => {}
            }
        }

        if found.is_empty()
            && let Some(additional) = object_schema.get("additionalProperties")
        {
            found.push(additional);
        }

        found
    }
}

fn unevaluated_keyword(step: &Step) -> &'static str {
    match step {
        Step::Key(_) => "unevaluatedProperties",
        Step::Index(_) => "unevaluatedItems",
    }
}

/// Older drafts of JSON Schema write `prefixItems` as a list under `items`, and then describe the
/// remaining items under `additionalItems`.
fn item_subschema(list_schema: &Value, index: usize) -> Option<&Value> {
    if let Some(prefix_item) = list_schema["prefixItems"].get(index) {
        return Some(prefix_item);
    }

    match list_schema.get("items")? {
        Value::Array(prefix_items) => prefix_items
            .get(index)
            .or(list_schema.get("additionalItems")),
        every_item => Some(every_item),
    }
}

/// The subschemas that describe any key or item of a value.
pub fn subschemas_of_all_children(subschema: &Value) -> Vec<&Value> {
    let mut found = subschemas_of_entries(subschema);
    found.extend(json::children(&subschema["properties"]));

    found
}

/// The subschemas that describe the items of a list, or the keys that a schema does not name.
fn subschemas_of_entries(subschema: &Value) -> Vec<&Value> {
    let mut found = Vec::new();

    for keyword in [
        "items",
        "additionalItems",
        "unevaluatedItems",
        "contains",
        "additionalProperties",
        "unevaluatedProperties",
    ] {
        found.extend(subschema.get(keyword));
    }
    for keyword in ["prefixItems", "items"] {
        found.extend(json::items(&subschema[keyword]));
    }
    found.extend(json::children(&subschema["patternProperties"]));

    found
}
