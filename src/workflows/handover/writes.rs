//! Folds the outbox's writes, so that a batch is one item of the handover.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{json::Change, model::write::WriteTarget, outbox::OutboxRow};

/// Writes that are alike but further apart than this are separate decisions.
const LONGEST_GAP_IN_BATCH: SignedDuration = SignedDuration::from_mins(10);

/// One write, or several that did the same for the same reason and ended alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WriteGroup {
    /// The name under which the outbox stores the action.
    pub action: String,
    /// As `outbox list` names it.
    pub state: String,
    pub actor: String,
    pub reason: String,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    /// What the last write was answered, unless it is done.
    pub last_answer: String,
    /// What a settings write changed. `None` for other writes, and if the values are not stored.
    pub changes: Option<Vec<Change>>,
    /// Never empty.
    pub writes: Vec<GroupedWrite>,
}

/// Where one write of a group went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupedWrite {
    /// The write's number in the outbox.
    pub id: i64,
    pub connection: String,
    /// The stored text of a [`WriteTarget`].
    pub target: String,
}

impl WriteGroup {
    pub(super) fn of(row: &OutboxRow) -> Self {
        let entry = &row.entry;
        let write = &entry.write;

        Self {
            action: write.action.clone(),
            state: row.state().to_owned(),
            actor: write.actor.clone(),
            reason: write.reason.clone(),
            first_at: entry.created,
            last_at: entry.created,
            last_answer: entry.last_answer.clone(),
            changes: write.changes(),
            writes: vec![GroupedWrite {
                id: entry.id,
                connection: entry.connection.clone(),
                target: write.target.to_string(),
            }],
        }
    }

    /// The first write's target. The others have the same, or are cases too.
    pub fn target(&self) -> WriteTarget {
        match self.writes.first() {
            Some(write) => WriteTarget::from_stored(&write.target),
            None => WriteTarget::default(),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let is_same_write = self.action == other.action
            && self.reason == other.reason
            && self.state == other.state
            && self.actor == other.actor
            && self.changes == other.changes;
        if !is_same_write {
            return false;
        }

        match (self.target(), other.target()) {
            (WriteTarget::Case(_), WriteTarget::Case(_)) => true,
            (target, other_target) => target == other_target,
        }
    }
}

/// `rows` come oldest first. A batch stays one group even if other writes went between its own.
pub fn fold(rows: &[OutboxRow]) -> Vec<WriteGroup> {
    let mut groups: Vec<WriteGroup> = Vec::new();

    for row in rows {
        let single = WriteGroup::of(row);
        let is_its_batch = |group: &&mut WriteGroup| {
            let gap = single.first_at.duration_since(group.last_at).abs();
            gap <= LONGEST_GAP_IN_BATCH && group.is_like(&single)
        };

        match groups.iter_mut().rev().find(is_its_batch) {
            Some(batch) => {
                batch.last_at = single.last_at;
                batch.last_answer = single.last_answer;
                batch.writes.extend(single.writes);
            }
            None => groups.push(single),
        }
    }

    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::write::StoredWrite,
        outbox::{EntryState, OutboxEntry},
    };

    fn row(action: &str, case_id: &str, minute: i64) -> OutboxRow {
        let entry = OutboxEntry {
            id: 1,
            key: String::new(),
            state: EntryState::Done,
            connection: "mail".into(),
            address: String::new(),
            write: StoredWrite {
                target: WriteTarget::Case(case_id.into()),
                action: action.into(),
                ..StoredWrite::default()
            },
            last_answer: String::new(),
            created: Timestamp::from_second(minute * 60).unwrap(),
        };

        OutboxRow {
            entry,
            is_being_sent: false,
        }
    }

    fn group_sizes(rows: &[OutboxRow]) -> Vec<usize> {
        fold(rows).iter().map(|group| group.writes.len()).collect()
    }

    #[test]
    fn two_batches_that_take_turns_are_two_groups() {
        let rows = [
            row("corrections", "A", 0),
            row("resume", "A", 0),
            row("corrections", "B", 1),
            row("resume", "B", 1),
        ];

        assert_eq!(group_sizes(&rows), [2, 2]);
    }

    #[test]
    fn a_refused_write_is_not_counted_with_those_that_are_done() {
        let mut refused = row("resolve", "B", 0);
        refused.entry.state = EntryState::Refused;

        let rows = [row("resolve", "A", 0), refused, row("resolve", "C", 0)];

        assert_eq!(group_sizes(&rows), [2, 1]);
    }

    #[test]
    fn the_same_action_an_hour_later_is_another_group() {
        let rows = [row("resolve", "A", 0), row("resolve", "B", 60)];

        assert_eq!(group_sizes(&rows), [1, 1]);
    }
}
