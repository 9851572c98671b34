//! What the feed reports and does when the stream or the history fails, or is silent.

use super::*;

#[tokio::test]
async fn each_failure_has_its_own_message_and_a_refused_token_stops_the_feed() {
    let html_type = vec![("content-type", "text/html".into())];
    let retry_in_half_an_hour = vec![("retry-after", "1800".into())];
    let mut replies = [
        Fault::Reply(200, html_type, vec![b"<html>".to_vec()], false),
        Fault::Reply(503, retry_in_half_an_hour, Vec::new(), false),
        Fault::problem(403, "FORBIDDEN"),
    ]
    .into_iter();
    let env = agent_with_only_a_stream(move |_| replies.next().unwrap()).await;

    let received = follow_until(&env, FeedStart::After(7), LONG_TIMEOUT, |received| {
        matches!(received.new_state(), Some(StreamState::Stopped(_)))
    })
    .await;

    let mut retries = received.states().filter_map(|state| match state {
        StreamState::Retrying { at, why } => Some((at, why)),
        _ => None,
    });
    let (_, first_error) = retries.next().unwrap();
    let (second_retry_at, second_error) = retries.next().unwrap();
    assert!(first_error.message.contains("text/html"));
    assert!(second_error.message.contains("503"));
    assert!(second_retry_at.as_second() - Timestamp::now().as_second() > 1000);
    assert!(!received.states().any(|state| *state == StreamState::Live));
}

/// The state that the feed reports when the stream sends this text and then nothing more.
async fn state_after_silence(text: &'static str) -> StreamState {
    let reply = move |_| stream_reply(vec![text.into()], Then::StayOpen);
    let env = agent_with_only_a_stream(reply).await;

    let received = follow_until(&env, FeedStart::After(0), SHORT_TIMEOUT, |received| {
        received
            .states()
            .skip_while(|state| **state != StreamState::Live)
            .any(|state| matches!(state, StreamState::Stale(_) | StreamState::Quiet(_)))
    })
    .await;

    received.states().last().unwrap().clone()
}

#[tokio::test]
async fn silence_after_heartbeats_is_stale() {
    let state = state_after_silence(": alive\n\n: alive\n\n").await;

    assert!(matches!(state, StreamState::Stale(_)));
}

#[tokio::test]
async fn silence_after_a_single_greeting_is_only_quiet() {
    let state = state_after_silence(": hello\n\n").await;

    assert!(matches!(state, StreamState::Quiet(_)));
}

/// Makes every request under this path fail, and checks that events arrive with a warning.
async fn assert_events_arrive_despite(broken_path: &'static str, status: u16) {
    let env = TestEnv::new().await;
    env.mail.inject(move |request| {
        let is_broken = request.path.starts_with(broken_path);
        is_broken.then(|| Fault::problem(status, "NO"))
    });

    let received = follow_until(&env, start_with_last(5), LONG_TIMEOUT, |received| {
        let is_working = received
            .states()
            .any(|state| matches!(state, StreamState::Live | StreamState::Polling));
        is_working && !received.numbers().is_empty()
    })
    .await;

    let is_warning = |update: &FeedUpdate| matches!(update, FeedUpdate::Degraded(_));
    assert!(received.updates.iter().any(is_warning));
}

#[tokio::test]
async fn the_stream_is_used_alone_if_the_history_fails() {
    assert_events_arrive_despite("/events?", 500).await;
}

#[tokio::test]
async fn the_history_is_polled_if_the_stream_is_missing() {
    assert_events_arrive_despite(STREAM_PATH, 404).await;
}

#[tokio::test]
async fn the_history_is_polled_if_the_stream_fails() {
    assert_events_arrive_despite(STREAM_PATH, 500).await;
}

/// An agent with a history, whose stream sends this text and then nothing.
async fn agent_with_a_silent_stream(greeting: &'static str) -> TestEnv {
    let env = TestEnv::new().await;
    env.mail.inject(move |request| {
        let is_stream = request.path.starts_with(STREAM_PATH);
        is_stream.then(|| stream_reply(vec![greeting.into()], Then::StayOpen))
    });

    env
}

#[tokio::test]
async fn the_history_is_polled_if_the_stream_is_held_back() {
    for greeting in ["", ": hello\n\n"] {
        let env = agent_with_a_silent_stream(greeting).await;

        let received = follow_until(&env, start_with_last(1), SHORT_TIMEOUT, |received| {
            if matches!(received.updates.last(), Some(FeedUpdate::History { .. })) {
                emit(&env, "later");
            }
            received.numbers().len() > 1 && received.new_state() == Some(&StreamState::HeldBack)
        })
        .await;

        assert_eq!(received.numbers().len(), 2, "{greeting:?}");
    }
}

#[tokio::test]
async fn a_silent_stream_is_only_quiet_if_the_history_has_nothing_new() {
    let env = agent_with_a_silent_stream("").await;

    let received = follow_until(
        &env,
        start_with_last(1),
        Duration::from_secs(1),
        |received| {
            matches!(
                received.new_state(),
                Some(StreamState::Quiet(_) | StreamState::HeldBack)
            )
        },
    )
    .await;

    assert!(matches!(received.new_state(), Some(StreamState::Quiet(_))));
}
