//! Where each agent's loaded events begin and end, and the adding of more events there.
//!
//! Between its two edges, none of an agent's events is missing. Agents are loaded separately, so
//! the list as a whole is complete only where all their stretches overlap.

use jiff::Timestamp;

use super::{BEFORE_ALL_EVENTS, Content, Row, RowId, Scrollback};
use crate::{
    model::{event::EventRecord, ids::AgentId, period::Period},
    workflows::{
        browsing::Stretch,
        timeline::{TimeReader, TimedRecord},
    },
};

/// A live event is taken to arrive at most this long before the time that it gives itself.
const CLOCK_SKEW_MS: i64 = 60_000;

/// One end of an agent's loaded events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The edge lies just after the event with this number.
    pub number: u64,
    pub(super) millisecond: i64,
}

impl Edge {
    pub fn time(self) -> Timestamp {
        Timestamp::from_millisecond(self.millisecond).unwrap_or_default()
    }
}

/// The time for which the events of all agents in view are loaded.
pub struct HeldSpan {
    pub since: Timestamp,
    /// `None` at the live end.
    pub until: Option<Timestamp>,
    pub has_older: bool,
}

// Reading.
impl Scrollback {
    /// The agents whose events the filter may show.
    pub fn agents_in_view(&self) -> impl Iterator<Item = AgentId> {
        self.sources
            .ids()
            .filter(|agent| self.filter.may_show(*agent))
    }

    /// Where the agent's loaded events begin, if older ones can be asked for.
    pub fn older_edge(&self, agent: AgentId) -> Option<Edge> {
        self.sources[agent].older.filter(|edge| edge.number > 0)
    }

    /// Where the agent's loaded events end, if the view is in the past and newer ones exist.
    pub fn newer_edge(&self, agent: AgentId) -> Option<Edge> {
        let source = &self.sources[agent];
        let edge = source.newer?;
        let has_grown = self.live().sources[agent].last_number > Some(edge.number);

        (!source.has_reached_end || has_grown).then_some(edge)
    }

    /// Whether the view is in the past, and has nothing of this agent yet.
    pub fn lacks(&self, agent: AgentId) -> bool {
        self.is_past() && self.sources[agent].newer.is_none()
    }

    /// Whether all the agent's events of this period are loaded.
    pub fn holds(&self, agent: AgentId, period: Period) -> bool {
        let older = self.sources[agent].older;
        let newer = self.newer_edge(agent);

        !self.lacks(agent)
            && older.is_none_or(|edge| edge.time() < period.since)
            && newer.is_none_or(|edge| edge.time() >= period.until)
    }

    /// Returns `None` if no event is loaded.
    pub fn held_span(&self) -> Option<HeldSpan> {
        let first_event = self.rows.iter().find(|row| row.event().is_some())?;
        let sources = || self.agents_in_view().map(|agent| &self.sources[agent]);

        let older_edges = sources().filter_map(|source| source.older);
        let latest_start = older_edges.map(Edge::time).max();
        let newer_edges = self
            .agents_in_view()
            .filter_map(|agent| self.newer_edge(agent));
        let earliest_end = newer_edges.map(Edge::time).min();
        let last_read = sources()
            .filter_map(|source| source.newer)
            .map(Edge::time)
            .max();

        Some(HeldSpan {
            since: latest_start.unwrap_or(first_event.arrived_at()),
            until: earliest_end.or(last_read),
            has_older: latest_start.is_some(),
        })
    }

    /// How many rows, shown or not, lie from the edge to the row. It is negative above the edge.
    pub fn rows_from(&self, edge: Edge, id: RowId) -> isize {
        let at_edge = self.position(RowId::first_of(edge.millisecond));

        self.position(id).cast_signed() - at_edge.cast_signed()
    }

    /// Whether the agent has a gap whose row is this one or lies below it.
    pub fn has_gap_below(&self, agent: AgentId, id: RowId) -> bool {
        self.gap_row(agent).is_some_and(|row| row.id >= id)
    }

    /// The first shown event that happened at this time or later.
    pub fn first_event_at(&self, time: Timestamp) -> Option<RowId> {
        let readers = self
            .sources
            .map(|agent| TimeReader::new(&self.sources[agent].dialect));
        let is_late_enough = |row: &&Row| {
            let Some(event) = row.event() else {
                return false;
            };
            let own_time = readers[row.agent].time_of(event);

            own_time.unwrap_or(row.arrived_at()) >= time
        };

        let start = RowId::first_of(time.as_millisecond() - CLOCK_SKEW_MS);
        let found = self.shown_forwards_from(start).find(is_late_enough);
        found.map(|row| row.id)
    }
}

// Adding.
impl Scrollback {
    /// Adds the first events of an agent to a view in the past. They lie around `time`.
    pub fn add_first(&mut self, agent: AgentId, stretch: Stretch, time: Timestamp, now: Timestamp) {
        let first_time = stretch.records.iter().find_map(|timed| timed.time);
        let start = Edge {
            number: stretch.after,
            millisecond: first_time.unwrap_or(time).min(time).as_millisecond(),
        };

        let source = &mut self.sources[agent];
        source.older = (start.number > 0).then_some(start);
        source.newer = Some(start);

        self.reading_at
            .get_or_insert(RowId::first_of(time.as_millisecond()));
        self.add_newer(agent, stretch, now);
    }

    /// Adds the events that follow the agent's newer edge.
    pub fn add_newer(&mut self, agent: AgentId, stretch: Stretch, now: Timestamp) {
        let Some(edge) = self.sources[agent].newer else {
            return;
        };
        // The edge has moved since the stretch was asked for, so the two no longer join.
        if edge.number != stretch.after {
            return;
        }

        let mut end = edge.millisecond;
        for (millisecond, content) in in_order(stretch.records, edge.millisecond, i64::MAX) {
            self.push(millisecond, agent, content);
            end = millisecond;
        }
        if stretch.is_at_end {
            end = end.max(now.as_millisecond());
        }

        let source = &mut self.sources[agent];
        source.has_reached_end = stretch.is_at_end;
        source.newer = Some(Edge {
            number: stretch.last,
            millisecond: end,
        });

        self.sort_and_trim();
    }

    /// Adds the events that come before the agent's older edge.
    pub fn add_older(&mut self, agent: AgentId, mut stretch: Stretch) {
        let Some(edge) = self.older_edge(agent) else {
            return;
        };
        if edge.number != stretch.last {
            return;
        }

        // What lies before a gap may be loaded already.
        if let Some(gap) = self.sources[agent].gap {
            let is_new = |timed: &TimedRecord| timed.record.sequence() > Some(gap.after);
            stretch.records.retain(is_new);
        }

        let new_rows = in_order(stretch.records, BEFORE_ALL_EVENTS + 1, edge.millisecond);
        let new_edge = Edge {
            number: stretch.after,
            millisecond: new_rows
                .first()
                .map_or(edge.millisecond, |(first, _)| *first),
        };
        for (millisecond, content) in new_rows.into_iter().rev() {
            self.push_before_others(millisecond, agent, content);
        }

        self.sources[agent].older = (new_edge.number > 0).then_some(new_edge);
        self.sort_rows();
        self.end_gap_at(agent, new_edge);
        self.sort_and_trim();
    }
}

/// The events, each with the millisecond of its row. A time is adjusted where needed, so that the
/// events stay in the agent's order and between `earliest` and `latest`.
fn in_order(records: Vec<TimedRecord>, earliest: i64, latest: i64) -> Vec<(i64, Content)> {
    let mut rows = Vec::with_capacity(records.len());
    let mut millisecond = earliest;

    let mut events = records
        .into_iter()
        .filter_map(|timed| match timed.record {
            EventRecord::Event(event) => Some((timed.time, event)),
            EventRecord::Withheld(_) | EventRecord::Malformed(_) => None,
        })
        .peekable();

    while let Some((time, event)) = events.next() {
        // One event whose time is far ahead must not drag all later ones along.
        let next_time = events.peek().map_or(time, |(next_time, _)| *next_time);
        let wanted = match time.min(next_time) {
            Some(time) => time.as_millisecond(),
            None if latest < i64::MAX => latest,
            None => millisecond,
        };

        millisecond = millisecond.max(wanted).min(latest);
        rows.push((millisecond, Content::Event(event)));
    }

    rows
}
