//! The feed notices when an agent's numbering starts again, and only then.

use super::*;
use crate::{config::Dialect, model::event::Cursor};

/// Starts with the last two events, after a run of the console that ended at this event.
fn start_after_earlier_run(sequence: u64, fingerprint: Option<u32>) -> FeedStart {
    let left_off = Cursor {
        instance_id: "mail-01".into(),
        sequence,
        fingerprint,
        gap: None,
    };

    FeedStart::Last {
        count: 2,
        left_off: Some(left_off),
    }
}

fn has_two_events(received: &Received) -> bool {
    received.numbers().len() == 2
}

/// The stream of an agent that has only the events 1 and 2.
fn stream_of_two_events(after: u64) -> Fault {
    stream_reply(vec![event_blocks(after + 1..=2)], Then::StayOpen)
}

#[tokio::test]
async fn a_new_numbering_in_the_stream_is_reported_and_delivered() {
    let env = agent_with_only_a_stream(|after| match after {
        0 => stream_reply(vec![event_blocks(1..=3)], Then::Close),
        _ => stream_reply(vec![event_block(1, "after the restart")], Then::StayOpen),
    })
    .await;

    let has_four_events = |received: &Received| received.numbers().len() == 4;
    let received = follow_until(&env, FeedStart::After(0), LONG_TIMEOUT, has_four_events).await;

    assert_eq!(received.numbers(), [1, 2, 3, 1]);
    assert!(received.has_restart());
}

#[tokio::test]
async fn a_new_numbering_below_the_cursor_is_found_through_a_second_stream() {
    let env = agent_with_only_a_stream(stream_of_two_events).await;
    let start = start_after_earlier_run(900, None);

    let received = follow_until(&env, start, SHORT_TIMEOUT, has_two_events).await;

    assert_eq!(received.numbers(), [1, 2]);
    assert!(received.has_restart());
}

#[tokio::test]
async fn a_new_numbering_below_the_cursor_is_found_through_the_history() {
    let env = TestEnv::new().await;
    let start = start_after_earlier_run(900, None);

    let received = follow_until(&env, start, LONG_TIMEOUT, has_two_events).await;

    assert!(received.has_restart());
}

#[tokio::test]
async fn an_agent_that_restarts_with_no_events_is_asked_again_until_it_has_some() {
    let mut requests = 0;
    let env = agent_with_only_a_stream(move |after| {
        requests += 1;
        if requests <= 4 {
            stream_reply(vec![Vec::new()], Then::StayOpen)
        } else {
            stream_of_two_events(after)
        }
    })
    .await;
    let start = start_after_earlier_run(20, None);

    let received = follow_until(&env, start, SHORT_TIMEOUT, has_two_events).await;

    assert_eq!(received.numbers(), [1, 2]);
    assert!(received.has_restart());
}

async fn fingerprint_of_event(env: &TestEnv, number: u64) -> u32 {
    let services = env.services("");
    let agent = &services.agents[AgentId::FIRST];
    let page = agent.events_after(number - 1).await.unwrap();

    page.records[0]
        .event()
        .unwrap()
        .fingerprint(&Dialect::standard())
}

#[tokio::test]
async fn the_same_event_at_the_cursor_is_no_new_numbering() {
    let env = TestEnv::new().await;
    let fingerprint = fingerprint_of_event(&env, 5).await;
    let start = start_after_earlier_run(5, Some(fingerprint));

    let received = follow_until(&env, start, LONG_TIMEOUT, has_two_events).await;

    assert!(!received.has_restart());
}

#[tokio::test]
async fn another_event_at_the_cursor_is_a_new_numbering() {
    let env = TestEnv::new().await;
    let other_fingerprint = fingerprint_of_event(&env, 5).await.wrapping_add(1);
    let start = start_after_earlier_run(5, Some(other_fingerprint));

    let received = follow_until(&env, start, LONG_TIMEOUT, has_two_events).await;

    assert!(received.has_restart());
}

#[tokio::test]
async fn a_new_instance_that_continues_the_numbering_repeats_nothing() {
    let env = TestEnv::new().await;
    let mut first_stream = Some(stream_reply(Vec::new(), Then::Close));
    env.mail.inject(move |request| {
        if !request.path.starts_with(STREAM_PATH) {
            return None;
        }
        first_stream.take()
    });

    let received = follow_until(&env, start_with_last(2), LONG_TIMEOUT, |received| {
        if matches!(received.new_state(), Some(StreamState::Retrying { .. })) {
            env.mail_agent().lock().manifest["agent"]["instance_id"] = "mail-02".into();
            emit(&env, "after the redeploy");
        }
        received.numbers().len() >= 3
    })
    .await;

    assert_eq!(received.numbers().len(), 3);
    assert!(!received.has_restart());
}
