//! An EACP agent's manifest: who the agent is, and what it offers.

use serde_json::Value;

use super::SUBJECT;
use crate::{
    config::Dialect,
    json,
    model::agent::{AgentInfo, Feature},
};

/// The capabilities that a manifest may announce, and the feature that each stands for.
const ANNOUNCED_FEATURES: [(&str, Feature); 5] = [
    ("settings", Feature::Settings),
    ("event_history", Feature::EventHistory),
    ("event_stream", Feature::EventStream),
    ("jobs", Feature::Jobs),
    ("llm_via_eva", Feature::ModelBinding),
];

/// The label and the JSON pointer of each field with which a summary starts.
const STANDARD_FIELDS: [(&str, &str); 5] = [
    ("name", "/agent/name"),
    ("instance", "/agent/instance_id"),
    ("type", "/agent/type"),
    ("version", "/agent/version"),
    ("protocol", "/protocol_version"),
];

/// An agent's description of itself, as it was sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub json: Value,
}

impl Manifest {
    pub(super) fn in_reply(reply: &Value) -> Self {
        let is_manifest = |part: &Value| json::field(part, "protocol_version").is_some();

        Self {
            json: json::envelope::resource(reply, &["manifest"], &is_manifest).clone(),
        }
    }

    pub fn name(&self) -> String {
        self.text("/agent/name")
    }

    pub fn instance_id(&self) -> String {
        self.text("/agent/instance_id")
    }

    pub(super) fn protocol_version(&self) -> String {
        self.text("/protocol_version")
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.capability(capability) == Some(&Value::Bool(true))
    }

    pub(super) fn capability(&self, name: &str) -> Option<&Value> {
        json::field(json::field(&self.json, "capabilities")?, name)
    }

    pub fn info(&self, dialect: &Dialect) -> AgentInfo {
        AgentInfo {
            name: self.name(),
            instance_id: self.instance_id(),
            summary: self.summary(dialect),
            features: self.features(),
            commands: self.commands(dialect),
            case_statuses: dialect.cases.statuses.0.clone(),
            job_statuses: dialect.jobs.statuses.0.clone(),
            jobs_title: "Jobs",
            subject: SUBJECT,
            json: self.json.clone(),
        }
    }

    /// The value at a JSON pointer as text. A missing value or a null gives an empty string.
    pub(super) fn text(&self, pointer: &str) -> String {
        match json::lookup(&self.json, pointer) {
            None | Some(Value::Null) => String::new(),
            Some(value) => json::plain_text(value),
        }
    }

    fn features(&self) -> Vec<Feature> {
        // No capability announces the ledger or commands. An agent that has no ledger answers 404.
        let mut features = vec![Feature::Ledger, Feature::Commands];

        for (capability, feature) in ANNOUNCED_FEATURES {
            if self.offers(capability) {
                features.push(feature);
            }
        }
        if self.has_views() {
            features.push(Feature::Views);
        }

        features
    }

    /// Labels and values for a person: the standard fields, then the capabilities and commands,
    /// then any other fields. Empty values are left out.
    fn summary(&self, dialect: &Dialect) -> Vec<(String, String)> {
        let mut lines = Vec::new();
        for (label, pointer) in STANDARD_FIELDS {
            lines.push((label.to_owned(), self.text(pointer)));
        }

        let remaining = self.remaining_fields();
        lines.push(("offers".to_owned(), remaining.capabilities.join(", ")));

        let commands = self.commands(dialect);
        let command_names: Vec<String> = commands.into_iter().map(|command| command.name).collect();
        lines.push(("commands".to_owned(), command_names.join(", ")));

        lines.extend(remaining.other_lines);
        lines.retain(|(_, value)| !value.is_empty());
        lines
    }

    fn remaining_fields(&self) -> RemainingFields {
        let mut document = self.json.clone();
        for (_, pointer) in STANDARD_FIELDS {
            remove_field(&mut document, pointer);
        }
        remove_field(&mut document, "/capabilities/commands");

        let mut remaining = RemainingFields::default();
        for (path, value) in json::leaves(&document) {
            let path = path.to_string();
            let capability = path
                .split_once('.')
                .filter(|(section, _)| json::same_name(section, "capabilities"))
                .map(|(_, name)| name);

            match (capability, value) {
                (Some(name), Value::Bool(true)) => remaining.capabilities.push(name.to_owned()),
                (Some(_), Value::Bool(false)) => {}
                // An object or a list is a leaf only when it is empty.
                (_, Value::Object(_) | Value::Array(_)) => {}
                _ => {
                    let label = capability.unwrap_or(&path).to_owned();
                    remaining.other_lines.push((label, json::plain_text(value)));
                }
            }
        }
        remaining
    }
}

/// What a manifest holds besides its standard fields and its commands.
#[derive(Default)]
struct RemainingFields {
    /// The names of the capabilities that are set to true.
    capabilities: Vec<String>,
    /// A label and a value for each other field.
    other_lines: Vec<(String, String)>,
}

fn remove_field(document: &mut Value, pointer: &str) {
    if let Some(path) = json::locate(document, pointer) {
        path.put(document, None);
    }
}
