//! What the operator has typed and not sent, and the reasons that they have used.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::{TransactionBehavior, params};

use super::Store;
use crate::{error::Result, model::draft::DraftKey};

const REASONS_KEPT: i64 = 200;

/// Text by draft key and part. One write's draft has several parts, such as its reason and its edits.
pub type StoredDrafts = HashMap<(DraftKey, String), String>;

/// The part of a draft that holds its reason.
pub const REASON: &str = "reason";
/// The part that holds a message, in a write that has one in place of a reason.
pub const TEXT: &str = "text";
/// The part that holds a message to Eva.
pub const MESSAGE: &str = "message";

/// Sorts by time, and then by `count`.
pub fn sent_part(at: Timestamp, count: usize) -> String {
    format!("{:020} {count:03}", at.as_nanosecond())
}

impl Store {
    pub async fn drafts(&self) -> Result<StoredDrafts> {
        self.run(|db| {
            let mut rows = db.prepare("SELECT key, part, text FROM drafts")?;
            rows.query_map([], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?
                .collect()
        })
        .await
    }

    /// Empty text removes the part. `replaced` is what this console believes to be stored: a reason or a message
    /// that is not that was typed in another console, and moves to the earlier ones.
    pub async fn save_drafts(&self, changed: StoredDrafts, replaced: StoredDrafts) -> Result<()> {
        self.run(move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (count, (place @ (key, part), text)) in changed.iter().enumerate() {
                let known = replaced.get(place).map_or("", String::as_str);
                if part == MESSAGE {
                    let keep = "REPLACE INTO drafts SELECT ?, ?, trim(text) FROM drafts WHERE key = ? AND part = ? AND text NOT IN (?, ?)";
                    transaction.execute(keep, params![DraftKey::sent_messages(), sent_part(Timestamp::now(), count), key, part, text, known])?;
                }
                if part == REASON || part == TEXT {
                    let keep = "REPLACE INTO reasons (text) SELECT trim(text) FROM drafts WHERE key = ? AND part = ? AND text NOT IN (?, ?)";
                    transaction.execute(keep, params![key, part, text, known])?;
                }
                if text.is_empty() {
                    transaction.execute("DELETE FROM drafts WHERE key = ? AND part = ?", params![key, part])?;
                } else {
                    transaction.execute("REPLACE INTO drafts VALUES (?, ?, ?)", params![key, part, text])?;
                }
            }
            transaction.commit()
        })
        .await
    }

    /// Newest first.
    pub async fn reasons(&self) -> Result<Vec<String>> {
        self.run(|db| {
            db.prepare("SELECT text FROM reasons ORDER BY id DESC")?
                .query_map([], |row| row.get(0))?
                .collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reason_or_a_message_that_another_console_overwrites_can_still_be_recalled() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = (Store::new(folder.path()), Store::new(folder.path()));
        let reason = |text: &str| {
            StoredDrafts::from([((DraftKey::card("case"), REASON.to_owned()), text.to_owned())])
        };
        first.save_drafts(reason("a"), reason("")).await.unwrap();
        first
            .save_drafts(reason("a long thought"), reason("a"))
            .await
            .unwrap();
        second.save_drafts(reason("b"), reason("")).await.unwrap();
        assert_eq!(
            (
                first.drafts().await.unwrap(),
                first.reasons().await.unwrap()
            ),
            (reason("b"), vec!["a long thought".to_owned()])
        );
        let message = |text: &str| {
            StoredDrafts::from([(
                (DraftKey::card("chat"), MESSAGE.to_owned()),
                text.to_owned(),
            )])
        };
        first
            .save_drafts(message("a long question"), message(""))
            .await
            .unwrap();
        second.save_drafts(message("b"), message("")).await.unwrap();
        assert!(
            first
                .drafts()
                .await
                .unwrap()
                .iter()
                .any(|((key, _), text)| *key == DraftKey::sent_messages()
                    && text == "a long question")
        );
    }
}
