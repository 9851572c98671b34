//! Builds the lines of the list for one frame.
//!
//! Lines are built outwards from one row, and only until the screen is full. The cost of a frame
//! therefore does not grow with the scrollback, and only the events on the screen are parsed.

use std::ops::RangeInclusive;

use ratatui::layout::Rect;

use super::{EventsPane, bookmarks::Bookmarks, viewport::DrawnRows};
use crate::{
    app::{
        event_line,
        state::{
            State,
            scrollback::{Row, RowId},
        },
    },
    widgets::{Line, Role},
    workflows::filter::FilterQuery,
};

/// The width of the margin that shows bookmarks and the marked range.
const MARGIN_WIDTH: u16 = 2;

/// One line on the screen. When lines are wrapped, a row may have several.
pub struct ScreenLine {
    pub row: RowId,
    pub line: Line,
}

/// Splits the lines into one group for each row.
pub fn group_by_row(lines: &[ScreenLine]) -> impl Iterator<Item = &[ScreenLine]> {
    lines.chunk_by(|line, next_line| line.row == next_line.row)
}

impl EventsPane {
    /// The lines that fill the area, from the top. The viewport is told which rows they show.
    pub(super) fn lines_in_view(&self, area: Rect, state: &State) -> Vec<ScreenLine> {
        let margin = self.margin(state);
        let text_width = area.width.saturating_sub(self.margin_width());
        let builder = LineBuilder {
            state,
            style: self.line_style(area, state),
            query: self.highlighted_query(),
            margin,
            wrap_width: self.wraps_lines.then_some(usize::from(text_width)),
            height: usize::from(area.height),
        };

        let lines = if let Some(newest_in_view) = self.viewport.newest_in_view() {
            self.paused_lines(&builder, newest_in_view)
        } else if let Some(newest) = state.events.newest_id() {
            builder.screen_ending_at(newest)
        } else {
            Vec::new()
        };

        let is_too_long = |line: &ScreenLine| line.line.width() > usize::from(area.width);
        let has_more_at_right = !self.wraps_lines && lines.iter().any(is_too_long);
        self.reading.has_more_at_right.set(has_more_at_right);

        self.viewport.last_drawn.set(rows_of(&lines));
        lines
    }

    /// The names of the operator's columns, if there are any.
    pub(super) fn column_headings(&self, area: Rect, state: &State) -> Option<Line> {
        let selected = self.viewport.selected(&state.events)?;
        let style = self.line_style(area, state);
        if style.fields.columns.is_empty() {
            return None;
        }

        let margin = Line::plain(" ".repeat(self.margin_width().into()));
        Some(margin.join(event_line::column_headings(selected, state, &style)))
    }

    /// Every row matches the filter, so a search has the greater need of the highlight.
    fn highlighted_query(&self) -> &FilterQuery {
        if self.reading.search.query.is_empty() {
            &self.list.filter.query
        } else {
            &self.reading.search.query
        }
    }

    fn margin(&self, state: &State) -> Option<Margin<'_>> {
        (self.margin_width() > 0).then(|| Margin {
            bookmarks: &self.reading.bookmarks,
            range: self.marked_range(state),
        })
    }

    /// The margin takes no room until it has something to show.
    fn margin_width(&self) -> u16 {
        if self.reading.bookmarks.is_empty() && self.reading.range_start.is_none() {
            0
        } else {
            MARGIN_WIDTH
        }
    }

    /// Keeps the top row of the last frame, unless the view must move to show the selected row.
    fn paused_lines(&self, builder: &LineBuilder, newest_in_view: RowId) -> Vec<ScreenLine> {
        let events = &builder.state.events;
        let Some(selected) = self.viewport.selected_id(events) else {
            return Vec::new();
        };

        let top = if self.viewport.is_centred() {
            builder.top_row_that_centres(selected)
        } else {
            let last_drawn = self.viewport.last_drawn.get();
            last_drawn.map_or(selected, |drawn| drawn.first.min(selected))
        };
        let newest = newest_in_view.max(selected);

        // One line more than fits is built, to learn what lies below the screen.
        let mut lines: Vec<ScreenLine> = events
            .shown_forwards_from(top)
            .take_while(|row| row.id <= newest)
            .flat_map(|row| builder.lines_of(row))
            .take(builder.height + 1)
            .collect();

        let Some(line_below) = lines.get(builder.height) else {
            // The rows end within the screen, so any room is filled with earlier rows.
            return builder.screen_ending_at(newest);
        };

        // A selected row that is taller than the screen is shown from its first line.
        let is_selection_cut_off = line_below.row <= selected;
        let is_selection_at_top = lines[0].row == selected;
        if is_selection_cut_off && !is_selection_at_top {
            return builder.screen_ending_at(selected);
        }

        lines.truncate(builder.height);
        lines
    }

    fn line_style<'a>(&'a self, area: Rect, state: &'a State) -> event_line::EventLayout<'a> {
        let mut style = event_line::EventLayout::within(area.width, self.zone(state));

        let shows_several_agents = state.agents.len() > 1 && state.events.filter().agent.is_none();
        if shows_several_agents {
            style.add_agent_column(state);
        }
        if self.wraps_lines {
            style.text_width = usize::MAX;
        } else {
            style.sideways = self.reading.sideways;
            style.text_width += style.sideways;
        }
        style.fields = self.reading.fields.layout();

        style
    }
}

fn rows_of(lines: &[ScreenLine]) -> Option<DrawnRows> {
    Some(DrawnRows {
        first: lines.first()?.row,
        last: lines.last()?.row,
        count: group_by_row(lines).count(),
    })
}

/// The marks at the left of the rows.
struct Margin<'a> {
    bookmarks: &'a Bookmarks,
    range: Option<RangeInclusive<RowId>>,
}

impl Margin<'_> {
    fn beside(&self, row: &Row, state: &State) -> Line {
        let range = self.range.as_ref();
        let is_in_range = range.is_some_and(|range| range.contains(&row.id));

        let mark = match (self.bookmarks.is_on(row, state), is_in_range) {
            (true, true) => "*>",
            (true, false) => "* ",
            (false, true) => "> ",
            (false, false) => "  ",
        };
        Line::new(Role::Key, mark)
    }
}

/// Turns rows into lines, for a list of one size.
struct LineBuilder<'a> {
    state: &'a State,
    style: event_line::EventLayout<'a>,
    /// What this query matches is highlighted.
    query: &'a FilterQuery,
    margin: Option<Margin<'a>>,
    /// `None` if long lines are cut instead of wrapped.
    wrap_width: Option<usize>,
    height: usize,
}

impl LineBuilder<'_> {
    fn lines_of(&self, row: &Row) -> impl DoubleEndedIterator<Item = ScreenLine> + use<> {
        let mut line = event_line::line(row, self.state, &self.style);
        if !self.query.is_empty() {
            let matches = self.query.highlights(&line.text());
            line = line.highlighted(&matches);
        }

        let lines = match self.wrap_width {
            Some(width) => line.wrapped(width),
            None => vec![line],
        };

        let mark = match &self.margin {
            Some(margin) => margin.beside(row, self.state),
            None => Line::default(),
        };

        let row = row.id;
        lines.into_iter().map(move |line| ScreenLine {
            row,
            line: mark.clone().join(line),
        })
    }

    /// The row to start the screen with, so that this one is in the middle.
    fn top_row_that_centres(&self, middle: RowId) -> RowId {
        let mut room = self.height.saturating_sub(1) / 2;
        let mut top = middle;

        for row in self.state.events.shown_backwards_from(middle).skip(1) {
            let Some(room_left) = room.checked_sub(self.lines_of(row).count()) else {
                break;
            };
            room = room_left;
            top = row.id;
        }

        top
    }

    /// A screenful of lines, the last of which is the last line of this row.
    fn screen_ending_at(&self, last_row: RowId) -> Vec<ScreenLine> {
        let rows = self.state.events.shown_backwards_from(last_row);
        let mut lines: Vec<ScreenLine> = rows
            .flat_map(|row| self.lines_of(row).rev())
            .take(self.height)
            .collect();

        lines.reverse();
        lines
    }
}
