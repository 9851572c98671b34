//! A form in a dialog, before a write's prompt: a case's corrections, a hall task, a checklist.

use ratatui::layout::Rect;

use crate::{
    app::{
        form_editor::FormEditor,
        keys::{Action, KeyContext},
        layer::Component,
        shared::Shared,
    },
    error::Result,
    form::Form,
    json,
    model::draft::DraftKey,
    widgets::{Canvas, Line, TextField, dialog_width, wrap},
};

/// Opens whatever comes next, or says why the form cannot be taken as it is.
type Next = Box<dyn Fn(&Form, &mut Shared) -> Result<()>>;

pub struct FormDialog {
    title: String,
    intro: Vec<Line>,
    form: Form,
    editor: FormEditor,
    draft_key: DraftKey,
    next: Next,
    closed: bool,
}

impl FormDialog {
    pub fn open(
        title: String,
        intro: Vec<Line>,
        mut form: Form,
        draft_key: DraftKey,
        shared: &mut Shared,
        next: impl Fn(&Form, &mut Shared) -> Result<()> + 'static,
    ) {
        form.restore(&shared.take_up_edits(&draft_key));
        shared.open(Self {
            title,
            intro,
            form,
            editor: FormEditor::with_fixed_keys(),
            draft_key,
            next: Box::new(next),
            closed: false,
        });
    }

    fn review(&mut self, shared: &mut Shared) {
        if !self.editor.finish_edit(&mut self.form) {
            return;
        }
        match self.form.findings().first().cloned() {
            Some(finding) => {
                shared.info(finding.to_string());
                self.editor.select(&mut self.form, &finding.path);
            }
            None => self.closed = (self.next)(&self.form, shared).inspect_err(|error| shared.error(error)).is_ok(),
        }
    }
}

impl Component for FormDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.editor.contexts().unwrap_or(&[KeyContext::Form, KeyContext::Dialog, KeyContext::List])
    }

    fn offers(&self, action: Action, _: &Shared) -> bool {
        action == Action::Save || self.editor.offers(action, &self.form)
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Save).then_some("go on")
    }

    fn on_action(&mut self, action: Action, shared: &mut Shared) {
        match action {
            Action::Save => self.review(shared),
            Action::Back if self.editor.contexts().is_none() => self.closed = true,
            Action::Copy => self
                .editor
                .row(&self.form)
                .filter(|row| !row.secret)
                .and_then(|row| row.path.get(self.form.masked()))
                .into_iter()
                .for_each(|value| shared.copy(json::plain(value))),
            _ => self.editor.act(action, &mut self.form).unwrap_or_else(|why| shared.info(why)),
        }
        shared.set_edits(&self.draft_key, self.editor.draft(&self.form));
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.editor.field()
    }

    fn on_field_changed(&mut self, shared: &mut Shared) {
        self.editor.field_changed(&self.form);
        shared.set_edits(&self.draft_key, self.editor.draft(&self.form));
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &Shared) {
        let width = dialog_width(area, 96);
        let intro = wrap(&self.intro, width);
        let inner = canvas.dialog(area, &self.title, width, intro.len() + (self.form.rows().len() * 4 / 3 + 4).max(12));
        let rest = canvas.paragraph(inner, &intro[..intro.len().min(usize::from(inner.height) / 3)]);
        self.editor.draw(canvas, rest, &self.form);
    }
}
