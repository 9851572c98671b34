//! File locks that keep two consoles from sending the same write, or writing to the same target.
//!
//! The operating system releases a lock when the process that holds it dies.

use std::{
    fs::{self, File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    error::{ErrorContext, Result},
    files,
};

const LOCKS_FOLDER: &str = "locks";

/// [`Lock::is_held`] takes the lock for an instant, so one failure to get it proves nothing.
const ACQUIRE_TRIES: usize = 5;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(20);

/// An exclusive lock on a file in the state folder. Dropping the value releases the lock.
pub struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// Returns `None` if another task or process holds the lock with this name.
    pub async fn acquire(state_dir: &Path, name: &str) -> Result<Option<Self>> {
        files::create_private_folder(&state_dir.join(LOCKS_FOLDER))?;
        files::create_private_folder(state_dir)?;

        let path = lock_path(state_dir, name);
        let file = files::open_private(&path)?;

        for _ in 0..ACQUIRE_TRIES {
            match file.try_lock() {
                Ok(()) => {
                    return Ok(Some(Self { path, file }));
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE_BETWEEN_TRIES).await,
                Err(error) => {
                    return Err(error).context(format_args!("cannot lock {}", path.display()));
                }
            }
        }

        Ok(None)
    }

    pub fn is_held(state_dir: &Path, name: &str) -> bool {
        let Ok(file) = File::open(lock_path(state_dir, name)) else {
            return false;
        };

        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Notes in the lock's file how long the machine had been running when the write was made.
    pub fn note_uptime(&self, seconds: i64) {
        // Without the note the write counts as old, which is safe.
        let _ = write!(&self.file, "{seconds}");
    }

    pub fn noted_uptime(state_dir: &Path, name: &str) -> Option<i64> {
        let note = fs::read_to_string(lock_path(state_dir, name)).ok()?;

        note.parse().ok()
    }

    /// Releases the lock and deletes its file. Call this only once the entry is settled.
    ///
    /// While an entry's outcome is unknown, its file must stay. Otherwise one process could lock
    /// the deleted file and another a new file of the same name, and both would send the write.
    pub fn release_and_delete(self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn lock_path(state_dir: &Path, name: &str) -> PathBuf {
    state_dir.join(LOCKS_FOLDER).join(name)
}
