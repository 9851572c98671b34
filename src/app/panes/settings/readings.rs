//! Reads the settings of every agent at once. Each read stands alone, so a slow agent holds up no
//! other.

use crate::{
    app::{broadcast::Broadcast, context::Context, pending::Loading},
    error::Result,
    model::{ids::AgentId, settings::LoadedSettings},
    workflows::settings::LoadSettings,
};

/// The reads of all the agents' settings.
pub struct Readings {
    waiting: Vec<(AgentId, Loading<LoadedSettings>)>,
}

impl Readings {
    pub fn start(cx: &mut Context) -> Self {
        let mut waiting = Vec::new();

        for agent in cx.state.agents.ids() {
            let profile = cx.state.agents[agent].profile.clone();
            waiting.push((agent, cx.query(LoadSettings { agent, profile })));
        }

        Self { waiting }
    }

    /// Returns an agent's settings if this broadcast carries them.
    pub fn resolve(&mut self, broadcast: &Broadcast) -> Option<(AgentId, Result<LoadedSettings>)> {
        self.waiting
            .iter_mut()
            .find_map(|(agent, loading)| Some((*agent, loading.resolve(broadcast)?)))
    }
}
