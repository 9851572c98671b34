//! What is drawn around every tab: the tab bar and the connections above it, and the status line
//! and the footer below it.

mod connections;
mod footer;
mod remote;
mod status_line;
mod tab_bar;

use ratatui::layout::Rect;

use self::footer::Hints;
pub use self::{
    connections::{health, state_mark, stream_label},
    footer::hints,
    remote::{loading_or_error, panel_title},
    status_line::draw_status,
};
use super::{state::State, tab::Tab};
use crate::widgets::{Canvas, split_bottom, split_left, split_top};

/// The columns that are left to the tab bar when the connections share its row.
const TAB_BAR_WIDTH: usize = 84;
/// The columns that each connection needs in order to share the tab bar's row.
const CONNECTION_WIDTH: usize = 38;

/// Draws the header and the footer, and returns the area that is left for the tab.
pub fn draw_frame(canvas: &mut Canvas, area: Rect, state: &State, tab: Tab, hints: &Hints) -> Rect {
    let below_header = draw_header(canvas, area, state, tab);

    // The row above the footer is left for the status line.
    let (body, last_rows) = split_bottom(below_header, 2);
    canvas.line(last_rows, 1, &hints.line(usize::from(area.width)));

    body
}

/// Draws the tab bar and the connections, on one row if they fit. Returns the area below them.
fn draw_header(canvas: &mut Canvas, area: Rect, state: &State, tab: Tab) -> Rect {
    let width = usize::from(area.width);
    let (first_row, below_first_row) = split_top(area, 1);
    tab_bar::draw(canvas, first_row, state, tab);

    let connection_count = state.writable_connections().count();
    let fits_one_row =
        connection_count == 0 || width >= TAB_BAR_WIDTH + CONNECTION_WIDTH * connection_count;

    if fits_one_row {
        let (_, beside_tab_bar) = split_left(first_row, TAB_BAR_WIDTH);
        let line = connections::line(state, width.saturating_sub(TAB_BAR_WIDTH));
        canvas.right_aligned(beside_tab_bar, 0, &line);

        below_first_row
    } else {
        let (second_row, below_second_row) = split_top(below_first_row, 1);
        canvas.line(second_row, 0, &connections::line(state, width));

        below_second_row
    }
}
