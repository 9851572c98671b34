//! The newest live events, for a panel that only shows them.

use ratatui::layout::Rect;

use crate::{
    app::{
        event_line::{self, EventLayout},
        state::{State, scrollback::Row},
    },
    model::ids::AgentId,
    widgets::{Canvas, Line},
};

/// Draws as many events as fit, oldest first, or else `placeholder`. With no `agent`, the events
/// are those of all agents, and name theirs.
pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    agent: Option<AgentId>,
    placeholder: &str,
    state: &State,
) {
    let is_wanted = |row: &&Row| row.event().is_some() && agent.is_none_or(|id| id == row.agent);
    let rows = state.events.live().rows().iter().rev();
    let newest_first: Vec<&Row> = rows.filter(is_wanted).take(area.height.into()).collect();

    if newest_first.is_empty() {
        canvas.line(area, 0, &Line::muted(placeholder));
        return;
    }

    let mut layout = EventLayout::within(area.width, &state.zone);
    if agent.is_none() {
        layout.add_agent_column(state);
    }

    for (position, row) in newest_first.iter().rev().enumerate() {
        canvas.line(area, position, &event_line::line(row, state, &layout));
    }
}
