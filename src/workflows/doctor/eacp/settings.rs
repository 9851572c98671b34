//! Checks an EACP agent's settings: their schema, their values and their history.

use std::slice;

use serde_json::Value;

use super::{check_announced, lists::ListRoute};
use crate::{
    clients::eacp::Manifest,
    config::Dialect,
    form::Schema,
    json,
    net::Call,
    workflows::doctor::{examination::Examination, shapes},
};

/// A reply that has one of these keys is itself a schema, and not a wrapper around one.
const SCHEMA_KEYWORDS: [&str; 3] = ["properties", "type", "$ref"];
/// An object with more keys than this is assumed to be the settings, and not a wrapper around them.
const MAX_WRAPPER_KEYS: usize = 4;

pub async fn check(exam: &mut Examination<'_>, manifest: &Manifest) {
    if !check_announced(exam, manifest, "settings") {
        return;
    }

    let mut setting_names = Vec::new();
    if check_announced(exam, manifest, "settings_schema") {
        setting_names = check_schema(exam).await.unwrap_or_default();
    }

    check_values(exam, &setting_names).await;
    check_history(exam).await;

    exam.cannot_confirm(
        "The dialect is right about saving settings (settings_values_key, settings_version_key), \
         and about whether the agent merges nested values (settings_patch).",
    );
}

/// Returns the names of the top-level settings that the schema declares.
async fn check_schema(exam: &mut Examination<'_>) -> Option<Vec<String>> {
    let reply = exam.fetch("schema", &Call::get("/settings/schema")).await?;
    let is_bare = SCHEMA_KEYWORDS
        .iter()
        .any(|keyword| reply.get(keyword).is_some());

    let schema = if is_bare {
        &reply
    } else {
        let fields = exam.check_fields("schema", slice::from_ref(&reply), shapes::WRAPPED_SCHEMA);
        reply.pointer(fields.pointer("settings_schema")?)?
    };

    if Schema::new(schema.clone()).caveat.is_some() {
        exam.note(
            "schema",
            "Part of the schema is remote or invalid, so only the agent checks that part.",
        );
    } else if is_bare {
        // A wrapped schema already has a finding, from the check of its wrapper.
        exam.ok("schema", "The schema is valid.");
    }

    let properties = json::entries(&schema["properties"]);
    Some(properties.map(|(name, _)| name.clone()).collect())
}

async fn check_values(exam: &mut Examination<'_>, setting_names: &[String]) {
    let Some(reply) = exam.fetch("settings", &Call::get("/settings")).await else {
        return;
    };

    if is_bare_values(&reply, setting_names, exam.dialect()) {
        exam.note(
            "settings",
            "The settings have no version, so the console can notice someone else's change only \
             by reading them again.",
        );
    } else {
        exam.check_fields("settings", &[reply], shapes::SETTINGS);
    }
}

/// Whether the reply is the settings themselves, without a wrapper that holds their version.
fn is_bare_values(reply: &Value, setting_names: &[String], dialect: &Dialect) -> bool {
    if dialect.settings.values.find(reply).is_some() {
        return false;
    }

    if setting_names.is_empty() {
        !looks_like_wrapper(reply)
    } else {
        setting_names.iter().any(|name| reply.get(name).is_some())
    }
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

async fn check_history(exam: &mut Examination<'_>) {
    let topic = "settings history";
    let call = Call::get("/settings/history");
    let route = ListRoute::new(topic, call, &exam.dialect().history.list).optional();

    if let Some(entries) = route.read_samples(exam).await {
        exam.check_fields(topic, &entries, shapes::SETTINGS_HISTORY_ENTRY);
    }
}
