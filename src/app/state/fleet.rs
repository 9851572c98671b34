//! The agents as a whole: their order by trouble, the one in view, and adding one.

use std::sync::Arc;

use super::{State, agents::AgentState};
use crate::{
    config::Config,
    error::Error,
    model::{event::StreamState, health::HealthState, ids::AgentId},
    workflows::timeline::history_caveat,
};

impl State {
    pub fn has_fleet(&self) -> bool {
        self.agents.len() > 1
    }

    /// Agents that are doing equally well keep the order of the config, so rows seldom move.
    pub fn agents_worst_first(&self) -> Vec<AgentId> {
        let mut ids: Vec<AgentId> = self.agents.ids().collect();

        ids.sort_by_cached_key(|id| {
            let agent = &self.agents[*id];
            let state = agent.health_state().unwrap_or(HealthState::Ready);
            (state, agent.trouble().is_none())
        });
        ids
    }

    /// The agent in view, unless that is still only the first of the config.
    pub fn picked_agent(&self) -> Option<AgentId> {
        self.is_agent_picked.then_some(self.current_agent)
    }

    /// Puts the agent in view, because the operator has selected it or one of its rows.
    pub fn follow_agent(&mut self, agent: AgentId) {
        self.current_agent = agent;
        self.is_agent_picked = true;
    }

    /// What is always missing from the histories of the agents whose events are in view.
    pub fn history_caveats(&self) -> Vec<String> {
        self.events
            .agents_in_view()
            .filter_map(|agent| history_caveat(self.config.agents.get(agent.position())?))
            .collect()
    }

    /// Takes a config that has more agents at its end, and returns their ids.
    pub fn add_agents_of(&mut self, config: Arc<Config>) -> Vec<AgentId> {
        let mut added = Vec::new();

        for connection in config.agents.iter().skip(self.agents.len()) {
            self.events.add_source(connection);
            self.alerts.detector.add_agent(connection);
            added.push(self.agents.push(AgentState::new(connection.clone())));
        }

        self.config = config;
        added
    }
}

impl AgentState {
    /// What is wrong with the agent. One that is ready may still fail to give its cases or events.
    pub fn trouble(&self) -> Option<Error> {
        let health = self.health.as_ref()?;
        if let Some(error) = &health.error {
            return Some(error.clone());
        }

        if let Some(error) = self.queue.why_incomplete() {
            return Some(error.clone().context("its cases"));
        }
        if self.is_feed_failing() {
            return Some(Error::failed("its events are not arriving"));
        }

        None
    }

    pub fn is_feed_failing(&self) -> bool {
        matches!(
            self.stream,
            StreamState::Stale(_) | StreamState::Retrying { .. } | StreamState::Stopped(_)
        )
    }
}
