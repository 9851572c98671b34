//! Drawing on the screen. All text is drawn through `Canvas`, which replaces any character that
//! could control the terminal.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Margin, Position, Rect},
    style::Style,
    widgets::{Block, BorderType, Clear, Widget},
};

use super::{Line, Role, Scroll, Theme, saturating_u16, split_top, wrap};
use crate::text;

/// The room between a panel's outer edge and its content: the border, and a space at each side.
const PANEL_MARGIN: Margin = Margin::new(2, 1);
/// The columns and the rows that a panel takes besides its content.
pub const FRAME_COLUMNS: usize = 2 * PANEL_MARGIN.horizontal as usize;
pub const FRAME_ROWS: usize = 2 * PANEL_MARGIN.vertical as usize;
/// The fewest columns that are worth showing at the two sides of a dialog together.
const MIN_WIDTH_BESIDE_DIALOG: u16 = 16;
const ONE_COLUMN_MARGIN: Margin = Margin::new(1, 0);

/// What a click on a part of the screen selects.
#[derive(Clone, Copy)]
pub enum ClickTarget {
    Tab(usize),
    Section(usize),
    /// A row of the focused list, by its distance below the selected row.
    Row(isize),
    /// The panel that does not have the focus.
    OtherPane,
    Nothing,
}

/// One frame while it is being drawn.
pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: &'a Theme,
    /// Where the terminal's cursor goes. An input method shows its candidates there.
    pub cursor: Option<Position>,
    /// The areas that can be clicked. Where two overlap, the later one counts.
    pub click_targets: Vec<(Rect, ClickTarget)>,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: &'a Theme) -> Self {
        buffer.set_style(buffer.area, theme.style(Role::Text));

        Self {
            buffer,
            theme,
            cursor: None,
            click_targets: Vec::new(),
        }
    }

    pub fn has_colour(&self) -> bool {
        self.theme.style(Role::Error).fg.is_some()
    }

    /// Draws a line on one row of `area`. A line that does not fit ends in an ellipsis.
    pub fn line(&mut self, area: Rect, row: usize, line: &Line) {
        self.draw_line(area, row, line, None);
    }

    /// Draws one row of a list. A selected row is a bar across the whole of `area`.
    pub fn row(&mut self, area: Rect, row: usize, line: &Line, selected: bool) {
        let bar_style = selected.then(|| self.theme.style(Role::Selected));
        self.draw_line(area, row, line, bar_style);
    }

    fn draw_line(&mut self, area: Rect, row: usize, line: &Line, bar_style: Option<Style>) {
        let visible_area = area.intersection(self.buffer.area);
        let Some(row_area) = visible_area.rows().nth(row) else {
            return;
        };
        if row_area.width == 0 {
            return;
        }

        if let Some(bar_style) = bar_style {
            self.buffer.set_style(row_area, bar_style);
        }

        let mut x = row_area.x;
        for (role, part) in &line.parts {
            let style = match bar_style {
                Some(bar_style) if *role == Role::Match => bar_style.underlined(),
                Some(bar_style) => bar_style,
                None => self.theme.style(*role),
            };

            let room = usize::from(row_area.right() - x);
            let clipped = text::clip(part, room);
            let safe_text = text::safe(&clipped);
            let (end_x, _) = self
                .buffer
                .set_stringn(x, row_area.y, safe_text, room, style);
            x = end_x;

            let was_clipped = clipped != *part;
            if was_clipped || x == row_area.right() {
                break;
            }
        }
    }

    /// Makes one row of `area` clickable. `distance` is how far it is below the selected row.
    pub fn clickable_row(&mut self, area: Rect, row: usize, distance: isize) {
        if let Some(row_area) = area.rows().nth(row) {
            self.click_targets
                .push((row_area, ClickTarget::Row(distance)));
        }
    }

    pub fn right_aligned(&mut self, area: Rect, row: usize, line: &Line) {
        let width = saturating_u16(line.width()).min(area.width);
        let right_part = Rect {
            x: area.right() - width,
            width,
            ..area
        };

        self.line(right_part, row, line);
    }

    /// Wraps the lines and draws them from the top of `area`. Returns the area left below them.
    pub fn paragraph(&mut self, area: Rect, lines: &[Line]) -> Rect {
        let rows = wrap(lines, area.width);
        self.draw_rows(area, &rows);

        let (_, below) = split_top(area, rows.len());
        below
    }

    /// Wraps the lines, and draws the rows that `scroll` has in view.
    pub fn scrolled(&mut self, area: Rect, lines: &[Line], scroll: &Scroll) {
        self.scrolled_rows(area, &wrap(lines, area.width), scroll);
    }

    /// Draws the rows that `scroll` has in view. They must be wrapped already.
    pub fn scrolled_rows(&mut self, area: Rect, rows: &[Line], scroll: &Scroll) {
        let window = scroll.window(rows.len(), area.height.into(), None);
        let has_more_above = window.start > 0;
        let has_more_below = window.end < rows.len();

        self.draw_rows(area, &rows[window]);
        self.scroll_marks(area, has_more_above, has_more_below);
    }

    fn draw_rows(&mut self, area: Rect, rows: &[Line]) {
        for (row, line) in rows.iter().enumerate() {
            self.line(area, row, line);
        }
    }

    /// Draws arrows in the margin to the right of `area`, to show where there is more to see.
    pub fn scroll_marks(&mut self, area: Rect, has_more_above: bool, has_more_below: bool) {
        let margin = Rect {
            x: area.right(),
            width: 1,
            ..area
        };

        if has_more_above {
            self.line(margin, 0, &Line::new(Role::Key, "↑"));
        }
        if has_more_below {
            let last_row = area.height.saturating_sub(1);
            self.line(margin, last_row.into(), &Line::new(Role::Key, "↓"));
        }
    }

    /// Draws a border with a title. Returns the area for the content.
    pub fn panel(&mut self, area: Rect, title: &Line, focused: bool) -> Rect {
        let area = area.intersection(self.buffer.area);

        // The thick border shows the focus even where there is no colour.
        if focused {
            self.click_targets.push((area, ClickTarget::Nothing));
            self.draw_border(area, BorderType::Thick, Role::Focus);
        } else {
            self.click_targets.push((area, ClickTarget::OtherPane));
            self.draw_border(area, BorderType::Plain, Role::Border);
        }
        self.draw_panel_title(area, title);

        area.inner(PANEL_MARGIN)
    }

    fn draw_border(&mut self, area: Rect, border_type: BorderType, role: Role) {
        Block::bordered()
            .border_type(border_type)
            .border_style(self.theme.style(role))
            .render(area, self.buffer);
    }

    /// Draws the title over the top border, with a space at each side of it.
    fn draw_panel_title(&mut self, panel: Rect, title: &Line) {
        let top_border = Rect { height: 1, ..panel };
        let between_corners = top_border.inner(ONE_COLUMN_MARGIN);
        let width_with_spaces = saturating_u16(title.width() + 2);

        self.erase(Rect {
            width: between_corners.width.min(width_with_spaces),
            ..between_corners
        });
        self.line(between_corners.inner(ONE_COLUMN_MARGIN), 0, title);
    }

    /// Draws a panel over the middle of `within`, and returns the area for its content. `width` and
    /// `rows` are the size of the content; `dialog_width` gives a width that fits.
    pub fn dialog(&mut self, within: Rect, title: &str, width: u16, rows: usize) -> Rect {
        let outer_width = width.saturating_add(2 * PANEL_MARGIN.horizontal);
        let outer_height = saturating_u16(rows).saturating_add(2 * PANEL_MARGIN.vertical);
        let area = within.centered(
            Constraint::Length(outer_width),
            Constraint::Length(outer_height),
        );

        // Nothing behind a dialog has the cursor or can be clicked.
        self.cursor = None;
        self.click_targets.clear();
        self.erase(area);

        let focused = true;
        self.panel(area, &Line::new(Role::Title, title), focused)
    }

    /// Erases whatever has been drawn in `area`.
    pub fn erase(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);

        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.style(Role::Text));
        self.erase_wide_characters_left_of(area);
    }

    /// A wide character in the column just left of `area` would spill into it.
    fn erase_wide_characters_left_of(&mut self, area: Rect) {
        let Some(x) = area.x.checked_sub(1) else {
            return;
        };

        for y in area.top()..area.bottom() {
            if let Some(cell) = self.buffer.cell_mut((x, y))
                && text::width(cell.symbol()) > 1
            {
                cell.set_symbol(" ");
            }
        }
    }
}

/// The width of the content of a panel that fills `area`.
pub fn content_width(area: Rect) -> u16 {
    area.width.saturating_sub(2 * PANEL_MARGIN.horizontal)
}

/// The width for a dialog's content: `wanted`, or less if the dialog would not fit in `within`.
/// A dialog that would leave only unreadable strips at its sides covers them too.
pub fn dialog_width(within: Rect, wanted: u16) -> u16 {
    let widest = content_width(within);

    if widest.saturating_sub(wanted) < MIN_WIDTH_BESIDE_DIALOG {
        widest
    } else {
        wanted
    }
}
