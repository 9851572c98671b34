//! The panel beside a design chat, which lists the operations and schemas that the file has now.

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use super::preview_rows::{self, PreviewRow};
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        components::filter_bar::FilterBar,
        context::Context,
        dialogs::{picker::Picker, viewer::Viewer},
        keys::{Action, KeyContext},
        pending::{Loading, Pending},
        state::{State, remote::Remote},
    },
    cards::{
        design_step::{DesignAction, DesignStep},
        openapi::rules::Focus,
    },
    error::{Error, Result},
    json, text,
    widgets::{
        Canvas, Line, Role, Scroll, TextField,
        table::{Column, Table},
    },
    workflows::design::{DesignState, DocumentSnapshot, LoadDesign, syntax::Syntax},
};

const API_TITLE_WIDTH: usize = 60;
const API_DETAILS_WIDTH: usize = 100;
/// A document may have thousands of rows, so only this many around the selection are measured.
const ROWS_MEASURED: usize = 120;

/// The preview of the OpenAPI file that is being designed.
#[derive(Default)]
pub struct Preview {
    /// Whether the preview has the keyboard focus.
    pub is_focused: bool,
    snapshot: Remote<Arc<DocumentSnapshot>>,
    /// The part of the document that Eva may change. With no operations, she may change any part.
    pub design_focus: Focus,
    /// The focus that an action card suggests, or `None` if the operator keeps the present one.
    suggested_focus: Pending<Option<Focus>>,
    loading: Loading<DesignState>,
    /// The rows that pass the filter.
    rows: Vec<PreviewRow>,
    selected: usize,
    filter: FilterBar,
    scroll: Scroll,
}

// Keeping up with the file.
impl Preview {
    /// Reads the file again, unless it is already being read.
    pub fn reload(&mut self, cx: &mut Context) {
        if !self.loading.is_waiting() {
            self.loading = cx.query(LoadDesign { new_focus: None });
        }
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if matches!(broadcast, Broadcast::Tick) {
            self.reload(cx);
        }

        if let Some(Some(focus)) = self.suggested_focus.resolve(broadcast) {
            self.set_design_focus(focus, cx);
        }

        match self.loading.resolve(broadcast) {
            Some(Ok(design)) => self.on_loaded(design),
            Some(Err(error)) => self.snapshot.set(Err(error)),
            None => {}
        }
    }

    fn on_loaded(&mut self, design: DesignState) {
        let previous = self.snapshot.value.as_ref();
        let is_unchanged = previous.is_some_and(|old| Arc::ptr_eq(old, &design.document));

        self.snapshot.set(Ok(design.document));
        self.design_focus = design.focus;

        if !is_unchanged {
            self.rebuild_rows();
        }
    }

    fn rebuild_rows(&mut self) {
        let Some(document) = self.document() else {
            return;
        };

        let new_rows: Vec<PreviewRow> = preview_rows::rows_of(document)
            .filter(|row| row.matches(&self.filter.query))
            .collect();
        let selected_name = self.selected_row().map(|row| &row.name);
        let new_index = new_rows
            .iter()
            .position(|row| Some(&row.name) == selected_name);

        self.rows = new_rows;
        self.selected = new_index.unwrap_or(0);
    }

    fn document(&self) -> Option<&Value> {
        let snapshot = self.snapshot.value.as_ref()?;

        Some(&snapshot.document)
    }

    fn selected_row(&self) -> Option<&PreviewRow> {
        self.rows.get(self.selected)
    }

    pub fn has_design_focus(&self) -> bool {
        !self.design_focus.operations.is_empty()
    }
}

// Keys.
impl Preview {
    pub fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::Preview, KeyContext::List]
        }
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    pub fn on_field_changed(&mut self) {
        self.filter.on_field_changed();
        self.rebuild_rows();
    }

    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::Open => !self.rows.is_empty(),
            Action::FocusOperation => {
                let selected_operation = self.selected_row().and_then(|row| row.operation.as_ref());

                selected_operation.is_some() || self.has_design_focus()
            }
            Action::Unfocus => self.has_design_focus(),
            Action::Move(_) | Action::Filter | Action::Confirm | Action::Back | Action::Preview => {
                true
            }
            _ => false,
        }
    }

    pub fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => {
                self.selected = self
                    .scroll
                    .move_selection(self.selected, self.rows.len(), motion);
            }
            Action::Open => self.show_selected_definition(cx),
            Action::FocusOperation => self.focus_design_on_selection(cx),
            Action::Unfocus => self.set_design_focus(Focus::default(), cx),
            Action::Preview => self.is_focused = false,
            Action::Back if !self.filter.is_in_use() => self.is_focused = false,
            _ => {
                let has_filter_changed = self.filter.on_action(action);
                if has_filter_changed {
                    self.rebuild_rows();
                }
            }
        }
    }

    fn show_selected_definition(&self, cx: &mut Context) {
        let (Some(row), Some(document)) = (self.selected_row(), self.document()) else {
            return;
        };

        show_definition(&row.name, row.definition(document), cx);
    }

    /// Lets Eva change only the selected operation. A selected schema is added to what she may
    /// change, if she is already limited to an operation.
    fn focus_design_on_selection(&mut self, cx: &mut Context) {
        let Some(row) = self.selected_row() else {
            return;
        };

        let mut focus = self.design_focus.clone();
        if let Some(operation) = &row.operation {
            focus.operations = vec![operation.clone()];
            focus.schemas.clear();
        } else if self.has_design_focus() && !focus.schemas.contains(&row.name) {
            focus.schemas.push(row.name.clone());
        }

        self.set_design_focus(focus, cx);
    }

    fn set_design_focus(&mut self, focus: Focus, cx: &mut Context) {
        self.design_focus = focus.clone();
        self.loading = cx.query(LoadDesign {
            new_focus: Some(focus),
        });
    }
}

// Action cards.
impl Preview {
    /// Opens the dialog that the card suggests. The focus changes only if the operator then agrees.
    pub fn open_step(&mut self, step: &DesignStep, cx: &mut Context) -> Result<()> {
        let document = self.document().unwrap_or(&Value::Null);
        let gone = |name: &str| Error::failed(format!("The file no longer has {name}"));

        match &step.action {
            DesignAction::OpenOperation(operation) => {
                let name = operation.to_string();
                let definition = operation
                    .definition_in(document)
                    .ok_or_else(|| gone(&name))?;
                show_definition(&name, definition, cx);
            }
            DesignAction::OpenSchema(name) => {
                let schemas = &document["components"]["schemas"];
                let definition = schemas.get(name).ok_or_else(|| gone(name))?;
                show_definition(name, definition, cx);
            }
            DesignAction::FocusOperation(operation) => {
                let focus = Focus {
                    operations: vec![operation.clone()],
                    schemas: Vec::new(),
                };
                self.ask_whether_to_focus(step, focus, cx);
            }
            DesignAction::ClearFocus => self.ask_whether_to_focus(step, Focus::default(), cx),
        }

        Ok(())
    }

    fn ask_whether_to_focus(&mut self, step: &DesignStep, focus: Focus, cx: &mut Context) {
        let consequence = if focus.operations.is_empty() {
            "Cards may then change any part of the document.".to_owned()
        } else {
            format!(
                "Cards may then change only {}.",
                text::safe(&focus.summary())
            )
        };
        let choices = [
            (step.title(), Some(focus)),
            ("Leave the focus as it is".to_owned(), None),
        ];

        self.suggested_focus = Picker::new("The focus", choices)
            .with_intro(vec![Line::plain(consequence)])
            .open(cx);
    }
}

fn show_definition(name: &str, definition: &Value, cx: &mut Context) {
    let yaml = Syntax::Yaml.render(definition);
    let lines = yaml.lines().map(Line::plain).collect();

    cx.open(Viewer::new(name, lines));
}

// Drawing.
impl Preview {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, file_name: &str, state: &State) {
        let title = match &self.snapshot.value {
            Some(snapshot) if snapshot.bytes.is_none() => format!("{file_name} (not written yet)"),
            _ => file_name.to_owned(),
        };

        let inner = canvas.panel(
            area,
            &chrome::panel_title(title, &self.snapshot),
            self.is_focused,
        );
        let above_filter = self.filter.draw(canvas, inner, state.keymap);
        let table_area = canvas.paragraph(above_filter, &self.header_lines());

        self.draw_table(canvas, table_area);
    }

    fn header_lines(&self) -> Vec<Line> {
        let mut lines = chrome::loading_or_error(&self.snapshot);
        let Some(document) = self.document() else {
            return lines;
        };

        lines.push(api_title_line(document));

        if self.rows.is_empty() && self.filter.is_in_use() {
            lines.push(Line::muted("Nothing matches"));
        } else if self.rows.is_empty() {
            lines.push(Line::muted("No operations or schemas yet"));
        }

        lines
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect) {
        let samples = self
            .rows
            .iter()
            .skip(self.selected.saturating_sub(ROWS_MEASURED / 2))
            .take(ROWS_MEASURED)
            .map(PreviewRow::first_cell_sample);
        let two_thirds_of_width = usize::from(area.width) * 2 / 3;
        let columns = [
            Column::fitting("", samples, two_thirds_of_width),
            Column::flexible(""),
        ];

        let table = Table {
            columns: &columns,
            length: self.rows.len(),
            selected: self.is_focused.then_some(self.selected),
            focused: self.is_focused,
            scroll: &self.scroll,
        };
        table.draw(canvas, area, |index| self.rows[index].cells());
    }
}

/// The API's title and version, its version of OpenAPI, and its extensions.
fn api_title_line(document: &Value) -> Line {
    let title = json::plain_text(&document["info"]["title"]);
    let details = format!(
        "{} · OpenAPI {}  {}",
        json::plain_text(&document["info"]["version"]),
        json::plain_text(&document["openapi"]),
        preview_rows::extensions_text(document)
    );

    let title = text::clip(&title, API_TITLE_WIDTH);
    let details = text::clip(&details, API_DETAILS_WIDTH);

    Line::new(Role::Title, text::safe(&title) + " ").and(Role::Muted, text::safe(&details))
}
