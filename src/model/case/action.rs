//! The actions that a case offers, and the input that the operator gives for each.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::model::approval::{ToolDecision, ToolRequest};

/// The name in the outbox of [`ChosenAction::Decide`].
const DECIDE_STORED_NAME: &str = "decision";

/// An action that a case offers.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseAction {
    pub kind: ActionKind,
    /// The action's word in the footer, in the title of a batch, and on the status line.
    pub verb: &'static str,
    /// The start of the prompt's title. The case's label follows it.
    pub title: &'static str,
    pub input: ActionInput,
    /// A consequence that the prompt points out.
    pub caution: Option<&'static str>,
}

/// The kinds of action, each of which has one key and one command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ActionKind {
    Resolve,
    Resume,
    Select,
    Correct,
    Replace,
    Answer,
    Approve,
    Reject,
}

/// What the operator must give for an action, besides the reason.
#[derive(Clone, Debug, PartialEq)]
pub enum ActionInput {
    None,
    /// Free text, or any JSON value if `takes_json`.
    Text {
        takes_json: bool,
    },
    /// One of the candidates.
    Choice {
        candidates: Vec<Candidate>,
        /// The kinds of candidate that may be selected, or `None` if the agent does not say.
        kinds: Option<Vec<String>>,
    },
    /// New values for some of these fields.
    Fields(Arc<Value>),
    /// A value that fits this JSON Schema.
    Form {
        schema: Value,
    },
    /// One decision for each of these tool calls.
    Decisions(Vec<ToolRequest>),
    File,
}

/// One of the things among which an agent asks the operator to choose.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub kind: Option<String>,
    pub id: Value,
    pub label: String,
    pub score: String,
}

/// An action together with the input that the operator gave for it.
#[derive(Clone, Debug, PartialEq)]
pub enum ChosenAction {
    Resolve,
    Resume,
    Correct(Map<String, Value>),
    Select {
        kind: String,
        candidate: Value,
    },
    Replace {
        name: String,
        bytes: Bytes,
    },
    Answer(Value),
    /// Approves every tool call of the case.
    Approve,
    /// Rejects every tool call of the case. With no message, the agent is told the reason.
    Reject {
        message: Option<String>,
    },
    /// One decision for each tool call, in order.
    Decide(Vec<ToolDecision>),
}

impl CaseAction {
    /// The action under its usual name.
    pub fn new(kind: ActionKind, input: ActionInput) -> Self {
        Self {
            kind,
            verb: kind.verb(),
            title: kind.title(),
            input,
            caution: None,
        }
    }

    /// Gives the action the name that says what it does to this kind of case.
    pub fn named(self, verb: &'static str, title: &'static str) -> Self {
        Self {
            verb,
            title,
            ..self
        }
    }

    pub fn with_caution(self, caution: &'static str) -> Self {
        Self {
            caution: Some(caution),
            ..self
        }
    }
}

impl ActionKind {
    const ALL: [Self; 8] = [
        Self::Resolve,
        Self::Resume,
        Self::Select,
        Self::Correct,
        Self::Replace,
        Self::Answer,
        Self::Approve,
        Self::Reject,
    ];

    /// The kind of a write in the outbox, from the name that [`ChosenAction::name`] gave it.
    pub fn of_stored_write(action_name: &str) -> Option<Self> {
        if action_name == DECIDE_STORED_NAME {
            return Some(Self::Correct);
        }

        // The name of a selection goes on with the kind of candidate.
        Self::ALL
            .into_iter()
            .find(|kind| action_name.starts_with(kind.stored_name()))
    }

    /// The usual word for the action. A case may have another.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Resolve => "resolve",
            Self::Resume => "resume",
            Self::Select => "select",
            Self::Correct => "correct",
            Self::Replace => "replace",
            Self::Answer => "answer",
            Self::Approve => "approve",
            Self::Reject => "reject",
        }
    }

    /// The usual start of the prompt's title.
    pub fn title(self) -> &'static str {
        match self {
            Self::Resolve => "Resolve",
            Self::Resume => "Resume",
            Self::Select => "Select a candidate for",
            Self::Correct => "Correct",
            Self::Replace => "Replace the document of",
            Self::Answer => "Answer",
            Self::Approve => "Approve",
            Self::Reject => "Reject",
        }
    }

    /// The name under which drafts and writes of this kind are stored. If a name changed, the
    /// drafts that are stored under it could no longer be found.
    pub fn stored_name(self) -> &'static str {
        match self {
            Self::Resolve => "resolve",
            Self::Resume => "resume",
            Self::Select => "select-",
            Self::Correct => "corrections",
            Self::Replace => "replacement-document",
            Self::Answer => "answer",
            Self::Approve => "approval",
            Self::Reject => "rejection",
        }
    }

    /// The chosen action, for the kinds that take no input.
    pub fn without_input(self) -> Option<ChosenAction> {
        match self {
            Self::Resolve => Some(ChosenAction::Resolve),
            Self::Resume => Some(ChosenAction::Resume),
            Self::Approve => Some(ChosenAction::Approve),
            Self::Reject => Some(ChosenAction::Reject { message: None }),
            Self::Select | Self::Correct | Self::Replace | Self::Answer => None,
        }
    }
}

impl ChosenAction {
    /// The corrected fields as an object, if this is a correction.
    pub fn corrections(&self) -> Option<Value> {
        match self {
            Self::Correct(fields) => Some(fields.clone().into()),
            _ => None,
        }
    }

    pub fn kind(&self) -> ActionKind {
        match self {
            Self::Resolve => ActionKind::Resolve,
            Self::Resume => ActionKind::Resume,
            Self::Correct(_) | Self::Decide(_) => ActionKind::Correct,
            Self::Select { .. } => ActionKind::Select,
            Self::Replace { .. } => ActionKind::Replace,
            Self::Answer(_) => ActionKind::Answer,
            Self::Approve => ActionKind::Approve,
            Self::Reject { .. } => ActionKind::Reject,
        }
    }

    /// The action's name in the outbox.
    pub fn name(&self) -> String {
        match self {
            Self::Select { kind, .. } => format!("{}{kind}", ActionKind::Select.stored_name()),
            Self::Decide(_) => DECIDE_STORED_NAME.to_owned(),
            other => other.kind().stored_name().to_owned(),
        }
    }
}
