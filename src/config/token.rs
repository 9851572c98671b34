//! A connection's token: reading it from its source, and getting a new one after a refusal.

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

/// The size of the largest token file, in bytes.
pub const MAX_TOKEN_FILE_BYTES: u64 = 16 * 1024;
const BACKGROUND_COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
/// The shortest time between two reruns of a token command. A password manager may log each use,
/// or notify the operator of it.
const COMMAND_COOLDOWN: Duration = Duration::from_secs(30);
/// How often the source is checked while waiting for a new token.
const RENEWAL_POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The bits of a file's mode that give access to anyone but its owner.
const GROUP_AND_OTHER_BITS: u32 = 0o077;

/// Where a connection's token comes from.
#[derive(Clone, Debug)]
pub enum TokenSource {
    /// An environment variable with this name.
    Variable(String),
    /// The output of this shell command.
    Command(String),
    File(PathBuf),
    /// The vault, where `login` stores a token.
    Stored,
    /// This fixed token.
    Given(SecretString),
}

/// A connection's token. It is read from its source when first needed, and then cached.
pub struct Token {
    connection_name: String,
    source: TokenSource,
    vault: Vault,
    is_optional: bool,
    /// The token or the error from reading it. It is `None` until the source has been read.
    cache: watch::Sender<Option<Result<SecretString>>>,
    /// When a refusal last caused the source to be read again. The mutex is locked during each
    /// read, so that concurrent requests do not all read the source.
    last_reread: Mutex<Option<Instant>>,
}

/// Looks at a connection's token without running a command or asking a keyring.
#[derive(Clone)]
pub struct TokenWatcher {
    pub connection_name: String,
    source: TokenSource,
    cache: watch::Receiver<Option<Result<SecretString>>>,
}

impl TokenWatcher {
    /// The token, if it has been read already or is in the environment.
    pub fn known_token(&self) -> Option<SecretString> {
        if let Some(Ok(token)) = &*self.cache.borrow() {
            return Some(token.clone());
        }

        match &self.source {
            TokenSource::Variable(name) => Some(env::var(name).ok()?.trim().into()),
            TokenSource::Given(token) => Some(token.clone()),
            TokenSource::Command(_) | TokenSource::File(_) | TokenSource::Stored => None,
        }
    }
}

impl Token {
    pub fn new(connection_name: &str, source: TokenSource, vault: Vault) -> Self {
        Self {
            connection_name: connection_name.to_owned(),
            source,
            vault,
            is_optional: false,
            cache: watch::Sender::new(None),
            last_reread: Mutex::default(),
        }
    }

    /// An optional token is empty when none is stored. An empty token is not sent.
    pub fn optional_if(self, is_optional: bool) -> Self {
        Self {
            is_optional,
            ..self
        }
    }

    pub fn source(&self) -> &TokenSource {
        &self.source
    }

    pub fn watcher(&self) -> TokenWatcher {
        TokenWatcher {
            connection_name: self.connection_name.clone(),
            source: self.source.clone(),
            cache: self.cache.subscribe(),
        }
    }

    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    /// Runs the token command, if there is one, with access to the terminal so that it can prompt.
    ///
    /// Call this only while the console is not drawing on the terminal.
    pub async fn run_command_on_terminal(&self) -> Result<()> {
        let TokenSource::Command(command_line) = &self.source else {
            return Ok(());
        };

        let result = run_command(command_line, CommandMode::OnTerminal)
            .await
            .map_err(|error| self.no_token_error(error));
        self.cache.send_replace(Some(result.clone()));

        result?;
        Ok(())
    }

    pub fn set(&self, token: SecretString) {
        self.cache.send_replace(Some(Ok(token)));
    }

    /// The cached token, if there is one. The source is not read.
    pub fn cached(&self) -> Option<SecretString> {
        self.cached_result()?.ok()
    }

    /// The token. Only the first call reads the source.
    pub async fn get(&self) -> Result<SecretString> {
        if let Some(result) = self.cached_result() {
            return result;
        }

        let _read_lock = self.last_reread.lock().await;
        // Another task may have read the source while this one waited for the lock.
        if let Some(result) = self.cached_result() {
            return result;
        }

        let result = self.read_source().await;
        self.cache.send_replace(Some(result.clone()));
        result
    }

    /// Looks for a token that differs from the refused one, in the cache and then in the source.
    pub async fn find_replacement(&self, refused: Option<&SecretString>) -> Option<SecretString> {
        let refused = refused.map(ExposeSecret::expose_secret);
        let is_new = |token: &SecretString| Some(token.expose_secret()) != refused;

        let mut last_reread = self.last_reread.lock().await;
        if let Some(token) = self.cached().filter(is_new) {
            return Some(token);
        }

        if !self.may_reread(*last_reread) {
            return None;
        }
        *last_reread = Some(Instant::now());

        let token = self.read_source().await.ok().filter(is_new)?;
        self.set(token.clone());
        Some(token)
    }

    /// Lets the next refusal rerun the token command at once, for when the operator refreshes.
    pub fn end_cooldown(&self) {
        if let Ok(mut last_reread) = self.last_reread.try_lock() {
            *last_reread = None;
        }
    }

    /// Waits until there is a token other than the current one. Nothing is sent to the service.
    pub async fn wait_for_renewal(&self) {
        let mut cache_changes = self.cache.subscribe();
        let refused = self.get().await.ok();

        while self.find_replacement(refused.as_ref()).await.is_none() {
            // A login in the console ends this wait early.
            let _ = timeout(RENEWAL_POLL_INTERVAL, cache_changes.changed()).await;
        }
    }

    /// Tells the operator how to supply a new token.
    pub fn how_to_renew(&self) -> String {
        let name = text::shell_word(&self.connection_name);
        let login = format!("`eva-console login {name}`");
        // The key is not named, because the operator may have remapped it.
        let key = "the console's login key";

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

    fn cached_result(&self) -> Option<Result<SecretString>> {
        self.cache.borrow().clone()
    }

    /// Whether the source could have changed, and may be read again now.
    fn may_reread(&self, last_reread: Option<Instant>) -> bool {
        match self.source {
            TokenSource::Variable(_) | TokenSource::Given(_) => false,
            TokenSource::Command(_) => {
                last_reread.is_none_or(|time| time.elapsed() >= COMMAND_COOLDOWN)
            }
            TokenSource::File(_) | TokenSource::Stored => true,
        }
    }

    async fn read_source(&self) -> Result<SecretString> {
        let result = match &self.source {
            TokenSource::Variable(name) => read_variable(name),
            TokenSource::Command(line) => run_command(line, CommandMode::Background).await,
            TokenSource::File(path) => read_file(path),
            TokenSource::Stored => self.read_stored().await,
            TokenSource::Given(token) => Ok(token.clone()),
        };

        result.map_err(|error| self.no_token_error(error))
    }

    async fn read_stored(&self) -> Result<SecretString> {
        match self.vault.find().await? {
            Some(token) => Ok(token),
            None if self.is_optional => Ok(SecretString::default()),
            None => Err(Error::failed("you have not logged in")),
        }
    }

    /// Turns a failure to read the source into an error that says how to supply a token.
    fn no_token_error(&self, cause: Error) -> Error {
        let message = format!("no token: {}", cause.message);
        let hint = cause.hint.unwrap_or_else(|| self.how_to_renew());

        Error::new(ErrorKind::NoToken, message).with_hint(hint)
    }
}

/// Takes a token from the first line of `text`, which is where password managers print it.
pub fn parse(text: &str) -> Result<SecretString> {
    let first_line = text.trim().lines().next().unwrap_or_default().trim();
    let token = first_line.strip_prefix("Bearer ").unwrap_or(first_line);

    if token.is_empty() {
        return Err(Error::failed("the token is empty"));
    }
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::failed(
            "the token holds a space or a character that is not ASCII",
        ));
    }
    Ok(token.into())
}

/// Reads a token from a file. A file that other users can access is refused.
pub fn read_file(path: &Path) -> Result<SecretString> {
    let shown_path = path.display();
    let absolute_path = files::require_regular_file(path)?;
    let metadata =
        fs::metadata(&absolute_path).context(format_args!("cannot read {shown_path}"))?;

    let is_private = metadata.permissions().mode() & GROUP_AND_OTHER_BITS == 0;
    if !is_private {
        let quoted_path = text::shell_word(&shown_path.to_string());
        let error = Error::failed(format!("other users can access {shown_path}"));
        return Err(error.with_hint(format!("Run `chmod 600 {quoted_path}`")));
    }

    parse(&files::read_text(&absolute_path, MAX_TOKEN_FILE_BYTES)?)
}

fn read_variable(name: &str) -> Result<SecretString> {
    match env::var(name) {
        Ok(text) => parse(&text),
        Err(_) => Err(Error::failed(format!("${name} is not set"))),
    }
}

/// How a token command is run.
#[derive(Clone, Copy, PartialEq)]
enum CommandMode {
    /// The command may prompt the operator, and has no timeout.
    OnTerminal,
    /// The command has no access to the terminal, and must finish within a timeout.
    Background,
}

async fn run_command(command_line: &str, mode: CommandMode) -> Result<SecretString> {
    let mut command = Command::new("sh");
    command
        .args(["-c", command_line])
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    if mode == CommandMode::Background {
        // In its own process group, the command cannot read keys that are meant for the console.
        command
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
    }
    let time_limit = match mode {
        CommandMode::OnTerminal => Duration::MAX,
        CommandMode::Background => BACKGROUND_COMMAND_TIMEOUT,
    };

    let child = command.spawn().context("cannot start token_command")?;
    let finished = timeout(time_limit, child.wait_with_output())
        .await
        .context("token_command")?;
    let output = finished.context("token_command")?;

    if !output.status.success() {
        let message = format!("token_command failed ({})", output.status);
        return Err(Error::failed(message));
    }
    parse(&String::from_utf8_lossy(&output.stdout))
}
