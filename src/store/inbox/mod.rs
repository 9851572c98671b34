//! Stores the hall's events and threads, separately for each hall address and account.
//!
//! An event is always stored before it is acknowledged. It is *open* until the operator has dealt
//! with it. Its `due_ms` then says when it may be acknowledged: see [`Due`].
//!
//! The wall clock can go back, so it orders nothing here. Despite their names, a thread's `read_ms`
//! is a number that rises with each stored read, and an event's `unread_since_ms` is only a flag.

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior, params};

use super::{Store, undo_hold};
use crate::{error::Result, model::write::WriteTarget};

/// How many of an account's threads that are done are still listed.
const MAX_DONE_THREADS: u32 = 500;

/// The stored inbox of one account at one hall.
#[derive(Clone, Debug)]
pub struct InboxStore {
    pub store: Store,
    pub address: String,
    pub account_id: String,
}

/// An event from a poll, ready to be stored.
pub struct NewEvent {
    /// The event's id, as JSON text.
    pub id: String,
    /// The collaboration's id. Empty if the event names none.
    pub collaboration: String,
    pub json: String,
    /// What the event tells of its thread, as JSON. It stands in until the thread has been read.
    pub placeholder_thread: String,
}

/// When an event that has been dealt with may be acknowledged.
#[derive(Clone, Copy)]
pub enum Due {
    /// At once. This is stored as 0.
    Now = 0,
    /// Once no console has an [`undo_hold::UndoHold`]. Any other stored number means this.
    AfterUndoTime = 1,
}

/// What the store held when a read of a thread began.
#[derive(Clone, Copy)]
pub struct ReadStart {
    /// The number of the thread's stored read, or 0 if it has none.
    read_number: i64,
    /// The row of the newest event.
    newest_event: i64,
}

/// A stored thread, and the state of its events.
pub struct StoredThread {
    pub id: String,
    pub json: String,
    pub is_done: bool,
    pub first_stored: Timestamp,
    /// The ids of the thread's events that have not been dealt with.
    pub open_events: Vec<String>,
    /// Whether an open event came after the thread was last read.
    pub has_unread: bool,
    /// The ids of the thread's messages that were sent through this store's outbox.
    pub sent_message_ids: Vec<String>,
}

impl Store {
    /// The account that was last seen at this address, as JSON. It lets threads be read offline.
    pub async fn hall_account(&self, address: String) -> Result<Option<String>> {
        let select = "SELECT json FROM hall_accounts WHERE address = ?";

        self.run(move |db| db.query_row(select, [address], |row| row.get(0)).optional())
            .await
    }

    pub async fn save_hall_account(&self, address: String, json: String) -> Result<()> {
        let save = "INSERT INTO hall_accounts VALUES (?, ?)
            ON CONFLICT DO UPDATE SET json = excluded.json WHERE json != excluded.json";

        self.run(move |db| db.execute(save, [address, json]))
            .await?;

        Ok(())
    }
}

impl InboxStore {
    /// Runs `work` in one transaction, and gives it the hall's address and the account's id.
    async fn in_transaction<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction, &str, &str) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let address = self.address.clone();
        let account = self.account_id.clone();

        let transact = move |db: &mut rusqlite::Connection| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let output = work(&transaction, &address, &account)?;
            transaction.commit()?;

            Ok(output)
        };

        self.store.run(transact).await
    }

    /// Stores the events that are not stored yet. Each of those reopens its thread, if it was done.
    pub async fn add_events(&self, events: Vec<NewEvent>) -> Result<()> {
        let add_event = "INSERT OR IGNORE INTO hall_events VALUES (?, ?, ?, ?, ?, NULL, 0, 1)";
        let open_thread = "INSERT INTO hall_threads VALUES (?, ?, ?, ?, 0, ?, 0)
            ON CONFLICT DO UPDATE SET is_done = 0";

        self.in_transaction(move |db, address, account| {
            for event in events {
                let thread_id = &event.collaboration;
                let values = params![address, account, event.id, thread_id, event.json];
                let is_new = db.execute(add_event, values)? > 0;

                if is_new && !thread_id.is_empty() {
                    let json = &event.placeholder_thread;
                    let values = params![address, account, thread_id, json, now_ms()];
                    db.execute(open_thread, values)?;
                }
            }

            Ok(())
        })
        .await
    }

    /// The JSON of one thread, if it is stored.
    pub async fn thread(&self, id: &str) -> Result<Option<String>> {
        let select = "SELECT json FROM hall_threads WHERE address = ? AND account = ? AND id = ?";
        let id = id.to_owned();

        self.in_transaction(move |db, address, account| {
            db.query_row(select, [address, account, &id], |row| row.get(0))
                .optional()
        })
        .await
    }

    /// The JSON of each stored event of one thread, newest first.
    pub async fn events_of(&self, id: &str) -> Result<Vec<String>> {
        let select = "SELECT json FROM hall_events
            WHERE address = ? AND account = ? AND collaboration = ? ORDER BY rowid DESC";
        let id = id.to_owned();

        self.in_transaction(move |db, address, account| {
            db.prepare(select)?
                .query_map([address, account, &id], |row| row.get(0))?
                .collect()
        })
        .await
    }

    /// Call this before a thread is requested, and give the result to [`Self::save_thread`].
    pub async fn start_read(&self, id: &str) -> Result<ReadStart> {
        let select = "SELECT
            coalesce((SELECT read_ms FROM hall_threads
                WHERE address = ? AND account = ? AND id = ?), 0),
            coalesce((SELECT max(rowid) FROM hall_events), 0)";
        let id = id.to_owned();

        self.in_transaction(move |db, address, account| {
            db.query_row(select, [address, account, &id], |row| {
                Ok(ReadStart {
                    read_number: row.get(0)?,
                    newest_event: row.get(1)?,
                })
            })
        })
        .await
    }

    /// Stores a thread. The open events that had come by the read's `start` count as read.
    ///
    /// Returns false and changes nothing if a different copy has been stored since `start`,
    /// because either of the two may be the newer.
    pub async fn save_thread(&self, id: String, json: String, start: ReadStart) -> Result<bool> {
        let save = "INSERT INTO hall_threads VALUES (?1, ?2, ?3, ?4, 0, ?5,
                (SELECT coalesce(max(read_ms), 0) + 1 FROM hall_threads
                    WHERE address = ?1 AND account = ?2))
            ON CONFLICT DO UPDATE SET json = excluded.json, read_ms = excluded.read_ms
            WHERE read_ms = ?6 OR json = excluded.json";
        let mark_read = "UPDATE hall_events SET unread_since_ms = NULL
            WHERE address = ? AND account = ? AND collaboration = ?
            AND due_ms IS NULL AND rowid <= ?";

        self.in_transaction(move |db, address, account| {
            let values = params![address, account, id, json, now_ms(), start.read_number];
            let is_saved = db.execute(save, values)? > 0;

            if is_saved {
                db.execute(mark_read, params![address, account, id, start.newest_event])?;
            }

            Ok(is_saved)
        })
        .await
    }

    /// Every thread that is not done, the most recently read of those that are, and the thread
    /// with `wanted_id` whichever it is.
    pub async fn threads(&self, wanted_id: Option<String>) -> Result<Vec<StoredThread>> {
        let select_threads = "SELECT id, json, is_done, stored_ms,
                (SELECT json_group_array(e.id) FROM hall_events e
                    WHERE e.address = ?1 AND e.account = ?2
                    AND collaboration = t.id AND due_ms IS NULL) AS open_events,
                (SELECT count(unread_since_ms) > 0 FROM hall_events e
                    WHERE e.address = ?1 AND e.account = ?2
                    AND collaboration = t.id AND due_ms IS NULL) AS has_unread
            FROM hall_threads t
            WHERE address = ?1 AND account = ?2 AND (NOT is_done OR id = ?4 OR rowid IN
                (SELECT rowid FROM hall_threads WHERE address = ?1 AND account = ?2 AND is_done
                    ORDER BY read_ms DESC LIMIT ?3))
            ORDER BY rowid";
        let select_receipts =
            "SELECT receipt FROM outbox WHERE target = ? AND receipt IS NOT NULL AND address = ?";

        self.in_transaction(move |db, address, account| {
            let values = params![address, account, MAX_DONE_THREADS, wanted_id];
            let mut threads: Vec<StoredThread> = db
                .prepare(select_threads)?
                .query_map(values, thread_from_row)?
                .collect::<rusqlite::Result<_>>()?;

            let mut receipts = db.prepare(select_receipts)?;
            for thread in &mut threads {
                let target = WriteTarget::Collaboration(thread.id.clone());
                thread.sent_message_ids = receipts
                    .query_map(params![target, address], |row| row.get(0))?
                    .collect::<rusqlite::Result<_>>()?;
            }

            Ok(threads)
        })
        .await
    }

    /// Marks events as dealt with, to be acknowledged when `due`. With no `due`, it opens them
    /// again. If `thread_id` is given, that thread becomes done or not done with them.
    ///
    /// Returns how many of the events are stored.
    pub async fn schedule_acknowledgement(
        &self,
        thread_id: Option<String>,
        event_ids: Vec<String>,
        due: Option<Due>,
    ) -> Result<usize> {
        let set_due = "UPDATE hall_events SET due_ms = ?
            WHERE address = ? AND account = ? AND id IN (SELECT value FROM json_each(?))";
        // An event that came after the operator looked is still open, and keeps its thread open.
        let set_done = "UPDATE hall_threads
            SET is_done = ?1 AND NOT EXISTS (SELECT 1 FROM hall_events
                WHERE address = ?2 AND account = ?3 AND collaboration = ?4 AND due_ms IS NULL)
            WHERE address = ?2 AND account = ?3 AND id = ?4";
        let due_ms = due.map(|due| due as i64);
        let is_done = due.is_some();
        let ids = json_array(&event_ids);

        self.in_transaction(move |db, address, account| {
            let event_count = db.execute(set_due, params![due_ms, address, account, ids])?;
            db.execute(set_done, params![is_done, address, account, thread_id])?;

            Ok(event_count)
        })
        .await
    }

    /// The ids of the events that should be acknowledged now.
    pub async fn due_acknowledgements(&self) -> Result<Vec<String>> {
        let select = "SELECT id, due_ms != 0 FROM hall_events
            WHERE address = ? AND account = ? AND NOT is_acknowledged AND due_ms NOT NULL";

        let mut events: Vec<(String, bool)> = self
            .in_transaction(move |db, address, account| {
                db.prepare(select)?
                    .query_map([address, account], |row| Ok((row.get(0)?, row.get(1)?)))?
                    .collect()
            })
            .await?;

        let has_undoable = events.iter().any(|(_, is_undoable)| *is_undoable);
        if has_undoable && undo_hold::is_held(self.store.folder())? {
            events.retain(|(_, is_undoable)| !is_undoable);
        }

        Ok(events.into_iter().map(|(id, _)| id).collect())
    }

    pub async fn mark_acknowledged(&self, event_ids: &[String]) -> Result<()> {
        let mark = "UPDATE hall_events SET is_acknowledged = 1
            WHERE address = ? AND account = ? AND id IN (SELECT value FROM json_each(?))";
        let ids = json_array(event_ids);

        self.in_transaction(move |db, address, account| db.execute(mark, [address, account, &ids]))
            .await?;

        Ok(())
    }
}

/// Reads a row of the query in [`InboxStore::threads`], which then adds the sent messages.
fn thread_from_row(row: &rusqlite::Row) -> rusqlite::Result<StoredThread> {
    let stored_ms = row.get("stored_ms")?;
    let open_events: String = row.get("open_events")?;

    Ok(StoredThread {
        id: row.get("id")?,
        json: row.get("json")?,
        is_done: row.get("is_done")?,
        first_stored: Timestamp::from_millisecond(stored_ms).unwrap_or_default(),
        open_events: serde_json::from_str(&open_events).unwrap_or_default(),
        has_unread: row.get("has_unread")?,
        sent_message_ids: Vec::new(),
    })
}

/// A list as one SQL parameter, for `json_each`.
fn json_array(ids: &[String]) -> String {
    serde_json::to_string(ids).unwrap_or_default()
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}
