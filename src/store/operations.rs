//! The long-running operations that commands have started.
//!
//! An operation's id is stored in the outbox, as the receipt of the write that started it. So an
//! operation is on record as soon as its write is done, even if the console stops right then.

use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::{error::Result, model::write::WriteTarget};

/// Once the list is this long, only operations that are still running are added to it.
const MAX_LISTED: usize = 50;

/// An operation that was started from this machine, and what is known of its progress.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackedOperation {
    /// The outbox id of the write that started the operation.
    pub write_id: i64,
    /// The agent's id for the operation.
    pub id: String,
    pub instance_id: String,
    pub target: WriteTarget,
    pub reason: String,
    pub started: Timestamp,
    pub status: String,
    /// The agent's latest reply about the operation, as JSON.
    pub detail: String,
    /// `None` until the operation has ended.
    pub has_succeeded: Option<bool>,
}

impl Store {
    /// The operations of the agent at this address, newest first: all that are still running, and
    /// the latest of those that have ended.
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
                let is_running = operation.has_succeeded.is_none();
                if is_command && (is_running || operations.len() < MAX_LISTED) {
                    operations.push(operation);
                }
            }
            Ok(operations)
        })
        .await
    }

    pub async fn save_operation(&self, operation: TrackedOperation) -> Result<()> {
        self.run(move |db| {
            let values = params![
                operation.write_id,
                operation.status,
                operation.detail,
                operation.has_succeeded,
            ];
            db.execute("REPLACE INTO operations VALUES (?, ?, ?, ?)", values)?;

            Ok(())
        })
        .await
    }
}

fn read_operation(row: &rusqlite::Row) -> rusqlite::Result<TrackedOperation> {
    Ok(TrackedOperation {
        write_id: row.get(0)?,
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
