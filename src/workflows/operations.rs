//! Following the operations that commands have started, to their ends.

use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;

use super::records;
use crate::{
    clients::eacp::{
        Agent,
        work::{Operation, Stage},
    },
    error::{Error, Result},
    outbox::Progress,
    store::{Store, operations::TrackedOperation},
    time,
};

/// An agent may accept a command a moment before it can show the operation.
const GRACE_MS: i64 = 10_000;
const FAILURES_WAITED_OUT: usize = 5;

/// Often at first, since most end quickly, and then every ten seconds.
pub fn pause(started: Timestamp) -> Duration {
    Duration::from_millis(
        (time::millis_between(started, Timestamp::now()) / 10)
            .clamp(300, 10_000)
            .unsigned_abs(),
    )
}

pub async fn stored(store: &Store, agent: &Agent) -> Result<Vec<TrackedOperation>> {
    store
        .operations(agent.http.connection.address.to_string())
        .await
}

async fn keep(
    store: &Store,
    old: &TrackedOperation,
    status: &str,
    detail: String,
    has_succeeded: Option<bool>,
) -> Result<()> {
    let new = TrackedOperation {
        status: status.to_owned(),
        detail,
        has_succeeded,
        ..old.clone()
    };
    if new == *old {
        Ok(())
    } else {
        store.save_operation(new).await
    }
}

async fn keep_state(store: &Store, old: &TrackedOperation, now: &Operation) -> Result<()> {
    let has_succeeded = (now.stage != Stage::Running).then_some(now.stage == Stage::Succeeded);
    keep(
        store,
        old,
        &now.status,
        records::masked(&now.json).to_string(),
        has_succeeded,
    )
    .await
}

/// Asks once about each that has not ended. One that the agent no longer knows ends as lost.
pub async fn look(store: &Store, agent: &Agent, known: &[TrackedOperation]) -> Result<()> {
    let instance_id = agent.manifest().await?.instance_id();
    let look = async |old: &TrackedOperation| {
        let lose = |why: &str| {
            keep(
                store,
                old,
                "lost",
                serde_json::json!({"why": why}).to_string(),
                Some(false),
            )
        };
        if old.instance_id != instance_id {
            return lose("The agent at this address is another instance now").await;
        }
        match agent.operation(&old.id).await {
            Ok(now) => keep_state(store, old, &now).await,
            Err(error) if error.status() != Some(404) => Err(error),
            Err(_) if time::millis_between(old.started, Timestamp::now()) < GRACE_MS => Ok(()),
            Err(_) => {
                lose("The agent does not know this operation, so how it ended is not known").await
            }
        }
    };
    join_all(
        known
            .iter()
            .filter(|old| old.has_succeeded.is_none())
            .map(look),
    )
    .await
    .into_iter()
    .collect()
}

/// Waits for one operation, which need not have been started from here. `progress` hears of each new state.
pub async fn wait(
    store: &Store,
    agent: &Agent,
    id: &str,
    progress: Progress<'_>,
) -> Result<Operation> {
    let (began, mut last, mut failures) = (Timestamp::now(), String::new(), 0);
    let instance_id = agent.manifest().await?.instance_id();
    loop {
        let looked = async {
            if agent.manifest().await?.instance_id() != instance_id {
                return Err(Error::failed(
                    "the agent at this address is another instance now",
                ));
            }
            agent.operation(id).await
        };
        match looked.await {
            Ok(now) if now.stage != Stage::Running => {
                for old in stored(store, agent)
                    .await?
                    .iter()
                    .filter(|old| old.id == id && old.instance_id == instance_id)
                {
                    keep_state(store, old, &now).await?;
                }
                return Ok(now);
            }
            Ok(now) => {
                if now.status != last {
                    progress(format!("Operation {id} is {}.", now.status));
                }
                (last, failures) = (now.status, 0);
            }
            Err(error)
                if failures == FAILURES_WAITED_OUT
                    || error.needs_token()
                    || error.kind == crate::error::ErrorKind::Failed =>
            {
                return Err(error);
            }
            Err(_) => failures += 1,
        }
        tokio::time::sleep(pause(began) * (1 + failures as u32)).await;
    }
}
