//! The tail against a real server whose streams are scripted.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{
    model::ids::AgentId,
    testing::{TestEnv, fault_proxy::Fault},
    workflows::events::read_gap,
};

const PATIENT: Duration = Duration::from_secs(60);
const HASTY: Duration = Duration::from_millis(200);

fn frame(number: u64, message: &str) -> String {
    format!(
        "id: {number}\r\ndata: {}\r\n\r\n",
        json!({"sequence": number, "message": message, "pii_masked": true})
    )
}

fn frames(numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
    numbers
        .into_iter()
        .map(|number| frame(number, "Привет 你好🙂"))
        .collect::<String>()
        .into()
}

fn stream(chunks: Vec<Vec<u8>>, stays_open: bool) -> Fault {
    Fault::Reply(
        200,
        vec![("content-type", "text/event-stream".into())],
        chunks,
        stays_open,
    )
}

fn after(path: &str) -> u64 {
    path.split("after=")
        .nth(1)
        .map_or(0, |rest| rest.split('&').next().unwrap().parse().unwrap())
}

/// An agent with no history, each of whose streams is what `script` makes of the number asked for.
async fn streaming(mut script: impl FnMut(u64) -> Fault + Send + 'static) -> TestEnv {
    let rig = TestEnv::new().await;
    rig.agent().lock().manifest["capabilities"]["event_history"] = false.into();
    rig.mail.inject(move |seen| {
        seen.path
            .starts_with("/events/stream")
            .then(|| script(after(&seen.path)))
    });
    rig
}

/// Everything that the tail says until `enough` holds of it. `enough` may act on the agent as it goes.
async fn follow(
    rig: &TestEnv,
    start: FeedStart,
    silence: Duration,
    mut enough: impl FnMut(&[FeedUpdate]) -> bool,
) -> Vec<FeedUpdate> {
    let (services, (sender, mut updates), wake) =
        (rig.services(""), mpsc::channel(4), Notify::new());
    let mut tail = services.agents[AgentId::FIRST].event_feed(start, silence, sender);
    let mut heard = Vec::new();
    let listen = async {
        while !enough(&heard) {
            heard.push(
                timeout(PATIENT, updates.recv())
                    .await
                    .unwrap_or_else(|_| panic!("only heard {heard:?}"))
                    .unwrap(),
            );
            // No test waits out a back-off.
            wake.notify_one();
        }
    };
    tokio::select! {
        () = listen => {}
        () = async { tail.follow(&wake).await; std::future::pending().await } => {}
    }
    heard
}

fn records(heard: &[FeedUpdate]) -> impl Iterator<Item = &EventRecord> {
    heard.iter().flat_map(|update| match update {
        FeedUpdate::Live(records) | FeedUpdate::History { records, .. } => records.as_slice(),
        _ => &[],
    })
}

fn numbers(heard: &[FeedUpdate]) -> Vec<u64> {
    records(heard)
        .filter(|record| matches!(record, EventRecord::Event(_)))
        .filter_map(EventRecord::sequence)
        .collect()
}

fn links(heard: &[FeedUpdate]) -> impl Iterator<Item = &StreamState> {
    heard.iter().filter_map(|update| {
        if let FeedUpdate::Stream(link) = update {
            Some(link)
        } else {
            None
        }
    })
}

fn emit(rig: &TestEnv, message: &str) {
    rig.agent()
        .lock()
        .emit(&json!({"message": message}), Timestamp::now());
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    #[test]
    fn a_stream_cut_at_random_bytes_gives_each_event_once_and_in_order(
        connections in prop::collection::vec((0_usize..700, 0_u64..4, 1_usize..90), 0..8),
    ) {
        let heard = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut connections = connections.into_iter();
            let rig = streaming(move |after| {
                let (cut, repeated, chunk) = connections.next().unwrap_or((usize::MAX, 0, 7));
                let bytes = frames((1..=30).map(|n| n * 3).filter(|n| n + repeated * 3 > after));
                stream(bytes[..cut.min(bytes.len())].chunks(chunk).map(<[u8]>::to_vec).collect(), cut == usize::MAX)
            });
            follow(&rig.await, FeedStart::After(0), PATIENT, |heard| numbers(heard).last() == Some(&90)).await
        });
        prop_assert_eq!(numbers(&heard), (1..=30).map(|n| n * 3).collect::<Vec<_>>());
        prop_assert!(records(&heard).all(|record| matches!(record, EventRecord::Event(event) if event.raw.contains("Привет 你好🙂"))));
    }
}

#[tokio::test]
async fn history_and_stream_join_with_no_gap_and_no_repeat() {
    let rig = TestEnv::new().await;
    let head = *rig.agent().lock().head.borrow();
    let heard = follow(
        &rig,
        FeedStart::Last {
            count: 110,
            left_off: None,
        },
        PATIENT,
        |heard| {
            emit(&rig, "meanwhile");
            numbers(heard).len() > 115
        },
    );
    let numbers = numbers(&heard.await);
    assert_eq!(
        numbers,
        (head - 108..).take(numbers.len()).collect::<Vec<_>>()
    );
    let opened = rig
        .mail
        .log()
        .into_iter()
        .find(|seen| seen.path.starts_with("/events/stream"))
        .unwrap();
    assert_eq!(
        (after(&opened.path), opened.header("last-event-id")),
        (head + 1, (head + 1).to_string().as_str())
    );
}

#[tokio::test]
async fn an_agent_with_no_stream_is_polled() {
    let rig = TestEnv::new().await;
    rig.agent().lock().manifest["capabilities"]["event_stream"] = false.into();
    let head = *rig.agent().lock().head.borrow();
    let heard = follow(&rig, FeedStart::After(head), PATIENT, |heard| {
        if heard.last() == Some(&FeedUpdate::Stream(StreamState::Polling)) {
            emit(&rig, "later");
        }
        !numbers(heard).is_empty()
    });
    assert_eq!(numbers(&heard.await), [head + 1]);
    assert!(
        !rig.mail
            .log()
            .iter()
            .any(|seen| seen.path.contains("stream"))
    );
}

#[tokio::test]
async fn bad_events_are_counted_and_block_nothing() {
    let bad = [
        b"id: 2\ndata: not json\n\nid: 3\ndata: \xff\n\nunknown: field\n\nevent: ping\ndata: {}\n\n".to_vec(),
        frame(4, &"x".repeat(1 << 20)).into(),
        b"data: {\"sequence\": 5, \"message\": \"passport\"}\n\n".to_vec(),
    ];
    let rig = streaming(move |_| {
        stream(
            [vec![frames([1])], bad.to_vec(), vec![frames([6])]].concat(),
            true,
        )
    })
    .await;
    let heard = follow(&rig, FeedStart::After(0), PATIENT, |heard| {
        numbers(heard).contains(&6)
    })
    .await;
    let dropped: Vec<_> = records(&heard)
        .filter(|record| !matches!(record, EventRecord::Event(_)))
        .cloned()
        .collect();
    assert_eq!(
        dropped,
        [
            EventRecord::Malformed(Some(2)),
            EventRecord::Malformed(Some(3)),
            EventRecord::Malformed(Some(4)),
            EventRecord::Withheld(Some(5))
        ]
    );
    assert_eq!(numbers(&heard), [1, 6]);
}

#[tokio::test]
async fn each_failure_has_its_own_message_and_a_refused_token_stops_the_tail() {
    let mut replies = [
        Fault::Reply(
            200,
            vec![("content-type", "text/html".into())],
            vec![b"<html>".to_vec()],
            false,
        ),
        Fault::Reply(503, vec![("retry-after", "1800".into())], Vec::new(), false),
        Fault::problem(403, "FORBIDDEN"),
    ]
    .into_iter();
    let rig = streaming(move |_| replies.next().unwrap()).await;
    let heard = follow(&rig, FeedStart::After(7), PATIENT, |heard| {
        matches!(links(heard).last(), Some(StreamState::Stopped(_)))
    })
    .await;
    let retries: Vec<_> = links(&heard)
        .filter_map(|link| {
            if let StreamState::Retrying { at, why } = link {
                Some((at, &why.message))
            } else {
                None
            }
        })
        .collect();
    assert!(retries[0].1.contains("text/html") && retries[1].1.contains("503"));
    assert!(retries[1].0.as_second() - Timestamp::now().as_second() > 1000);
    assert!(!links(&heard).any(|link| *link == StreamState::Live));
}

#[tokio::test]
async fn silence_is_stale_after_heartbeats_and_only_quiet_without_them() {
    for (greeting, is_stale) in [
        (b": alive\n\n".repeat(2), true),
        (b": hello\n\n".to_vec(), false),
    ] {
        let rig = streaming(move |_| stream(vec![greeting.clone()], true)).await;
        let is_silent =
            |link: &StreamState| matches!(link, StreamState::Stale(_) | StreamState::Quiet(_));
        let has_spoken = |link: &&StreamState| **link != StreamState::Live;
        let heard = follow(&rig, FeedStart::After(0), HASTY, |heard| {
            links(heard).skip_while(has_spoken).any(is_silent)
        })
        .await;
        assert_eq!(
            matches!(links(&heard).last(), Some(StreamState::Stale(_))),
            is_stale
        );
    }
}

#[tokio::test]
async fn a_new_numbering_in_the_stream_is_passed_on() {
    let rig = streaming(|after| {
        stream(
            vec![if after == 0 {
                frames(1..=3)
            } else {
                frame(1, "reborn").into()
            }],
            after > 0,
        )
    })
    .await;
    let heard = follow(&rig, FeedStart::After(0), PATIENT, |heard| {
        numbers(heard).len() == 4
    })
    .await;
    assert!(numbers(&heard) == [1, 2, 3, 1] && heard.contains(&FeedUpdate::Restarted));
}

#[tokio::test]
async fn a_new_numbering_below_the_cursor_is_found_from_the_history_or_a_second_stream() {
    let rig = streaming(|after| stream(vec![frames((1..=2).filter(|n| *n > after))], true)).await;
    let left_off = Some(Cursor {
        instance_id: "mail-01".into(),
        sequence: 900,
        ..Cursor::default()
    });
    let start = FeedStart::Last { count: 2, left_off };
    let heard = follow(&rig, start.clone(), HASTY, |heard| {
        numbers(heard).len() == 2
    })
    .await;
    assert!(numbers(&heard) == [1, 2] && heard.contains(&FeedUpdate::Restarted));
    let heard = follow(&TestEnv::new().await, start, PATIENT, |heard| {
        numbers(heard).len() == 2
    })
    .await;
    assert!(heard.contains(&FeedUpdate::Restarted));
}

#[tokio::test]
async fn an_agent_that_restarts_with_an_empty_log_is_asked_again_until_it_has_events() {
    let mut requests = 0;
    let rig = streaming(move |after| {
        requests += 1;
        stream(
            vec![frames((1..=2).filter(|n| *n > after && requests > 4))],
            true,
        )
    })
    .await;
    let left_off = Some(Cursor {
        instance_id: "mail-01".into(),
        sequence: 20,
        ..Cursor::default()
    });
    let heard = follow(
        &rig,
        FeedStart::Last { count: 2, left_off },
        HASTY,
        |heard| numbers(heard).len() == 2,
    )
    .await;
    assert!(numbers(&heard) == [1, 2] && heard.contains(&FeedUpdate::Restarted));
}

#[tokio::test]
async fn a_gap_is_read_up_to_its_end_and_no_further() {
    let rig = TestEnv::new().await;
    let stretch = read_gap(&*rig.services("").agents[AgentId::FIRST], 5, 120)
        .await
        .unwrap();
    assert_eq!(
        stretch
            .records
            .iter()
            .filter_map(EventRecord::sequence)
            .collect::<Vec<_>>(),
        (6..=120).collect::<Vec<_>>()
    );
    assert_eq!(stretch.last, None);
}

#[tokio::test]
async fn a_new_numbering_that_has_passed_the_cursor_is_told_by_the_cursors_own_event() {
    let rig = TestEnv::new().await;
    let event = rig.services("").agents[AgentId::FIRST]
        .events_after(4)
        .await
        .unwrap()
        .records
        .remove(0);
    let fingerprint = event
        .event()
        .unwrap()
        .fingerprint(&crate::config::Dialect::standard());
    for (fingerprint, is_renumbered) in [(fingerprint, false), (!fingerprint, true)] {
        let left_off = Some(Cursor {
            instance_id: "mail-01".into(),
            sequence: 5,
            fingerprint: Some(fingerprint),
            gap: None,
        });
        let heard = follow(
            &rig,
            FeedStart::Last { count: 2, left_off },
            PATIENT,
            |heard| numbers(heard).len() == 2,
        )
        .await;
        assert_eq!(heard.contains(&FeedUpdate::Restarted), is_renumbered);
    }
}

#[tokio::test]
async fn a_new_instance_whose_numbers_go_on_repeats_nothing() {
    let rig = TestEnv::new().await;
    let mut cuts = [stream(Vec::new(), false)].into_iter();
    rig.mail.inject(move |seen| {
        seen.path
            .starts_with("/events/stream")
            .then(|| cuts.next())?
    });
    let heard = follow(
        &rig,
        FeedStart::Last {
            count: 2,
            left_off: None,
        },
        PATIENT,
        |heard| {
            if matches!(
                heard.last(),
                Some(FeedUpdate::Stream(StreamState::Retrying { .. }))
            ) {
                rig.agent().lock().manifest["agent"]["instance_id"] = "mail-02".into();
                emit(&rig, "after the redeploy");
            }
            numbers(heard).len() >= 3
        },
    );
    let heard = heard.await;
    assert!(numbers(&heard).len() == 3 && !heard.contains(&FeedUpdate::Restarted));
}

#[tokio::test]
async fn where_the_history_or_the_stream_does_not_work_the_other_is_used() {
    for (broken, status) in [
        ("/events?", 500),
        ("/events/stream", 404),
        ("/events/stream", 500),
    ] {
        let rig = TestEnv::new().await;
        rig.mail.inject(move |seen| {
            seen.path
                .starts_with(broken)
                .then(|| Fault::problem(status, "NO"))
        });
        let is_working =
            |link: &StreamState| matches!(link, StreamState::Live | StreamState::Polling);
        let start = FeedStart::Last {
            count: 5,
            left_off: None,
        };
        let heard = follow(&rig, start, PATIENT, |heard| {
            links(heard).any(is_working) && !numbers(heard).is_empty()
        })
        .await;
        assert!(
            heard
                .iter()
                .any(|update| matches!(update, FeedUpdate::Degraded(_)))
        );
    }
}

#[tokio::test]
async fn bad_bytes_and_large_events_in_the_history_block_nothing() {
    let rig = TestEnv::new().await;
    rig.mail.inject(|seen| {
        let page = b"[{\"seq\": 1, \"masked\": true, \"message\": \"\xff\"}, {\"seq\": 2, \"masked\": true}]".to_vec();
        Some(Fault::Reply(
            200,
            Vec::new(),
            if seen.path.ends_with("limit=100") { vec![vec![b' '; 17 << 20]] } else { vec![page] },
            false,
        ))
    });
    let records = rig.services("").agents[AgentId::FIRST]
        .events_after(0)
        .await
        .unwrap()
        .records;
    assert!(matches!(
        records[..],
        [EventRecord::Malformed(Some(1)), EventRecord::Event(_)]
    ));
}
