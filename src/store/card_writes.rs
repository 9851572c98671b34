//! The outbox's entries that were made from one of Eva's cards.

use super::{Store, entries::EntryState};
use crate::error::Result;

/// One write that applying a card has led to.
pub struct CardWrite {
    pub target: String,
    pub action: String,
    pub state: EntryState,
}

impl Store {
    /// The card's writes, oldest first. A card's id is the draft key of its writes.
    pub async fn card_writes(&self, card_id: String) -> Result<Vec<CardWrite>> {
        self.run(move |db| {
            let mut statement =
                db.prepare("SELECT target, action, state FROM outbox WHERE draft = ? ORDER BY id")?;

            let writes = statement.query_map([card_id], |row| {
                let state_name: String = row.get("state")?;

                Ok(CardWrite {
                    target: row.get("target")?,
                    action: row.get("action")?,
                    state: EntryState::from_name(&state_name),
                })
            })?;
            writes.collect()
        })
        .await
    }
}
