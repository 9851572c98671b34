//! Trying a token, and choosing where it can be kept.

use secrecy::{ExposeSecret, SecretString};

use crate::{
    clients::eacp::{Agent, Manifest},
    config::{Config, Connection, TokenSource, vault::Place},
    error::{Context, Error, Result},
    files,
};

/// Asks the agent with this token and no other.
pub async fn try_token(connection: &Connection, config: &Config, token: &SecretString) -> Result<Manifest> {
    let agent = Agent::new(Connection { token: TokenSource::Given(token.clone()), ..connection.clone() }, config);
    // Some agents show their manifest to anyone.
    let checked = match agent.manifest().await {
        Ok(manifest) => agent.status().await.err().filter(Error::needs_token).map_or(Ok(manifest), Err),
        failed => failed,
    };
    checked.map_err(|error| if error.needs_token() { error.next("Nothing was stored. Check the token") } else { error })
}

/// Keeps the token where it will last with no question asked: in the connection's `token_file`, or the system's
/// keyring. `None` if there is no such place, as on a jump host.
pub async fn keep_lastingly(agent: &Agent, token: &SecretString) -> Result<Option<String>> {
    let TokenSource::File(path) = agent.http.token.source() else {
        return Ok(agent.http.token.vault().keep(Place::SystemKeyring, token).await.ok());
    };
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).context(format_args!("cannot make {}", folder.display()))?;
    files::save(path, token.expose_secret().as_bytes(), true)?;
    Ok(Some(format!("Stored in the token_file {} (0600). It lasts until the file is removed.", path.display())))
}

/// A stored token would never be used by a connection that names a variable or a command.
pub fn check_storable(agent: &Agent) -> Result<()> {
    let (key, source) = match agent.http.token.source() {
        TokenSource::Variable(name) => ("token_env", format!("${name}")),
        TokenSource::Command(_) => ("token_command", "its token_command".to_owned()),
        TokenSource::Given(_) => return Err(Error::usage("the demo has its own tokens")),
        TokenSource::File(_) | TokenSource::Stored => return Ok(()),
    };
    Err(Error::usage(format!("{} takes its token from {source}, not from login", agent.name()))
        .next(format!("Change the token there, or remove {key} from the connection")))
}
