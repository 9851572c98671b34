//! The kinds of write that an EACP agent takes, and the dialect's entries for each.

use super::{ACTOR_KEY, REASON_KEY, VERSION_KEY};
use crate::{
    config::{Dialect, dialect::Constants},
    model::{
        case::ActionKind,
        write::{StoredWrite, WriteTarget},
    },
};

/// A kind of write with a body of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteKind {
    Resolve,
    Resume,
    Select,
    Correction,
    Replacement,
    Settings,
    Command,
    Action,
    Binding,
}

impl WriteKind {
    /// Returns `None` for a write that no EACP agent takes.
    pub fn of(write: &StoredWrite) -> Option<Self> {
        match write.target {
            WriteTarget::Case(_) => {
                Self::of_case_action(ActionKind::of_stored_write(&write.action)?)
            }
            WriteTarget::Settings => Some(Self::Settings),
            WriteTarget::Command(_) => Some(Self::Command),
            WriteTarget::Record { .. } => Some(Self::Action),
            WriteTarget::ModelBinding => Some(Self::Binding),
            WriteTarget::Collaboration(_) | WriteTarget::Other(_) => None,
        }
    }

    pub fn of_case_action(action: ActionKind) -> Option<Self> {
        match action {
            ActionKind::Resolve => Some(Self::Resolve),
            ActionKind::Resume => Some(Self::Resume),
            ActionKind::Select => Some(Self::Select),
            ActionKind::Correct => Some(Self::Correction),
            ActionKind::Replace => Some(Self::Replacement),
            ActionKind::Answer | ActionKind::Approve | ActionKind::Reject => None,
        }
    }

    pub(super) fn constants(self, dialect: &Dialect) -> &Constants {
        let bodies = &dialect.bodies;

        match self {
            Self::Resolve => &bodies.resolve_constants,
            Self::Resume => &bodies.resume_constants,
            Self::Select => &bodies.select_constants,
            Self::Correction => &bodies.correction_constants,
            Self::Replacement => &bodies.replacement_constants,
            Self::Settings => &bodies.settings_constants,
            Self::Command => &bodies.command_constants,
            Self::Action => &bodies.action_constants,
            Self::Binding => &bodies.binding_constants,
        }
    }

    pub(super) fn constants_entry(self) -> &'static str {
        match self {
            Self::Resolve => "resolve_constants",
            Self::Resume => "resume_constants",
            Self::Select => "select_constants",
            Self::Correction => "correction_constants",
            Self::Replacement => "replacement_constants",
            Self::Settings => "settings_constants",
            Self::Command => "command_constants",
            Self::Action => "action_constants",
            Self::Binding => "binding_constants",
        }
    }

    /// The entry that names the key of the operator's values, if the write has any.
    pub(super) fn input_entry(self) -> Option<&'static str> {
        match self {
            Self::Correction => Some("correction_fields_key"),
            Self::Settings => Some("settings_values_key"),
            Self::Command => Some("command_parameters_key"),
            Self::Action => Some("action_input_key"),
            _ => None,
        }
    }

    /// The keys of the version, the actor and the reason, in the specification and in the dialect.
    pub(super) fn audit_keys(self, dialect: &Dialect) -> Vec<&str> {
        let specified = [VERSION_KEY, ACTOR_KEY, REASON_KEY];
        let actor_key = dialect.audit.actor_key.as_str();
        let reason_key = dialect.audit.reason_key.as_str();

        let in_dialect: &[&str] = match self {
            // The console sends none of the three with a binding.
            Self::Binding => return Vec::new(),
            Self::Settings => &[&dialect.settings.version_key, actor_key, reason_key],
            Self::Action => &[&dialect.actions.version_key, actor_key, reason_key],
            Self::Command => &[actor_key, reason_key],
            // For a case, the dialect cannot rename them.
            Self::Resolve | Self::Resume | Self::Select | Self::Correction | Self::Replacement => {
                &[]
            }
        };

        [specified.as_slice(), in_dialect].concat()
    }
}
