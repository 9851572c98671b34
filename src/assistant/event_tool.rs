//! The tool that reads and counts an agent's events.
//!
//! It sees only the events that the agent has marked as free of personal data. The doc comments on
//! the input type are written for the model.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    agent_tools::{given, parse_filter, record_limit},
    scope::ToolScope,
    tool::{Tool, ToolOutput},
};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::{agent::Feature, event::Event},
    workflows::{
        filter::{FieldCheck, FieldName, FilterQuery, Searched},
        timeline::{
            Bucket, EventRange, Histogram, History, SpanReader, TimeSpan, TimedRecord, TopValues,
            history_caveat,
        },
    },
};

/// How many of the latest events a filter or a count covers, if no span is given.
const EVENTS_SEARCHED: usize = 1000;
/// The operator waits for the answer, so a long span is cut short.
const LONGEST_READING: Duration = Duration::from_secs(25);
const HISTOGRAM_BUCKETS: u16 = 40;

/// Read an agent's events, newest first, or count them. Covers only events that the agent has
/// marked as free of personal data. Without since, it covers the last 1000 events.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecentEvents {
    agent: Option<String>,
    /// How many events or values to return: 30 if left out, and at most 100.
    limit: Option<usize>,
    /// Words, "a phrase", -word, severity:error, case_id=ID, duration_ms>2000, A OR B.
    filter: Option<String>,
    /// The start of the span: an age such as 40m, or RFC 3339.
    since: Option<String>,
    /// The end of the span, in the same form.
    until: Option<String>,
    /// Return the most common values of this field, such as type, instead of events.
    count_by: Option<String>,
    /// Return counts of events and errors over time, instead of events.
    histogram: Option<bool>,
}

/// What has been found among the events read so far.
struct Findings<'a> {
    agent: &'a dyn AgentBackend,
    filter: FilterQuery,
    field_check: FieldCheck,
    limit: usize,
    /// The last `limit` events that match.
    latest: VecDeque<Event>,
    values: Option<TopValues>,
    histogram: Option<Histogram>,
    searched: u64,
    withheld: u64,
    matched: u64,
    /// The time of the last record that was read.
    read_until: Option<Timestamp>,
}

impl Tool for RecentEvents {
    const NAME: &str = "recent_events";
    const ICON: &str = "📜";
    const CAPTION: &str = "recent events";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.shared_agent(self.agent.as_deref())?;
        let mut findings = self.empty_findings(&**agent)?;
        let range = self.range(&findings)?;

        if !agent.info().await?.offers(Feature::EventHistory) {
            return Err(Error::failed("this agent keeps no history of events"));
        }

        let warnings = read_range(agent, range, &mut findings).await?;
        Ok(ToolOutput::Data(findings.into_json(warnings)))
    }
}

impl RecentEvents {
    fn empty_findings<'a>(&self, agent: &'a dyn AgentBackend) -> Result<Findings<'a>> {
        let filter = parse_filter(self.filter.as_deref())?;
        let field = given(self.count_by.as_deref()).map(FieldName::parse);
        let field = field
            .transpose()
            .map_err(|problem| Error::usage(problem).context("count_by"))?;
        let wants_histogram = self.histogram == Some(true);

        Ok(Findings {
            agent,
            field_check: FieldCheck::new(&filter),
            filter: filter.for_events(agent.dialect()),
            limit: record_limit(self.limit),
            latest: VecDeque::new(),
            values: field.map(TopValues::new),
            histogram: wants_histogram.then(|| Histogram::fitting(HISTOGRAM_BUCKETS)),
            searched: 0,
            withheld: 0,
            matched: 0,
            read_until: None,
        })
    }

    fn range(&self, findings: &Findings) -> Result<EventRange> {
        let since = given(self.since.as_deref());
        let until = given(self.until.as_deref());
        let span = TimeSpan::parse(since, until, Timestamp::now(), &TimeZone::system())?;

        let last = if span.since.is_some() {
            None
        } else if findings.filter.is_empty() && !findings.is_counting() {
            Some(findings.limit)
        } else {
            Some(EVENTS_SEARCHED)
        };

        Ok(EventRange {
            span,
            after: None,
            last,
        })
    }
}

/// Returns a sentence for each way in which the findings cover less than the range.
async fn read_range(
    agent: &Arc<dyn AgentBackend>,
    range: EventRange,
    findings: &mut Findings<'_>,
) -> Result<Vec<String>> {
    let mut reader = SpanReader::new(History::of(agent), range);
    let reading = async {
        while let Some(records) = reader.next().await? {
            for record in records {
                findings.add(record);
            }
        }
        Ok(())
    };
    let too_long = || Error::failed("reading took too long").with_hint("Ask for a shorter span");
    let result: Result<()> = timeout(LONGEST_READING, reading)
        .await
        .unwrap_or_else(|_| Err(too_long()));

    let mut warnings = Vec::new();
    if let Err(error) = result {
        let Some(read_until) = findings.read_until else {
            return Err(error);
        };
        warnings.push(format!("Partial: read only up to {read_until}: {error}."));
    }
    if let Some(caveat) = history_caveat(&agent.http().connection) {
        warnings.push(format!("Partial: {caveat}."));
    }
    if let Some(begins) = reader.history_begins {
        warnings.push(format!("The history begins at {begins}."));
    }
    if reader.untimed_count > 0 {
        let count = reader.untimed_count;
        warnings.push(format!("Left out for having no time: {count}."));
    }

    Ok(warnings)
}

impl Findings<'_> {
    fn is_counting(&self) -> bool {
        self.values.is_some() || self.histogram.is_some()
    }

    fn add(&mut self, timed: TimedRecord) {
        self.searched += 1;
        self.read_until = timed.time;

        let Some(event) = timed.record.event() else {
            self.withheld += 1;
            return;
        };
        let labels = event.labels(self.agent.name());
        self.field_check
            .observe(&self.filter, Searched::new(&event.raw, &labels));
        if !self.filter.matches(&event.raw, &labels) {
            return;
        }

        self.matched += 1;
        if let Some(values) = &mut self.values {
            values.add(event, self.agent.name(), self.agent.dialect());
        }
        if let Some(histogram) = &mut self.histogram {
            histogram.add(timed.time, event.severity);
        }
        self.latest.push_front(event.clone());
        self.latest.truncate(self.limit);
    }

    fn into_json(self, mut warnings: Vec<String>) -> Value {
        let mut json = json!({
            "searched": self.searched,
            "withheld": self.withheld,
            "matched": self.matched,
        });

        if !self.is_counting() {
            json["events"] = self.latest.iter().map(Event::json).collect();
        }
        if let Some(histogram) = self.histogram {
            json["bucket"] = histogram.size().to_string().into();
            json["histogram"] = histogram.buckets().iter().map(Bucket::json).collect();
        }
        if let Some(values) = self.values {
            let ranked = values.ranked(self.limit);
            warnings.extend(ranked.warning());
            json["distinct_values"] = ranked.distinct_count.into();
            json["counts"] = json!(ranked.values);
        }

        warnings.extend(self.field_check.warnings("event"));
        if !warnings.is_empty() {
            json["warnings"] = warnings.into();
        }
        json
    }
}
