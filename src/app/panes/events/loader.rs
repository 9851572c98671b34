//! Decides which stretches of the agents' histories to read, and adds them to the scrollback.
//!
//! There are three reasons to read: the view goes to a time, a range is to be loaded, or the
//! selection has come near an edge. Each agent has at most one request open.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        message::Task,
        pending::Loading,
        state::scrollback::{Edge, Row, RowId, Scrollback},
    },
    error::{Error, Result},
    model::{ids::AgentId, period::Period},
    workflows::browsing::{Place, ReadStretch, Stretch},
};

/// More is loaded when the selection is this close to an edge.
const ROWS_AHEAD: isize = 200;
/// One key loads at most this often for each agent, however few events pass the filter.
const LOADS_PER_KEY: usize = 20;
/// A range is loaded in steps that are this many times as large as those of scrolling.
const RANGE_STEP_FACTOR: usize = 8;

/// What is being loaded, and why.
#[derive(Default)]
pub struct Loader {
    requests: Vec<Request>,
    /// The view is replaced by one around this time, as soon as an agent has answered.
    pub leaving_for: Option<Timestamp>,
    /// The first event of this time is selected as rows arrive.
    pub destination: Option<Timestamp>,
    /// Loading goes on until this period is held.
    pub range: Option<Period>,
    /// How many rows the selection has yet to move, positive downwards.
    pub owed_rows: isize,
    older_loads_left: usize,
    newer_loads_left: usize,
    /// The agents whose history could not be read. They are not asked again by themselves.
    pub failures: Vec<(AgentId, Error)>,
}

/// A read of one agent's history that has no reply yet.
struct Request {
    agent: AgentId,
    place: Place,
    stretch: Loading<Stretch>,
}

/// What a reply has changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    MoreRows,
    /// The rows in view have been replaced by others.
    NewView,
    Failure,
}

// What is wanted.
impl Loader {
    pub fn is_loading(&self) -> bool {
        !self.requests.is_empty()
    }

    fn is_reading(&self, agent: AgentId) -> bool {
        self.requests.iter().any(|request| request.agent == agent)
    }

    /// Stops every request, and forgets what was wanted. The failures stay.
    pub fn stop(&mut self, cx: &mut Context) {
        for request in &self.requests {
            if let Some(id) = request.stretch.id() {
                cx.run(Task::Cancel(id));
            }
        }

        *self = Self {
            failures: std::mem::take(&mut self.failures),
            ..Self::default()
        };
    }

    /// Like [`Self::stop`], but agents that have failed will be asked again.
    pub fn reset(&mut self, cx: &mut Context) {
        self.stop(cx);
        self.failures.clear();
    }

    pub fn allow_older(&mut self, events: &Scrollback) {
        self.older_loads_left = LOADS_PER_KEY * events.agents_in_view().count();
    }

    pub fn allow_newer(&mut self, events: &Scrollback) {
        self.newer_loads_left = LOADS_PER_KEY * events.agents_in_view().count();
    }

    /// The agents in view whose history may be read.
    fn readable_agents(&self, events: &Scrollback) -> Vec<AgentId> {
        let has_failed = |agent: &AgentId| self.failures.iter().any(|(other, _)| other == agent);

        events
            .agents_in_view()
            .filter(|agent| !has_failed(agent))
            .collect()
    }

    /// The times between which scrolling passes no event that could still be loaded. A gap's row
    /// says what is missing, so a gap sets a bound only while it is being scrolled into.
    pub fn bounds(&self, events: &Scrollback) -> RangeInclusive<Timestamp> {
        let agents = self.readable_agents(events);

        let sets_bound =
            |agent: &&AgentId| events.gap(**agent).is_none() || self.is_reading(**agent);
        let starts = agents
            .iter()
            .filter(sets_bound)
            .filter_map(|agent| events.older_edge(*agent));
        let ends = agents.iter().filter_map(|agent| events.newer_edge(*agent));

        let start = starts.map(Edge::time).max().unwrap_or(Timestamp::MIN);
        let end = ends.map(Edge::time).min().unwrap_or(Timestamp::MAX);
        start..=end
    }

    /// Whether the period is loaded, as far as it can be.
    pub fn holds(&self, period: Period, events: &Scrollback) -> bool {
        let mut agents = self.readable_agents(events).into_iter();

        agents.all(|agent| events.holds(agent, period))
    }

    /// Whether older events would be loaded for this selection, if there were room.
    pub fn wants_older(&self, selected: &Row, events: &Scrollback) -> bool {
        let mut agents = self.readable_agents(events).into_iter();

        agents.any(|agent| self.is_near_older_edge(agent, Some(selected), events))
    }

    fn is_near_older_edge(
        &self,
        agent: AgentId,
        selected: Option<&Row>,
        events: &Scrollback,
    ) -> bool {
        let Some(edge) = events.older_edge(agent) else {
            return false;
        };
        let Some(row) = selected else {
            return true;
        };

        // Of several agents, only one whose edge is the bound keeps the selection from moving on.
        let is_in_the_way = self.owed_rows < 0 && edge.time() >= *self.bounds(events).start();

        !events.has_gap_below(agent, row.id)
            && (is_in_the_way || events.rows_from(edge, row.id) < ROWS_AHEAD)
    }

    fn is_near_newer_edge(&self, edge: Edge, selected: Option<&Row>, events: &Scrollback) -> bool {
        let Some(row) = selected else {
            return true;
        };

        let is_short_of_destination = self
            .destination
            .is_some_and(|time| events.first_event_at(time).is_none());
        let is_held_up = self.owed_rows > 0 || is_short_of_destination;
        let is_in_the_way = is_held_up && edge.time() <= *self.bounds(events).end();

        is_in_the_way || events.rows_from(edge, row.id) > -ROWS_AHEAD
    }
}

// Requests and replies.
impl Loader {
    /// Asks each agent that has no request open for what is wanted of it next.
    pub fn request_more(&mut self, selected: Option<&Row>, cx: &mut Context) {
        for agent in self.readable_agents(&cx.state.events) {
            if self.is_reading(agent) {
                continue;
            }

            let events = &cx.state.events;
            let place = self
                .first_place(agent, events)
                .or_else(|| self.place_in_range(agent, events))
                .or_else(|| self.take_place_at_edge(agent, selected, events));

            if let Some(place) = place {
                let stretch = cx.query(ReadStretch { agent, place });
                self.requests.push(Request {
                    agent,
                    place,
                    stretch,
                });
            }
        }
    }

    /// Where to begin with an agent of which the view in the past has nothing.
    fn first_place(&self, agent: AgentId, events: &Scrollback) -> Option<Place> {
        if let Some(time) = self.leaving_for {
            return Some(Place::Around(time));
        }
        if !events.lacks(agent) {
            return None;
        }

        let time = self.destination.or(events.reading_at.map(RowId::time));
        time.map(Place::Around)
    }

    fn place_in_range(&self, agent: AgentId, events: &Scrollback) -> Option<Place> {
        let range = self.range?;
        if events.is_nearly_full() {
            return None;
        }
        let count = events.events_per_load();

        if let Some(edge) = events.newer_edge(agent)
            && edge.time() < range.until
        {
            return Some(Place::After {
                number: edge.number,
                count: count * RANGE_STEP_FACTOR,
                until: Some(range.until),
            });
        }

        let edge = events.older_edge(agent)?;
        (edge.time() >= range.since).then_some(Place::UpTo {
            number: edge.number,
            count,
        })
    }

    /// Uses up one of the loads that the last key has allowed.
    fn take_place_at_edge(
        &mut self,
        agent: AgentId,
        selected: Option<&Row>,
        events: &Scrollback,
    ) -> Option<Place> {
        let count = events.events_per_load();

        // At the live end, older events that do not fit would be dropped at once.
        let has_room = events.is_past() || !events.is_nearly_full();
        if has_room && self.older_loads_left > 0 && self.is_near_older_edge(agent, selected, events)
        {
            self.older_loads_left -= 1;
            let number = events.older_edge(agent)?.number;
            return Some(Place::UpTo { number, count });
        }

        let edge = events.newer_edge(agent)?;
        if self.newer_loads_left == 0 || !self.is_near_newer_edge(edge, selected, events) {
            return None;
        }

        self.newer_loads_left -= 1;
        Some(Place::After {
            number: edge.number,
            count,
            until: None,
        })
    }

    /// Applies the reply to a request, if this broadcast carries one.
    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) -> Option<Arrival> {
        let (request, result) = self.take_reply(broadcast)?;

        match result {
            Ok(stretch) => Some(self.add(&request, stretch, cx)),
            Err(error) => {
                self.failures.push((request.agent, error));
                Some(Arrival::Failure)
            }
        }
    }

    fn take_reply(&mut self, broadcast: &Broadcast) -> Option<(Request, Result<Stretch>)> {
        for (index, request) in self.requests.iter_mut().enumerate() {
            if let Some(result) = request.stretch.resolve(broadcast) {
                return Some((self.requests.remove(index), result));
            }
        }

        None
    }

    fn add(&mut self, request: &Request, stretch: Stretch, cx: &mut Context) -> Arrival {
        let state = &mut cx.state;
        let agent = request.agent;

        let arrival = match self.leaving_for.take() {
            Some(_) => {
                state.events.enter_past();
                Arrival::NewView
            }
            None => Arrival::MoreRows,
        };

        for timed in &stretch.records {
            state.agents[agent].count_dropped(std::slice::from_ref(&timed.record));
        }
        match request.place {
            Place::Around(time) => state.events.add_first(agent, stretch, time, state.now),
            Place::UpTo { .. } => state.events.add_older(agent, stretch),
            Place::After { .. } => state.events.add_newer(agent, stretch, state.now),
        }

        arrival
    }
}
