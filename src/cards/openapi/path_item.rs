//! The path items of a document: its API paths and its webhooks, with their `$ref`s followed.

use indexmap::IndexMap;
use serde_json::Value;

use super::{entries, is_extension, is_method, references};
use crate::json::Path;

/// What stands before a webhook's name, where an operation would have its path.
pub const WEBHOOK_PREFIX: &str = "webhook:";

/// The operations of one API path or one webhook, and the fields that they share.
pub struct PathItem<'a> {
    /// The API path, or the webhook's name after [`WEBHOOK_PREFIX`].
    pub name: String,
    /// The entry under `paths` or `webhooks`, and then each object that its `$ref` leads through.
    pub parts: Vec<PathItemPart<'a>>,
}

/// One of the objects that make up a path item.
pub struct PathItemPart<'a> {
    pub location: Path,
    pub object: &'a Value,
}

impl<'a> PathItem<'a> {
    /// The API paths of `document`, and then its webhooks.
    pub fn all(document: &'a Value) -> impl Iterator<Item = Self> {
        let paths = entries(&document["paths"])
            .filter(|(path, _)| !is_extension(path))
            .map(|(path, _)| path.clone());
        let webhooks =
            entries(&document["webhooks"]).map(|(name, _)| format!("{WEBHOOK_PREFIX}{name}"));

        paths
            .chain(webhooks)
            .map(|name| Self::named(document, &name))
    }

    /// The path item with this name. If `document` does not have it, it has no parts.
    pub fn named(document: &'a Value, name: &str) -> Self {
        let mut next_location = Some(match name.strip_prefix(WEBHOOK_PREFIX) {
            Some(webhook) => Path::default().key("webhooks").key(webhook),
            None => Path::default().key("paths").key(name),
        });
        let mut parts: Vec<PathItemPart> = Vec::new();

        while let Some(location) = next_location
            && let Some(object) = location.get(document)
        {
            let is_loop = parts.iter().any(|part| part.location == location);
            if is_loop || parts.len() == references::MAX_CHAIN_LENGTH {
                break;
            }

            next_location = references::target_location(document, object);
            parts.push(PathItemPart { location, object });
        }

        Self {
            name: name.to_owned(),
            parts,
        }
    }

    pub fn is_webhook(&self) -> bool {
        self.name.starts_with(WEBHOOK_PREFIX)
    }

    /// The last `$ref`, if it cannot be followed. The path item may then have unknown operations.
    pub fn unread_reference(&self) -> Option<&'a str> {
        self.parts.last()?.object["$ref"].as_str()
    }

    /// The value of a field, from the first part that has it.
    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.parts.iter().find_map(|part| part.object.get(key))
    }

    /// Where a field is written in the document.
    pub fn location_of(&self, key: &str) -> Option<Path> {
        let mut parts = self.parts.iter();
        let part = parts.find(|part| part.object.get(key).is_some())?;

        Some(part.location.key(key))
    }

    /// The fields of all the parts, without the `$ref`s that join them.
    pub fn fields(&self) -> IndexMap<&'a String, &'a Value> {
        let mut fields = IndexMap::new();

        for (key, value) in self.parts.iter().flat_map(|part| entries(part.object)) {
            if key != "$ref" {
                fields.entry(key).or_insert(value);
            }
        }
        fields
    }

    /// An object with the fields that apply to all of the operations, such as `parameters`.
    pub fn shared_fields(&self) -> Value {
        self.fields()
            .into_iter()
            .filter(|(key, _)| !is_method(key))
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }

    /// The path item as one object, as if it were written without a `$ref`.
    pub fn inlined(&self) -> Value {
        self.fields()
            .into_iter()
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }
}
