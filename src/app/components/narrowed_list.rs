//! A text field above a list of choices that the typed text narrows.

use ratatui::layout::Rect;

use crate::widgets::{
    Canvas, Line, Motion, Role, Scroll, TextField, split_top,
    table::{Column, Table},
};

/// The typed text and the selection. The owner makes the choices from the text.
pub struct NarrowedList {
    pub field: TextField,
    /// A position among the choices that are left.
    pub selected: usize,
    scroll: Scroll,
}

impl Default for NarrowedList {
    fn default() -> Self {
        Self {
            field: TextField::line(""),
            selected: 0,
            scroll: Scroll::default(),
        }
    }
}

impl NarrowedList {
    pub fn typed(&self) -> String {
        self.field.text().trim().to_owned()
    }

    /// The typed name if it is among `names`, then the names that begin with it, then those that
    /// contain it. A typed name that is not among them comes last, so that it can be chosen too.
    pub fn names_or_typed(&self, names: &[String]) -> Vec<String> {
        let typed = self.typed();
        let wanted = typed.to_lowercase();

        let mut choices = names.to_vec();
        choices.retain(|name| name.to_lowercase().contains(&wanted));
        choices.sort_by_key(|name| (*name != typed, !name.to_lowercase().starts_with(&wanted)));

        if !typed.is_empty() && !choices.contains(&typed) {
            choices.push(typed);
        }
        choices
    }

    pub fn move_selection(&mut self, motion: Motion, choice_count: usize) {
        self.selected = self
            .scroll
            .move_selection(self.selected, choice_count, motion);
    }

    pub fn on_field_changed(&mut self) {
        self.selected = 0;
    }

    /// Draws the field on the first row, and returns the area below it.
    pub fn draw_field(&self, canvas: &mut Canvas, area: Rect, label: &str) -> Rect {
        let (field_area, below) = split_top(area, 1);

        let label = Line::new(Role::Key, label);
        self.field.draw_labelled(canvas, field_area, &label, true);
        below
    }

    /// The table for the choices.
    pub fn table<'a>(&'a self, columns: &'a [Column], choice_count: usize) -> Table<'a> {
        Table {
            columns,
            length: choice_count,
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        }
    }
}
