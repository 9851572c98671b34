//! Which events a count covers, and the words that say so.

use jiff::{SignedDuration, tz::TimeZone};

use crate::{
    app::{panes::events::span_lines::dated_span, state::State},
    model::{event::StreamState, ids::AgentId, period::Period},
    widgets::{Line, Role},
    workflows::counting::{AgentEvent, EventSelection},
};

/// Times may be out of order, so the loaded events serve only if they reach this much further.
const DISORDER: SignedDuration = SignedDuration::from_secs(60);

/// The events that pass the tab's filter: those of a period, or else those that are loaded.
#[derive(Clone)]
pub struct Scope {
    pub period: Option<Period>,
    pub filter_text: String,
    pub zone: TimeZone,
}

impl Scope {
    pub fn selection(&self, state: &State) -> EventSelection {
        let events = &state.events;
        let must_be_read = |agent: &AgentId| {
            self.period
                .is_some_and(|period| !is_loaded(*agent, period, state))
        };
        let agents_to_read: Vec<AgentId> = events.agents_in_view().filter(must_be_read).collect();

        // Cloning an event only adds a reference to its text.
        let rows = events.rows_that_may_pass();
        let loaded = rows
            .filter(|row| {
                events.filter().may_show(row.agent) && !agents_to_read.contains(&row.agent)
            })
            .filter_map(|row| {
                Some(AgentEvent {
                    agent: row.agent,
                    event: row.event()?.clone(),
                    fallback_time: row.arrived_at(),
                })
            });

        EventSelection {
            query: events.filter().query.clone(),
            subject: events.filter().subject.clone(),
            period: self.period,
            loaded: loaded.collect(),
            agents_to_read,
        }
    }

    /// Such as "09:00:00 to 09:30:00 · mail · filter: severity:error".
    pub fn describe(&self, state: &State) -> Line {
        let filter = state.events.filter();
        let mut line = Line::new(Role::Emphasis, self.describe_time(state));

        if let Some(agent) = filter.agent {
            line = line.and(Role::Key, format!(" · {}", state.agents[agent].name()));
        }
        if let Some(subject) = &filter.subject {
            line = line.and(
                Role::Key,
                format!(" · {} {}", subject.kind.noun(), subject.id),
            );
        }
        if !filter.query.is_empty() {
            line = line.and(Role::Key, format!(" · filter: {}", self.filter_text));
        }

        line
    }

    fn describe_time(&self, state: &State) -> String {
        if let Some(period) = self.period {
            return period.describe(state.now, &self.zone);
        }
        let Some(held) = dated_span(state) else {
            return "The loaded events".to_owned();
        };

        let period = Period {
            since: held.since,
            until: held.until.unwrap_or(state.now),
        };
        let times = period.describe(state.now, &self.zone);
        if held.has_older || held.until.is_some() {
            format!("Only the loaded events, {times}")
        } else {
            format!("All events, {times}")
        }
    }
}

/// Whether the period can be counted without asking any agent.
pub fn is_all_loaded(period: Period, state: &State) -> bool {
    let mut agents = state.events.agents_in_view();

    agents.all(|agent| is_loaded(agent, period, state))
}

fn is_loaded(agent: AgentId, period: Period, state: &State) -> bool {
    // A feed that is not working has not brought the latest events.
    let is_behind = matches!(
        state.agents[agent].stream,
        StreamState::Connecting | StreamState::Retrying { .. } | StreamState::Stopped(_)
    );
    let reach = period.widened(DISORDER).up_to(state.now);

    state.events.holds(agent, reach) && (state.events.is_past() || !is_behind)
}
