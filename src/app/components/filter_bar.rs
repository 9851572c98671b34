//! The line in which a list's filter is typed.
//!
//! The filter applies as it is typed. While the text is not a valid filter, the bar says why, and
//! the last valid filter stays in force.

use ratatui::layout::Rect;

use crate::{
    app::keys::{Action, KeyContext, keymap::Keymap},
    widgets::{Canvas, Line, Role, TextField, split_bottom},
    workflows::filter::FilterQuery,
};

/// A list's filter, and the field for editing it.
#[derive(Default)]
pub struct FilterBar {
    /// The field, while the operator is typing in it.
    pub field: Option<TextField>,
    /// The last valid filter.
    pub query: FilterQuery,
    /// The text that `query` was parsed from.
    query_text: String,
    /// Why the text in the field is not a valid filter.
    error: Option<String>,
}

impl FilterBar {
    /// Opens the field, closes it, or clears the filter. Returns whether the query changed.
    pub fn on_action(&mut self, action: Action) -> bool {
        match action {
            Action::Filter => self.field = Some(TextField::line(&self.query_text)),
            Action::Confirm if self.error.is_none() => self.field = None,
            Action::Back => {
                let had_query = !self.query.is_empty();
                *self = Self::default();
                return had_query;
            }
            _ => {}
        }

        false
    }

    /// Whether a filter is being typed or is in force.
    pub fn is_in_use(&self) -> bool {
        self.field.is_some() || !self.query.is_empty()
    }

    /// Parses the text in the field. Returns whether it was valid, and so replaced the query.
    pub fn on_field_changed(&mut self) -> bool {
        let Some(field) = &self.field else {
            return false;
        };

        let text = field.text();
        match FilterQuery::parse(&text) {
            Ok(query) => {
                self.query = query;
                self.query_text = text;
                self.error = None;
                true
            }
            Err(error) => {
                self.error = Some(error);
                false
            }
        }
    }

    /// Draws the bar at the bottom of `area` if it is in use, and returns the area left above it.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) -> Rect {
        if !self.is_in_use() {
            return area;
        }

        let (above_bar, bar) = split_bottom(area, 1);
        self.draw_text(canvas, bar, keymap);

        let Some(error) = &self.error else {
            return above_bar;
        };
        let (above_error, error_area) = split_bottom(above_bar, 1);
        canvas.line(error_area, 0, &Line::new(Role::Error, error));

        above_error
    }

    fn draw_text(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) {
        let filter_key = keymap.key(KeyContext::List, Action::Filter);
        let label = Line::new(Role::Key, filter_key + " ");

        if let Some(field) = &self.field {
            field.draw_labelled(canvas, area, &label, true);
            return;
        }

        let clear_key = keymap.key(KeyContext::List, Action::Back);
        let line = label
            .and(Role::Text, &self.query_text)
            .and(Role::Muted, format!("  {clear_key} clears"));
        canvas.line(area, 0, &line);
    }
}
