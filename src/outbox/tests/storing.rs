//! What the outbox puts on disk, when it does so, and what it never stores.

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

const DATABASE: &str = "state/state.sqlite3";

fn permissions(env: &TestEnv, path: &str) -> u32 {
    let metadata = fs::metadata(env.folder.path().join(path)).unwrap();

    metadata.permissions().mode() & 0o777
}

/// Moves the times of every entry `days` into the past.
fn age_entries(env: &TestEnv, days: i64) {
    let database = rusqlite::Connection::open(env.folder.path().join(DATABASE)).unwrap();
    let milliseconds = days * 24 * 3600 * 1000;

    let update = "UPDATE outbox SET created_ms = created_ms - ?1, settled_ms = settled_ms - ?1";
    database.execute(update, [milliseconds]).unwrap();
}

/// Whether a console that starts now still finds the body of the write.
async fn has_body(env: &TestEnv, id: i64) -> bool {
    let row = new_console(env).outbox.find(id).await.unwrap();

    row.entry.write.body.is_some()
}

#[tokio::test]
async fn a_done_write_stays_in_the_history() {
    let env = TestEnv::new().await;
    let console = new_console(&env);

    assert_done(&resolve_case(&console).await);

    let expected_body = json!({"expected_version": 1, "actor": "me", "reason": REASON});
    assert_eq!(env.mail.writes()[0].json(), expected_body);
    assert_eq!(entry_states(&console).await, ["done"]);

    let unsettled = console.outbox.list(0).await.unwrap();
    assert!(unsettled.is_empty());
}

#[tokio::test]
async fn the_stored_files_are_private_and_hold_no_token() {
    let env = TestEnv::new().await;

    assert_done(&resolve_case(&new_console(&env)).await);

    assert!(!env.has_stored(&env.mail_agent().token));
    assert_eq!(permissions(&env, "state"), 0o700);
    assert_eq!(permissions(&env, "state/locks"), 0o700);
    assert_eq!(permissions(&env, DATABASE), 0o600);
}

#[tokio::test]
async fn the_key_and_the_bytes_are_on_disk_before_the_request_leaves() {
    let env = env_with_unknown_write().await;

    let stored = new_console(&env).outbox.find(FIRST_WRITE).await.unwrap();

    let request = &env.mail.writes()[0];
    assert_eq!(stored.state(), "unknown");
    assert_eq!(stored.entry.key, request.idempotency_key());
    assert_eq!(stored.entry.write.body.unwrap().bytes, request.body);
}

#[tokio::test]
async fn a_write_that_cannot_be_stored_is_not_sent() {
    let env = TestEnv::new().await;
    // SQLite cannot open a folder as its database.
    fs::create_dir_all(env.folder.path().join(DATABASE)).unwrap();

    let outcome = resolve_case(&new_console(&env)).await;

    assert_not_sent(&outcome, "state.sqlite3");
    assert_eq!(request_count(&env), 0);
}

#[tokio::test]
async fn a_file_is_stored_as_encoded_until_its_write_is_settled() {
    let env = TestEnv::new().await;
    let contents = "the bytes of the scan";
    let replace = ChosenAction::Replace {
        name: "скан.pdf".into(),
        bytes: contents.into(),
    };

    crash_during(&env, act_on_case(&new_console(&env), replace)).await;
    assert!(env.has_stored(contents));

    assert_done(&retry(&new_console(&env), FIRST_WRITE).await.unwrap());
    assert_identical_requests(&env, 2);
    assert!(!env.has_stored(contents));
}

#[tokio::test]
async fn a_secret_is_never_stored_so_its_write_stays_unknown_after_a_restart() {
    let env = TestEnv::new().await;
    crash_during(&env, change_password(&new_console(&env))).await;
    assert!(!env.has_stored(PASSWORD));

    let outcome = retry(&new_console(&env), FIRST_WRITE).await.unwrap();

    assert_fails(outcome.result(), "discard it and type it again");
    assert_eq!(entry_states(&new_console(&env)).await, ["unknown"]);
    assert_eq!(request_count(&env), 1);
}

#[tokio::test]
async fn a_body_expires_after_thirty_days_unless_its_outcome_is_unknown() {
    let env = env_with_unknown_write().await;
    act_on_case(&new_console(&env), ChosenAction::Resume).await;
    let unknown_write = FIRST_WRITE;
    let settled_write = SECOND_WRITE;

    age_entries(&env, 29);
    assert!(has_body(&env, unknown_write).await);
    assert!(has_body(&env, settled_write).await);

    age_entries(&env, 2);
    assert!(has_body(&env, unknown_write).await);
    assert!(!has_body(&env, settled_write).await);
}

#[tokio::test]
async fn a_write_that_holds_the_token_is_neither_stored_nor_sent() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    let token = env.mail_agent().token.clone();
    let text = format!("Bearer {token} fails");

    let outcomes = [
        repeating::rescan(&console, json!({}), &text).await,
        change_settings(&console, json!({"note": text}), Vec::new()).await,
        replace_document(&console, &text).await,
    ];

    for outcome in &outcomes {
        assert_not_sent(outcome, "holds the token");
    }
    assert!(entry_states(&console).await.is_empty());
    assert!(!env.has_stored(&token));
    assert_eq!(request_count(&env), 0);
}

#[tokio::test]
async fn a_write_that_holds_the_token_of_another_connection_is_not_sent() {
    let env = TestEnv::new().await;
    let console = env.with_hall("");
    console.hall().unwrap().http.token.get().await.unwrap();

    let outcome = replace_document(&console, &env.sample_hall().token).await;

    assert_not_sent(&outcome, "holds the token of hall");
}

#[tokio::test]
async fn a_token_is_masked_in_a_draft() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    resolve_case(&console).await;
    let mut draft = format!("Bearer {} fails", env.mail_agent().token);

    crate::outbox::mask_tokens(&mut draft, &console.connections());

    assert_eq!(draft, "Bearer [secret] fails");
}
