//! Events say what happened to a thread, and nothing of what it holds.

use std::time::Duration;

use serde_json::json;
use tokio::sync::{Notify, mpsc};

use super::*;
use crate::{
    json,
    model::event::{EventRecord, FeedStart, FeedUpdate},
    testing::langgraph::{CONTEXT_SECRET, STATE_TEXT},
};

/// The types of the first live events after a colleague has moved the thread past the first of
/// these stops.
async fn events_of_an_answer(stops: impl IntoIterator<Item = Stop>) -> Vec<String> {
    let scene = Scene::at(stops).await;
    let wake = Notify::new();
    let (sender, mut updates) = mpsc::channel(10);
    let start = FeedStart::Last {
        count: 0,
        left_off: None,
    };
    let mut feed = client(&scene.console).event_feed(start, Duration::MAX, sender);

    let first_live = async {
        loop {
            match updates.recv().await.unwrap() {
                FeedUpdate::History { .. } => {
                    scene.env.server().run(&scene.thread_id, &json!({}));
                    wake.notify_one();
                }
                FeedUpdate::Live(records) => return types_of(&records),
                _ => {}
            }
        }
    };

    // The limit only ends a test that would hang.
    tokio::select! {
        types = tokio::time::timeout(Duration::from_secs(30), first_live) => types.unwrap(),
        error = feed.follow(&wake) => panic!("the feed ended: {error}"),
    }
}

fn types_of(records: &[EventRecord]) -> Vec<String> {
    records
        .iter()
        .filter_map(EventRecord::event)
        .map(|event| json::plain_text(&event.json()["type"]))
        .collect()
}

/// The events of a server that has one thread in each state.
async fn events_of_each_state() -> Vec<EventRecord> {
    let env = LangGraphEnv::new().await;
    for stop in [
        Stop::question("May I refund?"),
        Stop::Breakpoint,
        Stop::Failure,
    ] {
        env.server().start([stop]);
    }
    env.server().start([]);

    client(&env.console("")).latest_events(10).await.unwrap()
}

#[tokio::test]
async fn each_thread_gives_one_event_for_its_present_state() {
    let records = events_of_each_state().await;

    assert_eq!(
        types_of(&records),
        [
            "thread.asked",
            "thread.stopped",
            "thread.failed",
            "thread.finished"
        ]
    );
}

#[tokio::test]
async fn an_event_holds_no_state_question_error_or_context() {
    let records = events_of_each_state().await;
    let texts: String = records
        .iter()
        .map(|record| record.event().unwrap().json().to_string())
        .collect();

    for private in [
        STATE_TEXT,
        "May I refund?",
        "no such invoice",
        CONTEXT_SECRET,
    ] {
        assert!(!texts.contains(private), "{private} is in {texts}");
    }
}

#[tokio::test]
async fn the_events_after_a_number_leave_that_event_out() {
    let scene = Scene::with_two_questions().await;
    let server = client(&scene.console);
    let first = server.latest_events(1).await.unwrap()[0]
        .sequence()
        .unwrap();
    scene.env.server().start([Stop::Failure]);

    let page = server.events_after(first).await.unwrap();

    assert_eq!(types_of(&page.records), ["thread.failed"]);
}

#[tokio::test]
async fn an_answer_that_ends_the_thread_gives_two_events() {
    let types = events_of_an_answer([Stop::question("May I?")]).await;

    assert_eq!(types, ["thread.answered", "thread.finished"]);
}

#[tokio::test]
async fn the_next_question_of_the_same_node_is_an_event() {
    let types =
        events_of_an_answer([Stop::question("May I book?"), Stop::question("May I pay?")]).await;

    assert_eq!(types, ["thread.answered", "thread.asked"]);
}
