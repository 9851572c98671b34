//! Follows the live events of one or more agents.

use std::{collections::VecDeque, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use tokio::{
    sync::{Notify, mpsc},
    time::interval,
};

use super::printer::EventPrinter;
use crate::{
    cli::output,
    error::{Error, Result},
    model::event::{EventRecord, FeedStart, FeedUpdate, HELD_BACK_WARNING, StreamState},
    time,
    workflows::{
        Services,
        timeline::{TimeReader, TimeSpan, TimedRecord, merge_by_time},
    },
};

/// How many updates of a feed may wait to be printed before the feed pauses.
const MOST_WAITING_UPDATES: usize = 4;
/// How often the command checks that its output is still being read.
const OUTPUT_CHECK_PAUSE: Duration = Duration::from_secs(1);
/// The events of several agents are collected for this long, or up to this many, and then printed
/// in the order of their times.
const MERGE_PAUSE: Duration = Duration::from_millis(250);
const MOST_COLLECTED: usize = 2000;

/// What the feed of the agent at some position reports.
enum FeedReport {
    Update(usize, FeedUpdate),
    Stopped(usize, Error),
}

/// Prints what the agents' feeds report.
pub struct Follower<'a, 'p> {
    printer: &'a mut EventPrinter<'p>,
    /// `None` if events are printed as they come.
    collected: Option<Collected>,
}

/// The events that wait to be merged. Each list has one item for each agent.
struct Collected {
    span: TimeSpan,
    times: Vec<TimeReader>,
    queues: Vec<VecDeque<TimedRecord>>,
}

impl<'a, 'p> Follower<'a, 'p> {
    /// Follows the only agent.
    pub async fn as_they_come(
        printer: &'a mut EventPrinter<'p>,
        services: &Services,
        start: FeedStart,
    ) -> Result<()> {
        let follower = Self {
            printer,
            collected: None,
        };

        follower.follow(services, vec![start]).await
    }

    /// Follows each agent from its own start, and prints the events that are in the span.
    pub async fn by_time(
        printer: &'a mut EventPrinter<'p>,
        services: &Services,
        starts: Vec<FeedStart>,
        span: TimeSpan,
    ) -> Result<()> {
        let agents = printer.selection.sources.iter().map(|source| &source.agent);
        let collected = Collected {
            span,
            times: agents
                .map(|agent| TimeReader::new(agent.dialect()))
                .collect(),
            queues: vec![VecDeque::new(); starts.len()],
        };
        let follower = Self {
            printer,
            collected: Some(collected),
        };

        follower.follow(services, starts).await
    }

    /// Runs until enough has been printed, or every feed has stopped.
    async fn follow(mut self, services: &Services, starts: Vec<FeedStart>) -> Result<()> {
        let mut running_count = starts.len();
        let mut reports = SelectAll::new();
        for (source, start) in starts.into_iter().enumerate() {
            reports.push(self.start_feed(services, source, start));
        }

        let mut output_checks = interval(OUTPUT_CHECK_PAUSE);
        let mut merges = interval(MERGE_PAUSE);
        while !self.printer.is_done() {
            tokio::select! {
                Some(report) = reports.next() => match report {
                    FeedReport::Update(source, update) => self.on_update(source, update)?,
                    FeedReport::Stopped(source, reason) => {
                        running_count -= 1;
                        self.on_stopped(source, reason, running_count)?;
                    }
                },
                _ = merges.tick(), if self.collected.is_some() => self.print_collected()?,
                _ = output_checks.tick() => self.on_output_check()?,
            }
        }

        Ok(())
    }

    fn start_feed(
        &self,
        services: &Services,
        source: usize,
        start: FeedStart,
    ) -> BoxStream<'static, FeedReport> {
        let (sender, mut receiver) = mpsc::channel(MOST_WAITING_UPDATES);
        let agent = self.printer.selection.sources[source].agent.clone();
        let silence_timeout = services.config.events.silence_timeout();

        // The feed has a task of its own, so that reading and printing can use two cores.
        let task = tokio::spawn(async move {
            let mut feed = agent.event_feed(start, silence_timeout, sender);
            feed.follow(&Notify::new()).await
        });

        let updates = stream::poll_fn(move |context| receiver.poll_recv(context))
            .map(move |update| FeedReport::Update(source, update));
        let end = stream::once(task).map(move |joined| {
            let reason = joined.unwrap_or_else(|cause| Error::failed(cause.to_string()));
            FeedReport::Stopped(source, reason)
        });

        updates.chain(end).boxed()
    }

    /// Fails if this was the last feed.
    fn on_stopped(&mut self, source: usize, mut reason: Error, running_count: usize) -> Result<()> {
        self.print_collected()?;

        let selection = &self.printer.selection;
        if selection.names_agents {
            reason = reason.context(selection.agent(source).name());
        }
        if running_count == 0 {
            return Err(reason);
        }

        output::print_error(&reason);
        Ok(())
    }

    fn on_output_check(&mut self) -> Result<()> {
        self.printer.output.check_pipe_is_open()?;

        let selection = &mut self.printer.selection;
        selection.point_out_unknown_fields();
        if selection.is_dropped_note_due() {
            selection.note_dropped_events();
        }

        Ok(())
    }

    fn on_update(&mut self, source: usize, update: FeedUpdate) -> Result<()> {
        let zone = &self.printer.zone;

        let note = match update {
            FeedUpdate::Live(records) | FeedUpdate::History { records, .. } => {
                return self.on_records(source, records);
            }
            FeedUpdate::Restarted => "The agent's numbering started again.".to_owned(),
            FeedUpdate::Degraded(why) => format!("warning: {why}."),
            FeedUpdate::Stream(StreamState::Retrying { at, why }) => {
                format!("{}. Retrying at {}.", why.message, time::clock(at, zone))
            }
            FeedUpdate::Stream(StreamState::Stale(since)) => {
                let since = time::clock(since, zone);
                format!("No heartbeat since {since}. Reconnecting.")
            }
            FeedUpdate::Stream(StreamState::HeldBack) => format!("warning: {HELD_BACK_WARNING}."),
            FeedUpdate::Stream(_) => return Ok(()),
        };

        self.printer.selection.note(source, &note);
        Ok(())
    }

    fn on_records(&mut self, source: usize, records: Vec<EventRecord>) -> Result<()> {
        let Some(collected) = &mut self.collected else {
            return self.printer.print_records(&records);
        };

        let span = collected.span;
        let mut records = collected.times[source].place(records);
        records.retain(|timed| timed.time.is_none_or(|time| span.contains(time)));

        let queue = &mut collected.queues[source];
        queue.extend(records);
        if queue.len() >= MOST_COLLECTED {
            self.print_collected()?;
        }
        Ok(())
    }

    fn print_collected(&mut self) -> Result<()> {
        let Some(collected) = &mut self.collected else {
            return Ok(());
        };

        self.printer
            .print_merged(&merge_by_time(&mut collected.queues))
    }
}
