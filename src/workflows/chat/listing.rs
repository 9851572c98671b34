//! The list of chats: those that the back end has, and those that the console has stored.

use jiff::Timestamp;

use super::ChatService;
use crate::{
    clients::chat::Chat,
    error::{Error, Result},
    store::chats::StoredChat,
};

/// The chats that could be listed, or found.
#[derive(Clone, Debug)]
pub struct ChatListing {
    pub chats: Vec<ListedChat>,
    /// Why there may be more chats than these.
    pub incomplete: Option<Error>,
}

/// One row of a list of chats.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedChat {
    pub chat: Chat,
    /// When the last message was sent from here. A kernel's list has no dates.
    pub used_at: Option<Timestamp>,
    /// The words around a search's first match, if that is in a message or an answer.
    pub excerpt: Option<String>,
}

impl From<StoredChat> for ListedChat {
    fn from(StoredChat { id, title, used_at }: StoredChat) -> Self {
        Self {
            chat: Chat { id, title },
            used_at,
            excerpt: None,
        }
    }
}

impl ChatService<'_> {
    fn address(&self) -> String {
        self.connection().address.to_string()
    }

    /// The chats that the console has stored, the most recently used first.
    pub async fn stored_chats(&self, topic: &str) -> Result<Vec<ListedChat>> {
        let store = &self.outbox.store;
        let stored = store.chats(self.address(), topic.to_owned()).await?;

        self.with_names(stored.into_iter().map(ListedChat::from).collect())
            .await
    }

    /// The stored chat with this id, whatever it is about.
    pub async fn stored_chat(&self, chat_id: &str) -> Result<Option<Chat>> {
        let Some(stored) = self.outbox.store.chat(self.key(chat_id)).await? else {
            return Ok(None);
        };

        let mut named = self.with_names(vec![stored.into()]).await?;
        Ok(named.pop().map(|listed| listed.chat))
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
            Ok(Some(mut listed)) => {
                let deleted = self.outbox.store.deleted_chats(self.address()).await?;
                listed.retain(|chat| !deleted.contains(&chat.id));

                let ordered = recently_used_first(listed, &listing.chats);
                listing.chats = self.with_names(ordered).await?;
            }
            Ok(None) => {}
            Err(error) => listing.incomplete = Some(error),
        }
        Ok(listing)
    }

    /// Gives each renamed chat its name as its title.
    async fn with_names(&self, mut chats: Vec<ListedChat>) -> Result<Vec<ListedChat>> {
        let mut names = self.outbox.store.chat_names(self.address()).await?;

        for listed in &mut chats {
            if let Some(name) = names.remove(&listed.chat.id) {
                listed.chat.title = name;
            }
        }
        Ok(chats)
    }
}

/// Puts the stored chats first, in their order, and then the others, newest first. The back end
/// lists its chats oldest first.
fn recently_used_first(mut listed: Vec<Chat>, stored: &[ListedChat]) -> Vec<ListedChat> {
    let position_of = |chat: &Chat| stored.iter().position(|used| used.chat.id == chat.id);

    listed.reverse();
    listed.sort_by_cached_key(|chat| position_of(chat).unwrap_or(usize::MAX));

    let dated = listed.into_iter().map(|chat| ListedChat {
        used_at: position_of(&chat).and_then(|position| stored[position].used_at),
        excerpt: None,
        chat,
    });
    dated.collect()
}
