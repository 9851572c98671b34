//! Draws a form: its rows, the help for the selected row, and whatever is being typed or chosen.

use ratatui::layout::Rect;

use super::{FormEditor, Mode, help::FieldHelp, row_cells};
use crate::{
    form::{Form, Row, Widget},
    text,
    widgets::{
        Canvas, Line, Role, TextField, saturating_u16, split_bottom, split_left,
        table::{Column, Table},
        wrap,
    },
};

/// The height to which a text field may grow.
const MAX_EDIT_ROWS: usize = 10;

const MIN_LABEL_WIDTH: usize = 12;
const LABEL_PADDING: usize = 4;
/// What stands to the left of a value besides its label: the selection's pointer, the row's mark,
/// and the gaps between the columns.
const GUTTER_WIDTH: usize = 7;
/// What a checklist's labels leave to its values.
const CHECKLIST_VALUE_WIDTH: usize = 18;
/// Where a field's description starts, counted from the start of its value.
const DESCRIPTION_COLUMN: usize = 48;

impl FormEditor {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, form: &Form) {
        if let Mode::Search(search) = &self.mode {
            search.draw(canvas, area);
            return;
        }
        let Some(selected) = self.selected_row(form) else {
            canvas.paragraph(area, &[Line::muted("There are no fields")]);
            return;
        };

        let help = FieldHelp {
            row: selected,
            form,
            is_being_edited: matches!(self.mode, Mode::Edit(_)),
        };
        let rows_area = help.draw(canvas, area);
        let value_area = self.draw_rows(canvas, rows_area, form);

        match &self.mode {
            Mode::Edit(edit) => draw_field(canvas, area, value_area, &edit.field, edit.note()),
            Mode::NewKey { map, field } => {
                let note = if map.0.is_empty() {
                    Line::muted("The name of the new key")
                } else {
                    Line::muted(format!("The name of the new key in {map}"))
                };
                draw_field(canvas, area, value_area, field, Some(note));
            }
            Mode::Choose(choices) => choices.draw(canvas, area, &selected.title, form),
            Mode::Browse | Mode::Search(_) => {}
        }
    }

    /// Draws the rows of a form that has at least one. Returns the area of the selected value.
    fn draw_rows(&self, canvas: &mut Canvas, area: Rect, form: &Form) -> Rect {
        let rows = form.rows();
        let selected = self.selected_index(form);
        let is_editing = matches!(self.mode, Mode::Edit(_));

        // The top level is the document's own row if it has one, and otherwise its fields.
        let top_depth = if rows[0].path.0.is_empty() { 0 } else { 1 };
        let label_width = label_width(rows, top_depth).min(self.max_label_width(area));
        let value_width = usize::from(area.width).saturating_sub(label_width + GUTTER_WIDTH);

        let mark_column = Column::fixed("", 1);
        let label_column = Column::fixed("", label_width);
        let value_column = Column::flexible("");
        let table = Table {
            columns: &[mark_column, label_column, value_column],
            length: rows.len(),
            selected: Some(selected),
            focused: self.is_browsing(),
            scroll: &self.scroll,
        };

        let selected_area = table.draw(canvas, area, |index| {
            let row = &rows[index];
            // The mark is about the value in the form, which the open edit is replacing.
            let mark = if is_editing && index == selected {
                Line::default()
            } else {
                row_cells::mark(row, form)
            };

            let label = row_cells::label(row, top_depth);
            vec![mark, label, self.value_cell(row, form, value_width)]
        });

        let row_area = selected_area.unwrap_or(area);
        let (_label_area, value_area) = split_left(row_area, label_width + GUTTER_WIDTH);

        value_area
    }

    fn max_label_width(&self, area: Rect) -> usize {
        let width = usize::from(area.width);

        if self.is_checklist {
            width.saturating_sub(GUTTER_WIDTH + CHECKLIST_VALUE_WIDTH)
        } else {
            width * 2 / 5
        }
    }

    /// The row's value. On a wide screen, the field's description follows a short value.
    fn value_cell(&self, row: &Row, form: &Form, width: usize) -> Line {
        if self.is_checklist && row.widget == Widget::Boolean {
            return row_cells::verdict(row, form);
        }

        let value = row_cells::value(row, form, width);
        let has_room = width >= 2 * DESCRIPTION_COLUMN && value.width() < DESCRIPTION_COLUMN;
        if !has_room || row.description.is_empty() {
            return value;
        }

        let gap = " ".repeat(DESCRIPTION_COLUMN - value.width());
        let first_line = row.description.lines().next().unwrap_or_default();
        let description = text::clip(first_line, width - DESCRIPTION_COLUMN);

        value.and(Role::Muted, format!("{gap}{description}"))
    }
}

/// Wide enough for the longest label.
fn label_width(rows: &[Row], top_depth: usize) -> usize {
    let longest = rows
        .iter()
        .map(|row| text::width(&row_cells::label_text(row, top_depth)))
        .fold(MIN_LABEL_WIDTH, usize::max);

    longest + LABEL_PADDING
}

/// Draws a text field over the selected value, with a note under it. The field grows downwards
/// with its text, and moves up where it would leave `form_area`.
fn draw_field(
    canvas: &mut Canvas,
    form_area: Rect,
    value_area: Rect,
    field: &TextField,
    note: Option<Line>,
) {
    let note_rows = wrap(note.as_slice(), value_area.width);
    let text_height = field.height(value_area.width).min(MAX_EDIT_ROWS);
    let height = saturating_u16(text_height + note_rows.len()).min(form_area.height);

    let block = Rect {
        y: value_area.y.min(form_area.bottom() - height),
        height,
        ..value_area
    };
    canvas.erase(block);

    // On a short screen, the text keeps at least one row.
    let note_height = note_rows.len().min(usize::from(height).saturating_sub(1));
    let (text_area, note_area) = split_bottom(block, note_height);
    canvas.paragraph(note_area, &note_rows);

    // An arrow in the gap before the value shows where the typing goes.
    let arrow_area = Rect {
        x: text_area.x.saturating_sub(2),
        width: 1,
        ..text_area
    };
    canvas.line(arrow_area, 0, &Line::new(Role::Key, ">"));

    field.draw(canvas, text_area, true);
}
