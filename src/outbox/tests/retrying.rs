//! When a write may be sent again, where to, and by which console.

use jiff::SignedDuration;

use super::*;
use crate::outbox::ClockReadings;

#[tokio::test]
async fn a_retry_goes_to_no_other_address_even_under_the_same_name() {
    let env = env_with_unknown_write().await;
    let reconfigured_console = env.services_at(&env.billing.url, "");

    let result = retry(&reconfigured_console, FIRST_WRITE).await;

    assert_fails(result, "no connection has that address");
    assert!(env.billing.requests().is_empty());
}

#[tokio::test]
async fn neither_a_retry_nor_a_new_write_goes_to_another_instance_at_the_same_address() {
    let env = env_with_unknown_write().await;
    env.mail_agent().lock().manifest["agent"]["instance_id"] = "mail-02".into();

    let retried = retry(&new_console(&env), FIRST_WRITE).await.unwrap();
    assert!(matches!(retried, Outcome::Unknown { .. }));
    assert_fails(retried.result(), "mail-02");

    assert_not_sent(&resolve_case(&new_console(&env)).await, "mail-02");
    assert_eq!(request_count(&env), 1);
}

#[tokio::test]
async fn another_console_sees_a_write_being_sent_and_leaves_it_alone() {
    let env = TestEnv::new().await;
    let sender = new_console(&env);
    let other = new_console(&env);
    env.mail.fail_writes([Fault::Hang]);

    let try_to_interfere = async {
        wait_for_write_request(&env).await;

        assert_eq!(entry_states(&other).await, ["being sent"]);
        assert_fails(retry(&other, FIRST_WRITE).await, "being sent");
        assert_fails(other.outbox.discard(FIRST_WRITE).await, "being sent");
    };
    tokio::select! {
        outcome = resolve_case(&sender) => panic!("the write ended: {outcome:?}"),
        () = try_to_interfere => {}
    }

    // The sender's write has been dropped by now, and its lock with it.
    assert_eq!(entry_states(&other).await, ["unknown"]);
    assert_eq!(request_count(&env), 1);
}

#[tokio::test]
async fn a_discarded_or_done_write_is_never_sent_again() {
    let env = env_with_unknown_write().await;
    let console = new_console(&env);

    console.outbox.discard(FIRST_WRITE).await.unwrap();
    assert_fails(retry(&console, FIRST_WRITE).await, "discarded");

    resolve_case(&console).await;
    assert_fails(retry(&console, SECOND_WRITE).await, "done");

    assert_eq!(request_count(&env), 2);
}

#[tokio::test]
async fn read_only_blocks_a_write_and_a_retry() {
    let env = env_with_unknown_write().await;
    let console = env.services("read_only = true");

    assert_fails(resolve_case(&console).await.result(), "read-only");
    assert_fails(retry(&console, FIRST_WRITE).await, "read-only");

    assert_eq!(request_count(&env), 1);
}

#[tokio::test]
async fn settings_are_read_back_before_a_retry() {
    let env = TestEnv::new().await;
    env.mail.fail_writes([Fault::LoseReply]);
    let values = json!({"poll_interval": 90});

    let outcome = change_settings(&new_console(&env), values, Vec::new()).await;

    assert_eq!(outcome, Outcome::Done(Value::Null));
    assert_eq!(request_count(&env), 1);
}

/// Whether a retry of all writes includes an unknown one, once each clock has moved by so many
/// minutes.
async fn is_retried_in_bulk(version: Option<Value>, wall_clock: i64, uptime: i64) -> bool {
    let env = env_with_unknown_write().await;
    let outbox = new_console(&env).outbox;
    let mut entry = outbox.find(FIRST_WRITE).await.unwrap().entry;
    entry.write.expected_version = version;

    let later = ClockReadings {
        wall_clock: entry.created + SignedDuration::from_mins(wall_clock),
        uptime_seconds: ClockReadings::now().uptime_seconds + uptime * 60,
    };
    outbox.is_safe_to_retry_in_bulk(&entry, later)
}

#[tokio::test]
async fn an_old_write_with_no_version_is_retried_only_by_its_id() {
    assert!(is_retried_in_bulk(Some(1.into()), 11, 11).await);
    assert!(is_retried_in_bulk(None, 9, 9).await);
    assert!(!is_retried_in_bulk(None, 11, 11).await);
}

#[tokio::test]
async fn a_clock_that_went_back_makes_no_write_young() {
    assert!(!is_retried_in_bulk(None, -60, 1).await);
    assert!(!is_retried_in_bulk(None, 5, 65).await);
}
