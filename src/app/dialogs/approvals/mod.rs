//! The actions that Eva waits for the operator to approve: a banner on the Eva tab, and the dialog
//! in which each is allowed, edited or denied.

mod allowed_tools;
mod description;

use std::sync::Arc;

use ratatui::layout::Rect;
use uuid::Uuid;

use self::allowed_tools::ToolQuestions;
use super::{form::FormDialog, line_dialog::LineDialog};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::Task,
        pending::Pending,
        state::{State, drafts::TEXT},
    },
    assistant::module::gate::{Approval, Decision},
    config::module::DefaultDecision,
    error::{Error, Result},
    form::{Form, Schema, parse},
    model::draft::DraftKey,
    text, time,
    widgets::{
        Canvas, Line, Motion, Role, Scroll, dialog_width, split_top,
        table::{Column, Table},
    },
};

const BANNER_HEIGHT: usize = 3;
const DIALOG_WIDTH: u16 = 110;
const DIALOG_HEIGHT: usize = 24;
const MOST_LIST_ROWS: usize = 5;
const SECONDS_WIDTH: usize = 5;

/// Draws the banner if there is anything to say, and returns the area that is left below it.
pub fn draw_banner(canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
    let open_key = state.keymap.key(KeyContext::Console, Action::ShowApprovals);
    let leave_key = state.keymap.leave_key();
    let keys = format!("{leave_key}, then {open_key}");
    let area = allowed_tools::draw_reminder(canvas, area, &keys, state);

    if let Some(first) = state.approvals.waiting.first() {
        let (banner_area, below) = split_top(area, BANNER_HEIGHT);
        draw_waiting_banner(canvas, banner_area, first, state);

        below
    } else if let Some(error) = &state.approvals.module_error {
        let error = error.clone().context("This console gets no approvals");

        canvas.paragraph(area, &[Line::error(&error)])
    } else {
        area
    }
}

fn draw_waiting_banner(canvas: &mut Canvas, area: Rect, first: &Approval, state: &State) {
    let title = format!(
        "{} waiting · in {} s the first {}",
        text::count(state.approvals.waiting.len(), "approval"),
        seconds_left(first, state),
        unanswered_outcome(state)
    );
    let inner = canvas.panel(area, &Line::new(Role::Warning, title), false);

    let leave_key = state.keymap.leave_key();
    let open_key = state.keymap.key(KeyContext::Console, Action::ShowApprovals);
    let instruction = format!("{leave_key}, then {open_key} to decide  ");

    let line = Line::new(Role::Key, instruction).join(description::summary(first));
    canvas.line(inner, 0, &line);
}

fn seconds_left(approval: &Approval, state: &State) -> i64 {
    time::millis_between(state.steady_now, approval.deadline).max(0) / 1000
}

/// What happens to an action that gets no answer, as the end of a sentence.
fn unanswered_outcome(state: &State) -> &'static str {
    if state.config.module.unanswered == DefaultDecision::Cancel {
        "is denied"
    } else {
        "goes ahead"
    }
}

/// The dialog that lists the waiting approvals, and shows the payload of the selected one.
pub struct ApprovalsDialog {
    /// When the selected approval goes, no other is selected in its stead. The operator's next key
    /// was meant for that approval, and must not decide its neighbour.
    selected_id: Option<Uuid>,
    denial: Option<Denial>,
    tool_questions: ToolQuestions,
    list_scroll: Scroll,
    payload_scroll: Scroll,
    is_closed: bool,
}

/// An approval that is denied as soon as the operator has typed a reason.
struct Denial {
    approval_id: Uuid,
    reason: Pending<String>,
}

impl ApprovalsDialog {
    pub fn new(state: &State) -> Self {
        Self {
            selected_id: state.approvals.waiting.first().map(|approval| approval.id),
            denial: None,
            tool_questions: ToolQuestions::default(),
            list_scroll: Scroll::default(),
            payload_scroll: Scroll::default(),
            is_closed: false,
        }
    }

    pub fn starting_at(mut self, approval_id: Uuid) -> Self {
        self.selected_id = Some(approval_id);
        self
    }

    fn selected_index(&self, state: &State) -> Option<usize> {
        let mut waiting = state.approvals.waiting.iter();

        waiting.position(|approval| Some(approval.id) == self.selected_id)
    }

    fn selected<'a>(&self, state: &'a State) -> Option<&'a Approval> {
        state.approvals.waiting.get(self.selected_index(state)?)
    }

    fn move_selection(&mut self, motion: Motion, state: &State) {
        let waiting = &state.approvals.waiting;
        let new_index = match self.selected_index(state) {
            Some(index) => self
                .list_scroll
                .move_selection(index, waiting.len(), motion),
            None => 0,
        };

        self.selected_id = waiting.get(new_index).map(|approval| approval.id);
        self.payload_scroll.reset();
    }

    fn act_on_selected(&mut self, action: Action, cx: &mut Context) {
        let Some(approval) = self.selected(&cx.state).cloned() else {
            return;
        };

        match action {
            Action::Allow => cx.run(Task::Decide(approval.id, Decision::Continue)),
            Action::AllowTool if let Some(call) = &approval.call => {
                self.tool_questions.ask_whether_to_allow(&call.tool, cx);
            }
            Action::AllowTool => cx.info("Only a tool can be allowed for the rest of the run"),
            Action::EditPayload => open_payload_editor(approval, cx),
            Action::Deny => self.ask_for_denial_reason(&approval, cx),
            _ => {}
        }
    }

    fn ask_for_denial_reason(&mut self, approval: &Approval, cx: &mut Context) {
        let draft_key = DraftKey::denial();
        let dialog = LineDialog::new(
            format!("Deny {}", description::name(approval)),
            Line::muted("Type the reason. It is sent to Eva"),
            cx.state.drafts.get(&draft_key, TEXT),
        );

        self.denial = Some(Denial {
            approval_id: approval.id,
            reason: dialog.kept_as(&draft_key, TEXT).open(cx),
        });
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let waiting = &state.approvals.waiting;

        let seconds_column = Column::fixed("", SECONDS_WIDTH);
        let summary_column = Column::flexible("");
        let table = Table {
            columns: &[seconds_column, summary_column],
            length: waiting.len(),
            selected: self.selected_index(state),
            focused: true,
            scroll: &self.list_scroll,
        };

        table.draw(canvas, area, |index| {
            let approval = &waiting[index];
            let seconds = seconds_left(approval, state);

            vec![
                Line::new(Role::Warning, format!("{seconds} s")),
                description::summary(approval),
            ]
        });
    }

    fn draw_payload(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        if let Some(approval) = self.selected(state) {
            let lines = description::lines(approval);
            canvas.scrolled(area, &lines, &self.payload_scroll);
        } else {
            let keymap = state.keymap;
            let key = keymap.key(KeyContext::List, Action::Move(Motion::Down));
            let hint = format!("Press {key} to select the next approval");
            canvas.line(area, 0, &Line::muted(hint));
        }
    }
}

fn deny(approval_id: Uuid, reason: String, cx: &mut Context) {
    let state = &mut cx.state;
    state.drafts.remember_reason(&reason);

    // If the approval ended while the reason was being typed, the reason stays a draft.
    let waiting = &state.approvals.waiting;
    if waiting.iter().any(|approval| approval.id == approval_id) {
        state.drafts.set(&DraftKey::denial(), TEXT, String::new());
    }

    cx.run(Task::Decide(approval_id, Decision::Cancel { reason }));
}

fn open_payload_editor(approval: Approval, cx: &mut Context) {
    let approval_id = approval.id;
    let title = format!("Edit {}", description::name(&approval));
    let time_left = approval.deadline.duration_since(cx.state.steady_now);
    let deadline = time::clock(cx.state.now + time_left, &cx.state.zone);
    let note = format!("Continuing allows the action as edited. You have until {deadline}.");
    let intro = vec![Line::new(Role::Warning, note)];

    let form = Form::new(Arc::new(Schema::inferred()), approval.payload);
    let draft_key = DraftKey::approval(approval_id);

    FormDialog::open(title, intro, form, draft_key, cx, move |form, cx| {
        let decision = decision_from(form)?;
        cx.run(Task::Decide(approval_id, decision));

        Ok(())
    });
}

/// Allows the action, with the form's payload if the operator has edited it.
fn decision_from(form: &Form) -> Result<Decision> {
    if !form.has_edits() {
        return Ok(Decision::Continue);
    }

    if parse::has_rounded_integer(form.current()) {
        return Err(Error::failed(format!(
            "This action cannot be edited: a number in it {}",
            parse::TOO_LARGE
        )));
    }

    Ok(Decision::Patch {
        payload: form.current().clone(),
    })
}

impl Component for ApprovalsDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Approval, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Move(_) => true,
            Action::Allow | Action::EditPayload | Action::Deny => self.selected(state).is_some(),
            Action::AllowTool => self
                .selected(state)
                .is_some_and(|approval| approval.call.is_some()),
            Action::RevokeTool => !state.approvals.allowed_tools.is_empty(),
            _ => false,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Back => self.is_closed = true,
            Action::Move(motion @ (Motion::PageUp | Motion::PageDown)) => {
                self.payload_scroll.scroll_by(motion);
            }
            Action::Move(motion) => self.move_selection(motion, &cx.state),
            Action::RevokeTool => self.tool_questions.revoke(cx),
            _ => self.act_on_selected(action, cx),
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.tool_questions.on_broadcast(broadcast, cx);

        let Some(denial) = &mut self.denial else {
            return;
        };

        if let Some(reason) = denial.reason.resolve(broadcast) {
            deny(denial.approval_id, reason, cx);
            self.denial = None;
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let waiting = &state.approvals.waiting;
        let outcome = unanswered_outcome(state);
        let title = format!("Approvals · one that gets no answer {outcome}");
        let width = dialog_width(area, DIALOG_WIDTH);
        let revoke_key = state.keymap.key(KeyContext::Approval, Action::RevokeTool);

        if waiting.is_empty() {
            let height = 1 + allowed_tools::reminder_rows(width, &revoke_key, state).len();
            let inner = canvas.dialog(area, &title, width, height);
            let inner = allowed_tools::draw_reminder(canvas, inner, &revoke_key, state);
            canvas.line(inner, 0, &Line::muted("Nothing is waiting"));
            return;
        }

        let inner = canvas.dialog(area, &title, width, DIALOG_HEIGHT);
        let inner = allowed_tools::draw_reminder(canvas, inner, &revoke_key, state);
        let (list_area, below_list) = split_top(inner, waiting.len().min(MOST_LIST_ROWS));
        let (_blank_row, payload_area) = split_top(below_list, 1);

        self.draw_list(canvas, list_area, state);
        self.draw_payload(canvas, payload_area, state);
    }
}
