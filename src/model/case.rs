//! Attention cases: an agent has stopped, and waits for a person.

use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{
    approval::{ToolDecision, ToolRequest},
    draft::DraftKey,
    write::{ExtraFields, WriteTarget},
};
use crate::{error::Error, json};

/// The name in the outbox of [`ChosenAction::Decide`].
const DECIDE_STORED_NAME: &str = "decision";

/// One case, as it was when it was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub id: String,
    /// A short name for the screen, where a long id would leave no room for the title. The
    /// questions of one LangGraph thread are different cases with the same label.
    pub label: String,
    /// The id that the agent's events use for this case.
    pub event_case_id: String,
    /// A number or a string. A write sends it back with the same JSON type.
    pub version: Option<Value>,
    pub status: Option<String>,
    /// Whether the case belongs in the queue.
    pub is_open: bool,
    pub title: String,
    /// The agent's short code for why it has stopped. The queue shows it as the cause.
    pub reason_code: String,
    pub created: Option<Timestamp>,
    /// The instance of the agent that the case was read from.
    pub instance_id: String,
    /// What the operator may do with the case.
    pub actions: Vec<CaseAction>,
    /// Why none of those actions can be sent.
    pub obstacle: Option<Error>,
    pub has_source_file: bool,
    /// The tool calls that wait for a decision.
    pub tool_requests: Vec<ToolRequest>,
    pub detail: CaseDetail,
    /// How the agent wrote the case's fields. `None` if it sent none.
    pub fields_shape: Option<FieldsShape>,
    /// The case as one JSON object. `--json` prints it.
    pub raw: String,
    /// The same JSON with its fields as an object, if the agent sent them as a list of pairs.
    pub raw_with_named_fields: Option<String>,
}

/// How an agent writes the fields of a case, so that a correction can be written in the same way.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldsShape {
    /// The key under which the case has its fields, in the agent's spelling.
    pub key: String,
    /// Set if the fields are a list of pairs, and not an object.
    pub pairs: Option<json::PairKeys>,
}

/// What the detail pane shows of a case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseDetail {
    /// The list gave only a summary, so reading the case by itself will tell more.
    pub is_summary: bool,
    /// What the operator must know before acting. The prompt repeats it.
    pub warning: Option<String>,
    pub sections: Vec<Section>,
    /// Labelled values of lesser interest, shown last.
    pub facts: Vec<(String, String)>,
}

/// One part of a case's detail.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// Empty for a section that follows the case's title directly.
    pub title: String,
    pub body: SectionBody,
}

/// The content of a section, in a form that says how to draw it.
#[derive(Clone, Debug, PartialEq)]
pub enum SectionBody {
    Markdown(String),
    /// A JSON document, drawn as one row for each value.
    Fields(Arc<Value>),
    /// Labelled texts.
    Rows(Vec<(String, String)>),
}

impl Section {
    pub fn new(title: impl Into<String>, body: SectionBody) -> Self {
        Self {
            title: title.into(),
            body,
        }
    }
}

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

/// An action on one case that the operator has confirmed.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseWrite {
    pub instance_id: String,
    pub case_id: String,
    /// The version that the operator read.
    pub version: Value,
    pub action: ChosenAction,
    pub actor: String,
    pub reason: String,
    pub draft: Option<DraftKey>,
    /// Another console's claim on the case, which the operator has chosen to overrule.
    pub overruled_claim: Option<String>,
    /// How the agent wrote the fields of the case that the operator read.
    pub fields_shape: Option<FieldsShape>,
    pub extra_fields: ExtraFields,
}

/// The cases of one agent, oldest first.
#[derive(Clone, Debug, Default)]
pub struct CaseListing {
    pub cases: Vec<Arc<Case>>,
    /// Why there may be more cases than these.
    pub incomplete: Option<Error>,
    /// How many pages were read, which is how many requests another reading will take.
    pub page_count: u64,
}

/// The open cases that one id in an agent's events stands for. A LangGraph thread may have several.
#[derive(Clone, Debug)]
pub struct NamedCases {
    pub event_case_id: String,
    /// Empty if the cases are closed or gone.
    pub open_cases: Vec<Arc<Case>>,
}

impl CaseListing {
    /// Adds, replaces and removes cases, so that the listing has just these under their id.
    pub fn replace_named(&mut self, named: &NamedCases) {
        let is_named = |case: &Arc<Case>| case.event_case_id == named.event_case_id;
        let age_order = |case: &Arc<Case>| case.created.unwrap_or(Timestamp::MAX);

        // A case keeps its place among those of the same age.
        let old_position = self.cases.iter().position(is_named);
        self.cases.retain(|case| !is_named(case));

        let position = old_position.unwrap_or(self.cases.len());
        let open_cases = named.open_cases.iter().cloned();
        self.cases.splice(position..position, open_cases);
        self.cases.sort_by_key(age_order);
    }
}

impl Case {
    pub fn json(&self) -> Value {
        json::parse_keeping_digits(&self.raw).unwrap_or_default()
    }

    /// The JSON text that a filter searches.
    pub fn searched_json(&self) -> &str {
        self.raw_with_named_fields.as_ref().unwrap_or(&self.raw)
    }

    pub fn version_text(&self) -> String {
        self.version
            .as_ref()
            .map_or("?".to_owned(), json::plain_text)
    }

    pub fn target(&self) -> WriteTarget {
        WriteTarget::Case(self.id.clone())
    }

    pub fn action(&self, kind: ActionKind) -> Option<&CaseAction> {
        self.actions.iter().find(|action| action.kind == kind)
    }

    pub fn offers(&self, kind: ActionKind) -> bool {
        self.action(kind).is_some()
    }

    /// The case's word for an action, such as "retry" for resuming a run that has failed.
    pub fn verb_for(&self, kind: ActionKind) -> &'static str {
        self.action(kind).map_or(kind.verb(), |action| action.verb)
    }

    /// Whether the case offers the action, and for a selection also the kind of candidate.
    pub fn allows(&self, chosen: &ChosenAction) -> bool {
        if !self.offers(chosen.kind()) {
            return false;
        }

        match (chosen, self.selectable_kinds()) {
            (ChosenAction::Select { kind, .. }, Some(kinds)) => kinds.contains(kind),
            _ => true,
        }
    }

    /// The fields that may be corrected. Empty if there are none.
    pub fn correctable_fields(&self) -> Value {
        match self.action(ActionKind::Correct).map(|action| &action.input) {
            Some(ActionInput::Fields(fields)) => Value::clone(fields),
            _ => Value::Object(Map::new()),
        }
    }

    /// The candidates that may be selected.
    pub fn candidates(&self) -> &[Candidate] {
        match self.action(ActionKind::Select).map(|action| &action.input) {
            Some(ActionInput::Choice { candidates, .. }) => candidates,
            _ => &[],
        }
    }

    /// The candidate with this id. A candidate whose kind the agent does not say fits any kind.
    pub fn candidate(&self, kind: &str, id: &Value) -> Option<&Candidate> {
        self.candidates().iter().find(|candidate| {
            let fits_kind = candidate.kind.as_ref().is_none_or(|stated| stated == kind);
            candidate.id == *id && fits_kind
        })
    }

    /// The kinds of candidate that may be selected, or `None` if the agent does not say.
    pub fn selectable_kinds(&self) -> Option<&[String]> {
        match &self.action(ActionKind::Select)?.input {
            ActionInput::Choice { kinds, .. } => kinds.as_deref(),
            _ => None,
        }
    }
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

impl CaseWrite {
    /// A write against the version of the case that was read. `None` if the case has no version.
    pub fn against(case: &Case, action: ChosenAction, actor: &str, reason: &str) -> Option<Self> {
        Some(Self {
            instance_id: case.instance_id.clone(),
            case_id: case.id.clone(),
            version: case.version.clone()?,
            action,
            actor: actor.to_owned(),
            reason: reason.to_owned(),
            draft: None,
            overruled_claim: None,
            fields_shape: case.fields_shape.clone(),
            extra_fields: ExtraFields::new(),
        })
    }

    pub fn target(&self) -> WriteTarget {
        WriteTarget::Case(self.case_id.clone())
    }
}

/// How a run has ended. Some agents accept a write first, and act on it later in a run.
#[derive(Clone, Debug, PartialEq)]
pub enum RunOutcome {
    /// The run has ended well. The text says how, as a sentence.
    Succeeded(String),
    Failed(Error),
}
