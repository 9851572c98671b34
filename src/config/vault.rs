//! Stores the token from `login` in the system's keyring, the Linux kernel's, or a private file.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use keyring_core::{CredentialStore, Entry};
use secrecy::{ExposeSecret, SecretString};
use tokio::{sync::oneshot, time::timeout};

use super::{Connection, token};
use crate::{
    error::{Error, ErrorContext, Result},
    files,
    files::IfExists,
};

/// A keyring needs a timeout, because a dead D-Bus accepts a connection and never answers.
const KEYRING_TIMEOUT: Duration = Duration::from_secs(3);
const KEYRING_SERVICE: &str = "eva-console";

/// Where a token can be stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenStorage {
    SystemKeyring,
    KernelKeyring,
    File,
}

impl TokenStorage {
    const ALL: [Self; 3] = [Self::File, Self::KernelKeyring, Self::SystemKeyring];

    /// Tells the operator how long a token lasts in this storage.
    fn lifetime_note(self) -> &'static str {
        match self {
            Self::KernelKeyring => "It will not last past a reboot, or a few days without use",
            Self::SystemKeyring | Self::File => {
                "It lasts until you log out with `eva-console logout`"
            }
        }
    }
}

/// Why an operation on a keyring did not succeed.
#[derive(Debug)]
enum KeyringError {
    /// The keyring holds no such token, or this machine has no such keyring.
    Nothing(Error),
    /// The system's keyring is there but refuses or waits for a password. It may hold the token.
    Locked(Error),
}

impl KeyringError {
    /// `was_opened` says whether the keyring answered before the operation failed.
    fn new(keyring: TokenStorage, was_opened: bool, error: Error) -> Self {
        // The kernel's keyring has no lock. Where a sandbox forbids it, it cannot hold a token.
        if keyring != TokenStorage::SystemKeyring || !was_opened {
            return Self::Nothing(error);
        }

        let message = format!("{}. It is probably locked", error.message);
        Self::Locked(Error::failed(message).with_hint("Unlock the keyring, and try again"))
    }

    fn into_error(self) -> Error {
        match self {
            Self::Nothing(error) | Self::Locked(error) => error,
        }
    }
}

/// The stored token of one connection.
///
/// The token is stored under both the connection's name and its host. If the name is later given
/// to another host, that host is not sent the token.
#[derive(Clone)]
pub struct Vault {
    /// The name of the token's entry in a keyring.
    account: String,
    file: PathBuf,
}

impl Vault {
    pub fn new(state_dir: &Path, connection: &Connection) -> Self {
        let account = format!("{}@{}", connection.name, connection.address.host_and_port());
        let file_name = account.replace('%', "%25").replace('/', "%2F");

        Self {
            account,
            file: state_dir.join("tokens").join(file_name),
        }
    }

    /// Looks for the token in the private file, and then in the keyrings.
    /// Returns `None` if the operator has not logged in.
    pub async fn find(&self) -> Result<Option<SecretString>> {
        if self.file.exists() {
            return token::read_file(&self.file).map(Some);
        }

        for keyring in [TokenStorage::KernelKeyring, TokenStorage::SystemKeyring] {
            match self.with_keyring_entry(keyring, Entry::get_password).await {
                Ok(text) => return token::parse(&text).map(Some),
                Err(KeyringError::Locked(error)) => return Err(error),
                Err(KeyringError::Nothing(_)) => {}
            }
        }

        Ok(None)
    }

    /// Stores the token. Returns a message that says where it is stored, and for how long.
    pub async fn store(&self, storage: TokenStorage, token: &SecretString) -> Result<String> {
        if storage == TokenStorage::File {
            self.write_file(token)?;
        } else {
            let token = token.clone();
            let set_password = move |entry: &Entry| entry.set_password(token.expose_secret());
            let stored = self.with_keyring_entry(storage, set_password).await;
            stored.map_err(KeyringError::into_error)?;
        }

        // An older token in another storage could be found before the new one.
        for other in TokenStorage::ALL
            .into_iter()
            .filter(|other| *other != storage)
        {
            let removal = self.remove_from(other).await;

            // The system's keyring is searched last, so a token that is locked in it does no harm.
            if other != TokenStorage::SystemKeyring {
                removal?;
            }
        }

        let description = self.describe(storage);
        let lifetime = storage.lifetime_note();
        Ok(format!("Stored in {description}. {lifetime}."))
    }

    /// Removes the token from every storage, and describes each storage that had one.
    pub async fn remove_everywhere(&self) -> Result<Vec<String>> {
        let mut emptied = Vec::new();

        for storage in TokenStorage::ALL {
            let had_token = self.remove_from(storage).await?;
            if had_token {
                emptied.push(self.describe(storage));
            }
        }

        Ok(emptied)
    }

    /// What messages call the storage.
    pub fn describe(&self, storage: TokenStorage) -> String {
        match storage {
            TokenStorage::SystemKeyring => "the system's keyring".to_owned(),
            TokenStorage::KernelKeyring => "the kernel's keyring".to_owned(),
            TokenStorage::File => format!("the private file {} (0600)", self.file.display()),
        }
    }

    fn write_file(&self, token: &SecretString) -> Result<()> {
        let tokens_folder_and_state_folder = self.file.ancestors().skip(1).take(2);
        for folder in tokens_folder_and_state_folder {
            files::create_private_folder(folder)?;
        }

        files::save(
            &self.file,
            token.expose_secret().as_bytes(),
            IfExists::Replace,
        )
    }

    /// Returns whether a token was removed. A keyring that is locked is an error.
    async fn remove_from(&self, storage: TokenStorage) -> Result<bool> {
        if storage != TokenStorage::File {
            return match self
                .with_keyring_entry(storage, Entry::delete_credential)
                .await
            {
                Ok(()) => Ok(true),
                Err(KeyringError::Nothing(_)) => Ok(false),
                Err(KeyringError::Locked(error)) => Err(error.context("a stored token may remain")),
            };
        }

        match fs::remove_file(&self.file) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error).context(format_args!("cannot remove {}", self.file.display())),
        }
    }

    /// Runs `operation` on the token's entry in a keyring, within the timeout.
    async fn with_keyring_entry<T: Send + 'static>(
        &self,
        keyring: TokenStorage,
        operation: impl FnOnce(&Entry) -> keyring_core::Result<T> + Send + 'static,
    ) -> Result<T, KeyringError> {
        let (sender, receiver) = oneshot::channel();
        let account = self.account.clone();
        let was_opened = Arc::new(AtomicBool::new(false));
        let thread_was_opened = was_opened.clone();

        // This is not a blocking task of tokio's, because tokio would wait at exit if it hung.
        thread::spawn(move || {
            let result = open_keyring(keyring).and_then(|store| {
                thread_was_opened.store(true, Ordering::Relaxed);

                let entry = store.build(KEYRING_SERVICE, &account, None)?;
                operation(&entry)
            });
            // After the timeout, nobody is waiting for the result.
            let _ = sender.send(result);
        });

        let name = self.describe(keyring);
        let message = match timeout(KEYRING_TIMEOUT, receiver).await {
            Ok(Ok(Ok(value))) => return Ok(value),
            Ok(Ok(Err(keyring_core::Error::NoEntry))) => {
                return Err(KeyringError::Nothing(Error::failed(format!(
                    "{name} has no such token"
                ))));
            }
            Ok(Ok(Err(cause))) => format!("{name} cannot be used: {cause}"),
            Ok(Err(_)) | Err(_) => format!("{name} does not answer"),
        };

        Err(KeyringError::new(
            keyring,
            was_opened.load(Ordering::Relaxed),
            Error::failed(message),
        ))
    }
}

fn open_keyring(keyring: TokenStorage) -> keyring_core::Result<Arc<CredentialStore>> {
    match keyring {
        #[cfg(target_os = "linux")]
        TokenStorage::SystemKeyring => Ok(zbus_secret_service_keyring_store::Store::new()?),
        #[cfg(target_os = "linux")]
        TokenStorage::KernelKeyring => Ok(linux_keyutils_keyring_store::Store::new()?),
        #[cfg(target_os = "macos")]
        TokenStorage::SystemKeyring => Ok(apple_native_keyring_store::keychain::Store::new()?),
        _ => Err(keyring_core::Error::NoDefaultStore),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_locked(keyring: TokenStorage, was_opened: bool) -> bool {
        let error = KeyringError::new(keyring, was_opened, Error::failed("refused"));

        matches!(error, KeyringError::Locked(_))
    }

    #[test]
    fn a_system_keyring_that_opens_and_then_refuses_is_locked() {
        assert!(is_locked(TokenStorage::SystemKeyring, true));
    }

    #[test]
    fn a_machine_with_no_system_keyring_has_no_token_in_it() {
        assert!(!is_locked(TokenStorage::SystemKeyring, false));
    }

    #[test]
    fn a_kernel_keyring_that_is_forbidden_has_no_token_in_it() {
        assert!(!is_locked(TokenStorage::KernelKeyring, true));
    }
}
