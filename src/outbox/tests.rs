//! One test for each rule in `docs/writes.md` that the outbox keeps. Those that the prompt keeps are in `app::tests`.

use std::{collections::HashSet, fs, iter, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::*;
use crate::{
    model::{
        case::{CaseWrite, ChosenAction},
        draft::DraftKey,
        ids::AgentId,
    },
    net::Body,
    store::drafts::StoredDrafts,
    testing::{
        TestEnv,
        fault_proxy::{Fault, until},
    },
    workflows::{Services, TargetState, WriteResult, triage},
};

const CASE: &str = "M-1041";

fn draft_key() -> DraftKey {
    DraftKey::from_stored("draft".to_owned())
}

async fn act(services: &Services, action: ChosenAction) -> WriteResult {
    let order = CaseWrite {
        instance_id: "mail-01".into(),
        case_id: CASE.into(),
        version: 1.into(),
        action,
        actor: "me".into(),
        reason: "Проверено".into(),
        draft: Some(draft_key()),
        overruled_claim: None,
    };
    triage::apply(
        &services.outbox,
        &*services.agents[AgentId::FIRST],
        order,
        &drop,
    )
    .await
}

async fn resolve(services: &Services) -> Outcome {
    act(services, ChosenAction::Resolve).await.outcome
}

async fn change_settings(services: &Services, values: Value, secret: Option<&str>) -> Outcome {
    let write = StoredWrite {
        identity: "mail-01".into(),
        target: WriteTarget::Settings,
        action: "change".into(),
        method: "PATCH".into(),
        path: "/settings".into(),
        body: Some(Body::json(
            &json!({"expected_version": 1, "actor": "me", "reason": "why", "values": values}),
        )),
        holds_secret: secret.is_some(),
        secrets: secret.into_iter().map(str::to_owned).collect(),
        expected_version: Some(1.into()),
        actor: "me".into(),
        reason: "why".into(),
        ..StoredWrite::default()
    };
    services
        .outbox
        .send(&*services.agents[AgentId::FIRST], write, &drop)
        .await
}

/// Leaves entry 1 as a process leaves it that is killed while it waits for the reply.
async fn die_during<T>(rig: &TestEnv, write: impl Future<Output = T>) {
    rig.mail.fail_writes([Fault::Hang]);
    tokio::select! {
        _ = write => panic!("the write ended"),
        () = until(|| "the write".into(), || rig.mail.writes().pop().map(drop)) => {}
    }
}

async fn retry(services: &Services) -> Result<Outcome> {
    services.outbox.retry(&services.endpoints(), 1, &drop).await
}

async fn states(services: &Services) -> Vec<&'static str> {
    services
        .outbox
        .list(100)
        .await
        .unwrap()
        .iter()
        .map(OutboxRow::state)
        .collect()
}

fn version(rig: &TestEnv) -> Value {
    rig.agent().lock().case(CASE).ok().unwrap().json["version"].clone()
}

fn distinct_requests(rig: &TestEnv) -> usize {
    rig.mail
        .writes()
        .iter()
        .map(|seen| (seen.key().to_owned(), seen.path.clone(), seen.body.clone()))
        .collect::<HashSet<_>>()
        .len()
}

#[tokio::test]
async fn a_success_is_kept_as_history_in_private_files_with_no_token() {
    let rig = TestEnv::new().await;
    let services = rig.services("");
    assert!(matches!(resolve(&services).await, Outcome::Done(_)));
    assert_eq!(
        rig.mail.writes()[0].json(),
        json!({"expected_version": 1, "actor": "me", "reason": "Проверено"})
    );
    assert_eq!(states(&services).await, ["done"]);
    assert!(services.outbox.list(0).await.unwrap().is_empty());
    assert!(!rig.has_stored(&rig.agent().token));
    let mode = |name| {
        fs::metadata(rig.folder.path().join(name))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!(
        ["state", "state/locks", "state/state.sqlite3"].map(mode),
        [0o700, 0o700, 0o600]
    );
}

#[tokio::test]
async fn the_key_and_the_bytes_are_on_disk_before_the_request_leaves() {
    let rig = TestEnv::new().await;
    die_during(&rig, resolve(&rig.services(""))).await;
    let (stored, sent) = (
        rig.services("").outbox.find(1).await.unwrap(),
        rig.mail.writes().remove(0),
    );
    assert_eq!(
        (stored.state(), stored.entry.key.as_str()),
        ("unknown", sent.key())
    );
    assert_eq!(stored.entry.write.body.unwrap().bytes, sent.body);
}

#[tokio::test]
async fn nothing_is_sent_if_it_cannot_be_stored() {
    let rig = TestEnv::new().await;
    fs::create_dir_all(rig.folder.path().join("state/state.sqlite3")).unwrap();
    assert!(
        matches!(resolve(&rig.services("")).await, Outcome::NotSent(error) if error.message.contains("state.sqlite3"))
    );
    assert!(rig.mail.writes().is_empty());
}

#[tokio::test]
async fn a_file_is_kept_as_encoded_until_its_write_is_settled() {
    let rig = TestEnv::new().await;
    let document = ChosenAction::Replace {
        name: "скан.pdf".into(),
        bytes: "the scan's own bytes".into(),
    };
    die_during(&rig, act(&rig.services(""), document)).await;
    assert!(rig.has_stored("the scan's own bytes"));
    assert!(matches!(
        retry(&rig.services("")).await,
        Ok(Outcome::Done(_))
    ));
    assert_eq!((rig.mail.writes().len(), distinct_requests(&rig)), (2, 1));
    assert!(!rig.has_stored("the scan's own bytes"));
}

#[tokio::test]
async fn an_entry_goes_to_no_other_address_even_under_the_same_name() {
    let rig = TestEnv::new().await;
    die_during(&rig, resolve(&rig.services(""))).await;
    assert!(
        retry(&rig.services_at(&rig.billing.url, ""))
            .await
            .unwrap_err()
            .message
            .contains("no connection has that address")
    );
    assert!(rig.billing.log().is_empty());
}

#[tokio::test]
async fn an_entry_goes_to_no_other_instance_at_its_address() {
    let rig = TestEnv::new().await;
    die_during(&rig, resolve(&rig.services(""))).await;
    rig.agent().lock().manifest["agent"]["instance_id"] = "mail-02".into();
    assert!(
        matches!(retry(&rig.services("")).await, Ok(Outcome::Unknown { error, .. }) if error.message.contains("mail-02"))
    );
    assert!(
        matches!(resolve(&rig.services("")).await, Outcome::NotSent(error) if error.message.contains("mail-02"))
    );
    assert_eq!(rig.mail.writes().len(), 1);
}

#[tokio::test]
async fn another_console_sees_a_write_being_sent_and_leaves_it_alone() {
    let rig = TestEnv::new().await;
    let (first, second) = (rig.services(""), rig.services(""));
    rig.mail.fail_writes([Fault::Hang]);
    let look = async {
        until(|| "the write".into(), || rig.mail.writes().pop()).await;
        assert_eq!(states(&second).await, ["being sent"]);
        assert!(
            retry(&second)
                .await
                .unwrap_err()
                .message
                .contains("being sent")
        );
        assert!(
            second
                .outbox
                .discard(1)
                .await
                .unwrap_err()
                .message
                .contains("being sent")
        );
    };
    tokio::select! {
        outcome = resolve(&first) => panic!("{outcome:?}"),
        () = look => {}
    }
    assert_eq!(
        (states(&second).await, rig.mail.writes().len()),
        (vec!["unknown"], 1)
    );
}

#[tokio::test]
async fn a_write_that_never_connected_is_not_sent_and_keeps_its_draft() {
    let rig = TestEnv::new().await;
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let services = rig.services_at(&format!("http://{closed}"), "");
    let drafts = StoredDrafts::from([((draft_key(), "reason".into()), "Проверено".into())]);
    services
        .outbox
        .store
        .save_drafts(drafts.clone(), StoredDrafts::new())
        .await
        .unwrap();
    let outcome = resolve(&services).await;
    assert!(matches!(outcome, Outcome::NotSent(_)));
    assert_eq!(outcome.result().unwrap_err().exit_code(), 1);
    assert_eq!(services.outbox.store.drafts().await.unwrap(), drafts);
    assert!(matches!(resolve(&rig.services("")).await, Outcome::Done(_)));
    assert!(services.outbox.store.drafts().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_first_refusal_is_final_and_earns_its_exit_code() {
    let refusals = [
        (422, "VALIDATION_ERROR", 1),
        (409, "INVALID_STATE", 1),
        (307, "", 1),
        (409, "VERSION_CONFLICT", 3),
        (412, "", 3),
        (401, "UNAUTHORIZED", 4),
        (403, "FORBIDDEN", 4),
        (502, "AGENT_AUTHENTICATION_FAILED", 4),
    ];
    let rig = TestEnv::new().await;
    let services = rig.services("");
    for (sent, (status, code, exit_code)) in (1..).zip(refusals) {
        rig.mail.fail_writes([Fault::problem(status, code)]);
        assert_eq!(
            resolve(&services).await.result().unwrap_err().exit_code(),
            exit_code,
            "{status} {code}"
        );
        assert_eq!(rig.mail.writes().len(), sent);
    }
    assert_eq!(states(&services).await, ["refused"; 8]);
}

#[tokio::test]
async fn a_429_is_waited_out_and_what_follows_still_counts_as_a_first_attempt() {
    let rig = TestEnv::new().await;
    rig.mail.fail_writes([Fault::problem(429, "SLOW_DOWN")]);
    rig.agent().lock().let_colleague_edit(Some(CASE));
    assert!(matches!(
        resolve(&rig.services("")).await,
        Outcome::Conflict(_)
    ));
    assert_eq!((rig.mail.writes().len(), distinct_requests(&rig)), (2, 1));
}

#[tokio::test]
async fn a_lost_reply_is_retried_with_the_same_key_and_bytes_and_lands_once() {
    let rig = TestEnv::new().await;
    rig.mail
        .fail_writes([Fault::LoseReply, Fault::problem(503, "BUSY")]);
    assert!(matches!(resolve(&rig.services("")).await, Outcome::Done(_)));
    assert_eq!(
        (
            rig.mail.writes().len(),
            distinct_requests(&rig),
            version(&rig)
        ),
        (3, 1, 2.into())
    );
}

#[tokio::test]
async fn failures_end_in_an_unknown_outcome_after_a_few_tries() {
    let rig = TestEnv::new().await;
    let services = rig.services("");
    rig.mail
        .fail_writes(iter::repeat_with(|| Fault::problem(502, "BAD_GATEWAY")));
    assert_eq!(
        resolve(&services).await.result().unwrap_err().exit_code(),
        5
    );
    assert_eq!(
        (
            rig.mail.writes().len(),
            distinct_requests(&rig),
            states(&services).await
        ),
        (4, 1, vec!["unknown"])
    );
}

#[tokio::test]
async fn a_refused_retry_stays_unknown_and_shows_the_present_state() {
    let rig = TestEnv::new().await;
    let services = rig.services("");
    rig.mail
        .fail_writes([Fault::LoseReply, Fault::problem(409, "VERSION_CONFLICT")]);
    let report = act(&services, ChosenAction::Resolve).await;
    assert!(
        report
            .outcome
            .result()
            .unwrap_err()
            .message
            .contains("the first attempt may have landed")
    );
    assert!(
        matches!(report.target_state, Some(Ok(TargetState::Case(case))) if case.status.as_deref() == Some("resolved"))
    );
    assert_eq!(states(&services).await, ["unknown"]);
}

#[tokio::test]
async fn an_empty_success_is_followed_by_a_reading_of_the_case() {
    let rig = TestEnv::new().await;
    rig.mail
        .fail_writes([Fault::Reply(202, Vec::new(), Vec::new(), false)]);
    let report = act(&rig.services(""), ChosenAction::Resolve).await;
    assert!(matches!(
        report,
        WriteResult {
            outcome: Outcome::Done(Value::Null),
            target_state: Some(Ok(TargetState::Case(_)))
        }
    ));
}

#[tokio::test]
async fn a_sign_in_page_is_no_success() {
    let rig = TestEnv::new().await;
    rig.mail.fail_writes([Fault::Reply(
        200,
        Vec::new(),
        vec![b"\n<html>Sign in".to_vec()],
        false,
    )]);
    assert!(matches!(resolve(&rig.services("")).await, Outcome::Done(_)));
    assert_eq!(
        (
            rig.mail.writes().len(),
            distinct_requests(&rig),
            version(&rig)
        ),
        (2, 1, 2.into())
    );
}

#[tokio::test]
async fn a_discarded_or_done_write_is_never_sent_again() {
    let rig = TestEnv::new().await;
    let services = rig.services("");
    die_during(&rig, resolve(&services)).await;
    services.outbox.discard(1).await.unwrap();
    assert!(
        retry(&services)
            .await
            .unwrap_err()
            .message
            .contains("discarded")
    );
    resolve(&services).await;
    assert!(
        services
            .outbox
            .retry(&services.endpoints(), 2, &drop)
            .await
            .unwrap_err()
            .message
            .contains("done")
    );
    assert_eq!(rig.mail.writes().len(), 2);
}

#[tokio::test]
async fn read_only_blocks_a_write_and_a_retry() {
    let rig = TestEnv::new().await;
    die_during(&rig, resolve(&rig.services(""))).await;
    let services = rig.services("read_only = true");
    assert!(
        resolve(&services)
            .await
            .result()
            .unwrap_err()
            .message
            .contains("read-only")
    );
    assert!(
        retry(&services)
            .await
            .unwrap_err()
            .message
            .contains("read-only")
    );
    assert_eq!(rig.mail.writes().len(), 1);
}

#[tokio::test]
async fn settings_are_read_back_before_a_retry() {
    let rig = TestEnv::new().await;
    rig.mail.fail_writes([Fault::LoseReply]);
    assert_eq!(
        change_settings(&rig.services(""), json!({"poll_interval": 90}), None).await,
        Outcome::Done(Value::Null)
    );
    assert_eq!(rig.mail.writes().len(), 1);
}

#[tokio::test]
async fn a_secret_is_never_stored_and_after_a_restart_is_read_back_and_not_sent() {
    let rig = TestEnv::new().await;
    die_during(
        &rig,
        change_settings(
            &rig.services(""),
            json!({"imap": {"password": "hunter-Zq9"}}),
            Some("hunter-Zq9"),
        ),
    )
    .await;
    assert!(!rig.has_stored("hunter-Zq9"));
    assert!(
        matches!(retry(&rig.services("")).await, Ok(Outcome::NotSent(error)) if error.to_string().contains("Type it again"))
    );
    assert_eq!(rig.mail.writes().len(), 1);
}

#[tokio::test]
async fn a_refusal_that_quotes_the_secret_or_the_token_brings_back_neither() {
    let rig = TestEnv::new().await;
    rig.mail.fail_writes([Fault::json(
        422,
        &json!({"detail": format!("hunter-Zq9 is weak, {}", rig.agent().token)}),
    )]);
    let outcome = change_settings(
        &rig.services(""),
        json!({"imap": {"password": "hunter-Zq9"}}),
        Some("hunter-Zq9"),
    )
    .await;
    assert!(
        outcome
            .result()
            .unwrap_err()
            .message
            .contains("[secret] is weak, [secret]")
    );
}

#[tokio::test]
async fn a_payload_expires_after_thirty_days_unless_its_outcome_is_unknown() {
    let rig = TestEnv::new().await;
    die_during(&rig, resolve(&rig.services(""))).await;
    resolve(&rig.services("")).await;
    let database =
        rusqlite::Connection::open(rig.folder.path().join("state/state.sqlite3")).unwrap();
    let mut kept = Vec::new();
    for days in [29, 2] {
        let age = "UPDATE outbox SET created_ms = created_ms - ?1, settled_ms = settled_ms - ?1";
        database
            .execute(age, [days * 24 * 3600 * 1000_i64])
            .unwrap();
        let outbox = rig.services("").outbox;
        kept.push(
            [outbox.find(1).await, outbox.find(2).await]
                .map(|listed| listed.unwrap().entry.write.body.is_some()),
        );
    }
    assert_eq!(kept, [[true, true], [true, false]]);
}

#[tokio::test]
async fn an_old_write_with_no_version_is_retried_only_by_its_id() {
    let rig = TestEnv::new().await;
    die_during(&rig, resolve(&rig.services(""))).await;
    let mut entry = rig.services("").outbox.find(1).await.unwrap().entry;
    let [soon, late] =
        [9, 11].map(|minutes| entry.created + jiff::SignedDuration::from_mins(minutes));
    assert!(is_safe_unasked(&entry, late));
    entry.write.expected_version = None;
    assert!(is_safe_unasked(&entry, soon) && !is_safe_unasked(&entry, late));
}
