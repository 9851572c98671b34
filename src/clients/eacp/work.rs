//! Jobs, the ledger, commands with their operations, and the model binding.

use serde_json::{Value, json};

use super::{Agent, Manifest, set_dialect_entry};
use crate::{
    config::{Dialect, address},
    error::{Error, Result},
    json,
    model::{
        list::Export,
        view::{ModelBinding, OfferedAction},
    },
    net::Call,
};

pub const COMMANDS: &str = "/commands";
pub const BINDING: &str = "/llm-binding";

impl OfferedAction {
    /// A bare name, or an object that has one.
    pub(super) fn read(
        entry: &Value,
        name: Option<String>,
        title: Option<String>,
        schema: Option<&Value>,
    ) -> Option<Self> {
        let name = entry.as_str().map(str::to_owned).or(name)?;
        let takes_input = |schema: &&Value| {
            schema["properties"]
                .as_object()
                .is_some_and(|properties| !properties.is_empty())
                || ["$ref", "allOf", "anyOf", "oneOf"]
                    .iter()
                    .any(|keyword| schema.get(keyword).is_some())
                || schema["additionalProperties"].is_object()
        };
        Some(Self {
            title: title.unwrap_or(name.clone()),
            name,
            schema: schema.filter(takes_input).cloned(),
        })
    }
}

impl Manifest {
    pub fn command_entries(&self) -> &[Value] {
        self.json["capabilities"]["commands"]
            .as_array()
            .map_or(&[], Vec::as_slice)
    }

    pub fn commands(&self, dialect: &Dialect) -> Vec<OfferedAction> {
        let read = |entry| {
            OfferedAction::read(
                entry,
                dialect.commands.name.text(entry),
                dialect.commands.title.text(entry),
                dialect.commands.schema.find(entry),
            )
        };
        self.command_entries().iter().filter_map(read).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub status: String,
    pub stage: Stage,
    pub json: Value,
}

impl ModelBinding {
    pub fn body(&self, key: &str, dialect: &Dialect) -> Value {
        json!({&dialect.binding.url_key: self.url, &dialect.binding.secret_key: key, &dialect.binding.model_key: self.model})
    }
}

/// The request that downloads an export.
pub fn export_call(export: &Export) -> Result<Call> {
    let call = match export {
        Export::Ledger => Call::get("/ledger/export"),
        Export::View { id, filters } => {
            let path = address::path(&["ui", "views", id, "export"])?;
            Call {
                query: filters.clone(),
                ..Call::get(path)
            }
        }
    };

    Ok(Call {
        refuses_pages: true,
        ..call
    })
}

pub fn command_body(
    name: &str,
    parameters: &Value,
    actor: &str,
    reason: &str,
    dialect: &Dialect,
) -> Value {
    json!({&dialect.commands.key: name, &dialect.commands.parameters_key: parameters, &dialect.audit.actor_key: actor, &dialect.audit.reason_key: reason})
}

impl Agent {
    pub async fn operation(&self, id: &str) -> Result<Operation> {
        let (json, dialect) = (
            self.http
                .json(&Call::get(address::path(&["operations", id])?))
                .await?,
            self.dialect(),
        );
        let status = dialect.operations.status.text(&json).ok_or_else(|| {
            Error::failed(format!(
                "the operation has no readable state; it holds {}",
                json::outline(&json)
            ))
            .with_hint(set_dialect_entry(self.name(), "operation_status"))
        })?;
        let stage = match &status {
            status if dialect.operations.success_statuses.has(status) => Stage::Succeeded,
            status if dialect.operations.failure_statuses.has(status) => Stage::Failed,
            _ => Stage::Running,
        };
        Ok(Operation {
            status,
            stage,
            json: self.http.without_sent_secrets(json),
        })
    }

    /// As the agent sent it, so perhaps with its key. `None` if there is no binding.
    pub async fn binding(&self) -> Result<Option<Value>> {
        match self.http.fetch(&Call::get(BINDING)).await {
            Err(error) if error.status() == Some(404) => Ok(None),
            Err(error) => Err(error),
            Ok(body) if body.is_empty() => Ok(None),
            Ok(body) => serde_json::from_slice(&body)
                .map_err(|cause| crate::net::not_json(&Call::get(BINDING), &cause)),
        }
    }
}
