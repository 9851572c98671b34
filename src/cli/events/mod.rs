//! The `events` command, which prints, follows or counts the events of one or more agents.

mod counting;
mod following;
mod printer;
mod reading;
mod selection;

use std::sync::Arc;

use clap::{ArgGroup, Args};
use futures_util::future::join_all;
use jiff::{Timestamp, tz::TimeZone};

use self::{
    counting::Counter, following::Follower, printer::EventPrinter, reading::Reading,
    selection::Selection,
};
use super::{
    all_agents,
    output::{self, Output},
    report_failures,
};
use crate::{
    clients::AgentBackend,
    error::{Error, ErrorKind, Result},
    model::{agent::Feature, event::FeedStart},
    workflows::{
        Services,
        filter::{FieldName, FilterQuery},
        timeline::{BucketSize, EventRange, EventTable, Histogram, TimeSpan, TopValues},
    },
};

const DEFAULT_LAST: usize = 100;
/// The most rows of a histogram whose bucket size is automatic.
const AUTOMATIC_BUCKETS: u16 = 60;

/// The options of the `events` command.
#[derive(Args)]
#[command(group(
    ArgGroup::new("counter")
        .args(["count_by", "histogram", "sql"])
        .conflicts_with_all(["follow", "count"])
))]
pub struct EventsCommand {
    /// Keep running, and print new events as they arrive
    #[arg(short, long)]
    follow: bool,
    /// Start at this time: an age (40m), a time of day (09:04), a date, or RFC 3339
    #[arg(long, value_name = "TIME", conflicts_with = "last")]
    since: Option<String>,
    /// End just before this time
    #[arg(long, value_name = "TIME", conflicts_with = "follow")]
    until: Option<String>,
    /// Start after the event with this number
    #[arg(long, value_name = "N", conflicts_with = "last")]
    after: Option<u64>,
    /// Start with each agent's last N events, counted before the filter is applied [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    last: Option<u32>,
    /// Stop after N events have been printed
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Take only the events that match: words, "a phrase", /regex/, field:word, field=value,
    /// field>10, age<1h, A OR B, -term
    #[arg(
        long,
        value_name = "QUERY",
        allow_hyphen_values = true,
        value_parser = FilterQuery::parse
    )]
    filter: Option<FilterQuery>,
    /// Count the events by the values of this field, largest count first
    #[arg(long, value_name = "FIELD", value_parser = FieldName::parse)]
    count_by: Option<FieldName>,
    /// Count the events and errors in each bucket of time, such as 1m [default: a size that fits]
    #[arg(long, value_name = "BUCKET", value_parser = BucketSize::parse)]
    histogram: Option<Option<BucketSize>>,
    /// Run one SELECT on the table events(agent, sequence, time, severity, type, message, case_id,
    /// job_id, json)
    #[arg(long, value_name = "QUERY")]
    sql: Option<String>,
}

impl EventsCommand {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let zone = if services.config.events.utc {
            TimeZone::UTC
        } else {
            TimeZone::system()
        };
        let range = self.range(services, &zone)?;
        let counter = self.counter()?;

        let mut failures = Vec::new();
        let agents = self.usable_agents(services, &mut failures).await?;
        if agents.is_empty() {
            return report_failures(failures);
        }

        let filter = self.filter.clone().unwrap_or_default();
        let mut selection = Selection::new(services, agents, &filter);
        let mut reading = Reading::new(&selection, range, zone.clone());

        let result = match counter {
            Some(counter) => {
                self.note_default_range(range);
                counter.run(&mut reading, &mut selection, output).await
            }
            None => {
                let mut printer = EventPrinter::new(&mut selection, output, zone, self.count);
                self.print(&mut printer, &mut reading, services).await
            }
        };

        selection.point_out_unknown_fields();
        selection.note_dropped_events();
        failures.extend(reading.take_failures());
        failures.extend(result.err());
        report_failures(failures)
    }

    async fn print(
        &self,
        printer: &mut EventPrinter<'_>,
        reading: &mut Reading,
        services: &Services,
    ) -> Result<()> {
        let span = reading.range.span;
        let start = match self.after {
            Some(after) => FeedStart::After(after),
            None => FeedStart::Last {
                count: reading.range.last.unwrap_or(DEFAULT_LAST),
                left_off: None,
            },
        };

        // One agent's events are in order as they come, so their times need not be read.
        if services.agents.len() == 1 && span.is_unbounded() {
            if self.follow {
                return Follower::as_they_come(printer, services, start).await;
            }
            return match start {
                FeedStart::After(after) => printer.print_history_after(after).await,
                FeedStart::Last { count, .. } => printer.print_latest(count).await,
            };
        }

        printer.print_all(reading).await?;
        if !self.follow {
            return Ok(());
        }

        for failure in reading.take_failures() {
            output::note(format!("warning: {}.", failure.message));
        }
        Follower::by_time(printer, services, reading.feed_starts(&start), span).await
    }

    fn range(&self, services: &Services, zone: &TimeZone) -> Result<EventRange> {
        if services.agents.len() > 1 && self.after > Some(0) {
            let error = Error::usage("there are several agents, and each has its own numbers");
            return Err(error.with_hint("Choose one with --agent, or use --since"));
        }

        let now = Timestamp::now();
        let span = TimeSpan::parse(self.since.as_deref(), self.until.as_deref(), now, zone)?;
        let last = match self.last {
            Some(last) => Some(last as usize),
            None if self.after.is_none() && span.is_unbounded() => Some(DEFAULT_LAST),
            None => None,
        };

        Ok(EventRange {
            span,
            after: self.after,
            last,
        })
    }

    fn counter(&self) -> Result<Option<Counter>> {
        if let Some(field) = &self.count_by {
            return Ok(Some(Counter::Values(TopValues::new(field.clone()))));
        }
        if let Some(query) = &self.sql {
            return Ok(Some(Counter::Sql(EventTable::new(query)?)));
        }

        Ok(self.histogram.map(|size| match size {
            Some(size) => Counter::Histogram(Histogram::with_size(size)),
            None => Counter::Histogram(Histogram::fitting(AUTOMATIC_BUCKETS)),
        }))
    }

    /// Says so if a count covers only the default number of events, and not the whole history.
    fn note_default_range(&self, range: EventRange) {
        if self.last.is_none() && range.last.is_some() {
            output::note(format!(
                "Only the last {DEFAULT_LAST} events of an agent are counted. \
                 For more, add --since or --last."
            ));
        }
    }

    /// The agents that can give what the options ask for. Adds a failure for each of the others.
    async fn usable_agents(
        &self,
        services: &Services,
        failures: &mut Vec<Error>,
    ) -> Result<Vec<Arc<dyn AgentBackend>>> {
        let agents = all_agents(services).await?;
        let checks = join_all(agents.iter().map(|agent| self.check_agent(&**agent))).await;

        let mut usable = Vec::new();
        for (agent, check) in agents.iter().zip(checks) {
            match check {
                Ok(()) => usable.push(agent.clone()),
                Err(error) if agents.len() == 1 => return Err(error),
                // An agent that is down now may come back while the others are followed.
                Err(error) if self.follow && is_temporary(&error) => usable.push(agent.clone()),
                Err(error) if self.follow => output::print_error(&error.context(agent.name())),
                Err(error) => failures.push(error.context(agent.name())),
            }
        }

        if usable.is_empty() && failures.is_empty() {
            return Err(Error::failed("no agent can be followed"));
        }
        Ok(usable)
    }

    /// Fails if the agent cannot give what the options ask for, and warns of an option that has no
    /// effect.
    async fn check_agent(&self, agent: &dyn AgentBackend) -> Result<()> {
        let info = agent.info().await?;
        if info.offers(Feature::EventHistory) {
            return Ok(());
        }

        let error = Error::failed(format!("{} keeps no history of events", agent.name()));
        if !info.offers(Feature::EventStream) {
            return Err(error.with_hint("It offers no stream either"));
        }
        if self.since.is_some() {
            return Err(error.with_hint("Use --follow without --since to read its live stream"));
        }
        if !self.follow {
            return Err(error.with_hint("Add --follow to read its live stream"));
        }

        if self.last.is_some() {
            output::note(
                "This agent keeps no history, so --last has no effect: \
                 all that its stream sends is printed.",
            );
        }
        Ok(())
    }
}

fn is_temporary(error: &Error) -> bool {
    let is_unreachable = matches!(error.kind, ErrorKind::NotConnected | ErrorKind::Interrupted);

    is_unreachable || matches!(error.status(), Some(429 | 500..))
}
