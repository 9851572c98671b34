//! A form in a dialog, before a write's prompt: a case's corrections, a hall task, a checklist.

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
    json,
    model::draft::DraftKey,
    widgets::{Canvas, Line, TextField, dialog_width, wrap},
};

/// Opens whatever comes next, or says why the form cannot be taken as it is.
type Next = Box<dyn Fn(&Form, &mut Context) -> Result<()>>;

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
        cx: &mut Context,
        next: impl Fn(&Form, &mut Context) -> Result<()> + 'static,
    ) {
        form.restore(&cx.state.drafts.adopt_edits(&draft_key));
        cx.open(Self {
            title,
            intro,
            form,
            editor: FormEditor::with_fixed_keys(),
            draft_key,
            next: Box::new(next),
            closed: false,
        });
    }

    fn review(&mut self, cx: &mut Context) {
        if !self.editor.finish_edit(&mut self.form) {
            return;
        }
        match self.form.findings().first().cloned() {
            Some(finding) => {
                cx.info(finding.to_string());
                self.editor.select(&mut self.form, &finding.path);
            }
            None => {
                self.closed = (self.next)(&self.form, cx)
                    .inspect_err(|error| cx.error(error))
                    .is_ok()
            }
        }
    }
}

impl Component for FormDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.editor
            .contexts()
            .unwrap_or(&[KeyContext::Form, KeyContext::Dialog, KeyContext::List])
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        action == Action::ReviewForm || self.editor.offers(action, &self.form)
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::ReviewForm).then_some("go on")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::ReviewForm => self.review(cx),
            Action::Back if self.editor.contexts().is_none() => self.closed = true,
            Action::Copy => self
                .editor
                .row(&self.form)
                .filter(|row| !row.secret)
                .and_then(|row| row.path.get(self.form.masked()))
                .into_iter()
                .for_each(|value| cx.copy(json::plain(value))),
            _ => self
                .editor
                .act(action, &mut self.form)
                .unwrap_or_else(|why| cx.info(why)),
        }
        cx.state
            .drafts
            .set_edits(&self.draft_key, self.editor.draft(&self.form));
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.editor.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.editor.field_changed(&self.form);
        cx.state
            .drafts
            .set_edits(&self.draft_key, self.editor.draft(&self.form));
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let width = dialog_width(area, 96);
        let intro = wrap(&self.intro, width);
        let inner = canvas.dialog(
            area,
            &self.title,
            width,
            intro.len() + (self.form.rows().len() * 4 / 3 + 4).max(12),
        );
        let rest = canvas.paragraph(
            inner,
            &intro[..intro.len().min(usize::from(inner.height) / 3)],
        );
        self.editor.draw(canvas, rest, &self.form);
    }
}
