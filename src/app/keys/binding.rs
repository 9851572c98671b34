//! One row of the key table, and the builder that the table is written with.

use super::{Action, KeyContext};
use crate::widgets::Key;

/// The keys that trigger one action in one context.
#[derive(Clone, Copy)]
pub struct KeyBinding {
    pub context: KeyContext,
    /// The second half of the binding's name in `[keys]`. Configs rely on it, so it never changes.
    pub name: &'static str,
    /// Never empty. The footer and messages show the first.
    pub keys: &'static [Key],
    pub action: Action,
    /// What help, the palette and the manual say that the action does.
    pub label: &'static str,
    /// The action's word in the footer. Empty if the footer leaves the action out.
    pub hint: &'static str,
    /// The action leads to a write, so a read-only console refuses it.
    pub writes: bool,
    /// The action is newer than some operators' `[keys]`. If they have given its key to another
    /// action, it moves to a function key and does not cause an error.
    pub yields: bool,
}

/// Starts a row of the key table.
pub(super) const fn bind(
    context: KeyContext,
    name: &'static str,
    keys: &'static [Key],
    action: Action,
) -> KeyBinding {
    KeyBinding {
        context,
        name,
        keys,
        action,
        label: "",
        hint: "",
        writes: false,
        yields: false,
    }
}

// The builder. Each method sets the field of the same name.
impl KeyBinding {
    pub(super) const fn label(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    pub(super) const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub(super) const fn writes(self) -> Self {
        Self {
            writes: true,
            ..self
        }
    }

    pub(super) const fn yields(self) -> Self {
        Self {
            yields: true,
            ..self
        }
    }
}

impl KeyBinding {
    /// The binding's name in `[keys]`, such as `cases.resolve`.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.context.config_name(), self.name)
    }

    /// All of the binding's keys, such as `j, Down`.
    pub fn key_names(&self) -> String {
        let names: Vec<String> = self.keys.iter().map(Key::to_string).collect();

        names.join(", ")
    }
}
