//! Chats with Eva: reading their history, and asking a side question.
//!
//! A chat has two records. The back end may keep the texts of its turns, and the console stores the
//! turns that were sent from here, with their tool calls and cards. `turn` sends a turn.

mod card_results;
pub mod export;
mod host;
mod listing;
mod queries;
mod record;
mod search;
#[cfg(test)]
mod tests;
pub mod transcript;
mod turn;
mod upkeep;

use std::collections::{HashMap, HashSet};

pub use self::{
    host::{StopSignal, Toolbox},
    listing::{ChatListing, ListedChat},
    queries::{
        AskSideQuestion, DeleteChat, ExportChat, ListChats, ListModels, ListStoredChats,
        LoadChatHistory, RenameChat, SearchChats,
    },
    turn::{TurnRequest, title_of},
    upkeep::{Deletion, deletion_scope, still_answering_error},
};
use self::{record::StoredTurn, transcript::Part};
use crate::{
    clients::chat::{ChatBackend, Effort, SideQuestion, TurnEnding, no_choice_of_model},
    config::Connection,
    error::{Error, Result},
    outbox::Outbox,
    store::chats::{CardStatus, ChatKey},
};

const MOST_TURNS_READ: u32 = 1000;
const ALL_TURNS: u32 = u32::MAX;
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
    /// The targets of each batch card's done writes, by the card's id.
    pub written_targets: HashMap<String, HashSet<String>>,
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

    /// Combines the back end's history of the chat with its newest stored turns.
    pub async fn history(&self, chat_id: &str) -> Result<ChatHistory> {
        self.history_of_last(chat_id, MOST_TURNS_READ).await
    }

    /// Like [`Self::history`], however many turns are stored.
    pub async fn whole_history(&self, chat_id: &str) -> Result<ChatHistory> {
        self.history_of_last(chat_id, ALL_TURNS).await
    }

    async fn history_of_last(&self, chat_id: &str, count: u32) -> Result<ChatHistory> {
        let store = &self.outbox.store;
        let (stored, card_statuses) = tokio::try_join!(
            self.stored_turns(chat_id, count),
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

        let parts = turns.concat();
        let written_targets = card_results::written_targets(&parts, store).await?;

        Ok(ChatHistory {
            parts,
            written_targets,
            card_statuses,
            warning,
        })
    }

    /// The last `count` stored turns, oldest first. Every turn is given an ending.
    async fn stored_turns(&self, chat_id: &str, count: u32) -> Result<Vec<StoredTurn>> {
        let store = &self.outbox.store;
        let encoded_turns = store.turns(self.key(chat_id), count).await?;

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
    pub async fn ask_side_question(&self, text: &str, model: Option<&str>) -> Result<String> {
        self.require_no_token(text).await?;
        self.check_model(model).await?;

        let question = SideQuestion {
            instructions: SIDE_QUESTION_INSTRUCTIONS,
            text,
            model,
        };
        self.backend.ask_side_question(&question).await
    }

    /// Fails if a model is named to a back end that would ignore it.
    async fn check_model(&self, model: Option<&str>) -> Result<()> {
        match model {
            Some(_) if self.backend.keeps_chats() => Err(no_choice_of_model()),
            Some(name) => self.require_no_token(name).await,
            None => Ok(()),
        }
    }

    /// Fails if the operator's text holds Eva's token, or another that this process has read.
    async fn require_no_token(&self, text: &str) -> Result<()> {
        // This reads Eva's token, if no request has needed it yet.
        self.backend.http().token.get().await?;

        self.outbox.require_no_token_in(text)
    }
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
