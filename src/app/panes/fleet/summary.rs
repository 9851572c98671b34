//! The panels below the fleet's table: what is wrong, which causes fill the queues, and on a wide
//! screen the newest events.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use ratatui::layout::Rect;

use crate::{
    app::{components::newest_events, state::State},
    time,
    widgets::{
        Canvas, FRAME_ROWS, Line, Role, Scroll, content_width, split_left, split_top,
        table::{Column, Table},
        wrap,
    },
};

/// The frame, the titles and one cause.
const LEAST_CAUSE_ROWS: usize = FRAME_ROWS + 2;
const MOST_CAUSE_WIDTH: usize = 32;
/// The width of the causes' panel, where the events can have as much beside it.
const CAUSES_WIDTH: usize = 88;

/// The open cases of all agents that have one cause.
#[derive(Default)]
struct CauseTotal<'a> {
    count: usize,
    oldest: Option<Timestamp>,
    agents: IndexSet<&'a str>,
}

/// The trouble comes first, and the causes get the room that is left.
pub fn draw(canvas: &mut Canvas, area: Rect, state: &State) {
    let troubles = trouble_lines(state);
    if troubles.is_empty() {
        draw_causes_and_events(canvas, area, state);
        return;
    }

    let height = usize::from(area.height);
    let wrapped = wrap(&troubles, content_width(area));
    let wanted_height = wrapped.len() + FRAME_ROWS;

    if wanted_height + LEAST_CAUSE_ROWS <= height {
        let (trouble_area, causes_area) = split_top(area, wanted_height);
        draw_trouble(canvas, trouble_area, &wrapped);
        draw_causes_and_events(canvas, causes_area, state);
    } else if wanted_height <= height {
        draw_trouble(canvas, area, &wrapped);
    } else {
        // One row for each agent names more of them.
        draw_trouble(canvas, area, &troubles);
    }
}

fn trouble_lines(state: &State) -> Vec<Line> {
    let mut lines = Vec::new();

    for id in state.agents_worst_first() {
        let agent = &state.agents[id];
        if let Some(error) = agent.trouble() {
            let name = Line::new(Role::Warning, format!("{}: ", agent.name()));
            lines.push(
                name.with_hanging_indent()
                    .and(Role::Text, error.to_string()),
            );
        }
    }

    lines
}

fn draw_trouble(canvas: &mut Canvas, area: Rect, rows: &[Line]) {
    let inner = canvas.panel(area, &Line::new(Role::Title, "Trouble"), false);

    canvas.scrolled_rows(inner, rows, &Scroll::default());
}

fn draw_causes_and_events(canvas: &mut Canvas, area: Rect, state: &State) {
    if usize::from(area.width) < 2 * CAUSES_WIDTH {
        draw_causes(canvas, area, state);
        return;
    }

    let (causes_area, events_area) = split_left(area, CAUSES_WIDTH);
    draw_causes(canvas, causes_area, state);

    let inner = canvas.panel(events_area, &Line::new(Role::Title, "Newest events"), false);
    newest_events::draw(canvas, inner, None, "No events yet", state);
}

fn draw_causes(canvas: &mut Canvas, area: Rect, state: &State) {
    let totals = cause_totals(state);
    let is_complete = state
        .agents
        .iter()
        .all(|agent| !agent.queue.is_loading() && agent.queue.why_incomplete().is_none());

    let mut title = Line::new(Role::Title, "Open cases by cause");
    if !is_complete {
        title = title.and(Role::Warning, " (incomplete)");
    }
    let inner = canvas.panel(area, &title, false);

    if totals.is_empty() && is_complete {
        canvas.paragraph(inner, &[Line::new(Role::Good, "No case needs attention")]);
        return;
    }

    let causes = totals.iter().map(|(cause, _)| cause);
    let columns = [
        Column::fitting("Cause", causes, MOST_CAUSE_WIDTH),
        Column::fixed("Open", 5),
        Column::fixed("Oldest", 4),
        Column::flexible("Agents"),
    ];
    let table = Table {
        columns: &columns,
        length: totals.len(),
        selected: None,
        focused: false,
        scroll: &Scroll::default(),
    };
    table.draw(canvas, inner, |index| {
        let (cause, total) = &totals[index];
        cause_cells(cause, total, state.now)
    });
}

/// Each cause and its total, the most frequent first.
fn cause_totals(state: &State) -> Vec<(&str, CauseTotal<'_>)> {
    let mut totals: IndexMap<&str, CauseTotal> = IndexMap::new();

    for agent in state.agents.iter() {
        for case in agent.queue.cases() {
            let total = totals.entry(&case.reason_code).or_default();
            total.count += 1;
            total.oldest = total.oldest.into_iter().chain(case.created).min();
            total.agents.insert(agent.name());
        }
    }

    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(_, total)| Reverse(total.count));
    totals
}

fn cause_cells(cause: &str, total: &CauseTotal, now: Timestamp) -> Vec<Line> {
    let cause = match cause {
        "" => Line::muted("(none)"),
        named => Line::plain(named),
    };
    let oldest = total.oldest.map(|created| time::age(created, now));
    let agents: Vec<&str> = total.agents.iter().copied().collect();

    vec![
        cause,
        Line::plain(total.count.to_string()),
        Line::plain(oldest.unwrap_or_default()),
        Line::muted(agents.join(", ")),
    ]
}
