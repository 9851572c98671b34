//! The doctor's search for the parameters and status words of a list.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Diagnosis, diagnose};
use crate::testing::{TestEnv, fault_proxy::Fault};

/// The query parameters of a request.
struct Asked(HashMap<String, String>);

impl Asked {
    fn number(&self, name: &str) -> Option<usize> {
        self.0.get(name)?.parse().ok()
    }
}

/// Examines an agent that answers `route` with `reply`, and is otherwise the demo's.
async fn diagnose_with(
    route: &'static str,
    reply: impl Fn(Asked) -> Value + Send + 'static,
) -> Diagnosis {
    let env = TestEnv::new().await;
    env.mail.inject(move |request| {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let asked = url::form_urlencoded::parse(query.as_bytes()).into_owned();

        (path == route).then(|| Fault::json(200, &reply(Asked(asked.collect()))))
    });

    diagnose(&env.services("")).await
}

/// A part of a ledger of 240 entries.
fn entries(skip: usize, take: usize) -> Vec<Value> {
    let ids = (0..240).skip(skip).take(take);
    ids.map(|id| json!({"id": id})).collect()
}

#[tokio::test]
async fn a_page_size_and_an_offset_are_found_for_one_list_only() {
    let diagnosis = diagnose_with("/ledger", |asked| {
        let skip = asked.number("$skip").unwrap_or(0);
        json!(entries(skip, asked.number("$top").unwrap_or(20)))
    })
    .await;

    assert_eq!(
        diagnosis.config_lines,
        "[agents.mail.dialect]\nledger_limit_param = \"$top\"\nledger_offset_param = \"$skip\"\n"
    );
}

#[tokio::test]
async fn pages_numbered_from_zero_are_recognised() {
    let diagnosis = diagnose_with("/ledger", |asked| {
        json!(entries(asked.number("pageIndex").unwrap_or(0) * 20, 20))
    })
    .await;

    diagnosis.assert_suggests("ledger_page_param = \"pageIndex\"\nledger_first_page = 0");
}

#[tokio::test]
async fn pages_numbered_from_one_are_recognised() {
    let diagnosis = diagnose_with("/ledger", |asked| {
        json!(entries((asked.number("page_no").unwrap_or(1) - 1) * 20, 20))
    })
    .await;

    diagnosis.assert_suggests("ledger_page_param = \"page_no\"\nledger_first_page = 1");
}

#[tokio::test]
async fn a_cursor_of_an_unusual_name_is_found() {
    let diagnosis = diagnose_with("/ledger", |asked| {
        let skip = asked.number("bookmark").unwrap_or(0);
        json!({"items": entries(skip, 20), "bookmark": (skip + 20).to_string()})
    })
    .await;

    diagnosis.assert_suggests("list_next = [\"/bookmark\", ");
    diagnosis.assert_suggests("ledger_cursor_param = \"bookmark\"");
}

#[tokio::test]
async fn a_list_that_is_sent_whole_needs_no_entry() {
    let diagnosis = diagnose_with("/ledger", |_| json!(entries(0, 240))).await;

    diagnosis.assert_no_miss();
    assert_eq!(diagnosis.config_lines, "");
}

#[tokio::test]
async fn the_status_filter_and_the_agents_own_words_are_found() {
    let diagnosis = diagnose_with("/attention-cases", |asked| {
        match asked.0.get("state").map(String::as_str) {
            None | Some("WAITING") => json!([{"id": 1, "version": 1, "state": "WAITING"}]),
            Some("CLOSED") => json!([{"id": 2, "version": 1, "state": "CLOSED"}]),
            Some(_) => json!([]),
        }
    })
    .await;

    diagnosis.assert_suggests("case_status_param = \"state\"");
    diagnosis.assert_suggests("case_statuses = [\"WAITING\", \"CLOSED\"]");
}

#[tokio::test]
async fn the_parameter_for_newer_events_is_not_confused_with_an_offset() {
    let diagnosis = diagnose_with("/events", |asked| {
        let after = asked.number("sinceSeq").or(asked.number("offset"));
        let numbers = after.unwrap_or(0) + 1..=9;

        numbers
            .map(|number| json!({"seq": number, "pii_masked": true}))
            .collect()
    })
    .await;

    diagnosis.assert_suggests("events_after_param = \"sinceSeq\"");
}
