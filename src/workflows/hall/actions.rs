//! The writes that an operator can make to a thread, and the reasons why one cannot be sent.

use serde_json::Value;

use super::files::{self, Deliverable, FileKinds};
use crate::{
    clients::hall::{Account, Permission, Thread},
    model::{draft::DraftKey, write::WriteTarget},
    text,
};

/// How many cells of a refused line are quoted in the refusal.
const QUOTE_WIDTH: usize = 20;

/// One write to a thread, as the operator has confirmed it.
#[derive(Clone, Debug, PartialEq)]
pub struct HallWrite {
    pub account: Account,
    /// The collaboration's id.
    pub collaboration: String,
    pub action: HallAction,
    /// The reply, note, summary or feedback.
    pub text: String,
    /// How many messages the operator has seen. If the thread has more, nothing is sent. With
    /// `None`, this is not checked.
    pub messages_seen: Option<usize>,
    /// The ids of the events that were on the screen. They are acknowledged once the write is done.
    pub events: Vec<String>,
    pub draft: Option<DraftKey>,
}

/// What a write does to its thread.
#[derive(Clone, Debug, PartialEq)]
pub enum HallAction {
    Reply {
        /// The id of the message to answer, or `None` for the newest message.
        to: Option<Value>,
    },
    CreateTask(TaskBrief),
    Progress,
    Block,
    Submit {
        /// The revision of the brief that the operator worked to.
        revision: Option<Value>,
        files: Vec<Deliverable>,
    },
    Review {
        /// The id of the submission that the operator looked at.
        submission: Value,
        decision: ReviewDecision,
        /// The criteria that the operator judged the submission by.
        criteria: Vec<String>,
    },
}

/// What a new task asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskBrief {
    pub title: String,
    pub description: String,
    pub criteria: Vec<String>,
    /// The names of the files that must be delivered.
    pub files: Vec<String>,
    /// The budget that the operator has confirmed. It is the collaboration's: the target cannot
    /// choose another.
    pub credits: u64,
}

/// The requester's answer to a submission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReviewDecision {
    /// Pays the credits and ends the task.
    Accept,
    /// Asks the target for another submission.
    Revise,
}

impl HallWrite {
    pub fn target(&self) -> WriteTarget {
        WriteTarget::Collaboration(self.collaboration.clone())
    }
}

impl HallAction {
    /// Every [`Self::name`].
    pub const NAMES: [&str; 6] = ["reply", "task", "progress", "block", "submission", "review"];

    /// The action's name in the outbox and in draft keys.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Reply { .. } => "reply",
            Self::CreateTask(_) => "task",
            Self::Progress => "progress",
            Self::Block => "block",
            Self::Submit { .. } => "submission",
            Self::Review { .. } => "review",
        }
    }

    fn permission(&self) -> Permission {
        match self {
            Self::Reply { .. } => Permission::Reply,
            Self::CreateTask(_) => Permission::CreateTask,
            Self::Progress | Self::Block | Self::Submit { .. } => Permission::Work,
            Self::Review { .. } => Permission::Review,
        }
    }

    /// Why this action cannot be sent to the thread as it is now. Returns `None` if it can.
    pub fn obstacle(&self, thread: &Thread, account_id: &str, kinds: FileKinds) -> Option<String> {
        if let Some(reason) = thread.why_forbidden(self.permission(), account_id) {
            return Some(reason);
        }

        match self {
            Self::Reply { to: Some(id) } => {
                let is_in_thread = thread.messages.iter().any(|message| message.id == *id);
                (!is_in_thread).then(|| format!("{} has no message {id}", thread.id))
            }
            Self::CreateTask(brief) => {
                let error = files::check_deliverable(&brief.files, kinds).err();
                error.map(|error| error.message)
            }
            Self::Review {
                submission,
                criteria,
                ..
            } => why_review_is_outdated(submission, criteria, thread),
            Self::Submit { files, .. } => files::describe_missing(files, thread.task.as_ref()?),
            _ => None,
        }
    }

    /// Why this text cannot be sent with the action. The hall marks a reply as an agent's, and an
    /// agent may not mention anyone, or seem to.
    pub fn text_obstacle(&self, text: &str) -> Option<String> {
        if !matches!(self, Self::Reply { .. }) {
            return None;
        }

        let mut lines = text.lines().map(str::trim_start);
        let mention = lines.find(|line| line.starts_with(['@', '＠']))?;

        Some(format!(
            "the line \"{}\" would look like an @ mention, which a reply may not make. \
             Start the line with something else",
            text::clip(mention, QUOTE_WIDTH)
        ))
    }
}

fn why_review_is_outdated(
    submission_id: &Value,
    criteria: &[String],
    thread: &Thread,
) -> Option<String> {
    if thread.submission_under_review()?.id != *submission_id {
        return Some(format!(
            "{submission_id} is no longer the submission under review; look at the new one first"
        ));
    }
    if thread.task.as_ref()?.criteria != criteria {
        return Some("the criteria have changed; go through the new ones first".to_owned());
    }

    None
}
