//! How events, and what was kept back from them, read on every tab.

use jiff::tz::TimeZone;

use super::{
    agent_state::AgentState,
    scrollback::{Content, Row},
    shared::Shared,
};
use crate::{
    clients::eacp::{events::Severity, set_dialect_entry},
    text, time,
    widgets::{Line, Role},
    workflows::tail::Link,
};

pub struct Style<'a> {
    pub zone: &'a TimeZone,
    /// Zero leaves the column out.
    pub agent_width: usize,
    pub type_width: usize,
    /// How many cells of text are worth building.
    pub limit: usize,
}

impl<'a> Style<'a> {
    pub fn within(width: u16, zone: &'a TimeZone) -> Self {
        let limit = usize::from(width);
        Self { zone, agent_width: 0, type_width: if limit < 60 { 0 } else { (limit / 5).min(24) }, limit }
    }
}

pub fn line(row: &Row, shared: &Shared, style: &Style) -> Line {
    let agent = &shared.agents[row.agent];
    let note = |text: String| Line::new(Role::Warning, format!("── {}: {text} ──", agent.name()));
    let event = match &row.content {
        Content::Event(event) => event,
        Content::LeftOff => return note("you left off here".to_owned()),
        Content::Restarted => return note("the agent's numbering started again".to_owned()),
        Content::Gap { after, until } => {
            return note(format!("a gap, numbers {} to {until}; Enter loads it", after + 1));
        }
    };
    let details = event.details(agent.dialect());
    let at = details.time.unwrap_or_else(|| row.arrived());
    let is_today = style.zone.to_datetime(at).date() == style.zone.to_datetime(shared.now).date();
    let when = if is_today { time::clock(at, style.zone) } else { time::date_and_clock(at, style.zone) };
    let (role, severity) = match event.severity {
        Severity::Error => (Role::Error, details.severity.to_uppercase()),
        Severity::Warning => (Role::Warning, "WARN".to_owned()),
        Severity::Ordinary => (Role::Muted, details.severity.to_lowercase()),
    };
    let column = |text: &str, width: usize| if width == 0 { String::new() } else { text::pad(text, width) + " " };
    let head = Line::muted(when + " ").and(Role::Key, column(agent.name(), style.agent_width));
    let head = head
        .and(role, column(text::fitting(&severity, 5), 5))
        .and(Role::Muted, column(&details.kind, style.type_width));
    let cut = |text: &str| text::clip(text, style.limit).into_owned();
    match (details.message.is_empty(), style.type_width) {
        (false, _) => head
            .hang_here()
            .and(Role::Text, cut(&details.message))
            .and(Role::Muted, format!("  {}", cut(&details.rest))),
        (true, 0) => head.hang_here().and(Role::Text, cut(format!("{} {}", details.kind, details.rest).trim())),
        (true, _) => head.hang_here().and(Role::Text, cut(&details.rest)),
    }
}

/// Why some of an agent's events are not there.
pub fn warnings(agent: &AgentState) -> Vec<Line> {
    let head = || Line::new(Role::Warning, format!("{}: ", agent.name()));
    let mut lines = Vec::new();
    if let Link::Retrying { why, .. } | Link::Stopped(why) = &agent.link {
        lines.push(head().join(Line::error(why)));
    }
    if agent.withheld > 0 {
        let advice = format!(
            " for want of a masking mark. If the agent has its own: {}",
            set_dialect_entry(agent.name(), "event_masked")
        );
        lines.push(head().and(Role::Warning, format!("{} withheld", agent.withheld)).and(Role::Muted, advice));
    }
    if agent.malformed > 0 {
        lines.push(
            head()
                .and(Role::Warning, format!("{} skipped", agent.malformed))
                .and(Role::Muted, ": malformed, or over 1 MB"),
        );
    }
    lines
}
