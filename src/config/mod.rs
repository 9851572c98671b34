//! The configuration of one run: the config file, the flags and the environment, combined.

pub mod address;
mod agent_choice;
pub mod alerts;
mod connection;
pub mod dialect;
pub mod file;
mod load;
pub mod module;
mod plain_errors;
pub mod token;
pub mod vault;

use std::{env, path::PathBuf, time::Duration};

use serde::Deserialize;

pub use self::{
    address::Address,
    connection::{
        AckPolicy, AgentKind, Connection, Effort, EvaConfig, LangGraphOptions, connection_names,
    },
    dialect::Dialect,
    load::Overrides,
    token::TokenSource,
};

/// The name of the hall's connection, and of its table in the config file.
pub const HALL: &str = "hall";
/// The name of Eva's connection, and of her table in the config file.
pub const EVA: &str = "eva";

/// Everything that is configured for this run.
#[derive(Clone, Debug)]
pub struct Config {
    /// The path of the config file, which need not exist.
    pub path: PathBuf,
    pub state_dir: PathBuf,
    /// The operator's name, which is recorded with each write.
    pub actor: String,
    pub theme: String,
    /// The flag or config line that named the theme, for the message when there is no such theme.
    pub theme_origin: String,
    pub bell: bool,
    pub ascii: bool,
    pub mouse: bool,
    pub keys: Vec<Remap>,
    /// The command that opens a downloaded file.
    pub viewer: Option<String>,
    pub download_dir: PathBuf,
    pub read_only: bool,
    pub low_bandwidth: bool,
    pub limits: Limits,
    pub events: EventOptions,
    pub alerts: alerts::AlertOptions,
    pub agents: Vec<Connection>,
    pub hall: Option<Connection>,
    pub eva: Option<EvaConfig>,
    pub module: module::ModuleConfig,
    /// The OpenAPI file that the operator edits with Eva in this run.
    pub design: Option<PathBuf>,
    /// Whether the status line leads a newcomer through the demo.
    pub has_tour: bool,
    /// Whether `--agent` or `--agent-url` has limited this run to some agents.
    pub has_chosen_agents: bool,
}

impl Config {
    /// The agents in order, then the hall, then Eva.
    pub fn connections(&self) -> impl Iterator<Item = &Connection> {
        let eva = self.eva.as_ref().map(|eva| &eva.connection);
        self.agents.iter().chain(&self.hall).chain(eva)
    }
}

/// One line of `[keys]`, which binds an action to other keys than its default ones.
#[derive(Clone, Debug)]
pub struct Remap {
    /// The context and the action, such as `cases.resolve`.
    pub name: String,
    pub keys: Vec<String>,
    /// The file and line on which the remap is written.
    pub origin: String,
}

/// The time and size limits of HTTP requests.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The timeout of an ordinary request.
    pub call_timeout: Duration,
    /// The timeout of an upload or a download.
    pub transfer_timeout: Duration,
    /// The size of the largest file that may be downloaded.
    pub max_download_bytes: u64,
}

/// The `[events]` table.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventOptions {
    /// The most events that are kept in memory.
    pub scrollback: usize,
    /// The most memory that those events may use, in megabytes.
    pub scrollback_mb: usize,
    silence_seconds: u32,
    /// Whether times are shown in UTC instead of the local time zone.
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
    /// How long an event stream may send nothing before the console reconnects.
    pub fn silence_timeout(&self) -> Duration {
        Duration::from_secs(self.silence_seconds.max(1).into())
    }
}

/// The default actor, `LOGIN@HOST`. If the login name is unknown, the user id stands in for it.
pub fn login_at_host() -> String {
    let login = env::var("USER")
        .or_else(|_| env::var("LOGNAME"))
        .unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string());
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();

    format!("{login}@{host}")
}
