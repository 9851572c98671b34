//! The prompt that every write goes through. It says what is written where, takes the reason, and
//! stays open until the outcome is known.
//!
//! A pane supplies a [`WriteIntent`]. This file holds the prompt's state and its text field;
//! `sending` and `results` move the prompt from one [`Phase`] to the next.

mod claims;
mod extra_fields;
mod intent;
mod progress;
mod reading_pause;
mod refusal;
mod results;
mod send_queue;
mod sending;
mod view;

use std::cell::{Cell, RefCell};

use ratatui::layout::Rect;

use self::{
    claims::Claims, extra_fields::ExtraInputs, reading_pause::ReadingPause, send_queue::SendQueue,
    view::DescriptionLayout,
};
pub use self::{
    claims::is_stopped_by_claim,
    intent::{PromptInput, SecondStep, SubmitDecision, WriteIntent},
    view::room_in_batch_row,
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::recall::{Direction, Recall},
        context::Context,
        keys::{Action, KeyContext},
        message::{PendingWrite, RequestId},
        state::{
            State,
            drafts::{EXTRA_FIELDS, REASON, TEXT},
        },
        write_description,
    },
    text,
    widgets::{Canvas, Line, Motion, Role, Scroll, TextField},
    workflows::WriteResult,
};

/// How far the write has come.
enum Phase {
    /// The operator types. A write that is refused returns the prompt to this phase.
    Editing,
    Sending(SendQueue),
    /// The write may have landed. The send key retries its outbox entry, and never makes a new one.
    Unknown {
        write: Box<PendingWrite>,
        entry_id: i64,
    },
    /// Each write of a batch has a result. The send key closes the prompt.
    BatchFinished,
}

/// The dialog that confirms and sends one write, or one batch of writes.
pub struct WritePrompt {
    intent: Box<dyn WriteIntent>,
    phase: Phase,
    /// Holds the reason, or the text of a message.
    field: TextField,
    /// The reason that is sent if the operator types none.
    offered_reason: String,
    /// The reason on the card that opened the prompt, which is recalled before any earlier one.
    card_reason: String,
    recall: Recall,
    extra_inputs: ExtraInputs,
    /// The line below the field, which says what the last attempt to send led to.
    status: Line,
    pause: ReadingPause,
    /// The id of the unknown write to the same target that the operator has been warned about.
    warned_about_entry: Option<i64>,
    claims: Claims,
    scroll: Scroll,
    /// A batch's description is kept until something other than typing happens. It may have
    /// thousands of rows, which are too slow to lay out for every key.
    batch_layout: RefCell<Option<DescriptionLayout>>,
    /// The results of a batch have been on the screen, so leaving the tab may close the prompt.
    has_shown_results: Cell<bool>,
    /// The prompt fills the area that a pane gives it, so that the rest of the pane stays readable.
    pub is_docked: bool,
    is_closed: bool,
}

impl WritePrompt {
    pub fn new(intent: impl WriteIntent + 'static, state: &State) -> Self {
        let drafted = state
            .drafts
            .get(intent.draft_key(), draft_part(intent.input()));
        let drafted_fields = state.drafts.get(intent.draft_key(), EXTRA_FIELDS);
        let pause = if intent.opens_with_warning() {
            ReadingPause::start(state)
        } else {
            ReadingPause::Over
        };

        Self {
            intent: Box::new(intent),
            phase: Phase::Editing,
            field: TextField::lines(drafted),
            offered_reason: String::new(),
            card_reason: String::new(),
            recall: Recall::default(),
            extra_inputs: ExtraInputs::from_draft(drafted_fields),
            status: Line::default(),
            pause,
            warned_about_entry: None,
            claims: Claims::default(),
            scroll: Scroll::default(),
            batch_layout: RefCell::default(),
            has_shown_results: Cell::default(),
            is_docked: false,
            is_closed: false,
        }
    }

    /// Shows a reason in the empty field. It is sent unless the operator types another.
    pub fn offering_reason(mut self, reason: &str) -> Self {
        reason.clone_into(&mut self.offered_reason);

        self
    }

    /// Makes a card's reason the first to be recalled. Unless it is recalled, it is never sent.
    pub fn recalling_first(mut self, card_reason: &str) -> Self {
        self.card_reason = text::safe(card_reason.trim()).into_owned();

        self
    }

    fn is_editing(&self) -> bool {
        matches!(self.phase, Phase::Editing)
    }

    fn is_editing_reason(&self) -> bool {
        self.is_editing()
            && self.intent.input() == PromptInput::Reason
            && !self.extra_inputs.has_focus()
    }

    fn is_batch(&self, state: &State) -> bool {
        self.intent.target(state).is_none()
    }

    fn is_sending(&self, id: RequestId) -> bool {
        matches!(&self.phase, Phase::Sending(queue) if queue.is_sending(id))
    }

    /// The part of the key table that holds the send key.
    fn key_context(&self) -> KeyContext {
        self.key_contexts()[0]
    }

    fn send_key(&self, state: &State) -> String {
        state.keymap.key(self.key_context(), Action::Confirm)
    }

    /// Shows a status that the operator must have time to read before the send key works again.
    fn warn(&mut self, status: Line, state: &State) {
        self.status = status;
        self.start_reading_pause(state);
    }

    fn start_reading_pause(&mut self, state: &State) {
        self.pause = ReadingPause::start(state);
    }

    fn close(&mut self, cx: &mut Context) {
        // The draft is not enough, because it cannot be reached once its target has gone.
        self.remember_reason(cx);

        if let Phase::Sending(queue) = &self.phase {
            for (connection, request) in queue.waiting() {
                let target = write_description::target_of(request);
                cx.state.outbox.remove_waiting(connection, &target);
            }

            self.intent.on_stopped(queue.waiting().count(), cx);
        }

        self.is_closed = true;
    }
}

// The text field.
impl WritePrompt {
    fn trimmed_text(&self) -> String {
        self.field.text().trim().to_owned()
    }

    fn save_draft(&mut self, cx: &mut Context) {
        // A recalled reason now replaces what was typed before it, so that text is made recallable.
        if let Some(typed_before) = self.recall.finish() {
            cx.state.drafts.remember_reason(typed_before.trim());
        }

        let part = draft_part(self.intent.input());
        cx.state
            .drafts
            .set(self.intent.draft_key(), part, self.field.text());
    }

    /// Adds the reason to those that any prompt can recall.
    fn remember_reason(&self, cx: &mut Context) {
        if self.intent.input() == PromptInput::Reason {
            cx.state.drafts.remember_reason(&self.trimmed_text());
        }
    }

    /// The card's reason, and then the operator's earlier reasons, newest first.
    fn recallable_reasons(&self, state: &State) -> Vec<String> {
        let mut reasons = state.drafts.reasons().to_vec();

        if !self.card_reason.is_empty() {
            reasons.retain(|reason| *reason != self.card_reason);
            reasons.insert(0, self.card_reason.clone());
        }

        reasons
    }

    fn recall_reason(&mut self, direction: Direction, cx: &mut Context) {
        let reasons = self.recallable_reasons(&cx.state);
        let is_replaced = self.recall.step(direction, &mut self.field, &reasons);
        if !is_replaced {
            return;
        }

        // A text that the operator typed stays the draft while they look through earlier reasons.
        let shown = self.field.text();
        let typed = self.recall.typed().unwrap_or(&shown);
        if typed.is_empty() {
            // The card's reason is not kept, so that the card's next prompt starts empty too.
            let kept = if shown == self.card_reason {
                String::new()
            } else {
                shown
            };
            cx.state.drafts.set(self.intent.draft_key(), REASON, kept);
        }
    }
}

/// The part of the draft that holds the field's text.
fn draft_part(input: PromptInput) -> &'static str {
    match input {
        PromptInput::Reason => REASON,
        PromptInput::Text(_) | PromptInput::Nothing => TEXT,
    }
}

impl Component for WritePrompt {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match self.intent.input() {
            PromptInput::Text(_) => &[KeyContext::HallText, KeyContext::Field],
            PromptInput::Reason | PromptInput::Nothing => &[KeyContext::Prompt, KeyContext::Field],
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Confirm => match self.phase {
                Phase::Editing => self.intent.obstacle(state).is_none(),
                Phase::Sending(_) => false,
                Phase::Unknown { .. } | Phase::BatchFinished => true,
            },
            Action::Overrule => self.can_overrule(state),
            Action::SecondStep => self.is_editing() && self.intent.second_step().is_some(),
            Action::NextPane => self.is_editing() && !self.extra_inputs.is_empty(),
            Action::Move(Motion::Up | Motion::Down) => {
                self.is_editing_reason() && !self.recallable_reasons(state).is_empty()
            }
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match (action, &self.phase) {
            (Action::Confirm, Phase::Unknown { .. }) => Some("retry with the same key"),
            (Action::Confirm, Phase::BatchFinished) => Some("close"),
            (Action::Back, Phase::BatchFinished) => Some(""),
            (Action::Back, Phase::Sending(queue)) if queue.total > 1 => Some("stop"),
            (Action::SecondStep, _) => self.intent.second_step().map(|step| step.label),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Confirm => self.on_send_key(cx),
            Action::Back => self.close(cx),
            Action::SecondStep if self.offers(action, &cx.state) => {
                self.intent.toggle_second_step()
            }
            Action::NextPane => self.extra_inputs.focus_next(),
            Action::Overrule if self.can_overrule(&cx.state) => self.overrule_claim(&cx.state),
            Action::Move(Motion::Up) if self.is_editing_reason() => {
                self.recall_reason(Direction::Older, cx);
            }
            Action::Move(Motion::Down) if self.is_editing_reason() => {
                self.recall_reason(Direction::Newer, cx);
            }
            Action::Move(motion) => self.scroll.scroll_by(motion),
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        if self.is_editing() && self.extra_inputs.has_focus() {
            return self.extra_inputs.focused_field();
        }

        let takes_text = self.is_editing() && self.intent.input() != PromptInput::Nothing;

        takes_text.then_some(&mut self.field)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.save_draft(cx);
        self.save_extra_inputs(cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if !matches!(broadcast, Broadcast::Drawn(_) | Broadcast::Tick) {
            self.batch_layout.take();
        }

        match broadcast {
            Broadcast::Drawn(frame) => self.pause.on_frame_drawn(*frame, cx.state.steady_now),
            Broadcast::Progress(id, text) if self.is_sending(*id) => {
                self.status = Line::new(Role::Warning, text);
            }
            Broadcast::WriteFinished(write, result) if self.is_sending(write.id) => {
                self.on_write_finished(write, result, cx);
            }
            _ => {
                let should_close = self.intent.on_broadcast(broadcast, cx);
                if should_close {
                    self.is_closed = true;
                }
            }
        }
    }

    /// A single write that succeeds closes the prompt, so its result goes on the status line.
    fn shows_write_result(
        &self,
        write: &PendingWrite,
        result: &WriteResult,
        state: &State,
    ) -> bool {
        let stays_open = self.is_batch(state) || result.outcome.result().is_err();

        self.is_sending(write.id) && stays_open
    }

    fn runs_in_background(&self, state: &State) -> bool {
        match self.phase {
            Phase::Sending(_) => self.is_batch(state),
            Phase::BatchFinished => !self.has_shown_results.get(),
            Phase::Editing | Phase::Unknown { .. } => false,
        }
    }

    fn background_status(&self, state: &State) -> Line {
        self.background_line(state)
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_prompt(canvas, area, state);

        let is_finished = matches!(self.phase, Phase::BatchFinished);
        self.has_shown_results.set(is_finished);
    }
}
