//! The search, which highlights its matches and goes from one to the next. Unlike the filter, it
//! hides nothing. It is written in the filter's language.

use super::EventsPane;
use crate::{
    app::{
        context::Context,
        state::{
            State,
            scrollback::{Content, Row, RowId},
        },
    },
    model::ids::ByAgent,
    workflows::filter::FilterQuery,
};

impl EventsPane {
    fn first_match<'a>(
        &self,
        mut rows: impl Iterator<Item = &'a Row>,
        state: &State,
    ) -> Option<RowId> {
        let mut query = self.reading.search.query.clone();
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

    /// Closes the field, and goes to the nearest match: below a paused selection if there is one,
    /// or else above.
    pub(super) fn confirm_search(&mut self, cx: &mut Context) {
        let has_query = self.reading.search.confirm();
        if !has_query {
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

        self.first_match(rows.skip(rows_to_skip), state)
    }

    fn earlier_match(&self, rows_to_skip: usize, state: &State) -> Option<RowId> {
        let selected = self.viewport.selected_id(&state.events)?;
        let rows = state.events.shown_backwards_from(selected);

        self.first_match(rows.skip(rows_to_skip), state)
    }

    fn go_to_match(&mut self, found: Option<RowId>, otherwise: &str, cx: &mut Context) {
        match found {
            Some(id) => self.jump_to(id, cx),
            None => cx.info(format!("{otherwise} in the events that are loaded")),
        }
    }
}
