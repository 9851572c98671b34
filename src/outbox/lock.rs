//! The lock that a process holds on an entry while it sends it. The system drops it when the process dies.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    error::{ErrorContext, Result},
    files,
};

pub struct Lock {
    path: PathBuf,
    _held: File,
}

impl Lock {
    /// `None` if someone else is sending the entry.
    pub async fn take(state_dir: &Path, key: &str) -> Result<Option<Self>> {
        let path = path(state_dir, key);
        path.ancestors()
            .skip(1)
            .take(2)
            .try_for_each(files::private_folder)?;
        let file = files::open_private(&path)?;
        // `is_held` takes the lock for an instant, so one refusal proves nothing.
        for _ in 0..5 {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { path, _held: file })),
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(20)).await
                }
                Err(error) => {
                    return Err(error).context(format_args!("cannot lock {}", path.display()));
                }
            }
        }
        Ok(None)
    }

    pub fn is_held(state_dir: &Path, key: &str) -> bool {
        File::open(path(state_dir, key))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Only for a settled entry. While it is unknown the file must stay, or two processes could lock two files.
    pub fn retire(self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn path(state_dir: &Path, key: &str) -> PathBuf {
    state_dir.join("locks").join(key)
}
