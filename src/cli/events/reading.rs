//! Reads the chosen range from every agent, and says what could not be read.

use std::{sync::Arc, time::Duration};

use jiff::{Timestamp, tz::TimeZone};
use tokio::time::Instant;

use super::selection::Selection;
use crate::{
    cli::{download::show_progress, output},
    clients::{AgentBackend, eacp::dialect_hint},
    error::Error,
    model::event::FeedStart,
    text, time,
    workflows::timeline::{
        EventRange, History, MergedReader, MergedRecord, SpanReader, history_caveat,
    },
};

const PROGRESS_PAUSE: Duration = Duration::from_millis(200);

/// The reading of one range. Its agents are those of the [`Selection`], in the same order.
pub struct Reading {
    pub range: EventRange,
    pub zone: TimeZone,
    agents: Vec<Arc<dyn AgentBackend>>,
    reader: MergedReader,
    record_count: usize,
    progress_shown_at: Instant,
}

impl Reading {
    pub fn new(selection: &Selection, range: EventRange, zone: TimeZone) -> Self {
        let sources = selection.sources.iter();
        let agents: Vec<_> = sources.map(|source| source.agent.clone()).collect();
        let reader_of = |agent| SpanReader::new(History::of(agent), range);

        Self {
            reader: MergedReader::new(agents.iter().map(reader_of)),
            agents,
            range,
            zone,
            record_count: 0,
            progress_shown_at: Instant::now(),
        }
    }

    pub async fn next(&mut self) -> Option<Vec<MergedRecord>> {
        let records = self.reader.next().await?;

        self.record_count += records.len();
        Some(records)
    }

    /// Whether an agent failed before anything at all had been read.
    pub fn has_only_failed(&self) -> bool {
        let mut sources = self.reader.sources.iter();

        self.record_count == 0 && sources.any(|source| source.failure.is_some())
    }

    pub fn show_progress(&mut self) {
        if self.progress_shown_at.elapsed() < PROGRESS_PAUSE {
            return;
        }
        self.progress_shown_at = Instant::now();

        let percent = self.reader.fraction_read(Timestamp::now()) * 100.0;
        let events = text::count(self.record_count, "event");
        show_progress(format!("Reading: {percent:.0}%, {events}"));
    }

    /// Tells the operator where the span holds less than they may expect.
    pub fn note_limits(&self) {
        for (agent, source) in self.agents.iter().zip(&self.reader.sources) {
            let name = agent.name();

            if let Some(caveat) = history_caveat(&agent.http().connection) {
                output::note(format!("warning: {caveat}."));
            }
            if let Some(begins) = source.reader.history_begins {
                let begins = time::date_and_clock(begins, &self.zone);
                output::note(format!("The history of {name} begins at {begins}."));
            }
            if source.reader.untimed_count > 0 {
                let events = text::count(source.reader.untimed_count, "event");
                let advice = dialect_hint(name, "event_time");
                output::note(format!(
                    "warning: {events} of {name} left out: no readable time. {advice}."
                ));
            }
        }
    }

    /// One error for each agent whose range was not read to its end.
    pub fn take_failures(&mut self) -> Vec<Error> {
        let mut failures = Vec::new();

        for (agent, source) in self.agents.iter().zip(&mut self.reader.sources) {
            if let Some(failure) = source.failure.take() {
                let subject = format!("the events of {} are incomplete", agent.name());
                failures.push(failure.context(subject));
            }
        }
        failures
    }

    /// Where each agent's feed continues. `fallback` is for an agent that could not be read at all.
    pub fn feed_starts(&self, fallback: &FeedStart) -> Vec<FeedStart> {
        let sources = self.reader.sources.iter();

        sources
            .map(|source| match source.reader.position {
                Some(position) => FeedStart::After(position),
                None => fallback.clone(),
            })
            .collect()
    }
}
