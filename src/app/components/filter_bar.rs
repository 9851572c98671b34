//! The line in which a list's filter is typed. A bad query is explained, and the last good one stays.

use ratatui::layout::Rect;

use crate::{
    app::keys::{Action, KeyContext, keymap::Keymap},
    widgets::{Canvas, Line, Role, TextField, split_bottom},
    workflows::filter::FilterQuery,
};

#[derive(Default)]
pub struct FilterBar {
    pub field: Option<TextField>,
    pub query: FilterQuery,
    text: String,
    fault: Option<String>,
}

impl FilterBar {
    /// Returns whether the query changed.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Filter => self.field = Some(TextField::line(&self.text)),
            Action::Confirm if self.fault.is_none() => self.field = None,
            Action::Back => return !std::mem::take(self).query.is_empty(),
            _ => {}
        }
        false
    }

    pub fn is_in_use(&self) -> bool {
        self.field.is_some() || !self.query.is_empty()
    }

    /// Returns whether the query changed.
    pub fn read_field(&mut self) -> bool {
        let Some(text) = self.field.as_ref().map(TextField::text) else {
            return false;
        };
        match FilterQuery::parse(&text) {
            Ok(query) => (self.query, self.text, self.fault) = (query, text, None),
            Err(fault) => self.fault = Some(fault),
        }
        self.fault.is_none()
    }

    /// At the foot of `area`. Returns what is left above it.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) -> Rect {
        let (rest, bar) = split_bottom(
            area,
            usize::from(self.is_in_use()) + usize::from(self.fault.is_some()),
        );
        let (above, bar) = split_bottom(bar, 1);
        canvas.line(
            above,
            0,
            &Line::new(Role::Error, self.fault.clone().unwrap_or_default()),
        );
        let [start, clear] =
            [Action::Filter, Action::Back].map(|action| keymap.key(KeyContext::List, action));
        let label = Line::new(Role::Key, start + " ");
        match &self.field {
            Some(field) => field.draw_labelled(canvas, bar, &label, true),
            None => canvas.line(
                bar,
                0,
                &label
                    .and(Role::Text, &self.text)
                    .and(Role::Muted, format!("  {clear} clears")),
            ),
        }
        rest
    }
}
