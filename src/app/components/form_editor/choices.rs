//! The list in which a field's value, or its variant, is chosen.

use ratatui::layout::{Margin, Rect};
use serde_json::Value;

use crate::{
    form::{Form, Row},
    json::Path,
    text,
    widgets::{
        Canvas, Line, Motion, Scroll, dialog_width, saturating_u16,
        table::{Column, Table},
    },
};

/// The room that a row needs besides its label.
const ROW_PADDING: usize = 4;

/// The open list of choices for one field.
pub struct ChoiceList {
    path: Path,
    kind: ChoiceKind,
    labels: Vec<String>,
    selected: usize,
    scroll: Scroll,
}

/// What is being chosen. The values are in the order of the labels.
enum ChoiceKind {
    OneValue(Vec<Value>),
    /// The field is a list, and holds the values that are ticked.
    SeveralValues(Vec<Value>),
    /// Which of the schema's alternatives the field follows.
    Variant,
}

impl ChoiceList {
    /// Each option is a value and its label. The selection starts on `current`.
    pub fn one_of(row: &Row, mut options: Vec<(Value, String)>, current: Option<&Value>) -> Self {
        if row.nullable {
            options.push((Value::Null, "null".to_owned()));
        }

        let (values, labels): (Vec<Value>, _) = options.into_iter().unzip();
        let selected = values.iter().position(|value| Some(value) == current);

        Self {
            selected: selected.unwrap_or(0),
            ..Self::new(row, ChoiceKind::OneValue(values), labels)
        }
    }

    /// Each option is a value and its label.
    pub fn several_of(row: &Row, options: Vec<(Value, String)>) -> Self {
        let (values, labels) = options.into_iter().unzip();

        Self::new(row, ChoiceKind::SeveralValues(values), labels)
    }

    pub fn of_variants(row: &Row) -> Self {
        Self {
            selected: row.variant,
            ..Self::new(row, ChoiceKind::Variant, row.variants.clone())
        }
    }

    fn new(row: &Row, kind: ChoiceKind, labels: Vec<String>) -> Self {
        Self {
            path: row.path.clone(),
            kind,
            labels,
            selected: 0,
            scroll: Scroll::default(),
        }
    }

    pub fn allows_several(&self) -> bool {
        matches!(self.kind, ChoiceKind::SeveralValues(_))
    }

    pub fn move_selection(&mut self, motion: Motion) {
        self.selected = self
            .scroll
            .move_selection(self.selected, self.labels.len(), motion);
    }

    /// Ticks or unticks the selected value. The form changes at once.
    pub fn toggle_selected(&self, form: &mut Form) {
        let ChoiceKind::SeveralValues(values) = &self.kind else {
            return;
        };
        let value = &values[self.selected];

        let mut ticked = self.ticked_values(form).to_vec();
        if let Some(index) = ticked.iter().position(|other| other == value) {
            ticked.remove(index);
        } else {
            ticked.push(value.clone());
        }

        // Ticking and then unticking must not turn an unset field into an empty list.
        let was_unset = self.path.get(form.original()).is_none_or(Value::is_null);
        if ticked.is_empty() && was_unset {
            form.undo(&self.path);
        } else {
            form.set(&self.path, Some(Value::Array(ticked)));
        }
    }

    pub fn apply_selected(&self, form: &mut Form) {
        match &self.kind {
            ChoiceKind::OneValue(values) => {
                form.set(&self.path, values.get(self.selected).cloned())
            }
            ChoiceKind::Variant => form.choose_variant(&self.path, self.selected),
            // Each tick has already changed the form.
            ChoiceKind::SeveralValues(_) => {}
        }
    }

    fn ticked_values<'f>(&self, form: &'f Form) -> &'f [Value] {
        match self.path.get(form.current()) {
            Some(Value::Array(values)) => values,
            _ => &[],
        }
    }

    fn row_text(&self, index: usize, form: &Form) -> String {
        let label = &self.labels[index];
        let ChoiceKind::SeveralValues(values) = &self.kind else {
            return label.clone();
        };

        if self.ticked_values(form).contains(&values[index]) {
            format!("[x] {label}")
        } else {
            format!("[ ] {label}")
        }
    }

    /// Draws the list as a small dialog in the middle of `area`.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, title: &str, form: &Form) {
        let length = self.labels.len();
        let widest = (0..length)
            .map(|index| text::width(&self.row_text(index, form)))
            .fold(text::width(title), usize::max);

        let width = dialog_width(area, saturating_u16(widest + ROW_PADDING));
        let inner = canvas.dialog(area.inner(Margin::new(1, 0)), title, width, length);

        let table = Table {
            columns: &[Column::flexible("")],
            length,
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, inner, |index| {
            vec![Line::plain(self.row_text(index, form))]
        });
    }
}
