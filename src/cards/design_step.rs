//! The action card of a design chat, which offers to open a part of the document or to move the
//! focus.

use serde::{Deserialize, Serialize};

use super::openapi::ApiOperation;

/// A step that the model suggests. Taking it only opens a dialog.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DesignStep {
    pub action: DesignAction,
    /// The model's reason for the suggestion.
    pub why: String,
}

/// What a [`DesignStep`] opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DesignAction {
    OpenOperation(ApiOperation),
    /// Holds the name of a component schema.
    OpenSchema(String),
    /// Asks the operator whether to move the focus to this operation.
    FocusOperation(ApiOperation),
    /// Asks the operator whether to clear the focus.
    ClearFocus,
}

impl DesignStep {
    pub fn title(&self) -> String {
        match &self.action {
            DesignAction::OpenOperation(operation) => format!("Look at {operation}"),
            DesignAction::OpenSchema(name) => format!("Look at the schema {name}"),
            DesignAction::FocusOperation(operation) => format!("Move the focus to {operation}"),
            DesignAction::ClearFocus => "Clear the focus".to_owned(),
        }
    }
}
