//! Our own record of chats: their turns with tool calls and cards, and the operator's verdicts on those cards.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::error::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct ChatKey {
    pub address: String,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CardStatus {
    Applied,
    Rejected,
    Answered,
    Opened,
    Undone,
}

impl CardStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Rejected => "rejected",
            Self::Answered => "answered",
            Self::Opened => "opened",
            Self::Undone => "undone",
        }
    }

    fn named(name: &str) -> Self {
        [Self::Applied, Self::Answered, Self::Opened, Self::Undone]
            .into_iter()
            .find(|verdict| verdict.name() == name)
            .unwrap_or(Self::Rejected)
    }
}

/// A verdict that the model has not heard of.
pub struct Untold {
    pub card: String,
    pub title: String,
    pub verdict: CardStatus,
}

impl Store {
    /// Ids and titles, the last used first. `topic` is empty for a chat about the agents.
    pub async fn chats(&self, address: String, topic: String) -> Result<Vec<(String, String)>> {
        self.run(move |db| {
            let mut rows = db.prepare(
                "SELECT id, title FROM chats WHERE address = ? AND topic = ? ORDER BY used_ms DESC",
            )?;
            rows.query_map([address, topic], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect()
        })
        .await
    }

    /// Returns the turn's row.
    pub async fn add_turn(
        &self,
        chat: ChatKey,
        title: String,
        topic: String,
        json: String,
    ) -> Result<i64> {
        self.run(move |db| {
            let transaction = db.transaction()?;
            transaction.execute(
                "REPLACE INTO chats VALUES (?, ?, ?, ?, ?)",
                params![
                    chat.address,
                    chat.id,
                    title,
                    topic,
                    Timestamp::now().as_millisecond()
                ],
            )?;
            transaction.execute(
                "INSERT INTO chat_turns VALUES (NULL, ?, ?, ?)",
                [chat.address, chat.id, json],
            )?;
            let row = transaction.last_insert_rowid();
            transaction.commit().map(|()| row)
        })
        .await
    }

    /// A kernel has given this id to a new chat. The record of the old one moves aside.
    pub async fn retire_chat(&self, chat: ChatKey) -> Result<()> {
        self.run(move |db| {
            let (transaction, aside) = (
                db.transaction()?,
                format!("{} until {}", chat.id, Timestamp::now()),
            );
            for table in ["chat_turns", "cards"] {
                let rename = format!("UPDATE {table} SET chat = ? WHERE address = ? AND chat = ?");
                transaction.execute(&rename, [&aside, &chat.address, &chat.id])?;
            }
            transaction.commit()
        })
        .await
    }

    /// `None` takes back a turn that was never sent.
    pub async fn update_turn(&self, row: i64, json: Option<String>) -> Result<()> {
        self.run(move |db| match json {
            Some(json) => db.execute(
                "UPDATE chat_turns SET json = ? WHERE id = ?",
                params![json, row],
            ),
            None => db.execute("DELETE FROM chat_turns WHERE id = ?", [row]),
        })
        .await
        .map(drop)
    }

    /// The last `count`, oldest first.
    pub async fn turns(&self, chat: ChatKey, count: u32) -> Result<Vec<String>> {
        self.run(move |db| {
            let newest = "SELECT id, json FROM chat_turns WHERE address = ? AND chat = ? ORDER BY id DESC LIMIT ?";
            let mut rows = db.prepare(&format!("SELECT json FROM ({newest}) ORDER BY id"))?;
            rows.query_map(params![chat.address, chat.id, count], |row| row.get(0))?.collect()
        })
        .await
    }

    pub async fn add_card(&self, chat: ChatKey, id: String, title: String) -> Result<()> {
        self.run(move |db| {
            db.execute(
                "INSERT INTO cards VALUES (?, ?, ?, ?, NULL, 0)",
                [id, chat.address, chat.id, title],
            )
            .map(drop)
        })
        .await
    }

    /// Only an undo outranks "applied": another console may have applied what this one rejects.
    pub async fn judge_card(&self, id: String, verdict: CardStatus) -> Result<()> {
        let judge = "UPDATE cards SET verdict = ?2, is_told = 0 WHERE id = ?1 AND (verdict IS NOT 'applied' OR ?2 = 'undone')";
        self.run(move |db| db.execute(judge, params![id, verdict.name()]).map(drop))
            .await
    }

    pub async fn is_applied(&self, card: String) -> Result<bool> {
        self.run(move |db| {
            db.prepare("SELECT 1 FROM cards WHERE id = ? AND verdict = 'applied'")?
                .exists([card])
        })
        .await
    }

    pub async fn verdicts(&self, chat: ChatKey) -> Result<HashMap<String, CardStatus>> {
        self.run(move |db| {
            let mut rows = db.prepare(
                "SELECT id, verdict FROM cards WHERE address = ? AND chat = ? AND verdict NOT NULL",
            )?;
            rows.query_map([chat.address, chat.id], |row| {
                Ok((row.get(0)?, CardStatus::named(&row.get::<_, String>(1)?)))
            })?
            .collect()
        })
        .await
    }

    pub async fn untold_verdicts(&self, chat: ChatKey) -> Result<Vec<Untold>> {
        self.run(move |db| {
            let untold = "SELECT id, title, verdict FROM cards WHERE address = ? AND chat = ? AND NOT is_told";
            let mut rows =
                db.prepare(&format!("{untold} AND verdict IN ('applied', 'rejected', 'undone') ORDER BY rowid"))?;
            let read = |row: &rusqlite::Row| {
                Ok(Untold { card: row.get(0)?, title: row.get(1)?, verdict: CardStatus::named(&row.get::<_, String>(2)?) })
            };
            rows.query_map([chat.address, chat.id], read)?.collect()
        })
        .await
    }

    /// A verdict that has changed meanwhile is still to be told.
    pub async fn mark_told(&self, told: Vec<Untold>) -> Result<()> {
        self.run(move |db| {
            let mark = |one: &Untold| {
                db.execute(
                    "UPDATE cards SET is_told = 1 WHERE id = ? AND verdict = ?",
                    params![one.card, one.verdict.name()],
                )
                .map(drop)
            };
            told.iter().try_for_each(mark)
        })
        .await
    }
}
