//! One case of a batch: whether it is sent, and how far its write has come.

use crate::{
    app::{
        dialogs::write_prompt::is_stopped_by_claim,
        message::{PendingWrite, RequestId},
        panes::cases::{changes::has_changed, queue::AgentCase, still_open},
        state::State,
    },
    error::Error,
    json,
    model::case::{Case, ChosenAction},
    outbox::Outcome,
    text,
    workflows::WriteResult,
};

const CHANGES_WIDTH: usize = 160;

/// One case of a batch.
pub struct Member {
    /// The case as it was when it was marked. The write is made against that version.
    pub marked: AgentCase,
    /// What the decision means for this case, or why it does not fit.
    pub action: Result<ChosenAction, String>,
    pub is_hidden_by_filter: bool,
    /// The operator has taken the case off a card's list.
    pub is_unticked: bool,
    pub status: MemberStatus,
}

/// How far the write to one case has come.
pub enum MemberStatus {
    /// The operator has not sent the batch yet.
    Unconfirmed,
    /// The case was left out, for this reason.
    Skipped(String),
    Waiting,
    /// The write with this id is done. A run that it has started may still fail.
    Done(RequestId),
    /// The write is done, and the case still waits.
    StillOpen,
    /// The write is done, and the resume that follows it is on its way.
    Resuming,
    Resumed,
    /// The write is done, but the case is not known to be resumed, for this reason.
    NotResumed(String),
    /// The write is not done, for this reason.
    NotDone(String),
    /// The write may have landed. This is why it is not known.
    Unknown(String),
    /// The write is done, but its run has failed with this message.
    RunFailed(String),
}

impl Member {
    /// Why a marked case that is still in the queue would be left out.
    pub fn skip_reason(&self, queued: &Case, chosen_when: &str, state: &State) -> Option<String> {
        let marked = &self.marked;
        let case = &marked.case;

        if has_changed(case, queued) {
            let changes = summary_of_changes(case, queued);
            return Some(format!("it changed after {chosen_when} ({changes})"));
        }
        if state.agents[marked.agent].connection.read_only {
            return Some("its agent is read-only".to_owned());
        }
        if case.version.is_none() {
            return Some("it has no readable version".to_owned());
        }
        if let Err(why) = &self.action {
            let doubt = if case.detail.is_summary {
                ", as far as it could be read"
            } else {
                ""
            };
            return Some(format!("{why}{doubt}"));
        }
        if marked.is_being_written(state) || marked.has_unsettled_write(state) {
            return Some("an earlier write to it has no outcome yet".to_owned());
        }

        None
    }
}

fn summary_of_changes(earlier: &Case, later: &Case) -> String {
    let changes = json::changes_by_item(&earlier.json(), &later.json());
    let texts: Vec<String> = changes.iter().map(ToString::to_string).collect();

    text::clip(&texts.join("; "), CHANGES_WIDTH).into_owned()
}

/// `status` is the member's status while the write was on its way.
pub fn status_after(
    status: &MemberStatus,
    write: &PendingWrite,
    result: &WriteResult,
    state: &State,
) -> MemberStatus {
    let outcome = &result.outcome;
    let is_resume = matches!(status, MemberStatus::Resuming);
    let is_unknown = matches!(outcome, Outcome::Unknown { .. });

    match outcome.result() {
        Ok(_) if still_open::is_left_open(write, result, state) => MemberStatus::StillOpen,
        Ok(_) if is_resume => MemberStatus::Resumed,
        Ok(_) => MemberStatus::Done(write.id),
        Err(error) if is_unknown && is_resume => MemberStatus::Unknown(format!(
            "done, but the resume may not be: {}",
            error.message
        )),
        Err(error) if is_unknown => MemberStatus::Unknown(error.message),
        Err(error) if is_resume => MemberStatus::NotResumed(failure_text(outcome, error)),
        Err(error) => MemberStatus::NotDone(failure_text(outcome, error)),
    }
}

fn failure_text(outcome: &Outcome, error: Error) -> String {
    if is_stopped_by_claim(outcome) {
        format!("{}; not written", error.message)
    } else if matches!(outcome, Outcome::Conflict(_)) {
        "version conflict: someone changed it first; not written".to_owned()
    } else {
        error.message
    }
}
