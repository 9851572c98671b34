//! Draws the Events tab: the list with its header and warnings, and the detail beside it.

use ratatui::layout::Rect;

use super::{
    EventsPane,
    lines::{ScreenLine, group_by_row},
    sparkline::sparkline,
};
use crate::{
    app::{
        chrome,
        components::list_detail::ListSize,
        event_line,
        keys::{Action, KeyContext},
        state::{State, agents::AgentState, scrollback::Row},
    },
    model::{event::StreamState, ids::AgentId},
    text,
    widgets::{Canvas, Line, Role, document, split_bottom, split_top},
};

/// A line of the list is never too short to use more width. The detail was opened to be read, so
/// above it the list asks for no more than the selected row.
const LIST_SIZE: ListSize = ListSize {
    width: usize::MAX,
    rows: 1,
    header_rows: 1,
};

impl EventsPane {
    pub(super) fn draw_panels(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        if !self.is_detail_open {
            self.draw_list(canvas, area, state);
            return;
        }

        let (list_area, detail_area) = self.list.areas(area, LIST_SIZE);
        self.draw_detail(canvas, detail_area, state);
        if let Some(list_area) = list_area {
            self.draw_list(canvas, list_area, state);
        }
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let title = self.title(state);
        let inner = self.list.draw_list_panel(canvas, area, &title, state);
        let inner = self.draw_reading_bars(canvas, inner, state);

        let (header_area, below_header) = split_top(inner, 1);
        self.draw_header(canvas, header_area, state);
        let below_warnings = self.draw_warnings(canvas, below_header, state);

        let unknown_fields = state.events.filter_warnings().into_iter();
        let notes: Vec<Line> = unknown_fields
            .map(|text| Line::new(Role::Warning, text))
            .collect();
        let rows_area = canvas.paragraph(below_warnings, &notes);

        let rows_area = self.draw_column_headings(canvas, rows_area, state);
        let lines = self.lines_in_view(rows_area, state);
        self.draw_lines(canvas, rows_area, &lines, state);
        if !self.list.is_detail_focused {
            self.make_lines_clickable(canvas, rows_area, &lines, state);
        }

        if state.events.counts().shown == 0 {
            // There may be markers on the screen although there is no event.
            let (_, below_lines) = split_top(rows_area, lines.len());
            canvas.paragraph(below_lines, &[Line::muted(why_no_event_is_shown(state))]);
        }
    }

    /// Draws the bars of the search and of the range, and returns the area left above them.
    fn draw_reading_bars(&self, canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
        let above_search = self
            .reading
            .search
            .draw(canvas, area, KeyContext::Events, state);
        let Some(prompt) = self.range_prompt(state) else {
            return above_search;
        };

        let (above_prompt, prompt_area) = split_bottom(above_search, 1);
        canvas.line(prompt_area, 0, &prompt);
        above_prompt
    }

    /// Returns the area that is left below the headings.
    fn draw_column_headings(&self, canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
        let Some(headings) = self.column_headings(area, state) else {
            return area;
        };

        let (headings_area, below) = split_top(area, 1);
        canvas.line(headings_area, 0, &headings);
        below
    }

    fn title(&self, state: &State) -> Line {
        let filter = state.events.filter();
        let only_agent = if state.agents.len() == 1 {
            Some(AgentId::FIRST)
        } else {
            filter.agent
        };

        let mut title = match only_agent {
            Some(agent) => {
                let agent = &state.agents[agent];
                let stream_state = chrome::stream_label(&agent.stream, self.zone(state));
                Line::new(Role::Title, format!("Events · {} ", agent.name())).join(stream_state)
            }
            None => Line::new(Role::Title, "Events · all agents"),
        };

        if let Some(subject) = &filter.subject {
            let noun = subject.kind.noun();
            title = title.and(Role::Key, format!(" · only {noun} {}", subject.id));
        }
        title = title.join(self.span_label(state));
        if self.shows_utc {
            title = title.and(Role::Muted, " · UTC");
        }

        let hidden_count = self.reading.fields.layout().hidden.len();
        if hidden_count > 0 {
            let fields = text::count(hidden_count, "field");
            title = title.and(Role::Muted, format!(" · {fields} hidden"));
        }
        if self.reading.sideways > 0 && !self.wraps_lines {
            let column = self.reading.sideways + 1;
            title = title.and(Role::Muted, format!(" · from column {column}"));
        }

        title
    }

    /// Draws the summary, and the sparkline if there is room for it.
    fn draw_header(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let summary = self
            .loading_line(state)
            .unwrap_or_else(|| self.summary(state));
        canvas.line(area, 0, &summary);

        let chart = sparkline(&state.events.live().rate(state.now), canvas.has_colour());
        if summary.width() + chart.width() < usize::from(area.width) {
            canvas.right_aligned(area, 0, &chart);
        }
    }

    /// Says whether the view is following, and how many events there are.
    fn summary(&self, state: &State) -> Line {
        let events = &state.events;
        let mut line = match self.viewport.arrivals_during_pause(events) {
            _ if events.is_past() => {
                let key = state.keymap.key(KeyContext::Events, Action::Follow);
                Line::new(Role::Warning, format!("in the past, {key} returns"))
            }
            Some(arrivals) => Line::new(Role::Warning, format!("paused, {arrivals} new")),
            None => Line::new(Role::Good, "following"),
        };

        let counts = events.counts();
        let in_memory = if counts.shown == counts.in_memory {
            format!(" · {} kept", counts.in_memory)
        } else {
            format!(" · {} of {} kept", counts.shown, counts.in_memory)
        };
        line = line.and(Role::Muted, in_memory);

        if counts.scrolled_out > 0 && !events.is_past() {
            line = line.and(
                Role::Muted,
                format!(" · {} scrolled out", counts.scrolled_out),
            );
        }
        if events.has_gap() {
            line = line.and(Role::Warning, " · a gap at the top");
        }
        if self.loader.is_loading() {
            line = line.and(Role::Warning, " · loading…");
        }

        line
    }

    /// Returns the area that is left below the warnings.
    fn draw_warnings(&self, canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
        let warnings: Vec<Line> = agents_in_view(state)
            .flat_map(|agent| event_line::warnings(agent, self.zone(state)))
            .chain(self.failure_lines(state))
            .collect();
        if warnings.is_empty() {
            return area;
        }

        let key = state.keymap.key(KeyContext::Console, Action::NextAgent);
        let hint = format!("{key} shows one agent at a time");

        event_line::draw_warnings_with_hint(canvas, area, warnings, Some(hint))
    }

    fn draw_lines(&self, canvas: &mut Canvas, area: Rect, lines: &[ScreenLine], state: &State) {
        let highlighted_row = self.paused_selection(state);

        for (index, line) in lines.iter().enumerate() {
            let is_highlighted = Some(line.row) == highlighted_row;
            canvas.row(area, index, &line.line, is_highlighted);
        }
    }

    /// A click on a line moves the selection by the number of rows between the two. A wrapped row
    /// has several lines, and counts once.
    fn make_lines_clickable(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        lines: &[ScreenLine],
        state: &State,
    ) {
        let selected = self.viewport.selected_id(&state.events);
        let is_selected = |row_lines: &[ScreenLine]| Some(row_lines[0].row) == selected;
        let Some(selected_index) = group_by_row(lines).position(is_selected) else {
            return;
        };

        let mut line_index = 0;
        for (row_index, row_lines) in group_by_row(lines).enumerate() {
            let distance = row_index.cast_signed() - selected_index.cast_signed();

            for _ in row_lines {
                canvas.clickable_row(area, line_index, distance);
                line_index += 1;
            }
        }
    }

    fn draw_detail(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let event = self.viewport.selected(&state.events).and_then(Row::event);

        let title = match event.and_then(|event| event.sequence) {
            Some(number) => Line::new(Role::Title, format!("Event {number}")),
            None => Line::new(Role::Title, "Event"),
        };
        let inner = self.list.draw_detail_panel(canvas, area, &title);

        let json_lines = match event {
            Some(event) => document::raw(&event.json()),
            None => Vec::new(),
        };
        canvas.scrolled(inner, &json_lines, &self.list.detail_scroll);
    }
}

fn agents_in_view(state: &State) -> impl Iterator<Item = &AgentState> {
    state
        .agents
        .with_ids()
        .filter(|(id, _)| state.events.filter().includes_agent(*id))
        .map(|(_, agent)| agent)
}

fn why_no_event_is_shown(state: &State) -> &'static str {
    if agents_in_view(state).all(|agent| agent.stream == StreamState::NotOffered) {
        "No events: no agent in view offers a history of events or a live stream"
    } else if state.events.is_filtering() {
        "Searching…"
    } else if state.events.counts().in_memory > 0 {
        "No event matches"
    } else {
        "No events yet"
    }
}
