//! The line that says how each agent and the hall are doing.

use jiff::tz::TimeZone;

use crate::{
    app::state::{State, agents::AgentState},
    error::{Denial, Error, ErrorKind},
    model::event::StreamState,
    text, time,
    widgets::{Line, Role},
};

const ACCOUNT_NAME_WIDTH: usize = 16;

/// How an agent is doing, as a colour, a symbol and a word or two.
pub struct Health {
    pub role: Role,
    pub symbol: &'static str,
    pub summary: &'static str,
}

impl Health {
    fn new(role: Role, symbol: &'static str, summary: &'static str) -> Self {
        Self {
            role,
            symbol,
            summary,
        }
    }
}

pub fn health(agent: &AgentState) -> Health {
    if let Some(error) = &agent.info.error {
        return Health::new(Role::Error, "✕", error_summary(error));
    }
    if agent.info.is_loading() {
        return Health::new(Role::Muted, "○", "connecting");
    }

    match (&agent.readiness.value, &agent.readiness.error) {
        (Some(readiness), None) if readiness.ready => Health::new(Role::Good, "●", "ready"),
        (Some(_), None) => Health::new(Role::Warning, "!", "not ready"),
        _ => Health::new(Role::Muted, "●", "connected"),
    }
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

/// Every connection in full, if that fits the width. Otherwise the current agent comes first and
/// in full, and the other agents have only a name and a symbol.
pub fn line(state: &State, width: usize) -> Line {
    let mut all_in_full = Line::default();
    for agent in state.agents.iter() {
        all_in_full = all_in_full.join(agent_in_full(agent, &state.zone));
    }
    all_in_full = all_in_full.join(hall(state));

    if all_in_full.width() <= width || state.agents.is_empty() {
        return all_in_full;
    }

    let mut shortened = agent_in_full(&state.agents[state.current_agent], &state.zone);
    for (id, agent) in state.agents.with_ids() {
        if id != state.current_agent {
            shortened = shortened.join(agent_in_brief(agent));
        }
    }

    shortened.join(hall(state))
}

fn agent_in_full(agent: &AgentState, zone: &TimeZone) -> Line {
    let health = health(agent);
    let mut line = Line::plain(format!(" {} ", agent.name()));
    line = line.and(
        health.role,
        format!("{} {} ", health.symbol, health.summary),
    );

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

/// The name and one symbol, which must also stand for the event stream.
fn agent_in_brief(agent: &AgentState) -> Line {
    let name = Line::plain(format!(" {} ", agent.name()));
    let health = health(agent);
    let is_stream_failing = matches!(
        agent.stream,
        StreamState::Stale(_) | StreamState::Retrying { .. } | StreamState::Stopped(_)
    );

    if is_stream_failing && health.role != Role::Error {
        name.and(Role::Warning, "!")
    } else {
        name.and(health.role, health.symbol)
    }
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
