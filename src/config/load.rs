//! Builds the `Config` from the config file, the command line and the environment.

use std::{env, path::PathBuf, time::Duration};

use etcetera::{BaseStrategy, base_strategy::Xdg};

use super::{
    Address, AgentKind, Config, Connection, EVA, EvaConfig, HALL, Limits, TokenSource,
    agent_choice,
    file::{ConfigFile, RootTable},
    login_at_host,
};
use crate::error::{Error, ErrorContext, Result};

const DEFAULT_THEME: &str = "terminal";
/// The name of the agent at `--agent-url`, unless `--agent` gives it another.
const DEFAULT_AGENT_NAME: &str = "agent";
const DEFAULT_CALL_TIMEOUT_MS: u64 = 15_000;
const DEFAULT_TRANSFER_TIMEOUT_MS: u64 = 120_000;
const DEFAULT_MAX_DOWNLOAD_BYTES: u64 = 32 * 1024 * 1024;

// The variables that hold the token for an address on the command line.
const AGENT_TOKEN_VARIABLE: &str = "EVA_CONSOLE_AGENT_TOKEN";
const HALL_TOKEN_VARIABLE: &str = "EVA_CONSOLE_HALL_TOKEN";
const EVA_TOKEN_VARIABLE: &str = "EVA_CONSOLE_EVA_TOKEN";

/// The settings given on the command line. They take precedence over the config file.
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
    /// Loads the config file that the command line names, or else the user's default one.
    pub fn load(overrides: &Overrides) -> Result<Self> {
        let folders = Xdg::new().context("cannot find the home folder")?;

        let path = match &overrides.config {
            Some(path) if path.exists() => path.clone(),
            Some(path) => {
                let message = format!("no config file at {}", path.display());
                return Err(Error::usage(message));
            }
            None => folders.config_dir().join("eva-console/config.toml"),
        };
        let state_root = folders.state_dir().unwrap_or_else(|| folders.data_dir());

        Self::load_from(path, state_root.join("eva-console"), overrides)
    }

    /// Loads the config file at `path`. A file that does not exist counts as an empty one.
    pub fn load_from(path: PathBuf, state_dir: PathBuf, overrides: &Overrides) -> Result<Self> {
        let file = ConfigFile::read(&path)?;
        let root = file.parse()?;

        let mut agents = choose_agents(file.agents(&root)?, overrides)?;
        let mut hall = choose_hall(&file, &root, overrides)?;
        let eva = choose_eva(&file, &root, &agents, overrides)?;
        for connection in agents.iter_mut().chain(&mut hall) {
            connection.read_only |= overrides.read_only;
        }

        let mut alerts = file.alerts(&root)?;
        let flag_variables = [
            AGENT_TOKEN_VARIABLE,
            HALL_TOKEN_VARIABLE,
            EVA_TOKEN_VARIABLE,
        ];
        alerts
            .token_variables
            .extend(flag_variables.map(str::to_owned));

        let module = file.module(&root, overrides)?;
        let actor = choose_actor(&file, &root, overrides)?;
        let theme = overrides.theme.as_deref().or(root.theme.as_deref());
        let download_dir = match &root.download_dir {
            Some(folder) => file.resolve_path(folder),
            None => state_dir.join("downloads"),
        };

        Ok(Self {
            actor,
            theme: theme.unwrap_or(DEFAULT_THEME).to_owned(),
            theme_origin: origin_of("theme", overrides.theme.as_deref(), &file),
            bell: root.bell,
            ascii: overrides.ascii || root.ascii,
            mouse: overrides.mouse || root.mouse,
            keys: file.remaps(&root),
            viewer: root.viewer,
            download_dir,
            read_only: overrides.read_only,
            low_bandwidth: overrides.low_bandwidth,
            limits: limits_from_environment()?,
            events: root.events,
            alerts,
            agents,
            hall,
            eva,
            module,
            design: None,
            has_tour: false,
            has_chosen_agents: overrides.agent.is_some() || overrides.agent_url.is_some(),
            state_dir,
            path,
        })
    }
}

/// The agents of this run: the configured ones, unless a flag picks some or gives an address.
fn choose_agents(configured: Vec<Connection>, overrides: &Overrides) -> Result<Vec<Connection>> {
    if let Some(url) = &overrides.agent_url {
        let name = overrides.agent.as_deref().unwrap_or(DEFAULT_AGENT_NAME);
        let agent = connection_from_flag(name, url, "--agent-url", AGENT_TOKEN_VARIABLE)?;
        return Ok(vec![agent.with_kind(overrides.agent_kind.clone())]);
    }

    match &overrides.agent {
        Some(choice) => agent_choice::choose(&configured, choice),
        None => Ok(configured),
    }
}

fn choose_hall(
    file: &ConfigFile,
    root: &RootTable,
    overrides: &Overrides,
) -> Result<Option<Connection>> {
    let Some(url) = &overrides.hall_url else {
        return file.hall(root);
    };

    let connection = connection_from_flag(HALL, url, "--hall-url", HALL_TOKEN_VARIABLE)?;
    Ok(Some(connection.for_hall()))
}

fn choose_eva(
    file: &ConfigFile,
    root: &RootTable,
    agents: &[Connection],
    overrides: &Overrides,
) -> Result<Option<EvaConfig>> {
    let Some(url) = &overrides.eva_url else {
        return file.eva(root, agents);
    };

    let connection = connection_from_flag(EVA, url, "--eva-url", EVA_TOKEN_VARIABLE)?;
    Ok(Some(EvaConfig {
        connection: connection.for_eva(),
        model: None,
        effort: None,
        offers_tools: true,
        shared_agents: Vec::new(),
        shares_hall: false,
    }))
}

/// A connection to an address that was given on the command line.
///
/// The connection takes nothing from the config file, so no configured token is sent to it.
fn connection_from_flag(
    name: &str,
    url: &str,
    flag: &str,
    token_variable: &str,
) -> Result<Connection> {
    let address =
        Address::try_from(url.to_owned()).map_err(|problem| Error::usage(problem).context(flag))?;
    let token = if env::var_os(token_variable).is_some() {
        TokenSource::Variable(token_variable.to_owned())
    } else {
        TokenSource::Stored
    };

    Connection::with_defaults(name, address, token)
}

fn choose_actor(file: &ConfigFile, root: &RootTable, overrides: &Overrides) -> Result<String> {
    let from_flag = overrides.actor.as_deref();
    let actor = match from_flag.or(root.actor.as_deref()) {
        Some(actor) => actor.to_owned(),
        None => login_at_host(),
    };

    let actor = actor.trim();
    if actor.is_empty() {
        let origin = origin_of("actor", from_flag, file);
        return Err(Error::usage("the actor is empty").context(origin));
    }
    Ok(actor.to_owned())
}

/// Where a setting was given, for a message: its flag, or else its line in the config file.
fn origin_of(key: &str, flag_value: Option<&str>, file: &ConfigFile) -> String {
    match flag_value {
        Some(_) => format!("--{key}"),
        None => file.location_of(&[key]),
    }
}

fn limits_from_environment() -> Result<Limits> {
    let call_ms = positive_variable("EACP_TIMEOUT_MS", DEFAULT_CALL_TIMEOUT_MS)?;
    let transfer_ms = positive_variable("EACP_EXPORT_TIMEOUT_MS", DEFAULT_TRANSFER_TIMEOUT_MS)?;
    let download_bytes = positive_variable(
        "MANAGED_AGENT_UI_EXPORT_MAX_BYTES",
        DEFAULT_MAX_DOWNLOAD_BYTES,
    )?;

    Ok(Limits {
        call_timeout: Duration::from_millis(call_ms),
        transfer_timeout: Duration::from_millis(transfer_ms),
        max_download_bytes: download_bytes,
    })
}

/// Reads an environment variable that, if it is set, must be a whole number above zero.
fn positive_variable(name: &str, default: u64) -> Result<u64> {
    let Ok(text) = env::var(name) else {
        return Ok(default);
    };

    match text.trim().parse() {
        Ok(number) if number > 0 => Ok(number),
        _ => Err(Error::usage(format!(
            "{name} must be a whole number above zero, not \"{text}\""
        ))),
    }
}
