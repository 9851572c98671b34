//! Remembers the cases that the operator has acted on and that are still in the queue, so that
//! they do not look untouched.

use std::collections::{HashMap, HashSet};

use super::queue::AgentCase;
use crate::{
    app::{message::PendingWrite, state::State, write_notice},
    model::{case::ActionKind, ids::AgentId},
    widgets::{Line, Role},
    workflows::{TargetState, WriteResult},
};

/// For each agent and case id, what was last done to the case, such as "Corrected M-1041".
#[derive(Default)]
pub struct StillOpen(HashMap<AgentId, HashMap<String, String>>);

impl StillOpen {
    pub fn insert(&mut self, agent: AgentId, case_id: &str, write: &PendingWrite) {
        let cases = self.0.entry(agent).or_default();

        cases.insert(case_id.to_owned(), write.description.done());
    }

    pub fn contains(&self, row: &AgentCase) -> bool {
        self.last_action(row).is_some()
    }

    /// The words that go before the title in the case's row. Empty for any other case.
    pub fn row_prefix(&self, row: &AgentCase) -> Line {
        if self.contains(row) {
            Line::new(Role::Warning, "still open · ")
        } else {
            Line::default()
        }
    }

    /// The first line of the case's detail.
    pub fn detail_line(&self, row: &AgentCase) -> Option<Line> {
        let done = self.last_action(row)?;

        Some(Line::new(
            Role::Warning,
            format!("{done}. It is still open."),
        ))
    }

    pub fn forget_departed_cases(&mut self, state: &State) {
        self.0.retain(|_, cases| !cases.is_empty());

        for (agent, cases) in &mut self.0 {
            let queued = state.agents[*agent].queue.cases().iter();
            let queued_ids: HashSet<&String> = queued.map(|case| &case.id).collect();

            cases.retain(|id, _| queued_ids.contains(id));
        }
    }

    fn last_action(&self, row: &AgentCase) -> Option<&String> {
        if !row.case.is_open {
            return None;
        }

        self.0.get(&row.agent)?.get(&row.case.id)
    }
}

/// Whether the case still waits after a write that is done.
pub fn is_left_open(write: &PendingWrite, result: &WriteResult, state: &State) -> bool {
    // A thread's case leaves when the run starts, which may be a moment after the write.
    if !write_notice::is_for_eacp_agent(write, state) {
        return false;
    }

    match &result.target_state {
        Some(Ok(TargetState::Case(case))) => case.is_open,
        _ => matches!(
            ActionKind::of_stored_write(&write.action),
            Some(ActionKind::Select | ActionKind::Correct | ActionKind::Replace)
        ),
    }
}
