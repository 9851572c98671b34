//! The tools that read an agent's jobs, ledger and views. Only a chat has them.
//!
//! The doc comments on the input types are written for the model.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{
    agent_tools::{given, parse_filter},
    page::Page,
    scope::ToolScope,
    tool::{Tool, ToolDefinition, ToolOutput},
};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    form::secrets,
    json,
    model::{
        agent::Feature,
        list::{ListKind, Pager},
        view::View,
    },
    workflows::{
        filter::{FieldCheck, Searched},
        records, work,
    },
};

/// The operator waits for the answer, so the search of a long list is cut short.
const LONGEST_READING: Duration = Duration::from_secs(18);

/// Returns no tools if no agent is shared.
pub fn definitions(scope: &ToolScope) -> Vec<ToolDefinition> {
    if scope.agents.is_empty() {
        return Vec::new();
    }

    vec![
        ToolDefinition::of::<ListJobs>(scope),
        ToolDefinition::of::<GetJob>(scope),
        ToolDefinition::of::<ListLedger>(scope),
        ToolDefinition::of::<ListViews>(scope),
        ToolDefinition::of::<ListViewRecords>(scope),
        ToolDefinition::of::<GetViewRecord>(scope),
    ]
}

/// Reads a list until the page is full, and says in which ways the reading fell short.
async fn read_list(
    agent: &dyn AgentBackend,
    list: ListKind,
    filter: Option<&str>,
    mut page: Page,
) -> Result<ToolOutput> {
    let filter = parse_filter(filter)?;
    let deadline = Instant::now() + LONGEST_READING;
    let mut field_check = FieldCheck::new(&filter);
    let mut pager = Pager::new(list);
    let mut searched_count = 0_usize;

    while pager.has_more() && !page.has_more() {
        let reading = timeout_at(deadline, records::next_records(agent, &mut pager));
        let timed_out = |_| Err(Error::failed("reading took too long"));
        let result = reading.await.unwrap_or_else(timed_out);

        let records = match result {
            Ok(records) => records,
            Err(error) if searched_count == 0 => return Err(error),
            Err(error) => {
                pager.give_up(error);
                break;
            }
        };

        for record in records {
            // The filter sees only what the model may see.
            let masked = secrets::masked_for_a_model(&record.json);
            let text = masked.to_string();

            searched_count += 1;
            field_check.observe(&filter, Searched::new(&text, &[]));
            if filter.matches(&text, &[]) {
                page.offer_shortened(&masked);
            }
        }
    }

    let mut answer = page.into_json("records");
    answer["searched"] = searched_count.into();
    if let Some(error) = pager.why_incomplete {
        answer["incomplete"] = error.message.into();
    }

    let warnings = field_check.warnings("record");
    if !warnings.is_empty() {
        answer["warnings"] = warnings.into();
    }

    Ok(ToolOutput::Data(answer))
}

/// List an agent's jobs, or the threads of a LangGraph server, in the agent's order. If has_more is
/// true, call again with next_offset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListJobs {
    agent: Option<String>,
    /// Such as failed. All jobs if left out.
    status: Option<String>,
    /// As in list_cases.
    filter: Option<String>,
    /// 30 if left out, and at most 100.
    limit: Option<usize>,
    offset: Option<usize>,
}

impl Tool for ListJobs {
    const NAME: &str = "list_jobs";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        agent.info().await?.require(Feature::Jobs)?;

        let status = given(self.status.as_deref()).map(str::to_owned);
        let page = Page::new(self.offset, self.limit);

        read_list(
            agent,
            ListKind::Jobs { status },
            self.filter.as_deref(),
            page,
        )
        .await
    }
}

/// Read one job whole.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetJob {
    agent: Option<String>,
    #[schemars(with = "String")]
    #[serde(alias = "job_id")]
    id: Value,
}

impl Tool for GetJob {
    const NAME: &str = "get_job";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        agent.info().await?.require(Feature::Jobs)?;

        let job = agent.job(&json::plain_text(&self.id)).await?;
        let job = records::masked(&agent.http().without_sent_secrets(job));

        Ok(ToolOutput::Data(secrets::masked_for_a_model(&job)))
    }
}

/// List an agent's ledger, which records who did what and why, in the agent's order. If has_more is
/// true, call again with next_offset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListLedger {
    agent: Option<String>,
    /// As in list_cases.
    filter: Option<String>,
    /// 30 if left out, and at most 100.
    limit: Option<usize>,
    offset: Option<usize>,
}

impl Tool for ListLedger {
    const NAME: &str = "list_ledger";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        agent.info().await?.require(Feature::Ledger)?;

        let page = Page::new(self.offset, self.limit);
        let result = read_list(agent, ListKind::Ledger, self.filter.as_deref(), page).await;

        result.map_err(records::explain_ledger_error)
    }
}

/// List the views that an agent declares. A view is a table of the agent's own records.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListViews {
    agent: Option<String>,
}

impl Tool for ListViews {
    const NAME: &str = "list_views";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?.eacp(Feature::Views)?;
        let views = agent.views(&agent.manifest().await?).await?;

        let views: Value = views.iter().map(view_overview).collect();
        Ok(ToolOutput::Data(json!({"views": views})))
    }
}

fn view_overview(view: &View) -> Value {
    let columns: Vec<&String> = view.columns.iter().map(|column| &column.key).collect();

    let mut filters = Vec::new();
    for filter in &view.filters {
        let options: Vec<&String> = filter.options.iter().map(|option| &option.value).collect();
        filters.push(json!({"key": filter.key, "options": options}));
    }

    json!({
        "id": view.id,
        "title": view.title,
        "columns": columns,
        "view_filters": filters,
        "defect": view.defect,
    })
}

/// Fails if the agent declares no such view, or if the view is malformed.
async fn find_view(agent: &dyn AgentBackend, id: &str) -> Result<View> {
    let agent = agent.eacp(Feature::Views)?;
    let views = agent.views(&agent.manifest().await?).await?;

    match views.iter().find(|view| view.id == id) {
        Some(view) => view.usable().cloned(),
        None => Err(Error::usage("view: give an id that list_views gives")),
    }
}

/// List the records of a view. If has_more is true, call again with next_offset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListViewRecords {
    agent: Option<String>,
    /// The view's id.
    view: String,
    /// A value for some of the view's own filters, by their keys.
    #[serde(default)]
    #[schemars(with = "Option<std::collections::BTreeMap<String, String>>")]
    view_filters: Option<IndexMap<String, Value>>,
    /// As in list_cases.
    filter: Option<String>,
    /// 30 if left out, and at most 100.
    limit: Option<usize>,
    offset: Option<usize>,
}

impl Tool for ListViewRecords {
    const NAME: &str = "list_view_records";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        let view = find_view(agent, &self.view).await?;

        let mut filters = Vec::new();
        for (key, value) in self.view_filters.unwrap_or_default() {
            let value = json::plain_text(&value);
            check_view_filter(&view, &key, &value)?;
            filters.push((key, value));
        }

        let id = view.id;
        let list = ListKind::View { id, filters };
        let page = Page::new(self.offset, self.limit);

        read_list(agent, list, self.filter.as_deref(), page).await
    }
}

/// An agent ignores a filter that it does not know, so the whole list could pass for a part.
fn check_view_filter(view: &View, key: &str, value: &str) -> Result<()> {
    let Some(filter) = view.filters.iter().find(|filter| filter.key == key) else {
        return Err(Error::usage(format!("view_filters: the view has no {key}")));
    };

    let is_option = filter.options.iter().any(|option| option.value == value);
    if !is_option && !filter.options.is_empty() {
        let message = format!("view_filters: {value} is not an option of {key}");
        return Err(Error::usage(message));
    }

    Ok(())
}

/// Read one record of a view whole.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GetViewRecord {
    agent: Option<String>,
    /// The view's id.
    view: String,
    #[schemars(with = "String")]
    id: Value,
}

impl Tool for GetViewRecord {
    const NAME: &str = "get_view_record";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        let view = find_view(agent, &self.view).await?;

        let id = json::plain_text(&self.id);
        let record = work::read_record(agent.eacp(Feature::Views)?, &view.id, &id).await?;

        Ok(ToolOutput::Data(secrets::masked_for_a_model(&record.json)))
    }
}
