//! Sends a message: a new one, a queued one, a retry or an edit of the last one.

use super::{ChatPane, model_list::ModelList};
use crate::{
    app::{context::Context, dialogs::viewer::Viewer, state::State},
    clients::chat::no_choice_of_model,
};

impl ChatPane {
    /// During a turn the message is queued.
    pub(super) fn send_message(&mut self, cx: &mut Context) {
        let effort = self.effort;
        let conversation = self.current_mut();

        if conversation.composer.is_blank() {
            cx.info("There is nothing to send yet");
        } else if conversation.is_answering() {
            conversation.composer.queue_message(cx);
        } else if let Some(obstacle) = conversation.send_obstacle() {
            cx.info(obstacle.message(cx.state.keymap));
        } else {
            let replaced_message = conversation.composer.edited_message.take();
            if replaced_message.is_some() {
                warn_if_first_try_is_kept(cx);
            }

            let text = conversation.composer.take_message(cx);
            conversation.start_turn_replacing(replaced_message, text, effort, cx);
        }
    }

    /// Asks the field's text outside the chat, which is possible even while a turn is running.
    pub(super) fn ask_side_question(&mut self, cx: &mut Context) {
        let composer = &mut self.current_mut().composer;
        if composer.is_blank() {
            cx.info("Type the side question first");
            return;
        }

        let question = composer.take_message(cx);
        Viewer::open_aside(question, cx);
    }

    pub(super) fn can_send_again(&self) -> bool {
        let conversation = self.current();

        conversation.send_obstacle().is_none() && conversation.last_message().is_some()
    }

    pub(super) fn retry(&mut self, cx: &mut Context) {
        let Some(message) = self.message_to_send_again(cx) else {
            return;
        };
        warn_if_first_try_is_kept(cx);

        let effort = self.effort;
        self.current_mut()
            .start_turn_replacing(Some(message.clone()), message, effort, cx);
    }

    pub(super) fn edit_last_message(&mut self, cx: &mut Context) {
        let Some(message) = self.message_to_send_again(cx) else {
            return;
        };

        let composer = &mut self.current_mut().composer;
        if composer.edited_message.is_none() {
            composer.start_editing(&message, cx);
        }
        self.is_composer_focused = true;
    }

    /// The last message. If it cannot be sent again now, the status line says why.
    fn message_to_send_again(&self, cx: &mut Context) -> Option<String> {
        let conversation = self.current();
        if let Some(obstacle) = conversation.send_obstacle() {
            cx.info(obstacle.message(cx.state.keymap));
            return None;
        }

        let message = conversation.last_message().map(str::to_owned);
        if message.is_none() {
            cx.info("This chat has no message yet");
        }
        message
    }

    pub(super) fn choose_model(&mut self, cx: &mut Context) {
        if current_model(&cx.state).is_some() {
            ModelList::open(cx);
        } else {
            cx.error(&no_choice_of_model());
        }
    }
}

/// The gateway's model that answers the next message. `None` for a kernel.
pub fn current_model(state: &State) -> Option<&str> {
    let configured = state.config.eva.as_ref()?.model.as_deref();

    state.chat.model.as_deref().or(configured)
}

fn warn_if_first_try_is_kept(cx: &mut Context) {
    let is_kernel = current_model(&cx.state).is_none();

    if is_kernel {
        cx.info("This goes as a new message, because the kernel cannot take back a turn");
    }
}
