//! Follows the long-running operations that commands have started, until they end.

use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::json;

use super::records;
use crate::{
    clients::eacp::{
        Agent,
        work::{Operation, OperationStage},
    },
    error::{Error, ErrorKind, Result},
    outbox::Progress,
    store::{Store, operations::TrackedOperation},
    time,
};

/// How long a 404 for a new operation is tolerated. An agent may accept a command a moment before
/// it can show the operation.
const NOT_FOUND_GRACE_MS: i64 = 10_000;
/// How many polls in a row may fail while an operation is waited for.
const MAX_FAILED_POLLS: u32 = 5;
const MIN_POLL_INTERVAL_MS: i64 = 300;
const MAX_POLL_INTERVAL_MS: i64 = 10_000;

/// How long to wait before the next poll: a tenth of the operation's age, within limits. Most
/// operations end quickly, so a new one is polled often.
pub fn poll_interval(started: Timestamp) -> Duration {
    let age_ms = time::millis_between(started, Timestamp::now());
    let interval_ms = (age_ms / 10).clamp(MIN_POLL_INTERVAL_MS, MAX_POLL_INTERVAL_MS);

    Duration::from_millis(interval_ms.unsigned_abs())
}

/// The operations that were started on this agent from this machine, newest first.
pub async fn list_tracked(store: &Store, agent: &Agent) -> Result<Vec<TrackedOperation>> {
    let address = agent.http.connection.address.to_string();

    store.operations(address).await
}

/// Polls each operation that is still running once, and stores what the agent says. A failed poll
/// does not stop the others.
pub async fn poll_running(
    store: &Store,
    agent: &Agent,
    operations: &[TrackedOperation],
) -> Result<()> {
    let instance_id = agent.manifest().await?.instance_id();

    let polls = operations
        .iter()
        .filter(|tracked| tracked.has_succeeded.is_none())
        .map(|tracked| poll_and_store(store, agent, &instance_id, tracked));

    join_all(polls).await.into_iter().collect()
}

/// An operation that the agent no longer knows ends as lost.
async fn poll_and_store(
    store: &Store,
    agent: &Agent,
    current_instance_id: &str,
    tracked: &TrackedOperation,
) -> Result<()> {
    if tracked.instance_id != current_instance_id {
        let why = "The agent at this address is another instance now";
        return store_as_lost(store, tracked, why).await;
    }

    match agent.operation(&tracked.id).await {
        Ok(operation) => store_progress(store, tracked, &operation).await,
        Err(error) if error.status() == Some(404) => {
            let age_ms = time::millis_between(tracked.started, Timestamp::now());
            if age_ms < NOT_FOUND_GRACE_MS {
                return Ok(());
            }

            let why = "The agent does not know this operation, so how it ended is not known";
            store_as_lost(store, tracked, why).await
        }
        Err(error) => Err(error),
    }
}

async fn store_progress(store: &Store, old: &TrackedOperation, latest: &Operation) -> Result<()> {
    let has_succeeded = match latest.stage {
        OperationStage::Running => None,
        OperationStage::Succeeded => Some(true),
        OperationStage::Failed => Some(false),
    };
    let new = TrackedOperation {
        status: latest.status.clone(),
        detail: records::masked(&latest.json).to_string(),
        has_succeeded,
        ..old.clone()
    };

    if new == *old {
        return Ok(());
    }
    store.save_operation(new).await
}

async fn store_as_lost(store: &Store, running: &TrackedOperation, why: &str) -> Result<()> {
    let lost = TrackedOperation {
        status: "lost".to_owned(),
        detail: json!({"why": why}).to_string(),
        has_succeeded: Some(false),
        ..running.clone()
    };

    store.save_operation(lost).await
}

/// Waits until an operation ends, and passes each new status to `progress`. The operation need
/// not have been started from this machine.
pub async fn wait(
    store: &Store,
    agent: &Agent,
    id: &str,
    progress: Progress<'_>,
) -> Result<Operation> {
    let waiting_since = Timestamp::now();
    let instance_id = agent.manifest().await?.instance_id();

    let mut last_status = String::new();
    let mut failed_polls = 0;
    loop {
        match poll_same_instance(agent, &instance_id, id).await {
            Ok(operation) if operation.stage == OperationStage::Running => {
                if operation.status != last_status {
                    progress(format!("Operation {id} is {}.", operation.status));
                }
                last_status = operation.status;
                failed_polls = 0;
            }
            Ok(ended) => {
                for tracked in list_tracked(store, agent).await? {
                    if tracked.id == id && tracked.instance_id == instance_id {
                        store_progress(store, &tracked, &ended).await?;
                    }
                }
                return Ok(ended);
            }
            Err(error) if failed_polls < MAX_FAILED_POLLS && is_worth_retrying(&error) => {
                failed_polls += 1;
            }
            Err(error) => return Err(error),
        }

        tokio::time::sleep(poll_interval(waiting_since) * (1 + failed_polls)).await;
    }
}

/// Fails if another instance now answers at the agent's address, because that instance may use
/// the same id for another operation.
async fn poll_same_instance(agent: &Agent, instance_id: &str, id: &str) -> Result<Operation> {
    let current_instance_id = agent.manifest().await?.instance_id();
    if current_instance_id != instance_id {
        return Err(Error::failed(
            "the agent at this address is another instance now",
        ));
    }

    agent.operation(id).await
}

fn is_worth_retrying(error: &Error) -> bool {
    !error.needs_token() && error.kind != ErrorKind::Failed
}
