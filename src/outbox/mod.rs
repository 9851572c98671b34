//! The one road for writes: never to the wrong place, never twice. `docs/writes.md` gives the rules.

mod delivery;
mod lock;
#[cfg(test)]
mod tests;

use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;
use uuid::Uuid;

use self::{
    delivery::{Delivery, History},
    lock::Lock,
};
use crate::{
    clients::WriteEndpoint,
    config::Connection,
    error::{Error, ErrorKind, Result},
    model::write::{StoredWrite, WriteTarget},
    store::Store,
    text, time,
};
pub use crate::{
    net::Progress,
    store::entries::{EntryState, OutboxEntry},
};

/// After this long an agent may have forgotten a key, and only a version would stop a second run.
const UNVERSIONED_RETRY_LIMIT_MS: i64 = 10 * 60 * 1000;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// With the reply, which is null if it was empty.
    Done(Value),
    NotSent(Error),
    Refused(Error),
    Conflict(Error),
    Unknown {
        id: i64,
        retry_refused: bool,
        error: Error,
    },
}

impl Outcome {
    /// The outcome of a write that failed before it was stored.
    pub fn before_sending(error: Error) -> Self {
        if error.is_conflict() {
            Self::Conflict(error)
        } else {
            Self::NotSent(error)
        }
    }

    /// The outcome as a command reports it.
    pub fn result(&self) -> Result<&Value> {
        match self {
            Self::Done(reply) => Ok(reply),
            Self::NotSent(error) => Err(error.clone().context("not sent")),
            Self::Refused(error) => Err(error.clone()),
            Self::Conflict(error) if matches!(error.kind, ErrorKind::Claimed(_)) => {
                Err(error.clone())
            }
            Self::Conflict(error) => Err(Error::new(
                ErrorKind::Conflict,
                format!("version conflict: {}", error.message),
            )),
            Self::Unknown {
                id,
                retry_refused,
                error,
            } => {
                let why = if *retry_refused {
                    "the first attempt may have landed, and a retry was refused"
                } else {
                    "it may have landed"
                };
                let message = format!(
                    "the outcome of write {id} is unknown; {why}: {}",
                    error.message
                );
                let next_step = if *retry_refused {
                    format!(
                        "Look at its target, then settle it with `eva-console outbox discard {id}`, or mend the cause and retry"
                    )
                } else {
                    format!(
                        "`eva-console outbox retry {id}` is safe; `outbox discard {id}` settles it by hand"
                    )
                };
                Err(Error::new(ErrorKind::UnknownOutcome, message).with_hint(next_step))
            }
        }
    }
}

/// An entry, and whether a live process holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct OutboxRow {
    pub entry: OutboxEntry,
    pub being_sent: bool,
}

impl OutboxRow {
    pub fn state(&self) -> &'static str {
        if self.being_sent {
            "being sent"
        } else {
            self.entry.state.name()
        }
    }

    /// Labelled lines for a person.
    pub fn facts(&self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let (entry, write) = (&self.entry, &self.entry.write);
        let version = write
            .expected_version
            .as_ref()
            .map(|version| format!(", expected_version {version}"));
        let facts = [
            ("reason", write.reason.clone()),
            ("heard", entry.note.clone()),
            (
                "request",
                format!(
                    "{} {}{}{}",
                    write.method,
                    entry.address,
                    write.path,
                    version.unwrap_or_default()
                ),
            ),
            (
                "by",
                format!(
                    "{} at {}",
                    write.actor,
                    time::date_and_clock(entry.created, zone)
                ),
            ),
            ("instance", write.identity.clone()),
            ("key", entry.key.clone()),
        ];
        facts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .collect()
    }

    pub fn is_open_for(&self, connection: &Connection, target: &WriteTarget) -> bool {
        let entry = &self.entry;
        entry.state == EntryState::Unknown
            && entry.address == connection.address.as_str()
            && entry.write.target == *target
    }
}

#[derive(Clone)]
pub struct Outbox {
    pub store: Store,
}

impl Outbox {
    /// Stores the write under a new key, and sends it.
    pub async fn send(
        &self,
        to: &dyn WriteEndpoint,
        write: StoredWrite,
        progress: Progress<'_>,
    ) -> Outcome {
        match self.admit(to, write).await {
            Ok((entry, lock)) => self.deliver(to, &entry, lock, History::New, progress).await,
            Err(error) => Outcome::NotSent(error),
        }
    }

    /// Makes the writes to one target serial, across consoles, for as long as the result is held.
    pub async fn lock_target(
        &self,
        connection: &Connection,
        target: &str,
    ) -> Result<impl Send + use<>> {
        let busy = || {
            Error::failed(format!("another write to {target} is being sent"))
                .with_hint("Wait for its outcome")
        };
        Lock::take(self.store.folder(), &turn_name(connection, target))
            .await?
            .ok_or_else(busy)
    }

    pub fn is_target_locked(&self, connection: &Connection, target: &str) -> bool {
        Lock::is_held(self.store.folder(), &turn_name(connection, target))
    }

    /// Puts the key and the bytes on disk, under this process's lock. Until that succeeds nothing is sent.
    async fn admit(
        &self,
        to: &dyn WriteEndpoint,
        write: StoredWrite,
    ) -> Result<(OutboxEntry, Lock)> {
        let connection = &to.http().connection;
        writable(connection)?;
        to.confirm_identity(&write).await?;
        let key = Uuid::new_v4().to_string();
        let lock = Lock::take(self.store.folder(), &key)
            .await?
            .ok_or_else(|| Error::failed("a new key is locked"))?;
        let mut entry = OutboxEntry {
            id: 0,
            key,
            state: EntryState::Unknown,
            connection: connection.name.clone(),
            address: connection.address.to_string(),
            write,
            note: "no answer has been recorded".to_owned(),
            created: Timestamp::now(),
        };
        match self.store.add_entry(entry.clone()).await {
            Ok(id) => entry.id = id,
            Err(error) => {
                lock.retire();
                return Err(error);
            }
        }
        Ok((entry, lock))
    }

    /// Sends an unknown write again: the same key and bytes, to the same address and instance or account.
    pub async fn retry(
        &self,
        known: &[&dyn WriteEndpoint],
        id: i64,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let (entry, lock) = self.claim(id).await?;
        let to = endpoint_of(known, &entry)?;
        let connection = &to.http().connection;
        writable(connection)?;

        let _turn = if to.needs_exclusive_target() {
            Some(
                self.lock_target(connection, &entry.write.target.to_string())
                    .await?,
            )
        } else {
            None
        };
        Ok(self
            .deliver(to, &entry, lock, History::Unknown, progress)
            .await)
    }

    pub async fn discard(&self, id: i64) -> Result<()> {
        let (_, lock) = self.claim(id).await?;
        self.store
            .record_outcome(
                id,
                EntryState::Discarded,
                "settled by the operator".to_owned(),
                None,
            )
            .await?;
        lock.retire();
        Ok(())
    }

    /// The unknown entries and the newest `settled` others, oldest first.
    pub async fn list(&self, settled: u32) -> Result<Vec<OutboxRow>> {
        Ok(self
            .store
            .entries(settled)
            .await?
            .into_iter()
            .map(|entry| self.listed(entry))
            .collect())
    }

    pub async fn find(&self, id: i64) -> Result<OutboxRow> {
        let missing = || {
            Error::failed(format!("the outbox has no write {id}"))
                .with_hint("See `eva-console outbox list --all`")
        };
        Ok(self.listed(self.store.entry(id).await?.ok_or_else(missing)?))
    }

    fn listed(&self, entry: OutboxEntry) -> OutboxRow {
        OutboxRow {
            being_sent: entry.state == EntryState::Unknown
                && Lock::is_held(self.store.folder(), &entry.key),
            entry,
        }
    }

    async fn claim(&self, id: i64) -> Result<(OutboxEntry, Lock)> {
        let busy = || {
            Error::new(
                ErrorKind::UnknownOutcome,
                format!("write {id} is being sent"),
            )
            .with_hint("Wait for its outcome")
        };
        let lock = Lock::take(self.store.folder(), &self.find(id).await?.entry.key)
            .await?
            .ok_or_else(busy)?;
        // Read again under the lock: the process that held it may have settled the entry.
        let entry = self.find(id).await?.entry;
        if entry.state != EntryState::Unknown {
            lock.retire();
            return Err(Error::failed(format!(
                "write {id} is settled already: {}",
                entry.state.name()
            )));
        }
        Ok((entry, lock))
    }

    async fn deliver(
        &self,
        to: &dyn WriteEndpoint,
        entry: &OutboxEntry,
        lock: Lock,
        history: History,
        progress: Progress<'_>,
    ) -> Outcome {
        let outcome = Delivery::new(to, entry, history, progress).run().await;
        let (state, error) = match &outcome {
            Outcome::Done(_) => (EntryState::Done, None),
            Outcome::NotSent(error) => (EntryState::NotSent, Some(error)),
            Outcome::Refused(error) | Outcome::Conflict(error) => {
                (EntryState::Refused, Some(error))
            }
            Outcome::Unknown { error, .. } => (EntryState::Unknown, Some(error)),
        };
        let note = match error {
            // An agent's complaint may quote the value that it was sent.
            Some(error) if entry.write.holds_secret => error
                .status()
                .map_or("no answer".to_owned(), |s| format!("HTTP {s}")),
            Some(error) => error.message.clone(),
            None => String::new(),
        };
        tracing::info!(
            id = entry.id,
            to = entry.connection,
            target = entry.write.target.to_string(),
            state = state.name(),
            is_retry = history == History::Unknown,
            "write"
        );
        let receipt = outcome
            .result()
            .ok()
            .and_then(|reply| to.receipt(&entry.write, reply));
        match self
            .store
            .record_outcome(entry.id, state, note, receipt)
            .await
        {
            Ok(()) if state != EntryState::Unknown => lock.retire(),
            Ok(()) => {}
            Err(error) => progress(format!(
                "The outcome was not recorded, so the write stays in the outbox: {error}"
            )),
        }
        outcome
    }
}

/// Whether a retry of everything may include this entry. If not, it is retried only by its id.
pub fn is_safe_unasked(entry: &OutboxEntry, now: Timestamp) -> bool {
    entry.write.expected_version.is_some()
        || time::millis_between(entry.created, now) <= UNVERSIONED_RETRY_LIMIT_MS
}

/// The connection with the entry's address. A name alone is not enough, because it may point elsewhere by now.
pub fn endpoint_of<'a>(
    known: &[&'a dyn WriteEndpoint],
    entry: &OutboxEntry,
) -> Result<&'a dyn WriteEndpoint> {
    let fitting = known.iter().copied().filter(|endpoint| {
        endpoint.http().connection.address.as_str() == entry.address
            && endpoint.recognises(&entry.write)
    });

    // Of two connections to one address, the one that made the write is preferred.
    fitting
        .min_by_key(|endpoint| endpoint.http().connection.name != entry.connection)
        .ok_or_else(|| {
            let message = format!(
                "write {} is for {}, and no connection has that address",
                entry.id, entry.address
            );
            Error::new(ErrorKind::UnknownOutcome, message)
                .with_hint("Connect to that address again, or discard the write")
        })
}

pub fn writable(connection: &Connection) -> Result<()> {
    if connection.read_only {
        return Err(Error::failed(format!("{} is read-only", connection.name))
            .with_hint("To write, leave out --read-only and the connection's read_only"));
    }
    Ok(())
}

fn turn_name(connection: &Connection, target: &str) -> String {
    format!(
        "turn-{}",
        text::digest(&format!("{} {target}", connection.address))
    )
}
