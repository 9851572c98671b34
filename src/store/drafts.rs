//! What the operator has typed and not sent, and the reasons that they have used.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use super::Store;
use crate::{error::Result, model::draft::DraftKey};

/// How many earlier reasons are stored for recall.
const MAX_REASONS: i64 = 200;

/// Text by draft key and part name. One draft has several parts, such as its reason and its edits.
pub type StoredDrafts = HashMap<(DraftKey, String), String>;

/// The part of a draft that holds its reason.
pub const REASON: &str = "reason";
/// The part that holds a message, in a write that has one in place of a reason.
pub const TEXT: &str = "text";
/// The part that holds a message to Eva.
pub const MESSAGE: &str = "message";

/// The part name for a message under [`DraftKey::sent_messages`]. It sorts after `last_part`,
/// whatever the clock says. The time tells apart two consoles that know the same last part.
pub fn sent_message_part(last_part: Option<&str>, now: Timestamp) -> String {
    let last_number: i64 = last_part
        .and_then(|part| part.split(' ').next()?.parse().ok())
        .unwrap_or(0);
    let number = i128::from(last_number) + 1;

    format!("{number:020} {:020}", now.as_nanosecond())
}

impl Store {
    pub async fn drafts(&self) -> Result<StoredDrafts> {
        self.run(|db| {
            let mut statement = db.prepare("SELECT key, part, text FROM drafts")?;
            let rows = statement.query_map([], |row| {
                let key_and_part = (row.get("key")?, row.get("part")?);
                Ok((key_and_part, row.get("text")?))
            })?;

            rows.collect()
        })
        .await
    }

    /// Stores the `changed` parts. Empty text removes a part.
    ///
    /// `previous` is what this console believes those parts to hold. If a stored reason or message
    /// differs from that, another console typed it, and it is saved for recall before it is
    /// replaced.
    pub async fn save_drafts(&self, changed: StoredDrafts, previous: StoredDrafts) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;

            for (key_and_part, text) in &changed {
                let (key, part) = key_and_part;
                let change = PartChange {
                    key,
                    part,
                    text,
                    previous_text: previous.get(key_and_part).map_or("", String::as_str),
                };

                match change.part {
                    MESSAGE => change.save_other_consoles_message(&transaction)?,
                    REASON | TEXT => change.save_other_consoles_reason(&transaction)?,
                    _ => {}
                }
                change.apply(&transaction)?;
            }

            transaction.commit()
        })
        .await
    }

    /// The reasons that the operator has used, newest first.
    pub async fn reasons(&self) -> Result<Vec<String>> {
        self.run(|db| {
            let mut statement = db.prepare("SELECT text FROM reasons ORDER BY id DESC")?;
            statement.query_map([], |row| row.get("text"))?.collect()
        })
        .await
    }

    /// Stores `reason` as the newest, and deletes the oldest if there are too many.
    pub async fn remember_reason(&self, reason: String) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction()?;

            transaction.execute("REPLACE INTO reasons (text) VALUES (?)", [reason])?;
            transaction.execute(
                "DELETE FROM reasons \
                 WHERE id NOT IN (SELECT id FROM reasons ORDER BY id DESC LIMIT ?)",
                [MAX_REASONS],
            )?;

            transaction.commit()
        })
        .await
    }
}

/// New text for one part of a draft.
struct PartChange<'a> {
    key: &'a DraftKey,
    part: &'a str,
    text: &'a str,
    /// The text that this console believes to be stored.
    previous_text: &'a str,
}

impl PartChange<'_> {
    /// If another console typed the stored text, copies that text to the sent messages.
    fn save_other_consoles_message(&self, db: &Connection) -> rusqlite::Result<()> {
        let last_part: Option<String> = db.query_row(
            "SELECT max(part) FROM drafts WHERE key = ?",
            [DraftKey::sent_messages()],
            |row| row.get(0),
        )?;

        db.execute(
            "REPLACE INTO drafts SELECT ?, ?, trim(text) FROM drafts \
             WHERE key = ? AND part = ? AND text NOT IN (?, ?)",
            params![
                DraftKey::sent_messages(),
                sent_message_part(last_part.as_deref(), Timestamp::now()),
                self.key,
                self.part,
                self.text,
                self.previous_text,
            ],
        )?;

        Ok(())
    }

    /// If another console typed the stored text, copies that text to the earlier reasons.
    fn save_other_consoles_reason(&self, db: &Connection) -> rusqlite::Result<()> {
        db.execute(
            "REPLACE INTO reasons (text) SELECT trim(text) FROM drafts \
             WHERE key = ? AND part = ? AND text NOT IN (?, ?)",
            params![self.key, self.part, self.text, self.previous_text],
        )?;

        Ok(())
    }

    fn apply(&self, db: &Connection) -> rusqlite::Result<()> {
        if self.text.is_empty() {
            db.execute(
                "DELETE FROM drafts WHERE key = ? AND part = ?",
                params![self.key, self.part],
            )?;
        } else {
            db.execute(
                "REPLACE INTO drafts VALUES (?, ?, ?)",
                params![self.key, self.part, self.text],
            )?;
        }

        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft(part: &str, text: &str) -> StoredDrafts {
        let key_and_part = (DraftKey::card("card-1"), part.to_owned());

        StoredDrafts::from([(key_and_part, text.to_owned())])
    }

    /// Saves `text` as a console does that believes `previous_text` to be stored.
    async fn replace(store: &Store, part: &str, previous_text: &str, text: &str) {
        let changed = draft(part, text);
        let previous = draft(part, previous_text);

        store.save_drafts(changed, previous).await.unwrap();
    }

    #[test]
    fn a_sent_message_sorts_after_one_that_is_dated_in_the_future() {
        let last_part = "04000000000000000000 007";

        let part = sent_message_part(Some(last_part), Timestamp::UNIX_EPOCH);

        assert!(part.as_str() > last_part);
    }

    #[tokio::test]
    async fn a_reason_that_another_console_overwrites_can_still_be_recalled() {
        let folder = tempfile::tempdir().unwrap();
        let first = Store::new(folder.path());
        let second = Store::new(folder.path());
        replace(&first, REASON, "", "a").await;
        replace(&first, REASON, "a", "a long thought").await;

        replace(&second, REASON, "", "b").await;

        assert_eq!(first.drafts().await.unwrap(), draft(REASON, "b"));
        assert_eq!(first.reasons().await.unwrap(), ["a long thought"]);
    }

    #[tokio::test]
    async fn a_message_that_another_console_overwrites_can_still_be_recalled() {
        let folder = tempfile::tempdir().unwrap();
        let first = Store::new(folder.path());
        let second = Store::new(folder.path());
        replace(&first, MESSAGE, "", "a long question").await;

        replace(&second, MESSAGE, "", "b").await;

        let mut drafts = first.drafts().await.unwrap();
        drafts.retain(|(key, _), _| *key == DraftKey::sent_messages());
        let sent_messages: Vec<String> = drafts.into_values().collect();
        assert_eq!(sent_messages, ["a long question"]);
    }
}
