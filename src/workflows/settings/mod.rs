//! Reading an agent's settings, saving a change to them, and reading them back. The modules below
//! compare the settings of several agents, and revert a change from the history.

mod comparison;
mod history;
mod prepared;
mod revert;
mod timeline;
mod verify;

use serde_json::{Value, json};

pub use self::{
    comparison::{Difference, compare},
    history::{HistoryPage, HistoryRow, LoadSettingsHistory, history_pager, load_history_page},
    prepared::{PreparedChange, SharedEdits},
    revert::{OnClash, PlanRevert, RevertPlan, plan_revert},
    timeline::{FieldChange, Timeline},
    verify::SaveMismatch,
};
use super::{Services, TargetState, WriteResult, query::Query};
use crate::{
    clients::AgentBackend,
    error::Result,
    form::{Finding, Form},
    json::{self, Path},
    model::{
        ids::AgentId,
        settings::{LoadedSettings, Profile, SettingsWrite},
    },
    net::FieldError,
    outbox::{Outbox, Outcome, Progress},
};

/// Reads an agent's settings.
#[derive(Debug)]
pub struct LoadSettings {
    pub agent: AgentId,
    /// Which set of settings to read. If this is `None`, the config decides.
    pub profile: Option<String>,
}

impl Query for LoadSettings {
    type Output = LoadedSettings;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<LoadedSettings> {
        let agent = &services.agents[self.agent];

        agent.settings(self.profile.as_deref()).await
    }
}

/// Lists the sets of settings that an agent has.
#[derive(Debug)]
pub struct ListProfiles {
    pub agent: AgentId,
}

impl Query for ListProfiles {
    type Output = Vec<Profile>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Vec<Profile>> {
        services.agents[self.agent].profiles().await
    }
}

/// Sends a change through the outbox, and then reads the settings back.
pub async fn save(
    outbox: &Outbox,
    agent: &dyn AgentBackend,
    write: SettingsWrite,
    progress: Progress<'_>,
) -> WriteResult {
    let outcome = match agent.encode_settings_write(&write).await {
        Ok(mut stored) => {
            // An old value that holds a token must not be stored, nor stop the write that removes it.
            let changes = &write.patch.masked_changes;
            let changes_text = json!(changes).to_string();
            if outbox.require_no_token_in(&changes_text).is_ok() {
                stored.record_changes(changes);
            }

            outbox.send(agent, stored, progress).await
        }
        Err(error) => Outcome::before_sending(error),
    };

    read_back_settings(agent, &write.instance_id, outcome).await
}

/// Completes the outcome of a write with the settings as they are now, if they may have changed.
pub async fn read_back_settings(
    agent: &dyn AgentBackend,
    instance_id: &str,
    outcome: Outcome,
) -> WriteResult {
    let needs_reading = match outcome {
        Outcome::Done(_) | Outcome::Conflict(_) => true,
        Outcome::Unknown { retry_refused, .. } => retry_refused,
        _ => false,
    };
    if !needs_reading {
        return WriteResult::without_target_state(outcome);
    }

    let mut read_back = agent.settings(Some(instance_id)).await;
    if let Ok(loaded) = &mut read_back
        && let Outcome::Done(reply) = &outcome
    {
        loaded.receipt = agent.save_receipt(reply).await;
    }

    WriteResult {
        outcome,
        target_state: Some(read_back.map(TargetState::Settings)),
    }
}

/// The agent's complaints about a refused write, as findings of the form that it was made in.
///
/// These findings do not block another try, because the agent's reason may be temporary.
pub fn rejected_fields(complaints: &[FieldError], form: &Form) -> Vec<Finding> {
    let findings = complaints.iter().map(|complaint| Finding {
        path: path_in_values(&complaint.path, form.current()),
        message: format!("the agent says: {}", complaint.message),
        blocks_saving: false,
    });

    findings.collect()
}

/// The agent's path may start at the request's body, rather than at the values inside it, and may
/// spell a name in another case.
fn path_in_values(names: &[String], values: &Value) -> Path {
    let first_known = names
        .iter()
        .position(|name| json::field(values, name).is_some());
    let names = &names[first_known.unwrap_or(names.len().saturating_sub(1))..];

    let mut spelled = Vec::new();
    let mut value = values;
    for name in names {
        let (key, child) = json::entry_named(value, name).unwrap_or((name, &Value::Null));
        spelled.push(key.as_str());
        value = child;
    }

    Path::from_names(values, spelled)
}
