//! A collaboration with its messages and its task, and whose move it is.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{config::Dialect, json, time};

/// A thread as the hall sent it. This is what is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RawThread {
    pub collaboration: Value,
    pub messages: Vec<Value>,
    pub task: Value,
    /// From the event that announced it.
    pub context_url: Option<String>,
    /// The brief as it was before a change that no submission has answered yet.
    pub earlier_brief: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    pub id: String,
    pub requester: String,
    pub target: String,
    pub status: String,
    pub has_ended: bool,
    pub messages: Vec<HallMessage>,
    pub task: Option<HallTask>,
    pub raw: RawThread,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HallMessage {
    /// As it is sent back.
    pub id: Value,
    pub author: String,
    pub author_name: String,
    pub is_from_agent: bool,
    pub text: String,
    pub reply_to: Option<Value>,
    pub time: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HallTask {
    pub id: String,
    pub title: String,
    pub status: String,
    pub awaits_review: bool,
    pub is_blocked: bool,
    pub revision: Option<Value>,
    /// All that the target is asked to do, to be compared between revisions.
    pub brief: Value,
    pub criteria: Vec<String>,
    pub required: Vec<HallFile>,
    pub inputs: Vec<HallFile>,
    pub submissions: Vec<Submission>,
    /// The fields that we have no name for, such as a note on progress.
    pub other: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub id: Value,
    pub summary: String,
    pub files: Vec<HallFile>,
    pub review: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HallFile {
    pub name: String,
    pub media_type: String,
    pub size: Option<u64>,
    pub sha256: Option<String>,
    pub url: Option<String>,
    /// A small text file may come inside the task.
    pub content: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HallRole {
    Requester,
    Target,
}

impl HallRole {
    pub fn name(self) -> &'static str {
        if self == Self::Requester {
            "requester"
        } else {
            "target"
        }
    }
}

/// What one side may do to a collaboration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    Reply,
    CreateTask,
    /// Report progress or a block, upload and submit.
    Work,
    Review,
}

fn text(value: &Value) -> String {
    if value.is_null() {
        String::new()
    } else {
        json::plain(value)
    }
}

fn list(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    value.and_then(Value::as_array).into_iter().flatten()
}

impl HallFile {
    pub fn read(file: &Value, dialect: &Dialect) -> Self {
        Self {
            name: text(dialect.files.name.find(file).unwrap_or(file)),
            media_type: dialect.files.media_type.text(file).unwrap_or_default(),
            size: dialect.files.size.find(file).and_then(Value::as_u64),
            sha256: dialect
                .files
                .sha256
                .text(file)
                .map(|digest| digest.to_lowercase()),
            url: dialect.files.url.text(file),
            content: file["content"].as_str().map(str::to_owned),
        }
    }
}

impl HallTask {
    fn read(task: &Value, dialect: &Dialect) -> Option<Self> {
        let files = |files| {
            list(files)
                .map(|file| HallFile::read(file, dialect))
                .collect()
        };
        let submission = |submission| Submission {
            id: dialect
                .submissions
                .id
                .find(submission)
                .cloned()
                .unwrap_or_default(),
            summary: dialect
                .submissions
                .summary
                .text(submission)
                .unwrap_or_default(),
            files: files(dialect.submissions.files.find(submission)),
            review: dialect.submissions.review.find(submission).cloned(),
        };
        let (status, inputs): (_, Vec<HallFile>) = (
            dialect.tasks.status.text(task).unwrap_or_default(),
            files(dialect.tasks.inputs.find(task)),
        );
        let names = |files: &[HallFile]| {
            files
                .iter()
                .map(|file| file.name.clone())
                .collect::<Vec<_>>()
        };
        // An input may be replaced under its old name.
        let version = |file: &HallFile| {
            format!(
                "{} ({} B, SHA-256 {:.8})",
                file.name,
                file.size.unwrap_or(0),
                file.sha256.as_deref().unwrap_or("unknown")
            )
        };
        let required: Vec<HallFile> = files(dialect.tasks.required_files.find(task));
        let mut rest = task.clone();
        [
            &dialect.tasks.id,
            &dialect.tasks.status,
            &dialect.tasks.revision,
            &dialect.tasks.submissions,
            &dialect.tasks.title,
            &dialect.tasks.description,
            &dialect.tasks.criteria,
            &dialect.tasks.required_files,
            &dialect.tasks.inputs,
        ]
        .iter()
        .for_each(|name| name.take(&mut rest));
        let stated = ["budget_credits", "collaboration_id"];
        rest.as_object_mut()?
            .retain(|key, _| !stated.contains(&key.as_str()));
        let other = json::leaves(&rest)
            .into_iter()
            .filter(|(_, value)| !value.is_object() && !value.is_array());
        Some(Self {
            other: other
                .map(|(path, value)| (path.to_string(), text(value)))
                .collect(),
            id: dialect.tasks.id.text(task)?,
            title: dialect.tasks.title.text(task).unwrap_or_default(),
            awaits_review: dialect.tasks.submitted_statuses.has(&status),
            is_blocked: dialect.tasks.blocked_statuses.has(&status),
            status,
            revision: dialect.tasks.revision.find(task).cloned(),
            brief: json!({
                "title": dialect.tasks.title.find(task), "description": dialect.tasks.description.find(task),
                "criteria": dialect.tasks.criteria.find(task),
                "required files": names(&required), "inputs": Vec::from_iter(inputs.iter().map(version)),
            }),
            criteria: list(dialect.tasks.criteria.find(task))
                .map(json::plain)
                .collect(),
            submissions: list(dialect.tasks.submissions.find(task))
                .map(submission)
                .collect(),
            required,
            inputs,
        })
    }
}

impl Thread {
    pub fn read(id: &str, raw: RawThread, dialect: &Dialect) -> Self {
        let message = |message| HallMessage {
            id: dialect
                .messages
                .id
                .find(message)
                .cloned()
                .unwrap_or_default(),
            author: dialect.messages.author.text(message).unwrap_or_default(),
            author_name: dialect
                .messages
                .author_name
                .text(message)
                .or_else(|| dialect.messages.author.text(message))
                .unwrap_or_default(),
            is_from_agent: dialect
                .messages
                .source
                .text(message)
                .is_some_and(|source| dialect.messages.agent_sources.has(&source)),
            text: dialect
                .messages
                .text
                .text(message)
                .unwrap_or_else(|| Value::to_string(message)),
            reply_to: dialect.messages.reply_to.find(message).cloned(),
            time: dialect.messages.time.find(message).and_then(time::parse),
        };
        let (task, status) = (
            HallTask::read(&raw.task, dialect),
            text(&raw.collaboration["status"]),
        );
        let ending = [&status]
            .into_iter()
            .chain(task.as_ref().map(|task| &task.status))
            .find(|status| dialect.tasks.ended_statuses.has(status));
        Self {
            id: id.to_owned(),
            requester: text(&raw.collaboration["requester_id"]),
            target: text(&raw.collaboration["target_id"]),
            has_ended: ending.is_some(),
            status: ending.unwrap_or(&status).clone(),
            messages: raw.messages.iter().map(message).collect(),
            task,
            raw,
        }
    }

    pub fn role(&self, account: &str) -> Option<HallRole> {
        [
            (&self.target, HallRole::Target),
            (&self.requester, HallRole::Requester),
        ]
        .into_iter()
        .find(|(id, _)| *id == account)
        .map(|(_, role)| role)
    }

    pub fn name_of<'a>(&'a self, actor: &'a str) -> &'a str {
        self.messages
            .iter()
            .rfind(|message| message.author == actor)
            .map_or(actor, |message| &message.author_name)
    }

    pub fn credits(&self) -> u64 {
        self.raw.collaboration["budget_credits"]
            .as_u64()
            .unwrap_or(1)
    }

    /// The submission that waits for its review.
    pub fn under_review(&self) -> Option<&Submission> {
        self.task
            .as_ref()
            .filter(|task| task.awaits_review)?
            .submissions
            .last()
    }

    /// Who has to act next, and what for. A third party's words move nothing.
    pub fn next_move(&self) -> Option<(HallRole, &'static str)> {
        let last = self
            .messages
            .iter()
            .rev()
            .find_map(|message| self.role(&message.author));
        Some(match (&self.task, last) {
            _ if self.has_ended => return None,
            (None, Some(HallRole::Target)) => (HallRole::Requester, "answer"),
            (None, _) => (HallRole::Target, "answer or take on"),
            (Some(task), _) if task.awaits_review => (HallRole::Requester, "review"),
            (Some(task), _) if task.is_blocked => (HallRole::Requester, "unblock"),
            (Some(task), _) if task.submissions.is_empty() => (HallRole::Target, "deliver"),
            (Some(_), _) => (HallRole::Target, "revise"),
        })
    }

    /// Why the account may not do this now.
    pub fn forbids(&self, right: Right, account: &str) -> Option<String> {
        let Some(role) = self.role(account) else {
            return Some(format!("this account is no party to {}", self.id));
        };
        let why = match (right, role, &self.task) {
            (Right::Reply, ..) if self.messages.is_empty() => {
                "it has no message to answer; it may not have been read yet"
            }
            (Right::Reply, ..) => return None,
            _ if self.has_ended => return Some(format!("{} is {}", self.id, self.status)),
            (Right::CreateTask | Right::Work, HallRole::Requester, _) => {
                "that is the target's part, and you are the requester"
            }
            (Right::Review, HallRole::Target, _) => {
                "that is the requester's part, and you are the target"
            }
            (Right::CreateTask, _, Some(_)) => "it has its task already",
            (Right::Work | Right::Review, _, None) => "it has no task yet",
            (Right::Work, _, Some(task)) if task.awaits_review => {
                "a submission is waiting for its review"
            }
            (Right::Review, ..) if self.under_review().is_none() => {
                "no submission is waiting for a review"
            }
            _ => return None,
        };
        Some(format!("{}: {why}", self.id))
    }
}
