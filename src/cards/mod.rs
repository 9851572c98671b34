//! What a model may put before the operator. A card changes nothing; these types are also how cards are stored.

pub mod openapi;
pub mod ops;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::ops::Op;
use crate::json::Change;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// Also the draft key of the write that applies it.
    pub id: String,
    #[serde(flatten)]
    pub body: CardBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CardBody {
    Patch(Box<CardPatch>),
    Question(Question),
    Plan(Plan),
    Validation(Validation),
    Table(Table),
    Action(Suggestion),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CardPatch {
    pub target: CardTarget,
    pub summary: String,
    pub ops: Vec<Op>,
    /// Ours, from the operations, and never the model's word.
    pub changes: Vec<Change>,
    pub cautions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "document", rename_all = "snake_case")]
pub enum CardTarget {
    Settings {
        agent: Bound,
        version: Option<Value>,
    },
    Case {
        agent: Bound,
        id: String,
        version: Option<Value>,
    },
    /// `affects` names the operations that change.
    Spec {
        path: std::path::PathBuf,
        digest: String,
        affects: Vec<String>,
    },
}

/// The agent that a card was made for. A name alone may point elsewhere by the time it is applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub name: String,
    pub address: String,
    pub instance_id: String,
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

/// Show a report of checks that you made. The operator is told that they are yours, not the console's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Validation {
    #[serde(default)]
    pub title: String,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub status: Grade,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Pass,
    Warning,
    Error,
}

/// Show rows of data as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Table {
    #[serde(default)]
    pub title: String,
    pub columns: Vec<String>,
    /// Each row has one cell for each column.
    #[schemars(with = "Vec<Vec<String>>")]
    pub rows: Vec<Vec<Value>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    pub agent: Bound,
    pub action: Opening,
    /// The case, for the actions that need one.
    pub subject: String,
    pub why: String,
}

/// What an action card opens. None of them sends anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Opening {
    ResolveCase,
    ResumeCase,
    OpenCase,
    OpenSettings,
    OpenEvents,
}

impl Suggestion {
    pub fn title(&self) -> String {
        let Self {
            agent: Bound { name, .. },
            subject,
            ..
        } = self;
        match self.action {
            Opening::ResolveCase => format!("Resolve {subject} on {name}"),
            Opening::ResumeCase => format!("Resume {subject} on {name}"),
            Opening::OpenCase => format!("Look at {subject} on {name}"),
            Opening::OpenSettings => format!("Look at the settings of {name}"),
            Opening::OpenEvents => "Look at the events".to_owned(),
        }
    }
}

impl CardTarget {
    /// The agent and the version that a card was made for, unless it is for a file.
    pub fn binding(&self) -> Option<(&Bound, &Option<Value>)> {
        match self {
            Self::Settings { agent, version } | Self::Case { agent, version, .. } => {
                Some((agent, version))
            }
            Self::Spec { .. } => None,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Settings { agent, .. } => format!("the settings of {}", agent.name),
            Self::Spec { path, .. } => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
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

    /// For a card that awaits a verdict: how the model is reminded of it.
    pub fn reminder(&self) -> Option<String> {
        match &self.body {
            CardBody::Patch(patch) => {
                Some(format!("\"{}\" for {}", patch.summary, patch.target.name()))
            }
            CardBody::Question(question) => Some(format!("\"{}\"", question.question)),
            CardBody::Action(suggestion) => Some(format!("\"{}\"", suggestion.title())),
            CardBody::Plan(_) | CardBody::Validation(_) | CardBody::Table(_) => None,
        }
    }
}
