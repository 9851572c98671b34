//! The settings for reaching one service: an agent, the hall or Eva.

use std::{path::PathBuf, str::FromStr};

use reqwest::header::HeaderName;
use serde::{Deserialize, Serialize};

use super::{Address, Dialect, TokenSource, dialect::ReplaceableDialect};
use crate::error::Result;

/// Where a service is, and how to authenticate to it.
#[derive(Clone, Debug)]
pub struct Connection {
    pub name: String,
    pub address: Address,
    /// The agent's protocol. The hall and Eva ignore this field.
    pub kind: AgentKind,
    pub token: TokenSource,
    /// The header that carries the token. With none, the token is sent as a bearer token.
    pub token_header: Option<HeaderName>,
    pub ca_file: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub proxy: Option<String>,
    pub read_only: bool,
    pub dialect: ReplaceableDialect,
    /// What messages call the service, such as "the agent", "the hall" or "Eva".
    pub service_label: &'static str,
    /// Which events are acknowledged. Only the hall uses this field.
    pub ack: AckPolicy,
    /// Whether the service may work without a token. If so, having none stored is not an error.
    pub is_token_optional: bool,
}

impl Connection {
    /// A connection to an EACP agent, with every other setting at its default.
    pub fn with_defaults(name: &str, address: Address, token: TokenSource) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            address,
            kind: AgentKind::Eacp,
            token,
            token_header: None,
            ca_file: None,
            client_cert: None,
            proxy: None,
            read_only: false,
            dialect: Dialect::built_in()?.into(),
            service_label: "the agent",
            ack: AckPolicy::default(),
            is_token_optional: false,
        })
    }

    /// The same connection, to an agent of this kind.
    pub fn with_kind(self, kind: AgentKind) -> Self {
        match kind {
            AgentKind::Eacp => Self { kind, ..self },
            AgentKind::LangGraph(_) => Self {
                kind,
                service_label: "the server",
                // LangGraph's development server needs no token.
                is_token_optional: true,
                ..self
            },
        }
    }

    /// The same connection, to the hall.
    pub(super) fn for_hall(self) -> Self {
        Self {
            service_label: "the hall",
            ..self
        }
    }

    /// The same connection, to Eva.
    pub(super) fn for_eva(self) -> Self {
        Self {
            service_label: "Eva",
            is_token_optional: true,
            ..self
        }
    }
}

/// The names of the connections for a message, separated by commas, or "none".
pub fn connection_names(connections: &[Connection]) -> String {
    if connections.is_empty() {
        return "none".to_owned();
    }

    let names: Vec<&str> = connections
        .iter()
        .map(|connection| connection.name.as_str())
        .collect();
    names.join(", ")
}

/// The protocol that an agent speaks.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum AgentKind {
    #[default]
    Eacp,
    LangGraph(LangGraphOptions),
}

impl AgentKind {
    /// The kind's name in the config.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Eacp => "eacp",
            Self::LangGraph(_) => "langgraph",
        }
    }
}

impl FromStr for AgentKind {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_lowercase().as_str() {
            "eacp" => Ok(Self::Eacp),
            "langgraph" => Ok(Self::LangGraph(LangGraphOptions::default())),
            _ => Err("write eacp or langgraph"),
        }
    }
}

/// The config keys that only a LangGraph server has.
#[derive(Clone, Debug, PartialEq)]
pub struct LangGraphOptions {
    /// The name or id of the assistant whose settings are shown.
    pub assistant: Option<String>,
    /// Whether a step is claimed before it is answered, so that two consoles cannot both answer it.
    pub claim: bool,
}

impl Default for LangGraphOptions {
    fn default() -> Self {
        Self {
            assistant: None,
            claim: true,
        }
    }
}

/// The settings for Eva, the AI assistant.
#[derive(Clone, Debug)]
pub struct EvaConfig {
    pub connection: Connection,
    /// The model to ask an OpenAI-compatible gateway for. It is `None` for Eva's own server, the
    /// kernel, which chooses the model itself.
    pub model: Option<String>,
    /// The effort of a turn for which the operator has chosen none.
    pub effort: Option<Effort>,
    /// Whether the model is offered the console's tools.
    pub offers_tools: bool,
    /// The agents whose data the model may read.
    pub shared_agents: Vec<String>,
    /// Whether the model may read the hall's threads.
    pub shares_hall: bool,
}

/// Which of the hall's events the console acknowledges.
///
/// The hall no longer delivers an acknowledged event to any other reader of the same account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AckPolicy {
    /// The events that the operator has answered or marked done.
    #[default]
    Done,
    /// Every event, once the console has stored it.
    Saved,
    Never,
}

/// How much the model reasons before it answers.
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
        match self {
            Self::Off => "off",
            Self::Low => "low",
            Self::Mid => "mid",
            Self::High => "high",
        }
    }
}
