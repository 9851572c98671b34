//! Moves a thread past one wait, and past no other.
//!
//! One attempt checks that the thread still waits, claims the step, checks again, and only then
//! sends the write.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    Server,
    claim::Claimant,
    queue::thread_has_gone,
    waiting::Snapshot,
    wire::{Run, RunStatus, ThreadStatus, thread_label},
};
use crate::{
    clients::{Attempt, ReadBack, endpoint},
    error::{Error, ErrorKind, Result},
    json,
    model::{case::RunOutcome, write::StoredWrite},
    net::{Body, Progress},
    text,
};

/// How long an answer waits for the run that answers a parallel question of the same thread.
const LONGEST_WAIT_FOR_SIBLING: Duration = Duration::from_secs(30);
const FIRST_POLL_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_POLL_PAUSE: Duration = Duration::from_secs(5);
const POLL_PAUSE_GROWTH: f32 = 1.3;
const RUN_ERROR_WIDTH: usize = 300;
const POLL_FAILURES_TOLERATED: usize = 5;
const RUNS_IN_A_PAGE: usize = 100;
const MOST_RUNS_SEARCHED: usize = 2000;
/// A shorter value of a run's context would be found inside ordinary words of an error message.
const SHORTEST_SECRET: usize = 8;

/// What a stored write remembers of the wait that it answers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub thread_id: String,
    pub version: String,
    pub checkpoint_id: String,
    /// The thread's newest run when the write was made. The write's own run can only come after it.
    pub earlier_run_id: String,
    pub is_dismissal: bool,
    pub overruled_claim: Option<String>,
}

/// Makes this process's writes to one thread take turns, so that a batch does not compete with
/// itself for a claim.
#[derive(Default)]
pub struct ThreadTurns(Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl ThreadTurns {
    async fn take(&self, thread_id: &str) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            turns.retain(|_, turn| Arc::strong_count(turn) > 1);
            turns.entry(thread_id.to_owned()).or_default().clone()
        };

        turn.lock_owned().await
    }
}

impl Server {
    pub(super) async fn pass_step(
        &self,
        step: &Step,
        write: &StoredWrite,
        key: &str,
        progress: Progress<'_>,
    ) -> Attempt {
        let _turn = self.turns.take(&step.thread_id).await;

        let snapshot = match self.snapshot_when_free(step, progress).await {
            Ok(snapshot) => snapshot,
            Err(error) => return Attempt::from_failed_check(error),
        };
        if !self.options.claim {
            return self.post_step(step, &snapshot, write, key, progress).await;
        }

        let claimant = Claimant {
            key,
            actor: &write.actor,
            overruled: step.overruled_claim.as_deref(),
        };
        let claim = match self.claim(&snapshot, &claimant).await {
            Ok(claim) => claim,
            Err(error) => return Attempt::from_failed_check(error),
        };

        // Another console may have passed the step, and deleted its claim, since the first check.
        let attempt = match self.require_unchanged(&snapshot).await {
            Ok(()) => self.post_step(step, &snapshot, write, key, progress).await,
            Err(error) => Attempt::from_failed_check(error),
        };

        match attempt {
            Attempt::Done(_) => self.release_passed(claim).await,
            // The write may still arrive, so the claim must keep others from answering meanwhile.
            Attempt::MayHaveLanded(_) => {}
            _ => self.release_unused(claim).await,
        }
        attempt
    }

    /// Reads the thread once it has no active run. Fails if the thread no longer waits for this
    /// step.
    async fn snapshot_when_free(&self, step: &Step, progress: Progress<'_>) -> Result<Snapshot> {
        let deadline = Instant::now() + LONGEST_WAIT_FOR_SIBLING;
        let mut is_wait_reported = false;

        loop {
            let snapshot = self
                .snapshot(&step.thread_id)
                .await
                .map_err(thread_has_gone)?;
            if snapshot.wait_with_version(&step.version).is_none() {
                return Err(no_longer_waiting());
            }
            if snapshot.active_run().is_none() {
                return Ok(snapshot);
            }

            // The step still waits, so the active run is answering a parallel question.
            if Instant::now() > deadline {
                let error = Error::failed(
                    "the thread is still busy with the answer to another of its questions",
                );
                return Err(error.with_hint("Send this one when that run has ended"));
            }
            if !is_wait_reported {
                progress(
                    "Waiting for the run that answers another question of this thread…".to_owned(),
                );
                is_wait_reported = true;
            }
            sleep(FIRST_POLL_PAUSE * 2).await;
        }
    }

    /// An answer adds a run, and a dismissal adds a checkpoint.
    async fn require_unchanged(&self, before: &Snapshot) -> Result<()> {
        let thread_id = &before.thread.thread_id;
        let (run, state) = tokio::try_join!(self.newest_run(thread_id), self.state(thread_id))?;

        let is_same_run = run.as_ref().map_or("", |run| &run.run_id) == before.newest_run_id();
        if is_same_run && state.checkpoint_id() == before.state.checkpoint_id() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Conflict,
            "someone else has just moved the thread on",
        ))
    }

    async fn post_step(
        &self,
        step: &Step,
        snapshot: &Snapshot,
        write: &StoredWrite,
        key: &str,
        progress: Progress<'_>,
    ) -> Attempt {
        let mut call = match endpoint::call_for(write, &self.http) {
            Ok(call) => call,
            Err(error) => return Attempt::NotSent(error),
        };

        if !step.is_dismissal {
            let mut request = write.json_body();
            request["metadata"]["key"] = key.into();
            if let Some(run) = &snapshot.newest_run {
                carry_over(run, &mut request);
                call.secrets
                    .extend(possible_secrets(&run.kwargs["context"]));
            }
            call.body = Some(Body::json(&request));
        }

        let reply =
            endpoint::wait_for_reply(&call, self.http.open(&call), &self.http, progress).await;
        match Attempt::from_reply(reply) {
            Attempt::Done(_) if step.is_dismissal => Attempt::Done(Value::Null),
            // The reply repeats the run's context, so only the ids are passed on.
            Attempt::Done(run) => Attempt::Done(started_run(step, run["run_id"].as_str())),
            // The thread was busy, and nothing was written.
            Attempt::Refused(error) if error.status() == Some(409) => Attempt::Conflict(error),
            other => other,
        }
    }

    pub(super) async fn read_back_step(&self, step: &Step, key: &str) -> Result<ReadBack> {
        // The thread is read first. If the write lands in between, the search for its run still
        // finds it.
        let snapshot = self
            .snapshot(&step.thread_id)
            .await
            .map_err(thread_has_gone)?;

        let landed = if step.is_dismissal {
            shows_dismissal(&snapshot, step).then_some(Value::Null)
        } else {
            self.find_run(step, key)
                .await?
                .map(|run| started_run(step, Some(&run.run_id)))
        };

        if let Some(reply) = landed {
            self.delete_claims_with("key", key).await;
            return Ok(ReadBack::Landed(reply));
        }
        match snapshot.wait_with_version(&step.version) {
            Some(_) => Ok(ReadBack::Untouched),
            None => Ok(ReadBack::Inconclusive),
        }
    }

    async fn find_run(&self, step: &Step, key: &str) -> Result<Option<Run>> {
        for offset in (0..MOST_RUNS_SEARCHED).step_by(RUNS_IN_A_PAGE) {
            let runs = self.runs(&step.thread_id, RUNS_IN_A_PAGE, offset).await?;
            let is_last_page = runs.len() < RUNS_IN_A_PAGE
                || runs.iter().any(|run| run.run_id == step.earlier_run_id);

            if let Some(run) = runs.into_iter().find(|run| run.has_key(key)) {
                return Ok(Some(run));
            }
            if is_last_page {
                return Ok(None);
            }
        }
        Err(Error::failed(format!(
            "the thread has had over {MOST_RUNS_SEARCHED} runs since this write"
        )))
    }

    /// The server only queues a run. This waits until the run has ended, and says how.
    pub(super) async fn follow_run(&self, started: &Value) -> Option<RunOutcome> {
        let thread_id = started["thread_id"].as_str()?;
        let label = thread_label(thread_id);

        let outcome = match self
            .wait_for_run(thread_id, started["run_id"].as_str())
            .await
        {
            Ok((status, snapshot)) => outcome_of_run(status, &snapshot, label),
            Err(error) => {
                let message = format!(
                    "the run on thread {label} could not be followed: {}",
                    error.message
                );
                RunOutcome::Failed(Error::failed(message))
            }
        };
        Some(outcome)
    }

    /// With no `run_id`, because the reply was cut, the thread's newest run is followed.
    async fn wait_for_run(
        &self,
        thread_id: &str,
        run_id: Option<&str>,
    ) -> Result<(RunStatus, Snapshot)> {
        let mut pause = FIRST_POLL_PAUSE;
        let mut failures = 0;

        loop {
            sleep(pause).await;
            pause = pause.mul_f32(POLL_PAUSE_GROWTH).min(LONGEST_POLL_PAUSE);

            let run = match run_id {
                Some(run_id) => self.run(thread_id, run_id).await.map(Some),
                None => self.newest_run(thread_id).await,
            };
            match run {
                Ok(Some(run)) if run.is_active() => failures = 0,
                Ok(Some(run)) => return Ok((run.status, self.snapshot(thread_id).await?)),
                Ok(None) => return Err(Error::failed("the server does not list it")),
                Err(error) if failures == POLL_FAILURES_TOLERATED || error.needs_token() => {
                    return Err(error);
                }
                Err(_) => failures += 1,
            }
        }
    }
}

/// Says how a run has ended. `label` stands for its thread.
fn outcome_of_run(status: RunStatus, snapshot: &Snapshot, label: &str) -> RunOutcome {
    match status {
        RunStatus::Success if snapshot.thread.status == ThreadStatus::Interrupted => {
            RunOutcome::Succeeded(format!("Thread {label} ran, and is waiting again."))
        }
        RunStatus::Success => {
            RunOutcome::Succeeded(format!("The run on thread {label} has finished."))
        }
        RunStatus::Cancelled => {
            let message = format!("the run on thread {label} was then cancelled");
            RunOutcome::Failed(Error::failed(message))
        }
        _ => {
            let cause = snapshot.error_text();
            let cause = text::clip(&cause, RUN_ERROR_WIDTH);
            let error = Error::failed(format!("the run on thread {label} then failed: {cause}"));

            RunOutcome::Failed(error.with_hint("The thread is in the queue again, as a failure"))
        }
    }
}

/// A run inherits nothing from the run that it resumes, so these are copied. The context may hold
/// secrets. That is why it is added here, at each attempt, and is not part of the stored body.
fn carry_over(earlier: &Run, request: &mut Value) {
    for name in ["context", "interrupt_before", "interrupt_after"] {
        // The server refuses a null.
        if !earlier.kwargs[name].is_null() {
            request[name] = earlier.kwargs[name].clone();
        }
    }

    let recursion_limit = &earlier.kwargs["config"]["recursion_limit"];
    if recursion_limit.is_u64() {
        request["config"] = json!({"recursion_limit": recursion_limit});
    }
}

/// The texts in a context, which must not be stored if the server quotes them in a refusal.
pub fn possible_secrets(context: &Value) -> Vec<String> {
    let texts = json::leaves(context)
        .into_iter()
        .filter_map(|(_, value)| value.as_str());

    texts
        .filter(|text| text.len() >= SHORTEST_SECRET)
        .map(str::to_owned)
        .collect()
}

/// A dismissal carries no key. It shows as an update that directly follows the checkpoint, and
/// leaves nothing to run.
fn shows_dismissal(snapshot: &Snapshot, step: &Step) -> bool {
    let state = &snapshot.state;
    let parent_id = state.parent_checkpoint["checkpoint_id"]
        .as_str()
        .unwrap_or_default();

    state.metadata["source"] == "update" && state.next.is_empty() && parent_id == step.checkpoint_id
}

fn started_run(step: &Step, run_id: Option<&str>) -> Value {
    json!({"thread_id": step.thread_id, "run_id": run_id})
}

pub fn no_longer_waiting() -> Error {
    Error::new(
        ErrorKind::Conflict,
        "the thread no longer waits for this; someone has answered it, or it has moved on",
    )
}
