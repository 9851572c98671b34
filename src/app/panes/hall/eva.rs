//! Where the Hall tab meets Eva: a question about a thread, and a reply that she has drafted.

use super::HallPane;
use crate::app::{context::Context, keys::Action, panes::ask_eva};

impl HallPane {
    pub(super) fn ask_eva(&self, cx: &mut Context) {
        if let Some(id) = self.selected_id() {
            ask_eva::about_thread(id, cx);
        }
    }

    /// Goes to the thread, and opens its reply, whose draft now holds Eva's text.
    pub(super) fn open_drafted_reply(&mut self, thread_id: &str, cx: &mut Context) {
        // An open field would not show the new text. What it holds is safe in its draft.
        self.composer = None;

        match self.row_of(thread_id) {
            Some(row) => {
                self.select(row, cx);
                self.on_thread_action(Action::Reply, cx);
            }
            None => self.open_thread(thread_id.to_owned(), cx),
        }
    }
}
