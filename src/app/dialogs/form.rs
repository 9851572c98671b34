//! A form in a dialog, which the operator fills in before a write's prompt: the fields of a case,
//! a hall task, a checklist.

use ratatui::layout::Rect;

use crate::{
    app::{
        component::Component,
        components::form_editor::FormEditor,
        context::Context,
        keys::{Action, KeyContext},
        state::State,
    },
    error::Result,
    form::Form,
    model::draft::DraftKey,
    widgets::{Canvas, Line, TextField, dialog_width, wrap},
    workflows::settings::rejected_fields,
};

const WIDTH: u16 = 96;
const MIN_FORM_ROWS: usize = 12;
/// The rows that even a short form needs for the help on the selected field.
const HELP_ROWS: usize = 4;

const FORM_CONTEXTS: &[KeyContext] = &[KeyContext::Form, KeyContext::Dialog, KeyContext::List];

/// Receives the finished form and opens whatever comes next. An error keeps the dialog open.
type OnSubmit = Box<dyn Fn(&Form, &mut Context) -> Result<()>>;

/// A form with a title and an introduction. Its edits are stored in a draft as they are made.
pub struct FormDialog {
    title: String,
    intro: Vec<Line>,
    form: Form,
    editor: FormEditor,
    draft_key: DraftKey,
    on_submit: OnSubmit,
    is_closed: bool,
}

impl FormDialog {
    /// Opens the form, with the edits that the draft already holds.
    pub fn open(
        title: String,
        intro: Vec<Line>,
        mut form: Form,
        draft_key: DraftKey,
        cx: &mut Context,
        on_submit: impl Fn(&Form, &mut Context) -> Result<()> + 'static,
    ) {
        let stored_edits = cx.state.drafts.adopt_edits(&draft_key);
        form.restore(&stored_edits);

        let complaints = cx.state.complaints_about(&draft_key);
        form.set_save_findings(rejected_fields(complaints, &form));

        cx.open(Self {
            title,
            intro,
            form,
            editor: FormEditor::with_fixed_top_level(),
            draft_key,
            on_submit: Box::new(on_submit),
            is_closed: false,
        });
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
}

impl Component for FormDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.editor.key_contexts(FORM_CONTEXTS)
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        action == Action::ReviewForm || self.editor.offers(action, &self.form)
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::ReviewForm => Some("continue"),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::ReviewForm => self.submit(cx),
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
        self.editor.on_field_changed(&self.form);
        self.store_draft(cx);
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let width = dialog_width(area, WIDTH);
        let mut intro = wrap(&self.intro, width);
        let inner = canvas.dialog(area, &self.title, width, intro.len() + self.form_height());

        // The introduction takes at most a third of the height.
        intro.truncate(usize::from(inner.height) / 3);
        let form_area = canvas.paragraph(inner, &intro);

        self.editor.draw(canvas, form_area, &self.form);
    }
}
