//! A dialog that asks for one line, such as a path, and posts `Broadcast::Answered`.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::State,
    },
    model::draft::DraftKey,
    widgets::{Canvas, Line, Role, TextField, dialog_width, split_top, wrap},
};

const SUGGESTIONS: usize = 8;

pub struct LineDialog {
    ticket: RequestId,
    title: String,
    note: Line,
    field: TextField,
    is_path: bool,
    /// The draft key and part that the answer is kept under.
    draft: Option<(DraftKey, &'static str)>,
    completing: Option<RequestId>,
    suggestions: Vec<String>,
    closed: bool,
}

impl LineDialog {
    pub fn new(title: impl Into<String>, note: Line, text: &str) -> Self {
        let (title, field) = (title.into(), TextField::line(text));
        Self {
            ticket: RequestId(0),
            title,
            note,
            field,
            is_path: false,
            draft: None,
            completing: None,
            suggestions: Vec::new(),
            closed: false,
        }
    }

    pub fn for_path(self) -> Self {
        Self {
            is_path: true,
            ..self
        }
    }

    pub fn kept_as(self, key: &DraftKey, part: &'static str) -> Self {
        Self {
            draft: Some((key.to_owned(), part)),
            ..self
        }
    }

    pub fn open(self, cx: &mut Context) -> RequestId {
        let ticket = cx.new_request_id();
        cx.open(Self { ticket, ..self });
        ticket
    }

    fn complete(&mut self, found: &[String], cx: &mut Context) {
        let Some(first) = found.first() else {
            return self.suggestions = vec!["(no file starts like that)".to_owned()];
        };
        let differs = |(at, c): &(usize, char)| {
            !found
                .iter()
                .all(|other| other.get(*at..).is_some_and(|rest| rest.starts_with(*c)))
        };
        self.field.set_text(
            first
                .char_indices()
                .find(differs)
                .map_or(first, |(at, _)| &first[..at]),
        );
        self.on_field_changed(cx);
        let name = |path: &String| {
            path[path
                .trim_end_matches('/')
                .rfind('/')
                .map_or(0, |slash| slash + 1)..]
                .to_owned()
        };
        self.suggestions = found
            .iter()
            .filter(|_| found.len() > 1)
            .take(SUGGESTIONS)
            .map(name)
            .collect();
        self.suggestions.extend(
            (found.len() > SUGGESTIONS).then(|| format!("and {} more", found.len() - SUGGESTIONS)),
        );
    }
}

impl Component for LineDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Path, KeyContext::Field]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        action != Action::Complete || self.is_path
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let text = self.field.text();
        match action {
            Action::Complete if self.is_path => {
                self.completing = Some(cx.ask(Request::Completions(text)))
            }
            Action::Confirm if !text.trim().is_empty() => {
                cx.broadcast(Broadcast::Answered(self.ticket, text.trim().to_owned()));
                self.closed = true;
            }
            Action::Back => self.closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        (self.completing, self.suggestions) = (None, Vec::new());
        if let Some((key, part)) = &self.draft {
            cx.state.drafts.set(key, part, self.field.text());
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Broadcast::OldReply(ticket, Ok(Reply::Completions(found))) = broadcast
            && self.completing == Some(*ticket)
        {
            self.complete(found, cx);
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let width = dialog_width(area, 84);
        let (note, rows) = (
            wrap(std::slice::from_ref(&self.note), width),
            self.field.height(width.saturating_sub(2)),
        );
        let inner = canvas.dialog(
            area,
            &self.title,
            width,
            note.len() + rows + self.suggestions.len(),
        );
        let (field, below) = split_top(canvas.paragraph(inner, &note), rows);
        canvas.paragraph(
            below,
            &self
                .suggestions
                .iter()
                .map(|name| Line::muted(format!("  {name}")))
                .collect::<Vec<_>>(),
        );
        self.field
            .draw_labelled(canvas, field, &Line::new(Role::Key, "> "), true);
    }
}
