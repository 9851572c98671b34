//! "And then resume": the second write that may follow a selection, a correction or a replacement.

use std::sync::Arc;

use crate::{
    app::{dialogs::write_prompt::SecondStep, state::State},
    model::{
        case::{ActionInput, ActionKind, Case, CaseWrite, ChosenAction},
        ids::AgentId,
    },
    workflows::{TargetState, WriteResult, own_version},
};

/// What follows a write after which the operator has asked for a resume.
pub enum Resumption {
    /// This write resumes the case, which is at the version that the first write produced.
    Send(Box<CaseWrite>, Arc<Case>),
    /// The first write was enough to take the case out of the queue.
    NotNeeded,
    /// The case is not resumed, for this reason.
    Withheld(&'static str),
}

/// Whether the action leaves the case waiting. An answer or a decision continues a run by itself.
pub fn can_follow(kind: ActionKind, case: &Case) -> bool {
    matches!(
        case.action(kind).map(|action| &action.input),
        Some(ActionInput::Choice { .. } | ActionInput::Fields(_) | ActionInput::File)
    )
}

pub fn second_step(is_chosen: bool) -> SecondStep {
    SecondStep {
        label: "and then resume",
        is_chosen,
    }
}

/// `before` is the case that the first write was made against, and `result` is that write's.
pub fn after(
    result: &WriteResult,
    agent: AgentId,
    before: &Case,
    reason: &str,
    state: &State,
) -> Resumption {
    if matches!(&result.target_state, Some(Ok(TargetState::Case(case))) if !case.is_open) {
        return Resumption::NotNeeded;
    }

    let case = match own_version::case_left_by(result, before, &state.agents[agent].connection) {
        Ok(case) => case,
        Err(why) => return Resumption::Withheld(why),
    };
    if !case.offers(ActionKind::Resume) {
        return Resumption::Withheld("its agent does not allow that");
    }

    match CaseWrite::against(case, ChosenAction::Resume, &state.config.actor, reason) {
        Some(write) => Resumption::Send(Box::new(write), case.clone()),
        None => Resumption::Withheld("it has no readable version"),
    }
}
