//! Polling, reading and acknowledging.

use serde_json::json;

use super::*;
use crate::files::{self, IfExists};

/// The demo's hall starts with 3 events, and [`poll_backlog`] adds the rest.
const BACKLOG_SIZE: usize = 123;
/// How many events the demo's hall hands out at a time.
const BATCH_SIZE: usize = 50;

/// Where a backlog of events stands after one poll.
#[derive(Debug, PartialEq)]
struct Backlog {
    stored: usize,
    acknowledged: usize,
    has_more: bool,
}

const ONLY_FIRST_BATCH_STORED: Backlog = Backlog {
    stored: BATCH_SIZE,
    acknowledged: 0,
    has_more: true,
};

/// Whether the operator asks for the events that wait behind the first batch.
#[derive(PartialEq)]
enum Fetch {
    AsUsual,
    More,
}

async fn poll_backlog(hall_config: &str, fetch: Fetch) -> Backlog {
    let hall = TestHall::with_config(hall_config).await;
    for _ in 3..BACKLOG_SIZE {
        hall.add_event(COLLAB_1);
    }

    let status = hall.session.poll(fetch == Fetch::More).await.unwrap();

    let inbox = hall.session.inbox().await.unwrap();
    let left_at_hall = hall.env.sample_hall().lock().events.len();
    Backlog {
        stored: inbox
            .threads
            .iter()
            .map(|item| item.open_events.len())
            .sum(),
        acknowledged: BACKLOG_SIZE - left_at_hall,
        has_more: status.has_more,
    }
}

#[tokio::test]
async fn by_default_a_poll_stores_one_batch_and_acknowledges_nothing() {
    let backlog = poll_backlog("", Fetch::AsUsual).await;

    assert_eq!(backlog, ONLY_FIRST_BATCH_STORED);
}

#[tokio::test]
async fn fetching_more_stores_every_batch_and_acknowledges_all_but_the_last() {
    let backlog = poll_backlog("", Fetch::More).await;

    let expected = Backlog {
        stored: BACKLOG_SIZE,
        acknowledged: 2 * BATCH_SIZE,
        has_more: false,
    };
    assert_eq!(backlog, expected);
}

#[tokio::test]
async fn with_ack_saved_every_batch_is_stored_and_acknowledged() {
    let backlog = poll_backlog("ack = 'saved'", Fetch::AsUsual).await;

    let expected = Backlog {
        stored: BACKLOG_SIZE,
        acknowledged: BACKLOG_SIZE,
        has_more: false,
    };
    assert_eq!(backlog, expected);
}

#[tokio::test]
async fn with_ack_never_even_fetching_more_acknowledges_nothing() {
    let backlog = poll_backlog("ack = 'never'", Fetch::More).await;

    assert_eq!(backlog, ONLY_FIRST_BATCH_STORED);
}

#[tokio::test]
async fn a_read_only_hall_acknowledges_nothing_even_with_ack_saved() {
    let backlog = poll_backlog("ack = 'saved'\nread_only = true", Fetch::AsUsual).await;

    assert_eq!(backlog, ONLY_FIRST_BATCH_STORED);
}

#[tokio::test]
async fn a_new_message_that_could_not_be_read_is_read_the_next_time() {
    let hall = TestHall::new().await;
    let before = hall.look_at("collab_1").await;
    hall.add_message(COLLAB_1, "actor_Support", "补充", "human");
    hall.add_event(COLLAB_1);
    hall.poll().await;
    let read_all = false;

    hall.fail_next(Fault::problem(400, "NO"), |request| {
        request.path.contains("collab_1")
    });
    let errors = hall.session.read_open_threads(read_all).await.unwrap();
    let after_failure = hall.stored("collab_1").await;
    assert_eq!(errors.len(), 1);
    assert!(after_failure.has_unread);
    assert_eq!(after_failure.thread, before.thread);

    let errors = hall.session.read_open_threads(read_all).await.unwrap();
    let after_success = hall.stored("collab_1").await;
    assert_eq!(errors, []);
    assert!(!after_success.has_unread);
    assert_ne!(after_success.thread, before.thread);
}

#[tokio::test]
async fn reading_acknowledges_nothing() {
    let hall = TestHall::new().await;

    hall.look_at("collab_1").await;

    assert!(hall.posts("/ack").is_empty());
}

#[tokio::test]
async fn a_reply_acknowledges_only_the_events_that_were_on_the_screen() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    hall.add_event(COLLAB_1);
    hall.look_at("collab_1").await;

    assert_done(&hall.write(&seen, REPLY, "好的").await);

    let bodies: Vec<_> = hall.posts("/ack").iter().map(SeenRequest::json).collect();
    assert_eq!(bodies, [json!({"event_ids": [2]})]);
}

#[tokio::test]
async fn done_can_be_undone_before_it_is_acknowledged() {
    let hall = TestHall::new().await;
    let session = &hall.session;
    let events = hall.look_at("collab_1").await.open_events.clone();

    let hold = session
        .mark_done_undoably("collab_1", events.clone())
        .await
        .unwrap();
    session.acknowledge_due().await.unwrap();
    assert!(hall.look_at("collab_1").await.is_done);

    session.undo_done("collab_1", events).await.unwrap();
    drop(hold);
    session.acknowledge_due().await.unwrap();
    assert!(!hall.look_at("collab_1").await.is_done);
    assert!(hall.posts("/ack").is_empty());
}

#[tokio::test]
async fn a_new_event_reopens_a_thread_that_is_done() {
    let hall = TestHall::new().await;
    let events = hall.look_at("collab_1").await.open_events.clone();
    hall.session.mark_done("collab_1", events).await.unwrap();

    hall.add_event(COLLAB_1);

    assert!(!hall.look_at("collab_1").await.is_done);
}

#[tokio::test]
async fn done_is_acknowledged_once_it_can_no_longer_be_undone() {
    let hall = TestHall::new().await;
    let events = hall.look_at("collab_1").await.open_events.clone();
    let hold = hall.session.mark_done_undoably("collab_1", events).await;

    drop(hold);
    hall.session.acknowledge_due().await.unwrap();

    assert_eq!(hall.posts("/ack").len(), 1);
}

/// Puts a new token in the token's file, and has the hall refuse the old one on `refused_path`.
/// The hall says that the new token is that of `owner_id`.
fn replace_token(hall: &TestHall, refused_path: &'static str, owner_id: &str) {
    let token_path = hall.env.folder.path().join("hall");
    files::save(&token_path, b"the-new-token", IfExists::Replace).unwrap();

    let reply = json!({"me": {"id": owner_id}, "events": []});
    hall.env.hall.inject(move |request| {
        if request.header("authorization").ends_with("the-new-token") {
            return Some(Fault::json(200, &reply));
        }

        let is_refused = request.path.ends_with(refused_path);
        is_refused.then(|| Fault::problem(401, "UNAUTHORIZED"))
    });
}

#[tokio::test]
async fn a_refused_poll_is_not_repeated_with_another_accounts_token() {
    let hall = TestHall::new().await;
    replace_token(&hall, "/poll", "actor_other");
    let fetch_more = false;

    let error = hall.session.poll(fetch_more).await.err().unwrap();

    assert_contains(&error.message, "actor_other");
    assert_eq!(hall.posts("/poll").len(), 1);
}

#[tokio::test]
async fn a_refused_poll_is_repeated_with_a_new_token_of_the_same_account() {
    let hall = TestHall::new().await;
    replace_token(&hall, "/poll", hall.account_id());

    hall.poll().await;

    assert_eq!(hall.posts("/poll").len(), 2);
}

#[tokio::test]
async fn a_refused_acknowledgement_is_not_repeated_with_another_accounts_token() {
    let hall = TestHall::new().await;
    let events = hall.look_at("collab_1").await.open_events.clone();
    hall.session.mark_done("collab_1", events).await.unwrap();
    replace_token(&hall, "/ack", "actor_other");

    let error = hall.session.acknowledge_due().await.unwrap_err();

    assert_contains(&error.message, "actor_other");
    assert_eq!(hall.posts("/ack").len(), 1);
}
