//! Cards: the proposals, questions and tables that a model can show to the operator in a chat.
//!
//! A card changes nothing until the operator applies it. Cards are stored in the form that these
//! types serialize to, so their field names must stay as they are.
//!
//! A type that derives `JsonSchema` is also the input of a tool. Its doc comments are sent to the
//! model as that tool's description, which is why some of them address the model.

mod case_actions;
pub mod design_step;
pub mod openapi;
pub mod ops;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::case_actions::{CaseActions, ProposedAction, ProposedCase};
use self::{design_step::DesignStep, ops::Op};
use crate::json::Change;

/// One card in a chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The id is also the draft key of the write that applies the card.
    pub id: String,
    #[serde(flatten)]
    pub body: CardBody,
}

/// What a card shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CardBody {
    Patch(Box<CardPatch>),
    CaseActions(Box<CaseActions>),
    Reply(DraftedReply),
    Question(Question),
    Plan(Plan),
    Validation(Validation),
    Table(TableCard),
    Action(Suggestion),
    DesignAction(DesignStep),
}

/// A proposed change to an agent's settings, to a case or to an OpenAPI file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CardPatch {
    pub target: CardTarget,
    /// The model's description of the change.
    pub summary: String,
    pub ops: Vec<Op>,
    /// What `ops` would change. The console works this out, and never takes it from the model.
    pub changes: Vec<Change>,
    /// Warnings to show with the change.
    pub cautions: Vec<String>,
}

/// The document that a patch changes, and its version at the time the card was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "document", rename_all = "snake_case")]
pub enum CardTarget {
    Settings {
        agent: CardAgent,
        version: Option<Value>,
    },
    Case {
        agent: CardAgent,
        id: String,
        version: Option<Value>,
    },
    /// An OpenAPI file.
    Spec {
        path: PathBuf,
        /// The SHA-256 of the file's bytes.
        digest: String,
        /// The API operations that the patch changes, each as `METHOD /path`.
        affects: Vec<String>,
        /// The component schemas that the patch changes, or that those operations use.
        #[serde(default)]
        resources: Vec<String>,
    },
}

/// The agent that a card was made for. The name alone is not enough: by the time the card is
/// applied, the config may give that name to another agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CardAgent {
    pub name: String,
    pub address: String,
    pub instance_id: String,
}

/// A reply to a thread of the hall. The card only fills the operator's field with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftedReply {
    /// The hall's address.
    pub address: String,
    /// The operator's account at that hall.
    pub account_id: String,
    pub thread_id: String,
    pub text: String,
}

/// Ask the operator one question with options, when you need a decision. It ends your turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub question: String,
    #[schemars(length(min = 2, max = 9))]
    pub options: Vec<String>,
}

/// Show the steps that you intend, before the first change of a broad request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    #[serde(default)]
    pub title: String,
    pub steps: Vec<String>,
}

/// Show a report of checks that you made. The operator is told that they are yours, not the
/// console's. When an OpenAPI document is open, the console also checks the whole document, adds its
/// own results to the card and tells them to you. Give no checks to show only those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub checks: Vec<ValidationCheck>,
    /// The console works these out, and never takes them from the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub console_checks: Vec<ValidationCheck>,
}

/// One line of a [`Validation`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
// The empty description keeps the doc comment out of the tool schemas.
#[schemars(description = "")]
pub struct ValidationCheck {
    pub status: CheckStatus,
    pub message: String,
}

/// How a [`ValidationCheck`] turned out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
// The empty description keeps the doc comment out of the tool schemas.
#[schemars(description = "")]
pub enum CheckStatus {
    Pass,
    Warning,
    Error,
}

/// Show rows of data as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TableCard {
    #[serde(default)]
    pub title: String,
    pub columns: Vec<String>,
    /// Each row has one cell for each column.
    #[schemars(with = "Vec<Vec<String>>")]
    pub rows: Vec<Vec<Value>>,
}

/// An action card, which offers to open a screen or a dialog of the console.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    pub agent: CardAgent,
    pub action: SuggestedAction,
    /// The id of the case, for the actions that need one.
    pub subject: String,
    /// The model's reason for the suggestion.
    pub why: String,
}

/// What an action card opens. None of them sends anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SuggestedAction {
    ResolveCase,
    ResumeCase,
    OpenCase,
    OpenSettings,
    OpenEvents,
}

impl Suggestion {
    pub fn title(&self) -> String {
        let agent = &self.agent.name;
        let case = &self.subject;

        match self.action {
            SuggestedAction::ResolveCase => format!("Resolve {case} on {agent}"),
            SuggestedAction::ResumeCase => format!("Resume {case} on {agent}"),
            SuggestedAction::OpenCase => format!("Look at {case} on {agent}"),
            SuggestedAction::OpenSettings => format!("Look at the settings of {agent}"),
            SuggestedAction::OpenEvents => "Look at the events".to_owned(),
        }
    }
}

impl CardTarget {
    /// The agent and the version that the card was made for. `None` if the card is for a file.
    pub fn agent_and_version(&self) -> Option<(&CardAgent, &Option<Value>)> {
        match self {
            Self::Settings { agent, version } | Self::Case { agent, version, .. } => {
                Some((agent, version))
            }
            Self::Spec { .. } => None,
        }
    }

    /// The target in words that fit into a sentence.
    pub fn name(&self) -> String {
        match self {
            Self::Settings { agent, .. } => format!("the settings of {}", agent.name),
            Self::Spec { path, .. } => {
                let file_name = path.file_name().unwrap_or_default();
                file_name.to_string_lossy().into_owned()
            }
            Self::Case { agent, id, .. } => format!("case {id} of {}", agent.name),
        }
    }
}

impl Card {
    pub fn new(body: CardBody) -> Self {
        Self {
            id: format!("card {}", uuid::Uuid::new_v4()),
            body,
        }
    }

    /// Whether the card waits for the operator, as opposed to only showing something.
    pub fn needs_decision(&self) -> bool {
        self.decision_title().is_some()
    }

    /// The title by which the model is reminded of this card when it is told the operator's
    /// decision. `None` for a card that only shows something, and so needs no decision.
    pub fn decision_title(&self) -> Option<String> {
        match &self.body {
            CardBody::Patch(patch) => {
                Some(format!("\"{}\" for {}", patch.summary, patch.target.name()))
            }
            CardBody::CaseActions(actions) => Some(format!("\"{}\"", actions.title())),
            CardBody::Reply(reply) => Some(format!("\"Reply to {}\"", reply.thread_id)),
            CardBody::Question(question) => Some(format!("\"{}\"", question.question)),
            CardBody::Action(suggestion) => Some(format!("\"{}\"", suggestion.title())),
            CardBody::DesignAction(step) => Some(format!("\"{}\"", step.title())),
            CardBody::Plan(_) | CardBody::Validation(_) | CardBody::Table(_) => None,
        }
    }
}
