//! Checks that a save which the agent accepted did what the operator intended.

use serde_json::Value;

use crate::{
    form::secrets,
    json::{self, Change, PathIndex},
    model::settings::{LoadedSettings, LostUpdate, SettingsWrite},
};

/// A save that did not do what was intended, or that replaced someone else's change.
#[derive(Clone, Debug)]
pub struct SaveMismatch {
    /// Each change leads from the expected value to the value that was read back. The expected
    /// value is the operator's, or the other person's if their change was replaced. Secrets are
    /// masked.
    pub differences: Vec<Change>,
    /// The changes that would undo the damage. Secrets are masked.
    pub repairs: Vec<Change>,
    /// The version of someone else's change, if the save replaced one.
    pub replaced_version: Option<Value>,
}

impl SaveMismatch {
    /// The names of the fields that differ, separated by commas.
    pub fn field_names(&self) -> String {
        let paths = self.differences.iter().map(|change| &change.path);
        let names: Vec<String> = paths.map(ToString::to_string).collect();

        names.join(", ")
    }

    /// What went wrong, to follow "saved, but".
    pub fn describe(&self) -> String {
        self.describe_lost_update().unwrap_or_else(|| {
            format!(
                "these fields are not what you meant: {}",
                self.field_names()
            )
        })
    }

    /// Says that the save replaced someone else's change, if it did.
    pub fn describe_lost_update(&self) -> Option<String> {
        let version = json::plain_text(self.replaced_version.as_ref()?);
        let consequence = if self.differences.is_empty() {
            "the history shows what they changed".to_owned()
        } else {
            format!("their change to {} is lost", self.field_names())
        };

        Some(format!(
            "the save replaced version {version}, which someone else had saved a moment before; \
             {consequence}"
        ))
    }
}

impl SettingsWrite {
    /// Compares the settings that were read back with what this write intended. Returns `None` if
    /// all is well.
    pub fn verify(&self, saved: &LoadedSettings) -> Option<SaveMismatch> {
        if let Some(lost_update) = &saved.receipt.lost_update
            && let Some(mismatch) = self.compare_with_lost_update(lost_update, saved)
        {
            return Some(mismatch);
        }

        self.compare_with_intended(saved)
    }

    fn compare_with_intended(&self, saved: &LoadedSettings) -> Option<SaveMismatch> {
        // A secret cannot be read back. But if neither the version nor any value has changed, the
        // agent stored nothing, and so every intended change counts as failed, secrets included.
        let has_same_version = saved.version.is_some() && saved.version == self.version;
        let mut differences = if has_same_version && saved.values == self.before {
            secrets::masked_changes(&saved.schema, &self.intended, &saved.values)
        } else {
            saved.form().mismatches(&self.intended, &self.before)
        };
        let mut repairs = secrets::masked_changes(&saved.schema, &saved.values, &self.before);

        // If someone has saved since this write, the fields that it did not touch are their work.
        let created_version = &saved.receipt.version;
        let has_later_save = created_version.is_some() && *created_version != saved.version;
        if has_later_save {
            let written_paths = PathIndex::new(&self.patch.paths);
            differences.retain(|change| written_paths.overlaps(&change.path));
            repairs.retain(|change| written_paths.overlaps(&change.path));
        }

        if differences.is_empty() {
            return None;
        }
        Some(SaveMismatch {
            differences,
            repairs,
            replaced_version: None,
        })
    }

    /// What the save undid of the other person's change. `None` if that change is intact.
    fn compare_with_lost_update(
        &self,
        lost_update: &LostUpdate,
        saved: &LoadedSettings,
    ) -> Option<SaveMismatch> {
        let replaced_version = Some(lost_update.version.clone());
        let Some(their_values) = &lost_update.values else {
            return Some(SaveMismatch {
                differences: Vec::new(),
                repairs: Vec::new(),
                replaced_version,
            });
        };

        let their_changes = json::changes_by_item(&self.before, their_values);
        let their_paths = PathIndex::new(their_changes.iter().map(|change| &change.path));
        let was_changed_by_them = |change: &Change| their_paths.overlaps(&change.path);

        let mut differences = secrets::masked_changes(&saved.schema, their_values, &saved.values);
        differences.retain(was_changed_by_them);

        let mut repairs = secrets::masked_changes(&saved.schema, &saved.values, their_values);
        repairs.retain(was_changed_by_them);

        if differences.is_empty() {
            return None;
        }
        Some(SaveMismatch {
            differences,
            repairs,
            replaced_version,
        })
    }
}
