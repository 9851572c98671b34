//! Draws a record list's two panels: the list with its notes, and the selected record.

use std::borrow::Cow;

use ratatui::layout::Rect;

use super::{RecordList, table::RecordTable};
use crate::{
    app::{chrome, components::list_detail::ListSize, state::State},
    model::list::PAGE_SIZE,
    widgets::{Canvas, Line, Role, content_width, document, wrap},
    workflows::records,
};

impl RecordList {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, title: &str, state: &State) {
        let dialect = state.agents[self.agent].dialect();
        let first_page = self.all().iter().take(PAGE_SIZE).map(|record| &record.json);
        let column_mismatch = records::column_mismatch(&self.declared_columns, first_page, dialect);

        let columns = if self.declared_columns.is_empty() || column_mismatch.is_some() {
            Cow::Owned(records::inferred_columns(self.all(), dialect))
        } else {
            Cow::Borrowed(&self.declared_columns)
        };
        let table = RecordTable::new(self, &columns, dialect, &state.zone);

        let mut notes = self.notes();
        notes.extend(column_mismatch.as_ref().map(Line::error));

        let size = ListSize {
            width: table.wanted_width(),
            rows: self.rows.len(),
            header_rows: 1 + wrap(&notes, content_width(area)).len(),
        };
        let (list_area, detail_area) = self.list_detail.areas(area, size);

        self.draw_detail(canvas, detail_area);
        if let Some(list_area) = list_area {
            let inner = self.draw_list_panel(canvas, list_area, title, state);
            let table_area = canvas.paragraph(inner, &notes);
            table.draw(canvas, table_area);
        }
    }

    fn draw_detail(&self, canvas: &mut Canvas, area: Rect) {
        let title = self.selected_id().unwrap_or_else(|| "Record".to_owned());
        let title = Line::new(Role::Title, title);
        let inner = self.list_detail.draw_detail_panel(canvas, area, &title);

        let Some(record) = self.selected() else {
            return;
        };
        let lines = if self.list_detail.shows_raw {
            document::raw(&record.json)
        } else {
            document::fields(&record.json)
        };
        canvas.scrolled(inner, &lines, &self.list_detail.detail_scroll);
    }

    /// Returns the area that is left for the notes and the rows.
    fn draw_list_panel(&self, canvas: &mut Canvas, area: Rect, title: &str, state: &State) -> Rect {
        let mut title = chrome::panel_title(self.title_with_count(title), &self.records);
        if self.has_marks() {
            title = title.and(Role::Key, format!(" · {} marked", self.marks.len()));
        }

        self.list_detail
            .draw_list_panel(canvas, area, &title, state)
    }

    /// Why rows are missing, if any are.
    fn notes(&self) -> Vec<Line> {
        let mut notes = chrome::loading_or_error(&self.records);
        if notes.is_empty() && self.rows.is_empty() {
            notes.push(Line::muted(self.why_empty()));
        }

        notes
    }

    /// For example `Jobs · 3 of 100+`: 3 records pass the filter, 100 were read, and more remain.
    fn title_with_count(&self, title: &str) -> String {
        let Some(records) = &self.records.value else {
            return title.to_owned();
        };
        let read = records.len();
        let more = if self.has_more_pages() { "+" } else { "" };

        if self.list_detail.filter.query.is_empty() {
            format!("{title} · {read}{more}")
        } else {
            format!("{title} · {} of {read}{more}", self.rows.len())
        }
    }

    fn why_empty(&self) -> &'static str {
        if self.all().is_empty() {
            "There are no records"
        } else if self.has_more_pages() {
            "Looking…"
        } else {
            "No record matches the filter"
        }
    }
}
