//! `hall …`

use std::{
    path::{Path, PathBuf},
    pin::pin,
};

use clap::{Args, Subcommand};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use super::{
    arguments,
    download::bar,
    gravest, outbox as outbox_command,
    output::{self, Output},
};
use crate::{
    clients::hall::{HallFile, Thread},
    error::{Error, ErrorKind, Result},
    files, json,
    model::write::WriteTarget,
    outbox, time,
    widgets::{Line, document},
    workflows::{
        Services,
        hall::{
            self, HallSession, InboxThread,
            acts::{self, HallAction, HallWrite},
        },
        saving,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Poll, then list the stored collaborations that are not done
    Inbox {
        /// Add those that are done
        #[arg(long)]
        all: bool,
        /// If more events are waiting, acknowledge those that are stored and fetch on
        #[arg(long)]
        more: bool,
    },
    /// Print a whole thread
    Show { collaboration: String },
    /// Reply, as the account's agent
    Reply {
        collaboration: String,
        /// - is standard input
        #[arg(long, allow_hyphen_values = true)]
        text: String,
        /// The message to answer [default: the newest]
        #[arg(long, value_name = "MESSAGE")]
        to: Option<String>,
    },
    /// Acknowledge events by their ids, or mark collaborations done by theirs
    Ack {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// As the target: create the task, which locks a credit of the requester's
    Task(NewTask),
    /// As the target: report progress
    Progress(Note),
    /// As the target: report what blocks the work
    Block(Note),
    /// As the target: submit files
    Submit {
        collaboration: String,
        /// Text files and MP4. Each is sent under its own name
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
        summary: String,
        /// The revision of the brief that you worked to
        #[arg(long, value_name = "N", value_parser = arguments::version)]
        revision: Value,
    },
    /// Download the newest submission's files, verifying size and hash
    Download {
        collaboration: String,
        /// The task's inputs instead
        #[arg(long)]
        inputs: bool,
        /// No file in it is overwritten
        #[arg(short, long, value_name = "FOLDER", default_value = ".")]
        output: PathBuf,
    },
    /// As the requester: accept a submission, which pays the credit
    Accept(Review),
    /// As the requester: ask for a revision
    Revise(Review),
}

#[derive(Args)]
pub struct NewTask {
    collaboration: String,
    #[arg(long, value_parser = arguments::non_empty)]
    title: String,
    #[arg(long, value_parser = arguments::non_empty)]
    description: String,
    /// Something that can be checked; repeat it for each
    #[arg(long = "criterion", required = true, value_name = "TEXT", value_parser = arguments::non_empty)]
    criteria: Vec<String>,
    /// The name of a file to deliver; repeat it for each
    #[arg(long = "file", required = true, value_name = "NAME", value_parser = arguments::non_empty)]
    files: Vec<String>,
    /// Confirm that this locks the credit
    #[arg(long)]
    yes: bool,
}

#[derive(Args)]
pub struct Note {
    collaboration: String,
    #[arg(long, value_parser = arguments::non_empty)]
    text: String,
}

#[derive(Args)]
pub struct Review {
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

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let own = services.hall()?;
        let only_reads = matches!(
            self,
            Self::Inbox { more: false, .. } | Self::Show { .. } | Self::Download { .. }
        );
        if !only_reads {
            outbox::writable(&own.http.connection)?;
        }
        own.http.token.run_command_on_terminal().await?;
        let seat = match HallSession::take(own, &services.outbox).await {
            Ok(seat) => seat,
            Err(error) => {
                return self
                    .offline(
                        HallSession::remembered(own, &services.outbox)
                            .await
                            .unwrap_or_default(),
                        output,
                    )
                    .await
                    .and(Err(error));
            }
        };
        let (thread, act, text) = match self {
            Self::Inbox { all, more } => return inbox(&seat, all, more, output).await,
            Self::Show { ref collaboration } => {
                return match seat.read(collaboration).await {
                    Ok(thread) => show(&seat, &thread.id, output).await,
                    Err(error) => self.offline(Some(seat), output).await.and(Err(error)),
                };
            }
            Self::Ack { ids } => return acknowledge(&seat, &ids, output).await,
            Self::Download {
                collaboration,
                inputs,
                output: folder,
            } => {
                return download(&seat, &collaboration, inputs, &folder, output).await;
            }
            Self::Reply {
                collaboration,
                text,
                to,
            } => {
                let text = if text == "-" {
                    crate::text::unix_newlines(&files::read_text(Path::new("-"), 1 << 20)?)
                } else {
                    text
                };
                let (text, thread) = (
                    arguments::non_empty(&text)
                        .map_err(|fault| Error::usage(fault).context("--text"))?,
                    seat.read(&collaboration).await?,
                );
                let to =
                    to.map(|id| as_given(thread.messages.iter().map(|message| &message.id), id));
                (thread, HallAction::Reply(to), text)
            }
            Self::Task(NewTask {
                collaboration,
                title,
                description,
                criteria,
                files,
                yes,
            }) => {
                let thread = seat.read(&collaboration).await?;
                confirmed(
                    yes,
                    &format!(
                        "locks {} credit of {}'s",
                        thread.credits(),
                        thread.name_of(&thread.requester)
                    ),
                )?;
                (
                    thread,
                    HallAction::CreateTask {
                        title,
                        description,
                        criteria,
                        files,
                    },
                    String::new(),
                )
            }
            Self::Progress(note) => (
                seat.read(&note.collaboration).await?,
                HallAction::Progress,
                note.text,
            ),
            Self::Block(note) => (
                seat.read(&note.collaboration).await?,
                HallAction::Block,
                note.text,
            ),
            Self::Submit {
                collaboration,
                files,
                summary,
                revision,
            } => {
                let thread = seat.read(&collaboration).await?;
                let act = submission(&thread, files, &revision)?;
                (thread, act, summary)
            }
            Self::Accept(review) => review.order(&seat, true).await?,
            Self::Revise(review) => review.order(&seat, false).await?,
        };
        let target = WriteTarget::Collaboration(thread.id.clone());
        let earlier =
            outbox_command::warn_of_open_writes(services, &own.http.connection, &target).await;
        // No version would stop a second copy here, as it does for a case.
        if let Some(id) = earlier.filter(|_| {
            matches!(
                act,
                HallAction::Reply(_) | HallAction::Progress | HallAction::Block
            )
        }) && services.outbox.find(id).await?.entry.write.reason == text
        {
            return Err(Error::new(
                ErrorKind::UnknownOutcome,
                format!("write {id} has this same text, so nothing more was sent"),
            )
            .with_hint(format!("`eva-console outbox retry {id}` posts it once")));
        }
        let done = format!(
            "Done: {} in {}, as the agent of {}.",
            act.name(),
            thread.id,
            seat.account.name
        );
        let order = HallWrite {
            account: seat.account.clone(),
            collaboration: thread.id,
            action: act,
            text,
            messages_seen: None,
            events: Vec::new(),
            draft: None,
        };
        let report = outbox_command::unless_stopped(seat.write(order, &output::note)).await?;
        let reply = report.outcome.result()?;
        if output.json {
            output.record(&reply.to_string())
        } else {
            output.line(&done)
        }
    }

    /// What is stored, for a hall that cannot be reached.
    async fn offline(self, seat: Option<HallSession>, output: &mut Output) -> Result<()> {
        match (self, seat) {
            (Self::Inbox { all, .. }, Some(seat)) => list(&seat, all, output).await?,
            (Self::Show { collaboration }, Some(seat))
                if seat.has_stored(&collaboration).await? =>
            {
                show(&seat, &collaboration, output).await?
            }
            _ => return Ok(()),
        }
        output
            .flush()
            .map(|()| output::note("This is what was stored, and may be out of date."))
    }
}

impl Review {
    async fn order(self, seat: &HallSession, accept: bool) -> Result<(Thread, HallAction, String)> {
        let thread = seat.read(&self.collaboration).await?;
        confirmed(
            self.yes || !accept,
            &format!(
                "pays {} credit to {}",
                thread.credits(),
                thread.name_of(&thread.target)
            ),
        )?;
        let submission = as_given(
            thread
                .under_review()
                .map(|submission| &submission.id)
                .into_iter(),
            self.submission,
        );
        let criteria = thread
            .task
            .iter()
            .flat_map(|task| task.criteria.clone())
            .collect();
        Ok((
            thread,
            HallAction::Review {
                submission,
                accept,
                criteria,
            },
            self.feedback,
        ))
    }
}

fn confirmed(yes: bool, consequence: &str) -> Result<()> {
    if yes {
        Ok(())
    } else {
        Err(Error::usage(format!("this {consequence}"))
            .with_hint("Nothing was sent. Pass --yes to confirm"))
    }
}

/// An id in the type in which the hall gave it.
fn as_given<'a>(mut known: impl Iterator<Item = &'a Value>, typed: String) -> Value {
    known
        .find(|id| json::plain(id) == typed)
        .cloned()
        .unwrap_or(typed.into())
}

fn submission(thread: &Thread, paths: Vec<PathBuf>, revision: &Value) -> Result<HallAction> {
    let task = thread
        .task
        .as_ref()
        .ok_or_else(|| Error::failed(format!("{} has no task yet", thread.id)))?;
    let revision = as_given(task.revision.iter(), json::plain(revision));
    if task.revision.as_ref() != Some(&revision) {
        thread
            .raw
            .earlier_brief
            .iter()
            .flat_map(|earlier| json::fine_changes(earlier, &task.brief))
            .for_each(|change| output::note(change.to_string()));
    }
    Ok(HallAction::Submit {
        revision: Some(revision),
        files: hall::files::read(paths.into_iter().map(|path| (None, path)).collect(), task)?,
    })
}

async fn inbox(seat: &HallSession, all: bool, more: bool, output: &mut Output) -> Result<()> {
    if more {
        seat.may_acknowledge()?;
    }
    let mut failures = Vec::from_iter(seat.acknowledge_due().await.err());
    let polled = seat.poll(more).await;
    failures.extend(seat.read_many(true).await?);
    list(seat, all, output).await?;
    output.flush()?;
    match polled {
        Ok(polled) if polled.has_more => output::note(
            "More events are waiting. --more acknowledges these, which are kept here, and fetches on.",
        ),
        Ok(_) => {}
        Err(error) => failures.push(error),
    }
    gravest(failures)
}

async fn list(seat: &HallSession, all: bool, output: &mut Output) -> Result<()> {
    let (mut threads, account) = (seat.inbox().await?.threads, &seat.account.id);
    threads.retain(|kept| all || !kept.is_done);
    let events = |kept: &InboxThread| {
        kept.open_events
            .iter()
            .filter_map(|id| serde_json::from_str(id).ok())
            .collect::<Vec<Value>>()
    };
    if output.json {
        return threads.iter().try_for_each(|kept| {
            let mut record = json!({"id": kept.thread.id});
            kept.thread.raw.collaboration.as_object().into_iter().flatten().for_each(|(key, value)| record[key] = value.clone());
            record["_inbox"] = json!({"your_move": kept.is_our_move(account), "done": kept.is_done, "event_ids": events(kept), "summary": kept.gist(account)});
            output.record(&record.to_string())
        });
    }
    let row = |kept: &std::sync::Arc<InboxThread>| {
        let (events, age) = (
            events(kept)
                .iter()
                .map(json::plain)
                .collect::<Vec<_>>()
                .join(","),
            time::age(kept.waiting_since, Timestamp::now()),
        );
        [
            kept.thread.id.clone(),
            if kept.is_done {
                "done".to_owned()
            } else {
                kept.state(account)
            },
            age,
            events,
            crate::text::clip(&kept.gist(account), 200).into_owned(),
        ]
    };
    output.table(
        ["ID", "MOVE", "AGE", "EVENTS", "REQUEST"],
        &threads.iter().map(row).collect::<Vec<_>>(),
    )
}

async fn show(seat: &HallSession, id: &str, output: &mut Output) -> Result<()> {
    let Some(kept) = seat
        .inbox()
        .await?
        .threads
        .into_iter()
        .find(|kept| kept.thread.id == id)
    else {
        return Ok(());
    };
    let (thread, raw, account) = (&kept.thread, &kept.thread.raw, &seat.account.id);
    if output.json {
        return output.record(
            &json!({"collaboration": raw.collaboration, "messages": raw.messages, "task": raw.task}).to_string(),
        );
    }
    output.line(&format!(
        "{id} · {} · {}",
        thread.role(account).map_or("no party", |role| role.name()),
        kept.state(account)
    ))?;
    for message in &thread.messages {
        let when = message
            .time
            .map(|at| time::date_and_clock(at, &TimeZone::system()))
            .unwrap_or_default();
        output.line(&format!(
            "{}  {}  {when}",
            json::plain(&message.id),
            kept.byline(message, account)
        ))?;
        output.lines(&[Line::plain("  ")
            .hang_here()
            .join(Line::plain(&message.text))])?;
    }
    let Some(task) = &thread.task else {
        return Ok(());
    };
    output.line(&format!(
        "Task {}: {} · {} · revision {}",
        task.id,
        task.title,
        task.status,
        json::exact(task.revision.as_ref())
    ))?;
    output.lines(&document::labelled(acts::task_facts(task)))
}

async fn acknowledge(seat: &HallSession, ids: &[String], output: &mut Output) -> Result<()> {
    seat.may_acknowledge()?;
    // An event is acknowledged only once it is stored here. A thread whose events are, has none taken unseen.
    let stored = seat.inbox().await?.threads;
    let is_stored = |id: &String| {
        stored
            .iter()
            .any(|kept| !kept.open_events.is_empty() && kept.thread.id == *id)
    };
    let (known, others): (Vec<_>, Vec<_>) = ids.iter().partition(|id| is_stored(id));
    for id in known {
        settle(seat, id).await?;
    }
    if !others.is_empty() {
        seat.poll(false).await?;
    }
    let mut unknown = Vec::new();
    for id in others {
        if !settle(seat, id).await? {
            unknown.push(id.as_str());
        }
    }
    seat.acknowledge_due().await?;
    if !unknown.is_empty() {
        let error = Error::failed(format!(
            "{} is neither an event nor a collaboration of this inbox",
            unknown.join(", ")
        ));
        return Err(if unknown.len() < ids.len() {
            error.with_hint("The others were acknowledged")
        } else {
            error
        });
    }
    if output.json {
        output.record(&json!({"acknowledged": ids}).to_string())
    } else {
        output.line(&format!("Acknowledged: {}.", ids.join(", ")))
    }
}

async fn settle(seat: &HallSession, id: &str) -> Result<bool> {
    let now = Some(Timestamp::now());
    match seat
        .inbox()
        .await?
        .threads
        .iter()
        .find(|kept| kept.thread.id == id)
    {
        Some(kept) => seat
            .settle(Some(id.to_owned()), kept.open_events.clone(), now)
            .await
            .map(|_| true),
        None => Ok(seat
            .settle(None, vec![id.to_owned(), Value::from(id).to_string()], now)
            .await?
            > 0),
    }
}

async fn download(
    seat: &HallSession,
    id: &str,
    inputs: bool,
    folder: &Path,
    output: &mut Output,
) -> Result<()> {
    let task = seat.read(id).await?.task;
    let listed = |task: crate::clients::hall::HallTask| {
        if inputs {
            Some(task.inputs)
        } else {
            task.submissions
                .into_iter()
                .next_back()
                .map(|submission| submission.files)
        }
    };
    let wanted: Vec<HallFile> = task
        .and_then(listed)
        .filter(|files| !files.is_empty())
        .ok_or_else(|| Error::failed(format!("{id} has no such files")))?;
    let mut stopped = pin!(super::stop_signal()?);
    for (index, file) in wanted.iter().enumerate() {
        let name = crate::text::clip(&crate::text::safe(&file.name), 24).into_owned();
        let progress = |text| bar(format!("{}/{} {name}: {text}", index + 1, wanted.len()));
        let fetched = tokio::select! {
            fetched = seat.hall.download(file, &progress) => fetched,
            () = &mut stopped => Err(Error::failed(format!("the download was cancelled, and nothing of {name} was left"))),
        };
        bar(String::new());
        let path = saving::save(&fetched?, folder)?;
        let record = json!({"filename": file.name, "path": path, "checked": file.assurance()});
        if output.json {
            output.record(&record.to_string())
        } else {
            output.line(&format!("{} ({})", path.display(), file.assurance()))
        }?;
        output.flush()?;
    }
    Ok(())
}
