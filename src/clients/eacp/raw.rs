//! Finds values inside JSON text without building its tree.
//!
//! This is faster than a full parse, and leaves a record exactly as it was sent.

use std::{borrow::Cow, collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{config::dialect::Pointers, json};

/// The value at the end of a path of object keys and array indices.
pub fn value_at<'a>(document: &'a RawValue, path: &[String]) -> Option<&'a RawValue> {
    let mut value = document;

    for step in path {
        value = child(value, step)?;
    }

    Some(value)
}

fn child<'a>(parent: &'a RawValue, key_or_index: &str) -> Option<&'a RawValue> {
    let text = parent.get();

    if text.starts_with('{') {
        let object: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        object.get(key_or_index).copied()
    } else if text.starts_with('[') {
        let array: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        let index: usize = key_or_index.parse().ok()?;
        array.get(index).copied()
    } else {
        None
    }
}

/// The text of a JSON string, or `None` for any other value. Nothing is allocated unless the
/// string has escapes.
pub fn as_string(value: &RawValue) -> Option<Cow<'_, str>> {
    let between_quotes = value.get().strip_prefix('"')?.strip_suffix('"')?;
    if !between_quotes.contains('\\') {
        return Some(Cow::Borrowed(between_quotes));
    }

    serde_json::from_str(value.get()).ok().map(Cow::Owned)
}

/// Extracts `N` fields from a JSON object, in one pass over its text.
pub struct FieldExtractor<const N: usize> {
    /// Everywhere that a field may be. Of two paths to one field, the earlier is preferred.
    paths: Vec<FieldPath>,
}

/// One path at which a field may be found.
struct FieldPath {
    /// Which of the `N` fields the path leads to.
    field_index: usize,
    /// The key in the outermost object.
    top_key: String,
    /// The rest of the path, inside the value of `top_key`.
    inner_path: Vec<String>,
}

/// An object's key. It is borrowed from the JSON text unless it has escapes.
#[derive(Deserialize)]
struct ObjectKey<'a>(#[serde(borrow)] Cow<'a, str>);

impl<const N: usize> FieldExtractor<N> {
    /// Each field is given as the JSON pointers at which it may be, the preferred one first.
    pub fn new(fields: [&Pointers; N]) -> Self {
        let mut paths = Vec::new();

        for (field_index, pointers) in fields.into_iter().enumerate() {
            for pointer in pointers.iter() {
                let mut names = json::pointer_names(pointer).into_iter();
                let Some(top_key) = names.next() else {
                    continue;
                };

                paths.push(FieldPath {
                    field_index,
                    top_key,
                    inner_path: names.collect(),
                });
            }
        }

        Self { paths }
    }

    /// The value of each field, in the order given to [`Self::new`]. A null counts as missing.
    ///
    /// Returns `None` unless the whole text is one valid JSON object.
    pub fn extract<'a>(&self, text: &'a str) -> Option<[Option<&'a RawValue>; N]> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let values = parser.deserialize_map(self).ok()?;
        parser.end().ok()?;

        Some(values)
    }
}

impl<'a, const N: usize> Visitor<'a> for &FieldExtractor<N> {
    type Value = [Option<&'a RawValue>; N];

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<Self::Value, M::Error> {
        let mut values = [None; N];
        // For each field, the index of the path that gave its value. A lower index is preferred.
        let mut used_path_indices = [usize::MAX; N];

        while let Some(ObjectKey(key)) = object.next_key()? {
            let mut matching_paths = self
                .paths
                .iter()
                .enumerate()
                .filter(|(_, path)| path.top_key == key)
                .peekable();
            if matching_paths.peek().is_none() {
                // A value that is not wanted is only checked for validity.
                object.next_value::<IgnoredAny>()?;
                continue;
            }

            let top_value: &RawValue = object.next_value()?;
            for (path_index, path) in matching_paths {
                // With `<=`, the last of two equal keys wins, as it does in a full parse.
                if path_index <= used_path_indices[path.field_index]
                    && let Some(value) = value_at(top_value, &path.inner_path)
                    && value.get() != "null"
                {
                    values[path.field_index] = Some(value);
                    used_path_indices[path.field_index] = path_index;
                }
            }
        }

        Ok(values)
    }
}
