//! The outbox dialog: the writes whose outcome is unknown, and then the operator's earlier writes.

mod view;

use ratatui::layout::Rect;

use super::picker::Picker;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::filter_bar::FilterBar,
        context::Context,
        keys::{Action, KeyContext},
        message::{PendingWrite, RequestId, Task},
        pending::Pending,
        state::State,
        write_description::WriteDescription,
    },
    model::{ids::ConnectionId, write::WriteTarget},
    outbox::{EntryState, OutboxEntry, OutboxRow},
    widgets::{Canvas, Line, Motion, Scroll, TextField},
    workflows::{
        WriteResult,
        filter::{FieldCheck, Searched},
    },
};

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

/// The pending write with which the entry is sent again.
pub fn retry_of(entry: &OutboxEntry, connection: ConnectionId, cx: &mut Context) -> PendingWrite {
    let write = &entry.write;

    PendingWrite {
        id: cx.new_request_id(),
        connection,
        target: write.target.clone(),
        action: write.action.clone(),
        description: WriteDescription::of_stored(write, connection, &cx.state),
        draft: write.draft.clone().map(|key| (key, write.reason.clone())),
        target_before: None,
        corrections: None,
    }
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

        let write = retry_of(&entry, connection, cx);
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
        self.draw_dialog(canvas, area, state);
    }
}
