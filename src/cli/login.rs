//! The `login` and `logout` commands, which store and remove the token of a connection.

use clap::{Args, ValueEnum};
use secrecy::SecretString;
use serde_json::json;

use super::{
    ask::{self, DefaultAnswer},
    output::{self, Output},
};
use crate::{
    config::{Config, Overrides, TokenSource, token, vault::TokenStorage},
    error::{Error, Result},
    net::Http,
    workflows::login,
};

/// The arguments of `login`.
#[derive(Args)]
pub struct LoginArguments {
    /// The connection's name in the config
    name: String,
    /// Where to store the token [default: the system's keyring; if there is none, ask]
    #[arg(long, value_name = "PLACE")]
    store: Option<StorageChoice>,
}

/// The values of `--store`.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StorageChoice {
    /// The system's keyring, or else the Linux kernel's keyring, which a reboot empties
    Keyring,
    /// A file that only you can read (0600)
    File,
}

impl LoginArguments {
    pub async fn run(self, overrides: &Overrides, output: &mut Output) -> Result<()> {
        let (config, http) = load_connection(self.name, overrides)?;
        login::check_storable(&http)?;

        let connection = &http.connection;
        let name = &connection.name;
        let prompt = format!(
            "Token for {name} at {}: ",
            connection.address.host_and_port()
        );
        let input = ask::read_hidden(&prompt).await?;
        let token = token::parse(&input).map_err(|error| Error::usage(error.message))?;

        let test = login::test_token(connection, &config, &token).await?;
        let remote_name = &test.remote_name;
        let where_stored = store_token(&http, &token, self.store).await?;

        if output.json {
            let record = json!({
                "connection": name,
                "name": remote_name,
                "stored": where_stored,
                "tested": test.is_accepted,
            });
            output.record(&record.to_string())
        } else {
            let verdict = test.verdict(&format!("{name} ({remote_name})"));
            output.line(&format!("{verdict} {where_stored}"))
        }
    }
}

pub async fn log_out(name: String, overrides: &Overrides, output: &mut Output) -> Result<()> {
    let (_, http) = load_connection(name, overrides)?;
    let removed_from = http.token.vault().remove_everywhere().await?;

    // Say so if the connection still has a token from a source that the console does not manage.
    if let TokenSource::File(path) = http.token.source() {
        let path = path.display();
        output::note(format!(
            "The token_file {path} is yours, and was left as it is."
        ));
    } else if let Err(error) = login::check_storable(&http) {
        output::note(error.message);
    }

    let name = &http.connection.name;
    if output.json {
        let record = json!({"connection": name, "removed_from": removed_from});
        output.record(&record.to_string())
    } else if removed_from.is_empty() {
        output.line(&format!("No token was stored for {name}."))
    } else {
        let locations = removed_from.join(" and ");
        output.line(&format!("Removed the token of {name} from {locations}."))
    }
}

/// Loads the config, and makes a client for the agent, the hall or Eva with this name.
fn load_connection(name: String, overrides: &Overrides) -> Result<(Config, Http)> {
    let load_config = |agent| {
        Config::load(&Overrides {
            agent,
            ..overrides.clone()
        })
    };

    let config = load_config(None)?;
    let is_agent = config.agents.iter().any(|agent| agent.name == name);
    let named = config
        .connections()
        .find(|connection| connection.name == name)
        .cloned();

    if !is_agent && let Some(connection) = named {
        let http = Http::new(connection, config.limits, &config.state_dir);
        return Ok((config, http));
    }

    // Choosing the agent as `--agent` does gives the same error for an unknown name.
    let config = load_config(Some(name))?;
    let http = Http::new(config.agents[0].clone(), config.limits, &config.state_dir);
    Ok((config, http))
}

/// Stores the token, and returns a sentence that says where.
async fn store_token(
    http: &Http,
    token: &SecretString,
    choice: Option<StorageChoice>,
) -> Result<String> {
    // A configured `token_file` is used whatever `--store` says, because the token is read there.
    let has_token_file = matches!(http.token.source(), TokenSource::File(_));
    if has_token_file || choice != Some(StorageChoice::File) {
        let stored = login::store_permanently(http, token).await?;
        if let Some(where_stored) = stored {
            return Ok(where_stored);
        }
    }

    let vault = http.token.vault();
    let use_file = match choice {
        Some(StorageChoice::File) => true,
        Some(StorageChoice::Keyring) => false,
        None => ask_to_use_file(http)?,
    };
    if use_file {
        return vault.store(TokenStorage::File, token).await;
    }

    let hint = "To keep it in a private file (0600), log in with --store file";
    match vault.store(TokenStorage::KernelKeyring, token).await {
        Ok(where_stored) => Ok(format!("{where_stored} {hint}.")),
        Err(error) => Err(error.context("the token was not stored").with_hint(hint)),
    }
}

fn ask_to_use_file(http: &Http) -> Result<bool> {
    let file = http.token.vault().describe(TokenStorage::File);
    let question = format!("This machine has no permanent keyring. Keep the token in {file}?");

    ask::confirm(&question, DefaultAnswer::Yes)
}
