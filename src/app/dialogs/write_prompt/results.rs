//! What the prompt does with the result of a write, and what it tells the operator to do next.

use super::{Phase, PromptInput, WritePrompt};
use crate::{
    app::{
        context::Context,
        keys::{Action, KeyContext},
        message::PendingWrite,
        state::{
            State,
            drafts::{EXTRA_FIELDS, REASON},
        },
    },
    error::{Error, ErrorKind},
    outbox::Outcome,
    widgets::{Line, Motion, Role},
    workflows::WriteResult,
};

impl WritePrompt {
    pub(super) fn on_write_finished(
        &mut self,
        write: &PendingWrite,
        result: &WriteResult,
        cx: &mut Context,
    ) {
        self.intent.on_write_result(write, result, cx);
        self.note_refusal(write, &result.outcome, cx);

        if let Phase::Sending(queue) = &mut self.phase {
            queue.on_finished(write);
        }

        if matches!(result.outcome, Outcome::Done(_))
            && let Some(request) = self.intent.next_request(write, result, cx)
        {
            self.start_write(write.connection, request, cx);
            return;
        }

        if self.is_batch(&cx.state) {
            self.continue_batch(cx);
        } else {
            self.finish_attempt(write, result, &cx.state);
        }
    }

    fn continue_batch(&mut self, cx: &mut Context) {
        let Phase::Sending(queue) = &self.phase else {
            return;
        };

        if !queue.is_empty() {
            self.start_waiting_writes(cx);
            return;
        }

        self.phase = Phase::BatchFinished;
        self.start_reading_pause(&cx.state);

        let draft_key = self.intent.draft_key();
        cx.state.drafts.set(draft_key, REASON, String::new());

        // Missing keys are offered again for the cases that were refused. Otherwise the values
        // must not go with a later batch.
        if !self.extra_inputs.were_asked_for {
            cx.state.drafts.set(draft_key, EXTRA_FIELDS, String::new());
        }
    }

    /// Closes the prompt of a single write that is done, or else says what went wrong.
    fn finish_attempt(&mut self, write: &PendingWrite, result: &WriteResult, state: &State) {
        self.phase = Phase::Editing;
        self.claims.on_outcome(&result.outcome);

        let Err(error) = result.outcome.result() else {
            self.is_closed = true;
            return;
        };

        let explanation = match &result.outcome {
            Outcome::Conflict(claim) if self.claims.stopped_last_attempt() => {
                self.explain_claim(claim, state)
            }
            Outcome::Conflict(conflict) => self.explain_conflict(conflict, result, state),
            Outcome::Unknown { id, .. } => {
                self.phase = Phase::Unknown {
                    write: Box::new(write.clone()),
                    entry_id: *id,
                };
                self.explain_unknown_outcome(error, state)
            }
            Outcome::NotSent(_) if error.kind == ErrorKind::UnknownOutcome => {
                explain_earlier_write(error, state)
            }
            Outcome::Refused(_) => self.explain_refusal(error, state),
            _ => Line::error(&error),
        };
        self.warn(explanation, state);
    }

    fn explain_conflict(&self, conflict: &Error, result: &WriteResult, state: &State) -> Line {
        if let Some(Err(read_error)) = &result.target_state {
            let opening = "Version conflict; nothing was written. What changed could not be read";
            return Line::error(&read_error.clone().context(opening));
        }

        let cause = match self.intent.input() {
            PromptInput::Reason => "Version conflict. ".to_owned(),
            _ => format!("Stopped: {}. ", conflict.message),
        };

        Line::new(Role::Warning, cause).join(self.nothing_was_written(state))
    }

    fn explain_unknown_outcome(&self, error: Error, state: &State) -> Line {
        let send = self.send_key(state);
        let leave = state.keymap.leave_key();
        let hint = format!("{send} retries with the same key; {leave} leaves it in the outbox");

        Line::error(&error.with_hint(hint))
    }

    fn explain_claim(&self, claim: &Error, state: &State) -> Line {
        let send = self.send_key(state);
        let overrule = state.keymap.key(KeyContext::Prompt, Action::Overrule);
        let explanation = format!(
            "Nothing was written: {}. {send} tries again. If their console has died, {overrule} \
             overrules the claim.",
            claim.message
        );

        Line::new(Role::Warning, explanation)
    }

    /// There is no point in overruling a claim on a case that can no longer be written to.
    pub(super) fn can_overrule(&self, state: &State) -> bool {
        self.is_editing() && self.claims.can_overrule() && self.intent.obstacle(state).is_none()
    }

    pub(super) fn overrule_claim(&mut self, state: &State) {
        self.claims.overrule();

        let warning = format!(
            "{} now overrules the claim. If that console is still sending, both answers may land.",
            self.send_key(state)
        );
        self.warn(Line::new(Role::Warning, warning), state);
    }

    /// Says that nothing was written, and what becomes of the text that the operator typed.
    pub(super) fn nothing_was_written(&self, state: &State) -> Line {
        let send = self.send_key(state);
        let recall = state
            .keymap
            .key(KeyContext::Prompt, Action::Move(Motion::Up));
        let can_send = self.intent.obstacle(state).is_none();

        let next_step = match self.intent.input() {
            PromptInput::Reason if can_send => {
                format!("Your reason is kept: {send} sends it against the new version")
            }
            PromptInput::Reason => {
                format!("Your reason is kept: {recall} recalls it in another prompt")
            }
            _ if can_send => format!("Read what is new; {send} then sends"),
            _ => "What you typed is kept".to_owned(),
        };

        Line::new(Role::Warning, format!("Nothing was written. {next_step}."))
    }
}

/// Says how to settle the earlier write, with an unknown outcome, that has stopped this one.
fn explain_earlier_write(error: Error, state: &State) -> Line {
    let leave = state.keymap.leave_key();
    let outbox = state.keymap.outbox_key();
    let hint = format!("Press {leave} and then {outbox} to retry or discard that write");

    Line::error(&error.with_hint(hint))
}
