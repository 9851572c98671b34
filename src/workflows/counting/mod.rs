//! The counts of the Events tab: a histogram, top values and SQL.
//!
//! A count takes events from memory where the tab holds them, and otherwise reads them from the
//! agents without keeping them. It is done on other threads, so no key waits for it.

#[cfg(test)]
mod tests;

use std::{cell::OnceCell, mem, sync::Arc};

use jiff::Timestamp;

use super::{
    Services, blocking,
    filter::{FieldName, FilterQuery},
    query::Query,
    timeline::{
        Bucket, BucketSize, EventRange, EventTable, Histogram, History, MergedReader, RankedValues,
        SpanReader, SqlAnswer, TimeReader, TimeSpan, TopValues,
    },
};
use crate::{
    config::Dialect,
    error::Result,
    model::{
        event::{Event, EventRecord},
        event_subject::EventSubject,
        ids::{AgentId, ByAgent},
        period::Period,
    },
    net::Progress,
    text,
};

/// A count that is stopped ends after at most this many more events.
const EVENTS_PER_BATCH: usize = 5000;
const MOST_LISTED_VALUES: usize = 1000;

/// Which events to count.
#[derive(Clone, Debug, Default)]
pub struct EventSelection {
    pub query: FilterQuery,
    pub subject: Option<EventSubject>,
    /// With `None`, the loaded events count whatever their times are.
    pub period: Option<Period>,
    pub loaded: EventBatches,
    /// The agents whose events of the period are read from their histories.
    pub agents_to_read: Vec<AgentId>,
}

/// Events in the batches in which they are counted, so that they need not be copied again.
#[derive(Clone, Debug, Default)]
pub struct EventBatches(Vec<Vec<AgentEvent>>);

impl FromIterator<AgentEvent> for EventBatches {
    fn from_iter<I: IntoIterator<Item = AgentEvent>>(events: I) -> Self {
        let mut batches = Vec::new();
        let mut batch = Vec::with_capacity(EVENTS_PER_BATCH);

        for event in events {
            if batch.len() == EVENTS_PER_BATCH {
                let empty_batch = Vec::with_capacity(EVENTS_PER_BATCH);
                batches.push(mem::replace(&mut batch, empty_batch));
            }
            batch.push(event);
        }

        batches.push(batch);
        Self(batches)
    }
}

impl EventBatches {
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    fn take_second_half(&mut self) -> Self {
        Self(self.0.split_off(self.0.len() / 2))
    }
}

/// An event, and whose it is.
#[derive(Clone, Debug)]
pub struct AgentEvent {
    pub agent: AgentId,
    pub event: Event,
    /// The time to count the event at if it has none of its own.
    pub fallback_time: Timestamp,
}

/// The result of a count.
#[derive(Clone, Debug)]
pub struct Counted<T> {
    pub result: T,
    /// One sentence for each reason why events are missing from the result.
    pub caveats: Vec<String>,
}

/// Counts the events, and the errors among them, in buckets of time.
#[derive(Debug)]
pub struct CountOverTime {
    pub selection: EventSelection,
    pub size: BucketSize,
}

impl Query for CountOverTime {
    type Output = Counted<Vec<Bucket>>;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<Self::Output> {
        let new_counter = || Histogram::with_size(self.size);
        let (mut counted, other_half) =
            count_in_halves(self.selection, new_counter, services, progress).await?;
        counted.result.merge(other_half);

        Ok(Counted {
            result: counted.result.buckets(),
            caveats: counted.caveats,
        })
    }
}

/// Finds the most common values of a field.
#[derive(Debug)]
pub struct CountValues {
    pub selection: EventSelection,
    pub field: FieldName,
}

impl Query for CountValues {
    type Output = Counted<RankedValues>;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<Self::Output> {
        let new_counter = || TopValues::new(self.field.clone());
        let (counted, other_half) =
            count_in_halves(self.selection, new_counter, services, progress).await?;
        let Counted {
            result: mut values,
            mut caveats,
        } = counted;

        let result = blocking(move || {
            values.merge(other_half);
            Ok(values.ranked(MOST_LISTED_VALUES))
        })
        .await?;
        caveats.extend(result.warning());

        Ok(Counted { result, caveats })
    }
}

/// Answers a query in SQL.
#[derive(Debug)]
pub struct RunSql {
    pub selection: EventSelection,
    pub sql: String,
}

impl Query for RunSql {
    type Output = Counted<SqlAnswer>;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<Self::Output> {
        let sql = self.sql;
        let table = blocking(move || EventTable::new(&sql)).await?;
        let Counted {
            result,
            mut caveats,
        } = count(self.selection, table, services, progress).await?;

        progress(String::new());
        let result = result.answer().await?;
        if result.is_cut {
            let rows = text::count(result.rows.len(), "row");
            caveats.push(format!("Partial: these are the first {rows} of more"));
        }

        Ok(Counted { result, caveats })
    }
}

/// Something that counts events one at a time.
trait Counter: Send + 'static {
    fn count(&mut self, candidate: &Candidate) -> Result<()>;
}

impl Counter for Histogram {
    fn count(&mut self, candidate: &Candidate) -> Result<()> {
        self.add(Some(candidate.time()), candidate.event.severity);
        Ok(())
    }
}

impl Counter for TopValues {
    fn count(&mut self, Candidate { event, source, .. }: &Candidate) -> Result<()> {
        self.add(event, &source.name, &source.dialect);
        Ok(())
    }
}

impl Counter for EventTable {
    fn count(&mut self, Candidate { event, source, .. }: &Candidate) -> Result<()> {
        self.add(event, &source.name, &source.dialect)
    }
}

/// What is needed to read one agent's events.
struct Source {
    name: String,
    dialect: Arc<Dialect>,
    /// The filter, with this agent's names for the fields.
    query: FilterQuery,
    times: TimeReader,
}

/// An event that may be counted. Its time is costly to read, so that is done at most once.
struct Candidate<'a> {
    event: &'a Event,
    source: &'a Source,
    fallback_time: Timestamp,
    own_time: OnceCell<Option<Timestamp>>,
}

impl<'a> Candidate<'a> {
    fn new(event: &'a AgentEvent, source: &'a Source) -> Self {
        Self {
            event: &event.event,
            source,
            fallback_time: event.fallback_time,
            own_time: OnceCell::new(),
        }
    }

    fn time(&self) -> Timestamp {
        let read_time = || self.source.times.time_of(self.event);
        let own_time = self.own_time.get_or_init(read_time);

        own_time.unwrap_or(self.fallback_time)
    }
}

/// A counter, and the filter in front of it.
struct Tally<C> {
    counter: C,
    sources: ByAgent<Source>,
    subject: Option<EventSubject>,
}

impl<C: Counter> Tally<C> {
    fn new(counter: C, selection: &EventSelection, services: &Services) -> Self {
        let sources = services.agents.iter().map(|agent| {
            let dialect = agent.http().connection.dialect.current();

            Source {
                name: agent.name().to_owned(),
                query: selection.query.for_events(&dialect),
                times: TimeReader::new(&dialect),
                dialect,
            }
        });

        Self {
            counter,
            sources: sources.collect(),
            subject: selection.subject.clone(),
        }
    }

    /// Counts those of the events that pass the filter, and that lie in `period` if it is given.
    async fn add(mut self, events: Vec<AgentEvent>, period: Option<Period>) -> Result<Self> {
        blocking(move || {
            for event in &events {
                let source = &self.sources[event.agent];
                let candidate = Candidate::new(event, source);
                let is_in_period = period.is_none_or(|it| it.contains(candidate.time()));

                if is_in_period && self.passes_filter(&event.event, source) {
                    self.counter.count(&candidate)?;
                }
            }
            Ok(self)
        })
        .await
    }

    fn passes_filter(&self, event: &Event, source: &Source) -> bool {
        let is_about = |subject: &EventSubject| subject.is_named_by(event, &source.dialect);

        source
            .query
            .matches(&event.raw, &event.labels(&source.name))
            && self.subject.as_ref().is_none_or(is_about)
    }
}

/// Like [`count`], but half of the loaded events go to a second counter, on another core. The
/// caller merges the two.
async fn count_in_halves<C: Counter>(
    mut selection: EventSelection,
    new_counter: impl Fn() -> C,
    services: &Services,
    progress: Progress<'_>,
) -> Result<(Counted<C>, C)> {
    let other_half = EventSelection {
        query: selection.query.clone(),
        subject: selection.subject.clone(),
        period: selection.period,
        loaded: selection.loaded.take_second_half(),
        agents_to_read: Vec::new(),
    };

    let (counted, other_counted) = tokio::try_join!(
        count(selection, new_counter(), services, progress),
        count(other_half, new_counter(), services, &drop),
    )?;

    Ok((counted, other_counted.result))
}

/// Gives the counter every selected event. `progress` gets a bar while histories are read.
async fn count<C: Counter>(
    selection: EventSelection,
    counter: C,
    services: &Services,
    progress: Progress<'_>,
) -> Result<Counted<C>> {
    let mut tally = Tally::new(counter, &selection, services);

    for batch in selection.loaded.0 {
        tally = tally.add(batch, selection.period).await?;
    }

    match selection.period {
        Some(period) => {
            count_histories(&selection.agents_to_read, period, tally, services, progress).await
        }
        None => Ok(Counted {
            result: tally.counter,
            caveats: Vec::new(),
        }),
    }
}

async fn count_histories<C: Counter>(
    agents: &[AgentId],
    period: Period,
    mut tally: Tally<C>,
    services: &Services,
    progress: Progress<'_>,
) -> Result<Counted<C>> {
    let mut reader = reader_of(agents, period, services);
    let mut last_bar = String::new();

    while let Some(records) = reader.next().await {
        let mut batch = Vec::with_capacity(records.len());
        for merged in records {
            if let EventRecord::Event(event) = merged.timed.record {
                batch.push(AgentEvent {
                    agent: agents[merged.source],
                    event,
                    fallback_time: merged.timed.time.unwrap_or(period.since),
                });
            }
        }
        tally = tally.add(batch, None).await?;

        let bar = text::progress_bar(reader.fraction_read(period.until));
        if bar != last_bar {
            progress(bar.clone());
            last_bar = bar;
        }
    }

    Ok(Counted {
        caveats: caveats_of(&reader, agents, services),
        result: tally.counter,
    })
}

fn reader_of(agents: &[AgentId], period: Period, services: &Services) -> MergedReader {
    let range = EventRange {
        span: TimeSpan {
            since: Some(period.since),
            until: Some(period.until),
        },
        ..EventRange::default()
    };
    let reader_for =
        |agent: &AgentId| SpanReader::new(History::of(&services.agents[*agent]), range);

    MergedReader::new(agents.iter().map(reader_for))
}

fn caveats_of(reader: &MergedReader, agents: &[AgentId], services: &Services) -> Vec<String> {
    let mut caveats = Vec::new();

    for (source, agent) in reader.sources.iter().zip(agents) {
        let name = services.agents[*agent].name();

        if let Some(error) = &source.failure {
            let why = &error.message;
            caveats.push(format!(
                "Partial: not all events of {name} were read: {why}"
            ));
        }
        if source.reader.untimed_count > 0 {
            caveats.push(format!("Partial: some events of {name} have no time"));
        }
    }

    caveats
}
