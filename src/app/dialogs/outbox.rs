//! The outbox dialog: the writes whose outcome is unknown, and then the operator's earlier writes.

use ratatui::layout::Rect;

use super::picker::Picker;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::filter_bar::FilterBar,
        context::Context,
        keys::{Action, KeyContext},
        message::{PendingWrite, RequestId, SETTLED_WRITES_SHOWN, Task},
        pending::Pending,
        state::State,
        write_description::WriteDescription,
    },
    model::{ids::ConnectionId, write::WriteTarget},
    outbox::{EntryState, OutboxEntry, OutboxRow},
    time,
    widgets::{
        Canvas, Line, Motion, Role, Scroll, TextField, dialog_width, document, split_bottom,
        table::{Column, Table},
        wrap,
    },
    workflows::{
        WriteResult,
        filter::{FieldCheck, Searched},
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

/// The operator's answer to the question that comes before a discard.
#[derive(Clone, Copy)]
enum DiscardAnswer {
    Keep,
    Discard { entry_id: i64 },
}

/// A retry that was started from this dialog and has no result yet.
#[derive(Clone, Copy)]
struct PendingRetry {
    write_id: RequestId,
    entry_id: i64,
}

/// What an entry's target looked like when it was read back after a retry.
struct TargetAfterRetry {
    entry_id: i64,
    summary: String,
}

/// Lists the outbox, and lets the operator retry or discard a write whose outcome is unknown.
#[derive(Default)]
pub struct OutboxDialog {
    selected_id: Option<i64>,
    filter: FilterBar,
    discard_answer: Pending<DiscardAnswer>,
    retry: Option<PendingRetry>,
    target_after_retry: Option<TargetAfterRetry>,
    scroll: Scroll,
    is_closed: bool,
}

/// The unknown writes and then all others, each group with its newest first.
fn sorted_rows(state: &State) -> Vec<&OutboxRow> {
    let mut rows: Vec<&OutboxRow> = state.outbox.rows.iter().rev().collect();
    rows.sort_by_key(|row| row.entry.state != EntryState::Unknown);

    rows
}

/// Calls `read` with the write as a filter sees it.
fn with_record<T>(row: &OutboxRow, read: impl FnOnce(Searched) -> T) -> T {
    let mut labels = vec![("agent", row.entry.connection.as_str())];
    if let WriteTarget::Case(id) = &row.entry.write.target {
        labels.push(("case", id.as_str()));
    }

    read(Searched::new(&row.json().to_string(), &labels))
}

/// The connection through which the entry can be retried. Of two connections to the entry's
/// address, the one that made the write is preferred.
fn connection_for(entry: &OutboxEntry, state: &State) -> Option<ConnectionId> {
    let (id, _) = ConnectionId::all(&state.config)
        .filter(|(_, connection)| connection.address.as_str() == entry.address)
        .min_by_key(|(_, connection)| connection.name != entry.connection)?;

    Some(id)
}

impl OutboxDialog {
    pub fn new(state: &State) -> Self {
        Self {
            selected_id: sorted_rows(state).first().map(|row| row.entry.id),
            ..Self::default()
        }
    }

    pub fn starting_at(mut self, entry_id: i64) -> Self {
        self.selected_id = Some(entry_id);
        self
    }

    /// The rows that pass the filter.
    fn shown_rows<'a>(&self, state: &'a State) -> Vec<&'a OutboxRow> {
        let mut rows = sorted_rows(state);
        if self.filter.query.is_empty() {
            return rows;
        }

        rows.retain(|row| with_record(row, |record| self.filter.query.matches_record(record)));
        rows
    }

    fn complete_filter(&mut self, state: &State) {
        self.filter.complete(|completer| {
            for row in &state.outbox.rows {
                with_record(row, |record| completer.observe(record));
            }
        });

        self.check_filter(state);
    }

    /// Points out the filter's fields that no write has.
    fn check_filter(&mut self, state: &State) {
        let query = &self.filter.query;

        let mut check = FieldCheck::new(query);
        for row in &state.outbox.rows {
            with_record(row, |record| check.observe(query, record));
        }

        self.filter.warnings = check.warnings("write");
    }

    fn on_motion(&mut self, motion: Motion, state: &State) {
        let has_recalled_filter = self.filter.recall(motion);

        if has_recalled_filter {
            self.check_filter(state);
        } else {
            self.move_selection(motion, state);
        }
    }

    /// The position of the selected entry, or the first position if that entry has gone.
    fn selected_position(&self, rows: &[&OutboxRow]) -> usize {
        rows.iter()
            .position(|row| Some(row.entry.id) == self.selected_id)
            .unwrap_or(0)
    }

    /// `None` if no row is shown.
    fn selected_row<'a>(&self, state: &'a State) -> Option<&'a OutboxRow> {
        let rows = self.shown_rows(state);

        rows.get(self.selected_position(&rows)).copied()
    }

    fn move_selection(&mut self, motion: Motion, state: &State) {
        let rows = self.shown_rows(state);
        if rows.is_empty() {
            return;
        }

        let old_position = self.selected_position(&rows);
        let new_position = self.scroll.move_selection(old_position, rows.len(), motion);
        self.selected_id = Some(rows[new_position].entry.id);
    }

    fn copy_selected(&self, cx: &mut Context) {
        let Some(row) = self.selected_row(&cx.state) else {
            return;
        };
        let entry = &row.entry;

        let mut lines = vec![format!(
            "Write {}, {} of {} on {}: {}",
            entry.id,
            entry.write.action,
            entry.write.target,
            entry.connection,
            row.state()
        )];
        for (label, value) in row.facts(&cx.state.zone) {
            lines.push(format!("{label}: {value}"));
        }

        cx.copy(lines.join("\n"));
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

    fn can_retry_or_discard(&self, row: &OutboxRow) -> bool {
        row.entry.state == EntryState::Unknown && !row.is_being_sent && self.retry.is_none()
    }

    /// The selected entry, if it can be retried or discarded. If it cannot, the operator is told.
    fn entry_to_act_on(&self, cx: &mut Context) -> Option<OutboxEntry> {
        let row = self.selected_row(&cx.state)?;
        if self.can_retry_or_discard(row) {
            return Some(row.entry.clone());
        }

        cx.info(
            "Only a write with an unknown outcome can be retried or discarded, \
             and not while it is being sent",
        );
        None
    }

    fn retry_selected(&mut self, cx: &mut Context) {
        let Some(entry) = self.entry_to_act_on(cx) else {
            return;
        };
        let Some(connection) = connection_for(&entry, &cx.state) else {
            cx.info(format!(
                "This write is for {}, and no connection has that address",
                entry.address
            ));
            return;
        };

        let description = WriteDescription::of_stored(&entry.write, connection, &cx.state);
        let write = PendingWrite {
            id: cx.new_request_id(),
            connection,
            target: entry.write.target,
            action: entry.write.action,
            description,
            draft: entry.write.draft.map(|key| (key, entry.write.reason)),
            target_before: None,
            corrections: None,
        };
        self.retry = Some(PendingRetry {
            write_id: write.id,
            entry_id: entry.id,
        });

        cx.state.outbox.pending.push(write.clone());
        cx.run(Task::Retry(write, entry.id));
    }

    fn ask_before_discarding(&mut self, cx: &mut Context) {
        let Some(entry) = self.entry_to_act_on(cx) else {
            return;
        };

        let warning = format!(
            "The write may have been applied. Check {} first: a discarded write cannot be retried.",
            entry.write.target
        );
        let answers = [
            ("Keep it", DiscardAnswer::Keep),
            ("Discard it", DiscardAnswer::Discard { entry_id: entry.id }),
        ];

        self.discard_answer = Picker::new(format!("Discard write {}?", entry.id), answers)
            .with_intro(vec![Line::plain(warning)])
            .open(cx);
    }

    fn on_write_finished(&mut self, write: &PendingWrite, result: &WriteResult) {
        let Some(retry) = self.retry else {
            return;
        };
        if retry.write_id != write.id {
            return;
        }

        self.retry = None;
        self.target_after_retry = match &result.target_state {
            Some(Ok(target)) => Some(TargetAfterRetry {
                entry_id: retry.entry_id,
                summary: target.summary(),
            }),
            _ => None,
        };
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

impl Component for OutboxDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::Outbox, KeyContext::Dialog, KeyContext::List]
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.filter.on_field_changed();
        self.check_filter(&cx.state);
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Copy => Some("copy"),
            Action::Complete => Some("complete"),
            _ => None,
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Retry | Action::Discard => self
                .selected_row(state)
                .is_some_and(|row| self.can_retry_or_discard(row)),
            Action::Copy => self.selected_row(state).is_some(),
            Action::Filter => !state.outbox.rows.is_empty(),
            Action::Confirm | Action::Complete => self.filter.field.is_some(),
            Action::Move(_) => true,
            _ => false,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => self.on_motion(motion, &cx.state),
            Action::Complete => self.complete_filter(&cx.state),
            Action::Retry => self.retry_selected(cx),
            Action::Discard => self.ask_before_discarding(cx),
            Action::Copy => self.copy_selected(cx),
            Action::Back if !self.filter.is_in_use() => self.is_closed = true,
            Action::Filter | Action::Confirm | Action::Back => {
                self.filter.on_action(action);
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(DiscardAnswer::Discard { entry_id }) = self.discard_answer.resolve(broadcast) {
            cx.run(Task::Discard(entry_id));
        }

        if let Broadcast::WriteFinished(write, result) = broadcast {
            self.on_write_finished(write, result);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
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
}
