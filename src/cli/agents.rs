//! Chooses the agents that a command works on.

use std::sync::Arc;

use crate::{
    clients::AgentBackend,
    config,
    error::{Error, Result},
    workflows::Services,
};

/// Returns every agent, after running each `token_command` on the terminal, where it may prompt.
pub async fn all_agents(services: &Services) -> Result<&[Arc<dyn AgentBackend>]> {
    if services.agents.is_empty() {
        let hint = format!(
            "Run `eva-console` to add one, write it in {}, or pass --agent-url",
            services.config.path.display()
        );
        return Err(Error::usage("no agent is configured").with_hint(hint));
    }

    for agent in services.agents.iter() {
        // A token command that fails is reported when its token is first needed.
        let _ = agent.http().token.run_command_on_terminal().await;
    }
    Ok(&services.agents)
}

/// Whether `--agent` has named more than one agent.
pub fn has_chosen_several(services: &Services) -> bool {
    services.config.has_chosen_agents && services.agents.len() > 1
}

/// Returns the only agent. Fails if there are several and `--agent` has not chosen one.
pub async fn one_agent(services: &Services) -> Result<&dyn AgentBackend> {
    if services.agents.len() > 1 {
        let names = config::connection_names(&services.config.agents);
        let hint = format!("Pass --agent with one of: {names}");
        return Err(
            Error::usage("there are several agents, and this command takes one").with_hint(hint),
        );
    }

    let agents = all_agents(services).await?;
    Ok(&*agents[0])
}
