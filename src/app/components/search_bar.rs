//! The line in which a search is typed, in the filter's language. Its owner finds the matches.

use ratatui::layout::Rect;

use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    widgets::{Canvas, Line, Role, TextField, split_bottom},
    workflows::filter::FilterQuery,
};

/// What is searched for, and the field in which it is typed.
#[derive(Default)]
pub struct SearchBar {
    /// The field, while the operator is typing in it.
    pub field: Option<TextField>,
    /// The last valid query.
    pub query: FilterQuery,
    query_text: String,
    /// Why the text in the field is not a valid query.
    error: Option<String>,
}

impl SearchBar {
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

    /// Closes the field if its text is valid. Returns whether there is something to look for.
    pub fn confirm(&mut self) -> bool {
        if self.error.is_some() {
            return false;
        }

        self.field = None;
        !self.query.is_empty()
    }

    /// Draws the bar at the bottom of `area` if it is in use, and returns the area left above it.
    /// `keys` is the context that has the keys for the next and the previous match.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, keys: KeyContext, state: &State) -> Rect {
        if !self.is_in_use() {
            return area;
        }

        let (above_bar, bar) = split_bottom(area, 1);
        let label = Line::new(Role::Key, "Find: ");
        match &self.field {
            Some(field) => field.draw_labelled(canvas, bar, &label, true),
            None => canvas.line(bar, 0, &label.join(self.summary(keys, state))),
        }

        let Some(error) = &self.error else {
            return above_bar;
        };
        let (above_error, error_area) = split_bottom(above_bar, 1);
        canvas.line(error_area, 0, &Line::new(Role::Error, error));

        above_error
    }

    fn summary(&self, keys: KeyContext, state: &State) -> Line {
        let next = state.keymap.key(keys, Action::NextMatch);
        let previous = state.keymap.key(keys, Action::PreviousMatch);
        let clear = state.keymap.key(KeyContext::List, Action::Back);

        Line::plain(&self.query_text).and(
            Role::Muted,
            format!("  {next} later · {previous} earlier · {clear} clears"),
        )
    }
}
