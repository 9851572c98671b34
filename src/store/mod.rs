//! The operator's SQLite file, on a thread of its own so that a slow disk never holds up a key.

pub mod chats;
mod columns;
mod cursors;
pub mod drafts;
pub mod entries;
pub mod inbox;
mod migrations;
pub mod operations;

use std::{
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

use rusqlite::Connection;
use tokio::sync::oneshot;

use crate::{
    error::{ErrorContext, Result},
    files,
};

/// How long to wait for another console to finish its transaction.
const BUSY_WAIT: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce(Result<&mut Connection>) + Send>;

#[derive(Clone, Debug)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    folder: PathBuf,
}

impl Store {
    /// The file is opened at first use, and again after a failure to open it.
    pub fn new(folder: &Path) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let own_folder = folder.to_owned();
        thread::spawn(move || {
            let mut connection = None;
            for job in queue {
                match connection.take().map_or_else(|| open(&own_folder), Ok) {
                    Ok(opened) => job(Ok(connection.insert(opened))),
                    Err(error) => job(Err(error)),
                }
            }
        });
        Self {
            jobs,
            folder: folder.to_owned(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let doing = format!("cannot use {}", file(&self.folder).display());
        let job = move |connection: Result<&mut Connection>| {
            let _ = answer.send(connection.and_then(|connection| work(connection).context(doing)));
        };
        self.jobs
            .send(Box::new(job))
            .context("the store has stopped")?;
        answered.await.context("the store has stopped")?
    }
}

fn file(folder: &Path) -> PathBuf {
    folder.join("state.sqlite3")
}

fn open(folder: &Path) -> Result<Connection> {
    let path = file(folder);
    files::private_folder(folder)?;
    // SQLite gives its journal the mode of this file.
    if !path.exists() {
        files::open_private(&path)?;
    }
    let doing = format!("cannot open {}", path.display());
    let mut connection = Connection::open(&path).context(&doing)?;
    connection.busy_timeout(BUSY_WAIT).context(&doing)?;
    // A rollback journal, not WAL: home folders on jump hosts are often on NFS, where WAL does not work.
    // EXTRA makes a commit survive a power cut, and a key must be on disk before its write leaves.
    connection
        .execute_batch("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;")
        .context(&doing)?;
    migrations::apply(&mut connection, migrations::STEPS).context(&doing)?;
    entries::expire_payloads(&connection, jiff::Timestamp::now()).context(&doing)?;
    Ok(connection)
}
