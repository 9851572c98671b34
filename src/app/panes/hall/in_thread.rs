//! Moves between the messages of the selected thread.

use serde_json::Value;

use super::HallPane;
use crate::{app::context::Context, widgets::Motion};

impl HallPane {
    /// Moves the focus to a message of the thread, or with `None` back to the list.
    pub(super) fn choose_message(&mut self, id: Option<Value>) {
        self.list.is_detail_focused = id.is_some();
        self.chosen_message = id;
    }

    /// Like [`Self::choose_message`], by the message's position.
    pub(super) fn choose_position(&mut self, position: Option<usize>) {
        let id = position.and_then(|position| {
            let message = self.selected()?.thread.messages.get(position)?;
            Some(message.id.clone())
        });

        self.choose_message(id);
        self.thread_view.return_to_anchor();
    }

    /// Moves the focus to the message that the filter has found, or else to the newest.
    pub(super) fn enter_thread(&mut self) {
        match self.filter_match {
            Some(position) => self.choose_position(Some(position)),
            None => self.move_in_thread(Motion::Bottom),
        }
    }

    /// The position of the chosen message among the selected thread's messages.
    pub(super) fn chosen_position(&self) -> Option<usize> {
        let chosen_id = self.chosen_message.as_ref()?;
        let messages = &self.selected()?.thread.messages;

        messages.iter().position(|message| message.id == *chosen_id)
    }

    pub(super) fn move_in_thread(&mut self, motion: Motion) {
        let Some(item) = self.selected() else {
            return;
        };
        if matches!(motion, Motion::PageUp | Motion::PageDown | Motion::By(_)) {
            self.thread_view.scroll(motion);
            return;
        }

        let messages = &item.thread.messages;
        let old_position = self.chosen_position().unwrap_or(0);
        let new_position = old_position
            .saturating_add_signed(motion.distance(1))
            .min(messages.len().saturating_sub(1));

        self.choose_position(Some(new_position));
    }

    /// Copies the chosen message's text, or else the selected thread's id.
    pub(super) fn copy(&self, cx: &mut Context) {
        let Some(item) = self.selected() else {
            return;
        };

        let text = match self.chosen_position() {
            Some(position) => &item.thread.messages[position].text,
            None => &item.thread.id,
        };
        cx.copy(text.clone());
    }
}
