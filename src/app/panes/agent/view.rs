//! Draws the four panels of the Agent tab.

use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Rect};
use serde_json::Value;

use super::{AgentPane, Panel, current_agent};
use crate::{
    app::{
        chrome,
        components::{list_detail::SIDE_BY_SIDE_WIDTH, newest_events},
        event_line,
        state::{State, agents::AgentState},
    },
    json,
    model::{case::Case, event::StreamState},
    time,
    widgets::{
        Canvas, FRAME_COLUMNS, FRAME_ROWS, Line, Role, content_width, document, split_left,
        split_top,
        table::{self, Column, Table},
        wrap,
    },
};

/// How the manifest and the status share the width.
const TOP_COLUMNS: [Constraint; 2] = [Constraint::Fill(9), Constraint::Fill(11)];
/// The cases' panel has room for this many rows, in which it may have to say why it has no cases.
const LEAST_CASE_ROWS: usize = 3;

/// Measuring every case of a long queue would slow each frame down.
const MEASURED_CASES: usize = 50;
const MOST_LABEL_WIDTH: usize = 20;
const MOST_TITLE_WIDTH: usize = 100;
const AGE_WIDTH: usize = 3;

// Sharing the room. Each panel gets what its content needs, and the focused one is served first.
impl AgentPane {
    pub(super) fn draw_panels(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = current_agent(state);

        let [manifest_column, status_column] = Layout::horizontal(TOP_COLUMNS).areas(area);
        let manifest = wrap(&self.manifest_lines(agent), content_width(manifest_column));
        let status = wrap(&self.status_lines(agent), content_width(status_column));

        let top_height = self.top_height(area, manifest.len().max(status.len()));
        let (top, bottom) = split_top(area, top_height);
        let (cases_area, events_area) = self.split_bottom_panels(bottom, agent);

        self.draw_manifest(canvas, manifest_column.intersection(top), &manifest, state);
        self.draw_status(canvas, status_column.intersection(top), &status, agent);
        self.draw_cases(canvas, cases_area, state);
        self.draw_events(canvas, events_area, state);
    }

    /// The height of the manifest's and the status's panels, the longer of which has these rows.
    fn top_height(&self, tab: Rect, content_rows: usize) -> usize {
        let height = usize::from(tab.height);
        let has_focus = matches!(self.focus, Panel::Manifest | Panel::Status);

        let tallest = if has_focus {
            height * 3 / 5
        } else if tab.width >= SIDE_BY_SIDE_WIDTH {
            height * 2 / 5
        } else {
            height * 3 / 10
        };

        (content_rows + FRAME_ROWS).min(tallest)
    }

    /// The areas of the cases and of the events.
    fn split_bottom_panels(&self, bottom: Rect, agent: &AgentState) -> (Rect, Rect) {
        let cases = agent.queue.cases();

        if bottom.width >= SIDE_BY_SIDE_WIDTH {
            let width = usize::from(bottom.width);
            let wanted = table::wanted_width(case_columns(cases).iter().map(Column::width));

            return split_left(
                bottom,
                (wanted + FRAME_COLUMNS).clamp(width / 4, width * 3 / 5),
            );
        }

        let height = usize::from(bottom.height);
        let tallest = match self.focus {
            Panel::Cases => height * 2 / 3,
            Panel::Events => height * 2 / 5,
            Panel::Manifest | Panel::Status => height / 2,
        };
        let wanted = cases.len().max(LEAST_CASE_ROWS) + FRAME_ROWS;

        split_top(bottom, wanted.min(tallest))
    }
}

// The panels.
impl AgentPane {
    fn draw_manifest(&self, canvas: &mut Canvas, area: Rect, rows: &[Line], state: &State) {
        let agent = current_agent(state);

        let mut title = format!("Manifest · {}", agent.name());
        if state.agents.len() > 1 {
            let number = state.current_agent.position() + 1;
            title += &format!(" · {number} of {}", state.agents.len());
        }
        let title = chrome::panel_title(title, &agent.info);
        let inner = canvas.panel(area, &title, self.focus == Panel::Manifest);

        canvas.scrolled_rows(inner, rows, &self.manifest_scroll);
    }

    fn manifest_lines(&self, agent: &AgentState) -> Vec<Line> {
        let mut lines = chrome::loading_or_error(&agent.info);
        match &agent.info.value {
            Some(info) if self.shows_raw => lines.extend(document::raw(&info.json)),
            _ => lines.extend(manifest_summary(agent)),
        }

        lines
    }

    fn draw_status(&self, canvas: &mut Canvas, area: Rect, rows: &[Line], agent: &AgentState) {
        let inner = canvas.panel(area, &status_title(agent), self.focus == Panel::Status);

        canvas.scrolled_rows(inner, rows, &self.status_scroll);
    }

    fn status_lines(&self, agent: &AgentState) -> Vec<Line> {
        // If the agent cannot be reached at all, the manifest's panel already says why.
        let mut lines = Vec::new();
        if agent.info.error.is_none() {
            lines = chrome::loading_or_error(&agent.status);
        }
        if let Some(error) = &agent.readiness.error {
            lines.push(Line::error(&error.clone().context("readiness")));
        }

        match self.status_with_readiness(agent) {
            Value::Null => {}
            status if self.shows_raw => lines.extend(document::raw(&status)),
            status => lines.extend(document::fields(&status)),
        }

        lines
    }

    /// The agent's status, with the details of its readiness added under `(ready)`.
    fn status_with_readiness(&self, agent: &AgentState) -> Value {
        let mut status = agent.status.value.clone().unwrap_or(Value::Null);
        let Some(readiness) = &agent.readiness.value else {
            return status;
        };

        // The title already says "ready", so the field that says the same is left out.
        let mut details = readiness.json.clone();
        if readiness.ready && !self.shows_raw {
            agent.dialect().readiness.state.remove_from(&mut details);
        }

        let has_fields = json::leaves(&details)
            .iter()
            .any(|(path, _)| !path.0.is_empty());
        if has_fields && let Some(fields) = status.as_object_mut() {
            let name = "(ready)".to_owned();

            // Why the agent is not ready comes first, so that a small panel shows it.
            if readiness.ready {
                fields.insert(name, details);
            } else {
                fields.shift_insert(0, name, details);
            }
        }

        status
    }

    fn draw_cases(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = current_agent(state);
        let cases = agent.queue.cases();
        let is_focused = self.focus == Panel::Cases;

        let title = match agent.queue.value {
            Some(_) => format!("Open cases · {}", cases.len()),
            None => "Open cases".to_owned(),
        };
        let inner = canvas.panel(area, &chrome::panel_title(title, &agent.queue), is_focused);

        if cases.is_empty() {
            canvas.paragraph(inner, &why_no_cases(agent));
            return;
        }

        let table = Table {
            columns: &case_columns(cases),
            length: cases.len(),
            selected: Some(self.selected_row(agent)),
            focused: is_focused,
            scroll: &self.cases_scroll,
        };
        table.draw(canvas, inner, |row| case_cells(&cases[row], state));
    }

    fn draw_events(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = current_agent(state);

        let stream = chrome::stream_label(&agent.stream, &state.zone);
        let title = Line::new(Role::Title, "Events ").join(stream);
        let inner = canvas.panel(area, &title, self.focus == Panel::Events);

        let warnings = event_line::warnings(agent, &state.zone);
        let list = event_line::draw_warnings(canvas, inner, warnings);

        let placeholder = why_no_events(agent);
        newest_events::draw(canvas, list, Some(state.current_agent), placeholder, state);
    }
}

/// What the agent says of itself, if it has answered, and then its address.
fn manifest_summary(agent: &AgentState) -> Vec<Line> {
    let mut facts = match &agent.info.value {
        Some(info) => info.summary.clone(),
        None => Vec::new(),
    };
    facts.push(("address".to_owned(), agent.connection.address.to_string()));

    document::labelled(facts)
}

fn status_title(agent: &AgentState) -> Line {
    let title = Line::new(Role::Title, "Status ").join(chrome::health(agent).mark());

    let has_failed = agent.info.error.is_some() || agent.status.error.is_some();
    if has_failed && agent.status.value.is_some() {
        title.and(Role::Warning, " (stale)")
    } else {
        title
    }
}

fn case_columns(cases: &[Arc<Case>]) -> [Column; 3] {
    let measured = || cases.iter().take(MEASURED_CASES).chain(cases.last());
    let labels = measured().map(|case| &case.label);
    let titles = measured().map(|case| &case.title);

    [
        Column::fitting("", labels, MOST_LABEL_WIDTH),
        Column::fixed("", AGE_WIDTH),
        Column::fitting("", titles, MOST_TITLE_WIDTH).stretched(),
    ]
}

fn case_cells(case: &Case, state: &State) -> Vec<Line> {
    let age = case.created.map(|created| time::age(created, state.now));

    vec![
        Line::plain(&case.label),
        Line::muted(age.unwrap_or_default()),
        Line::plain(&case.title),
    ]
}

fn why_no_cases(agent: &AgentState) -> Vec<Line> {
    if agent.info.error.is_some() {
        return vec![Line::muted("Not known until the agent answers")];
    }

    let error_or_loading = chrome::loading_or_error(&agent.queue);
    if error_or_loading.is_empty() {
        vec![Line::new(Role::Good, "No case needs attention")]
    } else {
        error_or_loading
    }
}

fn why_no_events(agent: &AgentState) -> &'static str {
    if agent.stream == StreamState::NotOffered {
        "This agent offers no events"
    } else {
        "No events yet"
    }
}
