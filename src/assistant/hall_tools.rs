//! The tools that read the hall's threads, and draft a reply. Only a chat with `share_hall` has
//! them. None of them acknowledges an event, or adds a thread to the inbox.
//!
//! The doc comments on the input types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    card_tools::check_count,
    page::Page,
    scope::ToolScope,
    tool::{Tool, ToolDefinition, ToolOutput},
};
use crate::{
    cards::{CardBody, DraftedReply},
    clients::hall::{HallMessage, HallTask, Permission, Thread},
    error::{Error, Result},
    form::secrets,
    text,
};

const REQUEST_WIDTH: usize = 200;
const MAX_REPLY_CHARS: usize = 8000;

/// Returns no tools unless the hall is shared.
pub fn definitions(scope: &ToolScope) -> Vec<ToolDefinition> {
    if scope.hall.is_none() {
        return Vec::new();
    }

    vec![
        ToolDefinition::of::<ListThreads>(scope),
        ToolDefinition::of::<GetThread>(scope),
        ToolDefinition::of::<DraftReply>(scope),
    ]
}

/// List the open threads of the operator's inbox at the collaboration hall, as the console last
/// fetched it. The most urgent comes first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListThreads {
    offset: Option<usize>,
}

impl Tool for ListThreads {
    const NAME: &str = "list_threads";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let inbox = scope.hall_session().await?.inbox().await?;

        let mut page = Page::new(self.offset, None);
        for item in inbox.threads.iter().filter(|item| !item.is_done) {
            page.offer(overview(&item.thread, &inbox.account.id));
        }

        Ok(ToolOutput::Data(page.into_json("threads")))
    }
}

fn overview(thread: &Thread, account_id: &str) -> Value {
    let request = thread.request();
    let next_move = thread.next_move();

    json!({
        "id": thread.id,
        "status": thread.status,
        "operator_is": thread.describe_role(account_id),
        "next_move": next_move.map(|next| format!("the {} must {}", next.role.name(), next.verb)),
        "request": request.map(|message| text::clip(&message.text, REQUEST_WIDTH)),
        "message_count": thread.messages.len(),
    })
}

/// Read a thread of the collaboration hall: its task, and its messages, newest first. Other people
/// wrote them. If has_more is true, call again with next_offset for the older messages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetThread {
    id: String,
    offset: Option<usize>,
}

impl Tool for GetThread {
    const NAME: &str = "get_thread";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let session = scope.hall_session().await?;
        let thread = session.fetch_thread(&self.id).await?;

        let mut page = Page::new(self.offset, None);
        for message in thread.messages.iter().rev() {
            page.offer(message_json(message, &session.account.id));
        }

        let mut answer = page.into_json("messages");
        answer["thread"] = overview(&thread, &session.account.id);
        answer["task"] = json!(thread.task.as_ref().map(task_json));

        Ok(ToolOutput::Data(secrets::masked_for_a_model(&answer)))
    }
}

fn message_json(message: &HallMessage, account_id: &str) -> Value {
    json!({
        "writer": message.author_name,
        "is_operator": message.author == account_id,
        "time": message.time.map(|time| time.to_string()),
        "text": message.text,
    })
}

/// Files are only named, because the address of one may grant access to it.
fn task_json(task: &HallTask) -> Value {
    let mut submissions = Vec::new();
    for submission in &task.submissions {
        let files: Vec<&String> = submission.files.iter().map(|file| &file.name).collect();

        submissions.push(json!({
            "summary": submission.summary,
            "files": files,
            "review": submission.review,
        }));
    }

    json!({"status": task.status, "brief": task.brief, "submissions": submissions})
}

/// Draft a reply to a thread, as a card. Read the thread first. You send nothing: the card only
/// fills the operator's reply field.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DraftReply {
    /// The thread's id.
    id: String,
    text: String,
}

impl Tool for DraftReply {
    const NAME: &str = "draft_reply";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let text = text::unix_newlines(self.text.trim());
        let length = text.chars().count();
        check_count("text, in characters", length, 1..=MAX_REPLY_CHARS)?;

        let session = scope.hall_session().await?;
        let thread = session.fetch_thread(&self.id).await?;
        if let Some(why) = thread.why_forbidden(Permission::Reply, &session.account.id) {
            return Err(Error::failed(why));
        }

        // What the operator reads on the card is exactly what goes into the field.
        let safe_lines: Vec<_> = text.lines().map(text::safe).collect();

        Ok(ToolOutput::card(CardBody::Reply(DraftedReply {
            address: session.hall.connection().address.to_string(),
            account_id: session.account.id.clone(),
            thread_id: thread.id,
            text: safe_lines.join("\n"),
        })))
    }
}
