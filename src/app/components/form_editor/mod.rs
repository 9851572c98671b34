//! Lets the operator edit a [`Form`] with the keys. The Settings tab and the form dialog use it.
//!
//! The editor is always in one [`Mode`]. This file hands each action to that mode.

mod availability;
mod browse;
mod choices;
mod help;
mod row_cells;
mod search;
mod value_edit;
mod view;

pub use self::row_cells::finding_role;
use self::{
    availability::Availability, choices::ChoiceList, search::FieldSearch, value_edit::ValueEdit,
};
use crate::{
    app::keys::{Action, KeyContext},
    form::{Form, Row},
    json::{self, Path},
    widgets::{Key, Scroll, TextField},
};

/// Why an action was not done, as a sentence for the operator.
pub type Refusal = &'static str;

/// The selection in a form, and whatever is being typed or chosen. The form itself stays with the
/// owner, who passes it to each call.
#[derive(Default)]
pub struct FormEditor {
    selected: Option<Path>,
    mode: Mode,
    scroll: Scroll,
    /// The entry that was added for the open edit. It is removed again if the operator leaves
    /// that edit empty.
    new_entry: Option<Path>,
    /// The top-level fields can be changed, but none can be added or removed.
    has_fixed_top_level: bool,
    /// The fields are criteria: long labels, each with a tick that says whether it is met.
    pub is_checklist: bool,
}

/// What the operator is doing in the form.
#[derive(Default)]
enum Mode {
    /// Moving between the rows.
    #[default]
    Browse,
    /// Typing a field's value.
    Edit(Box<ValueEdit>),
    /// Typing the name of a key to add to a map.
    NewKey { map: Path, field: Box<TextField> },
    /// Choosing a field's value or variant from a list.
    Choose(ChoiceList),
    /// Looking for a field by its name.
    Search(Box<FieldSearch>),
}

impl FormEditor {
    /// An editor in which no top-level field can be added or removed.
    pub fn with_fixed_top_level() -> Self {
        Self {
            has_fixed_top_level: true,
            ..Self::default()
        }
    }

    /// Whether nothing is being typed or chosen.
    pub fn is_browsing(&self) -> bool {
        matches!(self.mode, Mode::Browse)
    }

    /// Whether a field's value is being typed.
    pub fn is_editing(&self) -> bool {
        matches!(self.mode, Mode::Edit(_))
    }

    /// The owner's key contexts while the operator is browsing, and otherwise those of the mode.
    pub fn key_contexts(&self, owner_contexts: &'static [KeyContext]) -> &'static [KeyContext] {
        match self.mode {
            Mode::Browse => owner_contexts,
            Mode::Edit(_) => &[KeyContext::FormEdit, KeyContext::Field],
            Mode::NewKey { .. } => &[KeyContext::LineDialog, KeyContext::Field],
            Mode::Choose(_) => &[KeyContext::Choice, KeyContext::Dialog, KeyContext::List],
            Mode::Search(_) => &[KeyContext::Filter, KeyContext::Field],
        }
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.mode {
            Mode::Edit(edit) => Some(&mut edit.field),
            Mode::NewKey { field, .. } => Some(field),
            Mode::Search(search) => Some(&mut search.field),
            Mode::Browse | Mode::Choose(_) => None,
        }
    }

    pub fn on_field_changed(&mut self, form: &Form) {
        match &mut self.mode {
            Mode::Edit(edit) => edit.validate(form),
            Mode::Search(search) => search.update_matches(),
            Mode::Browse | Mode::NewKey { .. } | Mode::Choose(_) => {}
        }
    }

    /// The form's edits and the text that is being typed, each as a name and a text to store.
    pub fn draft(&self, form: &Form) -> Vec<(String, String)> {
        match &self.mode {
            Mode::Edit(edit) if edit.is_changed(form) => {
                form.draft(Some((edit.path(), &edit.field.text())))
            }
            _ => form.draft(None),
        }
    }

    /// Closes the list of choices, if one is open.
    pub fn close_choices(&mut self) {
        if matches!(self.mode, Mode::Choose(_)) {
            self.mode = Mode::Browse;
        }
    }

    /// Selects a field, and opens the sections around it.
    pub fn select(&mut self, form: &mut Form, path: &Path) {
        form.reveal(path);
        self.selected = Some(path.clone());
    }

    /// The position of the selected row. If that row has gone, its nearest ancestor stands in.
    fn selected_index(&self, form: &Form) -> usize {
        std::iter::successors(self.selected.clone(), Path::parent)
            .find_map(|path| form.rows().iter().position(|row| row.path == path))
            .unwrap_or(0)
    }

    fn selected_row<'f>(&self, form: &'f Form) -> Option<&'f Row> {
        form.rows().get(self.selected_index(form))
    }

    /// The selected value as text. `None` if the field is unset or is a secret.
    pub fn text_to_copy(&self, form: &Form) -> Option<String> {
        let row = self.selected_row(form)?;
        if row.secret {
            return None;
        }

        row.path.get(form.masked()).map(json::plain_text)
    }

    pub fn offers(&self, action: Action, form: &Form) -> bool {
        match (&self.mode, action) {
            (Mode::Browse, Action::ReviewForm) => form.has_edits(),
            (Mode::Browse, _) => self
                .selected_row(form)
                .is_some_and(|row| self.availability(action, row, form) == Availability::Available),
            (Mode::Edit(edit), Action::NewLine) => edit.allows_new_line(),
            (Mode::Choose(choices), Action::ToggleTick) => choices.allows_several(),
            (_, Action::Confirm | Action::ReviewForm | Action::Move(_)) => true,
            _ => false,
        }
    }

    pub fn on_action(&mut self, action: Action, form: &mut Form) -> Result<(), Refusal> {
        match (&mut self.mode, action) {
            (Mode::Browse, _) => self.on_browse_action(action, form)?,

            (Mode::Edit(_), Action::Confirm) => {
                self.finish_edit(form);
            }
            (Mode::Edit(edit), Action::NewLine) => {
                edit.field.press(Key::Enter);
            }
            (Mode::Edit(_), Action::Back) => self.leave_edit(form),

            (Mode::NewKey { map, field }, Action::Confirm) => {
                let key = field.text().trim().to_owned();
                if !key.is_empty() {
                    let path = form.add(map, Some(&key));
                    self.open_new_entry(path, form);
                }
            }

            (Mode::Choose(choices), Action::Move(motion)) => choices.move_selection(motion),
            (Mode::Choose(choices), Action::ToggleTick) => choices.toggle_selected(form),
            (Mode::Choose(choices), Action::Confirm) => {
                choices.apply_selected(form);
                self.mode = Mode::Browse;
            }

            (Mode::Search(search), Action::Move(motion)) => search.move_selection(motion),
            (Mode::Search(search), Action::Confirm) => {
                let path = search.selected_path().ok_or(search::NO_MATCH)?;
                self.mode = Mode::Browse;
                self.select(form, &path);
            }

            (_, Action::Back) => self.mode = Mode::Browse,
            _ => {}
        }

        Ok(())
    }

    /// Makes the text of the open edit the field's value, and returns to browsing. If the text
    /// cannot be read as a value, the edit stays open and this returns false.
    pub fn finish_edit(&mut self, form: &mut Form) -> bool {
        let is_accepted = match &mut self.mode {
            Mode::Edit(edit) => edit.apply(form),
            _ => true,
        };

        if is_accepted {
            self.mode = Mode::Browse;
        }

        is_accepted
    }

    /// Closes the open edit without losing its text, even if that text is not a value yet.
    fn leave_edit(&mut self, form: &mut Form) {
        let Mode::Edit(mut edit) = std::mem::take(&mut self.mode) else {
            return;
        };
        let text = edit.field.text();

        let is_new_entry = self.new_entry.as_ref() == Some(edit.path());
        if is_new_entry && text.is_empty() {
            form.set(edit.path(), None);
            return;
        }

        let is_accepted = edit.apply(form);
        if !is_accepted {
            form.leave_unfinished(edit.path(), text);
        }
    }
}
