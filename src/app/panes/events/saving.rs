//! Saves the events that the filter shows to a file as JSON Lines, or a marked range as text.

use jiff::civil::DateTime;

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::line_dialog::LineDialog,
        pending::{Loading, Pending},
        state::scrollback::Row,
    },
    files, text,
    widgets::Line,
    workflows::{
        events::SaveEvents,
        excerpt::{Excerpt, SaveExcerpt},
    },
};

/// Asks for a path, saves the events there, and shows the result.
#[derive(Default)]
pub struct EventSaver {
    path: Pending<String>,
    /// The range that is saved once its path is known.
    excerpt: Option<Excerpt>,
    excerpt_path: Pending<String>,
    /// The reply is a sentence that says where the events were saved.
    saving: Loading<String>,
}

impl EventSaver {
    /// Opens the dialog. The file name that it suggests is made from `now`.
    pub fn ask_for_path(&mut self, now: DateTime, cx: &mut Context) {
        let file_name = now.strftime("events-%Y%m%d-%H%M%S.jsonl").to_string();
        let events = text::count(cx.state.events.counts().shown, "event");
        let note = Line::muted(format!(
            "Saves the {events} that the filter shows. No file is overwritten."
        ));

        self.path = LineDialog::new("Save the events as JSON Lines", note, &file_name)
            .for_path()
            .open(cx);
    }

    /// Like [`Self::ask_for_path`], for a marked range.
    pub fn ask_for_excerpt_path(&mut self, excerpt: Excerpt, now: DateTime, cx: &mut Context) {
        let file_name = now.strftime("events-%Y%m%d-%H%M%S.txt").to_string();
        let rows = text::count(excerpt.rows.len(), "row");
        let note = Line::muted(format!(
            "Saves the {rows} of the range. No file is overwritten."
        ));

        self.excerpt = Some(excerpt);
        self.excerpt_path = LineDialog::new("Save the range as text", note, &file_name)
            .for_path()
            .open(cx);
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(path) = self.excerpt_path.resolve(broadcast)
            && let Some(excerpt) = self.excerpt.take()
        {
            let path = files::expand_home(&path);
            self.saving = cx.query(SaveExcerpt { path, excerpt });
        }
        if let Some(path) = self.path.resolve(broadcast) {
            self.save(&path, cx);
        }

        match self.saving.resolve(broadcast) {
            Some(Ok(confirmation)) => cx.report(&Ok(confirmation)),
            Some(Err(error)) => cx.error(&error),
            None => {}
        }
    }

    fn save(&mut self, path: &str, cx: &mut Context) {
        let events = &mut cx.state.events;
        events.finish_filtering();

        // Cloning an event's text only adds a reference to it.
        let lines = events
            .shown_rows()
            .filter_map(Row::event)
            .map(|event| event.raw.clone())
            .collect();

        self.saving = cx.query(SaveEvents {
            path: files::expand_home(path),
            lines,
        });
    }
}
