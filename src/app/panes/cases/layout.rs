//! Shares the tab between the list and the selected case.

use ratatui::layout::Rect;

use super::CasesPane;
use crate::{
    app::{components::list_detail, state::State},
    widgets::{split_left, split_top},
};

/// The list's share of the tab, unless it needs more or the detail cannot use the rest.
const LIST_PERCENT: u16 = 52;
/// A wider detail is no easier to read, so further columns go to the titles in the list.
const MAX_DETAIL_WIDTH: u16 = 72;
/// Above the detail, the list grows until it shows this many cases.
pub const CASES_IN_VIEW: usize = 12;
/// The list's border and its column titles.
const LIST_FRAME_HEIGHT: usize = 3;
/// The detail's border and one line.
const MIN_DETAIL_HEIGHT: usize = 3;
/// The list's share of a narrow screen while the operator reads the case.
const READING_LIST_PERCENT: u16 = 30;

impl CasesPane {
    /// The areas of the list and of the detail.
    pub(super) fn areas(&self, area: Rect, state: &State) -> [Rect; 2] {
        let is_side_by_side = area.width >= list_detail::SIDE_BY_SIDE_WIDTH;
        if !is_side_by_side && self.list.is_detail_focused {
            return list_detail::split(area, READING_LIST_PERCENT);
        }

        let [usual_list, usual_detail] = list_detail::split(area, LIST_PERCENT);
        if is_side_by_side {
            let list_width = area.width - usual_detail.width.min(MAX_DETAIL_WIDTH);
            return split_left(area, list_width.into()).into();
        }

        let tallest = usize::from(area.height).saturating_sub(MIN_DETAIL_HEIGHT);
        let wanted = self.wanted_list_height(state).min(tallest);
        split_top(area, wanted.max(usual_list.height.into())).into()
    }

    fn wanted_list_height(&self, state: &State) -> usize {
        let heading_rows = usize::from(!self.queue.groups.is_empty());
        let entry_rows = self.queue.entries.len().min(CASES_IN_VIEW + heading_rows);
        let warning_rows = usize::from(self.is_list_incomplete(state));
        let filter_rows = usize::from(self.list.filter.is_in_use());

        LIST_FRAME_HEIGHT + entry_rows + warning_rows + filter_rows
    }
}
