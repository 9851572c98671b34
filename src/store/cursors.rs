//! How far each agent's events had been read when the console last ran.

use rusqlite::OptionalExtension;

use super::Store;
use crate::{config::Address, error::Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Cursor {
    /// Another instance at the same address has its own numbers.
    pub instance_id: String,
    pub sequence: u64,
}

impl Store {
    pub async fn cursor(&self, address: &Address) -> Result<Option<Cursor>> {
        let address = address.to_string();
        self.run(move |db| {
            let query = "SELECT instance_id, sequence FROM cursors WHERE address = ?";
            let found: Option<(String, String)> = db.query_row(query, [address], |row| row.try_into()).optional()?;
            Ok(found.and_then(|(instance_id, sequence)| Some(Cursor { instance_id, sequence: sequence.parse().ok()? })))
        })
        .await
    }

    pub async fn save_cursor(&self, address: &Address, cursor: Cursor) -> Result<()> {
        // As text, because SQLite's integers are signed.
        let row = [address.to_string(), cursor.instance_id, cursor.sequence.to_string()];
        self.run(move |db| db.execute("REPLACE INTO cursors VALUES (?, ?, ?)", row).map(drop)).await
    }
}
