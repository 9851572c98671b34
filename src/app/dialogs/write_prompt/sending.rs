//! What the send key does: the checks before a write leaves, the sending, and the retry.

use std::sync::Arc;

use super::{Phase, PromptInput, SubmitDecision, WritePrompt, send_queue::SendQueue};
use crate::{
    app::{
        context::Context,
        dialogs::outbox,
        message::{PendingWrite, Task},
        write_description,
    },
    model::{ids::ConnectionId, write::WriteTarget},
    outbox::OutboxEntry,
    widgets::{Line, Role},
    workflows::WriteRequest,
};

/// Whether an earlier write to the same target lets a new write go.
#[derive(PartialEq)]
enum EarlierWriteCheck {
    Passed,
    /// The prompt's status says why.
    Stopped,
}

impl WritePrompt {
    pub(super) fn on_send_key(&mut self, cx: &mut Context) {
        self.pause.on_send_key(cx.state.steady_now);
        if !self.pause.is_over() {
            let key = self.send_key(&cx.state);
            cx.info(format!(
                "That {key} came too quickly. Read the prompt, then press it again"
            ));
            return;
        }
        self.batch_layout.take();

        match &self.phase {
            Phase::Editing => self.submit(cx),
            Phase::Sending(_) => {}
            Phase::Unknown { write, entry_id } => self.retry(*write.clone(), *entry_id, cx),
            Phase::BatchFinished => self.is_closed = true,
        }
    }

    fn submit(&mut self, cx: &mut Context) {
        if self.field.text().is_empty() && !self.offered_reason.is_empty() {
            self.field.set_text(&self.offered_reason);
        }

        let typed = self.trimmed_text();
        if typed.is_empty()
            && let Some(complaint) = complaint_if_empty(self.intent.input())
        {
            self.status = Line::new(Role::Error, complaint);
            return;
        }

        self.save_draft(cx);
        self.remember_reason(cx);

        if self.check_earlier_write(cx) == EarlierWriteCheck::Stopped {
            return;
        }

        match self.intent.on_submit(&typed, cx) {
            SubmitDecision::Send(requests) => self.start_sending(requests, cx),
            SubmitDecision::AskAgain => {
                let warning = Line::new(Role::Warning, "It has changed. ")
                    .join(self.nothing_was_written(&cx.state));
                self.warn(warning, &cx.state);
            }
            SubmitDecision::Refuse(why) => {
                self.status = Line::new(Role::Error, format!("Nothing was sent: {why}."));
            }
            SubmitDecision::Close => self.is_closed = true,
        }
    }

    /// Stops the write if another write to its target has no known outcome.
    fn check_earlier_write(&mut self, cx: &mut Context) -> EarlierWriteCheck {
        // A batch skips such targets by itself.
        let Some((connection, target)) = self.intent.target(&cx.state) else {
            return EarlierWriteCheck::Passed;
        };

        if cx.state.outbox.is_sending(connection, &target) {
            let refusal = format!("Nothing was sent: a write to {target} is still on its way.");
            self.status = Line::new(Role::Error, refusal);
            return EarlierWriteCheck::Stopped;
        }

        let Some(earlier) = cx.state.unsettled_write(connection, &target) else {
            return EarlierWriteCheck::Passed;
        };
        let earlier = earlier.entry.clone();

        // A message has no version, so the service would accept a second copy of it.
        if self.is_same_message_as(&earlier) {
            self.offer_retry_of(&earlier, connection, target, cx);
            return EarlierWriteCheck::Stopped;
        }

        if self.warned_about_entry != Some(earlier.id) {
            self.warn_about(&earlier, cx);
            return EarlierWriteCheck::Stopped;
        }

        EarlierWriteCheck::Passed
    }

    fn is_same_message_as(&self, earlier: &OutboxEntry) -> bool {
        matches!(self.intent.input(), PromptInput::Text(_))
            && earlier.write.reason == self.trimmed_text()
            && earlier.write.draft.as_ref() == Some(self.intent.draft_key())
    }

    fn offer_retry_of(
        &mut self,
        earlier: &OutboxEntry,
        connection: ConnectionId,
        target: WriteTarget,
        cx: &mut Context,
    ) {
        let write = PendingWrite {
            target,
            ..outbox::retry_of(earlier, connection, cx)
        };
        self.phase = Phase::Unknown {
            write: Box::new(write),
            entry_id: earlier.id,
        };

        let warning = format!(
            "Nothing was sent: write {} has this same text. {} retries that write instead.",
            earlier.id,
            self.send_key(&cx.state)
        );
        self.warn(Line::new(Role::Warning, warning), &cx.state);
    }

    fn warn_about(&mut self, earlier: &OutboxEntry, cx: &Context) {
        self.warned_about_entry = Some(earlier.id);

        let send = self.send_key(&cx.state);
        let leave = cx.state.keymap.leave_key();
        let outbox = cx.state.keymap.outbox_key();
        let warning = format!(
            "Nothing was sent: that earlier write may have landed. Press {send} again to send a \
             different write, or {leave} and then {outbox} to retry the earlier one."
        );

        self.warn(Line::new(Role::Warning, warning), &cx.state);
    }

    fn start_sending(&mut self, requests: Vec<(ConnectionId, WriteRequest)>, cx: &mut Context) {
        for (connection, request) in &requests {
            let target = write_description::target_of(request);
            cx.state.outbox.add_waiting(*connection, &target);
        }

        self.phase = Phase::Sending(SendQueue::new(requests));
        self.start_waiting_writes(cx);
    }

    /// Starts as many of the waiting writes as there is room for.
    pub(super) fn start_waiting_writes(&mut self, cx: &mut Context) {
        while let Some((connection, mut request)) = self.take_next_request() {
            self.claims.apply_to(&mut request);
            request.set_extra_fields(self.extra_inputs.values());

            self.start_write(connection, request, cx);
        }

        self.status = Line::muted("Sending…");
    }

    pub(super) fn start_write(
        &mut self,
        connection: ConnectionId,
        request: WriteRequest,
        cx: &mut Context,
    ) {
        let write = self.pending_write_for(connection, &request, cx);
        if let Phase::Sending(queue) = &mut self.phase {
            queue.on_started(&write, cx.state.steady_now);
        }

        cx.state.outbox.remove_waiting(connection, &write.target);
        cx.state.outbox.pending.push(write.clone());
        cx.run(Task::Write(write, Box::new(request)));
    }

    fn take_next_request(&mut self) -> Option<(ConnectionId, WriteRequest)> {
        match &mut self.phase {
            Phase::Sending(queue) => queue.take_next(),
            _ => None,
        }
    }

    fn pending_write_for(
        &self,
        connection: ConnectionId,
        request: &WriteRequest,
        cx: &mut Context,
    ) -> PendingWrite {
        // The draft of a batch is cleared when the whole batch has finished, not by each write.
        let draft = if self.is_batch(&cx.state) {
            None
        } else {
            Some((self.intent.draft_key().clone(), self.trimmed_text()))
        };
        let corrections = match request {
            WriteRequest::Case(write) => write.action.corrections(),
            _ => None,
        };

        PendingWrite {
            id: cx.new_request_id(),
            connection,
            target: write_description::target_of(request),
            action: write_description::stored_action_of(request),
            description: self.intent.write_description(connection, request),
            draft,
            target_before: self.intent.target_as_read().map(Arc::new),
            corrections: corrections.map(Arc::new),
        }
    }

    /// Sends the outbox entry of an earlier attempt again.
    fn retry(&mut self, earlier_attempt: PendingWrite, entry_id: i64, cx: &mut Context) {
        let write = PendingWrite {
            id: cx.new_request_id(),
            ..earlier_attempt
        };

        let mut queue = SendQueue::default();
        queue.on_started(&write, cx.state.steady_now);
        self.phase = Phase::Sending(queue);
        self.status = Line::muted("Sending again with the same key…");

        cx.state.outbox.pending.push(write.clone());
        cx.run(Task::Retry(write, entry_id));
    }
}

/// What the operator is told on sending an empty field. `None` if the prompt has no field.
fn complaint_if_empty(input: PromptInput) -> Option<&'static str> {
    match input {
        PromptInput::Reason => Some("A reason is required."),
        PromptInput::Text(_) => Some("There is nothing to send yet."),
        PromptInput::Nothing => None,
    }
}
