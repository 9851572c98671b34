//! Chats with Eva: listing and reading them, a side question, and taking a turn.

#[cfg(test)]
mod tests;
pub mod transcript;
mod turn;

use std::{collections::HashMap, sync::Arc};

use self::transcript::Part;
pub use self::turn::{Toolbox, TurnRequest, title_of};
use crate::{
    clients::chat::{Chat, ChatBackend, Ending},
    error::{Error, ErrorContext, Result},
    net::Progress,
    outbox::Outbox,
    store::chats::{CardStatus, ChatKey},
    workflows::{Services, query::Query},
};

const TURNS_READ: u32 = 1000;
const ASIDE: &str =
    "Answer briefly. This is a side question from the operator of a console for AI agents.";

#[derive(Clone, Copy)]
pub struct Chats<'a> {
    pub backend: &'a dyn ChatBackend,
    pub outbox: &'a Outbox,
    pub actor: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct ChatHistory {
    pub parts: Vec<Part>,
    pub verdicts: HashMap<String, CardStatus>,
    /// Why this may not be the chat as the kernel has it, or not the one that it was.
    pub stale: Option<Error>,
}

impl Chats<'_> {
    fn key(&self, id: &str) -> ChatKey {
        ChatKey {
            address: self.backend.http().connection.address.to_string(),
            id: id.to_owned(),
        }
    }

    /// Those that were used from here, the last used first.
    pub async fn own(&self, topic: &str) -> Result<Vec<Chat>> {
        let stored = self
            .outbox
            .store
            .chats(self.key("").address, topic.to_owned())
            .await?;
        Ok(stored
            .into_iter()
            .map(|(id, title)| Chat { id, title })
            .collect())
    }

    /// Ours, then the rest of the kernel's. The error says why there are only ours.
    pub async fn list(&self, topic: &str) -> Result<(Vec<Chat>, Option<Error>)> {
        let own = self.own(topic).await?;
        match if topic.is_empty() {
            self.backend.chats().await
        } else {
            Ok(None)
        } {
            Ok(Some(mut listed)) => {
                listed.reverse();
                listed.sort_by_key(|chat| {
                    own.iter()
                        .position(|own| own.id == chat.id)
                        .unwrap_or(usize::MAX)
                });
                Ok((listed, None))
            }
            other => Ok((own, other.err())),
        }
    }

    async fn own_turns(&self, id: &str) -> Result<Vec<Vec<Part>>> {
        let read = |json: &String| {
            let mut turn: Vec<Part> =
                serde_json::from_str(json).context("a stored turn cannot be read")?;
            if !matches!(turn.last(), Some(Part::Ended(_))) {
                turn.push(Part::Ended(Ending::left()));
            }
            Ok(turn)
        };
        self.outbox
            .store
            .turns(self.key(id), TURNS_READ)
            .await?
            .iter()
            .map(read)
            .collect()
    }

    pub async fn history(&self, id: &str) -> Result<ChatHistory> {
        let (mut own, verdicts) =
            tokio::try_join!(self.own_turns(id), self.outbox.store.verdicts(self.key(id)))?;
        if let Some(Part::Ended(ending)) = own.last_mut().and_then(|turn| turn.last_mut())
            && *ending == Ending::left()
            && self
                .outbox
                .is_target_locked(&self.backend.http().connection, &target(id))
        {
            *ending = Ending::Incomplete(
                "it is still running elsewhere, and a refresh shows more".to_owned(),
            );
        }
        let (turns, stale) = match self.backend.history(id).await {
            Ok(Some(exchanges)) if transcript::shares_no_turn(&exchanges, &own) => {
                // The verdicts are about cards that this chat's model never made.
                self.outbox
                    .store
                    .mark_told(self.outbox.store.untold_verdicts(self.key(id)).await?)
                    .await?;

                (
                    if exchanges.is_empty() {
                        own
                    } else {
                        transcript::merge(exchanges, Vec::new())
                    },
                    Some(not_ours()),
                )
            }
            Ok(Some(exchanges)) => (transcript::merge(exchanges, own), None),
            other => (
                own,
                other
                    .err()
                    .map(|error| error.context("This is the console's own record")),
            ),
        };
        Ok(ChatHistory {
            parts: turns.concat(),
            verdicts,
            stale,
        })
    }

    /// A history that cannot be read proves nothing, and neither does an empty one.
    async fn refuse_if_not_ours(&self, id: &str, own: &[Vec<Part>]) -> Result<()> {
        let kernel = if own.is_empty() {
            None
        } else {
            self.backend.history(id).await.unwrap_or_default()
        };
        let is_another = kernel
            .is_some_and(|kernel| !kernel.is_empty() && transcript::shares_no_turn(&kernel, own));
        if is_another { Err(not_ours()) } else { Ok(()) }
    }

    /// Neither the question nor the answer enters any chat.
    pub async fn aside(&self, question: &str) -> Result<String> {
        self.backend.complete(ASIDE, question).await
    }
}

/// What a turn locks.
fn target(id: &str) -> String {
    format!("chat {id}")
}

fn not_ours() -> Error {
    Error::failed(
        "The kernel's chat of this id has none of the turns that were made from here, so it may be someone else's now",
    )
    .with_hint("Start a new chat")
}

/// The chats that could be listed.
#[derive(Clone, Debug)]
pub struct ChatListing {
    pub chats: Vec<Chat>,
    /// Why there may be more chats than these.
    pub incomplete: Option<Error>,
}

/// Lists the chats that this console has stored, without asking Eva.
#[derive(Debug)]
pub struct ListOwnChats;

impl Query for ListOwnChats {
    type Output = Vec<Chat>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Vec<Chat>> {
        services.chats()?.own(&services.topic()).await
    }
}

/// Lists the stored chats together with those that Eva knows of.
#[derive(Debug)]
pub struct ListChats;

impl Query for ListChats {
    type Output = ChatListing;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<ChatListing> {
        let (chats, incomplete) = services.chats()?.list(&services.topic()).await?;

        Ok(ChatListing { chats, incomplete })
    }
}

/// Reads everything that was said in one chat.
#[derive(Debug)]
pub struct LoadChatHistory {
    pub chat_id: String,
}

impl Query for LoadChatHistory {
    type Output = Arc<ChatHistory>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<ChatHistory>> {
        let history = services.chats()?.history(&self.chat_id).await?;

        Ok(Arc::new(history))
    }
}

/// Asks a side question outside any chat. The answer is Markdown.
#[derive(Debug)]
pub struct AskAside {
    pub question: String,
}

impl Query for AskAside {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        services.chats()?.aside(&self.question).await
    }
}
