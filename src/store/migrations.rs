//! The database's schema, as the steps that build it.
//!
//! Never edit a step that has been released. To change the schema, add a step.

use rusqlite::{Connection, TransactionBehavior};

/// The steps in order. A database's format version is the number of steps that it has had.
pub const STEPS: &[&str] = &[VERSION_1, VERSION_2, VERSION_3];

/// The outbox, drafts and reasons, positions in the events, and the hall's inbox.
const VERSION_1: &str = "
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        state TEXT NOT NULL,
        connection TEXT NOT NULL,
        address TEXT NOT NULL,
        identity TEXT NOT NULL,
        target TEXT NOT NULL,
        action TEXT NOT NULL,
        method TEXT NOT NULL,
        path TEXT NOT NULL,
        content_type TEXT NOT NULL,
        body BLOB,
        holds_secret INTEGER NOT NULL,
        expected_version TEXT,
        actor TEXT NOT NULL,
        reason TEXT NOT NULL,
        draft TEXT,
        context TEXT NOT NULL,
        receipt TEXT,
        note TEXT NOT NULL,
        created_ms INTEGER NOT NULL,
        settled_ms INTEGER
    );
    CREATE INDEX outbox_by_state ON outbox (state);
    CREATE INDEX outbox_expiring ON outbox (settled_ms) WHERE body IS NOT NULL;
    CREATE TABLE drafts (key TEXT NOT NULL, part TEXT NOT NULL, text TEXT NOT NULL, \
        PRIMARY KEY (key, part));
    CREATE TABLE reasons (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE);
    CREATE TABLE cursors (address TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE INDEX outbox_receipts ON outbox (target) WHERE receipt IS NOT NULL;
    CREATE TABLE hall_accounts (address TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE hall_events (
        address TEXT NOT NULL,
        account TEXT NOT NULL,
        id TEXT NOT NULL,
        collaboration TEXT NOT NULL,
        json TEXT NOT NULL,
        due_ms INTEGER,
        is_acknowledged INTEGER NOT NULL,
        unread_since_ms INTEGER,
        PRIMARY KEY (address, account, id)
    );
    CREATE INDEX hall_events_open ON hall_events (collaboration) WHERE due_ms IS NULL;
    CREATE TABLE hall_threads (
        address TEXT NOT NULL,
        account TEXT NOT NULL,
        id TEXT NOT NULL,
        json TEXT NOT NULL,
        is_done INTEGER NOT NULL,
        stored_ms INTEGER NOT NULL,
        read_ms INTEGER NOT NULL,
        PRIMARY KEY (address, account, id)
    );
";

/// Chats with Eva, the cards that she proposes, and the operations that commands start.
const VERSION_2: &str = "
    CREATE TABLE chats (
        address TEXT NOT NULL, id TEXT NOT NULL, title TEXT NOT NULL, topic TEXT NOT NULL, \
        used_ms INTEGER NOT NULL,
        PRIMARY KEY (address, id)
    );
    CREATE TABLE chat_turns (id INTEGER PRIMARY KEY, address TEXT NOT NULL, chat TEXT NOT NULL, \
        json TEXT NOT NULL);
    CREATE INDEX chat_turns_by_chat ON chat_turns (address, chat);
    CREATE TABLE cards (
        id TEXT PRIMARY KEY, address TEXT NOT NULL, chat TEXT NOT NULL, title TEXT NOT NULL, \
        verdict TEXT,
        is_told INTEGER NOT NULL
    );
    CREATE TABLE operations (write INTEGER PRIMARY KEY, status TEXT NOT NULL, \
        detail TEXT NOT NULL, has_succeeded INTEGER);
";

/// The operator's notes and snoozes on cases, their preferences, and the chats that they have
/// renamed or deleted. A preference's value is JSON.
const VERSION_3: &str = "
    CREATE TABLE case_notes (
        address TEXT NOT NULL,
        identity TEXT NOT NULL,
        case_id TEXT NOT NULL,
        text TEXT NOT NULL,
        written_ms INTEGER NOT NULL,
        PRIMARY KEY (address, identity, case_id)
    );
    CREATE TABLE snoozes (
        address TEXT NOT NULL,
        identity TEXT NOT NULL,
        case_id TEXT NOT NULL,
        version TEXT,
        until_ms INTEGER NOT NULL,
        PRIMARY KEY (address, identity, case_id)
    );
    CREATE TABLE chat_names (
        address TEXT NOT NULL,
        chat TEXT NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (address, chat)
    );
    CREATE TABLE deleted_chats (
        address TEXT NOT NULL,
        chat TEXT NOT NULL,
        PRIMARY KEY (address, chat)
    );
    CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL);
";

/// Runs the steps that the database has not had yet, all in one transaction.
pub fn apply(db: &mut Connection, steps: &[&str]) -> Result<(), Box<dyn std::error::Error>> {
    let latest_version = u32::try_from(steps.len())?;
    if format_version(db)? == latest_version {
        return Ok(());
    }

    // The version is read again under the write lock, because another console may be starting too.
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version = format_version(&transaction)?;
    let Some(missing_steps) = steps.get(version as usize..) else {
        let message =
            format!("it was written by a newer eva-console (format {version}); upgrade this one");
        return Err(message.into());
    };

    for step in missing_steps {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", latest_version)?;

    transaction.commit()?;
    Ok(())
}

fn format_version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUTURE_STEP: &str = "ALTER TABLE drafts ADD COLUMN extra TEXT";

    fn version_1_with_a_draft() -> Connection {
        let mut db = Connection::open_in_memory().unwrap();
        apply(&mut db, &[VERSION_1]).unwrap();
        db.execute("INSERT INTO drafts VALUES ('k', 'reason', 'typed')", [])
            .unwrap();

        db
    }

    fn all_steps_and(extra_step: &str) -> Vec<&str> {
        [STEPS, &[extra_step]].concat()
    }

    fn draft_text(db: &Connection) -> String {
        db.query_row("SELECT text FROM drafts", [], |row| row.get(0))
            .unwrap()
    }

    #[test]
    fn later_steps_keep_what_was_stored() {
        let mut db = version_1_with_a_draft();

        apply(&mut db, &all_steps_and(FUTURE_STEP)).unwrap();

        assert_eq!(draft_text(&db), "typed");
    }

    #[test]
    fn a_database_from_a_newer_release_is_refused() {
        let mut db = version_1_with_a_draft();
        apply(&mut db, &all_steps_and(FUTURE_STEP)).unwrap();

        let error = apply(&mut db, STEPS).unwrap_err();

        assert!(error.to_string().contains("newer eva-console"));
    }

    #[test]
    fn a_step_that_fails_changes_nothing() {
        let mut db = version_1_with_a_draft();

        let result = apply(&mut db, &all_steps_and("DELETE FROM drafts; NOT SQL"));

        assert!(result.is_err());
        assert_eq!(draft_text(&db), "typed");
        // This would fail if the steps before the broken one had not been rolled back.
        apply(&mut db, STEPS).unwrap();
    }
}
