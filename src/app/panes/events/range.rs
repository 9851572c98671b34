//! Marks a range of rows, and copies or saves it as readable text.

use std::{ops::RangeInclusive, sync::Arc};

use super::EventsPane;
use crate::{
    app::{
        context::Context,
        event_line,
        keys::{Action, KeyContext},
        state::{
            State,
            scrollback::{Row, RowId, Scrollback},
        },
    },
    error::{Error, Result},
    model::ids::ByAgent,
    widgets::{Line, Role},
    workflows::excerpt::{Excerpt, ExcerptBody, ExcerptRow},
};

/// Terminals drop a longer text that is sent to their clipboard.
const MOST_COPIED_ROWS: usize = 2000;

/// Whether all rows of a range that was begun at `start` are still in memory.
fn is_whole(range: &RangeInclusive<RowId>, start: RowId, events: &Scrollback) -> bool {
    let is_start_loaded = events.rows().iter().any(|row| row.id == start);

    // The rows around the selection are kept while later ones are dropped, which leaves a hole.
    let crosses_hole = events.is_stranded(*range.start()) && !events.is_stranded(*range.end());

    is_start_loaded && !crosses_hole
}

impl EventsPane {
    /// Starts a range at the selected row, or drops the range that is marked.
    pub(super) fn toggle_range(&mut self, cx: &mut Context) {
        if self.reading.range_start.is_some() {
            self.reading.range_start = None;
            return;
        }

        self.pause(cx);
        self.reading.range_start = self.viewport.selected_id(&cx.state.events);
    }

    /// The range reaches from where it was started to the selected row.
    pub(super) fn marked_range(&self, state: &State) -> Option<RangeInclusive<RowId>> {
        let start = self.reading.range_start?;
        let selected = self.viewport.selected_id(&state.events)?;

        Some(start.min(selected)..=start.max(selected))
    }

    /// Says what can be done with the range, if one is marked.
    pub(super) fn range_prompt(&self, state: &State) -> Option<Line> {
        self.reading.range_start?;

        let copy = state.keymap.key(KeyContext::List, Action::Copy);
        let save = state.keymap.key(KeyContext::Events, Action::SaveEvents);
        let cancel = state.keymap.key(KeyContext::List, Action::Back);
        let keys =
            format!("move to its other end · {copy} copies · {save} saves · {cancel} cancels");

        Some(Line::new(Role::Key, "Range: ").and(Role::Muted, keys))
    }

    pub(super) fn copy_range(&mut self, cx: &mut Context) {
        let excerpt = match self.excerpt(&mut cx.state) {
            Ok(excerpt) => excerpt,
            Err(error) => return cx.error(&error),
        };
        if excerpt.rows.len() > MOST_COPIED_ROWS {
            let key = cx.state.keymap.key(KeyContext::Events, Action::SaveEvents);
            let error = Error::failed(format!("At most {MOST_COPIED_ROWS} rows can be copied"));
            cx.error(&error.with_hint(format!("{key} saves the range as a file")));
            return;
        }

        self.reading.range_start = None;
        cx.copy(excerpt.lines().map(|line| line + "\n").collect());
    }

    pub(super) fn save_range(&mut self, cx: &mut Context) {
        match self.excerpt(&mut cx.state) {
            Ok(excerpt) => {
                let now = self.zone(&cx.state).to_datetime(cx.state.now);
                self.saver.ask_for_excerpt_path(excerpt, now, cx);
            }
            Err(error) => cx.error(&error),
        }
    }

    /// The shown rows of the range. Fails if some of its rows have been dropped from memory.
    fn excerpt(&self, state: &mut State) -> Result<Excerpt> {
        state.events.finish_filtering();
        let state = &*state;

        let range = match (self.reading.range_start, self.marked_range(state)) {
            (Some(start), Some(range)) if is_whole(&range, start, &state.events) => range,
            _ => {
                let error = Error::failed("A part of the range is no longer loaded");
                return Err(error.with_hint("Mark a shorter range"));
            }
        };

        let names: ByAgent<Arc<str>> = state
            .agents
            .iter()
            .map(|agent| agent.name().into())
            .collect();
        let rows = state
            .events
            .shown_forwards_from(*range.start())
            .take_while(|row| range.contains(&row.id))
            .map(|row| ExcerptRow {
                agent_name: Arc::clone(&names[row.agent]),
                time: row.arrived_at(),
                body: excerpt_body(row, state),
            });

        Ok(Excerpt {
            rows: rows.collect(),
            zone: self.zone(state).clone(),
            hidden_fields: self.reading.fields.layout().hidden.clone(),
        })
    }
}

fn excerpt_body(row: &Row, state: &State) -> ExcerptBody {
    match row.event() {
        Some(event) => {
            let dialect = state.agents[row.agent].connection.dialect.current();
            ExcerptBody::Event(event.clone(), dialect)
        }
        None => ExcerptBody::Remark(event_line::remark(row, state)),
    }
}
