//! The `events` command, which prints an agent's history of events and can follow its live stream.

use std::time::Duration;

use clap::Args;
use jiff::tz::TimeZone;
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};

use super::{
    one_agent,
    output::{self, Output},
};
use crate::{
    clients::{AgentBackend, eacp::dialect_hint},
    error::{Error, Result},
    model::{
        agent::{AgentInfo, Feature},
        event::{Event, EventRecord, FeedStart, FeedUpdate, HELD_BACK_WARNING, StreamState},
        ids::AgentId,
        list::PageCount,
    },
    text, time,
    workflows::{
        Services,
        filter::{FieldCheck, FilterQuery, Searched},
    },
};

const DEFAULT_LAST: usize = 100;
/// How many updates of the feed may wait to be printed before the feed pauses.
const MOST_WAITING_UPDATES: usize = 4;
/// While following, how often the command checks that its output is still being read.
const OUTPUT_CHECK_PAUSE: Duration = Duration::from_secs(1);
/// While following, the least time between two notes about withheld or malformed events.
const DROPPED_NOTE_PAUSE: Duration = Duration::from_secs(10);

/// The options of the `events` command.
#[derive(Args)]
pub struct EventsCommand {
    /// Keep running, and print new events as they arrive
    #[arg(short, long)]
    follow: bool,
    /// Start after the event with this number
    #[arg(long, value_name = "N", conflicts_with = "last")]
    after: Option<u64>,
    /// Start with the last N events, counted before the filter is applied [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    last: Option<u32>,
    /// Stop after N events have been printed
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Print only the events that match: words, "a phrase", /regex/, field:word, field=value,
    /// field>10, age<1h, A OR B, -term
    #[arg(
        long,
        value_name = "QUERY",
        allow_hyphen_values = true,
        value_parser = FilterQuery::parse
    )]
    filter: Option<FilterQuery>,
}

impl EventsCommand {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?;
        let info = agent.info().await?;
        self.check_agent_offers_events(agent.name(), &info)?;

        let zone = if services.config.events.utc {
            TimeZone::UTC
        } else {
            TimeZone::system()
        };
        let query = self.filter.unwrap_or_default().for_events(agent.dialect());
        let mut printer = EventPrinter {
            agent,
            output,
            field_check: FieldCheck::new(&query),
            query,
            zone,
            left_to_print: self.count.unwrap_or(u64::MAX),
            dropped: DroppedEvents::default(),
        };

        let start = match self.after {
            Some(after) => FeedStart::After(after),
            None => FeedStart::Last {
                count: self.last.map_or(DEFAULT_LAST, |last| last as usize),
                left_off: None,
            },
        };
        let result = match start {
            start if self.follow => printer.follow(services, start).await,
            FeedStart::After(after) => printer.print_history_after(after).await,
            FeedStart::Last { count, .. } => printer.print_latest(count).await,
        };

        printer.point_out_unknown_fields();
        printer.dropped.print_note(agent.name());
        result
    }

    /// Fails if the agent cannot give what the options ask for, and warns of an option that has no
    /// effect.
    fn check_agent_offers_events(&self, agent_name: &str, info: &AgentInfo) -> Result<()> {
        if info.offers(Feature::EventHistory) {
            return Ok(());
        }

        let error = Error::failed(format!("{agent_name} keeps no history of events"));
        if !info.offers(Feature::EventStream) {
            return Err(error.with_hint("It offers no stream either"));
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

/// Prints the events of one agent that match the filter.
struct EventPrinter<'a> {
    agent: &'a dyn AgentBackend,
    output: &'a mut Output,
    query: FilterQuery,
    field_check: FieldCheck,
    zone: TimeZone,
    /// How many more events `--count` allows.
    left_to_print: u64,
    dropped: DroppedEvents,
}

impl EventPrinter<'_> {
    async fn print_latest(&mut self, count: usize) -> Result<()> {
        let records = self.agent.latest_events(count).await?;

        self.print_records(&records)
    }

    async fn print_history_after(&mut self, mut after: u64) -> Result<()> {
        let mut page_count = PageCount::default();

        while self.left_to_print > 0 {
            let page = self.agent.events_after(after).await?;
            self.print_records(&page.records)?;

            match page.last {
                Some(last) if !page.at_end => after = last,
                _ => break,
            }
            page_count
                .add(!page.records.is_empty())
                .map_err(|error| error.with_hint(format!("Continue with --after {after}")))?;
        }

        Ok(())
    }

    async fn follow(&mut self, services: &Services, start: FeedStart) -> Result<()> {
        let (sender, mut updates) = mpsc::channel(MOST_WAITING_UPDATES);
        let agent = services.agents[AgentId::FIRST].clone();
        let silence_timeout = services.config.events.silence_timeout();

        // The feed has a task of its own, so that reading and printing can use two cores.
        let feed_task = tokio::spawn(async move {
            let mut feed = agent.event_feed(start, silence_timeout, sender);
            feed.follow(&Notify::new()).await
        });

        let mut ticks = tokio::time::interval(OUTPUT_CHECK_PAUSE);
        while self.left_to_print > 0 {
            tokio::select! {
                update = updates.recv() => {
                    let Some(update) = update else {
                        // The feed has stopped, and its task returns the reason.
                        return match feed_task.await {
                            Ok(reason) => Err(reason),
                            Err(task_error) => Err(Error::failed(task_error.to_string())),
                        };
                    };
                    self.on_feed_update(update)?;
                }
                _ = ticks.tick() => self.on_tick()?,
            }
        }

        Ok(())
    }

    fn on_tick(&mut self) -> Result<()> {
        self.output.check_pipe_is_open()?;
        self.point_out_unknown_fields();

        if self.dropped.is_note_due() {
            self.dropped.print_note(self.agent.name());
        }

        Ok(())
    }

    /// Warns, once, of the filter's fields that no event has had so far.
    fn point_out_unknown_fields(&mut self) {
        for warning in self.field_check.warnings("event") {
            output::note(format!("warning: {warning}"));
            self.field_check = FieldCheck::default();
        }
    }

    fn on_feed_update(&mut self, update: FeedUpdate) -> Result<()> {
        match update {
            FeedUpdate::Live(records) | FeedUpdate::History { records, .. } => {
                self.print_records(&records)?;
            }
            FeedUpdate::Restarted => output::note("The agent's numbering started again."),
            FeedUpdate::Degraded(why) => output::note(format!("warning: {why}.")),
            FeedUpdate::Stream(StreamState::Retrying { at, why }) => {
                let at = time::clock(at, &self.zone);
                output::note(format!("{}. Retrying at {at}.", why.message));
            }
            FeedUpdate::Stream(StreamState::Stale(since)) => {
                let since = time::clock(since, &self.zone);
                output::note(format!("No heartbeat since {since}. Reconnecting."));
            }
            FeedUpdate::Stream(StreamState::HeldBack) => {
                output::note(format!("warning: {HELD_BACK_WARNING}."));
            }
            FeedUpdate::Stream(_) => {}
        }

        Ok(())
    }

    fn print_records(&mut self, records: &[EventRecord]) -> Result<()> {
        for record in records {
            if self.left_to_print == 0 {
                break;
            }

            match record {
                EventRecord::Event(event) => self.print_if_matching(event)?,
                EventRecord::Withheld(_) => self.dropped.withheld += 1,
                EventRecord::Malformed(_) => self.dropped.malformed += 1,
            }
        }

        // Flushing once for the whole batch saves a system call for each event.
        self.output.flush()
    }

    fn print_if_matching(&mut self, event: &Event) -> Result<()> {
        let labels = event.labels(self.agent.name());
        self.field_check
            .observe(&self.query, Searched::new(&event.raw, &labels));

        if !self.query.matches(&event.raw, &labels) {
            return Ok(());
        }

        if self.output.json {
            self.output.record(&event.raw)?;
        } else {
            self.output.line(self.format_event(event).trim_end())?;
        }
        self.left_to_print -= 1;

        Ok(())
    }

    fn format_event(&self, event: &Event) -> String {
        let details = event.details(self.agent.dialect());
        let number = match event.sequence {
            Some(number) => number.to_string(),
            None => "-".to_owned(),
        };
        let time = match details.time {
            Some(time) => time::date_and_clock(time, &self.zone),
            None => "-".to_owned(),
        };

        format!(
            "{number:>6}  {time}  {:<7} {:<16} {}  {}",
            details.severity, details.kind, details.message, details.other_fields
        )
    }
}

/// Counts the events that could not be printed, since the last note about such events.
#[derive(Default)]
struct DroppedEvents {
    withheld: u64,
    malformed: u64,
    last_note_at: Option<Instant>,
}

impl DroppedEvents {
    fn is_note_due(&self) -> bool {
        self.last_note_at
            .is_none_or(|at| at.elapsed() > DROPPED_NOTE_PAUSE)
    }

    /// Tells the operator the counts, if there are any, and resets them.
    fn print_note(&mut self, agent_name: &str) {
        if self.withheld == 0 && self.malformed == 0 {
            return;
        }

        if self.withheld > 0 {
            let advice = dialect_hint(agent_name, "event_masked");
            output::note(format!(
                "{} withheld: not marked as masked. \
                 If the agent marks its events in another way: {advice}.",
                self.withheld
            ));
        }
        if self.malformed > 0 {
            let events = text::count(self.malformed, "event");
            output::note(format!("{events} skipped: malformed, or over 1 MB."));
        }

        *self = Self {
            last_note_at: Some(Instant::now()),
            ..Self::default()
        };
    }
}
