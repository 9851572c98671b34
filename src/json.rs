//! Paths into JSON documents, and the differences between two documents.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a path's segment must be a string or an index")]
pub enum Step {
    Index(usize),
    Key(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn key(&self, key: &str) -> Self {
        self.child(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.child(Step::Index(index))
    }

    pub fn child(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.to_vec()))
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Whether one is the other, or lies inside it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Follows names through `document`, which decides whether a number is an index or a key.
    pub fn within<'a>(document: &Value, names: impl IntoIterator<Item = &'a str>) -> Self {
        names.into_iter().fold(Self::default(), |path, name| {
            match (path.get(document), name.parse()) {
                (Some(Value::Array(_)), Ok(index)) => path.index(index),
                _ => path.key(name),
            }
        })
    }

    pub fn from_pointer(document: &Value, pointer: &str) -> Self {
        Self::within(document, pointer_names(pointer).iter().map(String::as_str))
    }

    pub fn pointer(&self) -> String {
        self.0
            .iter()
            .map(|step| {
                format!(
                    "/{}",
                    step.to_string().replace('~', "~0").replace('/', "~1")
                )
            })
            .collect()
    }

    pub fn get<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(document, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.get(index),
        })
    }

    pub fn get_mut<'a>(&self, document: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(document, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
        })
    }

    /// Sets the value, making the parents that are missing, or removes it.
    pub fn put(&self, document: &mut Value, value: Option<Value>) {
        match (value, self.0.split_last()) {
            (Some(value), _) => *self.0.iter().fold(document, slot) = value,
            (None, None) => {}
            (None, Some((last, rest))) => match (Self(rest.to_vec()).get_mut(document), last) {
                (Some(Value::Object(map)), Step::Key(key)) => drop(map.shift_remove(key)),
                (Some(Value::Array(items)), &Step::Index(index)) if index < items.len() => {
                    drop(items.remove(index))
                }
                _ => {}
            },
        }
    }
}

fn slot<'a>(parent: &'a mut Value, step: &Step) -> &'a mut Value {
    match (parent, step) {
        (Value::Object(map), Step::Key(key)) => map.entry(key).or_insert(Value::Null),
        (Value::Array(items), &Step::Index(index)) => {
            let index = index.min(items.len());
            items.resize(items.len().max(index + 1), Value::Null);
            &mut items[index]
        }
        (other, step) => {
            *other = if matches!(step, Step::Key(_)) {
                Value::Object(Map::new())
            } else {
                Value::Array(Vec::new())
            };
            slot(other, step)
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => key.fmt(f),
            Self::Index(index) => index.fmt(f),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .0
                .iter()
                .map(Step::to_string)
                .collect::<Vec<_>>()
                .join("."),
        )
    }
}

pub fn pointer_names(pointer: &str) -> Vec<String> {
    pointer
        .split('/')
        .skip(1)
        .map(|name| name.replace("~1", "/").replace("~0", "~"))
        .collect()
}

/// For a file that a person wrote, in which a key given twice is a slip and not a choice of the last.
pub fn parse_strictly(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<UniqueKeys>(text).and_then(|_| serde_json::from_str(text))
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> de::Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<M: de::MapAccess<'de>>(self, mut map: M) -> Result<Self, M::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = map.next_entry::<String, Self>()? {
            if let Some(twice) = seen.replace(key) {
                return Err(de::Error::custom(format!(
                    "the key \"{twice}\" is given twice"
                )));
            }
        }
        Ok(self)
    }

    fn visit_seq<S: de::SeqAccess<'de>>(self, mut items: S) -> Result<Self, S::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}

/// One difference. `None` is "not there", which is not the same as null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: Path,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub old: Option<Value>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub new: Option<Value>,
}

/// For a field in which null is a value, and only its absence is `None`.
pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {} → {}",
            self.path,
            exact(self.old.as_ref()),
            exact(self.new.as_ref())
        )
    }
}

/// Objects are compared key by key; a list is one value, as it is in a merge patch.
pub fn changes(old: &Value, new: &Value) -> Vec<Change> {
    compare(old, new, false)
}

/// As `changes`, but lists whose items keep their places are compared item by item, which reads better.
pub fn fine_changes(old: &Value, new: &Value) -> Vec<Change> {
    compare(old, new, true)
}

fn compare(old: &Value, new: &Value, into_lists: bool) -> Vec<Change> {
    let mut found = Vec::new();
    let mut waiting = vec![(Path::default(), Some(old), Some(new))];
    while let Some((path, old, new)) = waiting.pop() {
        match (old, new) {
            _ if old == new => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                let keys = old
                    .keys()
                    .chain(new.keys().filter(|key| !old.contains_key(*key)));
                waiting.extend(
                    keys.rev()
                        .map(|key| (path.key(key), old.get(key), new.get(key))),
                );
            }
            (Some(Value::Array(old)), Some(Value::Array(new)))
                if into_lists && is_in_step(old, new) =>
            {
                waiting.extend(
                    (0..old.len())
                        .rev()
                        .map(|n| (path.index(n), old.get(n), new.get(n))),
                );
            }
            _ => found.push(Change {
                path,
                old: old.cloned(),
                new: new.cloned(),
            }),
        }
    }
    found
}

/// An item that has moved would read as a change to the one whose place it takes.
fn is_in_step(old: &[Value], new: &[Value]) -> bool {
    let differing = || old.iter().zip(new).filter(|(old, new)| old != new);
    let gone: std::collections::HashSet<_> = differing().map(|(old, _)| old).collect();
    old.len() == new.len() && !differing().any(|(_, new)| gone.contains(new))
}

/// JSON Merge Patch.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else {
        return target.clone_from(patch);
    };
    let mut merged = target.as_object().cloned().unwrap_or_default();
    for (key, value) in patch {
        if value.is_null() {
            drop(merged.shift_remove(key))
        } else {
            merge(merged.entry(key).or_insert(Value::Null), value)
        }
    }
    *target = merged.into();
}

/// Every scalar and every empty container, with its path.
pub fn leaves(document: &Value) -> Vec<(Path, &Value)> {
    let mut found = Vec::new();
    let mut waiting = vec![(Path::default(), document)];
    while let Some((path, value)) = waiting.pop() {
        match value {
            Value::Object(map) if !map.is_empty() => {
                waiting.extend(map.iter().rev().map(|(k, v)| (path.key(k), v)))
            }
            Value::Array(items) if !items.is_empty() => {
                waiting.extend(
                    items
                        .iter()
                        .enumerate()
                        .rev()
                        .map(|(n, v)| (path.index(n), v)),
                );
            }
            _ => found.push((path, value)),
        }
    }
    found
}

pub fn depth(value: &Value) -> usize {
    let children = value
        .as_object()
        .into_iter()
        .flat_map(Map::values)
        .chain(value.as_array().into_iter().flatten());
    children.map(|child| 1 + depth(child)).max().unwrap_or(0)
}

/// For reading: text has no quotes.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// For comparing: `"1"` and `1`, and null, empty and unset, all look different.
pub fn exact(value: Option<&Value>) -> String {
    value.map_or_else(|| "(unset)".to_owned(), Value::to_string)
}

/// Key names alone, so that a message can describe a reply without quoting its data.
pub fn outline(value: &Value) -> String {
    match value {
        Value::Object(map) if map.is_empty() => "an empty object".to_owned(),
        Value::Object(map) => format!(
            "the keys {}",
            map.keys().take(12).cloned().collect::<Vec<_>>().join(", ")
        ),
        Value::Array(_) => "a list".to_owned(),
        _ => "a single value".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn null_empty_and_unset_are_three_changes() {
        let found = changes(
            &json!({"a": {"b": 1, "c": "x", "d": 2}}),
            &json!({"a": {"b": null, "c": ""}, "e": [1]}),
        );
        let shown: Vec<_> = found.iter().map(Change::to_string).collect();
        assert_eq!(
            shown,
            [
                "a.b: 1 → null",
                "a.c: \"x\" → \"\"",
                "a.d: 2 → (unset)",
                "e: (unset) → [1]"
            ]
        );
    }

    #[test]
    fn put_makes_parents_and_removal_makes_none() {
        let mut document = json!({"a": null});
        Path::default()
            .key("a")
            .key("list")
            .index(7)
            .put(&mut document, Some(json!(1)));
        Path::default().key("x").key("y").put(&mut document, None);
        assert_eq!(document, json!({"a": {"list": [1]}}));
    }

    #[test]
    fn the_document_decides_between_index_and_key() {
        let document = json!({"a/b": [{"0": true}]});
        assert_eq!(
            Path::from_pointer(&document, "/a~1b/0/0"),
            Path::default().key("a/b").index(0).key("0")
        );
    }
}
