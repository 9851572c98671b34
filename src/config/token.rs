//! A connection's token: where it comes from, and getting a new one after a refusal.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use secrecy::{ExposeSecret, SecretString};
use tokio::{
    process::Command,
    sync::{Mutex, watch},
    time::{Instant, timeout},
};

use super::vault::Vault;
use crate::{
    error::{Error, ErrorContext, ErrorKind, Result},
    files, text,
};

pub const SIZE_LIMIT: u64 = 16 << 10;
const BACKGROUND_COMMAND_LIMIT: Duration = Duration::from_secs(10);
/// A password manager may log or notify at each use, so it is not asked in a tight loop.
const COMMAND_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum TokenSource {
    Variable(String),
    Command(String),
    File(PathBuf),
    /// Wherever `login` put it.
    Stored,
    Given(SecretString),
}

pub struct Token {
    name: String,
    source: TokenSource,
    vault: Vault,
    is_optional: bool,
    held: watch::Sender<Option<Result<SecretString>>>,
    /// Held while the source is read; remembers the last reading that a refusal caused.
    reread_at: Mutex<Option<Instant>>,
}

impl Token {
    pub fn new(name: &str, source: TokenSource, vault: Vault) -> Self {
        Self {
            name: name.to_owned(),
            source,
            vault,
            is_optional: false,
            held: watch::Sender::new(None),
            reread_at: Mutex::default(),
        }
    }

    /// With nothing stored, an optional token is empty, and an empty one is not sent.
    pub fn optional_if(self, is_optional: bool) -> Self {
        Self {
            is_optional,
            ..self
        }
    }

    pub fn source(&self) -> &TokenSource {
        &self.source
    }

    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    /// Runs a token command while the terminal is still the operator's, so that it can prompt.
    pub async fn run_command_on_terminal(&self) -> Result<()> {
        let TokenSource::Command(line) = &self.source else {
            return Ok(());
        };
        let token = self.explained(run(line, true).await);
        self.held.send_replace(Some(token.clone()));
        token.map(drop)
    }

    pub fn set(&self, token: SecretString) {
        self.held.send_replace(Some(Ok(token)));
    }

    /// Without asking its source.
    pub fn held(&self) -> Option<SecretString> {
        self.held.borrow().clone()?.ok()
    }

    pub async fn get(&self) -> Result<SecretString> {
        if let Some(held) = self.held.borrow().clone() {
            return held;
        }
        let _reading = self.reread_at.lock().await;
        if let Some(held) = self.held.borrow().clone() {
            return held;
        }
        let token = self.read().await;
        self.held.send_replace(Some(token.clone()));
        token
    }

    /// Asks the source again, and returns a token only if it differs from the refused one.
    pub async fn other_than(&self, refused: Option<&SecretString>) -> Option<SecretString> {
        let differs = |token: &SecretString| {
            Some(token.expose_secret()) != refused.map(ExposeSecret::expose_secret)
        };
        let mut reread_at = self.reread_at.lock().await;
        if let Some(Ok(token)) = self.held.borrow().clone()
            && differs(&token)
        {
            return Some(token);
        }
        match self.source {
            TokenSource::Variable(_) | TokenSource::Given(_) => return None,
            TokenSource::Command(_) if reread_at.is_some_and(|at| at.elapsed() < COMMAND_PAUSE) => {
                return None;
            }
            _ => *reread_at = Some(Instant::now()),
        }
        let token = self.read().await.ok().filter(differs)?;
        self.set(token.clone());
        Some(token)
    }

    /// The operator asked for a refresh, so the next refusal runs the command at once.
    pub fn end_pause(&self) {
        if let Ok(mut reread_at) = self.reread_at.try_lock() {
            *reread_at = None;
        }
    }

    /// Waits, without troubling the service, until there is a token other than the present one.
    pub async fn renewed(&self) {
        let mut changes = self.held.subscribe();
        let refused = self.get().await.ok();
        while self.other_than(refused.as_ref()).await.is_none() {
            let _ = timeout(Duration::from_secs(2), changes.changed()).await;
        }
    }

    pub fn how_to_renew(&self) -> String {
        let login = format!("`eva-console login {}`", text::shell_word(&self.name));
        // The commands give this advice too, and have no key table.
        let key = "the console's login key (L by default)";
        match &self.source {
            TokenSource::Variable(name) => format!("Put a valid token in ${name}, or press {key}"),
            TokenSource::Command(_) => {
                format!("Check what token_command prints; {key} runs it again")
            }
            TokenSource::File(path) => {
                format!("Put a valid token in {}, or run {login}", path.display())
            }
            TokenSource::Stored | TokenSource::Given(_) => format!("Run {login}, or press {key}"),
        }
    }

    async fn read(&self) -> Result<SecretString> {
        self.explained(match &self.source {
            TokenSource::Variable(name) => match env::var(name) {
                Ok(text) => parse(&text),
                Err(_) => Err(Error::failed(format!("${name} is not set"))),
            },
            TokenSource::Command(line) => run(line, false).await,
            TokenSource::File(path) => read_file(path),
            TokenSource::Stored if self.is_optional => {
                Ok(self.vault.find().await.unwrap_or_default())
            }
            TokenSource::Stored => self.vault.find().await,
            TokenSource::Given(token) => Ok(token.clone()),
        })
    }

    fn explained(&self, token: Result<SecretString>) -> Result<SecretString> {
        token.map_err(|error| {
            let next_step = error.hint.unwrap_or_else(|| self.how_to_renew());
            Error::new(ErrorKind::NoToken, format!("no token: {}", error.message))
                .with_hint(next_step)
        })
    }
}

/// The first line, as `pass` prints it.
pub fn parse(text: &str) -> Result<SecretString> {
    let line = text.trim().lines().next().unwrap_or_default().trim();
    match line.strip_prefix("Bearer ").unwrap_or(line) {
        "" => Err(Error::failed("the token is empty")),
        token if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token.into()),
        _ => Err(Error::failed(
            "the token holds a space or a character that is not ASCII",
        )),
    }
}

pub fn read_file(path: &Path) -> Result<SecretString> {
    let (shown, path) = (path.display(), &files::regular(path)?);
    if fs::metadata(path)
        .context(format_args!("cannot read {shown}"))?
        .permissions()
        .mode()
        & 0o077
        != 0
    {
        let fix = format!("Run `chmod 600 {}`", text::shell_word(&shown.to_string()));
        return Err(Error::failed(format!("other users can reach {shown}")).with_hint(fix));
    }
    parse(&files::read_text(path, SIZE_LIMIT)?)
}

async fn run(line: &str, on_terminal: bool) -> Result<SecretString> {
    let mut command = Command::new("sh");
    command
        .args(["-c", line])
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    if !on_terminal {
        // In a group of its own it cannot read the keys that are meant for the console.
        command
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
    }
    let finished = command
        .spawn()
        .context("cannot start token_command")?
        .wait_with_output();
    let limit = if on_terminal {
        Duration::MAX
    } else {
        BACKGROUND_COMMAND_LIMIT
    };
    let output = timeout(limit, finished)
        .await
        .context("token_command")?
        .context("token_command")?;
    if !output.status.success() {
        return Err(Error::failed(format!(
            "token_command failed ({})",
            output.status
        )));
    }
    parse(&String::from_utf8_lossy(&output.stdout))
}
