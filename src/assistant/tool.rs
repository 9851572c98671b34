//! How a tool is defined.
//!
//! A tool is the type of its input. Its description, its JSON Schema and its parser all come from
//! that one type, so they cannot drift apart.

use futures_util::{FutureExt, future::BoxFuture};
use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::scope::ToolScope;
use crate::{
    cards::{Card, CardBody},
    clients::chat::{INPUT_DEPTH_LIMIT, ToolSpec},
    error::{Error, Result},
    text,
};

const MAX_INPUT_BYTES: usize = 256 * 1024;

/// The input of a tool, which knows how to run the tool.
///
/// The model reads the doc comments of the implementing type and of its fields, as the descriptions
/// of the tool and of its parameters.
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    /// Whether a successful call ends the turn.
    const ENDS_TURN: bool = false;
    /// The emoji with which Eva's other front ends show a call. Only the module's tools need one.
    const ICON: &str = "";
    /// The few words that go with the icon. `{field}` stands for that field of the input.
    const CAPTION: &str = "";

    fn run(self, scope: &ToolScope) -> impl Future<Output = Result<ToolOutput>> + Send;
}

/// What a successful tool call produces.
pub enum ToolOutput {
    /// Data for the model.
    Data(Value),
    /// A card for the operator.
    Card(Card),
}

impl ToolOutput {
    pub fn card(body: CardBody) -> Self {
        Self::Card(Card::new(body))
    }
}

/// A [`Tool`] with its type erased, so that different tools fit in one list.
pub struct ToolDefinition {
    pub spec: ToolSpec,
    pub icon: &'static str,
    pub caption: &'static str,
    parse_and_run: for<'a> fn(&'a Value, &'a ToolScope) -> BoxFuture<'a, Result<ToolOutput>>,
}

impl ToolDefinition {
    pub fn of<T: Tool>(scope: &ToolScope) -> Self {
        let mut schema = input_schema::<T>();
        let description = match schema.remove("description") {
            Some(Value::String(doc_comment)) => doc_comment.replace('\n', " "),
            _ => String::new(),
        };

        // Even a tool with no parameters has a list of properties.
        let mut schema = schema.to_value();
        if schema.get("properties").is_none() {
            schema["properties"] = json!({});
        }
        describe_agent_parameter(&mut schema, &scope.agent_names());

        Self {
            spec: ToolSpec {
                name: T::NAME,
                description,
                schema,
                ends_turn: T::ENDS_TURN,
            },
            icon: T::ICON,
            caption: T::CAPTION,
            parse_and_run: parse_and_run::<T>,
        }
    }

    pub async fn run(&self, input: &Value, scope: &ToolScope) -> Result<ToolOutput> {
        (self.parse_and_run)(input, scope).await
    }
}

/// The schema of `T`, with its subschemas written in line and without the Rust type's name.
fn input_schema<T: Tool>() -> Schema {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;

    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");

    schema
}

/// If the tool has an `agent` parameter, lists the agents as its choices, and makes it required
/// when there are several. The input type cannot say this, because it depends on the config.
fn describe_agent_parameter(schema: &mut Value, agent_names: &[&str]) {
    let Some(parameter) = schema["properties"].get_mut("agent") else {
        return;
    };
    *parameter = json!({"type": "string", "enum": agent_names});

    if agent_names.len() > 1 {
        let mut required = schema["required"].as_array().cloned().unwrap_or_default();
        required.push("agent".into());
        schema["required"] = required.into();
    }
}

fn parse_and_run<'a, T: Tool>(
    input: &'a Value,
    scope: &'a ToolScope,
) -> BoxFuture<'a, Result<ToolOutput>> {
    async { parse_input::<T>(input)?.run(scope).await }.boxed()
}

fn parse_input<T: Tool>(input: &Value) -> Result<T> {
    if crate::json::depth(input) > INPUT_DEPTH_LIMIT {
        let message = format!("the input is nested over {INPUT_DEPTH_LIMIT} deep");
        return Err(Error::usage(message));
    }
    if input.to_string().len() > MAX_INPUT_BYTES {
        let limit = text::size(MAX_INPUT_BYTES as u64);
        let message = format!("the input is over the limit of {limit}");
        return Err(Error::usage(message));
    }

    let input = match input {
        Value::Null => json!({}),
        other => other.clone(),
    };

    serde_path_to_error::deserialize(input).map_err(|error| {
        Error::usage(format!(
            "the input does not fit the schema of {}: {error}",
            T::NAME
        ))
    })
}
