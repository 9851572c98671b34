//! An agent under the EVA Agent Control Protocol: who it is and how it is doing.

mod backend;
pub mod cases;
pub mod events;
mod paging;
mod raw;
mod settings;
mod tail;
pub mod views;
pub mod work;
mod writes;

use std::sync::Mutex;

use serde_json::Value;

pub use self::writes::BindingChange;
use crate::{
    config::{Config, Connection, Dialect},
    error::{Error, Result},
    json,
    model::agent::{AgentInfo, Feature, Readiness},
    net::{Call, Http},
};

/// How a message refers to an EACP agent that lacks a feature.
const SUBJECT: &str = "this agent";

/// The client for one EACP agent.
pub struct Agent {
    pub http: Http,
    cached_views: Mutex<Option<views::Cached>>,
}

/// An agent's description of itself, as it was sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub json: Value,
}

impl Manifest {
    fn text(&self, pointer: &str) -> String {
        self.json
            .pointer(pointer)
            .filter(|value| !value.is_null())
            .map(json::plain)
            .unwrap_or_default()
    }

    pub fn name(&self) -> String {
        self.text("/agent/name")
    }

    pub fn instance_id(&self) -> String {
        self.text("/agent/instance_id")
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.json["capabilities"][capability] == true
    }

    pub fn info(&self, dialect: &Dialect) -> AgentInfo {
        // No capability announces the ledger or commands. An agent that has no ledger answers 404.
        let mut features = vec![Feature::Ledger, Feature::Commands];
        let announced = [
            ("settings", Feature::Settings),
            ("event_history", Feature::EventHistory),
            ("event_stream", Feature::EventStream),
            ("jobs", Feature::Jobs),
            ("llm_via_eva", Feature::ModelBinding),
        ];
        for (capability, feature) in announced {
            if self.offers(capability) {
                features.push(feature);
            }
        }
        if self.has_views() {
            features.push(Feature::Views);
        }

        AgentInfo {
            name: self.name(),
            instance_id: self.instance_id(),
            summary: self.summary(dialect),
            features,
            commands: self.commands(dialect),
            case_statuses: dialect.cases.statuses.0.clone(),
            job_statuses: dialect.jobs.statuses.0.clone(),
            jobs_title: "Jobs",
            subject: SUBJECT,
            json: self.json.clone(),
        }
    }

    /// Labelled lines for a person: the name first, and fields that we do not know last.
    fn summary(&self, dialect: &Dialect) -> Vec<(String, String)> {
        let mut rest = self.json.clone();
        let mut lines = Vec::new();
        let stated = [
            ("name", "/agent/name"),
            ("instance", "/agent/instance_id"),
            ("type", "/agent/type"),
            ("version", "/agent/version"),
            ("protocol", "/protocol_version"),
        ];
        for (label, pointer) in stated {
            lines.push((label.to_owned(), self.text(pointer)));
            json::Path::from_pointer(&rest, pointer).put(&mut rest, None);
        }
        json::Path::from_pointer(&rest, "/capabilities/commands").put(&mut rest, None);
        let mut offered = Vec::new();
        for (path, value) in json::leaves(&rest) {
            match (path.to_string().strip_prefix("capabilities."), value) {
                (Some(name), Value::Bool(on)) => offered.extend(on.then(|| name.to_owned())),
                (_, Value::Object(_) | Value::Array(_)) => {}
                (name, value) => lines.push((
                    name.map_or(path.to_string(), str::to_owned),
                    json::plain(value),
                )),
            }
        }
        lines.insert(stated.len(), ("offers".to_owned(), offered.join(", ")));
        let commands: Vec<_> = self
            .commands(dialect)
            .into_iter()
            .map(|offer| offer.name)
            .collect();
        lines.insert(
            stated.len() + 1,
            ("commands".to_owned(), commands.join(", ")),
        );
        lines.retain(|(_, text)| !text.is_empty());
        lines
    }
}

impl Agent {
    pub fn new(connection: Connection, config: &Config) -> Self {
        Self {
            http: Http::new(connection, config.limits, &config.state_dir),
            cached_views: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.http.connection.name
    }

    pub fn dialect(&self) -> &Dialect {
        &self.http.connection.dialect
    }

    /// The first call of every conversation. It refuses a protocol that we do not speak.
    pub async fn manifest(&self) -> Result<Manifest> {
        let fetched = self.http.json(&Call::get("/manifest")).await;
        let manifest = Manifest {
            json: fetched.map_err(|error| self.with_address_hint(error))?,
        };
        match manifest.text("/protocol_version") {
            version if version.starts_with("1.") => Ok(manifest),
            version if version.is_empty() => {
                let found = json::outline(&manifest.json);
                Err(Error::failed(format!(
                    "the manifest has no protocol_version; it holds {found}"
                ))
                .with_hint("Check that the address is an EACP agent's"))
            }
            version => Err(Error::failed(format!(
                "the agent speaks protocol {version}, and this console only 1.x"
            ))
            .with_hint("Use a console made for that version")),
        }
    }

    fn with_address_hint(&self, error: Error) -> Error {
        match error.status() {
            Some(404) if self.http.connection.address.as_str().ends_with("/agent-api/v1") => {
                error.with_hint("There is no manifest at this address; check url")
            }
            Some(404) => error.with_hint("There is no manifest at this address, which usually ends in /agent-api/v1. For a LangGraph server, set kind = \"langgraph\""),
            _ => error,
        }
    }

    async fn read_readiness(&self) -> Result<Readiness> {
        let dialect = self.dialect();
        match self.http.fetch(&Call::get("/health/ready")).await {
            // A probe often answers with a bare word, or with nothing.
            Ok(body) => {
                let json = serde_json::from_slice(&body).unwrap_or_default();
                let ready = dialect
                    .readiness
                    .state
                    .text(&json)
                    .is_none_or(|state| dialect.readiness.words.has(&state));
                Ok(Readiness { ready, json })
            }
            Err(error) => match error.problem() {
                Some(problem) if problem.status == 503 => Ok(Readiness {
                    ready: false,
                    json: problem.body.clone(),
                }),
                _ => Err(error),
            },
        }
    }
}

/// The next step for a reply whose shape the dialect does not cover.
pub fn set_dialect_entry(connection: &str, entry: &str) -> String {
    format!(
        "Set {entry} under [agents.{connection}.dialect]; `eva-console doctor` suggests the line"
    )
}
