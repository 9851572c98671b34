//! Formats an event as one line, and the warnings about an agent's events, for every tab.

use jiff::tz::TimeZone;
use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

use super::{
    keys::{Action, KeyContext},
    state::{
        State,
        agents::AgentState,
        scrollback::{Content, Row},
    },
};
use crate::{
    model::{
        change::AgentChange,
        event::{
            Event, EventDetails, EventField, HELD_BACK_WARNING, Severity, StreamState, join_fields,
        },
    },
    text, time,
    widgets::{Canvas, Line, Role, split_top, wrap},
    workflows::preferences::Preference,
};

const SEVERITY_WIDTH: usize = 5;
const MAX_TYPE_WIDTH: usize = 24;
/// In a narrower area, the event's type has no column.
const MIN_WIDTH_FOR_TYPE: usize = 60;
/// Warnings may take a third of their area, and always this many rows.
const MIN_WARNING_ROWS: usize = 2;

/// Which fields the operator has hidden, and which have a column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FieldLayout {
    pub columns: Vec<FieldColumn>,
    pub hidden: Vec<String>,
}

/// A field that has a column of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldColumn {
    pub name: String,
    pub width: usize,
}

impl Preference for FieldLayout {
    const NAME: &'static str = "event_fields";
}

impl FieldLayout {
    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.name == name)
    }

    pub fn is_hidden(&self, name: &str) -> bool {
        self.hidden.iter().any(|hidden| hidden == name)
    }
}

/// Every field follows the message.
static PLAIN_FIELDS: FieldLayout = FieldLayout {
    columns: Vec::new(),
    hidden: Vec::new(),
};

/// How the lines of events are laid out. A column of width zero is left out.
pub struct EventLayout<'a> {
    pub zone: &'a TimeZone,
    pub agent_width: usize,
    pub type_width: usize,
    /// Text is cut to this width, so that no time is spent on what lies beyond the screen's edge.
    pub text_width: usize,
    pub fields: &'a FieldLayout,
    /// How many columns are scrolled out. The time, the agent and the level stay where they are.
    pub sideways: usize,
}

impl<'a> EventLayout<'a> {
    /// The layout for an area of this width, with no column for the agent.
    pub fn within(width: u16, zone: &'a TimeZone) -> Self {
        let width = usize::from(width);
        let type_width = if width < MIN_WIDTH_FOR_TYPE {
            0
        } else {
            (width / 5).min(MAX_TYPE_WIDTH)
        };

        Self {
            zone,
            agent_width: 0,
            type_width,
            text_width: width,
            fields: &PLAIN_FIELDS,
            sideways: 0,
        }
    }

    /// Adds a column for the agents' names, which takes at most a quarter of the width.
    pub fn add_agent_column(&mut self, state: &State) {
        let name_widths = state.agents.iter().map(|agent| text::width(agent.name()));

        self.agent_width = name_widths.max().unwrap_or(0).min(self.text_width / 4);
    }
}

/// The line for a row of the scrollback, which is an event, a change or a marker between events.
pub fn line(row: &Row, state: &State, layout: &EventLayout) -> Line {
    match &row.content {
        Content::Event(event) => event_line(event, row, state, layout),
        Content::Change(change) => change_line(change, row, state, layout),
        _ => {
            let agent_name = state.agents[row.agent].name();
            let marker = remark(row, state);
            Line::new(Role::Warning, format!("── {agent_name}: {marker} ──"))
        }
    }
}

/// What a row that is not an event says.
pub fn remark(row: &Row, state: &State) -> String {
    match &row.content {
        Content::Event(_) => String::new(),
        Content::Change(change) => change.text(),
        Content::LeftOff => "you left off here".to_owned(),
        Content::Restarted => "the agent's numbering started again".to_owned(),
        Content::Gap(gap) => {
            let first = gap.after + 1;
            let key = state.keymap.key(KeyContext::Events, Action::Open);
            format!("a gap, numbers {first} to {}; {key} loads it", gap.until)
        }
    }
}

/// The names of the operator's columns, placed to stand above the values of this row.
pub fn column_headings(row: &Row, state: &State, layout: &EventLayout) -> Line {
    let time = time::clock_or_date(row.arrived_at(), state.now, layout.zone) + " ";
    let fixed = time + &column("", layout.agent_width) + &column("", SEVERITY_WIDTH);

    let mut headings = Line::muted(column("", layout.type_width));
    for field in &layout.fields.columns {
        let name = clip_start(&field.name, field.width);
        headings = headings.and(Role::Title, column(&name, field.width));
    }

    Line::muted(" ".repeat(text::width(&fixed))).join(headings.scrolled_left(layout.sideways))
}

/// The agent's name in its own colour. The agents take the theme's six colours in turn.
fn agent_column(row: &Row, state: &State, layout: &EventLayout) -> Line {
    let role = Role::CAUSES[row.agent.position() % Role::CAUSES.len()];
    let name = state.agents[row.agent].name();

    Line::new(role, column(name, layout.agent_width))
}

fn change_line(change: &AgentChange, row: &Row, state: &State, layout: &EventLayout) -> Line {
    let time = time::clock_or_date(change.time, state.now, layout.zone) + " ";
    let text = Line::new(Role::Title, text::clip(&change.text(), layout.text_width));

    Line::muted(time)
        .join(agent_column(row, state, layout))
        .and(Role::Title, column("────", SEVERITY_WIDTH))
        .with_hanging_indent()
        .join(text.scrolled_left(layout.sideways))
}

fn event_line(event: &Event, row: &Row, state: &State, layout: &EventLayout) -> Line {
    let agent = &state.agents[row.agent];
    let (details, fields) = event.details_and_fields(agent.dialect());

    // A `~` shows that the event has no time of its own.
    let time = match details.time {
        Some(time) => time::clock_or_date(time, state.now, layout.zone) + " ",
        None => time::clock_or_date(row.arrived_at(), state.now, layout.zone) + "~",
    };
    let (severity_role, severity) = match event.severity {
        Severity::Error => (Role::Error, details.severity.to_uppercase()),
        Severity::Warning => (Role::Warning, "WARN".to_owned()),
        Severity::Ordinary => (Role::Muted, details.severity.to_lowercase()),
    };

    let fixed = Line::muted(time)
        .join(agent_column(row, state, layout))
        .and(severity_role, column(abbreviate(&severity), SEVERITY_WIDTH));
    let columns = field_columns(&details, &fields, layout);
    let text = message_and_fields(&details, fields, layout);

    if layout.sideways == 0 {
        fixed.join(columns).with_hanging_indent().join(text)
    } else {
        fixed.join(columns.join(text).scrolled_left(layout.sideways))
    }
}

/// The event's type, and the fields that the operator has made columns.
fn field_columns(details: &EventDetails, fields: &[EventField], layout: &EventLayout) -> Line {
    let kind = clip_start(&details.kind, layout.type_width);
    let mut line = Line::muted(column(&kind, layout.type_width));

    for wanted in &layout.fields.columns {
        let field = fields.iter().find(|field| field.name == wanted.name);
        let value = field.map_or("", |field| &field.value);

        line = line.and(Role::Text, column(value, wanted.width));
    }

    line
}

/// The event's message, and the fields that are neither hidden nor in a column.
fn message_and_fields(
    details: &EventDetails,
    mut fields: Vec<EventField>,
    layout: &EventLayout,
) -> Line {
    let clip = |text: &str| text::clip(text, layout.text_width).into_owned();

    let chosen = layout.fields;
    fields.retain(|field| !chosen.is_hidden(&field.name) && !chosen.has_column(&field.name));
    let fields = join_fields(&fields);

    if !details.message.is_empty() {
        Line::plain(clip(&details.message)).and(Role::Muted, format!("  {}", clip(&fields)))
    } else if layout.type_width == 0 {
        // The type has no column, so it stands in for the missing message.
        let text = format!("{} {fields}", details.kind);
        Line::plain(clip(text.trim()))
    } else {
        Line::plain(clip(&fields))
    }
}

/// The text padded to the width, and a space. A column of width zero is empty.
fn column(text: &str, width: usize) -> String {
    if width == 0 {
        String::new()
    } else {
        text::pad(text, width) + " "
    }
}

/// A severity that is too long for its column is cut to four letters, such as "CRIT".
fn abbreviate(severity: &str) -> &str {
    if text::width(severity) > SEVERITY_WIDTH {
        text::prefix_that_fits(severity, SEVERITY_WIDTH - 1)
    } else {
        severity
    }
}

/// Cuts a type that is too long at its start, because long types tend to differ at the end.
fn clip_start(kind: &str, width: usize) -> String {
    let excess = kind.chars().count().saturating_sub(width);
    if excess == 0 {
        return kind.to_owned();
    }

    // One more character makes room for the ellipsis.
    let end: String = kind.chars().skip(excess + 1).collect();
    format!("…{end}")
}

/// One line for each reason why some of an agent's events are missing.
pub fn warnings(agent: &AgentState, zone: &TimeZone) -> Vec<Line> {
    let mut warnings = Vec::new();
    let mut warn = |warning: Line| {
        let name = Line::new(Role::Warning, format!("{}: ", agent.name()));
        warnings.push(name.join(warning));
    };

    match &agent.stream {
        StreamState::Retrying { why, .. } | StreamState::Stopped(why) => warn(Line::error(why)),
        StreamState::Stale(since) => {
            let since = time::clock(*since, zone);
            warn(Line::new(
                Role::Warning,
                format!("stale: no heartbeat since {since}"),
            ));
        }
        StreamState::HeldBack => warn(Line::new(Role::Warning, HELD_BACK_WARNING)),
        _ => {}
    }
    if let Some(error) = &agent.feed_error {
        warn(Line::error(error));
    }
    if agent.withheld_events > 0 {
        let count = Line::new(Role::Warning, format!("{} withheld", agent.withheld_events));
        let reason = ": not marked as masked. See the dialect's event_masked";
        warn(count.and(Role::Muted, reason));
    }
    if agent.malformed_events > 0 {
        let count = Line::new(Role::Warning, format!("{} skipped", agent.malformed_events));
        warn(count.and(Role::Muted, ": malformed, or over 1 MB"));
    }

    warnings
}

/// Draws warnings at the top of `area`, and returns the area left below them. They are wrapped if
/// they then fit in a third of the area. Otherwise each gets one row, and the last are left out.
pub fn draw_warnings(canvas: &mut Canvas, area: Rect, warnings: Vec<Line>) -> Rect {
    draw_warnings_with_hint(canvas, area, warnings, None)
}

/// Like [`draw_warnings`], with a hint on how to see the warnings that are left out.
pub fn draw_warnings_with_hint(
    canvas: &mut Canvas,
    area: Rect,
    mut warnings: Vec<Line>,
    hint: Option<String>,
) -> Rect {
    let most_rows = (usize::from(area.height) / 3).max(MIN_WARNING_ROWS);
    if wrap(&warnings, area.width).len() <= most_rows {
        return canvas.paragraph(area, &warnings);
    }

    if warnings.len() > most_rows {
        let left_out = warnings.split_off(most_rows - 1).len();
        let summary = match hint {
            Some(hint) => format!("and {left_out} more warnings; {hint}"),
            None => format!("and {left_out} more warnings"),
        };
        warnings.push(Line::new(Role::Warning, summary));
    }

    for (row, warning) in warnings.iter().enumerate() {
        canvas.line(area, row, warning);
    }

    let (_, below) = split_top(area, warnings.len());
    below
}
