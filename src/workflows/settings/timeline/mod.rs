//! Works out the old and new values of each change in the history of an agent's settings.
//!
//! What an entry does not say itself is looked for in the entries before it.

mod entry;
mod field_change;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::Value;

use self::entry::Entry;
pub use self::field_change::{FieldChange, Recorded};
use crate::{
    config::Dialect,
    form::{Redactor, Schema, secrets},
    json::{self, Path},
    model::settings::LoadedSettings,
};

/// The entries of a history that have been read so far, in the agent's order.
pub struct Timeline {
    entries: Vec<Entry>,
    /// The present settings.
    settings: Value,
    schema: Arc<Schema>,
    redactor: Redactor,
    /// A profile's history always has whole documents. For any other, that must be worked out.
    is_of_profile: bool,
}

impl Timeline {
    pub fn new(loaded: &LoadedSettings) -> Self {
        Self {
            entries: Vec::new(),
            settings: loaded.values.clone(),
            schema: loaded.schema.clone(),
            redactor: Redactor::new(&loaded.schema),
            is_of_profile: loaded.profile_name.is_some(),
        }
    }

    /// Adds the next page. Its secrets must not have been masked.
    pub fn extend(&mut self, entries: &[Value], dialect: &Dialect) {
        for entry in entries {
            let entry = Entry::parse(entry, dialect, &self.settings);
            self.entries.push(entry);
        }
    }

    pub fn version_at(&self, index: usize) -> Option<&str> {
        self.entries.get(index)?.version.as_deref()
    }

    /// The entries of a version, oldest first. An agent may have one for each field.
    pub fn indices_of(&self, version: &str) -> Vec<usize> {
        let has_version = |index: &usize| self.version_at(*index) == Some(version);

        self.oldest_first().filter(has_version).collect()
    }

    /// The entries that came after this one, oldest first.
    pub fn indices_after(&self, index: usize) -> impl Iterator<Item = usize> {
        self.oldest_first()
            .skip_while(move |other| *other != index)
            .skip(1)
    }

    /// The entries that came before this one, newest first.
    pub fn indices_before(&self, index: usize) -> impl Iterator<Item = usize> {
        self.oldest_first()
            .rev()
            .skip_while(move |other| *other != index)
            .skip(1)
    }

    fn oldest_first(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let count = self.entries.len();
        let is_newest_first = self.is_newest_first();

        (0..count).map(move |step| {
            if is_newest_first {
                count - 1 - step
            } else {
                step
            }
        })
    }

    /// Most agents list the newest change first. The versions or the times show one that does not.
    pub fn is_newest_first(&self) -> bool {
        let (Some(first), Some(last)) = (self.entries.first(), self.entries.last()) else {
            return true;
        };

        let number = |entry: &Entry| entry.version.as_ref()?.parse::<u64>().ok();
        if let (Some(first), Some(last)) = (number(first), number(last)) {
            return first >= last;
        }

        match (first.time, last.time) {
            (Some(first), Some(last)) => first >= last,
            _ => true,
        }
    }
}

// What an entry changed.
impl Timeline {
    /// The fields that an entry changed, which may hold secrets. `None` if the agent does not even
    /// name them.
    pub fn changes_at(&self, index: usize) -> Option<Vec<FieldChange>> {
        let entry = self.entries.get(index)?;

        if let Some((before, after)) = self.snapshots_around(index) {
            return Some(self.compare_snapshots(entry, before, after));
        }

        let mut changes = stated_changes(entry)?;
        for change in &mut changes {
            if matches!(change.old, Recorded::NotGiven | Recorded::Added) {
                change.old = match self.value_before(index, &change.path) {
                    Recorded::NotGiven if change.old == Recorded::Added => Recorded::Unset,
                    earlier => earlier,
                };
            }
        }

        // Two masks look alike, and may stand for different secrets.
        changes.retain(|change| {
            let is_masked = change.new.value().is_some_and(secrets::is_mask);
            change.old != change.new || !change.has_values() || is_masked
        });
        Some(changes)
    }

    /// The whole settings before and after an entry, if the history has both.
    fn snapshots_around(&self, index: usize) -> Option<(&Value, &Value)> {
        let previous = self.indices_before(index).next()?;
        let before = self.entries.get(previous)?.values.as_ref()?;
        let after = self.entries.get(index)?.values.as_ref()?;

        // Two patches may each have most of the fields, but they do not repeat a value.
        let repeats_a_value = field_paths(after)
            .iter()
            .any(|path| path.get(before) == path.get(after));
        let are_whole =
            repeats_a_value && self.has_most_fields(before) && self.has_most_fields(after);

        (self.is_of_profile || are_whole).then_some((before, after))
    }

    fn has_most_fields(&self, document: &Value) -> bool {
        let paths = field_paths(&self.settings);
        let present = paths.iter().filter(|path| path.get(document).is_some());

        present.count() * 2 > paths.len()
    }

    fn compare_snapshots(&self, entry: &Entry, before: &Value, after: &Value) -> Vec<FieldChange> {
        let mut changes = FieldChange::between(before, after);
        if self.is_of_profile {
            return changes;
        }

        // A secret that has changed looks the same in both documents, or is in neither.
        for listed in entry.listed.iter().flatten() {
            let has_shown_change = changes
                .iter()
                .any(|change| change.path.overlaps(&listed.path));
            if has_shown_change {
                continue;
            }

            match listed.path.get(after) {
                Some(value) => changes.extend(masked_fields(&listed.path, value)),
                None if self.is_named_like_secret(&listed.path) => changes.push(listed.clone()),
                None => {}
            }
        }

        changes
    }

    /// The value that the nearest earlier entry gives the field. The search ends at an entry that
    /// may have changed the field without saying to what.
    fn value_before(&self, index: usize, path: &Path) -> Recorded {
        for earlier in self.indices_before(index) {
            let Some(entry) = self.entries.get(earlier) else {
                break;
            };
            if let Some(value) = entry.values.as_ref().and_then(|values| path.get(values)) {
                return Recorded::Value(value.clone());
            }
            if self.snapshots_around(earlier).is_some() {
                return Recorded::Unset;
            }

            let Some(changes) = stated_changes(entry) else {
                break;
            };
            if let Some(change) = changes.iter().rfind(|change| change.path.overlaps(path)) {
                return value_left_at(path, change);
            }
        }

        Recorded::NotGiven
    }
}

// Secrets.
impl Timeline {
    /// The fields that an entry changed, in a form that is safe to show.
    pub fn masked_changes_at(&self, index: usize) -> Option<Vec<FieldChange>> {
        let mut changes = self.changes_at(index)?;

        for change in &mut changes {
            for side in [&mut change.old, &mut change.new] {
                if let Recorded::Value(value) = side {
                    *value = self.masked(&change.path, value);
                }
            }
        }

        Some(changes)
    }

    /// The schema cannot tell about a path that the agent spells in its own way, so names count too.
    fn masked(&self, path: &Path, value: &Value) -> Value {
        let mut document = self.settings.clone();
        path.put(&mut document, Some(value.clone()));
        let document = secrets::masked(&self.schema, &document);

        match path.get(&document) {
            Some(masked) if !self.is_named_like_secret(path) => {
                let mut masked = masked.clone();
                self.redactor.redact(&mut masked);
                masked
            }
            _ => secrets::MASK.into(),
        }
    }

    pub fn is_named_like_secret(&self, path: &Path) -> bool {
        self.redactor.mentions_secret(&path.to_string())
    }
}

/// The changes that an entry states by itself, without the entries before it.
fn stated_changes(entry: &Entry) -> Option<Vec<FieldChange>> {
    let Some(values) = &entry.values else {
        return entry.listed.clone();
    };
    let Some(listed) = &entry.listed else {
        return Some(fields_set_to(&Path::default(), values));
    };

    let mut changes = Vec::new();
    for change in listed {
        match change.path.get(values) {
            Some(value) if !change.has_values() => {
                changes.extend(fields_set_to(&change.path, value));
            }
            _ => changes.push(change.clone()),
        }
    }

    Some(changes)
}

/// A change for each field of `value`, which is at `path`. The old values are not given.
fn fields_set_to(path: &Path, value: &Value) -> Vec<FieldChange> {
    let change_at = |inner: Path| FieldChange {
        path: path.join(&inner),
        old: Recorded::NotGiven,
        new: Recorded::of(inner.get(value)),
    };

    field_paths(value).into_iter().map(change_at).collect()
}

/// A change for each mask in `value`, which is at `path`.
fn masked_fields(path: &Path, value: &Value) -> Vec<FieldChange> {
    json::leaves(value)
        .into_iter()
        .filter(|(_, leaf)| secrets::is_mask(leaf))
        .map(|(inner, mask)| FieldChange {
            path: path.join(&inner),
            old: Recorded::Value(mask.clone()),
            new: Recorded::Value(mask.clone()),
        })
        .collect()
}

/// What a change to the field, or to a section or a list around it, left in the field.
fn value_left_at(path: &Path, change: &FieldChange) -> Recorded {
    let Some(inner_steps) = path.steps().strip_prefix(change.path.steps()) else {
        return Recorded::NotGiven;
    };

    match &change.new {
        Recorded::Value(value) => Recorded::of(Path(inner_steps.to_vec()).get(value)),
        other => other.clone(),
    }
}

/// The path of each value that is not a section. A list is one value, as it is in a merge patch.
pub fn field_paths(document: &Value) -> Vec<Path> {
    let Value::Object(fields) = document else {
        return vec![Path::default()];
    };

    let mut paths = Vec::new();
    for (key, value) in fields {
        let field = Path::default().key(key);
        paths.extend(field_paths(value).iter().map(|inner| field.join(inner)));
    }

    paths
}
