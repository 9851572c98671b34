//! The stored inbox: slow reads, a clock that has gone back, and the limit on done threads.

use super::*;

const THREAD: &str = "collab";

fn inbox_of(account_id: &str, folder: &tempfile::TempDir) -> InboxStore {
    InboxStore {
        store: Store::new(folder.path()),
        address: "http://hall".to_owned(),
        account_id: account_id.to_owned(),
    }
}

async fn execute(inbox: &InboxStore, sql: &'static str) {
    inbox.store.run(|db| db.execute_batch(sql)).await.unwrap();
}

async fn add_event(inbox: &InboxStore) {
    let event = NewEvent {
        id: "1".to_owned(),
        collaboration: THREAD.to_owned(),
        json: "{}".to_owned(),
        placeholder_thread: "{}".to_owned(),
    };

    inbox.add_events(vec![event]).await.unwrap();
}

async fn save(inbox: &InboxStore, json: &str, start: ReadStart) {
    let saving = inbox.save_thread(THREAD.to_owned(), json.to_owned(), start);

    saving.await.unwrap();
}

async fn read(inbox: &InboxStore, json: &str) {
    let start = inbox.start_read(THREAD).await.unwrap();

    save(inbox, json, start).await;
}

async fn only_thread(inbox: &InboxStore) -> StoredThread {
    inbox.threads(None).await.unwrap().remove(0)
}

/// Gives the account "busy" 501 threads that are done, of which "1" was read first.
async fn add_too_many_done_threads(inbox: &InboxStore) {
    let insert = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i <= 500)
        INSERT INTO hall_threads SELECT 'http://hall', 'busy', i, '{}', 1, 0, 10 + i FROM n";

    execute(inbox, insert).await;
}

#[tokio::test]
async fn a_read_replaces_one_that_is_dated_in_the_future() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("us", &folder);
    read(&inbox, "old").await;
    execute(&inbox, "UPDATE hall_threads SET read_ms = 9e12").await;

    read(&inbox, "new").await;

    assert_eq!(only_thread(&inbox).await.json, "new");
}

#[tokio::test]
async fn an_event_that_is_dated_in_the_future_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("us", &folder);
    add_event(&inbox).await;
    execute(&inbox, "UPDATE hall_events SET unread_since_ms = 9e12").await;

    read(&inbox, "new").await;

    assert!(!only_thread(&inbox).await.has_unread);
}

#[tokio::test]
async fn an_event_that_comes_during_a_read_stays_unread() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("us", &folder);
    let start = inbox.start_read(THREAD).await.unwrap();
    add_event(&inbox).await;

    save(&inbox, "before the event", start).await;

    assert!(only_thread(&inbox).await.has_unread);
}

#[tokio::test]
async fn a_slow_read_does_not_replace_a_later_one_that_found_no_change() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("us", &folder);
    read(&inbox, "running").await;
    let slow_start = inbox.start_read(THREAD).await.unwrap();
    read(&inbox, "running").await;

    save(&inbox, "blocked", slow_start).await;

    assert_eq!(only_thread(&inbox).await.json, "running");
}

#[tokio::test]
async fn an_acknowledgement_that_is_dated_in_the_future_is_due() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("us", &folder);
    add_event(&inbox).await;

    execute(&inbox, "UPDATE hall_events SET due_ms = 9e12").await;

    assert_eq!(inbox.due_acknowledgements().await.unwrap(), ["1"]);
}

#[tokio::test]
async fn another_accounts_done_threads_do_not_count_towards_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("us", &folder);
    read(&inbox, "ours").await;
    execute(&inbox, "UPDATE hall_threads SET is_done = 1").await;

    add_too_many_done_threads(&inbox).await;

    assert_eq!(inbox.threads(None).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_done_thread_beyond_the_limit_is_found_by_its_id() {
    let folder = tempfile::tempdir().unwrap();
    let inbox = inbox_of("busy", &folder);
    add_too_many_done_threads(&inbox).await;

    let threads = inbox.threads(Some("1".to_owned())).await.unwrap();

    assert_eq!(threads[0].id, "1");
}
