//! Trying a token, and choosing where it can be kept.

use secrecy::{ExposeSecret, SecretString};

use crate::{
    clients::{self, chat, hall::Hall},
    config::{self, Config, Connection, Eva, TokenSource, vault::TokenStorage},
    error::{Error, ErrorContext, Result},
    files,
    model::ids::ConnectionId,
    net::{Http, Progress},
    workflows::{Services, query::Query},
};

/// What the connection form gives.
#[derive(Debug)]
pub struct NewAgent {
    pub connection: Connection,
    pub actor: String,
    pub token: Option<SecretString>,
    pub in_file: bool,
    pub try_first: bool,
}

/// Asks the service with this token and no other. Returns the name of the agent or the account.
pub async fn try_token(
    connection: &Connection,
    config: &Config,
    token: &SecretString,
) -> Result<String> {
    let trial = Connection {
        token: TokenSource::Given(token.clone()),
        ..connection.clone()
    };
    let eva = config.eva.as_ref().filter(|eva| {
        eva.connection.address == connection.address && eva.connection.service == connection.service
    });
    let checked = if let Some(eva) = eva {
        chat::connect(
            &Eva {
                connection: trial,
                ..eva.clone()
            },
            config,
        )
        .probe()
        .await
    } else if config
        .hall
        .as_ref()
        .is_some_and(|hall| hall.name == connection.name)
    {
        Hall::new(trial, config)
            .account()
            .await
            .map(|account| account.name)
    } else {
        agent_name(trial, config).await
    };
    checked.map_err(|error| {
        if error.needs_token() {
            error.with_hint("Nothing was stored. Check the token")
        } else {
            error
        }
    })
}

async fn agent_name(connection: Connection, config: &Config) -> Result<String> {
    let agent = clients::connect_agent(connection, config);
    let info = agent.info().await?;

    // Some agents describe themselves to anyone, so a second request tries the token.
    match agent.status().await {
        Err(error) if error.needs_token() => Err(error),
        _ => Ok(info.name),
    }
}

pub async fn add_agent(new: NewAgent, config: &Config) -> Result<String> {
    let connection = &new.connection;

    if new.try_first {
        let no_token = SecretString::default();
        try_token(connection, config, new.token.as_ref().unwrap_or(&no_token)).await?;
    }

    let mut kept = String::new();
    if let Some(token) = &new.token {
        kept = keep(
            &Http::new(connection.clone(), config.limits, &config.state_dir),
            token,
            new.in_file,
        )
        .await?;
    }

    config::file::add_agent(&config.path, connection, &new.actor)?;
    Ok(format!(
        "Added {} to {}. {kept}",
        connection.name,
        config.path.display()
    ))
}

pub async fn keep(http: &Http, token: &SecretString, in_file: bool) -> Result<String> {
    match keep_lastingly(http, token).await? {
        Some(said) => Ok(said),
        None => {
            http.token
                .vault()
                .keep(
                    if in_file {
                        TokenStorage::File
                    } else {
                        TokenStorage::KernelKeyring
                    },
                    token,
                )
                .await
        }
    }
}

/// Keeps the token where it will last with no question asked: in the connection's `token_file`, or the system's
/// keyring. `None` if there is no such place, as on a jump host.
pub async fn keep_lastingly(http: &Http, token: &SecretString) -> Result<Option<String>> {
    let TokenSource::File(path) = http.token.source() else {
        return Ok(http
            .token
            .vault()
            .keep(TokenStorage::SystemKeyring, token)
            .await
            .ok());
    };
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).context(format_args!("cannot make {}", folder.display()))?;
    files::save(path, token.expose_secret().as_bytes(), true)?;
    Ok(Some(format!(
        "Stored in the token_file {} (0600). It lasts until the file is removed.",
        path.display()
    )))
}

/// A stored token would never be used by a connection that names a variable or a command.
pub fn check_storable(http: &Http) -> Result<()> {
    let (key, source) = match http.token.source() {
        TokenSource::Variable(name) => ("token_env", format!("${name}")),
        TokenSource::Command(_) => ("token_command", "its token_command".to_owned()),
        TokenSource::Given(_) => return Err(Error::usage("the demo has its own tokens")),
        TokenSource::File(_) | TokenSource::Stored => return Ok(()),
    };
    Err(Error::usage(format!(
        "{} takes its token from {source}, not from login",
        http.connection.name
    ))
    .with_hint(format!(
        "Change the token there, or remove {key} from the connection"
    )))
}

/// Tries a new token, stores it, and answers with a sentence that says where it is kept.
#[derive(Debug)]
pub struct LogIn {
    pub connection: ConnectionId,
    pub token: SecretString,
    pub in_file: bool,
}

impl Query for LogIn {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        let http = services.http(self.connection)?;
        try_token(&http.connection, &services.config, &self.token).await?;

        let where_kept = if check_storable(http).is_ok() {
            keep(http, &self.token, self.in_file).await?
        } else {
            "It lasts until this console ends.".to_owned()
        };
        http.token.set(self.token);

        Ok(format!(
            "{} accepts the token. {where_kept}",
            http.connection.name
        ))
    }
}

/// Adds an agent to the config, and answers with a sentence that says so.
#[derive(Debug)]
pub struct AddAgent(pub NewAgent);

impl Query for AddAgent {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        add_agent(self.0, &services.config).await
    }
}
