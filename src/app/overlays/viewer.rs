//! A dialog that shows text, or a case's source file as well as it can be shown.

use std::{cell::RefCell, sync::Arc};

use ratatui::layout::Rect;

use crate::{
    app::{
        keys::{Action, KeyContext},
        layer::Component,
        message::{Effect, ExternalProgram, Message, Reply, Request, Task, RequestId},
        shared::Shared,
    },
    model::{ids::AgentId, list::Export},
    net::download::Download,
    text,
    widgets::{Canvas, Line, Role, Scroll, dialog_width, markdown, wrap},
};

#[derive(Default)]
pub struct Viewer {
    title: String,
    assurance: &'static str,
    lines: Vec<Line>,
    /// Shown under the lines.
    markdown: String,
    /// The lines wrapped to a width. A long file is not wrapped again for each frame.
    wrapped: RefCell<Option<(u16, Vec<Line>)>>,
    to_copy: Option<String>,
    file: Option<Arc<Download>>,
    waiting: Option<RequestId>,
    scroll: Scroll,
    closed: bool,
}

impl Viewer {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        Self { title: title.into(), lines, ..Self::default() }
    }

    /// `request` answers with a file. `assurance` is added to the title once it has.
    pub fn file(title: String, request: Request, assurance: &'static str, shared: &mut Shared) -> Self {
        let close = shared.keymap.key(KeyContext::Dialog, Action::Back);
        Self {
            waiting: Some(shared.ask(request)),
            assurance,
            ..Self::new(title, vec![Line::muted(format!("Downloading… {close} cancels."))])
        }
    }

    /// Saves the file in the download folder, under `name` unless the agent gives it one.
    pub fn export(name: &str, agent: AgentId, export: Export, shared: &mut Shared) {
        let viewer = Self::file(
            format!("Export of {name}"),
            Request::Export { agent, export, name: name.to_owned() },
            "",
            shared,
        );
        shared.open(viewer);
    }

    /// `request` answers with Markdown.
    pub fn answer(title: &str, request: Request, shared: &mut Shared) -> Self {
        Self { waiting: Some(shared.ask(request)), ..Self::new(title, vec![Line::muted("Asking…")]) }
    }

    fn show(&mut self, lines: Vec<Line>, to_copy: Option<String>) {
        (self.lines, self.to_copy, self.wrapped) = (lines, to_copy, RefCell::default());
        self.scroll.reset();
    }

    fn take_file(&mut self, file: &Arc<Download>, preview: Option<&str>, shared: &mut Shared) {
        self.title += &format!(" · {} · {}", file.name, text::size(file.bytes.len() as u64));
        self.title += &if self.assurance.is_empty() { String::new() } else { format!(" · {}", self.assurance) };
        self.file = Some(file.clone());
        match preview {
            Some(text) => self.show(text.lines().map(Line::plain).collect(), Some(text.to_owned())),
            None if shared.config.viewer.is_some() => {
                shared.effects.push(Effect::Foreground(ExternalProgram::View(file.clone())));
                let key = shared.keymap.key(KeyContext::Viewer, Action::Save);
                let note = format!("It was handed to the viewer that the config names. {key} saves it instead.");
                self.show(vec![Line::muted(note)], None);
            }
            None => self.on_action(Action::Save, shared),
        }
    }
}

impl Component for Viewer {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Viewer, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &Shared) -> bool {
        match action {
            Action::Save => self.file.is_some(),
            Action::Copy => self.to_copy.is_some(),
            other => matches!(other, Action::Move(_)),
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Copy).then_some("copy")
    }

    fn on_action(&mut self, action: Action, shared: &mut Shared) {
        match action {
            Action::Move(motion) => self.scroll.by(motion),
            Action::Copy => self.to_copy.iter().for_each(|text| shared.copy(text.clone())),
            Action::Save if let Some(file) = self.file.take() => {
                self.waiting = Some(shared.ask(Request::SaveDownload(file)))
            }
            Action::Open | Action::Help if self.waiting.is_some() => {}
            Action::Back | Action::Open | Action::Help => {
                if let Some(ticket) = self.waiting.take() {
                    shared.run(Task::Cancel(ticket));
                    shared.info(format!("Cancelled: {}", self.title));
                }
                self.closed = true;
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, message: &Message, shared: &mut Shared) {
        if let Message::Progress(ticket, text) = message
            && self.waiting == Some(*ticket)
        {
            let close = shared.keymap.key(KeyContext::Dialog, Action::Back);
            self.show(vec![Line::plain(text), Line::muted(format!("{close} cancels, and leaves no file."))], None);
        }
        let Message::Reply(ticket, reply) = message else { return };
        match reply {
            _ if self.waiting.take_if(|own| own == ticket).is_none() => {}
            Ok(Reply::Source { file, preview }) => self.take_file(file, preview.as_deref(), shared),
            Ok(Reply::Saved { path, fetch }) => {
                let key = shared.keymap.key(KeyContext::List, Action::Copy);
                let lines = vec![
                    Line::plain(format!("Saved as {}", path.display())),
                    Line::default(),
                    Line::plain(format!("To fetch it, run this on your own machine ({key} copies it):")),
                    Line::new(Role::Key, fetch),
                ];
                self.show(lines, Some(fetch.clone()));
            }
            Ok(Reply::Markdown(text)) => {
                self.markdown.clone_from(text);
                self.show(Vec::new(), Some(text.clone()));
            }
            Ok(_) => {}
            Err(error) => self.show(vec![Line::error(error)], None),
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &Shared) {
        let width = dialog_width(area, if self.file.is_some() { 140 } else { 90 });
        let mut wrapped = self.wrapped.borrow_mut();
        wrapped.take_if(|(old, _)| *old != width);
        let (_, rows) = wrapped.get_or_insert_with(|| {
            (width, [wrap(&self.lines, width), markdown::rows(&self.markdown, width.into(), Role::Text)].concat())
        });
        let inner = canvas.dialog(area, &self.title, width, rows.len().max(1));
        canvas.scrolled_rows(inner, rows, &self.scroll);
    }
}
