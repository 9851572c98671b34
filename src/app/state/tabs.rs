//! Which tabs have something to show.

use super::{State, agents::AgentState};
use crate::{
    app::tab::Tab,
    error::Error,
    model::{agent::Feature, event::StreamState},
};

/// True until it is known that the tab has nothing to show.
pub fn is_offered(tab: Tab, state: &State) -> bool {
    let config = &state.config;
    let mut agents = state.agents.iter();

    match tab {
        Tab::Agent | Tab::Work => !state.agents.is_empty(),
        Tab::Cases => agents.any(may_offer_cases),
        Tab::Events => agents.any(|agent| agent.stream != StreamState::NotOffered),
        Tab::Settings => agents.any(|agent| agent.may_offer(Feature::Settings)),
        Tab::Views => agents.any(|agent| agent.may_offer(Feature::Views)),
        Tab::Hall => config.hall.is_some(),
        Tab::Eva => config.eva.is_some() || config.module.socket.is_some(),
    }
}

fn may_offer_cases(agent: &AgentState) -> bool {
    let error = agent.queue.error.as_ref();

    !error.is_some_and(Error::is_not_offered)
}
