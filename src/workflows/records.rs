//! Lists whose records the console knows little about: jobs, the ledger and a view's data.

use std::{borrow::Cow, sync::Arc};

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::{
    clients::AgentBackend,
    config::Dialect,
    error::{Error, ErrorKind, Result},
    form::{Schema, secrets},
    json,
    model::{
        ids::AgentId,
        list::Pager,
        view::{ColumnKind, ViewColumn},
    },
    net::Progress,
    text, time,
    workflows::{Services, query::Query},
};

const COLUMNS_INFERRED: usize = 7;

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub json: Value,
    /// As it was sent, unless something in it had to be masked.
    pub raw: String,
}

#[derive(Clone, Debug)]
pub struct RecordPage {
    pub instance_id: String,
    pub records: Vec<Arc<Record>>,
    pub pager: Pager,
}

/// The ledger may quote a write, so whatever is named like a secret is hidden, and so is the password in an address.
pub fn masked(json: &Value) -> Value {
    let mut masked = secrets::masked(&Schema::inferred(), json);
    for (path, value) in json::leaves(json) {
        if let Some(Cow::Owned(hidden)) = value
            .as_str()
            .filter(|_| path.get(&masked) == Some(value))
            .map(text::without_passwords)
        {
            path.put(&mut masked, Some(hidden.into()));
        }
    }
    masked
}

impl Record {
    pub fn of(json: &Value) -> Arc<Self> {
        let json = masked(json);
        Arc::new(Self {
            raw: json.to_string(),
            json,
        })
    }

    fn read(raw: &str, agent: &dyn AgentBackend) -> Arc<Self> {
        let json = serde_json::from_str(raw).unwrap_or_else(|_| Value::from(raw));
        let shown = masked(&agent.http().without_sent_secrets(json.clone()));
        Arc::new(Self {
            raw: if shown == json {
                raw.to_owned()
            } else {
                shown.to_string()
            },
            json: shown,
        })
    }
}

/// No capability announces the ledger, so a 404 is how an agent says that it has none.
pub fn ledger_fault(error: Error) -> Error {
    if error.status() == Some(404) {
        Error::new(ErrorKind::NotOffered, "this agent does not offer a ledger")
    } else {
        error
    }
}

pub async fn next(agent: &dyn AgentBackend, pager: &mut Pager) -> Result<Vec<Arc<Record>>> {
    let records = agent.next_page(pager).await?;

    Ok(records.iter().map(|raw| Record::read(raw, agent)).collect())
}

/// The agent's identity is read first, so that a record is known by the instance that it was read from.
pub async fn page(agent: &dyn AgentBackend, mut pager: Pager) -> Result<RecordPage> {
    let instance_id = agent.info().await?.instance_id;
    Ok(RecordPage {
        instance_id,
        records: next(agent, &mut pager).await?,
        pager,
    })
}

/// For records that nothing describes: their first plain fields, each typed by its first value.
pub fn inferred_columns(records: &[Arc<Record>], dialect: &Dialect) -> Vec<ViewColumn> {
    let mut kinds = IndexMap::new();
    for (key, value) in records
        .iter()
        .take(100)
        .filter_map(|record| record.json.as_object())
        .flatten()
    {
        let kind = match value {
            Value::Null | Value::Array(_) | Value::Object(_) => continue,
            Value::Bool(_) => ColumnKind::Flag,
            Value::Number(_) => ColumnKind::Number,
            Value::String(text) if text.contains(':') && time::parse(value).is_some() => {
                ColumnKind::Time
            }
            Value::String(_)
                if dialect
                    .jobs
                    .status
                    .iter()
                    .any(|pointer| pointer.get(1..) == Some(key)) =>
            {
                ColumnKind::Status
            }
            Value::String(_) => ColumnKind::Text,
        };
        kinds.entry(key).or_insert(kind);
    }
    let columns: Vec<_> = kinds
        .into_iter()
        .take(COLUMNS_INFERRED)
        .map(|(key, kind)| ViewColumn {
            key: key.clone(),
            title: key.clone(),
            kind,
        })
        .collect();
    if columns.is_empty() {
        vec![ViewColumn {
            key: String::new(),
            title: "record".to_owned(),
            kind: ColumnKind::Text,
        }]
    } else {
        columns
    }
}

fn value<'a>(record: &'a Value, key: &str, dialect: &Dialect) -> Option<&'a Value> {
    let dotted = |holder: &'a Value| {
        json::Path::within(holder, key.split('.').filter(|name| !name.is_empty())).get(holder)
    };
    [Some(record), dialect.records.cells.find(record)]
        .into_iter()
        .flatten()
        .find_map(|holder| holder.get(key).or_else(|| dotted(holder)))
}

/// Why the declared columns would all be blank.
pub fn mismatch<'a>(
    columns: &[ViewColumn],
    mut records: impl Iterator<Item = &'a Value> + Clone,
    dialect: &Dialect,
) -> Option<Error> {
    let has_a_cell = |record| {
        columns
            .iter()
            .any(|column| value(record, &column.key, dialect).is_some())
    };
    let first = records
        .clone()
        .next()
        .filter(|_| !columns.is_empty() && !records.any(has_a_cell))?;
    Some(
        Error::failed(format!(
            "no declared column is in the records, which hold {}",
            json::outline(first)
        ))
        .with_hint("Set record_cells in the agent's dialect"),
    )
}

/// A value that is not of its column's type is shown as text.
pub fn cell(record: &Value, column: &ViewColumn, dialect: &Dialect, zone: &TimeZone) -> String {
    match (value(record, &column.key, dialect), column.kind) {
        (None | Some(Value::Null), _) => String::new(),
        (Some(Value::Bool(is_set)), ColumnKind::Flag) => {
            if *is_set { "yes" } else { "no" }.to_owned()
        }
        // A date with no time would move to another day in another zone.
        (Some(value), ColumnKind::Time)
            if value.as_str().is_none_or(|text| text.contains(':'))
                && let Some(at) = time::parse(value) =>
        {
            time::date_and_clock(at, zone)
        }
        (Some(Value::Array(items)), _) => {
            items.iter().map(json::plain).collect::<Vec<_>>().join(", ")
        }
        (Some(value), _) => json::plain(value),
    }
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
        page(&*services.agents[self.agent], self.pager).await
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

        Ok(Record::of(&job))
    }
}
