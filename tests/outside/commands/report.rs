//! The `report` command.

use crate::{
    exit_code::{SUCCESS, USAGE_ERROR},
    fault_proxy::Fault,
    operator::Operator,
};

#[tokio::test]
async fn a_batch_is_one_item_with_its_reason() {
    let operator = Operator::new().await;
    for id in ["M-1041", "M-1042"] {
        let resolve = format!("cases resolve {id} --expected-version 1 --reason duplicates");
        operator.records(&resolve).await;
    }

    let expected = "Resolved 2 cases on mail: duplicates";
    operator.expect("report", SUCCESS, expected).await;
}

#[tokio::test]
async fn a_note_is_handed_over_although_its_agent_does_not_answer() {
    let operator = Operator::new().await;
    operator.records("cases note M-1041 rescan").await;
    operator.mail.inject(|_| Some(Fault::Hang));

    let report = operator.records("report --timeout 1").await.remove(0);

    assert_eq!(report["trouble"][0]["state"], "slow");
    assert_eq!(report["is_queue_complete"], false);
    assert_eq!(report["notes"][0]["note"], "rescan");
}

#[tokio::test]
async fn a_span_past_what_the_outbox_keeps_is_pointed_out() {
    let operator = Operator::new().await;

    let expected = "keeps what a write changed for 30 days";
    operator
        .expect("report --since 31d", SUCCESS, expected)
        .await;
}

#[tokio::test]
async fn a_span_that_is_no_time_is_refused() {
    let operator = Operator::new().await;

    let expected = "is not a time in the past";
    operator
        .expect("report --since lunch", USAGE_ERROR, expected)
        .await;
}

#[tokio::test]
async fn a_change_of_settings_is_shown_as_its_old_and_new_value() {
    let operator = Operator::new().await;
    for interval in [90, 30] {
        let set = format!("settings set poll_interval={interval} --reason tuning");
        operator.expect(&set, SUCCESS, "").await;
    }

    let expected = "Field poll_interval: 90 → 30";
    operator.expect("report", SUCCESS, expected).await;
}
