//! Stores how far each agent's events had been read when the console last ran.

use rusqlite::OptionalExtension;

use super::Store;
use crate::{config::Address, error::Result, model::event::Cursor};

impl Store {
    /// The stored cursor of the agent at this address. One that cannot be parsed counts as none.
    pub async fn cursor(&self, address: &Address) -> Result<Option<Cursor>> {
        let query = "SELECT json FROM cursors WHERE address = ?";
        let address = address.to_string();

        let stored: Option<String> = self
            .run(move |db| db.query_row(query, [address], |row| row.get(0)).optional())
            .await?;

        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub async fn save_cursor(&self, address: &Address, cursor: Cursor) -> Result<()> {
        let address = address.to_string();
        // The cursor is stored as JSON, because SQLite's signed integers cannot hold every `u64`.
        let json = serde_json::to_string(&cursor).unwrap_or_default();

        self.run(move |db| db.execute("REPLACE INTO cursors VALUES (?, ?)", [address, json]))
            .await?;

        Ok(())
    }
}
