//! The lines of the prompt in which the operator supplies the keys that an agent has asked for.

use ratatui::layout::Rect;
use serde_json::Value;

use crate::{
    form::secrets,
    json,
    model::write::ExtraFields,
    widgets::{Canvas, Line, Role, TextField},
};

/// The most keys that a prompt asks for, so that its description stays in view.
const MAX_INPUTS: usize = 6;

/// One line for each key that the agent has missed.
#[derive(Default)]
pub struct ExtraInputs {
    inputs: Vec<ExtraInput>,
    /// The line that has the cursor. `None` if the reason has it.
    focus: Option<usize>,
    /// The agent has missed a key since the prompt was opened.
    pub were_asked_for: bool,
}

/// A key, and the value that the operator types for it.
struct ExtraInput {
    key: String,
    field: TextField,
}

impl ExtraInputs {
    pub fn from_draft(draft: &str) -> Self {
        let drafted: Vec<(String, String)> = serde_json::from_str(draft).unwrap_or_default();

        let mut restored = Self::default();
        for (key, text) in drafted {
            restored.add(key, &text);
        }
        restored
    }

    /// The text to store. A secret's key is stored, and its value is not.
    pub fn draft(&self) -> String {
        if self.is_empty() {
            return String::new();
        }

        let mut drafted = Vec::new();
        for ExtraInput { key, field } in &self.inputs {
            let text = if field.is_secret() {
                String::new()
            } else {
                field.text()
            };
            drafted.push((key, text));
        }

        serde_json::to_string(&drafted).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    pub fn row_count(&self) -> usize {
        self.inputs.len()
    }

    pub fn has_focus(&self) -> bool {
        self.focus.is_some()
    }

    /// Adds a line for each key that has none, and moves the cursor to the first of the keys.
    pub fn ask_for(&mut self, keys: &[String]) {
        for key in keys {
            if !self.inputs.iter().any(|input| input.key == *key) {
                self.add(key.clone(), "");
            }
        }

        if !keys.is_empty() {
            self.were_asked_for = true;
            self.focus = self
                .inputs
                .iter()
                .position(|input| keys.contains(&input.key));
        }
    }

    fn add(&mut self, key: String, text: &str) {
        let field = if secrets::is_secret_name(&key) {
            TextField::secret()
        } else {
            TextField::line(text)
        };

        if self.inputs.len() < MAX_INPUTS {
            self.inputs.push(ExtraInput { key, field });
        }
    }

    /// Moves the cursor down, and from the last line back to the reason.
    pub fn focus_next(&mut self) {
        let next = self.focus.map_or(0, |index| index + 1);

        self.focus = (next < self.inputs.len()).then_some(next);
    }

    pub fn focused_field(&mut self) -> Option<&mut TextField> {
        let input = self.inputs.get_mut(self.focus?)?;

        Some(&mut input.field)
    }

    /// The fields to send. An empty line is left out.
    pub fn values(&self) -> ExtraFields {
        self.inputs
            .iter()
            .filter_map(|input| Some((input.key.clone(), input.value()?)))
            .collect()
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        // If the rows are too few, the last lines are shown.
        let inputs = self.inputs.iter().enumerate();

        for ((index, input), row) in inputs.rev().zip(area.rows().rev()) {
            let label = Line::new(Role::Title, format!("{}: ", input.key));
            let has_focus = self.focus == Some(index);

            input.field.draw_labelled(canvas, row, &label, has_focus);
        }
    }
}

impl ExtraInput {
    /// Nothing states the value's type. So JSON, such as `5` or `"5"`, is sent as it is, and
    /// anything else as text.
    fn value(&self) -> Option<Value> {
        let typed = self.field.text();
        let typed = typed.trim();
        if typed.is_empty() {
            return None;
        }

        match json::parse_keeping_digits(typed) {
            Ok(value) if !self.field.is_secret() => Some(value),
            _ => Some(typed.into()),
        }
    }
}
