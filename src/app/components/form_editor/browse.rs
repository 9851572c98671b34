//! What each action does to the selected row, while nothing is being typed or chosen.

use serde_json::Value;

use super::{
    FormEditor, Mode, Refusal, availability::Availability, choices::ChoiceList,
    search::FieldSearch, value_edit::ValueEdit,
};
use crate::{
    app::keys::Action,
    form::{Form, Row, Widget},
    json::Path,
    widgets::{Motion, TextField},
};

impl FormEditor {
    pub(super) fn on_browse_action(
        &mut self,
        action: Action,
        form: &mut Form,
    ) -> Result<(), Refusal> {
        let Some(row) = self.selected_row(form).cloned() else {
            return Ok(());
        };
        match self.availability(action, &row, form) {
            Availability::Available => {}
            Availability::Refused(refusal) => return Err(refusal),
            Availability::NotApplicable => return Ok(()),
        }

        self.selected = Some(row.path.clone());
        self.new_entry = None;

        match action {
            Action::Move(motion) => self.move_selection(motion, form),
            Action::Filter => self.mode = Mode::Search(Box::new(FieldSearch::new(form))),
            Action::NextChanged => self.select_next_changed(&row.path, form)?,
            Action::Open | Action::ToggleTick => self.open_row(row, form),
            Action::EditJson => self.start_edit(row, Widget::Json, form),
            Action::Variant => self.mode = Mode::Choose(ChoiceList::of_variants(&row)),
            Action::Add => self.add_entry(&row, form),
            Action::UndoField => form.undo(&row.path),
            Action::Reset => form.set(&row.path, row.default),
            Action::SetNull => form.set(&row.path, Some(Value::Null)),
            Action::Remove => form.set(&row.path, None),
            Action::MoveItem(distance) => self.move_item(&row.path, distance, form),
            _ => {}
        }

        Ok(())
    }

    fn move_selection(&mut self, motion: Motion, form: &Form) {
        let rows = form.rows();
        let index = self
            .scroll
            .move_selection(self.selected_index(form), rows.len(), motion);

        self.selected = Some(rows[index].path.clone());
    }

    /// Selects the next field that is changed or invalid. After the last, it starts from the top.
    fn select_next_changed(&mut self, from: &Path, form: &mut Form) -> Result<(), Refusal> {
        let rows = form.all_rows();
        let changes = form.masked_changes();
        let findings = form.findings();

        let is_changed = |row: &Row| changes.iter().any(|change| change.path == row.path);
        let is_invalid = |row: &Row| findings.iter().any(|finding| finding.path == row.path);

        let rows_below = rows.iter().skip_while(|row| row.path != *from).skip(1);
        let next = rows_below
            .chain(&rows)
            .find(|row| is_invalid(row) || is_changed(row))
            .ok_or("No field is changed or wrong")?;

        self.select(form, &next.path);

        Ok(())
    }

    /// Moves a list's item up or down. The selection follows it.
    fn move_item(&mut self, item: &Path, distance: isize, form: &mut Form) {
        let new_path = form.move_item(item, distance);

        if new_path.is_some() {
            self.selected = new_path;
        }
    }

    /// Adds an item to the nearest list, or asks for the name of a new key in the nearest map.
    fn add_entry(&mut self, row: &Row, form: &mut Form) {
        let Some(container) = self.container_to_add_to(row, form) else {
            return;
        };

        if container.widget == Widget::List {
            let item = form.add(&container.path, None);
            self.open_new_entry(item, form);
        } else {
            self.mode = Mode::NewKey {
                map: container.path,
                field: Box::new(TextField::line("")),
            };
        }
    }

    /// Selects an entry that has just been added, and opens it if its value is typed or chosen.
    pub(super) fn open_new_entry(&mut self, path: Path, form: &mut Form) {
        let row = form.row_at(&path);

        self.selected = Some(path.clone());
        self.new_entry = Some(path);
        self.mode = Mode::Browse;

        if !row.is_container() && row.widget != Widget::Boolean {
            self.open_row(row, form);
        }
    }

    /// Folds or unfolds a section, flips a boolean, lists the choices, or starts an edit.
    fn open_row(&mut self, row: Row, form: &mut Form) {
        let value_or_default = row.path.get(form.current()).or(row.default.as_ref());

        match row.widget.clone() {
            Widget::Section | Widget::List => form.set_open(&row.path, !row.open),
            Widget::Boolean => {
                let is_true = value_or_default == Some(&Value::Bool(true));
                form.set(&row.path, Some(Value::Bool(!is_true)));
            }
            Widget::Choice(options) => {
                self.mode = Mode::Choose(ChoiceList::one_of(&row, options, value_or_default));
            }
            Widget::MultipleChoice(options) => {
                self.mode = Mode::Choose(ChoiceList::several_of(&row, options));
            }
            widget => self.start_edit(row, widget, form),
        }
    }

    fn start_edit(&mut self, row: Row, widget: Widget, form: &Form) {
        self.mode = Mode::Edit(Box::new(ValueEdit::new(row, widget, form)));
    }
}
