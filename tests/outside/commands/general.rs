//! What belongs to no one command: errors in the config, the log file, and the built-in help.

use std::fs;

use crate::{
    exit_code::{SUCCESS, USAGE_ERROR},
    operator::Operator,
};

#[tokio::test]
async fn an_agent_url_with_a_query_is_refused() {
    let operator = Operator::new().await;

    let status = format!("status --agent-url {}?x=1", operator.mail.url);
    operator.expect(&status, USAGE_ERROR, "no query").await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_misspelt_config_key_is_reported_with_its_line() {
    let operator = Operator::new().await;
    operator.configure("read_onyl = true");

    let location = "line 4, key agents.mail.read_onyl";
    operator.expect("status", USAGE_ERROR, location).await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn the_log_records_requests_and_writes_but_no_token_and_no_body() {
    let operator = Operator::new().await;

    let read = "events --log-file log";
    operator.expect(read, SUCCESS, "Letter classified").await;
    let write = "cases resolve M-1041 --expected-version 1 --reason private --log-file log";
    operator.expect(write, SUCCESS, "Resolved M-1041").await;

    let log = fs::read_to_string(operator.path("log")).unwrap();
    assert!(log.contains(r#"path="/events" outcome="200""#), "{log}");
    assert!(log.contains(r#"state="done""#), "{log}");

    // The agent's events are in English, Russian and Chinese, and the log quotes none of them.
    assert!(!log.contains("Letter"), "{log}");
    assert!(log.is_ascii(), "{log}");
    assert!(!log.contains(&operator.token), "{log}");
    assert!(!log.contains("private"), "{log}");
}

#[tokio::test]
async fn the_program_prints_its_version_its_completions_and_its_manual() {
    let operator = Operator::new().await;

    let version = env!("CARGO_PKG_VERSION");
    operator.expect("--version", SUCCESS, version).await;
    operator
        .expect("completions zsh", SUCCESS, "llm-binding")
        .await;
    operator
        .expect("man", SUCCESS, "eva-console views act")
        .await;
}
