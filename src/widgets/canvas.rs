//! The only way to put text on the screen, and so the one place where it is made safe.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Margin, Position, Rect},
    widgets::{Block, BorderType, Clear, Widget},
};

use super::{Line, Role, Scroll, Theme};
use crate::text;

/// What a click on a part of the frame means.
#[derive(Clone, Copy)]
pub enum ClickTarget {
    Tab(usize),
    Section(usize),
    /// So many rows below the selected one, in the list that has the keys.
    Row(isize),
    OtherPane,
    Nothing,
}

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: &'a Theme,
    /// Where the terminal's own cursor goes. An input method draws its candidates there.
    pub cursor: Option<Position>,
    /// A later one lies over an earlier.
    pub targets: Vec<(Rect, ClickTarget)>,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: &'a Theme) -> Self {
        buffer.set_style(buffer.area, theme.style(Role::Text));
        Self {
            buffer,
            theme,
            cursor: None,
            targets: Vec::new(),
        }
    }

    pub fn has_colour(&self) -> bool {
        self.theme.style(Role::Error).fg.is_some()
    }

    /// Draws on row `row` of `area`, ending in an ellipsis if it does not fit.
    pub fn line(&mut self, area: Rect, row: usize, line: &Line) {
        self.draw(area, row, line, false);
    }

    /// The same, as a bar across the area if it is selected.
    pub fn row(&mut self, area: Rect, row: usize, line: &Line, selected: bool) {
        self.draw(area, row, line, selected);
    }

    fn draw(&mut self, area: Rect, row: usize, line: &Line, selected: bool) {
        let area = area.intersection(self.buffer.area);
        let Some(row) = area.rows().nth(row).filter(|row| row.width > 0) else {
            return;
        };
        let bar = self.theme.style(Role::Selected);
        if selected {
            self.buffer.set_style(row, bar);
        }
        let mut x = row.x;
        for (role, part) in &line.parts {
            let room = usize::from(row.right() - x);
            let style = match role {
                Role::Match if selected => bar.underlined(),
                _ if selected => bar,
                role => self.theme.style(*role),
            };
            let shown = text::clip(part, room);
            x = self
                .buffer
                .set_stringn(x, row.y, text::safe(&shown), room, style)
                .0;
            if shown != *part || x == row.right() {
                break;
            }
        }
    }

    pub fn clickable_row(&mut self, area: Rect, row: usize, distance: isize) {
        self.targets.extend(
            area.rows()
                .nth(row)
                .map(|row| (row, ClickTarget::Row(distance))),
        );
    }

    pub fn right_aligned(&mut self, area: Rect, row: usize, line: &Line) {
        let width = cells(line.width()).min(area.width);
        self.line(
            Rect {
                x: area.right() - width,
                width,
                ..area
            },
            row,
            line,
        );
    }

    /// Wrapped text from the top of `area`. Returns what is left below it.
    pub fn paragraph(&mut self, area: Rect, lines: &[Line]) -> Rect {
        let rows = wrap(lines, area.width);
        rows.iter()
            .enumerate()
            .for_each(|(row, line)| self.line(area, row, line));
        split_top(area, rows.len()).1
    }

    pub fn scrolled(&mut self, area: Rect, lines: &[Line], scroll: &Scroll) {
        self.scrolled_rows(area, &wrap(lines, area.width), scroll);
    }

    /// `rows` are wrapped already.
    pub fn scrolled_rows(&mut self, area: Rect, rows: &[Line], scroll: &Scroll) {
        let window = scroll.window(rows.len(), area.height.into(), None);
        rows[window.clone()]
            .iter()
            .enumerate()
            .for_each(|(row, line)| self.line(area, row, line));
        self.scroll_marks(area, window.start > 0, window.end < rows.len());
    }

    /// Arrows in the margin to the right of `area`, where there is more.
    pub fn scroll_marks(&mut self, area: Rect, above: bool, below: bool) {
        let margin = Rect {
            x: area.right(),
            width: 1,
            ..area
        };
        for (shown, row, mark) in [(above, 0, "↑"), (below, area.height.saturating_sub(1), "↓")]
        {
            if shown {
                self.line(margin, row.into(), &Line::new(Role::Key, mark));
            }
        }
    }

    /// A frame with a title. Returns the area inside it, less a margin at each side.
    pub fn panel(&mut self, area: Rect, title: &Line, focused: bool) -> Rect {
        let area = area.intersection(self.buffer.area);
        self.targets.push((
            area,
            if focused {
                ClickTarget::Nothing
            } else {
                ClickTarget::OtherPane
            },
        ));
        // The heavier line shows the focus where there is no colour.
        let (kind, role) = if focused {
            (BorderType::Thick, Role::Focus)
        } else {
            (BorderType::Plain, Role::Border)
        };
        Block::bordered()
            .border_type(kind)
            .border_style(self.theme.style(role))
            .render(area, self.buffer);
        let top = Rect { height: 1, ..area }.inner(Margin::new(1, 0));
        self.blank(Rect {
            width: top.width.min(cells(title.width() + 2)),
            ..top
        });
        self.line(top.inner(Margin::new(1, 0)), 0, title);
        area.inner(Margin::new(2, 1))
    }

    /// A panel over the middle of `within`, with room for `rows`. `dialog_width` says how wide they may be.
    pub fn dialog(&mut self, within: Rect, title: &str, width: u16, rows: usize) -> Rect {
        let area = within.centered(
            Constraint::Length(width.saturating_add(4)),
            Constraint::Length(cells(rows + 2)),
        );
        self.cursor = None;
        self.targets.clear();
        self.blank(area);
        self.panel(area, &Line::new(Role::Title, title), true)
    }

    pub fn blank(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.style(Role::Text));
        // A wide character just outside would spill over the edge.
        for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
            if let Some(cell) = self
                .buffer
                .cell_mut((area.x - 1, y))
                .filter(|cell| text::width(cell.symbol()) > 1)
            {
                cell.set_symbol(" ");
            }
        }
    }
}

pub fn dialog_width(within: Rect, wanted: u16) -> u16 {
    wanted.min(within.width.saturating_sub(4))
}

pub fn wrap(lines: &[Line], width: u16) -> Vec<Line> {
    lines
        .iter()
        .flat_map(|line| line.wrapped(width.into()))
        .collect()
}

pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = cells(rows).min(area.height);
    (
        Rect { height, ..area },
        Rect {
            y: area.y + height,
            height: area.height - height,
            ..area
        },
    )
}

pub fn split_bottom(area: Rect, rows: usize) -> (Rect, Rect) {
    split_top(area, usize::from(area.height).saturating_sub(rows))
}

pub fn split_left(area: Rect, columns: usize) -> (Rect, Rect) {
    let width = cells(columns).min(area.width);
    (
        Rect { width, ..area },
        Rect {
            x: area.x + width,
            width: area.width - width,
            ..area
        },
    )
}

pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}
