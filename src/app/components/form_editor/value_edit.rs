//! The text that is being typed as a field's new value.

use crate::{
    form::{Form, Row, Widget},
    json::Path,
    widgets::{Line, Role, TextField},
};

/// An open edit of one field.
pub struct ValueEdit {
    pub field: TextField,
    row: Row,
    /// How the text is read. This is the row's widget, unless the row is edited as JSON.
    widget: Widget,
    /// What is wrong with the text as it stands.
    error: Option<String>,
}

impl ValueEdit {
    /// Starts with the text that the operator left unfinished, or else with the field's value.
    pub fn new(mut row: Row, widget: Widget, form: &Form) -> Self {
        let text = match form.unfinished(&row.path) {
            Some(unfinished) => unfinished.to_owned(),
            None => form.text_to_edit(&row, &widget),
        };

        // JSON that may hold a secret is treated as a secret as a whole.
        if widget == Widget::Json && form.may_hold_secret(&row.path) {
            row.secret = true;
        }

        let field = match widget {
            _ if row.secret => TextField::secret(),
            Widget::Integer | Widget::Number => TextField::line(&text),
            _ => TextField::lines(&text),
        };

        let mut edit = Self {
            field,
            row,
            widget,
            error: None,
        };
        edit.validate(form);

        edit
    }

    pub fn path(&self) -> &Path {
        &self.row.path
    }

    /// Whether the text differs from the field's value.
    pub fn is_changed(&self, form: &Form) -> bool {
        self.field.text() != form.text_to_edit(&self.row, &self.widget)
    }

    pub fn allows_new_line(&self) -> bool {
        !self.field.is_secret() && matches!(self.widget, Widget::Text { .. } | Widget::Json)
    }

    /// Checks the text, without changing the form.
    pub fn validate(&mut self, form: &Form) {
        self.error = match form.parse_typed(&self.row, &self.widget, &self.field.text()) {
            Ok(value) => form.problem_with(&self.row.path, value),
            Err(error) => Some(error),
        };
    }

    /// Makes the text the field's value. Returns false if the text cannot be read as a value.
    pub fn apply(&mut self, form: &mut Form) -> bool {
        match form.type_in(&self.row, &self.widget, &self.field.text()) {
            Ok(()) => true,
            Err(error) => {
                self.error = Some(error);
                false
            }
        }
    }

    /// The line to show under the text, if there is anything to say.
    pub fn note(&self) -> Option<Line> {
        match &self.error {
            Some(error) => Some(Line::new(Role::Error, error)),
            None if self.row.secret => Some(Line::muted("Leave this empty to keep the secret")),
            None => None,
        }
    }
}
