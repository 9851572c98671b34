//! Checks an EACP agent's settings: their schema, their values and their history.

use std::slice;

use serde_json::Value;

use super::{check_announced, lists::List, paging};
use crate::{
    clients::{
        AgentBackend,
        eacp::{Agent, Manifest},
    },
    json::{self, envelope},
    model::{list::ListKind, settings::LoadedSettings},
    net::Call,
    workflows::doctor::{examination::Examination, expected::Expected, shapes},
};

const TOPIC: &str = "settings";
/// An object with more keys than this is assumed to be the settings, and not a wrapper around them.
const MAX_WRAPPER_KEYS: usize = 4;

pub async fn check(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    if !check_announced(exam, manifest, "settings") {
        return;
    }

    let loaded = agent.settings(None).await;
    let has_schema = check_announced(exam, manifest, "settings_schema");

    if let Some(settings) = exam.require(TOPIC, loaded) {
        if has_schema {
            check_schema(exam, &settings).await;
        }
        check_values(exam, &settings).await;
    }
    check_history(exam, agent, manifest).await;

    exam.cannot_confirm(
        "The dialect is right about saving settings (settings_values_key, settings_version_key), \
         and about whether the agent merges nested values (settings_patch).",
    );
}

/// The names of the top-level settings that the schema declares.
fn declared_names(settings: &LoadedSettings) -> Vec<&String> {
    let properties = json::entries(&settings.schema.root()["properties"]);
    properties.map(|(name, _)| name).collect()
}

async fn check_schema(exam: &mut Examination<'_>, settings: &LoadedSettings) {
    let root = settings.schema.root();
    let is_schema = ["properties", "type", "$ref"]
        .iter()
        .any(|key| root.get(key).is_some());

    if !is_schema {
        if let Some(reply) = exam.fetch("schema", &Call::get("/settings/schema")).await {
            let payload = envelope::payload(&reply, &[]);
            exam.check_fields("schema", slice::from_ref(payload), shapes::WRAPPED_SCHEMA);
        }
    } else if settings.schema.caveat.is_some() {
        exam.note(
            "schema",
            "Part of the schema is remote or invalid, so only the agent checks that part.",
        );
    } else {
        exam.ok("schema", "The schema is valid.");
    }
}

async fn check_values(exam: &mut Examination<'_>, settings: &LoadedSettings) {
    let Some(reply) = exam.fetch(TOPIC, &Call::get("/settings")).await else {
        return;
    };
    let names = &exam.dialect().settings;
    let holder = names.values.holder(&reply, &[]);
    let has_values_key = names.values.find(holder).is_some();

    if !has_values_key && is_wrapper(settings) {
        exam.check_fields(TOPIC, slice::from_ref(holder), shapes::SETTINGS);
        return;
    }

    if settings.version.is_some() {
        let path = names.version.locate(holder).map(|path| path.pointer());
        let place = path.as_deref().unwrap_or("in the reply's metadata");
        exam.name_version(TOPIC, "the settings", Some(place));
        return;
    }

    // Among bare values, a field with a version's name may be a setting.
    let version = Expected {
        is_required: false,
        ..shapes::SETTINGS_VERSION
    };
    let samples = slice::from_ref(holder);
    let has_version = has_values_key && exam.check_field(TOPIC, samples, &version).is_some();

    if !has_version {
        exam.note(
            TOPIC,
            "The settings have no version, so the console can notice someone else's change only \
             by reading them again.",
        );
    }
}

/// Whether what the client took for the values is really a wrapper around them.
fn is_wrapper(settings: &LoadedSettings) -> bool {
    let values = &settings.values;
    let declared = declared_names(settings);
    if declared.is_empty() {
        return looks_like_wrapper(values);
    }

    let has_a_setting = |object: &Value| declared.iter().any(|name| object.get(name).is_some());
    !has_a_setting(values) && json::entries(values).any(|(_, inner)| inner.is_object())
}

/// A wrapper is a small object that holds another object and a version.
fn looks_like_wrapper(reply: &Value) -> bool {
    let Some(fields) = reply.as_object() else {
        return false;
    };
    let has_object = fields.values().any(Value::is_object);
    let has_version = fields
        .keys()
        .any(|key| shapes::SETTINGS_VERSION.is_usual_name(key));

    fields.len() <= MAX_WRAPPER_KEYS && has_object && has_version
}

async fn check_history(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    let topic = "settings history";
    let kind = ListKind::SettingsHistory {
        instance_id: manifest.instance_id(),
    };

    if let Some(list) = List::read(exam, agent, topic, kind).await {
        exam.check_fields(topic, list.records(), shapes::SETTINGS_HISTORY_ENTRY);
        paging::check(exam, &list).await;
    }
}
