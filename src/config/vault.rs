//! Where `login` keeps a token: the system's keyring, the kernel's, or a private file.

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

/// A dead D-Bus accepts a connection and never answers.
const KEYRING_WAIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenStorage {
    SystemKeyring,
    KernelKeyring,
    File,
}

/// A token is kept under its connection's name and host, so that it never follows the name to another host.
#[derive(Clone)]
pub struct Vault {
    account: String,
    file: PathBuf,
}

impl Vault {
    pub fn new(state_dir: &Path, connection: &Connection) -> Self {
        let account = format!("{}@{}", connection.name, connection.address.host_and_port());
        Self {
            file: state_dir
                .join("tokens")
                .join(account.replace('%', "%25").replace('/', "%2F")),
            account,
        }
    }

    pub async fn find(&self) -> Result<SecretString> {
        if self.file.exists() {
            return token::read_file(&self.file);
        }
        for place in [TokenStorage::KernelKeyring, TokenStorage::SystemKeyring] {
            if let Ok(text) = self.with_entry(place, Entry::get_password).await {
                return token::parse(&text);
            }
        }
        Err(Error::failed("you have not logged in"))
    }

    /// Stores the token and removes older ones elsewhere, which could hide it. Says where it is and for how long.
    pub async fn keep(&self, place: TokenStorage, token: &SecretString) -> Result<String> {
        if place == TokenStorage::File {
            self.file
                .ancestors()
                .skip(1)
                .take(2)
                .try_for_each(files::private_folder)?;
            files::save(&self.file, token.expose_secret().as_bytes(), true)?;
        } else {
            let token = token.clone();
            self.with_entry(place, move |entry| {
                entry.set_password(token.expose_secret())
            })
            .await?;
        }
        self.forget_all_but(Some(place)).await?;
        let lasts = match place {
            TokenStorage::KernelKeyring => {
                "It will not last past a reboot, or a few days without use"
            }
            TokenStorage::SystemKeyring | TokenStorage::File => {
                "It lasts until you log out with `eva-console logout`"
            }
        };
        Ok(format!("Stored in {}. {lasts}.", self.describe(place)))
    }

    /// Returns the places that held a token.
    pub async fn forget_all_but(&self, kept: Option<TokenStorage>) -> Result<Vec<String>> {
        let mut emptied = Vec::new();
        for place in [
            TokenStorage::File,
            TokenStorage::KernelKeyring,
            TokenStorage::SystemKeyring,
        ] {
            let removed = match place {
                _ if Some(place) == kept => false,
                TokenStorage::File => match fs::remove_file(&self.file) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => false,
                    other => other
                        .map(|()| true)
                        .context(format_args!("cannot remove {}", self.file.display()))?,
                },
                keyring => self
                    .with_entry(keyring, Entry::delete_credential)
                    .await
                    .is_ok(),
            };
            emptied.extend(removed.then(|| self.describe(place)));
        }
        Ok(emptied)
    }

    pub fn describe(&self, place: TokenStorage) -> String {
        match place {
            TokenStorage::SystemKeyring => "the system's keyring".to_owned(),
            TokenStorage::KernelKeyring => "the kernel's keyring".to_owned(),
            TokenStorage::File => format!("the private file {} (0600)", self.file.display()),
        }
    }

    // A plain thread, because the runtime would wait at exit for a blocking task that hangs.
    async fn with_entry<T: Send + 'static>(
        &self,
        place: TokenStorage,
        work: impl FnOnce(&Entry) -> keyring_core::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let account = self.account.clone();
        thread::spawn(move || {
            answer
                .send(
                    open(place)
                        .and_then(|store| work(&store.build("eva-console", &account, None)?)),
                )
                .ok()
        });
        let name = self.describe(place);
        let reply = timeout(KEYRING_WAIT, answered)
            .await
            .map_err(|_| Error::failed(format!("{name} does not answer")))?;
        reply
            .context(&name)?
            .context(format_args!("{name} cannot be used"))
    }
}

fn open(place: TokenStorage) -> keyring_core::Result<Arc<CredentialStore>> {
    match place {
        #[cfg(target_os = "linux")]
        TokenStorage::SystemKeyring => Ok(zbus_secret_service_keyring_store::Store::new()?),
        #[cfg(target_os = "linux")]
        TokenStorage::KernelKeyring => Ok(linux_keyutils_keyring_store::Store::new()?),
        #[cfg(target_os = "macos")]
        TokenStorage::SystemKeyring => Ok(apple_native_keyring_store::keychain::Store::new()?),
        _ => Err(keyring_core::Error::NoDefaultStore),
    }
}
