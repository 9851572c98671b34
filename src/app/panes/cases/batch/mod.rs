//! The prompt's intent for one decision on several cases, with one reason.
//!
//! Each case gets a separate write with a separate result. This file decides which are sent. A
//! batch knows nothing of the pane: it needs only a [`CaseSet`] and a [`Decision`].

mod case_set;
mod description;
mod from_card;
mod member;
mod reading;

use std::collections::HashMap;

use self::member::{Member, MemberStatus, status_after};
pub use self::{
    case_set::{CaseSet, OfferedCandidate, verb_for},
    reading::{ReadingDialog, needs_reading},
};
use super::{
    queue::AgentCase,
    then_resume::{self, Resumption},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{SecondStep, SubmitDecision, WriteIntent},
        keys::{Action, KeyContext},
        message::PendingWrite,
        state::State,
        write_description::WriteDescription,
    },
    error::Error,
    model::{
        case::{Case, CaseWrite, RunOutcome},
        draft::DraftKey,
        ids::{ByAgent, ConnectionId},
        write::WriteTarget,
    },
    outbox::EntryState,
    text,
    widgets::Line,
    workflows::{
        WriteRequest, WriteResult,
        decision::{Decision, SentDecision},
    },
};

/// One decision on several cases.
pub struct BatchIntent {
    decision: Decision,
    title: String,
    members: Vec<Member>,
    /// The position of each member, by its agent and its id.
    positions: HashMap<(ConnectionId, String), usize>,
    draft_key: DraftKey,
    /// The batch applies one of Eva's cards, and its cases are not marked.
    is_from_card: bool,
    /// Empty until the batch has been sent.
    reason: String,
}

impl BatchIntent {
    pub fn new(set: &CaseSet, decision: Decision) -> Self {
        let kind = decision.action.kind();
        let mut members = Vec::new();
        let mut positions = HashMap::new();

        for marked in &set.cases {
            let AgentCase { agent, case } = marked;

            // A case that is given twice is written once.
            let key = (ConnectionId::Agent(*agent), case.id.clone());
            if positions.contains_key(&key) {
                continue;
            }

            positions.insert(key, members.len());
            members.push(Member {
                marked: marked.clone(),
                action: decision.for_case(*agent, case),
                is_hidden_by_filter: set.hidden.contains(&(*agent, case.id.clone())),
                is_unticked: false,
                status: MemberStatus::Unconfirmed,
            });
        }

        Self {
            decision,
            title: set.title(kind),
            members,
            positions,
            draft_key: set.draft_key(kind),
            is_from_card: false,
            reason: String::new(),
        }
    }

    /// For each member in order, why it would be left out if the batch were sent now. Once the
    /// batch has been sent, this is why it was left out.
    fn skip_reasons(&self, state: &State) -> impl Iterator<Item = Option<String>> {
        let queued_by_id: ByAgent<HashMap<&str, &Case>> = state.agents.map(|agent| {
            let cases = state.agents[agent].queue.cases().iter();
            cases
                .map(|case| (case.id.as_str(), case.as_ref()))
                .collect()
        });

        self.members.iter().map(move |member| {
            let AgentCase { agent, case } = &member.marked;

            match (&member.status, queued_by_id[*agent].get(case.id.as_str())) {
                (MemberStatus::Unconfirmed, Some(queued)) => {
                    member.skip_reason(queued, self.chosen_when(), state)
                }
                (MemberStatus::Unconfirmed, None) => Some("it has left the queue".to_owned()),
                (MemberStatus::Skipped(why), _) => Some(why.clone()),
                _ => None,
            }
        })
    }

    /// When the cases' versions were fixed, in words that can follow "after".
    fn chosen_when(&self) -> &'static str {
        if self.is_from_card {
            "the card was made"
        } else {
            "it was marked"
        }
    }

    /// The end of a sentence about cases that still need the operator.
    fn and_still_marked(&self) -> &'static str {
        if self.is_from_card {
            ""
        } else {
            ", and still marked"
        }
    }

    /// The card that is being applied. The outbox marks it as applied with its first done write.
    fn card_key(&self) -> Option<DraftKey> {
        self.is_from_card.then(|| self.draft_key.clone())
    }

    fn position_of(&self, connection: ConnectionId, case_id: &str) -> Option<usize> {
        self.positions
            .get(&(connection, case_id.to_owned()))
            .copied()
    }

    fn position_of_target(&self, write: &PendingWrite) -> Option<usize> {
        match &write.target {
            WriteTarget::Case(id) => self.position_of(write.connection, id),
            _ => None,
        }
    }

    /// The answer or the edits stay in the draft as long as a case may still need them.
    fn clear_draft_if_all_done(&self, cx: &mut Context) {
        let may_need_draft = |member: &Member| {
            matches!(
                member.status,
                MemberStatus::Waiting | MemberStatus::NotDone(_) | MemberStatus::Unknown(_)
            )
        };

        if !self.members.iter().any(may_need_draft) {
            cx.state
                .drafts
                .clear_after_write(&self.draft_key, &self.reason);
        }
    }
}

impl WriteIntent for BatchIntent {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        None
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        self.description_lines(state)
    }

    fn opens_with_warning(&self) -> bool {
        self.has_warning()
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        if self.is_from_card
            && state
                .outbox
                .has_write_from(&self.draft_key, EntryState::Done)
        {
            return Some("this card has been applied already".to_owned());
        }

        let has_case_to_send = self.skip_reasons(state).any(|reason| reason.is_none());
        if has_case_to_send {
            return None;
        }

        if self.is_from_card {
            return Some("every case of the card is skipped".to_owned());
        }

        let mark = state.keymap.key(KeyContext::Cases, Action::Mark);
        let back = state.keymap.key(KeyContext::List, Action::Back);

        Some(format!(
            "every marked case is skipped. In the list, {mark} marks a changed case again, and \
             {back} clears the marks"
        ))
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        if let Some(why) = self.obstacle(&cx.state) {
            return SubmitDecision::Refuse(why);
        }

        let actor = &cx.state.config.actor;
        let skip_reasons: Vec<_> = self.skip_reasons(&cx.state).collect();
        let card_key = self.card_key();
        let mut requests = Vec::new();

        for (member, skip_reason) in self.members.iter_mut().zip(skip_reasons) {
            if let Some(why) = skip_reason {
                member.status = MemberStatus::Skipped(why);
                continue;
            }

            let AgentCase { agent, case } = &member.marked;
            if let Ok(action) = &member.action
                && let Some(mut write) = CaseWrite::against(case, action.clone(), actor, reason)
            {
                write.draft = card_key.clone();
                requests.push((ConnectionId::Agent(*agent), WriteRequest::Case(write)));
                member.status = MemberStatus::Waiting;
            }
        }

        reason.clone_into(&mut self.reason);
        cx.state.last_decision = Some(SentDecision {
            decision: self.decision.clone(),
            reason: reason.to_owned(),
        });

        SubmitDecision::Send(requests)
    }

    fn on_write_result(&mut self, write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        if let Some(position) = self.position_of_target(write) {
            let member = &mut self.members[position];
            member.status = status_after(&member.status, write, result, &cx.state);
        }

        self.clear_draft_if_all_done(cx);
    }

    fn second_step(&self) -> Option<SecondStep> {
        let decision = &self.decision;

        then_resume::can_follow(decision.action.kind(), &decision.origin)
            .then(|| then_resume::second_step(decision.then_resumes))
    }

    fn toggle_second_step(&mut self) {
        self.decision.then_resumes = !self.decision.then_resumes;
    }

    fn next_request(
        &mut self,
        done: &PendingWrite,
        result: &WriteResult,
        cx: &mut Context,
    ) -> Option<WriteRequest> {
        let is_first_step = done.action == self.decision.action.name();
        if !self.decision.then_resumes || !is_first_step {
            return None;
        }

        let card_key = self.card_key();
        let position = self.position_of_target(done)?;
        let member = &mut self.members[position];
        let AgentCase { agent, case } = &member.marked;

        match then_resume::after(result, *agent, case, &self.reason, &cx.state) {
            Resumption::Send(mut write, _) => {
                write.draft = card_key;
                member.status = MemberStatus::Resuming;
                return Some(WriteRequest::Case(*write));
            }
            Resumption::Withheld(why) => member.status = MemberStatus::NotResumed(why.to_owned()),
            Resumption::NotNeeded => {}
        }

        None
    }

    fn on_stopped(&mut self, unsent_count: usize, cx: &mut Context) {
        let mut consequences = Vec::new();
        if unsent_count > 0 {
            let cases = text::count(unsent_count, "case");
            consequences.push(format!("{cases} not sent{}", self.and_still_marked()));
        }
        if self.decision.then_resumes {
            consequences.push("no further case is resumed".to_owned());
        }

        if !consequences.is_empty() {
            cx.alert(&Error::failed(format!(
                "Stopped: {}",
                consequences.join("; ")
            )));
        }
    }

    /// Puts a run that has failed on the row of its case.
    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        let Broadcast::RunEnded(write, RunOutcome::Failed(error)) = broadcast else {
            return false;
        };

        for member in &mut self.members {
            if matches!(member.status, MemberStatus::Done(id) if id == write.id) {
                member.status = MemberStatus::RunFailed(error.message.clone());
            }
        }

        false
    }

    fn write_description(
        &self,
        connection: ConnectionId,
        request: &WriteRequest,
    ) -> WriteDescription {
        if let WriteRequest::Case(write) = request
            && let Some(position) = self.position_of(connection, &write.case_id)
        {
            return WriteDescription::of_case(&self.members[position].marked.case, &write.action);
        }

        WriteDescription::of_request(request)
    }

    fn batch_summary(&self, state: &State) -> Line {
        self.summary_line(state)
    }
}
