//! Tells every console and command that marking a thread as done can still be undone somewhere.
//!
//! A stored deadline would depend on the wall clock. A lock does not, and it ends with its process.

use std::{
    fs::{File, TryLockError},
    path::Path,
};

use crate::{
    error::{ErrorContext, Result},
    files,
};

const FILE_NAME: &str = "hall-undo.lock";

/// Keeps back the acknowledgements that can be undone, until it is dropped.
pub struct UndoHold(File);

impl UndoHold {
    /// Any number of holds can exist at once.
    pub fn take(state_folder: &Path) -> Result<Self> {
        let file = open(state_folder)?;
        file.lock_shared().context(cannot_lock(state_folder))?;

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

    result.context(cannot_lock(state_folder))
}

fn open(state_folder: &Path) -> Result<File> {
    files::open_private(&state_folder.join(FILE_NAME))
}

fn cannot_lock(state_folder: &Path) -> String {
    format!("cannot lock {}", state_folder.join(FILE_NAME).display())
}
