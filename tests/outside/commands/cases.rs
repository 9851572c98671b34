//! The `cases` commands, and the `outbox` commands that follow up on their writes.

use std::fs;

use serde_json::json;

use crate::{
    exit_code::{CONFLICT, FAILURE, SUCCESS, UNAUTHORIZED, UNKNOWN_OUTCOME, USAGE_ERROR},
    fault_proxy::{Fault, wait_for},
    operator::Operator,
};

const RESOLVE: &str = "cases resolve M-1041 --expected-version 1 --reason ok";

/// Runs a command that must fail with this code and message, before it sends any write.
async fn expect_refusal(operator: &Operator, command: &str, code: i32, message: &str) {
    operator.expect(command, code, message).await;

    assert!(operator.mail.writes().is_empty(), "{command}");
}

#[tokio::test]
async fn a_note_is_kept_for_a_later_run_and_sent_nowhere() {
    let operator = Operator::new().await;

    operator.records("cases note M-1041 rescan").await;

    let printed = operator.records("cases note M-1041").await;
    assert_eq!(printed[0]["note"], "rescan");
    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_snoozed_case_is_still_listed() {
    let operator = Operator::new().await;

    operator.records("cases snooze M-1041 2h").await;

    let listed = operator.records("cases list").await;
    assert!(listed.iter().any(|case| case["id"] == "M-1041"));
    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_case_is_corrected_given_a_choice_and_a_document_and_resumed() {
    let operator = Operator::new().await;
    fs::write(operator.path("скан.txt"), "new document").unwrap();

    let actions = [
        "correct M-1041 seats=14 postcode=00999",
        "select M-1041 --kind program --candidate p-12",
        "replace M-1041 --file скан.txt",
        "resume M-1041",
    ];
    for (version, action) in (1..).zip(actions) {
        let command = format!("cases {action} --expected-version {version} --reason ok");
        let printed = operator.records(&command).await;
        assert_eq!(printed[0]["version"], version + 1, "{action}");
    }

    // Each corrected field keeps its type: a number stays a number, and a string a string.
    let correction = operator.mail.writes()[0].json();
    let typed_fields = json!({"seats": 14, "postcode": "00999"});
    assert_eq!(correction["fields"], typed_fields);

    let resumed = operator.records("cases list --status resumed").await;
    assert_eq!(resumed[0]["selected"], json!({"program": "p-12"}));

    let print_document = "cases source M-1041 -o -";
    operator
        .expect(print_document, SUCCESS, "new document")
        .await;

    // The agent started with 17 open cases.
    assert_eq!(operator.records("cases list").await.len(), 16);
    let outbox = operator.records("outbox list --all").await;
    assert_eq!(outbox.len(), actions.len());
}

#[tokio::test]
async fn the_cases_that_match_a_filter_are_counted_by_a_field() {
    let operator = Operator::new().await;

    let counts = operator
        .records("cases list --filter=-case=M-1041 --count-by status")
        .await;

    assert_eq!(counts, [json!({"value": "open", "count": 16})]);
}

#[tokio::test]
async fn a_field_that_no_case_has_is_pointed_out() {
    let operator = Operator::new().await;

    let misspelled = "cases list --filter titel:invoice";
    operator
        .expect(misspelled, SUCCESS, "Did you mean \"title\"?")
        .await;
}

#[tokio::test]
async fn a_source_document_is_not_saved_over_an_existing_file() {
    let operator = Operator::new().await;
    fs::write(operator.path("скан.txt"), "mine").unwrap();

    let save_document = "cases source M-1042 -o скан.txt";
    operator.expect(save_document, FAILURE, "exists").await;
}

#[tokio::test]
async fn read_only_mode_refuses_a_write() {
    let operator = Operator::new().await;

    let command = format!("--read-only {RESOLVE}");
    expect_refusal(&operator, &command, FAILURE, "read-only").await;
}

#[tokio::test]
async fn a_write_with_bad_arguments_is_a_usage_error() {
    let operator = Operator::new().await;

    let no_reason = "cases resolve M-1041 --expected-version 1";
    expect_refusal(&operator, no_reason, USAGE_ERROR, "--reason").await;

    let unclear_number = "cases correct M-1041 seats=1,000 --expected-version 1 --reason ok";
    expect_refusal(&operator, unclear_number, USAGE_ERROR, "ambiguous").await;

    let misspelt = "cases correct M-1041 seat=1 --expected-version 1 --reason ok";
    expect_refusal(&operator, misspelt, USAGE_ERROR, "has no field seat").await;
}

#[tokio::test]
async fn a_write_for_another_version_is_a_conflict() {
    let operator = Operator::new().await;

    let wrong_version = "cases resolve M-1041 --expected-version 9 --reason ok";
    expect_refusal(&operator, wrong_version, CONFLICT, "at version 1").await;
}

#[tokio::test]
async fn a_refused_token_has_its_own_exit_code() {
    let mut operator = Operator::new().await;
    operator.token = "rotated".into();

    expect_refusal(&operator, RESOLVE, UNAUTHORIZED, "UNAUTHORIZED").await;
}

#[tokio::test]
async fn with_two_agents_a_write_must_name_its_agent() {
    let operator = Operator::new().await;
    operator.configure(&format!("[agents.second]\nurl = '{}'", operator.mail.url));

    expect_refusal(&operator, RESOLVE, USAGE_ERROR, "--agent").await;
}

#[tokio::test]
async fn a_write_whose_sender_is_killed_is_retried_unchanged_until_it_is_done() {
    let operator = Operator::new().await;
    operator.mail.fail_writes([
        Fault::Hang,
        Fault::LoseReply,
        Fault::problem(409, "VERSION_CONFLICT"),
    ]);

    // The first attempt hangs, and its process is killed while it holds the write's lock.
    let mut sender = operator.start(RESOLVE);
    wait_for(|| "the write".into(), || operator.mail.writes().pop()).await;
    let outbox = operator.records("outbox list").await;
    assert_eq!(outbox[0]["state"], "being sent");
    sender.kill().await.unwrap();

    let stored = operator.records("outbox show 1").await;
    assert_eq!(stored[0]["body"]["reason"], "ok");

    // The second attempt is applied, but its reply is lost. The third gets a conflict, which the
    // second may have caused, so the outcome is unknown.
    let retry = "outbox retry";
    let case_now = "is now at version 2, resolved";
    operator.expect(retry, UNKNOWN_OUTCOME, case_now).await;
    operator
        .expect(RESOLVE, UNKNOWN_OUTCOME, "warning: write 1")
        .await;

    // The fourth attempt reaches the agent, which recognises the idempotency key.
    operator.expect(retry, SUCCESS, "Write 1 is done").await;
    operator.expect(retry, SUCCESS, "nothing to retry").await;

    let attempts = operator.mail.writes();
    assert_eq!(attempts.len(), 4);
    for attempt in &attempts {
        assert_eq!(attempt.idempotency_key(), attempts[0].idempotency_key());
        assert_eq!(attempt.body, attempts[0].body);
    }
}
