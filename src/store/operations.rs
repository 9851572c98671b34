//! The operations that commands have started. Each begins as the receipt of a write, so none can be lost in between.

use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::{error::Result, model::write::WriteTarget};

const ENDED_SHOWN: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct TrackedOperation {
    /// The write's id in the outbox.
    pub write: i64,
    pub id: String,
    pub instance_id: String,
    pub target: WriteTarget,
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
    pub async fn operations(&self, address: String) -> Result<Vec<TrackedOperation>> {
        let query = "SELECT id, receipt, identity, target, reason, created_ms,
                coalesce(status, 'accepted'), coalesce(detail, 'null'), has_succeeded
            FROM outbox LEFT JOIN operations ON write = id
            WHERE receipt NOT NULL AND address = ? ORDER BY id DESC";

        self.run(move |db| {
            let mut operations = Vec::new();
            for operation in db.prepare(query)?.query_map([address], read_operation)? {
                let operation = operation?;

                // Other kinds of write have receipts too.
                let is_command = matches!(operation.target, WriteTarget::Command(_));
                let is_wanted = operation.has_succeeded.is_none() || operations.len() < ENDED_SHOWN;
                if is_command && is_wanted {
                    operations.push(operation);
                }
            }
            Ok(operations)
        })
        .await
    }

    pub async fn save_operation(&self, operation: TrackedOperation) -> Result<()> {
        let TrackedOperation {
            write,
            status,
            detail,
            has_succeeded,
            ..
        } = operation;
        self.run(move |db| {
            db.execute(
                "REPLACE INTO operations VALUES (?, ?, ?, ?)",
                params![write, status, detail, has_succeeded],
            )
            .map(drop)
        })
        .await
    }
}

fn read_operation(row: &rusqlite::Row) -> rusqlite::Result<TrackedOperation> {
    Ok(TrackedOperation {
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
}
