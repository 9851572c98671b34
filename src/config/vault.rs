//! Stores the token from `login` in the system's keyring, the Linux kernel's, or a private file.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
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
    pub async fn find(&self) -> Result<SecretString> {
        if self.file.exists() {
            return token::read_file(&self.file);
        }

        for keyring in [TokenStorage::KernelKeyring, TokenStorage::SystemKeyring] {
            if let Ok(text) = self.with_keyring_entry(keyring, Entry::get_password).await {
                return token::parse(&text);
            }
        }
        Err(Error::failed("you have not logged in"))
    }

    /// Stores the token. Returns a message that says where it is stored, and for how long.
    pub async fn store(&self, storage: TokenStorage, token: &SecretString) -> Result<String> {
        if storage == TokenStorage::File {
            self.write_file(token)?;
        } else {
            let token = token.clone();
            let set_password = move |entry: &Entry| entry.set_password(token.expose_secret());
            self.with_keyring_entry(storage, set_password).await?;
        }

        // An older token in another storage could be found before the new one.
        self.remove_all_except(Some(storage)).await?;

        let description = self.describe(storage);
        let lifetime = storage.lifetime_note();
        Ok(format!("Stored in {description}. {lifetime}."))
    }

    /// Removes the token from every storage but `exception`. Describes each storage that had one.
    pub async fn remove_all_except(&self, exception: Option<TokenStorage>) -> Result<Vec<String>> {
        let mut emptied = Vec::new();

        for storage in TokenStorage::ALL {
            if Some(storage) == exception {
                continue;
            }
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

        let overwrite = true;
        files::save(&self.file, token.expose_secret().as_bytes(), overwrite)
    }

    /// Returns whether a token was removed. A keyring that cannot be used counts as empty.
    async fn remove_from(&self, storage: TokenStorage) -> Result<bool> {
        if storage != TokenStorage::File {
            let deletion = self.with_keyring_entry(storage, Entry::delete_credential);
            return Ok(deletion.await.is_ok());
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
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let account = self.account.clone();

        // This is not a blocking task of tokio's, because tokio would wait at exit if it hung.
        thread::spawn(move || {
            let result = open_keyring(keyring).and_then(|store| {
                let entry = store.build(KEYRING_SERVICE, &account, None)?;
                operation(&entry)
            });
            // After the timeout, nobody is waiting for the result.
            let _ = sender.send(result);
        });

        let name = self.describe(keyring);
        let Ok(received) = timeout(KEYRING_TIMEOUT, receiver).await else {
            return Err(Error::failed(format!("{name} does not answer")));
        };
        let result = received.context(&name)?;
        result.context(format_args!("{name} cannot be used"))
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
