//! The `hall` subcommands that write to a thread: turning arguments into a write, and sending it.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use crate::{
    app::write_description::WriteDescription,
    cli::{
        arguments,
        outbox::{unless_stopped, warn_of_unsettled_writes},
        output::{self, Output},
    },
    clients::hall::Thread,
    error::{Error, Result},
    files, json, text,
    workflows::{
        Services,
        hall::{
            HallSession,
            actions::{HallAction, HallWrite, ReviewDecision, TaskBrief},
            files::{FileToSubmit, check_deliverable, read_deliverables},
        },
    },
};

/// The longest reply that is read from standard input.
const MAX_REPLY_BYTES: u64 = 1 << 20;

/// The arguments of `hall reply`.
#[derive(Args)]
pub struct ReplyArgs {
    collaboration: String,
    /// The reply, or - to read it from standard input
    #[arg(long, allow_hyphen_values = true)]
    text: String,
    /// The message to answer [default: the newest]
    #[arg(long, value_name = "MESSAGE")]
    to: Option<String>,
}

impl ReplyArgs {
    pub async fn into_write(self, session: &HallSession) -> Result<HallWrite> {
        let text = if self.text == "-" {
            text::unix_newlines(&files::read_text(Path::new("-"), MAX_REPLY_BYTES)?)
        } else {
            self.text
        };
        let text = arguments::non_empty(&text)
            .map_err(|problem| Error::usage(problem).context("--text"))?;

        let thread = session.read_thread(&self.collaboration).await?;
        let message_ids = thread.messages.iter().map(|message| &message.id);
        let to = self.to.map(|typed| matching_id(typed, message_ids));

        Ok(new_write(session, thread, HallAction::Reply { to }, text))
    }
}

/// The arguments of `hall task`.
#[derive(Args)]
pub struct TaskArgs {
    collaboration: String,
    #[arg(long, value_parser = arguments::non_empty)]
    title: String,
    #[arg(long, value_parser = arguments::non_empty)]
    description: String,
    /// An acceptance criterion that can be checked. Repeat the option for each one
    #[arg(
        long = "criterion",
        required = true,
        value_name = "TEXT",
        value_parser = arguments::non_empty
    )]
    criteria: Vec<String>,
    /// The name of a file to deliver. Repeat the option for each one
    #[arg(
        long = "file",
        required = true,
        value_name = "NAME",
        value_parser = arguments::non_empty
    )]
    files: Vec<String>,
    /// Confirm that this locks the credit
    #[arg(long)]
    yes: bool,
}

impl TaskArgs {
    pub async fn into_write(self, session: &HallSession) -> Result<HallWrite> {
        check_deliverable(&self.files, session.file_kinds())?;

        let thread = session.read_thread(&self.collaboration).await?;
        if !self.yes {
            let credits = thread.credits();
            let requester = thread.name_of(&thread.requester);
            return Err(unconfirmed(format!(
                "this locks {credits} credit of {requester}'s"
            )));
        }

        let action = HallAction::CreateTask(TaskBrief {
            title: self.title,
            description: self.description,
            criteria: self.criteria,
            files: self.files,
            credits: thread.credits(),
        });

        Ok(new_write(session, thread, action, String::new()))
    }
}

/// The arguments of `hall progress` and `hall block`.
#[derive(Args)]
pub struct NoteArgs {
    collaboration: String,
    #[arg(long, value_parser = arguments::non_empty)]
    text: String,
}

impl NoteArgs {
    pub async fn into_write(self, action: HallAction, session: &HallSession) -> Result<HallWrite> {
        let thread = session.read_thread(&self.collaboration).await?;

        Ok(new_write(session, thread, action, self.text))
    }
}

/// The arguments of `hall submit`.
#[derive(Args)]
pub struct SubmitArgs {
    collaboration: String,
    /// Text files and MP4, or with file_base64 in the dialect any file. Each is sent under its own name
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
    summary: String,
    /// The revision of the brief that you worked to
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    revision: Value,
}

impl SubmitArgs {
    pub async fn into_write(self, session: &HallSession) -> Result<HallWrite> {
        let thread = session.read_thread(&self.collaboration).await?;
        let Some(task) = &thread.task else {
            return Err(Error::failed(format!("{} has no task yet", thread.id)));
        };

        // A submission for an old revision will be stopped, so show what has changed since.
        let revision = matching_id(json::plain_text(&self.revision), &task.revision);
        if task.revision.as_ref() != Some(&revision)
            && let Some(earlier_brief) = &thread.raw.earlier_brief
        {
            for change in json::changes_by_item(earlier_brief, &task.brief) {
                output::note(change.to_string());
            }
        }

        let files = self.files.into_iter().map(FileToSubmit::under_its_own_name);
        let action = HallAction::Submit {
            revision: Some(revision),
            files: read_deliverables(files.collect(), task, session.file_kinds())?,
        };

        Ok(new_write(session, thread, action, self.summary))
    }
}

/// The arguments of `hall accept` and `hall revise`.
#[derive(Args)]
pub struct ReviewArgs {
    collaboration: String,
    /// The submission that you looked at
    #[arg(long, value_name = "ID")]
    submission: String,
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
    feedback: String,
    /// Confirm that accepting pays the credit
    #[arg(long)]
    yes: bool,
}

impl ReviewArgs {
    pub async fn into_write(
        self,
        decision: ReviewDecision,
        session: &HallSession,
    ) -> Result<HallWrite> {
        let thread = session.read_thread(&self.collaboration).await?;
        if decision == ReviewDecision::Accept && !self.yes {
            let credits = thread.credits();
            let target = thread.name_of(&thread.target);
            return Err(unconfirmed(format!(
                "this pays {credits} credit to {target}"
            )));
        }

        let under_review = thread.submission_under_review();
        let id_under_review = under_review.map(|submission| &submission.id);
        let criteria = thread.task.as_ref().map(|task| task.criteria.clone());
        let action = HallAction::Review {
            submission: matching_id(self.submission, id_under_review),
            decision,
            criteria: criteria.unwrap_or_default(),
        };

        Ok(new_write(session, thread, action, self.feedback))
    }
}

/// The error for a write that moves credits and was given without `--yes`.
fn unconfirmed(consequence: String) -> Error {
    Error::usage(consequence).with_hint("Nothing was sent. Pass --yes to confirm")
}

/// The known id that reads like the typed one, so that a number goes back to the hall as a number.
/// If there is none, the typed id is used as a string.
fn matching_id<'a>(typed: String, known_ids: impl IntoIterator<Item = &'a Value>) -> Value {
    match known_ids
        .into_iter()
        .find(|id| json::plain_text(id) == typed)
    {
        Some(id) => id.clone(),
        None => Value::String(typed),
    }
}

/// A command has shown no messages and no events, so its write neither waits for new messages to
/// be read nor acknowledges anything.
fn new_write(session: &HallSession, thread: Thread, action: HallAction, text: String) -> HallWrite {
    HallWrite {
        account: session.account.clone(),
        collaboration: thread.id,
        action,
        text,
        messages_seen: None,
        events: Vec::new(),
        draft: None,
    }
}

pub async fn send(
    write: HallWrite,
    session: &HallSession,
    services: &Services,
    output: &mut Output,
) -> Result<()> {
    let connection = session.hall.connection();
    warn_of_unsettled_writes(services, connection, &write.target()).await;

    let description = WriteDescription::of_action(write.action.name(), &write.target());
    let confirmation = format!(
        "{}, as the agent of {}.",
        description.done(),
        session.account.name
    );

    let result = unless_stopped(session.write(write, &output::note)).await?;
    let reply = result.outcome.result()?;

    if output.json {
        output.record(&reply.to_string())
    } else {
        output.line(&confirmation)
    }
}
