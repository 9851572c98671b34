//! What the console may ask about chats in the background.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{ChatHistory, ChatListing, Deletion, export};
use crate::{
    clients::chat::Chat,
    error::Result,
    files,
    net::{Progress, download::Download},
    workflows::{
        Services,
        query::Query,
        saving::{SaveDownload, SavedFile},
    },
};

/// A search starts with each key that is typed. It waits this long, so that the next key can cancel
/// it before it has asked anything.
const TYPING_PAUSE: Duration = Duration::from_millis(200);

/// Lists the chats that this console has stored, without asking Eva.
#[derive(Debug)]
pub struct ListStoredChats;

impl Query for ListStoredChats {
    type Output = Vec<Chat>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Vec<Chat>> {
        let topic = services.chat_topic();
        let stored = services.chats()?.stored_chats(&topic).await?;

        Ok(stored.into_iter().map(|listed| listed.chat).collect())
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

/// Lists the chats that hold these words.
#[derive(Debug)]
pub struct SearchChats {
    pub words: String,
}

impl Query for SearchChats {
    type Output = ChatListing;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<ChatListing> {
        sleep(TYPING_PAUSE).await;

        let topic = services.chat_topic();
        services.chats()?.search(&topic, &self.words).await
    }
}

/// Gives a chat a name, and answers with the renamed chat.
#[derive(Debug)]
pub struct RenameChat {
    pub chat_id: String,
    pub name: String,
}

impl Query for RenameChat {
    type Output = Chat;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Chat> {
        let title = services.chats()?.rename(&self.chat_id, &self.name).await?;

        Ok(Chat {
            id: self.chat_id,
            title,
        })
    }
}

/// Deletes the console's copy of a chat.
#[derive(Debug)]
pub struct DeleteChat {
    pub chat_id: String,
}

impl Query for DeleteChat {
    type Output = Deletion;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Deletion> {
        services.chats()?.delete(&self.chat_id).await
    }
}

/// Saves a chat as Markdown in the download folder.
#[derive(Debug)]
pub struct ExportChat {
    pub chat: Chat,
    pub card_text: export::CardText,
}

impl Query for ExportChat {
    type Output = SavedFile;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<SavedFile> {
        let history = services.chats()?.whole_history(&self.chat.id).await?;

        let file = Arc::new(Download {
            name: files::local_name(&format!("chat-{}.md", self.chat.id)),
            media_type: "text/markdown".to_owned(),
            bytes: export::markdown(&self.chat, &history, self.card_text).into_bytes(),
        });
        SaveDownload { file }.run(services, progress).await
    }
}

/// Lists a gateway's models.
#[derive(Debug)]
pub struct ListModels;

impl Query for ListModels {
    type Output = Vec<String>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Vec<String>> {
        services.chats()?.backend.models().await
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
    /// `None` for the configured model.
    pub model: Option<String>,
}

impl Query for AskSideQuestion {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        services
            .chats()?
            .ask_side_question(&self.question, self.model.as_deref())
            .await
    }
}
