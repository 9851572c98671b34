//! Working a `Form` with keys. Settings and case corrections both use it.

mod view;

use serde_json::Value;

use crate::{
    app::keys::{Action, KeyContext},
    form::{Form, Row, Widget},
    json::{Path, Step},
    widgets::{Key, Scroll, TextField},
};

#[derive(Default)]
pub struct FormEditor {
    selected: Option<Path>,
    mode: Mode,
    scroll: Scroll,
    /// The entry that was added for the edit that is open. It goes again if that is left empty.
    added: Option<Path>,
    /// The top-level fields are changed, never added or taken away.
    fixed_keys: bool,
}

#[derive(Default)]
enum Mode {
    #[default]
    Browse,
    Edit {
        row: Box<Row>,
        widget: Widget,
        field: Box<TextField>,
        fault: Option<String>,
    },
    NewKey {
        map: Path,
        field: Box<TextField>,
    },
    Choose {
        path: Path,
        choice: Choice,
        labels: Vec<String>,
        index: usize,
        scroll: Scroll,
    },
    Find {
        field: Box<TextField>,
        rows: Vec<Row>,
        matches: Vec<usize>,
        index: usize,
        scroll: Scroll,
    },
}

enum Choice {
    Value(Vec<Value>),
    Several(Vec<Value>),
    Variant,
}

impl FormEditor {
    pub fn with_fixed_keys() -> Self {
        Self {
            fixed_keys: true,
            ..Self::default()
        }
    }

    /// `None` while the operator is only moving about.
    pub fn contexts(&self) -> Option<&'static [KeyContext]> {
        match self.mode {
            Mode::Browse => None,
            Mode::Edit { .. } => Some(&[KeyContext::FormEdit, KeyContext::Field]),
            Mode::NewKey { .. } => Some(&[KeyContext::Path, KeyContext::Field]),
            Mode::Choose { .. } => {
                Some(&[KeyContext::Choice, KeyContext::Dialog, KeyContext::List])
            }
            Mode::Find { .. } => Some(&[KeyContext::Filter, KeyContext::Field]),
        }
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.mode {
            Mode::Edit { field, .. } | Mode::NewKey { field, .. } | Mode::Find { field, .. } => {
                Some(field)
            }
            Mode::Browse | Mode::Choose { .. } => None,
        }
    }

    pub fn draft(&self, form: &Form) -> Vec<(String, String)> {
        match &self.mode {
            Mode::Edit {
                row, widget, field, ..
            } if field.text() != form.text_to_edit(row, widget) => {
                form.draft(Some((&row.path, &field.text())))
            }
            _ => form.draft(None),
        }
    }

    pub fn leave_choice(&mut self) {
        if matches!(self.mode, Mode::Choose { .. }) {
            self.mode = Mode::Browse;
        }
    }

    pub fn select(&mut self, form: &mut Form, path: &Path) {
        form.reveal(path);
        self.selected = Some(path.clone());
    }

    /// The selected row, or the nearest one around it if it has gone.
    fn index(&self, form: &Form) -> usize {
        let mut around = std::iter::successors(self.selected.clone(), Path::parent);
        around
            .find_map(|path| form.rows().iter().position(|row| row.path == path))
            .unwrap_or(0)
    }

    pub fn row<'f>(&self, form: &'f Form) -> Option<&'f Row> {
        form.rows().get(self.index(form))
    }

    pub fn offers(&self, action: Action, form: &Form) -> bool {
        match (&self.mode, action) {
            (Mode::Browse, Action::ReviewForm) => form.is_touched(),
            (Mode::Browse, _) => self
                .row(form)
                .is_some_and(|row| self.refusal(action, row, form).is_none()),
            (Mode::Edit { field, widget, .. }, Action::NewLine) => {
                !field.is_secret() && matches!(widget, Widget::Text { .. } | Widget::Json)
            }
            (Mode::Choose { choice, .. }, Action::Tick) => matches!(choice, Choice::Several(_)),
            (_, action) => matches!(
                action,
                Action::Confirm | Action::ReviewForm | Action::Move(_)
            ),
        }
    }

    /// Why the action cannot be done on this row. Empty if it needs no saying.
    fn refusal(&self, action: Action, row: &Row, form: &Form) -> Option<&'static str> {
        let (value, is_item) = (
            row.path.get(form.current()),
            matches!(row.path.0.last(), Some(Step::Index(_))),
        );
        let unless = |possible: bool, why| (!possible).then_some(why);
        match action {
            Action::Move(_) | Action::Filter | Action::NextChanged => None,
            Action::Copy => unless(!row.secret, "A secret is not copied"),
            Action::Open if row.is_container() => None,
            Action::UndoField => unless(
                value != row.path.get(form.original()) || form.unfinished(&row.path).is_some(),
                "This field has not been changed",
            ),
            _ if row.read_only => Some("This field is read-only"),
            Action::Open => None,
            Action::EditJson => unless(
                !form.may_hold_secret(&row.path),
                "This holds a secret, so it is edited field by field",
            ),
            Action::Add => unless(
                self.growing(row, form).is_some(),
                "Nothing can be added here",
            ),
            Action::Remove if self.fixed_keys && row.path.0.len() == 1 => {
                Some("This field can be changed, but not removed")
            }
            Action::Remove => unless(
                value.is_some() && !row.path.0.is_empty(),
                "This field is not set",
            ),
            Action::Variant => unless(!row.variants.is_empty(), "This field has no variants"),
            Action::Reset => unless(
                row.default.is_some() && value != row.default.as_ref(),
                "There is no other default to go back to",
            ),
            Action::SetNull => unless(
                (row.nullable || form.schema().is_inferred()) && value != Some(&Value::Null),
                "This field cannot be set to null",
            ),
            Action::Shift(_) => unless(is_item, "Only the items of a list move"),
            _ => Some(""),
        }
    }

    /// The nearest list or map around the row that takes a new entry.
    fn growing(&self, row: &Row, form: &Form) -> Option<Row> {
        let around = std::iter::successors(Some(row.path.clone()), Path::parent).take(3);
        around
            .filter(|path| !(self.fixed_keys && path.0.is_empty()))
            .map(|path| form.row_at(&path))
            .find(|row| row.grows && !row.read_only)
    }

    pub fn field_changed(&mut self, form: &Form) {
        match &mut self.mode {
            Mode::Edit {
                row,
                widget,
                field,
                fault,
            } => {
                *fault = form
                    .read(row, widget, &field.text())
                    .map_or_else(Some, |value| form.objection_to(&row.path, value));
            }
            Mode::Find {
                field,
                rows,
                matches,
                index,
                ..
            } => (*matches, *index) = (best_first(rows, &field.text()), 0),
            _ => {}
        }
    }

    /// Ends an edit with its text as the value. False if the text is not a value.
    pub fn finish_edit(&mut self, form: &mut Form) -> bool {
        if let Mode::Edit {
            row,
            widget,
            field,
            fault,
        } = &mut self.mode
            && let Err(why) = form.type_in(row, widget, &field.text())
        {
            *fault = Some(why);
            return false;
        }
        self.mode = Mode::Browse;
        true
    }

    /// An error is a line for the operator.
    pub fn act(&mut self, action: Action, form: &mut Form) -> Result<(), &'static str> {
        match (&mut self.mode, action) {
            (Mode::Browse, _) => return self.browse(action, form),
            (Mode::Edit { .. }, Action::Confirm) => _ = self.finish_edit(form),
            (Mode::Edit { field, .. }, Action::NewLine) => _ = field.press(Key::Enter),
            (Mode::Edit { row, field, .. }, Action::Back) => {
                let (path, text) = (row.path.clone(), field.text());
                if self.added.as_ref() == Some(&path) && text.is_empty() {
                    form.set(&path, None);
                    self.mode = Mode::Browse;
                } else if !self.finish_edit(form) {
                    form.leave_unfinished(&path, text);
                    self.mode = Mode::Browse;
                }
            }
            (Mode::NewKey { map, field }, Action::Confirm) if !field.text().trim().is_empty() => {
                let path = form.add(map, Some(field.text().trim()));
                self.start_on(path, form);
            }
            (
                Mode::Choose {
                    labels,
                    index,
                    scroll,
                    ..
                },
                Action::Move(motion),
            ) => *index = scroll.step(*index, labels.len(), motion),
            (
                Mode::Choose {
                    path,
                    choice: Choice::Several(values),
                    index,
                    ..
                },
                Action::Tick,
            ) => {
                let mut ticked = path
                    .get(form.current())
                    .and_then(Value::as_array)
                    .cloned()
                    .unwrap_or_default();
                match ticked.iter().position(|value| *value == values[*index]) {
                    Some(place) => drop(ticked.remove(place)),
                    None => ticked.push(values[*index].clone()),
                }
                let was_unset = path.get(form.original()).is_none_or(Value::is_null);
                if ticked.is_empty() && was_unset {
                    form.undo(path)
                } else {
                    form.set(path, Some(ticked.into()))
                }
            }
            (
                Mode::Choose {
                    path,
                    choice,
                    index,
                    ..
                },
                Action::Confirm,
            ) => {
                match choice {
                    Choice::Value(values) => form.set(path, values.get(*index).cloned()),
                    Choice::Variant => form.choose_variant(path, *index),
                    Choice::Several(_) => {}
                }
                self.mode = Mode::Browse;
            }
            (
                Mode::Find {
                    matches,
                    index,
                    scroll,
                    ..
                },
                Action::Move(motion),
            ) => *index = scroll.step(*index, matches.len(), motion),
            (
                Mode::Find {
                    rows,
                    matches,
                    index,
                    ..
                },
                Action::Confirm,
            ) => {
                let path = matches
                    .get(*index)
                    .map(|found| rows[*found].path.clone())
                    .ok_or("No field matches")?;
                self.mode = Mode::Browse;
                self.select(form, &path);
            }
            (_, Action::Back) => self.mode = Mode::Browse,
            _ => {}
        }
        Ok(())
    }

    fn browse(&mut self, action: Action, form: &mut Form) -> Result<(), &'static str> {
        let index = self.index(form);
        let Some(row) = form.rows().get(index).cloned() else {
            return Ok(());
        };
        let path = &row.path;
        if let Some(why) = self.refusal(action, &row, form) {
            return if why.is_empty() { Ok(()) } else { Err(why) };
        }
        (self.selected, self.added) = (Some(path.clone()), None);
        match action {
            Action::Move(motion) => {
                self.selected = Some(
                    form.rows()[self.scroll.step(index, form.rows().len(), motion)]
                        .path
                        .clone(),
                )
            }
            Action::Filter => {
                let rows = form.all_rows();
                self.mode = Mode::Find {
                    field: TextField::line("").into(),
                    matches: (0..rows.len()).collect(),
                    rows,
                    index: 0,
                    scroll: Scroll::default(),
                };
            }
            Action::NextChanged => {
                let (rows, changes) = (form.all_rows(), form.shown_changes());
                let stands_out = |row: &&Row| {
                    form.findings().iter().any(|f| f.path == row.path)
                        || changes.iter().any(|c| c.path == row.path)
                };
                let later = rows.iter().skip_while(|other| other.path != *path).skip(1);
                let next = later
                    .chain(&rows)
                    .find(stands_out)
                    .ok_or("No field is changed or wrong")?;
                self.select(form, &next.path);
            }
            Action::Open => self.open(row, form),
            Action::EditJson => self.edit(row, Widget::Json, form),
            Action::UndoField => form.undo(path),
            Action::Reset => form.set(path, row.default.clone()),
            Action::SetNull => form.set(path, Some(Value::Null)),
            Action::Remove => form.set(path, None),
            Action::Shift(by) => self.selected = form.move_item(path, by).or(self.selected.take()),
            Action::Variant => {
                self.choose(path, Choice::Variant, row.variants.clone(), row.variant)
            }
            Action::Add => match self.growing(&row, form) {
                Some(Row {
                    widget: Widget::List,
                    path,
                    ..
                }) => {
                    let item = form.add(&path, None);
                    self.start_on(item, form);
                }
                Some(map) => {
                    self.mode = Mode::NewKey {
                        map: map.path,
                        field: TextField::line("").into(),
                    }
                }
                None => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// Selects a new entry and, if it is a single value, starts its edit.
    fn start_on(&mut self, path: Path, form: &mut Form) {
        let row = form.row_at(&path);
        (self.selected, self.added, self.mode) = (Some(path.clone()), Some(path), Mode::Browse);
        if !row.is_container() && row.widget != Widget::Boolean {
            self.open(row, form);
        }
    }

    fn open(&mut self, row: Row, form: &mut Form) {
        let value = row.path.get(form.current());
        match row.widget.clone() {
            Widget::Section | Widget::List => form.set_open(&row.path, !row.open),
            Widget::Boolean => form.set(
                &row.path,
                Some((value.or(row.default.as_ref()) != Some(&Value::Bool(true))).into()),
            ),
            Widget::Choice(mut options) => {
                options.extend(row.nullable.then(|| (Value::Null, "null".to_owned())));
                let index = options
                    .iter()
                    .position(|(option, _)| Some(option) == value.or(row.default.as_ref()));
                let (values, labels) = options.into_iter().unzip();
                self.choose(&row.path, Choice::Value(values), labels, index.unwrap_or(0));
            }
            Widget::Several(options) => {
                let (values, labels) = options.into_iter().unzip();
                self.choose(&row.path, Choice::Several(values), labels, 0);
            }
            widget => self.edit(row, widget, form),
        }
    }

    fn choose(&mut self, path: &Path, choice: Choice, labels: Vec<String>, index: usize) {
        self.mode = Mode::Choose {
            path: path.clone(),
            choice,
            labels,
            index,
            scroll: Scroll::default(),
        };
    }

    fn edit(&mut self, row: Row, widget: Widget, form: &Form) {
        let text = form
            .unfinished(&row.path)
            .map_or_else(|| form.text_to_edit(&row, &widget), str::to_owned);
        let field = match widget {
            _ if row.secret || (widget == Widget::Json && form.may_hold_secret(&row.path)) => {
                TextField::secret()
            }
            Widget::Integer | Widget::Number => TextField::line(&text),
            _ => TextField::lines(&text),
        };
        let row = Row {
            secret: field.is_secret(),
            ..row
        };
        self.mode = Mode::Edit {
            row: row.into(),
            widget,
            field: field.into(),
            fault: None,
        };
        self.field_changed(form);
    }
}

/// The rows that match, those whose title says it most nearly first.
fn best_first(rows: &[Row], typed: &str) -> Vec<usize> {
    let typed = typed.trim().to_lowercase();
    let rank = |row: &Row| {
        let (title, path) = (
            row.title.to_lowercase(),
            row.path.to_string().to_lowercase(),
        );
        let anywhere = |text: &str| typed.split_whitespace().all(|word| text.contains(word));
        let tests = [
            title == typed || path == typed,
            title.starts_with(&typed),
            title.contains(&typed),
            anywhere(&format!("{path} {title}")),
        ];
        tests
            .iter()
            .position(|holds| *holds)
            .or_else(|| anywhere(&row.description.to_lowercase()).then_some(tests.len()))
    };
    let mut ranked: Vec<_> = rows
        .iter()
        .enumerate()
        .filter_map(|(index, row)| Some((rank(row)?, index)))
        .collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, index)| index).collect()
}
