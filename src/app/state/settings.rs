//! An agent's settings with the operator's edits, and what a read or a save does to them.

use serde_json::Value;

use super::{drafts::Drafts, remote::Remote};
use crate::{
    app::message::PendingWrite,
    config::{Connection, Dialect, dialect::PatchStyle},
    form::{Form, secrets},
    json::Change,
    model::{
        draft::DraftKey,
        settings::{LoadedSettings, SaveReceipt, SettingsWrite},
        write::WriteTarget,
    },
    net,
    outbox::Outcome,
    workflows::{
        TargetState, WriteResult,
        settings::{SaveMismatch, rejected_fields},
    },
};

/// The settings as they were read, in a form that also holds the operator's edits.
pub struct OpenSettings {
    pub form: Form,
    pub version: Option<Value>,
    pub instance_id: String,
    pub profile_name: Option<String>,
    pub patch_style: PatchStyle,
    /// What other people changed while the form had unsaved edits. Secrets are masked.
    pub changes_by_others: Vec<Change>,
    /// The save that is being sent, to compare with what is read back.
    pub pending_save: Option<SettingsWrite>,
    /// What went wrong in the last save, if anything did.
    pub mismatch: Option<SaveMismatch>,
}

/// The key under which the edits to these settings, and the reason for saving them, are stored.
pub fn draft_key(connection: &Connection, instance_id: &str) -> DraftKey {
    DraftKey::write(
        &connection.address,
        instance_id,
        &WriteTarget::Settings,
        SettingsWrite::ACTION,
    )
}

impl OpenSettings {
    fn new(loaded: &LoadedSettings, stored_edits: &[String]) -> Self {
        let mut form = loaded.form();
        form.restore(stored_edits);

        Self {
            form,
            version: loaded.version.clone(),
            instance_id: loaded.instance_id.clone(),
            profile_name: loaded.profile_name.clone(),
            patch_style: loaded.patch_style,
            changes_by_others: Vec::new(),
            pending_save: None,
            mismatch: None,
        }
    }

    /// The settings as they were read, without the edits.
    pub fn as_loaded(&self) -> LoadedSettings {
        LoadedSettings {
            instance_id: self.instance_id.clone(),
            profile_name: self.profile_name.clone(),
            schema: self.form.schema().clone(),
            version: self.version.clone(),
            values: self.form.original().clone(),
            patch_style: self.patch_style,
            receipt: SaveReceipt::default(),
        }
    }

    /// Moves the operator's edits onto a newer read of the same settings.
    fn rebase(&mut self, newer: &LoadedSettings) {
        if self.form.has_edits() {
            let changes =
                secrets::masked_changes(&newer.schema, self.form.original(), &newer.values);
            self.changes_by_others.extend(changes);
        } else {
            self.changes_by_others.clear();
        }

        self.form.rebase(newer.schema.clone(), newer.values.clone());
        self.version.clone_from(&newer.version);
    }

    fn is_other_profile(&self, loaded: &LoadedSettings) -> bool {
        loaded.profile_name.is_some() && loaded.instance_id != self.instance_id
    }

    /// Whether the write came from this form. One of Eva's cards can write the settings too.
    fn is_source_of(&self, write: &PendingWrite) -> bool {
        let Some(save) = &self.pending_save else {
            return false;
        };
        let write_draft_key = write.draft.as_ref().map(|(key, _)| key);

        save.draft.as_ref() == write_draft_key
    }

    /// Applies the result of the pending save. Returns what went wrong, if the agent accepted the
    /// save and the settings are not as intended.
    fn finish_save(&mut self, result: &WriteResult, dialect: &Dialect) -> Option<SaveMismatch> {
        // A retry may still complete a write whose outcome is unknown, so that save stays pending.
        if matches!(result.outcome, Outcome::Unknown { .. }) {
            return None;
        }
        let save = self.pending_save.take()?;

        match &result.outcome {
            Outcome::Done(_) => {
                self.form.mark_saved(save.intended.clone());
                self.changes_by_others.clear();
                self.mismatch = settings_read_back(result).and_then(|saved| save.verify(saved));

                self.mismatch.clone()
            }
            Outcome::Refused(error) => {
                let complaints = match error.problem() {
                    Some(problem) => net::field_errors(&problem.body, dialect),
                    None => Vec::new(),
                };
                let findings = rejected_fields(&complaints, &self.form);
                self.form.set_save_findings(findings);

                None
            }
            _ => None,
        }
    }
}

impl Remote<OpenSettings> {
    /// Opens settings that have just been read. The operator's edits carry over: from the form if
    /// the same settings were open already, and otherwise from the stored draft.
    pub fn on_loaded(
        &mut self,
        loaded: &LoadedSettings,
        connection: &Connection,
        drafts: &mut Drafts,
    ) {
        self.error = None;

        if let Some(open) = &mut self.value
            && open.instance_id == loaded.instance_id
        {
            open.rebase(loaded);
            return;
        }

        let stored_edits = drafts.adopt_edits(&draft_key(connection, &loaded.instance_id));
        self.value = Some(OpenSettings::new(loaded, &stored_edits));
    }

    /// Applies the result of a write to the agent's settings. Returns what went wrong, if the write
    /// came from the form, was accepted, and did not leave the settings as intended.
    pub fn on_write_finished(
        &mut self,
        write: &PendingWrite,
        result: &WriteResult,
        connection: &Connection,
        drafts: &mut Drafts,
    ) -> Option<SaveMismatch> {
        let open = self.value.as_mut()?;
        if settings_read_back(result).is_some_and(|loaded| open.is_other_profile(loaded)) {
            return None;
        }

        let mismatch = if open.is_source_of(write) {
            open.finish_save(result, &connection.dialect)
        } else {
            None
        };

        match &result.target_state {
            Some(Ok(TargetState::Settings(loaded))) => self.on_loaded(loaded, connection, drafts),
            Some(Err(error)) => {
                self.error = Some(error.clone().context("the settings could not be read back"));
            }
            _ => {}
        }

        mismatch
    }
}

/// The settings as they were read after the write, if they were read.
fn settings_read_back(result: &WriteResult) -> Option<&LoadedSettings> {
    match &result.target_state {
        Some(Ok(TargetState::Settings(loaded))) => Some(loaded),
        _ => None,
    }
}
