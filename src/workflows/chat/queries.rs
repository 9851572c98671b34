//! What the console may ask about chats in the background.

use std::sync::Arc;

use super::ChatHistory;
use crate::{
    clients::chat::Chat,
    error::{Error, Result},
    net::Progress,
    workflows::{Services, query::Query},
};

/// The chats that could be listed.
#[derive(Clone, Debug)]
pub struct ChatListing {
    pub chats: Vec<Chat>,
    /// Why there may be more chats than these.
    pub incomplete: Option<Error>,
}

/// Lists the chats that this console has stored, without asking Eva.
#[derive(Debug)]
pub struct ListStoredChats;

impl Query for ListStoredChats {
    type Output = Vec<Chat>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Vec<Chat>> {
        services.chats()?.stored_chats(&services.chat_topic()).await
    }
}

/// Lists the stored chats together with those that Eva knows of.
#[derive(Debug)]
pub struct ListChats;

impl Query for ListChats {
    type Output = ChatListing;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<ChatListing> {
        services.chats()?.list(&services.chat_topic()).await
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
pub struct AskSideQuestion {
    pub question: String,
}

impl Query for AskSideQuestion {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        services.chats()?.ask_side_question(&self.question).await
    }
}
