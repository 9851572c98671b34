//! Reading a history through real HTTP, from an agent that refuses, stalls or sends small pages.

use serde_json::{Value, json};

use crate::{
    error::Result,
    model::ids::AgentId,
    testing::{
        TestEnv,
        fault_proxy::{Fault, SeenRequest, wait_for},
    },
    workflows::{
        Services,
        timeline::{EventRange, History, SpanReader},
    },
};

const EVENT_COUNT: u64 = 500;
/// The agent sends pages of this size, whatever size is asked for.
const PAGE_SIZE: usize = 37;

/// Gives the mail agent a history. `fault` is asked about each request for a page, by its index.
async fn agent_with(fault: impl Fn(usize) -> Option<Fault> + Send + 'static) -> TestEnv {
    let env = TestEnv::new().await;
    let mut request_count = 0;

    env.mail.inject(move |request| {
        let after = requested_after(request)?;
        let index = request_count;
        request_count += 1;

        Some(fault(index).unwrap_or_else(|| page_after(after)))
    });
    env
}

/// `None` unless the request is for a page of the history.
fn requested_after(request: &SeenRequest) -> Option<u64> {
    let query = request.path.strip_prefix("/events?")?;
    let after = query
        .split('&')
        .find_map(|pair| pair.strip_prefix("after="));

    after.unwrap_or("0").parse().ok()
}

fn page_after(after: u64) -> Fault {
    let numbers = (after + 1..=EVENT_COUNT).take(PAGE_SIZE);
    let events: Value = numbers
        .map(|number| json!({"sequence": number, "pii_masked": true}))
        .collect();

    Fault::json(200, &json!({"items": events}))
}

fn refusal(retry_after: Option<&str>) -> Fault {
    let header = retry_after.map(|value| ("retry-after", value.to_owned()));
    let stays_open = false;

    Fault::Reply(429, Vec::from_iter(header), Vec::new(), stays_open)
}

fn page_request_count(env: &TestEnv) -> usize {
    env.mail
        .requests()
        .iter()
        .filter_map(requested_after)
        .count()
}

async fn read(services: &Services, range: EventRange) -> Result<Vec<u64>> {
    let mut reader = SpanReader::new(History::of(&services.agents[AgentId::FIRST]), range);
    let mut numbers = Vec::new();

    while let Some(records) = reader.next().await? {
        numbers.extend(records.iter().filter_map(|timed| timed.record.sequence()));
    }
    Ok(numbers)
}

#[tokio::test]
async fn small_pages_and_a_refusal_lose_no_event_whatever_retry_after_says() {
    for retry_after in [Some("0"), Some("Wed, 21 Oct 2015 07:28:00 GMT"), None] {
        let env = agent_with(move |index| (index == 3).then(|| refusal(retry_after))).await;

        let numbers = read(&env.services(""), EventRange::default()).await;

        assert_eq!(
            numbers,
            Ok(Vec::from_iter(1..=EVENT_COUNT)),
            "{retry_after:?}"
        );
    }
}

#[tokio::test]
async fn an_agent_that_asks_for_a_very_long_pause_is_not_asked_again() {
    for retry_after in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let env = agent_with(move |_| Some(refusal(Some(retry_after)))).await;

        let result = read(&env.services(""), EventRange::default()).await;

        assert_eq!(result.unwrap_err().status(), Some(429));
        assert_eq!(page_request_count(&env), 1, "{retry_after}");
    }
}

#[tokio::test]
async fn the_search_for_the_last_events_continues_after_each_refusal() {
    let env = agent_with(|index| (index % 3 == 2).then(|| refusal(None))).await;
    let range = EventRange {
        last: Some(100),
        ..EventRange::default()
    };

    let numbers = read(&env.services(""), range).await;

    assert_eq!(numbers, Ok(Vec::from_iter(401..=EVENT_COUNT)));
}

#[tokio::test]
async fn an_agent_that_stops_answering_has_six_requests_open() {
    let env = agent_with(|index| (index > 0).then_some(Fault::Hang)).await;
    let services = env.services("");
    let open_count = || page_request_count(&env).saturating_sub(1);

    let count_open_requests = async {
        let are_six_open = || (open_count() >= 6).then_some(());
        wait_for(|| "six open requests".into(), are_six_open).await;

        // A seventh request would have been sent with the others, and so arrive before this one.
        services.agents[AgentId::FIRST].status().await.unwrap();
        open_count()
    };

    tokio::select! {
        result = read(&services, EventRange::default()) => panic!("the reading ended: {result:?}"),
        count = count_open_requests => assert_eq!(count, 6),
    }
}
