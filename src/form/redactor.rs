//! Masks secrets in records about the settings, such as their history.
//!
//! No schema describes such records, so a secret is recognised by its name in the settings' schema.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{
    Schema,
    secrets::{MASK, is_secret_name},
    shape::Shape,
};
use crate::json;

/// Knows the names of one schema's secrets, and masks whatever appears with such a name.
pub struct Redactor {
    secret_names: HashSet<String>,
    /// Whether any other name that ends like a secret's, such as `api_token`, counts too.
    guesses_from_names: bool,
}

impl Redactor {
    pub fn new(schema: &Schema) -> Self {
        let mut secret_names = HashSet::new();
        let mut to_visit = vec![schema.root()];

        while let Some(subschema) = to_visit.pop() {
            for (name, property) in json::entries(&subschema["properties"]) {
                if holds_secrets(schema, property) {
                    secret_names.insert(name.clone());
                }
            }

            to_visit.extend(json::children(subschema));
        }

        Self {
            secret_names,
            guesses_from_names: schema.detects_secrets_by_name(),
        }
    }

    /// Masks every value that is under a secret's name, beside the name in an object or a table
    /// row, or in one text with the name.
    pub fn redact(&self, record: &mut Value) {
        match record {
            Value::Array(items) => self.redact_list(items),
            Value::Object(map) => self.redact_object(map),
            Value::String(text) if self.may_quote_secret(text) => *record = MASK.into(),
            _ => {}
        }
    }

    fn redact_list(&self, items: &mut [Value]) {
        for item in items {
            // This matches a table row such as `["imap.password", "old", "new"]`.
            if let Value::Array(row) = item
                && let [first_cell, other_cells @ ..] = row.as_mut_slice()
                && self.is_secret_path(first_cell)
            {
                other_cells.fill(MASK.into());
            } else {
                self.redact(item);
            }
        }
    }

    fn redact_object(&self, map: &mut Map<String, Value>) {
        // This is true of an object such as `{"path": "/imap/password", "to": "new"}`. A list is
        // read as a path only under the key `path`.
        let is_about_secret = map
            .iter()
            .any(|(key, value)| (value.is_string() || key == "path") && self.is_secret_path(value));

        for (key, value) in map {
            if value.is_null() {
                continue;
            }

            let is_beside_name =
                is_about_secret && !self.is_secret_path(value) && !value.is_object();
            if is_beside_name || self.mentions_secret(key) {
                *value = MASK.into();
            } else {
                self.redact(value);
            }
        }
    }

    /// Whether a value is a secret's path and nothing more, as text or as a list of steps.
    fn is_secret_path(&self, value: &Value) -> bool {
        let text = match value {
            Value::Array(steps) => steps.last().and_then(Value::as_str),
            other => other.as_str(),
        };

        text.is_some_and(|text| is_bare_path(text) && self.mentions_secret(text))
    }

    /// Whether a text holds a secret's name and more besides, which may be the secret's value.
    fn may_quote_secret(&self, text: &str) -> bool {
        !is_bare_path(text) && self.mentions_secret(text)
    }

    /// Whether a text, such as a path, has the name of a secret in it.
    pub fn mentions_secret(&self, text: &str) -> bool {
        let mut words = text.split(|c| !is_name_character(c));

        self.names_secret(text) || words.any(|word| self.names_secret(word))
    }

    fn names_secret(&self, name: &str) -> bool {
        self.secret_names.contains(name) || (self.guesses_from_names && is_secret_name(name))
    }
}

/// Whether a property is a secret, or is a list or a map of secrets. The entries of a list or a map
/// have no names in the schema, so the property's name has to stand for them.
fn holds_secrets(schema: &Schema, property: &Value) -> bool {
    let shape = Shape::of_every_branch(schema, &[property]);
    let entries = shape.of_entries();

    shape.is_secret() || shape.is_unknown || entries.is_secret() || entries.is_unknown
}

/// Whether a text is only names that are joined by dots or slashes.
fn is_bare_path(text: &str) -> bool {
    text.chars()
        .all(|c| is_name_character(c) || matches!(c, '.' | '/'))
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}
