//! Leaves out the documented keys that a write would have with no entry.

use serde_json::Value;

use crate::{
    clients::eacp::{Agent, body::KeyCase},
    workflows::doctor::examination::Examination,
};

/// The entries whose default is respelled for an agent that writes in camel case.
const RESPELLED_ENTRIES: [&str; 4] = [
    "settings_version_key",
    "action_record_key",
    "action_version_key",
    "binding_secret_key",
];

/// A documented key that is the default needs an entry only if mirroring would choose another.
pub async fn withdraw_mirrored_keys(exam: &mut Examination<'_>, agent: &Agent, status: &Value) {
    let dialect = exam.dialect();
    let suggested = exam.advice.entries();
    let is_default = |entry: &str| {
        let value = suggested.get(entry);
        value.is_some() && value == dialect.value(entry) && !dialect.is_configured(entry)
    };

    if KeyCase::of(status) == Some(KeyCase::Snake) {
        for entry in RESPELLED_ENTRIES {
            if is_default(entry) {
                exam.advice.withdraw(entry);
            }
        }
    }

    if is_default("settings_values_key")
        && let Ok(key) = agent.settings_key().await
        && key == dialect.settings.values_key
    {
        exam.advice.withdraw("settings_values_key");
    }

    if is_default("binding_url_key")
        && let Ok(Some(binding)) = agent.binding().await
        && let Some(key) = suggested
            .get("binding_url_key")
            .and_then(toml::Value::as_str)
        && binding.get(key).is_some()
    {
        exam.advice.withdraw("binding_url_key");
    }
}
