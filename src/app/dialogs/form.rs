//! A form in a dialog, which the operator fills in before a write's prompt: the fields of a case,
//! a hall task, a checklist.

use ratatui::layout::Rect;

use super::paging_hint;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::{form_editor::FormEditor, path_completer::PathCompleter},
        context::Context,
        keys::{Action, KeyContext},
        state::State,
    },
    error::Result,
    form::Form,
    model::draft::DraftKey,
    widgets::{
        Canvas, Line, Motion, Role, Scroll, TextField, dialog_width, split_bottom, split_top, wrap,
    },
    workflows::settings::rejected_fields,
};

const WIDTH: u16 = 120;
const MIN_FORM_ROWS: usize = 12;
/// The rows that even a short form needs for the help on the selected field.
const HELP_ROWS: usize = 4;

const FORM_CONTEXTS: &[KeyContext] = &[KeyContext::Form, KeyContext::Dialog, KeyContext::List];
/// The key that completes a path is the same as in the dialog that asks for one.
const PATH_CONTEXTS: &[KeyContext] = &[
    KeyContext::FormEdit,
    KeyContext::LineDialog,
    KeyContext::Field,
];

/// Receives the finished form and opens whatever comes next. An error keeps the dialog open.
type OnSubmit = Box<dyn Fn(&Form, &mut Context) -> Result<()>>;

/// A form with a title and an introduction. Its edits are stored in a draft as they are made.
pub struct FormDialog {
    title: String,
    intro: Vec<Line>,
    /// Set if the page keys scroll the introduction, and not the fields.
    intro_scroll: Option<Scroll>,
    form: Form,
    editor: FormEditor,
    /// Set if the fields hold local paths.
    completer: Option<PathCompleter>,
    draft_key: DraftKey,
    on_submit: OnSubmit,
    is_closed: bool,
}

impl FormDialog {
    /// Opens the form, with the edits that the draft already holds.
    pub fn open(
        title: String,
        intro: Vec<Line>,
        form: Form,
        draft_key: DraftKey,
        cx: &mut Context,
        on_submit: impl Fn(&Form, &mut Context) -> Result<()> + 'static,
    ) {
        let dialog = Self::new(title, intro, form, draft_key, cx, on_submit);

        cx.open(dialog);
    }

    /// Like [`Self::open`], for a caller that adjusts the dialog and then opens it.
    pub fn new(
        title: String,
        intro: Vec<Line>,
        mut form: Form,
        draft_key: DraftKey,
        cx: &mut Context,
        on_submit: impl Fn(&Form, &mut Context) -> Result<()> + 'static,
    ) -> Self {
        let stored_edits = cx.state.drafts.adopt_edits(&draft_key);
        form.restore(&stored_edits);

        let complaints = cx.state.complaints_about(&draft_key);
        form.set_save_findings(rejected_fields(complaints, &form));

        Self {
            title,
            intro,
            intro_scroll: None,
            form,
            editor: FormEditor::with_fixed_top_level(),
            completer: None,
            draft_key,
            on_submit: Box::new(on_submit),
            is_closed: false,
        }
    }

    /// Lets the operator page through an introduction that is too long for its room.
    pub fn with_scrolling_intro(self) -> Self {
        Self {
            intro_scroll: Some(Scroll::default()),
            ..self
        }
    }

    /// Lets the operator complete each field as a local path.
    pub fn for_paths(self) -> Self {
        Self {
            completer: Some(PathCompleter::default()),
            ..self
        }
    }

    /// Shows the form as criteria, each of which is met or not.
    pub fn for_checklist(mut self) -> Self {
        self.editor.is_checklist = true;

        self
    }

    fn is_typing_path(&self) -> bool {
        self.completer.is_some() && self.editor.is_editing()
    }

    fn complete_path(&mut self, cx: &mut Context) {
        if let (Some(completer), Some(field)) = (&mut self.completer, self.editor.field()) {
            completer.start(field.text(), cx);
        }
    }

    fn forget_completion(&mut self) {
        if let Some(completer) = &mut self.completer {
            completer.reset();
        }
    }

    /// Hands the form on if it is valid, and otherwise selects the first field that is wrong.
    fn submit(&mut self, cx: &mut Context) {
        let is_edit_accepted = self.editor.finish_edit(&mut self.form);
        if !is_edit_accepted {
            return;
        }

        // The agent's complaints about the last try do not stop another.
        self.form.set_save_findings(Vec::new());

        if let Some(finding) = self.form.findings().first().cloned() {
            cx.info(finding.to_string());
            self.editor.select(&mut self.form, &finding.path);
            return;
        }

        match (self.on_submit)(&self.form, cx) {
            Ok(()) => self.is_closed = true,
            Err(error) => cx.error(&error),
        }
    }

    fn store_draft(&self, cx: &mut Context) {
        let edits = self.editor.draft(&self.form);

        cx.state.drafts.set_edits(&self.draft_key, edits);
    }

    /// The height for the fields and the help below them.
    fn form_height(&self) -> usize {
        // The editor gives up to a quarter of its height to the help.
        let rows_with_help = self.form.rows().len() * 4 / 3 + HELP_ROWS;

        rows_with_help.max(MIN_FORM_ROWS)
    }

    /// Draws the introduction in at most a third of the area, and returns the rest.
    fn draw_intro(&self, canvas: &mut Canvas, area: Rect, rows: &[Line], state: &State) -> Rect {
        let Some(scroll) = &self.intro_scroll else {
            let shown_count = rows.len().min(usize::from(area.height) / 3);
            return canvas.paragraph(area, &rows[..shown_count]);
        };

        // An introduction that scrolls is meant to be read, so it also gets the spare rows.
        let height = usize::from(area.height);
        let room = height.saturating_sub(self.form_height()).max(height / 3);
        let (intro_area, form_area) = split_top(area, rows.len().min(room));

        let (rows_area, hint_area) = split_bottom(intro_area, usize::from(rows.len() > room));
        canvas.scrolled_rows(rows_area, rows, scroll);

        canvas.right_aligned(hint_area, 0, &paging_hint(KeyContext::List, state));

        form_area
    }

    /// Draws the paths that could follow at the bottom of the area, and returns the rest.
    fn draw_suggestions(&self, canvas: &mut Canvas, area: Rect) -> Rect {
        let Some(completer) = &self.completer else {
            return area;
        };
        if completer.suggestions.is_empty() {
            return area;
        }

        let line = Line::new(Role::Key, completer.suggestions.join("  "));
        let rows = wrap(&[line], area.width);
        let (above, suggestion_area) =
            split_bottom(area, rows.len().min(usize::from(area.height) / 2));
        canvas.paragraph(suggestion_area, &rows);

        above
    }
}

impl Component for FormDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.is_typing_path() {
            return PATH_CONTEXTS;
        }

        self.editor.key_contexts(FORM_CONTEXTS)
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::ReviewForm => true,
            Action::Complete => self.is_typing_path(),
            Action::NewLine if self.is_typing_path() => false,
            _ => self.editor.offers(action, &self.form),
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::ReviewForm => Some("continue"),
            Action::EditJson if self.editor.is_checklist => Some(""),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        self.forget_completion();

        match action {
            Action::ReviewForm => self.submit(cx),
            Action::Complete if self.is_typing_path() => self.complete_path(cx),
            Action::Move(motion @ (Motion::PageUp | Motion::PageDown))
                if let Some(scroll) = &self.intro_scroll =>
            {
                scroll.scroll_by(motion);
            }
            Action::Back if self.editor.is_browsing() => self.is_closed = true,
            Action::Copy => {
                if let Some(text) = self.editor.text_to_copy(&self.form) {
                    cx.copy(text);
                }
            }
            _ => {
                if let Err(refusal) = self.editor.on_action(action, &mut self.form) {
                    cx.info(refusal);
                }
            }
        }

        self.store_draft(cx);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.editor.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.forget_completion();
        self.editor.on_field_changed(&self.form);
        self.store_draft(cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(completer) = &mut self.completer
            && let Some(path) = completer.resolve(broadcast)
            && let Some(field) = self.editor.field()
        {
            field.set_text(&path);
            self.editor.on_field_changed(&self.form);
            self.store_draft(cx);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, WIDTH);
        let intro = wrap(&self.intro, width);
        let inner = canvas.dialog(area, &self.title, width, intro.len() + self.form_height());

        let below_intro = self.draw_intro(canvas, inner, &intro, state);
        let form_area = self.draw_suggestions(canvas, below_intro);

        self.editor.draw(canvas, form_area, &self.form);
    }
}
