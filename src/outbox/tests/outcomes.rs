//! The outcome that follows from each kind of answer, or from the lack of one.

use std::{iter, net::TcpListener};

use super::*;
use crate::{store::drafts::StoredDrafts, workflows::TargetState};

const EXIT_FAILURE: u8 = 1;
const EXIT_CONFLICT: u8 = 3;
const EXIT_TOKEN_REFUSED: u8 = 4;
const EXIT_UNKNOWN_OUTCOME: u8 = 5;

fn exit_code(outcome: &Outcome) -> u8 {
    outcome.result().unwrap_err().exit_code()
}

/// The version of the case at the agent. It starts at 1, and each write that lands adds 1.
fn case_version(env: &TestEnv) -> Value {
    env.mail_agent().lock().case(CASE).ok().unwrap().json["version"].clone()
}

/// A reply with this status and a body that need not be JSON.
fn raw_reply(status: u16, body_chunks: Vec<Vec<u8>>) -> Fault {
    let headers = Vec::new();
    let stays_open = false;

    Fault::Reply(status, headers, body_chunks, stays_open)
}

/// The address of a local port that was free a moment ago.
fn url_of_closed_port() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();

    format!("http://{}", listener.local_addr().unwrap())
}

#[tokio::test]
async fn a_write_that_never_connected_is_not_sent_and_keeps_its_draft_until_it_is_done() {
    let env = TestEnv::new().await;
    let offline_console = env.services_at(&url_of_closed_port(), "");
    let store = &offline_console.outbox.store;
    let drafts = StoredDrafts::from([((draft_key(), "reason".into()), REASON.into())]);
    store
        .save_drafts(drafts.clone(), StoredDrafts::new())
        .await
        .unwrap();

    let outcome = resolve_case(&offline_console).await;
    assert!(matches!(outcome, Outcome::NotSent(_)));
    assert_eq!(exit_code(&outcome), EXIT_FAILURE);
    assert_eq!(store.drafts().await.unwrap(), drafts);

    assert_done(&resolve_case(&new_console(&env)).await);
    assert!(store.drafts().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_refused_first_attempt_is_final_and_sets_the_exit_code() {
    let refusals = [
        (422, "VALIDATION_ERROR", EXIT_FAILURE),
        (409, "INVALID_STATE", EXIT_FAILURE),
        (409, "VERSION_CONFLICT", EXIT_CONFLICT),
        (412, "", EXIT_CONFLICT),
        (401, "UNAUTHORIZED", EXIT_TOKEN_REFUSED),
        (403, "FORBIDDEN", EXIT_TOKEN_REFUSED),
        (502, "AGENT_AUTHENTICATION_FAILED", EXIT_TOKEN_REFUSED),
    ];
    let env = TestEnv::new().await;
    let console = new_console(&env);

    for (index, (status, code, expected_exit_code)) in refusals.into_iter().enumerate() {
        env.mail.fail_writes([Fault::problem(status, code)]);

        let outcome = resolve_case(&console).await;

        assert_eq!(exit_code(&outcome), expected_exit_code, "{status} {code}");
        assert_eq!(request_count(&env), index + 1);
    }

    assert_eq!(
        entry_states(&console).await,
        vec!["refused"; refusals.len()]
    );
}

#[tokio::test]
async fn the_attempt_after_a_429_still_counts_as_the_first() {
    let env = TestEnv::new().await;
    env.mail.fail_writes([Fault::problem(429, "SLOW_DOWN")]);
    env.mail_agent().lock().let_colleague_edit(Some(CASE));

    let outcome = resolve_case(&new_console(&env)).await;

    assert!(matches!(outcome, Outcome::Conflict(_)));
    assert_identical_requests(&env, 2);
}

#[tokio::test]
async fn a_lost_reply_is_retried_with_the_same_key_and_bytes_and_lands_once() {
    let env = TestEnv::new().await;
    env.mail
        .fail_writes([Fault::LoseReply, Fault::problem(503, "BUSY")]);

    let outcome = resolve_case(&new_console(&env)).await;

    assert_done(&outcome);
    assert_identical_requests(&env, 3);
    assert_eq!(case_version(&env), 2);
}

#[tokio::test]
async fn the_outcome_is_unknown_after_three_failed_retries() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    env.mail
        .fail_writes(iter::repeat_with(|| Fault::problem(502, "BAD_GATEWAY")));

    let outcome = resolve_case(&console).await;

    assert_eq!(exit_code(&outcome), EXIT_UNKNOWN_OUTCOME);
    assert_identical_requests(&env, 4);
    assert_eq!(entry_states(&console).await, ["unknown"]);
}

#[tokio::test]
async fn a_refused_retry_stays_unknown_and_shows_the_current_state_of_the_case() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    env.mail
        .fail_writes([Fault::LoseReply, Fault::problem(409, "VERSION_CONFLICT")]);

    let result = act_on_case(&console, ChosenAction::Resolve).await;

    assert_fails(result.outcome.result(), "the first attempt may have landed");
    assert_eq!(entry_states(&console).await, ["unknown"]);

    let Some(Ok(TargetState::Case(case))) = result.target_state else {
        panic!("the case was not read");
    };
    assert_eq!(case.status.as_deref(), Some("resolved"));
}

#[tokio::test]
async fn the_case_is_read_after_a_success_with_an_empty_reply() {
    let env = TestEnv::new().await;
    env.mail.fail_writes([raw_reply(202, Vec::new())]);

    let result = act_on_case(&new_console(&env), ChosenAction::Resolve).await;

    assert_eq!(result.outcome, Outcome::Done(Value::Null));
    assert!(matches!(
        result.target_state,
        Some(Ok(TargetState::Case(_)))
    ));
}

#[tokio::test]
async fn a_sign_in_page_with_status_200_is_retried() {
    let env = TestEnv::new().await;
    let sign_in_page = b"\n<html>Sign in".to_vec();
    env.mail.fail_writes([raw_reply(200, vec![sign_in_page])]);

    let outcome = resolve_case(&new_console(&env)).await;

    assert_done(&outcome);
    assert_identical_requests(&env, 2);
    assert_eq!(case_version(&env), 2);
}

#[tokio::test]
async fn a_secret_or_a_token_that_a_refusal_quotes_is_masked() {
    let env = TestEnv::new().await;
    let detail = format!("{PASSWORD} is weak, {}", env.mail_agent().token);
    env.mail
        .fail_writes([Fault::json(422, &json!({"detail": detail}))]);

    let outcome = change_password(&new_console(&env)).await;

    assert_fails(outcome.result(), "[secret] is weak, [secret]");
}

#[tokio::test]
async fn a_redirect_is_no_proof_that_a_write_was_refused() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    let redirects = [301, 302, 307, 308].map(|status| raw_reply(status, Vec::new()));
    env.mail.fail_writes(redirects);

    let outcome = resolve_case(&console).await;

    assert_eq!(exit_code(&outcome), EXIT_UNKNOWN_OUTCOME);
    assert_identical_requests(&env, 4);
}
