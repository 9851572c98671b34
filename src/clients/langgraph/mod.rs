//! The client for a LangGraph Agent Server.
//!
//! On such a server a *thread* holds state, a *run* advances a thread, and an *assistant* is a
//! graph with settings. A graph waits for a person by raising an *interrupt*, and is answered by a
//! new run. The server ignores idempotency keys and has no conditional write, so this client makes
//! the checks itself. `docs/langgraph.md` says what they guarantee.
//!
//! Events, threads and history entries are written in the console's default dialect.

mod answer;
mod api;
mod approval;
mod assistants;
mod backend;
mod case;
mod claim;
mod events;
mod json_decisions;
mod poller;
mod queue;
mod settings;
mod short_names;
mod state_sections;
mod step;
#[cfg(test)]
mod tests;
mod threads;
mod waiting;
mod wire;
mod writes;

use std::sync::atomic::AtomicBool;

pub use self::short_names::{is_short_name, waiting_thread_named};
use crate::{
    config::{Config, Connection, LangGraphOptions},
    net::Http,
};

/// How a message refers to a LangGraph server that lacks a feature.
const SERVER_DESCRIPTION: &str = "a LangGraph server";

/// The client for one server.
pub struct Server {
    http: Http,
    options: LangGraphOptions,
    queue: queue::QueueCache,
    turns: step::ThreadTurns,
    /// Set once the server has refused a search that selects fields. Older versions do not know
    /// them all.
    refuses_select: AtomicBool,
}

impl Server {
    pub fn new(connection: Connection, options: LangGraphOptions, config: &Config) -> Self {
        Self {
            http: Http::new(connection, config.limits, &config.state_dir),
            options,
            queue: queue::QueueCache::default(),
            turns: step::ThreadTurns::default(),
            refuses_select: AtomicBool::new(false),
        }
    }
}
