//! The services' protocols. Each client builds requests, and parses replies into the types of
//! `model`.

mod backend;
pub mod chat;
pub mod eacp;
mod endpoint;
mod feed_reporter;
pub mod hall;
pub mod langgraph;

use std::sync::Arc;

pub use self::{
    backend::{AgentBackend, EventFeed},
    endpoint::{Attempt, ReadBack, Resend, WriteEndpoint},
};
use crate::config::{AgentKind, Config, Connection};

/// The client for the kind of agent that the connection names.
pub fn connect_agent(connection: Connection, config: &Config) -> Arc<dyn AgentBackend> {
    match connection.kind.clone() {
        AgentKind::Eacp => Arc::new(eacp::Agent::new(connection, config)),
        AgentKind::LangGraph(options) => {
            Arc::new(langgraph::Server::new(connection, options, config))
        }
    }
}
