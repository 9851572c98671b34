//! The tool that lists an agent's cases, with enough of each to decide on it.
//!
//! The doc comments on the input type are written for the model.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{
    agent_tools::{READS_AT_ONCE, given, parse_filter, record_limit},
    page::Page,
    scope::ToolScope,
    tool::{Tool, ToolOutput},
};
use crate::{
    clients::AgentBackend,
    error::Result,
    form::secrets,
    json,
    model::case::Case,
    workflows::filter::{FieldCheck, FilterQuery, Searched},
};

const MOST_REASON_CODES: usize = 40;
/// After this time, the cases that the list has only summarised are given as summaries.
const LONGEST_READING: Duration = Duration::from_secs(15);

/// List an agent's attention cases, oldest first, with their fields, candidates and allowed
/// actions, and how many there are of each reason code. If has_more is true, call again with
/// next_offset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListCases {
    agent: Option<String>,
    /// The open cases if left out.
    status: Option<String>,
    /// Words, "a phrase", -word, reason_code=CODE, currency:eur, amount>100, age>1d, A OR B.
    filter: Option<String>,
    /// 30 if left out, and at most 100.
    limit: Option<usize>,
    /// How many of the matching cases to skip.
    offset: Option<usize>,
}

impl Tool for ListCases {
    const NAME: &str = "list_cases";
    const ICON: &str = "📋";
    const CAPTION: &str = "attention cases";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let deadline = Instant::now() + LONGEST_READING;
        let agent = scope.agent(self.agent.as_deref())?;
        let filter = parse_filter(self.filter.as_deref())?;

        let listing = agent.cases(given(self.status.as_deref())).await?;
        let Matches { cases, warnings } = find_matches(&listing.cases, &filter, agent.name());

        let offset = self.offset.unwrap_or(0);
        let wanted = cases.iter().skip(offset).take(record_limit(self.limit));
        let mut page = Page::new(None, self.limit);
        for case in read_in_full(wanted.cloned().collect(), agent, deadline).await {
            page.offer_shortened(&overview(&case));
        }

        let next_offset = offset.saturating_add(page.count());
        let mut answer = page.into_json("cases");
        if next_offset < cases.len() {
            answer["has_more"] = true.into();
            answer["next_offset"] = next_offset.into();
        }

        answer["total"] = listing.cases.len().into();
        answer["matched"] = cases.len().into();
        answer["incomplete"] = json!(listing.incomplete.as_ref().map(|error| &error.message));
        add_reason_counts(&mut answer, &cases);
        if !warnings.is_empty() {
            answer["warnings"] = warnings.into();
        }

        Ok(ToolOutput::Data(answer))
    }
}

/// The cases that satisfy a filter, and why the filter may have missed others.
struct Matches {
    cases: Vec<Arc<Case>>,
    warnings: Vec<String>,
}

fn find_matches(listed: &[Arc<Case>], filter: &FilterQuery, agent_name: &str) -> Matches {
    let mut warnings = Vec::new();
    if filter.is_empty() {
        let cases = listed.to_vec();
        return Matches { cases, warnings };
    }

    let mut field_check = FieldCheck::new(filter);
    let mut cases = Vec::new();
    for case in listed {
        let masked = masked_for_filter(case);

        Searched::with_case(&masked, agent_name, |record| {
            field_check.observe(filter, record);
        });
        if filter.matches_case(&masked, agent_name) {
            cases.push(case.clone());
        }
    }

    warnings.extend(field_check.warnings("case"));
    if listed.iter().any(|case| case.detail.is_summary) {
        warnings.push("The agent lists summaries, and the filter saw only those.".to_owned());
    }

    Matches { cases, warnings }
}

/// A filter that could match a secret would let the model guess it letter by letter.
fn masked_for_filter(case: &Case) -> Case {
    Case {
        raw: secrets::masked_for_a_model(&searched_json(case)).to_string(),
        raw_with_named_fields: None,
        ..case.clone()
    }
}

fn searched_json(case: &Case) -> Value {
    json::parse_keeping_digits(case.searched_json()).unwrap_or_default()
}

/// Replaces each summary with its case, if that can be read in time.
async fn read_in_full(
    cases: Vec<Arc<Case>>,
    agent: &dyn AgentBackend,
    deadline: Instant,
) -> Vec<Arc<Case>> {
    let mut reads = Vec::new();
    for case in cases {
        reads.push(async move {
            if case.detail.is_summary
                && let Ok(Ok(full)) = timeout_at(deadline, agent.case(&case.id)).await
            {
                return Arc::new(full);
            }
            case
        });
    }

    stream::iter(reads).buffered(READS_AT_ONCE).collect().await
}

/// What the model needs in order to propose an action for the case, with secrets masked.
fn overview(case: &Case) -> Value {
    let actions: Vec<&str> = case
        .actions
        .iter()
        .map(|action| action.kind.verb())
        .collect();
    let mut overview = json!({
        "id": case.id,
        "title": case.title,
        "reason_code": case.reason_code,
        "created_at": case.created.map(|time| time.to_string()),
        "actions": actions,
    });

    if case.detail.is_summary {
        overview["is_summary"] = true.into();
    }
    if let Some(shape) = &case.fields_shape {
        overview["fields"] = match searched_json(case).get(&shape.key) {
            Some(fields) => fields.clone(),
            None => case.correctable_fields(),
        };
    }
    if !case.candidates().is_empty() {
        let candidates = case.candidates().iter().map(|candidate| {
            json!({
                "kind": candidate.kind,
                "id": candidate.id,
                "label": candidate.label,
                "score": candidate.score,
            })
        });
        overview["candidates"] = candidates.collect();
    }
    if !case.tool_requests.is_empty() {
        let calls = case.tool_requests.iter();
        let calls = calls.map(|call| json!({"name": call.name, "arguments": call.arguments}));
        overview["tool_calls"] = calls.collect();
    }

    secrets::masked_for_a_model(&overview)
}

/// The most common reason comes first.
fn add_reason_counts(answer: &mut Value, cases: &[Arc<Case>]) {
    let mut counts = IndexMap::<&str, usize>::new();
    for case in cases {
        *counts.entry(&case.reason_code).or_default() += 1;
    }
    counts.sort_by(|_, left_count, _, right_count| right_count.cmp(left_count));

    if counts.len() > MOST_REASON_CODES {
        answer["reason_codes_left_out"] = (counts.len() - MOST_REASON_CODES).into();
        counts.truncate(MOST_REASON_CODES);
    }
    answer["by_reason_code"] = json!(counts);
}
