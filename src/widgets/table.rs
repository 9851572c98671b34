//! The table behind every list. Only the rows that are visible are built.

use ratatui::layout::Rect;

use super::{Canvas, Line, Role, Scroll, split_top};
use crate::text;

const GAP: usize = 2;
/// Optional columns are left out before the flexible one gets narrower than this.
const LEAST_FLEXIBLE: usize = 18;

#[derive(Clone)]
pub struct Column {
    title: String,
    /// `None` takes what is left.
    width: Option<usize>,
    optional: bool,
}

impl Column {
    pub fn fixed(title: &str, width: usize) -> Self {
        Self {
            title: title.to_owned(),
            width: Some(width.max(text::width(title))),
            optional: false,
        }
    }

    /// As wide as its widest text, up to `limit`.
    pub fn fitting<S: AsRef<str>>(
        title: &str,
        texts: impl IntoIterator<Item = S>,
        limit: usize,
    ) -> Self {
        Self::fixed(
            title,
            texts
                .into_iter()
                .map(|text| text::width(text.as_ref()))
                .max()
                .unwrap_or(0)
                .min(limit),
        )
    }

    pub fn flexible(title: &str) -> Self {
        Self {
            title: title.to_owned(),
            width: None,
            optional: false,
        }
    }

    pub fn optional(self) -> Self {
        Self {
            optional: true,
            ..self
        }
    }

    pub fn only_if(self, shown: bool) -> Self {
        if shown { self } else { Self::fixed("", 0) }
    }
}

pub struct Table<'a> {
    pub columns: &'a [Column],
    pub length: usize,
    pub selected: Option<usize>,
    /// Without the focus, the selection is only pointed at.
    pub focused: bool,
    pub scroll: &'a Scroll,
}

impl Table<'_> {
    /// Returns the selected row's place on the screen.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        cells: impl Fn(usize) -> Vec<Line>,
    ) -> Option<Rect> {
        let widths = self.widths(usize::from(area.width).saturating_sub(2));
        let has_titles = self.columns.iter().any(|column| !column.title.is_empty());
        let (head, body) = split_top(area, has_titles.into());
        let titles = self
            .columns
            .iter()
            .map(|column| Line::muted(&column.title))
            .collect();
        canvas.line(head, 0, &join("  ", titles, &widths));
        let window = self
            .scroll
            .window(self.length, body.height.into(), self.selected);
        for (row, index) in window.clone().enumerate() {
            let selected = self.selected == Some(index);
            canvas.row(
                body,
                row,
                &join(if selected { "▸ " } else { "  " }, cells(index), &widths),
                selected && self.focused,
            );
            if let Some(from) = self.selected.filter(|_| self.focused) {
                canvas.clickable_row(body, row, index.cast_signed() - from.cast_signed());
            }
        }
        canvas.scroll_marks(body, window.start > 0, window.end < self.length);
        body.rows().nth(self.selected?.checked_sub(window.start)?)
    }

    fn widths(&self, room: usize) -> Vec<usize> {
        let mut widths: Vec<usize> = self
            .columns
            .iter()
            .map(|column| column.width.unwrap_or(0))
            .collect();
        let used = |widths: &[usize]| {
            widths
                .iter()
                .filter(|width| **width > 0)
                .map(|width| width + GAP)
                .sum::<usize>()
        };
        for (index, _) in self
            .columns
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, column)| column.optional)
        {
            if used(&widths) + LEAST_FLEXIBLE > room {
                widths[index] = 0;
            }
        }
        if let Some(flexible) = self
            .columns
            .iter()
            .position(|column| column.width.is_none())
        {
            widths[flexible] = room.saturating_sub(used(&widths));
        }
        widths
    }
}

/// Widths for as many of the columns as fit. The widest give way first, and then the last are left out.
pub fn shared_out(mut wanted: Vec<usize>, room: usize) -> Vec<usize> {
    let needed = |wanted: &[usize], cap: usize| {
        wanted
            .iter()
            .map(|width| (*width).clamp(1, cap) + GAP)
            .sum::<usize>()
    };
    while wanted.len() > 1 && needed(&wanted, LEAST_FLEXIBLE + 1) > room {
        wanted.pop();
    }
    let cap = (1..=room.max(1))
        .rev()
        .find(|cap| needed(&wanted, *cap) <= room)
        .unwrap_or(1);
    wanted
        .into_iter()
        .map(|width| width.clamp(1, cap))
        .collect()
}

/// A table that is read as text, the first row being its head. Cells wrap, so nothing is cut off.
pub fn grid(rows: &[Vec<Line>], room: usize) -> Vec<Line> {
    const BAR: &str = " │ ";
    let Some((head, body)) = rows.split_first() else {
        return Vec::new();
    };
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(Line::width)
            .max()
            .unwrap_or(0)
            .max(1)
    };
    let natural: Vec<usize> = (0..head.len()).map(widest).collect();
    let fits = |cap: &usize| {
        natural
            .iter()
            .map(|width| width.min(cap) + 3)
            .sum::<usize>()
            <= room + 3
    };
    let Some(cap) = (4..=room).rev().find(fits) else {
        // With no room for columns, each row is a list of its cells.
        let cell = |(title, cell): (&Line, &Line)| {
            Line::muted(title.text() + ": ")
                .join(cell.clone())
                .wrapped(room)
        };
        return body
            .iter()
            .flat_map(|row| head.iter().zip(row).flat_map(cell).chain([Line::default()]))
            .collect();
    };
    let widths: Vec<usize> = natural.iter().map(|width| *width.min(&cap)).collect();
    let lay = |row: &[Line]| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.wrapped(*width))
            .collect();
        let line = |y: usize| {
            cells.iter().zip(&widths).enumerate().fold(
                Line::default(),
                |line, (x, (cell, width))| {
                    let piece = cell.get(y).cloned().unwrap_or_default();
                    let padding = " ".repeat(width.saturating_sub(piece.width()));
                    line.and(Role::Border, if x == 0 { "" } else { BAR })
                        .join(piece)
                        .and(Role::Text, padding)
                },
            )
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0))
            .map(line)
            .collect::<Vec<_>>()
    };
    let rule = Line::new(
        Role::Border,
        widths
            .iter()
            .map(|width| "─".repeat(*width))
            .collect::<Vec<_>>()
            .join("─┼─"),
    );
    let titles: Vec<_> = head
        .iter()
        .map(|title| Line::new(Role::Title, title.text()))
        .collect();
    lay(&titles)
        .into_iter()
        .chain([rule])
        .chain(body.iter().flat_map(|row| lay(row)))
        .collect()
}

fn join(pointer: &str, cells: Vec<Line>, widths: &[usize]) -> Line {
    let mut line = Line::new(Role::Key, pointer);
    for (index, (cell, &width)) in cells
        .into_iter()
        .zip(widths)
        .filter(|(_, width)| **width > 0)
        .enumerate()
    {
        line = line.and(Role::Text, " ".repeat(if index == 0 { 0 } else { GAP }));
        let mut room = width;
        for (role, part) in cell.parts {
            let shown = text::clip(&part, room);
            let was_cut = shown != part;
            room = room.saturating_sub(text::width(&shown));
            line = line.and(role, shown);
            if was_cut {
                break;
            }
        }
        line = line.and(Role::Text, " ".repeat(room));
    }
    line
}
