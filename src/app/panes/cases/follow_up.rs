//! Recognises the next question of a thread, and words the warnings about it.
//!
//! Each question of a LangGraph thread is a separate case, but they all have the thread's label. To
//! say only that this label "has left the queue" would contradict the list, which still shows it.

use super::queue::AgentCase;
use crate::{
    app::state::State,
    model::{
        case::{ActionKind, Case},
        ids::AgentId,
    },
    text,
};

const QUESTION_WIDTH: usize = 200;

/// Another case of the same thread that is in the agent's queue.
pub fn find<'a>(agent: AgentId, earlier: &Case, state: &'a State) -> Option<&'a Case> {
    let queued = state.agents[agent].queue.cases();

    queued
        .iter()
        .map(|case| case.as_ref())
        .find(|case| is_follow_up(earlier, case))
}

/// A sentence, without its full stop, that says what the thread waits for now.
pub fn what_thread_waits_for(follow_up: &Case) -> String {
    let title = text::clip(&follow_up.title, QUESTION_WIDTH);

    if follow_up.offers(ActionKind::Answer) {
        format!("Its thread now asks \"{title}\"")
    } else {
        format!("Its thread now waits at \"{title}\"")
    }
}

/// The warning for a selection that has moved from one question of a thread to the next. `None` if
/// the selected case has nothing to do with the case that has gone.
pub fn new_question_warning(gone: &AgentCase, agent: AgentId, selected: &Case) -> Option<String> {
    if gone.agent != agent || !is_follow_up(&gone.case, selected) {
        return None;
    }

    Some(format!(
        "The earlier question of {} has been answered. This is a new one.",
        selected.label
    ))
}

fn is_follow_up(earlier: &Case, later: &Case) -> bool {
    later.label == earlier.label
        && later.instance_id == earlier.instance_id
        && later.id != earlier.id
}
