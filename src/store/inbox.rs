//! The hall's events and threads, for each address and account. An event is here before it is acknowledged.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::Store;
use crate::{error::Result, model::write::WriteTarget};

/// How many threads that are done are still listed.
const DONE_LISTED: u32 = 500;

#[derive(Clone, Debug)]
pub struct InboxStore {
    pub store: Store,
    pub address: String,
    pub account: String,
}

pub struct NewEvent {
    pub id: String,
    pub collaboration: String,
    pub json: String,
    /// The thread as far as the event tells, for one that has not been read yet.
    pub stub: String,
}

pub struct StoredThread {
    pub id: String,
    pub json: String,
    pub is_done: bool,
    pub first_stored: Timestamp,
    /// The ids of its events that have not been dealt with.
    pub open_events: Vec<String>,
    /// Whether one of those came after the thread was last read.
    pub has_unread: bool,
    /// The ids of its messages that the outbox here has sent.
    pub receipts: Vec<String>,
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Store {
    /// The account that was last seen at this address, so that its threads can be read offline.
    pub async fn hall_account(&self, address: String) -> Result<Option<String>> {
        self.run(move |db| {
            db.query_row(
                "SELECT json FROM hall_accounts WHERE address = ?",
                [address],
                |row| row.get(0),
            )
            .optional()
        })
        .await
    }

    pub async fn save_hall_account(&self, address: String, json: String) -> Result<()> {
        let save = "INSERT INTO hall_accounts VALUES (?, ?) ON CONFLICT DO UPDATE SET json = excluded.json WHERE json != excluded.json";
        self.run(move |db| db.execute(save, [address, json]).map(drop))
            .await
    }
}

impl InboxStore {
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&rusqlite::Transaction, &str, &str) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (address, account) = (self.address.clone(), self.account.clone());
        let job = move |db: &mut rusqlite::Connection| {
            let transaction =
                db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            work(&transaction, &address, &account)
                .and_then(|answer| transaction.commit().map(|()| answer))
        };
        self.store.run(job).await
    }

    /// A collaboration that has an event which is new here is no longer done.
    pub async fn add_events(&self, events: Vec<NewEvent>) -> Result<()> {
        self.run(move |db, address, account| {
            for NewEvent { id, collaboration, json, stub } in events {
                let add = "INSERT OR IGNORE INTO hall_events VALUES (?, ?, ?, ?, ?, NULL, 0, ?)";
                if db.execute(add, params![address, account, id, collaboration, json, now_ms()])? > 0
                    && !collaboration.is_empty()
                {
                    let wake =
                        "INSERT INTO hall_threads VALUES (?, ?, ?, ?, 0, ?, 0) ON CONFLICT DO UPDATE SET is_done = 0";
                    db.execute(wake, params![address, account, collaboration, stub, now_ms()])?;
                }
            }
            Ok(())
        })
        .await
    }

    pub async fn thread(&self, id: &str) -> Result<Option<String>> {
        let (id, query) = (
            id.to_owned(),
            "SELECT json FROM hall_threads WHERE address = ? AND account = ? AND id = ?",
        );
        self.run(move |db, address, account| {
            db.query_row(query, [address, account, &id], |row| row.get(0))
                .optional()
        })
        .await
    }

    /// A reading that began earlier than the stored one does not replace it.
    pub async fn save_thread(&self, id: String, json: String, asked: Timestamp) -> Result<()> {
        let save = "INSERT INTO hall_threads VALUES (?, ?, ?, ?, 0, ?, ?) ON CONFLICT DO UPDATE
                    SET json = excluded.json, read_ms = excluded.read_ms WHERE read_ms <= excluded.read_ms AND json != excluded.json";
        self.run(move |db, address, account| {
            let covered = "UPDATE hall_events SET unread_since_ms = NULL
                           WHERE address = ? AND account = ? AND collaboration = ? AND due_ms IS NULL AND unread_since_ms <= ?";
            db.execute(covered, params![address, account, id, asked.as_millisecond()])?;
            db.execute(save, params![address, account, id, json, now_ms(), asked.as_millisecond()]).map(drop)
        })
        .await
    }

    pub async fn threads(&self) -> Result<Vec<StoredThread>> {
        let query = "SELECT id, json, is_done, stored_ms,
            (SELECT json_group_array(e.id) FROM hall_events e WHERE e.address = ?1 AND e.account = ?2 AND collaboration = t.id AND due_ms IS NULL),
            (SELECT count(unread_since_ms) > 0 FROM hall_events e WHERE e.address = ?1 AND e.account = ?2 AND collaboration = t.id AND due_ms IS NULL)
            FROM hall_threads t WHERE address = ?1 AND account = ?2 AND (NOT is_done OR rowid IN
            (SELECT rowid FROM hall_threads WHERE is_done ORDER BY read_ms DESC LIMIT ?3)) ORDER BY rowid";
        self.run(move |db, address, account| {
            let mut receipts =
                db.prepare("SELECT receipt FROM outbox WHERE target = ? AND receipt IS NOT NULL AND address = ?")?;
            let thread = |row: &rusqlite::Row| {
                let target = WriteTarget::Collaboration(row.get(0)?);
                let list =
                    |column| row.get::<_, String>(column).map(|json| serde_json::from_str(&json).unwrap_or_default());
                let first_stored = Timestamp::from_millisecond(row.get(3)?).unwrap_or_default();
                Ok(StoredThread {
                    id: row.get(0)?,
                    json: row.get(1)?,
                    is_done: row.get(2)?,
                    first_stored,
                    open_events: list(4)?,
                    receipts: receipts
                        .query_map(params![target, address], |row| row.get(0))?
                        .collect::<rusqlite::Result<_>>()?,
                    has_unread: row.get(5)?,
                })
            };
            db.prepare(query)?.query_map(params![address, account, DONE_LISTED], thread)?.collect()
        })
        .await
    }

    /// Marks events as dealt with, to be acknowledged from `due` on; `None` takes that back. With a collaboration, it
    /// becomes done or not done too. Returns how many of the events are stored.
    pub async fn settle(
        &self,
        collaboration: Option<String>,
        events: Vec<String>,
        due: Option<Timestamp>,
    ) -> Result<usize> {
        self.run(move |db, address, account| {
            let (due_ms, ids) = (due.map(Timestamp::as_millisecond), serde_json::to_string(&events).unwrap_or_default());
            let stored = db.execute(
                "UPDATE hall_events SET due_ms = ? WHERE address = ? AND account = ? AND id IN (SELECT value FROM json_each(?))",
                params![due_ms, address, account, ids],
            )?;
            // An event that came after the operator looked keeps the thread open.
            db.execute(
                "UPDATE hall_threads SET is_done = ?1 AND NOT EXISTS (SELECT 1 FROM hall_events WHERE address = ?2 AND account = ?3
                 AND collaboration = ?4 AND due_ms IS NULL) WHERE address = ?2 AND account = ?3 AND id = ?4",
                params![due.is_some(), address, account, collaboration],
            )?;
            Ok(stored)
        })
        .await
    }

    pub async fn due_acknowledgements(&self) -> Result<Vec<String>> {
        let query = "SELECT id FROM hall_events WHERE address = ? AND account = ? AND NOT is_acknowledged AND due_ms <= ?";
        self.run(move |db, address, account| {
            db.prepare(query)?
                .query_map(params![address, account, now_ms()], |row| row.get(0))?
                .collect()
        })
        .await
    }

    pub async fn mark_acknowledged(&self, events: &[String]) -> Result<()> {
        let ids = serde_json::to_string(events).unwrap_or_default();
        let mark = "UPDATE hall_events SET is_acknowledged = 1 WHERE address = ? AND account = ? AND id IN (SELECT value FROM json_each(?))";
        self.run(move |db, address, account| db.execute(mark, [address, account, &ids]).map(drop))
            .await
    }
}
