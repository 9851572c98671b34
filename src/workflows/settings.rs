//! Reading an agent's settings, saving a change to them, and reading them back.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::{TargetState, WriteResult};
use crate::{
    clients::AgentBackend,
    config::Dialect,
    error::{Error, Result},
    form::{Finding, Form, Redactor, Schema, secrets},
    json::{self, Change, Path},
    model::{
        ids::AgentId,
        list::{ListKind, Pager},
        settings::{LoadedSettings, LostUpdate, Profile, SettingsWrite},
    },
    net,
    outbox::{Outbox, Outcome, Progress},
    time,
    workflows::{Services, query::Query},
};

#[derive(Clone, Debug)]
pub struct HistoryPage {
    /// With secrets masked.
    pub entries: Vec<Value>,
    pub pager: Pager,
}

/// The start of the history of the settings that were read under this instance id.
pub fn history_pager(instance_id: &str) -> Pager {
    Pager::new(ListKind::SettingsHistory {
        instance_id: instance_id.to_owned(),
    })
}

pub async fn history(
    agent: &dyn AgentBackend,
    schema: &Schema,
    mut pager: Pager,
) -> Result<HistoryPage> {
    let records = agent.next_page(&mut pager).await?;
    let mut entries: Vec<Value> = records
        .iter()
        .filter_map(|record| serde_json::from_str(record).ok())
        .collect();

    let redactor = Redactor::new(schema);
    let dialect = agent.dialect();
    for entry in &mut entries {
        // "Rotate the password" is a reason, and no secret.
        let audit = [
            &dialect.history.time,
            &dialect.history.actor,
            &dialect.history.reason,
            &dialect.history.version,
        ];
        let kept: Vec<_> = audit
            .iter()
            .flat_map(|name| name.iter())
            .filter_map(|at| Some((Path::from_pointer(entry, at), entry.pointer(at)?.clone())))
            .collect();
        redactor.redact(entry);
        kept.into_iter()
            .for_each(|(path, value)| path.put(entry, Some(value)));
    }
    Ok(HistoryPage { entries, pager })
}

/// One entry of the history as its version, and when, who, why and what.
pub fn history_row(entry: &Value, dialect: &Dialect, zone: &TimeZone) -> [String; 5] {
    let pairs = |change: &Value| {
        let leaves = json::leaves(change)
            .into_iter()
            .filter(|(path, _)| !path.0.is_empty());
        leaves
            .map(|(path, value)| format!("{path}={}", json::plain(value)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let item = |item: &Value| match item {
        Value::Object(parts) => parts
            .values()
            .map(json::plain)
            .collect::<Vec<_>>()
            .join(" "),
        other => json::plain(other),
    };
    let what = match dialect
        .history
        .changes
        .find(entry)
        .or_else(|| dialect.history.values.find(entry))
    {
        Some(Value::Array(items)) => items.iter().map(item).collect::<Vec<_>>().join(", "),
        Some(Value::String(text)) => text.clone(),
        other => other.map(pairs).unwrap_or_default(),
    };
    let when = dialect
        .history
        .time
        .find(entry)
        .and_then(time::parse)
        .map(|at| time::date_and_clock(at, zone));
    let [version, who, why] = [
        &dialect.history.version,
        &dialect.history.actor,
        &dialect.history.reason,
    ]
    .map(|name| name.text(entry));
    [version, when, who, why, Some(what)].map(Option::unwrap_or_default)
}

pub async fn save(
    outbox: &Outbox,
    agent: &dyn AgentBackend,
    write: SettingsWrite,
    progress: Progress<'_>,
) -> WriteResult {
    let outcome = match agent.encode_settings_write(&write).await {
        Ok(stored) => outbox.send(agent, stored, progress).await,
        Err(error) => Outcome::before_sending(error),
    };

    report(agent, &write.instance_id, outcome).await
}

/// Adds the settings as they now stand to the outcome, if the outcome gives a reason to look at them.
pub async fn report(agent: &dyn AgentBackend, instance_id: &str, outcome: Outcome) -> WriteResult {
    if !matches!(
        outcome,
        Outcome::Done(_)
            | Outcome::Conflict(_)
            | Outcome::Unknown {
                retry_refused: true,
                ..
            }
    ) {
        return WriteResult {
            outcome,
            target_state: None,
        };
    }

    let mut present = agent.settings(Some(instance_id)).await;
    if let (Ok(loaded), Outcome::Done(reply)) = (&mut present, &outcome) {
        loaded.receipt = agent.save_receipt(reply).await;
    }
    WriteResult {
        outcome,
        target_state: Some(present.map(TargetState::Settings)),
    }
}

/// A save that did not do what was meant, or that replaced someone else's change.
#[derive(Clone, Debug)]
pub struct SaveMismatch {
    /// From what was meant, or what the other person saved, to what was found. Masked.
    pub wrong: Vec<Change>,
    /// The changes that would undo the damage. Masked.
    pub restoring: Vec<Change>,
    /// The version of someone else's change, if the save replaced one.
    pub replaced_version: Option<Value>,
}

impl SaveMismatch {
    pub fn names(&self) -> String {
        self.wrong
            .iter()
            .map(|change| change.path.to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Says that the save replaced someone else's change, if it did.
    pub fn lost_update(&self) -> Option<String> {
        let version = json::plain(self.replaced_version.as_ref()?);
        let replaced = format!(
            "the save replaced version {version}, which someone else had saved a moment before"
        );

        if self.wrong.is_empty() {
            return Some(format!("{replaced}; the history shows what they changed"));
        }
        Some(format!(
            "{replaced}; their change to {} is lost",
            self.names()
        ))
    }
}

impl SettingsWrite {
    /// Compares the settings that were read back with what this write meant.
    pub fn verify(&self, saved: &LoadedSettings) -> Option<SaveMismatch> {
        let lost_update = saved.receipt.lost_update.as_ref();
        if let Some(astray) = lost_update.and_then(|lost| self.damage_to(lost, saved)) {
            return Some(astray);
        }

        let mut wrong = saved.form().mismatches(&self.intended, &self.before);
        let mut restoring = secrets::shown_changes(&saved.schema, &saved.values, &self.before);

        // A secret cannot be read back, but a version that has not moved shows that nothing was taken.
        if saved.version.is_some() && saved.version == self.version && saved.values == self.before {
            wrong = secrets::shown_changes(&saved.schema, &self.intended, &saved.values);
        }

        // Someone has written since, and whatever else differs is theirs.
        if saved.receipt.version.is_some() && saved.receipt.version != saved.version {
            wrong.retain(|change| self.touches(change));
            restoring.retain(|change| self.touches(change));
        }

        (!wrong.is_empty()).then_some(SaveMismatch {
            wrong,
            restoring,
            replaced_version: None,
        })
    }

    /// What the save took away of the other person's change. `None` if all of that change is still there.
    fn damage_to(&self, lost: &LostUpdate, saved: &LoadedSettings) -> Option<SaveMismatch> {
        let replaced_version = Some(lost.version.clone());
        let Some(theirs) = &lost.values else {
            return Some(SaveMismatch {
                wrong: Vec::new(),
                restoring: Vec::new(),
                replaced_version,
            });
        };

        let their_changes = json::fine_changes(&self.before, theirs);
        let is_theirs = |change: &Change| {
            their_changes
                .iter()
                .any(|own| own.path.overlaps(&change.path))
        };

        let mut wrong = secrets::shown_changes(&saved.schema, theirs, &saved.values);
        wrong.retain(is_theirs);
        let mut restoring = secrets::shown_changes(&saved.schema, &saved.values, theirs);
        restoring.retain(is_theirs);

        (!wrong.is_empty()).then_some(SaveMismatch {
            wrong,
            restoring,
            replaced_version,
        })
    }

    fn touches(&self, change: &Change) -> bool {
        self.patch
            .paths
            .iter()
            .any(|path| change.path.overlaps(path))
    }
}

/// The fields that a refusal names. They do not block another try: the agent's reasons may pass.
pub fn objections(error: &Error, dialect: &Dialect, form: &Form) -> Vec<Finding> {
    let named = error
        .problem()
        .map(|problem| net::field_errors(&problem.body, dialect))
        .unwrap_or_default();
    let finding = |(names, text): (Vec<String>, String)| {
        // The path may start at the request's body rather than at the values.
        let is_wrapper = |name: &&String| {
            (*name == "body" || **name == dialect.settings.values_key)
                && form.current().get(name).is_none()
        };
        let path = Path::within(
            form.current(),
            names.iter().skip_while(is_wrapper).map(String::as_str),
        );
        Finding {
            path,
            message: format!("the agent says: {text}"),
            blocks: false,
        }
    };
    named.into_iter().map(finding).collect()
}

/// Reads an agent's settings. With no `profile`, the config decides whose.
#[derive(Debug)]
pub struct LoadSettings {
    pub agent: AgentId,
    pub profile: Option<String>,
}

impl Query for LoadSettings {
    type Output = LoadedSettings;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<LoadedSettings> {
        services.agents[self.agent]
            .settings(self.profile.as_deref())
            .await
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
        history(&*services.agents[self.agent], &self.schema, self.pager).await
    }
}
