//! One agent as a row of the fleet's table.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::{
    app::{
        chrome,
        state::{State, agents::AgentState},
    },
    model::{event::StreamState, health::HealthState, ids::AgentId},
    time,
    widgets::{Line, Role},
    workflows::filter::Searched,
};

/// Stands for a value that is not known, or that the agent does not have.
const NO_VALUE: &str = "-";

/// An agent, and the state from which its cells are made.
pub struct FleetRow<'a> {
    pub id: AgentId,
    pub agent: &'a AgentState,
    state: &'a State,
}

pub fn worst_first(state: &State) -> Vec<FleetRow<'_>> {
    let row = |id| FleetRow {
        id,
        agent: &state.agents[id],
        state,
    };

    state.agents_worst_first().into_iter().map(row).collect()
}

impl FleetRow<'_> {
    /// Calls `read` with the row as a filter sees it. Its fields have the names that the `fleet`
    /// command prints.
    pub fn with_record<T>(&self, read: impl FnOnce(Searched) -> T) -> T {
        let agent = self.agent;
        let state = agent.health_state();
        let activity = self.state.events.activity(self.id);
        let record = json!({
            "name": agent.name(),
            "state": [state.map(HealthState::name), state.map(HealthState::label)],
            "kind": agent.connection.kind.name(),
            "version": self.version(),
            "open_cases": agent.queue.value.as_ref().map(|queue| queue.cases.len()),
            "latency_ms": self.latency().map(|latency| latency.as_millis() as u64),
            "errors": activity.recent_errors(self.state.now),
            "error": agent.trouble().map(|error| error.message),
        });

        read(Searched::new(
            &record.to_string(),
            &[("agent", agent.name())],
        ))
    }

    pub fn version(&self) -> &str {
        let info = self.agent.info.value.as_ref();

        info.and_then(|info| info.version()).unwrap_or(NO_VALUE)
    }

    fn latency(&self) -> Option<Duration> {
        self.agent.health.as_ref()?.latency
    }

    pub fn state_cell(&self) -> Line {
        chrome::state_mark(self.agent)
    }

    /// For how long the agent has been in its state.
    pub fn duration_cell(&self) -> Line {
        self.age_cell(self.agent.health_since)
    }

    pub fn since_cell(&self) -> Line {
        let Some(since) = self.agent.health_since else {
            return Line::muted(NO_VALUE);
        };

        let clock = time::clock(since, &self.state.zone);
        Line::muted(format!("{clock} ")).join(self.duration_cell())
    }

    pub fn latency_cell(&self) -> Line {
        let is_slow = self.agent.health_state() == Some(HealthState::Slow);

        match self.latency() {
            Some(latency) if is_slow => Line::new(Role::Warning, time::latency(latency)),
            Some(latency) => Line::plain(time::latency(latency)),
            None if is_slow => Line::new(Role::Warning, "waiting"),
            None => Line::muted(NO_VALUE),
        }
    }

    /// A count that may be short, or out of date, has a question mark.
    pub fn open_cases_cell(&self) -> Line {
        let queue = &self.agent.queue;
        let is_in_doubt = queue.why_incomplete().is_some();

        match queue.value.as_ref().map(|listing| listing.cases.len()) {
            Some(count) if is_in_doubt => Line::new(Role::Warning, format!("{count}?")),
            Some(0) => Line::muted("0"),
            Some(count) => Line::plain(count.to_string()),
            None if is_in_doubt => Line::new(Role::Warning, "?"),
            None => Line::muted(NO_VALUE),
        }
    }

    pub fn oldest_case_cell(&self) -> Line {
        let cases = self.agent.queue.cases().iter();

        self.age_cell(cases.filter_map(|case| case.created).min())
    }

    pub fn errors_cell(&self) -> Line {
        let now = self.state.now;
        let activity = self.state.events.activity(self.id);
        let count = activity.recent_errors(now);

        let has_feed = !self.agent.is_feed_failing()
            && !matches!(
                self.agent.stream,
                StreamState::Connecting | StreamState::NotOffered
            );
        let is_short = activity.may_have_more_errors(now) || !has_feed;
        let suffix = if is_short { "+" } else { "" };

        match count {
            0 if !has_feed => Line::muted(NO_VALUE),
            0 => Line::muted(format!("0{suffix}")),
            _ => Line::new(Role::Error, format!("{count}{suffix}")),
        }
    }

    pub fn last_event_cell(&self) -> Line {
        self.age_cell(self.state.events.activity(self.id).last_event_at)
    }

    /// What is wrong with the agent, or else what it calls itself.
    pub fn remark_cell(&self) -> Line {
        if let Some(error) = self.agent.trouble() {
            return Line::new(Role::Warning, error.message);
        }

        let info = self.agent.info.value.as_ref();
        let name = Line::muted(info.map_or("", |info| &info.name));
        if self.agent.connection.read_only {
            return Line::new(Role::Warning, "read-only ").join(name);
        }
        name
    }

    fn age_cell(&self, since: Option<Timestamp>) -> Line {
        match since {
            Some(since) => Line::plain(time::age(since, self.state.now)),
            None => Line::muted(NO_VALUE),
        }
    }
}
