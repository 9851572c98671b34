//! The operator's SQLite database.
//!
//! All queries run on one background thread, so that a slow disk never delays a key press.

mod annotations;
pub mod card_writes;
pub mod chat_upkeep;
pub mod chats;
mod columns;
mod cursors;
pub mod drafts;
pub mod entries;
pub mod inbox;
mod migrations;
pub mod operations;
mod preferences;
mod selections;
pub mod undo_hold;

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode};
use tokio::sync::oneshot;

use crate::{
    error::{ErrorContext, Result},
    files,
};

/// How long to wait for another console to finish its transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// How long to wait while the database is known to be locked. Tasks run one after another, so with
/// the full timeout a write would wait that long for every task ahead of it.
const BUSY_TIMEOUT_WHILE_LOCKED: Duration = Duration::from_millis(100);

/// `synchronous = EXTRA` makes a commit survive a power cut, which matters because a write's key
/// must be on disk before the write is sent. `secure_delete` overwrites deleted data.
///
/// The journal mode stays the default, a rollback journal. Home folders on jump hosts are often on
/// NFS, where a write-ahead log does not work.
const PRAGMAS: &str = "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;";

/// Work for the database thread. It is given the database, or the error from opening it.
type DatabaseTask = Box<dyn FnOnce(Result<&mut Connection>) -> Access + Send>;

/// Whether a task got at the database.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Granted,
    /// Another process held the lock for the whole timeout, or the file could not be opened.
    Denied,
}

impl Access {
    fn of<T>(result: &rusqlite::Result<T>) -> Self {
        let code = result
            .as_ref()
            .err()
            .and_then(rusqlite::Error::sqlite_error_code);

        if code == Some(ErrorCode::DatabaseBusy) {
            Self::Denied
        } else {
            Self::Granted
        }
    }

    /// How long the next task waits for the lock.
    fn next_timeout(self) -> Duration {
        match self {
            Self::Granted => BUSY_TIMEOUT,
            Self::Denied => BUSY_TIMEOUT_WHILE_LOCKED,
        }
    }
}

/// A handle to the database. Each submodule adds the methods for its tables.
#[derive(Clone, Debug)]
pub struct Store {
    tasks: mpsc::Sender<DatabaseTask>,
    folder: PathBuf,
}

impl Store {
    /// Starts the database thread. The file is not opened until it is first used.
    pub fn new(folder: &Path) -> Self {
        let (sender, receiver) = mpsc::channel();
        let thread_folder = folder.to_owned();
        thread::spawn(move || run_tasks(&thread_folder, receiver));

        Self {
            tasks: sender,
            folder: folder.to_owned(),
        }
    }

    /// The state folder, which holds the database.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Runs `work` on the database thread, and waits for its result.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let error_context = format!("cannot use {}", database_path(&self.folder).display());
        let task = move |opened: Result<&mut Connection>| {
            let mut access = Access::Denied;
            let result = opened.and_then(|db| {
                let result = work(db);
                access = Access::of(&result);

                result.context(error_context)
            });

            // The caller may have stopped waiting.
            let _ = sender.send(result);
            access
        };

        self.tasks
            .send(Box::new(task))
            .context("the store has stopped")?;

        receiver.await.context("the store has stopped")?
    }
}

/// The loop of the database thread. If the file cannot be opened, the next task tries again.
fn run_tasks(folder: &Path, tasks: mpsc::Receiver<DatabaseTask>) {
    let mut connection: Option<Connection> = None;
    let mut last_access = Access::Granted;

    for task in tasks {
        let timeout = last_access.next_timeout();
        let opened = match connection.take() {
            Some(db) => Ok(db),
            None => open(folder, timeout),
        };

        last_access = match opened {
            Ok(db) => {
                // This fails only for a closed connection, which the task then reports.
                let _ = db.busy_timeout(timeout);
                task(Ok(connection.insert(db)))
            }
            Err(error) => task(Err(error)),
        };
    }
}

fn database_path(folder: &Path) -> PathBuf {
    folder.join("state.sqlite3")
}

/// Opens or creates the database, migrates it, and deletes the bodies of old writes.
fn open(folder: &Path, busy_timeout: Duration) -> Result<Connection> {
    let path = database_path(folder);
    files::create_private_folder(folder)?;
    // The file is created as private here. SQLite gives its journal the same permissions.
    if !path.exists() {
        files::open_private(&path)?;
    }

    let error_context = format!("cannot open {}", path.display());
    let mut db = Connection::open(&path).context(&error_context)?;
    db.busy_timeout(busy_timeout).context(&error_context)?;
    db.execute_batch(PRAGMAS).context(&error_context)?;

    migrations::apply(&mut db, migrations::STEPS).context(&error_context)?;
    entries::delete_expired_bodies(&db, jiff::Timestamp::now()).context(&error_context)?;

    Ok(db)
}
