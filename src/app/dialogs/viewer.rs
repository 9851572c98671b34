//! A dialog that shows text: help, a downloaded file, the place of an export, or an answer in
//! Markdown.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::text_view::TextView,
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
    widgets::{Canvas, Line, Motion, Role, TextField, dialog_width},
    workflows::{
        chat::AskSideQuestion,
        preview::{self, OpenAttachment, OpenedFile},
        query::Query,
        saving::{ExportList, SaveDownload, SavedFile},
    },
};

const TEXT_WIDTH: u16 = 90;
const FILE_WIDTH: u16 = 140;
const SEARCH_CONTEXTS: &[KeyContext] = &[KeyContext::Filter, KeyContext::Field];

/// Shows text that can be scrolled, searched and copied. It may first have to wait for that text.
#[derive(Default)]
pub struct Viewer {
    title: String,
    /// Says how a downloaded file was verified. It is added to the title once the file has arrived.
    assurance: &'static str,
    /// What an export leaves out of account. It stays above the place where the file is saved.
    caveat: Option<String>,
    pub text: TextView,
    text_to_copy: Option<String>,
    /// Set while the text of a Markdown file is shown.
    markdown_style: Option<MarkdownStyle>,
    /// The downloaded file, until it is saved.
    file: Option<Arc<Download>>,
    /// Set while a file with no text is to be left alone. See [`Self::only_for_text`].
    advice_if_no_text: Option<String>,
    attachments: Vec<Arc<Download>>,
    chosen_attachment: Pending<Arc<Download>>,

    downloading: Loading<OpenedFile>,
    saving: Loading<SavedFile>,
    answering: Loading<String>,

    is_panel: bool,
    is_closed: bool,
}

/// How a Markdown file is shown.
#[derive(Clone, Copy, PartialEq)]
enum MarkdownStyle {
    Rendered,
    Raw,
}

impl Viewer {
    pub fn new(title: impl Into<String>, lines: Vec<Line>) -> Self {
        let mut text = TextView::default();
        text.show(lines);

        Self {
            title: title.into(),
            text,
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

        let mut text = TextView::default();
        text.show_markdown(markdown.clone());

        Self {
            file: Some(Arc::new(file)),
            text_to_copy: Some(markdown),
            text,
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
    pub fn open_export(
        name: &str,
        agent: AgentId,
        export: Export,
        caveat: Option<String>,
        cx: &mut Context,
    ) {
        let saving = cx.query(ExportList {
            agent,
            export,
            name: name.to_owned(),
        });

        cx.open(Self {
            saving,
            caveat,
            ..Self::for_download(format!("Export of {name}"), &cx.state)
        });
    }

    /// Runs a query that saves a file, and opens a viewer that says where the file is.
    pub fn open_saved(title: String, save: impl Query<Output = SavedFile>, cx: &mut Context) {
        let saving = cx.query(save);

        cx.open(Self {
            saving,
            ..Self::new(title, vec![Line::muted("Saving…")])
        });
    }

    /// Asks Eva a side question, and opens a viewer on her answer.
    pub fn open_aside(question: String, cx: &mut Context) {
        let model = cx.state.chat.model.clone();
        let answering = cx.query(AskSideQuestion { question, model });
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
        self.text.show(lines);
        self.text_to_copy = text_to_copy;
        self.markdown_style = None;
    }

    fn show_file_text(&mut self, file: &Download, text: String) {
        if preview::is_markdown(file) {
            self.text_to_copy = Some(text);
            self.set_markdown_style(MarkdownStyle::Rendered);
        } else if preview::is_diff(file) {
            self.show(text.lines().map(diff_line).collect(), Some(text));
        } else {
            self.show(text.lines().map(Line::plain).collect(), Some(text));
        }
    }

    fn set_markdown_style(&mut self, style: MarkdownStyle) {
        let source = self.text_to_copy.clone().unwrap_or_default();

        match style {
            MarkdownStyle::Rendered => self.text.show_markdown_file(source),
            MarkdownStyle::Raw => self.text.show(source.lines().map(Line::plain).collect()),
        }
        self.markdown_style = Some(style);
    }

    fn toggle_raw_text(&mut self) {
        match self.markdown_style {
            Some(MarkdownStyle::Rendered) => self.set_markdown_style(MarkdownStyle::Raw),
            Some(MarkdownStyle::Raw) => self.set_markdown_style(MarkdownStyle::Rendered),
            None => {}
        }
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
            self.advice_if_no_text = None;

            self.show_file_text(&file, preview.text);
        } else if let Some(advice) = &self.advice_if_no_text {
            let note = format!("The console cannot show this kind of file. {advice}");
            self.show(vec![Line::muted(note)], None);
        } else {
            self.open_outside(cx);
        }
    }

    /// Hands the file to the configured viewer, or else saves it.
    pub fn open_outside(&mut self, cx: &mut Context) {
        self.advice_if_no_text = None;

        if cx.state.config.viewer.is_some()
            && let Some(file) = self.file.clone()
        {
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
        let mut lines = vec![
            Line::plain(format!("Saved as {}", saved.path.display())),
            Line::default(),
            Line::plain(format!(
                "To fetch it, run this on your own machine ({copy} copies it):"
            )),
            Line::new(Role::Key, &saved.fetch_command),
        ];
        if let Some(caveat) = &self.caveat {
            lines.insert(0, Line::new(Role::Warning, format!("! {caveat}")));
        }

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

            let markdown = answer.map_err(|error| error.with_hint(hint))?;
            self.text_to_copy = Some(markdown.clone());
            self.text.show_markdown(markdown);
        }

        Ok(())
    }
}

fn diff_line(text: &str) -> Line {
    let role = match text.chars().next() {
        Some('+') => Role::Added,
        Some('-') => Role::Removed,
        Some('@') => Role::Muted,
        _ => Role::Text,
    };

    Line::new(role, text)
}

// As a panel of a tab, in place of a dialog.
impl Viewer {
    /// A viewer that its owner draws and passes broadcasts to.
    pub fn in_panel(title: String, downloading: Loading<OpenedFile>) -> Self {
        Self {
            downloading,
            is_panel: true,
            ..Self::new(title, vec![Line::muted("Downloading…")])
        }
    }

    /// The operator has not asked for this file. If it has no text, it is neither saved nor handed
    /// to another program, and `advice` says how to do that.
    pub fn only_for_text(self, advice: String) -> Self {
        Self {
            advice_if_no_text: Some(advice),
            ..self
        }
    }

    /// Whether a file with no text waits for [`Self::open_outside`].
    pub fn has_unopened_file(&self) -> bool {
        self.file.is_some() && self.advice_if_no_text.is_some()
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn key_contexts_in_panel(&self) -> &'static [KeyContext] {
        if self.text.is_typing() {
            SEARCH_CONTEXTS
        } else {
            &[KeyContext::Viewer, KeyContext::List]
        }
    }

    pub fn cancel_download(&self, cx: &mut Context) {
        if let Some(id) = self.downloading.id() {
            cx.run(Task::Cancel(id));
        }
    }
}

impl Component for Viewer {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.text.is_typing() {
            SEARCH_CONTEXTS
        } else {
            &[KeyContext::Viewer, KeyContext::Dialog, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::SaveFile => self.file.is_some(),
            Action::OpenAttachment => !self.attachments.is_empty(),
            Action::Copy => self.text_to_copy.is_some(),
            Action::ToggleRawJson => self.markdown_style.is_some(),
            Action::NextMatch | Action::PreviousMatch => self.text.is_searching(),
            Action::Move(_) | Action::Filter | Action::Confirm => true,
            _ => false,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Copy => Some("copy"),
            Action::Filter => Some("search"),
            _ => None,
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.text.field()
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.text.on_field_changed();
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Copy if let Some(text) = &self.text_to_copy => cx.copy(text.clone()),
            Action::SaveFile => self.save_file(cx),
            Action::ToggleRawJson => self.toggle_raw_text(),
            Action::OpenAttachment if !self.attachments.is_empty() => self.choose_attachment(cx),
            Action::Back if !self.text.is_searching() => self.close(cx),
            // A doubled Enter must not cancel the download that its first press started.
            Action::Open | Action::Help if self.running_query().is_none() => self.close(cx),
            _ => self.text.on_action(action),
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(progress) = self
            .downloading
            .progress(broadcast)
            .or(self.saving.progress(broadcast))
        {
            let mut lines = vec![Line::plain(progress)];
            if !self.is_panel {
                let close = cx.state.keymap.key(KeyContext::Dialog, Action::Back);
                lines.push(Line::muted(format!("{close} cancels, and leaves no file.")));
            }
            self.show(lines, None);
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

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let wanted_width = if self.file.is_some() {
            FILE_WIDTH
        } else {
            TEXT_WIDTH
        };
        let width = dialog_width(area, wanted_width);

        let inner = canvas.dialog(area, &self.title, width, self.text.height(width));
        self.text.draw(canvas, inner, state.keymap);
    }
}
