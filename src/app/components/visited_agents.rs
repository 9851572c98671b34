//! What a pane keeps for each agent that it has shown.
//!
//! An agent's value is made when the pane first turns to that agent. An agent that is added during
//! a run therefore needs no special care.

use std::{collections::BTreeMap, iter, mem};

use crate::model::ids::AgentId;

/// The value of the agent in view, and those of the agents that were in view before.
pub struct VisitedAgents<T> {
    agent: AgentId,
    current: T,
    others: BTreeMap<AgentId, T>,
}

impl<T> VisitedAgents<T> {
    pub fn new(agent: AgentId, value: T) -> Self {
        Self {
            agent,
            current: value,
            others: BTreeMap::new(),
        }
    }

    pub fn current(&self) -> &T {
        &self.current
    }

    pub fn current_mut(&mut self) -> &mut T {
        &mut self.current
    }

    /// Puts the agent in view. `make` gives its value if this is its first visit.
    pub fn turn_to(&mut self, agent: AgentId, make: impl FnOnce(AgentId) -> T) {
        if agent == self.agent {
            return;
        }

        let value = self.others.remove(&agent).unwrap_or_else(|| make(agent));
        let previous_value = mem::replace(&mut self.current, value);

        self.others.insert(self.agent, previous_value);
        self.agent = agent;
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        iter::once(&mut self.current).chain(self.others.values_mut())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_that_is_visited_again_has_its_old_value() {
        let mut visited = VisitedAgents::new(AgentId::FIRST, "old");

        visited.turn_to(AgentId::at(7), |_| "new");
        assert_eq!(*visited.current(), "new");

        visited.turn_to(AgentId::FIRST, |_| "new");
        assert_eq!(*visited.current(), "old");
    }
}
