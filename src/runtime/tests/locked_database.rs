//! What happens to typed text while another program holds a lock on the database.

use super::*;

#[tokio::test]
async fn a_draft_typed_during_the_lock_is_stored_after_it_and_nothing_is_sent_meanwhile() {
    let env = TestEnv::new().await;
    let database = env.folder.path().join("state/state.sqlite3");

    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("Cases 17").await;
        let other_program = rusqlite::Connection::open(&database).unwrap();
        other_program.execute_batch("BEGIN EXCLUSIVE").unwrap();

        screen.keys("2rprecious words<Enter>");
        screen.see("not sent").await;
        other_program.execute_batch("COMMIT").unwrap();

        screen.see("Your drafts are being stored again").await;
        assert!(env.has_stored("precious words"));
    })
    .await;

    assert!(env.mail.writes().is_empty());
}
