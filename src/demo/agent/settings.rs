//! A sample agent's settings: reading them with secrets masked, changing them, and their history.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{
    DemoAgent,
    validation::{Audit, check_write},
};
use crate::demo::{refusal::Refusal, values::format_time};

/// What clients receive instead of a secret.
pub const SECRET_MASK: &str = "********";

impl DemoAgent {
    /// The settings and their version, as clients receive them.
    pub(super) fn masked_settings(&self) -> Value {
        json!({
            "version": self.settings_version,
            "values": mask_secrets(&self.settings, &self.sample.secrets),
        })
    }

    /// Applies the merge patch in the body's `values`, and returns the new settings.
    pub fn change_settings(&mut self, body: &Value) -> Result<Value, Refusal> {
        let audit = check_write(body, &self.settings_version.into())?;
        let patch = &body["values"];

        let mut changed = self.settings.clone();
        crate::json::merge(&mut changed, patch);

        let errors = schema_errors(&self.sample.schema, &changed);
        if !errors.is_empty() {
            return Err(Refusal::invalid("Invalid settings").with_field_errors(errors));
        }

        let now = Timestamp::now();
        self.settings = changed;
        self.record_settings_version(audit, patch, now);

        let event = json!({
            "type": "settings.changed",
            "message": format!("Settings changed by {}", audit.actor),
        });
        self.emit(&event, now);

        Ok(self.masked_settings())
    }

    /// Gives the current settings the next version, and adds it to the ledger and the history.
    pub(super) fn record_settings_version(&mut self, audit: Audit, patch: &Value, at: Timestamp) {
        self.settings_version += 1;
        self.work.add_ledger_entry("change", "settings", audit, at);

        let entry = json!({
            "version": self.settings_version,
            "changed_at": format_time(at),
            "actor": audit.actor,
            "reason": audit.reason,
            "changes": mask_secrets(patch, &self.sample.secrets),
            "values": mask_secrets(&self.settings, &self.sample.secrets),
        });
        self.settings_history.insert(0, entry);
    }
}

/// Lists where `settings` break the schema. The errors quote no values, which could be secrets.
fn schema_errors(schema: &Value, settings: &Value) -> Vec<Value> {
    let options = jsonschema::options().should_validate_formats(true);
    let Ok(validator) = options.build(schema) else {
        return Vec::new();
    };

    let mut errors = Vec::new();
    for error in validator.iter_errors(settings) {
        errors.push(json!({
            "pointer": error.instance_path().as_str(),
            "detail": error.masked().to_string(),
        }));
    }
    errors
}

/// A copy of `value` in which every field that has one of `secret_keys` is masked, at any depth.
fn mask_secrets(value: &Value, secret_keys: &[String]) -> Value {
    match value {
        Value::Object(fields) => {
            let mut masked_fields = Map::new();
            for (key, field) in fields {
                let masked = if secret_keys.contains(key) {
                    SECRET_MASK.into()
                } else {
                    mask_secrets(field, secret_keys)
                };
                masked_fields.insert(key.clone(), masked);
            }
            Value::Object(masked_fields)
        }
        Value::Array(items) => items
            .iter()
            .map(|item| mask_secrets(item, secret_keys))
            .collect(),
        scalar => scalar.clone(),
    }
}
