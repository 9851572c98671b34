//! The tools that read an agent.
//!
//! None of them returns a secret setting, a token, or an event that the agent has not marked as
//! free of personal data. The doc comments on the input types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    case_list_tool::ListCases,
    event_tool::RecentEvents,
    scope::ToolScope,
    size_limit::MAX_ANSWER_BYTES,
    tool::{Tool, ToolDefinition, ToolOutput},
};
use crate::{
    error::{Error, Result},
    form::{Redactor, secrets},
    workflows::filter::FilterQuery,
};

/// How many cases of one agent a tool reads at the same time.
pub(super) const READS_AT_ONCE: usize = 8;
const DEFAULT_RECORDS: usize = 30;
const MAX_RECORDS: usize = 100;
/// A larger schema is left out, so that the answer has room for the settings themselves.
const MAX_SCHEMA_BYTES: usize = MAX_ANSWER_BYTES / 2;

/// Returns no tools if no agent is shared.
pub fn definitions(scope: &ToolScope) -> Vec<ToolDefinition> {
    if scope.agents.is_empty() {
        return Vec::new();
    }

    vec![
        ToolDefinition::of::<AgentStatus>(scope),
        ToolDefinition::of::<ListCases>(scope),
        ToolDefinition::of::<GetCase>(scope),
        ToolDefinition::of::<GetSettings>(scope),
        ToolDefinition::of::<RecentEvents>(scope),
    ]
}

/// How many records to return.
pub(super) fn record_limit(requested: Option<usize>) -> usize {
    requested.unwrap_or(DEFAULT_RECORDS).min(MAX_RECORDS)
}

/// Some models send an empty string for an argument that they mean to leave out.
pub(super) fn given(argument: Option<&str>) -> Option<&str> {
    argument.filter(|text| !text.is_empty())
}

/// With no argument, the filter matches everything.
pub(super) fn parse_filter(argument: Option<&str>) -> Result<FilterQuery> {
    FilterQuery::parse(argument.unwrap_or_default())
        .map_err(|problem| Error::usage(problem).context("filter"))
}

/// Read an agent's manifest, readiness and live status.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AgentStatus {
    agent: Option<String>,
}

impl Tool for AgentStatus {
    const NAME: &str = "agent_status";
    const ICON: &str = "🩺";
    const CAPTION: &str = "status";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        let info = agent.info().await?;
        let (readiness, status) = tokio::try_join!(agent.readiness(), agent.status())?;

        let data = json!({"manifest": info.json, "ready": readiness.ready, "status": status});
        Ok(ToolOutput::Data(secrets::masked_for_a_model(&data)))
    }
}

/// Read one attention case whole: its fields, candidates and allowed actions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetCase {
    agent: Option<String>,
    // The schema asks for a string, but a number is accepted too.
    #[schemars(with = "String")]
    #[serde(alias = "case_id")]
    id: Value,
}

impl Tool for GetCase {
    const NAME: &str = "get_case";
    const ICON: &str = "🔎";
    const CAPTION: &str = "{id}";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        let case = agent.case(&crate::json::plain_text(&self.id)).await?;

        Ok(ToolOutput::Data(secrets::masked_for_a_model(&case.json())))
    }
}

/// Read an agent's settings and their schema. Secrets are masked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetSettings {
    agent: Option<String>,
}

impl Tool for GetSettings {
    const NAME: &str = "get_settings";
    const ICON: &str = "🔧";
    const CAPTION: &str = "settings";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        let settings = agent.settings(None).await?;

        // A schema may give a secret as a default or as an example.
        let mut schema = settings.schema.root().clone();
        Redactor::new(&settings.schema).redact(&mut schema);
        if schema.to_string().len() > MAX_SCHEMA_BYTES {
            schema = "(left out for size; a proposal is still checked against it)".into();
        }

        // First mask what the schema marks as secret, and then whatever else looks like a secret.
        let values = secrets::masked(&settings.schema, &settings.values);
        let values = secrets::masked_for_a_model(&values);

        Ok(ToolOutput::Data(json!({
            "version": settings.version,
            "values": values,
            "schema": schema,
        })))
    }
}
