//! Draws the four panels of the Agent tab.

use ratatui::layout::{Constraint, Layout, Rect};
use serde_json::Value;

use super::{AgentPane, Panel, current_agent};
use crate::{
    app::{
        chrome,
        components::list_detail::{self, SIDE_BY_SIDE_WIDTH},
        event_line,
        state::{State, agents::AgentState},
    },
    json,
    model::{case::Case, event::StreamState},
    time,
    widgets::{
        Canvas, Line, Role, document,
        table::{Column, Table},
    },
};

/// The manifest and the status take two fifths of the height, up to this many rows.
const MOST_TOP_ROWS: u16 = 14;
/// How the manifest and the status share the width.
const TOP_COLUMNS: [Constraint; 2] = [Constraint::Fill(9), Constraint::Fill(11)];
/// The share of the cases when they stand beside the events, and when they stand above them.
const CASES_PERCENT_BESIDE: u16 = 40;
const CASES_PERCENT_ABOVE: u16 = 45;

/// Measuring every label of a long queue would slow each frame down.
const MEASURED_LABELS: usize = 50;
const MOST_LABEL_WIDTH: usize = 20;
const AGE_WIDTH: usize = 3;

impl AgentPane {
    pub(super) fn draw_panels(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let top_rows = (area.height * 2 / 5).min(MOST_TOP_ROWS);
        let rows = [Constraint::Length(top_rows), Constraint::Fill(1)];
        let [top, bottom] = Layout::vertical(rows).areas(area);

        let cases_percent = if area.width >= SIDE_BY_SIDE_WIDTH {
            CASES_PERCENT_BESIDE
        } else {
            CASES_PERCENT_ABOVE
        };
        let [manifest, status] = Layout::horizontal(TOP_COLUMNS).areas(top);
        let [cases, events] = list_detail::split(bottom, cases_percent);

        self.draw_manifest(canvas, manifest, state);
        self.draw_status(canvas, status, current_agent(state));
        self.draw_cases(canvas, cases, state);
        self.draw_events(canvas, events, state);
    }

    fn draw_manifest(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = current_agent(state);

        let mut title = format!("Manifest · {}", agent.name());
        if state.agents.len() > 1 {
            let number = state.current_agent.position() + 1;
            title += &format!(" · {number} of {}", state.agents.len());
        }
        let title = chrome::panel_title(title, &agent.info);
        let inner = canvas.panel(area, &title, self.focus == Panel::Manifest);

        let mut lines = chrome::loading_or_error(&agent.info);
        match &agent.info.value {
            Some(info) if self.shows_raw => lines.extend(document::raw(&info.json)),
            _ => lines.extend(manifest_summary(agent)),
        }

        canvas.scrolled(inner, &lines, &self.manifest_scroll);
    }

    fn draw_status(&self, canvas: &mut Canvas, area: Rect, agent: &AgentState) {
        let inner = canvas.panel(area, &status_title(agent), self.focus == Panel::Status);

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

        canvas.scrolled(inner, &lines, &self.status_scroll);
    }

    /// The agent's status, with the details of its readiness added under `(ready)`.
    fn status_with_readiness(&self, agent: &AgentState) -> Value {
        let mut status = agent.status.value.clone().unwrap_or(Value::Null);
        let Some(readiness) = &agent.readiness.value else {
            return status;
        };
        if !status.is_object() {
            return status;
        }

        // The title already says "ready", so the field that says the same is left out.
        let mut details = readiness.json.clone();
        if readiness.ready && !self.shows_raw {
            agent.dialect().readiness.state.remove_from(&mut details);
        }

        let has_fields = json::leaves(&details)
            .iter()
            .any(|(path, _)| !path.0.is_empty());
        if has_fields {
            status["(ready)"] = details;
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

        let measured = cases.iter().take(MEASURED_LABELS).chain(cases.last());
        let columns = [
            Column::fitting("", measured.map(|case| &case.label), MOST_LABEL_WIDTH),
            Column::fixed("", AGE_WIDTH),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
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

        let newest_first: Vec<_> = state
            .events
            .live()
            .rows()
            .iter()
            .rev()
            .filter(|row| row.agent == state.current_agent && row.event().is_some())
            .take(list.height.into())
            .collect();
        if newest_first.is_empty() {
            canvas.line(list, 0, &why_no_events(agent));
            return;
        }

        let style = event_line::EventLayout::within(list.width, &state.zone);
        for (position, row) in newest_first.iter().rev().enumerate() {
            canvas.line(list, position, &event_line::line(row, state, &style));
        }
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
    let health = chrome::health(agent);
    let summary = format!("{} {}", health.symbol, health.summary);
    let title = Line::new(Role::Title, "Status ").and(health.role, summary);

    let has_failed = agent.info.error.is_some() || agent.status.error.is_some();
    if has_failed && agent.status.value.is_some() {
        title.and(Role::Warning, " (stale)")
    } else {
        title
    }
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

fn why_no_events(agent: &AgentState) -> Line {
    if agent.stream == StreamState::NotOffered {
        Line::muted("This agent offers no events")
    } else {
        Line::muted("No events yet")
    }
}
