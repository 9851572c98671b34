//! The tables of the config file, as they are written.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::config::{
    AckPolicy, Address, Effort, EventOptions, alerts::AlertOptions, module::ModuleConfig,
};

/// The top level of the config file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RootTable {
    pub actor: Option<String>,
    pub theme: Option<String>,
    pub bell: bool,
    pub ascii: bool,
    pub mouse: bool,
    /// The remapped keys, by context and then by action.
    pub(super) keys: IndexMap<String, IndexMap<String, KeyNames>>,
    pub viewer: Option<String>,
    pub download_dir: Option<String>,
    pub events: EventOptions,
    pub(super) alerts: AlertOptions,
    pub(super) agents: IndexMap<String, ConnectionTable>,
    pub(super) hall: Option<ConnectionTable>,
    pub(super) eva: Option<ConnectionTable>,
    pub(super) module: ModuleConfig,
}

/// An `[agents.NAME]`, `[hall]` or `[eva]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConnectionTable {
    pub url: Address,
    pub token_env: Option<String>,
    pub token_command: Option<String>,
    pub token_file: Option<String>,
    pub token_header: Option<String>,
    pub ca_file: Option<String>,
    pub client_cert: Option<String>,
    pub proxy: Option<String>,
    #[serde(default)]
    pub read_only: bool,
    #[serde(default)]
    pub dialect: IndexMap<String, toml::Value>,

    // Each of the remaining keys is allowed in only some of the tables.
    pub ack: Option<AckPolicy>,
    pub kind: Option<String>,
    pub assistant: Option<String>,
    pub claim: Option<bool>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub tools: Option<bool>,
    pub share_agent_data: Option<SharedAgents>,
    pub share_hall: Option<bool>,
}

/// The value of `share_agent_data`: the agents whose data Eva may read.
#[derive(Deserialize)]
#[serde(untagged, expecting = "write true, false, or a list of agents' names")]
pub(super) enum SharedAgents {
    All(bool),
    Only(Vec<String>),
}

/// The value of a line in `[keys]`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "write a key in quotes, or a list of them")]
pub(super) enum KeyNames {
    One(String),
    Several(Vec<String>),
}

impl KeyNames {
    pub fn to_vec(&self) -> Vec<String> {
        match self {
            Self::One(key) => vec![key.clone()],
            Self::Several(keys) => keys.clone(),
        }
    }
}
