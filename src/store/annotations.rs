//! Stores the operator's notes and snoozes.

use jiff::Timestamp;
use rusqlite::{Connection, Row, TransactionBehavior, params};

use super::Store;
use crate::{
    error::Result,
    model::annotation::{AnnotationChange, Annotations, CaseKey, Note, Snooze},
};

impl Store {
    /// The notes and snoozes of all agents.
    pub async fn annotations(&self) -> Result<Annotations> {
        let notes_query = "SELECT address, identity, case_id, text, written_ms FROM case_notes";
        let snoozes_query = "SELECT address, identity, case_id, version, until_ms FROM snoozes";

        self.run(move |db| {
            let mut annotations = Annotations::default();

            for change in db.prepare(notes_query)?.query_map([], read_note)? {
                annotations.apply(change?);
            }
            for change in db.prepare(snoozes_query)?.query_map([], read_snooze)? {
                annotations.apply(change?);
            }

            Ok(annotations)
        })
        .await
    }

    /// Stores all of the changes or none, and deletes the snoozes whose time is up.
    pub async fn change_annotations(&self, changes: Vec<AnnotationChange>) -> Result<()> {
        let now_ms = Timestamp::now().as_millisecond();

        self.run(move |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute("DELETE FROM snoozes WHERE until_ms < ?", [now_ms])?;

            for change in &changes {
                store_change(&transaction, change)?;
            }

            transaction.commit()
        })
        .await
    }
}

fn store_change(db: &Connection, change: &AnnotationChange) -> rusqlite::Result<usize> {
    match change {
        AnnotationChange::Note(key, Some(note)) => db.execute(
            "REPLACE INTO case_notes VALUES (?, ?, ?, ?, ?)",
            params![
                key.address,
                key.instance_id,
                key.case_id,
                note.text,
                note.written.as_millisecond(),
            ],
        ),
        AnnotationChange::Note(key, None) => db.execute(
            "DELETE FROM case_notes WHERE address = ? AND identity = ? AND case_id = ?",
            params![key.address, key.instance_id, key.case_id],
        ),
        AnnotationChange::Snooze(key, Some(snooze)) => db.execute(
            "REPLACE INTO snoozes VALUES (?, ?, ?, ?, ?)",
            params![
                key.address,
                key.instance_id,
                key.case_id,
                snooze.version,
                snooze.until.as_millisecond(),
            ],
        ),
        AnnotationChange::Snooze(key, None) => db.execute(
            "DELETE FROM snoozes WHERE address = ? AND identity = ? AND case_id = ?",
            params![key.address, key.instance_id, key.case_id],
        ),
    }
}

fn read_key(row: &Row) -> rusqlite::Result<CaseKey> {
    Ok(CaseKey {
        address: row.get("address")?,
        instance_id: row.get("identity")?,
        case_id: row.get("case_id")?,
    })
}

fn read_note(row: &Row) -> rusqlite::Result<AnnotationChange> {
    let note = Note {
        text: row.get("text")?,
        written: Timestamp::from_millisecond(row.get("written_ms")?).unwrap_or_default(),
    };

    Ok(AnnotationChange::Note(read_key(row)?, Some(note)))
}

fn read_snooze(row: &Row) -> rusqlite::Result<AnnotationChange> {
    let snooze = Snooze {
        version: row.get("version")?,
        until: Timestamp::from_millisecond(row.get("until_ms")?).unwrap_or_default(),
    };

    Ok(AnnotationChange::Snooze(read_key(row)?, Some(snooze)))
}
