//! The outbox's rows.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, named_params, params};
use serde_json::Value;

use super::Store;
use crate::{error::Result, model::write::StoredWrite, net::Body};

const PAYLOAD_LIFE_MS: i64 = 30 * 24 * 3600 * 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct OutboxEntry {
    pub id: i64,
    pub key: String,
    pub state: EntryState,
    pub connection: String,
    pub address: String,
    pub write: StoredWrite,
    /// What was last heard about it.
    pub note: String,
    pub created: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryState {
    /// Every entry starts here, so that a crash at any moment leaves the truth on disk.
    Unknown,
    Done,
    Refused,
    NotSent,
    Discarded,
}

impl EntryState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Done => "done",
            Self::Refused => "refused",
            Self::NotSent => "not sent",
            Self::Discarded => "discarded",
        }
    }

    fn named(name: &str) -> Self {
        let settled = [Self::Done, Self::Refused, Self::NotSent, Self::Discarded];
        settled
            .into_iter()
            .find(|state| state.name() == name)
            .unwrap_or(Self::Unknown)
    }
}

const COLUMNS: &str = "id, key, state, connection, address, identity, target, action, method, path, content_type, \
                       holds_secret, expected_version, actor, reason, draft, context, note, created_ms";

impl Store {
    /// Returns the new entry's id once it is on disk.
    pub async fn add_entry(&self, entry: OutboxEntry) -> Result<i64> {
        self.run(move |db| {
            let write = &entry.write;
            let body = write.body.as_ref();
            db.execute(
                &format!(
                    "INSERT INTO outbox ({COLUMNS}, body) VALUES (NULL, :key, :state, :connection, :address, :identity,
                     :target, :action, :method, :path, :type, :secret, :version, :actor, :reason, :draft, :context, :note,
                     :created, :body)"
                ),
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
                    ":type": body.map_or("", |body| &body.content_type),
                    ":secret": write.holds_secret,
                    ":version": write.expected_version.as_ref().map(Value::to_string),
                    ":actor": write.actor,
                    ":reason": write.reason,
                    ":draft": write.draft,
                    ":context": write.context.to_string(),
                    ":note": entry.note,
                    ":created": entry.created.as_millisecond(),
                    ":body": body.filter(|_| !write.holds_secret).map(|body| &body.bytes[..]),
                },
            )?;
            Ok(db.last_insert_rowid())
        })
        .await
    }

    /// A settled entry never changes again. A file's bytes are dropped when it settles.
    pub async fn record_outcome(
        &self,
        id: i64,
        state: EntryState,
        note: String,
        receipt: Option<String>,
    ) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction()?;
            let settled_ms = (state != EntryState::Unknown).then(|| Timestamp::now().as_millisecond());
            transaction.execute(
                "UPDATE outbox SET state = ?2, note = ?3, settled_ms = ?4, receipt = ?5,
                 body = CASE WHEN ?4 IS NULL OR content_type = 'application/json' THEN body END
                 WHERE id = ?1 AND state = 'unknown'",
                params![id, state.name(), note, settled_ms, receipt],
            )?;
            if state == EntryState::Done {
                // A reason that has been rewritten since belongs to a write that is still to come, and so may a form's
// edits: another console's were not sent with it.
                let spent =
                    "DELETE FROM drafts WHERE part NOT LIKE 'edit %' AND key IN (SELECT draft FROM outbox JOIN drafts ON draft = drafts.key
                             WHERE id = ? AND part IN ('reason', 'text') AND trim(text, ' ' || char(9, 10)) = reason)";
                transaction.execute(spent, [id])?;
                let answered = "UPDATE hall_events SET due_ms = 0 WHERE (address, account, id) IN
                                (SELECT address, identity, value FROM outbox, json_each(context, '$.events') WHERE outbox.id = ?)";
                transaction.execute(answered, [id])?;
                // A card's id is the draft key of its write, so it counts as applied wherever the retry was made.
                let applied = "UPDATE cards SET verdict = 'applied', is_told = 0 WHERE id = (SELECT draft FROM outbox WHERE id = ?)";
                transaction.execute(applied, [id])?;
            }
            transaction.commit()
        })
        .await
    }

    pub async fn entry(&self, id: i64) -> Result<Option<OutboxEntry>> {
        let query = format!("SELECT {COLUMNS}, body FROM outbox WHERE id = ?");
        self.run(move |db| db.query_row(&query, [id], read_entry).optional())
            .await
    }

    /// Oldest first, without their bodies: all that are unknown, and the newest `settled` others.
    pub async fn entries(&self, settled: u32) -> Result<Vec<OutboxEntry>> {
        let query = format!(
            "SELECT {COLUMNS}, NULL AS body FROM outbox WHERE state = 'unknown'
             OR id IN (SELECT id FROM outbox WHERE state != 'unknown' ORDER BY id DESC LIMIT ?) ORDER BY id"
        );
        self.run(move |db| {
            db.prepare(&query)?
                .query_map([settled], read_entry)?
                .collect()
        })
        .await
    }
}

fn read_entry(row: &Row) -> rusqlite::Result<OutboxEntry> {
    let content_type = row.get("content_type")?;
    let version: Option<String> = row.get("expected_version")?;
    Ok(OutboxEntry {
        id: row.get("id")?,
        key: row.get("key")?,
        state: EntryState::named(&row.get::<_, String>("state")?),
        connection: row.get("connection")?,
        address: row.get("address")?,
        note: row.get("note")?,
        created: Timestamp::from_millisecond(row.get("created_ms")?).unwrap_or_default(),
        write: StoredWrite {
            identity: row.get("identity")?,
            target: row.get("target")?,
            action: row.get("action")?,
            method: row.get("method")?,
            path: row.get("path")?,
            body: row.get::<_, Option<Vec<u8>>>("body")?.map(|bytes| Body {
                content_type,
                bytes: bytes.into(),
            }),
            holds_secret: row.get("holds_secret")?,
            secrets: Vec::new(),
            expected_version: version.and_then(|text| serde_json::from_str(&text).ok()),
            actor: row.get("actor")?,
            reason: row.get("reason")?,
            draft: row.get("draft")?,
            context: serde_json::from_str(&row.get::<_, String>("context")?).unwrap_or_default(),
        },
    })
}

pub(super) fn expire_payloads(db: &Connection, now: Timestamp) -> rusqlite::Result<usize> {
    let cutoff = now.as_millisecond() - PAYLOAD_LIFE_MS;
    db.execute(
        "UPDATE outbox SET body = NULL WHERE body IS NOT NULL AND settled_ms < ?",
        [cutoff],
    )
}
