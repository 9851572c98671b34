//! How far each agent's events had been read when the console last ran.

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::{config::Address, error::Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// Another instance at the same address has its own numbers.
    pub instance_id: String,
    pub sequence: u64,
    /// Of the event with that number, to tell whether the number still means it.
    pub fingerprint: Option<u32>,
    /// Earlier events that were never loaded: after the first number, and up to the second.
    pub gap: Option<(u64, u64)>,
}

impl Store {
    pub async fn cursor(&self, address: &Address) -> Result<Option<Cursor>> {
        let (query, address) = ("SELECT json FROM cursors WHERE address = ?", address.to_string());
        let found: Option<String> =
            self.run(move |db| db.query_row(query, [address], |row| row.get(0)).optional()).await?;
        Ok(found.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub async fn save_cursor(&self, address: &Address, cursor: Cursor) -> Result<()> {
        // As JSON, because SQLite's integers are signed.
        let row = [address.to_string(), serde_json::to_string(&cursor).unwrap_or_default()];
        self.run(move |db| db.execute("REPLACE INTO cursors VALUES (?, ?)", row).map(drop)).await
    }
}
