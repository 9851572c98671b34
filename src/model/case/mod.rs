//! Attention cases: an agent has stopped, and waits for a person.

mod action;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};

pub use self::action::{ActionInput, ActionKind, Candidate, CaseAction, ChosenAction};
use super::{
    approval::ToolRequest,
    draft::DraftKey,
    write::{ExtraFields, WriteTarget},
};
use crate::{error::Error, json};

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
