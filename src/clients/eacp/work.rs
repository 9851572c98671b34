//! EACP's commands and their operations, its exports, and the model binding.

use serde_json::Value;

use super::{
    Agent, Manifest,
    body::{BodyBuilder, KeyCase, key_as_read},
    dialect_hint,
};
use crate::{
    config::{Dialect, address, dialect::Pointers},
    error::{Error, Result},
    json,
    model::{
        list::Export,
        view::{ModelBinding, OfferedAction},
    },
    net::{Call, not_json},
};

pub const COMMANDS_PATH: &str = "/commands";
pub const BINDING_PATH: &str = "/llm-binding";

const OPERATION_NOUNS: [&str; 1] = ["operation"];
const BINDING_NOUNS: [&str; 2] = ["binding", "llm_binding"];

/// The flags with which an agent says whether it has a model binding.
const BOUND_FLAGS: [&str; 5] = ["configured", "is_configured", "bound", "is_bound", "exists"];

impl OfferedAction {
    /// Builds an action from what the agent has declared. The title defaults to the name, and a
    /// schema that asks for nothing is dropped.
    pub(super) fn declared(name: String, title: Option<String>, schema: Option<&Value>) -> Self {
        Self {
            title: title.unwrap_or_else(|| name.clone()),
            name,
            schema: schema.filter(|schema| asks_for_input(schema)).cloned(),
        }
    }
}

fn asks_for_input(schema: &Value) -> bool {
    let has_properties = schema["properties"]
        .as_object()
        .is_some_and(|properties| !properties.is_empty());
    let uses_other_schemas = ["$ref", "allOf", "anyOf", "oneOf"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some());
    let takes_any_key = schema["additionalProperties"].is_object();

    has_properties || uses_other_schemas || takes_any_key
}

/// The name of a declared command, action, column or filter. Its entry is either just that name,
/// or an object that holds the name at one of `pointers`.
pub(super) fn entry_name(entry: &Value, pointers: &Pointers) -> Option<String> {
    match entry {
        Value::String(name) => Some(name.clone()),
        _ => pointers.text(entry),
    }
}

impl Manifest {
    /// The commands as the agent announced them.
    pub fn command_entries(&self) -> &[Value] {
        self.capability("commands")
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    /// The announced commands, except for any that has no name.
    pub fn commands(&self, dialect: &Dialect) -> Vec<OfferedAction> {
        self.command_entries()
            .iter()
            .filter_map(|entry| read_command(entry, dialect))
            .collect()
    }
}

fn read_command(entry: &Value, dialect: &Dialect) -> Option<OfferedAction> {
    let name = entry_name(entry, &dialect.commands.name)?;
    let title = dialect.commands.title.text(entry);
    let schema = dialect.commands.schema.find(entry);

    Some(OfferedAction::declared(name, title, schema))
}

/// What an operation's status means, whichever word the agent uses for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperationStage {
    Running,
    Succeeded,
    Failed,
}

/// An agent's reply about the work that a command has started.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// The agent's own word.
    pub status: String,
    pub stage: OperationStage,
    pub json: Value,
}

impl ModelBinding {
    /// Fills in the body of the request that sets this binding. `as_read` is the agent's present
    /// binding, or null.
    pub fn fill_body(&self, body: &mut BodyBuilder, secret: &str, as_read: &Value, case: KeyCase) {
        let dialect = body.dialect;
        let names = &dialect.binding;

        let url_key = key_as_read(as_read, "binding_url", "binding_url_key", dialect)
            .unwrap_or_else(|| case.spell("binding_url_key", &names.url_key, dialect));
        let secret_key = case.spell("binding_secret_key", &names.secret_key, dialect);
        let model_key = key_as_read(as_read, "binding_model", "binding_model_key", dialect)
            .unwrap_or_else(|| names.model_key.clone());

        body.set(&url_key, self.url.as_str());
        body.set(&secret_key, secret);
        body.set(&model_key, self.model.as_str());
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
        refuses_html: true,
        ..call
    })
}

/// Fills in the body of the request that starts a command.
pub fn fill_command_body(body: &mut BodyBuilder, name: &str, parameters: &Value) -> Result<()> {
    let names = &body.dialect.commands;

    body.set(&names.key, name);
    body.set_input(&names.parameters_key, parameters.clone())
}

impl Agent {
    pub(super) async fn read_job(&self, id: &str) -> Result<Value> {
        let call = Call::get(address::path(&["jobs", id])?);
        let reply = self.http.json_keeping_digits(&call).await?;

        Ok(self.dialect().jobs.id.holder(&reply, &["job"]).clone())
    }

    /// The id of the operation in the reply to a command.
    pub fn operation_id(&self, reply: &Value) -> Option<String> {
        let pointers = &self.dialect().operations.id;

        pointers.text(pointers.holder(reply, &OPERATION_NOUNS))
    }

    pub async fn operation(&self, id: &str) -> Result<Operation> {
        let path = address::path(&["operations", id])?;
        let reply = self.http.json_keeping_digits(&Call::get(path)).await?;

        let names = &self.dialect().operations;
        // An operation's `result` may have an id and a status too, so the id must be this one.
        let is_operation = |part: &Value| {
            names.id.text(part).as_deref() == Some(id) && names.status.find(part).is_some()
        };
        let mut operation = json::envelope::resource(&reply, &OPERATION_NOUNS, &is_operation);
        if names.status.find(operation).is_none() {
            operation = names.status.holder(&reply, &OPERATION_NOUNS);
        }

        let Some(status) = names.status.text(operation) else {
            let fields = json::describe_without_data(&reply);
            let message = format!("the operation has no readable state; it holds {fields}");
            let hint = dialect_hint(self.name(), "operation_status");
            return Err(Error::failed(message).with_hint(hint));
        };

        let stage = if names.success_statuses.has(&status) {
            OperationStage::Succeeded
        } else if names.failure_statuses.has(&status) {
            OperationStage::Failed
        } else {
            OperationStage::Running
        };

        Ok(Operation {
            status,
            stage,
            json: self.http.without_sent_secrets(operation.clone()),
        })
    }

    /// The model binding, or `None` if there is none. Nothing is masked, so it may hold the API
    /// key.
    pub async fn binding(&self) -> Result<Option<Value>> {
        let call = Call::get(BINDING_PATH);

        match self.http.fetch(&call).await {
            Ok(body) if body.is_empty() => Ok(None),
            Ok(body) => match json::parse(&body) {
                Ok(reply) => Ok(binding_in(&reply, self.dialect()).cloned()),
                Err(cause) => Err(not_json(&call, &cause)),
            },
            Err(error) if error.status() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The binding in a successful reply, or `None` if the reply says that there is none.
fn binding_in<'a>(reply: &'a Value, dialect: &Dialect) -> Option<&'a Value> {
    let names = &dialect.binding;
    let names_a_model = |part: &Value| {
        let values = [names.url.text(part), names.model.text(part)];
        values.iter().flatten().any(|text| !text.is_empty())
    };

    let binding = json::envelope::resource(reply, &BINDING_NOUNS, &names_a_model);
    let is_flagged_absent = BOUND_FLAGS
        .iter()
        .any(|flag| json::field(binding, flag) == Some(&Value::Bool(false)));
    let has_blank_model = names
        .model
        .iter()
        .any(|pointer| json::lookup(binding, pointer).is_some_and(json::is_zero_value));

    // A binding whose names the dialect does not know is still a binding.
    let is_absent = is_flagged_absent || has_blank_model || json::is_zero_value(binding);
    (names_a_model(binding) || !is_absent).then_some(binding)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_successful_reply_may_say_that_there_is_no_binding() {
        let replies = [
            json!({}),
            json!({"data": null, "meta": {"request_id": "r"}}),
            json!({"binding": null}),
            json!({"isConfigured": false, "provider": "eva"}),
            json!({"base_url": "", "model": "", "updated_by": "ann"}),
        ];

        for reply in replies {
            assert_eq!(binding_in(&reply, &Dialect::standard()), None, "{reply}");
        }
    }

    #[test]
    fn a_binding_with_unknown_names_is_not_taken_for_none() {
        let reply = json!({"data": {"llm": "small"}});

        let binding = binding_in(&reply, &Dialect::standard());

        assert_eq!(binding, Some(&json!({"llm": "small"})));
    }
}
