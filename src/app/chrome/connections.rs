//! The line that says how each agent and the hall are doing.

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::{
    app::state::{State, agents::AgentState},
    error::{Denial, Error, ErrorKind},
    model::{event::StreamState, health::HealthState},
    text, time,
    widgets::{Line, Role},
};

const ACCOUNT_NAME_WIDTH: usize = 16;

/// How an agent is doing, as a colour, a symbol and a word or two.
pub struct Health {
    role: Role,
    symbol: &'static str,
    summary: &'static str,
}

impl Health {
    fn new(role: Role, symbol: &'static str, summary: &'static str) -> Self {
        Self {
            role,
            symbol,
            summary,
        }
    }

    pub fn mark(&self) -> Line {
        Line::new(self.role, format!("{} {}", self.symbol, self.summary))
    }

    fn of(state: HealthState) -> Self {
        match state {
            HealthState::Down | HealthState::Refused => Self::new(Role::Error, "✕", state.label()),
            HealthState::NotReady | HealthState::Slow => {
                Self::new(Role::Warning, "!", state.label())
            }
            HealthState::Ready => Self::new(Role::Good, "●", state.label()),
        }
    }
}

/// An agent's state where there is room to say why it cannot be reached.
pub fn health(agent: &AgentState) -> Health {
    let health_error = agent
        .health
        .as_ref()
        .and_then(|health| health.error.as_ref());

    match (agent.health_state(), health_error) {
        (Some(state), Some(error)) if !state.is_reachable() => {
            Health::new(Role::Error, "✕", error_summary(error))
        }
        (Some(state), _) => Health::of(state),
        (None, _) if agent.info.value.is_some() => Health::new(Role::Muted, "●", "connected"),
        (None, _) => Health::new(Role::Muted, "○", "connecting"),
    }
}

/// An agent's state for a list of many, in which the event stream has no word of its own.
fn listed_health(agent: &AgentState) -> Health {
    match agent.health_state() {
        Some(HealthState::Ready) if agent.trouble().is_some() => {
            Health::new(Role::Warning, "!", "impaired")
        }
        Some(state) => Health::of(state),
        None => Health::new(Role::Muted, "○", "checking"),
    }
}

pub fn state_mark(agent: &AgentState) -> Line {
    listed_health(agent).mark()
}

/// The state of an agent's event stream, in a few words.
pub fn stream_label(stream: &StreamState, zone: &TimeZone) -> Line {
    let clock = |at| time::clock(at, zone);

    match stream {
        StreamState::Connecting => Line::muted("connecting"),
        StreamState::Waiting => Line::muted("no data yet"),
        StreamState::Live => Line::new(Role::Good, "live"),
        StreamState::Polling => Line::new(Role::Good, "polling"),
        StreamState::HeldBack => Line::new(Role::Warning, "polling"),
        StreamState::Quiet(since) => Line::muted(format!("quiet since {}", clock(*since))),
        StreamState::Stale(since) => {
            Line::new(Role::Warning, format!("stale since {}", clock(*since)))
        }
        StreamState::Retrying { at, .. } => {
            Line::new(Role::Warning, format!("retrying at {}", clock(*at)))
        }
        StreamState::Stopped(_) => Line::new(Role::Error, "stopped"),
        StreamState::NotOffered => Line::muted("no events"),
    }
}

/// Every connection in full, worst first, if that fits the width. Otherwise as many agents in
/// trouble as fit are named, and the others are counted.
pub fn line(state: &State, width: usize) -> Line {
    let ids = state.agents_worst_first();
    let agents: Vec<&AgentState> = ids.into_iter().map(|id| &state.agents[id]).collect();

    let mut all_in_full = Line::default();
    for agent in &agents {
        all_in_full = all_in_full.join(agent_in_full(agent, &state.zone));
    }
    all_in_full = all_in_full.join(hall(state));
    if all_in_full.width() <= width || !state.has_fleet() {
        return all_in_full;
    }

    let trouble_count = agents.iter().filter_map(|agent| agent.trouble()).count();
    let naming = |count| summary(&agents, count).join(hall(state));
    let fitting = (1..=trouble_count)
        .map(naming)
        .take_while(|line| line.width() <= width)
        .last();
    let line = fitting.unwrap_or_else(|| naming(0));

    let with_agent_in_view = line.clone().join(agent_in_view(state));
    if with_agent_in_view.width() <= width {
        with_agent_in_view
    } else {
        line
    }
}

/// Names the first `named_count` agents, and counts the others by their state.
fn summary(agents: &[&AgentState], named_count: usize) -> Line {
    let (named, counted) = agents.split_at(named_count);

    let mut line = Line::default();
    for agent in named {
        line = line.and(Role::Text, format!(" {} ", agent.name()));
        line = line.join(state_mark(agent)).and(Role::Text, " ");
    }

    let mut counts: IndexMap<&str, (Role, usize)> = IndexMap::new();
    for agent in counted {
        let health = listed_health(agent);
        let (_, count) = counts.entry(health.summary).or_insert((health.role, 0));
        *count += 1;
    }
    for (summary, (role, count)) in counts {
        line = line.and(role, format!(" {count} {summary} "));
    }

    line
}

fn agent_in_view(state: &State) -> Line {
    match state.picked_agent() {
        Some(id) => Line::muted(" in view:").join(agent_in_full(&state.agents[id], &state.zone)),
        None => Line::default(),
    }
}

fn agent_in_full(agent: &AgentState, zone: &TimeZone) -> Line {
    let name = Line::plain(format!(" {} ", agent.name()));
    let mut line = name.join(health(agent).mark()).and(Role::Text, " ");

    if !agent.info.is_loading() {
        line = line
            .join(stream_label(&agent.stream, zone))
            .and(Role::Text, " ");
    }
    if agent.connection.read_only {
        line = line.and(Role::Warning, "read-only ");
    }

    line
}

fn hall(state: &State) -> Line {
    if state.config.hall.is_none() {
        return Line::default();
    }

    let name = Line::plain(" hall ");
    let inbox = &state.hall.inbox;

    if let Some(error) = &inbox.error {
        name.and(Role::Error, format!("✕ {} ", error_summary(error)))
    } else if let Some(inbox) = &inbox.value {
        let account = text::clip(&inbox.account.name, ACCOUNT_NAME_WIDTH);
        name.and(Role::Good, format!("● {account} "))
    } else {
        name.and(Role::Muted, "○ ")
    }
}

fn error_summary(error: &Error) -> &'static str {
    let denial = error.problem().and_then(|problem| problem.denial);

    match (denial, &error.kind) {
        (Some(Denial::Token), _) => "token refused",
        (Some(Denial::Permission), _) => "forbidden",
        (None, ErrorKind::NoToken) => "no token",
        (None, ErrorKind::NotConnected | ErrorKind::Interrupted) => "unreachable",
        (None, _) => "failing",
    }
}
