//! One agent's history of events, as the rest of this module reads it.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::{search, times::TimeReader};
use crate::{
    clients::{AgentBackend, eacp::head},
    config::{AgentKind, Connection, Dialect},
    error::Result,
    model::event::{EventPage, EventRecord},
    net::Throttle,
};

/// When too few events lie just before a number, the search looks this many times as far back.
const LOOK_BACK_GROWTH: u64 = 16;

/// The part of an agent that a [`History`] needs.
#[async_trait]
pub(super) trait PageSource: Send + Sync {
    async fn page_after(&self, after: u64) -> Result<EventPage>;

    async fn latest(&self, count: usize) -> Result<Vec<EventRecord>>;

    /// Whether [`Self::latest`] has to search through the pages, with many requests.
    fn searches_for_latest(&self) -> bool;

    /// See [`AgentBackend::event_number_before`].
    fn number_before(&self, time: Timestamp) -> Option<u64>;

    fn event_dialect(&self) -> &Dialect;

    fn throttle(&self) -> &Throttle;
}

#[async_trait]
impl PageSource for Arc<dyn AgentBackend> {
    async fn page_after(&self, after: u64) -> Result<EventPage> {
        self.events_after(after).await
    }

    async fn latest(&self, count: usize) -> Result<Vec<EventRecord>> {
        self.latest_events(count).await
    }

    fn searches_for_latest(&self) -> bool {
        self.http().connection.kind == AgentKind::Eacp
    }

    fn number_before(&self, time: Timestamp) -> Option<u64> {
        self.event_number_before(time)
    }

    fn event_dialect(&self) -> &Dialect {
        self.dialect()
    }

    fn throttle(&self) -> &Throttle {
        &self.http().throttle
    }
}

/// An agent's history. All of an agent's `History` values share its [`Throttle`].
#[derive(Clone)]
pub struct History {
    pub(super) source: Arc<dyn PageSource>,
}

/// Where to begin reading for a time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StartingPoint {
    /// The events of that time follow this number. So may some earlier ones.
    pub after: u64,
    /// The time of the history's first event, if the history does not reach back far enough.
    pub history_begins: Option<Timestamp>,
}

/// The events just before some number, oldest first.
#[derive(Clone, Debug)]
pub struct EarlierEvents {
    /// Fewer than were asked for only if the history has no more.
    pub records: Vec<EventRecord>,
    /// The records are all that follow this number.
    pub after: u64,
}

/// Says what this agent's history never has, if it is not a full record of what happened.
pub fn history_caveat(agent: &Connection) -> Option<String> {
    match agent.kind {
        AgentKind::Eacp => None,
        AgentKind::LangGraph(_) => Some(format!(
            "{} keeps only each thread's latest event, so earlier ones are missing",
            agent.name
        )),
    }
}

impl History {
    pub fn of(agent: &Arc<dyn AgentBackend>) -> Self {
        Self {
            source: Arc::new(agent.clone()),
        }
    }

    pub(super) fn time_reader(&self) -> TimeReader {
        TimeReader::new(self.source.event_dialect())
    }

    /// Reads one page, when the throttle allows it.
    pub async fn page_after(&self, after: u64) -> Result<EventPage> {
        let request = || {
            let source = self.source.clone();
            async move { source.page_after(after).await }
        };

        self.source.throttle().read(request).await
    }

    /// Reads the newest `count` records, when the throttle allows it.
    pub async fn latest(&self, count: usize) -> Result<Vec<EventRecord>> {
        // Each page waits by itself. A search that began again at every refusal might never end.
        if self.source.searches_for_latest() {
            let newest = head::newest(0, count, |after| self.page_after(after)).await?;
            return Ok(newest.records);
        }

        let request = || {
            let source = self.source.clone();
            async move { source.latest(count).await }
        };

        self.source.throttle().read(request).await
    }

    /// Finds the number of a time, in fewer than 100 requests.
    pub async fn find(&self, time: Timestamp) -> Result<StartingPoint> {
        match self.source.number_before(time) {
            Some(after) => Ok(StartingPoint {
                after,
                history_begins: None,
            }),
            None => search::find(self, time).await,
        }
    }

    /// Reads the last `count` records whose numbers are lower than `number`.
    pub async fn events_before(&self, number: u64, count: usize) -> Result<EarlierEvents> {
        let highest = number.saturating_sub(1);
        let mut distance = count.max(1) as u64;

        loop {
            let start = highest.saturating_sub(distance);
            let found = head::newest(start, count, |after| self.page_up_to(after, highest)).await?;

            if found.records.len() >= count || start == 0 {
                return Ok(EarlierEvents {
                    records: found.records,
                    after: found.after,
                });
            }
            distance = distance.saturating_mul(LOOK_BACK_GROWTH);
        }
    }

    /// Reads one page as if the history ended at the number `highest`.
    async fn page_up_to(&self, after: u64, highest: u64) -> Result<EventPage> {
        if after >= highest {
            return Ok(EventPage {
                records: Vec::new(),
                last: None,
                at_end: true,
            });
        }

        let mut page = self.page_after(after).await?;
        if page.last >= Some(highest) {
            page.records
                .retain(|record| record.sequence() <= Some(highest));
            page.last = page.records.iter().rev().find_map(EventRecord::sequence);
            page.at_end = true;
        }
        Ok(page)
    }
}
