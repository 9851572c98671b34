//! Examines a connection again and again, each time with the entries found so far.
//!
//! One finding can hide the next: a case's fields are not seen until the list of cases is found.
//! Each round uses a real client, so an entry is tested by the code that will later use it.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::{
    config_advice::{ConfigAdvice, Entries},
    eacp::{self, Heard, openapi::Search},
    eva,
    examination::{Examination, Finding, KeyFields},
    hall, langgraph,
};
use crate::{
    clients::AgentBackend,
    config::{AgentKind, Config, Dialect},
    error::{Error, Result},
    model::{agent::Feature, ids::ConnectionId},
    workflows::Services,
};

/// The most examinations of one connection in one run.
const MAX_ROUNDS: usize = 6;

/// Unless the config sets one of these entries, a write follows what was read and not the default.
/// So each is written even if its value is the default.
const ENTRIES_THAT_END_MIRRORING: [&str; 9] = [
    "settings_values_key",
    "settings_version_key",
    "correction_fields_key",
    "correction_pair_keys",
    "action_record_key",
    "action_version_key",
    "action_input_key",
    "binding_url_key",
    "binding_secret_key",
];

/// What one examination showed.
pub struct Round {
    pub findings: Vec<Finding>,
    pub key_fields: KeyFields,
    pub unconfirmed: Vec<&'static str>,
    pub advice: ConfigAdvice,
    heard: Option<Heard>,
}

/// What all the examinations of a connection showed.
pub struct Outcome {
    /// The examination with the configured dialect.
    pub first: Round,
    /// The examination with all the entries found. It is `None` if none were found.
    pub last: Option<Round>,
    pub found: Entries,
    /// Entries that would fix a miss, but that the operator has set otherwise.
    pub overruled: Entries,
    /// The configured dialect with the entries found.
    pub dialect: Arc<Dialect>,
}

/// Examines until nothing new is found. `own_entries` names the entries that the operator wrote.
pub async fn run(services: &Services, id: ConnectionId, own_entries: &[String]) -> Result<Outcome> {
    let configured = &services.http(id)?.connection.dialect;
    // The search for an OpenAPI document takes many requests, and no dialect changes its result.
    let search = OnceCell::new();

    let mut outcome = Outcome {
        first: examine(services, id, None, &search).await?,
        last: None,
        found: Entries::new(),
        overruled: Entries::new(),
        dialect: configured.current(),
    };

    for _ in 1..MAX_ROUNDS {
        let changes = outcome.next_changes(own_entries);
        if changes.is_empty() {
            break;
        }

        let dialect = outcome.dialect.changed(changes.clone());
        let dialect = dialect.map_err(|error| Error::failed(error.problem).context(error.entry))?;
        outcome.dialect = Arc::new(dialect);

        let heard = outcome.still_heard(&changes);
        outcome.found.extend(changes);

        let trial = with_dialect(services, id, &outcome.dialect)?;
        outcome.last = Some(examine(&trial, id, heard, &search).await?);
    }

    outcome
        .found
        .retain(|entry, value| !is_in_force(configured, entry, value));
    Ok(outcome)
}

impl Outcome {
    fn latest(&self) -> &Round {
        self.last.as_ref().unwrap_or(&self.first)
    }

    /// What the stream sent in the latest round, unless the changes alter where it is asked to start.
    fn still_heard(&self, changes: &Entries) -> Option<Heard> {
        let moves_start = ["events_after_param", "event_sequence"]
            .iter()
            .any(|entry| changes.contains_key(*entry));

        if moves_start {
            return None;
        }
        self.latest().heard.clone()
    }

    /// The latest round's entries that would change the dialect, and that the doctor may set.
    fn next_changes(&mut self, own_entries: &[String]) -> Entries {
        let mut changes = Entries::new();
        self.overruled.clear();

        for (entry, suggested) in self.latest().advice.entries() {
            let current = self.dialect.value(&entry);
            if is_in_force(&self.dialect, &entry, &suggested) {
                continue;
            }

            let value = if own_entries.contains(&entry) {
                current.and_then(|own| extend_pointers(own, &suggested))
            } else {
                Some(suggested.clone())
            };
            match value {
                Some(value) => changes.insert(entry, value),
                None => self.overruled.insert(entry, suggested),
            };
        }
        changes
    }
}

/// Whether the dialect already acts as it would with this entry in the config.
fn is_in_force(dialect: &Dialect, entry: &str, value: &toml::Value) -> bool {
    let may_be_mirrored =
        ENTRIES_THAT_END_MIRRORING.contains(&entry) && !dialect.is_configured(entry);

    dialect.value(entry) == Some(value) && !may_be_mirrored
}

/// The operator's pointers, followed by the suggested ones. Returns `None` if that adds nothing, or
/// if the entry is not a list of pointers.
fn extend_pointers(own: &toml::Value, suggested: &toml::Value) -> Option<toml::Value> {
    let own = own.as_array()?;
    let is_new_pointer = |value: &&toml::Value| {
        value.as_str().is_some_and(|text| text.starts_with('/')) && !own.contains(value)
    };

    let mut pointers = own.clone();
    pointers.extend(suggested.as_array()?.iter().filter(is_new_pointer).cloned());
    (pointers.len() > own.len()).then(|| pointers.into())
}

/// New clients, of which one has another dialect. That one starts with the token already in use.
fn with_dialect(services: &Services, id: ConnectionId, dialect: &Arc<Dialect>) -> Result<Services> {
    let mut config = Config::clone(&services.config);
    let connection = match id {
        ConnectionId::Agent(agent) => config.agents.get_mut(agent.position()),
        ConnectionId::Hall => config.hall.as_mut(),
        ConnectionId::Eva => config.eva.as_mut().map(|eva| &mut eva.connection),
    };
    if let Some(connection) = connection {
        connection.dialect = dialect.clone().into();
    }

    let trial = Services {
        outbox: services.outbox.clone(),
        ..Services::new(config)
    };
    if let Some(token) = services.http(id)?.token.cached() {
        trial.http(id)?.token.set(token);
    }
    Ok(trial)
}

async fn examine(
    services: &Services,
    id: ConnectionId,
    heard: Option<Heard>,
    search: &OnceCell<Search>,
) -> Result<Round> {
    let exam = match id {
        ConnectionId::Agent(agent) => {
            examine_agent(&*services.agents[agent], services, heard, search).await
        }
        ConnectionId::Hall => hall::examine(services.hall()?, &services.outbox).await,
        ConnectionId::Eva => eva::examine(services.eva()?, &services.config).await,
    };

    Ok(Round {
        findings: exam.findings,
        key_fields: exam.key_fields,
        unconfirmed: exam.unconfirmed,
        advice: exam.advice,
        heard: exam.heard,
    })
}

async fn examine_agent<'a>(
    agent: &'a dyn AgentBackend,
    services: &Services,
    heard: Option<Heard>,
    search: &OnceCell<Search>,
) -> Examination<'a> {
    let mut exam = Examination::new(agent.http());
    exam.heard = heard;

    match &agent.http().connection.kind {
        AgentKind::LangGraph(options) => langgraph::examine(&mut exam, agent, options).await,
        AgentKind::Eacp => {
            if let Some(client) = exam.require("protocol", agent.eacp(Feature::Commands)) {
                eacp::examine(&mut exam, client, &services.outbox.store, search).await;
            }
        }
    }
    exam
}
