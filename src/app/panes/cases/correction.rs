//! The dialog in which a case's fields are corrected.

use ratatui::layout::Rect;

use super::single::{Aim, Intent};
use crate::{
    app::{
        form_editor::FormEditor,
        keys::{Action, Context},
        layer::Layer,
        shared::Shared,
    },
    clients::eacp::cases,
    form::Form,
    json,
    widgets::{Canvas, TextField, dialog_width},
    workflows::triage,
};

pub struct Correction {
    aim: Aim,
    form: Form,
    editor: FormEditor,
    draft_key: String,
    closed: bool,
}

impl Correction {
    pub fn new(aim: Aim, shared: &mut Shared) -> Self {
        let draft_key = aim.draft_key(cases::Action::CORRECT, shared);
        let mut form = triage::correction_form(&aim.case, shared.agents[aim.agent].dialect());
        form.restore(&shared.take_up_edits(&draft_key));
        Self { aim, form, editor: FormEditor::with_fixed_keys(), draft_key, closed: false }
    }

    fn review(&mut self, shared: &mut Shared) {
        if !self.editor.finish_edit(&mut self.form) {
            return;
        }
        match (self.form.findings().first().cloned(), triage::correction(&self.form)) {
            (Some(finding), _) => {
                shared.say(finding.to_string());
                self.editor.select(&mut self.form, &finding.path);
            }
            (_, Err(error)) => shared.say(error.message),
            _ => {
                self.aim.clone().prompt_for(
                    Intent::Correction(Box::new(self.form.clone())),
                    cases::Action::CORRECT,
                    shared,
                );
                self.closed = true;
            }
        }
    }
}

impl Layer for Correction {
    fn contexts(&self) -> &'static [Context] {
        self.editor.contexts().unwrap_or(&[Context::Form, Context::Dialog, Context::List])
    }

    fn offers(&self, action: Action, _: &Shared) -> bool {
        self.editor.offers(action, &self.form)
    }

    fn act(&mut self, action: Action, shared: &mut Shared) {
        match action {
            Action::Save => self.review(shared),
            Action::Back if self.editor.contexts().is_none() => self.closed = true,
            Action::Copy => self
                .editor
                .row(&self.form)
                .and_then(|row| row.path.get(self.form.current()))
                .into_iter()
                .for_each(|value| shared.copy(json::plain(value))),
            _ => self.editor.act(action, &mut self.form).unwrap_or_else(|why| shared.say(why)),
        }
        shared.set_edits(&self.draft_key, self.editor.draft(&self.form));
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.editor.field()
    }

    fn field_changed(&mut self, shared: &mut Shared) {
        self.editor.field_changed(&self.form);
        shared.set_edits(&self.draft_key, self.editor.draft(&self.form));
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let case = &self.aim.case;
        let title =
            format!("Correct {} · version {} · {}", case.id, case.version_text(), shared.agents[self.aim.agent].name());
        let inner = canvas.dialog(area, &title, dialog_width(area, 96), (self.form.rows().len() * 4 / 3 + 3).max(10));
        self.editor.draw(canvas, inner, &self.form);
    }
}
