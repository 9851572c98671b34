//! How far each agent's events had been read when the console last ran.

use rusqlite::OptionalExtension;

use super::Store;
use crate::{config::Address, error::Result, model::event::Cursor};

impl Store {
    pub async fn cursor(&self, address: &Address) -> Result<Option<Cursor>> {
        let (query, address) = (
            "SELECT json FROM cursors WHERE address = ?",
            address.to_string(),
        );
        let found: Option<String> = self
            .run(move |db| db.query_row(query, [address], |row| row.get(0)).optional())
            .await?;
        Ok(found.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub async fn save_cursor(&self, address: &Address, cursor: Cursor) -> Result<()> {
        // As JSON, because SQLite's integers are signed.
        let row = [
            address.to_string(),
            serde_json::to_string(&cursor).unwrap_or_default(),
        ];
        self.run(move |db| {
            db.execute("REPLACE INTO cursors VALUES (?, ?)", row)
                .map(drop)
        })
        .await
    }
}
