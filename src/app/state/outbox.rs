//! The writes that the console knows of: those in the outbox, and those that it is sending now.

use std::collections::HashSet;

use crate::{
    app::message::PendingWrite,
    config::Connection,
    model::{
        draft::DraftKey,
        ids::ConnectionId,
        write::{StoredWrite, WriteTarget},
    },
    outbox::{EntryState, OutboxRow},
};

/// The outbox as it was last read, and this console's writes that have no result yet.
#[derive(Default)]
pub struct OutboxState {
    /// Every unknown write and the newest settled ones, from all consoles, oldest first.
    pub rows: Vec<OutboxRow>,
    pub pending: Vec<PendingWrite>,
    /// The targets of the confirmed writes that wait for their turn in a batch.
    waiting: HashSet<(ConnectionId, String)>,
}

impl OutboxState {
    /// Whether this console is sending a write to the target, or has one waiting in a batch.
    pub fn is_sending(&self, connection: impl Into<ConnectionId>, target: &WriteTarget) -> bool {
        let connection = connection.into();

        let is_same =
            |write: &PendingWrite| write.connection == connection && write.target == *target;

        self.pending.iter().any(is_same) || self.waiting.contains(&(connection, target.to_string()))
    }

    /// Whether a write from this draft or card, by any console, is in the wanted state.
    pub fn has_write_from(&self, draft_key: &DraftKey, wanted: EntryState) -> bool {
        self.writes_from(draft_key, wanted).next().is_some()
    }

    /// The listed writes from this draft or card that are in the wanted state.
    pub fn writes_from(
        &self,
        draft_key: &DraftKey,
        wanted: EntryState,
    ) -> impl Iterator<Item = &StoredWrite> {
        self.rows
            .iter()
            .filter(move |row| row.entry.state == wanted)
            .map(|row| &row.entry.write)
            .filter(move |write| write.draft.as_ref() == Some(draft_key))
    }

    pub fn add_waiting(&mut self, connection: ConnectionId, target: &WriteTarget) {
        self.waiting.insert((connection, target.to_string()));
    }

    pub fn remove_waiting(&mut self, connection: ConnectionId, target: &WriteTarget) {
        self.waiting.remove(&(connection, target.to_string()));
    }

    pub fn waiting_count(&self) -> usize {
        self.waiting.len()
    }

    /// A write to the target whose outcome is not known. Uploads do not count, because a second one
    /// does no harm.
    pub fn unsettled_write(
        &self,
        connection: &Connection,
        target: &WriteTarget,
    ) -> Option<&OutboxRow> {
        self.rows.iter().find(|row| {
            row.is_unsettled_write_to(connection, target) && row.entry.write.action != "upload"
        })
    }

    /// How many writes have an unknown outcome and are not being sent by any console.
    pub fn unknown_count(&self) -> usize {
        let is_unknown =
            |row: &&OutboxRow| row.entry.state == EntryState::Unknown && !row.is_being_sent;

        self.rows.iter().filter(is_unknown).count()
    }
}
