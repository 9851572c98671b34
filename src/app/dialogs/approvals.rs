//! The approvals that the gate is waiting for: a banner on the Eva tab, and the dialog in which they are decided.

use std::sync::Arc;

use ratatui::layout::Rect;
use uuid::Uuid;

use super::{form::FormDialog, old_question::LineDialog};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{RequestId, Task},
        state::{State, drafts::TEXT},
    },
    assistant::module::gate::{Approval, Decision},
    config::module::Unanswered,
    error::Error,
    form::{Form, Schema, parse},
    model::draft::DraftKey,
    text, time,
    widgets::{
        Canvas, Line, Role, Scroll, dialog_width, document, split_top,
        table::{Column, Table},
    },
    workflows::records::masked,
};

fn seconds_left(approval: &Approval, state: &State) -> i64 {
    time::millis_between(state.now, approval.deadline).max(0) / 1000
}

fn by_default(state: &State) -> &'static str {
    if state.config.module.unanswered == Unanswered::Cancel {
        "is denied"
    } else {
        "goes ahead"
    }
}

/// Returns what is left below it.
pub fn draw_banner(canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
    let Some(first) = state.approvals.waiting.first() else {
        return canvas.paragraph(
            area,
            &Vec::from_iter(state.approvals.module_error.iter().map(|fault| {
                Line::error(&fault.clone().context("The gate is not served from here"))
            })),
        );
    };
    let (place, rest) = split_top(area, 3);
    let title = format!(
        "{} waiting · in {} s the first {}",
        text::count(state.approvals.waiting.len(), "approval"),
        seconds_left(first, state),
        by_default(state)
    );
    let inner = canvas.panel(place, &Line::new(Role::Warning, title), false);
    let key = state.keymap.key(KeyContext::Console, Action::Approvals);
    canvas.line(
        inner,
        0,
        &Line::new(
            Role::Key,
            format!("{}, {key} decides  ", state.keymap.leave()),
        )
        .and(
            Role::Text,
            format!("{} {}", first.stage, masked(&first.payload)),
        ),
    );
    rest
}

pub struct Approvals {
    /// Nothing takes the place of one that has gone: the next key was meant for it, and not for its neighbour.
    selected: Option<Uuid>,
    denying: Option<(RequestId, Uuid)>,
    scroll: Scroll,
    payload_scroll: Scroll,
    closed: bool,
}

impl Approvals {
    pub fn new(state: &State) -> Self {
        let (scroll, payload_scroll) = Default::default();
        Self {
            selected: state.approvals.waiting.first().map(|approval| approval.id),
            denying: None,
            scroll,
            payload_scroll,
            closed: false,
        }
    }

    fn place(&self, state: &State) -> Option<usize> {
        state
            .approvals
            .waiting
            .iter()
            .position(|approval| Some(approval.id) == self.selected)
    }
}

fn edit(approval: Approval, cx: &mut Context) {
    let (form, draft_key) = (
        Form::new(Arc::new(Schema::inferred()), approval.payload.clone()),
        DraftKey::approval(approval.id),
    );
    let intro = vec![Line::new(
        Role::Warning,
        format!(
            "Going on allows it as edited. It lapses at {}.",
            time::clock(approval.deadline, &cx.state.zone)
        ),
    )];
    FormDialog::open(
        format!("Edit {}", approval.stage),
        intro,
        form,
        draft_key,
        cx,
        move |form, cx| {
            if form.is_touched() && parse::has_rounded_integer(form.current()) {
                return Err(Error::failed(format!(
                    "It cannot be edited: a number in it {}",
                    parse::TOO_LARGE
                )));
            }
            let decision = if form.is_touched() {
                Decision::Patch {
                    payload: form.current().clone(),
                }
            } else {
                Decision::Continue
            };
            cx.run(Task::Decide(approval.id, decision));
            Ok(())
        },
    );
}

impl Component for Approvals {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Approval, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        matches!(action, Action::Move(_))
            || (self.place(state).is_some()
                && matches!(action, Action::Allow | Action::EditPayload | Action::Deny))
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        use crate::widgets::Motion::{PageDown, PageUp};
        let (place, count) = (self.place(&cx.state), cx.state.approvals.waiting.len());
        match (
            action,
            place.map(|place| cx.state.approvals.waiting[place].clone()),
        ) {
            (Action::Back, _) => self.closed = true,
            (Action::Move(motion @ (PageUp | PageDown)), _) => self.payload_scroll.by(motion),
            (Action::Move(motion), _) => {
                self.selected = cx
                    .state
                    .approvals
                    .waiting
                    .get(place.map_or(0, |place| self.scroll.step(place, count, motion)))
                    .map(|approval| approval.id);
                self.payload_scroll.reset();
            }
            (Action::Allow, Some(approval)) => {
                cx.run(Task::Decide(approval.id, Decision::Continue))
            }
            (Action::EditPayload, Some(approval)) => edit(approval, cx),
            (Action::Deny, Some(approval)) => {
                let question = LineDialog::new(
                    format!("Deny {}", approval.stage),
                    Line::muted("The reason, which Eva is told"),
                    cx.state.drafts.get(&DraftKey::denial(), TEXT),
                )
                .kept_as(&DraftKey::denial(), TEXT);
                self.denying = Some((question.open(cx), approval.id));
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Broadcast::Answered(ticket, reason) = broadcast
            && let Some((_, id)) = self.denying.take_if(|(own, _)| own == ticket)
        {
            cx.state.drafts.remember_reason(reason);
            if cx
                .state
                .approvals
                .waiting
                .iter()
                .any(|approval| approval.id == id)
            {
                cx.state
                    .drafts
                    .set(&DraftKey::denial(), TEXT, String::new());
            }
            cx.run(Task::Decide(
                id,
                Decision::Cancel {
                    reason: reason.clone(),
                },
            ));
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let (all, place) = (&state.approvals.waiting, self.place(state));
        let inner = canvas.dialog(
            area,
            &format!("Approvals · one that gets no answer {}", by_default(state)),
            dialog_width(area, 110),
            if all.is_empty() { 1 } else { 24 },
        );
        let (list, rest) = split_top(inner, all.len().min(5));
        let columns = [
            Column::fixed("", 5),
            Column::fixed("", 15),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: all.len(),
            selected: place,
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            let approval = &all[row];
            vec![
                Line::new(
                    Role::Warning,
                    format!("{} s", seconds_left(approval, state)),
                ),
                Line::plain(&approval.stage),
                Line::muted(masked(&approval.payload).to_string()),
            ]
        });
        match place {
            Some(place) => canvas.scrolled(
                split_top(rest, 1).1,
                &document::raw(&masked(&all[place].payload)),
                &self.payload_scroll,
            ),
            None => canvas.line(
                rest,
                usize::from(!all.is_empty()),
                &Line::muted(if all.is_empty() {
                    "Nothing is waiting"
                } else {
                    "Down selects the next"
                }),
            ),
        }
    }
}
