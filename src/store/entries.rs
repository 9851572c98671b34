//! The `outbox` table, which has one entry for each write.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, named_params, params};
use serde_json::Value;

use super::Store;
use crate::{
    error::Result,
    model::write::{CHANGES_KEY, StoredWrite},
    net::Body,
};

/// How long the body of a settled write is stored.
pub const BODY_RETENTION_DAYS: i64 = 30;
const BODY_RETENTION_MS: i64 = BODY_RETENTION_DAYS * 24 * 3600 * 1000;

/// The columns that make an [`OutboxEntry`], apart from `body`, which may be large.
const COLUMNS: &str = "id, key, state, connection, address, identity, target, action, method, \
                       path, content_type, holds_secret, expected_version, actor, reason, draft, \
                       context, note, created_ms";

/// Selects the unsettled entries with a given address, identity, target and action.
const SIMILAR: &str =
    "state = 'unknown' AND address = ? AND identity = ? AND target = ? AND action = ?";

/// A write in the outbox, with its destination and what is known of its outcome.
#[derive(Clone, Debug, PartialEq)]
pub struct OutboxEntry {
    pub id: i64,
    /// The idempotency key, which is the same for every attempt.
    pub key: String,
    pub state: EntryState,
    /// The name that the connection had when the write was made.
    pub connection: String,
    /// The only address to which the write may be sent.
    pub address: String,
    pub write: StoredWrite,
    /// The last answer to the write, as text for a person. It is empty once the write is done.
    pub last_answer: String,
    pub created: Timestamp,
}

/// What is known of an entry's outcome. In every state but `Unknown`, the entry is *settled*.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryState {
    /// Every entry starts in this state, so the stored state is right whenever the process crashes.
    Unknown,
    Done,
    Refused,
    NotSent,
    Discarded,
}

impl EntryState {
    /// The name under which the state is both shown and stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Done => "done",
            Self::Refused => "refused",
            Self::NotSent => "not sent",
            Self::Discarded => "discarded",
        }
    }

    pub(super) fn from_name(name: &str) -> Self {
        let settled_states = [Self::Done, Self::Refused, Self::NotSent, Self::Discarded];

        settled_states
            .into_iter()
            .find(|state| state.name() == name)
            .unwrap_or(Self::Unknown)
    }
}

impl Store {
    /// Returns the new entry's id once it is on disk.
    pub async fn add_entry(&self, entry: OutboxEntry) -> Result<i64> {
        self.run(move |db| insert_entry(db, &entry)).await
    }

    /// The unsettled entries with the same destination, target and action as `entry`. They come
    /// oldest first, and with their bodies.
    pub async fn similar_entries(&self, entry: OutboxEntry) -> Result<Vec<OutboxEntry>> {
        let query = format!("SELECT {COLUMNS}, body FROM outbox WHERE {SIMILAR} ORDER BY id");

        self.run(move |db| {
            let mut statement = db.prepare(&query)?;
            statement
                .query_map(similar_to(&entry), read_entry)?
                .collect()
        })
        .await
    }

    /// Adds the entry, unless there is a similar one that is newer than `newest_seen`.
    pub async fn add_entry_after(
        &self,
        entry: OutboxEntry,
        newest_seen: Option<i64>,
    ) -> Result<Option<i64>> {
        let query = format!("SELECT max(id) FROM outbox WHERE {SIMILAR}");

        self.run(move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;

            let newest: Option<i64> =
                transaction.query_row(&query, similar_to(&entry), |row| row.get(0))?;
            if newest > newest_seen {
                return Ok(None);
            }

            let id = insert_entry(&transaction, &entry)?;
            transaction.commit()?;
            Ok(Some(id))
        })
        .await
    }

    /// Stores an entry's new state. An entry that is settled already is left unchanged.
    ///
    /// `receipt` is the id of whatever the write created. The body of a write that uploads a file
    /// is deleted as soon as the write is settled.
    pub async fn record_outcome(
        &self,
        id: i64,
        state: EntryState,
        note: String,
        receipt: Option<String>,
    ) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction()?;

            let is_settled = state != EntryState::Unknown;
            let settled_ms = is_settled.then(|| Timestamp::now().as_millisecond());
            transaction.execute(
                "UPDATE outbox SET state = ?2, note = ?3, settled_ms = ?4, receipt = ?5,
                 body = CASE WHEN ?4 IS NULL OR content_type = 'application/json' THEN body END
                 WHERE id = ?1 AND state = 'unknown'",
                params![id, state.name(), note, settled_ms, receipt],
            )?;

            if state == EntryState::Done {
                delete_sent_draft(&transaction, id)?;
                mark_hall_events_answered(&transaction, id)?;
                mark_card_applied(&transaction, id)?;
            }

            transaction.commit()
        })
        .await
    }

    /// The entry with this id, including its body.
    pub async fn entry(&self, id: i64) -> Result<Option<OutboxEntry>> {
        let query = format!("SELECT {COLUMNS}, body FROM outbox WHERE id = ?");

        self.run(move |db| db.query_row(&query, [id], read_entry).optional())
            .await
    }

    /// Every unsettled entry, and those that were made or settled since this time. They come oldest
    /// first, and without their bodies.
    pub async fn entries_since(&self, since: Timestamp) -> Result<Vec<OutboxEntry>> {
        let query = format!(
            "SELECT {COLUMNS}, NULL AS body FROM outbox \
             WHERE state = 'unknown' OR created_ms >= ?1 OR settled_ms >= ?1 ORDER BY id"
        );
        let since_ms = since.as_millisecond();

        self.run(move |db| {
            let mut statement = db.prepare(&query)?;
            statement.query_map([since_ms], read_entry)?.collect()
        })
        .await
    }

    /// Every unsettled entry and the newest `settled_limit` settled ones. They come oldest first,
    /// and without their bodies.
    pub async fn entries(&self, settled_limit: u32) -> Result<Vec<OutboxEntry>> {
        let query = format!(
            "SELECT {COLUMNS}, NULL AS body FROM outbox WHERE state = 'unknown'
             OR id IN (SELECT id FROM outbox WHERE state != 'unknown' ORDER BY id DESC LIMIT ?) \
             ORDER BY id"
        );

        self.run(move |db| {
            let mut statement = db.prepare(&query)?;
            statement.query_map([settled_limit], read_entry)?.collect()
        })
        .await
    }
}

/// The parameters of [`SIMILAR`].
fn similar_to(entry: &OutboxEntry) -> impl rusqlite::Params {
    let write = &entry.write;

    (
        &entry.address,
        &write.identity,
        &write.target,
        &write.action,
    )
}

/// Returns the id that SQLite gave the entry.
fn insert_entry(db: &Connection, entry: &OutboxEntry) -> rusqlite::Result<i64> {
    let write = &entry.write;
    let content_type = write.body.as_ref().map_or("", |body| &body.content_type);
    let body_to_store = match &write.body {
        Some(body) if !write.holds_secret => Some(&body.bytes[..]),
        _ => None,
    };

    let insert = format!(
        "INSERT INTO outbox ({COLUMNS}, body) VALUES (NULL, :key, :state, :connection, :address, \
         :identity, :target, :action, :method, :path, :type, :secret, :version, :actor, :reason, \
         :draft, :context, :note, :created, :body)"
    );
    db.execute(
        &insert,
        named_params! {
            ":key": entry.key,
            ":state": entry.state.name(),
            ":connection": entry.connection,
            ":address": entry.address,
            ":identity": write.identity,
            ":target": write.target,
            ":action": write.action,
            ":method": write.method,
            ":path": write.path,
            ":type": content_type,
            ":secret": write.holds_secret,
            ":version": write.expected_version.as_ref().map(Value::to_string),
            ":actor": write.actor,
            ":reason": write.reason,
            ":draft": write.draft,
            ":context": write.context.to_string(),
            ":note": entry.last_answer,
            ":created": entry.created.as_millisecond(),
            ":body": body_to_store,
        },
    )?;

    Ok(db.last_insert_rowid())
}

/// Deletes the draft from which a done write was made.
///
/// If the draft's reason or text has been rewritten since, the draft belongs to a future write, and
/// stays. A form's edits always stay, because another console's edits were not sent with the write.
fn delete_sent_draft(db: &Connection, entry_id: i64) -> rusqlite::Result<()> {
    // `char(9, 10)` is a tab and a newline.
    db.execute(
        "DELETE FROM drafts WHERE part NOT LIKE 'edit %' AND key IN \
         (SELECT draft FROM outbox JOIN drafts ON draft = drafts.key \
          WHERE id = ? AND part IN ('reason', 'text') AND trim(text, ' ' || char(9, 10)) = reason)",
        [entry_id],
    )?;

    Ok(())
}

/// Makes the hall events that a done write has answered due for acknowledgement at once. The
/// write's context lists their ids.
fn mark_hall_events_answered(db: &Connection, entry_id: i64) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE hall_events SET due_ms = 0 WHERE (address, account, id) IN \
         (SELECT address, identity, value FROM outbox, json_each(context, '$.events') \
          WHERE outbox.id = ?)",
        [entry_id],
    )?;

    Ok(())
}

/// If a done write came from one of Eva's cards, marks that card as applied.
///
/// The card's id is the write's draft key, so this works whichever process retried the write.
fn mark_card_applied(db: &Connection, entry_id: i64) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE cards SET verdict = 'applied', is_told = 0 \
         WHERE id = (SELECT draft FROM outbox WHERE id = ?)",
        [entry_id],
    )?;

    Ok(())
}

fn read_entry(row: &Row) -> rusqlite::Result<OutboxEntry> {
    let state_name: String = row.get("state")?;

    Ok(OutboxEntry {
        id: row.get("id")?,
        key: row.get("key")?,
        state: EntryState::from_name(&state_name),
        connection: row.get("connection")?,
        address: row.get("address")?,
        last_answer: row.get("note")?,
        created: Timestamp::from_millisecond(row.get("created_ms")?).unwrap_or_default(),
        write: read_write(row)?,
    })
}

fn read_write(row: &Row) -> rusqlite::Result<StoredWrite> {
    let content_type = row.get("content_type")?;
    let body_bytes: Option<Vec<u8>> = row.get("body")?;
    let body = body_bytes.map(|bytes| Body {
        content_type,
        bytes: bytes.into(),
    });

    let version_json: Option<String> = row.get("expected_version")?;
    let context_json: String = row.get("context")?;

    Ok(StoredWrite {
        identity: row.get("identity")?,
        target: row.get("target")?,
        action: row.get("action")?,
        method: row.get("method")?,
        path: row.get("path")?,
        body,
        holds_secret: row.get("holds_secret")?,
        secrets: Vec::new(),
        expected_version: version_json.and_then(|json| serde_json::from_str(&json).ok()),
        actor: row.get("actor")?,
        reason: row.get("reason")?,
        draft: row.get("draft")?,
        context: serde_json::from_str(&context_json).unwrap_or_default(),
    })
}

/// Deletes the bodies of the writes that were settled more than [`BODY_RETENTION_MS`] ago.
pub(super) fn delete_expired_bodies(db: &Connection, now: Timestamp) -> rusqlite::Result<()> {
    let cutoff_ms = now.as_millisecond() - BODY_RETENTION_MS;
    db.execute(
        "UPDATE outbox SET body = NULL WHERE body IS NOT NULL AND settled_ms < ?",
        [cutoff_ms],
    )?;

    // The changes that a write records repeat its body, so they expire with it.
    db.execute(
        "UPDATE outbox SET context = json_remove(context, '$.' || ?2) \
         WHERE settled_ms < ?1 AND instr(context, ?2) > 0 AND json_valid(context)",
        (cutoff_ms, CHANGES_KEY),
    )?;

    Ok(())
}
