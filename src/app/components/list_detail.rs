//! A list with a filter, and the detail of the selected row beside it.
//!
//! This handles what all such lists have in common: the filter's keys, which side has the focus,
//! scrolling and the raw view. The rows and the selection stay with the owner, because each kind of
//! row has its own identity.

use ratatui::layout::{Constraint, Layout, Rect};

use super::filter_bar::FilterBar;
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    widgets::{
        Canvas, Line, Motion, Scroll, TextField,
        table::{Column, Table},
    },
};

/// On a narrower screen, the list stands above its detail.
pub const SIDE_BY_SIDE_WIDTH: u16 = 110;

/// The view state of a list and its detail.
#[derive(Default)]
pub struct ListDetail {
    pub filter: FilterBar,
    pub is_detail_focused: bool,
    /// A panel of the owner's has the focus, and neither the list nor the detail does.
    pub is_focus_elsewhere: bool,
    /// The detail shows the row's JSON.
    pub shows_raw: bool,
    pub list_scroll: Scroll,
    pub detail_scroll: Scroll,
}

/// What the owner of a [`ListDetail`] must do after an action.
#[derive(Debug, PartialEq)]
pub enum ListResponse {
    /// The owner has nothing to do.
    Handled,
    /// Move the selection. [`ListDetail::step`] finds the new row.
    MoveSelection(Motion),
    /// Filter the rows again.
    FilterChanged,
    /// The action means nothing to the list. That includes `Back` when there is no detail to leave
    /// and no filter to clear.
    Ignored,
}

impl ListDetail {
    pub fn is_typing(&self) -> bool {
        self.filter.field.is_some()
    }

    pub fn is_list_focused(&self) -> bool {
        !self.is_detail_focused && !self.is_focus_elsewhere
    }

    /// The filter's key contexts while it is being typed, and otherwise the owner's.
    pub fn key_contexts(&self, owner_contexts: &'static [KeyContext]) -> &'static [KeyContext] {
        if self.is_typing() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            owner_contexts
        }
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    /// Returns whether the rows must be filtered again.
    pub fn on_field_changed(&mut self) -> bool {
        self.filter.on_field_changed()
    }

    pub fn on_action(&mut self, action: Action) -> ListResponse {
        let is_reading_detail = self.is_detail_focused && !self.is_typing();

        match action {
            Action::Move(motion) if is_reading_detail => self.detail_scroll.scroll_by(motion),
            Action::Move(motion) => return self.on_motion(motion),
            Action::Open => self.is_detail_focused = true,
            Action::NextPane => self.is_detail_focused = !self.is_detail_focused,
            Action::ToggleRawJson => self.shows_raw = !self.shows_raw,
            Action::Back if is_reading_detail => self.is_detail_focused = false,
            Action::Back if !self.filter.is_in_use() => return ListResponse::Ignored,
            Action::Filter | Action::Confirm | Action::Back => {
                return self.on_filter_action(action);
            }
            _ => return ListResponse::Ignored,
        }

        ListResponse::Handled
    }

    fn on_motion(&mut self, motion: Motion) -> ListResponse {
        let has_recalled_filter = self.filter.recall(motion);

        if has_recalled_filter {
            ListResponse::FilterChanged
        } else {
            ListResponse::MoveSelection(motion)
        }
    }

    fn on_filter_action(&mut self, action: Action) -> ListResponse {
        self.is_detail_focused = false;

        let has_changed = self.filter.on_action(action);
        if has_changed {
            ListResponse::FilterChanged
        } else {
            ListResponse::Handled
        }
    }

    /// The row that `motion` leads to from row `selected`, in a list of `length` rows.
    pub fn step(&self, selected: usize, length: usize, motion: Motion) -> usize {
        self.list_scroll.move_selection(selected, length, motion)
    }

    /// Draws the list's frame and its filter, and returns the area that is left for the rows.
    pub fn draw_list_panel(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        title: &Line,
        state: &State,
    ) -> Rect {
        let inner = canvas.panel(area, title, self.is_list_focused());

        self.filter.draw(canvas, inner, state.keymap)
    }

    /// The table for the list's rows.
    pub fn table<'a>(&'a self, columns: &'a [Column], length: usize, selected: usize) -> Table<'a> {
        Table {
            columns,
            length,
            selected: Some(selected),
            focused: self.is_list_focused(),
            scroll: &self.list_scroll,
        }
    }

    /// Draws the detail's frame, and returns the area inside it.
    pub fn draw_detail_panel(&self, canvas: &mut Canvas, area: Rect, title: &Line) -> Rect {
        canvas.panel(area, title, self.is_detail_focused)
    }
}

/// The areas of a list and its detail. The list takes `list_percent` of the room.
pub fn split(area: Rect, list_percent: u16) -> [Rect; 2] {
    let shares = [Constraint::Percentage(list_percent), Constraint::Fill(1)];

    if area.width >= SIDE_BY_SIDE_WIDTH {
        Layout::horizontal(shares).areas(area)
    } else {
        Layout::vertical(shares).areas(area)
    }
}

/// Where the selection goes when a list's rows are replaced: to the same row if it is still there,
/// or else to the nearest row below it, or else to the nearest above.
///
/// `new_position` finds an old row among the new ones.
pub fn follow_selection<T>(
    old_rows: &[T],
    old_index: usize,
    new_position: impl FnMut(&T) -> Option<usize>,
) -> Option<usize> {
    let (above, selected_and_below) = old_rows.split_at(old_index.min(old_rows.len()));

    selected_and_below
        .iter()
        .chain(above.iter().rev())
        .find_map(new_position)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection_after_b_in(new_rows: &[char]) -> Option<char> {
        let new_position = |old: &char| new_rows.iter().position(|new| new == old);

        follow_selection(&['a', 'b', 'c'], 1, new_position).map(|index| new_rows[index])
    }

    #[test]
    fn the_selection_stays_on_its_row_when_a_row_is_added_above() {
        assert_eq!(selection_after_b_in(&['z', 'a', 'b', 'c']), Some('b'));
    }

    #[test]
    fn the_selection_moves_down_when_its_row_goes() {
        assert_eq!(selection_after_b_in(&['a', 'c']), Some('c'));
    }

    #[test]
    fn the_selection_moves_up_when_nothing_is_left_below() {
        assert_eq!(selection_after_b_in(&['a']), Some('a'));
    }
}
