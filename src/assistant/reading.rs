//! The tools that read an agent. None returns a secret setting, a token or an event that lacks the masking mark.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Scope,
    tool::{ANSWER_LIMIT, Definition, Output, Tool},
};
use crate::{
    error::{Error, Result},
    form::{Redactor, secrets},
    model::{agent::Feature, event::EventRecord},
    workflows::filter::FilterQuery,
};

const MOST_RECORDS: usize = 100;
const USUAL_RECORDS: usize = 30;
/// How far back a filter looks.
const EVENTS_SEARCHED: usize = 1000;

pub fn definitions(scope: &Scope) -> Vec<Definition> {
    [
        Definition::of::<AgentStatus>,
        Definition::of::<ListCases>,
        Definition::of::<GetCase>,
        Definition::of::<GetSettings>,
        Definition::of::<RecentEvents>,
    ]
    .map(|define| define(scope))
    .into()
}

fn count(asked: Option<usize>) -> usize {
    asked.unwrap_or(USUAL_RECORDS).min(MOST_RECORDS)
}

/// Read an agent's manifest, readiness and live status.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AgentStatus {
    agent: Option<String>,
}

impl Tool for AgentStatus {
    const NAME: &str = "agent_status";
    const LOOKS: (&str, &str) = ("🩺", "status");

    async fn run(self, scope: &Scope) -> Result<Output> {
        let agent = scope.agent(self.agent.as_deref())?;
        let info = agent.info().await?;
        let (readiness, status) = tokio::try_join!(agent.readiness(), agent.status())?;
        let state = json!({"manifest": info.json, "ready": readiness.ready, "status": status});
        Ok(Output::Data(secrets::masked_for_a_model(&state)))
    }
}

/// List an agent's attention cases, oldest first, with how many there are of each reason code.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListCases {
    agent: Option<String>,
    /// The open cases if left out.
    status: Option<String>,
    /// 30 if left out, and at most 100.
    limit: Option<usize>,
    /// How many cases to skip.
    offset: Option<usize>,
}

impl Tool for ListCases {
    const NAME: &str = "list_cases";
    const LOOKS: (&str, &str) = ("📋", "attention cases");

    async fn run(self, scope: &Scope) -> Result<Output> {
        let agent = scope.agent(self.agent.as_deref())?;
        let listing = agent.cases(self.status.as_deref()).await?;

        let mut reasons = IndexMap::<&str, usize>::new();
        for case in &listing.cases {
            *reasons.entry(&case.reason_code).or_default() += 1;
        }
        reasons.sort_by(|_, one, _, other| other.cmp(one));
        let cases = listing.cases.iter().skip(self.offset.unwrap_or(0)).take(count(self.limit)).map(|case| {
            json!({"id": case.id, "title": case.title, "reason_code": case.reason_code, "created_at": case.created.map(|at| at.to_string())})
        });
        let (cases, incomplete) = (
            Value::from_iter(cases),
            listing.incomplete.as_ref().map(|error| &error.message),
        );
        Ok(Output::Data(
            json!({"total": listing.cases.len(), "incomplete": incomplete, "by_reason_code": reasons, "cases": cases}),
        ))
    }
}

/// Read one attention case whole: its fields, candidates and allowed actions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetCase {
    agent: Option<String>,
    #[schemars(with = "String")]
    #[serde(alias = "case_id")]
    id: Value,
}

impl Tool for GetCase {
    const NAME: &str = "get_case";
    const LOOKS: (&str, &str) = ("🔎", "{id}");

    async fn run(self, scope: &Scope) -> Result<Output> {
        let agent = scope.agent(self.agent.as_deref())?;
        let case = agent.case(&crate::json::plain(&self.id)).await?;

        Ok(Output::Data(secrets::masked_for_a_model(&case.json())))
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
    const LOOKS: (&str, &str) = ("🔧", "settings");

    async fn run(self, scope: &Scope) -> Result<Output> {
        let loaded = scope.agent(self.agent.as_deref())?.settings(None).await?;
        // A schema may give a secret as a default or an example.
        let mut schema = loaded.schema.root().clone();
        Redactor::new(&loaded.schema).redact(&mut schema);
        if schema.to_string().len() > ANSWER_LIMIT / 2 {
            schema = "(left out for size; a proposal is still checked against it)".into();
        }
        let values = secrets::masked_for_a_model(&secrets::masked(&loaded.schema, &loaded.values));
        Ok(Output::Data(
            json!({"version": loaded.version, "values": values, "schema": schema}),
        ))
    }
}

/// Read an agent's latest events, newest first. Only those that the agent has marked as masked are given.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RecentEvents {
    agent: Option<String>,
    /// 30 if left out, and at most 100.
    limit: Option<usize>,
    /// Searches the last 1000 events: words, "a phrase", -word, severity:error, case_id:ID.
    filter: Option<String>,
}

impl Tool for RecentEvents {
    const NAME: &str = "recent_events";
    const LOOKS: (&str, &str) = ("📜", "recent events");

    async fn run(self, scope: &Scope) -> Result<Output> {
        let agent = scope.agent(self.agent.as_deref())?;
        let query = FilterQuery::parse(&self.filter.unwrap_or_default())
            .map_err(|fault| Error::usage(fault).context("filter"))?;
        if !agent.info().await?.offers(Feature::EventHistory) {
            return Err(Error::failed("this agent keeps no history of events"));
        }

        let limit = count(self.limit);
        let query = query.for_events(agent.dialect());
        let read = agent
            .latest_events(if query.is_empty() {
                limit
            } else {
                EVENTS_SEARCHED
            })
            .await?;

        let events = read
            .iter()
            .rev()
            .filter_map(EventRecord::event)
            .filter(|event| query.matches(&event.raw, &event.labels(agent.name())));
        let events = Value::from_iter(events.take(limit).map(|event| event.json()));
        let withheld = read
            .iter()
            .filter(|record| record.event().is_none())
            .count();
        Ok(Output::Data(
            json!({"searched": read.len(), "withheld": withheld, "events": events}),
        ))
    }
}
