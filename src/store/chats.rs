//! The console's record of chats: their turns, with tool calls and cards, and what the operator did
//! with each card.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use super::Store;
use crate::error::Result;

/// Identifies a stored chat. An id is unique only within the service at one address.
#[derive(Clone, Debug, PartialEq)]
pub struct ChatKey {
    pub address: String,
    pub id: String,
}

/// One row of the list of stored chats.
pub struct StoredChat {
    pub id: String,
    pub title: String,
    pub used_at: Option<Timestamp>,
}

/// What the operator did with a card. It is stored in the `verdict` column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CardStatus {
    Applied,
    Rejected,
    Answered,
    Opened,
    Undone,
}

impl CardStatus {
    /// The word that is stored, and shown to the operator and to the model.
    pub fn name(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Rejected => "rejected",
            Self::Answered => "answered",
            Self::Opened => "opened",
            Self::Undone => "undone",
        }
    }

    /// An unknown name is read as a rejection.
    fn from_name(name: &str) -> Self {
        match name {
            "applied" => Self::Applied,
            "answered" => Self::Answered,
            "opened" => Self::Opened,
            "undone" => Self::Undone,
            _ => Self::Rejected,
        }
    }
}

/// A card that was applied, rejected or undone, of which the model has not been told yet.
pub struct UntoldCard {
    pub id: String,
    pub title: String,
    pub status: CardStatus,
}

// Chats and turns.
impl Store {
    /// The chats on one topic, the most recently used first. Chats about the agents have an empty
    /// topic.
    pub async fn chats(&self, address: String, topic: String) -> Result<Vec<StoredChat>> {
        self.run(move |db| {
            // Each use replaces a chat's row, which gives it the highest row id.
            let mut statement = db.prepare(
                "SELECT * FROM chats WHERE address = ? AND topic = ? ORDER BY rowid DESC",
            )?;

            statement.query_map([address, topic], read_chat)?.collect()
        })
        .await
    }

    /// The chat with this id, whatever its topic.
    pub async fn chat(&self, chat: ChatKey) -> Result<Option<StoredChat>> {
        const CHAT: &str = "SELECT * FROM chats WHERE address = ? AND id = ?";

        self.run(move |db| {
            db.query_row(CHAT, [chat.address, chat.id], read_chat)
                .optional()
        })
        .await
    }

    /// Stores a new turn, marks its chat as just used, and returns the turn's id.
    pub async fn add_turn(
        &self,
        chat: ChatKey,
        title: String,
        topic: String,
        json: String,
    ) -> Result<i64> {
        self.run(move |db| {
            let transaction = db.transaction()?;
            let now_ms = Timestamp::now().as_millisecond();

            transaction.execute(
                "REPLACE INTO chats VALUES (?, ?, ?, ?, ?)",
                params![chat.address, chat.id, title, topic, now_ms],
            )?;
            transaction.execute(
                "DELETE FROM deleted_chats WHERE address = ? AND chat = ?",
                [&chat.address, &chat.id],
            )?;
            transaction.execute(
                "INSERT INTO chat_turns VALUES (NULL, ?, ?, ?)",
                [chat.address, chat.id, json],
            )?;
            let turn_id = transaction.last_insert_rowid();

            transaction.commit()?;
            Ok(turn_id)
        })
        .await
    }

    pub async fn update_turn(&self, turn_id: i64, json: String) -> Result<()> {
        self.run(move |db| {
            db.execute(
                "UPDATE chat_turns SET json = ? WHERE id = ?",
                params![json, turn_id],
            )?;
            Ok(())
        })
        .await
    }

    pub async fn delete_turn(&self, turn_id: i64) -> Result<()> {
        self.run(move |db| {
            db.execute("DELETE FROM chat_turns WHERE id = ?", [turn_id])?;
            Ok(())
        })
        .await
    }

    /// The JSON of the chat's last `count` turns, oldest first.
    pub async fn turns(&self, chat: ChatKey, count: u32) -> Result<Vec<String>> {
        const LAST_TURNS: &str = "SELECT json FROM (\
            SELECT id, json FROM chat_turns WHERE address = ? AND chat = ? \
            ORDER BY id DESC LIMIT ?\
            ) ORDER BY id";

        self.run(move |db| {
            let mut statement = db.prepare(LAST_TURNS)?;
            let parameters = params![chat.address, chat.id, count];

            statement.query_map(parameters, |row| row.get(0))?.collect()
        })
        .await
    }

    /// Moves the chat's turns, cards and name to another id, because the kernel has given its id to
    /// a new chat.
    pub async fn archive_chat(&self, chat: ChatKey) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction()?;
            let archived_id = format!("{} until {}", chat.id, Timestamp::now());

            for table in ["chat_turns", "cards", "chat_names"] {
                let rename = format!("UPDATE {table} SET chat = ? WHERE address = ? AND chat = ?");
                transaction.execute(&rename, [&archived_id, &chat.address, &chat.id])?;
            }

            transaction.commit()
        })
        .await
    }
}

// Cards.
impl Store {
    pub async fn add_card(&self, chat: ChatKey, card_id: String, title: String) -> Result<()> {
        self.run(move |db| {
            db.execute(
                "INSERT INTO cards VALUES (?, ?, ?, ?, NULL, 0)",
                [card_id, chat.address, chat.id, title],
            )?;
            Ok(())
        })
        .await
    }

    /// Stores a card's status. Only an undo replaces "applied", because another console may have
    /// applied the card that this console rejects.
    pub async fn set_card_status(&self, card_id: String, status: CardStatus) -> Result<()> {
        const SET_STATUS: &str = "UPDATE cards SET verdict = ?2, is_told = 0 \
            WHERE id = ?1 AND (verdict IS NOT 'applied' OR ?2 = 'undone')";

        self.run(move |db| {
            db.execute(SET_STATUS, params![card_id, status.name()])?;
            Ok(())
        })
        .await
    }

    pub async fn is_card_applied(&self, card_id: String) -> Result<bool> {
        self.run(move |db| {
            db.prepare("SELECT 1 FROM cards WHERE id = ? AND verdict = 'applied'")?
                .exists([card_id])
        })
        .await
    }

    /// The status of each of the chat's cards that has one, by the card's id.
    pub async fn card_statuses(&self, chat: ChatKey) -> Result<HashMap<String, CardStatus>> {
        self.run(move |db| {
            let mut statement = db.prepare(
                "SELECT id, verdict FROM cards WHERE address = ? AND chat = ? AND verdict NOT NULL",
            )?;

            let statuses = statement.query_map([chat.address, chat.id], |row| {
                Ok((row.get("id")?, read_status(row)?))
            })?;
            statuses.collect()
        })
        .await
    }

    pub async fn untold_cards(&self, chat: ChatKey) -> Result<Vec<UntoldCard>> {
        const UNTOLD_CARDS: &str = "SELECT id, title, verdict FROM cards \
            WHERE address = ? AND chat = ? AND NOT is_told \
            AND verdict IN ('applied', 'rejected', 'undone') ORDER BY rowid";

        self.run(move |db| {
            let mut statement = db.prepare(UNTOLD_CARDS)?;

            let cards = statement.query_map([chat.address, chat.id], |row| {
                Ok(UntoldCard {
                    id: row.get("id")?,
                    title: row.get("title")?,
                    status: read_status(row)?,
                })
            })?;
            cards.collect()
        })
        .await
    }

    /// Records that the model knows of these statuses. A card whose status has changed since it was
    /// read stays untold.
    pub async fn mark_told(&self, cards: Vec<UntoldCard>) -> Result<()> {
        self.run(move |db| {
            for card in &cards {
                db.execute(
                    "UPDATE cards SET is_told = 1 WHERE id = ? AND verdict = ?",
                    params![card.id, card.status.name()],
                )?;
            }

            Ok(())
        })
        .await
    }
}

fn read_chat(row: &Row) -> rusqlite::Result<StoredChat> {
    Ok(StoredChat {
        id: row.get("id")?,
        title: row.get("title")?,
        used_at: Timestamp::from_millisecond(row.get("used_ms")?).ok(),
    })
}

fn read_status(row: &Row) -> rusqlite::Result<CardStatus> {
    let name: String = row.get("verdict")?;

    Ok(CardStatus::from_name(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn use_chat(store: &Store, id: &str) {
        let chat = ChatKey {
            address: "eva".to_owned(),
            id: id.to_owned(),
        };
        let adding = store.add_turn(chat, String::new(), String::new(), "[]".to_owned());

        adding.await.unwrap();
    }

    #[tokio::test]
    async fn the_chat_that_was_used_last_comes_first_after_the_clock_went_back() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        use_chat(&store, "first").await;
        use_chat(&store, "second").await;
        let postdate = "UPDATE chats SET used_ms = 9e12";
        store.run(|db| db.execute_batch(postdate)).await.unwrap();

        use_chat(&store, "first").await;

        let chats = store.chats("eva".to_owned(), String::new()).await.unwrap();
        assert_eq!(chats[0].id, "first");
    }
}
