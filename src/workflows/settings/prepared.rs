//! A change that one agent's schema has accepted, and edits that are carried to other agents.

use serde_json::Value;

use super::timeline::field_paths;
use crate::{
    error::{Error, Result},
    form::{Finding, Form, Widget, patch::Patch, secrets},
    json::{Change, Path},
    model::{
        settings::{LoadedSettings, SettingsWrite},
        write::ExtraFields,
    },
};

/// A valid change to one agent's settings, which lacks only the operator's reason.
#[derive(Clone, Debug)]
pub struct PreparedChange {
    /// The settings that the change was made against.
    pub base: LoadedSettings,
    pub patch: Patch,
    intended: Value,
}

impl PreparedChange {
    /// The edits in `form`, which was made from `base`. `None` if they change nothing.
    pub fn of(form: &Form, base: &LoadedSettings) -> Result<Option<Self>> {
        let patch = form.patch(base.patch_style).map_err(invalid_form)?;

        Ok(patch.map(|patch| Self {
            base: base.clone(),
            intended: form.current().clone(),
            patch,
        }))
    }

    /// What the schema could not check, and what the patch may do besides the edits.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.base.schema.caveat.iter().chain(&self.patch.cautions)
    }

    pub fn write(&self, actor: &str, reason: &str) -> SettingsWrite {
        SettingsWrite {
            instance_id: self.base.instance_id.clone(),
            version: self.base.version.clone(),
            before: self.base.values.clone(),
            intended: self.intended.clone(),
            patch: self.patch.clone(),
            actor: actor.to_owned(),
            reason: reason.to_owned(),
            draft: None,
            extra_fields: ExtraFields::new(),
        }
    }
}

fn invalid_form(findings: Vec<Finding>) -> Error {
    let messages: Vec<String> = findings.iter().map(ToString::to_string).collect();

    Error::failed(messages.join("; "))
}

/// Values for some fields, to be given to any number of agents.
#[derive(Clone, Default)]
pub struct SharedEdits {
    /// `None` removes the field.
    values: Vec<(Path, Option<Value>)>,
    /// The secrets among the values, all of which the operator has typed.
    secret_paths: Vec<Path>,
}

impl SharedEdits {
    /// One field that holds no secret.
    pub fn of_field(path: Path, value: Option<Value>) -> Self {
        Self {
            values: vec![(path, value)],
            secret_paths: Vec::new(),
        }
    }

    /// The edits of a form that can be saved. Such a form sends no secret that was not typed.
    pub fn of_form(form: &Form) -> Self {
        let mut edits = Self::default();

        for change in form.changes() {
            edits.add(change);
        }
        for path in secrets::paths(form.schema(), form.current()) {
            if edits.paths().any(|edited| edited.overlaps(&path)) {
                edits.secret_paths.push(path);
            }
        }

        edits
    }

    /// A new section is added field by field, so that it does not replace another agent's section.
    fn add(&mut self, change: Change) {
        let Some(new) = change.new else {
            self.values.push((change.path, None));
            return;
        };

        for inner in field_paths(&new) {
            let value = inner.get(&new).cloned();
            self.values.push((change.path.join(&inner), value));
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.values.iter().map(|(path, _)| path)
    }

    /// Makes the edits in these settings. `None` if they have the values already.
    pub fn prepare_for(&self, settings: &LoadedSettings) -> Result<Option<PreparedChange>> {
        let mut form = settings.form();

        // A tag decides which fields its section has, so it is set before them.
        let mut ordered: Vec<_> = self.values.iter().collect();
        ordered.sort_by_key(|(path, _)| !form.is_tag(path));

        for (path, value) in ordered {
            match value {
                Some(value) => assign(path, value, &mut form)?,
                None => form.set(path, None),
            }
        }

        // An agent that does not treat a secret as one would show it, and the outbox would store it.
        let is_exposed = |path: &&Path| !form.row_at(path).secret;
        if let Some(path) = self.secret_paths.iter().find(is_exposed) {
            let message = format!("it does not treat {path} as a secret");
            return Err(Error::failed(message));
        }

        PreparedChange::of(&form, settings)
    }
}

fn assign(path: &Path, value: &Value, form: &mut Form) -> Result<()> {
    let is_known =
        path.get(form.current()).is_some() || form.allows_path(path) || form.is_tag(path);
    if !is_known {
        return Err(Error::failed(format!("it has no field {path}")));
    }

    form.assign(&form.row_at(path), &Widget::Json, &value.to_string())
        .map_err(|message| Error::failed(message).context(path))
}
