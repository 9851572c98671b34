//! The help at the foot of a form: what the selected field is, and what is wrong with it.

use ratatui::layout::Rect;
use serde_json::Value;

use super::row_cells::{finding_role, is_changed};
use crate::{
    form::{Form, Row, Widget, secrets::MASK},
    json, text,
    widgets::{Canvas, Line, Role, split_bottom, wrap},
};

/// The help usually takes a quarter of the form's height, within these limits.
const MIN_USUAL_HEIGHT: usize = 3;
const MAX_USUAL_HEIGHT: usize = 6;

const MAX_VALUE_WIDTH: usize = 60;
/// A longer description could never be shown, and would only slow the wrapping.
const MAX_DESCRIPTION_WIDTH: usize = 2000;

/// The help for one field.
pub struct FieldHelp<'a> {
    pub row: &'a Row,
    pub form: &'a Form,
    pub is_being_edited: bool,
}

impl FieldHelp<'_> {
    /// Draws the help at the foot of `area`, and returns the area that is left above it.
    ///
    /// The help grows, up to half of the area, so that neither the description nor a problem
    /// pushes the other out.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect) -> Rect {
        let area_height = usize::from(area.height);
        let usual_height = (area_height / 4).clamp(MIN_USUAL_HEIGHT, MAX_USUAL_HEIGHT);
        let max_height = usual_height.max(area_height / 2);

        let mut rows = vec![Line::new(Role::Border, "─".repeat(area.width.into()))];
        rows.extend(wrap(&[self.summary()], area.width));

        // The description fills the rest of the usual height, and always gets one row.
        let description_height = usual_height.saturating_sub(rows.len()).max(1);
        let description = wrap(self.description().as_slice(), area.width);
        rows.extend(description.into_iter().take(description_height));

        rows.extend(wrap(&self.problems(), area.width));

        let (above, help_area) = split_bottom(area, rows.len().clamp(usual_height, max_height));
        for (index, row) in rows.iter().enumerate() {
            canvas.line(help_area, index, row);
        }

        above
    }

    /// The field's path, its type, its limits, its default and the value that it had.
    fn summary(&self) -> Line {
        let row = self.row;
        let mut facts = vec![type_name(row).to_owned()];

        let flags = [
            (row.required, "required"),
            (row.nullable, "may be null"),
            (row.read_only, "read-only"),
            (row.unlisted, "not in the schema"),
        ];
        for (is_set, words) in flags {
            if is_set {
                facts.push(words.to_owned());
            }
        }
        facts.extend(row.limits.iter().cloned());

        if let Some(default) = &row.default {
            facts.push(format!("default {}", self.short_value(Some(default))));
        }
        if is_changed(row, self.form) && !row.is_container() {
            let original = row.path.get(self.form.original());
            facts.push(format!("was {}", self.short_value(original)));
        }

        let name = if row.path.0.is_empty() {
            "the document".to_owned()
        } else {
            row.path.to_string()
        };
        Line::new(Role::Key, name).and(Role::Muted, format!(" · {}", facts.join(" · ")))
    }

    fn description(&self) -> Option<Line> {
        let description = &self.row.description;
        if description.is_empty() {
            return None;
        }

        Some(Line::plain(text::clip(description, MAX_DESCRIPTION_WIDTH)))
    }

    /// What is wrong with the field, and whether someone else changed it too. The field's row has
    /// room for only the start of one finding.
    fn problems(&self) -> Vec<Line> {
        let path = &self.row.path;
        let mut lines = Vec::new();

        // An open edit shows its own error. The findings are about the value before that edit.
        if !self.is_being_edited {
            for finding in self.form.findings() {
                if finding.path == *path {
                    lines.push(Line::new(finding_role(finding), &finding.message));
                }
            }
        }

        for clash in self.form.clashes() {
            if clash.path == *path {
                let theirs = self.short_value(clash.new.as_ref());
                let warning =
                    format!("Someone else set this to {theirs}. Undo your change to keep theirs");
                lines.push(Line::new(Role::Warning, warning));
            }
        }

        lines
    }

    /// A value of this field, cut short, and masked if it may hold a secret.
    fn short_value(&self, value: Option<&Value>) -> String {
        if value.is_some() && self.form.may_hold_secret(&self.row.path) {
            return MASK.to_owned();
        }

        text::clip(&json::exact_text(value), MAX_VALUE_WIDTH).into_owned()
    }
}

fn type_name(row: &Row) -> &'static str {
    if row.secret {
        return "secret";
    }

    match row.widget {
        Widget::Section if row.can_add_entry => "map",
        Widget::Section => "section",
        Widget::List => "list",
        Widget::Text { .. } => "text",
        Widget::Integer => "whole number",
        Widget::Number => "number",
        Widget::Boolean => "true or false",
        Widget::Choice(_) => "one choice",
        Widget::MultipleChoice(_) => "several choices",
        Widget::Json => "JSON",
    }
}
