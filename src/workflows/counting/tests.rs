//! Counts of loaded events, and of a period in the demo's history.

use jiff::SignedDuration;
use serde_json::json;

use super::*;
use crate::{model::event::Severity, testing::TestEnv};

/// The mail agent gets one event a second for ten minutes. Every tenth is about the archive.
async fn with_events() -> (TestEnv, EventSelection) {
    let env = TestEnv::new().await;
    let start = Timestamp::now() + SignedDuration::from_hours(1);
    let at = |second| start + SignedDuration::from_secs(second);

    for second in 0..600 {
        let mailbox = if second % 10 == 0 { "archive" } else { "inbox" };
        let fields = json!({"message": "letter", "mailbox": mailbox});
        env.mail_agent().lock().emit(&fields, at(second));
    }

    let selection = EventSelection {
        period: Some(Period {
            since: at(95),
            until: at(395),
        }),
        agents_to_read: vec![AgentId::FIRST],
        ..EventSelection::default()
    };
    (env, selection)
}

async fn count_mailboxes(selection: EventSelection, services: &Services) -> Counted<RankedValues> {
    let field = FieldName::new("mailbox");

    CountValues { selection, field }
        .run(services, &drop)
        .await
        .unwrap()
}

#[tokio::test]
async fn a_period_is_counted_from_the_history_through_the_filter() {
    let (env, mut selection) = with_events().await;
    selection.query = FilterQuery::parse("mailbox=archive").unwrap();

    let counted = count_mailboxes(selection, &env.services("")).await;

    assert_eq!(counted.result.event_count, 30);
    assert!(counted.caveats.is_empty());
}

/// Enough events for several batches, of which the last is not full.
const LOADED_COUNT: usize = 2 * EVENTS_PER_BATCH + 3;

/// Errors from one mailbox, which the tab holds.
fn loaded_errors() -> EventSelection {
    let event = AgentEvent {
        agent: AgentId::FIRST,
        event: Event {
            raw: r#"{"mailbox": "inbox"}"#.into(),
            sequence: None,
            severity: Severity::Error,
            case_digest: None,
            name: None,
        },
        fallback_time: Timestamp::now(),
    };

    EventSelection {
        loaded: std::iter::repeat_n(event, LOADED_COUNT).collect(),
        ..EventSelection::default()
    }
}

#[tokio::test]
async fn the_values_of_all_loaded_events_are_counted_together() {
    let env = TestEnv::new().await;

    let counted = count_mailboxes(loaded_errors(), &env.services("")).await;

    assert_eq!(counted.result.values[0].count, LOADED_COUNT as u64);
}

#[tokio::test]
async fn all_loaded_events_are_in_one_histogram() {
    let env = TestEnv::new().await;
    let query = CountOverTime {
        selection: loaded_errors(),
        size: BucketSize::parse("1m").unwrap(),
    };

    let counted = query.run(&env.services(""), &drop).await.unwrap();

    assert_eq!(counted.result[0].errors, LOADED_COUNT as u64);
}

#[tokio::test]
async fn a_history_that_cannot_be_read_makes_the_count_partial() {
    let (env, selection) = with_events().await;
    let services = env.services_at(&format!("{}/nowhere", env.mail.url), "");

    let counted = count_mailboxes(selection, &services).await;

    assert!(counted.caveats[0].starts_with("Partial: not all events of mail"));
}
