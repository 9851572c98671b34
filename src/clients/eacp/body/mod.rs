//! Lays out the body of a write, where the specification does not state it.
//!
//! An entry in the config decides. Without one, the body mirrors what the agent sent when it was
//! read. One body is built for a write, and no other is ever tried.

mod advice;
mod kind;
mod mirror;
mod missing_key;
#[cfg(test)]
mod tests;
mod unknown_key;

use serde_json::{Map, Value};

pub(super) use self::{
    advice::with_advice,
    mirror::{corrections_as_sent, key_as_read},
};
pub use self::{kind::WriteKind, mirror::KeyCase};
use crate::{
    config::Dialect,
    error::{Error, Result},
    json,
    model::write::{ExtraFields, StoredWrite},
};

/// The keys that the specification fixes for the version, the actor and the reason.
pub(super) const VERSION_KEY: &str = "expected_version";
pub(super) const ACTOR_KEY: &str = "actor";
pub(super) const REASON_KEY: &str = "reason";

/// The body of one write, while it is put together.
pub struct BodyBuilder<'a> {
    kind: WriteKind,
    pub dialect: &'a Dialect,
    fields: Map<String, Value>,
    /// The operator's values, if they go beside the console's own fields.
    flat_input: Map<String, Value>,
}

impl<'a> BodyBuilder<'a> {
    pub fn new(kind: WriteKind, dialect: &'a Dialect) -> Self {
        Self {
            kind,
            dialect,
            fields: Map::new(),
            flat_input: Map::new(),
        }
    }

    /// Sets one of the console's own fields.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.insert(key.to_owned(), value.into());
    }

    /// Says who makes the write and why, under the dialect's keys. An empty key is left out.
    pub fn set_audit(&mut self, actor: &str, reason: &str) {
        let names = &self.dialect.audit;

        for (key, text) in [(&names.actor_key, actor), (&names.reason_key, reason)] {
            if !key.is_empty() {
                self.set(key, text);
            }
        }
    }

    /// Puts the operator's values under `key`, or at the top of the body if `key` is empty.
    pub fn set_input(&mut self, key: &str, input: Value) -> Result<()> {
        if !key.is_empty() {
            self.set(key, input);
        } else if let Value::Object(values) = input {
            self.flat_input = values;
        } else {
            let error = Error::usage("a list cannot be sent in a flat body");
            return Err(error.with_hint(self.advice_to_nest_input()));
        }

        Ok(())
    }

    /// Adds the operator's extra fields and the dialect's constants. Neither replaces what the
    /// write itself says, and an extra field takes the place of a constant.
    pub fn finish(mut self, extra_fields: &ExtraFields) -> Result<Value> {
        self.add_flat_input()?;

        for (key, value) in extra_fields {
            self.add_extra_field(key, value)?;
        }

        for (key, value) in self.kind.constants(self.dialect) {
            if !self.is_taken(key) {
                self.set(key, value.clone());
            }
        }

        Ok(self.fields.into())
    }

    /// A key such as `parameters.job_id` adds to the object that the body has under `parameters`.
    fn add_extra_field(&mut self, key: &str, value: &Value) -> Result<()> {
        let taken = || {
            Error::usage(format!(
                "{key} cannot be an extra field, because the write sets it"
            ))
        };

        if let Some((outer, inner)) = key.split_once('.')
            && let Some(Value::Object(input)) = self.fields.get_mut(outer)
        {
            if input.contains_key(inner) {
                return Err(taken());
            }
            input.insert(inner.to_owned(), value.clone());
            return Ok(());
        }

        if self.is_taken(key) {
            return Err(taken());
        }
        self.set(key, value.clone());
        Ok(())
    }

    fn add_flat_input(&mut self) -> Result<()> {
        let flat_input = std::mem::take(&mut self.flat_input);

        for (key, value) in &flat_input {
            let is_overridden = |(own_key, own_value): (&String, &Value)| {
                json::same_name(own_key, key) && own_value != value
            };
            if self.fields.iter().any(is_overridden) {
                let message = format!(
                    "{key} cannot be sent in a flat body, which has another {key} of its own"
                );
                return Err(Error::usage(message).with_hint(self.advice_to_nest_input()));
            }
        }

        self.fields.extend(flat_input);
        Ok(())
    }

    /// Many agents read names in any case, so another spelling of a key is taken too.
    fn is_taken(&self, key: &str) -> bool {
        let own_keys = self.fields.keys().map(String::as_str);

        own_keys
            .chain(self.kind.audit_keys(self.dialect))
            .any(|own_key| json::same_name(own_key, key))
    }

    fn advice_to_nest_input(&self) -> String {
        let entry = self.kind.input_entry().unwrap_or_default();

        format!("If the agent takes the values under a key, name it in the dialect's {entry}")
    }
}

/// What a stored write asks for: its JSON body without the version, the actor, the reason, the
/// target's name and the dialect's constants. Values under `input_key` are moved to the top.
pub(super) fn requested_change(
    write: &StoredWrite,
    input_key: &str,
    target_name: Option<&str>,
    dialect: &Dialect,
) -> Value {
    let Some(kind) = WriteKind::of(write) else {
        return Value::Null;
    };
    let Value::Object(mut fields) = write.json_body() else {
        return Value::Null;
    };

    let audit_keys = kind.audit_keys(dialect);
    let constants = kind.constants(dialect);
    fields.retain(|key, value| {
        let is_audit = audit_keys.contains(&key.as_str());
        let is_constant = constants.get(key) == Some(value);
        let is_target = target_name.is_some_and(|name| is_only(value, name));

        !is_audit && !is_constant && !is_target
    });

    if let Some(Value::Object(input)) = fields.get(input_key).cloned() {
        fields.remove(input_key);
        fields.extend(input);
    }

    fields.into()
}

/// Whether a value is this name, or a list of only this name.
fn is_only(value: &Value, name: &str) -> bool {
    match value.as_array().map(Vec::as_slice) {
        Some([only]) => json::plain_text(only) == name,
        _ => json::plain_text(value) == name,
    }
}
