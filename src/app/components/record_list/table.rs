//! Lays out a record list's rows as a table: the columns' widths, and the look of each cell.

use std::sync::Arc;

use jiff::tz::TimeZone;
use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;

use super::RecordList;
use crate::{
    config::Dialect,
    model::{
        list::PAGE_SIZE,
        view::{ColumnKind, ViewColumn},
    },
    text,
    widgets::{
        Canvas, Line, Role,
        table::{self, Column},
    },
    workflows::records::{self, Record},
};

/// How many rows on each side of the selection are measured for the columns' widths.
const NEARBY_ROWS: usize = 40;
/// The column of marks, and the gap after it.
const MARK_COLUMN_ROOM: usize = 3;

/// What is needed to draw a list's rows in one frame.
pub struct RecordTable<'a> {
    list: &'a RecordList,
    columns: &'a [ViewColumn],
    dialect: &'a Dialect,
    zone: &'a TimeZone,
    /// The width of each column's title, or of its widest text on the list's first page.
    first_page_widths: Vec<usize>,
}

impl<'a> RecordTable<'a> {
    pub fn new(
        list: &'a RecordList,
        columns: &'a [ViewColumn],
        dialect: &'a Dialect,
        zone: &'a TimeZone,
    ) -> Self {
        let mut table = Self {
            list,
            columns,
            dialect,
            zone,
            first_page_widths: columns
                .iter()
                .map(|column| text::width(&column.title))
                .collect(),
        };

        table.first_page_widths = table.widened_for(list.all().iter().take(PAGE_SIZE));
        table
    }

    /// The width at which nothing on the first page is cut, even once records are marked.
    pub fn wanted_width(&self) -> usize {
        table::wanted_width(self.first_page_widths.iter().copied()) + MARK_COLUMN_ROOM
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let list = self.list;
        if list.rows.is_empty() {
            return;
        }

        // A list may be long, so only the rows near the selection are measured too.
        let first_nearby = list.selected_row.saturating_sub(NEARBY_ROWS);
        let nearby_rows = list.rows.iter().skip(first_nearby).take(2 * NEARBY_ROWS);
        let wanted_widths = self.widened_for(nearby_rows);

        let mut room = usize::from(area.width);
        let mut table_columns = Vec::new();
        if list.has_marks() {
            room = room.saturating_sub(MARK_COLUMN_ROOM);
            table_columns.push(Column::fixed("", 1));
        }

        let widths = table::share_width(wanted_widths, room);
        for (column, &width) in self.columns.iter().zip(&widths) {
            table_columns.push(Column::fixed(&text::clip(&column.title, width), width));
        }

        let table = list
            .list_detail
            .table(&table_columns, list.rows.len(), list.selected_row);
        table.draw(canvas, area, |row| self.row_cells(&list.rows[row], &widths));
    }

    /// The widths of the first page, each widened to hold the texts of these records.
    fn widened_for(&self, records: impl Iterator<Item = &'a Arc<Record>>) -> Vec<usize> {
        let mut widths = self.first_page_widths.clone();

        for record in records {
            for (column, width) in self.columns.iter().zip(&mut widths) {
                *width = text::width(&self.cell_text(record, column)).max(*width);
            }
        }

        widths
    }

    fn cell_text(&self, record: &Record, column: &ViewColumn) -> String {
        records::cell_text(&record.json, column, self.dialect, self.zone)
    }

    fn row_cells(&self, record: &Record, widths: &[usize]) -> Vec<Line> {
        let mut cells = Vec::new();
        if self.list.has_marks() {
            cells.push(self.list.mark_symbol(record, self.dialect));
        }

        for (column, width) in self.columns.iter().zip(widths) {
            cells.push(self.cell(record, column, *width));
        }

        cells
    }

    fn cell(&self, record: &Record, column: &ViewColumn, width: usize) -> Line {
        let mut content = self.cell_text(record, column);
        let content_width = text::width(&content);

        // The table cuts off the end of a long cell. An id must keep its end, because the other
        // tabs name a LangGraph thread by the last characters of its id.
        if content_width > width && self.is_id_of(record, &content) {
            content = cut_in_middle(&content, width);
        }

        match column.kind {
            ColumnKind::Number => {
                let padding = " ".repeat(width.saturating_sub(content_width));
                Line::plain(padding + &content)
            }
            ColumnKind::Time => Line::muted(content),
            ColumnKind::Status => Line::new(self.status_role(&content), content),
            ColumnKind::Text | ColumnKind::Flag => {
                let line = Line::plain(content);
                let matches = self.list.list_detail.filter.query.highlights(&line.text());
                line.highlighted(&matches)
            }
        }
    }

    fn is_id_of(&self, record: &Record, content: &str) -> bool {
        self.list.id_pointers.text(&record.json).as_deref() == Some(content)
    }

    fn status_role(&self, status: &str) -> Role {
        let operations = &self.dialect.operations;

        if operations.failure_statuses.has(status) {
            Role::Error
        } else if operations.success_statuses.has(status) {
            Role::Good
        } else {
            Role::Key
        }
    }
}

/// Shortens a text that is wider than `width`, by putting an ellipsis in place of its middle.
fn cut_in_middle(content: &str, width: usize) -> String {
    let room = width.saturating_sub(text::width("…"));
    let start = text::prefix_that_fits(content, room / 2);
    let end = fitting_end(content, room - text::width(start));

    format!("{start}…{end}")
}

/// The longest end of `content`, in whole graphemes, that fits in `width`.
fn fitting_end(content: &str, width: usize) -> &str {
    let mut used = 0;

    for (offset, grapheme) in content.grapheme_indices(true).rev() {
        used += text::width(grapheme);
        if used > width {
            return &content[offset + grapheme.len()..];
        }
    }

    content
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_text_keeps_both_of_its_ends() {
        assert_eq!(cut_in_middle("abcdefghij", 6), "ab…hij");
    }

    #[test]
    fn a_cut_splits_no_wide_character() {
        assert_eq!(cut_in_middle("一二三四五六", 8), "一…五六");
    }

    #[test]
    fn a_text_cut_to_one_cell_is_only_the_ellipsis() {
        assert_eq!(cut_in_middle("abc", 1), "…");
    }
}
