//! Lists whose records the console knows little about: jobs, the ledger and a view's data.

mod columns;

use std::{borrow::Cow, sync::Arc};

use serde_json::Value;

pub use self::columns::{cell_text, column_mismatch, inferred_columns};
use crate::{
    clients::AgentBackend,
    config::Dialect,
    error::{Error, ErrorKind, Result},
    form::{Schema, secrets},
    json,
    model::{ids::AgentId, list::Pager},
    net::Progress,
    text,
    workflows::{Services, query::Query},
};

/// A job, an entry of the ledger or a row of a view, with its secrets masked.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub json: Value,
    /// The record's text. It is exactly what the agent sent, unless something had to be masked.
    pub raw: String,
}

impl Record {
    pub fn from_json(json: &Value) -> Arc<Self> {
        let json = masked(json);

        Arc::new(Self {
            raw: json.to_string(),
            json,
        })
    }

    /// How this reading of a record differs from an earlier one. A record that is read on its own
    /// may have more fields than its row, or fewer, so only the fields that both have are compared.
    pub fn changes_since(&self, earlier: &Self) -> Vec<json::Change> {
        let mut changes = json::changes_by_item(&earlier.json, &self.json);
        changes.retain(|change| change.old.is_some() && change.new.is_some());

        changes
    }

    /// Compares the versions if both readings have one, and otherwise the fields.
    pub fn has_changed_since(&self, earlier: &Self, dialect: &Dialect) -> bool {
        let version = &dialect.records.version;

        match (version.text(&earlier.json), version.text(&self.json)) {
            (Some(old), Some(new)) => old != new,
            _ => !self.changes_since(earlier).is_empty(),
        }
    }

    /// Parses one entry of a page. An entry that is not JSON becomes a string.
    fn parse(raw: &str, agent: &dyn AgentBackend) -> Arc<Self> {
        let original = json::parse_keeping_digits(raw).unwrap_or_else(|_| Value::from(raw));
        let json = masked(&agent.http().without_sent_secrets(original.clone()));

        let raw = if json == original {
            raw.to_owned()
        } else {
            json.to_string()
        };
        Arc::new(Self { json, raw })
    }
}

/// One page of a list.
#[derive(Clone, Debug)]
pub struct RecordPage {
    /// The instance of the agent that the page was read from.
    pub instance_id: String,
    pub records: Vec<Arc<Record>>,
    /// Where the next page starts.
    pub pager: Pager,
}

/// Hides every value that is named like a secret, and the password in any address. A record may
/// hold either, because the ledger can quote a write.
pub fn masked(json: &Value) -> Value {
    let mut result = secrets::masked(&Schema::inferred(), json);

    for (path, value) in json::leaves(json) {
        let Some(text) = value.as_str() else {
            continue;
        };

        let is_still_visible = path.get(&result) == Some(value);
        if is_still_visible && let Cow::Owned(without_password) = text::without_passwords(text) {
            path.put(&mut result, Some(without_password.into()));
        }
    }

    result
}

/// Turns a 404 into "not offered". No capability announces the ledger, so a 404 is how an agent
/// says that it has none.
pub fn explain_ledger_error(error: Error) -> Error {
    if error.status() == Some(404) {
        Error::new(ErrorKind::NotOffered, "this agent does not offer a ledger")
    } else {
        error
    }
}

/// Reads the records of the next page, and moves the pager past them.
pub async fn next_records(agent: &dyn AgentBackend, pager: &mut Pager) -> Result<Vec<Arc<Record>>> {
    let entries = agent.next_page(pager).await?;

    Ok(entries
        .iter()
        .map(|raw| Record::parse(raw, agent))
        .collect())
}

/// Reads the next page. The agent's identity is read first, so that a write to one of the records
/// goes only to the instance that the record came from.
pub async fn read_page(agent: &dyn AgentBackend, mut pager: Pager) -> Result<RecordPage> {
    let instance_id = agent.info().await?.instance_id;
    let records = next_records(agent, &mut pager).await?;

    Ok(RecordPage {
        instance_id,
        records,
        pager,
    })
}

/// Reads the next page of jobs, of the ledger or of a view.
#[derive(Debug)]
pub struct LoadPage {
    pub agent: AgentId,
    pub pager: Pager,
}

impl Query for LoadPage {
    type Output = RecordPage;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<RecordPage> {
        read_page(&*services.agents[self.agent], self.pager).await
    }
}

/// Reads one job in full.
#[derive(Debug)]
pub struct ReadJob {
    pub agent: AgentId,
    pub id: String,
}

impl Query for ReadJob {
    type Output = Arc<Record>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<Record>> {
        let job = services.agents[self.agent].job(&self.id).await?;

        Ok(Record::from_json(&job))
    }
}
