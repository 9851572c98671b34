//! The file's schema, as the steps that build it. A released step is never edited; a change is a new step.

use rusqlite::{Connection, TransactionBehavior};

pub const STEPS: &[&str] = &[
    "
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
    CREATE TABLE drafts (key TEXT NOT NULL, part TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (key, part));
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
",
    "
    CREATE TABLE chats (
        address TEXT NOT NULL, id TEXT NOT NULL, title TEXT NOT NULL, topic TEXT NOT NULL, used_ms INTEGER NOT NULL,
        PRIMARY KEY (address, id)
    );
    CREATE TABLE chat_turns (id INTEGER PRIMARY KEY, address TEXT NOT NULL, chat TEXT NOT NULL, json TEXT NOT NULL);
    CREATE INDEX chat_turns_by_chat ON chat_turns (address, chat);
    CREATE TABLE cards (
        id TEXT PRIMARY KEY, address TEXT NOT NULL, chat TEXT NOT NULL, title TEXT NOT NULL, verdict TEXT,
        is_told INTEGER NOT NULL
    );
    CREATE TABLE operations (write INTEGER PRIMARY KEY, status TEXT NOT NULL, detail TEXT NOT NULL, has_succeeded INTEGER);
",
];

pub fn apply(
    connection: &mut Connection,
    steps: &[&str],
) -> Result<(), Box<dyn std::error::Error>> {
    let version = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    if version(connection)? as usize == steps.len() {
        return Ok(());
    }
    // Read again under the write lock: another console may be starting too.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction)?;
    let newer =
        || format!("it was written by a newer eva-console (format {found}); upgrade this one");
    for step in steps.get(found as usize..).ok_or_else(newer)? {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", u32::try_from(steps.len())?)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_a_draft() -> Connection {
        let mut connection = Connection::open_in_memory().unwrap();
        apply(&mut connection, &STEPS[..1]).unwrap();
        connection
            .execute("INSERT INTO drafts VALUES ('k', 'reason', 'typed')", [])
            .unwrap();
        connection
    }

    fn draft(connection: &Connection) -> String {
        connection
            .query_row("SELECT text FROM drafts", [], |row| row.get(0))
            .unwrap()
    }

    #[test]
    fn a_later_step_keeps_what_was_stored_and_an_older_release_refuses_the_result() {
        let mut connection = with_a_draft();
        apply(
            &mut connection,
            &[STEPS, &["ALTER TABLE drafts ADD COLUMN extra TEXT"]].concat(),
        )
        .unwrap();
        assert_eq!(draft(&connection), "typed");
        assert!(
            apply(&mut connection, STEPS)
                .unwrap_err()
                .to_string()
                .contains("newer eva-console")
        );
    }

    #[test]
    fn a_step_that_fails_changes_nothing() {
        let mut connection = with_a_draft();
        assert!(
            apply(
                &mut connection,
                &[STEPS, &["DELETE FROM drafts; NOT SQL"]].concat()
            )
            .is_err()
        );
        assert_eq!(draft(&connection), "typed");
        apply(&mut connection, STEPS).unwrap();
    }
}
