//! The stored inbox, and the words in which the Hall tab and the commands describe its threads.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    clients::hall::{Account, HallFile, HallMessage, HallTask, Thread},
    config::Dialect,
    json,
    store::inbox::StoredThread,
};

/// An account's stored threads.
#[derive(Clone, Debug, PartialEq)]
pub struct Inbox {
    pub account: Account,
    /// Threads that need this account come first, and those that are done come last. Within each
    /// group, the longest waiting comes first.
    pub threads: Vec<Arc<InboxThread>>,
}

/// An item of the inbox: a thread, and what the store knows about it.
#[derive(Clone, Debug, PartialEq)]
pub struct InboxThread {
    pub thread: Thread,
    pub is_done: bool,
    pub waiting_since: Timestamp,
    /// The ids of the thread's events that have not been dealt with.
    pub open_events: Vec<String>,
    /// Whether an open event came after the thread was last read.
    pub has_unread: bool,
    /// The ids of the thread's messages that were sent from this console.
    pub sent_message_ids: Vec<String>,
}

impl Inbox {
    pub(super) fn new(account: Account, stored: Vec<StoredThread>, dialect: &Dialect) -> Self {
        let mut threads: Vec<_> = stored
            .into_iter()
            .map(|thread| Arc::new(InboxThread::parse(thread, dialect)))
            .collect();
        threads.sort_by_key(|item| {
            let can_wait = !item.needs_us(&account.id);
            let last_time = item.thread.messages.last().and_then(|message| message.time);

            // Threads that the hall has not dated stay in the order in which they were stored.
            (item.is_done, can_wait, last_time.unwrap_or(Timestamp::MAX))
        });

        Self { account, threads }
    }

    pub fn find(&self, thread_id: &str) -> Option<&Arc<InboxThread>> {
        self.threads.iter().find(|item| item.thread.id == thread_id)
    }
}

impl InboxThread {
    fn parse(stored: StoredThread, dialect: &Dialect) -> Self {
        let raw = serde_json::from_str(&stored.json).unwrap_or_default();
        let thread = Thread::parse(&stored.id, raw, dialect);
        let last_message_time = thread.messages.last().and_then(|message| message.time);

        Self {
            thread,
            is_done: stored.is_done,
            waiting_since: last_message_time.unwrap_or(stored.first_stored),
            open_events: stored.open_events,
            has_unread: stored.has_unread,
            sent_message_ids: stored.sent_message_ids,
        }
    }

    /// Whether the thread has never been read from the hall, or has had an event since.
    pub fn needs_reading(&self) -> bool {
        self.has_unread || self.thread.messages.is_empty()
    }

    pub fn is_our_move(&self, account_id: &str) -> bool {
        let our_role = self.thread.role(account_id);

        self.thread
            .next_move()
            .is_some_and(|next| Some(next.role) == our_role)
    }

    /// Whether it is this account's move, or there is an event that nobody has dealt with, such as
    /// a question about a running task.
    pub fn needs_us(&self, account_id: &str) -> bool {
        if self.is_done || self.thread.role(account_id).is_none() {
            return false;
        }

        self.is_our_move(account_id) || !self.open_events.is_empty()
    }

    /// Whose move it is, in a few words for a list.
    pub fn describe_move(&self, account_id: &str) -> String {
        let Some(our_role) = self.thread.role(account_id) else {
            return "not this account's".to_owned();
        };
        if self.needs_reading() {
            return "not read yet".to_owned();
        }

        match self.thread.next_move() {
            Some(next) if next.role == our_role => format!("you: {}", next.verb),
            Some(next) => format!("they: {}", next.verb),
            None => self.thread.status.clone(),
        }
    }

    /// [`Self::describe_move`] in one word, which leaves a row's room to its subject.
    pub fn brief_move(&self, account_id: &str) -> &str {
        let Some(our_role) = self.thread.role(account_id) else {
            return "other's";
        };
        if self.needs_reading() {
            return "unread";
        }

        match self.thread.next_move() {
            Some(next) if next.role == our_role => next.verb.split(' ').next().unwrap_or_default(),
            Some(_) => "theirs",
            None => &self.thread.status,
        }
    }

    /// The task's title, or else the request.
    pub fn subject(&self) -> &str {
        match (&self.thread.task, self.thread.request()) {
            (Some(task), _) => &task.title,
            (None, Some(first_message)) => &first_message.text,
            (None, None) => "",
        }
    }

    /// Who asks for what, for a list.
    pub fn summary(&self, account_id: &str) -> String {
        let thread = &self.thread;
        let request = self.subject();

        if thread.requester == account_id {
            format!("you ask {}: {request}", thread.name_of(&thread.target))
        } else {
            format!("{} asks: {request}", thread.name_of(&thread.requester))
        }
    }

    /// Who wrote a message, and whether that was a human or an agent.
    pub fn byline(&self, message: &HallMessage, account_id: &str) -> String {
        let source = if message.is_from_agent {
            "agent"
        } else {
            "human"
        };

        let is_ours = message.author == account_id;
        let id = json::plain_text(&message.id);

        let remark = if is_ours && self.sent_message_ids.contains(&id) {
            ", sent from this console"
        } else if is_ours {
            ", this account, not sent from this console"
        } else if self.thread.role(&message.author).is_none() {
            ", a third party: for reference only"
        } else {
            ""
        };

        format!("{} ({source}{remark})", message.author_name)
    }
}

/// A task's brief, its other fields and its submissions, as pairs of a label and a text.
pub fn describe_task(task: &HallTask) -> Vec<(String, String)> {
    let description = task.brief["description"].as_str().unwrap_or_default();
    let mut facts = vec![
        ("description".to_owned(), description.to_owned()),
        ("criteria".to_owned(), task.criteria.join("\n")),
        ("requires".to_owned(), file_names(&task.required_files)),
        ("inputs".to_owned(), file_names(&task.inputs)),
    ];
    facts.extend(task.other_fields.iter().cloned());

    for submission in &task.submissions {
        let content = format!("{} ({})", submission.summary, file_names(&submission.files));
        facts.push((json::plain_text(&submission.id), content));

        if let Some(review) = &submission.review {
            let values: Vec<String> = json::leaves(review)
                .into_iter()
                .map(|(_, value)| json::plain_text(value))
                .collect();
            facts.push(("  review".to_owned(), values.join(": ")));
        }
    }

    facts.retain(|(_, text)| !text.is_empty());
    facts
}

fn file_names(files: &[HallFile]) -> String {
    let names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();

    names.join(", ")
}
