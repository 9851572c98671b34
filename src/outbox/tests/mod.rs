//! A test for each rule in `docs/writes.md` that the outbox enforces, and the helpers they share.
//!
//! The rules that the write prompt enforces are tested in `app::tests`.

mod outcomes;
mod repeating;
mod retrying;
mod storing;

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{OutboxRow, Outcome};
use crate::{
    error::Result,
    model::{
        case::{CaseWrite, ChosenAction},
        draft::DraftKey,
        ids::AgentId,
        write::{ExtraFields, StoredWrite, WriteTarget},
    },
    net::Body,
    testing::{
        TestEnv,
        fault_proxy::{Fault, wait_for},
    },
    workflows::{Services, WriteResult, triage},
};

const CASE: &str = "M-1041";
const REASON: &str = "Проверено";
const PASSWORD: &str = "hunter-Zq9";

/// The id that the outbox gives to a test's first write.
const FIRST_WRITE: i64 = 1;
const SECOND_WRITE: i64 = 2;

/// Starts a console with the default config. All consoles of one test share a state folder.
fn new_console(env: &TestEnv) -> Services {
    env.services("")
}

fn ignore_progress(_line: String) {}

fn draft_key() -> DraftKey {
    DraftKey::from_stored("draft".to_owned())
}

async fn act_on_case(console: &Services, action: ChosenAction) -> WriteResult {
    let write = CaseWrite {
        instance_id: "mail-01".into(),
        case_id: CASE.into(),
        version: 1.into(),
        action,
        actor: "me".into(),
        reason: REASON.into(),
        draft: Some(draft_key()),
        overruled_claim: None,
        fields_shape: None,
        extra_fields: ExtraFields::new(),
    };
    let agent = &*console.agents[AgentId::FIRST];

    triage::send(&console.outbox, agent, write, &ignore_progress).await
}

async fn resolve_case(console: &Services) -> Outcome {
    act_on_case(console, ChosenAction::Resolve).await.outcome
}

async fn replace_document(console: &Services, contents: &str) -> Outcome {
    let replace = ChosenAction::Replace {
        name: "scan.pdf".into(),
        bytes: contents.to_owned().into(),
    };

    act_on_case(console, replace).await.outcome
}

async fn change_settings(console: &Services, values: Value, secrets: Vec<String>) -> Outcome {
    let body = json!({"expected_version": 1, "actor": "me", "reason": "why", "values": values});
    let write = StoredWrite {
        identity: "mail-01".into(),
        target: WriteTarget::Settings,
        action: "change".into(),
        method: "PATCH".into(),
        path: "/settings".into(),
        body: Some(Body::json(&body)),
        holds_secret: !secrets.is_empty(),
        secrets,
        expected_version: Some(1.into()),
        actor: "me".into(),
        reason: "why".into(),
        ..StoredWrite::default()
    };
    let agent = &*console.agents[AgentId::FIRST];

    console.outbox.send(agent, write, &ignore_progress).await
}

async fn change_password(console: &Services) -> Outcome {
    let values = json!({"imap": {"password": PASSWORD}});

    change_settings(console, values, vec![PASSWORD.to_owned()]).await
}

async fn retry(console: &Services, id: i64) -> Result<Outcome> {
    let endpoints = console.endpoints();

    console.outbox.retry(&endpoints, id, &ignore_progress).await
}

async fn wait_for_write_request(env: &TestEnv) {
    wait_for(|| "the write".into(), || env.mail.writes().pop()).await;
}

/// Drops a write while it waits for its reply, which leaves its entry as a killed process would.
async fn crash_during<T>(env: &TestEnv, write: impl Future<Output = T>) {
    env.mail.fail_writes([Fault::Hang]);

    tokio::select! {
        _ = write => panic!("the write ended"),
        () = wait_for_write_request(env) => {}
    }
}

/// A test environment in which a console has crashed while it was resolving the case.
async fn env_with_unknown_write() -> TestEnv {
    let env = TestEnv::new().await;
    crash_during(&env, resolve_case(&new_console(&env))).await;

    env
}

/// The state of every entry in the outbox, oldest first.
async fn entry_states(console: &Services) -> Vec<&'static str> {
    let rows = console.outbox.list(u32::MAX).await.unwrap();

    rows.iter().map(OutboxRow::state).collect()
}

/// How many write requests were sent to the agent, retries included.
fn request_count(env: &TestEnv) -> usize {
    env.mail.writes().len()
}

/// Asserts that there were `count` write requests, all with the same key, path and body.
#[track_caller]
fn assert_identical_requests(env: &TestEnv, count: usize) {
    let requests = env.mail.writes();
    let distinct: HashSet<_> = requests
        .iter()
        .map(|request| (request.idempotency_key(), &request.path, &request.body))
        .collect();

    assert_eq!(requests.len(), count);
    assert_eq!(distinct.len(), 1);
}

#[track_caller]
fn assert_done(outcome: &Outcome) {
    assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?}");
}

/// Asserts that the write was not sent, with an error whose message holds `words`.
#[track_caller]
fn assert_not_sent(outcome: &Outcome, words: &str) {
    let Outcome::NotSent(error) = outcome else {
        panic!("expected NotSent, got {outcome:?}");
    };

    assert!(error.message.contains(words), "{error}");
}

/// Asserts that `result` is an error whose message holds `words`.
#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err();

    assert!(error.message.contains(words), "{error}");
}
