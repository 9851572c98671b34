//! `hall inbox` and `hall show`: printing the stored inbox, and one thread.

use clap::Args;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use crate::{
    cli::{
        output::{self, Output},
        report_failures,
    },
    clients::hall::HallTask,
    error::{Error, Result},
    json, text, time,
    widgets::{Line, document},
    workflows::hall::{HallSession, InboxThread, describe_task},
};

/// How many cells of a request are printed in the inbox's table.
const REQUEST_WIDTH: usize = 200;

/// The arguments of `hall inbox`.
#[derive(Args)]
pub struct InboxArgs {
    /// Also list the collaborations that are done
    #[arg(long)]
    all: bool,
    /// Load the events that are waiting. This acknowledges those that are already stored
    #[arg(long)]
    pub more: bool,
}

/// Prints the inbox even if the poll or a read fails, and then returns the worst failure.
pub async fn poll_and_list(
    args: &InboxArgs,
    session: &HallSession,
    output: &mut Output,
) -> Result<()> {
    if args.more {
        session.check_may_acknowledge()?;
    }

    let mut failures = Vec::new();
    if let Err(error) = session.acknowledge_due().await {
        failures.push(error);
    }

    let polled = session.poll(args.more).await;
    let read_all = true;
    failures.extend(session.read_open_threads(read_all).await?);

    print_inbox(args, session, output).await?;
    output.flush()?;

    match polled {
        Ok(status) if status.has_more => output::note(
            "More events are waiting. Pass --more to load them. \
             That acknowledges the events that are already stored here.",
        ),
        Ok(_) => {}
        Err(error) => failures.push(error),
    }

    report_failures(failures)
}

pub async fn print_inbox(
    args: &InboxArgs,
    session: &HallSession,
    output: &mut Output,
) -> Result<()> {
    let account_id = &session.account.id;
    let inbox = session.inbox().await?;
    let listed = inbox
        .threads
        .iter()
        .filter(|item| args.all || !item.is_done);

    if output.json {
        for item in listed {
            output.record(&inbox_record(item, account_id).to_string())?;
        }
        return Ok(());
    }

    let rows: Vec<_> = listed.map(|item| inbox_row(item, account_id)).collect();
    output.table(["ID", "MOVE", "AGE", "EVENTS", "REQUEST"], &rows)
}

/// The collaboration as the hall sent it, with the console's own facts under `_inbox`.
fn inbox_record(item: &InboxThread, account_id: &str) -> Value {
    let mut record = json!({"id": item.thread.id});

    if let Some(fields) = item.thread.raw.collaboration.as_object() {
        for (key, value) in fields {
            record[key] = value.clone();
        }
    }
    record["_inbox"] = json!({
        "your_move": item.is_our_move(account_id),
        "done": item.is_done,
        "event_ids": open_event_ids(item),
        "summary": item.summary(account_id),
    });

    record
}

fn inbox_row(item: &InboxThread, account_id: &str) -> [String; 5] {
    let next_move = if item.is_done {
        "done".to_owned()
    } else {
        item.describe_move(account_id)
    };
    let age = time::age(item.waiting_since, Timestamp::now());
    let event_ids: Vec<String> = open_event_ids(item).iter().map(json::plain_text).collect();
    let request = text::clip(&item.summary(account_id), REQUEST_WIDTH).into_owned();

    let id = item.thread.id.clone();
    [id, next_move, age, event_ids.join(","), request]
}

/// The ids of the thread's open events, each in the type in which the hall sent it.
fn open_event_ids(item: &InboxThread) -> Vec<Value> {
    item.open_events
        .iter()
        .filter_map(|id| serde_json::from_str(id).ok())
        .collect()
}

/// Prints a thread as it is stored.
pub async fn print_thread(id: &str, session: &HallSession, output: &mut Output) -> Result<()> {
    let Some(item) = session.find(id).await? else {
        return Err(Error::failed(format!("{id} is not stored")));
    };
    let thread = &item.thread;

    if output.json {
        let record = json!({
            "collaboration": thread.raw.collaboration,
            "messages": thread.raw.messages,
            "task": thread.raw.task,
        });
        return output.record(&record.to_string());
    }

    let account_id = &session.account.id;
    let role = thread.role(account_id);
    let role_name = role.map_or("third party", |role| role.name());
    let next_move = item.describe_move(account_id);
    output.line(&format!("{id} · {role_name} · {next_move}"))?;

    print_messages(&item, account_id, output)?;
    if let Some(task) = &thread.task {
        print_task(task, output)?;
    }

    Ok(())
}

fn print_messages(item: &InboxThread, account_id: &str, output: &mut Output) -> Result<()> {
    let zone = TimeZone::system();

    for message in &item.thread.messages {
        let id = json::plain_text(&message.id);
        let byline = item.byline(message, account_id);
        let sent_at = match message.time {
            Some(time) => time::date_and_clock(time, &zone),
            None => String::new(),
        };
        output.line(&format!("{id}  {byline}  {sent_at}"))?;

        let indent = Line::plain("  ").with_hanging_indent();
        output.lines(&[indent.join(Line::plain(&message.text))])?;
    }

    Ok(())
}

fn print_task(task: &HallTask, output: &mut Output) -> Result<()> {
    let revision = json::exact_text(task.revision.as_ref());
    output.line(&format!(
        "Task {}: {} · {} · revision {revision}",
        task.id, task.title, task.status
    ))?;

    output.lines(&document::labelled(describe_task(task)))
}
