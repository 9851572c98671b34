//! Finding a time, and reading a range.

use super::*;

/// Ways to number the event at an index.
const NUMBERINGS: [fn(u64) -> u64; 5] = [
    |index| index + 1,
    // The older events have been pruned.
    |index| index + 70_000_000,
    |index| index * 7 + index * index % 5 + 1,
    |index| 1_798_000_000_000_000 + index * 977,
    // The numbers leap now and then.
    |index| index + 1 + index / 1777 * 1_000_000_000,
];

fn numbered(count: u64, numbering: fn(u64) -> u64) -> FakeAgent {
    FakeAgent {
        numbers: (0..count).map(numbering).collect(),
        ..FakeAgent::with_events(0)
    }
}

fn between(since: i64, until: i64) -> EventRange {
    EventRange {
        span: TimeSpan {
            since: Some(at(since)),
            until: Some(at(until)),
        },
        ..EventRange::default()
    }
}

/// The numbers of the events in the range, without the withheld ones.
async fn read(agent: &Arc<FakeAgent>, range: EventRange) -> Result<Vec<u64>> {
    let mut reader = SpanReader::new(agent.history(), range);
    let mut numbers = Vec::new();

    while let Some(records) = reader.next().await? {
        let events = records.iter().filter_map(|timed| timed.record.event());
        numbers.extend(events.filter_map(|event| event.sequence));
    }
    Ok(numbers)
}

#[tokio::test]
async fn a_time_is_found_in_few_requests_whatever_the_numbering() {
    for numbering in NUMBERINGS {
        for index in [0, 11, 123_456, 299_990] {
            let agent = Arc::new(numbered(300_000, numbering));

            let start = agent.history().find(at(index as i64)).await.unwrap();

            let start_index = agent.numbers.partition_point(|n| *n <= start.after);
            assert!(start_index <= index, "{start_index} for {index}");
            assert!(index - start_index < 2000, "{start_index} for {index}");
            assert!(agent.requests() <= 60, "{} requests", agent.requests());
        }
    }
}

#[tokio::test]
async fn an_even_rate_of_events_is_searched_in_a_dozen_requests() {
    let agent = Arc::new(FakeAgent::with_events(300_000));

    agent.history().find(at(200_000)).await.unwrap();

    assert!(agent.requests() <= 12, "{} requests", agent.requests());
}

#[tokio::test]
async fn a_range_comes_whole_and_in_order_whatever_the_numbering_and_the_page_size() {
    for numbering in NUMBERINGS {
        for page_size in [1, 7, 100] {
            let agent = Arc::new(FakeAgent {
                page_size,
                ..numbered(4000, numbering)
            });

            let numbers = read(&agent, between(1000, 3700)).await.unwrap();

            assert_eq!(numbers, agent.numbers[1000..3700]);
        }
    }
}

#[tokio::test]
async fn a_long_range_keeps_six_requests_open_and_repeats_few() {
    let agent = Arc::new(numbered(20_000, NUMBERINGS[2]));

    read(&agent, EventRange::default()).await.unwrap();

    assert_eq!(agent.most_open.load(Ordering::SeqCst), 6);
    assert!(agent.requests() < 1200, "{} requests", agent.requests());
}

#[tokio::test]
async fn two_readers_of_one_agent_share_the_six_requests() {
    let agent = Arc::new(FakeAgent::with_events(2000));
    let whole = EventRange::default();

    tokio::try_join!(read(&agent, whole), read(&agent, whole)).unwrap();

    assert_eq!(agent.most_open.load(Ordering::SeqCst), 6);
}

#[tokio::test]
async fn times_that_are_slightly_out_of_order_lose_no_event() {
    let second_of = |index: i64| Some(index + index * 7919 % 41 - 20);
    let agent = Arc::new(FakeAgent {
        second_of,
        ..FakeAgent::with_events(5000)
    });

    let numbers = read(&agent, between(2000, 2100)).await.unwrap();

    let in_span = (0..5000).filter(|index| (2000..2100).contains(&second_of(*index).unwrap()));
    let expected: Vec<u64> = in_span.map(|index| index as u64 + 1).collect();
    assert_eq!(numbers, expected);
}

#[tokio::test]
async fn a_few_wildly_wrong_times_do_not_end_a_range_early() {
    let agent = Arc::new(FakeAgent {
        second_of: |index| Some(if index % 10 == 0 { 999_999 } else { index }),
        ..FakeAgent::with_events(5000)
    });

    let numbers = read(&agent, between(2000, 3000)).await.unwrap();

    assert_eq!(numbers.len(), 900);
}

#[tokio::test]
async fn an_event_without_a_time_goes_with_the_one_before_it() {
    let agent = Arc::new(FakeAgent {
        second_of: |index| (index % 2 == 0).then_some(index),
        ..FakeAgent::with_events(1000)
    });

    let numbers = read(&agent, between(500, 504)).await.unwrap();

    assert_eq!(numbers, [501, 502, 503, 504]);
}

#[tokio::test]
async fn events_that_all_lack_a_time_are_counted_as_left_out() {
    let agent = Arc::new(FakeAgent {
        second_of: |_| None,
        ..FakeAgent::with_events(300)
    });
    let mut reader = SpanReader::new(agent.history(), between(0, 100));

    assert!(reader.next().await.unwrap().is_none());
    assert_eq!(reader.untimed_count, 300);
}

#[tokio::test]
async fn a_long_run_of_withheld_events_does_not_mislead_the_search() {
    for second in [5000, 95_000] {
        let agent = Arc::new(FakeAgent {
            is_withheld: |index| index < 100 || (10_000..90_000).contains(&index),
            ..FakeAgent::with_events(100_000)
        });

        let numbers = read(&agent, between(second, second + 1)).await.unwrap();

        assert_eq!(numbers, [second as u64 + 1]);
        assert!(agent.requests() <= 100, "{} requests", agent.requests());
    }
}

#[tokio::test]
async fn a_history_that_begins_after_the_time_says_so() {
    let agent = Arc::new(FakeAgent::with_events(100));

    let start = agent.history().find(at(-3600)).await.unwrap();

    assert_eq!(start.history_begins, Some(at(0)));
}

#[tokio::test]
async fn a_span_after_the_last_event_is_empty() {
    for count in [0, 5000] {
        let agent = Arc::new(FakeAgent::with_events(count));

        assert!(read(&agent, between(9000, 9999)).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_request_that_is_refused_as_too_many_is_repeated() {
    let agent = Arc::new(FakeAgent {
        fault: |request, _| (request == 4).then(|| http_error(429, None)),
        ..FakeAgent::with_events(500)
    });

    let numbers = read(&agent, EventRange::default()).await.unwrap();

    assert_eq!(numbers, agent.numbers);
}

#[tokio::test]
async fn an_agent_that_asks_for_a_very_long_pause_is_not_asked_again() {
    let agent = Arc::new(FakeAgent {
        fault: |_, _| Some(http_error(429, Some(Duration::from_secs(3600)))),
        ..FakeAgent::with_events(500)
    });

    let error = read(&agent, EventRange::default()).await.unwrap_err();

    assert_eq!(error.status(), Some(429));
    assert_eq!(agent.requests(), 1);
}

#[tokio::test]
async fn a_page_that_cannot_be_read_fails_the_range() {
    let agent = Arc::new(FakeAgent {
        fault: |_, after| (after == 200).then(|| http_error(400, None)),
        ..FakeAgent::with_events(500)
    });

    assert!(read(&agent, EventRange::default()).await.is_err());
}

#[tokio::test]
async fn the_events_before_a_number_are_found_whatever_the_numbering() {
    for numbering in NUMBERINGS {
        for index in [0_usize, 30, 1800, 3999] {
            let agent = Arc::new(numbered(4000, numbering));

            let history = agent.history();
            let found = history.events_before(agent.numbers[index], 50).await;

            let records = found.unwrap().records;
            let numbers: Vec<u64> = records.iter().filter_map(EventRecord::sequence).collect();
            assert_eq!(numbers, agent.numbers[index.saturating_sub(50)..index]);
        }
    }
}

#[tokio::test]
async fn the_last_events_before_a_time_can_be_read() {
    let agent = Arc::new(FakeAgent::with_events(5000));
    let mut range = between(0, 3000);
    range.last = Some(500);

    assert_eq!(
        read(&agent, range).await.unwrap(),
        agent.numbers[2500..3000]
    );
}

#[tokio::test]
async fn agents_are_merged_by_time_and_one_that_fails_does_not_stop_the_others() {
    let slow = FakeAgent {
        second_of: |index| Some(index * 3),
        ..FakeAgent::with_events(100)
    };
    let broken = FakeAgent {
        fault: |_, _| Some(http_error(400, None)),
        ..FakeAgent::with_events(100)
    };
    let agents = [slow, broken, FakeAgent::with_events(200)].map(Arc::new);
    let reader_of = |agent: &Arc<FakeAgent>| SpanReader::new(agent.history(), between(0, 999));
    let mut reader = MergedReader::new(agents.iter().map(reader_of));

    let mut times = Vec::new();
    while let Some(records) = reader.next().await {
        times.extend(records.iter().map(|merged| merged.timed.time));
    }

    assert_eq!(times.len(), 300);
    assert!(times.is_sorted());
    assert!(reader.sources[1].failure.is_some());
}
