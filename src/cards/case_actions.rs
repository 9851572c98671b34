//! The card that proposes one action for many cases.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::CardAgent;
use crate::{json, model::case::ActionKind, text};

/// One action for several cases of one agent, each of which the console has checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseActions {
    pub agent: CardAgent,
    pub action: ProposedAction,
    pub cases: Vec<ProposedCase>,
    /// The model's reason. It is sent only if the operator recalls it in the prompt.
    pub reason: String,
    /// Warnings to show with the action.
    pub cautions: Vec<String>,
}

/// What is to be done with each case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum ProposedAction {
    Resolve,
    Resume,
    Approve,
    Reject,
    Select {
        kind: String,
        candidate: Value,
    },
    /// New values for a case's fields, or for the arguments of its tool call.
    Correct {
        fields: Map<String, Value>,
    },
}

/// A case as it was when the card was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProposedCase {
    pub id: String,
    pub label: String,
    pub title: String,
    /// The action is sent against this version, and no other.
    pub version: Value,
    /// What a selection or a correction does to this case. The console works this out.
    pub effect: String,
}

impl CaseActions {
    /// For example "Resume 15 cases on mail".
    pub fn title(&self) -> String {
        let cases = text::count(self.cases.len(), "case");
        let action = match &self.action {
            ProposedAction::Select { kind, candidate } => {
                format!("Select {kind} {} for", json::plain_text(candidate))
            }
            other => other.kind().title().to_owned(),
        };

        format!("{action} {cases} on {}", self.agent.name)
    }
}

impl ProposedAction {
    pub fn kind(&self) -> ActionKind {
        match self {
            Self::Resolve => ActionKind::Resolve,
            Self::Resume => ActionKind::Resume,
            Self::Approve => ActionKind::Approve,
            Self::Reject => ActionKind::Reject,
            Self::Select { .. } => ActionKind::Select,
            Self::Correct { .. } => ActionKind::Correct,
        }
    }
}
