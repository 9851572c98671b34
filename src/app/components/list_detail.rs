//! A list with a filter, and the detail of the selected row beside it.
//!
//! This handles what all such lists have in common: the filter's keys, which side has the focus,
//! how they share the room, scrolling and the raw view. The rows and the selection stay with the
//! owner, because each kind of row has its own identity.

use ratatui::layout::{Constraint, Layout, Rect};

use super::filter_bar::FilterBar;
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    widgets::{
        Canvas, FRAME_COLUMNS, FRAME_ROWS, Line, Motion, Scroll, TextField, split_left, split_top,
        table::{Column, Table},
    },
};

/// On a narrower screen, the list stands above its detail.
pub const SIDE_BY_SIDE_WIDTH: u16 = 110;

/// Above its detail, a list that is long enough shows at least this many rows.
pub const ROWS_IN_VIEW: usize = 12;

/// The least width of a detail's panel beside the list, without the focus and with it.
const MIN_DETAIL_WIDTH: usize = 44;
pub const READING_WIDTH: usize = 72;
/// The least height of a detail's panel below the list.
const MIN_DETAIL_HEIGHT: usize = FRAME_ROWS + 1;

/// The room that a list needs to show everything. It must not depend on the selection, or the
/// panels would move with it.
#[derive(Clone, Copy)]
pub struct ListSize {
    pub width: usize,
    pub rows: usize,
    /// The column titles and any notes.
    pub header_rows: usize,
}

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

    pub fn is_reading_detail(&self) -> bool {
        self.is_detail_focused && !self.is_typing()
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
        let is_reading_detail = self.is_reading_detail();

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

    /// The areas of the list and of the detail. On a narrow screen, a detail that is being read
    /// takes all the room, and the list has none.
    pub fn areas(&self, area: Rect, list: ListSize) -> (Option<Rect>, Rect) {
        let (list_area, detail_area) = if area.width >= SIDE_BY_SIDE_WIDTH {
            split_left(area, self.list_width(area.width.into(), list))
        } else if self.is_detail_focused && list.rows > 0 {
            return (None, area);
        } else {
            split_top(area, self.list_height(area.height.into(), list))
        };

        (Some(list_area), detail_area)
    }

    /// Beside its detail, the list has half of the width, and more if it would be cut.
    fn list_width(&self, width: usize, list: ListSize) -> usize {
        let least_detail = if self.is_detail_focused {
            READING_WIDTH
        } else {
            MIN_DETAIL_WIDTH
        };
        let widest = width - least_detail.max(width * 3 / 10);

        let wanted = list.width.saturating_add(FRAME_COLUMNS);
        wanted.max(width / 2).min(widest)
    }

    /// Above its detail, a long list has most of the height, and a short one leaves what it can.
    fn list_height(&self, height: usize, list: ListSize) -> usize {
        let most_rows = ROWS_IN_VIEW.max(height / 2);

        // The list keeps its size while typing changes its rows. An empty one has to say why.
        let rows = if self.is_typing() || list.rows == 0 {
            most_rows
        } else {
            list.rows.min(most_rows)
        };
        let filter_rows = usize::from(self.filter.is_in_use());

        let wanted = FRAME_ROWS + list.header_rows + rows + filter_rows;
        let tallest = height.saturating_sub(MIN_DETAIL_HEIGHT);
        wanted.max(height * 2 / 5).min(tallest)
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

/// The areas of two panels with fixed shares. The first takes `list_percent` of the room.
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

    const SMALL: Rect = Rect::new(0, 0, 80, 20);
    const LARGE: Rect = Rect::new(0, 0, 200, 46);

    fn list_area(area: Rect, width: usize, rows: usize) -> Rect {
        let size = ListSize {
            width,
            rows,
            header_rows: 1,
        };

        let (list_area, _) = ListDetail::default().areas(area, size);
        list_area.unwrap()
    }

    #[test]
    fn a_list_beside_its_detail_is_as_wide_as_its_rows() {
        assert_eq!(list_area(LARGE, 120, 5).width, 124);
    }

    #[test]
    fn the_widest_list_leaves_room_for_its_detail() {
        assert_eq!(list_area(LARGE, usize::MAX, 5).width, 140);
    }

    #[test]
    fn a_long_list_has_most_of_a_small_screen() {
        assert_eq!(list_area(SMALL, 60, 500).height, 15);
    }

    #[test]
    fn a_short_list_leaves_most_of_a_small_screen_to_its_detail() {
        assert_eq!(list_area(SMALL, 60, 2).height, 8);
    }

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
