//! Tells the hall's new messages from those that have been seen before.

use std::collections::{HashMap, HashSet};

use crate::workflows::hall::{Inbox, InboxThread};

/// What has been seen of one account's inbox.
#[derive(Default)]
pub struct KnownMessages {
    account_id: String,
    event_ids: HashSet<String>,
    /// How many messages each thread had, by its id.
    message_counts: HashMap<String, usize>,
    /// Everything that waited at the start has been fetched, so any further event is new.
    has_caught_up: bool,
}

/// A thread in which something has happened.
pub struct ThreadNews {
    pub thread_id: String,
    pub text: String,
}

impl KnownMessages {
    /// The hall has answered a poll, and holds nothing back.
    pub fn on_caught_up(&mut self) {
        self.has_caught_up = true;
    }

    /// Takes in the stored inbox, and returns the threads that have new events.
    pub fn on_inbox(&mut self, inbox: &Inbox) -> Vec<ThreadNews> {
        if inbox.account.id != self.account_id {
            *self = Self {
                account_id: inbox.account.id.clone(),
                ..Self::default()
            };
        }

        let mut news = Vec::new();
        for item in &inbox.threads {
            let known_before = self.event_ids.len();
            self.event_ids.extend(item.open_events.iter().cloned());
            if self.event_ids.len() == known_before {
                continue;
            }

            let thread = &item.thread;
            if self.has_caught_up {
                news.push(ThreadNews {
                    thread_id: thread.id.clone(),
                    text: self.describe(item),
                });
            }
            self.message_counts
                .insert(thread.id.clone(), thread.messages.len());
        }

        news
    }

    /// The other side's newest message. If an event brought none, what the thread is about.
    fn describe(&self, item: &InboxThread) -> String {
        let known_count = self.message_counts.get(&item.thread.id).copied();
        let messages = item.thread.messages.iter();
        let newest = messages
            .skip(known_count.unwrap_or(0))
            .rfind(|message| message.author != self.account_id);

        match newest {
            Some(message) => format!("{}: {}", message.author_name, message.text),
            None => item.summary(&self.account_id),
        }
    }
}
