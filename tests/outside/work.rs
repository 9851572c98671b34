//! The commands for jobs, the ledger, agents' commands, views and the model binding.

use std::fs;

use serde_json::{Value, json};

use crate::{
    exit_code::{CONFLICT, FAILURE, SUCCESS, USAGE_ERROR},
    fault_proxy::Fault,
    operator::Operator,
};

/// Answers each request whose path starts like this, in place of the agent.
fn answer_with(operator: &Operator, path_start: &'static str, fault: fn() -> Fault) {
    operator
        .mail
        .inject(move |request| request.path.starts_with(path_start).then(fault));
}

/// A reply that announces this length, and of which only four bytes arrive.
fn start_of_file(content_length: &str, stays_open: bool) -> Fault {
    let headers = vec![("content-length", content_length.to_owned())];

    Fault::Reply(200, headers, vec![b"half".into()], stays_open)
}

fn statuses(records: &[Value]) -> Vec<&str> {
    records
        .iter()
        .map(|record| record["status"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn jobs_are_listed_by_status_and_shown_by_id() {
    let operator = Operator::new().await;

    let jobs = operator.records("jobs list --status failed").await;
    assert!(!jobs.is_empty());
    assert_eq!(statuses(&jobs), vec!["failed"; jobs.len()]);

    let show_first = format!("jobs show {}", jobs[0]["id"].as_str().unwrap());
    operator.expect(&show_first, SUCCESS, "started_at").await;
}

#[tokio::test]
async fn commands_are_listed_with_their_parameters() {
    let operator = Operator::new().await;

    operator.expect("command", SUCCESS, "folder days").await;
}

#[tokio::test]
async fn a_command_is_not_sent_with_bad_parameters_or_in_read_only_mode() {
    let operator = Operator::new().await;

    let misspelt = "command rescan dys=2 --reason r";
    operator
        .expect(misspelt, USAGE_ERROR, "has no parameter dys")
        .await;

    let too_large = "command rescan days=99 --reason r";
    operator
        .expect(too_large, USAGE_ERROR, "days: must be at most 30")
        .await;

    let read_only = "command pause --reason r --read-only";
    operator.expect(read_only, FAILURE, "read-only").await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_command_is_waited_for_and_its_end_is_recorded() {
    let operator = Operator::new().await;

    let printed = operator
        .records("command rescan days=2 --reason r --wait")
        .await;
    assert_eq!(printed.last().unwrap()["status"], "succeeded");
    let ledger = operator.records("ledger list").await;
    assert_eq!(ledger[0]["subject"], "rescan");

    answer_with(&operator, "/operations", || {
        Fault::json(200, &json!({"status": "failed"}))
    });
    operator
        .expect(
            "command pause --reason r --wait",
            FAILURE,
            "ended as failed",
        )
        .await;

    let operations = operator.records("operation").await;
    assert_eq!(statuses(&operations), ["failed", "succeeded"]);
}

#[tokio::test]
async fn a_password_that_an_operation_quotes_is_masked() {
    let operator = Operator::new().await;
    answer_with(&operator, "/operations/op-9", || {
        let operation = json!({"status": "error", "why": "no login at imap://bob:hunter@mx"});
        Fault::json(200, &operation)
    });

    operator
        .expect("operation op-9 --wait", FAILURE, "imap://bob:********@mx")
        .await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn an_export_overwrites_a_file_only_with_force() {
    let operator = Operator::new().await;
    fs::create_dir(operator.path("out")).unwrap();
    fs::write(operator.path("out/a.csv"), "mine").unwrap();

    operator
        .expect("ledger export -o out/a.csv", FAILURE, "exists")
        .await;

    let forced = "views export senders --filter state=new -o out/a.csv --force";
    operator.expect(forced, SUCCESS, "Saved").await;

    let export = fs::read_to_string(operator.path("out/a.csv")).unwrap();
    assert_eq!(export.lines().count(), 4);
    assert_eq!(fs::read_dir(operator.path("out")).unwrap().count(), 1);
}

#[tokio::test]
async fn an_export_that_is_too_large_or_cut_short_leaves_no_file() {
    let operator = Operator::new().await;
    fs::create_dir(operator.path("out")).unwrap();
    let export = "ledger export -o out/b.csv";

    answer_with(&operator, "/ledger/export", || {
        let stays_open = true;
        start_of_file("40000000", stays_open)
    });
    operator.expect(export, FAILURE, "limit of 32 MB").await;

    answer_with(&operator, "/ledger/export", || {
        let stays_open = false;
        start_of_file("9", stays_open)
    });
    operator.expect(export, FAILURE, "").await;

    assert_eq!(fs::read_dir(operator.path("out")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_web_page_is_not_saved_as_an_export() {
    let operator = Operator::new().await;
    answer_with(&operator, "/ledger/export", || {
        let headers = vec![("content-type", "text/html".to_owned())];
        let stays_open = false;

        Fault::Reply(200, headers, vec![b"<p>".into()], stays_open)
    });

    operator
        .expect("ledger export -o a.csv", FAILURE, "not the file")
        .await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_view_takes_only_the_filters_that_it_declares() {
    let operator = Operator::new().await;

    let two_states = "views data senders --filter state=new --filter state=blocked";
    assert_eq!(operator.records(two_states).await.len(), 4);

    let misspelt = "views data senders --filter stat=new";
    operator
        .expect(misspelt, USAGE_ERROR, "Declared: state, address")
        .await;
}

#[tokio::test]
async fn an_action_changes_a_record_unless_another_version_was_expected() {
    let operator = Operator::new().await;

    let wrong_version = "views act senders trust --record s-4 --reason r --expected-version 7";
    operator.expect(wrong_version, CONFLICT, "version 1").await;

    let block = "views act senders block days=3 --record s-4 --reason r";
    operator
        .expect(block, SUCCESS, "Ran \"block\" on record")
        .await;

    let shown = operator.records("views show senders s-4").await;
    assert_eq!(shown[0]["days"], 3);
}

#[tokio::test]
async fn a_record_whose_id_cannot_be_found_is_not_acted_on() {
    let operator = Operator::new().await;
    answer_with(&operator, "/ui/views/senders/records/s-4", || {
        let record = json!({"sender_number": "s-4", "version": 1});
        Fault::json(200, &record)
    });

    let trust = "views act senders trust --record s-4 --reason r";
    operator.expect(trust, FAILURE, "record_id").await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_bindings_key_is_read_from_standard_input() {
    let operator = Operator::new().await;

    let set = "llm-binding set --base-url https://g.example/v1 --model m";
    let ended = operator.run_with_input(set, "hunter-Zq9\n").await;

    assert_eq!(ended.code, SUCCESS, "{ended:?}");
    let write = operator.mail.writes().pop().unwrap();
    assert_eq!(write.json()["api_key"], "hunter-Zq9");
}

#[tokio::test]
async fn a_key_that_the_agent_sends_back_is_masked() {
    let operator = Operator::new().await;
    answer_with(&operator, "/llm-binding", || {
        Fault::json(200, &json!({"model": "m", "api_key": "hunter-Zq9"}))
    });

    let printed = operator.records("llm-binding get").await;

    assert_eq!(printed, [json!({"model": "m", "api_key": "********"})]);
}

#[tokio::test]
async fn a_script_deletes_the_binding_only_with_yes_and_the_doctor_still_passes() {
    let operator = Operator::new().await;

    operator
        .expect("llm-binding delete", USAGE_ERROR, "--yes")
        .await;
    operator
        .expect("llm-binding delete --yes", SUCCESS, "no model binding now")
        .await;

    operator.expect("doctor", SUCCESS, "Only a write").await;
}
