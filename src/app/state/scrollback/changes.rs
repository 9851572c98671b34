//! Puts settings changes and the operator's writes among the events, each at its time.

use std::sync::Arc;

use super::{Content, Row, RowId, Scrollback};
use crate::model::change::AgentChange;

/// No other row has this serial, so a change comes before the events of its millisecond.
const CHANGE_SERIAL: u64 = 0;

impl Scrollback {
    /// Replaces the rows of changes. `changes` are oldest first, and no two share a millisecond.
    pub fn set_changes(&mut self, changes: &[&Arc<AgentChange>]) {
        let present = self.rows.iter().filter_map(Row::change);
        if present.eq(changes.iter().copied()) {
            return;
        }

        let is_wanted = |change: &Arc<AgentChange>| changes.contains(&change);
        self.rows.retain(|row| row.change().is_none_or(is_wanted));

        for change in changes {
            let id = RowId::of_change(change);
            if self.get(id).is_some() {
                continue;
            }

            let row = Row {
                id,
                agent: change.agent,
                content: Content::Change(Arc::clone(change)),
                is_shown: self.filter.includes_agent(change.agent),
            };
            self.rows.insert(self.position(id), row);
        }
    }
}

impl RowId {
    /// The id that the row of this change has, or would have.
    pub fn of_change(change: &AgentChange) -> Self {
        Self {
            millisecond: change.time.as_millisecond(),
            serial: CHANGE_SERIAL,
        }
    }
}
