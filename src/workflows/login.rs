//! Logging in: testing a token, choosing where to store it, and adding an agent.

use std::{fs, path::Path, sync::Arc};

use secrecy::{ExposeSecret, SecretString};

use crate::{
    clients::{self, chat, hall::Hall},
    config::{self, Config, Connection, EvaConfig, Overrides, TokenSource, vault::TokenStorage},
    error::{Error, ErrorContext, Result},
    files,
    files::IfExists,
    model::ids::ConnectionId,
    net::{Http, Progress},
    workflows::{Services, query::Query},
};

/// Tests a new token, stores it, and answers with a sentence that says where it is stored.
#[derive(Debug)]
pub struct LogIn {
    pub connection: ConnectionId,
    pub token: SecretString,
    /// The token may be stored in a private file if the system has no keyring.
    pub may_use_file: bool,
}

impl Query for LogIn {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        let http = services.http(self.connection)?;
        let test = test_token(&http.connection, &services.config, &self.token).await?;

        let where_stored = if check_storable(http).is_ok() {
            store_token(http, &self.token, self.may_use_file).await?
        } else {
            "It lasts until this console ends.".to_owned()
        };
        http.token.set(self.token);

        let verdict = test.verdict(&http.connection.name);
        Ok(format!("{verdict} {where_stored}"))
    }
}

/// An agent that the operator has described in the connection form.
#[derive(Debug)]
pub struct NewAgent {
    pub connection: Connection,
    /// `None` leaves the actor in the config as it is.
    pub actor: Option<String>,
    pub token: Option<SecretString>,
    /// The token may be stored in a private file if the system has no keyring.
    pub may_use_file: bool,
    /// The agent is added only if it answers and accepts the token.
    pub test_first: bool,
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

/// Adds an agent to the config of a console that already has some.
#[derive(Debug)]
pub struct AddAnotherAgent(pub NewAgent);

/// The result of [`AddAnotherAgent`].
#[derive(Clone, Debug)]
pub struct AddedAgent {
    /// The running config, with the new agent last.
    pub config: Arc<Config>,
    /// A sentence that says what was done.
    pub notice: String,
}

impl Query for AddAnotherAgent {
    type Output = AddedAgent;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<AddedAgent> {
        let mut config = Config::clone(&services.config);
        let name = self.0.connection.name.clone();

        // The file may have agents that `--agent` has left out of this run.
        let in_file = read_again(&config, None)?;
        let has_name = |connection: &Connection| connection.name == name;
        let is_taken = in_file.connections().any(has_name) || config.connections().any(has_name);
        if is_taken {
            let error = Error::usage(format!("{name} is already in the config"));
            return Err(error.with_hint("Choose another name"));
        }

        let notice = add_agent(self.0, &config).await?;

        // Reading the agent back gives it the settings that the file has for all agents.
        let added = read_again(&config, Some(name))?;
        config.agents.extend(added.agents);
        if let (Some(eva), Some(eva_in_file)) = (&mut config.eva, added.eva)
            && eva.connection.address == eva_in_file.connection.address
        {
            eva.shared_agents.extend(eva_in_file.shared_agents);
        }

        Ok(AddedAgent {
            config: Arc::new(config),
            notice,
        })
    }
}

/// The config file as it is now, with only this agent if one is named.
fn read_again(config: &Config, agent: Option<String>) -> Result<Config> {
    let overrides = Overrides {
        agent,
        read_only: config.read_only,
        ..Overrides::default()
    };

    Config::load_from(config.path.clone(), config.state_dir.clone(), &overrides)
}

/// Stores the agent's token and adds the agent to the config. Returns a sentence that says so.
pub async fn add_agent(agent: NewAgent, config: &Config) -> Result<String> {
    let connection = &agent.connection;

    if agent.test_first {
        let token = agent.token.clone().unwrap_or_default();
        test_token(connection, config, &token).await?;
    }

    let mut where_stored = String::new();
    if let Some(token) = &agent.token {
        let http = Http::new(connection.clone(), config.limits, &config.state_dir);
        where_stored = store_token(&http, token, agent.may_use_file).await?;
    }

    config::file::add_agent(&config.path, connection, agent.actor.as_deref())?;

    let name = &connection.name;
    let path = config.path.display();
    Ok(format!("Added {name} to {path}. {where_stored}"))
}

/// What a service that did not refuse a token has shown.
pub struct TokenTest {
    /// The name of the agent or the account.
    pub remote_name: String,
    /// False if the service would have answered without a token too.
    pub is_accepted: bool,
}

impl TokenTest {
    fn accepted_by(remote_name: String) -> Self {
        Self {
            remote_name,
            is_accepted: true,
        }
    }

    /// A sentence that says what the test has shown about `service`.
    pub fn verdict(&self, service: &str) -> String {
        if self.is_accepted {
            format!("{service} accepts the token.")
        } else {
            format!("The token was not tested, because {service} lists its models without one.")
        }
    }
}

/// Calls the service with this token and no other.
pub async fn test_token(
    connection: &Connection,
    config: &Config,
    token: &SecretString,
) -> Result<TokenTest> {
    let with_token = Connection {
        token: TokenSource::Given(token.clone()),
        ..connection.clone()
    };

    match ask_for_name(with_token, config).await {
        Err(error) if error.needs_token() => {
            Err(error.with_hint("Nothing was stored. Check the token"))
        }
        result => result,
    }
}

/// Asks Eva, the hall or an agent for its name, with the client that fits the connection.
async fn ask_for_name(connection: Connection, config: &Config) -> Result<TokenTest> {
    if let Some(eva) = &config.eva
        && eva.connection.address == connection.address
        && eva.connection.service_label == connection.service_label
    {
        let eva = EvaConfig {
            connection,
            ..eva.clone()
        };
        let backend = chat::connect(&eva, config);

        return Ok(TokenTest {
            remote_name: backend.probe().await?,
            is_accepted: backend.probe_needs_token().await,
        });
    }

    if let Some(hall) = &config.hall
        && hall.name == connection.name
    {
        let account = Hall::new(connection, config).account().await?;
        return Ok(TokenTest::accepted_by(account.name));
    }

    let name = ask_agent_for_name(connection, config).await?;
    Ok(TokenTest::accepted_by(name))
}

async fn ask_agent_for_name(connection: Connection, config: &Config) -> Result<String> {
    let agent = clients::connect_agent(connection, config);
    let info = agent.info().await?;

    // Some agents describe themselves to anyone, so a second request tests the token.
    match agent.status().await {
        Err(error) if error.needs_token() => Err(error),
        _ => Ok(info.name),
    }
}

/// Stores the token, and returns a sentence that says where. If there is neither a `token_file`
/// nor a system keyring, `may_use_file` chooses between a private file and the kernel's keyring.
pub async fn store_token(http: &Http, token: &SecretString, may_use_file: bool) -> Result<String> {
    if let Some(where_stored) = store_permanently(http, token).await? {
        return Ok(where_stored);
    }

    let storage = if may_use_file {
        TokenStorage::File
    } else {
        TokenStorage::KernelKeyring
    };

    http.token.vault().store(storage, token).await
}

/// Stores the token where it is permanent and the operator need not be asked first: in the
/// connection's `token_file`, or else in the system's keyring.
///
/// Returns a sentence that says where, or `None` if there is neither, as on a jump host.
pub async fn store_permanently(http: &Http, token: &SecretString) -> Result<Option<String>> {
    if let TokenSource::File(path) = http.token.source() {
        return write_token_file(path, token).map(Some);
    }

    let vault = http.token.vault();
    let stored = vault.store(TokenStorage::SystemKeyring, token).await;

    Ok(stored.ok())
}

fn write_token_file(path: &Path, token: &SecretString) -> Result<String> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).context(format_args!("cannot make {}", folder.display()))?;

    files::save(path, token.expose_secret().as_bytes(), IfExists::Replace)?;

    Ok(format!(
        "Stored in the token_file {} (0600). It lasts until the file is removed.",
        path.display()
    ))
}

/// Fails if the connection would never use a stored token, because its token comes from elsewhere.
pub fn check_storable(http: &Http) -> Result<()> {
    let refusal = |source: &str, config_key: &str| {
        let name = &http.connection.name;
        let message = format!("{name} takes its token from {source}, not from login");
        let hint = format!("Change the token there, or remove {config_key} from the connection");

        Error::usage(message).with_hint(hint)
    };

    match http.token.source() {
        TokenSource::File(_) | TokenSource::Stored => Ok(()),
        TokenSource::Variable(variable) => Err(refusal(&format!("${variable}"), "token_env")),
        TokenSource::Command(_) => Err(refusal("its token_command", "token_command")),
        TokenSource::Given(_) => Err(Error::usage("the demo has its own tokens")),
    }
}
