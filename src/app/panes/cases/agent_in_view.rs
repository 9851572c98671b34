//! Keeps the queue's selection and the console's agent in view in step.

use super::CasesPane;
use crate::app::context::Context;

impl CasesPane {
    /// Puts the selected case's agent in view on the other tabs.
    pub(super) fn put_selected_agent_in_view(&mut self, cx: &mut Context) {
        if let Some(row) = self.queue.selected() {
            cx.state.follow_agent(row.agent);
            self.followed_agent = Some(row.agent);
        }
    }

    /// Selects a case of the agent in view, if the operator has picked another agent meanwhile.
    pub(super) fn follow_agent_in_view(&mut self, cx: &mut Context) {
        let Some(agent) = cx.state.picked_agent() else {
            return;
        };

        let is_followed_already = self.followed_agent == Some(agent);
        self.followed_agent = Some(agent);

        let is_selected = self.queue.selected().is_some_and(|row| row.agent == agent);
        if is_followed_already || is_selected {
            return;
        }

        let first_row = self.queue.rows.iter().find(|row| row.agent == agent);
        let first_case_id = first_row.map(|row| row.case.id.clone());

        match first_case_id.and_then(|id| self.queue.reveal(agent, &id)) {
            Some(index) => self.select(index, cx),
            None if self.queue.rows.is_empty() => {}
            None => {
                let name = cx.state.agents[agent].name();
                cx.info(format!(
                    "No case of {name} is listed. These cases belong to other agents"
                ));
            }
        }
    }
}
