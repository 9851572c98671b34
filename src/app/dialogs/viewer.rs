//! A dialog that shows text: help, a downloaded file, the place of an export, or an answer in
//! Markdown.

use std::{cell::RefCell, sync::Arc};

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        dialogs::picker::Picker,
        keys::{Action, KeyContext},
        message::{Effect, ExternalProgram, RequestId, Task},
        pending::{Loading, Pending},
        state::State,
    },
    error::Result,
    model::{ids::AgentId, list::Export},
    net::download::Download,
    text,
    widgets::{Canvas, Line, Motion, Role, Scroll, dialog_width, markdown, wrap},
    workflows::{
        chat::AskSideQuestion,
        preview::{OpenAttachment, OpenedFile},
        query::Query,
        saving::{ExportList, SaveDownload, SavedFile},
    },
};

const TEXT_WIDTH: u16 = 90;
const FILE_WIDTH: u16 = 140;

/// Shows text that can be scrolled and copied. It may first have to wait for that text.
#[derive(Default)]
pub struct Viewer {
    title: String,
    /// Says how a downloaded file was verified. It is added to the title once the file has arrived.
    assurance: &'static str,
    lines: Vec<Line>,
    /// Shown under the lines.
    markdown: String,
    /// Kept between frames, because wrapping a long file is slow.
    wrapped: RefCell<Option<Wrapped>>,
    text_to_copy: Option<String>,
    /// The downloaded file, until it is saved.
    file: Option<Arc<Download>>,
    attachments: Vec<Arc<Download>>,
    chosen_attachment: Pending<Arc<Download>>,

    downloading: Loading<OpenedFile>,
    saving: Loading<SavedFile>,
    answering: Loading<String>,

    scroll: Scroll,
    is_closed: bool,
}

/// The viewer's text, wrapped to one width.
struct Wrapped {
    width: u16,
    rows: Vec<Line>,
}

impl Viewer {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        Self {
            title: title.into(),
            lines,
            ..Self::default()
        }
    }

    /// A viewer on a Markdown document, which can be copied, and saved under `file_name`.
    pub fn of_markdown(title: &str, markdown: String, file_name: String) -> Self {
        let file = Download {
            name: file_name,
            media_type: "text/markdown".to_owned(),
            bytes: markdown.clone().into_bytes(),
        };

        Self {
            file: Some(Arc::new(file)),
            text_to_copy: Some(markdown.clone()),
            markdown,
            ..Self::new(title, Vec::new())
        }
    }

    /// Opens a viewer on the file that `download` fetches.
    pub fn open_file(
        title: String,
        download: impl Query<Output = OpenedFile>,
        assurance: &'static str,
        cx: &mut Context,
    ) {
        let downloading = cx.query(download);

        cx.open(Self {
            downloading,
            assurance,
            ..Self::for_download(title, &cx.state)
        });
    }

    /// Saves an export in the download folder, and opens a viewer that says where it is.
    pub fn open_export(name: &str, agent: AgentId, export: Export, cx: &mut Context) {
        let saving = cx.query(ExportList {
            agent,
            export,
            name: name.to_owned(),
        });

        cx.open(Self {
            saving,
            ..Self::for_download(format!("Export of {name}"), &cx.state)
        });
    }

    /// Asks Eva a side question, and opens a viewer on her answer.
    pub fn open_aside(question: String, cx: &mut Context) {
        let answering = cx.query(AskSideQuestion { question });
        let waiting = vec![Line::muted("Asking…")];

        cx.open(Self {
            answering,
            ..Self::new("A side question, outside the chat", waiting)
        });
    }

    fn for_download(title: String, state: &State) -> Self {
        let close = state.keymap.key(KeyContext::Dialog, Action::Back);

        Self::new(
            title,
            vec![Line::muted(format!("Downloading… {close} cancels."))],
        )
    }

    fn running_query(&self) -> Option<RequestId> {
        self.downloading
            .id()
            .or(self.saving.id())
            .or(self.answering.id())
    }

    fn show(&mut self, lines: Vec<Line>, text_to_copy: Option<String>) {
        self.lines = lines;
        self.text_to_copy = text_to_copy;
        self.wrapped = RefCell::default();
        self.scroll.reset();
    }

    fn save_file(&mut self, cx: &mut Context) {
        if let Some(file) = self.file.take() {
            self.saving = cx.query(SaveDownload { file });
        }
    }

    fn choose_attachment(&mut self, cx: &mut Context) {
        let choices = self.attachments.iter().map(|file| {
            let size = text::size(file.bytes.len() as u64);

            (format!("{} ({size})", file.name), file.clone())
        });

        self.chosen_attachment = Picker::new("Open an attachment", choices).open(cx);
    }

    fn close(&mut self, cx: &mut Context) {
        if let Some(id) = self.running_query() {
            cx.run(Task::Cancel(id));
            cx.info(format!("Cancelled: {}", self.title));
        }

        self.is_closed = true;
    }

    /// Shows the file as text if it has any. Otherwise it goes to the configured viewer, or else is
    /// saved.
    fn on_downloaded(&mut self, OpenedFile { file, preview }: OpenedFile, cx: &mut Context) {
        self.title += &format!(" · {} · {}", file.name, text::size(file.bytes.len() as u64));
        if !self.assurance.is_empty() {
            self.title += &format!(" · {}", self.assurance);
        }
        self.file = Some(file.clone());

        if let Some(preview) = preview {
            self.attachments = preview.attachments;

            let lines = preview.text.lines().map(Line::plain).collect();
            self.show(lines, Some(preview.text));
        } else if cx.state.config.viewer.is_some() {
            cx.emit(Effect::Foreground(ExternalProgram::View(file)));

            let save = cx.state.keymap.key(KeyContext::Viewer, Action::SaveFile);
            let note =
                format!("The file was opened in your configured viewer. Press {save} to save it.");
            self.show(vec![Line::muted(note)], None);
        } else {
            self.save_file(cx);
        }
    }

    fn on_saved(&mut self, saved: SavedFile, state: &State) {
        let copy = state.keymap.key(KeyContext::List, Action::Copy);
        let lines = vec![
            Line::plain(format!("Saved as {}", saved.path.display())),
            Line::default(),
            Line::plain(format!(
                "To fetch it, run this on your own machine ({copy} copies it):"
            )),
            Line::new(Role::Key, &saved.fetch_command),
        ];

        self.markdown.clear();
        self.show(lines, Some(saved.fetch_command));
    }

    fn on_reply(&mut self, broadcast: &Broadcast, cx: &mut Context) -> Result<()> {
        if let Some(file) = self.downloading.resolve(broadcast) {
            self.on_downloaded(file?, cx);
        } else if let Some(saved) = self.saving.resolve(broadcast) {
            self.on_saved(saved?, &cx.state);
        } else if let Some(answer) = self.answering.resolve(broadcast) {
            let recall = cx
                .state
                .keymap
                .key(KeyContext::ChatMessage, Action::Move(Motion::Up));
            let hint = format!("Press {recall} in the message field to get your question back");

            self.markdown = answer.map_err(|error| error.with_hint(hint))?;
            self.show(Vec::new(), Some(self.markdown.clone()));
        }

        Ok(())
    }

    fn wrap_to(&self, width: u16) -> Wrapped {
        let mut rows = wrap(&self.lines, width);
        rows.extend(markdown::rows(&self.markdown, width.into(), Role::Text));

        Wrapped { width, rows }
    }
}

impl Component for Viewer {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Viewer, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::SaveFile => self.file.is_some(),
            Action::OpenAttachment => !self.attachments.is_empty(),
            Action::Copy => self.text_to_copy.is_some(),
            Action::Move(_) => true,
            _ => false,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Copy).then_some("copy")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => self.scroll.scroll_by(motion),
            Action::Copy if let Some(text) = &self.text_to_copy => cx.copy(text.clone()),
            Action::SaveFile => self.save_file(cx),
            Action::OpenAttachment if !self.attachments.is_empty() => self.choose_attachment(cx),
            Action::Back => self.close(cx),
            // A doubled Enter must not cancel the download that its first press started.
            Action::Open | Action::Help if self.running_query().is_none() => self.close(cx),
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(progress) = self
            .downloading
            .progress(broadcast)
            .or(self.saving.progress(broadcast))
        {
            let close = cx.state.keymap.key(KeyContext::Dialog, Action::Back);
            let note = Line::muted(format!("{close} cancels, and leaves no file."));
            self.show(vec![Line::plain(progress), note], None);
        }

        if let Some(file) = self.chosen_attachment.resolve(broadcast) {
            Self::open_file("Attachment".to_owned(), OpenAttachment { file }, "", cx);
        }

        if let Err(error) = self.on_reply(broadcast, cx) {
            self.show(vec![Line::error(&error)], None);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let wanted_width = if self.file.is_some() {
            FILE_WIDTH
        } else {
            TEXT_WIDTH
        };
        let width = dialog_width(area, wanted_width);

        let mut cached = self.wrapped.borrow_mut();
        if cached
            .as_ref()
            .is_some_and(|wrapped| wrapped.width != width)
        {
            *cached = None;
        }
        let rows = &cached.get_or_insert_with(|| self.wrap_to(width)).rows;

        let inner = canvas.dialog(area, &self.title, width, rows.len().max(1));
        canvas.scrolled_rows(inner, rows, &self.scroll);
    }
}
