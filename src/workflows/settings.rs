//! Reading an agent's settings, saving a change to them, and reading them back.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::{Present, Report};
use crate::{
    clients::eacp::{Agent, Manifest, paging::Pager, settings},
    config::Dialect,
    error::{Context, Error, Kind, Result},
    form::{Finding, Form, Redactor, Schema, patch::Patch, secrets},
    json::{self, Change, Path},
    net,
    outbox::{Outbox, Outcome, Progress, Write},
    time,
};

/// The outbox's names for this write.
pub const TARGET: &str = "settings";
pub const ACTION: &str = "change";

#[derive(Clone, Debug)]
pub struct Loaded {
    pub instance_id: String,
    pub schema: Arc<Schema>,
    pub version: Option<Value>,
    pub values: Value,
}

impl Loaded {
    pub fn form(&self) -> Form {
        Form::new(self.schema.clone(), self.values.clone())
    }
}

#[derive(Clone, Debug)]
pub struct SettingsWrite {
    pub instance_id: String,
    pub version: Option<Value>,
    /// The values that the operator read.
    pub before: Value,
    pub meant: Value,
    pub patch: Patch,
    pub actor: String,
    pub reason: String,
    pub draft: Option<String>,
}

#[derive(Debug)]
pub struct HistoryPage {
    /// With secrets masked.
    pub entries: Vec<Value>,
    pub pager: Pager,
}

pub async fn load(agent: &Agent) -> Result<Loaded> {
    let manifest = agent.manifest().await?;
    let (schema, (version, values)) = tokio::try_join!(schema(agent, &manifest), agent.settings())?;
    Ok(Loaded { instance_id: manifest.instance_id(), schema, version, values })
}

/// A schema that is announced and cannot be read is an error: without it, secrets could not be told apart.
pub async fn schema(agent: &Agent, manifest: &Manifest) -> Result<Arc<Schema>> {
    if !manifest.offers("settings") {
        return Err(Error::new(Kind::NotOffered, "this agent does not offer settings"));
    }
    if !manifest.offers("settings_schema") {
        return Ok(Arc::new(Schema::inferred()));
    }
    let root = match agent.settings_schema().await {
        Err(error) if error.status() == Some(404) => return Ok(Arc::new(Schema::inferred())),
        other => other?,
    };
    tokio::task::spawn_blocking(|| Arc::new(Schema::new(root))).await.context("cannot read the schema")
}

pub async fn history(agent: &Agent, schema: &Schema, pager: Option<Pager>) -> Result<HistoryPage> {
    let (mut pager, redactor) = (pager.unwrap_or_else(|| agent.settings_history()), Redactor::new(schema));
    let records = pager.next(agent).await?.unwrap_or_default();
    let mut entries: Vec<Value> = records.iter().filter_map(|record| serde_json::from_str(record.get()).ok()).collect();
    let dialect = agent.dialect();
    for entry in &mut entries {
        // "Rotate the password" is a reason, and no secret.
        let audit = [&dialect.history_time, &dialect.history_actor, &dialect.history_reason, &dialect.history_version];
        let kept: Vec<_> = audit
            .iter()
            .flat_map(|name| name.iter())
            .filter_map(|at| Some((Path::from_pointer(entry, at), entry.pointer(at)?.clone())))
            .collect();
        redactor.redact(entry);
        kept.into_iter().for_each(|(path, value)| path.put(entry, Some(value)));
    }
    Ok(HistoryPage { entries, pager })
}

/// One entry of the history as its version, and when, who, why and what.
pub fn history_row(entry: &Value, dialect: &Dialect, zone: &TimeZone) -> [String; 5] {
    let pairs = |change: &Value| {
        let leaves = json::leaves(change).into_iter().filter(|(path, _)| !path.0.is_empty());
        leaves.map(|(path, value)| format!("{path}={}", json::plain(value))).collect::<Vec<_>>().join(" ")
    };
    let item = |item: &Value| match item {
        Value::Object(parts) => parts.values().map(json::plain).collect::<Vec<_>>().join(" "),
        other => json::plain(other),
    };
    let what = match dialect.history_changes.find(entry).or_else(|| dialect.history_values.find(entry)) {
        Some(Value::Array(items)) => items.iter().map(item).collect::<Vec<_>>().join(", "),
        Some(Value::String(text)) => text.clone(),
        other => other.map(pairs).unwrap_or_default(),
    };
    let when = dialect.history_time.find(entry).and_then(time::parse).map(|at| time::date_and_clock(at, zone));
    let [version, who, why] =
        [&dialect.history_version, &dialect.history_actor, &dialect.history_reason].map(|name| name.text(entry));
    [version, when, who, why, Some(what)].map(Option::unwrap_or_default)
}

pub async fn save(outbox: &Outbox, agent: &Agent, order: SettingsWrite, progress: Progress<'_>) -> Report {
    let reason = order.reason.trim();
    let write = Write {
        identity: order.instance_id.clone(),
        target: TARGET.to_owned(),
        action: ACTION.to_owned(),
        method: "PATCH".to_owned(),
        path: settings::PATH.to_owned(),
        body: Some(agent.settings_body(order.version.as_ref(), &order.actor, reason, &order.patch.values)),
        secrets: order.patch.secrets.clone(),
        holds_secret: !order.patch.secrets.is_empty(),
        expected_version: order.version.clone(),
        actor: order.actor.clone(),
        reason: reason.to_owned(),
        draft: order.draft.clone(),
        context: Value::Null,
    };
    // An agent that keeps no version cannot refuse a stale write, so we look for ourselves.
    let present = if order.version.is_none() {
        agent.settings().await.map(|(_, values)| values)
    } else {
        Ok(order.before.clone())
    };
    let outcome = match present {
        Ok(values) if values == order.before => outbox.send(agent, write, progress).await,
        Ok(_) => Outcome::Conflict(Error::failed("the settings have changed since they were read")),
        Err(error) => Outcome::NotSent(error),
    };
    report(agent, outcome).await
}

pub async fn report(agent: &Agent, outcome: Outcome) -> Report {
    let look =
        matches!(outcome, Outcome::Done(_) | Outcome::Conflict(_) | Outcome::Unknown { retry_refused: true, .. });
    Report { present: if look { Some(load(agent).await.map(Present::Settings)) } else { None }, outcome }
}

/// A save that did not do what was meant.
#[derive(Clone, Debug)]
pub struct Astray {
    /// From what was meant to what was found, masked.
    pub wrong: Vec<Change>,
    /// What would bring back the values from before the save, masked.
    pub restoring: Vec<Change>,
}

impl Astray {
    pub fn names(&self) -> String {
        self.wrong.iter().map(|change| change.path.to_string()).collect::<Vec<_>>().join(", ")
    }
}

impl SettingsWrite {
    /// Compares what was read back with what this write meant. `reply` is the agent's answer to the write.
    pub fn verify(&self, reply: &Value, saved: &Loaded, dialect: &Dialect) -> Option<Astray> {
        let is_ours = |change: &Change| self.patch.paths.iter().any(|path| change.path.overlaps(path));
        let mut wrong = saved.form().mismatches(&self.meant, &self.before);
        let mut restoring = secrets::shown_changes(&saved.schema, &saved.values, &self.before);
        // A secret cannot be read back, but a version that has not moved shows that nothing was taken.
        if saved.version.is_some() && saved.version == self.version && saved.values == self.before {
            wrong = secrets::shown_changes(&saved.schema, &self.meant, &saved.values);
        }
        // Someone has written since, and what else differs is theirs.
        if dialect.settings_version.find(reply).is_some_and(|version| Some(version) != saved.version.as_ref()) {
            wrong.retain(is_ours);
            restoring.retain(is_ours);
        }
        (!wrong.is_empty()).then_some(Astray { wrong, restoring })
    }
}

/// The fields that a refusal names. They do not block another try: the agent's reasons may pass.
pub fn objections(error: &Error, dialect: &Dialect, form: &Form) -> Vec<Finding> {
    let named = error.problem().map(|problem| net::field_errors(&problem.body, dialect)).unwrap_or_default();
    let finding = |(names, text): (Vec<String>, String)| {
        // The path may start at the request's body rather than at the values.
        let is_wrapper = |name: &&String| {
            (*name == "body" || **name == dialect.settings_values_key) && form.current().get(name).is_none()
        };
        let path = Path::within(form.current(), names.iter().skip_while(is_wrapper).map(String::as_str));
        Finding { path, message: format!("the agent says: {text}"), blocks: false }
    };
    named.into_iter().map(finding).collect()
}
