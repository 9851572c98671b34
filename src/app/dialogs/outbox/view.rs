//! Draws the outbox dialog: the list of writes, and the selected write below it.

use ratatui::layout::Rect;

use super::OutboxDialog;
use crate::{
    app::{message::SETTLED_WRITES_SHOWN, state::State},
    outbox::{EntryState, OutboxRow},
    time,
    widgets::{
        Canvas, Line, Role, dialog_width, document, split_bottom,
        table::{Column, Table},
        wrap,
    },
};

const WIDTH: u16 = 150;
const WIDTH_WHEN_EMPTY: u16 = 50;
const MOST_LIST_ROWS: usize = 40;
/// The rows that the list needs besides its entries: its header, and a gap below it.
const LIST_MARGIN_ROWS: usize = 2;
const DETAIL_ROWS: usize = 10;

const MOST_ID_WIDTH: usize = 8;
const STATE_WIDTH: usize = 10;
const AGE_WIDTH: usize = 3;
const MOST_AGENT_WIDTH: usize = 14;

impl OutboxDialog {
    pub(super) fn draw_dialog(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let all_rows = &state.outbox.rows;
        if all_rows.is_empty() && !self.filter.is_in_use() {
            let inner = canvas.dialog(area, "Outbox", dialog_width(area, WIDTH_WHEN_EMPTY), 1);
            let note = Line::muted("Nothing has been written from here yet");
            canvas.line(inner, 0, &note);
            return;
        }

        // The dialog keeps its size while a filter is typed.
        let rows = self.shown_rows(state);
        let height = all_rows.len().min(MOST_LIST_ROWS) + LIST_MARGIN_ROWS + DETAIL_ROWS;
        let title = self.title(rows.len(), state);
        let inner = canvas.dialog(area, &title, dialog_width(area, WIDTH), height);
        let inner = self.filter.draw(canvas, inner, state.keymap);

        let Some(selected) = rows.get(self.selected_position(&rows)) else {
            canvas.line(inner, 0, &Line::muted("No write matches the filter"));
            return;
        };

        // On a short screen, the list keeps a third of the rows.
        let detail = self.detail_rows(selected, inner.width, state);
        let detail_height = detail.len().min(usize::from(inner.height) * 2 / 3);
        let (list_area, detail_area) = split_bottom(inner, detail_height);

        self.draw_list(canvas, list_area, &rows, state);
        canvas.paragraph(detail_area, &detail);
    }

    /// Says when the list is only a part of the outbox.
    fn title(&self, shown_count: usize, state: &State) -> String {
        let rows = &state.outbox.rows;
        let is_settled = |row: &&OutboxRow| row.entry.state != EntryState::Unknown;

        let mut title = "Outbox".to_owned();
        if !self.filter.query.is_empty() {
            title += &format!(" · {shown_count} of {}", rows.len());
        }
        if rows.iter().filter(is_settled).count() >= SETTLED_WRITES_SHOWN as usize {
            title += " · older writes: outbox list --all";
        }
        title
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, rows: &[&OutboxRow], state: &State) {
        let ids = rows.iter().map(|row| row.entry.id.to_string());
        let agents = rows.iter().map(|row| &row.entry.connection);
        let columns = [
            Column::fitting("no.", ids, MOST_ID_WIDTH),
            Column::fixed("state", STATE_WIDTH),
            Column::fixed("age", AGE_WIDTH),
            Column::fitting("agent", agents, MOST_AGENT_WIDTH),
            Column::flexible("write"),
        ];

        let table = Table {
            columns: &columns,
            length: rows.len(),
            selected: Some(self.selected_position(rows)),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, area, |position| row_cells(rows[position], state));
    }

    /// The rows below the list: a gap, and what is known of the selected write.
    fn detail_rows(&self, row: &OutboxRow, width: u16, state: &State) -> Vec<Line> {
        let mut facts = row.facts(&state.zone);
        if let Some(target) = &self.target_after_retry
            && target.entry_id == row.entry.id
        {
            facts.insert(0, ("now", target.summary.clone()));
        }

        let mut rows = vec![Line::default()];
        rows.extend(wrap(&document::labelled(facts), width));

        rows
    }
}

fn row_cells(row: &OutboxRow, state: &State) -> Vec<Line> {
    let entry = &row.entry;
    let write = &entry.write;

    let state_role = match entry.state {
        EntryState::Unknown => Role::Warning,
        EntryState::Done => Role::Good,
        _ => Role::Muted,
    };
    let description = format!("{} of {}  ", write.action, write.target);

    vec![
        Line::plain(entry.id.to_string()),
        Line::new(state_role, row.state()),
        Line::muted(time::age(entry.created, state.now)),
        Line::plain(&entry.connection),
        Line::plain(description).and(Role::Muted, &write.reason),
    ]
}
