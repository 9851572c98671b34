//! The search, which highlights its matches and goes from one to the next. Unlike the filter, it
//! hides nothing. It is written in the filter's language.

use ratatui::layout::Rect;

use super::EventsPane;
use crate::{
    app::{
        context::Context,
        keys::{Action, KeyContext},
        state::{
            State,
            scrollback::{Content, Row, RowId},
        },
    },
    model::ids::ByAgent,
    widgets::{Canvas, Line, Role, TextField, split_bottom},
    workflows::filter::FilterQuery,
};

/// What is searched for, and the field in which it is typed.
#[derive(Default)]
pub struct Search {
    /// The field, while the operator is typing in it.
    pub field: Option<TextField>,
    /// The last valid query.
    pub query: FilterQuery,
    query_text: String,
    /// Why the text in the field is not a valid query.
    error: Option<String>,
}

impl Search {
    pub fn is_typing(&self) -> bool {
        self.field.is_some()
    }

    pub fn is_in_use(&self) -> bool {
        self.is_typing() || !self.query.is_empty()
    }

    pub fn start_typing(&mut self) {
        *self = Self {
            field: Some(TextField::line("")),
            ..Self::default()
        };
    }

    pub fn on_field_changed(&mut self) {
        let Some(text) = self.field.as_ref().map(TextField::text) else {
            return;
        };

        match FilterQuery::parse(&text) {
            Ok(query) => {
                self.query = query;
                self.query_text = text;
                self.error = None;
            }
            Err(error) => self.error = Some(error),
        }
    }

    /// Draws the bar at the bottom of `area` if it is in use, and returns the area left above it.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
        if !self.is_in_use() {
            return area;
        }

        let (above_bar, bar) = split_bottom(area, 1);
        let label = Line::new(Role::Key, "Find: ");
        match &self.field {
            Some(field) => field.draw_labelled(canvas, bar, &label, true),
            None => canvas.line(bar, 0, &label.join(self.summary(state))),
        }

        let Some(error) = &self.error else {
            return above_bar;
        };
        let (above_error, error_area) = split_bottom(above_bar, 1);
        canvas.line(error_area, 0, &Line::new(Role::Error, error));

        above_error
    }

    fn summary(&self, state: &State) -> Line {
        let next = state.keymap.key(KeyContext::Events, Action::NextMatch);
        let previous = state.keymap.key(KeyContext::Events, Action::PreviousMatch);
        let clear = state.keymap.key(KeyContext::List, Action::Back);

        Line::plain(&self.query_text).and(
            Role::Muted,
            format!("  {next} later · {previous} earlier · {clear} clears"),
        )
    }

    fn first_match<'a>(
        &self,
        mut rows: impl Iterator<Item = &'a Row>,
        state: &State,
    ) -> Option<RowId> {
        let mut query = self.query.clone();
        query.set_now(state.now);
        let queries: ByAgent<FilterQuery> = state
            .agents
            .iter()
            .map(|agent| query.for_events(agent.dialect()))
            .collect();

        let found = rows.find(|row| {
            let name = state.agents[row.agent].name();

            match &row.content {
                Content::Event(event) => {
                    queries[row.agent].matches(&event.raw, &event.labels(name))
                }
                Content::Change(change) => {
                    let record = serde_json::json!({"message": change.text()});
                    query.matches(&record.to_string(), &[("agent", name)])
                }
                _ => false,
            }
        });
        found.map(|row| row.id)
    }
}

impl EventsPane {
    /// Closes the field, and goes to the nearest match: below a paused selection if there is one,
    /// or else above.
    pub(super) fn confirm_search(&mut self, cx: &mut Context) {
        let search = &mut self.reading.search;
        if search.error.is_some() {
            return;
        }

        search.field = None;
        if search.query.is_empty() {
            return;
        }

        cx.state.events.finish_filtering();
        let nearest = self
            .later_match(0, &cx.state)
            .or_else(|| self.earlier_match(0, &cx.state));
        self.go_to_match(nearest, "No match", cx);
    }

    pub(super) fn go_to_next_match(&mut self, cx: &mut Context) {
        // No match can follow the newest row, so the operator wants the latest one.
        if !self.viewport.is_paused() {
            self.go_to_previous_match(cx);
            return;
        }

        let found = self.later_match(1, &cx.state);
        self.go_to_match(found, "No later match", cx);
    }

    pub(super) fn go_to_previous_match(&mut self, cx: &mut Context) {
        cx.state.events.finish_filtering();

        // While following, no row is highlighted, so the newest row counts too.
        let rows_to_skip = usize::from(self.viewport.is_paused());
        let found = self.earlier_match(rows_to_skip, &cx.state);
        self.go_to_match(found, "No earlier match", cx);
    }

    fn later_match(&self, rows_to_skip: usize, state: &State) -> Option<RowId> {
        let selected = self.viewport.selected_id(&state.events)?;
        let rows = state.events.shown_forwards_from(selected);

        self.reading
            .search
            .first_match(rows.skip(rows_to_skip), state)
    }

    fn earlier_match(&self, rows_to_skip: usize, state: &State) -> Option<RowId> {
        let selected = self.viewport.selected_id(&state.events)?;
        let rows = state.events.shown_backwards_from(selected);

        self.reading
            .search
            .first_match(rows.skip(rows_to_skip), state)
    }

    fn go_to_match(&mut self, found: Option<RowId>, otherwise: &str, cx: &mut Context) {
        match found {
            Some(id) => self.jump_to(id, cx),
            None => cx.info(format!("{otherwise} in the events that are loaded")),
        }
    }
}
