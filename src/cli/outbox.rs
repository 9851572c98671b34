//! `outbox …`

use clap::Subcommand;
use futures_util::future::join_all;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use super::{
    aftermath::Following,
    cases, gravest,
    output::{self, Output},
};
use crate::{
    config::Connection,
    error::{Error, ErrorKind, Result},
    json,
    model::write::WriteTarget,
    outbox::{self, OutboxEntry, OutboxRow},
    text, time,
    widgets::document,
    workflows::{Services, TargetState, WriteResult},
};

#[derive(Subcommand)]
pub enum Command {
    /// List the writes whose outcome is not known
    List {
        /// Add the settled ones: your history
        #[arg(long)]
        all: bool,
    },
    /// Show one write, with its body while that is kept
    Show { id: i64 },
    /// Send again with the same key and bytes: one write, or all that are safe to
    Retry {
        id: Option<i64>,
        #[command(flatten)]
        following: Following,
    },
    /// Settle a write by hand, so that it is never sent again
    Discard { id: i64 },
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        match self {
            Self::List { all } => list(
                &own(services, if all { u32::MAX } else { 0 }).await?,
                output,
            ),
            Self::Show { id } => show(&services.outbox.find(id).await?, output),
            Self::Retry {
                id: Some(id),
                following,
            } => {
                retry(
                    services,
                    vec![services.outbox.find(id).await?.entry],
                    Vec::new(),
                    &following,
                    output,
                )
                .await
            }
            Self::Retry {
                id: None,
                following,
            } => {
                let open = own(services, 0)
                    .await?
                    .into_iter()
                    .map(|listed| listed.entry);
                let (safe, old): (Vec<_>, Vec<_>) =
                    open.partition(|entry| outbox::is_safe_unasked(entry, Timestamp::now()));
                let skipped = |entry: OutboxEntry| {
                    let message = format!(
                        "write {} was skipped: it has no version and is over ten minutes old, so it could run twice",
                        entry.id
                    );
                    Error::new(ErrorKind::UnknownOutcome, message).with_hint(format!(
                        "Check first, then `eva-console outbox retry {}`",
                        entry.id
                    ))
                };
                if safe.is_empty() && old.is_empty() {
                    output::note("There is nothing to retry.");
                }
                retry(
                    services,
                    safe,
                    old.into_iter().map(skipped).collect(),
                    &following,
                    output,
                )
                .await
            }
            Self::Discard { id } => {
                services.discard(id).await?;
                let listed = services.outbox.find(id).await?;
                if output.json {
                    output.record(&record(&listed).to_string())
                } else {
                    output.line(&format!("Write {id} is discarded."))
                }
            }
        }
    }
}

/// With `--agent`, only that agent's.
async fn own(services: &Services, settled: u32) -> Result<Vec<OutboxRow>> {
    let mut listed = services.outbox.list(settled).await?;
    listed.retain(|listed| {
        !services.config.is_one_agent_chosen
            || outbox::endpoint_of(&services.endpoints(), &listed.entry).is_ok()
    });
    Ok(listed)
}

fn record(listed: &OutboxRow) -> Value {
    let (entry, write) = (&listed.entry, &listed.entry.write);
    json!({
        "id": entry.id, "state": listed.state(), "connection": entry.connection, "address": entry.address,
        "instance_id": write.identity, "target": write.target.to_string(), "action": write.action, "method": write.method,
        "path": write.path, "key": entry.key, "expected_version": write.expected_version, "actor": write.actor,
        "reason": write.reason, "note": entry.note, "created_at": entry.created.to_string(),
    })
}

fn list(entries: &[OutboxRow], output: &mut Output) -> Result<()> {
    let row = |listed: &OutboxRow| {
        let (entry, write) = (&listed.entry, &listed.entry.write);
        let (age, what) = (
            time::age(entry.created, Timestamp::now()),
            format!("{} of {}", write.action, write.target),
        );
        [
            entry.id.to_string(),
            listed.state().to_owned(),
            age,
            entry.connection.clone(),
            what,
            write.reason.clone(),
        ]
    };
    if output.json {
        entries
            .iter()
            .try_for_each(|listed| output.record(&record(listed).to_string()))
    } else if entries.is_empty() {
        output::note("There are no such writes.");
        Ok(())
    } else {
        output.table(
            ["ID", "STATE", "AGE", "CONNECTION", "WRITE", "REASON"],
            &entries.iter().map(row).collect::<Vec<_>>(),
        )
    }
}

fn show(listed: &OutboxRow, output: &mut Output) -> Result<()> {
    let write = &listed.entry.write;
    let json = write
        .body
        .as_ref()
        .filter(|body| body.is_json())
        .and_then(|body| serde_json::from_slice::<Value>(&body.bytes).ok());
    if output.json {
        let mut record = record(listed);
        record["body"] = json.into();
        return output.record(&record.to_string());
    }
    let body = match (json, &write.body) {
        (Some(json), _) => json.to_string(),
        (None, Some(body)) => format!("a file, {}", text::size(body.bytes.len() as u64)),
        (None, None) => if write.holds_secret {
            "not stored, because it holds a secret"
        } else {
            "no longer kept"
        }
        .to_owned(),
    };
    let head = [
        (
            "write",
            format!("{}: {} of {}", listed.entry.id, write.action, write.target),
        ),
        ("state", listed.state().to_owned()),
    ];
    output.lines(&document::labelled(
        head.into_iter()
            .chain(listed.facts(&TimeZone::system()))
            .chain([("body", body)]),
    ))
}

/// A write that a retry has settled as done.
struct Landed {
    listed: OutboxRow,
    reply: Value,
}

async fn retry(
    services: &Services,
    entries: Vec<OutboxEntry>,
    mut failures: Vec<Error>,
    following: &Following,
    output: &mut Output,
) -> Result<()> {
    for http in services
        .endpoints()
        .into_iter()
        .map(|endpoint| endpoint.http())
    {
        if entries
            .iter()
            .any(|entry| entry.address == http.connection.address.as_str())
        {
            let _ = http.token.run_command_on_terminal().await;
        }
    }

    // All are tried before anything is printed: a closed pipe must not stop the retries half way.
    let mut landed = Vec::new();
    for entry in &entries {
        match services.retry(entry.id, &output::note).await {
            Ok(report) => match report.outcome.result() {
                Ok(reply) => {
                    failures.extend(lost_update(entry, &report));
                    landed.push(Landed {
                        listed: services.outbox.find(entry.id).await?,
                        reply: reply.clone(),
                    });
                }
                Err(error) => {
                    note_target(entry, &report);
                    failures.push(error);
                }
            },
            Err(error) => failures.push(error),
        }
    }
    let printed = print_landed(&landed, output);

    let runs = landed.iter().map(async |Landed { listed, reply }| {
        match services.agent_of(&listed.entry) {
            Some(agent) => following
                .follow(agent, reply)
                .await
                .map_err(|error| error.context(format!("write {}", listed.entry.id))),
            None => Ok(()),
        }
    });
    failures.extend(join_all(runs).await.into_iter().filter_map(Result::err));
    gravest(failures).and(printed)
}

fn print_landed(landed: &[Landed], output: &mut Output) -> Result<()> {
    for Landed { listed, .. } in landed {
        let OutboxEntry {
            id,
            write,
            connection,
            ..
        } = &listed.entry;
        if output.json {
            output.record(&record(listed).to_string())?;
        } else {
            output.line(&format!(
                "Write {id} is done: {} of {} on {connection}.",
                write.action, write.target
            ))?;
        }
    }

    output.flush()
}

/// Says where the target of an unsettled write stands now, if it was read.
fn note_target(entry: &OutboxEntry, report: &WriteResult) {
    let state = match &report.target_state {
        Some(Ok(TargetState::Case(case))) if cases::has_gone(case) => {
            "no longer waiting".to_owned()
        }
        Some(Ok(present)) => format!("now at {}", present.summary()),
        _ => return,
    };

    output::note(format!(
        "Write {}: {} is {state}.",
        entry.id, entry.write.target
    ));
}

/// The error for a save that is done, and that replaced someone else's change.
fn lost_update(entry: &OutboxEntry, report: &WriteResult) -> Option<Error> {
    let Some(Ok(TargetState::Settings(saved))) = &report.target_state else {
        return None;
    };

    let version = json::plain(&saved.receipt.lost_update.as_ref()?.version);
    let message = format!(
        "write {} is done, but it replaced version {version}, which someone else had saved",
        entry.id
    );
    Some(Error::failed(message).with_hint("`eva-console settings history` shows what they changed"))
}

/// Returns the last such write's id.
pub async fn warn_of_open_writes(
    services: &Services,
    connection: &Connection,
    target: &WriteTarget,
) -> Option<i64> {
    let open = services.outbox.list(0).await.unwrap_or_default();
    let warn = |listed: &OutboxRow| {
        let (id, action, state) = (listed.entry.id, &listed.entry.write.action, listed.state());
        output::note(format!(
            "warning: write {id} ({action} of {target}) may have landed: it is {state}. See `eva-console outbox show {id}`."
        ));
        id
    };
    open.iter()
        .filter(|listed| listed.is_open_for(connection, target))
        .map(warn)
        .max()
}

/// A command that is stopped in the middle of a write says where that write is to be found.
pub async fn unless_stopped<T>(write: impl Future<Output = T>) -> Result<T> {
    let stopped = super::stop_signal()?;
    tokio::select! {
        outcome = write => Ok(outcome),
        () = stopped => Err(Error::new(ErrorKind::UnknownOutcome, "stopped while a write was on its way").with_hint("If `eva-console outbox list` shows it, it may have landed")),
    }
}
