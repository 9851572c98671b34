//! An agent under the EVA Agent Control Protocol: who it is and how it is doing.

pub mod cases;
pub mod events;
pub mod paging;
mod raw;
pub mod settings;
pub mod views;
pub mod work;

use std::sync::Mutex;

use serde_json::Value;

use crate::{
    config::{Config, Connection, Dialect},
    error::{Error, Result},
    json,
    net::{Call, Http},
};

pub struct Agent {
    pub http: Http,
    cached_views: Mutex<Option<views::Cached>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub json: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Readiness {
    pub ready: bool,
    pub json: Value,
}

impl Manifest {
    fn text(&self, pointer: &str) -> String {
        self.json.pointer(pointer).filter(|value| !value.is_null()).map(json::plain).unwrap_or_default()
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

    /// Labelled lines for a person: the name first, and fields that we do not know last.
    pub fn summary(&self, dialect: &Dialect) -> Vec<(String, String)> {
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
                (name, value) => lines.push((name.map_or(path.to_string(), str::to_owned), json::plain(value))),
            }
        }
        lines.insert(stated.len(), ("offers".to_owned(), offered.join(", ")));
        let commands: Vec<_> = self.commands(dialect).into_iter().map(|offer| offer.name).collect();
        lines.insert(stated.len() + 1, ("commands".to_owned(), commands.join(", ")));
        lines.retain(|(_, text)| !text.is_empty());
        lines
    }
}

impl Agent {
    pub fn new(connection: Connection, config: &Config) -> Self {
        Self { http: Http::new(connection, config.limits, &config.state_dir), cached_views: Mutex::default() }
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
        let manifest = Manifest { json: fetched.map_err(|error| self.with_address_hint(error))? };
        match manifest.text("/protocol_version") {
            version if version.starts_with("1.") => Ok(manifest),
            version if version.is_empty() => {
                let found = json::outline(&manifest.json);
                Err(Error::failed(format!("the manifest has no protocol_version; it holds {found}"))
                    .next("Check that the address is an EACP agent's"))
            }
            version => Err(Error::failed(format!("the agent speaks protocol {version}, and this console only 1.x"))
                .next("Use a console made for that version")),
        }
    }

    fn with_address_hint(&self, error: Error) -> Error {
        match error.status() {
            Some(404) if self.http.connection.address.as_str().ends_with("/agent-api/v1") => {
                error.next("There is no manifest at this address; check url")
            }
            Some(404) => error.next("There is no manifest at this address, which usually ends in /agent-api/v1"),
            _ => error,
        }
    }

    pub async fn readiness(&self) -> Result<Readiness> {
        let dialect = self.dialect();
        match self.http.fetch(&Call::get("/health/ready")).await {
            // A probe often answers with a bare word, or with nothing.
            Ok(body) => {
                let json = serde_json::from_slice(&body).unwrap_or_default();
                let ready = dialect.ready_state.text(&json).is_none_or(|state| dialect.ready_words.has(&state));
                Ok(Readiness { ready, json })
            }
            Err(error) => match error.problem() {
                Some(problem) if problem.status == 503 => Ok(Readiness { ready: false, json: problem.body.clone() }),
                _ => Err(error),
            },
        }
    }

    pub async fn status(&self) -> Result<Value> {
        self.http.json(&Call::get("/status")).await
    }

    pub fn is_version_conflict(&self, error: &Error) -> bool {
        error.problem().is_some_and(|problem| match (problem.status, &problem.code) {
            (409, Some(code)) => self.dialect().conflict_codes.has(code),
            (status, _) => status == 412,
        })
    }
}

/// The next step for a reply whose shape the dialect does not cover.
pub fn set_dialect_entry(connection: &str, entry: &str) -> String {
    format!("Set {entry} under [agents.{connection}.dialect]; `eva-console doctor` suggests the line")
}
