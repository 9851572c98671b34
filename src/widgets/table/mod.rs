//! The table that every list is drawn with. Only the visible rows are built.

mod grid;
mod words;

use ratatui::layout::Rect;

pub use self::grid::grid;
use super::{Canvas, Line, Role, Scroll, split_top};
use crate::text;

/// The spaces between two columns.
const GAP: usize = 2;
/// Optional columns are hidden before the flexible column gets narrower than this.
const MIN_FLEXIBLE_WIDTH: usize = 18;
/// Columns that share a width are not narrowed below this while there is a column left to drop.
const MIN_SHARED_WIDTH: usize = 19;

/// The start of the selected row, and of every other row.
const POINTER: &str = "▸ ";
const NO_POINTER: &str = "  ";
pub const POINTER_WIDTH: usize = NO_POINTER.len();

/// The title of one column, and how its width is decided.
#[derive(Clone)]
pub struct Column {
    title: String,
    /// The width that the column asks for. A fixed column whose width is 0 is hidden.
    width: usize,
    /// A flexible column gets what the others leave, whatever it asks for.
    is_flexible: bool,
    /// The column is hidden if it would leave the flexible column less than this.
    must_leave: Option<usize>,
}

impl Column {
    /// A column of this width, or of its title's width if that is more.
    pub fn fixed(title: &str, width: usize) -> Self {
        Self {
            title: title.to_owned(),
            width: width.max(text::width(title)),
            is_flexible: false,
            must_leave: None,
        }
    }

    /// A column as wide as the widest of `texts`, up to `max_width`.
    pub fn fitting<S: AsRef<str>>(
        title: &str,
        texts: impl IntoIterator<Item = S>,
        max_width: usize,
    ) -> Self {
        let widest = texts
            .into_iter()
            .map(|text| text::width(text.as_ref()))
            .max()
            .unwrap_or(0);

        Self::fixed(title, widest.min(max_width))
    }

    /// A column that takes the width that the others leave.
    pub fn flexible(title: &str) -> Self {
        Self::fixed(title, 0).stretched()
    }

    /// Makes the column flexible. Its width then counts only for [`wanted_width`].
    pub fn stretched(self) -> Self {
        Self {
            is_flexible: true,
            ..self
        }
    }

    /// Lets the column be hidden when the table is narrow.
    pub fn optional(self) -> Self {
        self.only_if_it_leaves(MIN_FLEXIBLE_WIDTH)
    }

    /// Hides the column if the flexible column would otherwise be narrower than `width`.
    pub fn only_if_it_leaves(self, width: usize) -> Self {
        Self {
            must_leave: Some(width),
            ..self
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Hides the column unless `is_shown`. Each row must still have a cell for it.
    pub fn only_if(self, is_shown: bool) -> Self {
        if is_shown { self } else { Self::fixed("", 0) }
    }
}

/// What one row of a table holds.
pub enum TableRow {
    Cells(Vec<Line>),
    /// One line that runs across all the columns.
    Heading(Line),
}

/// All that is needed to draw a table, apart from its cells.
pub struct Table<'a> {
    pub columns: &'a [Column],
    /// The number of rows, visible or not.
    pub length: usize,
    pub selected: Option<usize>,
    /// Without the focus, the selected row has a pointer but is not highlighted.
    pub focused: bool,
    pub scroll: &'a Scroll,
}

impl Table<'_> {
    /// Draws the table, asking `cells_of_row` for the cells of each visible row. Returns the area
    /// of the selected row.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        cells_of_row: impl Fn(usize) -> Vec<Line>,
    ) -> Option<Rect> {
        self.draw_rows(canvas, area, |index| TableRow::Cells(cells_of_row(index)))
    }

    /// Like [`Self::draw`], for a table that has headings among its rows.
    pub fn draw_rows(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        row_at: impl Fn(usize) -> TableRow,
    ) -> Option<Rect> {
        let room = usize::from(area.width).saturating_sub(POINTER_WIDTH);
        let widths = self.column_widths(room);

        let body = self.draw_header(canvas, area, &widths);
        let window = self
            .scroll
            .window(self.length, body.height.into(), self.selected);

        for (screen_row, index) in window.clone().enumerate() {
            let is_selected = self.selected == Some(index);
            let pointer = if is_selected { POINTER } else { NO_POINTER };
            let line = match row_at(index) {
                TableRow::Cells(cells) => row_line(pointer, cells, &widths),
                TableRow::Heading(heading) => Line::new(Role::Key, pointer).join(heading),
            };
            canvas.row(body, screen_row, &line, is_selected && self.focused);

            if self.focused
                && let Some(selected) = self.selected
            {
                let distance = index.cast_signed() - selected.cast_signed();
                canvas.clickable_row(body, screen_row, distance);
            }
        }
        canvas.scroll_marks(body, window.start > 0, window.end < self.length);

        let selected_screen_row = self.selected?.checked_sub(window.start)?;
        body.rows().nth(selected_screen_row)
    }

    /// Draws the titles, if any column has one. Returns the area left for the rows.
    fn draw_header(&self, canvas: &mut Canvas, area: Rect, widths: &[usize]) -> Rect {
        let has_titles = self.columns.iter().any(|column| !column.title.is_empty());
        if !has_titles {
            return area;
        }

        let titles = self
            .columns
            .iter()
            .map(|column| Line::muted(&column.title))
            .collect();

        let (header, body) = split_top(area, 1);
        canvas.line(header, 0, &row_line(NO_POINTER, titles, widths));
        body
    }

    /// The width of each column, which is 0 for a hidden one.
    fn column_widths(&self, room: usize) -> Vec<usize> {
        let mut widths: Vec<usize> = self
            .columns
            .iter()
            .map(|column| if column.is_flexible { 0 } else { column.width })
            .collect();

        // Optional columns are hidden from the right.
        for (index, column) in self.columns.iter().enumerate().rev() {
            if let Some(flexible_width) = column.must_leave
                && total_width(&widths) + flexible_width > room
            {
                widths[index] = 0;
            }
        }

        let flexible_index = self.columns.iter().position(|column| column.is_flexible);
        if let Some(index) = flexible_index {
            widths[index] = room.saturating_sub(total_width(&widths));
        }

        widths
    }
}

/// The width of a table in which each column has the width that it asks for.
pub fn wanted_width(column_widths: impl IntoIterator<Item = usize>) -> usize {
    let widths: Vec<usize> = column_widths.into_iter().collect();

    POINTER_WIDTH + total_width(&widths).saturating_sub(GAP)
}

/// The room that the visible columns take, each with its gap.
fn total_width(widths: &[usize]) -> usize {
    widths
        .iter()
        .filter(|width| **width > 0)
        .map(|width| width + GAP)
        .sum()
}

/// Shares `room` between columns that want these widths, and returns the widths of those that fit.
/// The widest columns are narrowed first. If that is not enough, the last columns are dropped.
pub fn share_width(mut wanted_widths: Vec<usize>, room: usize) -> Vec<usize> {
    while wanted_widths.len() > 1 && capped_total_width(&wanted_widths, MIN_SHARED_WIDTH) > room {
        wanted_widths.pop();
    }

    let max_width = (1..=room)
        .rev()
        .find(|max_width| capped_total_width(&wanted_widths, *max_width) <= room)
        .unwrap_or(1);

    wanted_widths
        .into_iter()
        .map(|width| width.clamp(1, max_width))
        .collect()
}

/// The room that the columns take, each with its gap, if none is wider than `max_width`.
fn capped_total_width(wanted_widths: &[usize], max_width: usize) -> usize {
    wanted_widths
        .iter()
        .map(|&width| width.clamp(1, max_width) + GAP)
        .sum()
}

fn row_line(pointer: &str, cells: Vec<Line>, widths: &[usize]) -> Line {
    let mut line = Line::new(Role::Key, pointer);
    let visible_cells = cells
        .into_iter()
        .zip(widths)
        .filter(|(_, width)| **width > 0);

    for (index, (cell, &width)) in visible_cells.enumerate() {
        let gap = if index == 0 { 0 } else { GAP };
        line = line.and(Role::Text, " ".repeat(gap));
        line = append_cell(line, cell, width);
    }

    line
}

/// Appends a cell, clipped or padded to exactly `width` columns.
fn append_cell(mut line: Line, cell: Line, width: usize) -> Line {
    let mut room = width;

    for (role, part) in cell.parts {
        let clipped = text::clip(&part, room);
        let was_clipped = clipped != part;

        room = room.saturating_sub(text::width(&clipped));
        line = line.and(role, clipped);
        if was_clipped {
            break;
        }
    }

    line.and(Role::Text, " ".repeat(room))
}
