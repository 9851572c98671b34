//! The tags of an object: the properties, such as `"kind": "webhook"`, that tell its variants
//! apart.

use serde_json::{Map, Value};

use super::{Shape, Variant};
use crate::json;

impl<'a> Shape<'a> {
    /// The properties that can have only one value, each with that value.
    pub(super) fn tags(&self) -> Map<String, Value> {
        let mut tags = Map::new();

        for (name, property) in self.properties() {
            if let Some(value) = self.only_allowed_value(property) {
                tags.insert(name.clone(), value);
            }
        }

        tags
    }

    /// The one value that a property allows, wherever its references lead.
    pub(super) fn only_allowed_value(&self, property: &'a Value) -> Option<Value> {
        let shape = Self::of(self.schema, &[property], None, None);

        match shape.options.as_slice() {
            [(only, _)] if !shape.nullable && shape.variants.is_empty() => Some(only.clone()),
            _ => None,
        }
    }

    /// The values of `key` that mean this variant and not the `other`. There are none unless the
    /// key is a tag.
    pub fn tag_values(&self, key: &str, other: &Self) -> Vec<Value> {
        let values = self.allowed_values(key);
        let other_values = other.allowed_values(key);

        let other_takes_any_value = other_values.is_empty() && other.has_property(key);
        if other_takes_any_value || values.iter().any(|value| other_values.contains(value)) {
            return Vec::new();
        }

        // A choice that differs between the variants is their tag only if nothing else is.
        let is_tag = self.discriminator(key).is_some()
            || values.len() == 1
            || other_values.len() == 1
            || (!other_values.is_empty() && self.tags().is_empty());

        if is_tag { values } else { Vec::new() }
    }

    /// The values that a key may have in this variant. Empty unless they are a fixed set.
    fn allowed_values(&self, key: &str) -> Vec<Value> {
        let mut sets = vec![self.mapped_values(key)];

        for subschema in &self.subschemas {
            let shape = Self::of(self.schema, &[&subschema["properties"][key]], None, None);
            if shape.variants.is_empty() {
                sets.push(shape.options.into_iter().map(|(value, _)| value).collect());
            }
        }

        // The union may list the values of all its variants, and the variant then narrows them.
        sets.retain(|values| !values.is_empty());
        sets.into_iter().min_by_key(Vec::len).unwrap_or_default()
    }

    /// The values of `key` that an OpenAPI discriminator maps to this variant.
    fn mapped_values(&self, key: &str) -> Vec<Value> {
        let Some(discriminator) = self.discriminator(key) else {
            return Vec::new();
        };
        let Some(Variant::Branch(branch)) = self.variants.get(self.variant) else {
            return Vec::new();
        };

        json::entries(&discriminator["mapping"])
            .filter(|(_, target)| branch.get("$ref") == Some(*target))
            .map(|(name, _)| name.as_str().into())
            .collect()
    }

    fn discriminator(&self, key: &str) -> Option<&'a Value> {
        self.keyword("discriminator")
            .filter(|discriminator| discriminator["propertyName"] == key)
    }
}
