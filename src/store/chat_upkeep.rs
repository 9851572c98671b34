//! Renames chats, and deletes all that the console has stored of one.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, TransactionBehavior, params};

use super::{Store, chats::ChatKey};
use crate::{error::Result, model::draft::DraftKey};

/// Selects a chat's rows, with those of the earlier chats that were archived from its id.
const ROWS_OF_CHAT: &str = "address = ?1 AND (chat = ?2 OR instr(chat, ?2 || ' until ') = 1)";

/// The drafts that belong to a chat.
pub struct ChatDrafts {
    /// How the keys of the chat's unsent messages start.
    pub key_prefix: String,
    /// The chat's messages, which are also stored for recall.
    pub sent_messages: HashSet<String>,
}

impl Store {
    /// The names that the operator has given to chats, by the chat's id.
    pub async fn chat_names(&self, address: String) -> Result<HashMap<String, String>> {
        self.run(move |db| {
            let mut statement =
                db.prepare("SELECT chat, name FROM chat_names WHERE address = ?")?;

            let names =
                statement.query_map([address], |row| Ok((row.get("chat")?, row.get("name")?)))?;
            names.collect()
        })
        .await
    }

    pub async fn rename_chat(&self, chat: ChatKey, name: String) -> Result<()> {
        self.run(move |db| {
            db.execute(
                "REPLACE INTO chat_names VALUES (?, ?, ?)",
                [chat.address, chat.id, name],
            )?;
            Ok(())
        })
        .await
    }

    /// The ids of the chats that were deleted here, and that a kernel may still list.
    pub async fn deleted_chats(&self, address: String) -> Result<HashSet<String>> {
        self.run(move |db| {
            let mut statement = db.prepare("SELECT chat FROM deleted_chats WHERE address = ?")?;

            statement.query_map([address], |row| row.get(0))?.collect()
        })
        .await
    }

    /// Deletes everything of the chat but its id. Returns the key and the part of each draft that
    /// went with it.
    pub async fn delete_chat(
        &self,
        chat: ChatKey,
        drafts: ChatDrafts,
    ) -> Result<Vec<(DraftKey, String)>> {
        self.run(move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let address_and_id = [&chat.address, &chat.id];

            let deleted_drafts = drafts_of_chat(&transaction, &chat, &drafts)?;
            for (key, part) in &deleted_drafts {
                transaction.execute(
                    "DELETE FROM drafts WHERE key = ? AND part = ?",
                    params![key, part],
                )?;
            }

            for table in ["chat_turns", "cards", "chat_names"] {
                let delete = format!("DELETE FROM {table} WHERE {ROWS_OF_CHAT}");
                transaction.execute(&delete, address_and_id)?;
            }
            transaction.execute(
                "DELETE FROM chats WHERE address = ? AND id = ?",
                address_and_id,
            )?;
            transaction.execute("REPLACE INTO deleted_chats VALUES (?, ?)", address_and_id)?;

            transaction.commit()?;
            Ok(deleted_drafts)
        })
        .await
    }

    /// Rewrites the database, so that no free page and no gap in a page holds deleted text.
    pub async fn compact(&self) -> Result<()> {
        self.run(|db| db.execute_batch("VACUUM")).await
    }
}

/// The chat's unsent messages, its messages among those to recall, and the drafts for its cards.
fn drafts_of_chat(
    db: &Connection,
    chat: &ChatKey,
    drafts: &ChatDrafts,
) -> rusqlite::Result<Vec<(DraftKey, String)>> {
    let mut cards = db.prepare(&format!("SELECT id FROM cards WHERE {ROWS_OF_CHAT}"))?;
    let mut card_keys = HashSet::new();
    for id in cards.query_map([&chat.address, &chat.id], |row| row.get::<_, String>(0))? {
        card_keys.insert(DraftKey::card(&id?));
    }

    let mut statement = db.prepare("SELECT key, part, text FROM drafts")?;
    let mut rows = statement.query([])?;
    let mut found = Vec::new();
    while let Some(row) = rows.next()? {
        let key: DraftKey = row.get("key")?;
        let text: String = row.get("text")?;

        let is_unsent = key.as_str().starts_with(&drafts.key_prefix);
        let is_recalled = key == DraftKey::sent_messages() && drafts.sent_messages.contains(&text);
        if is_unsent || is_recalled || card_keys.contains(&key) {
            found.push((key, row.get("part")?));
        }
    }

    Ok(found)
}
