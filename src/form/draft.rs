//! Storing a form's edits as a draft, and restoring them from one. A draft never holds a secret.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Form, secrets};
use crate::json::{self, Change, Path};

/// One entry of a draft, as it is stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DraftEntry {
    /// A changed value. `old` and `new` each hold one value, or none if the field is unset. An
    /// `Option` would not do, because it stores null and unset in the same way.
    Edit {
        path: Path,
        old: Vec<Value>,
        new: Vec<Value>,
    },
    /// Text that has not become a value. For a secret the text is empty, and the entry only records
    /// that something was typed.
    Unfinished { path: Path, text: String },
}

impl DraftEntry {
    /// The name that the entry is stored under.
    fn name(&self) -> String {
        match self {
            Self::Edit { path, .. } => path.pointer(),
            Self::Unfinished { path, .. } => format!("{} typed", path.pointer()),
        }
    }

    fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Form {
    /// The entries of the form's draft, each as a name and a text to store. `being_typed` is the
    /// field that is open for typing, if there is one, with its text so far.
    pub fn draft(&self, being_typed: Option<(&Path, &str)>) -> Vec<(String, String)> {
        let mut entries = Vec::new();

        for edit in self.edits_between(&self.masked_original, &self.masked_current) {
            if !self.sets_a_secret(&edit) {
                entries.push(self.edit_entry(edit));
            }
        }

        for path in &self.secret_paths {
            if self.has_new_secret_at(path) {
                entries.push(self.unfinished_entry(path, ""));
            }
        }

        for (path, text) in &self.unfinished {
            entries.push(self.unfinished_entry(path, text));
        }
        if let Some((path, text)) = being_typed {
            entries.push(self.unfinished_entry(path, text));
        }

        entries
            .iter()
            .map(|entry| (entry.name(), entry.to_json()))
            .collect()
    }

    /// Makes the edits of a stored draft again. An entry that cannot be parsed is skipped.
    pub fn restore(&mut self, stored_entries: &[String]) {
        let mut edits = Vec::new();

        for stored in stored_entries {
            match serde_json::from_str(stored) {
                Ok(DraftEntry::Edit {
                    path,
                    mut old,
                    mut new,
                }) => edits.push(Change {
                    path,
                    old: old.pop(),
                    new: new.pop(),
                }),
                Ok(DraftEntry::Unfinished { path, text }) => {
                    self.unfinished.insert(path, text);
                }
                Err(_) => {}
            }
        }

        // The draft's values are masked, so they must be compared with masked values.
        let base = self.masked_original.clone();
        self.reapply_edits(edits, &base);
    }

    /// Whether an edit between masked documents would restore nothing but a mask.
    fn sets_a_secret(&self, masked_edit: &Change) -> bool {
        let is_mask = masked_edit.new.as_ref().is_some_and(secrets::is_mask);

        is_mask && self.secret_paths.contains(&masked_edit.path)
    }

    /// In a list only a typed secret counts, because an item that has moved would look new.
    fn has_new_secret_at(&self, path: &Path) -> bool {
        let value = path.get(&self.current);
        let is_set = value.is_some_and(|value| value != "");
        let has_changed = value != path.get(&self.original);
        let was_typed = value.is_some_and(|value| self.holds_typed_secret(value));

        is_set && has_changed && (was_typed || !path.is_in_list())
    }

    fn holds_typed_secret(&self, value: &Value) -> bool {
        self.typed_secrets.contains(value)
            || json::children(value).any(|child| self.holds_typed_secret(child))
    }

    fn edit_entry(&self, edit: Change) -> DraftEntry {
        // If the edit clashes, its old value is from an earlier document, and is not masked yet.
        let old = edit.old.and_then(|old| self.mask_value(&edit.path, old));

        DraftEntry::Edit {
            path: edit.path,
            old: Vec::from_iter(old),
            new: Vec::from_iter(edit.new),
        }
    }

    /// Masks the secrets that `value` would hold if it were at `path`.
    fn mask_value(&self, path: &Path, value: Value) -> Option<Value> {
        if !self.may_hold_secret(path) {
            return Some(value);
        }

        let mut document = self.masked_original.clone();
        path.put(&mut document, Some(value));

        let masked_document = secrets::masked(&self.schema, &document);
        path.get(&masked_document).cloned()
    }

    fn unfinished_entry(&self, path: &Path, text: &str) -> DraftEntry {
        let safe_text = if self.may_hold_secret(path) { "" } else { text };

        DraftEntry::Unfinished {
            path: path.clone(),
            text: safe_text.to_owned(),
        }
    }
}
