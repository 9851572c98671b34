//! Goes to a thread by its id.

use super::HallPane;
use crate::{
    app::{
        context::Context,
        dialogs::line_dialog::LineDialog,
        message::{InboxCommand, Task},
        pending::Pending,
    },
    widgets::Line,
};

/// The steps of going to a thread that may not be in the list yet.
#[derive(Default)]
pub enum Opening {
    #[default]
    Idle,
    /// A dialog asks the operator for the thread's id.
    AskingForId(Pending<String>),
    /// The thread with this id is selected as soon as it is listed.
    WaitingForThread(String),
}

impl HallPane {
    pub(super) fn ask_for_thread_id(&mut self, cx: &mut Context) {
        let dialog = LineDialog::new("Open a collaboration", Line::muted("Type its id"), "");

        self.opening = Opening::AskingForId(dialog.open(cx));
    }

    pub(super) fn open_thread(&mut self, id: String, cx: &mut Context) {
        // The thread must be listed even if it is done, or does not match the filter.
        self.shows_done = true;
        self.list.filter.clear();

        cx.run(Task::Hall(InboxCommand::Read(id.clone())));
        self.opening = Opening::WaitingForThread(id);
    }

    /// Selects the thread that is being opened, if it is listed by now.
    pub(super) fn finish_opening(&mut self, cx: &mut Context) {
        let Opening::WaitingForThread(id) = &self.opening else {
            return;
        };
        let Some(row) = self.row_of(id) else {
            return;
        };

        self.opening = Opening::Idle;

        // Nothing from the network moves the selection under a reply that is being written.
        if self.composer.is_none() {
            self.select(row, cx);
        }
    }
}
