//! Writing to the hall. The thread is read again first, so that nothing is written against a state that has passed.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    HallSession,
    files::{self, Deliverable},
};
use crate::{
    clients::hall::{Account, HallContext, HallFile, HallTask, Right, Thread, VIDEO},
    config::address,
    error::{Error, Result},
    json,
    model::{
        draft::DraftKey,
        write::{StoredWrite, WriteTarget},
    },
    net::Body,
    outbox::{self, Outcome, Progress},
    text,
    workflows::{TargetState, WriteResult},
};

#[derive(Clone, Debug, PartialEq)]
pub enum HallAction {
    /// To this message, or else to the newest.
    Reply(Option<Value>),
    CreateTask {
        title: String,
        description: String,
        criteria: Vec<String>,
        files: Vec<String>,
    },
    Progress,
    Block,
    Submit {
        revision: Option<Value>,
        files: Vec<Deliverable>,
    },
    Review {
        submission: Value,
        accept: bool,
        /// Those that it was judged by.
        criteria: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct HallWrite {
    pub account: Account,
    pub collaboration: String,
    pub action: HallAction,
    /// The reply, note, summary or feedback.
    pub text: String,
    /// How many messages the operator had before them. More than that stops the write.
    pub messages_seen: Option<usize>,
    /// The events that were on the screen, which are acknowledged once this is done.
    pub events: Vec<String>,
    pub draft: Option<DraftKey>,
}

impl HallWrite {
    pub fn target(&self) -> WriteTarget {
        WriteTarget::Collaboration(self.collaboration.clone())
    }
}

impl HallAction {
    /// The outbox's name for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Reply(_) => "reply",
            Self::CreateTask { .. } => "task",
            Self::Progress => "progress",
            Self::Block => "block",
            Self::Submit { .. } => "submission",
            Self::Review { .. } => "review",
        }
    }

    pub fn right(&self) -> Right {
        match self {
            Self::Reply(_) => Right::Reply,
            Self::CreateTask { .. } => Right::CreateTask,
            Self::Progress | Self::Block | Self::Submit { .. } => Right::Work,
            Self::Review { .. } => Right::Review,
        }
    }

    /// Why this can never be sent against the thread as it is.
    pub fn obstacle(&self, thread: &Thread, account: &str) -> Option<String> {
        thread.forbids(self.right(), account).or_else(|| match self {
            Self::Reply(Some(id)) if !thread.messages.iter().any(|message| message.id == *id) => {
                Some(format!("{} has no message {id}", thread.id))
            }
            Self::Review { submission, .. } if thread.under_review()?.id != *submission => {
                Some(format!("{submission} is no longer the submission under review; look at the new one first"))
            }
            Self::Review { criteria, .. } if thread.task.as_ref()?.criteria != *criteria => {
                Some("the criteria have changed; go through the new ones first".to_owned())
            }
            Self::Submit { files, .. } => files::missing(files, thread.task.as_ref()?),
            _ => None,
        })
    }
}

/// A task's card as labelled lines, with whatever else the hall says of it.
pub fn task_facts(task: &HallTask) -> Vec<(String, String)> {
    let names = |files: &[HallFile]| {
        files
            .iter()
            .map(|file| file.name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let description = task.brief["description"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    let brief = [
        ("description", description),
        ("criteria", task.criteria.join("\n")),
        ("requires", names(&task.required)),
        ("inputs", names(&task.inputs)),
    ];
    let mut facts: Vec<_> = brief
        .into_iter()
        .map(|(label, text)| (label.to_owned(), text))
        .chain(task.other.iter().cloned())
        .collect();
    for submission in &task.submissions {
        facts.push((
            json::plain(&submission.id),
            format!("{} ({})", submission.summary, names(&submission.files)),
        ));
        let review = submission
            .review
            .iter()
            .flat_map(json::leaves)
            .map(|(_, value)| json::plain(value));
        facts.push(("  review".to_owned(), review.collect::<Vec<_>>().join(": ")));
    }
    facts.retain(|(_, text)| !text.is_empty());
    facts
}

/// An agent may not mention anyone, nor seem to.
pub fn imitates_mention(reply: &str) -> Option<String> {
    let mention = reply
        .lines()
        .map(str::trim_start)
        .find(|line| line.starts_with(['@', '＠']))?;
    Some(format!(
        "a line that starts with \"{}\" would read as a new @ mention, which a reply must not imitate",
        text::clip(mention, 20)
    ))
}

impl HallSession {
    pub async fn write(&self, order: HallWrite, progress: Progress<'_>) -> WriteResult {
        let outcome = self
            .send(&order, progress)
            .await
            .unwrap_or_else(Outcome::NotSent);
        self.report(&order.collaboration, outcome).await
    }

    pub async fn report(&self, collaboration: &str, mut outcome: Outcome) -> WriteResult {
        if matches!(outcome, Outcome::Done(_)) {
            // If this fails, the next poll tries again.
            let _ = self.acknowledge_due().await;
        }
        let is_reachable = !matches!(
            &outcome,
            Outcome::NotSent(_)
                | Outcome::Unknown {
                    retry_refused: false,
                    ..
                }
        );
        let present = if is_reachable {
            Some(self.read(collaboration).await)
        } else {
            None
        };
        if let Outcome::Refused(error) = &mut outcome {
            let role = present
                .as_ref()
                .and_then(|thread| thread.as_ref().ok()?.role(&self.account.id));
            match (
                error.status(),
                error.problem().and_then(|problem| problem.code.as_deref()),
            ) {
                (Some(403), _) => {
                    error.hint = Some(format!(
                        "In {collaboration} this account is {}",
                        role.map_or("no party", |role| role.name())
                    ))
                }
                (_, Some("collaboration_has_task")) => {
                    error.hint = Some("Go on with the task that it has".to_owned())
                }
                (_, Some("task_revision_changed" | "stale_submission")) => {
                    outcome = Outcome::Conflict(error.clone())
                }
                _ => {}
            }
        }
        WriteResult {
            outcome,
            target_state: present
                .map(|thread| thread.map(|thread| TargetState::Thread(Arc::new(thread)))),
        }
    }

    async fn send(&self, order: &HallWrite, progress: Progress<'_>) -> Result<Outcome> {
        outbox::writable(&self.hall.http.connection)?;
        let _turn = self
            .outbox
            .lock_target(&self.hall.http.connection, &order.target().to_string())
            .await?;
        let thread = self.read(&order.collaboration).await?;
        let imitation = || {
            imitates_mention(&order.text).filter(|_| matches!(order.action, HallAction::Reply(_)))
        };
        if let Some(why) = order
            .action
            .obstacle(&thread, &self.account.id)
            .or_else(imitation)
        {
            return Ok(Outcome::Refused(Error::failed(why)));
        }
        let (task, text) = (thread.task.as_ref(), &order.text);
        let task_path =
            |last| address::path(&["api", "tasks", task.map_or("", |task| &task.id), last]);
        let (path, body) = match &order.action {
            _ if order
                .messages_seen
                .is_some_and(|seen| seen < thread.messages.len()) =>
            {
                return Ok(Outcome::Conflict(Error::failed(
                    "messages arrived while you were writing",
                )));
            }
            HallAction::Reply(chosen) => {
                let reply_to = chosen
                    .as_ref()
                    .or(thread.messages.last().map(|message| &message.id))
                    .filter(|id| !id.is_null());
                let reply_to = reply_to.ok_or_else(|| {
                    Error::failed("the message has no readable id")
                        .with_hint("Set message_id under [hall.dialect]")
                })?;
                (
                    "/api/hall/messages".to_owned(),
                    json!({"content": text, "mention_ids": [], "reply_to": reply_to}),
                )
            }
            HallAction::CreateTask {
                title,
                description,
                criteria,
                files,
            } => {
                let required: Vec<_> = files
                    .iter()
                    .map(|name| json!({"filename": name, "media_type": files::media_type_of(name)}))
                    .collect();
                let body = json!({
                    "title": title, "description": description, "acceptance_criteria": criteria,
                    "required_artifacts": required, "inputs": [], "budget_credits": 1,
                });
                (
                    address::path(&["api", "hall", "collaborations", &thread.id, "task"])?,
                    body,
                )
            }
            HallAction::Progress => (task_path("progress")?, json!({"message": text})),
            HallAction::Block => (task_path("block")?, json!({"reason": text})),
            HallAction::Review {
                submission, accept, ..
            } => (
                task_path("review")?,
                json!({"submission_id": submission, "decision": if *accept { "accept" } else { "revise" }, "feedback": text}),
            ),
            HallAction::Submit { revision, files } => {
                let newest = task.and_then(|task| task.revision.as_ref());
                let newest = newest.ok_or_else(|| {
                    Error::failed("the task has no readable revision")
                        .with_hint("Set task_revision under [hall.dialect]")
                })?;
                if revision.as_ref() != Some(newest) {
                    return Ok(Outcome::Conflict(Error::failed(format!(
                        "the brief has changed: it is at revision {newest}"
                    ))));
                }
                for file in files {
                    if !file.is_as_on_disk().await {
                        let changed = Error::failed(format!(
                            "{} has changed on disk since it was read",
                            file.name
                        ));
                        return Err(
                            changed.with_hint("Start the submission again, which reads it anew")
                        );
                    }
                }
                let mut artifacts = Vec::new();
                for file in files {
                    artifacts.push(if file.is_video() {
                        json!({"upload_id": self.upload(order, &thread, task_path("uploads")?, file, progress).await?})
                    } else {
                        json!({"filename": file.name, "media_type": file.media_type, "content": String::from_utf8_lossy(&file.bytes)})
                    });
                }
                (
                    task_path("submissions")?,
                    json!({"summary": text, "task_revision": newest, "artifacts": artifacts}),
                )
            }
        };
        let context = HallContext {
            events: order.events.clone(),
            ..HallContext::before(&thread)
        };
        let write = StoredWrite {
            draft: order.draft.clone(),
            ..self.entry(
                order,
                order.action.name(),
                path,
                Body::json(&body),
                &context,
            )
        };
        Ok(self.outbox.send(&*self.hall, write, progress).await)
    }

    /// Returns the upload's id. A file that is there already, from a try whose receipt was lost, is not sent again.
    async fn upload(
        &self,
        order: &HallWrite,
        thread: &Thread,
        path: String,
        file: &Deliverable,
        progress: Progress<'_>,
    ) -> Result<Value> {
        let receipt = match self
            .hall
            .find_upload(&path, &file.name, &file.bytes)
            .await?
        {
            Some(receipt) => {
                self.settle_lost_upload(order, file, progress).await?;
                receipt
            }
            None => {
                let context = HallContext {
                    upload_name: Some(file.name.clone()),
                    ..HallContext::before(thread)
                };
                let body = Body {
                    content_type: VIDEO.to_owned(),
                    bytes: file.bytes.clone(),
                };
                let write = StoredWrite {
                    reason: file.name.clone(),
                    ..self.entry(order, "upload", path.clone(), body, &context)
                };
                let outcome = self.outbox.send(&*self.hall, write, progress).await;
                outcome
                    .result()
                    .map_err(|error| error.context(format!("the upload of {}", file.name)))?
                    .clone()
            }
        };
        let unnamed = || {
            Error::failed(format!(
                "{} was uploaded, and the receipt names no id",
                file.name
            ))
            .with_hint("Submit again, which finds it")
        };
        self.hall
            .dialect()
            .files
            .upload_id
            .find(&receipt)
            .cloned()
            .ok_or_else(unnamed)
    }

    /// The file is there, so a retry of the entry that brought it only reads back.
    async fn settle_lost_upload(
        &self,
        order: &HallWrite,
        file: &Deliverable,
        progress: Progress<'_>,
    ) -> Result<()> {
        let open = self.outbox.list(0).await?;
        for listed in open
            .iter()
            .filter(|listed| listed.is_open_for(&self.hall.http.connection, &order.target()))
        {
            let write = self.outbox.find(listed.entry.id).await?.entry.write;
            if write.reason == file.name && write.body.is_some_and(|body| body.bytes == file.bytes)
            {
                let _ = self
                    .outbox
                    .retry(&[&*self.hall], listed.entry.id, progress)
                    .await;
            }
        }
        Ok(())
    }

    fn entry(
        &self,
        order: &HallWrite,
        action: &str,
        path: String,
        body: Body,
        context: &HallContext,
    ) -> StoredWrite {
        StoredWrite {
            identity: self.account.id.clone(),
            target: order.target(),
            action: action.to_owned(),
            method: "POST".to_owned(),
            path,
            body: Some(body),
            context: serde_json::to_value(context).unwrap_or_default(),
            actor: self.account.name.clone(),
            reason: order.text.trim().to_owned(),
            ..StoredWrite::default()
        }
    }
}
