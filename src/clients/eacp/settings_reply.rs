//! Finds the values and the version in an agent's reply about its settings.

use serde_json::{Map, Value};

use super::version;
use crate::{
    config::Dialect,
    form::{self, Schema},
    json::{self, PairKeys, envelope},
};

/// What an agent may call its settings, besides the names in the dialect.
const NOUNS: [&str; 3] = ["config", "configuration", "attributes"];

/// The settings in one reply.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsReply {
    pub version: Option<Value>,
    pub values: Value,
    pub shape: SettingsShape,
}

/// How an agent writes its settings, so that a change can be written in the same way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettingsShape {
    /// The key of the values, in the agent's spelling. It is empty if they are the resource
    /// itself, with its version. `None` if the reply does not show how they would be written.
    pub key: Option<String>,
    /// Set if the values are a list of pairs, and not an object.
    pub pairs: Option<PairKeys>,
    /// The reply's `ETag`, if that is the settings' version.
    pub etag: Option<String>,
}

impl SettingsReply {
    /// Reads a reply that has its values where the dialect says, perhaps inside an envelope.
    pub(super) fn keyed(reply: &Value, dialect: &Dialect) -> Option<Self> {
        let names = &dialect.settings;
        let holder = names.values.holder(reply, &[]);
        let path = names.values.locate(holder)?;
        let found = path.get(holder)?;

        let mut settings = Self::of_values(found)?;
        settings.shape.key = path.last_step().map(ToString::to_string);
        settings.version = version::in_reply(&names.version, holder, reply);

        // In `{"settings": {"version": …, "values": …}}`, the outer key is only an envelope.
        if settings.version.is_none()
            && let Some(inner) = Self::keyed_inside(found, holder, dialect)
        {
            return Some(inner);
        }
        Some(settings)
    }

    fn keyed_inside(found: &Value, holder: &Value, dialect: &Dialect) -> Option<Self> {
        // The empty pointer leads to the holder itself.
        if std::ptr::eq(found, holder) {
            return None;
        }

        Self::keyed(found, dialect).filter(|inner| inner.version.is_some())
    }

    /// Reads a reply whose values have no key that the dialect knows. The schema tells a setting
    /// from an envelope, or from the version, of the same name.
    pub(super) fn flat(reply: &Value, schema: &Schema, dialect: &Dialect) -> Option<Self> {
        let has_setting = json::entries(reply).any(|(key, _)| declared(schema, key).is_some());
        let holder = if has_setting {
            reply
        } else {
            envelope::payload(reply, &NOUNS)
        };

        let mut settings = Self::of_values(holder)?;
        let fields = settings.values.as_object_mut()?;
        let pointers = &dialect.settings.version;

        settings.version = match pointers.locate(holder) {
            Some(path) => take_version(fields, &path, holder, schema),
            None => version::in_reply(pointers, reply, reply),
        };
        if settings.version.is_none() {
            return Some(settings);
        }
        if pointers.find(holder).is_some() {
            settings.shape.key = Some(String::new());
        }

        fields.retain(|key, _| declared(schema, key).is_some() || !form::is_bookkeeping(key));
        Some(settings.with_values_unwrapped(schema))
    }

    /// `values` is an object or a list. A list of pairs is read as an object.
    fn of_values(values: &Value) -> Option<Self> {
        let (values, pairs) = match json::as_fields(values) {
            Some(fields) => (fields.into(), PairKeys::of(values)),
            None if values.is_array() => (values.clone(), None),
            None => return None,
        };

        Some(Self {
            version: None,
            values,
            shape: SettingsShape {
                pairs,
                ..SettingsShape::default()
            },
        })
    }

    /// Of `{"version": …, "config": …}`, only a wrapper is left once the version is taken out.
    fn with_values_unwrapped(mut self, schema: &Schema) -> Self {
        let inner = envelope::payload(&self.values, &NOUNS);
        let wrapper = json::entries(&self.values).find(|(_, value)| std::ptr::eq(*value, inner));

        if let Some((key, _)) = wrapper
            && declared(schema, key).is_none()
            && inner.is_object()
        {
            self.shape.key = Some(key.clone());
            self.values = inner.clone();
        }
        self
    }

    /// Takes the version from the reply's `ETag`, if the body has none.
    pub(super) fn with_etag(mut self, etag: Option<String>) -> Self {
        if self.version.is_none()
            && let Some(version) = etag.as_deref().and_then(version::in_etag)
        {
            self.version = Some(version);
            self.shape.etag = etag;
            self.shape.key.get_or_insert_default();
        }

        self
    }
}

/// Removes the version from among the values, unless it is a setting that has the same name.
fn take_version(
    fields: &mut Map<String, Value>,
    path: &json::Path,
    holder: &Value,
    schema: &Schema,
) -> Option<Value> {
    let version = path
        .get(holder)
        .filter(|value| version::is_version(value))?;
    let key = path.steps().first()?.to_string();

    // A schema that was generated from a class lists the version too, as a plain integer.
    let is_setting = match declared(schema, &key) {
        Some(property) => !version.is_u64() || property.get("enum").is_some(),
        None => json::plain_text(version).contains('.'),
    };
    if is_setting {
        return None;
    }

    fields.shift_remove(&key);
    Some(version.clone())
}

/// The schema of a setting that the operator may change.
fn declared<'a>(schema: &'a Schema, key: &str) -> Option<&'a Value> {
    let property = schema.root()["properties"].get(key)?;

    (property["readOnly"] != true).then_some(property)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read_with_schema(reply: &Value, properties: &Value) -> SettingsReply {
        let dialect = Dialect::standard();
        let schema = Schema::new(json!({"properties": properties}));

        SettingsReply::keyed(reply, &dialect)
            .or_else(|| SettingsReply::flat(reply, &schema, &dialect))
            .unwrap()
    }

    fn read(reply: &Value) -> SettingsReply {
        read_with_schema(reply, &json!({}))
    }

    #[test]
    fn the_values_and_the_version_are_found_in_each_usual_layout() {
        let replies = [
            json!({"Version": 4, "Values": {"pause": 5}}),
            json!({"data": {"version": 4, "settings": {"pause": 5}}}),
            json!({"data": {"pause": 5}, "meta": {"version": 4}}),
            json!({"settings": {"version": 4, "values": {"pause": 5}}}),
            json!({"version": 4, "config": {"pause": 5}, "updated_by": "ann"}),
            json!({"version": 4, "pause": 5, "updatedAt": "2026-01-15T09:00:00Z"}),
            json!({"success": true, "result": {"revision": 4, "pause": 5}}),
            json!({"version": 4, "settings": [{"key": "pause", "value": 5}]}),
        ];

        for reply in replies {
            let settings = read(&reply);

            assert_eq!(settings.values, json!({"pause": 5}), "{reply}");
            assert_eq!(settings.version, Some(json!(4)), "{reply}");
        }
    }

    #[test]
    fn the_key_of_the_values_is_kept_in_the_agents_spelling() {
        let settings = read(&json!({"Version": 4, "Settings": {"pause": 5}}));

        assert_eq!(settings.shape.key.as_deref(), Some("Settings"));
    }

    #[test]
    fn a_setting_named_version_stays_a_setting() {
        let reply = json!({"version": 2, "host": "h"});

        let settings = read_with_schema(&reply, &json!({"version": {"enum": [2, 3]}}));

        assert_eq!(settings.version, None);
        assert_eq!(settings.values, reply);
    }

    #[test]
    fn a_setting_named_data_is_not_an_envelope() {
        let reply = json!({"data": {"folder": "/in"}});

        let settings = read_with_schema(&reply, &json!({"data": {"type": "object"}}));

        assert_eq!(settings.values, reply);
    }

    #[test]
    fn an_etag_is_the_version_only_if_it_counts() {
        let version_with = |etag: &str| {
            let settings = read(&json!({"pause": 5}));
            settings.with_etag(Some(etag.to_owned())).version
        };

        assert_eq!(version_with("W/\"7\""), Some(json!(7)));
        assert_eq!(version_with("W/\"b-Ai2R8hgEarLmHKwesT1qcY913ys\""), None);
    }
}
