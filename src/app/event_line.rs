//! How events, and what was kept back from them, read on every tab.

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use super::{
    keys::{Action, KeyContext},
    state::{
        State,
        agents::AgentState,
        scrollback::{Content, Row},
    },
};
use crate::{
    model::event::{Severity, StreamState},
    text, time,
    widgets::{Canvas, Line, Role, split_top, wrap},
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
        Self {
            zone,
            agent_width: 0,
            type_width: if limit < 60 { 0 } else { (limit / 5).min(24) },
            limit,
        }
    }
}

pub fn line(row: &Row, state: &State, style: &Style) -> Line {
    let agent = &state.agents[row.agent];
    let note = |text: String| Line::new(Role::Warning, format!("── {}: {text} ──", agent.name()));
    let event = match &row.content {
        Content::Event(event) => event,
        Content::LeftOff => return note("you left off here".to_owned()),
        Content::Restarted => return note("the agent's numbering started again".to_owned()),
        Content::Gap { after, until } => {
            let open = state.keymap.key(KeyContext::Events, Action::Open);
            return note(format!(
                "a gap, numbers {} to {until}; {open} loads it",
                after + 1
            ));
        }
    };
    let details = event.details(agent.dialect());
    let at = details.time.unwrap_or_else(|| row.arrived());
    let is_today = style.zone.to_datetime(at).date() == style.zone.to_datetime(state.now).date();
    let when = if is_today {
        time::clock(at, style.zone)
    } else {
        time::date_and_clock(at, style.zone)
    };
    let (role, severity) = match event.severity {
        Severity::Error => (Role::Error, details.severity.to_uppercase()),
        Severity::Warning => (Role::Warning, "WARN".to_owned()),
        Severity::Ordinary => (Role::Muted, details.severity.to_lowercase()),
    };
    let column = |text: &str, width: usize| {
        if width == 0 {
            String::new()
        } else {
            text::pad(text, width) + " "
        }
    };
    let head = Line::muted(when + if details.time.is_some() { " " } else { "~" })
        .and(Role::Key, column(agent.name(), style.agent_width));
    let head = head
        .and(
            role,
            column(
                text::fitting(&severity, if text::width(&severity) > 5 { 4 } else { 5 }),
                5,
            ),
        )
        .and(
            Role::Muted,
            column(&end_of(&details.kind, style.type_width), style.type_width),
        );
    let cut = |text: &str| text::clip(text, style.limit).into_owned();
    match (details.message.is_empty(), style.type_width) {
        (false, _) => head
            .hang_here()
            .and(Role::Text, cut(&details.message))
            .and(Role::Muted, format!("  {}", cut(&details.rest))),
        (true, 0) => head.hang_here().and(
            Role::Text,
            cut(format!("{} {}", details.kind, details.rest).trim()),
        ),
        (true, _) => head.hang_here().and(Role::Text, cut(&details.rest)),
    }
}

/// Types that share a long start differ at the end.
fn end_of(kind: &str, width: usize) -> String {
    match kind.chars().count().checked_sub(width) {
        Some(over @ 1..) => format!("…{}", kind.chars().skip(over + 1).collect::<String>()),
        _ => kind.to_owned(),
    }
}

/// Why some of an agent's events are not there.
pub fn warnings(agent: &AgentState, zone: &TimeZone) -> Vec<Line> {
    let link = match &agent.stream {
        StreamState::Retrying { why, .. } | StreamState::Stopped(why) => Some(Line::error(why)),
        StreamState::Stale(since) => Some(Line::new(
            Role::Warning,
            format!("stale: no heartbeat since {}", time::clock(*since, zone)),
        )),
        _ => None,
    };
    let counted = |count: u64, word: &str, why: &str| {
        (count > 0)
            .then(|| Line::new(Role::Warning, format!("{count} {word}")).and(Role::Muted, why))
    };
    let withheld = counted(
        agent.withheld,
        "withheld",
        ": no masking mark. See the dialect's event_masked",
    );
    let skipped = counted(agent.malformed, "skipped", ": malformed, or over 1 MB");
    let all = [
        link,
        agent.degraded.as_ref().map(Line::error),
        withheld,
        skipped,
    ]
    .into_iter()
    .flatten();
    all.map(|line| Line::new(Role::Warning, format!("{}: ", agent.name())).join(line))
        .collect()
}

/// Whole if they fit in a third of `area`, and otherwise a row each. Returns what is left below.
pub fn draw_warnings(canvas: &mut Canvas, area: Rect, mut warnings: Vec<Line>) -> Rect {
    let room = (usize::from(area.height) / 3).max(2);
    if wrap(&warnings, area.width).len() <= room {
        return canvas.paragraph(area, &warnings);
    }
    if warnings.len() > room {
        let more = warnings.split_off(room - 1).len();
        warnings.push(Line::new(
            Role::Warning,
            format!("and {more} more warnings; ] shows one agent at a time"),
        ));
    }
    warnings
        .iter()
        .enumerate()
        .for_each(|(row, line)| canvas.line(area, row, line));
    split_top(area, warnings.len()).1
}
