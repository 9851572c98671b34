//! Reads the changes that stand among the events: those in the history of an agent's settings,
//! and the operator's own writes.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::Value;

use super::{
    Services,
    handover::{self, WriteGroup},
    query::Query,
    settings::{FieldChange, HistoryRow, Timeline, history_pager, load_history_page},
};
use crate::{
    config::Dialect,
    error::{Error, Result},
    model::{
        change::{AgentChange, ChangeSource},
        ids::AgentId,
    },
    net::Progress,
    outbox::OutboxRow,
    time,
};

/// How many of an agent's newest settings changes are read.
const MOST_CHANGES: usize = 100;
/// A history that begins with its oldest entry must be read to its end, but no further than this.
const MOST_PAGES: usize = 20;
/// How far back the operator's writes are read.
const OWN_WRITES_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// The newest changes to one agent's settings.
#[derive(Clone, Debug, Default)]
pub struct SettingsChanges {
    pub changes: Vec<AgentChange>,
    /// Why the agent's history has changes that are not in the list.
    pub why_incomplete: Option<Error>,
}

/// Reads the newest changes to an agent's settings.
#[derive(Debug)]
pub struct LoadSettingsChanges {
    pub agent: AgentId,
}

impl Query for LoadSettingsChanges {
    type Output = SettingsChanges;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<SettingsChanges> {
        let agent = &*services.agents[self.agent];
        let settings = agent.settings(None).await?;

        let mut timeline = Timeline::new(&settings);
        let mut pager = history_pager(&settings.instance_id);
        let mut entries = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = load_history_page(agent, &settings.schema, pager).await?;
            timeline.extend(&page.unmasked_entries, agent.dialect());
            entries.extend(page.entries);
            pager = page.pager;

            let has_newest = timeline.is_newest_first() && entries.len() > MOST_CHANGES;
            if has_newest || !pager.has_more() {
                break;
            }
        }

        let mut newest_first: Vec<(usize, &Value)> = entries.iter().enumerate().collect();
        if !timeline.is_newest_first() {
            newest_first.reverse();
        }

        let mut changes = Vec::new();
        for (index, entry) in newest_first.into_iter().take(MOST_CHANGES) {
            let fields = timeline.masked_changes_at(index);
            changes.extend(self.describe(entry, fields.as_deref(), agent.dialect()));
        }

        let is_short = pager.has_more() || changes.len() < entries.len();
        let shortfall = is_short.then(|| Error::failed("the Settings tab has more"));
        Ok(SettingsChanges {
            changes,
            why_incomplete: pager.why_incomplete.or(shortfall),
        })
    }
}

impl LoadSettingsChanges {
    /// Returns `None` for an entry with no time, which has no place among the events.
    fn describe(
        &self,
        entry: &Value,
        fields: Option<&[FieldChange]>,
        dialect: &Dialect,
    ) -> Option<AgentChange> {
        let time = dialect.history.time.find(entry).and_then(time::parse)?;
        let row = HistoryRow::new(entry, fields, dialect, &TimeZone::UTC);

        Some(AgentChange {
            agent: self.agent,
            time,
            summary: format!("Settings changed: {}", row.what),
            actor: row.who,
            reason: row.why,
            source: ChangeSource::SettingsHistory {
                version: dialect.history.version.text(entry),
            },
        })
    }
}

/// Reads the operator's recent writes to each agent from the outbox. A batch is one group.
#[derive(Debug)]
pub struct LoadOwnWrites {
    pub now: Timestamp,
}

impl Query for LoadOwnWrites {
    type Output = Vec<(AgentId, WriteGroup)>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Self::Output> {
        let since = self.now.checked_sub(OWN_WRITES_AGE).unwrap_or_default();
        let mut rows = services.outbox.list_since(since).await?;

        let mut groups = Vec::new();
        for (position, connection) in services.config.agents.iter().enumerate() {
            let is_to_agent = |row: &mut OutboxRow| {
                row.entry.connection == connection.name
                    && row.entry.address == connection.address.as_str()
            };
            let of_agent: Vec<OutboxRow> = rows.extract_if(.., is_to_agent).collect();

            for group in handover::fold_batches(&of_agent) {
                groups.push((AgentId::at(position), group));
            }
        }

        Ok(groups)
    }
}
