//! What the operator has typed and not sent, and the reasons that they have used.

use std::collections::HashMap;

use rusqlite::params;

use super::Store;
use crate::error::Result;

const REASONS_KEPT: i64 = 200;

/// Text by draft key and part. One write's draft has several parts, such as its reason and its edits.
pub type Drafts = HashMap<(String, String), String>;

impl Store {
    pub async fn drafts(&self) -> Result<Drafts> {
        self.run(|db| {
            let mut rows = db.prepare("SELECT key, part, text FROM drafts")?;
            rows.query_map([], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?.collect()
        })
        .await
    }

    /// Empty text removes the part.
    pub async fn save_drafts(&self, changed: Drafts) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction()?;
            for ((key, part), text) in changed {
                if text.is_empty() {
                    transaction.execute("DELETE FROM drafts WHERE key = ? AND part = ?", [key, part])?;
                } else {
                    transaction.execute("REPLACE INTO drafts VALUES (?, ?, ?)", [key, part, text])?;
                }
            }
            transaction.commit()
        })
        .await
    }

    /// Newest first.
    pub async fn reasons(&self) -> Result<Vec<String>> {
        self.run(|db| {
            db.prepare("SELECT text FROM reasons ORDER BY id DESC")?.query_map([], |row| row.get(0))?.collect()
        })
        .await
    }

    pub async fn remember_reason(&self, reason: String) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction()?;
            transaction.execute("REPLACE INTO reasons (text) VALUES (?)", [reason])?;
            let trim = "DELETE FROM reasons WHERE id NOT IN (SELECT id FROM reasons ORDER BY id DESC LIMIT ?)";
            transaction.execute(trim, params![REASONS_KEPT])?;
            transaction.commit()
        })
        .await
    }
}
