//! `login` and `logout`.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use clap::{Args, ValueEnum};
use rustix::termios::{self, OptionalActions};
use secrecy::SecretString;
use serde_json::json;

use super::output::{self, Output};
use crate::{
    config::{Config, Overrides, TokenSource, token, vault::TokenStorage},
    error::{Error, ErrorContext, Result},
    files,
    net::Http,
    text,
    workflows::login,
};

#[derive(Args)]
pub struct Login {
    /// The connection's name in the config
    name: String,
    /// Where to keep the token [default: the system's keyring; where there is none, ask]
    #[arg(long, value_name = "PLACE")]
    store: Option<Store>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Store {
    /// The system's keyring, or else the kernel's, which does not last past a reboot
    Keyring,
    /// A file that only you can read (0600)
    File,
}

fn named(name: String, overrides: &Overrides) -> Result<(Config, Http)> {
    let whole = Config::load(&Overrides {
        agent: None,
        ..overrides.clone()
    })?;
    let is_agent = whole.agents.iter().any(|agent| agent.name == name);
    let other = whole
        .connections()
        .find(|connection| !is_agent && connection.name == name)
        .cloned();
    let config = Config::load(&Overrides {
        agent: other.is_none().then_some(name),
        ..overrides.clone()
    })?;
    let http = Http::new(
        other.unwrap_or_else(|| config.agents[0].clone()),
        config.limits,
        &config.state_dir,
    );
    Ok((config, http))
}

impl Login {
    pub async fn run(self, overrides: &Overrides, output: &mut Output) -> Result<()> {
        let (config, http) = named(self.name, overrides)?;
        login::check_storable(&http)?;
        let connection = &http.connection;
        let typed = read_hidden(&format!(
            "Token for {} at {}: ",
            connection.name,
            connection.address.host_and_port()
        ))
        .await?;
        let token = token::parse(&typed).map_err(|error| Error::usage(error.message))?;
        let name = login::try_token(connection, &config, &token).await?;
        let kept = keep(&http, &token, self.store).await?;
        if output.json {
            return output.record(
                &json!({"connection": connection.name, "name": name, "stored": kept}).to_string(),
            );
        }
        output.line(&format!(
            "{} ({}) accepts the token. {kept}",
            connection.name, name
        ))
    }
}

async fn keep(http: &Http, token: &SecretString, store: Option<Store>) -> Result<String> {
    let vault = http.token.vault();
    let may_choose =
        store != Some(Store::File) || matches!(http.token.source(), TokenSource::File(_));
    if may_choose && let Some(said) = login::keep_lastingly(http, token).await? {
        return Ok(said);
    }
    let offer = format!(
        "No keyring lasts on this machine. Keep the token in {}? [Y/n] ",
        vault.describe(TokenStorage::File)
    );
    if store == Some(Store::File)
        || (store.is_none() && io::stdin().is_terminal() && agrees(&offer, true)?)
    {
        return vault.keep(TokenStorage::File, token).await;
    }
    let next_step = "To keep it in a private file (0600), log in with --store file";
    let kept = vault.keep(TokenStorage::KernelKeyring, token).await;
    kept.map(|said| format!("{said} {next_step}."))
        .map_err(|error| {
            error
                .context("the token was not stored")
                .with_hint(next_step)
        })
}

pub fn agrees(question: &str, by_default: bool) -> Result<bool> {
    let mut answer = String::new();
    write!(io::stderr(), "{}", text::safe(question))
        .and_then(|()| io::stdin().read_line(&mut answer))
        .context("cannot ask")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
        || (by_default && answer == "\n"))
}

/// From a prompt with no echo, or all of standard input if that is not a terminal.
pub async fn read_hidden(prompt: &str) -> Result<String> {
    let Ok(modes) = termios::tcgetattr(io::stdin()) else {
        return files::read_text(Path::new("-"), token::SIZE_LIMIT * 4);
    };
    let prompt = text::safe(prompt).into_owned();
    tokio::select! {
        // First, so that the handler is in place before the echo goes off.
        biased;
        _ = tokio::signal::ctrl_c() => {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes);
            output::note("");
            Err(Error::failed("interrupted"))
        }
        typed = async { tokio::task::spawn_blocking(|| rpassword::prompt_password(prompt)).await } => {
            typed.context("cannot ask")?.context("cannot read from the terminal")
        }
    }
}

pub async fn log_out(name: String, overrides: &Overrides, output: &mut Output) -> Result<()> {
    let (_, http) = named(name, overrides)?;
    let emptied = http.token.vault().forget_all_but(None).await?;
    match http.token.source() {
        TokenSource::File(path) => output::note(format!(
            "The token_file {} is yours, and was left as it is.",
            path.display()
        )),
        _ => login::check_storable(&http)
            .err()
            .into_iter()
            .for_each(|error| output::note(error.message)),
    }
    match emptied.as_slice() {
        _ if output.json => output.record(
            &json!({"connection": http.connection.name, "removed_from": emptied}).to_string(),
        ),
        [] => output.line(&format!(
            "No token was stored for {}.",
            http.connection.name
        )),
        places => output.line(&format!(
            "Removed the token of {} from {}.",
            http.connection.name,
            places.join(" and ")
        )),
    }
}
