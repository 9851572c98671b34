//! The interface of a chat back end, and the data that passes through it.
//!
//! There are two back ends: Eva's kernel, and an OpenAI-compatible gateway. The interface names no
//! HTTP method and no event stream, so that a kernel with another transport can implement it too.

mod gateway;
mod kernel;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::{gateway::Gateway, kernel::Kernel};
pub use crate::config::Effort;
use crate::{
    config::{Config, EvaConfig},
    error::{Error, ErrorKind, Result},
    net::Http,
};

/// The timeout that the console declares for each of its tools. It is short because the console
/// never runs a call that it first sees after a reconnection, and the kernel then waits this long.
pub const TOOL_TIMEOUT_SECONDS: u64 = 30;

/// How deeply a tool call's input may be nested. A stored turn adds a few levels around the input,
/// and must still be shallow enough for the JSON parser.
pub const INPUT_DEPTH_LIMIT: usize = 48;

/// A service that the operator can chat with.
#[async_trait]
pub trait ChatBackend: Send + Sync {
    fn http(&self) -> &Http;

    /// Makes a read request, to check that the token is not refused. Returns a few words that
    /// describe the service.
    async fn probe(&self) -> Result<String>;

    /// Whether a successful probe shows that the token is accepted.
    async fn probe_needs_token(&self) -> bool {
        true
    }

    /// Whether the back end keeps its own copy of each chat. The console can neither change nor
    /// delete that copy.
    fn keeps_chats(&self) -> bool;

    /// The models that a turn may name. Fails if the back end chooses the model itself.
    async fn models(&self) -> Result<Vec<String>> {
        Err(no_choice_of_model())
    }

    /// Creates a chat, and returns its id.
    async fn create_chat(&self, title: &str) -> Result<String>;

    /// Lists the chats. Returns `None` if the back end keeps no list of them.
    async fn chats(&self) -> Result<Option<Vec<Chat>>> {
        Ok(None)
    }

    /// Reads a chat's turns, oldest first. Returns `None` if the back end has no history of it.
    async fn history(&self, _chat_id: &str) -> Result<Option<Vec<Exchange>>> {
        Ok(None)
    }

    /// Asks one question, with no history and no tools.
    async fn ask_side_question(&self, question: &SideQuestion<'_>) -> Result<String>;

    /// Sends the turn once, and follows it to its end. An error means that the back end did not
    /// accept the message, so the operator can safely send it again.
    async fn run_turn(&self, turn: &Turn<'_>, host: &dyn ChatHost) -> Result<TurnEnding>;
}

/// What a back end needs from the console while a turn runs.
#[async_trait]
pub trait ChatHost: Sync {
    /// Passes on something that has happened in the turn.
    fn emit(&self, event: ChatEvent);

    /// Stores a finished message, which comes back in the history of later turns.
    fn keep(&self, message: ModelMessage);

    /// Runs one of the console's tools.
    async fn run_tool(&self, call: &ToolCall) -> ToolAnswer;

    /// Waits until the turn must be stopped, and returns the reason.
    async fn stopped(&self) -> StopReason;
}

/// Creates the configured back end. Only a gateway is configured with a model.
pub fn connect(eva: &EvaConfig, config: &Config) -> Arc<dyn ChatBackend> {
    let http = Http::new(eva.connection.clone(), config.limits, &config.state_dir);

    match eva.model.clone() {
        Some(model) => Arc::new(Gateway::new(http, model)),
        None => Arc::new(Kernel::new(http)),
    }
}

/// The error for a model that is named to a kernel.
pub fn no_choice_of_model() -> Error {
    Error::usage("Eva's kernel chooses the model itself")
        .with_hint("Only a gateway takes one: set kind = \"openai\" under [eva]")
}

/// A chat, as it appears in a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Chat {
    pub id: String,
    pub title: String,
}

/// An earlier turn: the operator's message and the model's answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    pub message: String,
    /// Only the turns that the console has stored have these. A back end's history has none.
    pub calls: Vec<(ToolCall, ToolAnswer)>,
    pub answer: String,
    /// The same calls and answer, as the model sent them. A back end's history has none.
    pub model_messages: Vec<ModelMessage>,
}

/// One message from a gateway's model, with all that the gateway needs to be sent back. Turns are
/// stored with these, so a field may be added but not changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelMessage {
    /// The name of the model that wrote it.
    pub model: String,
    pub text: String,
    /// The reasoning that came in `<think>` tags before the text.
    pub tagged_reasoning: String,
    /// The fields that held reasoning or its signature, under the gateway's own names.
    pub reasoning: Map<String, Value>,
    pub calls: Vec<RawCall>,
}

impl ModelMessage {
    pub fn from_text(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }
}

/// A tool call as a gateway sent it, with its arguments not yet parsed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RawCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// The fields that held a thought signature, under the gateway's own names.
    pub signatures: Map<String, Value>,
}

impl From<&ToolCall> for RawCall {
    fn from(call: &ToolCall) -> Self {
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.input.to_string(),
            signatures: Map::new(),
        }
    }
}

/// One message from the operator, with everything that a back end needs to answer it.
pub struct Turn<'a> {
    /// The chat's id.
    pub chat_id: &'a str,
    /// The operator's name.
    pub actor: &'a str,
    pub text: &'a str,
    pub effort: Option<Effort>,
    /// `None` for the configured model.
    pub model: Option<&'a str>,
    pub tools: &'a [ToolSpec],
    /// The chat so far, for a back end that does not remember it.
    pub history: &'a [Exchange],
    /// The instructions for the model, for a back end that has none itself.
    pub instructions: &'a str,
}

/// A question that belongs to no chat.
pub struct SideQuestion<'a> {
    pub instructions: &'a str,
    pub text: &'a str,
    /// `None` for the configured model.
    pub model: Option<&'a str>,
}

/// The tokens that a turn used, as the back end counted them. Turns are stored with this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenUsage {
    pub model: String,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl fmt::Display for TokenUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} · {} tokens in, {} out",
            self.model, self.input_tokens, self.output_tokens
        )
    }
}

/// What the model is told about a tool.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    /// The JSON Schema of the tool's input.
    pub schema: Value,
    /// Whether a successful call of this tool ends the turn.
    pub ends_turn: bool,
}

/// The model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
}

/// The result of a tool call, as the model reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolAnswer {
    pub text: String,
    pub is_error: bool,
}

impl ToolAnswer {
    pub fn failure(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
        }
    }
}

/// Something that happens while a turn runs.
#[derive(Clone, Debug, PartialEq)]
pub enum ChatEvent {
    /// The next piece of the model's answer.
    Text(String),
    /// The next piece of the model's reasoning.
    Thinking(String),
    Call(ToolCall),
    /// The tool call with this id has its result.
    CallAnswered(String, ToolAnswer),
    /// `true` when the connection has been lost, and `false` when it is open again.
    Rejoining(bool),
    /// `true` while the turn waits because the back end has asked for fewer requests.
    RateLimited(bool),
    /// What the whole turn has used. It comes last, if at all.
    Usage(TokenUsage),
}

/// Why the console stops a turn early.
#[derive(Clone, Debug, PartialEq)]
pub enum StopReason {
    /// The operator has cancelled the turn.
    Cancel,
    /// The console is quitting. The back end may continue the turn.
    ConsoleQuit,
    /// The turn has exceeded one of the console's limits. The text says which.
    LimitExceeded(String),
}

impl StopReason {
    fn into_ending(self) -> TurnEnding {
        match self {
            Self::Cancel => TurnEnding::Stopped,
            Self::ConsoleQuit => TurnEnding::console_quit(),
            Self::LimitExceeded(cause) => TurnEnding::Incomplete(cause),
        }
    }
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnding {
    Done,
    /// The operator cancelled the turn.
    Stopped,
    /// The back end reported this error.
    Failed(String),
    /// Part of the answer may be missing, for this reason.
    Incomplete(String),
}

impl TurnEnding {
    /// The ending of a turn that was still running when the console quit.
    pub fn console_quit() -> Self {
        Self::incomplete("the console ended before the turn did")
    }

    fn incomplete(cause: impl Into<String>) -> Self {
        Self::Incomplete(cause.into())
    }
}

/// Whether the service may have begun the turn, even though the request failed with this error.
fn may_have_arrived(error: &Error) -> bool {
    let has_no_usable_reply = matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Failed);
    let is_server_error = error.status().is_some_and(|status| status >= 500);

    has_no_usable_reply || (is_server_error && !error.needs_token())
}
