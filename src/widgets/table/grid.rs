//! A table that is part of a text. Its cells wrap, so nothing is cut off.

use super::words;
use crate::widgets::{Line, Role};

const SEPARATOR: &str = " │ ";
const SEPARATOR_WIDTH: usize = 3;
/// If columns would have to be narrowed to less than this, the table is shown as a list.
const MIN_WRAP_WIDTH: usize = 4;

/// Lays out a table in lines of at most `room` columns. The first of `rows` is the header.
pub fn grid(rows: &[Vec<Line>], room: usize) -> Vec<Line> {
    let Some((header, body)) = rows.split_first() else {
        return Vec::new();
    };
    let Some(widths) = column_widths(rows, header.len(), room) else {
        return as_list(header, body, room);
    };

    let titles: Vec<Line> = header
        .iter()
        .map(|title| Line::new(Role::Title, title.text()))
        .collect();

    let mut lines = row_lines(&titles, &widths);
    lines.push(header_rule(&widths));
    for row in body {
        lines.extend(row_lines(row, &widths));
    }

    lines
}

/// Narrows the widest columns until the table fits, but none to less than its longest word. Returns
/// `None` if it cannot be made to fit.
fn column_widths(rows: &[Vec<Line>], column_count: usize, room: usize) -> Option<Vec<usize>> {
    let columns: Vec<ColumnNeeds> = (0..column_count)
        .map(|column| ColumnNeeds {
            widest_cell: widest_cell(rows, column).max(1),
            longest_word: longest_word(rows, column, room),
        })
        .collect();
    let capped_at = |max_width: usize| {
        columns
            .iter()
            .map(move |column| column.capped_at(max_width))
    };

    let separators_width = column_count.saturating_sub(1) * SEPARATOR_WIDTH;
    let max_width = (MIN_WRAP_WIDTH..=room)
        .rev()
        .find(|&max_width| capped_at(max_width).sum::<usize>() + separators_width <= room)?;

    Some(capped_at(max_width).collect())
}

/// How wide a column would like to be, and how wide it must be.
struct ColumnNeeds {
    widest_cell: usize,
    longest_word: usize,
}

impl ColumnNeeds {
    fn capped_at(&self, max_width: usize) -> usize {
        self.widest_cell.min(max_width).max(self.longest_word)
    }
}

/// A word that is wider than all the room is split in any layout, so it does not count.
fn longest_word(rows: &[Vec<Line>], column: usize, room: usize) -> usize {
    rows.iter()
        .filter_map(|row| row.get(column))
        .flat_map(words::widths)
        .filter(|width| *width <= room)
        .max()
        .unwrap_or(0)
}

fn widest_cell(rows: &[Vec<Line>], column: usize) -> usize {
    rows.iter()
        .filter_map(|row| row.get(column))
        .map(Line::width)
        .max()
        .unwrap_or(0)
}

/// Shows each cell as `title: text`, with a blank line after each row.
fn as_list(header: &[Line], body: &[Vec<Line>], room: usize) -> Vec<Line> {
    if body.is_empty() {
        return header
            .iter()
            .flat_map(|title| words::wrapped(title, room))
            .collect();
    }

    let mut lines = Vec::new();
    for row in body {
        for (title, cell) in header.iter().zip(row) {
            let labelled_cell = Line::muted(title.text() + ": ").join(cell.clone());
            lines.extend(words::wrapped(&labelled_cell, room));
        }
        lines.push(Line::default());
    }

    lines
}

fn header_rule(widths: &[usize]) -> Line {
    let segments: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();

    Line::new(Role::Border, segments.join("─┼─"))
}

/// The lines of one row, which is as tall as its tallest cell.
fn row_lines(row: &[Line], widths: &[usize]) -> Vec<Line> {
    let wrapped_cells: Vec<Vec<Line>> = row
        .iter()
        .zip(widths)
        .map(|(cell, width)| words::wrapped(cell, *width))
        .collect();
    let height = wrapped_cells.iter().map(Vec::len).max().unwrap_or(0);

    (0..height)
        .map(|line_index| line_across_cells(&wrapped_cells, widths, line_index))
        .collect()
}

/// Puts one line of each cell side by side.
fn line_across_cells(wrapped_cells: &[Vec<Line>], widths: &[usize], line_index: usize) -> Line {
    let mut line = Line::default();

    for (column, (cell, width)) in wrapped_cells.iter().zip(widths).enumerate() {
        let separator = if column == 0 { "" } else { SEPARATOR };
        let content = cell.get(line_index).cloned().unwrap_or_default();
        let padding = " ".repeat(width.saturating_sub(content.width()));

        line = line
            .and(Role::Border, separator)
            .join(content)
            .and(Role::Text, padding);
    }

    line
}
