//! Each event is delivered once and in order, and a bad event holds up no other.

use proptest::prelude::*;

use super::*;
use crate::workflows::events::read_gap;

#[tokio::test]
async fn a_stream_may_be_json_lines_in_an_envelope() {
    let env = agent_with_only_a_stream(|_| {
        let line = |number| {
            let event = serde_json::json!({"sequence": number, "pii_masked": true});
            format!("{{\"result\": {event}}}\n")
        };
        let headers = vec![("content-type", "application/json".into())];
        let lines = [line(1), line(2)].concat();

        Fault::Reply(200, headers, in_chunks(lines.as_bytes(), 7), true)
    })
    .await;

    let has_both = |received: &Received| received.numbers().len() == 2;
    let received = follow_until(&env, FeedStart::After(0), LONG_TIMEOUT, has_both).await;

    assert_eq!(received.numbers(), [1, 2]);
}

/// One connection of a stream that is cut short.
#[derive(Clone, Debug)]
struct CutConnection {
    bytes_before_cut: usize,
    /// How many events the agent sends again, although the feed already has them.
    repeated_events: u64,
    chunk_size: usize,
}

prop_compose! {
    fn any_cut_connection()(
        bytes_before_cut in 0_usize..700,
        repeated_events in 0_u64..4,
        chunk_size in 1_usize..90,
    ) -> CutConnection {
        CutConnection { bytes_before_cut, repeated_events, chunk_size }
    }
}

/// The numbers 3, 6, and so on up to 90.
fn every_third_number() -> impl Iterator<Item = u64> {
    (3..=90).step_by(3)
}

fn in_chunks(bytes: &[u8], chunk_size: usize) -> Vec<Vec<u8>> {
    bytes.chunks(chunk_size).map(<[u8]>::to_vec).collect()
}

/// Follows a stream through these connections, and then through one that is not cut.
async fn follow_through_cuts(connections: Vec<CutConnection>) -> Received {
    let blocks_after = |after| event_blocks(every_third_number().filter(|number| *number > after));
    let mut connections = connections.into_iter();

    let env = agent_with_only_a_stream(move |after| {
        let Some(connection) = connections.next() else {
            return stream_reply(in_chunks(&blocks_after(after), 7), Then::StayOpen);
        };

        let mut bytes = blocks_after(after.saturating_sub(connection.repeated_events * 3));
        bytes.truncate(connection.bytes_before_cut);
        stream_reply(in_chunks(&bytes, connection.chunk_size), Then::Close)
    })
    .await;

    let has_last_event = |received: &Received| received.numbers().last() == Some(&90);
    follow_until(&env, FeedStart::After(0), LONG_TIMEOUT, has_last_event).await
}

proptest! {
    #![proptest_config(crate::testing::seeded_proptest_config(24))]

    #[test]
    fn a_stream_cut_at_random_bytes_gives_each_event_once_and_in_order(
        connections in prop::collection::vec(any_cut_connection(), 0..8),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();

        let received = runtime.block_on(follow_through_cuts(connections));

        prop_assert_eq!(received.numbers(), every_third_number().collect::<Vec<_>>());
        for record in received.records() {
            prop_assert!(record.event().is_some_and(|event| event.raw.contains(MESSAGE)));
        }
    }
}

fn newest_number(env: &TestEnv) -> u64 {
    *env.mail_agent().lock().newest_event_sequence.borrow()
}

#[tokio::test]
async fn history_and_stream_join_with_no_gap_and_no_repeat() {
    let env = TestEnv::new().await;
    // The first "meanwhile" event is emitted before the feed starts, so it ends the history.
    let end_of_history = newest_number(&env) + 1;

    let received = follow_until(&env, start_with_last(110), LONG_TIMEOUT, |received| {
        emit(&env, "meanwhile");
        received.numbers().len() > 115
    })
    .await;

    let numbers = received.numbers();
    let consecutive: Vec<u64> = (end_of_history - 109..).take(numbers.len()).collect();
    assert_eq!(numbers, consecutive);

    let requests = env.mail.requests();
    let stream_request = requests
        .iter()
        .find(|request| request.path.starts_with(STREAM_PATH))
        .unwrap();
    assert_eq!(after_parameter(&stream_request.path), end_of_history);
    assert_eq!(
        stream_request.header("last-event-id"),
        end_of_history.to_string()
    );
}

#[tokio::test]
async fn an_agent_with_no_stream_is_polled() {
    let env = TestEnv::new().await;
    env.mail_agent().lock().manifest["capabilities"]["event_stream"] = false.into();
    let newest = newest_number(&env);

    let received = follow_until(&env, FeedStart::After(newest), LONG_TIMEOUT, |received| {
        if received.new_state() == Some(&StreamState::Polling) {
            emit(&env, "later");
        }
        !received.numbers().is_empty()
    })
    .await;

    assert_eq!(received.numbers(), [newest + 1]);
    for request in env.mail.requests() {
        assert!(!request.path.contains("stream"));
    }
}

#[tokio::test]
async fn bad_events_in_the_stream_are_counted_and_hold_up_no_other() {
    let chunks = vec![
        event_blocks([1]),
        b"id: 2\ndata: not json\n\n".to_vec(),
        b"id: 3\ndata: \xff\n\n".to_vec(),
        b"unknown: field\n\n".to_vec(),
        b"event: ping\ndata: {}\n\n".to_vec(),
        event_block(4, &"x".repeat(1 << 20)),
        b"data: {\"sequence\": 5, \"message\": \"passport\"}\n\n".to_vec(),
        event_blocks([6]),
    ];
    let env = agent_with_only_a_stream(move |_| stream_reply(chunks.clone(), Then::StayOpen)).await;

    let has_last_event = |received: &Received| received.numbers().contains(&6);
    let received = follow_until(&env, FeedStart::After(0), LONG_TIMEOUT, has_last_event).await;

    let dropped: Vec<EventRecord> = received
        .records()
        .filter(|record| record.event().is_none())
        .cloned()
        .collect();
    let expected = [
        EventRecord::Malformed(Some(2)),
        EventRecord::Malformed(Some(3)),
        EventRecord::Malformed(Some(4)),
        EventRecord::Withheld(Some(5)),
    ];
    assert_eq!(dropped, expected);
    assert_eq!(received.numbers(), [1, 6]);
}

#[tokio::test]
async fn invalid_utf8_and_an_oversized_page_in_the_history_hold_up_no_other_event() {
    const SMALLER_PAGE: &[u8] = b"[{\"seq\": 1, \"masked\": true, \"message\": \"\xff\"}, \
                                   {\"seq\": 2, \"masked\": true}]";
    let env = TestEnv::new().await;
    env.mail.inject(|request| {
        let body = if request.path.ends_with("limit=100") {
            vec![b' '; 17 << 20]
        } else {
            SMALLER_PAGE.to_vec()
        };
        Some(Fault::Reply(200, Vec::new(), vec![body], false))
    });

    let services = env.services("");
    let page = services.agents[AgentId::FIRST]
        .events_after(0)
        .await
        .unwrap();

    assert!(matches!(
        page.records[..],
        [EventRecord::Malformed(Some(1)), EventRecord::Event(_)]
    ));
}

#[tokio::test]
async fn a_gap_is_read_up_to_its_end_and_no_further() {
    let env = TestEnv::new().await;
    let services = env.services("");

    let page = read_gap(&services.agents[AgentId::FIRST], 5, 120)
        .await
        .unwrap();

    let numbers: Vec<u64> = page
        .records
        .iter()
        .filter_map(EventRecord::sequence)
        .collect();
    assert_eq!(numbers, (6..=120).collect::<Vec<_>>());
    assert_eq!(page.last, None);
}
