//! Lists, searches, prints and deletes earlier chats.

use jiff::tz::TimeZone;
use serde_json::json;

use super::printer;
use crate::{
    app::card_lines,
    cli::{
        ask::{self, DefaultAnswer},
        output::{self, Output},
    },
    clients::chat::Chat,
    error::{Error, Result},
    text, time,
    workflows::{
        Services,
        chat::{ChatListing, ChatService, ListedChat, deletion_scope, export},
    },
};

/// The topic of the chats that are about the agents, and not about a file.
const NO_TOPIC: &str = "";

pub async fn list(chats: &ChatService<'_>, output: &mut Output) -> Result<()> {
    let listing = chats.list(NO_TOPIC).await?;

    print_listing(listing, "only the stored chats are listed", output)
}

pub async fn search(chats: &ChatService<'_>, words: &str, output: &mut Output) -> Result<()> {
    let listing = chats.search(NO_TOPIC, words).await?;

    print_listing(listing, "not every chat was searched", output)
}

/// Fails with `if_incomplete` after printing a list that may be short.
fn print_listing(listing: ChatListing, if_incomplete: &str, output: &mut Output) -> Result<()> {
    if output.json {
        for ListedChat { chat, used_at, .. } in listing.chats {
            let used_at = used_at.map(|time| time.to_string());
            let record = json!({"id": chat.id, "title": chat.title, "used_at": used_at});

            output.record(&record.to_string())?;
        }
    } else {
        let zone = TimeZone::system();
        let mut rows = Vec::new();
        for ListedChat { chat, used_at, .. } in listing.chats {
            let date = used_at.map(|time| time::date_and_clock(time, &zone));
            rows.push([chat.id, date.unwrap_or_default(), chat.title]);
        }

        // The title comes last, where its length moves no other column.
        output.table(["ID", "LAST USED", "TITLE"], &rows)?;
    }
    output.flush()?;

    match listing.incomplete {
        Some(error) => Err(error.context(if_incomplete)),
        None => Ok(()),
    }
}

/// Checks that the chat exists, because a gateway would accept any id.
pub async fn find(chats: &ChatService<'_>, id: &str) -> Result<Chat> {
    let listing = chats.list(NO_TOPIC).await?;
    let mut listed_chats = listing.chats.into_iter();
    if let Some(listed) = listed_chats.find(|listed| listed.chat.id == id) {
        return Ok(listed.chat);
    }

    // A kernel may have chats that it does not list, so it is asked about this id directly.
    let history = chats.backend.history(id).await?;
    if history.is_none() {
        return Err(Error::failed(format!("there is no chat {id}"))
            .with_hint("`eva-console chat --list` lists them"));
    }

    Ok(Chat {
        id: id.to_owned(),
        title: String::new(),
    })
}

/// Like [`find`], but also finds a chat about a file, and a stored chat while Eva is down.
pub async fn find_anywhere(chats: &ChatService<'_>, id: &str) -> Result<Chat> {
    match chats.stored_chat(id).await? {
        Some(chat) => Ok(chat),
        None => find(chats, id).await,
    }
}

pub async fn show(chats: &ChatService<'_>, id: &str, output: &mut Output) -> Result<()> {
    let chat = find_anywhere(chats, id).await?;
    let history = chats.whole_history(id).await?;

    if output.json {
        output.record(&json!({"type": "chat", "id": chat.id, "title": chat.title}).to_string())?;
        for record in history.parts.iter().flat_map(printer::stored_part_records) {
            output.record(&record.to_string())?;
        }
    } else {
        let markdown = export::markdown(&chat, &history, card_lines::plain_text);
        output.bytes(markdown.as_bytes())?;
    }
    output.flush()?;

    history.warning.map_or(Ok(()), Err)
}

/// Fails unless the operator is at a terminal and agrees.
pub fn confirm_deletion(chat: &Chat, services: &Services) -> Result<()> {
    let name = format!("chat {} \"{}\"", chat.id, chat.title);
    let question = format!(
        "Delete {}? {}.",
        text::safe(&name),
        deletion_caveat(services)
    );

    if !ask::confirm(&question, DefaultAnswer::No)? {
        let error = Error::usage(format!("{name} was not deleted"));
        return Err(error.with_hint("Pass --yes to confirm"));
    }
    Ok(())
}

pub async fn delete(chat: &Chat, services: &Services, output: &mut Output) -> Result<()> {
    let chats = services.chats()?;
    let deletion = chats.delete(&chat.id).await?;

    let message = format!(
        "Deleted the console's copy of chat {}. {}.",
        chat.id,
        deletion_caveat(services)
    );
    if output.json {
        let is_kept = chats.backend.keeps_chats();
        let record = json!({"id": chat.id, "deleted": true, "kept_by_kernel": is_kept});

        output.record(&record.to_string())?;
        output::note(message);
    } else {
        output.line(&message)?;
    }
    output.flush()?;

    deletion.warning.map_or(Ok(()), Err)
}

/// Says which copies of a chat are not deleted.
fn deletion_caveat(services: &Services) -> &'static str {
    services.config.eva.as_ref().map_or("", deletion_scope)
}
