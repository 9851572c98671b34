//! What the tools are allowed to read: some of the agents, or one OpenAPI document.

use std::sync::{Arc, OnceLock};

use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    workflows::{
        Services, blocking,
        design::{Design, DocumentSnapshot},
    },
};

/// Everything that a running tool can reach.
#[derive(Default)]
pub struct ToolScope {
    /// The agents that the operator has shared with the model.
    pub agents: Vec<Arc<dyn AgentBackend>>,
    /// The OpenAPI document that the chat is about, if there is one.
    pub design: Option<Arc<Design>>,
    /// Set when the turn begins, because a new chat has no id before then.
    pub chat_id: OnceLock<String>,
}

impl ToolScope {
    pub fn of_agents(services: &Services, shared_names: &[String]) -> Self {
        let agents = services
            .agents
            .iter()
            .filter(|agent| shared_names.iter().any(|name| name == agent.name()))
            .cloned()
            .collect();

        Self {
            agents,
            ..Self::default()
        }
    }

    pub fn of_design(design: Arc<Design>) -> Self {
        Self {
            design: Some(design),
            ..Self::default()
        }
    }

    pub fn agent_names(&self) -> Vec<&str> {
        self.agents.iter().map(|agent| agent.name()).collect()
    }

    /// Finds a shared agent. The name may be left out if only one agent is shared.
    pub fn agent(&self, name: Option<&str>) -> Result<&dyn AgentBackend> {
        self.shared_agent(name).map(Arc::as_ref)
    }

    /// [`Self::agent`], for work that keeps the agent in a background task.
    pub fn shared_agent(&self, name: Option<&str>) -> Result<&Arc<dyn AgentBackend>> {
        let agent = match name {
            Some(name) => self.agents.iter().find(|agent| agent.name() == name),
            None if self.agents.len() == 1 => self.agents.first(),
            None => None,
        };

        agent.ok_or_else(|| {
            let names = self.agent_names().join(", ");

            Error::usage(format!("agent: give one of {names}"))
        })
    }

    /// Calls `work` with the design and the chat's id, on a thread where it may block on the file.
    pub async fn with_design<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Design, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Some(design) = self.design.clone() else {
            return Err(Error::failed("no document is open"));
        };
        let chat_id = self.chat_id.get().cloned().unwrap_or_default();

        blocking(move || work(&design, &chat_id)).await
    }

    /// The OpenAPI document as it is now.
    pub async fn snapshot(&self) -> Result<Arc<DocumentSnapshot>> {
        self.with_design(|design, _| design.current()).await
    }
}
