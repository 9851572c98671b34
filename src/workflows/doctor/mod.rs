//! The doctor checks each connection, and each assumption that the console makes about its replies.
//!
//! The doctor only reads. It does not poll the hall, and it does not start a chat turn. It tries
//! what it finds, examines again until it finds nothing more, and can then write the config.

mod config_advice;
mod connection;
mod eacp;
mod eva;
mod examination;
mod expected;
mod hall;
mod langgraph;
mod queries;
mod rounds;
mod samples;
mod shapes;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures_util::future::join_all;

use self::{config_advice::entry_lines, rounds::Round};
pub use self::{
    examination::{Finding, Grade, KeyFields},
    queries::{AdaptToAgent, AdaptToNewAgent},
};
use super::Services;
use crate::{
    config::{AgentKind, Connection, Dialect, EVA, HALL, file::DialectTable},
    error::Result,
    model::ids::ConnectionId,
};

/// What the doctor found out about one connection, and what it changed.
pub struct Report {
    /// The connection, with the dialect that the config file now gives it.
    pub connection: Connection,
    pub findings: Vec<Finding>,
    pub key_fields: KeyFields,
    /// The assumptions that reads cannot check.
    pub unconfirmed: Vec<&'static str>,
    /// The lines that were written to the config, such as `case_id = ["/ref"]`.
    pub written: Vec<String>,
    /// The lines that the config still needs, ready to be pasted.
    pub advice: Vec<String>,
    /// Whether [`apply`] would write some of the advice.
    pub can_apply: bool,
}

impl Report {
    /// A few sentences on what was chosen, for the console.
    pub fn summary(&self) -> String {
        let mut sentences = Vec::new();

        if self.connection.kind == AgentKind::Eacp {
            let fields = &self.key_fields;
            let mark = fields.masking_mark.as_deref().unwrap_or("none seen");
            let version = fields.case_version.as_deref().unwrap_or("none seen");
            sentences.push(format!("Masking mark: {mark}. Case version: {version}."));
        }
        if self.has_miss() {
            sentences.push("Some checks fail.".to_owned());
        }

        sentences.join(" ")
    }

    pub fn has_miss(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.grade == Grade::Miss)
    }
}

/// The connections to examine. If `--agent` chose one agent, that is the only one.
pub fn chosen_connections(services: &Services) -> Vec<ConnectionId> {
    let is_chosen = |id: &ConnectionId| {
        !services.config.has_chosen_agents || matches!(id, ConnectionId::Agent(_))
    };

    ConnectionId::all(&services.config)
        .map(|(id, _)| id)
        .filter(is_chosen)
        .collect()
}

/// Examines the chosen connections at the same time, and changes nothing.
pub async fn examine(services: &Services) -> Result<Vec<Report>> {
    let ids = chosen_connections(services);
    let reports = join_all(ids.into_iter().map(|id| examine_one(services, id))).await;

    reports.into_iter().collect()
}

/// The findings are about the config as it is. The advice is all that [`apply`] would write.
async fn examine_one(services: &Services, id: ConnectionId) -> Result<Report> {
    let connection = &services.http(id)?.connection;
    let table = dialect_table(services, id, connection);

    // A connection from the command line is not in the file.
    let own_entries = table.own_entries();
    let is_in_file = own_entries.is_ok();
    let outcome = rounds::run(services, id, &own_entries.unwrap_or_default()).await?;

    let last = outcome.last.as_ref().unwrap_or(&outcome.first);
    let mut advised = outcome.found.clone();
    advised.extend(outcome.overruled);

    Ok(Report {
        connection: connection.clone(),
        written: Vec::new(),
        advice: last.advice.lines(&header(&table), &advised),
        can_apply: is_in_file && !outcome.found.is_empty(),
        key_fields: outcome.first.key_fields,
        findings: outcome.first.findings,
        unconfirmed: outcome.first.unconfirmed,
    })
}

/// Examines one connection, and writes the dialect entries that it needs to the config file.
///
/// The findings are about the config as it is afterwards. The clients of `services` keep their old
/// dialect. Fails before any request if the connection is not in the file.
pub async fn apply(services: &Services, id: ConnectionId) -> Result<Report> {
    let connection = &services.http(id)?.connection;
    let table = dialect_table(services, id, connection);

    let outcome = rounds::run(services, id, &table.own_entries()?).await?;
    if !outcome.found.is_empty() {
        table.write(&outcome.found)?;
    }

    let last: Round = outcome.last.unwrap_or(outcome.first);
    Ok(Report {
        connection: with_dialect(connection, outcome.dialect),
        written: entry_lines(&outcome.found),
        advice: last.advice.lines(&header(&table), &outcome.overruled),
        can_apply: false,
        key_fields: last.key_fields,
        findings: last.findings,
        unconfirmed: last.unconfirmed,
    })
}

fn with_dialect(connection: &Connection, dialect: Arc<Dialect>) -> Connection {
    Connection {
        dialect: dialect.into(),
        ..connection.clone()
    }
}

fn dialect_table<'a>(
    services: &'a Services,
    id: ConnectionId,
    connection: &'a Connection,
) -> DialectTable<'a> {
    let keys = match id {
        ConnectionId::Agent(_) => vec!["agents", connection.name.as_str()],
        ConnectionId::Hall => vec![HALL],
        ConnectionId::Eva => vec![EVA],
    };

    DialectTable {
        path: &services.config.path,
        keys,
        address: &connection.address,
    }
}

/// The name of the connection's table, such as `agents.mail`.
fn header(table: &DialectTable) -> String {
    let quote = |key: &&str| toml_edit::Key::new(*key).to_string();
    let keys: Vec<String> = table.keys.iter().map(quote).collect();

    keys.join(".")
}
