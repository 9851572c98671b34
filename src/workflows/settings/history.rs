//! Reads the history of an agent's settings, and sums up each entry for a table.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::timeline::FieldChange;
use crate::{
    clients::AgentBackend,
    config::Dialect,
    error::Result,
    form::{Redactor, Schema},
    json,
    model::{
        ids::AgentId,
        list::{ListKind, Pager},
    },
    outbox::Progress,
    time,
    workflows::{Services, query::Query},
};

/// One page of the history, and where the next page starts.
#[derive(Clone, Debug)]
pub struct HistoryPage {
    /// Secrets are masked.
    pub entries: Vec<Value>,
    /// The same entries as the agent sent them, for a [`Timeline`](super::Timeline). They must not
    /// be shown.
    pub unmasked_entries: Vec<Value>,
    pub pager: Pager,
}

/// Reads the next page of the changes to the settings.
#[derive(Debug)]
pub struct LoadSettingsHistory {
    pub agent: AgentId,
    pub schema: Arc<Schema>,
    pub pager: Pager,
}

impl Query for LoadSettingsHistory {
    type Output = HistoryPage;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<HistoryPage> {
        load_history_page(&*services.agents[self.agent], &self.schema, self.pager).await
    }
}

/// A pager at the start of the history of the settings that have this instance id.
pub fn history_pager(instance_id: &str) -> Pager {
    Pager::new(ListKind::SettingsHistory {
        instance_id: instance_id.to_owned(),
    })
}

/// Reads the pager's next page. The schema tells which values are secrets.
pub async fn load_history_page(
    agent: &dyn AgentBackend,
    schema: &Schema,
    mut pager: Pager,
) -> Result<HistoryPage> {
    let records = agent.next_page(&mut pager).await?;
    let unmasked_entries: Vec<Value> = records
        .iter()
        .filter_map(|record| json::parse_keeping_digits(record).ok())
        .collect();

    let redactor = Redactor::new(schema);
    let mut entries = unmasked_entries.clone();
    for entry in &mut entries {
        mask_secrets(entry, &redactor, agent.dialect());
    }

    Ok(HistoryPage {
        entries,
        unmasked_entries,
        pager,
    })
}

/// Masks the secrets in an entry, but leaves its time, actor, reason and version as they are. The
/// redactor would take a reason such as "Rotate the password" for a secret.
fn mask_secrets(entry: &mut Value, redactor: &Redactor, dialect: &Dialect) {
    let history = &dialect.history;
    let audit_fields = [
        &history.time,
        &history.actor,
        &history.reason,
        &history.version,
    ];

    let mut audit_values = Vec::new();
    for pointer in audit_fields.iter().flat_map(|pointers| pointers.iter()) {
        if let Some(path) = json::locate(entry, pointer)
            && let Some(value) = path.get(entry).cloned()
        {
            audit_values.push((path, value));
        }
    }

    redactor.redact(entry);

    for (path, value) in audit_values {
        path.put(entry, Some(value));
    }
}

/// One entry of the history, as a table shows it. What the agent does not give is empty.
pub struct HistoryRow {
    pub version: String,
    pub when: String,
    pub who: String,
    pub why: String,
    pub what: String,
}

impl HistoryRow {
    /// `fields` are the entry's changes, if they are known. Secrets must be masked in both.
    pub fn new(
        entry: &Value,
        fields: Option<&[FieldChange]>,
        dialect: &Dialect,
        zone: &TimeZone,
    ) -> Self {
        let history = &dialect.history;

        let timestamp = history.time.find(entry).and_then(time::parse);
        let when = timestamp.map(|timestamp| time::date_and_clock(timestamp, zone));

        let what = match fields {
            Some([]) => "(no visible change)".to_owned(),
            Some(fields) => {
                let descriptions: Vec<String> = fields.iter().map(ToString::to_string).collect();
                descriptions.join("; ")
            }
            None => match history.changes.find(entry) {
                Some(changes) => describe_changes(changes),
                None => "(the agent gives no values)".to_owned(),
            },
        };

        Self {
            version: history.version.text(entry).unwrap_or_default(),
            when: when.unwrap_or_default(),
            who: history.actor.text(entry).unwrap_or_default(),
            why: history.reason.text(entry).unwrap_or_default(),
            what,
        }
    }

    pub fn into_cells(self) -> [String; 5] {
        [self.version, self.when, self.who, self.why, self.what]
    }
}

/// Puts changes that are in no known shape on one line.
fn describe_changes(changes: &Value) -> String {
    let Value::Array(items) = changes else {
        return json::plain_text(changes);
    };

    let descriptions: Vec<String> = items.iter().map(describe_listed_change).collect();
    descriptions.join(", ")
}

fn describe_listed_change(change: &Value) -> String {
    let Value::Object(parts) = change else {
        return json::plain_text(change);
    };

    let words: Vec<String> = parts.values().map(json::plain_text).collect();
    words.join(" ")
}
