//! What this run connects to and as whom: the config file, flags and variables, resolved into one value.

pub mod address;
pub mod dialect;
pub mod file;
pub mod module;
pub mod token;
pub mod vault;

use std::{env, path::PathBuf, str::FromStr, sync::Arc, time::Duration};

use etcetera::{BaseStrategy, base_strategy::Xdg};
use reqwest::header::HeaderName;
use serde::Deserialize;

pub use self::{address::Address, dialect::Dialect, token::TokenSource};
use crate::error::{Error, ErrorContext, Result};

pub const HALL: &str = "hall";
pub const EVA: &str = "eva";

#[derive(Clone, Debug)]
pub struct Config {
    pub path: PathBuf,
    pub state_dir: PathBuf,
    pub actor: String,
    pub theme: String,
    /// Where the theme was named, for the message when there is no such theme.
    pub theme_origin: String,
    pub bell: bool,
    pub ascii: bool,
    pub mouse: bool,
    pub keys: Vec<Remap>,
    pub viewer: Option<String>,
    pub download_dir: PathBuf,
    pub read_only: bool,
    pub low_bandwidth: bool,
    pub limits: Limits,
    pub events: EventOptions,
    pub agents: Vec<Connection>,
    pub hall: Option<Connection>,
    pub eva: Option<Eva>,
    pub module: module::Module,
    /// The OpenAPI file that this run designs.
    pub design: Option<PathBuf>,
    /// By `--agent` or `--agent-url`.
    pub is_one_agent_chosen: bool,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub name: String,
    pub address: Address,
    /// Has a meaning for agents only.
    pub kind: AgentKind,
    pub token: TokenSource,
    /// The header that carries the token. With none, the token is sent as a bearer token.
    pub token_header: Option<HeaderName>,
    pub ca_file: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub proxy: Option<String>,
    pub read_only: bool,
    pub dialect: Arc<Dialect>,
    /// "the agent", "the hall" or "Eva", for messages.
    pub service: &'static str,
    pub ack: AckPolicy,
    /// The service may want no token, so finding none stored is no fault.
    pub is_token_optional: bool,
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
    /// Whether a step is claimed before it is answered, so that two consoles cannot both pass it.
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

/// One line of `[keys]`.
#[derive(Clone, Debug)]
pub struct Remap {
    pub name: String,
    pub keys: Vec<String>,
    /// Its file and line.
    pub origin: String,
}

#[derive(Clone, Debug)]
pub struct Eva {
    pub connection: Connection,
    /// Set for an OpenAI-compatible gateway, and not for a kernel.
    pub model: Option<String>,
    /// The agents whose data the model may read.
    pub shared_agents: Vec<String>,
}

/// Which of the hall's events are acknowledged, and so taken from every other reader of the account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AckPolicy {
    /// Those that the operator has answered or marked done.
    #[default]
    Done,
    Saved,
    Never,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub call: Duration,
    pub transfer: Duration,
    pub download_bytes: u64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventOptions {
    pub scrollback: usize,
    pub scrollback_mb: usize,
    silence_seconds: u32,
    pub utc: bool,
}

impl Default for EventOptions {
    fn default() -> Self {
        Self {
            scrollback: 100_000,
            scrollback_mb: 48,
            silence_seconds: 45,
            utc: false,
        }
    }
}

impl EventOptions {
    /// How long a stream may say nothing before it is opened again.
    pub fn silence(&self) -> Duration {
        Duration::from_secs(self.silence_seconds.max(1).into())
    }
}

/// What the command line says. It outranks the file.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub config: Option<PathBuf>,
    pub agent: Option<String>,
    pub agent_url: Option<String>,
    pub agent_kind: AgentKind,
    pub hall_url: Option<String>,
    pub eva_url: Option<String>,
    pub actor: Option<String>,
    pub theme: Option<String>,
    pub read_only: bool,
    pub low_bandwidth: bool,
    pub ascii: bool,
    pub mouse: bool,
}

impl Config {
    pub fn load(overrides: &Overrides) -> Result<Self> {
        let folders = Xdg::new().context("cannot find the home folder")?;
        let path = match &overrides.config {
            Some(path) if !path.exists() => {
                return Err(Error::usage(format!(
                    "no config file at {}",
                    path.display()
                )));
            }
            Some(path) => path.clone(),
            None => folders.config_dir().join("eva-console/config.toml"),
        };
        let state_dir = folders
            .state_dir()
            .unwrap_or_else(|| folders.data_dir())
            .join("eva-console");
        Self::at(path, state_dir, overrides)
    }

    /// The agents in order, then the hall, then Eva.
    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        self.agents
            .iter()
            .chain(&self.hall)
            .chain(self.eva.as_ref().map(|eva| &eva.connection))
    }

    pub fn at(path: PathBuf, state_dir: PathBuf, overrides: &Overrides) -> Result<Self> {
        let file = file::ConfigFile::read(&path)?;
        let contents = file.contents()?;
        let mut agents = choose_agents(file.agents(&contents)?, overrides)?;
        let mut hall = match &overrides.hall_url {
            Some(url) => Some(Connection {
                service: "the hall",
                ..from_flag(HALL, url, "--hall-url", "EVA_CONSOLE_HALL_TOKEN")?
            }),
            None => file.hall(&contents)?,
        };
        let eva = match &overrides.eva_url {
            Some(url) => {
                let connection = from_flag(EVA, url, "--eva-url", "EVA_CONSOLE_EVA_TOKEN")?;
                Some(Eva {
                    connection: Connection {
                        service: "Eva",
                        is_token_optional: true,
                        ..connection
                    },
                    model: None,
                    shared_agents: Vec::new(),
                })
            }
            None => file.eva(&contents, &agents)?,
        };
        agents
            .iter_mut()
            .chain(&mut hall)
            .for_each(|connection| connection.read_only |= overrides.read_only);
        let (keys, module) = (file.remaps(&contents), file.module(&contents, overrides)?);
        let origin = |is_flag: bool, key: &str| {
            if is_flag {
                format!("--{key}")
            } else {
                file.place(&[key])
            }
        };
        let actor = overrides
            .actor
            .clone()
            .or(contents.actor)
            .unwrap_or_else(login_at_host)
            .trim()
            .to_owned();
        if actor.is_empty() {
            return Err(Error::usage("the actor is empty")
                .context(origin(overrides.actor.is_some(), "actor")));
        }
        let theme = overrides
            .theme
            .clone()
            .or(contents.theme)
            .unwrap_or("terminal".to_owned());
        let theme_origin = origin(overrides.theme.is_some(), "theme");
        Ok(Self {
            actor,
            theme,
            theme_origin,
            bell: contents.bell,
            ascii: overrides.ascii || contents.ascii,
            mouse: overrides.mouse || contents.mouse,
            keys,
            viewer: contents.viewer,
            download_dir: contents
                .download_dir
                .map_or_else(|| state_dir.join("downloads"), |dir| file.locate(&dir)),
            read_only: overrides.read_only,
            low_bandwidth: overrides.low_bandwidth,
            limits: Limits::from_environment()?,
            events: contents.events,
            agents,
            hall,
            eva,
            module,
            design: None,
            is_one_agent_chosen: overrides.agent.is_some() || overrides.agent_url.is_some(),
            state_dir,
            path,
        })
    }
}

impl Connection {
    pub fn plain(name: &str, address: Address, token: TokenSource) -> Result<Self> {
        let dialect = Dialect::plain()?.into();
        let name = name.to_owned();
        Ok(Self {
            name,
            address,
            kind: AgentKind::Eacp,
            token,
            token_header: None,
            ca_file: None,
            client_cert: None,
            proxy: None,
            read_only: false,
            dialect,
            service: "the agent",
            ack: AckPolicy::default(),
            is_token_optional: false,
        })
    }

    /// The same connection, to an agent of this kind.
    pub fn of_kind(self, kind: AgentKind) -> Self {
        match kind {
            AgentKind::Eacp => Self { kind, ..self },
            // A development server asks for no token.
            AgentKind::LangGraph(_) => Self {
                kind,
                service: "the server",
                is_token_optional: true,
                ..self
            },
        }
    }
}

/// An address on the command line replaces what the file says, so that no configured token is sent to it.
fn from_flag(name: &str, url: &str, flag: &str, variable: &str) -> Result<Connection> {
    let address = url
        .to_owned()
        .try_into()
        .map_err(|fault: String| Error::usage(fault).context(flag))?;
    Connection::plain(
        name,
        address,
        env::var_os(variable).map_or(TokenSource::Stored, |_| {
            TokenSource::Variable(variable.to_owned())
        }),
    )
}

fn choose_agents(
    mut configured: Vec<Connection>,
    overrides: &Overrides,
) -> Result<Vec<Connection>> {
    if let Some(url) = &overrides.agent_url {
        let name = overrides.agent.as_deref().unwrap_or("agent");
        let connection = from_flag(name, url, "--agent-url", "EVA_CONSOLE_AGENT_TOKEN")?;
        return Ok(vec![connection.of_kind(overrides.agent_kind.clone())]);
    }
    if let Some(name) = &overrides.agent {
        let known = names(&configured);
        configured.retain(|agent| agent.name == *name);
        if configured.is_empty() {
            return Err(Error::usage(format!("no agent is named {name}"))
                .with_hint(format!("Configured: {known}")));
        }
    }
    Ok(configured)
}

pub fn names(connections: &[Connection]) -> String {
    let names: Vec<_> = connections
        .iter()
        .map(|connection| connection.name.as_str())
        .collect();
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    }
}

impl Limits {
    fn from_environment() -> Result<Self> {
        let number = |name: &str, default: u64| match env::var(name) {
            Err(_) => Ok(default),
            Ok(text) => (text.trim().parse().ok().filter(|number| *number > 0)).ok_or_else(|| {
                Error::usage(format!(
                    "{name} must be a whole number above zero, not \"{text}\""
                ))
            }),
        };
        Ok(Self {
            call: Duration::from_millis(number("EACP_TIMEOUT_MS", 15_000)?),
            transfer: Duration::from_millis(number("EACP_EXPORT_TIMEOUT_MS", 120_000)?),
            download_bytes: number("MANAGED_AGENT_UI_EXPORT_MAX_BYTES", 32 << 20)?,
        })
    }
}

pub fn login_at_host() -> String {
    let login = env::var("USER").or_else(|_| env::var("LOGNAME"));
    let login = login.unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string());
    format!(
        "{login}@{}",
        rustix::system::uname().nodename().to_string_lossy()
    )
}
