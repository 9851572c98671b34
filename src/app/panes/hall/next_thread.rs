//! Selects the next waiting thread after a reply, and keeps from it the keys that were typed before
//! the operator could see it.

use jiff::Timestamp;

use super::HallPane;
use crate::app::{
    context::Context,
    state::{State, typing::REACTION_TIME},
};

/// When the operator could first see a selection that the console has moved.
#[derive(Clone, Copy, Default)]
pub enum MovedSelection {
    #[default]
    NotMoved,
    /// The new selection will be in any frame after this one.
    ShownAfterFrame(u64),
    ShownAt(Timestamp),
}

impl MovedSelection {
    pub fn on_frame_drawn(&mut self, frame: u64, now: Timestamp) {
        if let Self::ShownAfterFrame(earlier_frame) = *self
            && frame > earlier_frame
        {
            *self = Self::ShownAt(now);
        }
    }

    /// Whether the present key belongs to a run that began before the operator saw the selection.
    pub fn is_key_too_early(self, state: &State) -> bool {
        match self {
            Self::NotMoved => false,
            Self::ShownAfterFrame(_) => true,
            Self::ShownAt(shown) => state.typing.started_at.duration_since(shown) < REACTION_TIME,
        }
    }
}

impl HallPane {
    /// The ids of the threads below the selection, and then of those above it.
    pub(super) fn ids_after_selection(&self) -> Vec<String> {
        let below = self.rows.iter().skip(self.selected_row + 1);
        let above = self.rows.iter().take(self.selected_row);

        below
            .chain(above)
            .map(|item| item.thread.id.clone())
            .collect()
    }

    /// Selects the first of these threads that waits for this account, or else any other that does.
    pub(super) fn select_next_waiting(&mut self, preferred_ids: &[String], cx: &mut Context) {
        let Some(inbox) = &cx.state.hall.inbox.value else {
            return;
        };
        let is_waiting =
            |row: &usize| *row != self.selected_row && self.rows[*row].needs_us(&inbox.account.id);

        let preferred_rows = preferred_ids.iter().filter_map(|id| self.row_of(id));
        let Some(row) = preferred_rows.chain(0..self.rows.len()).find(is_waiting) else {
            return;
        };

        self.select(row, cx);
        self.moved_selection = MovedSelection::ShownAfterFrame(cx.state.frame);
    }

    pub(super) fn refuse_early_key(&self, cx: &mut Context) {
        let id = self.selected_id().unwrap_or("another thread");

        cx.info(format!(
            "That key came too quickly: {id} is now selected. Pause, and press it again"
        ));
    }
}
