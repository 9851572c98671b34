//! Stores each write before sending it, so that no write goes to the wrong place or happens twice.
//!
//! An entry is *settled* once its outcome is known, or the operator has discarded it.
//! `docs/writes.md` gives the rules.

mod age;
mod delivery;
mod lock;
mod outcome;
mod repeats;
mod row;
#[cfg(test)]
mod tests;
mod tokens;

use jiff::Timestamp;
use uuid::Uuid;

pub use self::{age::ClockReadings, outcome::Outcome, row::OutboxRow, tokens::mask_tokens};
use self::{
    delivery::{Delivery, DeliveryKind},
    lock::Lock,
};
use crate::{
    clients::WriteEndpoint,
    config::{Connection, token::TokenWatcher},
    error::{Error, ErrorKind, Result},
    model::write::StoredWrite,
    store::Store,
    text,
};
pub use crate::{
    net::Progress,
    store::entries::{EntryState, OutboxEntry},
};

/// Sends, retries and lists writes. All consoles that share a state folder share its entries.
#[derive(Clone)]
pub struct Outbox {
    pub store: Store,
    /// The token of each connection. No write may hold one.
    pub tokens: Vec<TokenWatcher>,
}

/// An entry with the lock that allows this process to send or settle it.
struct LockedEntry {
    entry: OutboxEntry,
    lock: Lock,
}

impl Outbox {
    /// Stores the write under a new idempotency key, and sends it. A write is not sent if it
    /// holds a connection's token, or repeats one whose outcome is unknown.
    pub async fn send(
        &self,
        endpoint: &dyn WriteEndpoint,
        write: StoredWrite,
        progress: Progress<'_>,
    ) -> Outcome {
        let locked = match self.store_new_entry(endpoint, write).await {
            Ok(locked) => locked,
            Err(error) => return Outcome::NotSent(error),
        };

        self.deliver(endpoint, locked, DeliveryKind::First, progress)
            .await
    }

    /// Sends a write with an unknown outcome again. The same key and bytes go to the same address,
    /// and to the same instance or account.
    pub async fn retry(
        &self,
        endpoints: &[&dyn WriteEndpoint],
        id: i64,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let locked = self.lock_unsettled_entry(id).await?;
        let endpoint = endpoint_of(endpoints, &locked.entry)?;
        let connection = &endpoint.http().connection;
        require_writable(connection)?;

        let _target_lock = if endpoint.needs_exclusive_target() {
            let target = locked.entry.write.target.to_string();
            Some(self.lock_target(connection, &target).await?)
        } else {
            None
        };

        let outcome = self
            .deliver(endpoint, locked, DeliveryKind::Retry, progress)
            .await;
        Ok(outcome)
    }

    /// Like [`Self::retry`], for a caller that already holds the lock on the write's target.
    pub async fn retry_under_target_lock(
        &self,
        endpoint: &dyn WriteEndpoint,
        id: i64,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let locked = self.lock_unsettled_entry(id).await?;
        let endpoint = endpoint_of(&[endpoint], &locked.entry)?;
        require_writable(&endpoint.http().connection)?;

        let outcome = self
            .deliver(endpoint, locked, DeliveryKind::Retry, progress)
            .await;
        Ok(outcome)
    }

    /// Gives up a write with an unknown outcome, so that it is never sent again.
    pub async fn discard(&self, id: i64) -> Result<()> {
        let locked = self.lock_unsettled_entry(id).await?;

        let note = "settled by the operator".to_owned();
        self.store
            .record_outcome(id, EntryState::Discarded, note, None)
            .await?;

        locked.lock.release_and_delete();
        Ok(())
    }

    /// Every unsettled entry and the newest `settled_limit` settled ones, oldest first.
    pub async fn list(&self, settled_limit: u32) -> Result<Vec<OutboxRow>> {
        let entries = self.store.entries(settled_limit).await?;

        Ok(entries.into_iter().map(|entry| self.row(entry)).collect())
    }

    /// Every unknown write, and the others since this time, oldest first.
    pub async fn list_since(&self, since: Timestamp) -> Result<Vec<OutboxRow>> {
        let entries = self.store.entries_since(since).await?;

        Ok(entries.into_iter().map(|entry| self.row(entry)).collect())
    }

    pub async fn find(&self, id: i64) -> Result<OutboxRow> {
        let Some(entry) = self.store.entry(id).await? else {
            let error = Error::failed(format!("the outbox has no write {id}"));
            return Err(error.with_hint("See `eva-console outbox list --all`"));
        };

        Ok(self.row(entry))
    }

    /// Locks a target against other writers, in any console, until the returned guard is dropped.
    pub async fn lock_target(
        &self,
        connection: &Connection,
        target: &str,
    ) -> Result<impl Send + use<>> {
        let name = target_lock_name(connection, target);
        let Some(lock) = Lock::acquire(self.store.folder(), &name).await? else {
            let error = Error::failed(format!("another write to {target} is being sent"));
            return Err(error.with_hint("Wait for its outcome"));
        };

        Ok(lock)
    }

    pub fn is_target_locked(&self, connection: &Connection, target: &str) -> bool {
        Lock::is_held(self.store.folder(), &target_lock_name(connection, target))
    }

    fn row(&self, entry: OutboxEntry) -> OutboxRow {
        let is_being_sent =
            entry.state == EntryState::Unknown && Lock::is_held(self.store.folder(), &entry.key);

        OutboxRow {
            entry,
            is_being_sent,
        }
    }

    /// Puts the write and a new key on disk, under this process's lock. Nothing may be sent until
    /// this has succeeded.
    async fn store_new_entry(
        &self,
        endpoint: &dyn WriteEndpoint,
        write: StoredWrite,
    ) -> Result<LockedEntry> {
        let connection = &endpoint.http().connection;
        require_writable(connection)?;
        endpoint.confirm_identity(&write).await?;

        // The token is read now, so that the write is also checked for this one.
        endpoint.http().token.get().await?;
        self.require_no_token(&write)?;

        let key = Uuid::new_v4().to_string();
        let Some(lock) = Lock::acquire(self.store.folder(), &key).await? else {
            return Err(Error::failed("cannot lock the new write"));
        };

        let now = ClockReadings::now();
        lock.note_uptime(now.uptime_seconds);

        let entry = OutboxEntry {
            // The store assigns the id.
            id: 0,
            key,
            state: EntryState::Unknown,
            connection: connection.name.clone(),
            address: connection.address.to_string(),
            write,
            last_answer: "no answer has been recorded".to_owned(),
            created: now.wall_clock,
        };

        match self.add_unless_repeated(endpoint, &entry).await {
            Ok(id) => Ok(LockedEntry {
                entry: OutboxEntry { id, ..entry },
                lock,
            }),
            Err(error) => {
                lock.release_and_delete();
                Err(error)
            }
        }
    }

    /// Fails if the entry is being sent, or is settled already.
    async fn lock_unsettled_entry(&self, id: i64) -> Result<LockedEntry> {
        let key = self.find(id).await?.entry.key;
        let Some(lock) = Lock::acquire(self.store.folder(), &key).await? else {
            let message = format!("write {id} is being sent");
            let error = Error::new(ErrorKind::UnknownOutcome, message);
            return Err(error.with_hint("Wait for its outcome"));
        };

        // The entry is read again, because the lock's previous holder may have settled it.
        let entry = self.find(id).await?.entry;
        if entry.state != EntryState::Unknown {
            lock.release_and_delete();

            let message = format!("write {id} is settled already: {}", entry.state.name());
            return Err(Error::failed(message));
        }

        Ok(LockedEntry { entry, lock })
    }

    /// Sends the entry, records its outcome, and releases its lock.
    async fn deliver(
        &self,
        endpoint: &dyn WriteEndpoint,
        locked: LockedEntry,
        kind: DeliveryKind,
        progress: Progress<'_>,
    ) -> Outcome {
        let LockedEntry { entry, lock } = locked;
        let outcome = Delivery::new(endpoint, &entry, kind, progress).run().await;

        let state = outcome.entry_state();
        tracing::info!(
            id = entry.id,
            to = entry.connection,
            target = entry.write.target.to_string(),
            state = state.name(),
            is_retry = kind == DeliveryKind::Retry,
            "write"
        );

        let note = note_to_store(&entry.write, &outcome);
        let receipt = match &outcome {
            Outcome::Done(reply) => endpoint.receipt(&entry.write, reply),
            _ => None,
        };
        let recorded = self
            .store
            .record_outcome(entry.id, state, note, receipt)
            .await;

        if let Err(error) = recorded {
            progress(format!(
                "The outcome was not recorded, so the write stays in the outbox: {error}"
            ));
        } else if state != EntryState::Unknown {
            lock.release_and_delete();
        }
        outcome
    }
}

/// The text that is stored as the entry's last answer. It is empty for a write that is done.
fn note_to_store(write: &StoredWrite, outcome: &Outcome) -> String {
    let Some(error) = outcome.cause() else {
        return String::new();
    };
    if !write.holds_secret {
        return error.message.clone();
    }

    // An agent's error message may quote the secret, so only the status is stored.
    match error.status() {
        Some(status) => format!("HTTP {status}"),
        None => "no answer".to_owned(),
    }
}

/// Finds the endpoint to which an entry must be sent.
///
/// The match is by address, because the connection's name may point to another address by now.
pub fn endpoint_of<'a>(
    endpoints: &[&'a dyn WriteEndpoint],
    entry: &OutboxEntry,
) -> Result<&'a dyn WriteEndpoint> {
    let mut matching = endpoints.iter().copied().filter(|endpoint| {
        endpoint.http().connection.address.as_str() == entry.address
            && endpoint.recognises(&entry.write)
    });

    // Of two connections to one address, the one that made the write is preferred.
    let with_same_name = matching
        .clone()
        .find(|endpoint| endpoint.http().connection.name == entry.connection);
    if let Some(endpoint) = with_same_name.or_else(|| matching.next()) {
        return Ok(endpoint);
    }

    let message = format!(
        "write {} is for {}, and no connection has that address",
        entry.id, entry.address
    );
    let error = Error::new(ErrorKind::UnknownOutcome, message);
    Err(error.with_hint("Connect to that address again, or discard the write"))
}

/// Fails if the connection is read-only.
pub fn require_writable(connection: &Connection) -> Result<()> {
    if connection.read_only {
        let error = Error::failed(format!("{} is read-only", connection.name));
        return Err(
            error.with_hint("To write, leave out --read-only and the connection's read_only")
        );
    }

    Ok(())
}

/// The name of a target's lock file. Consoles of different releases must agree on this name.
fn target_lock_name(connection: &Connection, target: &str) -> String {
    let digest = text::digest(&format!("{} {target}", connection.address));

    format!("turn-{digest}")
}
