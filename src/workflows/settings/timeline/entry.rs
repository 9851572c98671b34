//! Reads what one entry of the history says about its change, in whichever shape the agent uses.
//!
//! An entry may have a document of values, pairs of old and new values, a JSON Patch, a merge
//! patch, or only the names of the fields.

use jiff::Timestamp;
use serde_json::Value;

use super::field_change::{FieldChange, Recorded};
use crate::{
    config::Dialect,
    json::{self, Path, Step},
    time,
};

const PATH_KEYS: [&str; 7] = [
    "path", "field", "key", "pointer", "setting", "property", "name",
];
const OLD_KEYS: [&str; 9] = [
    "old",
    "old_value",
    "old_values",
    "from",
    "before",
    "previous",
    "previous_value",
    "previous_values",
    "prev",
];
const NEW_KEYS: [&str; 6] = ["new", "new_value", "new_values", "to", "after", "current"];

/// One entry of the history, with its secrets as the agent sent them.
#[derive(Debug)]
pub struct Entry {
    pub version: Option<String>,
    pub time: Option<Timestamp>,
    /// The values after the change. They may be all the settings, or only those that changed.
    pub values: Option<Value>,
    /// The fields that the entry says were changed. `None` if it has no list that can be read.
    pub listed: Option<Vec<FieldChange>>,
}

impl Entry {
    /// `settings` are the present values, which tell how a field's name is to be read.
    pub fn parse(entry: &Value, dialect: &Dialect, settings: &Value) -> Self {
        let names = &dialect.history;
        let reader = ChangeReader { settings };

        let values = names.values.find(entry).and_then(as_document);
        let listed = names
            .changes
            .find(entry)
            .and_then(|changes| reader.read_changes(changes));

        Self {
            version: names.version.text(entry),
            time: names.time.find(entry).and_then(time::parse),
            listed: reader.read_own_pair(entry, values.as_ref()).or(listed),
            values,
        }
    }
}

/// The object that a value is, or that it holds as JSON text.
fn as_document(value: &Value) -> Option<Value> {
    let document = match value {
        Value::String(text) => json::parse(text).ok()?,
        other => other.clone(),
    };

    document.is_object().then_some(document)
}

fn is_field_name(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "_-./[]".contains(c))
}

fn first_of<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().find_map(|key| json::field(object, key))
}

fn given(value: Option<&Value>) -> Recorded {
    value.cloned().map_or(Recorded::NotGiven, Recorded::Value)
}

/// Turns an agent's list of changes into fields of these settings.
struct ChangeReader<'a> {
    settings: &'a Value,
}

impl ChangeReader<'_> {
    /// Reads an entry that is itself a pair: of one field's values, or of two documents.
    fn read_own_pair(&self, entry: &Value, values: Option<&Value>) -> Option<Vec<FieldChange>> {
        let old = first_of(entry, &OLD_KEYS)?;
        if let Some(changes) = self.read_object_item(entry) {
            return Some(changes);
        }

        let before = as_document(old)?;
        let after = first_of(entry, &NEW_KEYS).and_then(as_document);

        Some(FieldChange::between(&before, after.as_ref().or(values)?))
    }

    fn read_changes(&self, changes: &Value) -> Option<Vec<FieldChange>> {
        match changes {
            Value::Array(items) => self.read_list(items),
            Value::Object(_) => Some(self.read_document(&Path::default(), changes)),
            Value::String(text) => match json::parse(text) {
                Ok(parsed @ (Value::Array(_) | Value::Object(_))) => self.read_changes(&parsed),
                _ if text.contains(':') => self.read_text(text).map(|change| vec![change]),
                _ => text.split(',').map(|name| self.read_text(name)).collect(),
            },
            _ => None,
        }
    }

    /// A list with an item that cannot be read is not read at all, or it would pass for complete.
    fn read_list(&self, items: &[Value]) -> Option<Vec<FieldChange>> {
        let mut changes = Vec::new();

        for item in items {
            match item {
                Value::String(text) => changes.push(self.read_text(text)?),
                Value::Array(row) => changes.extend(self.read_row(row)?),
                _ if item["op"] == "test" => {}
                _ => changes.extend(self.read_object_item(item)?),
            }
        }

        // In a JSON Patch, a `test` states the value that the field had.
        for test in items.iter().filter(|item| item["op"] == "test") {
            let path = self.path_of(&test["path"])?;
            if let Some(change) = changes.iter_mut().find(|change| change.path == path) {
                change.old = given(test.get("value"));
            }
        }

        Some(changes.into_iter().map(widen_past_list).collect())
    }

    /// Reads `[path, old, new]`.
    fn read_row(&self, row: &[Value]) -> Option<Vec<FieldChange>> {
        let [path, old, new] = row else {
            return None;
        };

        Some(pair(
            self.path_of(path)?,
            given(Some(old)),
            given(Some(new)),
        ))
    }

    /// Reads an operation of a JSON Patch, or an object such as `{"field", "old", "new"}`.
    fn read_object_item(&self, item: &Value) -> Option<Vec<FieldChange>> {
        let path = self.path_of(first_of(item, &PATH_KEYS)?)?;
        let old = given(first_of(item, &OLD_KEYS));
        let new = given(first_of(item, &NEW_KEYS).or_else(|| item.get("value")));

        let changes = match item["op"].as_str() {
            Some("add") if old == Recorded::NotGiven => pair(path, Recorded::Added, new),
            Some("remove") => pair(path, old, Recorded::Unset),
            // The `from` of these two is a path, and not a value.
            Some("copy") => vec![FieldChange::named(path)],
            Some("move") => {
                let source = self.path_of(&item["from"])?;
                vec![FieldChange::named(source), FieldChange::named(path)]
            }
            _ => pair(path, old, new),
        };
        Some(changes)
    }

    /// Reads a field's name, or `name: old → new`.
    fn read_text(&self, text: &str) -> Option<FieldChange> {
        let (name, values) = text.split_once(": ").unwrap_or((text, ""));
        let name = name.trim();

        // Other text may quote a secret, which would be shown if it passed for a name.
        let is_sentence = !is_field_name(name) && self.settings.get(name).is_none();
        if name.is_empty() || is_sentence {
            return None;
        }

        let mut change = FieldChange::named(self.path_named(&Path::default(), name));
        if let Some((old, new)) = values.split_once(" → ").or(values.split_once(" -> ")) {
            change.old = Recorded::from_text(old);
            change.new = Recorded::from_text(new);
        }
        Some(change)
    }

    /// Reads a merge patch, in which any field may be given as a pair instead of a value.
    fn read_document(&self, path: &Path, value: &Value) -> Vec<FieldChange> {
        if let Some((old, new)) = self.as_pair(path, value) {
            return pair(path.clone(), old, new);
        }

        let new = match value {
            Value::Object(fields) => {
                let read_field = |(name, field): (&String, &Value)| {
                    self.read_document(&self.path_named(path, name), field)
                };
                return fields.iter().flat_map(read_field).collect();
            }
            Value::Null => Recorded::Unset,
            other => Recorded::Value(other.clone()),
        };

        pair(path.clone(), Recorded::NotGiven, new)
    }

    /// Reads `{"old", "new"}` or `[old, new]`, unless the setting itself has that shape.
    fn as_pair(&self, path: &Path, value: &Value) -> Option<(Recorded, Recorded)> {
        let setting = path.get(self.settings).unwrap_or(&Value::Null);

        if let Some([old, new]) = value.as_array().map(Vec::as_slice) {
            let is_pair = match setting {
                Value::Array(items) => {
                    old.is_array() && new.is_array() && !items.iter().any(Value::is_array)
                }
                Value::Null => old.is_null() || new.is_null(),
                _ => true,
            };
            return is_pair.then(|| (given(Some(old)), given(Some(new))));
        }

        let old = first_of(value, &OLD_KEYS);
        let new = first_of(value, &NEW_KEYS);
        let has_only_sides = json::entries(value).count() == old.iter().chain(&new).count();
        let is_section = json::entries(value).any(|(key, _)| setting.get(key).is_some());

        let is_pair = old.or(new).is_some() && has_only_sides && !is_section;
        is_pair.then(|| (given(old), given(new)))
    }

    /// Reads a path that is given as text, or as a list of steps.
    fn path_of(&self, path: &Value) -> Option<Path> {
        let path = match path {
            Value::String(name) if !name.is_empty() => self.path_named(&Path::default(), name),
            Value::Array(steps) if !steps.is_empty() => {
                let names: Vec<String> = steps.iter().map(json::plain_text).collect();
                Path::from_names(self.settings, names.iter().map(String::as_str))
            }
            _ => return None,
        };

        Some(path)
    }

    /// The field below `parent` that a key, a JSON Pointer or a path such as `rules[0].to` names.
    fn path_named(&self, parent: &Path, name: &str) -> Path {
        let section = parent.get(self.settings).unwrap_or(&Value::Null);
        if section.get(name).is_some() || !parent.is_root() {
            return parent.key(name);
        }
        if name.starts_with('/') {
            return Path::from_pointer(section, name);
        }

        let names = name.split(['.', '[', ']']).filter(|part| !part.is_empty());
        Path::from_names(section, names)
    }
}

/// The changes in one pair of values. Two sections are compared field by field.
fn pair(path: Path, old: Recorded, new: Recorded) -> Vec<FieldChange> {
    if let (Recorded::Value(before @ Value::Object(_)), Recorded::Value(after @ Value::Object(_))) =
        (&old, &new)
    {
        let mut changes = FieldChange::between(before, after);
        for change in &mut changes {
            change.path = path.join(&change.path);
        }
        return changes;
    }

    vec![FieldChange { path, old, new }]
}

/// An item that is added to a list or removed from it shifts the others, so its index does not name
/// one field. The change then counts as a change to the whole list, with no values.
fn widen_past_list(change: FieldChange) -> FieldChange {
    let adds_or_removes = change.old == Recorded::Added || change.new == Recorded::Unset;
    let shifts_items = match change.path.last_step() {
        Some(Step::Index(_)) => adds_or_removes,
        Some(Step::Key(key)) => key == "-",
        None => false,
    };

    match change.path.parent() {
        Some(list) if shifts_items => FieldChange::named(list),
        _ => change,
    }
}
