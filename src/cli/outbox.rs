//! `outbox …`

use clap::Subcommand;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use super::{
    gravest,
    output::{self, Output},
};
use crate::{
    config::Connection,
    error::{Error, Kind, Result},
    outbox::{self, Destination, Entry, Listed},
    text, time,
    widgets::document,
    workflows::Services,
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
    Retry { id: Option<i64> },
    /// Settle a write by hand, so that it is never sent again
    Discard { id: i64 },
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        match self {
            Self::List { all } => list(&own(services, if all { u32::MAX } else { 0 }).await?, output),
            Self::Show { id } => show(&services.outbox.find(id).await?, output),
            Self::Retry { id: Some(id) } => {
                retry(services, vec![services.outbox.find(id).await?.entry], Vec::new(), output).await
            }
            Self::Retry { id: None } => {
                let open = own(services, 0).await?.into_iter().map(|listed| listed.entry);
                let (safe, old): (Vec<_>, Vec<_>) =
                    open.partition(|entry| outbox::is_safe_unasked(entry, Timestamp::now()));
                let skipped = |entry: Entry| {
                    let message = format!(
                        "write {} was skipped: it has no version and is over ten minutes old, so it could run twice",
                        entry.id
                    );
                    Error::new(Kind::UnknownOutcome, message)
                        .next(format!("Check first, then `eva-console outbox retry {}`", entry.id))
                };
                if safe.is_empty() && old.is_empty() {
                    output::note("There is nothing to retry.");
                }
                retry(services, safe, old.into_iter().map(skipped).collect(), output).await
            }
            Self::Discard { id } => {
                services.outbox.discard(id).await?;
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
async fn own(services: &Services, settled: u32) -> Result<Vec<Listed>> {
    let mut listed = services.outbox.list(settled).await?;
    listed.retain(|listed| {
        !services.config.is_one_agent_chosen || outbox::destination(&services.destinations(), &listed.entry).is_ok()
    });
    Ok(listed)
}

fn record(listed: &Listed) -> Value {
    let (entry, write) = (&listed.entry, &listed.entry.write);
    json!({
        "id": entry.id, "state": listed.state(), "connection": entry.connection, "address": entry.address,
        "instance_id": write.identity, "target": write.target, "action": write.action, "method": write.method,
        "path": write.path, "key": entry.key, "expected_version": write.expected_version, "actor": write.actor,
        "reason": write.reason, "note": entry.note, "created_at": entry.created.to_string(),
    })
}

fn list(entries: &[Listed], output: &mut Output) -> Result<()> {
    let row = |listed: &Listed| {
        let (entry, write) = (&listed.entry, &listed.entry.write);
        let (age, what) = (time::age(entry.created, Timestamp::now()), format!("{} of {}", write.action, write.target));
        [entry.id.to_string(), listed.state().to_owned(), age, entry.connection.clone(), what, write.reason.clone()]
    };
    if output.json {
        entries.iter().try_for_each(|listed| output.record(&record(listed).to_string()))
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

fn show(listed: &Listed, output: &mut Output) -> Result<()> {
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
        (None, None) => {
            if write.holds_secret { "not stored, because it holds a secret" } else { "no longer kept" }.to_owned()
        }
    };
    let head = [
        ("write", format!("{}: {} of {}", listed.entry.id, write.action, write.target)),
        ("state", listed.state().to_owned()),
    ];
    output.lines(&document::labelled(head.into_iter().chain(listed.facts(&TimeZone::system())).chain([("body", body)])))
}

async fn retry(services: &Services, entries: Vec<Entry>, mut failures: Vec<Error>, output: &mut Output) -> Result<()> {
    for http in services.destinations().into_iter().map(Destination::http) {
        if entries.iter().any(|entry| entry.address == http.connection.address.as_str()) {
            let _ = http.token.run_command_on_terminal().await;
        }
    }
    // All are tried before anything is printed: a closed pipe must not stop the retries half way.
    let retries = entries.iter().map(async |entry| (entry, services.retry(entry.id, &output::note).await));
    let mut done = Vec::new();
    for retry in retries {
        let (entry, report) = retry.await;
        let present = report
            .as_ref()
            .ok()
            .and_then(|report| report.present.as_ref()?.as_ref().ok())
            .map(|present| present.summary());
        match report.and_then(|report| report.outcome.result().map(drop)) {
            Ok(()) => done.push(services.outbox.find(entry.id).await?),
            Err(error) => {
                present.iter().for_each(|now| {
                    output::note(format!("Write {}: {} is now at {now}.", entry.id, entry.write.target))
                });
                failures.push(error);
            }
        }
    }
    let line = |Listed { entry, .. }: &Listed| {
        format!("Write {} is done: {} of {} on {}.", entry.id, entry.write.action, entry.write.target, entry.connection)
    };
    let printed = done.iter().try_for_each(|listed| {
        if output.json { output.record(&record(listed).to_string()) } else { output.line(&line(listed)) }
    });
    gravest(failures).and(printed)
}

/// Returns the last such write's id.
pub async fn warn_of_open_writes(services: &Services, connection: &Connection, target: &str) -> Option<i64> {
    let open = services.outbox.list(0).await.unwrap_or_default();
    let warn = |listed: &Listed| {
        let (id, action, state) = (listed.entry.id, &listed.entry.write.action, listed.state());
        output::note(format!(
            "warning: write {id} ({action} of {target}) may have landed: it is {state}. See `eva-console outbox show {id}`."
        ));
        id
    };
    open.iter().filter(|listed| listed.is_open_for(connection, target)).map(warn).max()
}

/// A command that is stopped in the middle of a write says where that write is to be found.
pub async fn unless_stopped<T>(write: impl Future<Output = T>) -> Result<T> {
    let stopped = super::stop_signal()?;
    tokio::select! {
        outcome = write => Ok(outcome),
        () = stopped => Err(Error::new(Kind::UnknownOutcome, "stopped while a write was on its way").next("If `eva-console outbox list` shows it, it may have landed")),
    }
}
