//! A dialog that asks for one line of text, such as a path.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::path_completer::PathCompleter,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        pending::Pending,
        state::State,
    },
    model::draft::DraftKey,
    widgets::{Canvas, Line, Role, TextField, dialog_width, split_top, wrap},
};

const WIDTH: u16 = 84;

/// Asks for a line, and replies with it once it is confirmed.
pub struct LineDialog {
    /// Set when the dialog is opened.
    id: Option<RequestId>,
    title: String,
    note: Line,
    field: TextField,
    completes_paths: bool,
    allows_empty: bool,
    /// The draft, and the part of it, in which the text is kept.
    draft: Option<(DraftKey, &'static str)>,
    completer: PathCompleter,
    is_closed: bool,
}

impl LineDialog {
    pub fn new(title: impl Into<String>, note: Line, initial_text: &str) -> Self {
        Self {
            id: None,
            title: title.into(),
            note,
            field: TextField::line(initial_text),
            completes_paths: false,
            allows_empty: false,
            draft: None,
            completer: PathCompleter::default(),
            is_closed: false,
        }
    }

    /// Lets the operator complete the text as a local path.
    pub fn for_path(self) -> Self {
        Self {
            completes_paths: true,
            ..self
        }
    }

    /// Lets the operator confirm an empty line.
    pub fn allowing_empty(self) -> Self {
        Self {
            allows_empty: true,
            ..self
        }
    }

    /// Stores the text in a draft as it is typed.
    pub fn kept_as(self, key: &DraftKey, part: &'static str) -> Self {
        Self {
            draft: Some((key.clone(), part)),
            ..self
        }
    }

    /// The reply is trimmed, and is empty only if that is allowed. No reply comes if the operator
    /// closes the dialog.
    pub fn open(self, cx: &mut Context) -> Pending<String> {
        let id = cx.new_request_id();
        cx.open(Self {
            id: Some(id),
            ..self
        });

        Pending::new(id)
    }

    fn store_draft(&self, cx: &mut Context) {
        if let Some((key, part)) = &self.draft {
            cx.state.drafts.set(key, part, self.field.text());
        }
    }

    fn confirm(&mut self, cx: &mut Context) {
        let text = self.field.text().trim().to_owned();
        if text.is_empty() && !self.allows_empty {
            let leave = cx.state.keymap.leave_key();
            cx.info(format!(
                "This cannot be empty. Type something, or press {leave} to cancel"
            ));
            return;
        }

        if let Some(id) = self.id {
            cx.broadcast(Broadcast::Reply(id, Box::new(text)));
            self.is_closed = true;
        }
    }
}

impl Component for LineDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::LineDialog, KeyContext::Field]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        action != Action::Complete || self.completes_paths
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Complete if self.completes_paths => self.completer.start(self.field.text(), cx),
            Action::Confirm => self.confirm(cx),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.completer.reset();
        self.store_draft(cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(path) = self.completer.resolve(broadcast) {
            self.field.set_text(&path);
            self.store_draft(cx);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let width = dialog_width(area, WIDTH);
        let note = wrap(std::slice::from_ref(&self.note), width);
        let field_rows = self.field.height(width.saturating_sub(2));
        let suggestions: Vec<Line> = self
            .completer
            .suggestions
            .iter()
            .map(|name| Line::muted(format!("  {name}")))
            .collect();

        let inner = canvas.dialog(
            area,
            &self.title,
            width,
            note.len() + field_rows + suggestions.len(),
        );
        let below_note = canvas.paragraph(inner, &note);
        let (field_area, suggestion_area) = split_top(below_note, field_rows);

        canvas.paragraph(suggestion_area, &suggestions);
        self.field
            .draw_labelled(canvas, field_area, &Line::new(Role::Key, "> "), true);
    }
}
