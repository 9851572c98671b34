//! An agent's settings, their schema and their history.

use serde_json::{Value, json};

use super::{Agent, paging::Pager, set_dialect_entry};
use crate::{
    error::{Error, Result},
    net::{Body, Call},
};

pub const PATH: &str = "/settings";

impl Agent {
    /// The version, if the agent keeps one, and the values.
    pub async fn settings(&self) -> Result<(Option<Value>, Value)> {
        let (dialect, reply) = (self.dialect(), self.http.json(&Call::get(PATH)).await?);
        let version =
            dialect.settings_version.find(&reply).filter(|version| version.is_number() || version.is_string());
        match dialect.settings_values.find(&reply).filter(|values| values.is_object() || values.is_array()) {
            Some(values) => Ok((version.cloned(), values.clone())),
            None if reply.is_object() => Ok((None, reply)),
            None => Err(Error::failed(format!(
                "no settings were found in the reply, which is {}",
                crate::json::outline(&reply)
            ))
            .next(set_dialect_entry(self.name(), "settings_values"))),
        }
    }

    pub async fn settings_schema(&self) -> Result<Value> {
        let reply = self.http.json(&Call::get("/settings/schema")).await?;
        let is_schema_itself = ["properties", "type", "$ref"].iter().any(|keyword| reply.get(keyword).is_some());
        let inner = self.dialect().settings_schema.find(&reply).filter(|inner| inner.is_object() && !is_schema_itself);
        Ok(inner.unwrap_or(&reply).clone())
    }

    pub fn settings_history(&self) -> Pager {
        Pager::new(Call::get("/settings/history"), &self.dialect().history_list)
    }

    pub fn settings_body(&self, version: Option<&Value>, actor: &str, reason: &str, values: &Value) -> Body {
        let dialect = self.dialect();
        let mut body = json!({&dialect.actor_key: actor, &dialect.reason_key: reason});
        if let Some(version) = version {
            body[&dialect.settings_version_key] = version.clone();
        }
        body[&dialect.settings_values_key] = values.clone();
        Body::json(&body)
    }
}
