//! The prompt's intent for one action on all the marked cases, with one reason.
//!
//! Each case gets a separate write with a separate result. This file decides which are sent.

mod description;

use std::collections::{HashMap, HashSet};

use super::{
    changes::has_changed,
    list_view::capitalised,
    queue::{AgentCase, Queue},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent, is_stopped_by_claim},
        keys::{Action, KeyContext},
        message::{PendingWrite, RequestId},
        state::State,
        write_description::{self, WriteDescription},
    },
    json,
    model::{
        case::{Case, CaseWrite, ChosenAction, RunOutcome},
        draft::DraftKey,
        ids::{ByAgent, ConnectionId},
        write::WriteTarget,
    },
    outbox::Outcome,
    text,
    widgets::Line,
    workflows::{WriteRequest, WriteResult},
};

const CHANGES_WIDTH: usize = 160;

/// One action on several cases.
pub struct BatchIntent {
    action: ChosenAction,
    /// The word that the cases have for the action, such as "retry".
    verb: &'static str,
    members: Vec<Member>,
    draft_key: DraftKey,
}

/// One case of a batch.
struct Member {
    /// The case as it was when it was marked. The write is made against that version.
    marked: AgentCase,
    is_hidden_by_filter: bool,
    status: MemberStatus,
}

/// How far the write to one case has come.
enum MemberStatus {
    /// The operator has not sent the batch yet.
    Unconfirmed,
    /// The case was left out, for this reason.
    Skipped(String),
    Waiting,
    /// The write with this id is done. A run that it has started may still fail.
    Done(RequestId),
    /// The write is not known to be done, for this reason.
    NotDone(String),
    /// The write is done, but its run has failed with this message.
    RunFailed(String),
}

impl BatchIntent {
    pub fn new(action: ChosenAction, queue: &Queue) -> Self {
        let listed: HashSet<_> = queue
            .rows
            .iter()
            .map(|row| (row.agent, &row.case.id))
            .collect();
        let members = queue.marks.iter().map(|mark| Member {
            marked: mark.clone(),
            is_hidden_by_filter: !listed.contains(&(mark.agent, &mark.case.id)),
            status: MemberStatus::Unconfirmed,
        });

        Self {
            verb: queue.verb_for_marks(action.kind()),
            members: members.collect(),
            // A reason that was typed for one set of cases must not come back for another set.
            draft_key: DraftKey::batch(&action.name(), digest_of(&queue.marks)),
            action,
        }
    }

    /// For each member in order, why it would be left out if the batch were sent now.
    fn skip_reasons(&self, state: &State) -> impl Iterator<Item = Option<String>> {
        let queued_by_id: ByAgent<HashMap<&str, &Case>> = state.agents.map(|agent| {
            let cases = state.agents[agent].queue.cases().iter();
            cases
                .map(|case| (case.id.as_str(), case.as_ref()))
                .collect()
        });

        self.members.iter().map(move |Member { marked, .. }| {
            let queued = queued_by_id[marked.agent].get(marked.case.id.as_str());

            match queued {
                Some(queued) => self.skip_reason(marked, queued, state),
                None => Some("it has left the queue".to_owned()),
            }
        })
    }

    /// Why a marked case that is still in the queue would be left out.
    fn skip_reason(&self, marked: &AgentCase, queued: &Case, state: &State) -> Option<String> {
        let case = &marked.case;

        if has_changed(case, queued) {
            let changes = summary_of_changes(case, queued);
            return Some(format!("it changed after it was marked ({changes})"));
        }
        if state.agents[marked.agent].connection.read_only {
            return Some("its agent is read-only".to_owned());
        }
        if case.version.is_none() {
            return Some("it has no readable version".to_owned());
        }
        if !case.allows(&self.action) {
            return Some(self.what_case_offers_instead(case));
        }
        if marked.is_being_written(state) || marked.has_unsettled_write(state) {
            return Some("an earlier write to it has no outcome yet".to_owned());
        }

        None
    }

    fn what_case_offers_instead(&self, case: &Case) -> String {
        let verbs: Vec<&str> = case.actions.iter().map(|action| action.verb).collect();
        if verbs.is_empty() {
            return "it offers no action".to_owned();
        }

        format!("it offers {}, but not {}", verbs.join(" or "), self.verb)
    }
}

impl Member {
    fn is_target_of(&self, connection: ConnectionId, target: &WriteTarget) -> bool {
        connection == self.marked.agent.into()
            && matches!(target, WriteTarget::Case(id) if *id == self.marked.case.id)
    }
}

/// A number that stands for this set of cases, in whatever order they were marked.
fn digest_of(marks: &[AgentCase]) -> u32 {
    let mut digest = 0;

    for AgentCase { case, .. } in marks {
        digest ^= text::digest(&format!("{} {}", case.instance_id, case.id));
    }

    digest
}

fn summary_of_changes(earlier: &Case, later: &Case) -> String {
    let changes = json::changes_by_item(&earlier.json(), &later.json());
    let texts: Vec<String> = changes.iter().map(ToString::to_string).collect();

    text::clip(&texts.join("; "), CHANGES_WIDTH).into_owned()
}

fn status_after(write: &PendingWrite, outcome: &Outcome) -> MemberStatus {
    let Err(error) = outcome.result() else {
        return MemberStatus::Done(write.id);
    };

    let why = if is_stopped_by_claim(outcome) {
        format!("{}; not written", error.message)
    } else if matches!(outcome, Outcome::Conflict(_)) {
        "version conflict: someone changed it first; not written".to_owned()
    } else {
        error.message
    };

    MemberStatus::NotDone(why)
}

impl WriteIntent for BatchIntent {
    fn title(&self) -> String {
        let cases = text::count(self.members.len(), "marked case");

        format!("{} {cases}", capitalised(self.verb))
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
        self.members.iter().any(|member| member.is_hidden_by_filter)
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let has_case_to_send = self.skip_reasons(state).any(|reason| reason.is_none());
        if has_case_to_send {
            return None;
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
        let mut requests = Vec::new();

        for (member, skip_reason) in self.members.iter_mut().zip(skip_reasons) {
            if let Some(why) = skip_reason {
                member.status = MemberStatus::Skipped(why);
                continue;
            }

            let AgentCase { agent, case } = &member.marked;
            if let Some(write) = CaseWrite::against(case, self.action.clone(), actor, reason) {
                requests.push((ConnectionId::Agent(*agent), WriteRequest::Case(write)));
                member.status = MemberStatus::Waiting;
            }
        }

        SubmitDecision::Send(requests)
    }

    fn on_write_result(&mut self, write: &PendingWrite, result: &WriteResult, _: &mut Context) {
        for member in &mut self.members {
            if member.is_target_of(write.connection, &write.target) {
                member.status = status_after(write, &result.outcome);
            }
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
        let target = write_description::target_of(request);
        let member = self
            .members
            .iter()
            .find(|member| member.is_target_of(connection, &target));

        match member {
            Some(member) => WriteDescription::of_case(&member.marked.case, &self.action),
            None => WriteDescription::of_request(request),
        }
    }

    fn batch_summary(&self, state: &State) -> Line {
        self.summary_line(state)
    }
}
