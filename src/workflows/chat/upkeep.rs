//! Renames and deletes chats. Both change only the console's copy: a kernel offers neither.

use std::collections::HashSet;

use super::{ALL_TURNS, ChatService, lock_name};
use crate::{
    config::EvaConfig,
    error::{Error, Result},
    model::draft::DraftKey,
    store::chat_upkeep::ChatDrafts,
};

const MAX_NAME_CHARACTERS: usize = 200;

/// What the deletion of a chat has done.
#[derive(Clone, Debug, Default)]
pub struct Deletion {
    /// The key and the part of each draft that went with the chat.
    pub drafts: Vec<(DraftKey, String)>,
    /// Why traces of the chat may be left in the database's file.
    pub warning: Option<Error>,
}

/// Says which copies of a chat a deletion does not reach.
pub fn deletion_scope(eva: &EvaConfig) -> &'static str {
    match eva.model {
        Some(_) => "The gateway and its provider may keep their own logs",
        None => "The kernel keeps its own copy, which the console cannot delete",
    }
}

/// Why a chat cannot be deleted during a turn.
pub fn still_answering_error() -> Error {
    Error::failed("Eva is still answering in this chat")
        .with_hint("Stop the turn, or wait for its end")
}

impl ChatService<'_> {
    /// Returns the name as it was stored.
    pub async fn rename(&self, chat_id: &str, typed_name: &str) -> Result<String> {
        let words: Vec<&str> = typed_name.split_whitespace().collect();
        let name = words.join(" ");

        if name.chars().count() > MAX_NAME_CHARACTERS {
            return Err(Error::usage(format!(
                "a chat's name has at most {MAX_NAME_CHARACTERS} characters"
            )));
        }
        self.outbox.require_no_token_in(&name)?;

        let store = &self.outbox.store;
        store.rename_chat(self.key(chat_id), name.clone()).await?;
        Ok(name)
    }

    /// Deletes the chat's turns, cards and drafts, and takes its messages out of those to recall.
    pub async fn delete(&self, chat_id: &str) -> Result<Deletion> {
        let lock = lock_name(chat_id);
        if self.outbox.is_target_locked(self.connection(), &lock) {
            return Err(still_answering_error());
        }
        let _guard = self.outbox.lock_target(self.connection(), &lock).await?;

        let chat_drafts = ChatDrafts {
            key_prefix: DraftKey::chat_prefix(&self.connection().address, chat_id),
            sent_messages: self.sent_messages(chat_id).await?,
        };
        let store = &self.outbox.store;
        let drafts = store.delete_chat(self.key(chat_id), chat_drafts).await?;

        let warning = store.compact().await.err().map(|error| {
            error.context("The chat is deleted, but traces of it may be left in the database")
        });
        Ok(Deletion { drafts, warning })
    }

    async fn sent_messages(&self, chat_id: &str) -> Result<HashSet<String>> {
        let turns = self.stored_turns(chat_id, ALL_TURNS).await?;

        let messages = turns
            .iter()
            .filter_map(|turn| turn.parts.first()?.as_message());
        Ok(messages.map(str::to_owned).collect())
    }
}
