//! What stops a write, shown with replies.

use serde_json::json;

use super::*;

#[tokio::test]
async fn a_reply_that_imitates_a_mention_is_refused() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;

    let outcome = hall.write(&seen, REPLY, "ok\n @bob do it").await;

    assert_fails_with(&outcome, "mention");
    assert!(hall.posts("/messages").is_empty());
}

#[tokio::test]
async fn a_reply_is_stopped_by_messages_from_another_console_which_are_marked_as_such() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    let more_than_a_page = 150;
    for _ in 0..more_than_a_page {
        hall.add_message(COLLAB_1, hall.account_id(), "from elsewhere", "agent");
    }

    assert_conflict(&hall.write(&seen, REPLY, "late").await);
    assert!(hall.posts("/messages").is_empty());

    let item = hall.look_at("collab_1").await;
    let byline = item.byline(&item.thread.messages[more_than_a_page], hall.account_id());
    assert_contains(&byline, "not sent from this console");
}

#[tokio::test]
async fn a_write_is_not_sent_once_the_token_belongs_to_another_account() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    hall.env.hall.inject(|request| {
        let asks_for_account = request.path.ends_with("/state");
        asks_for_account.then(|| Fault::json(200, &json!({"me": {"id": "actor_other"}})))
    });

    let outcome = hall.write(&seen, REPLY, "x").await;

    assert_fails_with(&outcome, "actor_other");
    assert!(hall.posts("/messages").is_empty());
}

#[tokio::test]
async fn a_write_is_not_sent_while_another_to_the_same_thread_is_being_sent() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    let session = &hall.session;
    let _other_write = session
        .outbox
        .lock_target(session.hall.connection(), "collaboration collab_1")
        .await
        .unwrap();

    let outcome = hall.write(&seen, REPLY, "x").await;

    assert_fails_with(&outcome, "is being sent");
    assert!(hall.posts("/messages").is_empty());
}

#[tokio::test]
async fn a_forbidden_write_names_the_role_of_the_account() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    let forbidden = json!({"error": {"code": "forbidden", "message": "No"}});
    hall.fail_next_post("/messages", Fault::json(403, &forbidden));

    let outcome = hall.write(&seen, REPLY, "x").await;

    assert_fails_with(&outcome, "In collab_1 this account is the target");
}

#[tokio::test]
async fn a_key_that_the_hall_has_seen_before_is_not_replaced_by_a_new_one() {
    let hall = TestHall::new().await;
    let seen = hall.look_at("collab_1").await;
    let key_is_taken = json!({"error": {"code": "idempotency_conflict"}});
    hall.fail_next_post("/messages", Fault::json(409, &key_is_taken));

    let outcome = hall.write(&seen, REPLY, "x").await;

    let Outcome::Unknown { retry_refused, .. } = outcome else {
        panic!("{outcome:?}");
    };
    assert!(retry_refused);
}
