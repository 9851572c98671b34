//! The clients and the outbox that every workflow works with.

use std::sync::Arc;

use super::{chat::ChatService, design::Design};
use crate::{
    clients::{self, AgentBackend, WriteEndpoint, chat::ChatBackend, hall::Hall},
    config::Config,
    error::{Error, Result},
    model::ids::{ByAgent, ConnectionId},
    net::Http,
    outbox::{self, Outbox, OutboxEntry, OutboxRow},
    store::Store,
};

/// The config, the clients and the outbox of one run of the program.
#[derive(Clone)]
pub struct Services {
    pub config: Arc<Config>,
    pub agents: ByAgent<Arc<dyn AgentBackend>>,
    pub hall: Option<Arc<Hall>>,
    pub eva: Option<Arc<dyn ChatBackend>>,
    /// The OpenAPI file that the operator is designing with Eva, if there is one.
    pub design: Option<Arc<Design>>,
    pub outbox: Outbox,
}

impl Services {
    /// Makes a client for each configured connection. No request is sent yet.
    pub fn new(config: Config) -> Self {
        let agents = config
            .agents
            .iter()
            .map(|connection| clients::connect_agent(connection.clone(), &config))
            .collect();
        let hall = config
            .hall
            .clone()
            .map(|connection| Arc::new(Hall::new(connection, &config)));
        let eva = config
            .eva
            .as_ref()
            .map(|eva| clients::chat::connect(eva, &config));
        let store = Store::new(&config.state_dir);

        let mut services = Self {
            config: Arc::new(config),
            agents,
            hall,
            eva,
            design: None,
            outbox: Outbox {
                store,
                tokens: Vec::new(),
            },
        };

        let connections = services.connections().into_iter();
        services.outbox.tokens = connections.map(|http| http.token.watcher()).collect();
        services
    }

    /// The same services, for a config that has more agents at its end. The existing clients are
    /// shared, so work that is under way is not disturbed.
    pub fn with_agents_of(&self, config: Arc<Config>) -> Self {
        let mut services = self.clone();

        for connection in config.agents.iter().skip(self.agents.len()) {
            let agent = clients::connect_agent(connection.clone(), &config);
            services.outbox.tokens.push(agent.http().token.watcher());
            services.agents.push(agent);
        }

        services.config = config;
        services
    }

    /// Opens the OpenAPI file that the config names for design, if it names one.
    pub fn with_design_file(mut self) -> Result<Self> {
        let Some(path) = &self.config.design else {
            return Ok(self);
        };

        // The file is designed in a chat, so Eva must be configured.
        self.chats()?;

        self.design = Some(Arc::new(Design::open(path)?));
        Ok(self)
    }

    /// What this run's chats are about: the path of the file being designed, or an empty string for
    /// the agents. The chats of each topic are listed separately.
    pub fn chat_topic(&self) -> String {
        match &self.design {
            Some(design) => design.path().display().to_string(),
            None => String::new(),
        }
    }

    /// The HTTP client of each connection, in the order of `Config::connections`.
    pub fn connections(&self) -> Vec<&Http> {
        ConnectionId::all(&self.config)
            .filter_map(|(id, _)| self.http(id).ok())
            .collect()
    }

    /// Fails if the connection is not configured.
    pub fn http(&self, connection: ConnectionId) -> Result<&Http> {
        match connection {
            ConnectionId::Agent(agent) => Ok(self.agents[agent].http()),
            ConnectionId::Hall => Ok(&self.hall()?.http),
            ConnectionId::Eva => Ok(self.eva()?.http()),
        }
    }

    /// Fails if Eva is not configured.
    pub fn eva(&self) -> Result<&dyn ChatBackend> {
        let Some(backend) = self.eva.as_deref() else {
            let config_path = self.config.path.display();
            let hint = format!("Add [eva] with its url to {config_path}, or pass --eva-url");
            return Err(Error::usage("Eva is not configured").with_hint(hint));
        };

        Ok(backend)
    }

    /// Fails if Eva is not configured.
    pub fn chats(&self) -> Result<ChatService<'_>> {
        let backend = self.eva()?;
        let eva = self.config.eva.as_ref();

        Ok(ChatService {
            default_effort: eva.and_then(|eva| eva.effort),
            offers_tools: eva.is_some_and(|eva| eva.offers_tools),
            backend,
            outbox: &self.outbox,
            actor: &self.config.actor,
        })
    }

    /// Fails if no hall is configured.
    pub fn hall(&self) -> Result<&Arc<Hall>> {
        let Some(hall) = &self.hall else {
            let config_path = self.config.path.display();
            let hint = format!("Add [hall] with its url to {config_path}, or pass --hall-url");
            return Err(Error::usage("no hall is configured").with_hint(hint));
        };

        Ok(hall)
    }

    /// The connections that take writes: the agents, and the hall.
    pub fn endpoints(&self) -> Vec<&dyn WriteEndpoint> {
        let mut endpoints: Vec<&dyn WriteEndpoint> = Vec::new();

        for agent in self.agents.iter() {
            endpoints.push(agent.as_ref());
        }
        if let Some(hall) = &self.hall {
            endpoints.push(hall.as_ref());
        }

        endpoints
    }

    /// If `--agent` has chosen agents, leaves out the writes to other connections.
    pub fn keep_chosen_writes(&self, rows: &mut Vec<OutboxRow>) {
        if self.config.has_chosen_agents {
            let endpoints = self.endpoints();
            rows.retain(|row| outbox::endpoint_of(&endpoints, &row.entry).is_ok());
        }
    }

    /// The agent to which the entry is sent. Returns `None` if the entry is for the hall, or for a
    /// connection that is not configured.
    pub fn agent_of(&self, entry: &OutboxEntry) -> Option<&dyn AgentBackend> {
        let endpoint = outbox::endpoint_of(&self.endpoints(), entry).ok()?;

        // Each connection has one HTTP client, so the client's address in memory identifies it.
        let agent = self
            .agents
            .iter()
            .find(|agent| std::ptr::eq(agent.http(), endpoint.http()))?;

        Some(agent.as_ref())
    }
}
