//! Marks cases, starts an action on the selected or the marked cases, and takes in its result.

use super::{
    CasesPane,
    changes::has_changed,
    marked_action::MarkedAction,
    queue::AgentCase,
    single::{PlannedAction, SingleIntent},
    still_open,
    target::CaseTarget,
};
use crate::{
    app::{
        context::Context, dialogs::write_prompt::WritePrompt, message::PendingWrite, state::State,
    },
    error::Error,
    model::{case::ActionKind, ids::AgentId, write::WriteTarget},
    outbox::Outcome,
    workflows::{TargetState, WriteResult, own_version},
};

// Marks.
impl CasesPane {
    /// Marks or unmarks the selected case, and selects the next. A case that has changed since it
    /// was marked is not unmarked, but marked again at its new version.
    pub(super) fn toggle_mark(&mut self, cx: &mut Context) {
        let Some(selected) = self.selected().cloned() else {
            return;
        };

        let marks = &mut self.queue.marks;
        match marks.iter().position(|mark| mark.is_same_case(&selected)) {
            None => marks.push(selected),
            Some(position) if has_changed(&marks[position].case, &selected.case) => {
                let label = &selected.case.label;
                let version = selected.case.version_text();
                cx.info(format!("{label} is now marked at version {version}"));

                marks[position] = selected;
            }
            Some(position) => {
                marks.remove(position);
            }
        }

        self.select(self.queue.next_case_index(), cx);
    }

    pub(super) fn toggle_all_marks(&mut self) {
        if self.queue.marks.is_empty() {
            self.queue.marks = self.queue.rows.clone();
        } else {
            self.queue.marks.clear();
        }
    }

    /// Whether the action would apply to the marked cases, and not to the selected one.
    pub(super) fn is_for_marks(&self, kind: ActionKind) -> bool {
        !self.queue.marks.is_empty() && kind != ActionKind::Replace
    }
}

// Starting an action.
impl CasesPane {
    pub(super) fn can_start(&self, kind: ActionKind, state: &State) -> bool {
        if !self.is_for_marks(kind) {
            return self
                .selected_target()
                .is_some_and(|target| target.check(kind, state).is_ok());
        }

        // Every kind of agent has these two actions. The batch says which cases it skips.
        let is_always_offered = matches!(kind, ActionKind::Resolve | ActionKind::Resume);
        is_always_offered || self.queue.marks.iter().any(|mark| mark.case.offers(kind))
    }

    /// Starts the action on the marked cases if it can be sent as a batch, or else on the selected.
    pub(super) fn start_action(&mut self, kind: ActionKind, cx: &mut Context) {
        if self.is_for_marks(kind) {
            self.start_on_marks(MarkedAction::New(kind), cx);
            return;
        }

        match self.selected_target() {
            Some(target) => self.start_single_action(target, kind, cx),
            None => cx.info("No case is selected"),
        }
    }

    /// Opens the prompt of the last action again, with its input and its reason.
    pub(super) fn repeat_last_action(&mut self, cx: &mut Context) {
        let Some(last) = cx.state.last_decision.clone() else {
            cx.info("There is no action to repeat yet");
            return;
        };
        let kind = last.decision.action.kind();

        if self.is_for_marks(kind) {
            self.start_on_marks(MarkedAction::Repeated(Box::new(last)), cx);
            return;
        }

        // One case's document is never right for another, so the file is asked for again.
        let target = match self.selected_target() {
            Some(target) if kind != ActionKind::Replace => target,
            _ => return self.start_action(kind, cx),
        };

        let fit = last.decision.for_case(target.agent, &target.case);
        let checked = target
            .check(kind, &cx.state)
            .and(fit.map_err(Error::failed));
        if let Err(error) = checked {
            cx.error(&error.context(format!("Not repeated on {}", target.case.label)));
            return;
        }

        let planned = PlannedAction::Repeated(Box::new(last.decision));
        let intent = SingleIntent::new(target, planned, &cx.state);
        cx.open(WritePrompt::new(intent, &cx.state).offering_reason(&last.reason));
    }

    /// Starts the action on this case alone, whatever is marked, if the case is still in the queue.
    pub(super) fn start_action_on(
        &mut self,
        agent: AgentId,
        case_id: &str,
        kind: ActionKind,
        card_reason: &str,
        cx: &mut Context,
    ) {
        self.show_case(agent, case_id, cx);

        let Some(mut target) = self.selected_target() else {
            return;
        };
        card_reason.clone_into(&mut target.card_reason);

        let is_wanted_case = target.agent == agent && target.case.id == case_id;
        if is_wanted_case && target.is_from_queue {
            self.start_single_action(target, kind, cx);
        }
    }

    fn start_single_action(&mut self, target: CaseTarget, kind: ActionKind, cx: &mut Context) {
        match target.check(kind, &cx.state) {
            Ok(()) => self.input_step = target.open_first_dialog(kind, cx),
            Err(error) => cx.error(&error),
        }
    }

    fn selected_target(&self) -> Option<CaseTarget> {
        let selected = self.selected()?;
        let as_read = self.queue.selected_as_read.as_ref().unwrap_or(selected);

        Some(CaseTarget {
            agent: selected.agent,
            as_read: as_read.case.clone(),
            case: selected.case.clone(),
            is_from_queue: self.is_showing_queue(),
            lost_selection: self.lost_selection.clone(),
            batch: None,
            card_reason: String::new(),
        })
    }
}

// Results.
impl CasesPane {
    pub(super) fn on_write_finished(
        &mut self,
        write: &PendingWrite,
        result: &WriteResult,
        cx: &mut Context,
    ) {
        if !matches!(write.target, WriteTarget::Case(_)) {
            return;
        }

        if matches!(result.outcome, Outcome::Done(_)) {
            self.on_write_done(write, result, cx);
        }

        if self.is_showing_queue() {
            self.rebuild(cx);
        } else {
            self.reload_other_status(cx);
        }
    }

    /// Moves the selection past the case that was written to. The case keeps its mark only if it is
    /// still open.
    fn on_write_done(&mut self, write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        let is_written = |row: &AgentCase| {
            write.connection == row.agent.into() && write.target == row.case.target()
        };

        if still_open::is_left_open(write, result, &cx.state) {
            self.on_case_left_open(write, result, &cx.state);
        } else {
            self.queue.marks.retain(|mark| !is_written(mark));
        }

        if self.queue.selected().is_some_and(is_written) {
            self.select(self.queue.next_case_index(), cx);
        }

        // The last row stays selected. The operator's change to it must not be pointed out to them.
        if let Some(as_read) = &mut self.queue.selected_as_read
            && is_written(as_read)
            && let Some(Ok(TargetState::Case(case))) = &result.target_state
        {
            as_read.case = case.clone();
        }
    }

    /// Moves the case's mark to the version that the write has produced, and to no later one.
    fn on_case_left_open(&mut self, write: &PendingWrite, result: &WriteResult, state: &State) {
        let (Some(agent), WriteTarget::Case(id)) = (write.connection.agent(), &write.target) else {
            return;
        };
        self.still_open.insert(agent, id, write);

        let connection = &state.agents[agent].connection;
        let mut marks = self.queue.marks.iter_mut();
        if let Some(mark) = marks.find(|mark| mark.agent == agent && mark.case.id == *id)
            && let Ok(case) = own_version::case_left_by(result, &mark.case, connection)
        {
            mark.case = case.clone();
        }
    }
}
