//! `events`.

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
    clients::{AgentBackend, eacp::set_dialect_entry},
    error::{Error, Result},
    model::{
        agent::Feature,
        event::{Event, EventRecord, FeedStart, FeedUpdate, StreamState},
        ids::AgentId,
    },
    text, time,
    workflows::{Services, filter::FilterQuery},
};

const DEFAULT_LAST: usize = 100;
/// While following, how often the events that were kept back are reported.
const REPORT_PAUSE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Events {
    /// Go on with the live stream
    #[arg(short, long)]
    follow: bool,
    /// Start after the event with this number
    #[arg(long, value_name = "N", conflicts_with = "last")]
    after: Option<u64>,
    /// Start with the last N events, counted before the filter [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    last: Option<u32>,
    /// End after N events have been printed
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Words, "a phrase", -word, field.path:value, /regex/
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = FilterQuery::parse)]
    filter: Option<FilterQuery>,
}

struct Printer<'a> {
    agent: &'a dyn AgentBackend,
    output: &'a mut Output,
    query: FilterQuery,
    zone: TimeZone,
    left: u64,
    /// Counts since they were last reported.
    withheld: u64,
    malformed: u64,
    reported: Option<Instant>,
}

impl Events {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let (agent, options) = (one_agent(services).await?, services.config.events);
        let info = agent.info().await?;
        if !(info.offers(Feature::EventHistory)
            || (self.follow && info.offers(Feature::EventStream)))
        {
            let error = Error::failed(format!("{} keeps no history of events", agent.name()));
            return Err(if info.offers(Feature::EventStream) {
                error.with_hint("--follow reads its stream")
            } else {
                error.with_hint("It offers no stream either")
            });
        }
        if self.last.is_some() && !info.offers(Feature::EventHistory) {
            output::note(
                "This agent keeps no history, so --last has no effect: all that its stream sends is printed.",
            );
        }
        let zone = if options.utc {
            TimeZone::UTC
        } else {
            TimeZone::system()
        };
        let (query, left) = (
            self.filter.unwrap_or_default().for_events(agent.dialect()),
            self.count.unwrap_or(u64::MAX),
        );
        let mut printer = Printer {
            agent,
            output,
            query,
            zone,
            left,
            withheld: 0,
            malformed: 0,
            reported: None,
        };
        let count = self.last.map_or(DEFAULT_LAST, |last| last as usize);
        let result = match (self.follow, self.after) {
            (true, after) => {
                printer
                    .follow(
                        services,
                        after.map_or(
                            FeedStart::Last {
                                count,
                                left_off: None,
                            },
                            FeedStart::After,
                        ),
                    )
                    .await
            }
            (false, Some(after)) => printer.history_after(after).await,
            (false, None) => agent
                .latest_events(count)
                .await
                .and_then(|records| printer.print(&records)),
        };
        printer.report_dropped();
        result
    }
}

impl Printer<'_> {
    async fn history_after(&mut self, after: u64) -> Result<()> {
        let mut next = Some(after);
        while let Some(after) = next.filter(|_| self.left > 0) {
            let page = self.agent.events_after(after).await?;
            self.print(&page.records)?;
            next = page.last.filter(|_| !page.at_end);
        }
        Ok(())
    }

    async fn follow(&mut self, services: &Services, start: FeedStart) -> Result<()> {
        let (sender, mut updates) = mpsc::channel(4);
        let agent = services.agents[AgentId::FIRST].clone();
        let silence = services.config.events.silence();

        // On a thread of its own, so that reading and printing overlap.
        let tail = tokio::spawn(async move {
            agent
                .event_feed(start, silence, sender)
                .follow(&Notify::new())
                .await
        });
        let mut checks = tokio::time::interval(Duration::from_secs(1));
        while self.left > 0 {
            let update = tokio::select! {
                update = updates.recv() => update,
                _ = checks.tick() => {
                    self.output.check_reader()?;
                    if self.reported.is_none_or(|at| at.elapsed() > REPORT_PAUSE) {
                        self.report_dropped();
                    }
                    continue;
                }
            };
            match update {
                Some(FeedUpdate::Live(records) | FeedUpdate::History { records, .. }) => {
                    self.print(&records)?
                }
                Some(FeedUpdate::Restarted) => output::note("The agent's numbering started again."),
                Some(FeedUpdate::Stream(StreamState::Retrying { at, why })) => {
                    output::note(format!(
                        "{}. Retrying at {}.",
                        why.message,
                        time::clock(at, &self.zone)
                    ))
                }
                Some(FeedUpdate::Stream(StreamState::Stale(since))) => output::note(format!(
                    "No heartbeat since {}. Reconnecting.",
                    time::clock(since, &self.zone)
                )),
                Some(FeedUpdate::Degraded(why)) => output::note(format!("warning: {why}.")),
                Some(FeedUpdate::Stream(_)) => {}
                None => {
                    return Err(tail
                        .await
                        .unwrap_or_else(|fault| Error::failed(fault.to_string())));
                }
            }
        }
        Ok(())
    }

    fn print(&mut self, records: &[EventRecord]) -> Result<()> {
        for record in records {
            match record {
                _ if self.left == 0 => break,
                EventRecord::Withheld(_) => self.withheld += 1,
                EventRecord::Malformed(_) => self.malformed += 1,
                EventRecord::Event(event)
                    if self
                        .query
                        .matches(&event.raw, &event.labels(self.agent.name())) =>
                {
                    if self.output.json {
                        self.output.record(&event.raw)
                    } else {
                        self.output.line(self.line(event).trim_end())
                    }?;
                    self.left -= 1;
                }
                EventRecord::Event(_) => {}
            }
        }
        self.output.flush()
    }

    fn line(&self, event: &Event) -> String {
        let details = event.details(self.agent.dialect());
        let number = event
            .sequence
            .map_or("-".to_owned(), |number| number.to_string());
        let when = details
            .time
            .map_or("-".to_owned(), |at| time::date_and_clock(at, &self.zone));
        format!(
            "{number:>6}  {when}  {:<7} {:<16} {}  {}",
            details.severity, details.kind, details.message, details.rest
        )
    }

    fn report_dropped(&mut self) {
        if self.withheld > 0 {
            let advice = set_dialect_entry(self.agent.name(), "event_masked");
            output::note(format!(
                "{} withheld for want of a masking mark. If the agent has its own: {advice}.",
                self.withheld
            ));
        }
        if self.malformed > 0 {
            output::note(format!(
                "{} skipped: malformed, or over 1 MB.",
                text::count(self.malformed, "event")
            ));
        }
        if self.withheld + self.malformed > 0 {
            (self.withheld, self.malformed, self.reported) = (0, 0, Some(Instant::now()));
        }
    }
}
