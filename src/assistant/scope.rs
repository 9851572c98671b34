//! What the tools are allowed to read: some of the agents and the hall, or one OpenAPI document.

use std::sync::{Arc, OnceLock};

use crate::{
    clients::{AgentBackend, hall::Hall},
    config::EvaConfig,
    error::{Error, Result},
    net::Http,
    outbox::Outbox,
    workflows::{
        Services, blocking,
        design::{Design, DocumentSnapshot},
        hall::HallSession,
    },
};

/// Everything that a running tool can reach.
#[derive(Default)]
pub struct ToolScope {
    /// The agents that the operator has shared with the model.
    pub agents: Vec<Arc<dyn AgentBackend>>,
    /// Set if the operator has shared the hall with the model.
    pub hall: Option<SharedHall>,
    /// The OpenAPI document that the chat is about, if there is one.
    pub design: Option<Arc<Design>>,
    /// Set when the turn begins, because a new chat has no id before then.
    pub chat_id: OnceLock<String>,
}

/// The hall, and the outbox whose store holds its inbox.
pub struct SharedHall {
    client: Arc<Hall>,
    outbox: Outbox,
}

impl ToolScope {
    /// What the config shares with Eva's chat.
    pub fn of_chat(services: &Services, eva: &EvaConfig) -> Self {
        let mut scope = Self::of_agents(services, &eva.shared_agents);

        if eva.shares_hall
            && let Some(client) = services.hall.clone()
        {
            let outbox = services.outbox.clone();
            scope.hall = Some(SharedHall { client, outbox });
        }

        scope
    }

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

    /// The HTTP client of each connection that the tools can read.
    pub fn connections(&self) -> Vec<&Http> {
        let agents = self.agents.iter().map(|agent| agent.http());
        let hall = self.hall.iter().map(|hall| &hall.client.http);

        agents.chain(hall).collect()
    }

    pub async fn hall_session(&self) -> Result<HallSession> {
        let Some(hall) = &self.hall else {
            return Err(Error::failed("the hall is not shared"));
        };

        HallSession::connect(&hall.client, &hall.outbox).await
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
