//! What one change did to one field, as far as the agent's history tells.

use std::fmt;

use serde_json::Value;

use crate::json::{self, Path};

/// A field's value on one side of a change.
#[derive(Clone, Debug, PartialEq)]
pub enum Recorded {
    Value(Value),
    Unset,
    /// A JSON Patch added the field. It was unset, unless an earlier entry gives it a value.
    Added,
    /// The history does not tell.
    NotGiven,
}

impl Recorded {
    /// A field that a whole document lacks is unset.
    pub(super) fn of(value: Option<&Value>) -> Self {
        value.cloned().map_or(Self::Unset, Self::Value)
    }

    /// Reads what [`json::exact_text`] writes. Other text could be a summary, so it gives no value.
    pub(super) fn from_text(text: &str) -> Self {
        if text == json::exact_text(None) {
            return Self::Unset;
        }

        json::parse(text).map_or(Self::NotGiven, Self::Value)
    }

    pub fn is_given(&self) -> bool {
        *self != Self::NotGiven
    }

    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }
}

impl fmt::Display for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_given() {
            f.write_str(&json::exact_text(self.value()))
        } else {
            f.write_str("(not given)")
        }
    }
}

/// One field of a change in the history.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldChange {
    pub path: Path,
    pub old: Recorded,
    pub new: Recorded,
}

impl FieldChange {
    /// A change of which only the field is known.
    pub(super) fn named(path: Path) -> Self {
        Self {
            path,
            old: Recorded::NotGiven,
            new: Recorded::NotGiven,
        }
    }

    /// The differences between two whole documents.
    pub(super) fn between(before: &Value, after: &Value) -> Vec<Self> {
        let changes = json::changes_by_item(before, after).into_iter();

        changes
            .map(|change| Self {
                old: Recorded::of(change.old.as_ref()),
                new: Recorded::of(change.new.as_ref()),
                path: change.path,
            })
            .collect()
    }

    pub fn has_values(&self) -> bool {
        self.old.is_given() || self.new.is_given()
    }
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_values() {
            write!(f, "{}: {} → {}", self.path, self.old, self.new)
        } else {
            write!(f, "{} (the agent gives no values)", self.path)
        }
    }
}
