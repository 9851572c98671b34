//! Chooses the keys of a body from what the agent sent when it was read.
//!
//! Nothing is mirrored for a value whose reading or writing is set in the config. Such a value is
//! sent under the configured key, or else under the default one.

use serde_json::{Map, Value, json};

use crate::{
    clients::eacp::Agent,
    config::Dialect,
    error::Result,
    json::{self, PairKeys, Step},
    model::case::FieldsShape,
    net::Call,
};

/// How an agent joins the words of its keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyCase {
    Snake,
    /// Pascal case counts as this, because the frameworks that write it read either.
    Camel,
}

impl KeyCase {
    /// The case of most keys in a document. `None` if no key has several words.
    pub fn of(document: &Value) -> Option<Self> {
        let mut snake_count = 0;
        let mut camel_count = 0;

        for (path, _) in json::leaves(document) {
            for step in &path.0 {
                match step {
                    Step::Key(key) if key.trim_matches('_').contains('_') => snake_count += 1,
                    Step::Key(key) if is_camel_case(key) => camel_count += 1,
                    _ => {}
                }
            }
        }

        if camel_count > snake_count {
            Some(Self::Camel)
        } else {
            (snake_count > 0).then_some(Self::Snake)
        }
    }

    /// The key to send for a dialect entry whose value is `key`. Only a default is respelled.
    pub fn spell(self, entry: &str, key: &str, dialect: &Dialect) -> String {
        if self == Self::Snake || dialect.is_configured(entry) {
            key.to_owned()
        } else {
            json::camel_case(key)
        }
    }
}

fn is_camel_case(key: &str) -> bool {
    !key.contains([' ', '-']) && json::snake_case(key).trim_matches('_').contains('_')
}

impl Agent {
    /// The case in which the agent writes a resource. If the resource does not show that, the
    /// agent's status may. The manifest cannot, because the specification fixes its keys.
    pub async fn key_case(&self, resource: &Value) -> KeyCase {
        if let Some(case) = KeyCase::of(resource) {
            return case;
        }

        let status = self.http.json(&Call::get("/status")).await;
        KeyCase::of(&status.unwrap_or_default()).unwrap_or(KeyCase::Snake)
    }

    /// The key under which changed settings are sent. It is empty for a flat body.
    pub async fn settings_key(&self) -> Result<String> {
        let dialect = self.dialect();
        let names = &dialect.settings;
        if dialect.is_configured("settings_values_key") || dialect.is_configured("settings_values")
        {
            return Ok(names.values_key.clone());
        }

        let shape = self.settings_shape().await?;
        Ok(shape.key.unwrap_or_else(|| names.values_key.clone()))
    }
}

/// The key under which corrections are sent, and the corrections as an object or as pairs.
pub fn corrections_as_sent(
    corrections: &Map<String, Value>,
    as_read: Option<&FieldsShape>,
    dialect: &Dialect,
) -> (String, Value) {
    let is_configured =
        dialect.is_configured("correction_fields_key") || dialect.is_configured("case_fields");
    let key = match as_read {
        Some(shape) if !is_configured => shape.key.clone(),
        _ => dialect.cases.correction_fields_key.clone(),
    };

    let pair_keys = if dialect.is_configured("correction_pair_keys") || key.is_empty() {
        dialect.bodies.correction_pair.clone()
    } else {
        as_read.and_then(|shape| shape.pairs.clone())
    };
    let Some(PairKeys { name, value }) = pair_keys else {
        return (key, corrections.clone().into());
    };

    let pairs = corrections
        .iter()
        .map(|(field, corrected)| json!({ &name: field, &value: corrected }))
        .collect();
    (key, pairs)
}

/// The key under which `resource` has the value of `read_entry`. `None` if it has no such value, or
/// if the config sets either entry.
pub fn key_as_read(
    resource: &Value,
    read_entry: &str,
    write_entry: &str,
    dialect: &Dialect,
) -> Option<String> {
    if dialect.is_configured(read_entry) || dialect.is_configured(write_entry) {
        return None;
    }

    let path = dialect.pointers(read_entry)?.locate(resource)?;
    path.last_step().map(ToString::to_string)
}
