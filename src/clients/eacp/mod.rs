//! The client for an agent that speaks the EVA Agent Control Protocol (EACP).
//!
//! This file fetches the agent's manifest and readiness. The submodules add the other resources.

mod allowed_actions;
mod backend;
pub mod body;
mod case_actions;
mod case_list;
pub mod cases;
mod event_history;
pub mod events;
pub mod extractor;
mod learned;
mod manifest;
mod named_cases;
mod paging;
pub mod raw;
mod settings;
mod settings_reply;
mod severity;
mod tail;
mod version;
pub mod views;
pub mod work;
mod writes;

use std::sync::{Arc, Mutex};

use self::learned::Learned;
pub use self::{
    manifest::Manifest,
    paging::{TrialPage, spelled_like},
    tail::head,
    writes::BindingChange,
};
use crate::{
    config::{Config, Connection, Dialect},
    error::{DOCTOR_COMMAND, Error, Result},
    json,
    model::agent::Readiness,
    net::{Call, Http},
};

/// How a message refers to an EACP agent that lacks a feature.
const SUBJECT: &str = "this agent";

/// The path with which an EACP agent's address usually ends.
const USUAL_BASE_PATH: &str = "/agent-api/v1";

/// The client for one EACP agent.
pub struct Agent {
    pub http: Http,
    learned: Mutex<Learned>,
}

impl Agent {
    pub fn new(connection: Connection, config: &Config) -> Self {
        Self {
            http: Http::new(connection, config.limits, &config.state_dir),
            learned: Mutex::default(),
        }
    }

    /// The agent's name in the config.
    pub fn name(&self) -> &str {
        &self.http.connection.name
    }

    pub fn dialect(&self) -> &Dialect {
        &self.http.connection.dialect
    }

    /// The dialect as it is now, for a reader that must keep it even if it is replaced.
    fn current_dialect(&self) -> Arc<Dialect> {
        self.http.connection.dialect.current()
    }

    /// Fetches the manifest, which is the first step of any work with the agent. Fails if the
    /// console does not support the agent's protocol version.
    pub async fn manifest(&self) -> Result<Manifest> {
        let reply = self.http.json(&Call::get("/manifest")).await;
        let reply = reply.map_err(|error| self.with_address_hint(error))?;

        let manifest = Manifest::in_reply(&reply);
        require_supported_protocol(&manifest)?;

        self.learned().instance_id = manifest.instance_id();
        Ok(manifest)
    }

    /// A 404 for the manifest means that the configured address is wrong, so the hint says that.
    fn with_address_hint(&self, error: Error) -> Error {
        if error.status() != Some(404) {
            return error;
        }

        let address = self.http.connection.address.as_str();
        if address.ends_with(USUAL_BASE_PATH) {
            return error.with_hint("There is no manifest at this address; check url");
        }

        error.with_hint(format!(
            "There is no manifest at this address, which usually ends in {USUAL_BASE_PATH}. \
             For a LangGraph server, set kind = \"langgraph\""
        ))
    }

    async fn read_readiness(&self) -> Result<Readiness> {
        let body = match self.http.fetch(&Call::get("/health/ready")).await {
            Ok(body) => body,
            Err(error) => return readiness_from_error(error),
        };

        // A health check often answers with a bare word, or with nothing. Either counts as ready.
        let json = json::parse(&body).unwrap_or_default();
        let dialect = &self.dialect().readiness;
        let state = dialect.state.text_in_reply(&json, &["health", "readiness"]);
        let ready = state.is_none_or(|state| dialect.words.has(&state));

        Ok(Readiness { ready, json })
    }
}

fn require_supported_protocol(manifest: &Manifest) -> Result<()> {
    let version = manifest.protocol_version();

    if version.is_empty() {
        let contents = json::describe_without_data(&manifest.json);
        let message = format!("the manifest has no protocol_version; it holds {contents}");
        return Err(Error::failed(message).with_hint("Check that the address is an EACP agent's"));
    }
    if !version.starts_with("1.") {
        let message = format!("the agent speaks protocol {version}, and this console only 1.x");
        return Err(Error::failed(message).with_hint("Use a console made for that version"));
    }

    Ok(())
}

/// An agent says that it is not ready by answering 503. Any other error is a failure of the check.
fn readiness_from_error(error: Error) -> Result<Readiness> {
    match error.problem() {
        Some(problem) if problem.status == 503 => Ok(Readiness {
            ready: false,
            json: problem.body.clone(),
        }),
        _ => Err(error),
    }
}

/// The hint for an error about a reply whose shape the dialect does not cover.
pub fn dialect_hint(connection: &str, entry: &str) -> String {
    format!("Run `{DOCTOR_COMMAND}`, or set {entry} under [agents.{connection}.dialect]")
}
