//! Masking secrets in records about the settings, such as their history, whose shape no schema describes.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Schema,
    secrets::{MASK, is_telling},
    shape::Shape,
};
use crate::json::Step;

pub struct Redactor {
    names: HashSet<String>,
    by_ending: bool,
}

impl Redactor {
    pub fn new(schema: &Schema) -> Self {
        let (mut names, mut waiting) = (HashSet::new(), vec![schema.root()]);
        while let Some(part) = waiting.pop() {
            for (name, property) in part["properties"].as_object().into_iter().flatten() {
                let shape = Shape::of_every_branch(schema, &[property]);
                // A list or map of secrets has no name for each, so its own name stands for them.
                let unnamed = [
                    shape.child(&Step::Index(0)),
                    shape.child(&Step::Key(String::new())),
                ]
                .concat();
                if shape.is_secret() || Shape::of_every_branch(schema, &unnamed).is_secret() {
                    names.insert(name.clone());
                }
            }
            waiting.extend(
                part.as_object()
                    .into_iter()
                    .flat_map(|map| map.values())
                    .chain(part.as_array().into_iter().flatten()),
            );
        }
        Self {
            names,
            by_ending: schema.is_inferred() || schema.trusts_names,
        }
    }

    fn mentions_a_secret(&self, text: &str) -> bool {
        let mut words = text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .chain([text]);
        words.any(|word| self.names.contains(word) || (self.by_ending && is_telling(word)))
    }

    /// A path to a secret and nothing more, as text or as a list of steps.
    fn is_name(&self, value: &Value) -> bool {
        match value {
            Value::String(path) => {
                self.mentions_a_secret(path)
                    && path
                        .chars()
                        .all(|c| c.is_alphanumeric() || "_-./".contains(c))
            }
            Value::Array(steps) => steps
                .last()
                .is_some_and(|last| last.is_string() && self.is_name(last)),
            _ => false,
        }
    }

    /// Hides what stands under a secret's name, beside it in an object or a row, or with it in one text.
    pub fn redact(&self, record: &mut Value) {
        match record {
            Value::Array(items) => {
                for item in items {
                    match item {
                        Value::Array(row)
                            if row.first().is_some_and(|first| self.is_name(first)) =>
                        {
                            row[1..].fill(MASK.into())
                        }
                        other => self.redact(other),
                    }
                }
            }
            Value::Object(map) => {
                let is_about_secret = map.iter().any(|(key, value)| {
                    self.is_name(value) && (value.is_string() || key == "path")
                });
                for (key, value) in map.iter_mut().filter(|(_, value)| !value.is_null()) {
                    if self.mentions_a_secret(key)
                        || (is_about_secret && !self.is_name(value) && !value.is_object())
                    {
                        *value = MASK.into();
                    } else {
                        self.redact(value);
                    }
                }
            }
            Value::String(text)
                if self.mentions_a_secret(text) && !self.is_name(&Value::String(text.clone())) =>
            {
                *record = MASK.into()
            }
            _ => {}
        }
    }
}
