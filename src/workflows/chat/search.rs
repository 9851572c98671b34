//! Searches the titles, messages and answers of all chats.
//!
//! A kernel has no search, so the history of each of its chats is read.

use futures_util::future::join_all;
use regex::{Regex, RegexBuilder};

use super::{
    ALL_TURNS, ChatListing, ChatService,
    transcript::{self, Part},
};
use crate::{
    error::{Error, ErrorContext, Result},
    text,
};

const MAX_SEARCH_CHARACTERS: usize = 200;
/// One search asks a kernel for the history of at most this many chats.
const MOST_HISTORIES_READ: usize = 500;
const HISTORIES_AT_ONCE: usize = 4;
const BYTES_BEFORE_MATCH: usize = 16;
const MOST_EXCERPT_WORDS: usize = 30;
const EXCERPT_WIDTH: usize = 100;

impl ChatService<'_> {
    /// The chats that hold these words, in any case, in the order of the list.
    pub async fn search(&self, topic: &str, words: &str) -> Result<ChatListing> {
        let pattern = pattern_for(words)?;
        let mut listing = self.list(topic).await?;

        for listed in &mut listing.chats {
            listed.excerpt = self.find_in_store(&listed.chat.id, &pattern).await?;
        }

        if self.backend.keeps_chats() && listing.incomplete.is_none() {
            let searched = self.search_kernel(&mut listing, &pattern).await;
            listing.incomplete = searched.err();
        }

        listing
            .chats
            .retain(|listed| listed.excerpt.is_some() || pattern.is_match(&listed.chat.title));
        Ok(listing)
    }

    async fn find_in_store(&self, chat_id: &str, pattern: &Regex) -> Result<Option<String>> {
        let turns = self.stored_turns(chat_id, ALL_TURNS).await?;

        let mut parts = turns.iter().flat_map(|turn| &turn.parts);
        Ok(parts.find_map(|part| excerpt(part, pattern)))
    }

    /// Searches the chats that have no match yet. An error says why some were not searched.
    async fn search_kernel(&self, listing: &mut ChatListing, pattern: &Regex) -> Result<()> {
        let mut unmatched: Vec<_> = listing.chats.iter_mut().collect();
        unmatched.retain(|listed| listed.excerpt.is_none());

        let unread_count = unmatched.len().saturating_sub(MOST_HISTORIES_READ);
        unmatched.truncate(MOST_HISTORIES_READ);

        for group in unmatched.chunks_mut(HISTORIES_AT_ONCE) {
            let mut searches = Vec::new();
            for listed in group.iter() {
                searches.push(self.find_in_kernel(&listed.chat.id, pattern));
            }
            let excerpts = join_all(searches).await;

            for (listed, excerpt) in group.iter_mut().zip(excerpts) {
                listed.excerpt = excerpt?;
            }
        }

        if unread_count > 0 {
            let unread = text::count(unread_count, "older chat");
            return Err(Error::failed(format!(
                "the kernel has no search, and its history of {unread} was not read"
            )));
        }
        Ok(())
    }

    async fn find_in_kernel(&self, chat_id: &str, pattern: &Regex) -> Result<Option<String>> {
        let exchanges = self.backend.history(chat_id).await?.unwrap_or_default();
        let parts = transcript::merge(exchanges, Vec::new()).concat();

        Ok(parts.iter().find_map(|part| excerpt(part, pattern)))
    }
}

fn pattern_for(words: &str) -> Result<Regex> {
    if words.chars().count() > MAX_SEARCH_CHARACTERS {
        return Err(Error::usage(format!(
            "a search has at most {MAX_SEARCH_CHARACTERS} characters"
        )));
    }

    let escaped: Vec<String> = words.split_whitespace().map(regex::escape).collect();
    RegexBuilder::new(&escaped.join(r"\s+"))
        .case_insensitive(true)
        .build()
        .context("cannot search for that")
}

/// The words around the first match in a message or an answer, on one line.
fn excerpt(part: &Part, pattern: &Regex) -> Option<String> {
    let source = part.as_message().or(part.as_text())?;
    let found = pattern.find(source)?;
    let start = source.floor_char_boundary(found.start().saturating_sub(BYTES_BEFORE_MATCH));

    let words = source[start..].split_whitespace();
    let first_words: Vec<&str> = words.take(MOST_EXCERPT_WORDS).collect();
    let ellipsis = if start > 0 { "…" } else { "" };

    let line = format!("{ellipsis}{}", first_words.join(" "));
    Some(text::clip(&line, EXCERPT_WIDTH).into_owned())
}
