//! The operations that commands have started. Each begins as the receipt of a write, so none can be lost in between.

use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::error::Result;

const ENDED_SHOWN: u32 = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Followed {
    /// The write's id in the outbox.
    pub write: i64,
    pub id: String,
    pub instance_id: String,
    pub target: String,
    pub reason: String,
    pub started: Timestamp,
    pub status: String,
    /// The agent's last word on it, as JSON.
    pub detail: String,
    /// `None` until it has ended.
    pub has_succeeded: Option<bool>,
}

impl Store {
    /// Newest first: all that have not ended, and the last of those that have.
    pub async fn operations(&self, address: String) -> Result<Vec<Followed>> {
        let all = "SELECT id, receipt, identity, target, reason, created_ms, coalesce(status, 'accepted'), coalesce(detail, 'null'), has_succeeded
            FROM outbox LEFT JOIN operations ON write = id WHERE receipt NOT NULL AND target GLOB 'command *' AND address = ?1";
        let query = format!(
            "{all} AND has_succeeded IS NULL UNION SELECT * FROM ({all} ORDER BY id DESC LIMIT ?2) ORDER BY 1 DESC"
        );
        self.run(move |db| {
            let read = |row: &rusqlite::Row| {
                Ok(Followed {
                    write: row.get(0)?,
                    id: row.get(1)?,
                    instance_id: row.get(2)?,
                    target: row.get(3)?,
                    reason: row.get(4)?,
                    started: Timestamp::from_millisecond(row.get(5)?).unwrap_or_default(),
                    status: row.get(6)?,
                    detail: row.get(7)?,
                    has_succeeded: row.get(8)?,
                })
            };
            db.prepare(&query)?.query_map(params![address, ENDED_SHOWN], read)?.collect()
        })
        .await
    }

    pub async fn save_operation(&self, operation: Followed) -> Result<()> {
        let Followed { write, status, detail, has_succeeded, .. } = operation;
        self.run(move |db| {
            db.execute("REPLACE INTO operations VALUES (?, ?, ?, ?)", params![write, status, detail, has_succeeded])
                .map(drop)
        })
        .await
    }
}
