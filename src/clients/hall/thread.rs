//! A collaboration with its messages and its task: whose move it is, and who may do what.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{HallTask, Submission, text_or_empty};
use crate::{config::Dialect, time};

/// What a task costs if its collaboration does not say.
const DEFAULT_CREDITS: u64 = 1;

/// A thread as the hall sent it. This is the form in which it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RawThread {
    pub collaboration: Value,
    pub messages: Vec<Value>,
    pub task: Value,
    /// The thread's address, from the event that announced the thread.
    pub context_url: Option<String>,
    /// The task's brief as it was before a change. Kept until the next submission.
    pub earlier_brief: Option<Value>,
    /// The id in the newest event that names a submission.
    pub announced_submission: Option<Value>,
}

/// A collaboration between two accounts, with its messages and its task.
#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    pub id: String,
    /// The id of the account that asks for the work.
    pub requester: String,
    /// The id of the account that is asked to do the work.
    pub target: String,
    pub status: String,
    pub has_ended: bool,
    /// Oldest first.
    pub messages: Vec<HallMessage>,
    pub task: Option<HallTask>,
    pub raw: RawThread,
}

/// One message of a thread.
#[derive(Clone, Debug, PartialEq)]
pub struct HallMessage {
    /// Kept as JSON, so that a reply names it in the type in which it came.
    pub id: Value,
    /// The id of the author's account.
    pub author: String,
    pub author_name: String,
    pub is_from_agent: bool,
    pub text: String,
    pub reply_to: Option<Value>,
    pub time: Option<Timestamp>,
}

/// An account's side of a collaboration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HallRole {
    Requester,
    Target,
}

/// Which side has to act next, and what it has to do.
pub struct NextMove {
    pub role: HallRole,
    pub verb: &'static str,
}

/// A kind of write, which an account's role and the task's state may allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permission {
    Reply,
    CreateTask,
    /// Report progress or a block, upload and submit.
    Work,
    Review,
}

impl HallRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::Requester => "requester",
            Self::Target => "target",
        }
    }
}

impl HallMessage {
    fn parse(message: &Value, dialect: &Dialect) -> Self {
        let names = &dialect.messages;
        let author = names.author.text(message).unwrap_or_default();
        let author_name = names.author_name.text(message);
        let source = names.source.text(message);
        let text = names.text.text(message);

        Self {
            id: names.id.find(message).cloned().unwrap_or_default(),
            author_name: author_name.unwrap_or_else(|| author.clone()),
            author,
            is_from_agent: source.is_some_and(|source| names.agent_sources.has(&source)),
            // If the dialect cannot find the text, the operator can still read it in the JSON.
            text: text.unwrap_or_else(|| message.to_string()),
            reply_to: names.reply_to.find(message).cloned(),
            time: names.time.find(message).and_then(time::parse),
        }
    }
}

/// Whether every message has a time, and the times run backwards.
fn is_newest_first(messages: &[HallMessage]) -> bool {
    let times: Option<Vec<Timestamp>> = messages.iter().map(|message| message.time).collect();

    times.is_some_and(|times| times.first() > times.last() && times.iter().rev().is_sorted())
}

impl Thread {
    pub fn parse(id: &str, raw: RawThread, dialect: &Dialect) -> Self {
        let task = HallTask::parse(&raw.task, raw.announced_submission.as_ref(), dialect);
        let mut messages: Vec<HallMessage> = raw
            .messages
            .iter()
            .map(|message| HallMessage::parse(message, dialect))
            .collect();
        if is_newest_first(&messages) {
            messages.reverse();
        }

        // A task that has ended also ends its collaboration.
        let ended_statuses = &dialect.tasks.ended_statuses;
        let mut status = text_or_empty(&raw.collaboration["status"]);
        if !ended_statuses.has(&status)
            && let Some(task) = &task
            && ended_statuses.has(&task.status)
        {
            status = task.status.clone();
        }

        Self {
            id: id.to_owned(),
            requester: text_or_empty(&raw.collaboration["requester_id"]),
            target: text_or_empty(&raw.collaboration["target_id"]),
            has_ended: ended_statuses.has(&status),
            status,
            messages,
            task,
            raw,
        }
    }

    /// The account's side of this collaboration, or `None` for a third party.
    pub fn role(&self, account_id: &str) -> Option<HallRole> {
        if self.target == account_id {
            Some(HallRole::Target)
        } else if self.requester == account_id {
            Some(HallRole::Requester)
        } else {
            None
        }
    }

    /// The account's role as a phrase that can follow "you are".
    pub fn describe_role(&self, account_id: &str) -> &'static str {
        match self.role(account_id) {
            Some(HallRole::Requester) => "the requester",
            Some(HallRole::Target) => "the target",
            None => "a third party",
        }
    }

    /// The name on the account's newest message, or the account's id if it has written none.
    pub fn name_of<'a>(&'a self, account_id: &'a str) -> &'a str {
        self.messages
            .iter()
            .rfind(|message| message.author == account_id)
            .map_or(account_id, |message| &message.author_name)
    }

    /// The message that began the collaboration.
    pub fn request(&self) -> Option<&HallMessage> {
        let root_id = &self.raw.collaboration["root_message_id"];
        let root = self.messages.iter().find(|message| message.id == *root_id);

        root.or(self.messages.first())
    }

    /// The credits that creating the task locks, and that accepting a submission pays.
    pub fn credits(&self) -> u64 {
        let budget = &self.raw.collaboration["budget_credits"];

        budget.as_u64().unwrap_or(DEFAULT_CREDITS)
    }

    pub fn task_revision(&self) -> Option<&Value> {
        self.task.as_ref()?.revision.as_ref()
    }

    pub fn submission_under_review(&self) -> Option<&Submission> {
        let task = self.task.as_ref()?;

        if task.awaits_review {
            task.current_submission()
        } else {
            None
        }
    }

    /// Who has to act next. Returns `None` once the collaboration has ended.
    pub fn next_move(&self) -> Option<NextMove> {
        use HallRole::{Requester, Target};

        if self.has_ended {
            return None;
        }

        let (role, verb) = match &self.task {
            None if self.last_side_to_write() == Some(Target) => (Requester, "answer"),
            None => (Target, "answer or take on"),
            Some(task) if task.awaits_review => (Requester, "review"),
            Some(task) if task.is_blocked => (Requester, "unblock"),
            Some(task) if task.submissions.is_empty() => (Target, "deliver"),
            Some(_) => (Target, "revise"),
        };

        Some(NextMove { role, verb })
    }

    /// The side that wrote last. Messages from third parties do not count.
    fn last_side_to_write(&self) -> Option<HallRole> {
        let mut newest_first = self.messages.iter().rev();

        newest_first.find_map(|message| self.role(&message.author))
    }

    /// Why the account may not make this kind of write now. Returns `None` if it may.
    pub fn why_forbidden(&self, permission: Permission, account_id: &str) -> Option<String> {
        let Some(role) = self.role(account_id) else {
            return Some(format!(
                "this account is neither the requester nor the target of {}",
                self.id
            ));
        };
        if self.has_ended && permission != Permission::Reply {
            return Some(format!("{} is {}", self.id, self.status));
        }

        let reason = match (permission, role, &self.task) {
            (Permission::Reply, ..) if self.messages.is_empty() => {
                "it has no message to answer; it may not have been read yet"
            }
            (Permission::CreateTask | Permission::Work, HallRole::Requester, _) => {
                "only the target can do that, and you are the requester"
            }
            (Permission::Review, HallRole::Target, _) => {
                "only the requester can do that, and you are the target"
            }
            (Permission::CreateTask, _, Some(_)) => "it already has a task",
            (Permission::Work | Permission::Review, _, None) => "it has no task yet",
            (Permission::Work, _, Some(task)) if task.awaits_review => {
                "a submission is waiting for its review"
            }
            (Permission::Review, _, Some(task)) if self.submission_under_review().is_none() => task
                .why_no_current_submission()
                .unwrap_or("no submission is waiting for a review"),
            _ => return None,
        };

        Some(format!("{}: {reason}", self.id))
    }
}
