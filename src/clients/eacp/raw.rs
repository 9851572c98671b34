//! Finds values inside JSON text without building its tree.
//!
//! This is faster than a full parse, and leaves a record exactly as it was sent.

use std::{borrow::Cow, fmt};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{config::dialect::Pointers, json};

/// The value at the end of a path of object keys and array indices. A key matches in any
/// spelling, and the exact one is preferred.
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
        let object: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        let respelled = || {
            let mut entries = object.iter();
            let (_, value) = entries.find(|(key, _)| json::same_name(key, key_or_index))?;
            Some(value)
        };

        object.get(key_or_index).or_else(respelled).copied()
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

    json::parse_string(value.get()).map(Cow::Owned)
}

/// The text of a JSON string, or any other value as it was written.
pub fn as_text(value: &RawValue) -> Cow<'_, str> {
    as_string(value).unwrap_or(Cow::Borrowed(value.get()))
}

const BUCKETS: usize = 256;

/// A number below [`BUCKETS`] that every spelling of a name shares. It comes from the name's first
/// and last ASCII letter or digit, which need no pass over the name.
fn bucket(name: &str) -> usize {
    let code = |byte: Option<u8>| usize::from(byte.unwrap_or_default().to_ascii_lowercase());
    let first = name.bytes().find(u8::is_ascii_alphanumeric);
    let last = name.bytes().rfind(u8::is_ascii_alphanumeric);

    (code(first) * 31 + code(last)) % BUCKETS
}

/// Extracts `N` fields from a JSON object, in one pass over its text.
pub struct FieldExtractor<const N: usize> {
    /// Everywhere that a field may be, indexed by the [`bucket`] of the key in the outermost
    /// object. A key is thus compared with few paths, however many there are.
    paths_by_bucket: [Vec<FieldPath>; BUCKETS],
}

/// The fields that were found in one object, in the order given to [`FieldExtractor::new`].
pub struct Fields<'a, const N: usize> {
    /// A null counts as missing.
    pub values: [Option<&'a RawValue>; N],
    /// For each value, the index of the field's pointer at which it was found.
    pub pointer_indices: [usize; N],
}

/// One path at which a field may be found.
struct FieldPath {
    /// Which of the `N` fields the path leads to.
    field_index: usize,
    /// Which of that field's pointers the path is. A lower index is preferred.
    pointer_index: usize,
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
        let mut paths_by_bucket: [Vec<FieldPath>; BUCKETS] = std::array::from_fn(|_| Vec::new());

        for (field_index, pointers) in fields.into_iter().enumerate() {
            for (pointer_index, pointer) in pointers.iter().enumerate() {
                let mut names = json::pointer_names(pointer).into_iter();
                let Some(top_key) = names.next() else {
                    continue;
                };

                paths_by_bucket[bucket(&top_key)].push(FieldPath {
                    field_index,
                    pointer_index,
                    top_key,
                    inner_path: names.collect(),
                });
            }
        }

        Self { paths_by_bucket }
    }

    /// Returns `None` unless the whole text is one valid JSON object.
    pub fn extract<'a>(&self, text: &'a str) -> Option<Fields<'a, N>> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let fields = parser.deserialize_map(self).ok()?;
        parser.end().ok()?;

        Some(fields)
    }
}

impl<'a, const N: usize> Visitor<'a> for &FieldExtractor<N> {
    type Value = Fields<'a, N>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<Self::Value, M::Error> {
        let mut values = [None; N];
        let mut pointer_indices = [usize::MAX; N];

        while let Some(ObjectKey(key)) = object.next_key()? {
            let mut matching_paths = self.paths_by_bucket[bucket(&key)]
                .iter()
                .filter(|path| path.top_key == key || json::same_name(&path.top_key, &key))
                .peekable();
            if matching_paths.peek().is_none() {
                // A value that is not wanted is only checked for validity.
                object.next_value::<IgnoredAny>()?;
                continue;
            }

            let top_value: &RawValue = object.next_value()?;
            for path in matching_paths {
                let best_index = pointer_indices[path.field_index];

                // The exact spelling wins. Of two equal keys the last does, as in a full parse.
                let is_preferred = path.pointer_index < best_index
                    || (path.pointer_index == best_index && path.top_key == key);
                if is_preferred
                    && let Some(value) = value_at(top_value, &path.inner_path)
                    && value.get() != "null"
                {
                    values[path.field_index] = Some(value);
                    pointer_indices[path.field_index] = path.pointer_index;
                }
            }
        }

        Ok(Fields {
            values,
            pointer_indices,
        })
    }
}
