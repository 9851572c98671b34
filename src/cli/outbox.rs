//! The `outbox` commands, and the warnings about unsettled writes that other commands print.

use clap::Subcommand;
use futures_util::future::join_all;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;

use super::{
    cases,
    output::{self, Output},
    report_failures,
    run_follower::RunFollower,
};
use crate::{
    config::Connection,
    error::{Error, ErrorKind, Result},
    json,
    model::write::{StoredWrite, WriteTarget},
    outbox::{ClockReadings, OutboxEntry, OutboxRow},
    text, time,
    widgets::document,
    workflows::{Services, TargetState, WriteResult},
};

/// Limits on how many settled writes a listing includes.
const NO_SETTLED_WRITES: u32 = 0;
const ALL_SETTLED_WRITES: u32 = u32::MAX;

/// The subcommands of `outbox`.
#[derive(Subcommand)]
pub enum Command {
    /// List the writes whose outcome is not known
    List {
        /// Also list the writes that are done, refused, not sent or discarded
        #[arg(long)]
        all: bool,
    },
    /// Show one write, with its body if that is still stored
    Show {
        /// The write's id, from `outbox list`
        id: i64,
    },
    /// Send a write again, with the same key and bytes
    Retry {
        /// The write's id. Without it, every write that is safe to retry is sent again
        id: Option<i64>,
        #[command(flatten)]
        following: RunFollower,
    },
    /// Give up a write, so that it is never sent again
    Discard {
        /// The write's id, from `outbox list`
        id: i64,
    },
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        match self {
            Self::List { all: true } => list(services, ALL_SETTLED_WRITES, output).await,
            Self::List { all: false } => list(services, NO_SETTLED_WRITES, output).await,
            Self::Show { id } => show(services, id, output).await,
            Self::Retry { id, following } => {
                let plan = match id {
                    Some(id) => RetryPlan::for_one_write(services, id).await?,
                    None => RetryPlan::for_all_writes(services).await?,
                };
                retry(services, plan, &following, output).await
            }
            Self::Discard { id } => discard(services, id, output).await,
        }
    }
}

/// Reads the outbox. With `--agent`, the writes to other connections are left out.
async fn read_rows(services: &Services, settled_limit: u32) -> Result<Vec<OutboxRow>> {
    let mut rows = services.outbox.list(settled_limit).await?;
    services.keep_chosen_writes(&mut rows);

    Ok(rows)
}

/// Names a write for a person, as in "resolve of case M-1041".
fn describe(write: &StoredWrite) -> String {
    format!("{} of {}", write.action, write.target)
}

async fn list(services: &Services, settled_limit: u32, output: &mut Output) -> Result<()> {
    let rows = read_rows(services, settled_limit).await?;

    if output.json {
        for row in &rows {
            output.record(&row.json().to_string())?;
        }
        return Ok(());
    }

    if rows.is_empty() {
        output::note("There are no writes to list.");
        return Ok(());
    }

    let titles = ["ID", "STATE", "AGE", "CONNECTION", "WRITE", "REASON"];
    let cells: Vec<_> = rows.iter().map(table_cells).collect();
    output.table(titles, &cells)
}

fn table_cells(row: &OutboxRow) -> [String; 6] {
    let entry = &row.entry;

    [
        entry.id.to_string(),
        row.state().to_owned(),
        time::age(entry.created, Timestamp::now()),
        entry.connection.clone(),
        describe(&entry.write),
        entry.write.reason.clone(),
    ]
}

async fn show(services: &Services, id: i64, output: &mut Output) -> Result<()> {
    let row = services.outbox.find(id).await?;
    let write = &row.entry.write;

    if output.json {
        let mut record = row.json();
        record["body"] = body_as_json(write).into();
        return output.record(&record.to_string());
    }

    let mut facts = vec![
        ("write", format!("{id}: {}", describe(write))),
        ("state", row.state().to_owned()),
    ];
    facts.extend(row.facts(&TimeZone::system()));
    facts.push(("body", describe_body(write)));

    output.lines(&document::labelled(facts))
}

/// Returns `None` if the body is a file, or is not stored.
fn body_as_json(write: &StoredWrite) -> Option<Value> {
    match &write.body {
        Some(body) if body.is_json() => serde_json::from_slice(&body.bytes).ok(),
        _ => None,
    }
}

fn describe_body(write: &StoredWrite) -> String {
    if let Some(json) = body_as_json(write) {
        return json.to_string();
    }

    match &write.body {
        Some(file) => format!("a file, {}", text::size(file.bytes.len() as u64)),
        None if write.holds_secret => "not stored, because it holds a secret".to_owned(),
        None => "no longer stored".to_owned(),
    }
}

async fn discard(services: &Services, id: i64, output: &mut Output) -> Result<()> {
    services.discard(id).await?;

    let row = services.outbox.find(id).await?;
    if output.json {
        output.record(&row.json().to_string())
    } else {
        output.line(&format!("Write {id} is discarded."))
    }
}

/// The writes that one `outbox retry` sends again, and those that it skips.
struct RetryPlan {
    to_send: Vec<OutboxEntry>,
    /// These writes could run twice, so each is retried only when the operator gives its id.
    skipped: Vec<OutboxEntry>,
}

impl RetryPlan {
    async fn for_one_write(services: &Services, id: i64) -> Result<Self> {
        let row = services.outbox.find(id).await?;

        Ok(Self {
            to_send: vec![row.entry],
            skipped: Vec::new(),
        })
    }

    async fn for_all_writes(services: &Services) -> Result<Self> {
        let rows = read_rows(services, NO_SETTLED_WRITES).await?;
        let now = ClockReadings::now();

        let (to_send, skipped) = rows
            .into_iter()
            .map(|row| row.entry)
            .partition(|entry| services.outbox.is_safe_to_retry_in_bulk(entry, now));

        Ok(Self { to_send, skipped })
    }
}

/// A write that a retry has settled as done.
struct DoneWrite {
    row: OutboxRow,
    reply: Value,
}

async fn retry(
    services: &Services,
    plan: RetryPlan,
    following: &RunFollower,
    output: &mut Output,
) -> Result<()> {
    if plan.to_send.is_empty() && plan.skipped.is_empty() {
        output::note("There is nothing to retry.");
    }
    run_token_commands(services, &plan.to_send).await;

    // Every write is retried before any is printed, so that a closed pipe cannot stop the retries.
    let mut failures: Vec<Error> = plan.skipped.iter().map(skipped_error).collect();
    let mut done_writes = Vec::new();
    for entry in &plan.to_send {
        if let Some(reply) = retry_entry(services, entry, &mut failures).await {
            let row = services.outbox.find(entry.id).await?;
            done_writes.push(DoneWrite { row, reply });
        }
    }
    let print_result = print_done_writes(&done_writes, output);

    let runs = done_writes
        .iter()
        .map(|done| follow_run(services, done, following));
    let run_results = join_all(runs).await;
    failures.extend(run_results.into_iter().filter_map(Result::err));

    report_failures(failures)?;
    print_result
}

/// Runs the token command of each connection that `entries` are for. Such a command may need the
/// terminal, for instance to ask for a passphrase.
async fn run_token_commands(services: &Services, entries: &[OutboxEntry]) {
    for endpoint in services.endpoints() {
        let http = endpoint.http();
        let address = http.connection.address.as_str();

        if entries.iter().any(|entry| entry.address == address) {
            // If the command fails, the retry that needs the token reports the error.
            let _ = http.token.run_command_on_terminal().await;
        }
    }
}

/// Returns the service's reply if the write is done. Any error is added to `failures`.
async fn retry_entry(
    services: &Services,
    entry: &OutboxEntry,
    failures: &mut Vec<Error>,
) -> Option<Value> {
    let result = match services.retry(entry.id, &output::note).await {
        Ok(result) => result,
        Err(error) => {
            failures.push(error);
            return None;
        }
    };

    match result.outcome.result() {
        Ok(reply) => {
            if let Some(error) = lost_update_error(entry, &result) {
                failures.push(error);
            }
            Some(reply.clone())
        }
        Err(error) => {
            print_target_state(entry, &result);
            failures.push(error);
            None
        }
    }
}

/// Waits for the run that a write has started on its agent, if it has started one.
async fn follow_run(services: &Services, done: &DoneWrite, following: &RunFollower) -> Result<()> {
    let entry = &done.row.entry;
    let Some(agent) = services.agent_of(entry) else {
        return Ok(());
    };

    let result = following.follow(agent, &done.reply).await;
    result.map_err(|error| error.context(format!("write {}", entry.id)))
}

fn print_done_writes(done_writes: &[DoneWrite], output: &mut Output) -> Result<()> {
    for DoneWrite { row, .. } in done_writes {
        let entry = &row.entry;

        if output.json {
            output.record(&row.json().to_string())?;
        } else {
            output.line(&format!(
                "Write {} is done: {} on {}.",
                entry.id,
                describe(&entry.write),
                entry.connection
            ))?;
        }
    }

    output.flush()
}

/// Prints the current state of a write's target, if the target was read after the retry.
fn print_target_state(entry: &OutboxEntry, result: &WriteResult) {
    let state = match &result.target_state {
        Some(Ok(TargetState::Case(case))) if cases::has_gone(case) => {
            "no longer waiting".to_owned()
        }
        Some(Ok(target_state)) => format!("now at {}", target_state.summary()),
        _ => return,
    };

    let target = &entry.write.target;
    output::note(format!("Write {}: {target} is {state}.", entry.id));
}

fn skipped_error(entry: &OutboxEntry) -> Error {
    let id = entry.id;
    let message = format!(
        "write {id} was skipped: it has no version and is over ten minutes old, or of unknown \
         age, so it could run twice"
    );
    let hint = format!("Check whether it landed. If not, run `eva-console outbox retry {id}`");

    Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint)
}

/// The error for a settings write that is done, if it replaced someone else's change.
fn lost_update_error(entry: &OutboxEntry, result: &WriteResult) -> Option<Error> {
    let Some(Ok(TargetState::Settings(saved))) = &result.target_state else {
        return None;
    };
    let lost_update = saved.receipt.lost_update.as_ref()?;

    let message = format!(
        "write {} is done, but it replaced version {}, which someone else had saved",
        entry.id,
        json::plain_text(&lost_update.version)
    );
    Some(Error::failed(message).with_hint("`eva-console settings history` shows what they changed"))
}

/// Prints a warning for each write to `target` whose outcome is not known. Returns the id of the
/// newest such write.
pub async fn warn_of_unsettled_writes(
    services: &Services,
    connection: &Connection,
    target: &WriteTarget,
) -> Option<i64> {
    let rows = services.outbox.list(NO_SETTLED_WRITES).await.ok()?;

    // The rows come oldest first.
    let mut newest_id = None;
    for row in rows {
        if !row.is_unsettled_write_to(connection, target) {
            continue;
        }

        let id = row.entry.id;
        let action = &row.entry.write.action;
        let state = row.state();
        output::note(format!(
            "warning: write {id} ({action} of {target}) may have landed: it is {state}. \
             See `eva-console outbox show {id}`."
        ));
        newest_id = Some(id);
    }

    newest_id
}

/// Waits for `write`. If a signal stops the command first, the error says where to find the write.
pub async fn unless_stopped<T>(write: impl Future<Output = T>) -> Result<T> {
    let stop_signal = super::stop_signal()?;

    tokio::select! {
        biased;
        outcome = write => Ok(outcome),
        () = stop_signal => Err(stopped_error()),
    }
}

fn stopped_error() -> Error {
    let message = "stopped while a write was on its way";
    let hint = "Run `eva-console outbox list`. If the write is listed, it may have landed";

    Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint)
}
