//! Tells every console and command that marking a thread as done can still be undone somewhere.
//!
//! A stored deadline would depend on the wall clock. A lock does not, and it ends with its process.

use std::{
    fs::{File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use crate::error::{ErrorContext, Result};

const FILE_NAME: &str = "hall-undo.lock";
const OWNER_ONLY: u32 = 0o600;

/// Keeps back the acknowledgements that can be undone, until it is dropped.
pub struct UndoHold(File);

impl UndoHold {
    /// Any number of holds can exist at once.
    pub fn take(state_folder: &Path) -> Result<Self> {
        let file = open(state_folder)?;
        file.lock_shared().context(failure(state_folder))?;

        Ok(Self(file))
    }
}

impl Drop for UndoHold {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is starting has a copy of the file.
        let _ = self.0.unlock();
    }
}

/// Whether any process has an [`UndoHold`].
pub fn is_held(state_folder: &Path) -> Result<bool> {
    let file = open(state_folder)?;

    let result = match file.try_lock() {
        Ok(()) => file.unlock().map(|()| false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(cause)) => Err(cause),
    };

    result.context(failure(state_folder))
}

fn open(state_folder: &Path) -> Result<File> {
    File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(OWNER_ONLY)
        .open(state_folder.join(FILE_NAME))
        .context(failure(state_folder))
}

fn failure(state_folder: &Path) -> String {
    format!("cannot lock {}", state_folder.join(FILE_NAME).display())
}
