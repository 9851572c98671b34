//! Chats with Eva: listing them, reading their history, and asking a side question.
//!
//! A chat has two records. The back end may keep the texts of its turns, and the console stores the
//! turns that were sent from here, with their tool calls and cards. `turn` sends a turn.

mod card_results;
mod host;
mod queries;
mod record;
#[cfg(test)]
mod tests;
pub mod transcript;
mod turn;

use std::collections::HashMap;

pub use self::{
    host::{StopSignal, Toolbox},
    queries::{AskSideQuestion, ChatListing, ListChats, ListStoredChats, LoadChatHistory},
    turn::{TurnRequest, title_of},
};
use self::{record::StoredTurn, transcript::Part};
use crate::{
    clients::chat::{Chat, ChatBackend, Effort, TurnEnding},
    config::Connection,
    error::{Error, Result},
    outbox::Outbox,
    store::chats::{CardStatus, ChatKey, StoredChat},
};

const MOST_TURNS_READ: u32 = 1000;
const SIDE_QUESTION_INSTRUCTIONS: &str =
    "Answer briefly. This is a side question from the operator of a console for AI agents.";

/// The chats of one back end, together with the console's stored record of them.
#[derive(Clone)]
pub struct ChatService<'a> {
    pub backend: &'a dyn ChatBackend,
    pub outbox: &'a Outbox,
    pub actor: &'a str,
    /// The effort of a turn that names none.
    pub default_effort: Option<Effort>,
    pub offers_tools: bool,
}

/// Everything that has happened in one chat.
#[derive(Clone, Debug, Default)]
pub struct ChatHistory {
    pub parts: Vec<Part>,
    /// What the operator did with each card, by the card's id.
    pub card_statuses: HashMap<String, CardStatus>,
    /// Why these parts may differ from the kernel's, or why the id may now name another chat.
    pub warning: Option<Error>,
}

impl ChatService<'_> {
    fn connection(&self) -> &Connection {
        &self.backend.http().connection
    }

    fn key(&self, chat_id: &str) -> ChatKey {
        ChatKey {
            address: self.connection().address.to_string(),
            id: chat_id.to_owned(),
        }
    }

    /// The chats that the console has stored, the most recently used first.
    pub async fn stored_chats(&self, topic: &str) -> Result<Vec<Chat>> {
        let address = self.connection().address.to_string();
        let stored = self.outbox.store.chats(address, topic.to_owned()).await?;

        let chats = stored
            .into_iter()
            .map(|StoredChat { id, title }| Chat { id, title });
        Ok(chats.collect())
    }

    /// The back end's chats, starting with those that were used from here. If the back end lists
    /// none, these are the stored chats. If it fails, its error is returned beside them.
    pub async fn list(&self, topic: &str) -> Result<ChatListing> {
        let mut listing = ChatListing {
            chats: self.stored_chats(topic).await?,
            incomplete: None,
        };

        // Only the console knows which chats are about a topic.
        if !topic.is_empty() {
            return Ok(listing);
        }

        match self.backend.chats().await {
            Ok(Some(listed)) => listing.chats = recently_used_first(listed, &listing.chats),
            Ok(None) => {}
            Err(error) => listing.incomplete = Some(error),
        }
        Ok(listing)
    }

    /// Combines the back end's history of the chat with the stored turns.
    pub async fn history(&self, chat_id: &str) -> Result<ChatHistory> {
        let store = &self.outbox.store;
        let (stored, card_statuses) = tokio::try_join!(
            self.stored_turns(chat_id),
            store.card_statuses(self.key(chat_id))
        )?;
        let mut turns: Vec<Vec<Part>> = stored.into_iter().map(|turn| turn.parts).collect();
        self.mark_if_running_elsewhere(chat_id, &mut turns);

        let mut warning = None;
        match self.backend.history(chat_id).await {
            Ok(Some(exchanges)) if transcript::is_another_chat(&exchanges, &turns) => {
                // The model of that other chat never made the stored cards, so it must not be told
                // what became of them.
                let untold_cards = store.untold_cards(self.key(chat_id)).await?;
                store.mark_told(untold_cards).await?;

                if !exchanges.is_empty() {
                    turns = transcript::merge(exchanges, Vec::new());
                }
                warning = Some(reused_id_error());
            }
            Ok(Some(exchanges)) => turns = transcript::merge(exchanges, turns),
            Ok(None) => {}
            Err(error) => warning = Some(error.context("Only the stored turns are shown")),
        }

        Ok(ChatHistory {
            parts: turns.concat(),
            card_statuses,
            warning,
        })
    }

    /// The stored turns, oldest first. Every turn is given an ending.
    async fn stored_turns(&self, chat_id: &str) -> Result<Vec<StoredTurn>> {
        let store = &self.outbox.store;
        let encoded_turns = store.turns(self.key(chat_id), MOST_TURNS_READ).await?;

        encoded_turns
            .iter()
            .map(|json| StoredTurn::decode(json))
            .collect()
    }

    /// A turn that was stored without an ending looks abandoned. If the chat is still locked,
    /// another program is running that turn.
    fn mark_if_running_elsewhere(&self, chat_id: &str, turns: &mut [Vec<Part>]) {
        let last_part = turns.last_mut().and_then(|turn| turn.last_mut());
        let Some(Part::Ended(ending)) = last_part else {
            return;
        };

        let lock = lock_name(chat_id);
        if *ending == TurnEnding::console_quit()
            && self.outbox.is_target_locked(self.connection(), &lock)
        {
            let cause = "it is still running elsewhere, and a refresh shows more";
            *ending = TurnEnding::Incomplete(cause.to_owned());
        }
    }

    /// Fails if the kernel has given the chat's id to another chat. A history that is empty or
    /// cannot be read is no proof of that.
    async fn refuse_if_id_is_reused(&self, chat_id: &str, stored: &[Vec<Part>]) -> Result<()> {
        if stored.is_empty() {
            return Ok(());
        }
        let Ok(Some(exchanges)) = self.backend.history(chat_id).await else {
            return Ok(());
        };

        if !exchanges.is_empty() && transcript::is_another_chat(&exchanges, stored) {
            return Err(reused_id_error());
        }
        Ok(())
    }

    /// Asks a side question. Neither the question nor the answer enters any chat.
    pub async fn ask_side_question(&self, question: &str) -> Result<String> {
        self.require_no_token(question).await?;

        self.backend
            .ask_side_question(SIDE_QUESTION_INSTRUCTIONS, question)
            .await
    }

    /// Fails if the operator's text holds Eva's token, or another that this process has read.
    async fn require_no_token(&self, text: &str) -> Result<()> {
        // This reads Eva's token, if no request has needed it yet.
        self.backend.http().token.get().await?;

        self.outbox.require_no_token_in(text)
    }
}

/// Puts the stored chats first, in their order, and then the others, newest first. The back end
/// lists its chats oldest first.
fn recently_used_first(mut listed: Vec<Chat>, stored: &[Chat]) -> Vec<Chat> {
    listed.reverse();
    listed.sort_by_key(|chat| {
        let position = stored.iter().position(|used| used.id == chat.id);

        position.unwrap_or(usize::MAX)
    });

    listed
}

/// The name of the lock that a turn holds, so that a chat has only one turn at a time.
fn lock_name(chat_id: &str) -> String {
    format!("chat {chat_id}")
}

fn reused_id_error() -> Error {
    let message = "This chat may be someone else's now: \
        the kernel's chat with this id has none of the turns that were sent from here";

    Error::failed(message).with_hint("Start a new chat")
}
