//! The prompt's intent for one action on one case. This file decides whether and what to send.

mod description;

use std::sync::Arc;

use serde_json::Value;

use super::{
    changes::has_changed,
    follow_up,
    target::CaseTarget,
    then_resume::{self, Resumption},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{SecondStep, SubmitDecision, WriteIntent, is_stopped_by_claim},
        message::PendingWrite,
        pending::Loading,
        state::State,
        write_description::WriteDescription,
    },
    error::Error,
    form::Form,
    json,
    model::{
        case::{ActionKind, Case, CaseWrite, ChosenAction},
        draft::DraftKey,
        ids::ConnectionId,
        write::WriteTarget,
    },
    outbox::Outcome,
    widgets::Line,
    workflows::{
        TargetState, WriteRequest, WriteResult,
        decision::{Decision, SentDecision},
        triage,
    },
};

const NOT_FOUND: u16 = 404;

/// What the operator means to do with the case.
pub enum PlannedAction {
    Ready(ChosenAction),
    /// An answer from a form. The prompt shows `masked`, in which the secrets are hidden.
    FormAnswer {
        action: ChosenAction,
        masked: Value,
    },
    /// A replacement of the case's document, whose file is still being read.
    ReadingFile {
        path: String,
        content: Loading<ChosenAction>,
    },
    /// The form is kept, so that its edits can be laid over a newer version of the case.
    Correction(Box<Form>),
    /// A decision that was made on another case.
    Repeated(Box<Decision>),
}

impl PlannedAction {
    fn kind(&self) -> ActionKind {
        match self {
            Self::Ready(action) | Self::FormAnswer { action, .. } => action.kind(),
            Self::ReadingFile { .. } => ActionKind::Replace,
            Self::Correction(_) => ActionKind::Correct,
            Self::Repeated(decision) => decision.action.kind(),
        }
    }

    /// The action to send, or why there is none.
    fn chosen_action(&self, target: &CaseTarget) -> Result<ChosenAction, String> {
        match self {
            Self::Ready(action) | Self::FormAnswer { action, .. } => Ok(action.clone()),
            Self::ReadingFile { path, .. } => Err(format!("{path} is still being read")),
            Self::Correction(form) => triage::correction_in(form).map_err(|error| error.message),
            Self::Repeated(decision) => decision.for_case(target.agent, &target.case),
        }
    }

    /// The action in the form in which it can be applied to other cases.
    pub fn decision(&self, target: &CaseTarget) -> Result<Decision, String> {
        let action = self.chosen_action(target)?;
        let mut decision = Decision::new(action, target.agent, target.case.clone());

        match self {
            Self::FormAnswer { masked, .. } => decision.masked_answer = Some(masked.clone()),
            // This case may have needed only a part of a correction, and the next may need all.
            Self::Repeated(earlier) => decision = Decision::clone(earlier),
            _ => {}
        }

        Ok(decision)
    }
}

/// One action on one case.
pub struct SingleIntent {
    target: CaseTarget,
    planned: PlannedAction,
    draft_key: DraftKey,
    /// The case as it was read after the last attempt.
    case_after_attempt: Option<Arc<Case>>,
    /// The read after an attempt has found that the agent no longer has the case.
    is_deleted: bool,
    /// An attempt has found that someone else had changed or claimed the case.
    has_met_conflict: bool,
    /// That conflict was someone else's claim.
    has_met_claim: bool,
    /// The operator has asked for a resume after this action.
    then_resumes: bool,
    /// The reason of the last attempt, which the resume after it has too.
    reason: String,
    /// What has been done already, once the prompt has gone on to the resume.
    first_step: Option<String>,
}

impl SingleIntent {
    pub fn new(target: CaseTarget, planned: PlannedAction, state: &State) -> Self {
        let then_resumes = match &planned {
            PlannedAction::Repeated(earlier) => earlier.then_resumes,
            _ => false,
        };

        Self {
            draft_key: target.draft_key(planned.kind(), state),
            then_resumes,
            reason: String::new(),
            first_step: None,
            target,
            planned,
            case_after_attempt: None,
            is_deleted: false,
            has_met_conflict: false,
            has_met_claim: false,
        }
    }

    /// The newest known version of the case, or `None` if the case has gone.
    fn latest<'a>(&'a self, state: &'a State) -> Option<&'a Arc<Case>> {
        let target = &self.target;
        if self.is_deleted {
            return None;
        }
        if !target.is_from_queue {
            return Some(self.case_after_attempt.as_ref().unwrap_or(&target.case));
        }

        // The queue may hold only a summary, so its copy is used only if the case has changed.
        let queued = state.agents[target.agent].queued_case(&target.case.id)?;
        if has_changed(&target.case, queued) {
            Some(queued)
        } else {
            Some(&target.case)
        }
    }

    /// Makes the next attempt against this version of the case.
    fn move_to_version(&mut self, case: Arc<Case>) {
        if let PlannedAction::Correction(form) = &mut self.planned {
            form.rebase(form.schema().clone(), case.correctable_fields());
        }

        self.target.case = case;
    }

    /// The action as it would be sent now, or why it cannot be sent.
    fn sendable_action(&self, state: &State) -> Result<ChosenAction, String> {
        let Some(latest) = self.latest(state) else {
            return Err(self.why_case_has_gone(state));
        };
        let action = self.planned.chosen_action(&self.target)?;

        if latest.instance_id != self.target.as_read.instance_id {
            let why = "the agent at this address is another instance now; select the case again";
            return Err(why.to_owned());
        }

        if !latest.allows(&action) {
            let label = &self.target.case.label;
            return Err(format!(
                "the agent does not allow this action on {label} now"
            ));
        }

        // A newer version may be a summary with no candidates, so the check waits until the prompt
        // has moved to that version.
        if let ChosenAction::Select { candidate: id, .. } = &action
            && !has_changed(&self.target.case, latest)
            && !latest.candidates().iter().any(|offered| offered.id == *id)
        {
            return Err(format!("{} is no longer a candidate", json::plain_text(id)));
        }

        Ok(action)
    }

    /// From here on, the prompt is that of the resume, and shows its conflict or its refusal.
    fn go_on_to_resume(&mut self, done: &PendingWrite, case: Arc<Case>, state: &State) {
        self.first_step = Some(done.description.done());
        self.planned = PlannedAction::Ready(ChosenAction::Resume);
        self.draft_key = self.target.draft_key(ActionKind::Resume, state);

        self.target.as_read = case.clone();
        self.target.case = case;
        self.target.lost_selection = None;
    }

    fn remember_for_repeating(&self, cx: &mut Context) {
        if self.first_step.is_none()
            && let Ok(mut decision) = self.planned.decision(&self.target)
        {
            decision.then_resumes = self.then_resumes;
            let reason = self.reason.clone();
            cx.state.last_decision = Some(SentDecision { decision, reason });
        }
    }

    fn alert_not_resumed(&self, why: &str, cx: &mut Context) {
        let label = &self.target.case.label;

        cx.alert(&Error::failed(format!("{label} is not resumed: {why}")));
    }

    fn why_case_has_gone(&self, state: &State) -> String {
        let label = &self.target.case.label;

        if let Some(next) = self.target.follow_up(state) {
            let waits_for = follow_up::what_thread_waits_for(next);
            return if self.has_met_conflict {
                format!("someone else has answered {label}. {waits_for}")
            } else {
                format!("this question of {label} has been answered. {waits_for}")
            };
        }

        if self.has_met_claim {
            return format!("someone else has answered {label}");
        }

        // A case that was still open after the last attempt has left the queue since then.
        if let Some(case) = &self.case_after_attempt
            && !case.is_open
            && let Some(status) = &case.status
        {
            return format!("{label} is now {status}");
        }

        format!("{label} has left the queue")
    }
}

impl WriteIntent for SingleIntent {
    fn title(&self) -> String {
        self.target.title(self.planned.kind())
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.target.agent.into(), self.target.case.target()))
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        self.description_lines(state)
    }

    fn opens_with_warning(&self) -> bool {
        let target = &self.target;

        has_changed(&target.as_read, &target.case) || target.lost_selection.is_some()
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        // Reading a file takes a moment, which is not worth an error on the screen.
        if matches!(self.planned, PlannedAction::ReadingFile { .. }) {
            return None;
        }

        self.sendable_action(state).err()
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let action = match self.sendable_action(&cx.state) {
            Ok(action) => action,
            Err(why) => return SubmitDecision::Refuse(why),
        };

        if let Some(latest) = self.latest(&cx.state)
            && has_changed(&self.target.case, latest)
        {
            self.move_to_version(latest.clone());
            return SubmitDecision::AskAgain;
        }

        let case = &self.target.case;
        let actor = &cx.state.config.actor;
        let Some(mut write) = CaseWrite::against(case, action, actor, reason) else {
            return SubmitDecision::Refuse(format!("{} has no readable version", case.label));
        };
        write.draft = Some(self.draft_key.clone());

        reason.clone_into(&mut self.reason);
        self.remember_for_repeating(cx);

        SubmitDecision::Send(vec![(self.target.agent.into(), WriteRequest::Case(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, _: &mut Context) {
        let is_conflict = matches!(result.outcome, Outcome::Conflict(_));
        self.has_met_conflict |= is_conflict;
        self.has_met_claim |= is_stopped_by_claim(&result.outcome);

        match &result.target_state {
            Some(Ok(TargetState::Case(case))) => {
                self.case_after_attempt = Some(case.clone());
                if is_conflict {
                    self.move_to_version(case.clone());
                }
            }
            Some(Err(error)) => {
                self.is_deleted = error.status() == Some(NOT_FOUND) || error.is_conflict();
            }
            _ => {}
        }
    }

    fn second_step(&self) -> Option<SecondStep> {
        then_resume::can_follow(self.planned.kind(), &self.target.case)
            .then(|| then_resume::second_step(self.then_resumes))
    }

    fn toggle_second_step(&mut self) {
        self.then_resumes = !self.then_resumes;
    }

    fn next_request(
        &mut self,
        done: &PendingWrite,
        result: &WriteResult,
        cx: &mut Context,
    ) -> Option<WriteRequest> {
        if !self.then_resumes {
            return None;
        }
        self.then_resumes = false;

        let target = &self.target;
        match then_resume::after(result, target.agent, &target.case, &self.reason, &cx.state) {
            Resumption::Send(write, case) => {
                self.go_on_to_resume(done, case, &cx.state);
                return Some(WriteRequest::Case(*write));
            }
            Resumption::Withheld(why) => {
                let why = format!("{why}. {}", done.description.done());
                self.alert_not_resumed(&why, cx);
            }
            Resumption::NotNeeded => {}
        }

        None
    }

    fn on_stopped(&mut self, _: usize, cx: &mut Context) {
        if self.then_resumes {
            self.alert_not_resumed("you left the prompt before the first write was done", cx);
        }
    }

    /// Closes the prompt if the file cannot be read. The pane then asks for the path again.
    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        let PlannedAction::ReadingFile { content, .. } = &mut self.planned else {
            return false;
        };

        match content.resolve(broadcast) {
            Some(Ok(action)) => {
                self.planned = PlannedAction::Ready(action);
                false
            }
            Some(Err(_)) => true,
            None => false,
        }
    }

    fn target_as_read(&self) -> Option<Value> {
        Some(self.target.case.json())
    }

    fn write_description(&self, _: ConnectionId, request: &WriteRequest) -> WriteDescription {
        match request {
            WriteRequest::Case(write) => {
                WriteDescription::of_case(&self.target.case, &write.action)
            }
            other => WriteDescription::of_request(other),
        }
    }
}
