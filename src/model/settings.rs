//! An agent's settings, and a change to them.

use std::sync::Arc;

use serde_json::Value;

use super::{draft::DraftKey, write::ExtraFields};
use crate::{
    config::dialect::PatchStyle,
    form::{Form, Schema, patch::Patch},
};

/// The settings as they were read.
#[derive(Clone, Debug)]
pub struct LoadedSettings {
    /// Whose settings these are: the agent's instance, or the id of the profile.
    pub instance_id: String,
    /// The name of the profile, on an agent that has several sets of settings.
    pub profile_name: Option<String>,
    pub schema: Arc<Schema>,
    /// `None` if the agent keeps no version.
    pub version: Option<Value>,
    pub values: Value,
    /// How a change to these settings must be expressed.
    pub patch_style: PatchStyle,
    /// Set when the settings were read to check a save.
    pub receipt: SaveReceipt,
}

impl LoadedSettings {
    /// A form that holds these settings, with no edits.
    pub fn form(&self) -> Form {
        Form::new(self.schema.clone(), self.values.clone())
    }
}

/// What an agent's reply says about a save.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SaveReceipt {
    /// The version that the save created.
    pub version: Option<Value>,
    pub lost_update: Option<LostUpdate>,
}

/// Someone else's change that landed just before a save, and that the save replaced.
#[derive(Clone, Debug, PartialEq)]
pub struct LostUpdate {
    pub version: Value,
    /// The settings as that change left them. `None` if the agent's history could not be read.
    pub values: Option<Value>,
}

/// One of several sets of settings that a server keeps, such as a LangGraph assistant.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub id: String,
    pub name: String,
    pub description: String,
}

/// A change to the settings that the operator has confirmed.
#[derive(Clone, Debug)]
pub struct SettingsWrite {
    /// Whose settings change: the agent's instance, or the id of the profile.
    pub instance_id: String,
    /// The version that the operator read. `None` if the agent keeps no version.
    pub version: Option<Value>,
    /// The values that the operator read.
    pub before: Value,
    /// The values that the operator wants.
    pub intended: Value,
    /// What is sent: the difference between `before` and `intended`.
    pub patch: Patch,
    pub actor: String,
    pub reason: String,
    /// The draft that the write came from, if it came from one.
    pub draft: Option<DraftKey>,
    pub extra_fields: ExtraFields,
}

impl SettingsWrite {
    /// The action's name in the outbox and in draft keys.
    pub const ACTION: &str = "change";
}
