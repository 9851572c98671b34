//! The outbox on the screen: the writes whose outcome is unknown, then the operator's history.

use ratatui::layout::Rect;

use super::old_picker::Picker;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{PendingWrite, RequestId, Task},
        state::State,
        write_description::WriteDescription,
    },
    model::ids::ConnectionId,
    outbox::{EntryState, OutboxRow},
    time,
    widgets::{
        Canvas, Line, Role, Scroll, dialog_width, document, split_bottom, split_top,
        table::{Column, Table},
    },
    workflows::TargetState,
};

#[derive(Default)]
pub struct OutboxView {
    selected: Option<i64>,
    /// The question that stands before a discard, and the entry that it is about.
    discarding: Option<(RequestId, i64)>,
    retrying: Option<(RequestId, i64)>,
    /// The target of an entry as it stood when a retry was refused.
    present: Option<(i64, String)>,
    scroll: Scroll,
    closed: bool,
}

fn rows(state: &State) -> Vec<&OutboxRow> {
    let mut rows: Vec<_> = state.outbox.rows.iter().rev().collect();
    rows.sort_by_key(|listed| listed.entry.state != EntryState::Unknown);
    rows
}

impl OutboxView {
    pub fn new(state: &State) -> Self {
        Self {
            selected: rows(state).first().map(|listed| listed.entry.id),
            ..Self::default()
        }
    }

    fn index(&self, rows: &[&OutboxRow]) -> usize {
        rows.iter()
            .position(|listed| Some(listed.entry.id) == self.selected)
            .unwrap_or(0)
    }

    fn listed<'s>(&self, state: &'s State) -> Option<&'s OutboxRow> {
        let rows = rows(state);
        rows.get(self.index(&rows)).copied()
    }

    fn retry(&mut self, listed: OutboxRow, cx: &mut Context) {
        let OutboxRow { entry, .. } = listed;
        // Of two connections to one address, the one that made the write is preferred.
        let fitting = ConnectionId::all(&cx.state.config)
            .filter(|(_, connection)| connection.address.as_str() == entry.address);
        let Some((connection, _)) =
            fitting.min_by_key(|(_, connection)| connection.name != entry.connection)
        else {
            return cx.info(format!(
                "This write is for {}, and no connection has that address",
                entry.address
            ));
        };
        let description = WriteDescription::of_stored(&entry.write, connection, &cx.state);
        let draft = entry.write.draft.map(|key| (key, entry.write.reason));
        let flight = PendingWrite {
            id: cx.new_request_id(),
            connection,
            target: entry.write.target,
            action: entry.write.action,
            description,
            draft,
        };
        self.retrying = Some((flight.id, entry.id));
        cx.state.outbox.pending.push(flight.clone());
        cx.run(Task::Retry(flight, entry.id));
    }
}

impl Component for OutboxView {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Outbox, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        let is_open = |listed: &OutboxRow| {
            listed.entry.state == EntryState::Unknown
                && !listed.being_sent
                && self.retrying.is_none()
        };
        match action {
            Action::Retry | Action::Discard => self.listed(state).is_some_and(is_open),
            other => matches!(other, Action::Move(_)),
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let Some(listed) = self
            .listed(&cx.state)
            .filter(|_| action != Action::Back)
            .cloned()
        else {
            return self.closed = action == Action::Back;
        };
        match action {
            Action::Move(motion) => {
                let rows = rows(&cx.state);
                self.selected = Some(
                    rows[self.scroll.step(self.index(&rows), rows.len(), motion)]
                        .entry
                        .id,
                );
            }
            Action::Retry | Action::Discard if !self.offers(action, &cx.state) => {
                cx.info("Only an unknown write that is not being sent can be")
            }
            Action::Retry => self.retry(listed, cx),
            Action::Discard => {
                let intro = format!(
                    "It may have landed. Look at {} first: a discarded write cannot be retried.",
                    listed.entry.write.target
                );
                let picker = Picker::new(
                    format!("Discard write {}?", listed.entry.id),
                    ["Keep it", "Discard it"],
                );
                self.discarding = Some((
                    picker.introduced(vec![Line::plain(intro)]).open(cx),
                    listed.entry.id,
                ));
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::Picked(ticket, 1)
                if let Some((_, id)) = self.discarding.take_if(|(own, _)| own == ticket) =>
            {
                cx.run(Task::Discard(id))
            }
            Broadcast::WriteFinished(flight, report)
                if let Some((_, id)) = self.retrying.take_if(|(own, _)| *own == flight.id) =>
            {
                self.present = report
                    .target_state
                    .as_ref()
                    .and_then(|present| present.as_ref().ok())
                    .map(TargetState::summary)
                    .map(|now| (id, now));
            }
            _ => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let rows = rows(state);
        let Some(listed) = self.listed(state) else {
            let inner = canvas.dialog(area, "Outbox", dialog_width(area, 50), 1);
            return canvas.line(
                inner,
                0,
                &Line::muted("Nothing has been written from here yet"),
            );
        };
        let inner = canvas.dialog(
            area,
            "Outbox",
            dialog_width(area, 120),
            rows.len().min(20) + 12,
        );
        let (list, detail) = split_bottom(inner, 10.min(usize::from(inner.height) * 2 / 3));
        let columns = [
            Column::fitting(
                "no.",
                rows.iter().map(|listed| listed.entry.id.to_string()),
                8,
            ),
            Column::fixed("state", 10),
            Column::fixed("age", 3),
            Column::fitting(
                "agent",
                rows.iter().map(|listed| &listed.entry.connection),
                14,
            ),
            Column::flexible("write"),
        ];
        let table = Table {
            columns: &columns,
            length: rows.len(),
            selected: Some(self.index(&rows)),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            let entry = &rows[row].entry;
            let role = match entry.state {
                EntryState::Unknown => Role::Warning,
                EntryState::Done => Role::Good,
                _ => Role::Muted,
            };
            let write = Line::plain(format!(
                "{} of {}  ",
                entry.write.action, entry.write.target
            ))
            .and(Role::Muted, &entry.write.reason);
            let age = Line::muted(time::age(entry.created, state.now));
            vec![
                Line::plain(entry.id.to_string()),
                Line::new(role, rows[row].state()),
                age,
                Line::plain(&entry.connection),
                write,
            ]
        });
        let present = self
            .present
            .iter()
            .filter(|(id, _)| *id == listed.entry.id)
            .map(|(_, now)| ("now", now.clone()));
        let facts = present.chain(listed.facts(&state.zone));
        canvas.paragraph(split_top(detail, 1).1, &document::labelled(facts));
    }
}
