//! Paths into JSON documents.

use std::{fmt, iter};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One step of a path: into a list, or into an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a path's segment must be a string or an index")]
// The empty description keeps the doc comment out of the tool schemas that a model is sent.
#[schemars(description = "")]
pub enum Step {
    Index(usize),
    Key(String),
}

/// The steps from the root of a document to one value. The default path is the root itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// Builds a path from the names of its steps. A number is an index only where `document`
    /// holds a list, and is a key elsewhere.
    pub fn from_names<'a>(document: &Value, names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut path = Self::default();

        for name in names {
            let step = match (path.get(document), name.parse()) {
                (Some(Value::Array(_)), Ok(index)) => Step::Index(index),
                _ => Step::Key(name.to_owned()),
            };
            path.0.push(step);
        }

        path
    }

    /// Builds a path from a JSON Pointer into `document`.
    pub fn from_pointer(document: &Value, pointer: &str) -> Self {
        let names = pointer_names(pointer);
        Self::from_names(document, names.iter().map(String::as_str))
    }

    /// This path as a JSON Pointer.
    pub fn pointer(&self) -> String {
        let mut pointer = String::new();

        for step in &self.0 {
            let escaped = step.to_string().replace('~', "~0").replace('/', "~1");
            pointer.push('/');
            pointer.push_str(&escaped);
        }

        pointer
    }

    pub fn key(&self, key: &str) -> Self {
        self.child(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.child(Step::Index(index))
    }

    pub fn child(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// This path, followed by the steps of `relative`.
    pub fn join(&self, relative: &Self) -> Self {
        Self(self.0.iter().chain(&relative.0).cloned().collect())
    }

    pub fn parent(&self) -> Option<Self> {
        let (_, parent_steps) = self.0.split_last()?;
        Some(Self(parent_steps.to_vec()))
    }

    /// The parent, its parent, and so on up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        iter::successors(self.parent(), Self::parent)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn last_step(&self) -> Option<&Step> {
        self.0.last()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the value is an item of a list, or lies inside such an item.
    pub fn is_in_list(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Index(_)))
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Whether the two paths are equal, or one lies inside the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Of two paths that overlap, the one that lies inside the other.
    pub fn innermost<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.starts_with(other) { self } else { other }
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

    /// Sets the value, creating any parents that are missing. `None` removes the value.
    pub fn put(&self, document: &mut Value, value: Option<Value>) {
        match value {
            Some(value) => self.insert(document, value),
            None => self.remove(document),
        }
    }

    fn insert(&self, document: &mut Value, value: Value) {
        let mut target = document;
        for step in &self.0 {
            target = get_or_create_child(target, step);
        }

        *target = value;
    }

    fn remove(&self, document: &mut Value) {
        let Some(parent) = self.parent() else {
            return;
        };

        match (parent.get_mut(document), self.last_step()) {
            (Some(Value::Object(map)), Some(Step::Key(key))) => {
                map.shift_remove(key);
            }
            (Some(Value::Array(items)), Some(&Step::Index(index))) if index < items.len() => {
                items.remove(index);
            }
            _ => {}
        }
    }
}

/// The child that `step` names, created as null if it is missing. An index past the end of a list
/// appends one item. A parent of the wrong type is replaced by an empty container.
fn get_or_create_child<'a>(parent: &'a mut Value, step: &Step) -> &'a mut Value {
    match (parent, step) {
        (Value::Object(map), Step::Key(key)) => map.entry(key).or_insert(Value::Null),
        (Value::Array(items), &Step::Index(index)) => {
            let index = index.min(items.len());
            if index == items.len() {
                items.push(Value::Null);
            }

            &mut items[index]
        }
        (wrong_type, step) => {
            *wrong_type = match step {
                Step::Key(_) => Value::Object(Map::new()),
                Step::Index(_) => Value::Array(Vec::new()),
            };

            get_or_create_child(wrong_type, step)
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

/// Joins the steps with dots, as in `rules.0.subject`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.0.iter().map(Step::to_string).collect();
        f.write_str(&names.join("."))
    }
}

/// The names of the steps of a JSON Pointer, unescaped.
pub fn pointer_names(pointer: &str) -> Vec<String> {
    pointer
        .split('/')
        .skip(1)
        .map(|name| name.replace("~1", "/").replace("~0", "~"))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn setting_a_value_creates_its_parents() {
        let mut document = json!({"a": null});
        let path = Path::default().key("a").key("list").index(7);

        path.put(&mut document, Some(json!(1)));

        assert_eq!(document, json!({"a": {"list": [1]}}));
    }

    #[test]
    fn removing_a_missing_value_creates_no_parents() {
        let mut document = json!({"a": null});
        let path = Path::default().key("x").key("y");

        path.put(&mut document, None);

        assert_eq!(document, json!({"a": null}));
    }

    #[test]
    fn the_document_decides_whether_a_number_is_an_index_or_a_key() {
        let document = json!({"a/b": [{"0": true}]});

        let path = Path::from_pointer(&document, "/a~1b/0/0");

        assert_eq!(path, Path::default().key("a/b").index(0).key("0"));
    }

    #[test]
    fn the_schema_of_a_step_has_no_description() {
        assert_eq!(schemars::schema_for!(Step).get("description"), None);
    }
}
