//! The interface of a chat back end. Nothing in it speaks of HTTP's verbs or of event streams, so that a kernel with
//! another transport can stand behind it too.

mod gateway;
pub mod kernel;
mod replay;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::{Config, Eva},
    error::{Error, ErrorKind, Result},
    net::Http,
};

/// What our tools declare. It is short because a call that is first seen in a replay is never run.
pub const TOOL_TIMEOUT_SECONDS: u64 = 30;

/// A stored turn wraps a call, and must still be shallow enough to be read.
pub const INPUT_DEPTH_LIMIT: usize = 48;

#[async_trait]
pub trait ChatBackend: Send + Sync {
    fn http(&self) -> &Http;

    /// A read that shows whether the token is taken. Returns a few words on what answered.
    async fn probe(&self) -> Result<String>;

    /// Returns the new chat's id.
    async fn create(&self, title: &str) -> Result<String>;

    /// `None` if the back end lists none, and only our own record does.
    async fn chats(&self) -> Result<Option<Vec<Chat>>> {
        Ok(None)
    }

    async fn history(&self, _chat: &str) -> Result<Option<Vec<Exchange>>> {
        Ok(None)
    }

    /// One question, with no history and no tools.
    async fn complete(&self, system: &str, question: &str) -> Result<String>;

    /// Sends the turn once. An error means that it was not taken, so the text is still the operator's to send.
    async fn turn(&self, turn: &Turn<'_>, host: &dyn Host) -> Result<Ending>;
}

/// The console's side of a turn.
#[async_trait]
pub trait Host: Sync {
    fn tell(&self, event: ChatEvent);

    async fn run(&self, call: &ToolCall) -> Answer;

    /// Ends when the turn is to be given up.
    async fn stopped(&self) -> Stop;
}

pub fn connect(eva: &Eva, config: &Config) -> Arc<dyn ChatBackend> {
    let http = Http::new(eva.connection.clone(), config.limits, &config.state_dir);
    match eva.model.clone() {
        Some(model) => Arc::new(gateway::Gateway { http, model }),
        None => Arc::new(kernel::Kernel::new(http)),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Chat {
    pub id: String,
    pub title: String,
}

/// An earlier turn. Only our own record has its calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exchange {
    pub asked: String,
    pub calls: Vec<(ToolCall, Answer)>,
    pub answer: String,
}

pub struct Turn<'a> {
    pub chat: &'a str,
    pub actor: &'a str,
    pub text: &'a str,
    pub effort: Option<Effort>,
    pub tools: &'a [ToolSpec],
    /// For a back end that has no memory and no instructions of its own.
    pub earlier: &'a [Exchange],
    pub system: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Off,
    Low,
    Mid,
    High,
}

impl Effort {
    pub fn name(self) -> &'static str {
        ["off", "low", "mid", "high"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    pub schema: Value,
    /// A call that succeeds is the turn's last word.
    pub ends_turn: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub input: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    pub is_error: bool,
}

impl Answer {
    pub fn failure(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_error: true,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChatEvent {
    Text(String),
    Thinking(String),
    Call(ToolCall),
    Answered(String, Answer),
    /// Whether the connection is lost, and being made again.
    Rejoining(bool),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The operator wants no more of it.
    Cancel,
    /// The console is ending. The back end may go on.
    Leave,
    /// It has passed one of our limits.
    Excess(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Stopped,
    Failed(String),
    Incomplete(String),
}

impl Stop {
    fn ending(self) -> Ending {
        match self {
            Self::Cancel => Ending::Stopped,
            Self::Leave => Ending::left(),
            Self::Excess(why) => Ending::Incomplete(why),
        }
    }
}

impl Ending {
    pub fn left() -> Self {
        Self::Incomplete("the console ended before the turn did".to_owned())
    }
}

/// Whether the service may have begun the turn, for all that the request failed.
fn may_have_arrived(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Interrupted | ErrorKind::Failed)
        || (!error.needs_token() && error.status().is_some_and(|status| status >= 500))
}
